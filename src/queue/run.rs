//! Sorted runs of a lane's workloads, and merging them into the order of their line.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range, sync::Arc};

use itertools::{Either, Itertools};

use super::{Entry, LaneId, SortKey, entry::Slot, index::Posting, tree::Tree};

/// Some workloads of one lane, in its order: all of them, or a range of an [`Index`](super::Index).
#[derive(Clone)]
pub struct Run<'a> {
    pub lane: LaneId,
    source: Either<&'a Tree<Slot>, &'a Tree<Posting>>,
    ranks: Range<usize>,
}

impl<'a> Run<'a> {
    pub(super) fn of_slots(tree: &'a Tree<Slot>, lane: LaneId) -> Self {
        Self {
            lane,
            source: Either::Left(tree),
            ranks: 0..tree.count(),
        }
    }

    pub(super) fn of_postings(tree: &'a Tree<Posting>, lane: LaneId, ranks: Range<usize>) -> Self {
        Self {
            lane,
            source: Either::Right(tree),
            ranks,
        }
    }

    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    /// Where it lies in its tree, by which it can be found again in the same snapshot.
    pub fn ranks(&self) -> Range<usize> {
        self.ranks.clone()
    }

    pub fn get(&self, index: usize) -> Option<&'a Arc<Entry>> {
        let rank = self.ranks().nth(index)?;
        match self.source {
            Either::Left(slots) => Some(&slots.get(rank)?.entry),
            Either::Right(postings) => Some(&postings.get(rank)?.entry),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a> {
        self.source.map_either(
            |slots| slots.range(self.ranks()).map(|slot| &slot.entry),
            |postings| postings.range(self.ranks()).map(|posting| &posting.entry),
        )
    }

    /// Takes the first `count` off the front.
    pub fn split_front(&mut self, count: usize) -> Self {
        let mut front = self.clone();
        self.ranks.start += count.min(self.len());
        front.ranks.end = self.ranks.start;
        front
    }

    /// As [`slice::partition_point`].
    pub fn partition_point(&self, is_before: impl Fn(&'a Arc<Entry>) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle).is_some_and(&is_before) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// The part that comes after a key.
    pub fn after(mut self, key: &SortKey) -> Self {
        self.split_front(self.partition_point(|entry| !entry.is_after(key)));
        self
    }
}

/// The entries of some runs from the `offset`th on, ordered by their lanes' `usage` and then as
/// within a lane. Runs may overlap only if the offset is 0.
pub fn merge<'a>(
    runs: impl IntoIterator<Item = Run<'a>>,
    usage: impl Fn(LaneId) -> u64,
    offset: usize,
) -> impl Iterator<Item = &'a Arc<Entry>> {
    let runs = runs.into_iter().filter(|run| !run.is_empty());
    let mut runs = runs.map(|run| (usage(run.lane), run)).collect_vec();
    let left = skip(&mut runs, offset);
    let keyed = runs
        .into_iter()
        .map(|(usage, run)| run.entries().map(move |entry| (usage, entry)));
    keyed
        .kmerge_by(|a, b| (a.0, a.1.list_key()) < (b.0, b.1.list_key()))
        .map(|(_, entry)| entry)
        .dedup()
        .skip(left)
}

/// Drops most of the first `count` entries without visiting them, and returns how many are left.
///
/// Of k runs, take the one whose `step`th entry comes first. Fewer than `step` of each other run
/// can come before that entry, so it is among the first k × `step` of all.
fn skip(runs: &mut [(u64, Run<'_>)], mut count: usize) -> usize {
    let width = runs.len().max(1);
    while let step @ 2.. = count / (2 * width) {
        let reach = |runs: &[(u64, Run<'_>)], at: usize| runs[at].1.len().min(step);
        let mut ends = BinaryHeap::with_capacity(width);
        let mut unranked = 0..runs.len();
        while count >= width * step {
            for at in unranked {
                let (usage, run) = &runs[at];
                let last = reach(runs, at)
                    .checked_sub(1)
                    .and_then(|last| run.get(last));
                ends.extend(last.map(|last| Reverse((*usage, last.list_key(), at))));
            }
            let Some(Reverse((.., at))) = ends.pop() else {
                return 0;
            };
            count -= runs[at].1.split_front(step).len();
            unranked = at..at + 1;
        }
    }
    count
}
