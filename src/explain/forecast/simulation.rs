//! Playing a cohort forward as Kueue's scheduler would, once for each draw of the runtimes.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    arrivals::Replay,
    runtimes::Runtimes,
    scenario::{Life, NEVER, Queue, Scenario, Seconds},
    waiting::{Ticket, Waiting},
};
use crate::{
    admission::{assignment::Taken, ledger::Ledger},
    model::digest,
};

pub(super) const RUNS: usize = 32;

/// Work is counted, not timed, so that equal states give equal results. One unit is a glance at
/// an account.
const COST_OF_A_TRY: i64 = 8;
const COST_OF_AN_EVENT: i64 = 16;
/// Turning to another queue of the cohort, whose data is seldom in the cache.
const COST_OF_A_NEIGHBOUR: i64 = 8;
/// An arrival is one of this many samples from about its time, or a rare kind would come in bursts.
const NEARBY_SAMPLES: usize = 16;

pub(super) struct Simulation<'a> {
    pub scenario: &'a mut Scenario,
    /// Each run leaves it as it found it.
    ledger: &'a mut Ledger,
    waiting: Vec<Waiting>,
    replays: Vec<Replay>,
    events: BinaryHeap<Reverse<(Seconds, Event)>>,
    /// What each running job holds, and the places in that list that can be used again.
    running: Vec<Taken>,
    vacant: Vec<u32>,
    trial: Taken,
    run: usize,
    now: Seconds,
    fuel: i64,
}

/// Quota is released before anyone joins a line at the same moment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    End { place: u32 },
    Join { queue: u32, job: u32 },
}

/// How one run went.
pub(super) struct Outcome {
    /// For each queue, when each job that was followed starts.
    pub starts: Vec<Vec<Seconds>>,
    /// When the run was given up, if that was for want of fuel.
    pub cut_at: Option<Seconds>,
}

impl<'a> Simulation<'a> {
    pub fn new(scenario: &'a mut Scenario, ledger: &'a mut Ledger) -> Self {
        Self {
            waiting: scenario.queues.iter().map(Waiting::new).collect(),
            scenario,
            ledger,
            replays: Vec::new(),
            events: BinaryHeap::new(),
            running: Vec::new(),
            vacant: Vec::new(),
            trial: Taken::new(),
            run: 0,
            now: 0,
            fuel: 0,
        }
    }

    /// Goes on until the first `depth` jobs of each queue have started, or never will.
    pub fn run(&mut self, run: usize, depth: usize, fuel: usize) -> Outcome {
        (self.run, self.now, self.fuel) = (run, 0, fuel as i64);
        self.set_up();
        let followed = |queue: &Queue| queue.real.min(depth);
        let queues = &self.scenario.queues;
        let mut starts: Vec<_> = queues.iter().map(|it| vec![NEVER; followed(it)]).collect();
        let jobs = queues.iter().flat_map(|it| &it.jobs[..followed(it)]);
        let mut awaited = jobs.filter(|job| job.ready != NEVER).count();

        while awaited > 0 && self.fuel > 0 {
            self.take_due_events();
            while self.fuel > 0
                && let Some((queue, ticket)) = self.admit_next()
            {
                if let Some(start) = starts[queue].get_mut(ticket.job as usize) {
                    *start = self.now;
                    awaited -= 1;
                }
            }
            match self.events.peek() {
                Some(Reverse((time, _))) if *time != NEVER => self.now = *time,
                _ => break,
            }
        }
        self.tear_down();
        let cut_at = (self.fuel <= 0).then_some(self.now);
        Outcome { starts, cut_at }
    }

    fn set_up(&mut self) {
        for index in 0..self.scenario.holders.len() {
            let holder = &self.scenario.holders[index];
            let runtimes = self.scenario.runtimes.as_deref();
            let end = remaining(runtimes, holder.life, holder.age, self.run);
            self.trial.clone_from(&holder.taken);
            self.hold_until(end);
        }
        self.replays.clear();
        for (index, queue) in self.scenario.queues.iter().enumerate() {
            self.waiting[index].reset();
            for (job, ready) in self.waiting[index].latecomers() {
                let queue = index as u32;
                self.events
                    .push(Reverse((ready, Event::Join { queue, job })));
            }
            let luck = |what| luck(digest((&queue.name, what)) as u32, self.run);
            self.replays.push(queue.arrivals.replay(luck(0), luck(1)));
        }
        (0..self.replays.len()).for_each(|queue| self.expect_arrival(queue));
    }

    fn tear_down(&mut self) {
        for Reverse((_, event)) in self.events.drain() {
            if let Event::End { place } = event {
                charge(self.ledger, &self.running[place as usize], -1);
                self.vacant.push(place);
            }
        }
        for holder in &self.scenario.holders {
            charge(self.ledger, &holder.taken, 1);
        }
    }

