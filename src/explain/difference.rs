//! Running the scheduler with and without a change, and comparing the two.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    Detail, Explainer,
    report::{
        Affected, Difference, NewlyAdmitted, Preempted, QueueChange, QueueState, QuotaUsage,
        Reason, Stranded,
    },
    words::{self, Count},
};
use crate::{
    admission::{Eviction, NodeId, Playout, Started, Stopped},
    model::{Amount, Name},
    queue::Entry,
};

/// How many stranded workloads get a message.
const MAX_MESSAGES: usize = 1000;
/// How many of a line's workloads its wait is taken from.
const MAX_SAMPLES: usize = 255;

/// What becomes of a cluster's workloads before anything finishes.
pub struct Projection {
    cluster: Explainer,
    /// One for each tree.
    playouts: Vec<Playout>,
    /// The serials of those that get quota.
    started: HashSet<u32>,
    /// Those that waiting would never start, by serial.
    stranded: BTreeMap<u32, (Arc<Entry>, Reason)>,
}

impl Projection {
    /// The cluster's forecasts must be of its own state.
    pub fn of(cluster: Explainer) -> Self {
        let trees = 0..cluster.hierarchy.trees().len();
        let playouts: Vec<_> = trees.map(|tree| Playout::new(&cluster, tree)).collect();
        let started = playouts.iter().flat_map(|playout| &playout.started);
        Self {
            started: started.map(|start| start.entry.serial).collect(),
            stranded: stranded(&cluster),
            playouts,
            cluster,
        }
    }

    /// Both must come from one writer, so that a workload has one serial.
    pub fn compared_with(&self, before: &Self) -> Difference {
        let mut difference = Difference::default();
        let admitted: Vec<_> = self.started_only_here(before).collect();
        difference.notes = self.notes(before, &admitted);
        difference
            .admitted
            .extend(admitted.iter().map(|start| NewlyAdmitted {
                workload: self.affected(&start.entry),
                flavors: start.flavors.clone(),
                pod_counts: start.counts.clone(),
            }));
        let stopped_anyway: HashSet<_> = before.stops().map(|stop| stop.entry.serial).collect();
        for stop in self.stops() {
            if !stopped_anyway.contains(&stop.entry.serial) {
                difference.preempted.push(self.preempted(stop));
            }
        }
        for (rank, (entry, reason)) in self.stranded_only_here(before).enumerate() {
            let status = (rank < MAX_MESSAGES).then(|| self.cluster.status(entry, Detail::Brief));
            difference.stranded.push(Stranded {
                workload: self.affected(entry),
                reason: *reason,
                message: status.flatten().map(|status| status.message),
            });
        }
        for (entry, _) in before.stranded_only_here(self) {
            if !self.started.contains(&entry.serial) {
                difference.freed.push(before.affected(entry));
            }
        }
        for start in before.started_only_here(self) {
            if !self.stranded.contains_key(&start.entry.serial) {
                difference.delayed.push(before.affected(&start.entry));
            }
        }
        let names = self.cluster.queues.cluster_queues.keys();
        difference.queues.extend(names.filter_map(|name| {
            Some(QueueChange {
                name: name.clone(),
                before: before.queue_state(name),
                after: self.queue_state(name)?,
            })
        }));
        difference
    }

    fn started_only_here<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Started> {
        let started = self.playouts.iter().flat_map(|playout| &playout.started);
        started.filter(|start| !other.started.contains(&start.entry.serial))
    }

