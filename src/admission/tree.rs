//! The ClusterQueues that share quota, the cohorts above them, and the quota of each.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use foldhash::HashMap;
use imbl::OrdMap;

use super::{hierarchy::ancestors, request::RequestCache};
use crate::{
    model::{
        ClusterQueue, ClusterQueueSpec, Config, Name, Preemption, Quantity, QueueingStrategy,
        ResourceFlavor, ResourceGroup, Topology,
    },
    queue::Snapshot,
};

/// A ClusterQueue or a cohort. The queues come first, and a cohort comes after its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) usize);

/// One resource of one flavor in one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(pub(super) usize);

/// One resource of one flavor, in any node. They sort by resource first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FlavorResource(usize);

/// A root cohort with all that is below it, or a ClusterQueue that is in none.
#[derive(Clone)]
pub struct CohortTree {
    pub config: Arc<Config>,
    pub(super) flavors: OrdMap<Name, Arc<ResourceFlavor>>,
    pub(super) topologies: OrdMap<Name, Arc<Topology>>,
    pub(super) requests: Arc<RequestCache>,
    /// Whether any of its queues has a preemption policy.
    pub has_preemption: bool,
    /// Whether any flavor has taints, so that tolerations matter.
    pub(super) has_taints: bool,
    queues: Vec<Arc<ClusterQueue>>,
    pub(super) nodes: Vec<TreeNode>,
    pub(super) accounts: Vec<QuotaAccount>,
    /// Each resource and flavor, sorted.
    flavor_resources: Vec<(Name, Name)>,
}

#[derive(Clone)]
pub(super) struct TreeNode {
    name: Name,
    pub parent: Option<NodeId>,
    pub child_queues: Vec<NodeId>,
    pub child_cohorts: Vec<NodeId>,
    /// 0 for a queue, and 1 for a cohort of queues alone.
    pub height: u32,
    pub weight: f64,
    /// Sorted by flavor-resource.
    pub accounts: Range<usize>,
}

/// The figures are wide, because admins write `9e18` for "unlimited" and cohorts add those up.
#[derive(Clone)]
pub(super) struct QuotaAccount {
    pub node: NodeId,
    pub parent: Option<AccountId>,
    pub flavor_resource: FlavorResource,
    /// The first flavor-resource of the same resource.
    pub resource: FlavorResource,
    pub quota: Quota,
    /// Its own quota and what its children lend.
    pub subtree: i128,
    /// The part of that which it does not lend on.
    pub guaranteed: i128,
    /// What it could have if nobody held anything.
    pub potential: i128,
    /// The potential of its node's parent in this resource, over all flavors.
    pub lendable: i128,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Quota {
    /// False where workloads still hold a flavor that their queue has dropped.
    pub is_declared: bool,
    pub nominal: i128,
    pub borrowing_limit: Option<i128>,
    lending_limit: Option<i128>,
}

/// By resource and flavor.
type Quotas<'a> = BTreeMap<(&'a Name, &'a Name), Quota>;

impl NodeId {
    pub fn index(self) -> usize {
        self.0
    }
}

impl CohortTree {
    pub fn queues(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (0..self.queues.len()).map(NodeId)
    }

    pub fn cohorts(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (self.queues.len()..self.nodes.len()).map(NodeId)
    }

    pub fn name(&self, node: NodeId) -> &Name {
        &self.node(node).name
    }

    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.node(node).parent
    }

    pub fn queue(&self, queue: NodeId) -> &ClusterQueue {
        &self.queues[queue.0]
    }

    pub fn spec(&self, queue: NodeId) -> &ClusterQueueSpec {
        &self.queue(queue).spec
    }

    pub fn account(&self, node: NodeId, flavor: &Name, resource: &Name) -> Option<AccountId> {
        let mut accounts = self.accounts_of(node);
        accounts.find(|account| self.names(*account) == (flavor, resource))
    }

    pub fn accounts_of(&self, node: NodeId) -> impl Iterator<Item = AccountId> + use<> {
        self.node(node).accounts.clone().map(AccountId)
    }

    /// An account's flavor and resource.
    pub fn names(&self, account: AccountId) -> (&Name, &Name) {
        let (resource, flavor) = &self.flavor_resources[self.flavor_resource(account).0];
        (flavor, resource)
    }

