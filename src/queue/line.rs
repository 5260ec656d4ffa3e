//! One ClusterQueue's pending workloads, in order.
//!
//! Each LocalQueue is a *lane* with a tree of its own. Lanes with the same fair-sharing usage are
//! merged into a *tier*, and tiers follow each other by usage. Without fair sharing there is one
//! tier. With it, a lane usually has a tier to itself, so reordering it moves one pointer.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use itertools::Either;

use super::{
    Entry, Run, SortKey, Weigh,
    entry::Slot,
    run,
    tree::{Item, Tree},
};
use crate::model::Amounts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaneId(pub(super) u32);

/// A workload's place, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub in_cluster_queue: usize,
    pub in_local_queue: usize,
}

#[derive(Clone, Default)]
pub struct Line {
    tiers: Tree<UsageGroup>,
    lanes: imbl::OrdMap<LaneId, UsageGroup>,
    revision: u64,
}

/// Workloads that share a usage: a lane or a tier.
#[derive(Clone, Default)]
struct UsageGroup {
    usage: UsageBits,
    slots: Tree<Slot>,
}

/// The bits of a non-negative `f64`, which sort as the number does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct UsageBits(u64);

impl Item for UsageGroup {
    type Key = UsageBits;

    fn key(&self) -> &UsageBits {
        &self.usage
    }

    fn count(&self) -> usize {
        self.slots.count()
    }
}

/// Weighs slots and groups by their entries.
struct ByEntry<'a>(&'a dyn Weigh);

impl Weigh<Slot> for ByEntry<'_> {
    fn revision(&self) -> u64 {
        self.0.revision()
    }

    fn add(&self, slot: &Slot, total: &mut Amounts) {
        self.0.add(&slot.entry, total);
    }
}

impl Weigh<UsageGroup> for ByEntry<'_> {
    fn revision(&self) -> u64 {
        self.0.revision()
    }

    fn add(&self, group: &UsageGroup, total: &mut Amounts) {
        group.slots.add_requests(self, total);
    }
}

impl Line {
    pub fn len(&self) -> usize {
        self.tiers.count()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn lane_count(&self) -> usize {
        self.lanes.len()
    }

    pub fn lane_len(&self, lane: LaneId) -> usize {
        self.lanes.get(&lane).map_or(0, UsageGroup::count)
    }

    /// Equal only between lines with the same content.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn requests(&self, weigh: &dyn Weigh) -> Amounts {
        let mut total = Amounts::default();
        self.tiers.add_requests(&ByEntry(weigh), &mut total);
        total
    }

    pub fn lane_requests(&self, lane: LaneId, weigh: &dyn Weigh) -> Option<Amounts> {
        let mut total = Amounts::default();
        ByEntry(weigh).add(self.lanes.get(&lane)?, &mut total);
        Some(total)
    }

    /// A lane's fair-sharing usage, by which lanes are ordered. Zero without fair sharing.
    pub fn lane_usage(&self, lane: LaneId) -> Option<f64> {
        Some(f64::from_bits(self.lanes.get(&lane)?.usage.0))
    }

    /// The entries from `offset` on.
    pub fn entries(&self, offset: usize) -> impl Iterator<Item = &Arc<Entry>> {
        self.slots(offset).map(|slot| &slot.entry)
    }

