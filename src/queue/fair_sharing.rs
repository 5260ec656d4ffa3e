//! The usage by which admission fair sharing orders LocalQueues.

use std::collections::BTreeMap;

use super::Snapshot;
use crate::model::{LocalQueue, Name};

impl Snapshot {
    /// Whether a ClusterQueue puts the LocalQueues that have used least first.
    pub fn orders_by_usage(&self, cluster_queue: &str) -> bool {
        let queue = self.cluster_queue(cluster_queue).object.as_ref();
        self.config.fair_sharing().is_some() && queue.is_some_and(|q| q.spec.orders_by_usage())
    }

    /// Zero without fair sharing.
    ///
    /// Kueue keeps the true figure in memory. This is what it last wrote to the queue's status,
    /// plus the entry penalties that the status cannot include yet.
    pub(super) fn usage(&self, queue: &LocalQueue) -> f64 {
        let config = self.config.fair_sharing();
        let Some(config) = config.filter(|_| self.orders_by_usage(&queue.spec.cluster_queue))
        else {
            return 0.0;
        };
        if queue.weight() <= 0.0 {
            return f64::INFINITY;
        }
        let written = queue.consumption();
        let consumed = written.consumed_resources.iter();
        // Summed in name order, as Kueue does, so that equal usages stay equal.
        let mut used: BTreeMap<&Name, f64> = consumed.map(|(name, q)| (name, q.as_f64())).collect();
        for entry in self
            .namespace(&queue.meta.namespace)
            .unqueued_in(&queue.meta.name)
        {
            let admitted = entry.workload.admitted_at();
            let is_written = admitted.is_some() && admitted <= written.last_update;
            let Some(reservation) = entry.workload.held_quota().filter(|_| !is_written) else {
                continue;
            };
            for charge in &reservation.charges {
                let per_unit = if charge.resource == "cpu" {
                    1000.0
                } else {
                    1.0
                };
                let penalty = config.penalty_rate() * charge.amount as f64 / per_unit;
                *used.entry(&charge.resource).or_default() += penalty;
            }
        }
        let weight = |name: &Name| config.resource_weights.get(name).copied().unwrap_or(1.0);
        used.into_iter()
            .map(|(name, used)| weight(name) * used)
            .sum::<f64>()
            / queue.weight()
    }
}
