//! A pod's hard rules about nodes and about other pods. Preferences are dropped.

use serde::Deserialize;

use super::{Labels, Name, Requirement, Selector};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: Required<Option<NodeSelector>>,
    pub pod_affinity: Required<Vec<PodAffinityTerm>>,
    pub pod_anti_affinity: Required<Vec<PodAffinityTerm>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Required<T> {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: T,
}

/// Terms of which one must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct NodeSelector {
    #[serde(default, rename = "nodeSelectorTerms")]
    pub terms: Vec<NodeSelectorTerm>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelectorTerm {
    pub match_expressions: Vec<Requirement>,
    pub match_fields: Vec<Requirement>,
}

impl NodeSelector {
    /// Kueue's test of a flavor: only some keys count.
    pub fn allows_flavor(&self, labels: &Labels, counts: impl Fn(&Name) -> bool) -> bool {
        self.terms.is_empty()
            || self.terms.iter().any(|term| {
                let mut rules = term.match_expressions.iter();
                rules.all(|rule| !counts(&rule.key) || rule.matches(labels))
            })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinityTerm {
    /// Absent selects nothing.
    pub label_selector: Option<Selector>,
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: Name,
    pub match_label_keys: Vec<Name>,
    pub mismatch_label_keys: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpreadConstraint {
    pub max_skew: i32,
    pub topology_key: Name,
    pub when_unsatisfiable: Name,
    pub label_selector: Option<Selector>,
    pub min_domains: Option<i32>,
    pub node_affinity_policy: Option<Name>,
    pub node_taints_policy: Option<Name>,
    pub match_label_keys: Vec<Name>,
}
