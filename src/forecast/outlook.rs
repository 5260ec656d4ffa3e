//! What the runs say about one queue, in a form that is small to keep and quick to look up.

use foldhash::HashMap;

use super::{
    NEVER, Seconds,
    forecasts::Budget,
    scenario::{Cutoff, QueueScenario, Scenario},
    simulation::{RUNS, RunResult},
};
use crate::{admission::Cluster, model::Name, queue::Entry};

/// Runtimes drift, whatever the history says: this share of a wait is added to its standard error.
const RUNTIME_DRIFT: f32 = 0.15;
/// The runs replay only the arrivals that were seen, so their spread is widened by this.
const SPREAD_FACTOR: f32 = 1.15;
/// The standard deviations below which nine tenths of a normal distribution lie.
const Z_SCORE_P90: f32 = 1.28;
/// Fewer finished workloads than this give a mean runtime a standard error of a fifth or more.
const THIN_EVIDENCE: usize = 20;
/// A run that was cut short is extended at its pace so far, if that rests on this many starts.
const MIN_STARTS_FOR_A_PACE: usize = 8;

/// In seconds since the epoch.
#[derive(Clone, Copy, PartialEq)]
pub struct Start {
    pub median: i64,
    pub p90: i64,
}

/// Why the runs tell no start for a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// A workload ahead of it in a StrictFIFO queue can never start.
    BlockedForGood,
    Evidence,
    TooFarBack,
    NotYet,
}

/// What a queue's forecasts rest on.
#[derive(Clone, Copy, PartialEq)]
pub struct Basis {
    /// How many finished workloads, to one significant digit from 20 on, or else each finish would
    /// be news to every watcher. Absent if too few have finished to learn from.
    pub finished: Option<usize>,
    /// Whether they are so few that the range has been widened much.
    pub is_thin: bool,
    pub has_cohort: bool,
    pub has_arrivals: bool,
    pub is_extrapolated: bool,
    /// Whether searches for victims took all the work that there was, and were given up.
    pub ignores_preemption: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Wait {
    median: Seconds,
    p90: Seconds,
}

#[derive(PartialEq)]
pub struct Outlook {
    as_of: i64,
    /// The front of the line and those that will join it, sorted by serial.
    by_serial: Vec<(u32, Wait)>,
    /// The whole line: by similarity of demand, or all as one in a StrictFIFO queue.
    by_position: HashMap<u64, WaitByPosition>,
    is_strict: bool,
    cutoff: Option<(usize, Cutoff)>,
    /// Why some jobs start in too few runs.
    unknown: Missing,
    pub basis: Basis,
}

/// The waits of similar jobs, which grow with their position.
#[derive(Default, PartialEq)]
struct WaitByPosition {
    /// Each wait holds from its position on.
    steps: Vec<(u32, Wait)>,
    last: u32,
}

impl Scenario {
    pub fn outlooks(mut self, budget: Budget) -> Vec<(Name, Outlook)> {
        // Without history nothing is drawn at random, so every run would be the same.
        let runs = if self.runtimes.is_some() { RUNS } else { 1 };
        let deep_runs = budget.deep_runs.min(runs);
        let work = budget.work / deep_runs as u64;
        let mut first = self.run(0, usize::MAX, work);
        let is_stuck = first.cut_at.is_some() && first.later_starts() < MIN_STARTS_FOR_A_PACE;
        if is_stuck && self.scheduler.ledger().tree().has_preemption {
            self.scheduler.assume_no_preemption();
            self.ignores_preemption = true;
            first = self.run(0, usize::MAX, work);
        }
        let others = (1..deep_runs).map(|run| self.run(run, usize::MAX, work));
        let mut results: Vec<_> = std::iter::once(first).chain(others).collect();
        results
            .iter_mut()
            .for_each(|result| self.extrapolate(result));
        let is_cut = results.iter().any(|run| run.cut_at.is_some());
        // Each run begins by looking at every queue and holder, which its budget must outweigh.
        let shallow = budget.work / 2 / runs as u64;
        if shallow > 256 * self.queues.len() as u64 {
            results.extend((deep_runs..runs).map(|run| self.run(run, budget.front, shallow)));
        }

        let tree = self.scheduler.ledger().tree();
        let outlooks = tree.queues().zip(&self.queues).map(|(node, queue)| {
            let starts: Vec<_> = results
                .iter()
                .map(|run| &run.starts[node.index()][..])
                .collect();
            let mut outlook = Outlook::empty(&self, queue, tree.is_strict(node), is_cut);
            let mut times = Vec::new();
            for job in 0..queue.pending.len() {
                // Shallow runs that ended too soon for a job would make it look starved.
                let mut over = |runs: usize| {
                    times.clear();
                    times.extend(
                        starts
                            .iter()
                            .take(runs)
                            .filter_map(|starts| starts.get(job)),
                    );
                    self.wait(&mut times)
                };
                let wait = over(runs).or_else(|| over(deep_runs));
                outlook.add(queue, job, wait.unwrap_or(Wait::UNKNOWN), budget.front);
            }
            outlook
                .by_serial
                .sort_unstable_by_key(|(serial, _)| *serial);
            (tree.name(node).clone(), outlook)
        });
        outlooks.collect()
    }

