//! Kueue's quota arithmetic: nominal, borrowed and lent quota through nested cohorts.

use std::sync::Arc;

use super::{
    AccountId, CohortTree, NodeId,
    tree::{FlavorResource, QuotaAccount},
};
use crate::queue::Snapshot;

/// Quota by account, each account at most once.
pub type Usage = [(AccountId, i64)];

/// The use of one tree's quota. A clone can be charged without touching the original.
#[derive(Clone)]
pub struct Ledger {
    pub(super) tree: Arc<CohortTree>,
    /// For a cohort, what its children use past their guaranteed quota.
    used: Vec<i128>,
    /// What searches for victims have cost, in the units of the scheduler's budget.
    pub(super) work: u64,
}

impl Ledger {
    /// With nothing in use.
    pub fn idle(tree: &Arc<CohortTree>) -> Self {
        Self {
            used: vec![0; tree.accounts.len()],
            tree: Arc::clone(tree),
            work: 0,
        }
    }

    /// With `from_workloads` unset, use is taken from each ClusterQueue's status, which lags.
    pub(super) fn new(tree: &Arc<CohortTree>, queues: &Snapshot, from_workloads: bool) -> Self {
        let mut ledger = Self::idle(tree);
        for queue in tree.queues() {
            let state = queues.cluster_queue(tree.name(queue));
            let mut charge = |flavor, resource, amount| {
                if let Some(account) = tree.account(queue, flavor, resource) {
                    ledger.charge(account, amount);
                }
            };
            if from_workloads {
                for ((flavor, resource), amount) in &state.reserved {
                    charge(flavor, resource, clamp_to_i64(*amount));
                }
            } else if let Some(object) = &state.object {
                for flavor in &object.status.flavors_reservation {
                    for used in &flavor.resources {
                        charge(&flavor.name, &used.name, used.total.amount_of(&used.name));
                    }
                }
            }
        }
        ledger
    }

    pub fn tree(&self) -> &Arc<CohortTree> {
        &self.tree
    }

    /// Takes quota or, with a negative amount, gives it back.
    pub fn charge(&mut self, AccountId(mut at): AccountId, amount: i64) {
        let mut amount = i128::from(amount);
        while amount != 0 {
            let account = &self.tree.accounts[at];
            let before = (self.used[at] - account.guaranteed).max(0);
            self.used[at] += amount;
            amount = (self.used[at] - account.guaranteed).max(0) - before;
            let Some(parent) = account.parent else { return };
            at = parent.0;
        }
    }

    pub fn add(&mut self, usage: &Usage) {
        for &(account, amount) in usage {
            self.charge(account, amount);
        }
    }

    pub fn remove(&mut self, usage: &Usage) {
        for &(account, amount) in usage {
            self.charge(account, -amount);
        }
    }

