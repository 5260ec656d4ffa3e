//! The one writer: it turns changes to queues and their surroundings into edits of the snapshot.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use jiff::Timestamp;

use super::{
    Entry, Index, Overrides, Snapshot, devices::Claims, fair_sharing::Unsampled,
    settings::Settings, workloads::Write,
};
use crate::model::{
    Change, ClusterQueue, Cohort, DeviceClass, Key, Kind, LimitRange, Meta, Name, Object,
};

#[derive(Default)]
pub struct Manager {
    pub(super) snapshot: Snapshot,
    settings: Settings,
    /// When each workload that Kueue dropped for a backoff comes back.
    pub(super) requeues: BTreeSet<(Timestamp, Key)>,
    pub(super) unsampled: Unsampled,
    pub(super) claims: Claims,
    pub(super) last_serial: u32,
    pub(super) last_lane: u32,
    pub(super) relist: Option<Relist>,
}

/// A list that is being applied. What is cheaper done once than for each object waits for its end.
#[derive(Clone, Copy)]
pub(super) struct Relist {
    /// If so, the LocalQueues' usage is out of date.
    pub is_of_workloads: bool,
    pub is_index_stale: bool,
}

impl Manager {
    /// Without these, no answer can be given.
    pub const CORE_KINDS: [Kind; 3] = [Kind::ClusterQueue, Kind::LocalQueue, Kind::Workload];
    /// These decide the order, and live in Kueue's namespace.
    pub const SETTINGS_KINDS: [Kind; 2] = [Kind::ConfigMap, Kind::Deployment];
    /// These only matter to explanations.
    pub const QUOTA_KINDS: [Kind; 5] = [
        Kind::Namespace,
        Kind::LimitRange,
        Kind::RuntimeClass,
        Kind::ResourceFlavor,
        Kind::Cohort,
    ];
    /// Only some clusters use these, so it is worth no warning if they cannot be read.
    pub const OPTIONAL_KINDS: [Kind; 3] = [
        Kind::Topology,
        Kind::DeviceClass,
        Kind::WorkloadPriorityClass,
    ];

    /// Those behind [`Snapshot::rules_revision`]. The others change the workloads' own demands.
    const RULE_KINDS: [Kind; 7] = [
        Kind::Topology,
        Kind::ClusterQueue,
        Kind::Cohort,
        Kind::ResourceFlavor,
        Kind::Namespace,
        Kind::ConfigMap,
        Kind::Deployment,
    ];

