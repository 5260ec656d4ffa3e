//! Kueue's queues, cohorts and flavors, in v1beta2 or v1beta1.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de::IgnoredAny};

use super::{Conditions, Labels, Meta, Name, Quantities, Quantity, Selector, Taint, Toleration};

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
pub struct ClusterQueue {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: ClusterQueueSpec,
    #[serde(default)]
    pub status: ClusterQueueStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterQueueSpec {
    #[serde(alias = "cohort")]
    pub cohort_name: Name,
    pub resource_groups: Vec<ResourceGroup>,
    pub queueing_strategy: QueueingStrategy,
    /// Absent selects no namespace.
    pub namespace_selector: Option<Selector>,
    pub stop_policy: StopPolicy,
    pub flavor_fungibility: FlavorFungibility,
    pub preemption: Preemption,
    pub fair_sharing: FairSharing,
    pub admission_scope: AdmissionScope,
    /// v1beta1 can also list them as plain names.
    #[serde(rename = "admissionChecks")]
    admission_check_names: Vec<Name>,
    admission_checks_strategy: AdmissionChecksStrategy,
    #[serde(rename = "concurrentAdmissionPolicy", deserialize_with = "present")]
    pub concurrent_admission: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum QueueingStrategy {
    StrictFIFO,
    #[default]
    BestEffortFIFO,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum StopPolicy {
    #[default]
    None,
    Hold,
    HoldAndDrain,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FlavorFungibility {
    pub when_can_borrow: FungibilityPolicy,
    pub when_can_preempt: FungibilityPolicy,
    pub preference: FungibilityPreference,
}

impl Default for FlavorFungibility {
    fn default() -> Self {
        Self {
            when_can_borrow: FungibilityPolicy::MayStopSearch,
            when_can_preempt: FungibilityPolicy::TryNextFlavor,
            preference: FungibilityPreference::BorrowingOverPreemption,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum FungibilityPolicy {
    TryNextFlavor,
    /// Also `Borrow` and `Preempt`, its older names.
    #[serde(other)]
    MayStopSearch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum FungibilityPreference {
    PreemptionOverBorrowing,
    #[serde(other)]
    BorrowingOverPreemption,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Preemption {
    pub within_cluster_queue: PreemptionPolicy,
    pub reclaim_within_cohort: PreemptionPolicy,
    pub borrow_within_cohort: BorrowWithinCohort,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum PreemptionPolicy {
    LowerPriority,
    LowerOrNewerEqualPriority,
    Any,
    /// Also a policy that we do not know, which must not cost the whole queue.
    #[default]
    #[serde(other)]
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BorrowWithinCohort {
    pub policy: PreemptionPolicy,
    pub max_priority_threshold: Option<i32>,
}

impl Preemption {
    pub fn is_enabled(&self) -> bool {
        self.within_cluster_queue != PreemptionPolicy::Never
            || self.reclaim_within_cohort != PreemptionPolicy::Never
    }
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AdmissionScope {
    admission_mode: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AdmissionChecksStrategy {
    admission_checks: Vec<AdmissionCheckRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AdmissionCheckRule {
    name: Name,
    /// Empty for all flavors.
    on_flavors: Vec<Name>,
}

impl ClusterQueueSpec {
    /// The admission checks that a workload must pass in a flavor.
    pub fn admission_checks<'a>(&'a self, flavor: &'a Name) -> impl Iterator<Item = &'a Name> {
        let rules = self.admission_checks_strategy.admission_checks.iter();
        let rules =
            rules.filter(|rule| rule.on_flavors.is_empty() || rule.on_flavors.contains(flavor));
        rules
            .map(|rule| &rule.name)
            .chain(&self.admission_check_names)
    }

    pub fn orders_by_usage(&self) -> bool {
        self.admission_scope.admission_mode == "UsageBasedAdmissionFairSharing"
    }

    pub fn flavors(&self) -> impl Iterator<Item = &FlavorQuotas> {
        self.resource_groups.iter().flat_map(|group| &group.flavors)
    }

    pub fn covers(&self, resource: &Name) -> bool {
        let mut groups = self.resource_groups.iter();
        groups.any(|group| group.covered_resources.contains(resource))
    }
}

/// Resources that a pod set must take from one and the same flavor.
#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceGroup {
    pub covered_resources: Vec<Name>,
    pub flavors: Vec<FlavorQuotas>,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
pub struct FlavorQuotas {
    pub name: Name,
    #[serde(default)]
    pub resources: Vec<ResourceQuota>,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceQuota {
    pub name: Name,
    #[serde(default)]
    pub nominal_quota: Quantity,
    pub borrowing_limit: Option<Quantity>,
    pub lending_limit: Option<Quantity>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterQueueStatus {
    #[serde(rename = "conditions", deserialize_with = "activity")]
    pub activity: Option<ActiveCondition>,
    pub flavors_reservation: Vec<FlavorReservation>,
    pub pending_workloads: usize,
    pub reserving_workloads: usize,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
pub struct FlavorReservation {
    pub name: Name,
    #[serde(default)]
    pub resources: Vec<ResourceReservation>,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
pub struct ResourceReservation {
    pub name: Name,
    #[serde(default)]
    pub total: Quantity,
}

/// A queue's `Active` condition.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ActiveCondition {
    pub active: bool,
    pub since: Option<Timestamp>,
    pub reason: Name,
    pub message: Name,
}

#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
pub struct LocalQueue {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: LocalQueueSpec,
    #[serde(default)]
    pub status: LocalQueueStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LocalQueueSpec {
    pub cluster_queue: Name,
    pub stop_policy: StopPolicy,
    fair_sharing: FairSharing,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
pub struct FairSharing {
    weight: Option<Quantity>,
}

impl FairSharing {
    pub fn weight(&self) -> f64 {
        self.weight.map_or(1.0, Quantity::as_f64)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LocalQueueStatus {
    #[serde(rename = "conditions", deserialize_with = "activity")]
    pub activity: Option<ActiveCondition>,
    fair_sharing: FairSharingStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FairSharingStatus {
    admission_fair_sharing_status: AdmissionFairSharingStatus,
}

/// A LocalQueue's decayed usage, as Kueue last wrote it down.
#[derive(Clone, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AdmissionFairSharingStatus {
    pub consumed_resources: Quantities,
    pub last_update: Option<Timestamp>,
}

impl LocalQueue {
    pub fn is_stopped(&self) -> bool {
        self.spec.stop_policy != StopPolicy::None
    }

    pub fn weight(&self) -> f64 {
        self.spec.fair_sharing.weight()
    }

    pub fn consumption(&self) -> &AdmissionFairSharingStatus {
        &self.status.fair_sharing.admission_fair_sharing_status
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Cohort {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: CohortSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CohortSpec {
    #[serde(alias = "parent")]
    pub parent_name: Name,
    pub fair_sharing: FairSharing,
    pub resource_groups: Vec<ResourceGroup>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct ResourceFlavor {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: FlavorSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FlavorSpec {
    pub node_labels: Labels,
    pub node_taints: Vec<Taint>,
    pub tolerations: Vec<Toleration>,
    pub topology_name: Option<Name>,
}

fn present<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::<IgnoredAny>::deserialize(from)?.is_some())
}

fn activity<'de, D: Deserializer<'de>>(from: D) -> Result<Option<ActiveCondition>, D::Error> {
    Ok(Conditions::deserialize(from)?
        .get("Active")
        .map(|condition| ActiveCondition {
            active: condition.status == "True",
            since: condition.last_transition_time,
            reason: Name::new(&condition.reason),
            message: Name::new(&condition.message),
        }))
}
