//! The workloads that ran lately, in bounded memory.
//!
//! A history is a set of records, cut to size by a rule that looks only at the records. So
//! replicas can [merge](History::merge) theirs in any order and any number of times.

pub mod format;
mod log;
mod record;
mod template;

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use foldhash::HashMap;
use imbl::OrdMap;
use itertools::Itertools;
use jiff::Timestamp;

use self::log::Log;
pub(super) use self::record::{Outcome, Record};
use crate::{
    model::{Change, Kind, Name, Object, Workload},
    queue::Snapshot,
};

const MAX_RECORDS: usize = 16_384;
const MAX_RECORDS_PER_QUEUE: usize = 8192;
/// In seconds. It frees the shares of namespaces and queues that are gone.
const MAX_AGE: i64 = 90 * 24 * 3600;

/// What has been learned from the workloads seen so far. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// By ClusterQueue and namespace. None is empty.
    logs: OrdMap<(Name, Name), Log>,
}

impl History {
    /// `queues` does not have the change yet.
    pub fn apply(&mut self, change: &Change, queues: &Snapshot, now: Timestamp) {
        let running = |namespace: &Name, name: &Name| {
            let workload = &queues.workload(namespace, name)?.workload;
            workload.held_quota().map(|_| workload)
        };
        match change {
            Change::Apply(Object::Workload(workload)) if workload.status().deactivated => {
                let before = running(&workload.meta.namespace, &workload.meta.name);
                self.extend(before.and_then(|before| Record::stopped(before, now)));
            }
            Change::Apply(Object::Workload(workload)) => self.extend(Record::finished(workload)),
            Change::Replace(Kind::Workload, objects) => {
                self.extend(workloads(objects).filter_map(Record::finished));
            }
            Change::Delete(Kind::Workload, key) => {
                let before = running(&key.namespace, &key.name);
                self.extend(before.and_then(|before| Record::stopped(before, now)));
            }
            Change::Delete(Kind::ClusterQueue, key) => self.retain(|queue| *queue != key.name),
            Change::Replace(Kind::ClusterQueue, objects) => {
                let names = objects.iter().map(|object| &object.meta().name);
                let names: foldhash::HashSet<_> = names.collect();
                self.retain(|queue| names.contains(queue));
            }
            _ => {}
        }
    }

    /// Adds what another replica knows. A workload that both know counts once.
    pub fn merge(&mut self, other: &Self) {
        self.unite(other);
        self.trim(MAX_RECORDS, MAX_RECORDS_PER_QUEUE, Log::len);
    }

    /// Forgets the workloads that ended long ago.
    pub fn expire(&mut self, now: Timestamp) {
        let cutoff = now.as_second() - MAX_AGE;
        let is_expired = |log: &Log| log.oldest().is_some_and(|(ended, _)| ended < cutoff);
        for key in self.logs.clone().keys() {
            while self.logs.get(key).is_some_and(is_expired) {
                self.drop_oldest(key);
            }
        }
    }

    /// How many workloads it holds.
    pub fn workloads(&self) -> usize {
        self.logs.values().map(Log::len).sum()
    }

    /// Whether this is a clone of `other`, and neither has changed since.
    pub fn is(&self, other: &Self) -> bool {
        self.logs.ptr_eq(&other.logs)
    }

    /// Each namespace that has used a ClusterQueue, and its records there.
    pub(super) fn logs(&self, queue: &Name) -> impl Iterator<Item = (&Name, &Log)> {
        let from_first = self.logs.range((queue.clone(), Name::default())..);
        from_first
            .take_while(move |((name, _), _)| name == queue)
            .map(|((_, namespace), log)| (namespace, log))
    }

    fn extend(&mut self, records: impl IntoIterator<Item = (Name, Record)>) {
        let mut has_grown = false;
        for (queue, record) in records {
            let key = (queue, record.template.workload.meta.namespace.clone());
            if self.logs.get(&key).is_none_or(|log| log.lacks(&record)) {
                self.logs.entry(key).or_default().insert(Arc::new(record));
                has_grown = true;
            }
        }
        if has_grown {
            self.trim(MAX_RECORDS, MAX_RECORDS_PER_QUEUE, Log::len);
        }
    }

    fn unite(&mut self, other: &Self) {
        for (key, theirs) in &other.logs {
            if self.logs.get(key) != Some(theirs) {
                self.logs.entry(key.clone()).or_default().merge(theirs);
            }
        }
    }

    fn retain(&mut self, keeps_queue: impl Fn(&Name) -> bool) {
        for key in self.logs.clone().keys() {
            if !keeps_queue(&key.0) {
                self.logs.remove(key);
            }
        }
    }

