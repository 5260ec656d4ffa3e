//! Preemption with fair sharing: from whichever side has the highest share.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{PreemptionReason, TargetSearch};
use crate::{
    admission::{
        AdmittedId, NodeId, Share,
        admitted::{AdmittedState, CandidateOrder},
    },
    model::{Gate, PreemptionStrategy},
};

/// The candidates that are left in one queue. The greatest is visited first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TargetQueue<'a> {
    share: Share,
    is_evicted: bool,
    is_foreign: bool,
    order: Reverse<CandidateOrder>,
    ids: &'a [AdmittedId],
    queue: NodeId,
}

/// The queues with candidates directly below each cohort. `None` for a cohort with nothing left
/// below it.
type TargetQueues<'a> = Vec<Option<BinaryHeap<TargetQueue<'a>>>>;

impl<'a> TargetSearch<'a> {
    pub(super) fn fair(&mut self, strategies: &[PreemptionStrategy]) -> bool {
        let (tree, own) = (self.preemptor.tree, self.preemptor.queue);
        let reclaims = self.preemptor.reclaims();
        let is_allowed = |queue: &NodeId| *queue == own || (reclaims && self.is_borrowing(*queue));
        let queues = tree.queues().filter(is_allowed);
        let candidates: Vec<_> = queues.filter_map(|queue| self.candidates(queue)).collect();
        if candidates.is_empty() {
            return false;
        }

        // Shares are measured as if the preemptor had been admitted.
        self.ledger.add(self.usage);
        let mut retry_candidates = Vec::new();
        let is_enough = self.first_strategy(strategies[0], candidates, &mut retry_candidates)
            || (strategies.len() > 1 && self.second_strategy(retry_candidates));
        self.ledger.remove(self.usage);
        if is_enough {
            self.fill_back_workloads(true);
        }
        is_enough
    }

    /// Leaves in `retry_candidates` the first candidate of each queue that the strategy protected.
    fn first_strategy(
        &mut self,
        strategy: PreemptionStrategy,
        candidates: Vec<&'a [AdmittedId]>,
        retry_candidates: &mut Vec<&'a [AdmittedId]>,
    ) -> bool {
        let (tree, own) = (self.preemptor.tree, self.preemptor.queue);
        let is_within_nominal =
            tree.config.enabled(Gate::FairSharingPreemptWithinNominal) && !self.is_borrowing(own);
        let mut has_retry_candidate = vec![false; tree.queues().len()];
        let mut target_queues = self.target_queues(candidates);
        while let Some(TargetQueue { ids, queue, .. }) = self.next_target_queue(&mut target_queues)
        {
            let (victim, reason) = if queue == own {
                (Some(ids), PreemptionReason::InClusterQueue)
            } else if is_within_nominal {
                (Some(ids), PreemptionReason::InCohortReclamation)
            } else {
                let victim = self.first_to_pass(strategy, queue, ids);
                let is_first = victim.is_some_and(|victim| victim.len() == ids.len());
                if !is_first && !std::mem::replace(&mut has_retry_candidate[queue.0], true) {
                    retry_candidates.push(&ids[..1]);
                }
                (victim, PreemptionReason::InCohortFairSharing)
            };
            let Some(ids) = victim else { continue };
            self.preempt(ids[0], reason);
            if self.fits_as_charged() {
                return true;
            }
            if let Some(rest) = self.next_candidate(&ids[1..]) {
                self.push_candidates(&mut target_queues, rest);
            }
        }
        false
    }

    /// It is always `LessThanInitialShare`, and takes one workload from a queue at most.
    fn second_strategy(&mut self, candidates: Vec<&'a [AdmittedId]>) -> bool {
        let mut target_queues = self.target_queues(candidates);
        while let Some(TargetQueue { ids, queue, .. }) = self.next_target_queue(&mut target_queues)
        {
            let strategy = PreemptionStrategy::LessThanInitialShare;
            if self.first_to_pass(strategy, queue, ids).is_some() {
                self.preempt(ids[0], PreemptionReason::InCohortFairSharing);
                if self.fits_as_charged() {
                    return true;
                }
            }
        }
        false
    }

