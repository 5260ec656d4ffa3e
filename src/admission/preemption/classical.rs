//! Preemption without fair sharing: by place in the hierarchy, then by priority.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{PreemptionReason, TargetSearch};
use crate::{
    admission::{
        AdmittedId, NodeId,
        admitted::{AdmittedState, CandidateOrder},
    },
    model::PreemptionPolicy,
};

/// Why the preemptor may take a queue's workloads, in the order in which they are taken. These are
/// Kueue's hierarchy, priority and same-queue candidates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CandidateKind {
    /// The quota that they borrow belongs to the preemptor's side of the hierarchy.
    Hierarchy,
    /// Both sides would borrow, so priorities decide.
    Priority,
    SameQueue,
}

/// The candidates that are left in one queue. It sorts as the first of them does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QueueCandidates<'a> {
    is_running: bool,
    kind: CandidateKind,
    order: CandidateOrder,
    ids: &'a [AdmittedId],
    /// The lowest cohort above both queues, or the preemptor's own queue.
    common_ancestor: NodeId,
}

impl<'a> TargetSearch<'a> {
    pub(super) fn classical(&mut self) -> bool {
        let (tree, queue) = (self.preemptor.tree, self.preemptor.queue);
        let mut queues_left = self.other_queues();
        let has = |kind| queues_left.iter().any(|source| source.kind == kind);
        let policy = tree.spec(queue).preemption.borrow_within_cohort.policy;
        let may_not_borrow = policy == PreemptionPolicy::Never;
        let mut accounts = self
            .short
            .iter()
            .filter_map(|short| tree.find(queue, *short));
        let is_under_nominal = accounts.all(|account| self.ledger.excess(account) < 0);

        let passes: &[bool] = if queues_left.is_empty() || (may_not_borrow && !is_under_nominal) {
            &[true]
        } else if may_not_borrow && !has(CandidateKind::Hierarchy) {
            &[false, true]
        } else {
            &[true, false]
        };
        let own = self.candidates(queue);
        queues_left.extend(own.map(|ids| self.source(ids, CandidateKind::SameQueue, queue)));
        for &may_borrow in passes {
            let is_allowed = |source: &&QueueCandidates<'_>| {
                source.kind != CandidateKind::Priority || !(may_borrow && may_not_borrow)
            };
            let open = queues_left.iter().filter(is_allowed).copied().map(Reverse);
            if self.preempt_until_fits(open.collect(), may_borrow) {
                self.fill_back_workloads(may_borrow);
                return true;
            }
            self.restore();
        }
        false
    }

    /// Takes candidates in order until the preemptor fits.
    fn preempt_until_fits(
        &mut self,
        mut queues_left: BinaryHeap<Reverse<QueueCandidates<'a>>>,
        may_borrow: bool,
    ) -> bool {
        while let Some(Reverse(source)) = queues_left.pop() {
            let id = source.ids[0];
            if !self.is_still_borrowing(&source) {
                continue;
            }
            let reason = match source.kind {
                CandidateKind::SameQueue => Some(PreemptionReason::InClusterQueue),
                CandidateKind::Hierarchy => Some(PreemptionReason::InCohortReclamation),
                CandidateKind::Priority if self.may_preempt_while_borrowing(id) => {
                    Some(PreemptionReason::InCohortReclaimWhileBorrowing)
                }
                CandidateKind::Priority if may_borrow => None,
                CandidateKind::Priority => Some(PreemptionReason::InCohortReclamation),
            };
            if let Some(reason) = reason {
                self.preempt(id, reason);
                if self.fits(may_borrow) {
                    return true;
                }
            }
            if let Some(rest) = self.next_candidate(&source.ids[1..]) {
                queues_left.push(Reverse(self.source(
                    rest,
                    source.kind,
                    source.common_ancestor,
                )));
            }
        }
        false
    }

    fn other_queues(&self) -> Vec<QueueCandidates<'a>> {
        let mut queues_left = Vec::new();
        if !self.preemptor.reclaims() {
            return queues_left;
        }
        let (mut child, mut remaining) = (self.preemptor.queue, self.usage.to_vec());
        let mut kind = CandidateKind::Priority;
        for cohort in self.preemptor.tree.ancestors(child) {
            let borrows = |&(account, amount): &(_, _)| self.ledger.borrows_with(account, amount);
            if !remaining.iter().any(borrows) {
                kind = CandidateKind::Hierarchy;
            }
            for (account, amount) in &mut remaining {
                *amount = (*amount - self.ledger.local_available(*account)).max(0);
                *account = self.ledger.account(*account).parent.unwrap_or(*account);
            }
            self.collect_in_subtree(cohort, child, &mut |ids| {
                queues_left.push(self.source(ids, kind, cohort));
            });
            child = cohort;
        }
        queues_left
    }

    /// Finds the candidates below a cohort, in the branches that borrow, other than `skipped`.
    fn collect_in_subtree(
        &self,
        cohort: NodeId,
        skipped: NodeId,
        found: &mut dyn FnMut(&'a [AdmittedId]),
    ) {
        let node = self.preemptor.tree.node(cohort);
        let is_allowed = |child: &&NodeId| **child != skipped && self.is_borrowing(**child);
        for child in node.child_cohorts.iter().filter(is_allowed) {
            self.collect_in_subtree(*child, skipped, found);
        }
        let queues = node.child_queues.iter().filter(is_allowed);
        queues
            .filter_map(|queue| self.candidates(*queue))
            .for_each(found);
    }

    fn source(
        &self,
        ids: &'a [AdmittedId],
        kind: CandidateKind,
        common_ancestor: NodeId,
    ) -> QueueCandidates<'a> {
        let admitted = self.preemptor.admitted;
        QueueCandidates {
            is_running: admitted[ids[0]].state == AdmittedState::Running,
            kind,
            order: admitted.order(ids[0]),
            ids,
            common_ancestor,
        }
    }

    /// Whether its queue, and each cohort of it below the common one, still borrows.
    fn is_still_borrowing(&self, source: &QueueCandidates<'_>) -> bool {
        let queue = self.preemptor.admitted[source.ids[0]].queue;
        let path = std::iter::once(queue).chain(self.preemptor.tree.ancestors(queue));
        let mut below = path.take_while(|node| *node != source.common_ancestor);
        below.all(|node| self.is_borrowing(node))
    }

    fn may_preempt_while_borrowing(&self, id: AdmittedId) -> bool {
        let preemptor = self.preemptor;
        let rule = &preemptor
            .tree
            .spec(preemptor.queue)
            .preemption
            .borrow_within_cohort;
        let priority = preemptor.admitted[id].workload.priority;
        rule.policy != PreemptionPolicy::Never
            && priority < preemptor.priority
            && rule
                .max_priority_threshold
                .is_none_or(|threshold| priority <= threshold.into())
    }
}
