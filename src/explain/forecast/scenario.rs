//! Where a simulation starts from: one cohort's running, waiting and likely workloads.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{
    Budget, History,
    arrivals::{Arrivals, LOOK_BACK},
    history::Record,
    kinds::{Kind, Kinds},
    runtimes::{CurveId, Family, Observation, Runtimes},
};
use crate::{
    admission::assignment::Taken,
    explain::Explainer,
    model::{ClusterQueue, Meta, Name, Report, Strategy, Workload, digest},
    queue::{ClusterQueueState, Entry},
};

/// A length of time, or a time counted from the start of the simulation.
pub(super) type Seconds = u32;
pub(super) const NEVER: Seconds = Seconds::MAX;

/// A queue's past arrivals are stood for by this many of them at most.
const MAX_SAMPLES: usize = 256;

pub(super) struct Scenario {
    /// In seconds since the epoch.
    pub as_of: i64,
    pub runtimes: Option<Arc<Runtimes>>,
    pub holders: Vec<Holder>,
    pub queues: Vec<Queue>,
    pub is_part_of_cohort: bool,
}

/// What decides how long a workload holds its quota.
#[derive(Clone, Copy)]
pub(super) struct Life {
    /// Its own, so that its luck in each run does not depend on who else is there.
    pub seed: u32,
    pub curve: Option<CurveId>,
    /// What is left of its time limit.
    pub limit: Seconds,
}

pub(super) struct Holder {
    pub life: Life,
    pub age: Seconds,
    pub taken: Taken,
}

pub(super) struct Job {
    pub life: Life,
    pub kind: u32,
    pub serial: u32,
    pub priority: i32,
    /// How long it has waited, which orders the heads of a cohort's queues.
    pub waited: Seconds,
    /// When Kueue will first try it.
    pub ready: Seconds,
    /// Its position in the line or, if it is not in it, the one that it would take.
    pub position: u32,
}

pub(super) struct Queue {
    pub name: Name,
    pub is_strict: bool,
    pub kinds: Vec<Kind>,
    /// Those in line, in order, then those that will join it, then the samples of arrivals.
    pub jobs: Vec<Job>,
    pub in_line: usize,
    /// How many of `jobs` exist, and so get a forecast.
    pub real: usize,
    /// Set if the line goes on past `in_line`.
    pub cut: Option<Cut>,
    pub arrivals: Arrivals,
    pub may_preempt: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    /// A StrictFIFO queue never gets past this workload.
    Blocked,
    TooManyKinds,
}

/// The ClusterQueues that share quota, or one that shares with none.
pub(super) struct Cohort<'a> {
    pub explainer: &'a Explainer,
    pub history: &'a History,
    pub members: Vec<Member<'a>>,
    /// Present if it has other members too, which are not simulated.
    pub whole: Option<Whole>,
}

/// What the parts of a large cohort share.
#[derive(Clone)]
pub(super) struct Whole {
    pub runtimes: Option<Arc<Runtimes>>,
}

#[derive(Clone)]
pub(super) struct Member<'a> {
    pub queue: &'a ClusterQueue,
    pub state: &'a ClusterQueueState,
    /// Not in the line yet: those that wait out a backoff, or a previewed one.
    pub joining: Vec<Arc<Entry>>,
}

