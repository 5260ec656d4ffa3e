//! The nodes that one pod fits, and kube-scheduler's reasons for the rest.

use std::fmt;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{Mirror, filter::NodeFilter, node_table::NodeResources};
use crate::model::{Name, pod::PodProfile};

/// The outcome of every filter that we have. See `PodRequirements::unchecked` for those that we lack.
#[derive(Clone, Debug, PartialEq)]
pub struct PodFit {
    pub(crate) rows: FixedBitSet,
    /// How many nodes failed each filter first, in no order.
    rejections: Vec<(FailedFilter, usize)>,
    /// Of those that failed on resources, how many lack each.
    shortages: Vec<(Name, usize)>,
}

/// A filter that a node failed, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailedFilter {
    NamesConflict,
    NotNamed,
    Unschedulable,
    NodeName,
    Taint,
    NodeAffinity,
    Ports,
    Resources,
    SpreadLabel,
    Spread,
    PodAffinity,
    PodAntiAffinity,
    ExistingAntiAffinity,
}

impl Mirror {
    /// Where a pod could run now.
    pub fn fit(&self, profile: &PodProfile) -> PodFit {
        PodFit::new(&NodeFilter::new(self, profile), self.free())
    }

    /// The names of the nodes that a fit of this mirror found, in order.
    pub fn feasible_nodes<'a>(&'a self, fit: &'a PodFit) -> impl Iterator<Item = &'a Name> {
        fit.rows.ones().map(|row| self.table().name(row))
    }
}

impl PodFit {
    pub(super) fn new(filter: &NodeFilter<'_>, free: &NodeResources) -> Self {
        let mut rows = FixedBitSet::with_capacity(filter.node_count());
        let mut rejections = Vec::new();
        let mut short = Vec::new();
        for row in 0..filter.node_count() {
            match filter.rejection(free, row) {
                None => rows.insert(row),
                Some(FailedFilter::Resources) => short.push(row),
                Some(rejection) => match rejections.iter_mut().find(|(r, _)| *r == rejection) {
                    Some((_, nodes)) => *nodes += 1,
                    None => rejections.push((rejection, 1)),
                },
            }
        }
        let shortages = filter.requests.iter().filter_map(|request| {
            let nodes = short
                .iter()
                .filter(|&&row| request.is_short(free, row))
                .count();
            (nodes > 0).then(|| (request.name.clone(), nodes))
        });
        Self {
            rows,
            rejections,
            shortages: shortages.collect(),
        }
    }

    /// How many nodes pass.
    pub fn feasible(&self) -> usize {
        self.rows.count_ones(..)
    }

    /// How many nodes there are.
    pub fn total(&self) -> usize {
        self.rows.len()
    }

    /// Whether some node would do, if only a pod that matches this one's affinity were near it.
    pub fn awaits_neighbour(&self) -> bool {
        self.feasible() == 0
            && self
                .rejections
                .iter()
                .any(|(why, _)| *why == FailedFilter::PodAffinity)
    }

    /// The filter that stopped the nodes that came closest.
    pub fn last_rejection(&self) -> Option<FailedFilter> {
        let short = self.shortages.first().map(|_| FailedFilter::Resources);
        self.rejections
            .iter()
            .map(|(why, _)| *why)
            .chain(short)
            .max()
    }

    /// The resources that nodes lack which pass the earlier filters.
    pub fn lacking(&self) -> impl Iterator<Item = &Name> {
        self.shortages.iter().map(|(resource, _)| resource)
    }

    /// Each reason in kube-scheduler's words, which name no node, taint or pod, with how many
    /// nodes it holds for. A node that lacks several resources counts for each.
    pub fn reasons(&self) -> impl Iterator<Item = (String, usize)> {
        let shortages = self
            .shortages
            .iter()
            .map(|(resource, nodes)| match resource.as_str() {
                "pods" => ("Too many pods".to_owned(), *nodes),
                _ => (format!("Insufficient {resource}"), *nodes),
            });
        self.rejections
            .iter()
            .map(|(rejection, nodes)| (rejection.to_string(), *nodes))
            .chain(shortages)
    }
}

/// As kube-scheduler's `FailedScheduling` event reads.
impl fmt::Display for PodFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.total() == 0 {
            return f.write_str("no nodes available to schedule pods");
        }
        write!(
            f,
            "{}/{} nodes are available",
            self.feasible(),
            self.total()
        )?;
        let reasons = match *self.rejections {
            [(conflict @ FailedFilter::NamesConflict, _)] => conflict.to_string(),
            _ => self
                .reasons()
                .map(|(reason, nodes)| format!("{nodes} {reason}"))
                .sorted()
                .join(", "),
        };
        match reasons.as_str() {
            "" => f.write_str("."),
            _ => write!(f, ": {reasons}."),
        }
    }
}

impl fmt::Display for FailedFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NamesConflict => "pod affinity terms conflict",
            Self::NotNamed => "node(s) didn't satisfy plugin(s) [NodeAffinity]",
            Self::Unschedulable => "node(s) were unschedulable",
            Self::NodeName => "node(s) didn't match the requested node name",
            Self::Taint => "node(s) had untolerated taint(s)",
            Self::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Self::Ports => "node(s) didn't have free ports for the requested pod ports",
            Self::Resources => "node(s) had insufficient resources",
            Self::SpreadLabel => {
                "node(s) didn't match pod topology spread constraints (missing required label)"
            }
            Self::Spread => "node(s) didn't match pod topology spread constraints",
            Self::PodAffinity => "node(s) didn't match pod affinity rules",
            Self::PodAntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Self::ExistingAntiAffinity => {
                "node(s) didn't satisfy existing pods anti-affinity rules"
            }
        })
    }
}
