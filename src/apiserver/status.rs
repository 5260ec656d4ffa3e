//! Errors as Kubernetes clients expect them: `v1` `Status` objects.

use std::fmt::Display;

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header::RETRY_AFTER};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, StatusCause, StatusDetails};
use serde::{Serialize, Serializer};

/// A failed request. Return it from a handler, or send it as the object of a watch `ERROR` event.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    code: StatusCode,
    reason: &'static str,
    message: String,
    details: Option<Box<StatusDetails>>,
}

impl Status {
    /// Any failure. `reason` is one of Kubernetes' `StatusReason` names.
    pub fn new(code: StatusCode, reason: &'static str, message: impl Display) -> Self {
        Self {
            code,
            reason,
            message: message.to_string(),
            details: None,
        }
    }

    /// 400.
    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "BadRequest", message)
    }

    /// 401. The cause goes to the log, not to the caller.
    pub fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "Unauthorized", "Unauthorized")
    }

    /// 502, for a request that a proxy made for its caller, or 401 if their token was refused.
    pub fn from_upstream(error: kube::Error) -> Self {
        let message = match error {
            kube::Error::Api(status) if status.code == 401 => return Self::unauthorized(),
            kube::Error::Api(status) => format!("the cluster answered: {}", status.message),
            error => {
                let error = anyhow::Error::from(error);
                format!("cannot reach the cluster: {}", error.root_cause())
            }
        };
        Self::new(StatusCode::BAD_GATEWAY, "ServiceUnavailable", message)
    }

    /// 403.
    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    /// 404 for one object.
    pub fn not_found(group: &str, resource: &str, name: &str) -> Self {
        let message = format!("{} {name:?} not found", qualified(group, resource));
        Self::new(StatusCode::NOT_FOUND, "NotFound", message).about(group, resource, name)
    }

    /// 404 for a path that is not served.
    pub fn no_such_path() -> Self {
        let message = "the server could not find the requested resource";
        Self::new(StatusCode::NOT_FOUND, "NotFound", message)
    }

    /// 405.
    pub fn method_not_allowed() -> Self {
        let message = "the server does not allow this method on the requested resource";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", message)
    }

    /// 410: a resource version or continue token is too old, so the client must list again.
    pub fn expired(message: impl Display) -> Self {
        Self::new(StatusCode::GONE, "Expired", message)
    }

    /// 414.
    pub fn uri_too_long(message: impl Display) -> Self {
        Self::new(StatusCode::URI_TOO_LONG, "RequestEntityTooLarge", message)
    }

    /// 422.
    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", message)
    }

    /// 429, to be retried in a second.
    pub fn too_many_requests(message: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests", message).retry_after(1)
    }

    /// 500.
    pub fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "InternalError", message)
    }

    /// 500 for a panic, whose message is for the log alone.
    pub(super) fn bug() -> Self {
        Self::internal("the server hit a bug; see its log")
    }

    /// 503, to be retried in a second.
    pub fn unavailable(message: impl Display) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "ServiceUnavailable",
            message,
        )
        .retry_after(1)
    }

    /// 504.
    pub fn timeout(message: impl Display) -> Self {
        Self::new(StatusCode::GATEWAY_TIMEOUT, "Timeout", message)
    }

    /// Names the object that the failure concerns.
    pub fn about(mut self, group: &str, resource: &str, name: &str) -> Self {
        let details = self.details.get_or_insert_default();
        details.group = non_empty(group);
        details.kind = non_empty(resource);
        details.name = non_empty(name);
        self
    }

    /// Adds a cause that clients act on, such as `ResourceVersionTooLarge`.
    pub fn cause(mut self, reason: &str, message: &str) -> Self {
        let causes = &mut self.details.get_or_insert_default().causes;
        causes.get_or_insert_default().push(StatusCause {
            reason: non_empty(reason),
            message: non_empty(message),
            field: None,
        });
        self
    }

    /// Asks the client to try again, in the body and with a `Retry-After` header.
    pub fn retry_after(mut self, seconds: u16) -> Self {
        self.details.get_or_insert_default().retry_after_seconds = Some(seconds.into());
        self
    }

    /// The HTTP status code.
    pub fn code(&self) -> StatusCode {
        self.code
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let status = meta::Status {
            code: Some(self.code.as_u16().into()),
            details: self.details.as_deref().cloned(),
            message: Some(self.message.clone()),
            metadata: Default::default(),
            reason: Some(self.reason.into()),
            status: Some("Failure".into()),
        };
        status.serialize(serializer)
    }
}

impl IntoResponse for Status {
    fn into_response(self) -> Response {
        let mut response = (self.code, axum::Json(&self)).into_response();
        if let Some(seconds) = self.details.and_then(|details| details.retry_after_seconds) {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response
    }
}

/// `resource.group`, or the bare resource in the core group.
pub(super) fn qualified(group: &str, resource: &str) -> String {
    match group {
        "" => resource.to_owned(),
        _ => format!("{resource}.{group}"),
    }
}

pub(super) fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
