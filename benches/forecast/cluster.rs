//! The truth: jobs drawn from a trace, and what Kueue's scheduler does with them.
//!
//! The scheduler is our model of it, which other tests hold to the real one. Here it is told each
//! job's true runtime and arrival, which the forecasts have to guess.

use std::{collections::BTreeSet, f64::consts::TAU, path::Path, sync::Arc};

use queuelens::{
    admission::{AdmittedId, AdmittedState, CycleEvent, Precision, Scheduler},
    model::{Change, Object},
};
use serde::Deserialize;

use crate::backtest::{manifest, queue_name, queues, writer};
use crate::bench::apply;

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
    /// Whether queues preempt lower priorities, and reclaim what they lent.
    pub preempts: bool,
    pub has_fair_sharing: bool,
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
    /// The first time.
    pub started: i64,
}

/// Something that happens to a job, in the order in which it does.
#[derive(Clone, Copy)]
pub struct Step {
    pub time: i64,
    pub job: usize,
    pub kind: StepKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    Create,
    Start,
    /// It is preempted, and will start again from the beginning.
    Requeue,
    Finish,
}

impl Setup {
    /// The jobs, in order of creation, and all that happens to them.
    pub fn play(&self, trace: &[Size], seed: u64) -> (Vec<Job>, Vec<Step>) {
        let mut jobs = self.arrivals(trace, seed);
        let steps = self.schedule(&jobs);
        for step in steps
            .iter()
            .rev()
            .filter(|step| step.kind == StepKind::Start)
        {
            jobs[step.job].started = step.time;
        }
        (jobs, steps)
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
            row = if self.in_order {
                (row + 1) % trace.len()
            } else {
                random.usize(..trace.len())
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

    fn schedule(&self, jobs: &[Job]) -> Vec<Step> {
        let explainer = writer(queues(self), 0).state().explainer(Arc::default());
        let cluster = &explainer.cluster;
        let mut scheduler = Scheduler::load(cluster, 0, Precision::EXACT, |_| {});
        scheduler.lift_class_limit();
        let mut truth = Truth {
            jobs,
            now: 0,
            ends: BTreeSet::new(),
            steps: Vec::new(),
        };
        for (index, job) in jobs.iter().enumerate() {
            truth.finish_until(&mut scheduler, job.created);
            let Change::Apply(Object::Workload(workload)) = apply(&manifest(job, index)) else {
                unreachable!("a manifest is a Workload");
            };
            let (_, queue) = cluster.hierarchy.place(&queue_name(job.queue)).unwrap();
            let entry = cluster.queues.preview(Arc::unwrap_or_clone(workload));
            let workload = scheduler.info(queue, &entry);
            let class = scheduler.classify(queue, &workload).unwrap();
            scheduler.submit(queue, class, workload);
            truth.now = job.created;
            truth.log(index, StepKind::Create);
            truth.settle(&mut scheduler, false);
        }
        truth.finish_until(&mut scheduler, i64::MAX);
        truth.steps
    }
}

/// A job's index is the scheduler's id for it.
struct Truth<'a> {
    jobs: &'a [Job],
    now: i64,
    ends: BTreeSet<(i64, AdmittedId)>,
    steps: Vec<Step>,
}

impl Truth<'_> {
    fn log(&mut self, job: usize, kind: StepKind) {
        let time = self.now;
        self.steps.push(Step { time, job, kind });
    }

    fn finish_until(&mut self, scheduler: &mut Scheduler, time: i64) {
        while let Some(&(end, id)) = self.ends.first().filter(|(end, _)| *end <= time) {
            self.ends.pop_first();
            let admitted = &scheduler.admitted()[id];
            if admitted.state == AdmittedState::Running {
                self.now = end;
                self.log(admitted.workload.id as usize, StepKind::Finish);
                scheduler.release(id);
                self.settle(scheduler, true);
            }
        }
    }

    fn settle(&mut self, scheduler: &mut Scheduler, has_released: bool) {
        self.run(scheduler, has_released);
        let victims = scheduler.evicted().to_vec();
        for &id in &victims {
            self.log(
                scheduler.admitted()[id].workload.id as usize,
                StepKind::Requeue,
            );
            scheduler.requeue_victim(id);
        }
        if !victims.is_empty() {
            self.settle(scheduler, true);
        }
    }

    fn run(&mut self, scheduler: &mut Scheduler, has_released: bool) {
        scheduler.advance(crate::backtest::timestamp(self.now).as_second());
        let mut observe = |_: &Scheduler, event: CycleEvent<'_>| {
            if let CycleEvent::Admitted { id, workload, .. } = event {
                let job = workload.id as usize;
                self.ends
                    .insert((self.now + self.jobs[job].size.runtime, id));
                self.log(job, StepKind::Start);
            }
        };
        if has_released {
            scheduler.run_after_release(&mut observe);
        } else {
            scheduler.run(&mut observe);
        }
    }
}
