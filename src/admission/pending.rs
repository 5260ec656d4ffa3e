//! One ClusterQueue's pending workloads, as the scheduler takes its heads from them.
//!
//! When a head does not fit, Kueue marks it and all equivalent workloads as inadmissible ("parks"
//! them), and tries none of them again until something changes. So workloads are kept by
//! equivalence class, and only the first of each class is ever looked at.

use std::{
    cmp::{Ordering, Reverse},
    collections::BinaryHeap,
    sync::Arc,
};

use super::{FlavorAssignment, QuotaRequest};
use crate::{
    model::{Config, Denial},
    queue::{Entry, LaneId},
};

/// A workload with the fields that order it, like Kueue's `workload.Info`.
#[derive(Clone)]
pub struct WorkloadInfo {
    pub entry: Arc<Entry>,
    /// Tells it from the scheduler's other workloads, and breaks the last ties.
    pub id: u32,
    /// With any boost.
    pub priority: i64,
    /// In milliseconds since the epoch.
    pub queued_at: i64,
    /// The first bytes of its UID.
    pub(super) uid: u64,
    /// Present under admission fair sharing.
    pub(super) lane: Option<LaneId>,
    /// Whether it keeps the head of a BestEffortFIFO queue, having begun to preempt.
    pub(super) is_sticky: bool,
    /// Whether the rest of its [class](Entry::class) is yet to be loaded.
    pub(super) has_followers: bool,
}

/// An equivalence class: workloads of one queue that the scheduler treats alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassId(pub(super) usize);

impl ClassId {
    pub fn index(self) -> usize {
        self.0
    }
}

/// Why Kueue does not admit a class, whatever quota is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    InvalidRequests,
    FailedCheck,
    /// We do not know what it asks for.
    Oversized,
    /// Kueue has said so of one of them, for a cause that the model leaves out.
    Reported,
    /// Kueue found no room in the topology. Some is assumed once as much as it needs is released.
    Topology,
}

#[derive(Clone)]
pub(super) struct Class {
    pub request: Arc<QuotaRequest>,
    pub refusal: Option<Refusal>,
    /// What Kueue said, if that is the refusal.
    pub denial: Option<Arc<Denial>>,
    pub last_attempt: Option<LastAttempt>,
    /// Those that were loaded, in order, and how many of them have left.
    loaded: Arc<Vec<WorkloadInfo>>,
    taken: usize,
    added: BinaryHeap<Reverse<WorkloadInfo>>,
    /// The queue's `requeue_count` when it was parked. It stays parked until that count grows.
    parked_in: Option<u32>,
}

/// Where a head's scans of flavors stopped.
#[derive(Clone)]
pub(super) struct LastAttempt {
    pub workload: u32,
    pub picks: Vec<FlavorAssignment>,
    pub cycle: u64,
    pub generation: u64,
}

/// A place in the queue: the LocalQueue's usage, then the workload's own order.
type Rank = (u64, WorkloadOrder);
type WorkloadOrder = (bool, Reverse<i64>, i64, u64, u32);

#[derive(Clone, Default)]
pub(super) struct PendingQueue {
    pub classes: Vec<Class>,
    /// The classes that have members, by the rank of their first.
    order: Vec<(Rank, ClassId)>,
    /// How many classes at the front of `order` are parked.
    parked: usize,
    requeue_count: u32,
    /// The last workload to begin preempting, while it is here.
    preemptor: Option<(ClassId, u32)>,
    /// Grows whenever the queue loses an admitted workload.
    pub generation: u64,
    /// The id of the first workload in the line. Those of the others follow by position.
    pub first_id: u32,
    /// The position at which the line was cut, or else its length.
    pub loaded_len: usize,
    /// Each lane's usage, as bits that sort as the number does. Sorted by lane.
    usage: Vec<(LaneId, u64)>,
}

impl WorkloadInfo {
    /// `lane` is for a queue under admission fair sharing.
    pub fn new(entry: &Arc<Entry>, lane: Option<LaneId>, config: &Config) -> Self {
        let mut uid = [0; 8];
        let bytes = entry.workload.meta.uid.bytes();
        uid.iter_mut().zip(bytes).for_each(|(to, byte)| *to = byte);
        Self {
            entry: Arc::clone(entry),
            id: 0,
            priority: entry.effective_priority(config),
            queued_at: entry.queue_order_millis(config),
            uid: u64::from_be_bytes(uid),
            lane,
            is_sticky: false,
            has_followers: false,
        }
    }

    fn order(&self) -> WorkloadOrder {
        let priority = Reverse(self.priority);
        (!self.is_sticky, priority, self.queued_at, self.uid, self.id)
    }
}

impl Ord for WorkloadInfo {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order().cmp(&other.order())
    }
}

impl PartialOrd for WorkloadInfo {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for WorkloadInfo {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for WorkloadInfo {}

impl Class {
    pub fn new(request: Arc<QuotaRequest>, refusal: Option<Refusal>) -> Self {
        Self {
            request,
            refusal,
            denial: None,
            last_attempt: None,
            loaded: Arc::default(),
            taken: 0,
            added: BinaryHeap::new(),
            parked_in: None,
        }
    }

    pub fn first(&self) -> Option<&WorkloadInfo> {
        let added = self.added.peek().map(|added| &added.0);
        self.loaded.get(self.taken).into_iter().chain(added).min()
    }

