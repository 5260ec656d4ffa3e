//! kube-scheduler's `PodTopologySpread` filter.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{
    Mirror, fit::FailedFilter, node_info::PodSearch, node_table::NodeColumn, term::PodQuery,
};
use crate::model::{Name, pod::PodProfile};

/// How the pods that a pod's constraints count are spread now.
pub(super) struct TopologySpread<'a> {
    mirror: &'a Mirror,
    constraints: Vec<Constraint>,
}

struct Constraint {
    pods: PodQuery,
    domains: Arc<NodeColumn<Name>>,
    /// The nodes whose pods count, and whose domains do.
    nodes: FixedBitSet,
    /// By domain; absent for one with none of those nodes.
    counts: Vec<Option<i64>>,
    /// How far a domain may be above the emptiest before the pod is added.
    slack: i64,
    /// With fewer domains than `minDomains`, the emptiest is taken to be empty.
    has_enough_domains: bool,
    min_count: i64,
    domains_at_min: usize,
}

impl<'a> TopologySpread<'a> {
    /// As if the nodes were empty. `selected` pass the pod's node rules, and `tolerated` its
    /// tolerations.
    pub fn new(
        mirror: &'a Mirror,
        profile: &PodProfile,
        selected: &FixedBitSet,
        tolerated: &FixedBitSet,
    ) -> Self {
        let table = mirror.table();
        let mut labelled = table.all();
        for rule in profile.needs.spread() {
            labelled &= table
                .label(&rule.topology_key)
                .select(|value| value.is_some());
        }
        let constraints = profile.needs.spread().map(|rule| {
            let mut nodes = labelled.clone();
            if rule.node_affinity_policy.as_deref() != Some("Ignore") {
                nodes &= selected;
            }
            if rule.node_taints_policy.as_deref() == Some("Honor") {
                nodes &= tolerated;
            }
            let domains = table.label(&rule.topology_key);
            let mut counts = vec![None; domains.values.len()];
            for domain in nodes.ones().filter_map(|row| domains.index(row)) {
                counts[domain] = Some(0);
            }
            let mut pods = PodQuery::of_spread(rule, profile);
            let counts_itself = pods.selects(profile, &mirror.namespaces);
            // kube-scheduler counts no other pod for an empty selector.
            pods.selector.take_if(|selector| selector.0.is_empty());
            let domain_count = counts.iter().flatten().count();
            Constraint {
                pods,
                domains,
                nodes,
                counts,
                slack: i64::from(rule.max_skew) - i64::from(counts_itself),
                has_enough_domains: domain_count as i64 >= rule.min_domains.unwrap_or(1).into(),
                min_count: 0,
                domains_at_min: domain_count,
            }
        });
        Self {
            mirror,
            constraints: constraints.collect(),
        }
    }

    /// Accounts for the pods that are bound.
    pub fn count_bound_pods(&mut self) {
        // Constraints over zones and over hosts usually count the same pods.
        for alike in self.constraints.chunk_by_mut(|a, b| a.pods == b.pods) {
            let pods = alike[0].pods.clone();
            let mut search = PodSearch::new(vec![&pods], &self.mirror.namespaces);
            for (row, node) in self.mirror.node_infos().enumerate() {
                let found = search.on(node).filter(|pod| !pod.terminating).count();
                for constraint in alike.iter_mut() {
                    if let Some(count) = constraint.count_at(row) {
                        *count += found as i64;
                    }
                }
            }
            alike.iter_mut().for_each(Constraint::find_min_count);
        }
    }

    /// Accounts for copies of a pod that have just been placed.
    pub fn observe(&mut self, pod: &PodProfile, row: usize, copies: u32) {
        for constraint in &mut self.constraints {
            let min_count = constraint.min_count;
            if constraint.pods.selects(pod, &self.mirror.namespaces)
                && let Some(count) = constraint.count_at(row)
            {
                let was_min = *count == min_count;
                *count += i64::from(copies);
                constraint.domains_at_min -= usize::from(was_min);
                if constraint.domains_at_min == 0 {
                    constraint.find_min_count();
                }
            }
        }
    }

    pub fn rejection(&self, row: usize) -> Option<FailedFilter> {
        self.constraints.iter().find_map(|constraint| {
            let Some(domain) = constraint.domains.index(row) else {
                return Some(FailedFilter::SpreadLabel);
            };
            let min_count = if constraint.has_enough_domains {
                constraint.min_count
            } else {
                0
            };
            let skew = constraint.counts[domain].unwrap_or(0) - min_count;
            (skew > constraint.slack).then_some(FailedFilter::Spread)
        })
    }

    /// The domains of the constraint that has the fewest, if there is a constraint.
    pub fn widest_domains(&self) -> Option<&NodeColumn<Name>> {
        let columns = self
            .constraints
            .iter()
            .map(|constraint| &*constraint.domains);
        columns.min_by_key(|column| column.values.len())
    }
}

impl Constraint {
    /// The count that a pod on this node adds to.
    fn count_at(&mut self, row: usize) -> Option<&mut i64> {
        if !self.nodes[row] {
            return None;
        }
        self.counts[self.domains.index(row)?].as_mut()
    }

    fn find_min_count(&mut self) {
        let counts = || self.counts.iter().flatten().copied();
        self.min_count = counts().min().unwrap_or(0);
        self.domains_at_min = counts().filter(|count| *count == self.min_count).count();
    }
}