    /// Skips to the first candidate of another queue that the strategy lets go.
    fn first_to_pass(
        &mut self,
        strategy: PreemptionStrategy,
        queue: NodeId,
        mut ids: &'a [AdmittedId],
    ) -> Option<&'a [AdmittedId]> {
        let [ours, theirs] = self.preemptor.tree.sides(self.preemptor.queue, queue);
        let (ours, initial) = (self.ledger.share(ours), self.ledger.share(theirs));
        if strategy == PreemptionStrategy::LessThanInitialShare {
            return (ours < initial).then_some(ids);
        }
        // Losing a workload never raises a share.
        if ours > initial {
            return None;
        }
        loop {
            self.ledger.work += 3;
            let usage = &self.preemptor.admitted[ids[0]].usage;
            self.ledger.remove(usage);
            let without = self.ledger.share(theirs);
            self.ledger.add(usage);
            if ours <= without {
                return Some(ids);
            }
            ids = self.next_candidate(&ids[1..])?;
        }
    }

    fn fits_as_charged(&mut self) -> bool {
        self.ledger.remove(self.usage);
        let fits = self.fits(true);
        self.ledger.add(self.usage);
        fits
    }

    fn target_queues(&self, candidates: Vec<&'a [AdmittedId]>) -> TargetQueues<'a> {
        // A queue in no cohort takes the place that its cohort would have.
        let count = self.preemptor.tree.cohorts().len().max(1);
        let mut target_queues = (0..count).map(|_| Some(BinaryHeap::new())).collect();
        for ids in candidates {
            self.push_candidates(&mut target_queues, ids);
        }
        target_queues
    }

    /// Adds a queue's candidates, unless it is another's that has stopped borrowing.
    fn push_candidates(&self, target_queues: &mut TargetQueues<'a>, ids: &'a [AdmittedId]) {
        let (tree, admitted) = (self.preemptor.tree, self.preemptor.admitted);
        let first = &admitted[ids[0]];
        let target = TargetQueue {
            share: self.ledger.share(first.queue),
            is_evicted: first.state == AdmittedState::Evicted,
            is_foreign: first.queue != self.preemptor.queue,
            order: Reverse(admitted.order(ids[0])),
            ids,
            queue: first.queue,
        };
        let cohort = tree
            .parent(first.queue)
            .map_or(0, |parent| tree.cohort_index(parent));
        if let Some(siblings) = &mut target_queues[cohort]
            && (target.share.is_borrowing || !target.is_foreign)
        {
            siblings.push(target);
        }
    }

    fn next_target_queue(&self, target_queues: &mut TargetQueues<'a>) -> Option<TargetQueue<'a>> {
        let tree = self.preemptor.tree;
        if tree.cohorts().len() == 0 {
            return target_queues[0].as_mut()?.pop();
        }
        self.descend(tree.root(), target_queues)
    }

    /// Goes down from a cohort, each time into the child with the highest share.
    fn descend(
        &self,
        cohort: NodeId,
        target_queues: &mut TargetQueues<'a>,
    ) -> Option<TargetQueue<'a>> {
        let (tree, own) = (self.preemptor.tree, self.preemptor.queue);
        loop {
            let children = tree.node(cohort).child_cohorts.iter().copied();
            let highest = children
                .filter(|child| target_queues[tree.cohort_index(*child)].is_some())
                .map(|child| (self.ledger.share(child), child))
                .filter(|(share, child)| {
                    share.is_borrowing || tree.ancestors(own).any(|ancestor| ancestor == *child)
                })
                .max();
            let queues = target_queues[tree.cohort_index(cohort)].as_mut()?;
            match highest {
                Some((share, child))
                    if queues.peek().is_none_or(|target| share >= target.share) =>
                {
                    if let Some(target) = self.descend(child, target_queues) {
                        return Some(target);
                    }
                    target_queues[tree.cohort_index(child)] = None;
                }
                _ => return queues.pop(),
            }
        }
    }
}
