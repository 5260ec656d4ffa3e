//! The totals of queues and cohorts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OwnerReference, Reason, Requests};
use crate::model::Name;

/// What waits in a queue, and what holds its quota.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backlog {
    /// Whether the queue can admit workloads.
    pub active: bool,
    /// Why it cannot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How many workloads are queued: the length of Kueue's pending list.
    pub pending_workloads: usize,
    /// How many more have not started but have no position, such as gated ones.
    pub unqueued_workloads: usize,
    /// How many hold quota.
    pub reserving_workloads: usize,
    /// The queued and unqueued workloads, counted by reason.
    pub reasons: BTreeMap<String, usize>,
    /// The summed requests of the queued workloads that can ever start, in the resources that the
    /// ClusterQueue has quota for.
    pub demand: Requests,
    /// The GPUs of that, or else its main resource, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demand_size: Option<String>,
    /// When the oldest queued workload was created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oldest_pending_since: Option<Timestamp>,
    /// The workloads that hold quota, longest first and 1,000 at most. A ClusterQueue names them
    /// only to those who may list pendingworkloads in all namespaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
    /// Caveats about the order and the quota.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A workload that holds quota.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub namespace: Name,
    pub name: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerReference>,
    pub local_queue_name: Name,
    pub priority: i32,
    pub flavors: Vec<Name>,
    pub requests: Requests,
    /// Its GPUs, or else its main request, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
    /// When it got its quota.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// Why it has held that for over five minutes without running, if it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle: Option<Reason>,
}

/// A LocalQueue's totals.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueStatus {
    /// The ClusterQueue that it feeds.
    pub cluster_queue_name: Name,
    #[serde(flatten)]
    pub backlog: Backlog,
}

/// A ClusterQueue's totals and quota.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterQueueStatus {
    /// The cohort that it borrows from and lends to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cohort_name: Option<Name>,
    /// StrictFIFO or BestEffortFIFO.
    pub queueing_strategy: String,
    /// Its weight in fair sharing.
    #[serde(default)]
    pub weight: String,
    /// Its weighted share, as Kueue counts it. Absent without fair sharing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<i64>,
    #[serde(flatten)]
    pub backlog: Backlog,
    pub flavors: Vec<FlavorQuota>,
}

/// Who borrows from whom in a cohort.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CohortStatus {
    /// The cohort above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_name: Option<Name>,
    /// Why it has no figures, if it has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The sums of its own quota and all that is below it.
    pub flavors: Vec<FlavorQuota>,
    /// The cohorts and ClusterQueues directly in it.
    pub members: Vec<CohortMember>,
}

/// A ClusterQueue, or a cohort with the sums of all that is below it.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
pub struct CohortMember {
    pub name: Name,
    /// ClusterQueue or Cohort.
    pub kind: MemberKind,
    /// Its weight in fair sharing.
    pub weight: String,
    /// Its weighted share, as Kueue counts it. Absent without fair sharing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<i64>,
    pub flavors: Vec<FlavorQuota>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum MemberKind {
    ClusterQueue,
    Cohort,
}

/// The quota in one flavor.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
pub struct FlavorQuota {
    pub name: Name,
    pub resources: Vec<ResourceQuota>,
}

/// The quota of one resource, as quantities.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ResourceQuota {
    pub name: Name,
    /// The queue's own quota.
    pub nominal: String,
    /// What its workloads hold.
    pub reserved: String,
    /// The part of that which is above its own quota, if it has a cohort to borrow from.
    pub borrowed: String,
    /// The part of its own quota that others hold. Kueue does not record whose quota a borrower
    /// has, so the lenders share what is borrowed by how much each has to spare.
    #[serde(default)]
    pub lent: String,
    /// What workloads have held for over five minutes without running.
    #[serde(default)]
    pub idle: String,
    /// What it can take now, borrowing included.
    pub available: String,
    /// What it could take if nothing were running.
    pub ceiling: String,
}
