//! A workload reduced to what it takes to submit one like it.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    forecast::runtimes::Family,
    model::{
        Affinity, Container, Meta, Name, Owner, PodSet, PodSpec, Pool, Requirement,
        ResourceRequirements, Shape, Workload, footprint,
    },
};

/// The longest name that Kubernetes allows.
pub(super) const MAX_NAME_LENGTH: usize = 253;
/// Room for about eight ordinary pod sets.
const MAX_FOOTPRINT: usize = 8 << 10;
/// A larger node affinity is a list of nodes, which has no bearing on quota.
const MAX_AFFINITY_FOOTPRINT: usize = 1 << 10;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::forecast) struct WorkloadTemplate {
    /// Without the fields that may name a job: labels, claims, rules about other pods and the names
    /// of pod sets. One that is too large has no pod sets.
    pub workload: Workload,
    pub family: Family,
    pub(super) footprint: usize,
}

impl WorkloadTemplate {
    /// Absent if its namespace or LocalQueue has a name that none can have.
    pub(super) fn of(original: &Workload) -> Option<Arc<Self>> {
        static TEMPLATES: Pool<WorkloadTemplate> = Pool::new();

        let meta = Meta {
            namespace: original.meta.namespace.clone(),
            ..Meta::default()
        };
        if meta.namespace.len().max(original.queue.len()) > MAX_NAME_LENGTH {
            return None;
        }
        let sets = &original.shape.pod_sets;
        let shape = Shape {
            pod_sets: (0..sets.len()).map(|index| pod_set(sets, index)).collect(),
            max_execution_seconds: original.shape.max_execution_seconds,
            allowed_flavors: original.shape.allowed_flavors.clone(),
            ..Shape::default()
        };
        let owner = original.owner().map(|owner| Owner {
            kind: owner.kind.clone(),
            ..Owner::default()
        });
        let mut workload = Workload::new(meta, original.queue.clone(), original.priority(), shape);
        workload.owners = owner.into_iter().collect();
        if original.shape.is_oversized || footprint(&workload) > MAX_FOOTPRINT {
            (workload.shape, workload.owners) = Default::default();
        }
        Some(TEMPLATES.share(Self {
            family: Family::of(&workload),
            footprint: footprint(&workload),
            workload,
        }))
    }

    /// As a v1beta2 Workload, from which [`of`](Self::of) makes an equal template.
    pub(super) fn to_json(&self) -> Value {
        let (workload, shape) = (&self.workload, &self.workload.shape);
        let owners = workload.owner().map(|owner| json!([{"kind": owner.kind}]));
        let annotations = shape.allowed_flavors.as_ref().map(|flavors| {
            json!({"kueue.x-k8s.io/workload-allowed-resource-flavors": flavors.iter().join(",")})
        });
        json!({
            "metadata": sparse(json!({
                "name": "",
                "namespace": workload.meta.namespace,
                "ownerReferences": owners,
                "annotations": annotations,
            })),
            "spec": sparse(json!({
                "queueName": workload.queue,
                "priority": workload.priority,
                "maximumExecutionTimeSeconds": shape.max_execution_seconds,
                "podSets": shape.pod_sets.iter().map(pod_set_json).collect_vec(),
            })),
        })
    }
}

/// It is named by its index, and its group by the index of the group's first member.
fn pod_set(sets: &[PodSet], index: usize) -> PodSet {
    let (set, pod) = (&sets[index], &sets[index].spec);
    let name = |index: usize| Name::new(&index.to_string());
    let leader = sets
        .iter()
        .position(|other| other.group.is_some() && other.group == set.group);
    let container = |container: &Container| Container {
        ports: Box::default(),
        ..container.clone()
    };
    let selector = pod.node_affinity();
    let selector = selector.filter(|selector| footprint(selector) <= MAX_AFFINITY_FOOTPRINT);
    let affinity = selector.map(|selector| {
        let mut affinity = Affinity::default();
        affinity.node_affinity.required = Some(selector.clone());
        Box::new(affinity)
    });
    let spec = PodSpec {
        containers: pod.containers.iter().map(container).collect(),
        init_containers: pod.init_containers.iter().map(container).collect(),
        resources: pod.resources.clone(),
        overhead: pod.overhead.clone(),
        runtime_class_name: pod.runtime_class_name.clone(),
        node_selector: pod.node_selector.clone(),
        tolerations: pod.tolerations.clone(),
        affinity,
        ..PodSpec::default()
    };
    PodSet {
        name: name(index),
        count: set.count,
        min_count: set.min_count,
        group: leader.map(name),
        wants_topology: set.wants_topology,
        topology_level: set.topology_level.clone(),
        spec: spec.shared(),
        ..PodSet::default()
    }
}

fn pod_set_json(set: &PodSet) -> Value {
    let mut topology = json!({"podSetGroupName": set.group});
    match &set.topology_level {
        Some(level) if level.is_required => topology["required"] = json!(level.label),
        Some(level) => topology["preferred"] = json!(level.label),
        None if set.wants_topology => topology["unconstrained"] = json!(true),
        None => {}
    }
    sparse(json!({
        "count": set.count,
        "minCount": set.min_count,
        "topologyRequest": sparse(topology),
        "template": {"spec": pod_json(&set.spec)},
    }))
}

fn pod_json(pod: &PodSpec) -> Value {
    let containers = |containers: &[Container]| {
        Value::from_iter(containers.iter().map(|container| {
            let resources = resources_json(&container.resources);
            sparse(json!({"resources": resources, "restartPolicy": container.restart_policy}))
        }))
    };
    let tolerations = pod.tolerations.iter().map(|toleration| {
        json!({
            "key": toleration.key,
            "operator": toleration.operator,
            "value": toleration.value,
            "effect": toleration.effect,
        })
    });
    let affinity = pod.node_affinity().map(|selector| {
        let terms = selector.terms.iter().map(|term| {
            sparse(json!({
                "matchExpressions": requirements_json(&term.match_expressions),
                "matchFields": requirements_json(&term.match_fields),
            }))
        });
        let required = json!({"nodeSelectorTerms": Value::from_iter(terms)});
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}})
    });
    let mut spec = sparse(json!({
        "containers": containers(&pod.containers),
        "initContainers": containers(&pod.init_containers),
        "overhead": pod.overhead,
        "runtimeClassName": pod.runtime_class_name,
        "nodeSelector": pod.node_selector,
        "tolerations": Value::from_iter(tolerations),
        "affinity": affinity,
    }));
    // Even when it is empty, a LimitRange's defaults apply to it.
    if let Some(resources) = &pod.resources {
        spec["resources"] = resources_json(resources);
    }
    spec
}

fn resources_json(resources: &ResourceRequirements) -> Value {
    sparse(json!({"requests": resources.requests, "limits": resources.limits}))
}

fn requirements_json(requirements: &[Requirement]) -> Value {
    Value::from_iter(requirements.iter().map(|requirement| {
        json!({
            "key": requirement.key,
            "operator": requirement.operator,
            "values": requirement.values,
        })
    }))
}

/// An object without its empty fields.
fn sparse(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        });
    }
    object
}
