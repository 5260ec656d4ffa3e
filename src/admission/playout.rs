//! Running a tree's scheduler until nothing more can happen without a workload finishing.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    AdmittedState, Cluster, CycleEvent, Ledger, NodeId, Precision, PreemptionReason, Scheduler,
    prediction::MAX_ROUNDS_OF_EVICTIONS,
};
use crate::{
    model::{Name, StopPolicy},
    queue::Entry,
};

/// In units of [`Scheduler::budget`]. Spending it takes some tenths of a second.
const BUDGET: u64 = 1 << 23;

pub struct Playout {
    /// The pending workloads that hold quota in the end, in the order in which they got it.
    pub started: Vec<Started>,
    /// The holders that lose their quota, by serial.
    pub stopped: BTreeMap<u32, Stopped>,
    /// The use of quota in the end.
    pub ledger: Ledger,
    /// How many hold quota in the end, by the index of their queue.
    pub holders: Vec<usize>,
    /// False if a line was cut, the work ran out, or preemptions went on and on.
    pub is_complete: bool,
}

pub struct Started {
    pub entry: Arc<Entry>,
    pub queue: NodeId,
    pub flavors: Vec<Name>,
    /// Each pod set's count, if it gets fewer pods than it asks for.
    pub counts: Option<Vec<u32>>,
}

pub struct Stopped {
    pub entry: Arc<Entry>,
    pub queue: NodeId,
    pub cause: Eviction,
    /// Whether it holds quota again in the end.
    pub restarts: bool,
}

pub enum Eviction {
    Preempted {
        by: Arc<Entry>,
        reason: PreemptionReason,
    },
    ClusterQueueStopped,
    LocalQueueStopped,
}

impl Playout {
    pub fn new(cluster: &Cluster, tree: usize) -> Self {
        let mut loaded = 0;
        let mut scheduler = Scheduler::load(cluster, tree, Precision::EXACT, |_| loaded += 1);
        scheduler.budget = BUDGET;
        // Nothing says that pods which are not ready by now ever will be.
        if !cluster.queues.is_admission_blocked() {
            scheduler.assume_pods_ready();
        }
        let mut stopped = drain(cluster, &mut scheduler);
        let mut started = Vec::new();
        let mut observe = |scheduler: &Scheduler, event: CycleEvent<'_>| match event {
            CycleEvent::Admitted {
                id,
                workload,
                request,
                assignment,
            } => {
                let start = Started {
                    entry: Arc::clone(&workload.entry),
                    queue: request.queue,
                    flavors: assignment.flavors(request).unique().cloned().collect(),
                    counts: assignment.counts.clone(),
                };
                started.push((id, start));
            }
            CycleEvent::Preempting {
                workload, targets, ..
            } => {
                for target in targets {
                    let victim = &scheduler.admitted[target.id];
                    let entry = &victim.workload.entry;
                    if entry.workload.held_quota().is_some() {
                        let (by, reason) = (Arc::clone(&workload.entry), target.reason);
                        let cause = Eviction::Preempted { by, reason };
                        let stop = || Stopped::new(entry, victim.queue, cause);
                        stopped.entry(entry.serial).or_insert_with(stop);
                    }
                }
            }
            CycleEvent::Skipped { .. } => {}
        };
        for round in 0..=MAX_ROUNDS_OF_EVICTIONS {
            scheduler.run_with_inadmissible(&mut observe);
            if scheduler.evicted().is_empty() || round == MAX_ROUNDS_OF_EVICTIONS {
                break;
            }
            scheduler.requeue_victims();
        }

        let admitted = &scheduler.admitted;
        started.retain(|(id, _)| admitted[*id].state == AdmittedState::Running);
        for (_, start) in &started {
            if let Some(victim) = stopped.get_mut(&start.entry.serial) {
                victim.restarts = true;
            }
        }
        started.retain(|(_, start)| start.entry.workload.held_quota().is_none());
        let tree = &scheduler.tree;
        let mut holders = vec![0; tree.queues().len()];
        for (_, holder) in admitted.iter() {
            holders[holder.queue.index()] += usize::from(holder.state != AdmittedState::Released);
        }
        let names = tree.queues().map(|queue| tree.name(queue));
        let active = names.filter(|name| cluster.inactive(name).is_none());
        let lines = active.map(|name| cluster.queues.cluster_queue(name).line.len());
        Self {
            is_complete: loaded == lines.sum::<usize>()
                && scheduler.budget > 0
                && scheduler.evicted().is_empty(),
            started: started.into_iter().map(|(_, start)| start).collect(),
            stopped,
            holders,
            ledger: scheduler.ledger,
        }
    }
}

impl Stopped {
    fn new(entry: &Arc<Entry>, queue: NodeId, cause: Eviction) -> Self {
        Self {
            entry: Arc::clone(entry),
            queue,
            cause,
            restarts: false,
        }
    }
}

/// Releases the holders of the queues that are set to `HoldAndDrain`.
fn drain(cluster: &Cluster, scheduler: &mut Scheduler) -> BTreeMap<u32, Stopped> {
    let holders = scheduler.admitted.iter().filter_map(|(id, holder)| {
        let entry = &holder.workload.entry;
        let local_queue = cluster.queues.local_queue_of(&entry.workload);
        let cause = if local_queue
            .is_some_and(|queue| queue.spec.stop_policy == StopPolicy::HoldAndDrain)
        {
            Eviction::LocalQueueStopped
        } else if scheduler.tree.spec(holder.queue).stop_policy == StopPolicy::HoldAndDrain {
            Eviction::ClusterQueueStopped
        } else {
            return None;
        };
        Some((id, Stopped::new(entry, holder.queue, cause)))
    });
    let mut stopped = BTreeMap::new();
    for (id, stop) in holders.collect_vec() {
        scheduler.release(id);
        stopped.insert(stop.entry.serial, stop);
    }
    stopped
}
