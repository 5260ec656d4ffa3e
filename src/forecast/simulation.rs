//! Running a scenario's scheduler forward, once for each draw of the runtimes and arrivals.

use std::{cmp::Reverse, collections::BinaryHeap};

use foldhash::HashMap;

use super::{
    NEVER, Seconds,
    arrivals::Replay,
    between,
    scenario::{RuntimeModel, Scenario},
};
use crate::{
    admission::{self, AdmittedId, AdmittedState, Scheduler, WorkloadInfo},
    model::digest,
};

pub(super) const RUNS: usize = 32;

/// In the units of the scheduler's budget.
const COST_OF_AN_EVENT: u64 = 8;
/// An arrival is one of this many samples from about its time, or a rare class would come in bursts.
const NEARBY_SAMPLES: usize = 16;
/// What the pods of an evicted workload get by default to stop in.
const GRACE: i64 = 30;
/// With fair sharing, victims can preempt their preemptors for ever.
const MAX_ROUNDS_OF_EVICTIONS: usize = 8;

/// How one run went.
pub(super) struct RunResult {
    /// For each queue, when each workload that was followed starts.
    pub starts: Vec<Vec<Seconds>>,
    /// When the run was given up, if its budget ran out.
    pub cut_at: Option<Seconds>,
}

/// Quota is released before anyone joins a line at the same moment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RunEvent {
    Finish(AdmittedId),
    /// A workload that had been evicted before the simulation began has stopped.
    Stop(AdmittedId),
    Delayed(usize),
    Arrival {
        queue: usize,
        sample: usize,
    },
}

struct Run<'a> {
    scenario: &'a Scenario,
    run: usize,
    now: Seconds,
    events: BinaryHeap<Reverse<(Seconds, RunEvent)>>,
    replays: Vec<Replay>,
    /// The workloads that arrive in this run, whose ids follow the scenario's.
    arrived: Vec<RuntimeModel>,
    /// By id, how much of its time limit each victim has used up.
    preempted: HashMap<u32, Seconds>,
    starts: Vec<Vec<Seconds>>,
    /// How many of the followed workloads are still to start.
    awaited: usize,
}

impl Scenario {
    /// Goes on until the first `depth` workloads of each queue have started, or never will.
    pub fn run(&self, run: usize, depth: usize, budget: u64) -> RunResult {
        let mut scheduler = self.scheduler.clone();
        scheduler.budget = budget;
        let mut state = Run::new(self, run, depth);
        let batch = self.batch_size(state.awaited, budget);
        // A wake-up may be due already.
        state.take_events(&mut scheduler, 0);
        state.schedule(&mut scheduler, true);
        while state.awaited > 0 && scheduler.budget > 0 && !state.events.is_empty() {
            let has_released = state.take_events(&mut scheduler, batch);
            state.schedule(&mut scheduler, has_released);
        }
        RunResult {
            cut_at: (scheduler.budget == 0).then_some(state.now),
            starts: state.starts,
        }
    }

    /// Each wake-up looks at every queue. Where the budget does not allow one for each workload that
    /// finishes, several events are taken as one: few enough to be near each other in time.
    fn batch_size(&self, awaited: usize, budget: u64) -> usize {
        const COST_FOR_EACH_QUEUE: usize = 16;
        let queues = self
            .queues
            .iter()
            .filter(|queue| !queue.pending.is_empty())
            .count();
        let work = awaited.saturating_mul(queues * COST_FOR_EACH_QUEUE) as u64;
        let holders = self.scheduler.admitted().iter().len();
        ((work / budget.max(1)) as usize).min(holders / 4).max(1)
    }
}