    fn take_due_events(&mut self) {
        while let Some(&Reverse((time, event))) = self.events.peek()
            && time <= self.now
        {
            self.events.pop();
            self.fuel -= COST_OF_AN_EVENT;
            match event {
                Event::End { place } => {
                    charge(self.ledger, &self.running[place as usize], -1);
                    self.vacant.push(place);
                }
                Event::Join { queue, job } => self.join(queue as usize, job),
            }
        }
    }

    fn join(&mut self, index: usize, job: u32) {
        let queue = &self.scenario.queues[index];
        if queue.jobs[job as usize].ready != NEVER {
            self.waiting[index].join(queue, job);
        }
        if job as usize >= queue.real {
            self.expect_arrival(index);
        }
    }

    fn expect_arrival(&mut self, index: usize) {
        let queue = &self.scenario.queues[index];
        if let Some((time, past)) = queue.arrivals.next(&mut self.replays[index]) {
            let samples = queue.jobs.len() - queue.real;
            let offset = digest((past, self.run)) as usize % NEARBY_SAMPLES;
            let sample = (past * samples / queue.arrivals.len() + offset) % samples;
            let (queue, job) = (index as u32, (queue.real + sample) as u32);
            self.events
                .push(Reverse((time, Event::Join { queue, job })));
        }
    }

    /// Starts the job that Kueue would start next: among each queue's first that fits, one that
    /// need not borrow, then by priority and age.
    fn admit_next(&mut self) -> Option<(usize, Ticket)> {
        self.fuel -= COST_OF_A_NEIGHBOUR * self.waiting.len().saturating_sub(1) as i64;
        let mut best = None;
        let mut taken = std::mem::take(&mut self.trial);
        for index in 0..self.waiting.len() {
            let Some(ticket) = self.first_that_fits(index, &mut taken) else {
                continue;
            };
            let job = &self.scenario.queues[index].jobs[ticket.job as usize];
            let borrows = taken.iter().any(|(account, amount)| {
                *amount > self.ledger.nominal(*account) - self.ledger.used(*account)
            });
            let order = (borrows, Reverse((job.priority, job.waited)), ticket.serial);
            if best.is_none_or(|(best, _, _)| order < best) {
                best = Some((order, index, ticket));
            }
        }
        self.trial = taken;
        let (_, index, ticket) = best?;

        let queue = &mut self.scenario.queues[index];
        let job = &queue.jobs[ticket.job as usize];
        // The last queue that was tried has left its own result there.
        if index + 1 < self.waiting.len() {
            queue.kinds[job.kind as usize].fits(self.ledger, &mut self.trial);
        }
        self.waiting[index].remove_first_of(job.kind);
        charge(self.ledger, &self.trial, 1);
        let mut life = job.life;
        if ticket.job as usize >= queue.real {
            life.seed = digest((life.seed, ticket.serial)) as u32;
        }
        let runtime = remaining(self.scenario.runtimes.as_deref(), life, 0, self.run);
        self.hold_until(self.now.saturating_add(runtime));
        Some((index, ticket))
    }

    fn first_that_fits(&mut self, index: usize, taken: &mut Taken) -> Option<Ticket> {
        let queue = &mut self.scenario.queues[index];
        let tried = if queue.is_strict { 1 } else { usize::MAX };
        self.fuel -= 1;
        for (ticket, kind) in self.waiting[index].heads().take(tried) {
            let kind = &mut queue.kinds[kind as usize];
            self.fuel -= 1;
            if !kind.is_blocked(self.ledger) {
                self.fuel -= COST_OF_A_TRY;
                if kind.fits(self.ledger, taken) {
                    return Some(ticket);
                }
            }
        }
        None
    }

    /// Schedules the release of what `trial` holds.
    fn hold_until(&mut self, end: Seconds) {
        let place = self.vacant.pop().unwrap_or_else(|| {
            self.running.push(Taken::new());
            self.running.len() as u32 - 1
        });
        std::mem::swap(&mut self.running[place as usize], &mut self.trial);
        self.events.push(Reverse((end, Event::End { place })));
    }
}

fn charge(ledger: &mut Ledger, taken: &Taken, sign: i64) {
    for (account, amount) in taken {
        ledger.charge(*account, sign * amount);
    }
}

/// With neither a curve nor a limit, nothing says that a job will ever end.
fn remaining(runtimes: Option<&Runtimes>, life: Life, age: Seconds, run: usize) -> Seconds {
    let learned = runtimes.zip(life.curve);
    let draw =
        |(runtimes, curve): (&Runtimes, _)| runtimes.remaining(curve, age, luck(life.seed, run));
    learned.map_or(NEVER, draw).min(life.limit)
}

/// Between 0 and 1. Over all runs a seed gets one value from each equal slice of that range, so
/// that few runs do the work of many.
fn luck(seed: u32, run: usize) -> f32 {
    const FRACTION_BITS: u32 = 16;
    let [offset, stride, twist, _] = seed.to_le_bytes().map(usize::from);
    let slice = ((run ^ twist) * (stride | 1) + offset) % RUNS;
    let within = digest((seed, run)) % (1 << FRACTION_BITS);
    (slice as f32 + within as f32 / (1 << FRACTION_BITS) as f32) / RUNS as f32
}