    pub fn nominal(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.account(account).quota.nominal)
    }

    pub fn used(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.used[account.0])
    }

    /// What it uses above its own quota and its children's.
    pub fn borrowed(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.excess(account))
    }

    /// Its own quota and what its children lend.
    pub fn capacity(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.account(account).subtree)
    }

    /// What it leaves unused of that.
    pub fn unused(&self, account: AccountId) -> i64 {
        clamp_to_i64(-self.excess(account))
    }

    /// How much of its unused quota others hold. Kueue does not record whose quota a borrower
    /// has, so what is borrowed is shared among the lenders by how much each has to spare.
    pub fn lent(&self, account: AccountId) -> i64 {
        let Some(parent) = self.account(account).parent else {
            return 0;
        };
        let spare =
            |account: AccountId| i128::from(self.unused(account) - self.local_available(account));
        let siblings = self.tree.children(self.account(parent).node);
        let siblings = siblings.filter_map(|node| self.tree.counterpart(account, node));
        let (mut all_spare, mut taken) = (0, i128::from(self.lent(parent)));
        for sibling in siblings {
            all_spare += spare(sibling);
            taken += i128::from(self.borrowed(sibling));
        }
        // The cohort's own quota goes first.
        taken = (taken - self.account(parent).quota.nominal).min(all_spare);
        clamp_to_i64(spare(account).saturating_mul(taken) / all_spare.max(1))
    }

    pub fn borrowing_limit(&self, account: AccountId) -> Option<i64> {
        self.account(account)
            .quota
            .borrowing_limit
            .map(clamp_to_i64)
    }

    /// What can be taken now, borrowing included.
    pub fn available(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.balance(account))
    }

    /// What could be taken if nobody held anything.
    pub fn ceiling(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.account(account).potential)
    }

    pub fn fits(&self, usage: &Usage) -> bool {
        let mut usage = usage.iter();
        usage.all(|&(account, amount)| amount <= self.available(account))
    }

    /// The height of the lowest node whose own quota would hold this much more, or else the root's,
    /// and whether there are cohorts above that node.
    pub fn borrowing_level(&self, mut account: AccountId, mut amount: i64) -> (u32, bool) {
        while let Some(parent) = self.account(account).parent
            && self.borrows_with(account, amount)
        {
            amount -= self.local_available(account);
            account = parent;
        }
        let node = self.tree.node(self.account(account).node);
        (node.height, node.parent.is_some())
    }

    pub(super) fn borrows_with(&self, account: AccountId, amount: i64) -> bool {
        self.excess(account) + i128::from(amount) > 0
    }

    /// Whether a node uses more than its own quota of any of these.
    pub(super) fn borrows_any(&self, node: NodeId, wanted: &[FlavorResource]) -> bool {
        let mut accounts = wanted
            .iter()
            .filter_map(|wanted| self.tree.find(node, *wanted));
        accounts.any(|account| self.excess(account) > 0)
    }

    /// The unused quota that it does not lend.
    pub fn local_available(&self, account: AccountId) -> i64 {
        clamp_to_i64(self.account(account).guaranteed - self.used[account.0])
    }

    /// Its use less its own quota, which is negative while it does not borrow.
    pub(super) fn excess(&self, account: AccountId) -> i128 {
        self.used[account.0] - self.account(account).subtree
    }

    /// What a head without victims keeps from later heads, if it needs `amount` of this account.
    pub fn to_reserve(&self, account: AccountId, amount: i64, borrows: bool) -> i64 {
        let limit = self.account(account).quota.borrowing_limit;
        let allowance = if borrows { limit } else { Some(0) };
        allowance.map_or(amount, |allowance| {
            amount.min(clamp_to_i64(allowance - self.excess(account)))
        })
    }

    pub(super) fn account(&self, account: AccountId) -> &QuotaAccount {
        &self.tree.accounts[account.0]
    }

    /// What is available, but negative when overdrawn: a cohort's debt counts against what its
    /// children have to spare.
    fn balance(&self, id: AccountId) -> i128 {
        let (account, used) = (self.account(id), self.used[id.0]);
        let Some(parent) = account.parent else {
            return account.subtree - used;
        };
        let mut shared = self.balance(parent);
        if let Some(limit) = account.quota.borrowing_limit {
            shared = shared.min(account.subtree + limit - used.max(account.guaranteed));
        }
        (account.guaranteed - used).max(0) + shared
    }
}

fn clamp_to_i64(amount: i128) -> i64 {
    i64::try_from(amount.max(0)).unwrap_or(i64::MAX)
}

/// Adds to an account's amount, which need not be there yet.
pub(super) fn add_to(usage: &mut Vec<(AccountId, i64)>, account: AccountId, amount: i64) {
    match usage.iter_mut().find(|(present, _)| *present == account) {
        Some((_, total)) => *total = total.saturating_add(amount),
        None => usage.push((account, amount)),
    }
}

pub(super) fn amount_in(usage: &Usage, account: AccountId) -> i64 {
    let found = usage.iter().find(|(present, _)| *present == account);
    found.map_or(0, |(_, amount)| *amount)
}
