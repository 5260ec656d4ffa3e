//! The status of a workload that has started.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Evictions, OwnerReference, Requests};
use crate::model::Name;

/// What a workload holds, and who may take that from it.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunningWorkloadStatus {
    /// The job that the Workload stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerReference>,
    /// The LocalQueue that the Workload names.
    pub local_queue_name: Name,
    /// The ClusterQueue whose quota it holds.
    pub cluster_queue_name: Name,
    /// Its priority, without any boost.
    pub priority: i32,
    /// The flavors that it was given.
    pub flavors: Vec<Name>,
    /// The quota that it holds.
    pub requests: Requests,
    /// Its GPUs, or else its main request, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
    /// When it was admitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// Whether its ClusterQueue borrows some of a resource that it holds. Absent if the
    /// ClusterQueue was not read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowing: Option<bool>,
    /// Whether any queue's policy would let it be preempted, as things are. Absent if the
    /// ClusterQueue was not read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preemptible: Option<bool>,
    /// Whose workloads Kueue's policies would let preempt it, as things are. 16 at most. Left out
    /// of lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub preemptible_by: Vec<Preemptor>,
    /// The same as a sentence.
    pub message: String,
    /// Whether its pods were seen to run. If not, only its admission is known.
    pub pods_checked: bool,
    /// Absent if it has never been evicted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evictions: Option<Evictions>,
}

/// The workloads of one ClusterQueue that may preempt another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preemptor {
    /// Other ClusterQueues are named only to those who may list pendingworkloads in all namespaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_queue_name: Option<Name>,
    /// The reason that Kueue would give: InClusterQueue, InCohortReclamation,
    /// InCohortReclaimWhileBorrowing or InCohortFairSharing.
    pub reason: String,
    /// The lowest priority that could. Absent if any could.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_priority: Option<i64>,
}
