//! Who is asking, and whether they may. Both questions are delegated to the cluster, and when it
//! cannot answer them the answer is no.

mod authenticator;
mod authorizer;
mod owners;
mod peer;
mod review;
mod secret;
mod trust;
mod user;

use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::request::Parts;

pub use self::{
    authenticator::Authenticator,
    authorizer::Authorizer,
    owners::{TokenOwners, bearer_authorization},
    peer::Peer,
    secret::Secret,
    trust::TrustError,
    user::User,
};
use super::{
    Attributes, Cancellation, Status, request_info::AccessRequest, shares::Seat, workers::Workers,
};

/// The sender of a request.
#[derive(Clone)]
pub struct Caller {
    user: Arc<User>,
    /// Absent in local mode.
    authorizer: Option<Arc<Authorizer>>,
    workers: Arc<Workers>,
    /// Absent for a request that is not limited.
    pub(super) seat: Option<Arc<Seat>>,
}

impl Caller {
    /// The person at this machine, who may read everything that the process can.
    pub fn local() -> Self {
        let user = User {
            name: "local".into(),
            ..User::default()
        };
        Self {
            user: Arc::new(user.authenticated()),
            authorizer: None,
            workers: Arc::default(),
            seat: None,
        }
    }

    /// Who they are.
    pub fn user(&self) -> &User {
        &self.user
    }

    /// Whether they may do this. An anonymous caller may not, and a failed review counts as no.
    pub async fn can(&self, attributes: &Attributes<'_>) -> bool {
        !self.user.is_anonymous() && self.authorize((*attributes).into()).await.is_ok()
    }

    /// Another user, judged by the same authorizer. Nothing here verifies `user`, so check what
    /// this caller [`can`](Self::can) do as well.
    pub fn on_behalf_of(&self, user: User) -> Self {
        Self {
            user: Arc::new(user),
            ..self.clone()
        }
    }

    /// Runs work whose cost this caller controls, on threads that serve no other client. The
    /// request keeps its seat until the work ends. Dropping the future cancels the work.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Cancellation<'_>) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let seat = self.seat.clone();
        self.workers.run(self.user.client(), seat, work).await
    }

    pub(super) fn new(user: Arc<User>, authorizer: Arc<Authorizer>, workers: Arc<Workers>) -> Self {
        Self {
            user,
            authorizer: Some(authorizer),
            workers,
            seat: None,
        }
    }

    pub(super) async fn authorize(&self, action: AccessRequest<'_>) -> Result<(), Status> {
        match &self.authorizer {
            Some(authorizer) => authorizer.authorize(&self.user, action).await,
            None => Ok(()),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Status;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Status> {
        let caller = parts.extensions.get().cloned();
        caller.ok_or_else(Status::unauthorized)
    }
}
