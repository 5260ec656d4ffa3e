//! How far each of the demo's jobs has come.

use jiff::Timestamp;

use super::scenario::DemoJob;
use crate::{admission::PreemptionReason, model::Name};

pub struct SubmittedJob {
    pub job: DemoJob,
    pub created: Timestamp,
    pub stage: JobStage,
    /// Each time that it was preempted.
    pub preemptions: Vec<(Timestamp, PreemptionReason)>,
}

pub enum JobStage {
    /// It waits for quota, and for the workloads that it has preempted to stop.
    Pending { victims: usize },
    /// It has quota, but its pods have no nodes.
    Unscheduled { quota: QuotaReservation },
    Running {
        quota: QuotaReservation,
        until: Timestamp,
    },
    /// It holds its quota until its pods have stopped.
    Evicted {
        quota: QuotaReservation,
        at: Timestamp,
    },
    Finished {
        quota: QuotaReservation,
        at: Timestamp,
    },
}

#[derive(Clone)]
pub struct QuotaReservation {
    pub cluster_queue: Name,
    pub flavor: Name,
    pub at: Timestamp,
}

impl SubmittedJob {
    pub fn new(job: DemoJob, created: Timestamp, stage: JobStage) -> Self {
        Self {
            job,
            created,
            stage,
            preemptions: Vec::new(),
        }
    }

    pub fn preempt(&mut self, at: Timestamp, reason: PreemptionReason) {
        if let JobStage::Unscheduled { quota } | JobStage::Running { quota, .. } = &self.stage {
            let quota = quota.clone();
            self.stage = JobStage::Evicted { quota, at };
            self.preemptions.push((at, reason));
        }
    }
}

impl JobStage {
    pub const QUEUED: Self = Self::Pending { victims: 0 };

    /// What the Workload's `status.admission` shows.
    pub fn quota(&self) -> Option<&QuotaReservation> {
        match self {
            Self::Pending { .. } => None,
            Self::Unscheduled { quota }
            | Self::Running { quota, .. }
            | Self::Evicted { quota, .. }
            | Self::Finished { quota, .. } => Some(quota),
        }
    }
}
