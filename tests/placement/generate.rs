//! Small random clusters in which every kind of rule matters, valid to a real API server.

use fastrand::Rng;
use serde_json::{Value, json};

use super::fixtures::{HOST, Place, ZONE, node, pod};
use crate::support::{
    Build,
    objects::{GPU, namespace},
};

const NAMESPACES: [&str; 3] = ["audio", "text", "video"];
const APPS: [&str; 4] = ["api", "cache", "db", "web"];
const TAINTS: [&str; 3] = ["gpu", "spot", "node.kubernetes.io/unschedulable"];

type Edit = fn(&mut Generator, Value) -> Value;

pub struct Generator {
    rng: Rng,
    nodes: usize,
}

impl Generator {
    pub fn new(seed: u64, nodes: usize) -> Self {
        let rng = Rng::with_seed(seed);
        Self { rng, nodes }
    }

    /// Namespaces, nodes and pods. Bound pods are on any node, whatever their rules say.
    pub fn cluster(&mut self, bound: usize, pending: usize) -> Vec<Value> {
        let mut objects = vec![
            namespace("audio").label("team", "speech"),
            namespace("text").label("team", "language"),
            namespace("video"),
        ];
        objects.extend((0..self.nodes).map(|index| self.node(index)));
        objects.extend((0..bound).map(|index| self.bound_pod(index)));
        let mut template = self.pod();
        for index in 0..pending {
            // Real batches hold runs of replicas.
            if self.chance(60) {
                template = self.pod();
            }
            objects.push(
                template
                    .clone()
                    .with("/metadata/name", format!("pending-{index:03}")),
            );
        }
        objects
    }

    pub fn node(&mut self, index: usize) -> Value {
        let mut node = node(
            &format!("node-{index:02}"),
            self.rng.u32(2..12),
            self.pick([0, 0, 2, 4]),
        );
        if self.chance(85) {
            node = node.label(ZONE, self.pick(["a", "b", "c"]));
        }
        if self.chance(70) {
            node = node.label("generation", self.pick(["3", "4", "10", "new"]));
        }
        if self.chance(25) {
            let effect = self.pick(["NoSchedule", "NoExecute", "PreferNoSchedule"]);
            node = node.tainted(self.pick(["gpu", "spot"]), effect);
        }
        if self.chance(15) {
            node = node.with("/status/allocatable/pods", "2");
        }
        node.with("/spec/unschedulable", self.chance(8))
    }

    pub fn bound_pod(&mut self, index: usize) -> Value {
        let mut pod = self
            .pod()
            .with("/metadata/name", format!("bound-{index:03}"));
        if self.chance(60) {
            // Or else they would repel nearly every newcomer.
            pod["spec"].as_object_mut().unwrap().remove("affinity");
        }
        if self.chance(15) {
            pod = pod
                .with("/metadata/deletionTimestamp", "2099-01-01T00:00:00Z")
                .with("/metadata/deletionGracePeriodSeconds", 30);
        }
        let phase = self.pick(["Running", "Running", "Running", "Pending", "Succeeded"]);
        pod.on(&self.node_name()).with("/status/phase", phase)
    }

    fn pod(&mut self) -> Value {
        let mut pod = (pod("template").in_namespace(self.pick(NAMESPACES)))
            .label("app", self.pick(APPS))
            .with("/spec/priority", self.pick([0, 0, 0, 10]))
            .with("/status/phase", "Pending");
        let edits: [(u8, Edit); 14] = [
            (50, |g, pod| {
                pod.label("track", g.pick(["canary", "stable"]))
            }),
            (80, |g, pod| {
                pod.needs("cpu", g.pick(["0", "250m", "1", "1500m", "3"]))
            }),
            (20, |g, pod| pod.needs(GPU, g.pick([1, 2]))),
            (15, Self::init_container),
            (20, Self::port),
            (40, Self::toleration),
            (10, |g, pod| {
                pod.with("/spec/nodeSelector", json!({ZONE: g.pick(["a", "b"])}))
            }),
            (25, Self::node_affinity),
            (20, |g, pod| pod.seeks(g.term())),
            (5, |g, pod| pod.seeks(g.term())),
            (25, |g, pod| pod.avoids(g.term())),
            (5, |g, pod| pod.avoids(g.term())),
            (25, |g, pod| pod.spreads(g.spread(ZONE))),
            (15, |g, pod| pod.spreads(g.spread(HOST))),
        ];
        for (percent, edit) in edits {
            if self.chance(percent) {
                pod = edit(self, pod);
            }
        }
        pod
    }

