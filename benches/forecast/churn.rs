//! The forecaster's thread beside a busy writer and readers on every core.

use std::{
    fs, io, thread,
    time::{Duration, Instant},
};

use prometheus_client::{encoding::text::encode, registry::Registry};
use queuelens::{
    model::Change,
    store::{Store, forecaster},
};
use tokio::sync::mpsc::Sender;

use crate::{
    backtest::{delete, writer},
    bench::{Target, apply, figure},
    cost::NOW,
    data::{QUEUE, Shape, team},
    support::objects::*,
};

const PHASE: Duration = Duration::from_secs(15);
/// Each job is two writes.
const JOBS_PER_SECOND: u32 = 250;

pub fn measure(pending: usize) -> io::Result<()> {
    let (store, changes) = writer(Shape::Plain.objects(pending), NOW).start()?;
    let before = pages_under_churn(&store, &changes, || {});

    let mut metrics = Registry::default();
    forecaster::start(&store, &mut metrics)?;
    let mut oldest = 0.0_f64;
    let after = pages_under_churn(&store, &changes, || oldest = oldest.max(age(&metrics)));

    figure("oldest forecast", oldest, " s", Target::AtMost(10.0), "");
    let share = 100.0 * forecaster_seconds()? / PHASE.as_secs_f64();
    figure("share of a core", share, "%", Target::AtMost(25.0), "");
    let (kept, basis) = (100.0 * after / before, "walking the index, without HTTP");
    figure("page rate kept", kept, "%", Target::AtLeast(90.0), basis);
    Ok(())
}

/// Counts the pages read in one phase, and calls `sample` ten times a second.
fn pages_under_churn(
    store: &Store,
    changes: &Sender<Vec<Change>>,
    mut sample: impl FnMut(),
) -> f64 {
    let start = Instant::now();
    let read = || {
        let mut pages = 0.0;
        while start.elapsed() < PHASE {
            let state = store.state();
            let line = &state.queues.cluster_queue(QUEUE).line;
            std::hint::black_box(line.page(fastrand::usize(..line.len())).take(50).count());
            pages += 1.0;
        }
        pages
    };
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let readers: Vec<_> = (0..cores).map(|_| scope.spawn(read)).collect();
        let name = |index| format!("churn-{index}");
        for index in (1..).take_while(|_| start.elapsed() < PHASE) {
            let job = workload(&team(1), &name(index), "main").created(NOW);
            let job = apply(&job.priority(fastrand::i32(0..2000)));
            let writes = vec![job, delete(&team(1), &name(index - 1))];
            changes.blocking_send(writes).unwrap();
            if index % (JOBS_PER_SECOND / 10) == 0 {
                sample();
            }
            let due = Duration::from_secs(1) * index / JOBS_PER_SECOND;
            thread::sleep(due.saturating_sub(start.elapsed()));
        }
        readers
            .into_iter()
            .map(|reader| reader.join().unwrap())
            .sum()
    })
}

fn age(metrics: &Registry) -> f64 {
    let mut text = String::new();
    encode(&mut text, metrics).unwrap();
    let mut lines = text.lines();
    let age = lines.find_map(|line| line.strip_prefix("queuelens_forecast_age_seconds "));
    age.unwrap().parse().unwrap()
}

/// The CPU time of the forecaster's thread, as Linux counts it.
fn forecaster_seconds() -> io::Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    for task in fs::read_dir("/proc/self/task")? {
        let stat = fs::read_to_string(task?.path().join("stat")).unwrap_or_default();
        if let Some((_, fields)) = stat.split_once("(forecaster) ") {
            let user_and_system = fields.split(' ').skip(11).take(2);
            let ticks: f64 = user_and_system
                .map(|field| field.parse::<f64>().unwrap())
                .sum();
            return Ok(ticks / TICKS_PER_SECOND);
        }
    }
    Err(io::Error::other("the forecaster has no thread"))
}
