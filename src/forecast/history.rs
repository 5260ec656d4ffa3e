//! The workloads that ran lately, in bounded memory.

use std::sync::Arc;

use imbl::OrdMap;
use jiff::Timestamp;

use super::runtimes::Family;
use crate::{
    model::{Change, Kind, Name, Object, Shape, Workload, digest},
    queue::Snapshot,
};

/// The ClusterQueues share this many records equally.
const MAX_RECORDS: usize = 16_384;
const MAX_RECORDS_PER_QUEUE: usize = 8192;
const MAX_QUEUES: usize = 4096;

/// What has been learned from the workloads seen so far. Cheap to clone.
#[derive(Clone, Default)]
pub struct History {
    logs: OrdMap<Name, Log>,
}

/// One ClusterQueue's latest records, by their end and identity. A workload that is seen again
/// has the same key, so it counts once.
type Log = OrdMap<(i64, u64), Arc<Record>>;

/// A workload that has run. Times are in seconds since the epoch.
pub(super) struct Record {
    pub created: i64,
    pub admitted: i64,
    pub ended: i64,
    pub family: Family,
    pub namespace: Name,
    pub queue: Name,
    pub priority: i32,
    pub shape: Arc<Shape>,
}

impl History {
    /// `queues` does not have the change yet.
    pub fn apply(&mut self, change: &Change, queues: &Snapshot, now: Timestamp) {
        match change {
            Change::Apply(Object::Workload(workload)) => self.observe(workload, queues, now),
            Change::Replace(Kind::Workload, objects) => {
                for object in objects {
                    if let Object::Workload(workload) = object {
                        self.observe_finish(workload);
                    }
                }
            }
            // A cancelled job frees its quota just as a finished one does.
            Change::Delete(Kind::Workload, key) => {
                if let Some(workload) = running(queues, &key.namespace, &key.name) {
                    self.record(workload, now);
                }
            }
            Change::Delete(Kind::ClusterQueue, key) => drop(self.logs.remove(&key.name)),
            Change::Replace(Kind::ClusterQueue, objects) => {
                let log = |it: &Object| self.logs.get_key_value(&it.meta().name);
                let kept = objects.iter().filter_map(log);
                self.logs = kept
                    .map(|(name, log)| (name.clone(), log.clone()))
                    .collect();
            }
            _ => {}
        }
    }

    /// Whether this is a clone of `other`, and neither has changed since.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.logs.ptr_eq(&other.logs)
    }

    /// Oldest first.
    pub(super) fn records(&self, queue: &Name) -> impl DoubleEndedIterator<Item = &Record> {
        let log = self.logs.get(queue).into_iter();
        log.flat_map(|log| log.values().map(Arc::as_ref))
    }

    /// The time before which a queue's records may have been dropped for room.
    pub(super) fn complete_since(&self, queue: &Name) -> i64 {
        let full = (self.logs.get(queue)).filter(|log| log.len() >= self.room_per_queue());
        full.and_then(Log::get_min)
            .map_or(i64::MIN, |((ended, _), _)| *ended)
    }

    fn observe(&mut self, workload: &Workload, queues: &Snapshot, now: Timestamp) {
        if workload.status().finished.is_some() {
            self.observe_finish(workload);
        } else if workload.status().deactivated
            && let Some(before) = running(queues, &workload.meta.namespace, &workload.meta.name)
        {
            self.record(before, now);
        }
    }

    fn observe_finish(&mut self, workload: &Workload) {
        let status = workload.status();
        // A job that grows goes on running as another slice, and a deactivated one has ended before.
        let finished = (status.finished.as_ref())
            .filter(|it| it.reason != "WorkloadSliceReplaced" && !status.deactivated);
        if let Some(ended) = finished.and_then(|it| it.at) {
            self.record(workload, ended);
        }
    }

    fn record(&mut self, workload: &Workload, ended: Timestamp) {
        let reservation = workload.status().reservation.as_ref();
        let admitted = workload.admitted_at().filter(|admitted| *admitted <= ended);
        let Some((reservation, admitted)) = reservation.zip(admitted) else {
            return;
        };
        let (queue, meta) = (&reservation.cluster_queue, &workload.meta);
        if !self.logs.contains_key(queue) && !self.open(queue) {
            return;
        }
        let room = self.room_per_queue();
        let key = (
            ended.as_second(),
            digest((&meta.namespace, &meta.name, admitted)),
        );
        let log = &self.logs[queue];
        let is_too_old = log.len() >= room && log.get_min().is_some_and(|(min, _)| key < *min);
        if is_too_old || log.contains_key(&key) {
            return;
        }
        let record = Record {
            created: meta.created.unwrap_or(admitted).as_second(),
            admitted: admitted.as_second(),
            ended: ended.as_second(),
            family: Family::of(workload),
            namespace: meta.namespace.clone(),
            queue: workload.queue.clone(),
            priority: workload.priority(),
            shape: Arc::clone(&workload.shape),
        };
        let log = &mut self.logs[queue];
        log.insert(key, Arc::new(record));
        trim(log, room);
    }

    /// Makes room for another ClusterQueue, if there can be any.
    fn open(&mut self, queue: &Name) -> bool {
        if self.logs.len() >= MAX_QUEUES {
            return false;
        }
        let before = self.room_per_queue();
        self.logs.insert(queue.clone(), Log::new());
        let room = self.room_per_queue();
        if room < before {
            for name in self.logs.clone().keys() {
                trim(&mut self.logs[name], room);
            }
        }
        true
    }

    fn room_per_queue(&self) -> usize {
        (MAX_RECORDS / self.logs.len().next_power_of_two()).min(MAX_RECORDS_PER_QUEUE)
    }
}

fn running<'a>(queues: &'a Snapshot, namespace: &str, name: &str) -> Option<&'a Workload> {
    let workload = &queues.workload(namespace, name)?.workload;
    workload.held_quota().map(|_| workload)
}

fn trim(log: &mut Log, room: usize) {
    while log.len() > room
        && let Some(oldest) = log.get_min().map(|(key, _)| *key)
    {
        log.remove(&oldest);
    }
}
