//! The quota of queues and cohorts, and how much of it is held by workloads that do not run.

use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::{
    Explainer, eviction,
    pods::{self, Pods},
    report::{
        CohortMember, CohortStatus, FlavorQuota, HeldQuota, MemberKind, Reason, Requests,
        ResourceQuota,
    },
    words,
};
use crate::{
    admission::{AccountId, CohortTree, Ledger, NodeId},
    model::{Amount, Amounts, Cohort, Key, Kind, Name, Workload},
    queue::Entry,
};

/// Large images take minutes to pull.
const STARTING_TIME: SignedDuration = SignedDuration::from_mins(5);

/// By ClusterQueue, the holders that are idle.
pub(super) type IdleHolders = super::Memo<Name, Arc<[Arc<Entry>]>>;

impl Explainer {
    pub fn cohort_status(&self, cohort: &Cohort) -> CohortStatus {
        let mut status = CohortStatus {
            parent_name: Some(cohort.spec.parent_name.clone()).filter(|name| !name.is_empty()),
            ..CohortStatus::default()
        };
        let Some((index, node)) = self.hierarchy.place_of_cohort(&cohort.meta.name) else {
            status.message =
                Some("no ClusterQueue is in its tree, or its parents form a cycle".into());
            return status;
        };
        let (ledger, tree) = (self.ledger(index), self.tree(index));
        let member = |child| CohortMember {
            name: tree.name(child).clone(),
            kind: if tree.is_queue(child) {
                MemberKind::ClusterQueue
            } else {
                MemberKind::Cohort
            },
            weight: tree.weight(child).to_string(),
            share: share(ledger, child),
            flavors: self.flavor_quotas(ledger, child),
        };
        status.members = tree.children(node).map(member).collect();
        status.flavors = self.flavor_quotas(ledger, node);
        status
    }

    /// What other namespaces than a workload's hold in its ClusterQueue.
    pub(super) fn held_by_others(&self, entry: &Entry) -> Option<HeldQuota> {
        if !self.coverage.has(Kind::ClusterQueue) {
            return None;
        }
        let name = self.cluster_queue_of(entry)?;
        let (index, node) = self.hierarchy.place(name)?;
        let (ledger, state) = (self.ledger(index), self.queues.cluster_queue(name));
        let mut workloads = if self.sees_all_workloads() {
            state.holders.len()
        } else {
            state.object.as_ref()?.status.reserving_workloads
        };
        let mut amounts = Amounts::default();
        for account in ledger.tree().accounts_of(node) {
            let (_, resource) = ledger.tree().names(account);
            amounts.combine(resource, ledger.used(account), i64::saturating_add);
        }
        let namespace = &entry.workload.meta.namespace;
        let first = Key {
            namespace: namespace.clone(),
            name: Name::default(),
        };
        let own = state
            .holders
            .range(first..)
            .take_while(|(key, _)| key.namespace == *namespace);
        for held in own.filter_map(|(_, holder)| holder.workload.held_quota()) {
            workloads = workloads.saturating_sub(1);
            amounts.add(&held.total().times(-1));
        }
        amounts.retain(|_, amount| amount > 0);
        Some(HeldQuota {
            workloads,
            size: words::headline(&amounts),
            requests: Requests(amounts),
        })
    }

    /// A queue's flavors are in the order in which Kueue tries them.
    pub(super) fn flavor_quotas(&self, ledger: &Ledger, node: NodeId) -> Vec<FlavorQuota> {
        let tree = ledger.tree();
        let quota = |name: &Name, accounts: Vec<AccountId>| FlavorQuota {
            name: name.clone(),
            resources: accounts
                .into_iter()
                .map(|account| self.quota(ledger, node, account))
                .collect(),
        };
        if tree.is_queue(node) {
            let flavors = tree.spec(node).flavors().map(|flavor| {
                let accounts = flavor
                    .resources
                    .iter()
                    .filter_map(|quota| tree.account(node, &flavor.name, &quota.name));
                quota(&flavor.name, accounts.collect())
            });
            return flavors.collect();
        }
        let flavors = tree
            .accounts_of(node)
            .into_group_map_by(|account| tree.names(*account).0);
        flavors
            .into_iter()
            .sorted()
            .map(|(name, accounts)| quota(name, accounts))
            .collect()
    }

    /// A cohort's figures are the sums of all that is below it.
    fn quota(&self, ledger: &Ledger, node: NodeId, account: AccountId) -> ResourceQuota {
        let tree = ledger.tree();
        let (mut nominal, mut reserved, mut idle) = (0_i64, 0_i64, 0_i64);
        let mut below = vec![node];
        while let Some(node) = below.pop() {
            let Some(account) = tree.counterpart(account, node) else {
                continue;
            };
            nominal = nominal.saturating_add(ledger.nominal(account));
            if tree.is_queue(node) {
                reserved = reserved.saturating_add(ledger.used(account));
                idle = idle.saturating_add(self.idle_quota(tree.name(node), tree.names(account)));
            }
            below.extend(tree.children(node));
        }
        let (_, resource) = tree.names(account);
        let text = |amount| Amount(resource, amount).to_string();
        ResourceQuota {
            name: resource.clone(),
            nominal: text(nominal),
            reserved: text(reserved),
            // Quota that was lowered can be exceeded, but only a cohort lends.
            borrowed: text(tree.parent(node).map_or(0, |_| ledger.borrowed(account))),
            lent: text(ledger.lent(account)),
            idle: text(idle),
            available: text(ledger.available(account)),
            ceiling: text(ledger.ceiling(account)),
        }
    }

    /// What a tree's idle holders have of a flavor and resource.
    pub(super) fn idle_in_tree(&self, tree: &CohortTree, wanted: (&Name, &Name)) -> i64 {
        let idle = tree
            .queues()
            .map(|queue| self.idle_quota(tree.name(queue), wanted));
        idle.fold(0, i64::saturating_add)
    }

    /// What a ClusterQueue's idle holders have of a flavor and resource.
    pub fn idle_quota(&self, queue: &Name, (flavor, resource): (&Name, &Name)) -> i64 {
        let find = || {
            let holders = self.queues.cluster_queue(queue).holders.values();
            holders
                .filter(|entry| self.idleness(&entry.workload).is_some())
                .cloned()
                .collect()
        };
        let holders = Arc::clone(&self.idle.entry(queue.clone()).or_insert_with(find));
        let charges = holders
            .iter()
            .filter_map(|entry| entry.workload.held_quota())
            .flat_map(|held| &held.charges);
        charges
            .filter(|charge| charge.flavor == *flavor && charge.resource == *resource)
            .fold(0, |sum, charge| sum.saturating_add(charge.amount))
    }

    /// Why an admitted workload does not run, if that has lasted for minutes.
    pub(super) fn idleness(&self, workload: &Workload) -> Option<Reason> {
        if workload.status().evicted.is_some() {
            return eviction::is_overdue(workload, self.now).then_some(Reason::BeingEvicted);
        }
        if self.now.duration_since(workload.admitted_at()?) <= STARTING_TIME {
            return None;
        }
        match pods::of(&self.cluster, &self.nodes, workload) {
            Pods::Stuck(stuck) => Some(super::Cause::Pods(stuck).reason()),
            Pods::Running | Pods::Unknown => None,
        }
    }
}

/// As Kueue's `weightedShare`. Absent without fair sharing.
pub(super) fn share(ledger: &Ledger, node: NodeId) -> Option<i64> {
    ledger.tree().config.preemption_strategies()?;
    Some(ledger.share(node).weighted().ceil() as i64)
}
