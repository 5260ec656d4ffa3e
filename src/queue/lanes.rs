//! Following LocalQueues and ClusterQueues: which lanes are open, and their fair-sharing usage.

use std::sync::Arc;

use super::{Entry, Lane, LaneId, Manager, manager::set};
use crate::model::{ClusterQueue, Key, LocalQueue, Name, digest};

impl Manager {
    pub(super) fn set_local_queue(&mut self, key: &Key, new: Option<Arc<LocalQueue>>) -> bool {
        let snapshot = &mut self.snapshot;
        let local_queues = &snapshot.namespace(&key.namespace).local_queues;
        let old = local_queues.get(&key.name).cloned();
        if old == new {
            return false;
        }
        if let Some(old) = &old {
            snapshot.digest ^= digest(old);
            snapshot.edit_cluster_queue(&old.spec.cluster_queue, |state| {
                state.local_queues.remove(key)
            });
        }
        if let Some(new) = &new {
            snapshot.digest ^= digest(new);
            snapshot.edit_cluster_queue(&new.spec.cluster_queue, |state| {
                state.local_queues.insert(key.clone())
            });
        }
        snapshot.edit_namespace(&key.namespace, |namespace| {
            set(&mut namespace.local_queues, key.name.clone(), new)
        });
        self.forget_sampled(&key.namespace);
        self.sync_lane(key);
        true
    }

    pub(super) fn set_cluster_queue(
        &mut self,
        name: &Name,
        new: Option<Arc<ClusterQueue>>,
    ) -> bool {
        let old = self.snapshot.cluster_queue(name).object.clone();
        if old == new {
            return false;
        }
        let (changes_members, changes_lanes) = match (&old, &new) {
            (Some(old), Some(new)) => (
                old.spec.concurrent_admission != new.spec.concurrent_admission,
                old.spec.orders_by_usage() != new.spec.orders_by_usage(),
            ),
            _ => (false, true),
        };
        for queue in old.iter().chain(&new) {
            self.snapshot.digest ^= digest(queue);
        }
        self.snapshot
            .edit_cluster_queue(name, |state| state.object = new);
        if changes_members || changes_lanes {
            for key in &self.snapshot.cluster_queue(name).local_queues.clone() {
                self.sync_lane(key);
                if changes_members {
                    self.refile(self.members(key));
                }
            }
        }
        true
    }

    /// Opens, closes or moves a LocalQueue's lane, as the two queues now require.
    pub(super) fn sync_lane(&mut self, key: &Key) {
        let namespace = self.snapshot.namespace(&key.namespace);
        let open = namespace.lanes.get(&key.name).cloned();
        let local_queue = namespace.local_queues.get(&key.name);
        let wanted = local_queue
            .filter(|queue| !queue.is_stopped())
            .map(|queue| queue.spec.cluster_queue.clone())
            .filter(|target| self.snapshot.cluster_queue(target).object.is_some());

        if wanted.as_ref() != open.as_ref().map(|lane| &lane.cluster_queue) {
            let members = self.members(key);
            self.last_lane = self.last_lane.checked_add(1).unwrap_or(1);
            let lane = wanted.map(|cluster_queue| Lane {
                cluster_queue,
                id: LaneId(self.last_lane),
            });
            if let Some(Lane { cluster_queue, id }) = &lane {
                self.snapshot
                    .edit_cluster_queue(cluster_queue, |state| state.line.open_lane(*id));
            }
            self.snapshot.edit_namespace(&key.namespace, |namespace| {
                set(&mut namespace.lanes, key.name.clone(), lane)
            });
            // While the lane is empty, placing it is free.
            self.sync_usage(&key.namespace, &key.name);
            self.move_members(members);
            if let Some(Lane { cluster_queue, id }) = open {
                self.snapshot
                    .edit_cluster_queue(&cluster_queue, |state| state.line.close_lane(id));
            }
        }
        self.sync_usage(&key.namespace, &key.name);
    }

    pub(super) fn sync_usage(&mut self, namespace: &str, queue: &str) {
        if self.relist.is_some_and(|relist| relist.is_of_workloads) {
            return;
        }
        let namespace = self.snapshot.namespace(namespace);
        if let Some(local_queue) = namespace.local_queues.get(queue)
            && let Some(lane) = namespace.lanes.get(queue).cloned()
        {
            let usage = self.usage(local_queue);
            self.snapshot
                .edit_cluster_queue(&lane.cluster_queue, |state| {
                    state.line.set_usage(lane.id, usage);
                });
        }
    }

    /// A LocalQueue's workloads: the queued ones in order, then the rest by name.
    fn members(&self, key: &Key) -> Vec<Arc<Entry>> {
        let namespace = self.snapshot.namespace(&key.namespace);
        let run = namespace.lanes.get(&key.name).and_then(|lane| {
            let state = self.snapshot.cluster_queue(&lane.cluster_queue);
            state.line.lane(lane.id)
        });
        let queued = run.iter().flat_map(|run| run.entries());
        queued
            .chain(namespace.unqueued_in(&key.name))
            .cloned()
            .collect()
    }
}
