//! The order in which one cycle processes its heads.

use std::cmp::Reverse;

use super::{Ledger, NodeId, Share, cycle::Head};
use crate::model::Gate;

/// An iterator over the indexes of a cycle's heads, like Kueue's `entryIterator`.
pub(super) enum HeadOrder {
    /// Sorted in reverse, so that the next is popped from the end.
    Classical(Vec<usize>),
    FairSharing(Tournament),
}

/// Each cohort sends its best head up to its parent. Processing a head changes only the shares
/// above it, so only those rounds are held again.
pub(super) struct Tournament {
    /// For each cohort, the heads of its own queues, last first.
    queues: Vec<Vec<Contender>>,
    /// For each cohort, its winner as its parent judges it. Absent until the round is held.
    winners: Vec<Option<Option<Contender>>>,
}

/// A head, judged by the child of a cohort that it came through. The least wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Contender {
    is_not_preemptor: bool,
    borrows: bool,
    share: Share,
    priority: Reverse<i64>,
    queued_at: i64,
    head: usize,
}

impl HeadOrder {
    pub fn new(heads: &[Head], ledger: &mut Ledger) -> Self {
        let tree = std::sync::Arc::clone(ledger.tree());
        if heads.len() > 1 && tree.config.preemption_strategies().is_some() {
            let mut queues = vec![Vec::new(); tree.cohorts().len()];
            for (index, head) in heads.iter().enumerate() {
                if let Some(cohort) = tree.parent(head.queue) {
                    let contender = Contender::new(heads, index, head.queue, ledger);
                    queues[tree.cohort_index(cohort)].push(contender);
                }
            }
            queues
                .iter_mut()
                .for_each(|contenders| contenders.sort_unstable_by(|a, b| b.cmp(a)));
            let winners = vec![None; queues.len()];
            return Self::FairSharing(Tournament { queues, winners });
        }
        let mut order = Vec::from_iter(0..heads.len());
        order.sort_unstable_by_key(|&index| {
            let head = &heads[index];
            let borrowing = head.nomination.assignment.borrowing;
            let own = (Reverse(head.priority), head.queued_at, index);
            Reverse((!head.goes_first, borrowing, own))
        });
        Self::Classical(order)
    }

    pub fn next(&mut self, heads: &[Head], ledger: &mut Ledger) -> Option<usize> {
        match self {
            Self::Classical(order) => order.pop(),
            Self::FairSharing(tournament) => tournament.next(heads, ledger),
        }
    }
}

impl Tournament {
    fn next(&mut self, heads: &[Head], ledger: &mut Ledger) -> Option<usize> {
        let winner = self.round(ledger.tree().root(), heads, ledger)?;
        let (tree, queue) = (ledger.tree(), heads[winner].queue);
        self.queues[tree.cohort_index(tree.parent(queue)?)].pop();
        for cohort in tree.ancestors(queue) {
            self.winners[tree.cohort_index(cohort)] = None;
        }
        Some(winner)
    }

    fn round(&mut self, cohort: NodeId, heads: &[Head], ledger: &mut Ledger) -> Option<usize> {
        let mut best = self.queues[ledger.tree().cohort_index(cohort)]
            .last()
            .copied();
        for at in 0..ledger.tree().node(cohort).child_cohorts.len() {
            let child = ledger.tree().node(cohort).child_cohorts[at];
            let index = ledger.tree().cohort_index(child);
            if self.winners[index].is_none() {
                let winner = self.round(child, heads, ledger);
                self.winners[index] =
                    Some(winner.map(|head| Contender::new(heads, head, child, ledger)));
            }
            best = best.into_iter().chain(self.winners[index].flatten()).min();
        }
        best.map(|contender| contender.head)
    }
}

impl Contender {
    fn new(heads: &[Head], index: usize, through: NodeId, ledger: &mut Ledger) -> Self {
        let head = &heads[index];
        let usage = &head.nomination.assignment.usage;
        ledger.add(usage);
        let tree = ledger.tree();
        let borrows = |&(account, amount): &(_, i64)| {
            amount > 0 && ledger.borrows_any(through, &[tree.flavor_resource(account)])
        };
        let contender = Self {
            is_not_preemptor: !head.goes_first,
            borrows: usage.iter().any(borrows)
                && tree.config.enabled(Gate::FairSharingPrioritizeNonBorrowing),
            share: ledger.share(through),
            priority: Reverse(head.priority),
            queued_at: head.queued_at,
            head: index,
        };
        ledger.remove(usage);
        contender
    }
}
