//! kube-scheduler's `InterPodAffinity` filter.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{
    Mirror, fit::FailedFilter, node_info::PodSearch, node_table::NodeColumn, term::AffinityTerm,
};
use crate::model::{Name, pod::PodProfile};

/// The topology domains that one pod's affinity and anti-affinity, and the anti-affinity of other
/// pods, allow or rule out.
pub(super) struct InterPodAffinity<'a> {
    mirror: &'a Mirror,
    profile: &'a PodProfile,
    /// For each term, the domains with a pod that *all* the terms select.
    affinity: Vec<(AffinityTerm, Domains)>,
    anti_affinity: Vec<(AffinityTerm, Domains)>,
    /// For each topology key, the domains with a pod whose anti-affinity matches this one.
    existing_anti_affinity: Vec<(Name, Domains)>,
    matches_own_affinity: bool,
    /// Whether no domain has a pod that matches its affinity yet.
    none_found: bool,
}

/// A set of the domains of one topology key.
struct Domains {
    column: Arc<NodeColumn<Name>>,
    held: FixedBitSet,
}

impl<'a> InterPodAffinity<'a> {
    /// As if the nodes were empty.
    pub fn new(mirror: &'a Mirror, profile: &'a PodProfile) -> Self {
        let with_domains = |term: AffinityTerm| {
            let domains = Domains::new(mirror, &term.topology_key);
            (term.when_incoming(), domains)
        };
        let mut rules = Self {
            mirror,
            profile,
            affinity: AffinityTerm::affinity_of(profile)
                .map(with_domains)
                .collect(),
            anti_affinity: AffinityTerm::anti_affinity_of(profile)
                .map(with_domains)
                .collect(),
            existing_anti_affinity: Vec::new(),
            matches_own_affinity: false,
            none_found: true,
        };
        rules.matches_own_affinity = rules.matches_affinity(profile);
        rules
    }

    /// Accounts for the pods that are bound.
    pub fn count_bound_pods(&mut self) {
        let mirror = self.mirror;
        if !self.affinity.is_empty() {
            let (terms, mut domains): (Vec<_>, Vec<_>) = self
                .affinity
                .iter_mut()
                .map(|(term, domains)| (&term.pods, domains))
                .unzip();
            find(
                mirror,
                PodSearch::new(terms, &mirror.namespaces),
                &mut domains,
            );
            self.none_found = domains.iter().all(|domains| domains.held.is_clear());
        }
        for (term, domains) in &mut self.anti_affinity {
            let search = PodSearch::new(vec![&term.pods], &mirror.namespaces);
            find(mirror, search, &mut [domains]);
        }
        for (term, nodes) in mirror.anti_affinity_against(self.profile) {
            self.add_existing_anti_affinity(
                &term.topology_key,
                nodes.iter().filter_map(|node| mirror.table().row(node)),
            );
        }
    }

    /// Assumes that the other pods which its affinity names will be wherever it needs them.
    pub fn assume_others(&mut self) {
        if !self.matches_own_affinity {
            for (_, domains) in &mut self.affinity {
                domains.held.insert_range(..);
            }
        }
    }

    /// Accounts for a pod that has just been placed.
    pub fn observe(&mut self, pod: &PodProfile, row: usize) {
        if self.matches_affinity(pod) {
            for (_, domains) in &mut self.affinity {
                domains.insert(row);
                self.none_found &= domains.column.index(row).is_none();
            }
        }
        for (term, domains) in &mut self.anti_affinity {
            if term.pods.selects(pod, &self.mirror.namespaces) {
                domains.insert(row);
            }
        }
        // The anti-affinity of its own copies is its own, which was applied above.
        if !std::ptr::eq(pod, self.profile) {
            for term in AffinityTerm::anti_affinity_of(pod) {
                if term.pods.selects(self.profile, &self.mirror.namespaces) {
                    self.add_existing_anti_affinity(&term.topology_key, [row]);
                }
            }
        }
    }

    pub fn rejection(&self, row: usize) -> Option<FailedFilter> {
        let is_near = |(_, domains): &(AffinityTerm, Domains)| match domains.column.index(row) {
            Some(domain) => domains.held[domain] || self.is_first(),
            None => false,
        };
        if !self.affinity.iter().all(is_near) {
            Some(FailedFilter::PodAffinity)
        } else if self
            .anti_affinity
            .iter()
            .any(|(_, domains)| domains.contains(row))
        {
            Some(FailedFilter::PodAntiAffinity)
        } else if self
            .existing_anti_affinity
            .iter()
            .any(|(_, domains)| domains.contains(row))
        {
            Some(FailedFilter::ExistingAntiAffinity)
        } else {
            None
        }
    }

    pub fn rule_count(&self) -> usize {
        self.affinity.len() + self.anti_affinity.len() + self.existing_anti_affinity.len()
    }

    /// Whether it is the first of a group with affinity to itself, and so may start anywhere.
    pub fn is_first(&self) -> bool {
        self.matches_own_affinity && self.none_found
    }

    /// The domains that its affinity terms name on a node.
    pub fn affinity_domains(&self, row: usize) -> Vec<Option<usize>> {
        self.affinity
            .iter()
            .map(|(_, domains)| domains.column.index(row))
            .collect()
    }

    /// Whether placing one copy can rule out a node for the next.
    pub fn has_anti_affinity_to_itself(&self) -> bool {
        self.anti_affinity
            .iter()
            .any(|(term, _)| term.pods.selects(self.profile, &self.mirror.namespaces))
    }

    fn matches_affinity(&self, pod: &PodProfile) -> bool {
        !self.affinity.is_empty()
            && self
                .affinity
                .iter()
                .all(|(term, _)| term.pods.selects(pod, &self.mirror.namespaces))
    }

    /// Notes that pods on `rows` keep this one out of their domains.
    fn add_existing_anti_affinity(&mut self, key: &Name, rows: impl IntoIterator<Item = usize>) {
        let known = self
            .existing_anti_affinity
            .iter()
            .position(|(held, _)| held == key);
        let index = known.unwrap_or_else(|| {
            self.existing_anti_affinity
                .push((key.clone(), Domains::new(self.mirror, key)));
            self.existing_anti_affinity.len() - 1
        });
        for row in rows {
            self.existing_anti_affinity[index].1.insert(row);
        }
    }
}

/// Adds to each set the domains in which `search` finds a pod.
fn find<'a>(mirror: &'a Mirror, mut search: PodSearch<'a>, sets: &mut [&mut Domains]) {
    for (row, node) in mirror.node_infos().enumerate() {
        let could_add = sets.iter().any(|domains| !domains.contains(row));
        if could_add && search.on(node).next().is_some() {
            sets.iter_mut().for_each(|domains| domains.insert(row));
        }
    }
}

impl Domains {
    fn new(mirror: &Mirror, key: &Name) -> Self {
        let column = mirror.table().label(key);
        let held = FixedBitSet::with_capacity(column.values.len());
        Self { column, held }
    }

    fn insert(&mut self, row: usize) {
        self.held.extend(self.column.index(row));
    }

    fn contains(&self, row: usize) -> bool {
        self.column
            .index(row)
            .is_some_and(|domain| self.held[domain])
    }
}
