//! Validation that asks the API server before it denies a job for an object that the cache lacks.
//!
//! `kubectl apply` creates a runtime and its job within milliseconds, sooner than a watch delivers.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use itertools::Itertools;
use parking_lot::Mutex;

use crate::{
    model::{Change, Coverage, Health, Key, Kind, Object},
    source::{ClusterClient, ClusterError},
    trainjob::{self, Registry, TrainJob, Verdict, crd::is_dns_subdomain},
};

/// Anyone may post a review, and must not be able to flood the API server through us.
const MAX_READS_PER_SECOND: u32 = 20;
/// Well within the ten seconds that a webhook gets by default.
const READ_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Validator {
    /// Absent when the registry holds all that there is.
    cluster: Option<ClusterClient>,
    reads: Mutex<ReadWindow>,
}

/// The reads made in one second.
struct ReadWindow {
    since: Instant,
    count: u32,
}

/// An object that the verdict depends on can be neither found nor ruled out.
#[derive(Debug, thiserror::Error)]
#[error("{}: Internal error: cannot read {kind}: {cause}", field_of(*kind))]
pub struct Unreadable {
    kind: Kind,
    /// Fit for any caller.
    cause: &'static str,
}

impl Validator {
    pub fn new(cluster: Option<ClusterClient>) -> Self {
        Self {
            cluster,
            reads: Mutex::new(ReadWindow {
                since: Instant::now(),
                count: 0,
            }),
        }
    }

    /// Validates a job, reading once each object that the registry lacks. Returns the registry with
    /// those added.
    pub async fn validate<'a>(
        &self,
        job: &TrainJob,
        old: Option<&TrainJob>,
        registry: &'a Registry,
        coverage: &Coverage,
    ) -> Result<(Verdict, Cow<'a, Registry>), Unreadable> {
        let mut registry = Cow::Borrowed(registry);
        let mut tried = Vec::new();
        // A runtime that turns up may name priority classes in its turn.
        loop {
            let verdict = trainjob::validate(job, old, &registry);
            let untried = verdict
                .missing
                .iter()
                .filter(|object| !tried.contains(*object));
            let mut found_any = false;
            for (kind, key) in untried.unique().cloned().collect_vec() {
                if let Some(object) = self.find(kind, &key, coverage).await? {
                    found_any |= registry.to_mut().apply(&Change::Apply(object));
                }
                tried.push((kind, key));
            }
            if !found_any {
                return Ok((verdict, registry));
            }
        }
    }

    async fn find(
        &self,
        kind: Kind,
        key: &Key,
        coverage: &Coverage,
    ) -> Result<Option<Object>, Unreadable> {
        let Some(cluster) = &self.cluster else {
            return Ok(None);
        };
        let is_followed = matches!(coverage.health(kind), Some(Health::Live | Health::Absent));
        // Most updates find no JobSet, and one too new to have been seen has no active jobs.
        if (is_followed && kind == Kind::JobSet) || !could_exist(kind, key) {
            return Ok(None);
        }
        match Box::pin(self.read(cluster, kind, key)).await {
            Ok(object) => Ok(object),
            Err(_) if is_followed && coverage.skipped(kind) == 0 => Ok(None),
            Err(cause) => Err(Unreadable { kind, cause }),
        }
    }

    async fn read(
        &self,
        cluster: &ClusterClient,
        kind: Kind,
        key: &Key,
    ) -> Result<Option<Object>, &'static str> {
        if !self.try_count_read() {
            return Err("too many reads at once; try again");
        }
        let read = tokio::time::timeout(READ_TIMEOUT, cluster.get(kind, key)).await;
        read.unwrap_or(Err(ClusterError::Timeout)).map_err(|error| {
            tracing::debug!(%kind, object = %key, %error, "cannot read for a verdict");
            match error {
                ClusterError::Refused(status) if status.code == 403 => {
                    "forbidden; grant get, list and watch on them"
                }
                ClusterError::Invalid(_) => "the object cannot be decoded",
                _ => "the API server did not answer; try again",
            }
        })
    }

    /// Counts a read, and tells whether it is within the limit.
    fn try_count_read(&self) -> bool {
        let ReadWindow { since, count } = &mut *self.reads.lock();
        if since.elapsed() >= Duration::from_secs(1) {
            (*since, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        *count <= MAX_READS_PER_SECOND
    }
}

/// Names come from the review, and become part of a URL.
fn could_exist(kind: Kind, key: &Key) -> bool {
    is_dns_subdomain(&key.name) && (!kind.is_namespaced() || is_dns_subdomain(&key.namespace))
}

/// The field whose rule reads objects of a kind.
fn field_of(kind: Kind) -> &'static str {
    match kind {
        Kind::JobSet => "spec.runtimePatches",
        _ => "spec.runtimeRef",
    }
}
