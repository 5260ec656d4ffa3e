//! Authentication: the front proxy's headers, then a client certificate, then a bearer token.

use std::sync::Arc;

use arc_swap::ArcSwap;
use http::{HeaderMap, header::AUTHORIZATION};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use kube::Client;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Peer, TrustError, User,
    peer::Verification,
    review::{self, Cache, CacheKey, ReviewError, Reviewer},
    trust::{self, Trust},
};
use crate::apiserver::{Status, server::Throttle};

/// Finds out who sent a request.
pub struct Authenticator {
    trust: Arc<ArcSwap<Trust>>,
    _following_trust: AbortOnDropHandle<()>,
    reviewer: Reviewer,
    /// None for a token that was rejected.
    tokens: Cache<Option<Arc<User>>>,
    log: Throttle,
}

impl Authenticator {
    pub async fn start(client: Client) -> Result<Self, TrustError> {
        let (trust, following_trust) = trust::follow(client.clone()).await?;
        Ok(Self {
            trust,
            _following_trust: following_trust,
            reviewer: Reviewer::new(client),
            tokens: review::cache(),
            log: Throttle::default(),
        })
    }

    pub fn is_front_proxy(&self, peer: &Peer) -> bool {
        let verification = peer.verification(&self.trust.load());
        verification.is_some_and(|verification| verification.proxy.is_ok())
    }

    /// The first credential that holds names the user. None if the request has no credentials.
    pub async fn authenticate(
        &self,
        peer: &Peer,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<User>>, Status> {
        let verification = peer.verification(&self.trust.load());
        if let Some(verification) = &verification {
            if verification.proxy.is_ok()
                && let Some(user) = verification.trust.proxied_user(headers)
            {
                return Ok(Some(Arc::new(user)));
            }
            if let Ok(user) = &verification.user {
                return Ok(Some(user.clone()));
            }
        }
        let cause = match (bearer_token(headers), verification) {
            (Some(token), _) => match self.owner_of(token, peer).await {
                Ok(Some(user)) => return Ok(Some(user)),
                Ok(None) => "the bearer token was rejected".into(),
                Err(error) if matches!(*error, ReviewError::Busy) => {
                    return Err(Status::too_many_requests(error));
                }
                Err(error) => format!("the bearer token was not accepted: {error}"),
            },
            (None, Some(verification)) => why_refused(&verification),
            (None, None) => return Ok(None),
        };
        if self.log.allows() {
            tracing::warn!(client = %peer.address, cause, "cannot authenticate a request");
        }
        Err(Status::unauthorized())
    }

    async fn owner_of(
        &self,
        token: &[u8],
        peer: &Peer,
    ) -> Result<Option<Arc<User>>, Arc<ReviewError>> {
        let key = CacheKey::of(token);
        match self.tokens.get(&key).await {
            Some(owner) => Ok(owner),
            None => Box::pin(self.tokens.try_get_with(key, self.review(token, peer))).await,
        }
    }

    async fn review(&self, token: &[u8], peer: &Peer) -> Result<Option<Arc<User>>, ReviewError> {
        let Ok(token) = str::from_utf8(token) else {
            return Ok(None);
        };
        let review = TokenReview {
            spec: TokenReviewSpec {
                token: Some(token.into()),
                audiences: None,
            },
            ..Default::default()
        };
        let client = peer.address.to_string();
        let review = self.reviewer.create(review, &client).await?;
        let status = review.status.unwrap_or_default();
        if status.authenticated != Some(true) {
            let error = status.error.filter(|error| !error.is_empty());
            return error.map_or(Ok(None), |error| Err(ReviewError::Undecided(error)));
        }
        let user = User::from(status.user.unwrap_or_default());
        Ok(Some(Arc::new(user.authenticated())))
    }
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let header = headers.get(AUTHORIZATION)?.as_bytes();
    let (scheme, token) = header.split_at_checked("bearer ".len())?;
    (scheme.eq_ignore_ascii_case(b"bearer ") && !token.is_empty()).then_some(token)
}

fn why_refused(verification: &Verification) -> String {
    let as_proxy = verification.proxy.as_ref().err();
    format!(
        "the client certificate fails as a front proxy's ({}) and as a user's ({})",
        as_proxy.map_or("the request names no user", String::as_str),
        verification.user.as_ref().err().map_or("", String::as_str),
    )
}
