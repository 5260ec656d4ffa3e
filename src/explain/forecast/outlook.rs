//! What the runs say about one queue, in a form that is small to keep and quick to look up.

use foldhash::HashMap;

use super::{
    Budget, Missing,
    runtimes::Runtimes,
    scenario::{Cut, NEVER, Queue, Scenario, Seconds},
    simulation::{Outcome, RUNS, Simulation},
};
use crate::{admission::ledger::Ledger, explain::words::Count, model::Name};

/// Runtimes drift, whatever the history says: this share of a wait is added to its doubt.
const DRIFT: f32 = 0.15;
/// The standard deviations below which nine tenths of a normal distribution lie.
const NINE_IN_TEN: f32 = 1.28;
/// A run that was cut short is extended at its pace so far, if that rests on this many starts.
const MIN_STARTS_FOR_A_PACE: usize = 8;

/// In seconds since the epoch.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Start {
    pub median: i64,
    pub p90: i64,
}

#[derive(Clone, Copy, PartialEq)]
struct Wait {
    median: Seconds,
    p90: Seconds,
}

#[derive(PartialEq)]
pub(super) struct Outlook {
    as_of: i64,
    /// The front of the line and those that will join it, sorted by serial.
    named: Vec<(u32, Wait)>,
    /// The whole line: by likeness of demand, or all as one in a StrictFIFO queue.
    stairs: HashMap<u64, Stairs>,
    is_strict: bool,
    cut: Option<(usize, Cut)>,
    /// Why some jobs start in too few runs.
    unknown: Missing,
    pub basis: String,
}

/// The waits of similar jobs, which grow with their position.
#[derive(Default, PartialEq)]
struct Stairs {
    /// Each wait holds from its position on.
    steps: Vec<(u32, Wait)>,
    last: u32,
}

impl Scenario {
    pub fn outlooks(mut self, ledger: &mut Ledger, budget: Budget) -> Vec<(Name, Outlook)> {
        let mut simulation = Simulation::new(&mut self, ledger);
        // Without history nothing is drawn at random, so every run would be the same.
        let runs = (simulation.scenario.runtimes.as_ref()).map_or(1, |_| RUNS);
        let deep_runs = budget.deep_runs.min(runs);
        let outcomes = (0..runs).map(|run| match run < deep_runs {
            true => simulation.run(run, usize::MAX, budget.fuel / deep_runs),
            false => simulation.run(run, budget.front, budget.fuel / 2 / runs),
        });
        let mut outcomes: Vec<_> = outcomes.collect();
        outcomes[..deep_runs]
            .iter_mut()
            .for_each(|it| self.extend(it));

        let outlook = |(index, queue): (usize, &Queue)| {
            let starts: Vec<_> = outcomes.iter().map(|it| &it.starts[index][..]).collect();
            let is_cut = outcomes[..deep_runs].iter().any(|it| it.cut_at.is_some());
            let mut outlook = Outlook::empty(&self, queue, is_cut);
            let mut times = Vec::new();
            for job in 0..queue.real {
                // Shallow runs that ended too soon for a job would make it look starved.
                let mut over = |runs: usize| {
                    times.clear();
                    times.extend(starts[..runs].iter().filter_map(|starts| starts.get(job)));
                    self.wait(&mut times)
                };
                let wait = over(runs).or_else(|| over(deep_runs));
                outlook.add(queue, job, wait.unwrap_or(Wait::UNKNOWN), budget.front);
            }
            outlook.named.sort_unstable_by_key(|(serial, _)| *serial);
            (queue.name.clone(), outlook)
        };
        self.queues.iter().enumerate().map(outlook).collect()
    }

    /// Fills in the starts that a run had no fuel for.
    fn extend(&self, outcome: &mut Outcome) {
        let Some(end) = outcome.cut_at.filter(|end| *end > 0) else {
            return;
        };
        for (queue, starts) in self.queues.iter().zip(&mut outcome.starts) {
            let started = starts.iter().filter(|it| (1..NEVER).contains(*it)).count();
            if started < MIN_STARTS_FOR_A_PACE {
                continue;
            }
            let pace = f64::from(end) / started as f64;
            let left = (starts.iter_mut().zip(&queue.jobs[..queue.in_line]))
                .filter(|(start, job)| **start == NEVER && job.ready != NEVER);
            for (ahead, (start, job)) in left.enumerate() {
                let after = (pace * (ahead + 1) as f64) as Seconds;
                *start = end.saturating_add(after).max(job.ready);
            }
        }
    }

    /// One job's wait, from its start in each run.
    fn wait(&self, starts: &mut [Seconds]) -> Option<Wait> {
        starts.sort_unstable();
        let count = starts.len();
        // The next draw falls below the kth of n with a chance of k in n + 1.
        let p90 = starts[(9 * (count + 1)).div_ceil(10).min(count) - 1];
        if p90 == NEVER {
            return None;
        }
        let median = starts[(count - 1) / 2].midpoint(starts[count / 2]);
        let Some(runtimes) = self.runtimes.as_ref().filter(|_| starts[0] != p90) else {
            return Some(Wait { median, p90 });
        };
        // Every run draws from the same curves, so none of them shows how wrong those may be.
        let doubt = NINE_IN_TEN * runtimes.doubt.hypot(DRIFT) * median as f32;
        let widened = median.saturating_add(doubt.hypot((p90 - median) as f32) as Seconds);
        // Runs agree on a time only where a limit sets it.
        let is_limit = count > 1 && starts[count - 2] == starts[count - 1];
        let exact = |time: Seconds| (is_limit && time == starts[count - 1]).then_some(time);
        let p90 = exact(p90).unwrap_or_else(|| self.round(widened, 1.0));
        Some(Wait {
            median: self.round(median, 0.5).min(exact(median).unwrap_or(p90)),
            p90,
        })
    }

