//! The objects that admission reads.

use crate::model::{
    Change, Key, Kind, Object, PriorityClass,
    training::{JobSet, TrainingRuntime},
};

/// Runtimes, priority classes and JobSets, by name. A clone is a snapshot and costs O(1).
#[derive(Clone, Debug, Default)]
pub struct Registry {
    /// In the order of [`KINDS`](Self::KINDS).
    stores: [imbl::HashMap<Key, Object>; Self::KINDS.len()],
}

impl Registry {
    /// The kinds that it holds.
    pub const KINDS: &[Kind] = &[
        Kind::PriorityClass,
        Kind::WorkloadPriorityClass,
        Kind::ClusterTrainingRuntime,
        Kind::TrainingRuntime,
        Kind::JobSet,
    ];

    /// Applies a change to one of [`KINDS`](Self::KINDS), and says whether anything changed.
    pub fn apply(&mut self, change: &Change) -> bool {
        let Some(store) = slot(change.kind()).map(|slot| &mut self.stores[slot]) else {
            return false;
        };
        let entry = |object: &Object| (object.meta().key(), object.clone());
        match change {
            Change::Apply(object) => store.extend([entry(object)]),
            Change::Replace(_, objects) => *store = objects.iter().map(entry).collect(),
            Change::Delete(_, key) | Change::Skip(_, key) => return store.remove(key).is_some(),
            Change::Health(..) => return false,
        }
        true
    }

    pub(super) fn runtime(&self, kind: Kind, key: &Key) -> Option<&TrainingRuntime> {
        match self.get(kind, key)? {
            Object::ClusterTrainingRuntime(runtime) | Object::TrainingRuntime(runtime) => {
                Some(runtime)
            }
            _ => None,
        }
    }

    pub(super) fn job_set(&self, key: &Key) -> Option<&JobSet> {
        match self.get(Kind::JobSet, key)? {
            Object::JobSet(job_set) => Some(job_set),
            _ => None,
        }
    }

    pub(super) fn priority_class(&self, kind: Kind, key: &Key) -> Option<&PriorityClass> {
        as_priority_class(self.get(kind, key)?)
    }

    /// The PriorityClasses and the WorkloadPriorityClasses.
    pub fn priority_classes(&self) -> impl Iterator<Item = (Kind, &PriorityClass)> {
        let kinds = [Kind::PriorityClass, Kind::WorkloadPriorityClass].into_iter();
        let objects = kinds
            .filter_map(slot)
            .flat_map(|slot| self.stores[slot].values());
        objects.filter_map(|object| Some((object.kind(), as_priority_class(object)?)))
    }

    fn get(&self, kind: Kind, key: &Key) -> Option<&Object> {
        self.stores[slot(kind)?].get(key)
    }
}

fn slot(kind: Kind) -> Option<usize> {
    Registry::KINDS.iter().position(|held| *held == kind)
}

fn as_priority_class(object: &Object) -> Option<&PriorityClass> {
    match object {
        Object::PriorityClass(class) | Object::WorkloadPriorityClass(class) => Some(class),
        _ => None,
    }
}
