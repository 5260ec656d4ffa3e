//! What explanations say. These types are also the `status` of the `queuelens.dev` resources, and
//! their comments are what `kubectl explain` prints.

mod difference;
mod preview;
mod queues;
mod running;

use std::{borrow::Cow, collections::BTreeMap, fmt};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::{difference::*, preview::*, queues::*, running::*};
use super::nodes::NodeFit;
use crate::model::{self, Amount, Amounts, Name, Owner, Quantities, Quantity};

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
    /// Its GPUs, or else its main request, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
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
    /// Whether waiting will not start it: someone has to act.
    #[serde(default)]
    pub needs_action: bool,
    /// How long it ran before it was last evicted. Absent if Kueue has not recorded that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_seconds: Option<u32>,
    /// Absent if it has never been evicted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evictions: Option<Evictions>,
    /// Who holds the quota that it lacks, and why it neither borrows nor preempts. Left out of
    /// lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// What other namespaces hold of its ClusterQueue's quota. Absent if that queue was not read.
    /// Left out of lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by_others: Option<HeldQuota>,
    /// Caveats: when position is not start order, the order is approximate, or something was not
    /// checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What would help. Whatever promises a start has been tried. Left out of lists.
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

impl PendingWorkloadStatus {
    /// For a table's cell: `~12m`, `never` or `unknown`.
    pub fn start_in_words(&self, now: Timestamp) -> String {
        match &self.forecast {
            Some(forecast) => super::words::wait(forecast.median_start, now),
            None if self.needs_action => "never".into(),
            None => "unknown".into(),
        }
    }
}

/// Workloads that hold quota, as a count and sums.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
pub struct HeldQuota {
    /// How many they are.
    pub workloads: usize,
    /// What they hold, in all flavors together.
    pub requests: Requests,
    /// The GPUs, or else the main resource, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
}

/// How often a workload has been evicted, and why it last was.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evictions {
    /// How often, for any reason.
    pub count: u32,
    /// Absent once it has had quota again, when Kueue overwrites the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_time: Option<Timestamp>,
    /// Kueue's reason, such as Preempted, PodsReadyTimeout or AdmissionCheck.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_reason: Option<Name>,
    /// Kueue's message, which includes that of an admission check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_message: Option<Name>,
}

impl From<&model::Evictions> for Evictions {
    fn from(evictions: &model::Evictions) -> Self {
        Self {
            count: evictions.count,
            last_time: evictions.last_time,
            last_reason: evictions.last_reason.clone(),
            last_message: Some(evictions.last_message.clone())
                .filter(|message| !message.is_empty()),
        }
    }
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
    NoWorkload,
    Deactivated,
    AdmissionGated,
    OnHold,
    WaitingForAdmissionChecks,
    WaitingForNodes,
    WaitingForPods,
    BeingEvicted,
    Suspended,
    Misconfigured,
    NoMatchingFlavor,
    ExceedsMaxQuota,
    BackingOff,
    WaitingForPreemptedWorkloads,
    WaitingForPodsReady,
    TopologyPlacementFailed,
    WaitingForTopology,
    BlockedByHead,
    WaitingForQuota,
    PendingEvaluation,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Reason {
    /// Absent for a name that is no reason's.
    pub fn named(name: &str) -> Option<Self> {
        let reason: Self = serde_json::from_value(name.into()).ok()?;
        (reason.to_string() == name).then_some(reason)
    }

    /// Whether waiting never ends it.
    pub fn needs_action(self) -> bool {
        matches!(
            self,
            Self::NoWorkload
                | Self::Deactivated
                | Self::OnHold
                | Self::Suspended
                | Self::Misconfigured
                | Self::NoMatchingFlavor
                | Self::ExceedsMaxQuota
                | Self::TopologyPlacementFailed
        )
    }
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
    pub uid: Name,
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
        let amount = |text: &str| {
            text.parse()
                .map(|quantity: Quantity| quantity.amount_of(&wire.name))
        };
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