    /// To a few percent, on a grid of the clock, so that small changes leave a forecast alone.
    fn round(&self, wait: Seconds, up: f32) -> Seconds {
        let grid = 1_i64 << (wait / 24).max(1).ilog2();
        let time = self.as_of + i64::from(wait) + ((grid - 1) as f32 * up) as i64;
        let rounded = time - time.rem_euclid(grid) - self.as_of;
        Seconds::try_from(rounded).unwrap_or(NEVER)
    }

    fn basis(&self, queue: &Queue, is_cut: bool) -> String {
        let mut basis = match &self.runtimes {
            Some(runtimes) => format!("from the runtimes of {}", sample_size(runtimes)),
            None => "from free quota and time limits alone, so it may start sooner".into(),
        };
        if self.queues.len() > 1 && self.runtimes.is_some() {
            basis.push_str(" in its cohort");
        }
        basis.push_str(match queue.arrivals.len() {
            0 => ", barring new arrivals",
            _ => " and the rate of recent arrivals",
        });
        if self.is_part_of_cohort {
            basis.push_str("; most of its large cohort is taken to keep its present use");
        }
        if is_cut {
            basis.push_str("; the back of the line is extrapolated");
        }
        if queue.may_preempt {
            basis.push_str("; preemption is left out");
        }
        basis
    }
}

/// Large counts are rounded down, or each finish would be news to every watcher.
fn sample_size(runtimes: &Runtimes) -> String {
    match runtimes.finished {
        count @ ..20 => Count(count, "finished workload").to_string(),
        count => {
            let unit = 10_usize.pow(count.ilog10());
            format!("{} or more finished workloads", count - count % unit)
        }
    }
}

impl Wait {
    const UNKNOWN: Self = Self {
        median: NEVER,
        p90: NEVER,
    };
}

impl Outlook {
    fn empty(scenario: &Scenario, queue: &Queue, is_cut: bool) -> Self {
        Self {
            as_of: scenario.as_of,
            named: Vec::new(),
            stairs: HashMap::default(),
            is_strict: queue.is_strict,
            cut: queue.cut.map(|cut| (queue.in_line, cut)),
            unknown: match scenario.runtimes {
                None => Missing::Evidence,
                Some(_) => Missing::TooFarBack,
            },
            basis: scenario.basis(queue, is_cut),
        }
    }

    fn add(&mut self, queue: &Queue, index: usize, wait: Wait, front: usize) {
        let job = &queue.jobs[index];
        let is_ordinary = index < queue.in_line && job.ready == 0;
        if index < front || !is_ordinary {
            self.named.push((job.serial, wait));
        }
        if is_ordinary {
            let key = self.key(|| queue.kinds[job.kind as usize].likeness);
            self.stairs.entry(key).or_default().add(job.position, wait);
        }
    }

    /// The forecast that was made for this very workload, if one was.
    pub fn of_workload(&self, serial: u32) -> Option<Result<Start, Missing>> {
        let found = self.named.binary_search_by_key(&serial, |it| it.0).ok()?;
        Some(self.start(self.named[found].1))
    }

    /// The forecast for whoever has this demand at this position.
    pub fn at(&self, position: usize, likeness: impl FnOnce() -> u64) -> Result<Start, Missing> {
        match self.cut {
            Some((end, Cut::Blocked)) if position > end => return Err(Missing::BlockedForGood),
            Some((end, Cut::TooManyKinds)) if position >= end => return Err(Missing::TooFarBack),
            _ => {}
        }
        let stairs = self.stairs.get(&self.key(likeness));
        let wait = stairs.and_then(|stairs| stairs.at(position as u32));
        self.start(wait.ok_or(Missing::NotYet)?)
    }

    fn key(&self, likeness: impl FnOnce() -> u64) -> u64 {
        if self.is_strict { 0 } else { likeness() }
    }

    fn start(&self, wait: Wait) -> Result<Start, Missing> {
        let start = Start {
            median: self.as_of + i64::from(wait.median),
            p90: self.as_of + i64::from(wait.p90),
        };
        (wait.p90 != NEVER).then_some(start).ok_or(self.unknown)
    }
}

impl Stairs {
    fn add(&mut self, position: u32, wait: Wait) {
        // A step is at least this share of its position long, which bounds their number.
        const MIN_STEP: u32 = 64;
        let is_news = |(from, before): &(u32, Wait)| {
            *before != wait && (position - from > from / MIN_STEP || wait == Wait::UNKNOWN)
        };
        if self.steps.last().is_none_or(is_news) {
            self.steps.push((position, wait));
        }
        self.last = position;
    }

    /// Absent if no similar job is near enough to tell.
    fn at(&self, position: u32) -> Option<Wait> {
        let reach = (position / 8).max(2);
        let after = self.steps.partition_point(|(from, _)| *from <= position);
        let (from, wait) = *self.steps.get(after.saturating_sub(1))?;
        if from > position + reach || position > self.last + reach {
            return None;
        }
        if position <= self.last {
            return Some(wait);
        }
        // Those before it start at once, which says nothing of the first that does not.
        let further = f64::from(position + 1) / f64::from(self.last + 1);
        let stretch = |time| (f64::from(time) * further) as Seconds;
        (wait.median > 0).then(|| Wait {
            median: stretch(wait.median),
            p90: stretch(wait.p90),
        })
    }
}
