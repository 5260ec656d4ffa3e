//! Preemption without fair sharing: by place in the hierarchy, then by priority.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{PreemptionReason, Search};
use crate::{
    admission::{
        AdmittedId, NodeId,
        admitted::{CandidateOrder, State},
    },
    model::PreemptionPolicy,
};

/// What claim the preemptor has on a queue's workloads, in the order in which they go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// The quota that they borrow belongs to the preemptor's side of the hierarchy.
    Hierarchy,
    /// Both sides would borrow, so priorities decide.
    Priority,
    SameQueue,
}

/// The candidates that are left in one queue. It sorts as the first of them does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Source<'a> {
    is_running: bool,
    standing: Standing,
    order: CandidateOrder,
    ids: &'a [AdmittedId],
    /// The lowest cohort above both queues, or the preemptor's own queue.
    common: NodeId,
}

impl<'a> Search<'a> {
    pub(super) fn classical(&mut self) -> bool {
        let (tree, queue) = (self.preemptor.tree, self.preemptor.queue);
        let mut sources = self.other_queues();
        let has = |standing| sources.iter().any(|it| it.standing == standing);
        let policy = tree.spec(queue).preemption.borrow_within_cohort.policy;
        let may_not_borrow = policy == PreemptionPolicy::Never;
        let mut accounts = self.short.iter().filter_map(|it| tree.find(queue, *it));
        let is_under_nominal = accounts.all(|account| self.ledger.excess(account) < 0);

        let passes: &[bool] = if sources.is_empty() || (may_not_borrow && !is_under_nominal) {
            &[true]
        } else if may_not_borrow && !has(Standing::Hierarchy) {
            &[false, true]
        } else {
            &[true, false]
        };
        let own = self.candidates(queue);
        sources.extend(own.map(|ids| self.source(ids, Standing::SameQueue, queue)));
        for &may_borrow in passes {
            let is_open = |it: &&Source<'_>| {
                it.standing != Standing::Priority || !(may_borrow && may_not_borrow)
            };
            let open = sources.iter().filter(is_open).copied().map(Reverse);
            if self.pass(open.collect(), may_borrow) {
                self.fill_back(may_borrow);
                return true;
            }
            self.restore();
        }
        false
    }

    /// Takes candidates in order until the preemptor fits.
    fn pass(&mut self, mut sources: BinaryHeap<Reverse<Source<'a>>>, may_borrow: bool) -> bool {
        while let Some(Reverse(source)) = sources.pop() {
            let id = source.ids[0];
            if !self.is_still_borrowing(&source) {
                continue;
            }
            let reason = match source.standing {
                Standing::SameQueue => Some(PreemptionReason::InClusterQueue),
                Standing::Hierarchy => Some(PreemptionReason::InCohortReclamation),
                Standing::Priority if self.may_preempt_while_borrowing(id) => {
                    Some(PreemptionReason::InCohortReclaimWhileBorrowing)
                }
                Standing::Priority if may_borrow => None,
                Standing::Priority => Some(PreemptionReason::InCohortReclamation),
            };
            if let Some(reason) = reason {
                self.preempt(id, reason);
                if self.fits(may_borrow) {
                    return true;
                }
            }
            if let Some(rest) = self.next_candidate(&source.ids[1..]) {
                sources.push(Reverse(self.source(rest, source.standing, source.common)));
            }
        }
        false
    }

    fn other_queues(&self) -> Vec<Source<'a>> {
        let mut sources = Vec::new();
        if !self.preemptor.reclaims() {
            return sources;
        }
        let (mut child, mut remaining) = (self.preemptor.queue, self.usage.to_vec());
        let mut standing = Standing::Priority;
        for cohort in self.preemptor.tree.ancestors(child) {
            let borrows = |&(account, amount): &(_, _)| self.ledger.borrows_with(account, amount);
            if !remaining.iter().any(borrows) {
                standing = Standing::Hierarchy;
            }
            for (account, amount) in &mut remaining {
                *amount = (*amount - self.ledger.local_available(*account)).max(0);
                *account = self.ledger.account(*account).parent.unwrap_or(*account);
            }
            self.gather(cohort, child, &mut |ids| {
                sources.push(self.source(ids, standing, cohort));
            });
            child = cohort;
        }
        sources
    }

    /// Finds the candidates below a cohort, in the branches that borrow, other than `skipped`.
    fn gather(&self, cohort: NodeId, skipped: NodeId, found: &mut dyn FnMut(&'a [AdmittedId])) {
        let node = self.preemptor.tree.node(cohort);
        let is_open = |child: &&NodeId| **child != skipped && self.is_borrowing(**child);
        for child in node.child_cohorts.iter().filter(is_open) {
            self.gather(*child, skipped, found);
        }
        let queues = node.child_queues.iter().filter(is_open);
        queues
            .filter_map(|queue| self.candidates(*queue))
            .for_each(found);
    }

    fn source(&self, ids: &'a [AdmittedId], standing: Standing, common: NodeId) -> Source<'a> {
        let admitted = self.preemptor.admitted;
        Source {
            is_running: admitted[ids[0]].state == State::Running,
            standing,
            order: admitted.order(ids[0]),
            ids,
            common,
        }
    }

    /// Whether its queue, and each cohort of it below the common one, still borrows.
    fn is_still_borrowing(&self, source: &Source<'_>) -> bool {
        let queue = self.preemptor.admitted[source.ids[0]].queue;
        let path = std::iter::once(queue).chain(self.preemptor.tree.ancestors(queue));
        let mut below = path.take_while(|node| *node != source.common);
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
                .is_none_or(|it| priority <= it.into())
    }
}