impl Cohort<'_> {
    /// The moment to simulate from. It follows the clock in steps, which lengthen while nothing
    /// starts or ends, so that forecasts stand still and replicas agree.
    pub fn as_of(&self) -> i64 {
        const STEPS: std::ops::RangeInclusive<i64> = 32..=256;
        let now = self.explainer.now.as_second();
        let events = self.members.iter().flat_map(|member| {
            let holders = member.state.holders.values();
            let admitted = holders.filter_map(|it| it.workload.admitted_at());
            let last = self.history.records(&member.queue.meta.name).next_back();
            (admitted.map(|at| at.as_second())).chain(last.map(|record| record.ended))
        });
        let latest = events.max().unwrap_or(0).min(now);
        let idle = now - latest;
        let step = 1 << (idle / 2).clamp(*STEPS.start(), *STEPS.end()).ilog2();
        now - idle % step
    }

    pub fn scenario(&self, budget: Budget) -> Scenario {
        let as_of = self.as_of();
        let runtimes = self.runtimes(as_of);
        let builder = Builder {
            explainer: self.explainer,
            history: self.history,
            runtimes: runtimes.as_deref(),
            as_of,
            budget,
        };
        let holders = self.members.iter().flat_map(|it| it.state.holders.values());
        let admits = |member: &&Member<'_>| {
            let facts = self.explainer.facts(&member.queue.meta.name);
            facts.is_some_and(|facts| facts.problem.is_none())
        };
        let queues = self.members.iter().filter(admits);
        Scenario {
            as_of,
            holders: holders.filter_map(|it| builder.holder(it)).collect(),
            queues: queues.map(|member| builder.queue(member)).collect(),
            is_part_of_cohort: self.whole.is_some(),
            runtimes,
        }
    }

    pub fn runtimes(&self, as_of: i64) -> Option<Arc<Runtimes>> {
        match &self.whole {
            Some(whole) => whole.runtimes.clone(),
            None => Runtimes::learn(&self.observations(as_of)).map(Arc::new),
        }
    }

    fn observations(&self, as_of: i64) -> Vec<Observation> {
        let mut observations = Vec::new();
        for member in &self.members {
            let name = &member.queue.meta.name;
            let since = self.history.complete_since(name);
            let observe = |family, admitted, until, has_ended| Observation {
                family,
                from: between(admitted, since),
                to: between(admitted, until),
                has_ended,
            };
            let records = self.history.records(name);
            observations.extend(records.map(|it| observe(it.family, it.admitted, it.ended, true)));
            observations.extend(member.state.holders.values().filter_map(|it| {
                let admitted = it.workload.admitted_at()?.as_second();
                Some(observe(Family::of(&it.workload), admitted, as_of, false))
            }));
        }
        observations
    }
}

struct Builder<'a> {
    explainer: &'a Explainer,
    history: &'a History,
    runtimes: Option<&'a Runtimes>,
    as_of: i64,
    budget: Budget,
}