impl<'a> Run<'a> {
    fn new(scenario: &'a Scenario, run: usize, depth: usize) -> Self {
        let followed = scenario
            .queues
            .iter()
            .map(|queue| &queue.pending[..queue.pending.len().min(depth)]);
        let tree = scenario.scheduler.ledger().tree();
        let replays = tree.queues().zip(&scenario.queues).map(|(node, queue)| {
            let draw = |what| stratified_sample(digest((tree.name(node), what)) as u32, run);
            queue.arrivals.replay(draw(0), draw(1))
        });
        let mut state = Self {
            scenario,
            run,
            now: 0,
            events: BinaryHeap::new(),
            replays: replays.collect(),
            arrived: Vec::new(),
            preempted: HashMap::default(),
            starts: followed
                .clone()
                .map(|pending| vec![NEVER; pending.len()])
                .collect(),
            awaited: followed
                .flatten()
                .filter(|pending| pending.ready != NEVER)
                .count(),
        };
        for (id, holder) in scenario.scheduler.admitted().iter() {
            let job = scenario.jobs[holder.workload.id as usize];
            if holder.state == AdmittedState::Evicted {
                state.at(
                    stops_at(&holder.workload, scenario.as_of),
                    RunEvent::Stop(id),
                );
            } else {
                let runtime = state.runtime(job, 0);
                if runtime != NEVER {
                    state.at(runtime.saturating_sub(job.age), RunEvent::Finish(id));
                }
            }
        }
        for (index, (ready, _)) in scenario.delayed.iter().enumerate() {
            state.at(*ready, RunEvent::Delayed(index));
        }
        (0..scenario.queues.len()).for_each(|queue| state.expect_arrival(queue));
        state
    }

    fn at(&mut self, time: Seconds, event: RunEvent) {
        if time != NEVER {
            self.events.push(Reverse((time, event)));
        }
    }

    /// Takes the next `count` events as if they came together, and all others that are due by
    /// then. Tells whether any released quota.
    fn take_events(&mut self, scheduler: &mut Scheduler, count: usize) -> bool {
        let (mut taken, mut has_released) = (0, false);
        while let Some(&Reverse((time, event))) = self.events.peek()
            && (taken < count || time <= self.now)
        {
            self.events.pop();
            let is_outdated = matches!(event, RunEvent::Finish(id) if scheduler.admitted()[id].state != AdmittedState::Running);
            if is_outdated {
                continue;
            }
            // As many of a batch come early as come late.
            if taken <= count / 2 {
                self.now = self.now.max(time);
            }
            taken += 1;
            has_released |= matches!(event, RunEvent::Finish(_) | RunEvent::Stop(_));
            self.apply(scheduler, event, time);
        }
        scheduler.budget = scheduler
            .budget
            .saturating_sub(taken as u64 * COST_OF_AN_EVENT);
        scheduler.advance(self.scenario.as_of + i64::from(self.now));
        has_released
    }

    fn apply(&mut self, scheduler: &mut Scheduler, event: RunEvent, time: Seconds) {
        match event {
            RunEvent::Finish(id) => drop(scheduler.release(id)),
            RunEvent::Stop(id) => scheduler.requeue_victim(id),
            RunEvent::Delayed(index) => {
                let (_, delayed) = &self.scenario.delayed[index];
                scheduler.submit(delayed.queue, delayed.class, delayed.workload.clone());
            }
            RunEvent::Arrival { queue, sample } => {
                let sample = &self.scenario.queues[queue].samples[sample];
                let mut job = self.scenario.jobs[sample.workload.id as usize];
                let mut workload = sample.workload.clone();
                workload.id = (self.scenario.jobs.len() + self.arrived.len()) as u32;
                // It comes after all that exist, some of which are newer than `as_of`.
                workload.queued_at = (self.scenario.now + i64::from(time)) * 1000 + 1;
                job.seed = digest((queue, self.arrived.len())) as u32;
                self.arrived.push(job);
                scheduler.submit(sample.queue, sample.class, workload);
                self.expect_arrival(queue);
            }
        }
    }

