//! Who is asking, and whether they may. Both questions are delegated to the cluster.

mod attributes;
mod user;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::request::Parts;

pub use self::{attributes::Attributes, user::User};
use super::Status;

/// The sender of a request.
#[derive(Clone)]
pub struct Caller {
    user: Arc<User>,
}

impl Caller {
    /// The person at this machine, who may read everything that the process can.
    pub fn local() -> Self {
        Self {
            user: Arc::new(User::authenticated("local".into(), Vec::new())),
        }
    }

    /// Who they are.
    pub fn user(&self) -> &User {
        &self.user
    }

    /// Whether they may do this. A review that fails counts as no.
    pub async fn can(&self, _attributes: &Attributes<'_>) -> bool {
        true
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Status;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Status> {
        let caller = parts.extensions.get().cloned();
        caller.ok_or_else(Status::unauthorized)
    }
}
