//! The usage by which admission fair sharing orders LocalQueues.
//!
//! Kueue keeps the true figure in memory, and writes it to a queue's status once per sampling
//! interval. Each admission restarts that interval, so a busy queue's status can be far behind. We
//! start from the status, and replay the admissions since. Only workloads that still exist take
//! part, so that replicas agree whenever they started.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{Manager, Snapshot, devices::Claims};
use crate::model::{AdmissionFairSharing, ClusterQueue, Key, LocalQueue, Name, Workload};

/// Kueue may admit into a new queue for a moment before it marks it active.
const ACTIVATION_LAG: SignedDuration = SignedDuration::from_mins(1);

/// The finished workloads that their LocalQueue's status may not include yet, by namespace.
#[derive(Default)]
pub(super) struct Unsampled(HashMap<Name, BTreeMap<Name, Workload>>);

/// One spell of holding quota, in weighted usage.
struct PastAdmission {
    reserved_at: Option<Timestamp>,
    admitted_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    requested: f64,
    held: f64,
}

impl Snapshot {
    /// Whether a ClusterQueue puts the LocalQueues that have used least first.
    pub fn orders_by_usage(&self, cluster_queue: &str) -> bool {
        self.fair_sharing_in(cluster_queue).is_some()
    }

    /// What to warn of if a queue asks for fair sharing and we cannot tell whether Kueue grants it.
    pub fn doubt_about_order(&self, queue: &ClusterQueue) -> Option<&'static str> {
        (self.is_config_assumed && queue.spec.orders_by_usage()).then_some(
            "the order may be wrong: the queue asks for fair sharing, but Kueue's Configuration \
             was not found; see --kueue-namespace",
        )
    }

    /// Present if a ClusterQueue orders by usage.
    pub fn fair_sharing_in(&self, cluster_queue: &str) -> Option<&AdmissionFairSharing> {
        let config = self.config.admission_fair_sharing()?;
        let queue = self.cluster_queue(cluster_queue).object.as_ref()?;
        queue.spec.orders_by_usage().then_some(config)
    }

    /// Absent unless a workload got quota in a queue with fair sharing.
    fn run(&self, workload: &Workload) -> Option<PastAdmission> {
        let reservation = workload.status().reservation.as_ref()?;
        let config = self.fair_sharing_in(&reservation.cluster_queue)?;
        let held = reservation.total();
        // The penalty is for the full size, even after partial admission, and never for `pods`.
        let mut requested = held.clone();
        if (workload.shape.pod_sets.iter()).any(|set| set.min_count.is_some()) {
            requested.merge(&self.demand(workload, &Claims::default()).total, Ord::max);
        }
        requested.retain(|name, _| name != "pods" && held.get(name).is_some());
        Some(PastAdmission {
            reserved_at: reservation.reserved_at,
            admitted_at: workload.admitted_at(),
            ended_at: finished_at(workload),
            requested: config.usage(&requested),
            held: config.usage(&held),
        })
    }

    /// Also true if its LocalQueue is unknown, since that may just not have been read yet.
    fn is_unsampled(&self, finished: &Workload) -> bool {
        finished.admitted_at().is_some()
            && self.local_queue_of(finished).is_none_or(|queue| {
                let sampled_at = queue.consumption().last_update;
                sampled_at.is_some() && finished_at(finished) >= sampled_at
            })
    }
}

impl Unsampled {
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        let workloads = self.0.values().flat_map(BTreeMap::values);
        workloads.map(|workload| workload.meta.key())
    }
}

impl Manager {
    /// Zero without fair sharing.
    pub(super) fn usage(&self, queue: &LocalQueue) -> f64 {
        let Some(config) = self.snapshot.fair_sharing_in(&queue.spec.cluster_queue) else {
            return 0.0;
        };
        if queue.weight() <= 0.0 {
            return f64::INFINITY;
        }
        let (namespace, name) = (&queue.meta.namespace, &queue.meta.name);
        let holders = (self.snapshot.namespace(namespace).unqueued_in(name))
            .map(|entry| &entry.workload)
            .filter(|workload| workload.held_quota().is_some());
        let finished = (self.unsampled.0.get(namespace).into_iter())
            .flat_map(BTreeMap::values)
            .filter(|workload| workload.queue == *name);
        let runs = holders.chain(finished);
        let runs = runs.filter_map(|workload| self.snapshot.run(workload));
        replay(config, queue, &runs.collect_vec()) / queue.weight()
    }

