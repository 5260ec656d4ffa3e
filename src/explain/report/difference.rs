//! What a change to the queues would do.

use serde::Serialize;

use super::{OwnerReference, Reason};
use crate::model::Name;

/// What would happen with a change, and not without it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Those that get quota before anything finishes.
    pub admitted: Vec<NewlyAdmitted>,
    /// Those that lose their quota.
    pub preempted: Vec<Preempted>,
    /// Those that waiting would no longer start.
    pub stranded: Vec<Stranded>,
    /// Those that were stranded, and now only have to wait.
    pub freed: Vec<Affected>,
    /// Those that were about to get quota, and now have to wait.
    pub delayed: Vec<Affected>,
    pub queues: Vec<QueueChange>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Affected {
    pub namespace: Name,
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_queue_name: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewlyAdmitted {
    #[serde(flatten)]
    pub workload: Affected,
    pub flavors: Vec<Name>,
    /// Each pod set's count, if it gets fewer pods than it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_counts: Option<Vec<u32>>,
}

#[derive(Serialize)]
pub struct Preempted {
    #[serde(flatten)]
    pub workload: Affected,
    /// Kueue's reason for the preemption, or for the eviction from a queue that is drained.
    pub reason: String,
    /// The preemptor, as `NAMESPACE/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Whether it gets other quota at once.
    pub restarts: bool,
}

#[derive(Serialize)]
pub struct Stranded {
    #[serde(flatten)]
    pub workload: Affected,
    pub reason: Reason,
    /// Only for the first thousand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A ClusterQueue, without and with the change.
#[derive(Serialize)]
pub struct QueueChange {
    pub name: Name,
    /// Absent if it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<QueueState>,
    pub after: QueueState,
}

/// A ClusterQueue once the scheduler has done all that it can.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueState {
    pub reserving_workloads: usize,
    pub pending_workloads: usize,
    pub usage: Vec<QuotaUsage>,
    /// The median of the forecast waits of those in its line now that can start, if most have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub median_wait_seconds: Option<i64>,
}

/// The quota of one resource in one flavor, as quantities.
#[derive(PartialEq, Serialize)]
pub struct QuotaUsage {
    pub flavor: Name,
    pub resource: Name,
    pub nominal: String,
    pub reserved: String,
}
