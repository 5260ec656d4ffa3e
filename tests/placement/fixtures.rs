//! Nodes and pods as people write them by hand, and mirrors of them.

// The cluster tests and the benchmark each use a part of this module.
#![allow(dead_code)]

use std::sync::Arc;

use queuelens::{
    model::{Change, Key, Kind, Object, pod::Pod},
    placement::Mirror,
};
use serde_json::{Value, json};

use crate::support::{
    Build, Output,
    objects::{GPU, list, object},
    queuelens, run_with_input,
};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub fn node(name: &str, cpus: u32, gpus: u32) -> Value {
    let mut room = json!({"cpu": cpus.to_string(), "memory": "64Gi", "pods": "110"});
    if gpus > 0 {
        room[GPU] = gpus.to_string().into();
    }
    (object("v1", "Node", name).label(HOST, name))
        .with("/status/capacity", &room)
        .with("/status/allocatable", &room)
}

/// A pod for our scheduler, in the namespace `default`, that requests nothing.
pub fn pod(name: &str) -> Value {
    (object("v1", "Pod", name).in_namespace("default"))
        .with("/spec/schedulerName", "dcm-scheduler")
        .with(
            "/spec/containers/-",
            json!({"name": "main", "image": "example.com/app"}),
        )
}

/// A term about the pods whose label `app` is `app`.
pub fn term(app: &str, topology_key: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology_key})
}

/// Chained edits of a pod or a node.
pub trait Place: Build {
    /// Sets a limit, which stands in for the request.
    fn needs(self, resource: &str, amount: impl ToString) -> Value {
        let resource = resource.replace('/', "~1");
        let pointer = format!("/spec/containers/0/resources/limits/{resource}");
        self.with(&pointer, amount.to_string())
    }

    fn on(self, node: &str) -> Value {
        self.with("/spec/nodeName", node)
    }

    fn host_port(self, port: u16) -> Value {
        let port = json!({"containerPort": port, "hostPort": port});
        self.with("/spec/containers/0/ports/-", port)
    }

    fn node_terms(self, terms: Value) -> Value {
        let pointer = format!("/spec/affinity/nodeAffinity/{REQUIRED}/nodeSelectorTerms");
        self.with(&pointer, terms)
    }

    fn seeks(self, term: Value) -> Value {
        self.with(&format!("/spec/affinity/podAffinity/{REQUIRED}/-"), term)
    }

    fn avoids(self, term: Value) -> Value {
        self.with(
            &format!("/spec/affinity/podAntiAffinity/{REQUIRED}/-"),
            term,
        )
    }

    /// Adds a hard spread constraint, whose `maxSkew` is 1 unless `term` has another.
    fn spreads(self, mut term: Value) -> Value {
        term["maxSkew"] = term["maxSkew"].as_u64().unwrap_or(1).into();
        let constraint = term.with("/whenUnsatisfiable", "DoNotSchedule");
        self.with("/spec/topologySpreadConstraints/-", constraint)
    }

    fn claims(self, claim: &str) -> Value {
        let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": claim}});
        self.with("/spec/volumes/-", volume)
    }

    fn tainted(self, key: &str, effect: &str) -> Value {
        self.with("/spec/taints/-", json!({"key": key, "effect": effect}))
    }

    fn tolerates(self, key: &str) -> Value {
        self.with(
            "/spec/tolerations/-",
            json!({"key": key, "operator": "Exists"}),
        )
    }
}

impl Place for Value {}

pub fn decode(object: &Value) -> Object {
    let text = |field: &str| object[field].as_str().unwrap();
    let kind = Kind::of(text("apiVersion"), text("kind")).unwrap();
    kind.decode(&object.to_string()).unwrap()
}

pub fn decode_pod(pod: &Value) -> Arc<Pod> {
    match decode(pod) {
        Object::Pod(pod) => pod,
        other => panic!("not a pod: {other:?}"),
    }
}

pub fn mirror<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Mirror {
    let mut mirror = Mirror::default();
    for object in objects {
        mirror.apply(&Change::Apply(decode(object)));
    }
    mirror
}

pub fn key(pod: &str) -> Key {
    let (namespace, name) = pod.split_once('/').unwrap_or(("default", pod));
    Key {
        namespace: namespace.into(),
        name: name.into(),
    }
}

/// The nodes that a pod fits, and the rest as kube-scheduler's message gives them when an extender
/// has turned down every feasible node with the reason `fit`.
pub fn verdict(mirror: &Mirror, pod: &Pod) -> (Vec<String>, String) {
    let fit = mirror.fit(&pod.profile);
    let nodes: Vec<_> = mirror
        .feasible_nodes(&fit)
        .map(ToString::to_string)
        .collect();
    if nodes.is_empty() {
        return (nodes, fit.to_string());
    }
    let reasons = fit.reasons().chain([("fit".into(), nodes.len())]);
    let mut reasons: Vec<_> = reasons
        .map(|(reason, count)| format!("{count} {reason}"))
        .collect();
    reasons.sort();
    (
        nodes,
        format!(
            "0/{} nodes are available: {}.",
            fit.total(),
            reasons.join(", ")
        ),
    )
}

/// Runs a command on these objects, saved as a file.
pub fn with_files(objects: impl IntoIterator<Item = Value>, args: &[&str]) -> Output {
    run_with_input(queuelens().args(args).arg("--from=-"), list(objects))
}
