//! Finding the workloads to evict so that another fits.

mod bounds;
mod classical;
mod fair;

pub(super) use self::bounds::Borrowers;
use super::{
    AccountId, AdmittedId, AdmittedSet, CohortTree, GranularMode, Ledger, NodeId, PreemptionMode,
    Usage, admitted::AdmittedState, ledger::amount_in, tree::FlavorResource,
};
use crate::model::{Gate, PreemptionPolicy};

/// With `SchedulerTimestampPreemptionBuffer`, how much later a peer must have come to be newer.
const TIMESTAMP_BUFFER_MILLIS: i64 = 5 * 60 * 1000;

/// Why Kueue preempts a workload, as its `Preempted` condition says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PreemptionReason {
    InClusterQueue,
    InCohortReclamation,
    InCohortReclaimWhileBorrowing,
    InCohortFairSharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PreemptionTarget {
    pub id: AdmittedId,
    pub reason: PreemptionReason,
}

/// A pending workload that looks for victims.
#[derive(Clone, Copy)]
pub struct Preemptor<'a> {
    pub tree: &'a CohortTree,
    pub admitted: &'a AdmittedSet,
    /// Admitted workloads whose quota has been taken off the ledger already.
    pub already_preempted: &'a [AdmittedId],
    pub queue: NodeId,
    pub priority: i64,
    /// In milliseconds since the epoch.
    pub queued_at: i64,
}

/// One search for victims. Those in `targets` are off the ledger while it lasts.
struct TargetSearch<'a> {
    preemptor: Preemptor<'a>,
    ledger: &'a mut Ledger,
    usage: &'a Usage,
    short: &'a [FlavorResource],
    targets: Vec<PreemptionTarget>,
}

impl<'a> Preemptor<'a> {
    /// The victims that make room for `usage`, taken from holders of the `short` accounts: Kueue's
    /// `GetTargets`. There are none if all that it may preempt is not enough. Leaves the ledger as
    /// it was.
    pub fn targets(
        self,
        ledger: &mut Ledger,
        usage: &Usage,
        short: &[AccountId],
    ) -> Vec<PreemptionTarget> {
        if !short
            .iter()
            .all(|account| self.may_make_room(ledger, *account, amount_in(usage, *account)))
        {
            return Vec::new();
        }
        ledger.work += if self.reclaims() {
            2 * self.tree.nodes.len() as u64
        } else {
            1
        };
        let usage: Vec<_> = usage.iter().copied().filter(|entry| entry.1 > 0).collect();
        let short: Vec<_> = short
            .iter()
            .map(|account| self.tree.flavor_resource(*account))
            .collect();
        let mut search = TargetSearch {
            preemptor: self,
            ledger,
            usage: &usage,
            short: &short,
            targets: Vec::new(),
        };
        let is_enough = match self.tree.config.preemption_strategies() {
            Some(strategies) => search.fair(strategies),
            None => search.classical(),
        };
        let targets = search.restore();
        if is_enough { targets } else { Vec::new() }
    }

    /// What preempting for one account alone would achieve.
    pub fn simulate(self, ledger: &mut Ledger, account: AccountId, amount: i64) -> GranularMode {
        let targets = self.targets(ledger, &[(account, amount)], &[account]);
        let victims = || targets.iter().map(|target| &self.admitted[target.id]);
        victims().for_each(|victim| ledger.remove(&victim.usage));
        let (borrowing, _) = ledger.borrowing_level(account, amount);
        victims().for_each(|victim| ledger.add(&victim.usage));
        let mode = if targets.is_empty() {
            PreemptionMode::NoCandidates
        } else if victims().any(|victim| victim.queue == self.queue) {
            PreemptionMode::Preempt
        } else {
            PreemptionMode::Reclaim
        };
        GranularMode { mode, borrowing }
    }

    /// Whether its queue's policies let it preempt a workload, if that stands in its way.
    fn satisfies_policy(self, id: AdmittedId) -> bool {
        let candidate = &self.admitted[id];
        let is_lower = candidate.workload.priority < self.priority;
        match self.policy(candidate.queue) {
            PreemptionPolicy::Never => false,
            PreemptionPolicy::Any => true,
            PreemptionPolicy::LowerPriority => is_lower,
            PreemptionPolicy::LowerOrNewerEqualPriority => {
                let is_peer = candidate.workload.priority == self.priority;
                is_lower || (is_peer && self.is_older_than(candidate.workload.queued_at))
            }
        }
    }

