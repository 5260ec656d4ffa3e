//! How the usage of a queue's LocalQueues moves on under admission fair sharing.

use std::{collections::BTreeMap, sync::Arc};

use jiff::SignedDuration;

use super::WorkloadInfo;
use crate::{
    model::{AdmissionFairSharing, Name},
    queue::{LaneId, Snapshot},
};

#[derive(Clone)]
pub(super) struct LocalUsage {
    config: Arc<AdmissionFairSharing>,
    lanes: BTreeMap<LaneId, LaneUsage>,
    /// In seconds since the epoch.
    sampled_at: i64,
}

/// One LocalQueue's usage. `decayed` and `held` are both divided by the weight.
#[derive(Clone)]
struct LaneUsage {
    weight: f64,
    decayed: f64,
    held: f64,
}

impl LocalUsage {
    /// Absent unless the ClusterQueue orders by usage.
    pub fn new(queues: &Snapshot, cluster_queue: &Name, now: i64) -> Option<Self> {
        let config = queues.fair_sharing_in(cluster_queue)?;
        let state = queues.cluster_queue(cluster_queue);
        let lanes = state.local_queues.iter().filter_map(|key| {
            let namespace = queues.namespace(&key.namespace);
            let id = namespace.lanes.get(&key.name)?.id;
            let lane = LaneUsage {
                weight: namespace.local_queues.get(&key.name)?.weight(),
                decayed: state.line.lane_usage(id)?,
                held: 0.0,
            };
            Some((id, lane))
        });
        Some(Self {
            config: Arc::new(config.clone()),
            lanes: lanes.collect(),
            sampled_at: now,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (LaneId, f64)> {
        self.lanes.iter().map(|(id, lane)| (*id, lane.decayed))
    }

    /// Counts a workload that held quota before we began.
    pub fn hold(&mut self, workload: &WorkloadInfo) {
        if let Some((lane, usage)) = self.lane_of(workload) {
            lane.held += usage;
        }
    }

    /// An admission costs at once what one interval of holding would: Kueue's entry penalty.
    pub fn admit(&mut self, workload: &WorkloadInfo) {
        let share = self.config.decay(self.config.sampling_interval());
        if let Some((lane, usage)) = self.lane_of(workload) {
            lane.held += usage;
            lane.decayed += share * usage;
        }
    }

    pub fn release(&mut self, workload: &WorkloadInfo) {
        if let Some((lane, usage)) = self.lane_of(workload) {
            lane.held = (lane.held - usage).max(0.0);
        }
    }

    /// Moves each usage towards what is held, and tells whether that was due.
    pub fn sample(&mut self, now: i64) -> bool {
        let elapsed = SignedDuration::from_secs(now - self.sampled_at);
        if elapsed < self.config.sampling_interval() {
            return false;
        }
        let share = self.config.decay(elapsed);
        for lane in self.lanes.values_mut().filter(|lane| lane.weight > 0.0) {
            lane.decayed += share * (lane.held - lane.decayed);
        }
        self.sampled_at = now;
        true
    }

    /// Absent for a weight of zero, whose usage is infinite whatever it holds.
    fn lane_of(&mut self, workload: &WorkloadInfo) -> Option<(&mut LaneUsage, f64)> {
        let lane = self
            .lanes
            .get_mut(&workload.lane?)
            .filter(|lane| lane.weight > 0.0)?;
        let usage = self.config.usage(&workload.entry.demand.total) / lane.weight;
        Some((lane, usage))
    }
}
