//! Feeding a cluster's life to the real writer, and asking for forecasts as jobs arrive.

use jiff::Timestamp;
use queuelens::{
    explain::Detail,
    model::{Change, Coverage, Health, Key, Kind, Name},
    queue::Overrides,
    store::{Clock, State, Store, Writer, forecaster},
};
use serde_json::{Value, json};

use crate::{
    bench::apply,
    cluster::{HOUR, Job, Setup, Step, StepKind},
    support::objects::*,
};

/// No job is scored before there is this much history, nor so late that arrivals stop as it waits.
const MARGIN: i64 = 12 * HOUR;
const NAMESPACE: &str = "team";

/// One job's true wait, and what was expected when it arrived. In seconds.
pub struct Case {
    pub wait: f64,
    /// The median and the p90.
    pub forecast: Option<(f64, f64)>,
    /// Its position, counted from 1, divided by its queue's admissions in the last hour.
    pub baseline: f64,
}

/// Scores about `count` of the jobs that waited, spread evenly.
pub fn cases(
    setup: &Setup,
    jobs: &[Job],
    steps: &[Step],
    count: usize,
    min_wait: i64,
) -> Vec<Case> {
    let is_scored = |job: &Job| {
        (MARGIN..setup.length - MARGIN).contains(&job.created)
            && job.started - job.created >= min_wait
    };
    let scored: Vec<_> = (0..jobs.len())
        .filter(|index| is_scored(&jobs[*index]))
        .collect();
    let asked = scored.iter().step_by((scored.len() / count).max(1));
    let mut asked = asked.copied().peekable();

    let mut writer = writer(queues(setup), 0);
    let mut cases = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        while let Some(index) = asked.next_if(|index| jobs[*index].created < step.time) {
            cases.push(ask(&writer, jobs, &steps[..at], index));
        }
        if asked.peek().is_none() {
            break;
        }
        let job = &jobs[step.job];
        let pending = manifest(job, step.job);
        let changes = match step.kind {
            StepKind::Create | StepKind::Requeue => vec![apply(&pending)],
            StepKind::Start => vec![apply(&pending.admitted(&queue_name(job.queue), step.time))],
            StepKind::Finish => {
                let running =
                    pending.admitted(&queue_name(job.queue), step.time - job.size.runtime);
                vec![
                    apply(&running.finished(step.time)),
                    delete(NAMESPACE, &job_name(step.job)),
                ]
            }
        };
        writer.apply(changes);
    }
    cases
}

fn ask(writer: &Writer, jobs: &[Job], so_far: &[Step], index: usize) -> Case {
    let job = &jobs[index];
    let now = timestamp(job.created);
    let store = Store::new(State {
        clock: Clock::Stopped(now),
        ..writer.state()
    });
    forecaster::refresh(&store);
    let view = store.view();
    let entry = view.queues.workload(NAMESPACE, &job_name(index)).unwrap();
    let status = view.status(entry, Detail::Brief).unwrap();

    let last_hour = so_far
        .iter()
        .rev()
        .take_while(|step| step.time > job.created - HOUR);
    let admitted =
        last_hour.filter(|step| step.kind == StepKind::Start && jobs[step.job].queue == job.queue);
    let position = status.position_in_cluster_queue.unwrap() + 1;
    let wait = |start: Timestamp| start.duration_since(now).as_secs_f64();
    Case {
        wait: (job.started - job.created) as f64,
        forecast: status
            .forecast
            .map(|forecast| (wait(forecast.median_start), wait(forecast.p90_start))),
        baseline: position as f64 * HOUR as f64 / admitted.count().max(1) as f64,
    }
}

/// A writer that has listed these objects, and found no others.
pub fn writer(objects: impl IntoIterator<Item = Value>, now: i64) -> Writer {
    let clock = Clock::Stopped(timestamp(now));
    let mut writer = Writer::new(Overrides::default(), Coverage::default(), clock);
    for &kind in Kind::ALL {
        let health = match kind {
            Kind::Node | Kind::Pod => Health::Absent,
            _ => Health::Live,
        };
        writer.apply([Change::Replace(kind, vec![]), Change::Health(kind, health)]);
    }
    writer.apply(objects.into_iter().map(|object| apply(&object)));
    writer
}

pub fn queues(setup: &Setup) -> Vec<Value> {
    let strategy = if setup.is_strict {
        "StrictFIFO"
    } else {
        "BestEffortFIFO"
    };
    let mut objects = vec![namespace(NAMESPACE), flavor(FLAVOR)];
    if setup.has_fair_sharing {
        objects.push(fair_sharing());
    }
    for name in (0..setup.queues).map(queue_name) {
        let mut queue = cluster_queue(&name, setup.gpus / setup.queues as u32)
            .with("/spec/queueingStrategy", strategy)
            .with("/spec/cohortName", "all");
        if setup.preempts {
            queue = preempting(queue);
        }
        objects.extend([queue, local_queue(NAMESPACE, &name, &name)]);
    }
    objects
}

pub fn fair_sharing() -> Value {
    kueue_config_map(&json!({"fairSharing": {}}))
}

pub fn preempting(queue: Value) -> Value {
    let policy = json!({"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"});
    queue.with("/spec/preemption", policy)
}

pub fn manifest(job: &Job, index: usize) -> Value {
    workload(NAMESPACE, &job_name(index), &queue_name(job.queue))
        .with("/metadata/uid", format!("{index:08}"))
        .created(job.created)
        .priority(job.priority)
        .gpus(job.size.gpus)
        .request("cpu", &format!("{}m", job.size.millicores))
        .request("memory", &format!("{}Mi", job.size.mebibytes))
}

pub fn delete(namespace: &str, name: &str) -> Change {
    let key = Key {
        namespace: Name::new(namespace),
        name: Name::unique(name),
    };
    Change::Delete(Kind::Workload, key)
}

pub fn timestamp(seconds: i64) -> Timestamp {
    time(seconds).parse().unwrap()
}

fn job_name(index: usize) -> String {
    format!("job-{index}")
}

pub fn queue_name(index: usize) -> String {
    format!("queue-{index}")
}
