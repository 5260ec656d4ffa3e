//! Kueue's objects at one moment, indexed for reading.

use std::sync::{Arc, LazyLock};

use imbl::{OrdMap, OrdSet};

use super::{Entry, Index, LaneId, Line, devices::Claims, entry::Order};
use crate::model::{
    ClusterQueue, Cohort, Config, DeviceClass, Key, Labels, LimitRange, LocalQueue, Name,
    ResourceFlavor, RuntimeClass, Topology, Version, Workload,
};

#[derive(Clone, Default)]
pub struct Snapshot {
    pub config: Arc<Config>,
    /// Whether that is Kueue's defaults, for want of its Configuration.
    pub(super) is_config_assumed: bool,
    /// Whether its version is the newest that we know, for want of Kueue's own.
    pub(super) is_version_assumed: bool,
    pub flavors: OrdMap<Name, Arc<ResourceFlavor>>,
    pub cohorts: OrdMap<Name, Arc<Cohort>>,
    /// Also those that have no object, and exist by being named.
    pub all_cohorts: OrdMap<Name, Arc<Cohort>>,
    pub topologies: OrdMap<Name, Arc<Topology>>,
    pub device_classes: OrdMap<Name, Arc<DeviceClass>>,
    /// The value of each WorkloadPriorityClass.
    pub priority_classes: OrdMap<Name, i32>,
    pub runtime_classes: OrdMap<Name, Arc<RuntimeClass>>,
    /// Also holds names that are referred to but have no object.
    pub cluster_queues: OrdMap<Name, Arc<ClusterQueueState>>,
    /// Likewise.
    pub namespaces: OrdMap<Name, Arc<NamespaceState>>,
    pub index: Index,
    /// When we last saw quota released or a queue's spec change, either of which may let a
    /// waiting workload fit.
    pub quota_changed_at: Option<jiff::Timestamp>,
    /// When the workloads were last listed. What happened before, we did not see.
    pub listed_at: Option<jiff::Timestamp>,
    /// Changes with anything that decides whether a workload can ever start: quota, flavors,
    /// namespaces' labels and Kueue's settings.
    pub rules_revision: u64,
    /// The workloads that hold quota without their pods being ready.
    pub holders_not_ready: OrdSet<Key>,
    /// How many workloads Kueue has told to wait for those.
    pub(super) waiting_for_pods_ready: usize,
    /// A hash of the workloads and queues, on which settled replicas agree.
    pub digest: u64,
}

#[derive(Clone, Default)]
pub struct ClusterQueueState {
    pub object: Option<Arc<ClusterQueue>>,
    pub line: Line,
    /// The LocalQueues that point here.
    pub local_queues: OrdSet<Key>,
    /// The workloads that hold its quota.
    pub holders: OrdMap<Key, Arc<Entry>>,
    /// What they hold, by flavor and resource.
    pub reserved: OrdMap<(Name, Name), i128>,
    pub(super) sticky: Option<Key>,
}

#[derive(Clone, Default)]
pub struct NamespaceState {
    /// Absent until the Namespace itself is seen.
    pub labels: Option<Labels>,
    /// Its LimitRanges, merged.
    pub limits: Arc<LimitRange>,
    pub local_queues: OrdMap<Name, Arc<LocalQueue>>,
    /// The LocalQueues that feed a ClusterQueue now.
    pub lanes: OrdMap<Name, Lane>,
    /// Every unfinished workload.
    pub workloads: OrdMap<Name, Arc<Entry>>,
    /// Those that Kueue lets run.
    pub admitted: OrdMap<Name, Arc<Entry>>,
    /// Those that are in no line, by LocalQueue name and then their own.
    pub unqueued: OrdMap<(Name, Name), Arc<Entry>>,
    pub(super) limit_ranges: OrdMap<Name, Arc<LimitRange>>,
}

/// By identity, so that comparing two snapshots visits only what was written between them.
impl PartialEq for ClusterQueueState {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// Likewise.
impl PartialEq for NamespaceState {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A LocalQueue's share of a ClusterQueue's [`Line`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    pub cluster_queue: Name,
    pub id: LaneId,
}

impl Snapshot {
    /// Empty if nothing is known of it.
    pub fn namespace(&self, name: &str) -> &NamespaceState {
        static EMPTY: LazyLock<NamespaceState> = LazyLock::new(NamespaceState::default);
        self.namespaces
            .get(name)
            .map_or_else(|| &*EMPTY, Arc::as_ref)
    }

