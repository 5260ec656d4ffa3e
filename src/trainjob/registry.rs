//! The objects that admission reads.

use std::sync::Arc;

use crate::{
    model::{
        Key, Kind, Object, PriorityClass,
        training::{JobSet, TrainingRuntime},
    },
    source::Change,
};

/// Runtimes, priority classes and JobSets, by name. A clone is a snapshot and costs O(1).
#[derive(Clone, Debug, Default)]
pub struct Registry {
    cluster_runtimes: Store<TrainingRuntime>,
    runtimes: Store<TrainingRuntime>,
    priority_classes: Store<PriorityClass>,
    job_sets: Store<JobSet>,
}

type Store<T> = imbl::HashMap<Key, Arc<T>>;

impl Registry {
    /// The kinds that it holds.
    pub const KINDS: &[Kind] = &[
        Kind::PriorityClass,
        Kind::ClusterTrainingRuntime,
        Kind::TrainingRuntime,
        Kind::JobSet,
    ];

    /// Applies a change to one of [`KINDS`](Self::KINDS), and says whether anything changed.
    pub fn apply(&mut self, change: &Change) -> bool {
        match change {
            Change::Apply(object) => self.insert(object),
            Change::Delete(kind, key) => self.remove(*kind, key),
            Change::Replace(kind, objects) if Self::KINDS.contains(kind) => {
                self.clear(*kind);
                for object in objects {
                    self.insert(object);
                }
                true
            }
            Change::Replace(..) | Change::Skip(..) | Change::Health(..) => false,
        }
    }

    fn insert(&mut self, object: &Object) -> bool {
        fn put<T: PartialEq>(store: &mut Store<T>, key: Key, new: &Arc<T>) -> bool {
            store.insert(key, Arc::clone(new)).as_ref() != Some(new)
        }
        let key = || object.meta().key();
        match object {
            Object::ClusterTrainingRuntime(new) => put(&mut self.cluster_runtimes, key(), new),
            Object::TrainingRuntime(new) => put(&mut self.runtimes, key(), new),
            Object::PriorityClass(new) => put(&mut self.priority_classes, key(), new),
            Object::JobSet(new) => put(&mut self.job_sets, key(), new),
            _ => false,
        }
    }

    fn remove(&mut self, kind: Kind, key: &Key) -> bool {
        match kind {
            Kind::ClusterTrainingRuntime => self.cluster_runtimes.remove(key).is_some(),
            Kind::TrainingRuntime => self.runtimes.remove(key).is_some(),
            Kind::PriorityClass => self.priority_classes.remove(key).is_some(),
            Kind::JobSet => self.job_sets.remove(key).is_some(),
            _ => false,
        }
    }

    fn clear(&mut self, kind: Kind) {
        match kind {
            Kind::ClusterTrainingRuntime => self.cluster_runtimes.clear(),
            Kind::TrainingRuntime => self.runtimes.clear(),
            Kind::PriorityClass => self.priority_classes.clear(),
            Kind::JobSet => self.job_sets.clear(),
            _ => {}
        }
    }
}
