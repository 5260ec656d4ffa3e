//! Forwards reads of our two API groups with the user's credentials, and nothing else.

use axum::{Router, body::Body, extract::State, response::Response, routing::get};
use http::{HeaderMap, HeaderName, Request, StatusCode, Uri, header};
use percent_encoding::percent_decode_str;

use crate::{
    api::{lens, visibility},
    apiserver::Status,
    source::ClusterError,
};

/// What the cluster says in other headers stays between it and us.
const RETURNED: [HeaderName; 3] = [header::CONTENT_TYPE, header::RETRY_AFTER, header::WARNING];

/// Answers `GET` under both groups by asking `client`.
pub fn routes(client: kube::Client) -> Router {
    let mut router = Router::new();
    for group in [lens::GROUP, visibility::GROUP] {
        router = router.route(&format!("/apis/{group}/{{*rest}}"), get(forward));
    }
    // Whatever the cluster sends is data, even if someone opens it in a tab.
    super::with_policy(router.with_state(client), "default-src 'none'; sandbox")
}

async fn forward(
    State(client): State<kube::Client>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Status> {
    if !uri.path().split('/').all(is_plain) {
        return Err(Status::no_such_path());
    }
    // Only the path goes on: an absolute target must not choose the host.
    let target = uri.path_and_query().ok_or_else(Status::no_such_path)?;
    let mut request = Request::new(kube::client::Body::empty());
    *request.uri_mut() = target.clone().into();
    copy(&headers, request.headers_mut(), &[header::ACCEPT]);

    let (head, body) = client
        .send(request)
        .await
        .map_err(unreachable)?
        .into_parts();
    let mut response = Response::new(Body::new(body));
    *response.status_mut() = head.status;
    copy(&head.headers, response.headers_mut(), &RETURNED);
    Ok(response)
}

/// A gateway in front of the cluster may decode and tidy a path, which must not lead out of the
/// group. No Kubernetes name is refused.
fn is_plain(segment: &str) -> bool {
    let decoded = percent_decode_str(segment).decode_utf8_lossy();
    decoded != "." && decoded != ".." && !decoded.contains(['/', '\\', '%', ';'])
}

fn copy(from: &HeaderMap, to: &mut HeaderMap, names: &[HeaderName]) {
    for (name, value) in from.iter().filter(|(name, _)| names.contains(name)) {
        to.append(name, value.clone());
    }
}

fn unreachable(error: kube::Error) -> Status {
    let message = format!("cannot reach the cluster: {}", ClusterError::from(error));
    Status::new(StatusCode::BAD_GATEWAY, "ServiceUnavailable", message)
}