    /// Fills in the starts that a run had no budget for, at the pace that it had reached.
    fn extrapolate(&self, result: &mut RunResult) {
        let Some(end) = result.cut_at.filter(|end| *end > 0) else {
            return;
        };
        let all = result.later_starts();
        let busy = result
            .starts
            .iter()
            .filter(|starts| starts.contains(&NEVER))
            .count();
        if all < MIN_STARTS_FOR_A_PACE {
            return;
        }
        // A queue with few starts of its own leans on the mean of its cohort.
        let mean = all as f64 / busy.max(1) as f64;
        for (queue, starts) in self.queues.iter().zip(&mut result.starts) {
            let own = later_starts(starts) as f64;
            let weight = (own / MIN_STARTS_FOR_A_PACE as f64).min(1.0);
            let pace = f64::from(end)
                / (weight * own + (1.0 - weight) * mean.min(MIN_STARTS_FOR_A_PACE as f64));
            let left = starts.iter_mut().zip(&queue.pending[..queue.in_line]);
            let left = left.filter(|(start, job)| **start == NEVER && job.ready != NEVER);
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
        let runtimes = match &self.runtimes {
            Some(runtimes) if starts[0] != p90 => runtimes,
            _ => return Some(Wait { median, p90 }),
        };
        // Every run draws from the same curves, so none of them shows how wrong those may be.
        let margin = Z_SCORE_P90 * runtimes.relative_error.hypot(RUNTIME_DRIFT) * median as f32;
        let widened =
            median.saturating_add(margin.hypot(SPREAD_FACTOR * (p90 - median) as f32) as Seconds);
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

    fn basis(&self, queue: &QueueScenario, is_extrapolated: bool) -> Basis {
        let round = |count: usize| match count {
            ..20 => count,
            _ => count - count % 10_usize.pow(count.ilog10()),
        };
        let runtimes = self.runtimes.as_ref();
        Basis {
            finished: runtimes.map(|runtimes| round(runtimes.finished)),
            is_thin: runtimes.is_some_and(|runtimes| runtimes.finished < THIN_EVIDENCE),
            has_cohort: self.queues.len() > 1,
            has_arrivals: !queue.samples.is_empty(),
            is_extrapolated,
            ignores_preemption: self.ignores_preemption,
        }
    }
}

impl RunResult {
    fn later_starts(&self) -> usize {
        self.starts.iter().map(|starts| later_starts(starts)).sum()
    }
}

/// How many start, but not at once.
fn later_starts(starts: &[Seconds]) -> usize {
    starts
        .iter()
        .filter(|start| (1..NEVER).contains(*start))
        .count()
}

impl Wait {
    const UNKNOWN: Self = Self {
        median: NEVER,
        p90: NEVER,
    };
}

impl Outlook {
    fn empty(scenario: &Scenario, queue: &QueueScenario, is_strict: bool, is_cut: bool) -> Self {
        Self {
            as_of: scenario.as_of,
            by_serial: Vec::new(),
            by_position: HashMap::default(),
            is_strict,
            cutoff: queue.cutoff,
            unknown: match scenario.runtimes {
                None => Missing::Evidence,
                Some(_) => Missing::TooFarBack,
            },
            basis: scenario.basis(queue, is_cut),
        }
    }

    fn add(&mut self, queue: &QueueScenario, index: usize, wait: Wait, front: usize) {
        let job = &queue.pending[index];
        if matches!(self.cutoff, Some((end, Cutoff::Blocked)) if (end..queue.in_line).contains(&index))
        {
            return;
        }
        let is_ordinary = index < queue.in_line && job.ready == 0;
        if index < front || !is_ordinary {
            self.by_serial.push((job.serial, wait));
        }
        if is_ordinary {
            let key = self.key(|| job.similarity);
            self.by_position
                .entry(key)
                .or_default()
                .add(index as u32, wait);
        }
    }

    /// The forecast that was made for a queued workload, or else that of its neighbours.
    pub fn start(
        &self,
        cluster: &Cluster,
        entry: &Entry,
        position: usize,
    ) -> Result<Start, Missing> {
        let similarity = || {
            let place = entry
                .lane()
                .and_then(|lane| cluster.hierarchy.place(&lane.cluster_queue));
            place.map_or(0, |(tree, _)| cluster.tree(tree).similarity(&entry.demand))
        };
        let own = self.of_workload(entry.serial);
        own.unwrap_or_else(|| self.at(position, similarity))
    }

    /// The forecast that was made for this very workload, if one was.
    pub fn of_workload(&self, serial: u32) -> Option<Result<Start, Missing>> {
        let found = self
            .by_serial
            .binary_search_by_key(&serial, |(serial, _)| *serial)
            .ok()?;
        Some(self.after(self.by_serial[found].1))
    }

    /// The forecast for whoever has this demand at this position.
    fn at(&self, position: usize, similarity: impl FnOnce() -> u64) -> Result<Start, Missing> {
        match self.cutoff {
            Some((end, Cutoff::Blocked)) if position > end => return Err(Missing::BlockedForGood),
            Some((end, Cutoff::TooManyClasses)) if position >= end => {
                return Err(Missing::TooFarBack);
            }
            _ => {}
        }
        let by_position = self.by_position.get(&self.key(similarity));
        let wait = by_position.and_then(|by_position| by_position.at(position as u32));
        self.after(wait.ok_or(Missing::NotYet)?)
    }

    fn key(&self, similarity: impl FnOnce() -> u64) -> u64 {
        if self.is_strict { 0 } else { similarity() }
    }

    fn after(&self, wait: Wait) -> Result<Start, Missing> {
        if wait.p90 == NEVER {
            return Err(self.unknown);
        }
        Ok(Start {
            median: self.as_of + i64::from(wait.median),
            p90: self.as_of + i64::from(wait.p90),
        })
    }
}

impl WaitByPosition {
    fn add(&mut self, position: u32, wait: Wait) {
        // A step is at least this share of its position long, which bounds their number.
        const MIN_STEP: u32 = 64;
        let starts_step = |(from, before): &(u32, Wait)| {
            *before != wait && (position - from > from / MIN_STEP || wait == Wait::UNKNOWN)
        };
        if self.steps.last().is_none_or(starts_step) {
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