    /// Keeps a finished workload if it still counts, and tells whether it does.
    pub(super) fn keep_unsampled(&mut self, finished: Workload) -> bool {
        if !self.snapshot.is_unsampled(&finished) {
            return false;
        }
        let (key, queue) = (finished.meta.key(), finished.queue.clone());
        let kept = self.unsampled.0.entry(key.namespace.clone()).or_default();
        kept.insert(key.name, finished);
        self.sync_usage(&key.namespace, &queue);
        true
    }

    /// Forgets a finished workload, and tells whether it was kept.
    pub(super) fn forget_unsampled(&mut self, key: &Key) -> bool {
        let Some(kept) = self.unsampled.0.get_mut(&key.namespace) else {
            return false;
        };
        let forgotten = kept.remove(&key.name);
        if kept.is_empty() {
            self.unsampled.0.remove(&key.namespace);
        }
        forgotten
            .inspect(|workload| self.sync_usage(&key.namespace, &workload.queue))
            .is_some()
    }

    /// Forgets those that a namespace's LocalQueues now include.
    pub(super) fn forget_sampled(&mut self, namespace: &Name) {
        if let Some(kept) = self.unsampled.0.get_mut(namespace) {
            kept.retain(|_, finished| self.snapshot.is_unsampled(finished));
            if kept.is_empty() {
                self.unsampled.0.remove(namespace);
            }
        }
    }
}

fn finished_at(workload: &Workload) -> Option<Timestamp> {
    workload.status().finished.as_ref()?.at
}

/// What Kueue holds for a LocalQueue now, before the queue's own weight.
fn replay(config: &AdmissionFairSharing, queue: &LocalQueue, runs: &[PastAdmission]) -> f64 {
    let written = queue.consumption();
    // Summed in name order, as Kueue does, so that equal usages stay equal.
    let mut usage: f64 = written
        .consumed_resources
        .iter()
        .map(|(name, quantity)| config.weight(name) * quantity.as_f64())
        .sum();

    // Quota from before the queue last became active came from an earlier Kueue, or a backup.
    let active_since = queue
        .status
        .activity
        .as_ref()
        .filter(|activity| activity.active);
    let active_since = active_since.and_then(|activity| activity.since);
    let penalty = |run: &PastAdmission| match run.reserved_at.zip(active_since) {
        Some((reserved, active)) if active.duration_since(reserved) > ACTIVATION_LAG => 0.0,
        _ => config.decay(config.sampling_interval()) * run.requested,
    };

    // A status from the second of an admission came before it: the next is an interval later.
    let is_unwritten = |run: &&PastAdmission| run.admitted_at >= written.last_update;
    let admitted = || runs.iter().filter(|run| run.admitted_at.is_some());
    let mut held: f64 = (admitted().filter(|run| !is_unwritten(run)))
        .map(|run| run.held)
        .sum();
    let mut ends = (admitted().filter(|run| run.ended_at.is_some()))
        .sorted_by_key(|run| run.ended_at)
        .peekable();
    let mut sampled_at = written.last_update.max(active_since);
    for run in (admitted().filter(is_unwritten)).sorted_by_key(|run| run.admitted_at) {
        while let Some(ended) = ends.next_if(|ended| ended.ended_at < run.admitted_at) {
            held -= ended.held;
        }
        held += run.held;
        let elapsed = run
            .admitted_at
            .zip(sampled_at)
            .map(|(now, then)| now.duration_since(then));
        let elapsed = elapsed.unwrap_or_default().min(config.sampling_interval());
        usage += config.decay(elapsed) * (held - usage) + penalty(run);
        sampled_at = sampled_at.max(run.admitted_at);
    }
    let reserved = runs.iter().filter(|run| run.admitted_at.is_none());
    usage + reserved.map(penalty).sum::<f64>()
}