    pub fn new(overrides: Overrides) -> Self {
        let settings = Settings {
            overrides,
            ..Settings::default()
        };
        let mut manager = Self {
            settings,
            ..Self::default()
        };
        manager.reconfigure();
        manager
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Applies a change that was seen at `now`, and tells whether the snapshot differs for it.
    pub fn apply(&mut self, change: Change, now: Timestamp) -> bool {
        static LAST_REVISION: AtomicU64 = AtomicU64::new(0);

        let released_at = self.quota_released_at(&change, now);
        self.snapshot.quota_changed_at = self.snapshot.quota_changed_at.max(released_at);
        if let Change::Replace(Kind::Workload, _) = change {
            self.snapshot.listed_at = Some(now);
        }
        let may_change_rules = match &change {
            Change::Apply(Object::ClusterQueue(queue)) => self.has_new_spec(queue),
            // They may hold quota in flavors that their queues have dropped.
            Change::Replace(Kind::Workload, _) => true,
            _ => Self::RULE_KINDS.contains(&change.kind()),
        };
        let names_cohorts = matches!(change.kind(), Kind::ClusterQueue | Kind::Cohort);
        let changed = match change {
            Change::Apply(object) => self.put(object, Write::Seen(now)),
            Change::Delete(kind, key) => self.delete(kind, &key),
            Change::Replace(kind, objects) => self.relist(kind, objects),
            Change::Skip(..) | Change::Health(..) => false,
        };
        if changed && may_change_rules {
            self.snapshot.rules_revision = LAST_REVISION.fetch_add(1, Relaxed) + 1;
            if names_cohorts {
                self.list_cohorts();
            }
        }
        changed
    }

    pub fn log_settings(&self) {
        let (config, origin) = self.settings.resolve();
        tracing::info!(
            version = %config.version,
            feature_gates = %config.feature_gates,
            fair_sharing = config.preemption_strategies().is_some(),
            admission_fair_sharing = config.admission_fair_sharing().is_some(),
            requeues_by_creation = config.requeues_by_creation(),
            "Kueue's Configuration: {origin}",
        );
        if let Some(doubt) = self.snapshot.doubt_about_version() {
            // Saved objects seldom include the Deployment, and there a note is enough.
            if self.settings.manager().is_none() && self.snapshot.is_version_assumed {
                tracing::info!("{doubt}");
            } else {
                tracing::warn!("{doubt}");
            }
        }
    }

    fn list_cohorts(&mut self) {
        let snapshot = &mut self.snapshot;
        let queues = snapshot
            .cluster_queues
            .values()
            .filter_map(|state| state.object.as_ref());
        let parents = snapshot
            .cohorts
            .values()
            .map(|cohort| &cohort.spec.parent_name);
        let mut all = snapshot.cohorts.clone();
        for name in queues.map(|queue| &queue.spec.cohort_name).chain(parents) {
            if !name.is_empty() && !all.contains_key(name) {
                let meta = Meta {
                    name: name.clone(),
                    ..Meta::default()
                };
                all.insert(
                    name.clone(),
                    Arc::new(Cohort {
                        meta,
                        ..Cohort::default()
                    }),
                );
            }
        }
        replace(&mut snapshot.all_cohorts, all);
    }

    fn relist(&mut self, kind: Kind, objects: Vec<Object>) -> bool {
        self.relist = Some(Relist {
            is_of_workloads: kind == Kind::Workload,
            is_index_stale: false,
        });
        let mut gone: foldhash::HashSet<Key> = self.keys(kind).into_iter().collect();
        let mut changed = false;
        for object in objects {
            gone.remove(&object.meta().key());
            changed |= self.put(object, Write::Listed);
        }
        for key in &gone {
            changed |= self.delete(kind, key);
        }
        if self
            .relist
            .take()
            .is_some_and(|relist| relist.is_index_stale)
        {
            self.snapshot.index = Index::new(&self.snapshot);
        }
        if kind == Kind::Workload {
            for key in self.keys(Kind::LocalQueue) {
                self.sync_usage(&key.namespace, &key.name);
            }
        }
        changed
    }

    /// When a change last released quota or altered it, if it may have.
    fn quota_released_at(&self, change: &Change, now: Timestamp) -> Option<Timestamp> {
        let holds_quota = |namespace, name| {
            let entry = self.snapshot.workload(namespace, name);
            entry.is_some_and(|entry| entry.workload.held_quota().is_some())
        };
        let may_release = match change {
            Change::Apply(Object::Workload(workload)) => {
                holds_quota(&workload.meta.namespace, &workload.meta.name)
            }
            Change::Delete(Kind::Workload, key) => holds_quota(&key.namespace, &key.name),
            Change::Apply(Object::ClusterQueue(queue)) => self.has_new_spec(queue),
            Change::Apply(Object::Cohort(_) | Object::ResourceFlavor(_)) => true,
            Change::Replace(Kind::Workload, objects) => {
                let ends = objects.iter().filter_map(|object| match object {
                    Object::Workload(workload) => {
                        let status = workload.status();
                        status.finished.as_ref().or(status.preempted.as_ref())?.at
                    }
                    _ => None,
                });
                return ends.max();
            }
            _ => false,
        };
        may_release.then_some(now)
    }

    fn has_new_spec(&self, queue: &ClusterQueue) -> bool {
        let old = self
            .snapshot
            .cluster_queue(&queue.meta.name)
            .object
            .as_ref();
        old.is_none_or(|old| old.spec != queue.spec)
    }

    fn put(&mut self, object: Object, write: Write) -> bool {
        let key = object.meta().key();
        match object {
            Object::Workload(workload) => self.put_workload(Arc::unwrap_or_clone(workload), write),
            Object::LocalQueue(queue) => self.set_local_queue(&key, Some(queue)),
            Object::ClusterQueue(queue) => self.set_cluster_queue(&key.name, Some(queue)),
            Object::LimitRange(range) => self.set_limit_range(&key, Some(range)),
            Object::Namespace(namespace) => {
                let labels = Some(namespace.meta.labels.clone());
                let name = Name::new(&key.name);
                self.snapshot
                    .edit_namespace(&name, |state| replace(&mut state.labels, labels))
            }
            Object::ResourceFlavor(flavor) => {
                set(&mut self.snapshot.flavors, key.name, Some(flavor))
            }
            Object::Cohort(cohort) => set(&mut self.snapshot.cohorts, key.name, Some(cohort)),
            Object::Topology(topology) => {
                set(&mut self.snapshot.topologies, key.name, Some(topology))
            }
            Object::WorkloadPriorityClass(class) => set(
                &mut self.snapshot.priority_classes,
                key.name,
                Some(class.value),
            ),
            Object::DeviceClass(class) => self.set_device_class(key.name, Some(class)),
            Object::RuntimeClass(class) => {
                set(
                    &mut self.snapshot.runtime_classes,
                    key.name.clone(),
                    Some(class),
                ) && self.refile_users_of(&key.name)
            }
            Object::ConfigMap(map) => {
                self.settings.config_maps.insert(key, map);
                self.reconfigure()
            }
            Object::Deployment(deployment) => {
                self.settings.deployments.insert(key, deployment);
                self.reconfigure()
            }
            _ => false,
        }
    }

    fn delete(&mut self, kind: Kind, key: &Key) -> bool {
        let name = key.name.clone();
        match kind {
            Kind::Workload => self.delete_workload(key),
            Kind::LocalQueue => self.set_local_queue(key, None),
            Kind::ClusterQueue => self.set_cluster_queue(&name, None),
            Kind::LimitRange => self.set_limit_range(key, None),
            Kind::Namespace => self
                .snapshot
                .edit_namespace(&name, |state| state.labels.take().is_some()),
            Kind::ResourceFlavor => set(&mut self.snapshot.flavors, name, None),
            Kind::Cohort => set(&mut self.snapshot.cohorts, name, None),
            Kind::Topology => set(&mut self.snapshot.topologies, name, None),
            Kind::WorkloadPriorityClass => set(&mut self.snapshot.priority_classes, name, None),
            Kind::DeviceClass => self.set_device_class(name, None),
            Kind::RuntimeClass => {
                set(&mut self.snapshot.runtime_classes, name, None)
                    && self.refile_users_of(&key.name)
            }
            Kind::ConfigMap => {
                self.settings.config_maps.remove(key).is_some() && self.reconfigure()
            }
            Kind::Deployment => {
                self.settings.deployments.remove(key).is_some() && self.reconfigure()
            }
            _ => false,
        }
    }

    /// The keys of every object of a kind that we may hold.
    fn keys(&self, kind: Kind) -> Vec<Key> {
        fn global<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<Key> {
            names.map(Key::cluster_scoped).collect()
        }
        let snapshot = &self.snapshot;
        let namespaces = snapshot.namespaces.values();
        match kind {
            Kind::Workload => self
                .entries()
                .map(|entry| entry.workload.meta.key())
                .chain(self.unsampled.keys())
                .collect(),
            Kind::LocalQueue => namespaces
                .flat_map(|state| state.local_queues.values())
                .map(|queue| queue.meta.key())
                .collect(),
            Kind::LimitRange => namespaces
                .flat_map(|state| state.limit_ranges.values())
                .map(|range| range.meta.key())
                .collect(),
            Kind::ClusterQueue => global(snapshot.cluster_queues.keys()),
            Kind::Namespace => global(snapshot.namespaces.keys()),
            Kind::ResourceFlavor => global(snapshot.flavors.keys()),
            Kind::Cohort => global(snapshot.cohorts.keys()),
            Kind::Topology => global(snapshot.topologies.keys()),
            Kind::WorkloadPriorityClass => global(snapshot.priority_classes.keys()),
            Kind::DeviceClass => global(snapshot.device_classes.keys()),
            Kind::RuntimeClass => global(snapshot.runtime_classes.keys()),
            Kind::ConfigMap => self.settings.config_maps.keys().cloned().collect(),
            Kind::Deployment => self.settings.deployments.keys().cloned().collect(),
            _ => Vec::new(),
        }
    }

    fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.snapshot
            .namespaces
            .values()
            .flat_map(|namespace| namespace.workloads.values())
    }

