//! A Workload's JSON, in v1beta2 or v1beta1, and how it is slimmed.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Charge, Check, Denial, DenialKind, Event, Evictions, PriorityClassRef, Reservation, Shape,
    denial::clip, eviction::SchedulingStats,
};
use crate::model::{
    Condition, Conditions, Labels, Meta, Name, Owner, PodSpec, Pool, Quantities, TopologyLevel,
    footprint,
};

#[derive(Deserialize)]
pub(super) struct Workload<'a> {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default, borrow)]
    status: Status<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(default)]
    namespace: Name,
    #[serde(deserialize_with = "Name::deserialize_unique")]
    name: Name,
    #[serde(default)]
    uid: Box<str>,
    creation_timestamp: Option<Timestamp>,
    generation: Option<i64>,
    #[serde(default)]
    labels: Labels,
    #[serde(default)]
    annotations: Annotations,
    #[serde(default)]
    owner_references: Box<[Owner]>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "kueue.x-k8s.io/admission-gated-by")]
    gated_by: Option<Name>,
    #[serde(rename = "kueue.x-k8s.io/priority-boost")]
    priority_boost: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/workload-slice-replacement-for")]
    replaces: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/workload-allowed-resource-flavors")]
    allowed_flavors: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    queue_name: Name,
    active: Option<bool>,
    priority: Option<i32>,
    priority_class_ref: Option<ClassRef>,
    priority_class_name: Option<Name>,
    priority_class_source: Name,
    maximum_execution_time_seconds: Option<u32>,
    pod_sets: Vec<PodSet>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClassRef {
    kind: Name,
    name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSet {
    name: Option<Name>,
    count: Option<u32>,
    min_count: Option<u32>,
    topology_request: TopologyRequest,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TopologyRequest {
    required: Option<Name>,
    preferred: Option<Name>,
    unconstrained: Option<bool>,
    pod_set_slice_required_topology: Option<Name>,
    pod_set_slice_size: Option<i64>,
    #[serde(default)]
    podset_slice_required_topology_constraints: Vec<IgnoredAny>,
    pod_set_group_name: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: TemplateMetadata,
    spec: PodSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateMetadata {
    labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    #[serde(borrow)]
    conditions: Conditions<'a>,
    admission: Admission,
    requeue_state: RequeueState,
    scheduling_stats: SchedulingStats,
    reclaimable_pods: Vec<ReclaimablePods>,
    admission_checks: Vec<Check>,
    resource_requests: Vec<RecordedRequests>,
    #[serde(alias = "accumulatedPastExexcutionTimeSeconds")]
    accumulated_past_execution_time_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Admission {
    cluster_queue: Name,
    pod_set_assignments: Vec<Assignment>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Assignment {
    name: Option<Name>,
    count: Option<u32>,
    flavors: BTreeMap<Name, Name>,
    resource_usage: Quantities,
    delayed_topology_request: Name,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequeueState {
    count: Option<u32>,
    requeue_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct ReclaimablePods {
    name: Name,
    count: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordedRequests {
    name: Name,
    resources: Quantities,
}

impl From<Workload<'_>> for super::Workload {
    fn from(
        Workload {
            metadata,
            mut spec,
            status,
        }: Workload<'_>,
    ) -> Self {
        static SHAPES: Pool<Shape> = Pool::new();

        let denial = status.conditions.when_false("QuotaReserved");
        let evaluated = denial.and_then(|condition| condition.observed_generation);
        let is_current = evaluated
            .zip(metadata.generation)
            .is_none_or(|(seen, now)| seen == now);
        let is_oversized = spec.is_oversized();
        if is_oversized {
            spec.pod_sets
                .iter_mut()
                .for_each(|set| set.template.clear());
        }
        let recorded = if is_current && !is_oversized {
            status.resource_requests.as_slice()
        } else {
            &[]
        };

        // An edit outdates what Kueue said, but does not stop a preemption.
        let denial = denial.and_then(Denial::new);
        let denial = denial
            .filter(|denial| is_current || matches!(denial.kind, DenialKind::Preempting { .. }));
        let allowed = metadata.annotations.allowed_flavors.as_ref();
        let shape = Shape {
            allowed_flavors: allowed
                .map(|names| names.split(',').map(|name| name.trim().into()).collect()),
            is_oversized,
            priority_class: spec.priority_class(),
            max_execution_seconds: spec.maximum_execution_time_seconds,
            pod_sets: (spec.pod_sets.into_iter())
                .map(|set| set.slim(&status.reclaimable_pods, recorded))
                .collect(),
        };
        let status = super::Status {
            deactivated: spec.active == Some(false),
            ..status.slim(&metadata, &shape)
        };
        // Kueue labels a Workload with its job's UID.
        let mut labels = metadata.labels;
        if let Some(owner) = metadata.owner_references.first() {
            labels.share_value(&owner.uid);
        }
        Self {
            meta: Meta {
                namespace: metadata.namespace,
                name: metadata.name,
                uid: metadata.uid,
                created: metadata.creation_timestamp,
                labels,
            },
            owners: metadata.owner_references,
            queue: spec.queue_name,
            priority: spec.priority,
            shape: SHAPES.share(shape),
            denial,
            status: (status != super::Status::default()).then(|| Box::new(status)),
        }
    }
}

impl Spec {
    fn is_oversized(&self) -> bool {
        let templates = || self.pod_sets.iter().map(|set| &set.template);
        let size: usize = templates()
            .map(|template| footprint(&(&template.metadata.labels, &template.spec)))
            .sum();
        let names = || templates().flat_map(|template| template.spec.resource_names());
        let exceeds = |count| count > Shape::MAX_RESOURCE_NAMES;
        size > Shape::MAX_BYTES || (exceeds(names().count()) && exceeds(names().unique().count()))
    }

    fn priority_class(&self) -> Option<PriorityClassRef> {
        let (name, of_pods) = match &self.priority_class_ref {
            Some(class) => (&class.name, class.kind == "PriorityClass"),
            None => (
                self.priority_class_name.as_ref()?,
                self.priority_class_source == "scheduling.k8s.io/priorityclass",
            ),
        };
        Some(PriorityClassRef {
            name: name.clone(),
            of_pods,
        })
    }
}

impl Template {
    /// Keeps only what decides whether Kueue queues the workload: a claim, by preference a named one.
    fn clear(&mut self) {
        let claims = std::mem::take(self).spec.resource_claims.into_iter();
        let claim = claims.max_by_key(|claim| claim.resource_claim_name.is_some());
        self.spec.resource_claims = claim.into_iter().collect();
    }
}

fn pod_set_name(name: Option<Name>) -> Name {
    name.unwrap_or_else(|| Name::new("main"))
}

impl TopologyRequest {
    /// Integrations also fill in fields that only describe the pods.
    fn is_explicit(&self) -> bool {
        self.required.is_some()
            || self.preferred.is_some()
            || self.unconstrained.is_some()
            || self.pod_set_slice_required_topology.is_some()
            || self.pod_set_slice_size.is_some()
            || !self.podset_slice_required_topology_constraints.is_empty()
    }
}

impl PodSet {
    fn slim(self, reclaimable: &[ReclaimablePods], recorded: &[RecordedRequests]) -> super::PodSet {
        let name = pod_set_name(self.name);
        let done = reclaimable
            .iter()
            .find(|pods| pods.name == name)
            .map_or(0, |pods| pods.count);
        let recorded = recorded.iter().find(|requests| requests.name == name);
        let topology = self.topology_request;
        super::PodSet {
            name,
            count: self.count.unwrap_or(1).saturating_sub(done),
            min_count: self.min_count,
            wants_topology: topology.is_explicit(),
            topology_level: TopologyLevel::new(topology.required, topology.preferred),
            group: topology.pod_set_group_name,
            labels: self.template.metadata.labels,
            spec: self.template.spec.shared(),
            recorded_requests: recorded.map(|requests| requests.resources.amounts()),
        }
    }
}

impl Status<'_> {
    fn slim(self, metadata: &Metadata, shape: &Shape) -> super::Status {
        let conditions = &self.conditions;
        let denial = conditions.when_false("QuotaReserved");
        let Annotations {
            gated_by,
            priority_boost,
            replaces,
            ..
        } = &metadata.annotations;
        let parent = metadata
            .labels
            .get("kueue.x-k8s.io/concurrent-admission-parent");
        let mut assignments = self.admission.pod_set_assignments.iter();
        let awaits_topology =
            assignments.any(|assignment| assignment.delayed_topology_request == "Pending");
        let reservation = conditions
            .when_true("QuotaReserved")
            .map(|reserved| Reservation {
                reserved_at: reserved.last_transition_time,
                admitted: conditions.when_true("Admitted").map(event),
                charges: self.admission.charges(shape),
                cluster_queue: self.admission.cluster_queue,
            });
        let has_quota = reservation.is_some();
        let not_requeued = conditions.when_false("Requeued");
        // On `Requeued`, only a failure of DRA gives this reason. It outlives the failure.
        let is_refusal = |condition: &Condition<'_>| {
            matches!(condition.reason.as_ref(), "Inadmissible" | "Misconfigured")
        };
        super::Status {
            deactivated: false,
            gated_by: gated_by.clone().filter(|gates| !gates.is_empty()),
            on_hold: denial.is_some_and(|denial| denial.reason == "OnHold"),
            awaits_replacement_pods: conditions.when_true("WaitingForReplacementPods").is_some(),
            priority_boost: priority_boost
                .as_ref()
                .and_then(|text| text.parse().ok())
                .unwrap_or(0),
            is_concurrent_parent: parent.is_some_and(|value| value == "true"),
            replaces: replaces
                .as_ref()
                .and_then(|key| key.rsplit('/').next())
                .map(Name::unique),
            reservation,
            finished: conditions.when_true("Finished").map(event),
            finish_message: (conditions.when_true("Finished"))
                .map(|condition| Name::new(clip(&condition.message))),
            evicted: conditions.when_true("Evicted").map(event),
            preempted: conditions.when_true("Preempted").map(event),
            not_requeued: not_requeued.map(event),
            evictions: Evictions::new(
                conditions,
                &self.scheduling_stats,
                self.requeue_state.count.unwrap_or(0),
            ),
            unresolved_claim: not_requeued
                .filter(|condition| is_refusal(condition) && denial.is_none_or(is_refusal))
                .map(|condition| Name::new(clip(&condition.message))),
            has_checks: has_quota && !self.admission_checks.is_empty(),
            awaits_topology,
            requeue_at: self.requeue_state.requeue_at,
            pods_ready: conditions.when_true("PodsReady").is_some(),
            open_checks: (self.admission_checks.into_iter())
                .filter(|check| check.is_failed() || (has_quota && check.state != "Ready"))
                .collect(),
            past_execution_seconds: self.accumulated_past_execution_time_seconds,
        }
    }
}

impl Check {
    pub fn is_failed(&self) -> bool {
        matches!(self.state.as_str(), "Retry" | "Rejected")
    }
}

impl Admission {
    fn charges(&self, shape: &Shape) -> Box<[Charge]> {
        let mut charges = Vec::new();
        for assignment in &self.pod_set_assignments {
            let pod_set = pod_set_name(assignment.name.clone());
            let left = shape
                .pod_sets
                .iter()
                .find(|set| set.name == pod_set)
                .map(|set| set.count);
            // Pods that have finished give their share back.
            let shrunk = left
                .zip(assignment.count)
                .filter(|(left, admitted)| left < admitted);
            for (resource, flavor) in &assignment.flavors {
                let usage = assignment.resource_usage.get(resource).unwrap_or_default();
                let mut amount = usage.amount_of(resource).max(0);
                if let Some((left, admitted)) = shrunk {
                    amount = amount / i64::from(admitted) * i64::from(left);
                }
                let (flavor, resource) = (flavor.clone(), resource.clone());
                charges.push(Charge {
                    pod_set: pod_set.clone(),
                    flavor,
                    resource,
                    amount,
                });
            }
        }
        charges.into()
    }
}

fn event(condition: &Condition<'_>) -> Event {
    Event {
        reason: Name::new(&condition.reason),
        at: condition.last_transition_time,
    }
}
