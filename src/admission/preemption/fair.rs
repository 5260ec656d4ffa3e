//! Preemption with fair sharing: from whichever side has the highest share.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{PreemptionReason, Search};
use crate::{
    admission::{
        AdmittedId, NodeId, Share,
        admitted::{CandidateOrder, State},
    },
    model::{Gate, PreemptionStrategy},
};

/// The candidates that are left in one queue. The greatest is visited first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source<'a> {
    share: Share,
    is_evicted: bool,
    is_foreign: bool,
    order: Reverse<CandidateOrder>,
    ids: &'a [AdmittedId],
    queue: NodeId,
}

/// The sources directly below each cohort. Absent for a cohort with nothing left below it.
type Sources<'a> = Vec<Option<BinaryHeap<Source<'a>>>>;

impl<'a> Search<'a> {
    pub(super) fn fair(&mut self, strategies: &[PreemptionStrategy]) -> bool {
        let (tree, own) = (self.preemptor.tree, self.preemptor.queue);
        let reclaims = self.preemptor.reclaims();
        let is_open = |queue: &NodeId| *queue == own || (reclaims && self.is_borrowing(*queue));
        let queues = tree.queues().filter(is_open);
        let candidates: Vec<_> = queues.filter_map(|queue| self.candidates(queue)).collect();
        if candidates.is_empty() {
            return false;
        }

        // Shares are measured as if the preemptor had been admitted.
        self.ledger.add(self.usage);
        let mut set_aside = Vec::new();
        let is_enough = self.first_strategy(strategies[0], candidates, &mut set_aside)
            || (strategies.len() > 1 && self.second_strategy(set_aside));
        self.ledger.remove(self.usage);
        if is_enough {
            self.fill_back(true);
        }
        is_enough
    }

    /// Leaves in `set_aside` the first candidate of each queue that the strategy protected.
    fn first_strategy(
        &mut self,
        strategy: PreemptionStrategy,
        candidates: Vec<&'a [AdmittedId]>,
        set_aside: &mut Vec<&'a [AdmittedId]>,
    ) -> bool {
        let (tree, own) = (self.preemptor.tree, self.preemptor.queue);
        let is_within_nominal =
            tree.config.enabled(Gate::FairSharingPreemptWithinNominal) && !self.is_borrowing(own);
        let mut is_set_aside = vec![false; tree.queues().len()];
        let mut sources = self.sources(candidates);
        while let Some(Source { ids, queue, .. }) = self.next_source(&mut sources) {
            let (victim, reason) = if queue == own {
                (Some(ids), PreemptionReason::InClusterQueue)
            } else if is_within_nominal {
                (Some(ids), PreemptionReason::InCohortReclamation)
            } else {
                let victim = self.first_to_pass(strategy, queue, ids);
                let is_first = victim.is_some_and(|victim| victim.len() == ids.len());
                if !is_first && !std::mem::replace(&mut is_set_aside[queue.0], true) {
                    set_aside.push(&ids[..1]);
                }
                (victim, PreemptionReason::InCohortFairSharing)
            };
            let Some(ids) = victim else { continue };
            self.preempt(ids[0], reason);
            if self.fits_as_charged() {
                return true;
            }
            if let Some(rest) = self.next_candidate(&ids[1..]) {
                self.offer(&mut sources, rest);
            }
        }
        false
    }

    /// It is always `LessThanInitialShare`, and takes one workload from a queue at most.
    fn second_strategy(&mut self, candidates: Vec<&'a [AdmittedId]>) -> bool {
        let mut sources = self.sources(candidates);
        while let Some(Source { ids, queue, .. }) = self.next_source(&mut sources) {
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

    fn sources(&self, candidates: Vec<&'a [AdmittedId]>) -> Sources<'a> {
        // A queue in no cohort takes the place that its cohort would have.
        let count = self.preemptor.tree.cohorts().len().max(1);
        let mut sources = (0..count).map(|_| Some(BinaryHeap::new())).collect();
        for ids in candidates {
            self.offer(&mut sources, ids);
        }
        sources
    }

    /// Adds a queue's candidates, unless it is another's that has stopped borrowing.
    fn offer(&self, sources: &mut Sources<'a>, ids: &'a [AdmittedId]) {
        let (tree, admitted) = (self.preemptor.tree, self.preemptor.admitted);
        let first = &admitted[ids[0]];
        let source = Source {
            share: self.ledger.share(first.queue),
            is_evicted: first.state == State::Evicted,
            is_foreign: first.queue != self.preemptor.queue,
            order: Reverse(admitted.order(ids[0])),
            ids,
            queue: first.queue,
        };
        let cohort = tree
            .parent(first.queue)
            .map_or(0, |it| tree.cohort_index(it));
        if let Some(siblings) = &mut sources[cohort]
            && (source.share.is_borrowing || !source.is_foreign)
        {
            siblings.push(source);
        }
    }

    fn next_source(&self, sources: &mut Sources<'a>) -> Option<Source<'a>> {
        let tree = self.preemptor.tree;
        if tree.cohorts().len() == 0 {
            return sources[0].as_mut()?.pop();
        }
        self.descend(tree.root(), sources)
    }

    /// Goes down from a cohort, each time into the child with the highest share.
    fn descend(&self, cohort: NodeId, sources: &mut Sources<'a>) -> Option<Source<'a>> {
        let (tree, own) = (self.preemptor.tree, self.preemptor.queue);
        loop {
            let children = tree.node(cohort).child_cohorts.iter().copied();
            let highest = children
                .filter(|child| sources[tree.cohort_index(*child)].is_some())
                .map(|child| (self.ledger.share(child), child))
                .filter(|(share, child)| {
                    share.is_borrowing || tree.ancestors(own).any(|it| it == *child)
                })
                .max();
            let queues = sources[tree.cohort_index(cohort)].as_mut()?;
            match highest {
                Some((share, child)) if queues.peek().is_none_or(|it| share >= it.share) => {
                    if let Some(source) = self.descend(child, sources) {
                        return Some(source);
                    }
                    sources[tree.cohort_index(child)] = None;
                }
                _ => return queues.pop(),
            }
        }
    }
}
