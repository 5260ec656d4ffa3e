//! Whose a bearer token is, asked with that token, for a proxy that has no rights of its own.
//!
//! The answer grants nothing, since the cluster checks the token again on each request. It only
//! says whose share of the proxy a request takes, so that more tokens bring no more seats.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue, Request, header};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use tokio::sync::Semaphore;

use super::{
    User,
    authenticator::bearer_token,
    review::{self, CONCURRENT_REVIEWS, Cache, CacheKey},
};
use crate::apiserver::Status;

const TIME_TO_LIVE: Duration = Duration::from_mins(10);

pub struct TokenOwners {
    /// It has no credentials.
    client: kube::Client,
    /// Holds only accepted tokens, so a flood of false ones pushes nobody out.
    known: Cache<Arc<User>>,
    reviews: Semaphore,
}

impl TokenOwners {
    pub fn new(client: kube::Client) -> Self {
        Self {
            client,
            known: review::cache_for(TIME_TO_LIVE),
            reviews: Semaphore::new(CONCURRENT_REVIEWS as usize),
        }
    }

    pub async fn identify(&self, headers: &HeaderMap) -> Result<Arc<User>, Status> {
        let authorization = bearer_authorization(headers).ok_or_else(Status::unauthorized)?;
        let key = CacheKey::of(&authorization);
        let owner = Box::pin(self.known.try_get_with(key, self.review(authorization)));
        owner.await.map_err(Arc::unwrap_or_clone)
    }

    async fn review(&self, authorization: HeaderValue) -> Result<Arc<User>, Status> {
        let _permit = self.reviews.acquire().await;
        let request = Request::post("/apis/authentication.k8s.io/v1/selfsubjectreviews")
            .header(header::AUTHORIZATION, authorization)
            .header(header::CONTENT_TYPE, "application/json")
            .body(b"{}".to_vec())
            .map_err(Status::internal)?;
        let answer = self.client.request(request).await;
        let review: SelfSubjectReview = answer.map_err(Status::from_upstream)?;
        let owner = review.status.and_then(|status| status.user_info);
        let user = User::from(owner.unwrap_or_default());
        // kube-apiserver takes a blank token for none.
        if user.is_anonymous() {
            return Err(Status::unauthorized());
        }
        Ok(Arc::new(user))
    }
}

/// The `Authorization` header if it holds a bearer token, marked so that no log shows it.
pub fn bearer_authorization(headers: &HeaderMap) -> Option<HeaderValue> {
    bearer_token(headers)?;
    let mut value = headers.get(header::AUTHORIZATION)?.clone();
    value.set_sensitive(true);
    Some(value)
}