    fn set_limit_range(&mut self, key: &Key, range: Option<Arc<LimitRange>>) -> bool {
        let changed = self.snapshot.edit_namespace(&key.namespace, |namespace| {
            set(&mut namespace.limit_ranges, key.name.clone(), range);
            let mut merged = LimitRange::default();
            namespace
                .limit_ranges
                .values()
                .for_each(|range| merged.merge(range));
            replace(&mut namespace.limits, Arc::new(merged))
        });
        if changed {
            self.refile(
                self.snapshot
                    .namespace(&key.namespace)
                    .workloads
                    .values()
                    .cloned()
                    .collect(),
            );
        }
        changed
    }

    fn set_device_class(&mut self, name: Name, new: Option<Arc<DeviceClass>>) -> bool {
        let mut versions = self
            .snapshot
            .device_classes
            .get(&name)
            .into_iter()
            .chain(&new);
        let backs_a_resource = versions.any(|class| class.spec.extended_resource_name.is_some());
        let changed = set(&mut self.snapshot.device_classes, name, new);
        if changed && backs_a_resource {
            self.refile(self.entries().cloned().collect());
        }
        changed
    }

    fn refile_users_of(&mut self, runtime_class: &Name) -> bool {
        let uses = |entry: &&Arc<Entry>| {
            let mut specs = entry.demand.pod_sets.iter().map(|set| &set.spec);
            specs.any(|spec| spec.runtime_class_name.as_ref() == Some(runtime_class))
        };
        self.refile(self.entries().filter(uses).cloned().collect());
        true
    }

    fn reconfigure(&mut self) -> bool {
        let changed = replace(
            &mut self.snapshot.config,
            Arc::new(self.settings.resolve().0),
        );
        if changed {
            self.refile(self.entries().cloned().collect());
            self.keys(Kind::LocalQueue)
                .iter()
                .for_each(|key| self.sync_lane(key));
        }
        let (snapshot, settings) = (&mut self.snapshot, &self.settings);
        changed
            | replace(&mut snapshot.is_config_assumed, !settings.has_config())
            | replace(
                &mut snapshot.is_version_assumed,
                settings.version().is_none(),
            )
    }
}

/// Tells whether the value changed.
fn replace<T: PartialEq>(place: &mut T, value: T) -> bool {
    let changed = *place != value;
    if changed {
        *place = value;
    }
    changed
}

/// Inserts or removes, and tells whether the map changed.
pub(super) fn set<V: Clone + PartialEq>(
    map: &mut imbl::OrdMap<Name, V>,
    name: Name,
    value: Option<V>,
) -> bool {
    if map.get(&name) == value.as_ref() {
        return false;
    }
    match value {
        Some(value) => map.insert(name, value),
        None => map.remove(&name),
    };
    true
}