    /// The cohorts above a node, nearest first.
    pub fn ancestors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self.parent(node), |node| self.parent(*node))
    }

    pub fn is_strict(&self, queue: NodeId) -> bool {
        self.spec(queue).queueing_strategy == QueueingStrategy::StrictFIFO
    }

    /// The children of two queues' lowest common cohort that lead to each.
    pub fn sides(&self, mut ours: NodeId, mut theirs: NodeId) -> [NodeId; 2] {
        // A parent's id is higher than its children's, so the side with the lower parent is deeper.
        while let (Some(above_ours), Some(above_theirs)) = (self.parent(ours), self.parent(theirs))
            && above_ours != above_theirs
        {
            if above_ours < above_theirs {
                ours = above_ours;
            } else {
                theirs = above_theirs;
            }
        }
        [ours, theirs]
    }

    /// Cohorts first.
    pub fn children(&self, cohort: NodeId) -> impl Iterator<Item = NodeId> {
        let node = self.node(cohort);
        node.child_cohorts.iter().chain(&node.child_queues).copied()
    }

    pub fn is_queue(&self, node: NodeId) -> bool {
        node.0 < self.queues.len()
    }

    pub fn weight(&self, node: NodeId) -> f64 {
        self.node(node).weight
    }

    /// The same flavor and resource in another node.
    pub fn counterpart(&self, account: AccountId, node: NodeId) -> Option<AccountId> {
        self.find(node, self.flavor_resource(account))
    }

    /// The same tree, but for one queue's policies.
    pub(super) fn with_preemption(&self, queue: NodeId, preemption: Preemption) -> Self {
        let mut tree = self.clone();
        Arc::make_mut(&mut tree.queues[queue.0]).spec.preemption = preemption;
        tree.has_preemption |= preemption.is_enabled();
        tree
    }

    pub fn root(&self) -> NodeId {
        NodeId(self.nodes.len() - 1)
    }

    pub(super) fn node(&self, node: NodeId) -> &TreeNode {
        &self.nodes[node.0]
    }

    /// A cohort's index among the cohorts.
    pub(super) fn cohort_index(&self, cohort: NodeId) -> usize {
        cohort.0 - self.queues.len()
    }

    pub(super) fn flavor_resource(&self, account: AccountId) -> FlavorResource {
        self.accounts[account.0].flavor_resource
    }

    pub(super) fn find(&self, node: NodeId, wanted: FlavorResource) -> Option<AccountId> {
        let range = self.node(node).accounts.clone();
        let accounts = &self.accounts[range.clone()];
        let found = accounts.binary_search_by_key(&wanted, |account| account.flavor_resource);
        Some(AccountId(range.start + found.ok()?))
    }
}

impl CohortTree {
    pub(super) fn new(
        snapshot: &Snapshot,
        members: Vec<Arc<ClusterQueue>>,
        cohorts: BTreeSet<&Name>,
        requests: Arc<RequestCache>,
    ) -> Self {
        let (nodes, quotas) = nodes(snapshot, &members, cohorts);
        let keys = quotas.last().into_iter().flat_map(Quotas::keys);
        let flavor_resources = keys.map(|&(resource, flavor)| (resource.clone(), flavor.clone()));
        let mut tree = Self {
            config: Arc::clone(&snapshot.config),
            flavors: snapshot.flavors.clone(),
            topologies: snapshot.topologies.clone(),
            requests,
            has_preemption: members
                .iter()
                .any(|queue| queue.spec.preemption.is_enabled()),
            has_taints: members
                .iter()
                .flat_map(|queue| queue.spec.flavors())
                .any(|flavor| {
                    let flavor = snapshot.flavors.get(&flavor.name);
                    flavor.is_some_and(|flavor| !flavor.spec.node_taints.is_empty())
                }),
            queues: members.clone(),
            nodes,
            accounts: Vec::new(),
            flavor_resources: flavor_resources.collect(),
        };
        for (node, quotas) in quotas.iter().enumerate() {
            tree.open_accounts(NodeId(node), quotas);
        }
        tree.sum_upwards();
        tree.sum_downwards();
        tree
    }

    fn open_accounts(&mut self, node: NodeId, quotas: &Quotas<'_>) {
        let start = self.accounts.len();
        let all = &self.flavor_resources;
        self.accounts
            .extend(quotas.iter().map(|(key, quota)| QuotaAccount {
                node,
                parent: None,
                flavor_resource: FlavorResource(
                    all.partition_point(|pair| (&pair.0, &pair.1) < *key),
                ),
                resource: FlavorResource(all.partition_point(|pair| pair.0 < *key.0)),
                quota: *quota,
                subtree: quota.nominal,
                guaranteed: 0,
                potential: 0,
                lendable: 0,
            }));
        self.nodes[node.0].accounts = start..self.accounts.len();
    }

    fn sum_upwards(&mut self) {
        for at in 0..self.accounts.len() {
            let account = &self.accounts[at];
            let parent = self.parent(account.node);
            let parent = parent.and_then(|node| self.find(node, account.flavor_resource));
            let account = &mut self.accounts[at];
            account.parent = parent;
            if let Some(limit) = account.quota.lending_limit {
                account.guaranteed = (account.subtree - limit).max(0);
            }
            let lent = account.subtree - account.guaranteed;
            if let Some(parent) = parent {
                self.accounts[parent.0].subtree += lent;
            }
        }
    }

