//! The truth: jobs drawn from a trace, and when a plain model of Kueue starts each.
//!
//! It shares no code with the forecasts that it judges.

use std::{cmp::Reverse, collections::BTreeSet, f64::consts::TAU, path::Path};

use serde::Deserialize;

pub const HOUR: i64 = 3600;

/// A row of the trace.
#[derive(Deserialize)]
struct Pod {
    cpu_milli: u32,
    memory_mib: u32,
    num_gpu: u32,
    deletion_time: Option<i64>,
    scheduled_time: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub gpus: u32,
    pub millicores: u32,
    pub mebibytes: u32,
    pub runtime: i64,
}

/// The trace's GPU pods that ran, with runtimes cut at `longest`.
pub fn read_trace(path: &Path, longest: i64) -> csv::Result<Vec<Size>> {
    let pods: csv::Result<Vec<Pod>> = csv::Reader::from_path(path)?.deserialize().collect();
    let size = |pod: Pod| {
        Some(Size {
            gpus: pod.num_gpu,
            millicores: pod.cpu_milli,
            mebibytes: pod.memory_mib,
            runtime: (pod.deletion_time? - pod.scheduled_time?).clamp(1, longest),
        })
    };
    let sizes = pods?.into_iter().filter_map(size);
    Ok(sizes.filter(|size| size.gpus > 0).collect())
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub is_strict: bool,
    /// Queues in one cohort, which split the GPUs equally and whose loads peak in turn.
    pub queues: usize,
    pub priorities: &'static [i32],
    pub gpus: u32,
    /// The mean demand, as a share of the quota.
    pub load: f64,
    /// How far it swings above and below that, once in each period.
    pub swing: f64,
    pub period: i64,
    pub length: i64,
    /// Take the trace's jobs in their order, with its runs of similar ones, not at random.
    pub in_order: bool,
}

pub struct Job {
    pub size: Size,
    pub queue: usize,
    pub priority: i32,
    pub created: i64,
    pub started: i64,
}

impl Setup {
    /// In order of creation.
    pub fn jobs(&self, trace: &[Size], seed: u64) -> Vec<Job> {
        let mut jobs = self.arrivals(trace, seed);
        self.schedule(&mut jobs);
        jobs
    }

    fn arrivals(&self, trace: &[Size], seed: u64) -> Vec<Job> {
        let mut random = fastrand::Rng::with_seed(seed);
        let work = |size: &Size| f64::from(size.gpus) * size.runtime as f64;
        let mean_work = trace.iter().map(work).sum::<f64>() / trace.len() as f64;
        let peak_rate = (self.load + self.swing) * f64::from(self.gpus) / mean_work;
        let (phase, mut row) = (random.f64(), random.usize(..trace.len()));
        let (mut jobs, mut time) = (Vec::new(), 0.0);
        while time < self.length as f64 {
            time -= (1.0 - random.f64()).ln() / peak_rate;
            let queue = random.usize(..self.queues);
            let turn = time / self.period as f64 + phase + queue as f64 / 4.0;
            if random.f64() * (self.load + self.swing) > self.load + self.swing * (TAU * turn).sin()
            {
                continue;
            }
            row = match self.in_order {
                true => (row + 1) % trace.len(),
                false => random.usize(..trace.len()),
            };
            jobs.push(Job {
                size: trace[row],
                queue,
                priority: self.priorities[random.usize(..self.priorities.len())],
                created: time as i64,
                started: i64::MAX,
            });
        }
        jobs
    }

    fn schedule(&self, jobs: &mut [Job]) {
        let mut lines = vec![BTreeSet::new(); self.queues];
        let mut used = vec![0; self.queues];
        let mut ends = BTreeSet::<(i64, usize)>::new();
        let mut arrived = 0;
        loop {
            let next_arrival = jobs.get(arrived).map(|job| job.created);
            let next_end = ends.first().map(|(end, _)| *end);
            let Some(now) = next_arrival.into_iter().chain(next_end).min() else {
                return;
            };
            for (_, index) in ends.extract_if(..(now + 1, 0), |_| true) {
                used[jobs[index].queue] -= jobs[index].size.gpus;
            }
            while let Some(job) = jobs.get(arrived).filter(|job| job.created == now) {
                lines[job.queue].insert((Reverse(job.priority), arrived));
                arrived += 1;
            }
            while let Some(index) = self.next_to_start(jobs, &lines, &used) {
                let job = &mut jobs[index];
                lines[job.queue].remove(&(Reverse(job.priority), index));
                used[job.queue] += job.size.gpus;
                job.started = now;
                ends.insert((now + job.size.runtime, index));
            }
        }
    }

    fn next_to_start(
        &self,
        jobs: &[Job],
        lines: &[BTreeSet<(Reverse<i32>, usize)>],
        used: &[u32],
    ) -> Option<usize> {
        let free = self.gpus - used.iter().sum::<u32>();
        let nominal = self.gpus / self.queues as u32;
        let tried = if self.is_strict { 1 } else { usize::MAX };
        let heads = lines.iter().zip(used).filter_map(|(line, used)| {
            let mut line = line.iter().take(tried);
            let &(priority, index) = line.find(|(_, index)| jobs[*index].size.gpus <= free)?;
            Some((used + jobs[index].size.gpus > nominal, priority, index))
        });
        heads.min().map(|(_, _, index)| index)
    }
}