/// A workload that came lately.
#[derive(Clone, Copy)]
enum Past<'a> {
    Present(&'a Arc<Entry>),
    Ended(&'a Record),
}

impl Builder<'_> {
    fn holder(&self, entry: &Entry) -> Option<Holder> {
        /// What an evicted workload's pods get by default to stop in.
        const GRACE: i64 = 30;
        let workload = &entry.workload;
        let held = workload.held_quota()?;
        let ledger = self.explainer.ledger();
        let taken = held.charges.iter().filter_map(|charge| {
            let account = ledger.account(&held.cluster_queue, &charge.flavor, &charge.resource)?;
            Some((account, charge.amount))
        });
        let admitted = workload.admitted_at();
        let age = admitted.map_or(0, |at| between(at.as_second(), self.as_of));
        let mut life = self.life(workload);
        if life.limit != NEVER {
            life.limit = life.limit.saturating_sub(age);
        }
        if let Some(evicted) = workload.status().evicted.as_ref().and_then(|it| it.at) {
            let stopped = between(self.as_of, evicted.as_second() + GRACE);
            life.limit = life.limit.min(stopped);
        }
        Some(Holder {
            life,
            age,
            taken: taken.collect(),
        })
    }

    fn life(&self, workload: &Workload) -> Life {
        let limit = workload.shape.max_execution_seconds;
        let used = workload.status().past_execution_seconds;
        Life {
            seed: digest((&workload.meta.namespace, &workload.meta.name)) as u32,
            curve: self.runtimes.map(|it| it.curve_of(Family::of(workload))),
            limit: limit.map_or(NEVER, |limit| limit.saturating_sub(used)),
        }
    }

    fn queue(&self, member: &Member<'_>) -> Queue {
        let (spec, line) = (&member.queue.spec, &member.state.line);
        let is_strict = spec.queueing_strategy == Strategy::StrictFIFO;
        let mut kinds = Kinds::new(self.explainer, member.queue, self.budget.exact_kinds);
        let (mut jobs, mut cut) = (Vec::with_capacity(line.len()), None);
        for (position, entry) in line.entries(0).enumerate() {
            let Some(mut job) = self.job(member, entry, position, &mut kinds) else {
                cut = Some(Cut::TooManyKinds);
                break;
            };
            if job.ready != NEVER && is_stuck(entry, &kinds.all[job.kind as usize]) {
                if is_strict {
                    cut = Some(Cut::Blocked);
                    break;
                }
                job.ready = NEVER;
            }
            jobs.push(job);
        }
        let in_line = jobs.len();
        let mut newcomer = |entry: &Arc<Entry>| {
            let position = line.position(entry)?.in_cluster_queue;
            let mut job = self.job(member, entry, position, &mut kinds)?;
            if position > in_line || !kinds.all[job.kind as usize].can_ever_fit {
                job.ready = NEVER;
            }
            Some(job)
        };
        for entry in &member.joining {
            let queued = self.explainer.queues.preview(entry.workload.clone());
            let serial = entry.serial;
            jobs.extend(newcomer(&queued).map(|job| Job { serial, ..job }));
        }
        let real = jobs.len();
        let (arrivals, past) = self.arrivals(member);
        let samples = arrivals.len().min(MAX_SAMPLES.min(self.budget.exact_kinds));
        for sample in 0..samples {
            let (_, past) = past[(2 * sample + 1) * past.len() / (2 * samples)];
            jobs.extend(self.arrival(past, &mut newcomer));
        }
        Queue {
            name: member.queue.meta.name.clone(),
            is_strict,
            kinds: kinds.all,
            arrivals: if jobs.len() > real {
                arrivals
            } else {
                Arrivals::default()
            },
            jobs,
            in_line,
            real,
            cut,
            may_preempt: spec.preempts_lower_priority() || spec.reclaims_lent_quota(),
        }
    }

    fn job(
        &self,
        member: &Member<'_>,
        entry: &Entry,
        position: usize,
        kinds: &mut Kinds<'_>,
    ) -> Option<Job> {
        let workload = &entry.workload;
        let status = workload.status();
        let is_selected = self
            .explainer
            .selects(member.queue, &workload.meta.namespace);
        let ready = match status.requeue_at {
            _ if is_selected == Some(false) => NEVER,
            Some(at) => between(self.as_of, at.as_second()),
            None if status.not_requeued.is_some() || !status.open_checks.is_empty() => NEVER,
            None => 0,
        };
        let created = workload.meta.created;
        Some(Job {
            life: self.life(workload),
            kind: kinds.of(entry)? as u32,
            serial: entry.serial,
            priority: workload.priority(),
            waited: created.map_or(0, |at| between(at.as_second(), self.as_of)),
            ready,
            position: position as u32,
        })
    }

    /// The rate of arrivals, and the workloads behind it, oldest first. Without runtimes an
    /// arrival would hold its quota for ever, so then there are none.
    fn arrivals<'a>(&'a self, member: &Member<'a>) -> (Arrivals, Vec<(Seconds, Past<'a>)>) {
        if self.runtimes.is_none() {
            return Default::default();
        }
        let (name, state) = (&member.queue.meta.name, member.state);
        let since = (self.history.complete_since(name)).max(self.as_of - LOOK_BACK);
        let present = (state.line.entries(0).chain(state.holders.values()))
            .filter_map(|it| Some((it.workload.meta.created?.as_second(), Past::Present(it))));
        let ended = (self.history.records(name)).map(|it| (it.created, Past::Ended(it)));
        let past = (present.chain(ended))
            .filter(|(created, _)| (since..=self.as_of).contains(created))
            .map(|(created, past)| (between(created, self.as_of), past))
            .sorted_by_key(|(age, _)| Reverse(*age))
            .collect_vec();
        (Arrivals::new(past.iter().map(|it| it.0).collect()), past)
    }

    /// A new workload like one of the past.
    fn arrival(
        &self,
        past: Past<'_>,
        newcomer: impl FnOnce(&Arc<Entry>) -> Option<Job>,
    ) -> Option<Job> {
        let (namespace, queue, priority, shape, family) = match past {
            Past::Ended(it) => (&it.namespace, &it.queue, it.priority, &it.shape, it.family),
            Past::Present(entry) => {
                let it = &entry.workload;
                let family = Family::of(it);
                (
                    &it.meta.namespace,
                    &it.queue,
                    it.priority(),
                    &it.shape,
                    family,
                )
            }
        };
        let meta = Meta {
            namespace: namespace.clone(),
            ..Meta::default()
        };
        let mut workload = Workload::new(meta, queue.clone(), priority, Default::default());
        workload.shape = Arc::clone(shape);
        let mut job = newcomer(&self.explainer.queues.preview(workload))?;
        job.life.curve = self.runtimes.map(|it| it.curve_of(family));
        Some(job)
    }
}

/// Whether Kueue keeps trying it in vain, however much quota is released.
fn is_stuck(entry: &Entry, kind: &Kind) -> bool {
    let report = &entry.workload.status().report;
    !kind.can_ever_fit || matches!(report, Some(Report::TopologyPlacementFailed { .. }))
}

/// Zero if `to` is the earlier.
fn between(from: i64, to: i64) -> Seconds {
    to.saturating_sub(from).clamp(0, i64::from(NEVER - 1)) as Seconds
}
