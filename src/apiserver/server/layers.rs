//! What every request and response gets, whatever its path.

use std::convert::Infallible;

use http::{HeaderName, HeaderValue, Request, Response, header::CACHE_CONTROL};
use hyper::body::Incoming;
use tower::{Service, ServiceBuilder};
use tower_http::{
    request_id::{MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer},
    set_header::SetResponseHeaderLayer,
    trace::TraceLayer,
};

use super::body::Metered;

/// kube-apiserver sends the ID under which its audit log has the request.
const AUDIT_ID: HeaderName = HeaderName::from_static("audit-id");

pub fn around<S>(
    service: S,
) -> impl Service<
    Request<Incoming>,
    Response = Response<impl http_body::Body<Data = bytes::Bytes, Error = axum::Error> + Send>,
    Error = Infallible,
    Future: Send,
> + Clone
where
    S: Service<Request<Incoming>, Response = Response<Metered>, Error = Infallible> + Clone,
    S::Future: Send,
{
    // The path only: a query may hold what a user searched for.
    let span = |request: &Request<Incoming>| {
        tracing::debug_span!(
            target: "tower_http",
            "request",
            method = %request.method(),
            path = request.uri().path(),
            audit_id = request.headers().get(AUDIT_ID).and_then(|id| id.to_str().ok()),
        )
    };
    // Failures would be logged as errors, and any client can cause one.
    let trace = TraceLayer::new_for_http()
        .make_span_with(span)
        .on_request(())
        .on_eos(())
        .on_failure(());
    let private = HeaderValue::from_static("no-cache, private");
    ServiceBuilder::new()
        .layer(SetRequestIdLayer::new(AUDIT_ID, FastUuid))
        .layer(trace)
        .layer(PropagateRequestIdLayer::new(AUDIT_ID))
        .layer(SetResponseHeaderLayer::if_not_present(
            CACHE_CONTROL,
            private,
        ))
        .service(service)
}

/// tower-http's own generator makes a system call for each ID, and these need not be secret.
#[derive(Clone)]
struct FastUuid;

impl MakeRequestId for FastUuid {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid();
        let id = HeaderValue::from_str(id.hyphenated().encode_lower(&mut [0; 36]));
        id.ok().map(RequestId::new)
    }
}
