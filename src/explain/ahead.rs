//! What counts as work ahead in a line.

use std::sync::Arc;

use crate::{
    admission::{Cluster, CohortTree, NodeId},
    model::{Amounts, Kind, Name},
    queue::{Entry, Weigh},
};

/// Counts only what a ClusterQueue has quota for, since tenants can invent other resources,
/// and only of workloads that can ever start, since the others delay nobody by their size.
pub(super) struct Startable<'a> {
    cluster: &'a Cluster,
    /// Absent if the ClusterQueue was not read. Then the line holds one namespace's workloads.
    queue: Option<(&'a Arc<CohortTree>, NodeId)>,
}

impl<'a> Startable<'a> {
    pub fn new(cluster: &'a Cluster, cluster_queue: &Name) -> Self {
        let mut queue = None;
        if cluster.coverage.has(Kind::ClusterQueue) {
            queue = cluster.hierarchy.place(cluster_queue);
        }
        let queue = queue.map(|(tree, queue)| (cluster.tree(tree), queue));
        Self { cluster, queue }
    }
}

impl Weigh for Startable<'_> {
    fn revision(&self) -> u64 {
        self.queue.map_or(0, |_| self.cluster.queues.rules_revision)
    }

    fn add(&self, entry: &Entry, total: &mut Amounts) {
        let Some((tree, node)) = self.queue else {
            return total.add(&entry.demand.total);
        };
        let (queues, queue) = (&self.cluster.queues, tree.queue(node));
        let can_start = entry.demand.violation.is_none()
            && queues.selects(queue, &entry.workload.meta.namespace) != Some(false)
            && tree.request(queues, node, entry).can_ever_fit(tree);
        if can_start {
            for (resource, amount) in entry.demand.total.iter() {
                if queue.spec.covers(resource) {
                    total.combine(resource, amount, i64::saturating_add);
                }
            }
        }
    }
}
