//! Pod affinity and anti-affinity, in both directions.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{Mirror, fit::Rejection, host::Search, node_table::Column, term::Term};
use crate::model::{Name, pod::Profile};

/// Where the pods are that one pod seeks, avoids or is avoided by.
pub(super) struct Neighbours<'a> {
    mirror: &'a Mirror,
    profile: &'a Profile,
    /// For each term, the domains with a pod that *all* the terms select.
    sought: Vec<(Term, Domains)>,
    avoided: Vec<(Term, Domains)>,
    /// For each topology key, the domains with a pod that avoids this one.
    repelling: Vec<(Name, Domains)>,
    seeks_itself: bool,
    /// Whether no domain has a sought pod yet.
    none_found: bool,
}

/// A set of the domains of one topology key.
struct Domains {
    column: Arc<Column<Name>>,
    held: FixedBitSet,
}

impl<'a> Neighbours<'a> {
    /// As if the nodes were empty.
    pub fn new(mirror: &'a Mirror, profile: &'a Profile) -> Self {
        let with_domains = |term: Term| {
            let domains = Domains::new(mirror, &term.topology_key);
            (term.when_incoming(), domains)
        };
        let mut neighbours = Self {
            mirror,
            profile,
            sought: Term::affinity_of(profile).map(with_domains).collect(),
            avoided: Term::anti_affinity_of(profile).map(with_domains).collect(),
            repelling: Vec::new(),
            seeks_itself: false,
            none_found: true,
        };
        neighbours.seeks_itself = neighbours.seeks(profile);
        neighbours
    }

    /// Takes in the pods that are bound.
    pub fn count_residents(&mut self) {
        let mirror = self.mirror;
        if !self.sought.is_empty() {
            let (terms, mut domains): (Vec<_>, Vec<_>) = (self
                .sought
                .iter_mut()
                .map(|(term, domains)| (&term.pods, domains)))
            .unzip();
            find(mirror, Search::new(terms, &mirror.namespaces), &mut domains);
            self.none_found = domains.iter().all(|domains| domains.held.is_clear());
        }
        for (term, domains) in &mut self.avoided {
            let search = Search::new(vec![&term.pods], &mirror.namespaces);
            find(mirror, search, &mut [domains]);
        }
        for (term, nodes) in mirror.repellers_of(self.profile) {
            self.repel(
                &term.topology_key,
                nodes.iter().filter_map(|node| mirror.table().row(node)),
            );
        }
    }

    /// Assumes that the other pods which it seeks will be wherever it needs them.
    pub fn assume_others(&mut self) {
        if !self.seeks_itself {
            for (_, domains) in &mut self.sought {
                domains.held.insert_range(..);
            }
        }
    }

    /// Takes in a pod that has just been placed.
    pub fn observe(&mut self, pod: &Profile, row: usize) {
        if self.seeks(pod) {
            for (_, domains) in &mut self.sought {
                domains.insert(row);
                self.none_found &= domains.column.index(row).is_none();
            }
        }
        for (term, domains) in &mut self.avoided {
            if term.pods.selects(pod, &self.mirror.namespaces) {
                domains.insert(row);
            }
        }
        // What its own copies repel, it already avoids.
        if !std::ptr::eq(pod, self.profile) {
            for term in Term::anti_affinity_of(pod) {
                if term.pods.selects(self.profile, &self.mirror.namespaces) {
                    self.repel(&term.topology_key, [row]);
                }
            }
        }
    }

    pub fn rejection(&self, row: usize) -> Option<Rejection> {
        let is_near = |(_, domains): &(Term, Domains)| match domains.column.index(row) {
            Some(domain) => domains.held[domain] || self.is_first(),
            None => false,
        };
        if !self.sought.iter().all(is_near) {
            Some(Rejection::PodAffinity)
        } else if self
            .avoided
            .iter()
            .any(|(_, domains)| domains.contains(row))
        {
            Some(Rejection::PodAntiAffinity)
        } else if self
            .repelling
            .iter()
            .any(|(_, domains)| domains.contains(row))
        {
            Some(Rejection::ExistingAntiAffinity)
        } else {
            None
        }
    }

    pub fn rule_count(&self) -> usize {
        self.sought.len() + self.avoided.len() + self.repelling.len()
    }

    /// Whether it is the first of a group that seeks itself, and so may start anywhere.
    pub fn is_first(&self) -> bool {
        self.seeks_itself && self.none_found
    }

    /// The domains that its affinity terms name on a node.
    pub fn sought_domains(&self, row: usize) -> Vec<Option<usize>> {
        (self
            .sought
            .iter()
            .map(|(_, domains)| domains.column.index(row)))
        .collect()
    }

    /// Whether placing one copy can rule out a node for the next.
    pub fn avoids_itself(&self) -> bool {
        (self.avoided.iter())
            .any(|(term, _)| term.pods.selects(self.profile, &self.mirror.namespaces))
    }

    fn seeks(&self, pod: &Profile) -> bool {
        !self.sought.is_empty()
            && (self.sought.iter()).all(|(term, _)| term.pods.selects(pod, &self.mirror.namespaces))
    }

    /// Notes that pods on `rows` keep this one out of their domains.
    fn repel(&mut self, key: &Name, rows: impl IntoIterator<Item = usize>) {
        let known = self.repelling.iter().position(|(held, _)| held == key);
        let index = known.unwrap_or_else(|| {
            self.repelling
                .push((key.clone(), Domains::new(self.mirror, key)));
            self.repelling.len() - 1
        });
        for row in rows {
            self.repelling[index].1.insert(row);
        }
    }
}

/// Adds to each set the domains in which `search` finds a pod.
fn find<'a>(mirror: &'a Mirror, mut search: Search<'a>, sets: &mut [&mut Domains]) {
    for (row, host) in mirror.hosts().enumerate() {
        let is_news = sets.iter().any(|domains| !domains.contains(row));
        if is_news && search.on(host).next().is_some() {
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
