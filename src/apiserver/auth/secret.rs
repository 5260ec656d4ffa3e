//! A random bearer token, for a server that only one person may read.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use ring::rand::{SystemRandom, generate};

use super::{authenticator::bearer_token, review::CacheKey};

/// 192 random bits, written so that they can stand in a URL.
#[derive(Clone)]
pub struct Secret(String);

#[derive(Debug, thiserror::Error)]
#[error("the system gives no random numbers")]
pub struct NoRandomness;

impl Secret {
    pub fn random() -> Result<Self, NoRandomness> {
        let bytes = generate::<[u8; 24]>(&SystemRandom::new()).map_err(|_| NoRandomness)?;
        Ok(Self(BASE64_URL_SAFE_NO_PAD.encode(bytes.expose())))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Whether it is the request's bearer token. Digests are compared, so that the time taken
    /// does not tell how much of a guess was right.
    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        bearer_token(headers).map(CacheKey::of) == Some(CacheKey::of(self.0.as_bytes()))
    }
}
