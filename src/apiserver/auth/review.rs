//! Asking kube-apiserver for TokenReviews and SubjectAccessReviews, and remembering the answers.

use std::{
    fmt::Debug,
    hash::{Hash, Hasher},
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use kube::{Api, Client, Resource, api::PostParams};
use ring::digest::{SHA256, digest};
use serde::{Serialize, de::DeserializeOwned};

use crate::apiserver::shares::Shares;

/// How long an answer is trusted, and so how long revoked access can last.
const TIME_TO_LIVE: Duration = Duration::from_secs(10);
const CACHE_ENTRIES: u64 = 8192;

const DEADLINE: Duration = Duration::from_secs(10);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_factor(1.5)
    .with_max_times(4)
    .with_jitter();

/// Each review under way takes a connection to kube-apiserver.
pub const CONCURRENT_REVIEWS: u32 = 64;

pub type Cache<V> = moka::future::Cache<CacheKey, V, foldhash::fast::RandomState>;

/// A digest of a question. It keeps entries small whatever a client sends, and keeps tokens out
/// of the cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CacheKey([u8; 32]);

/// Creates reviews, without letting one client use up the server's capacity for them.
pub struct Reviewer {
    client: Client,
    under_way: Shares<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReviewError {
    #[error("too many of this client's reviews are waiting")]
    Busy,
    #[error("kube-apiserver did not answer a review within {DEADLINE:?}")]
    Timeout,
    #[error(
        "the server may not create reviews: bind its ServiceAccount to the ClusterRole \
         system:auth-delegator"
    )]
    Forbidden,
    #[error("a review failed: {0}")]
    Failed(Box<kube::Error>),
    #[error("{0}")]
    Undecided(String),
}

pub fn cache<V: Clone + Send + Sync + 'static>() -> Cache<V> {
    cache_for(TIME_TO_LIVE)
}

pub fn cache_for<V: Clone + Send + Sync + 'static>(time_to_live: Duration) -> Cache<V> {
    moka::future::Cache::builder()
        .max_capacity(CACHE_ENTRIES)
        .time_to_live(time_to_live)
        .build_with_hasher(Default::default())
}

impl CacheKey {
    pub fn of(question: impl Hash) -> Self {
        let mut transcript = Transcript(Vec::with_capacity(512));
        question.hash(&mut transcript);
        let mut key = [0; 32];
        key.copy_from_slice(digest(&SHA256, &transcript.0).as_ref());
        Self(key)
    }
}

/// Collects what `Hash` writes, which differs for any two values that differ.
struct Transcript(Vec<u8>);

impl Hasher for Transcript {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl Reviewer {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            under_way: Shares::new(CONCURRENT_REVIEWS, 4),
        }
    }

    pub async fn create<K>(&self, review: K, on_behalf_of: &str) -> Result<K, ReviewError>
    where
        K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
    {
        let seat = self.under_way.take(on_behalf_of, DEADLINE).await;
        let _seat = seat.ok_or(ReviewError::Busy)?;
        let (api, parameters) = (Api::<K>::all(self.client.clone()), PostParams::default());
        let create = || api.create(&parameters, &review);
        match tokio::time::timeout(DEADLINE, create.retry(BACKOFF).when(is_transient)).await {
            Ok(Ok(review)) => Ok(review),
            Ok(Err(kube::Error::Api(status))) if status.is_forbidden() => {
                Err(ReviewError::Forbidden)
            }
            Ok(Err(error)) => Err(ReviewError::Failed(error.into())),
            Err(_) => Err(ReviewError::Timeout),
        }
    }
}

fn is_transient(error: &kube::Error) -> bool {
    match error {
        kube::Error::Api(status) => matches!(status.code, 429 | 500 | 503 | 504),
        kube::Error::HyperError(_) | kube::Error::Service(_) => true,
        _ => false,
    }
}
