//! The reasons of whole queues, at a cost that grows with their classes and not their length.
//!
//! The scheduler treats the workloads of a [class](Entry::class) alike, and takes them in order.
//! So after the few that it gets to, a class's reason changes at most once: where its workloads
//! begin to stand behind a head that stays. A binary search finds that place.

use std::{
    collections::BTreeMap,
    hash::Hash,
    ops::Range,
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;

use super::Diagnosis;
use crate::{
    explain::{Explainer, Memo, report::Reason},
    model::Name,
    queue::{Entry, LaneId, Run},
};

/// What workloads are counted and selected by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReasonKey {
    pub reason: Reason,
    pub needs_action: bool,
}

/// The queued workloads of a LocalQueue or a ClusterQueue, by reason.
#[derive(Default)]
pub struct QueuedReasons {
    pub groups: BTreeMap<ReasonKey, ReasonGroup>,
    /// When the oldest was created.
    pub oldest: Option<Timestamp>,
    /// Whether some were judged without all the workloads ahead of them.
    pub is_approximate: bool,
}

#[derive(Default)]
pub struct ReasonGroup {
    pub len: usize,
    /// The arguments of [`Index::part_of_class`](crate::queue::Index::part_of_class).
    pub runs: Vec<(LaneId, Range<usize>)>,
}

/// How many of a namespace's workloads wait outside any line.
#[derive(Default)]
pub struct UnqueuedReasons {
    /// By the name that they give.
    pub by_local_queue: BTreeMap<Name, ReasonCounts>,
    /// Under `None` if theirs does not exist.
    by_cluster_queue: BTreeMap<Option<Name>, ReasonCounts>,
}

pub type ReasonCounts = BTreeMap<ReasonKey, usize>;

#[derive(Default)]
pub(in crate::explain) struct ReasonCache {
    lanes: OncePerKey<LaneId, QueuedReasons>,
    lines: OncePerKey<Name, QueuedReasons>,
    unqueued: OncePerKey<Name, UnqueuedReasons>,
    unqueued_by_queue: OnceLock<BTreeMap<Option<Name>, ReasonCounts>>,
}

type OncePerKey<K, V> = Memo<K, Arc<OnceLock<Arc<V>>>>;

impl Explainer {
    /// Absent if the workload has started.
    pub fn reason(&self, entry: &Arc<Entry>) -> Option<ReasonKey> {
        Some(self.key_of(entry, &self.causes().find(entry)?))
    }

    pub fn reasons_of_lane(&self, lane: LaneId) -> Arc<QueuedReasons> {
        once(&self.reasons.lanes, lane, || {
            let mut reasons = QueuedReasons::default();
            for class in self.queues.index.classes(lane) {
                self.add_class(class, &mut reasons);
            }
            reasons
        })
    }

    pub fn reasons_of_line(&self, cluster_queue: &Name) -> Arc<QueuedReasons> {
        once(&self.reasons.lines, cluster_queue.clone(), || {
            let mut reasons = QueuedReasons::default();
            let lanes = self.queues.cluster_queue(cluster_queue).line.lanes();
            for class in lanes.flat_map(|lane| self.queues.index.classes(lane.lane)) {
                self.add_class(class, &mut reasons);
            }
            reasons
        })
    }

    /// The first call costs a pass over the namespace's running and unqueued workloads.
    pub fn reasons_of_unqueued(&self, namespace: &Name) -> Arc<UnqueuedReasons> {
        once(&self.reasons.unqueued, namespace.clone(), || {
            let mut reasons = UnqueuedReasons::default();
            for ((queue, _), entry) in &self.queues.namespace(namespace).unqueued {
                let Some(key) = self.reason(entry) else {
                    continue;
                };
                let exists = |name: &&Name| self.queues.cluster_queue(name).object.is_some();
                let target = self.cluster_queue_of(entry).filter(exists).cloned();
                for counts in [
                    reasons.by_local_queue.entry(queue.clone()).or_default(),
                    reasons.by_cluster_queue.entry(target).or_default(),
                ] {
                    *counts.entry(key).or_default() += 1;
                }
            }
            reasons
        })
    }

    /// The same for the workloads that hold quota in a ClusterQueue or are meant for it. With `None`, for those whose
    /// LocalQueue or ClusterQueue does not exist. The first call passes over all namespaces.
    pub fn reasons_of_unqueued_for(&self, cluster_queue: Option<&Name>) -> &ReasonCounts {
        static NONE: ReasonCounts = ReasonCounts::new();
        let all = self.reasons.unqueued_by_queue.get_or_init(|| {
            let mut all = BTreeMap::<_, ReasonCounts>::new();
            for (name, namespace) in &self.queues.namespaces {
                if namespace.unqueued.is_empty() {
                    continue;
                }
                for (target, counts) in &self.reasons_of_unqueued(name).by_cluster_queue {
                    let totals = all.entry(target.clone()).or_default();
                    for (key, count) in counts {
                        *totals.entry(*key).or_default() += count;
                    }
                }
            }
            all
        });
        all.get(&cluster_queue.cloned()).unwrap_or(&NONE)
    }

    fn add_class(&self, mut class: Run<'_>, reasons: &mut QueuedReasons) {
        let mut previous = None;
        while let Some(first) = class.get(0)
            && let Some(diagnosis) = self.causes().find(first)
        {
            let key = self.key_of(first, &diagnosis);
            let is_same = |entry| self.reason(entry) == Some(key);
            let len = if diagnosis.is_individual || first.class().is_none() || class.len() == 1 {
                1
            } else if class.get(class.len() - 1).is_some_and(is_same) {
                class.len()
            } else {
                class.partition_point(is_same)
            };
            let (lane, ranks) = (class.lane, class.split_front(len).ranks());
            let group = reasons.groups.entry(key).or_default();
            group.len += len;
            match group.runs.last_mut() {
                Some((_, run)) if previous == Some(key) => run.end = ranks.end,
                _ => group.runs.push((lane, ranks)),
            }
            previous = Some(key);
            reasons.is_approximate |= diagnosis.is_approximate;
            let created = first.workload.meta.created;
            reasons.oldest = reasons.oldest.into_iter().chain(created).min();
        }
    }

    fn key_of(&self, entry: &Entry, diagnosis: &Diagnosis<'_>) -> ReasonKey {
        ReasonKey {
            reason: diagnosis.cause.reason(),
            needs_action: diagnosis.cause.needs_action(&entry.workload, self.now),
        }
    }
}

/// Simultaneous requests do the work once between them, and hold up no request for another key.
fn once<K: Hash + Eq, V>(memo: &OncePerKey<K, V>, key: K, make: impl FnOnce() -> V) -> Arc<V> {
    let cell = Arc::clone(&memo.entry(key).or_default());
    Arc::clone(cell.get_or_init(|| Arc::new(make())))
}
