//! Pods that are assumed to be on nodes, on top of a mirror that does not change.

use std::borrow::Cow;

use super::{Mirror, PodFit, filter::NodeFilter, node_table::NodeResources};
use crate::model::pod::PodProfile;

#[derive(Clone)]
pub(super) struct AssumedPods<'a> {
    mirror: &'a Mirror,
    idle: bool,
    pub free: Cow<'a, NodeResources>,
    /// The placed pods that have anti-affinity, which every later pod must hear of.
    with_anti_affinity: Vec<Placed<'a>>,
    others: Vec<Placed<'a>>,
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    profile: &'a PodProfile,
    row: usize,
    copies: u32,
}

impl<'a> AssumedPods<'a> {
    /// Bounds the time that one gang can take, to some tens of milliseconds. A step is one rule
    /// tried on one node, so this is hundreds of passes over the largest cluster.
    const MAX_STEPS: usize = 4_000_000;
    const STEPS_PER_PLACEMENT: usize = 4;

    pub fn new(mirror: &'a Mirror) -> Self {
        Self::on(mirror, false, mirror.free())
    }

    /// On the cluster as it would be if every pod that can finish did.
    pub fn when_idle(mirror: &'a Mirror) -> Self {
        Self::on(mirror, true, mirror.free_when_idle())
    }

    fn on(mirror: &'a Mirror, idle: bool, free: &'a NodeResources) -> Self {
        Self {
            mirror,
            idle,
            free: Cow::Borrowed(free),
            with_anti_affinity: Vec::new(),
            others: Vec::new(),
        }
    }

    /// A filter that knows the placements so far. It stays right while only it is used to place.
    pub fn filter(&self, profile: &'a PodProfile) -> NodeFilter<'a> {
        let mut filter = if self.idle {
            NodeFilter::when_idle(self.mirror, profile)
        } else {
            NodeFilter::new(self.mirror, profile)
        };
        let depends_on_others = profile.needs.has_pod_rules() || !profile.needs.ports.is_empty();
        let others = if depends_on_others {
            &*self.others
        } else {
            &[]
        };
        for placed in self.with_anti_affinity.iter().chain(others) {
            filter.observe(placed.profile, placed.row, placed.copies);
        }
        filter
    }

    pub fn fit(&self, filter: &NodeFilter<'_>) -> PodFit {
        PodFit::new(filter, &self.free)
    }

    /// Puts copies of the filter's pod on a node that has room for them.
    pub fn place(&mut self, filter: &mut NodeFilter<'a>, row: usize, copies: u32) {
        let free = self.free.to_mut();
        for request in &filter.requests {
            if let Some(resource) = request.resource {
                free[resource][row] -= request.amount * i64::from(copies);
            }
        }
        let profile = filter.profile;
        filter.observe(profile, row, copies);
        let list = match profile.needs.anti_affinity() {
            [] => &mut self.others,
            _ => &mut self.with_anti_affinity,
        };
        list.push(Placed {
            profile,
            row,
            copies,
        });
    }

    /// Places up to `count` copies of the filter's pod, and returns how many that was, or
    /// nothing if it takes too long to find out.
    pub fn fill(&mut self, filter: &mut NodeFilter<'a>, count: u32) -> Option<u32> {
        let one_by_one = filter.inter_pod_affinity.has_anti_affinity_to_itself()
            || filter.spread.widest_domains().is_some();
        let mut rows = self.node_order(filter);
        let mut left = count;
        let needs = &filter.profile.needs;
        let steps_per_node = 1 + needs.spread().count() + filter.inter_pod_affinity.rule_count();
        let mut steps = 0;
        loop {
            steps += rows.len() * steps_per_node;
            if steps > Self::MAX_STEPS {
                return None;
            }
            let before = left;
            for &row in &rows {
                if left == 0 {
                    return Some(count);
                }
                if filter.rejection(&self.free, row).is_none() {
                    let room = if one_by_one {
                        1
                    } else {
                        filter.copies_on(&self.free, row)
                    };
                    self.place(filter, row, room.min(left));
                    left -= room.min(left);
                    steps += Self::STEPS_PER_PLACEMENT * steps_per_node;
                }
            }
            if left == 0 || left == before {
                return Some(count - left);
            }
            rows.retain(|&row| filter.copies_on(&self.free, row) > 0);
        }
    }

    fn node_order(&self, filter: &NodeFilter<'_>) -> Vec<usize> {
        let mut rows: Vec<_> = if filter.inter_pod_affinity.is_first() {
            filter.preferred_nodes(&self.free)
        } else {
            filter.eligible.ones().collect()
        };
        if let Some(domains) = filter.spread.widest_domains() {
            // Visiting the domains in turn keeps them level, so one pass places many pods.
            let mut visits = vec![0; domains.values.len()];
            let turn = |row: usize| {
                let visits = &mut visits[domains.index(row)?];
                *visits += 1;
                Some((*visits, row))
            };
            let mut turns: Vec<(u32, usize)> = rows.into_iter().filter_map(turn).collect();
            turns.sort_unstable();
            rows = turns.into_iter().map(|(_, row)| row).collect();
        }
        rows
    }
}
