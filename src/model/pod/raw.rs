//! A Pod's JSON, and which of its fields are kept.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};

use super::{PodPhase, PodProfile, Unscheduled, VolumeClaim};
use crate::model::{
    self, Affinity, Conditions, Labels, Meta, Name, Owner, PodSpec, Pool, Port, Quantities,
    ResourceClaim, ResourceRequirements, SpreadConstraint, Toleration, Volume,
};

#[derive(Deserialize)]
pub(super) struct Pod<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    #[serde(default, borrow)]
    spec: Spec<'a>,
    #[serde(default, borrow)]
    status: Status<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(default)]
    namespace: Name,
    #[serde(deserialize_with = "Name::deserialize_unique")]
    name: Name,
    #[serde(default)]
    uid: Box<str>,
    #[serde(default, borrow)]
    resource_version: Cow<'a, str>,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<IgnoredAny>,
    #[serde(default)]
    labels: Labels,
    #[serde(default)]
    annotations: Annotations,
    #[serde(default)]
    owner_references: Vec<Owner>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "kueue.x-k8s.io/workload")]
    workload: Option<Name>,
    #[serde(rename = "kueue.x-k8s.io/prebuilt-workload-name")]
    prebuilt_workload: Option<Name>,
}

/// The fields of [`PodSpec`] are repeated, since flattening would buffer every field we skip.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    containers: Vec<Container<'a>>,
    #[serde(borrow)]
    init_containers: Vec<Container<'a>>,
    resources: Option<ResourceRequirements>,
    overhead: Quantities,
    runtime_class_name: Option<Name>,
    node_name: Name,
    node_selector: Labels,
    affinity: Option<Box<Affinity>>,
    tolerations: Vec<Toleration>,
    topology_spread_constraints: Vec<SpreadConstraint>,
    host_network: bool,
    resource_claims: Box<[ResourceClaim]>,
    volumes: Vec<Volume>,
    scheduler_name: Name,
    priority: Option<i32>,
    scheduling_gates: Vec<SchedulingGate>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SchedulingGate {
    name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    image: Option<Name>,
    resources: ResourceRequirements,
    restart_policy: Option<Name>,
    ports: Box<[Port]>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    phase: Option<PodPhase>,
    #[serde(borrow)]
    conditions: Conditions<'a>,
    #[serde(borrow)]
    container_statuses: Vec<ContainerStatus<'a>>,
    #[serde(borrow)]
    init_container_statuses: Vec<ContainerStatus<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    resources: Option<ResourceRequirements>,
    allocated_resources: Quantities,
    #[serde(borrow)]
    state: ContainerState<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState<'a> {
    #[serde(borrow)]
    waiting: Option<Waiting<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waiting<'a> {
    #[serde(borrow)]
    reason: Cow<'a, str>,
}