    fn is_older_than(self, queued_at: i64) -> bool {
        let lead = queued_at.saturating_sub(self.queued_at);
        lead > TIMESTAMP_BUFFER_MILLIS
            || (lead > 0
                && !self
                    .tree
                    .config
                    .enabled(Gate::SchedulerTimestampPreemptionBuffer))
    }

    fn reclaims(self) -> bool {
        let policy = self.tree.spec(self.queue).preemption.reclaim_within_cohort;
        policy != PreemptionPolicy::Never && self.tree.parent(self.queue).is_some()
    }

    fn policy(self, queue: NodeId) -> PreemptionPolicy {
        let preemption = &self.tree.spec(self.queue).preemption;
        if queue == self.queue {
            preemption.within_cluster_queue
        } else {
            preemption.reclaim_within_cohort
        }
    }

    /// A queue's candidates, less a tail whose priority is too high for the policy.
    fn within_policy(self, queue: NodeId) -> &'a [AdmittedId] {
        let all = self.admitted.candidates(queue);
        let highest = match self.policy(queue) {
            PreemptionPolicy::Never => return &[],
            PreemptionPolicy::Any => return all,
            _ if self.tree.spec(queue).orders_by_usage() => return all,
            PreemptionPolicy::LowerPriority => self.priority.saturating_sub(1),
            PreemptionPolicy::LowerOrNewerEqualPriority => self.priority,
        };
        let is_within = |id: &AdmittedId| {
            let candidate = &self.admitted[*id];
            candidate.state == AdmittedState::Evicted || candidate.workload.priority <= highest
        };
        &all[..all.partition_point(is_within)]
    }
}

impl<'a> TargetSearch<'a> {
    /// A queue's candidates, from the first that it may preempt. Absent if there is none.
    fn candidates(&self, queue: NodeId) -> Option<&'a [AdmittedId]> {
        self.next_candidate(self.preemptor.within_policy(queue))
    }

    /// Skips to the next workload that it may preempt and that holds something it is short of.
    fn next_candidate(&self, ids: &'a [AdmittedId]) -> Option<&'a [AdmittedId]> {
        let Preemptor {
            tree,
            admitted,
            already_preempted,
            ..
        } = self.preemptor;
        let is_short = |(account, _): &(_, _)| self.short.contains(&tree.flavor_resource(*account));
        let first = ids.iter().position(|id| {
            self.preemptor.satisfies_policy(*id)
                && admitted[*id].usage.iter().any(is_short)
                && !already_preempted.contains(id)
        });
        Some(&ids[first?..])
    }

    fn is_borrowing(&self, node: NodeId) -> bool {
        self.ledger.borrows_any(node, self.short)
    }

    fn preempt(&mut self, id: AdmittedId, reason: PreemptionReason) {
        self.ledger.work += 4;
        self.ledger.remove(&self.preemptor.admitted[id].usage);
        self.targets.push(PreemptionTarget { id, reason });
    }

    fn fits(&self, may_borrow: bool) -> bool {
        let borrows = |&(account, amount): &(_, _)| self.ledger.borrows_with(account, amount);
        self.ledger.fits(self.usage) && (may_borrow || !self.usage.iter().any(borrows))
    }

    /// Spares the victims that later ones made needless, latest first.
    fn fill_back_workloads(&mut self, may_borrow: bool) {
        for at in (0..self.targets.len().saturating_sub(1)).rev() {
            let usage = &self.preemptor.admitted[self.targets[at].id].usage;
            self.ledger.add(usage);
            if self.fits(may_borrow) {
                self.targets.swap_remove(at);
            } else {
                self.ledger.remove(usage);
            }
        }
    }

    /// Puts the victims back on the ledger.
    fn restore(&mut self) -> Vec<PreemptionTarget> {
        for target in &self.targets {
            self.ledger.add(&self.preemptor.admitted[target.id].usage);
        }
        std::mem::take(&mut self.targets)
    }
}