    fn init_container(&mut self, pod: Value) -> Value {
        let mut container = json!({"name": "init", "image": "example.com/init"})
            .with("/resources/requests/cpu", self.pick(["500m", "2"]))
            .with("/ports/-", json!({"containerPort": 9000, "hostPort": 9000}));
        if self.chance(50) {
            container["restartPolicy"] = "Always".into();
        }
        pod.with("/spec/initContainers/-", container)
    }

    fn port(&mut self, pod: Value) -> Value {
        let port = json!({
            "containerPort": 80,
            "hostPort": self.pick([80, 443]),
            "hostIP": self.pick(["", "0.0.0.0", "192.0.2.1", "192.0.2.2"]),
            "protocol": self.pick(["TCP", "TCP", "UDP"]),
        });
        pod.with("/spec/containers/0/ports/-", port)
    }

    fn toleration(&mut self, pod: Value) -> Value {
        let key = self.pick(TAINTS);
        let toleration = self.pick([
            json!({"operator": "Exists"}),
            json!({"key": key}),
            json!({"key": key, "value": "other"}),
            json!({"key": key, "operator": "Exists", "effect": "NoSchedule"}),
        ]);
        pod.with("/spec/tolerations/-", toleration)
    }

    fn node_affinity(&mut self, pod: Value) -> Value {
        let terms: Vec<_> = (0..self.rng.usize(1..3))
            .map(|_| self.node_term())
            .collect();
        pod.node_terms(terms.into())
    }

    fn node_term(&mut self) -> Value {
        let mut term = json!({});
        for _ in 0..self.pick([0, 1, 1, 1, 2, 2]) {
            let (field, rule) = match self.rng.u8(..4) {
                0 => {
                    let operator = self.pick(["In", "NotIn"]);
                    (
                        "matchFields",
                        rule("metadata.name", operator, &[&self.node_name()]),
                    )
                }
                1 => (
                    "matchExpressions",
                    rule("generation", self.pick(["Gt", "Lt"]), &["4"]),
                ),
                _ => ("matchExpressions", self.expression(ZONE, &["a", "c"])),
            };
            term = term.with(&format!("/{field}/-"), rule);
        }
        term
    }

    fn term(&mut self) -> Value {
        let mut term = self.selecting(&["matchLabelKeys", "mismatchLabelKeys"]);
        term["topologyKey"] = self.pick([HOST, HOST, ZONE, "generation"]).into();
        if self.chance(25) {
            term["namespaces"] = json!([self.pick(NAMESPACES)]);
        }
        if self.chance(30) {
            let choices = [
                json!({}),
                json!({"matchLabels": {"kubernetes.io/metadata.name": "text"}}),
                json!({"matchExpressions": [self.expression("team", &["speech"])]}),
            ];
            term["namespaceSelector"] = self.pick(choices);
        }
        term
    }

    fn spread(&mut self, topology_key: &str) -> Value {
        self.selecting(&["matchLabelKeys"])
            .with("/topologyKey", topology_key)
            .with("/maxSkew", self.pick([1, 1, 2]))
            .with("/minDomains", self.pick([1, 1, 3, 50]))
            .with("/nodeAffinityPolicy", self.pick(["Honor", "Ignore"]))
            .with("/nodeTaintsPolicy", self.pick(["Honor", "Ignore"]))
    }

    /// A `labelSelector` or none, and perhaps one of the fields that narrow it.
    fn selecting(&mut self, narrowing: &[&str]) -> Value {
        let apps = [self.pick(APPS), self.pick(APPS)];
        let selector = match self.rng.u8(..20) {
            0 => return json!({}),
            1 => json!({}),
            2..8 => json!({"matchExpressions": [self.expression("app", &apps)]}),
            _ => json!({"matchLabels": {"app": apps[0]}}),
        };
        let mut term = json!({"labelSelector": selector});
        if self.chance(20) {
            term[*self.rng.choice(narrowing).unwrap()] = json!(["track"]);
        }
        term
    }

    fn expression(&mut self, key: &str, values: &[&str]) -> Value {
        match self.pick(["In", "In", "NotIn", "Exists", "DoesNotExist"]) {
            operator @ ("In" | "NotIn") => rule(key, operator, values),
            operator => rule(key, operator, &[]),
        }
    }

    fn node_name(&mut self) -> String {
        // One more than there are, so that some pods name a node that is gone.
        format!("node-{:02}", self.rng.usize(..=self.nodes))
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.rng.choice(choices).unwrap()
    }
}

fn rule(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": values})
}
