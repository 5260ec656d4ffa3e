//! kube-scheduler's filters, in its order, prepared for one pod.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::{
    Mirror,
    fit::FailedFilter,
    inter_pod_affinity::InterPodAffinity,
    node_table::{NodeResources, NodeTable},
    spread::TopologySpread,
};
use crate::model::{
    Name, NodeSelectorTerm, Operator, PodSpec, Requirement, Taint,
    pod::{HostPort, PodProfile},
};

const NAME_FIELD: &str = "metadata.name";

/// Judges nodes for one pod, and follows the pods that are placed after it was made.
pub(super) struct NodeFilter<'a> {
    table: &'a NodeTable,
    pub profile: &'a PodProfile,
    /// The rules that depend on no other pod, each with the nodes that pass it.
    fixed: [(FailedFilter, FixedBitSet); 5],
    /// The nodes that pass them all.
    pub eligible: FixedBitSet,
    ports_taken: FixedBitSet,
    pub requests: Vec<PodRequest<'a>>,
    pub spread: TopologySpread<'a>,
    pub inter_pod_affinity: InterPodAffinity<'a>,
}

pub(super) struct PodRequest<'a> {
    pub name: &'a Name,
    /// Its place in a [`NodeResources`]; absent if no node offers it.
    pub resource: Option<usize>,
    pub amount: i64,
}

impl<'a> NodeFilter<'a> {
    /// For the cluster as it is.
    pub fn new(mirror: &'a Mirror, profile: &'a PodProfile) -> Self {
        let mut filter = Self::without_pods(mirror, profile);
        if !profile.needs.ports.is_empty() {
            for (row, host) in mirror.node_infos().enumerate() {
                filter.take_ports(&host.ports, row);
            }
        }
        filter.spread.count_bound_pods();
        filter.inter_pod_affinity.count_bound_pods();
        filter
    }

    /// For the cluster at its most favourable: no pod is in the way, and none is missed.
    pub fn when_idle(mirror: &'a Mirror, profile: &'a PodProfile) -> Self {
        let mut filter = Self::without_pods(mirror, profile);
        filter.inter_pod_affinity.assume_others();
        filter
    }

    fn without_pods(mirror: &'a Mirror, profile: &'a PodProfile) -> Self {
        let table = mirror.table();
        let spec = &profile.needs.spec;
        let (selected, tolerated) = (selected_nodes(table, spec), tolerated_nodes(table, spec));
        let spread = TopologySpread::new(mirror, profile, &selected, &tolerated);
        let requested = match &spec.node_name {
            Some(name) if !name.is_empty() => named(table, [name]),
            _ => table.all(),
        };
        let fixed = [
            prefiltered_nodes(table, spec),
            (FailedFilter::Unschedulable, uncordoned_nodes(table, spec)),
            (FailedFilter::NodeName, requested),
            (FailedFilter::Taint, tolerated),
            (FailedFilter::NodeAffinity, selected),
        ];
        let mut eligible = table.all();
        for (_, passing) in &fixed {
            eligible &= passing;
        }
        let requests = profile
            .needs
            .requests
            .iter()
            .map(|(name, amount)| PodRequest {
                name,
                resource: table.resource(name),
                amount,
            });
        Self {
            table,
            profile,
            fixed,
            eligible,
            ports_taken: table.none(),
            requests: requests.collect(),
            spread,
            inter_pod_affinity: InterPodAffinity::new(mirror, profile),
        }
    }

    /// Accounts for copies of a pod that have just been placed, apart from their requests.
    pub fn observe(&mut self, pod: &PodProfile, row: usize, copies: u32) {
        self.take_ports(&pod.needs.ports, row);
        self.spread.observe(pod, row, copies);
        self.inter_pod_affinity.observe(pod, row);
    }

    fn take_ports(&mut self, taken: &[HostPort], row: usize) {
        let mut wanted = self.profile.needs.ports.iter();
        if wanted.any(|port| taken.iter().any(|other| port.conflicts_with(other))) {
            self.ports_taken.insert(row);
        }
    }

    /// The first filter that the node fails.
    pub fn rejection(&self, free: &NodeResources, row: usize) -> Option<FailedFilter> {
        if !self.eligible[row] {
            let failed = self.fixed.iter().find(|(_, passing)| !passing[row]);
            failed.map(|(rejection, _)| *rejection)
        } else if self.ports_taken[row] {
            Some(FailedFilter::Ports)
        } else if self
            .requests
            .iter()
            .any(|request| request.is_short(free, row))
        {
            Some(FailedFilter::Resources)
        } else {
            self.spread
                .rejection(row)
                .or_else(|| self.inter_pod_affinity.rejection(row))
        }
    }

    pub fn feasible(&self, free: &NodeResources) -> impl Iterator<Item = usize> {
        self.eligible
            .ones()
            .filter(|&row| self.rejection(free, row).is_none())
    }