    /// Empty if nothing is known of it.
    pub fn cluster_queue(&self, name: &str) -> &ClusterQueueState {
        static EMPTY: LazyLock<ClusterQueueState> = LazyLock::new(ClusterQueueState::default);
        self.cluster_queues
            .get(name)
            .map_or_else(|| &*EMPTY, Arc::as_ref)
    }

    /// Absent if Kueue's defaults only stand in for it.
    pub fn known_config(&self) -> Option<&Arc<Config>> {
        if self.is_config_assumed {
            None
        } else {
            Some(&self.config)
        }
    }

    pub fn workload(&self, namespace: &str, name: &str) -> Option<&Arc<Entry>> {
        self.namespace(namespace).workloads.get(name)
    }

    /// Whether `waitForPodsReady.blockAdmission` lets nothing be admitted, in any queue.
    pub fn is_admission_blocked(&self) -> bool {
        !self.holders_not_ready.is_empty()
            && (self.config.blocks_admission() || self.waiting_for_pods_ready > 0)
    }

    /// Whether a workload has met that block, which stops preemptions too.
    pub fn is_scheduler_stopped(&self) -> bool {
        !self.holders_not_ready.is_empty() && self.waiting_for_pods_ready > 0
    }

    /// What to warn of if we cannot tell which rules Kueue follows.
    pub fn doubt_about_version(&self) -> Option<String> {
        let (version, newest) = (self.config.version, Version::NEWEST_KNOWN);
        if self.is_version_assumed {
            Some(format!(
                "Kueue's version is unknown, so the rules of {version} are assumed; see \
                 --kueue-version"
            ))
        } else if version > newest {
            Some(format!(
                "Kueue's version, {version}, is newer than queuelens knows ({newest}), so its \
                 rules may differ"
            ))
        } else if version < Version::OLDEST_KNOWN {
            Some(format!(
                "Kueue's version, {version}, is older than queuelens knows ({}), so its rules may \
                 differ",
                Version::OLDEST_KNOWN
            ))
        } else {
            None
        }
    }

    /// The LocalQueue that a workload names.
    pub fn local_queue_of(&self, workload: &Workload) -> Option<&Arc<LocalQueue>> {
        self.namespace(&workload.meta.namespace)
            .local_queues
            .get(&workload.queue)
    }

    /// The lane of that LocalQueue, whether or not the workload is in it.
    pub fn lane_of(&self, workload: &Workload) -> Option<&Lane> {
        self.namespace(&workload.meta.namespace)
            .lanes
            .get(&workload.queue)
    }

    /// The entry that a new workload would get. It is in no line, but a line can place it.
    pub fn preview(&self, workload: Workload) -> Arc<Entry> {
        let lane = self.lane_for(&workload).ok().cloned();
        Arc::new(Entry {
            queued: lane.map(|lane| (lane, Order::of(&workload, &self.config))),
            demand: self.demand(&workload, &Claims::default()),
            serial: 0,
            awaits_requeue: false,
            workload,
        })
    }

    pub(super) fn edit_namespace<R>(
        &mut self,
        name: &Name,
        change: impl FnOnce(&mut NamespaceState) -> R,
    ) -> R {
        edit(&mut self.namespaces, name, change, |state| {
            state.labels.is_none()
                && state.limit_ranges.is_empty()
                && state.local_queues.is_empty()
                && state.lanes.is_empty()
                && state.workloads.is_empty()
        })
    }

    pub(super) fn edit_cluster_queue<R>(
        &mut self,
        name: &Name,
        change: impl FnOnce(&mut ClusterQueueState) -> R,
    ) -> R {
        edit(&mut self.cluster_queues, name, change, |state| {
            state.object.is_none()
                && state.local_queues.is_empty()
                && state.holders.is_empty()
                && state.line.is_empty()
        })
    }
}

/// Edits a state that exists only while something is in it.
fn edit<S: Clone + Default, R>(
    states: &mut OrdMap<Name, Arc<S>>,
    name: &Name,
    change: impl FnOnce(&mut S) -> R,
    is_empty: impl FnOnce(&S) -> bool,
) -> R {
    let state = Arc::make_mut(states.entry(name.clone()).or_default());
    let result = change(state);
    if is_empty(state) {
        states.remove(name);
    }
    result
}

impl NamespaceState {
    /// The workloads that name a LocalQueue but are in no line.
    pub fn unqueued_in(&self, queue: &Name) -> impl Iterator<Item = &Arc<Entry>> + use<'_> {
        let queue = queue.clone();
        let from = self.unqueued.range((queue.clone(), Name::default())..);
        from.take_while(move |((name, _), _)| *name == queue)
            .map(|(_, entry)| entry)
    }
}