    fn pop(&mut self) -> Option<WorkloadInfo> {
        let loaded = self.loaded.get(self.taken);
        let added = self.added.peek().map(|added| &added.0);
        if let Some(loaded) = loaded.filter(|first| added.is_none_or(|added| *first < added)) {
            self.taken += 1;
            return Some(loaded.clone());
        }
        self.added.pop().map(|added| added.0)
    }
}

impl PendingQueue {
    /// The class of the first workload that is not parked.
    pub fn head(&self) -> Option<ClassId> {
        self.order.get(self.parked).map(|(_, class)| *class)
    }

    pub fn class(&self, class: ClassId) -> &Class {
        &self.classes[class.0]
    }

    pub fn class_mut(&mut self, class: ClassId) -> &mut Class {
        &mut self.classes[class.0]
    }

    pub fn is_preemptor(&self, workload: &WorkloadInfo) -> bool {
        self.preemptor.is_some_and(|(_, id)| id == workload.id)
    }

    pub fn usage_of(&self, workload: &WorkloadInfo) -> u64 {
        let find = |lane| self.usage.binary_search_by_key(&lane, |usage| usage.0).ok();
        workload
            .lane
            .and_then(find)
            .map_or(0, |at| self.usage[at].1)
    }

    pub fn precedes(&self, workload: &WorkloadInfo, other: &WorkloadInfo) -> bool {
        (self.usage_of(workload), workload) < (self.usage_of(other), other)
    }

    /// Adds a workload that comes after all of its class. [`sort`](Self::sort) must follow.
    pub fn append(&mut self, class: ClassId, workload: WorkloadInfo) {
        Arc::make_mut(&mut self.class_mut(class).loaded).push(workload);
    }

    /// Puts the classes in order, with the lanes' usages, which come in order.
    pub fn sort(&mut self, usage: impl IntoIterator<Item = (LaneId, f64)>) {
        self.usage = usage
            .into_iter()
            .map(|(lane, usage)| (lane, usage.to_bits()))
            .collect();
        let classes = (0..self.classes.len()).map(ClassId);
        self.order = classes
            .filter_map(|class| Some((self.rank(class)?, class)))
            .collect();
        self.order.sort_unstable_by_key(|(rank, _)| *rank);
        self.parked = 0;
        self.skip_parked();
    }

    /// It is parked at once if its equivalent workloads are.
    pub fn push(&mut self, class: ClassId, workload: WorkloadInfo) {
        self.edit(class, |class| class.added.push(Reverse(workload)));
    }

    pub fn pop(&mut self, class: ClassId) -> Option<WorkloadInfo> {
        let mut workload = self.edit(class, Class::pop)?;
        self.preemptor.take_if(|(_, id)| *id == workload.id);
        workload.is_sticky = false;
        Some(workload)
    }

    /// Takes out a workload that may be anywhere in its class.
    pub fn withdraw(&mut self, class: ClassId, entry: &Arc<Entry>) {
        self.edit(class, |class| {
            class.added.retain(|added| added.0.entry != *entry);
            let mut left = class.loaded[class.taken..].iter();
            match left.position(|loaded| loaded.entry == *entry) {
                Some(0) => class.taken += 1,
                Some(at) => drop(Arc::make_mut(&mut class.loaded).remove(class.taken + at)),
                None => {}
            }
        });
    }

    pub fn park(&mut self, class: ClassId) {
        let requeue_count = self.requeue_count;
        let class = self.class_mut(class);
        (class.parked_in, class.last_attempt) = (Some(requeue_count), None);
        self.skip_parked();
    }

    pub fn requeue_inadmissible(&mut self) {
        self.requeue_count += 1;
        self.parked = 0;
    }

    /// Makes a class's first workload the preemptor, and tells whether it was not already.
    pub fn set_preemptor(&mut self, class: ClassId, is_sticky: bool) -> bool {
        let Some(id) = self.class(class).first().map(|first| first.id) else {
            return false;
        };
        let earlier = self.preemptor.replace((class, id));
        if earlier == self.preemptor {
            return false;
        }
        if is_sticky {
            if let Some((earlier, _)) = earlier {
                self.set_sticky(earlier, false);
            }
            self.set_sticky(class, true);
        }
        true
    }

    fn set_sticky(&mut self, class: ClassId, is_sticky: bool) {
        self.edit(class, |class| {
            let first = class.pop().map(|first| WorkloadInfo { is_sticky, ..first });
            class.added.extend(first.map(Reverse));
        });
    }

    fn rank(&self, class: ClassId) -> Option<Rank> {
        let first = self.class(class).first()?;
        Some((self.usage_of(first), first.order()))
    }

    /// Changes a class's members, and keeps `order` in step.
    fn edit<R>(&mut self, class: ClassId, change: impl FnOnce(&mut Class) -> R) -> R {
        let before = self.rank(class);
        let result = change(self.class_mut(class));
        let after = self.rank(class);
        if before == after {
            return result;
        }
        if let Some(rank) = before {
            let at = self.order.partition_point(|entry| entry.0 < rank);
            self.order.remove(at);
            self.parked -= usize::from(at < self.parked);
        }
        if let Some(rank) = after {
            let at = self.order.partition_point(|entry| entry.0 < rank);
            self.order.insert(at, (rank, class));
            self.parked = self.parked.min(at);
        }
        self.skip_parked();
        result
    }

    fn skip_parked(&mut self) {
        let is_parked =
            |class: ClassId| self.classes[class.0].parked_in == Some(self.requeue_count);
        let rest = self.order[self.parked..].iter();
        self.parked += rest.take_while(|(_, class)| is_parked(*class)).count();
    }
}