    /// Drops the oldest record of the largest namespace in the largest ClusterQueue, until all is
    /// within the limits. So nobody loses a record while another has more.
    fn trim(&mut self, limit: usize, limit_per_queue: usize, size_of: fn(&Log) -> usize) {
        let sizes = self.logs.iter().map(|(key, log)| (size_of(log), &key.0));
        let mut queues: BinaryHeap<(usize, Name)> = sizes
            .coalesce(|a, b| {
                if a.1 == b.1 {
                    Ok((a.0 + b.0, a.1))
                } else {
                    Err((a, b))
                }
            })
            .map(|(size, queue)| (size, queue.clone()))
            .collect();
        let mut total: usize = queues.iter().map(|(size, _)| size).sum();
        let rank = |(namespace, log): (&Name, &Log)| {
            (size_of(log), Reverse(log.oldest()), namespace.clone())
        };
        let mut logs_by_queue = HashMap::<Name, BinaryHeap<_>>::default();
        while let Some((queue_size, queue)) = queues.pop()
            && (total > limit || queue_size > limit_per_queue)
        {
            let logs = logs_by_queue
                .entry(queue.clone())
                .or_insert_with(|| self.logs(&queue).map(rank).collect());
            let Some((log_size, _, namespace)) = logs.pop() else {
                continue;
            };
            let key = (queue.clone(), namespace);
            self.drop_oldest(&key);
            let rest = self.logs.get(&key);
            logs.extend(rest.map(|log| rank((&key.1, log))));
            let freed = log_size - rest.map_or(0, size_of);
            total -= freed;
            queues.push((queue_size - freed, queue));
        }
    }

    fn drop_oldest(&mut self, key: &(Name, Name)) {
        let log = &mut self.logs[key];
        log.drop_oldest();
        if log.len() == 0 {
            self.logs.remove(key);
        }
    }
}

fn workloads(objects: &[Object]) -> impl Iterator<Item = &Workload> {
    objects.iter().filter_map(|object| match object {
        Object::Workload(workload) => Some(workload.as_ref()),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{template::WorkloadTemplate, *};
    use crate::model::{Meta, Shape};

    /// Few ids and times, so that replicas often hold the same workload, and disagree about it.
    fn history() -> impl Strategy<Value = History> {
        let record = (0..24_u64, 0..6_i64, 0..2_u32, any::<bool>(), 0..2_i32);
        prop::collection::vec(record, 0..30).prop_map(|records| {
            let mut history = History::default();
            history.extend(
                records
                    .into_iter()
                    .map(|(id, ended, ran, finished, priority)| {
                        let meta = Meta {
                            namespace: Name::new(&(id % 4).to_string()),
                            ..Meta::default()
                        };
                        let workload =
                            Workload::new(meta, "main".into(), priority, Shape::default());
                        let record = Record {
                            ended,
                            id,
                            outcome: if finished {
                                Outcome::Finished
                            } else {
                                Outcome::Cancelled
                            },
                            ran,
                            waited: 0,
                            template: WorkloadTemplate::of(&workload).unwrap(),
                        };
                        (Name::new(&(id % 3).to_string()), record)
                    }),
            );
            merged(&history, &History::default())
        })
    }

    /// As [`History::merge`], with limits that these histories reach.
    fn merged(a: &History, b: &History) -> History {
        let mut both = a.clone();
        both.unite(b);
        both.trim(14, 6, Log::len);
        both
    }

    fn records(history: &History) -> Vec<&Record> {
        history.logs.values().flat_map(Log::records).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn merging_is_commutative_and_idempotent(a in history(), b in history()) {
            let both = merged(&a, &b);
            prop_assert_eq!(&both, &merged(&b, &a));
            prop_assert_eq!(&both, &merged(&both, &both));
            prop_assert_eq!(&both, &merged(&both, &b));
            prop_assert!(records(&both).iter().map(|record| record.id).all_unique());
        }

        #[test]
        fn replicas_that_take_turns_come_to_agree(mut replicas in [history(), history(), history()]) {
            let mut stored = History::default();
            for _ in 0..3 {
                for replica in &mut replicas {
                    stored = merged(replica, &stored);
                    *replica = stored.clone();
                }
            }
            prop_assert!(replicas.iter().all_equal());
        }

        #[test]
        fn what_is_stored_is_read_back(history in history()) {
            let bytes = format::encode(&mut history.clone()).unwrap();
            prop_assert_eq!(format::decode(&bytes).unwrap(), history);
        }
    }
}
