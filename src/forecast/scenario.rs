//! Where a simulation starts from: one tree's scheduler, and what its workloads may do.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    History, NEVER, Seconds,
    arrivals::{Arrivals, LOOK_BACK},
    between,
    forecasts::Budget,
    history::{Outcome, Record},
    runtimes::{CurveId, Family, Observation, Runtimes},
};
use crate::{
    admission::{ClassId, Cluster, NodeId, Scheduler, WorkloadInfo},
    model::{Meta, Name, Workload, digest},
    queue::{ClusterQueueState, Entry},
};

/// A queue's past arrivals are stood for by this many of them at most.
const MAX_SAMPLES: usize = 256;

/// What scenarios are made from.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub cluster: &'a Cluster,
    pub history: &'a History,
    /// By ClusterQueue, those not in its line yet: they wait out a backoff, or are previewed.
    pub joining: &'a HashMap<Name, Vec<Arc<Entry>>>,
}

pub(super) struct Scenario {
    /// In seconds since the epoch.
    pub as_of: i64,
    /// The true time, which may be a little later.
    pub now: i64,
    pub scheduler: Scheduler,
    pub runtimes: Option<Runtimes>,
    /// By the scheduler's id for each workload.
    pub jobs: Vec<RuntimeModel>,
    /// By node.
    pub queues: Vec<QueueScenario>,
    /// The workloads that exist but are submitted later, and when.
    pub delayed: Vec<(Seconds, Submission)>,
    pub ignores_preemption: bool,
}

