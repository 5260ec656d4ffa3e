//! A node and the pods on it, like kube-scheduler's `NodeInfo`.

use std::sync::Arc;

use super::{
    bloom::{LabelHash, NodeBloom, PodBloom},
    term::{Namespaces, PodQuery},
};
use crate::model::{
    Amounts,
    node::Node,
    pod::{HostPort, Pod, PodProfile},
};

#[derive(Clone, Default)]
pub(super) struct NodeInfo {
    /// Absent while pods name a node that we have not seen.
    pub node: Option<Arc<Node>>,
    pub requested: Amounts,
    /// The part of `requested` that no finishing job will give back.
    pub permanent: Amounts,
    pub ports: Vec<HostPort>,
    pods: Vec<PodInfo>,
    /// One for each of `pods`, kept apart so that a scan reads nothing else.
    pod_blooms: Vec<PodBloom>,
    bloom: NodeBloom,
}

/// A bound pod, reduced to how it affects the fit of others.
#[derive(Clone, PartialEq)]
pub(super) struct PodInfo {
    pub profile: Arc<PodProfile>,
    pub terminating: bool,
    permanent: bool,
}

impl From<&Pod> for PodInfo {
    fn from(pod: &Pod) -> Self {
        Self {
            profile: Arc::clone(&pod.profile),
            terminating: pod.terminating,
            permanent: pod.is_permanent(),
        }
    }
}

impl NodeInfo {
    pub fn is_empty(&self) -> bool {
        self.node.is_none() && self.pods.is_empty()
    }

    pub fn add(&mut self, pod: PodInfo) {
        self.charge(&pod);
        self.pod_blooms
            .push(LabelHash::all_of(&pod.profile).collect());
        self.pods.push(pod);
    }

    pub fn remove(&mut self, pod: &PodInfo) {
        let Some(index) = self.pods.iter().position(|held| held == pod) else {
            return;
        };
        self.pod_blooms.swap_remove(index);
        let mut pods = std::mem::take(&mut self.pods);
        pods.swap_remove(index);
        // Neither a sum that saturates nor a Bloom filter can be undone.
        (self.requested, self.permanent, self.ports, self.bloom) = Default::default();
        pods.iter().for_each(|pod| self.charge(pod));
        self.pods = pods;
    }

    fn charge(&mut self, pod: &PodInfo) {
        let needs = &pod.profile.needs;
        self.requested.add(&needs.requests);
        if pod.permanent {
            self.permanent.add(&needs.requests);
        }
        self.ports.extend_from_slice(&needs.ports);
        LabelHash::all_of(&pod.profile).for_each(|hash| self.bloom.insert(hash));
    }
}

/// Finds, node by node, the pods that match all of some queries.
pub(super) struct PodSearch<'a> {
    queries: Vec<&'a PodQuery>,
    namespaces: &'a Namespaces,
    /// Sets of labels. A pod that matches the first query has every label of one of them.
    alternatives: Vec<(Vec<LabelHash>, PodBloom)>,
    /// The last profile that was selected. Replicas share one, so most matches repeat it.
    selected: Option<&'a Arc<PodProfile>>,
}

impl<'a> PodSearch<'a> {
    pub fn new(queries: Vec<&'a PodQuery>, namespaces: &'a Namespaces) -> Self {
        let alternatives = queries
            .iter()
            .take(1)
            .flat_map(|query| query.alternatives());
        Self {
            alternatives: alternatives
                .map(|hashes| (hashes.clone(), hashes.into_iter().collect()))
                .collect(),
            queries,
            namespaces,
            selected: None,
        }
    }

    pub fn on(&mut self, node: &'a NodeInfo) -> impl Iterator<Item = &'a PodInfo> {
        let wanted = &self.alternatives;
        let may_hold = wanted
            .iter()
            .any(|(hashes, _)| hashes.iter().all(|hash| node.bloom.contains(*hash)));
        let pod_blooms = if may_hold { &*node.pod_blooms } else { &[] };
        let candidates = pod_blooms
            .iter()
            .zip(&node.pods)
            .filter(|(bloom, _)| wanted.iter().any(|(_, wanted)| bloom.contains(*wanted)));
        candidates.map(|(_, pod)| pod).filter(|pod| {
            let profile = &pod.profile;
            let is_selected = self.selected.is_some_and(|last| Arc::ptr_eq(last, profile))
                || self
                    .queries
                    .iter()
                    .all(|query| query.selects(profile, self.namespaces));
            if is_selected {
                self.selected = Some(profile);
            }
            is_selected
        })
    }
}
