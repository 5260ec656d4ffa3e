//! The admissions and evictions that follow a step, by Kueue and by the model, in the same words.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use queuelens::admission::{
    Admitted, AdmittedState, Assignment, Cluster, CycleEvent, NodeId, Precision, QuotaRequest,
    Scheduler,
};
use serde_json::Value;

use super::{
    peer::{condition, text},
    step::{Action, Step},
};

#[derive(Debug, Default, PartialEq)]
pub struct Moves {
    /// Each workload's pod sets, with their counts and flavors.
    pub admitted: BTreeMap<String, String>,
    /// Each victim's reason.
    pub evicted: BTreeMap<String, String>,
}

impl Moves {
    /// From a tree's workloads just after a step, and once Kueue has come to rest.
    pub fn of_kueue(before: &[Value], after: &[Value]) -> Self {
        let mut moves = Self::default();
        for (before, after) in before.iter().zip_eq(after) {
            let name = text(&after["metadata"]["name"]);
            let admission = &after["status"]["admission"];
            if *admission != before["status"]["admission"] {
                let sets = admission["podSetAssignments"].as_array().unwrap();
                let sets = sets.iter().map(|set| {
                    let flavors = set["flavors"].as_object().unwrap().values().map(text);
                    pod_set(text(&set["name"]), set["count"].as_u64().unwrap(), flavors)
                });
                moves
                    .admitted
                    .insert(name.into(), sets.format("; ").to_string());
            }
            if is_stopping(after) && !is_stopping(before) {
                let reason = &condition(after, "Preempted").unwrap()["reason"];
                moves.evicted.insert(name.into(), text(reason).into());
            }
        }
        moves
    }

    /// From the cluster as it was before a step, and just after its write.
    pub fn of_model(before: &Cluster, after: &Cluster, step: &Step) -> Self {
        // Each generated LocalQueue has the name of its ClusterQueue.
        let queue = text(&step.workload["spec"]["queueName"]);
        let (tree, queue) = after.hierarchy.place(queue).unwrap();
        let load = |cluster| Scheduler::load(cluster, tree, Precision::EXACT, |_| {});
        let mut moves = Self::default();
        let mut now = after.now.as_second();

        // Which heads Kueue keeps retrying shows only on the quota as it was, so what happens to a
        // holder is played on that.
        let mut scheduler = load(before);
        scheduler.advance(now);
        let name = text(&step.workload["metadata"]["name"]);
        let is_subject = |holder: &Admitted| holder.workload.entry.workload.meta.name == name;
        let holder = scheduler
            .admitted()
            .iter()
            .find(|(_, holder)| is_subject(holder));
        if let Some(id) = holder.map(|(id, _)| id) {
            moves.run(&mut scheduler);
            match step.action {
                Action::Evict => scheduler.evict(id),
                Action::Release => scheduler.requeue_victim(id),
                _ => assert!(scheduler.release(id)),
            }
        } else {
            scheduler = load(after);
        }

        // A change to a queue's status makes Kueue reconcile the cohorts above it, other than the
        // root, and that wakes the tree too. An eviction alone changes no queue's status.
        let is_nested = |queue: &NodeId| after.tree(tree).ancestors(*queue).count() > 1;
        let mut changed = moves.run(&mut scheduler);
        if step.action != Action::Evict {
            changed.push(queue);
        }
        let mut wake = |scheduler: &mut Scheduler| {
            now += 1;
            scheduler.advance(now);
            scheduler.requeue_inadmissible();
            moves.run(scheduler)
        };
        if matches!(step.action, Action::Finish | Action::Release) {
            changed.extend(wake(&mut scheduler));
        }
        while changed.iter().any(is_nested) {
            changed = wake(&mut scheduler);
        }
        moves
    }

    /// Returns the queues that admitted something.
    fn run(&mut self, scheduler: &mut Scheduler) -> Vec<NodeId> {
        let mut queues = Vec::new();
        scheduler.run(&mut |scheduler, event| match event {
            CycleEvent::Admitted {
                workload,
                request,
                assignment,
                ..
            } => {
                let workload = &workload.entry.workload;
                let counts = workload.shape.pod_sets.iter().map(|set| set.count);
                let counts = assignment.counts.clone().unwrap_or(counts.collect());
                let sets = pod_sets(request, assignment, &counts);
                self.admitted.insert(workload.meta.name.to_string(), sets);
                queues.push(request.queue);
            }
            CycleEvent::Preempting { targets, .. } => {
                for target in targets {
                    let victim = &scheduler.admitted()[target.id];
                    if victim.state == AdmittedState::Running {
                        let name = victim.workload.entry.workload.meta.name.to_string();
                        self.evicted.insert(name, format!("{:?}", target.reason));
                    }
                }
            }
            CycleEvent::Skipped { .. } => {}
        });
        queues
    }
}

/// Whether it has been evicted, and still holds its quota.
pub fn is_stopping(workload: &Value) -> bool {
    condition(workload, "Evicted").is_some() && condition(workload, "QuotaReserved").is_some()
}

/// The generated pod sets form no groups, so each has a turn of its own.
fn pod_sets(request: &QuotaRequest, assignment: &Assignment, counts: &[u32]) -> String {
    let mut flavors = assignment.flavors(request).map(|name| name.as_str());
    let mut sets = request
        .pod_set_groups
        .iter()
        .zip_eq(counts)
        .map(|(turn, count)| {
            let flavors = flavors.by_ref().take(turn.groups.len());
            pod_set(&turn.pod_sets[0], u64::from(*count), flavors)
        });
    sets.join("; ")
}

fn pod_set<'a>(name: &str, count: u64, flavors: impl Iterator<Item = &'a str>) -> String {
    let flavors = BTreeSet::from_iter(flavors);
    format!("{count} of {name} in {}", flavors.iter().format(" and "))
}