    /// The feasible nodes, narrowed for the first pod of a group that must stay together to the
    /// domain that has room for the most of them.
    pub fn preferred_nodes(&self, free: &NodeResources) -> Vec<usize> {
        if !self.inter_pod_affinity.is_first() {
            return self.feasible(free).collect();
        }
        let mut domains = HashMap::<_, Vec<usize>>::default();
        for row in self.feasible(free) {
            let domain = self.inter_pod_affinity.affinity_domains(row);
            domains.entry(domain).or_default().push(row);
        }
        let most_per_node = if self.inter_pod_affinity.has_anti_affinity_to_itself() {
            1
        } else {
            u32::MAX
        };
        let room = |&row: &usize| u64::from(self.copies_on(free, row).min(most_per_node));
        domains
            .into_values()
            .max_by_key(|rows| (rows.iter().map(room).sum::<u64>(), usize::MAX - rows[0]))
            .unwrap_or_default()
    }

    /// How many copies of the pod a feasible node has resources and ports for.
    pub fn copies_on(&self, free: &NodeResources, row: usize) -> u32 {
        let most = if self.profile.needs.ports.is_empty() {
            u32::MAX
        } else {
            1
        };
        self.requests
            .iter()
            .map(|request| request.free(free, row) / request.amount)
            .fold(most, |most, copies| {
                most.min(copies.try_into().unwrap_or(u32::MAX))
            })
    }

    pub fn node_count(&self) -> usize {
        self.table.len()
    }
}

impl PodRequest<'_> {
    pub fn free(&self, room: &NodeResources, row: usize) -> i64 {
        self.resource.map_or(0, |resource| room[resource][row])
    }

    pub fn is_short(&self, room: &NodeResources, row: usize) -> bool {
        self.amount > self.free(room, row)
    }
}

/// Whether a resource is an extended one, such as a GPU.
pub(super) fn is_device(resource: &str) -> bool {
    resource.contains('/')
}

/// The nodes that satisfy both the node selector and the required node affinity.
pub(crate) fn selected_nodes(table: &NodeTable, spec: &PodSpec) -> FixedBitSet {
    let mut nodes = table.all();
    for (key, value) in spec.node_selector.iter() {
        nodes &= table.label(key).select(|held| held == Some(value));
    }
    if let Some(affinity) = spec.node_affinity() {
        let mut any = table.none();
        for term in &affinity.terms {
            any |= term_nodes(table, term);
        }
        nodes &= any;
    }
    nodes
}

fn term_nodes(table: &NodeTable, term: &NodeSelectorTerm) -> FixedBitSet {
    if term.match_expressions.is_empty() && term.match_fields.is_empty() {
        return table.none();
    }
    let mut nodes = table.all();
    for rule in &term.match_expressions {
        nodes &= table
            .label(&rule.key)
            .select(|value| rule.accepts(value.map(Name::as_str)));
    }
    for rule in &term.match_fields {
        match (rule.key.as_str(), rule.operator) {
            (NAME_FIELD, Operator::In) => nodes &= named(table, &rule.values),
            (NAME_FIELD, Operator::NotIn) => nodes.difference_with(&named(table, &rule.values)),
            _ => nodes.clear(),
        }
    }
    nodes
}

/// The nodes with no taint that repels the pod.
pub(crate) fn tolerated_nodes(table: &NodeTable, spec: &PodSpec) -> FixedBitSet {
    let repels = |taint: &Taint| taint.repels(&spec.tolerations);
    table
        .taints
        .select(|taints| !taints.into_iter().flatten().any(repels))
}

fn uncordoned_nodes(table: &NodeTable, spec: &PodSpec) -> FixedBitSet {
    let mut nodes = table.all();
    if Taint::cordon().repels(&spec.tolerations) {
        nodes.difference_with(&table.cordoned);
    }
    nodes
}

/// When every term of a node affinity names nodes, kube-scheduler looks at no others, and gives
/// them a reason of their own.
fn prefiltered_nodes(table: &NodeTable, spec: &PodSpec) -> (FailedFilter, FixedBitSet) {
    let names_nodes = |rule: &&Requirement| rule.key == NAME_FIELD && rule.operator == Operator::In;
    let terms = spec
        .node_affinity()
        .map_or(&[][..], |affinity| &affinity.terms);
    let mut names = Vec::new();
    for term in terms {
        let rules = || term.match_fields.iter().filter(names_nodes);
        let Some(first) = rules().next() else {
            return (FailedFilter::NotNamed, table.all());
        };
        let in_all = |name: &&Name| rules().all(|rule| rule.values.contains(name));
        names.extend(first.values.iter().filter(in_all));
    }
    match (terms, &*names) {
        ([], _) => (FailedFilter::NotNamed, table.all()),
        (_, []) => (FailedFilter::NamesConflict, table.none()),
        _ => (FailedFilter::NotNamed, named(table, names)),
    }
}

fn named<'a>(table: &NodeTable, names: impl IntoIterator<Item = &'a Name>) -> FixedBitSet {
    let mut nodes = table.none();
    nodes.extend(names.into_iter().filter_map(|name| table.row(name)));
    nodes
}