/// What decides how long a workload holds its quota.
#[derive(Clone, Copy)]
pub(super) struct RuntimeModel {
    /// A seed for each workload (common random numbers), so that others do not change its draws.
    pub seed: u32,
    pub curve: Option<CurveId>,
    /// What was left of its time limit when its present run began.
    pub limit: Seconds,
    /// How long it has run already.
    pub age: Seconds,
    /// Its index among its queue's pending workloads, if it is one.
    pub index: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Submission {
    pub queue: NodeId,
    pub class: ClassId,
    pub workload: WorkloadInfo,
}

#[derive(Default)]
pub(super) struct QueueScenario {
    /// Those in line, in order, and then those that will join it.
    pub pending: Vec<QueuedWorkload>,
    pub in_line: usize,
    /// Where the line stops moving or being followed, if it does.
    pub cutoff: Option<(usize, Cutoff)>,
    pub arrivals: Arrivals,
    /// What arrives, in the order in which the like of it came.
    pub samples: Vec<Submission>,
}

pub(super) struct QueuedWorkload {
    pub serial: u32,
    pub class: ClassId,
    pub similarity: u64,
    /// When Kueue will first try it, or never if it cannot start.
    pub ready: Seconds,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cutoff {
    /// A StrictFIFO queue never gets past this workload.
    Blocked,
    TooManyClasses,
}

/// A workload that came lately.
#[derive(Clone, Copy)]
enum PastArrival<'a> {
    Present(&'a Arc<Entry>),
    Ended(&'a Record),
}

impl<'a> Inputs<'a> {
    pub fn pending(self, tree: usize) -> usize {
        let pending = |(_, name, state): (_, &Name, &ClusterQueueState)| {
            state.line.len() + self.joining.get(name).map_or(0, Vec::len)
        };
        self.queues(tree).map(pending).sum()
    }

    fn queues(
        self,
        tree: usize,
    ) -> impl Iterator<Item = (NodeId, &'a Name, &'a ClusterQueueState)> {
        let tree = self.cluster.tree(tree);
        tree.queues().map(move |queue| {
            let name = tree.name(queue);
            (queue, name, self.cluster.queues.cluster_queue(name))
        })
    }

    /// The moment to simulate from. It follows the clock in steps, which lengthen while nothing
    /// starts or ends, so that forecasts stand still and replicas agree.
    fn as_of(self, tree: usize) -> i64 {
        const STEPS: std::ops::RangeInclusive<i64> = 32..=256;
        let now = self.cluster.now.as_second();
        let events = self.queues(tree).flat_map(|(_, name, state)| {
            let admitted = state
                .holders
                .values()
                .filter_map(|holder| holder.workload.admitted_at());
            let last = self
                .history
                .logs(name)
                .filter_map(|(_, log)| log.records().next_back());
            admitted
                .map(|at| at.as_second())
                .chain(last.map(|record| record.ended))
        });
        let latest = events.max().unwrap_or(0).min(now);
        let idle = now - latest;
        let step = 1 << (idle / 2).clamp(*STEPS.start(), *STEPS.end()).ilog2();
        now - idle % step
    }

    fn observations(self, tree: usize, as_of: i64) -> Vec<Observation> {
        let mut observations = Vec::new();
        for (_, name, state) in self.queues(tree) {
            let observe = |family, since: Option<i64>, admitted, until, has_ended| Observation {
                family,
                from: since.map_or(0, |since| between(admitted, since)),
                to: between(admitted, until),
                has_ended,
            };
            let mut since_by_namespace = HashMap::default();
            for (namespace, log) in self.history.logs(name) {
                let since = log.complete_since();
                since_by_namespace.insert(namespace, since);
                observations.extend(log.records().map(|record| {
                    let has_ended = record.outcome == Outcome::Finished;
                    observe(
                        record.template.family,
                        since,
                        record.admitted(),
                        record.ended,
                        has_ended,
                    )
                }));
            }
            observations.extend(state.holders.values().filter_map(|holder| {
                let workload = &holder.workload;
                let admitted = workload.admitted_at()?.as_second();
                let since = since_by_namespace
                    .get(&workload.meta.namespace)
                    .copied()
                    .flatten();
                Some(observe(Family::of(workload), since, admitted, as_of, false))
            }));
        }
        observations
    }

    /// A queue's recent arrivals with their ages, oldest first.
    fn past(self, name: &Name, as_of: i64) -> Vec<(Seconds, PastArrival<'a>)> {
        let state = self.cluster.queues.cluster_queue(name);
        let logs = || self.history.logs(name).map(|(_, log)| log);
        let since = logs()
            .filter_map(|log| log.complete_since())
            .fold(as_of - LOOK_BACK, i64::max);
        let present = state.line.entries(0).chain(state.holders.values());
        let present = present.filter_map(|entry| {
            Some((
                entry.workload.meta.created?.as_second(),
                PastArrival::Present(entry),
            ))
        });
        let ended = logs()
            .flat_map(|log| log.records())
            .map(|record| (record.created(), PastArrival::Ended(record)));
        present
            .chain(ended)
            .filter(|(created, _)| (since..=as_of).contains(created))
            .map(|(created, past)| (between(created, as_of), past))
            .sorted_by_key(|(age, _)| Reverse(*age))
            .collect_vec()
    }
}

impl RuntimeModel {
    fn new(workload: &Workload, runtimes: Option<&Runtimes>, index: Option<usize>) -> Self {
        let limit = workload.shape.max_execution_seconds;
        let used = workload.status().past_execution_seconds;
        Self {
            seed: digest((&workload.meta.namespace, &workload.meta.name)) as u32,
            curve: runtimes.map(|runtimes| runtimes.curve_of(Family::of(workload))),
            limit: limit.map_or(NEVER, |limit| limit.saturating_sub(used)),
            age: 0,
            index: index.map(|index| index as u32),
        }
    }
}

impl Scenario {
    pub fn new(inputs: Inputs<'_>, index: usize, budget: Budget) -> Self {
        let (cluster, as_of) = (inputs.cluster, inputs.as_of(index));
        let tree = cluster.tree(index);
        let runtimes = Runtimes::learn(&inputs.observations(index, as_of));
        let holders = cluster.admitted(index).iter().map(|(_, holder)| {
            let workload = &holder.workload.entry.workload;
            RuntimeModel {
                age: workload
                    .admitted_at()
                    .map_or(0, |at| between(at.as_second(), as_of)),
                ..RuntimeModel::new(workload, runtimes.as_ref(), None)
            }
        });
        let mut jobs = holders.collect_vec();
        let mut queues = tree
            .queues()
            .map(|_| QueueScenario::default())
            .collect_vec();
        let (mut delayed, mut similarities) = (Vec::new(), HashMap::default());

        let mut scheduler = Scheduler::load(cluster, index, budget.precision, |loaded| {
            let (entry, class) = (&loaded.workload.entry, loaded.class);
            let pending = &mut queues[loaded.queue.index()].pending;
            jobs.push(RuntimeModel::new(
                &entry.workload,
                runtimes.as_ref(),
                Some(pending.len()),
            ));
            let mut ready = 0;
            if !loaded.is_submitted {
                ready = ready_at(cluster, index, loaded.queue, entry, as_of);
                let (queue, workload) = (loaded.queue, loaded.workload.clone());
                delayed.push((
                    ready,
                    Submission {
                        queue,
                        class,
                        workload,
                    },
                ));
            }
            let similarity = similarities.entry((loaded.queue, class.index()));
            pending.push(QueuedWorkload {
                serial: entry.serial,
                class,
                similarity: *similarity.or_insert_with(|| tree.similarity(&entry.demand)),
                ready,
            });
        });
        scheduler.assume_pods_ready();
        let mut scenario = Self {
            as_of,
            now: cluster.now.as_second(),
            scheduler,
            runtimes,
            jobs,
            queues,
            delayed,
            ignores_preemption: false,
        };
        for (queue, name, state) in inputs.queues(index) {
            scenario.mark_inadmissible(queue, state.line.len());
            for entry in inputs.joining.get(name).into_iter().flatten() {
                scenario.join(queue, entry, ready_at(cluster, index, queue, entry, as_of));
            }
            // Without runtimes an arrival would hold its quota for ever, so then there are none.
            if scenario.runtimes.is_some() {
                scenario.expect_arrivals(cluster, queue, &inputs.past(name, as_of), budget);
            }
        }
        scenario.delayed.retain(|(ready, _)| *ready != NEVER);
        scenario
    }

    /// Finds the workloads of a line that can never start, so that no run waits for them.
    fn mark_inadmissible(&mut self, node: NodeId, length: usize) {
        let is_strict = self.scheduler.ledger().tree().is_strict(node);
        let queue = &mut self.queues[node.index()];
        queue.in_line = queue.pending.len();
        if queue.in_line < length {
            queue.cutoff = Some((queue.in_line, Cutoff::TooManyClasses));
        }
        let mut is_blocked = false;
        for (position, pending) in queue.pending.iter_mut().enumerate() {
            let is_inadmissible = !self.scheduler.can_ever_start(node, pending.class);
            if is_inadmissible && is_strict && !is_blocked && pending.ready != NEVER {
                (is_blocked, queue.cutoff) = (true, Some((position, Cutoff::Blocked)));
            }
            if is_inadmissible || is_blocked {
                pending.ready = NEVER;
            }
        }
    }

    fn join(&mut self, node: NodeId, entry: &Arc<Entry>, mut ready: Seconds) {
        let index = self.queues[node.index()].pending.len();
        let Some(submission) = self.submission(node, entry, Some(index)) else {
            return;
        };
        if !self.scheduler.can_ever_start(node, submission.class) {
            ready = NEVER;
        }
        self.queues[node.index()].pending.push(QueuedWorkload {
            serial: entry.serial,
            class: submission.class,
            similarity: 0,
            ready,
        });
        self.delayed.push((ready, submission));
    }

    fn submission(
        &mut self,
        queue: NodeId,
        entry: &Arc<Entry>,
        index: Option<usize>,
    ) -> Option<Submission> {
        let workload = self.scheduler.info(queue, entry);
        self.jobs.push(RuntimeModel::new(
            &entry.workload,
            self.runtimes.as_ref(),
            index,
        ));
        let class = self.scheduler.classify(queue, &workload)?;
        Some(Submission {
            queue,
            class,
            workload,
        })
    }

    fn expect_arrivals(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        past: &[(Seconds, PastArrival<'_>)],
        budget: Budget,
    ) {
        let arrivals = Arrivals::new(past.iter().map(|(age, _)| *age).collect());
        let count = arrivals
            .len()
            .min(MAX_SAMPLES)
            .min(budget.precision.exact.pow(2) / 4);
        let samples = (0..count).filter_map(|sample| {
            let (_, past) = past[(2 * sample + 1) * past.len() / (2 * count)];
            let (workload, family) = past.resubmitted()?;
            let entry = cluster.queues.preview(workload);
            let queue = cluster
                .queues
                .cluster_queue(&entry.lane()?.cluster_queue)
                .object
                .as_ref()?;
            if queue.meta.name != *self.scheduler.ledger().tree().name(node)
                || !cluster.is_tried(queue, &entry)
            {
                return None;
            }
            let sample = self.submission(node, &entry, None)?;
            self.jobs[sample.workload.id as usize].curve = self
                .runtimes
                .as_ref()
                .map(|runtimes| runtimes.curve_of(family));
            self.scheduler
                .can_ever_start(node, sample.class)
                .then_some(sample)
        });
        let samples = samples.collect_vec();
        if !samples.is_empty() {
            let queue = &mut self.queues[node.index()];
            (queue.arrivals, queue.samples) = (arrivals, samples);
        }
    }
}

impl PastArrival<'_> {
    /// A new workload like it, unless it was too large to remember.
    fn resubmitted(self) -> Option<(Workload, Family)> {
        let (like, family) = match self {
            Self::Ended(record) => (&record.template.workload, record.template.family),
            Self::Present(entry) => (&entry.workload, Family::of(&entry.workload)),
        };
        if like.shape.pod_sets.is_empty() {
            return None;
        }
        let meta = Meta {
            namespace: like.meta.namespace.clone(),
            ..Meta::default()
        };
        let mut workload = Workload::new(
            meta,
            like.queue.clone(),
            like.priority(),
            Default::default(),
        );
        workload.shape = Arc::clone(&like.shape);
        Some((workload, family))
    }
}

/// When Kueue will first try a workload that it does not try now.
fn ready_at(cluster: &Cluster, tree: usize, queue: NodeId, entry: &Entry, as_of: i64) -> Seconds {
    let (queue, workload) = (cluster.tree(tree).queue(queue), &entry.workload);
    match workload.status().requeue_at {
        _ if cluster.queues.selects(queue, &workload.meta.namespace) == Some(false) => NEVER,
        Some(at) => between(as_of, at.as_second()),
        None if workload.status().not_requeued.is_some() => NEVER,
        None => 0,
    }
}