    /// Lets the scheduler do all that it can at this moment. Victims stop at once.
    fn schedule(&mut self, scheduler: &mut Scheduler, mut has_released: bool) {
        for _ in 0..MAX_ROUNDS_OF_EVICTIONS {
            let stopping = scheduler.evicted().len();
            scheduler.run(&mut |_, event| self.observe(&event));
            if has_released && scheduler.evicted().len() == stopping {
                scheduler.requeue_inadmissible();
                scheduler.run(&mut |_, event| self.observe(&event));
            }
            let victims = scheduler.evicted()[stopping..].to_vec();
            if victims.is_empty() {
                return;
            }
            for id in victims {
                let victim = &scheduler.admitted()[id];
                let ran = between(
                    victim.reserved_at,
                    self.scenario.as_of + i64::from(self.now),
                );
                let used = self.preempted.entry(victim.workload.id).or_default();
                *used = used.saturating_add(ran);
                scheduler.requeue_victim(id);
            }
            has_released = true;
        }
    }

    fn observe(&mut self, event: &admission::CycleEvent<'_>) {
        let admission::CycleEvent::Admitted {
            id,
            workload,
            request,
            ..
        } = event
        else {
            return;
        };
        let (jobs, at) = (&self.scenario.jobs, workload.id as usize);
        let job = jobs
            .get(at)
            .copied()
            .unwrap_or_else(|| self.arrived[at - jobs.len()]);
        let queue = request.queue.index();
        if let Some(index) = job.index.map(|index| index as usize)
            && self.starts[queue].get(index) == Some(&NEVER)
        {
            self.starts[queue][index] = self.now;
            self.awaited -= usize::from(self.scenario.queues[queue].pending[index].ready != NEVER);
        }
        // A victim starts again from the beginning.
        let used = self.preempted.get(&workload.id).copied().unwrap_or(0);
        let runtime = self.runtime(job, used);
        self.at(self.now.saturating_add(runtime), RunEvent::Finish(*id));
    }

    /// The whole of a job's run, which is longer than its age unless its limit says otherwise.
    /// With neither a curve nor a limit, nothing says that it will ever end.
    fn runtime(&self, job: RuntimeModel, used: Seconds) -> Seconds {
        let limit = if job.limit == NEVER {
            NEVER
        } else {
            job.limit.saturating_sub(used)
        };
        let Some((runtimes, curve)) = self.scenario.runtimes.as_ref().zip(job.curve) else {
            return limit;
        };
        let remaining = runtimes.remaining(curve, job.age, stratified_sample(job.seed, self.run));
        job.age.saturating_add(remaining).min(limit)
    }

    fn expect_arrival(&mut self, index: usize) {
        let queue = &self.scenario.queues[index];
        if let Some((time, past)) = queue.arrivals.next(&mut self.replays[index]) {
            let samples = queue.samples.len();
            let offset = digest((past, self.run)) as usize % NEARBY_SAMPLES;
            let sample = (past * samples / queue.arrivals.len() + offset) % samples;
            self.at(
                time,
                RunEvent::Arrival {
                    queue: index,
                    sample,
                },
            );
        }
    }
}

/// One that has outstayed its grace period is taken to need as long again.
fn stops_at(workload: &WorkloadInfo, as_of: i64) -> Seconds {
    let evicted = workload.entry.workload.status().evicted.as_ref();
    let due = evicted
        .and_then(|event| event.at)
        .map_or(as_of, |at| at.as_second())
        + GRACE;
    between(as_of, due).max(between(due, as_of))
}

/// Between 0 and 1. Over all runs a seed gets one value from each equal slice of that range, so
/// that few runs do the work of many.
fn stratified_sample(seed: u32, run: usize) -> f32 {
    const FRACTION_BITS: u32 = 16;
    let [offset, stride, mask, _] = seed.to_le_bytes().map(usize::from);
    // A permutation of the runs, since the stride is odd and their number a power of two.
    let slice = ((run ^ mask) * (stride | 1) + offset) % RUNS;
    let within = digest((seed, run)) % (1 << FRACTION_BITS);
    (slice as f32 + within as f32 / (1 << FRACTION_BITS) as f32) / RUNS as f32
}
