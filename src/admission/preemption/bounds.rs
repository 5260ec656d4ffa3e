//! Ruling a search for victims out, without making it.
//!
//! A search looks at every queue of the tree, and on a busy cluster nearly all of them fail.

use super::Preemptor;
use crate::{
    admission::{
        AccountId, AdmittedSet, Ledger, NodeId, Share, admitted::AdmittedState, ledger::amount_in,
    },
    model::PreemptionPolicy,
};

/// The best case for a preemptor among all queues that borrow.
#[derive(Clone)]
pub(in crate::admission) struct Borrowers {
    lowest_priority: Option<i64>,
    /// For each cohort, the highest share of any of its children.
    highest_share: Vec<Option<Share>>,
}

impl Borrowers {
    pub fn new(admitted: &AdmittedSet, ledger: &Ledger) -> Self {
        let tree = ledger.tree();
        let borrows = |node: &NodeId| {
            tree.accounts_of(*node)
                .any(|account| ledger.excess(account) > 0)
        };
        let priority = |id: &_| admitted[*id].workload.priority;
        let lowest = |queue: NodeId| {
            let ids = admitted.candidates(queue);
            let evicted = ids.partition_point(|id| admitted[*id].state == AdmittedState::Evicted);
            let by_usage = tree.spec(queue).orders_by_usage();
            let unsorted = if by_usage { ids.len() } else { evicted + 1 };
            ids.iter().take(unsorted).map(priority).min()
        };
        let mut highest_share = vec![None; tree.cohorts().len()];
        if tree.config.preemption_strategies().is_some() {
            for node in tree.queues().chain(tree.cohorts()) {
                if let Some(parent) = tree.parent(node) {
                    let highest = &mut highest_share[tree.cohort_index(parent)];
                    *highest = (*highest).max(Some(ledger.share(node)));
                }
            }
        }
        Self {
            lowest_priority: tree.queues().filter(borrows).filter_map(lowest).min(),
            highest_share,
        }
    }
}

impl Preemptor<'_> {
    /// False only if no victims could make room for this much of an account that is short.
    pub(in crate::admission) fn may_make_room(
        self,
        ledger: &mut Ledger,
        account: AccountId,
        amount: i64,
    ) -> bool {
        if amount > ledger.ceiling(account) {
            return false;
        }
        let mut freed = 0_i64;
        let missing = amount - ledger.available(account);
        for id in self.within_policy(self.queue) {
            ledger.work += 1;
            freed = freed.saturating_add(amount_in(&self.admitted[*id].usage, account));
            if freed >= missing {
                return true;
            }
        }
        if !self.reclaims() || self.admitted.iter().len() == 0 {
            return false;
        }
        // The summary of the borrowers is of a ledger that no victim has left.
        if !self.already_preempted.is_empty() {
            return true;
        }
        let borrowers = self.admitted.borrowers(ledger);
        let Some(lowest) = borrowers.lowest_priority else {
            return false;
        };
        let policy = &self.tree.spec(self.queue).preemption;
        let is_allowed = match policy.reclaim_within_cohort {
            PreemptionPolicy::Any => true,
            PreemptionPolicy::LowerOrNewerEqualPriority => lowest <= self.priority,
            _ => lowest < self.priority,
        };
        if !is_allowed {
            return false;
        }
        if self.tree.config.preemption_strategies().is_some() {
            return self.may_have_a_claim_by_share(ledger, account, amount, borrowers);
        }
        let (_, has_quota_below_root) = ledger.borrowing_level(account, amount - freed);
        let rule = &policy.borrow_within_cohort;
        has_quota_below_root
            || (rule.policy != PreemptionPolicy::Never
                && lowest < self.priority
                && rule
                    .max_priority_threshold
                    .is_none_or(|threshold| lowest <= threshold.into()))
    }

    /// Whether its side of some cohort would have no higher a share than another side has.
    fn may_have_a_claim_by_share(
        self,
        ledger: &mut Ledger,
        account: AccountId,
        amount: i64,
        borrowers: &Borrowers,
    ) -> bool {
        if !ledger.borrows_with(account, amount) {
            return true;
        }
        let own = || {
            self.within_policy(self.queue)
                .iter()
                .map(|id| &self.admitted[*id].usage)
        };
        own().for_each(|usage| ledger.remove(usage));
        ledger.charge(account, amount);
        let sides = std::iter::once(self.queue).chain(self.tree.ancestors(self.queue));
        let has_claim = sides
            .zip(self.tree.ancestors(self.queue))
            .any(|(side, cohort)| {
                Some(ledger.share(side)) <= borrowers.highest_share[self.tree.cohort_index(cohort)]
            });
        ledger.charge(account, -amount);
        own().for_each(|usage| ledger.add(usage));
        has_claim
    }
}
