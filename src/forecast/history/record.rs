//! What is remembered of a workload that has run, and what its end tells.

use std::sync::Arc;

use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::template::{MAX_NAME_LENGTH, WorkloadTemplate};
use crate::{
    forecast::{Seconds, between},
    model::{Name, Workload},
};

/// By how much our clock and Kueue's may differ.
const CLOCK_SKEW: Seconds = 5;

#[derive(Debug, PartialEq)]
pub(in crate::forecast) struct Record {
    /// In seconds since the epoch.
    pub ended: i64,
    /// The same for a workload in every replica and release.
    pub(super) id: u64,
    pub outcome: Outcome,
    /// From its last admission to its end.
    pub(super) ran: Seconds,
    /// From its creation to its last admission.
    pub(super) waited: Seconds,
    pub template: Arc<WorkloadTemplate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::forecast) enum Outcome {
    /// It was stopped from outside, which tells only that it needs longer than it ran.
    Cancelled,
    /// It succeeded, failed or used up its time limit.
    Finished,
}

impl Record {
    /// For a workload with the condition `Finished`, along with its ClusterQueue.
    pub(super) fn finished(workload: &Workload) -> Option<(Name, Self)> {
        let status = workload.status();
        let finished = status.finished.as_ref()?;
        let outcome = match finished.reason.as_str() {
            // It stopped earlier, when it was deactivated.
            _ if status.deactivated => return None,
            // A job that grows goes on running as another slice.
            "WorkloadSliceReplaced" => return None,
            "Succeeded" | "Failed" if status.evicted.is_none() => Outcome::Finished,
            // Such as OwnerNotFound, with which Kueue finishes the workload of a deleted job.
            _ => Outcome::Cancelled,
        };
        Self::new(workload, finished.at?, outcome)
    }

    /// For a running workload that is deleted or deactivated now, along with its ClusterQueue.
    pub(super) fn stopped(workload: &Workload, now: Timestamp) -> Option<(Name, Self)> {
        let (queue, mut record) = Self::new(workload, now, Outcome::Cancelled)?;
        // Kueue enforces a time limit by deactivating.
        let limit = workload.shape.max_execution_seconds;
        if limit.is_some_and(|limit| record.ran >= limit.saturating_sub(CLOCK_SKEW)) {
            record.outcome = Outcome::Finished;
        }
        Some((queue, record))
    }

    fn new(workload: &Workload, ended: Timestamp, outcome: Outcome) -> Option<(Name, Self)> {
        let (meta, status) = (&workload.meta, workload.status());
        let queue = &status.reservation.as_ref()?.cluster_queue;
        let admitted = workload.admitted_at()?;
        // A parent under concurrent admission only shows its variant's run.
        if admitted > ended || status.is_concurrent_parent || queue.len() > MAX_NAME_LENGTH {
            return None;
        }
        let created = meta.created.unwrap_or(admitted);
        let identity = format!("{}/{}/{}", meta.namespace, meta.name, meta.uid);
        let hash = digest(&SHA256, identity.as_bytes());
        let record = Self {
            ended: ended.as_second(),
            id: u64::from_be_bytes(*hash.as_ref().first_chunk()?),
            outcome,
            ran: between(admitted.as_second(), ended.as_second()),
            waited: between(created.as_second(), admitted.as_second()),
            template: WorkloadTemplate::of(workload)?,
        };
        Some((queue.clone(), record))
    }

    pub fn admitted(&self) -> i64 {
        self.ended - i64::from(self.ran)
    }

    pub fn created(&self) -> i64 {
        self.admitted() - i64::from(self.waited)
    }

    /// Which of two records of one workload to keep. It may have run again, and each replica times
    /// a deletion by its own clock. The order is total, so that all choose alike.
    pub(super) fn supersedes(&self, other: &Self) -> bool {
        let facts = |record: &Self| (record.ended, record.outcome, record.ran, record.waited);
        let template = |record: &Self| record.template.to_json().to_string();
        let by_facts = facts(self).cmp(&facts(other));
        self != other
            && by_facts
                .then_with(|| template(self).cmp(&template(other)))
                .is_gt()
    }
}
