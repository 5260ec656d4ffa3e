//! A node and the pods on it.

use std::sync::Arc;

use super::{
    bloom::{Mark, Signature, Summary},
    term::{Namespaces, PodQuery},
};
use crate::model::{
    Amounts,
    node::Node,
    pod::{HostPort, Pod, Profile},
};

#[derive(Clone, Default)]
pub(super) struct Host {
    /// Absent while pods name a node that we have not seen.
    pub node: Option<Arc<Node>>,
    pub requested: Amounts,
    /// The part of `requested` that no finishing job will give back.
    pub permanent: Amounts,
    pub ports: Vec<HostPort>,
    residents: Vec<Resident>,
    /// One for each resident, kept apart so that a scan reads nothing else.
    signatures: Vec<Signature>,
    summary: Summary,
}

/// A bound pod, reduced to how it affects the fit of others.
#[derive(Clone, PartialEq)]
pub(super) struct Resident {
    pub profile: Arc<Profile>,
    pub terminating: bool,
    permanent: bool,
}

impl From<&Pod> for Resident {
    fn from(pod: &Pod) -> Self {
        Self {
            profile: Arc::clone(&pod.profile),
            terminating: pod.terminating,
            permanent: pod.is_permanent(),
        }
    }
}

impl Host {
    pub fn is_vacant(&self) -> bool {
        self.node.is_none() && self.residents.is_empty()
    }

    pub fn add(&mut self, resident: Resident) {
        self.charge(&resident);
        self.signatures
            .push(Mark::all_of(&resident.profile).collect());
        self.residents.push(resident);
    }

    pub fn remove(&mut self, resident: &Resident) {
        let Some(index) = self.residents.iter().position(|held| held == resident) else {
            return;
        };
        self.signatures.swap_remove(index);
        let mut residents = std::mem::take(&mut self.residents);
        residents.swap_remove(index);
        // Neither a sum that saturates nor a Bloom filter can be undone.
        (self.requested, self.permanent, self.ports, self.summary) = Default::default();
        residents.iter().for_each(|resident| self.charge(resident));
        self.residents = residents;
    }

    fn charge(&mut self, resident: &Resident) {
        let needs = &resident.profile.needs;
        self.requested.add(&needs.requests);
        if resident.permanent {
            self.permanent.add(&needs.requests);
        }
        self.ports.extend_from_slice(&needs.ports);
        Mark::all_of(&resident.profile).for_each(|mark| self.summary.insert(mark));
    }
}

/// Finds, host by host, the residents that some queries all select.
pub(super) struct Search<'a> {
    queries: Vec<&'a PodQuery>,
    namespaces: &'a Namespaces,
    /// What the first query asks of a pod's marks, one way or another.
    alternatives: Vec<(Vec<Mark>, Signature)>,
    /// The last profile that was selected. Replicas share one, so most matches repeat it.
    selected: Option<&'a Arc<Profile>>,
}

impl<'a> Search<'a> {
    pub fn new(queries: Vec<&'a PodQuery>, namespaces: &'a Namespaces) -> Self {
        let alternatives = queries
            .iter()
            .take(1)
            .flat_map(|query| query.alternatives());
        Self {
            alternatives: alternatives
                .map(|marks| (marks.clone(), marks.into_iter().collect()))
                .collect(),
            queries,
            namespaces,
            selected: None,
        }
    }

    pub fn on(&mut self, host: &'a Host) -> impl Iterator<Item = &'a Resident> {
        let wanted = &self.alternatives;
        let may_hold =
            (wanted.iter()).any(|(marks, _)| marks.iter().all(|mark| host.summary.contains(*mark)));
        let signatures = if may_hold { &*host.signatures } else { &[] };
        let candidates = (signatures.iter().zip(&host.residents))
            .filter(|(signature, _)| wanted.iter().any(|(_, wanted)| signature.contains(*wanted)));
        candidates.map(|(_, resident)| resident).filter(|resident| {
            let profile = &resident.profile;
            let is_selected = self.selected.is_some_and(|last| Arc::ptr_eq(last, profile))
                || (self.queries.iter()).all(|query| query.selects(profile, self.namespaces));
            if is_selected {
                self.selected = Some(profile);
            }
            is_selected
        })
    }
}
