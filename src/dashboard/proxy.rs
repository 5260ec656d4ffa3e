//! Forwards reads of our two API groups, and previews, and nothing else.

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::Response,
    routing::{get, post},
};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, StatusCode, header, request::Parts};
use percent_encoding::percent_decode_str;

use crate::{
    api::{lens, visibility},
    apiserver::{Status, bearer_authorization},
};

/// Cookies and all other headers stay behind.
const SENT: [HeaderName; 2] = [header::ACCEPT, header::CONTENT_TYPE];
/// What the cluster says in other headers stays between it and us.
const RETURNED: [HeaderName; 3] = [header::CONTENT_TYPE, header::RETRY_AFTER, header::WARNING];
const MAX_PREVIEW_BYTES: usize = 256 << 10;

/// The cluster, and as whom it is asked.
#[derive(Clone)]
pub enum Upstream {
    /// With the client's own credentials.
    AsUser(kube::Client),
    /// With each request's bearer token. The client has no credentials.
    AsCaller(kube::Client),
}

pub fn routes(upstream: Upstream) -> Router {
    let previews = format!(
        "/apis/{}/namespaces/{{namespace}}/{}",
        lens::API_VERSION,
        lens::previews::PLURAL
    );
    let mut router = Router::new().route(&previews, post(preview));
    for group in [lens::GROUP, visibility::GROUP] {
        router = router.route(&format!("/apis/{group}/{{*rest}}"), get(read));
    }
    super::as_data(router.with_state(upstream))
}

async fn read(State(upstream): State<Upstream>, head: Parts) -> Result<Response, Status> {
    upstream.forward(&head, Bytes::new()).await
}

async fn preview(State(upstream): State<Upstream>, request: Request) -> Result<Response, Status> {
    let (head, body) = request.into_parts();
    refuse_other_sites(&head.headers)?;
    let body = to_bytes(body, MAX_PREVIEW_BYTES).await.map_err(|_| {
        let message = format!("the body must be whole, and of {MAX_PREVIEW_BYTES} bytes at most");
        let code = StatusCode::PAYLOAD_TOO_LARGE;
        Status::new(code, "RequestEntityTooLarge", message)
    })?;
    upstream.forward(&head, body).await
}

/// Behind a sign-in proxy a cookie is enough, and a browser may send it for any page. Another
/// site cannot post JSON without a CORS preflight, which we never grant.
fn refuse_other_sites(headers: &HeaderMap) -> Result<(), Status> {
    let site = headers.get("sec-fetch-site");
    if site.is_some_and(|site| site != "same-origin") {
        return Err(Status::forbidden("only the dashboard's own page may post"));
    }
    let content_type = headers.get(header::CONTENT_TYPE);
    let media_type = content_type.and_then(|value| value.to_str().ok()?.split(';').next());
    if media_type != Some("application/json") {
        let code = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        let message = "the Content-Type must be application/json";
        return Err(Status::new(code, "UnsupportedMediaType", message));
    }
    Ok(())
}

impl Upstream {
    async fn forward(&self, head: &Parts, body: Bytes) -> Result<Response, Status> {
        if !head.uri.path().split('/').all(is_plain) {
            return Err(Status::no_such_path());
        }
        // Only the path goes on: an absolute target must not choose the host.
        let target = head.uri.path_and_query().ok_or_else(Status::no_such_path)?;
        let mut request = Request::new(kube::client::Body::from(body));
        *request.uri_mut() = target.clone().into();
        // A HEAD goes on as a GET, and loses its body on the way back.
        if head.method == http::Method::POST {
            *request.method_mut() = http::Method::POST;
        }
        copy(&head.headers, request.headers_mut(), &SENT);
        let client = match self {
            Self::AsUser(client) => client,
            Self::AsCaller(client) => {
                let token = bearer_authorization(&head.headers).ok_or_else(Status::unauthorized)?;
                request.headers_mut().insert(header::AUTHORIZATION, token);
                client
            }
        };

        let answer = client.send(request).await;
        let (head, body) = answer.map_err(Status::from_upstream)?.into_parts();
        let mut response = Response::new(Body::new(body));
        *response.status_mut() = head.status;
        copy(&head.headers, response.headers_mut(), &RETURNED);
        Ok(response)
    }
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