    /// One lane's entries.
    pub fn lane(&self, lane: LaneId) -> Option<Run<'_>> {
        Some(Run::of_slots(&self.lanes.get(&lane)?.slots, lane))
    }

    pub fn lanes(&self) -> impl Iterator<Item = Run<'_>> {
        let lanes = self.lanes.iter();
        lanes.map(|(id, lane)| Run::of_slots(&lane.slots, *id))
    }

    /// The entries of some runs of its lanes, in the line's order, from the `offset`th of them on.
    pub fn merge<'a>(
        &'a self,
        runs: Vec<Run<'a>>,
        offset: usize,
    ) -> impl Iterator<Item = &'a Arc<Entry>> {
        let usage = |lane| self.lanes.get(&lane).map_or(0, |lane| lane.usage.0);
        run::merge(runs, usage, offset)
    }

    /// Whether all its entries have the same usage, as they do without fair sharing.
    pub fn has_one_usage(&self) -> bool {
        self.tiers.iter().nth(1).is_none()
    }

    /// The entries of some runs, or else of the whole line, that come after a key. They are merged
    /// as if all had one usage.
    pub fn entries_after<'a>(
        &'a self,
        runs: Option<Vec<Run<'a>>>,
        key: &SortKey,
    ) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a> {
        let runs = match runs {
            Some(runs) => runs,
            None if self.has_one_usage() => {
                let is_passed = |slot: &Slot| !slot.entry.is_after(key);
                let tier = self.tiers.iter().next();
                let offset = tier.map_or(0, |tier| tier.slots.partition_point(is_passed));
                return Either::Left(self.entries(offset));
            }
            None => self.lanes().collect(),
        };
        let rest: Vec<_> = runs.into_iter().map(|run| run.after(key)).collect();
        Either::Right(run::merge(rest, |_| 0, 0))
    }

    /// The line from `offset` on, with positions.
    pub fn page(&self, offset: usize) -> impl Iterator<Item = (&Entry, Position)> {
        // A lane is searched once: its later rows follow on from its first.
        let mut next_in_lane = foldhash::HashMap::with_capacity_and_hasher(64, Default::default());
        self.slots(offset).enumerate().map(move |(index, slot)| {
            let next = next_in_lane
                .entry(slot.lane)
                .or_insert_with(|| self.rank_in_lane(slot));
            let position = Position {
                in_cluster_queue: offset + index,
                in_local_queue: *next,
            };
            *next += 1;
            (&*slot.entry, position)
        })
    }

    /// One lane from its `offset`th entry on, with positions.
    pub fn lane_page(
        &self,
        lane: LaneId,
        offset: usize,
    ) -> impl Iterator<Item = (&Entry, Position)> {
        self.lanes.get(&lane).into_iter().flat_map(move |lane| {
            let (before, tier) = self.tiers.find(&lane.usage);
            lane.slots
                .seek(offset)
                .0
                .enumerate()
                .map(move |(index, slot)| {
                    let in_cluster_queue = before + tier.map_or(0, |tier| tier.slots.find(slot).0);
                    (
                        &*slot.entry,
                        Position {
                            in_cluster_queue,
                            in_local_queue: offset + index,
                        },
                    )
                })
        })
    }

    /// Where an entry stands, or would stand if it were inserted.
    pub fn position(&self, entry: &Arc<Entry>) -> Option<Position> {
        let slot = Slot::of(entry)?;
        let lane = self.lanes.get(&slot.lane)?;
        let (before, tier) = self.tiers.find(&lane.usage);
        Some(Position {
            in_cluster_queue: before + tier.map_or(0, |tier| tier.slots.find(&slot).0),
            in_local_queue: lane.slots.find(&slot).0,
        })
    }

    /// What the entries before this one request.
    pub fn requests_ahead(&self, entry: &Arc<Entry>, weigh: &dyn Weigh) -> Amounts {
        let weigh = ByEntry(weigh);
        let mut total = Amounts::default();
        if let Some(slot) = Slot::of(entry)
            && let Some(lane) = self.lanes.get(&slot.lane)
        {
            self.tiers
                .add_requests_before(&lane.usage, &weigh, &mut total);
            if let (_, Some(tier)) = self.tiers.find(&lane.usage) {
                tier.slots.add_requests_before(&slot, &weigh, &mut total);
            }
        }
        total
    }

    fn slots(&self, offset: usize) -> impl Iterator<Item = &Slot> {
        let (tiers, mut within) = self.tiers.seek(offset);
        tiers.flat_map(move |tier| tier.slots.seek(std::mem::take(&mut within)).0)
    }

    fn rank_in_lane(&self, slot: &Slot) -> usize {
        self.lanes
            .get(&slot.lane)
            .map_or(0, |lane| lane.slots.find(slot).0)
    }
}

impl Line {
    pub(super) fn open_lane(&mut self, lane: LaneId) {
        self.lanes.insert(lane, UsageGroup::default());
    }

    /// The lane must be empty.
    pub(super) fn close_lane(&mut self, lane: LaneId) {
        self.lanes.remove(&lane);
    }

    pub(super) fn insert(&mut self, slot: Slot) {
        let Some(lane) = self.lanes.get_mut(&slot.lane) else {
            return;
        };
        lane.slots.insert(slot.clone());
        let usage = lane.usage;
        self.edit_tier(usage, |tier| tier.insert(slot));
    }

    pub(super) fn remove(&mut self, slot: &Slot) {
        let Some(lane) = self.lanes.get_mut(&slot.lane) else {
            return;
        };
        lane.slots.remove(slot);
        let usage = lane.usage;
        self.edit_tier(usage, |tier| tier.remove(slot));
    }

    pub(super) fn set_usage(&mut self, lane: LaneId, usage: f64) {
        let usage = UsageBits(if usage > 0.0 { usage.to_bits() } else { 0 });
        if self.lanes.get(&lane).is_none_or(|lane| lane.usage == usage) {
            return;
        }
        let lane = &mut self.lanes[&lane];
        let (old, slots) = (
            std::mem::replace(&mut lane.usage, usage),
            lane.slots.clone(),
        );
        self.edit_tier(old, |tier| {
            if tier.count() == slots.count() {
                *tier = Tree::default();
            } else {
                slots.iter().for_each(|slot| tier.remove(slot));
            }
        });
        self.edit_tier(usage, |tier| {
            let mut smaller = slots;
            if tier.count() < smaller.count() {
                std::mem::swap(tier, &mut smaller);
            }
            smaller.iter().for_each(|slot| tier.insert(slot.clone()));
        });
    }

    fn edit_tier(&mut self, usage: UsageBits, change: impl FnOnce(&mut Tree<Slot>)) {
        static REVISIONS: AtomicU64 = AtomicU64::new(1);
        self.revision = REVISIONS.fetch_add(1, Relaxed);
        self.tiers.edit(&usage, |tier| {
            let mut tier = tier.unwrap_or_else(|| UsageGroup {
                usage,
                ..UsageGroup::default()
            });
            change(&mut tier.slots);
            (tier.count() > 0).then_some(tier)
        });
    }
}
