//! Kueue's CustomResourceDefinitions: minimal ones of our own, or the real ones.

use std::env;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::objects::{KUEUE_GROUP, plural};
use super::wait::eventually;

const KINDS: [(&str, &str); 7] = [
    ("Workload", "Namespaced"),
    ("LocalQueue", "Namespaced"),
    ("ClusterQueue", "Cluster"),
    ("Cohort", "Cluster"),
    ("ResourceFlavor", "Cluster"),
    ("WorkloadPriorityClass", "Cluster"),
    ("AdmissionCheck", "Cluster"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Crds {
    /// Kueue is not installed.
    Absent,
    /// The real ones if `KUEUE_CRDS` names their folder, or else [`Crds::V1beta2`].
    Default,
    /// Schemaless, so they also hold objects that Kueue's would refuse.
    V1beta2,
    /// Schemaless, with v1beta1 stored and v1beta2 served unconverted.
    V1beta1,
}

impl Crds {
    /// Installs the definitions and waits until their objects can be listed.
    pub fn install(self, cluster: &Cluster) {
        match (self, env::var("KUEUE_CRDS")) {
            (Self::Absent, _) => return,
            (Self::Default, Ok(folder)) => {
                let apply = ["apply", "--server-side", "--validate=false", "-f", &folder];
                cluster.kubectl(&apply).ok();
            }
            (Self::V1beta1, _) => cluster.create_all(minimal("v1beta1")),
            _ => cluster.create_all(minimal("v1beta2")),
        }
        let stored = match self {
            Self::V1beta1 => "v1beta1",
            _ => "v1beta2",
        };
        // The first request for a kind starts its cache, so ask for all before waiting for any.
        let paths =
            KINDS.map(|(kind, _)| format!("/apis/{KUEUE_GROUP}/{stored}/{}?limit=1", plural(kind)));
        eventually("Kueue's CRDs to be served", || {
            let served = paths.iter().filter(|path| cluster.api().is_ok(path));
            served.count() == paths.len()
        });
        // A server that starts before discovery has caught up takes Kueue for absent.
        eventually("Kueue's CRDs to be discovered", || {
            let listed = cluster
                .api()
                .get(&format!("/apis/{KUEUE_GROUP}/{stored}"))
                .text();
            KINDS
                .iter()
                .all(|(kind, _)| listed.contains(&format!("\"{kind}\"")))
        });
    }
}

fn minimal(stored: &str) -> [Value; 7] {
    let versions = ["v1beta1", "v1beta2"].map(|version| {
        json!({
            "name": version,
            "served": true,
            "storage": version == stored,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {
                "type": "object",
                "x-kubernetes-preserve-unknown-fields": true,
            }},
        })
    });
    KINDS.map(|(kind, scope)| {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{KUEUE_GROUP}", plural(kind))},
            "spec": {
                "group": KUEUE_GROUP,
                "scope": scope,
                "names": {"kind": kind, "plural": plural(kind)},
                "versions": versions,
            },
        })
    })
}