    fn sum_downwards(&mut self) {
        for at in (0..self.accounts.len()).rev() {
            let account = &self.accounts[at];
            self.accounts[at].potential = match account.parent {
                None => account.subtree,
                Some(parent) => {
                    let reach = account.guaranteed + self.accounts[parent.0].potential;
                    let limit = account.quota.borrowing_limit;
                    limit.map_or(reach, |limit| reach.min(account.subtree + limit))
                }
            };
        }
        let mut lendable = HashMap::default();
        for at in 0..self.accounts.len() {
            let QuotaAccount { node, resource, .. } = self.accounts[at];
            if let Some(parent) = self.parent(node) {
                let sum = lendable.entry((parent, resource.0));
                self.accounts[at].lendable =
                    *sum.or_insert_with(|| self.lendable(parent, resource));
            }
        }
    }

    /// A cohort reaches a flavor that it has no account for through the cohorts above it.
    fn lendable(&self, cohort: NodeId, resource: FlavorResource) -> i128 {
        let all = &self.accounts[self.node(self.root()).accounts.clone()];
        let flavors = all.iter().filter(|account| account.resource == resource);
        let reached = flavors.filter_map(|account| {
            let mut path = std::iter::once(cohort).chain(self.ancestors(cohort));
            path.find_map(|node| self.find(node, account.flavor_resource))
        });
        reached
            .map(|account| self.accounts[account.0].potential)
            .sum()
    }
}

/// The nodes without their accounts, and the quotas that each needs one for.
fn nodes<'a>(
    snapshot: &'a Snapshot,
    members: &'a [Arc<ClusterQueue>],
    cohorts: BTreeSet<&'a Name>,
) -> (Vec<TreeNode>, Vec<Quotas<'a>>) {
    let (mut nodes, mut quotas, mut parents) = (Vec::new(), Vec::new(), Vec::new());
    for queue in members {
        let (name, spec) = (&queue.meta.name, &queue.spec);
        let mut own = declared(&spec.resource_groups);
        for (flavor, resource) in snapshot.cluster_queue(name).reserved.keys() {
            own.entry((resource, flavor)).or_default();
        }
        nodes.push(TreeNode::new(name, spec.fair_sharing.weight()));
        quotas.push(own);
        parents.push(Some(&spec.cohort_name));
    }
    let mut cohorts = Vec::from_iter(cohorts);
    cohorts.sort_by_cached_key(|name| std::cmp::Reverse(ancestors(snapshot, name).count()));
    let mut ids = HashMap::default();
    for name in cohorts {
        // A cohort that queues only name has no object.
        let spec = snapshot.cohorts.get(name).map(|cohort| &cohort.spec);
        ids.insert(name, NodeId(nodes.len()));
        nodes.push(TreeNode::new(
            name,
            spec.map_or(1.0, |spec| spec.fair_sharing.weight()),
        ));
        quotas.push(
            spec.map(|spec| declared(&spec.resource_groups))
                .unwrap_or_default(),
        );
        parents.push(spec.map(|spec| &spec.parent_name));
    }
    for (child, parent) in parents.into_iter().enumerate() {
        let Some(&parent) = parent.and_then(|name| ids.get(name)) else {
            continue;
        };
        nodes[child].parent = Some(parent);
        let height = nodes[child].height + 1;
        let node = &mut nodes[parent.0];
        node.height = node.height.max(height);
        if child < members.len() {
            node.child_queues.push(NodeId(child));
        } else {
            node.child_cohorts.push(NodeId(child));
        }
        for (key, quota) in quotas[child].clone() {
            quotas[parent.0].entry(key).or_default().is_declared |= quota.is_declared;
        }
    }
    (nodes, quotas)
}

fn declared(groups: &[ResourceGroup]) -> Quotas<'_> {
    let mut quotas = Quotas::new();
    for group in groups {
        for flavor in &group.flavors {
            for resource in &group.covered_resources {
                quotas.entry((resource, &flavor.name)).or_default();
            }
            for quota in &flavor.resources {
                let amount = |quantity: Quantity| i128::from(quantity.amount_of(&quota.name));
                let declared = Quota {
                    is_declared: true,
                    nominal: amount(quota.nominal_quota),
                    borrowing_limit: quota.borrowing_limit.map(amount),
                    lending_limit: quota.lending_limit.map(amount),
                };
                quotas.insert((&quota.name, &flavor.name), declared);
            }
        }
    }
    quotas
}

impl TreeNode {
    fn new(name: &Name, weight: f64) -> Self {
        Self {
            name: name.clone(),
            parent: None,
            child_queues: Vec::new(),
            child_cohorts: Vec::new(),
            height: 0,
            weight,
            accounts: 0..0,
        }
    }
}
