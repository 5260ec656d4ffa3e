//! How long workloads waited to be admitted, counted as each admission arrives.

use std::sync::Arc;

use imbl::OrdMap;

use crate::{
    model::{Change, Coverage, Kind, Name, Object, Workload},
    queue::Snapshot,
};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;

/// In seconds, inclusive.
const UPPER_BOUNDS: [f64; 12] = [
    1.0,
    10.0,
    MINUTE,
    5.0 * MINUTE,
    15.0 * MINUTE,
    HOUR,
    3.0 * HOUR,
    8.0 * HOUR,
    DAY,
    3.0 * DAY,
    7.0 * DAY,
    f64::INFINITY,
];

/// A histogram for each ClusterQueue, of the admissions since the first sync. Cheap to clone.
#[derive(Clone, Default)]
pub struct AdmissionWaits(OrdMap<Name, Arc<WaitHistogram>>);

#[derive(Clone, Copy, Default)]
pub struct WaitHistogram {
    pub total_seconds: f64,
    counts: [u64; UPPER_BOUNDS.len()],
}

impl AdmissionWaits {
    /// Neither `queues` nor `coverage` has the change yet.
    pub(super) fn apply(&mut self, change: &Change, queues: &Snapshot, coverage: &Coverage) {
        match change {
            Change::Apply(object) => self.observe(object, queues),
            // The first list holds admissions that an earlier process has counted.
            Change::Replace(Kind::Workload, objects) if coverage.is_listed(Kind::Workload) => {
                for object in objects {
                    self.observe(object, queues);
                }
            }
            Change::Delete(Kind::ClusterQueue, key) => drop(self.0.remove(&key.name)),
            _ => {}
        }
    }

    pub fn of(&self, cluster_queue: &Name) -> WaitHistogram {
        let histogram = self.0.get(cluster_queue);
        histogram.map(|histogram| **histogram).unwrap_or_default()
    }

    fn observe(&mut self, object: &Object, queues: &Snapshot) {
        let Object::Workload(workload) = object else {
            return;
        };
        let Some((queue, seconds)) = first_wait(workload) else {
            return;
        };
        let is_new = match queues.workload(&workload.meta.namespace, &workload.meta.name) {
            Some(before) => before.workload.admitted_at() != workload.admitted_at(),
            // A finished workload is in no snapshot, so each write would count it again.
            None => workload.status().finished.is_none(),
        };
        if is_new && queues.cluster_queue(queue).object.is_some() {
            let histogram = Arc::make_mut(self.0.entry(queue.clone()).or_default());
            histogram.total_seconds += seconds;
            histogram.counts[UPPER_BOUNDS.partition_point(|bound| *bound < seconds)] += 1;
        }
    }
}

impl WaitHistogram {
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each upper bound, with the count that is above the bound before it.
    pub fn buckets(&self) -> Vec<(f64, u64)> {
        UPPER_BOUNDS.into_iter().zip(self.counts).collect()
    }
}

/// The ClusterQueue of an admitted workload, and the seconds from its creation to its admission.
/// After an eviction those would include the time for which it ran.
fn first_wait(workload: &Workload) -> Option<(&Name, f64)> {
    let status = workload.status();
    // A parent under concurrent admission only shows its variant's admission.
    if status.evictions.is_some() || status.is_concurrent_parent {
        return None;
    }
    let wait = workload
        .admitted_at()?
        .duration_since(workload.meta.created?);
    let queue = &status.reservation.as_ref()?.cluster_queue;
    Some((queue, wait.as_secs_f64().max(0.0)))
}