    fn stranded_only_here<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = &'a (Arc<Entry>, Reason)> {
        let all = self.stranded.values();
        all.filter(|(entry, _)| !other.stranded.contains_key(&entry.serial))
    }

    fn stops(&self) -> impl Iterator<Item = &Stopped> {
        self.playouts
            .iter()
            .flat_map(|playout| playout.stopped.values())
    }

    fn affected(&self, entry: &Entry) -> Affected {
        let workload = &entry.workload;
        Affected {
            namespace: workload.meta.namespace.clone(),
            name: workload.meta.name.clone(),
            owner: workload.owner().map(Into::into),
            cluster_queue_name: self.cluster.cluster_queue_of(entry).cloned(),
            size: words::headline(&entry.demand.total),
        }
    }

    fn preempted(&self, stop: &Stopped) -> Preempted {
        let (reason, by) = match &stop.cause {
            Eviction::Preempted { by, reason } => (format!("{reason:?}"), Some(by)),
            Eviction::ClusterQueueStopped => ("ClusterQueueStopped".into(), None),
            Eviction::LocalQueueStopped => ("LocalQueueStopped".into(), None),
        };
        Preempted {
            workload: self.affected(&stop.entry),
            reason,
            by: by.map(|preemptor| preemptor.workload.meta.key().to_string()),
            restarts: stop.restarts,
        }
    }

    fn queue_state(&self, name: &Name) -> Option<QueueState> {
        let (tree, queue) = self.cluster.hierarchy.place(name)?;
        let (playout, state) = (
            &self.playouts[tree],
            self.cluster.queues.cluster_queue(name),
        );
        let (ledger, holders) = (&playout.ledger, playout.holders[queue.index()]);
        let usage = ledger.tree().accounts_of(queue).map(|account| {
            let (flavor, resource) = ledger.tree().names(account);
            QuotaUsage {
                flavor: flavor.clone(),
                resource: resource.clone(),
                nominal: Amount(resource, ledger.nominal(account)).to_string(),
                reserved: Amount(resource, ledger.used(account)).to_string(),
            }
        });
        Some(QueueState {
            reserving_workloads: holders,
            pending_workloads: (state.line.len() + state.holders.len()).saturating_sub(holders),
            usage: usage.collect(),
            median_wait_seconds: self.median_wait(name),
        })
    }

    fn median_wait(&self, name: &Name) -> Option<i64> {
        let (cluster, line) = (&self.cluster, &self.cluster.queues.cluster_queue(name).line);
        let wait = |position| {
            let entry = line.entries(position).next()?;
            if self.stranded.contains_key(&entry.serial) {
                return None;
            }
            if self.started.contains(&entry.serial) {
                return Some(0);
            }
            let outlook = cluster.forecasts.outlook(name);
            let start = outlook.and_then(|outlook| outlook.start(cluster, entry, position).ok());
            let now = cluster.now.as_second();
            Some(start.map_or(i64::MAX, |start| (start.median - now).max(words::SOON)))
        };
        let step = line.len().div_ceil(MAX_SAMPLES).max(1);
        let mut waits: Vec<_> = (0..line.len()).step_by(step).filter_map(wait).collect();
        waits.sort_unstable();
        waits
            .get(waits.len() / 2)
            .copied()
            .filter(|wait| *wait < i64::MAX)
    }

    fn notes(&self, before: &Self, admitted: &[&Started]) -> Vec<String> {
        let (queues, mut notes) = (&self.cluster.queues, Vec::new());
        let anyway = self.started.intersection(&before.started).count();
        if anyway > 0 {
            let workloads = Count(anyway, "workload");
            notes.push(format!(
                "left out: {workloads} that Kueue admits either way"
            ));
        }
        let count = |holds: &dyn Fn(&Started, &Name) -> bool| {
            let matching = admitted.iter();
            let matching =
                matching.filter(|start| start.flavors.iter().any(|flavor| holds(start, flavor)));
            matching.count()
        };
        let checked = count(&|start, flavor| {
            let queue = queues.cluster_queue_of(&start.entry);
            let queue = queue.and_then(|name| queues.cluster_queue(name).object.as_ref());
            queue.is_some_and(|queue| queue.spec.admission_checks(flavor).next().is_some())
        });
        let placed = count(&|_, flavor| {
            let flavor = queues.flavors.get(flavor);
            flavor.is_some_and(|flavor| flavor.spec.topology_name.is_some())
        });
        for (count, need) in [
            (checked, "to pass admission checks"),
            (placed, "room in a topology, which is not simulated"),
        ] {
            if count > 0 {
                notes.push(format!("{count} of those admitted would also need {need}"));
            }
        }
        if queues.is_admission_blocked() {
            notes.push("Kueue admits nothing until the pods of admitted jobs are ready".into());
        }
        let mut playouts = self.playouts.iter().chain(&before.playouts);
        if playouts.any(|playout| !playout.is_complete) {
            notes.push("this is approximate: a cohort was too busy to follow to its end".into());
        }
        for (index, tree) in self.cluster.hierarchy.trees().iter().enumerate() {
            for queue in tree.queues() {
                notes.extend(self.note_on(before, index, queue));
            }
        }
        notes.extend(queues.doubt_about_version());
        notes
    }

    /// An effect on a queue that the lists of workloads may not show: it stops, or is over its quota.
    fn note_on(&self, before: &Self, tree: usize, queue: NodeId) -> Option<String> {
        let name = self.cluster.tree(tree).name(queue);
        if let Some(why) = self.cluster.inactive(name)
            && before.cluster.inactive(name).is_none()
        {
            return Some(super::message::inactive(&why, name));
        }
        let excess = |projection: &Self| {
            let (tree, queue) = projection.cluster.hierarchy.place(name)?;
            let ledger = &projection.playouts[tree].ledger;
            let mut accounts = ledger.tree().accounts_of(queue);
            let account =
                accounts.find(|account| ledger.used(*account) > ledger.ceiling(*account))?;
            let (flavor, resource) = ledger.tree().names(account);
            Some(format!("{resource} in flavor {flavor}"))
        };
        if excess(before).is_some() {
            return None;
        }
        let what = excess(self)?;
        Some(format!(
            "ClusterQueue {name} would hold more {what} than it may, and Kueue evicts nothing for that"
        ))
    }
}

fn stranded(cluster: &Explainer) -> BTreeMap<u32, (Arc<Entry>, Reason)> {
    let (causes, mut by_class) = (cluster.causes(), HashMap::default());
    let namespaces = cluster.queues.namespaces.values();
    let entries = namespaces.flat_map(|namespace| namespace.workloads.values());
    let waiting = entries.filter(|entry| entry.workload.held_quota().is_none());
    let found = waiting.filter_map(|entry| {
        let reason = match entry.lane() {
            Some(lane) if *entry.workload.status() == Default::default() => *by_class
                .entry((lane.id, entry.demand.id))
                .or_insert_with(|| causes.permanent_reason(entry)),
            _ => causes.permanent_reason(entry),
        };
        Some((entry.serial, (Arc::clone(entry), reason?)))
    });
    found.collect()
}
