//! What explanations say. These types are also the `status` of the `queuelens.dev` resources, and
//! their comments are what `kubectl explain` prints.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::nodes::NodeFit;
use crate::model::{Amount, Amounts, Name, Owner, Quantities, Quantity};

/// Where a workload stands, why it waits and when it may start.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingWorkloadStatus {
    /// The job that the Workload stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerReference>,
    /// The LocalQueue that the Workload names, which need not exist.
    pub local_queue_name: Name,
    /// The ClusterQueue that it waits in or is meant for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_queue_name: Option<Name>,
    /// Its priority, without any boost.
    pub priority: i32,
    /// How many workloads are ahead of it in its ClusterQueue. Absent when it is not queued.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position_in_cluster_queue: Option<usize>,
    /// How many workloads are ahead of it in its LocalQueue. Absent when it is not queued.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position_in_local_queue: Option<usize>,
    /// How many workloads are queued in its ClusterQueue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending_in_cluster_queue: Option<usize>,
    /// How many workloads are queued in its LocalQueue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending_in_local_queue: Option<usize>,
    /// What all its pods request, as Kueue counts it against quota.
    pub requests: Requests,
    /// The summed requests of the workloads ahead of it in its ClusterQueue that can ever start,
    /// in the resources that the queue has quota for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ahead: Option<Requests>,
    /// The first thing that stands in its way.
    pub reason: Reason,
    /// Derived if queuelens worked the reason out, Reported if only Kueue can know it.
    pub reason_source: ReasonSource,
    /// The reason as a sentence, with its figures.
    pub message: String,
    /// Caveats: when position is not start order, the order is approximate, or something was not
    /// checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What would help. Left out of lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
    /// Its requests against each flavor's quota. Left out of lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flavors: Vec<FlavorFit>,
    /// Whether nodes could hold its pods. Left out of lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<NodeFit>,
    /// What Kueue will make of it if nothing else changes. Left out of lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<Prediction>,
    /// When it is likely to start. Absent without evidence, and where waiting cannot help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forecast: Option<Forecast>,
    /// Why there is no forecast. Left out of lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_forecast: Option<String>,
}

/// What Kueue will make of a workload if nothing else changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prediction {
    /// Admit, Preempt (and then admit), or Wait.
    pub outcome: PredictionOutcome,
    /// The flavors that it would get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flavors: Vec<Name>,
    /// How many workloads Kueue would preempt for it.
    pub victim_count: usize,
    /// Those of them that the caller may see, and 1,000 at most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub victims: Vec<Victim>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum PredictionOutcome {
    Admit,
    Preempt,
    #[default]
    Wait,
}

/// A workload that Kueue would preempt.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Victim {
    pub namespace: Name,
    pub name: Name,
    /// The reason that Kueue would give: InClusterQueue, InCohortReclamation,
    /// InCohortReclaimWhileBorrowing or InCohortFairSharing.
    pub reason: String,
}

/// When a workload is likely to start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// It is as likely to start before this time as after.
    pub median_start: Timestamp,
    /// Nine times in ten it starts before this time.
    pub p90_start: Timestamp,
    /// What the forecast rests on.
    pub basis: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
pub enum Reason {
    Deactivated,
    AdmissionGated,
    OnHold,
    WaitingForAdmissionChecks,
    WaitingForNodes,
    Suspended,
    Misconfigured,
    NoMatchingFlavor,
    ExceedsMaxQuota,
    BackingOff,
    WaitingForPreemptedWorkloads,
    WaitingForPodsReady,
    TopologyPlacementFailed,
    BlockedByHead,
    WaitingForQuota,
    PendingEvaluation,
    #[default]
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum ReasonSource {
    #[default]
    Derived,
    Reported,
}

/// An object that owns a Workload.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
    pub uid: Box<str>,
}

impl From<&Owner> for OwnerReference {
    fn from(owner: &Owner) -> Self {
        let Owner {
            api_version,
            kind,
            name,
            uid,
            ..
        } = owner.clone();
        Self {
            api_version,
            kind,
            name,
            uid,
        }
    }
}

/// As kubectl names it: `job/train-42`.
impl fmt::Display for OwnerReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_lowercase(), self.name)
    }
}

/// Some pod sets against one flavor.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlavorFit {
    /// The ResourceFlavor's name.
    pub name: Name,
    /// The pod sets that would use it: one, unless they are grouped.
    pub pod_sets: Vec<Name>,
    /// Why they may not use it. Absent if they may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ineligible: Option<String>,
    pub resources: Vec<ResourceFit>,
}

/// Amounts, which are quantities on the wire.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "WireResourceFit", try_from = "WireResourceFit")]
pub struct ResourceFit {
    pub name: Name,
    pub requested: i64,
    pub available: i64,
    pub ceiling: i64,
}

/// One resource of a flavor.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct WireResourceFit {
    name: Name,
    /// What the pod sets need, plus what earlier pod sets would take from this flavor.
    requested: String,
    /// What the ClusterQueue can take now, borrowing included.
    available: String,
    /// What it could take if nothing were running.
    ceiling: String,
}

impl From<ResourceFit> for WireResourceFit {
    fn from(fit: ResourceFit) -> Self {
        let [requested, available, ceiling] = [fit.requested, fit.available, fit.ceiling]
            .map(|amount| Amount(&fit.name, amount).to_string());
        Self {
            name: fit.name,
            requested,
            available,
            ceiling,
        }
    }
}

impl TryFrom<WireResourceFit> for ResourceFit {
    type Error = crate::model::InvalidQuantity;

    fn try_from(wire: WireResourceFit) -> Result<Self, Self::Error> {
        let amount = |text: &str| text.parse().map(|it: Quantity| it.amount_of(&wire.name));
        Ok(Self {
            requested: amount(&wire.requested)?,
            available: amount(&wire.available)?,
            ceiling: amount(&wire.ceiling)?,
            name: wire.name,
        })
    }
}

/// Amounts, which are a map of quantities on the wire.
#[derive(Clone, Debug, Default, Hash)]
pub struct Requests(pub Amounts);

impl Serialize for Requests {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(
            self.0
                .iter()
                .map(|(name, amount)| (name, Amount(name, amount))),
        )
    }
}

impl<'de> Deserialize<'de> for Requests {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(Quantities::deserialize(from)?.amounts()))
    }
}

impl JsonSchema for Requests {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Requests".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        BTreeMap::<String, String>::json_schema(generator)
    }
}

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
    /// When it got its quota.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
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
    #[serde(flatten)]
    pub backlog: Backlog,
    pub flavors: Vec<FlavorQuota>,
}

/// A ClusterQueue's quota in one flavor.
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
    /// The part of that which is above its own quota.
    pub borrowed: String,
    /// What it can take now, borrowing included.
    pub available: String,
    /// What it could take if nothing were running.
    pub ceiling: String,
}
