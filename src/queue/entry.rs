//! A workload as the manager files it, and Kueue's order among them.

use std::{cmp::Ordering, hash::Hash, mem::discriminant, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Demand, Lane, LaneId, tree::Item};
use crate::model::{Config, Event, Gate, Name, Workload};

/// A workload that has not finished.
pub struct Entry {
    pub workload: Workload,
    pub demand: Arc<Demand>,
    /// Stays the same while the workload exists, and differs between workloads.
    pub serial: u32,
    /// Present while Kueue lists it as pending.
    pub(super) queued: Option<(Lane, Order)>,
    /// Kueue drops a workload whose eviction starts a backoff, until its next write or retry.
    pub(super) awaits_requeue: bool,
}

impl Entry {
    /// Where it is queued, if it is.
    pub fn lane(&self) -> Option<&Lane> {
        self.queued.as_ref().map(|(lane, _)| lane)
    }

    /// Absent unless it is queued.
    pub fn sort_key(&self) -> Option<SortKey> {
        let meta = &self.workload.meta;
        Some(SortKey {
            order: self.queued.as_ref()?.1,
            uid: meta.uid.clone(),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
        })
    }

    /// Whether it is queued, and comes after a place among the workloads of one usage.
    pub(super) fn is_after(&self, key: &SortKey) -> bool {
        self.list_key() > (Some(key.order), [&*key.uid, &key.namespace, &key.name])
    }

    /// Orders queued workloads of one usage as their line does, and the others by namespace,
    /// LocalQueue and name.
    pub(super) fn list_key(&self) -> (Option<Order>, [&str; 3]) {
        let Workload { meta, queue, .. } = &self.workload;
        match &self.queued {
            // Copy-and-pasted manifests share a UID, and must still both be listed.
            Some((_, order)) => (Some(*order), [&meta.uid, &meta.namespace, &meta.name]),
            None => (None, [&meta.namespace, queue, &meta.name]),
        }
    }

    /// Workloads of one lane and class differ to the scheduler only in their age, and are in
    /// order of it. Absent for one whose own history matters, such as a backoff.
    pub fn class(&self) -> Option<impl Hash> {
        let (workload, (_, order)) = (&self.workload, self.queued.as_ref()?);
        let status = workload.status();
        let created = workload.meta.created.map(|time| time.as_millisecond());
        let has_history = self.is_sticky()
            || workload.is_preempting()
            || order.queued_at_millis != created.unwrap_or(i64::MAX)
            || status.replaces.is_some()
            || status.not_requeued.is_some()
            || status.requeue_at.is_some()
            || !status.open_checks.is_empty();
        if has_history {
            return None;
        }
        let denial = workload.denial_kind().as_ref().map(discriminant);
        Some((self.demand.id, order.precedence, denial))
    }

    /// Its priority with any boost.
    pub fn effective_priority(&self, config: &Config) -> i64 {
        -Order::of(&self.workload, config).precedence
    }

    /// The time by which Kueue orders workloads of one priority, in Unix milliseconds.
    pub fn queue_order_millis(&self, config: &Config) -> i64 {
        Order::of(&self.workload, config).queued_at_millis
    }

    /// Whether it stands for a workload that has not been created.
    pub fn is_preview(&self) -> bool {
        self.serial == 0
    }

    /// Whether it keeps the head of its queue while the workloads that it preempts stop.
    pub fn is_sticky(&self) -> bool {
        self.queued
            .as_ref()
            .is_some_and(|(_, order)| order.precedence == Order::STICKY)
    }
}

/// Entries are immutable, so identity is enough to tell two snapshots' entries apart.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The sort key within one fair-sharing usage: smaller comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Order {
    /// The negated effective priority.
    precedence: i64,
    queued_at_millis: i64,
}

impl Order {
    const STICKY: i64 = i64::MIN;

    pub fn of(workload: &Workload, config: &Config) -> Self {
        let status = workload.status();
        let boost = if config.enabled(Gate::PriorityBoost) {
            status.priority_boost
        } else {
            0
        };
        let millis = |event: &Event| Some(event.at?.as_millisecond());

        let evicted = status
            .evicted
            .as_ref()
            .filter(|event| match event.reason.as_str() {
                "PodsReadyTimeout" => !config.requeues_by_creation(),
                reason => reason == "AdmissionCheck",
            });
        let reclaimed = status.preempted.as_ref().filter(|event| {
            event.reason == "InCohortReclaimWhileBorrowing"
                && !config.enabled(Gate::PrioritySortingWithinCohort)
        });
        let queued_at = evicted
            .and_then(millis)
            .or_else(|| Some(millis(reclaimed?)? + 1))
            .or_else(|| Some(workload.meta.created?.as_millisecond()));
        Self {
            precedence: -(i64::from(workload.priority()) + i64::from(boost)),
            // A manifest that was never submitted would be the newest.
            queued_at_millis: queued_at.unwrap_or(i64::MAX),
        }
    }

    pub fn sticky(self) -> Self {
        Self {
            precedence: Self::STICKY,
            ..self
        }
    }
}

/// A place among the workloads of one fair-sharing usage, which is the same in every process.
#[derive(Serialize, Deserialize)]
pub struct SortKey {
    order: Order,
    uid: Box<str>,
    namespace: Name,
    name: Name,
}

/// An entry in a tree. The key is copied in, so that a search rarely follows the pointer.
#[derive(Clone)]
pub(super) struct Slot {
    order: Order,
    uid_prefix: u32,
    pub lane: LaneId,
    pub entry: Arc<Entry>,
}

impl Slot {
    pub fn of(entry: &Arc<Entry>) -> Option<Self> {
        let (lane, order) = entry.queued.as_ref()?;
        let mut prefix = [0; 4];
        for (to, byte) in prefix.iter_mut().zip(entry.workload.meta.uid.bytes()) {
            *to = byte;
        }
        let uid_prefix = u32::from_be_bytes(prefix);
        Some(Self {
            order: *order,
            uid_prefix,
            lane: lane.id,
            entry: Arc::clone(entry),
        })
    }

    #[cold]
    fn break_tie(&self, other: &Self) -> Ordering {
        self.entry.list_key().cmp(&other.entry.list_key())
    }
}

impl Ord for Slot {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.order, self.uid_prefix).cmp(&(other.order, other.uid_prefix)) {
            Ordering::Equal if !Arc::ptr_eq(&self.entry, &other.entry) => self.break_tie(other),
            order => order,
        }
    }
}

impl PartialOrd for Slot {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Slot {}

impl Item for Slot {
    type Key = Self;

    fn key(&self) -> &Self {
        self
    }

    fn count(&self) -> usize {
        1
    }
}
