//! `status.nodes`. The comments are what `kubectl explain` prints.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Name;

/// Whether nodes could hold a workload's pods.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeFit {
    /// For all its pods together, each pod set in its best flavor: Fits, NotNow (until something
    /// finishes), Never (on the current nodes) or NotChecked.
    pub verdict: NodeVerdict,
    /// The finding as a sentence, or why nodes were not checked.
    pub message: String,
    /// One entry for each pod set and eligible flavor. Once the workload is admitted, only the pods
    /// that still lack a node count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pod_sets: Vec<PodSetFit>,
}

/// One pod set on the nodes of one flavor.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSetFit {
    /// The pod set's name.
    pub name: Name,
    /// The flavor, or one for each resource group that the pod set uses.
    pub flavors: Vec<Name>,
    /// How many pods it has.
    pub count: u32,
    /// How many nodes could take one of them now, by the rules that were checked.
    pub feasible_nodes: usize,
    /// How many of them there is room for at once, up to count.
    pub pods_with_room: u32,
    /// For all of them: Fits, NotNow, Never or NotChecked.
    pub verdict: NodeVerdict,
    /// The finding as a sentence, with kube-scheduler's reasons.
    pub message: String,
    /// The constraints that were not checked: volumes, DRA claims or topology.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_checked: Vec<String>,
}

// Best first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum NodeVerdict {
    Fits,
    NotChecked,
    NotNow,
    Never,
}

impl NodeFit {
    pub(super) fn not_checked(why: &str) -> Self {
        Self {
            verdict: NodeVerdict::NotChecked,
            message: format!("nodes were not checked: {why}"),
            pod_sets: Vec::new(),
        }
    }

    /// Whether the current nodes could never hold some pod set, in any flavor that it may use.
    pub fn never_fits(&self) -> bool {
        self.verdict == NodeVerdict::Never
    }

    /// A header row and one row per pod set and flavor, for `queuelens why`. Empty if unchecked.
    pub fn table(&self) -> Vec<Vec<String>> {
        if self.pod_sets.is_empty() {
            return Vec::new();
        }
        let header = ["POD SET", "FLAVOR", "NODES", "ROOM FOR", "VERDICT"].map(String::from);
        let rows = self.pod_sets.iter().map(|set| {
            vec![
                set.name.to_string(),
                set.flavors.iter().join("+"),
                set.feasible_nodes.to_string(),
                format!("{} of {}", set.pods_with_room, set.count),
                set.verdict.to_string(),
            ]
        });
        std::iter::once(header.into()).chain(rows).collect()
    }
}

impl PodSetFit {
    /// The message, after the flavor and perhaps the pod set that it is about.
    pub(super) fn describe(&self, with_name: bool) -> String {
        let name = with_name.then(|| format!("for pod set {}", self.name));
        let flavors = self.flavors.iter().join("+");
        let flavors = (!flavors.is_empty()).then(|| format!("in flavor {flavors}"));
        match name.into_iter().chain(flavors).join(" ").as_str() {
            "" => self.message.clone(),
            subject => format!("{subject}, {}", self.message),
        }
    }
}

impl fmt::Display for NodeVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