impl From<Pod<'_>> for super::Pod {
    fn from(
        Pod {
            metadata,
            mut spec,
            status,
        }: Pod<'_>,
    ) -> Self {
        static OWNERS: Pool<Owner> = Pool::new();
        static IMAGES: Pool<[Name]> = Pool::new();

        let containers = spec.init_containers.iter().chain(&spec.containers);
        let images = IMAGES.share(Vec::from_iter(
            containers.filter_map(|container| container.image.clone()),
        ));
        let claims = spec
            .volumes
            .iter()
            .filter_map(|volume| {
                Some(VolumeClaim {
                    claim: volume.claim_name(&metadata.name)?,
                    volume: volume.name.clone(),
                })
            })
            .collect();
        let node = Some(std::mem::take(&mut spec.node_name)).filter(|node| !node.is_empty());
        let scheduler = or(
            std::mem::take(&mut spec.scheduler_name),
            "default-scheduler",
        );
        let gates = spec.scheduling_gates.iter().map(|gate| gate.name.clone());
        let gate = gates.min_by_key(|gate| gate.starts_with(model::KUEUE));
        let priority = spec.priority.unwrap_or(0);
        let namespace = or(metadata.namespace, "default");
        let profile = PodProfile::new(namespace, metadata.labels, spec.slim(&status));
        let owner = metadata
            .owner_references
            .into_iter()
            .min_by_key(|owner| !owner.controller);
        let unscheduled = status.conditions.when_false("PodScheduled");
        Self {
            meta: Meta {
                namespace: profile.namespace.clone(),
                name: metadata.name,
                uid: metadata.uid,
                created: metadata.creation_timestamp,
                labels: profile.labels.clone(),
            },
            resource_version: metadata.resource_version.parse().ok(),
            owner: owner.map(|owner| OWNERS.share(owner)),
            workload: metadata
                .annotations
                .workload
                .or(metadata.annotations.prebuilt_workload),
            profile,
            node,
            scheduler,
            priority,
            phase: status.phase.unwrap_or_default(),
            waiting: status.waiting(),
            gate,
            terminating: metadata.deletion_timestamp.is_some(),
            unscheduled: unscheduled.map(|condition| {
                Box::new(Unscheduled {
                    reason: Name::new(&condition.reason),
                    message: Name::new(&condition.message),
                })
            }),
            images,
            claims,
        }
    }
}

fn or(name: Name, default: &str) -> Name {
    if name.is_empty() {
        Name::new(default)
    } else {
        name
    }
}

impl Spec<'_> {
    fn slim(self, status: &Status<'_>) -> PodSpec {
        let init_containers = self.init_containers.into_iter().map(|container| {
            let is_running = container.restart_policy.is_some();
            container.slim(is_running.then_some(status))
        });
        PodSpec {
            containers: self
                .containers
                .into_iter()
                .map(|container| container.slim(Some(status)))
                .collect(),
            init_containers: init_containers.collect(),
            resources: self.resources,
            overhead: self.overhead,
            runtime_class_name: self.runtime_class_name,
            // Kept beside the spec, so that pods on different nodes share one.
            node_name: None,
            node_selector: self.node_selector,
            affinity: self.affinity,
            tolerations: self.tolerations,
            topology_spread_constraints: self.topology_spread_constraints,
            host_network: self.host_network,
            resource_claims: self.resource_claims,
            has_placed_volumes: self.volumes.iter().any(Volume::is_placed),
        }
    }
}

impl Container<'_> {
    fn slim(mut self, status: Option<&Status<'_>>) -> model::Container {
        if let Some(status) = status {
            let ResourceRequirements { requests, limits } = &mut self.resources;
            requests.fill_from(limits);
            status.count_resize(&self.name, requests);
        }
        model::Container {
            resources: self.resources,
            restart_policy: self.restart_policy,
            ports: self.ports,
        }
    }
}

impl Status<'_> {
    fn waiting(&self) -> Option<Name> {
        let statuses = self
            .init_container_statuses
            .iter()
            .chain(&self.container_statuses);
        let mut states = statuses.filter_map(|status| status.state.waiting.as_ref());
        let reason = states
            .find(|state| !state.reason.is_empty())
            .map(|state| &*state.reason);
        let is_pending = self.phase == Some(PodPhase::Pending);
        reason.or(is_pending.then_some("Pending")).map(Name::new)
    }

    /// A container that is being resized holds the most of what it asks, has and was granted.
    fn count_resize(&self, container: &str, requests: &mut Quantities) {
        let mut statuses = self
            .container_statuses
            .iter()
            .chain(&self.init_container_statuses);
        let Some(ContainerStatus {
            resources: Some(actual),
            allocated_resources,
            ..
        }) = statuses.find(|status| status.name == container)
        else {
            return;
        };
        let resize = self.conditions.get("PodResizePending");
        if resize.is_some_and(|resize| resize.reason == "Infeasible") {
            *requests = Quantities::default();
        }
        requests.merge(&actual.requests, Ord::max);
        requests.merge(allocated_resources, Ord::max);
    }
}
