//! Laying changed objects over a state, as applying them to its cluster would.

use std::sync::Arc;

use serde::Serialize;

use super::{Clock, State, Writer};
use crate::{
    explain::{Projection, report::Difference},
    forecast::Forecasts,
    model::{Change, Health, Kind, Object, PriorityClass},
    queue::Snapshot,
};

/// What laying an object over a state does to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ApplyAction {
    Create,
    Update,
    Keep,
    /// For the kinds that are not kept whole, and so cannot be compared.
    Apply,
}

/// A cluster, and a copy of it that takes changes.
pub struct Simulation {
    before: State,
    writer: Writer,
}

impl Simulation {
    pub fn new(writer: Writer) -> Self {
        let before = writer.state();
        Self { before, writer }
    }

    /// With the changes so far.
    pub fn state(&self) -> State {
        self.writer.state()
    }

    /// Replaces an object's spec, and keeps its status.
    pub fn apply(&mut self, mut object: Object) -> ApplyAction {
        let (state, kind) = (self.state(), object.kind());
        let action = keep_status(&mut object, &state.queues);
        let mut changes = Vec::new();
        // In files without flavors, one new flavor must not make all others count as missing.
        if state.coverage.health(kind) == Some(&Health::Absent) && kind != Kind::ResourceFlavor {
            changes.push(Change::Health(kind, Health::Live));
        }
        if let (Object::WorkloadPriorityClass(class), ApplyAction::Update) = (&object, action) {
            changes.extend(reprioritized(class, &state.queues));
        }
        if action != ApplyAction::Keep {
            changes.push(Change::Apply(object));
        }
        self.writer.apply(changes);
        action
    }

    pub fn difference(self) -> Difference {
        let now = self.before.clock.now();
        let project = |mut state: State| {
            state.clock = Clock::Stopped(now);
            let mut cluster = state.explainer(Arc::default());
            let forecasts =
                Forecasts::new(&cluster, &state.nodes, &state.history, &cluster.forecasts);
            cluster.forecasts = Arc::new(forecasts);
            Projection::of(cluster)
        };
        let after = self.state();
        std::thread::scope(|scope| {
            let before = scope.spawn(|| project(self.before));
            let after = project(after);
            match before.join() {
                Ok(before) => after.compared_with(&before),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        })
    }
}

/// Gives an object the status of the one that it replaces.
fn keep_status(object: &mut Object, queues: &Snapshot) -> ApplyAction {
    let is_same = match object {
        Object::ClusterQueue(new) => {
            let old = queues.cluster_queue(&new.meta.name).object.as_ref();
            let new = Arc::make_mut(new);
            new.status = old.map(|old| old.status.clone()).unwrap_or_default();
            old.map(|old| old.spec == new.spec)
        }
        Object::LocalQueue(new) => {
            let namespace = queues.namespace(&new.meta.namespace);
            let (old, new) = (
                namespace.local_queues.get(&new.meta.name),
                Arc::make_mut(new),
            );
            new.status = old.map(|old| old.status.clone()).unwrap_or_default();
            old.map(|old| old.spec == new.spec)
        }
        Object::Cohort(new) => queues
            .cohorts
            .get(&new.meta.name)
            .map(|old| old.spec == new.spec),
        Object::ResourceFlavor(new) => queues
            .flavors
            .get(&new.meta.name)
            .map(|old| old.spec == new.spec),
        Object::WorkloadPriorityClass(new) => queues
            .priority_classes
            .get(&new.meta.name)
            .map(|value| *value == new.value),
        _ => return ApplyAction::Apply,
    };
    match is_same {
        None => ApplyAction::Create,
        Some(false) => ApplyAction::Update,
        Some(true) => ApplyAction::Keep,
    }
}

/// Kueue gives the workloads of a class its new value.
fn reprioritized(class: &PriorityClass, queues: &Snapshot) -> Vec<Change> {
    let entries = queues
        .namespaces
        .values()
        .flat_map(|namespace| namespace.workloads.values());
    let members = entries.filter(|entry| {
        let named = entry.workload.shape.priority_class.as_ref();
        named.is_some_and(|named| !named.of_pods && named.name == class.meta.name)
    });
    let changes = members.map(|entry| {
        let mut workload = entry.workload.clone();
        workload.priority = Some(class.value);
        Change::Apply(Object::Workload(Arc::new(workload)))
    });
    changes.collect()
}
