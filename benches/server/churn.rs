//! A steady stream of writes: jobs that arrive, change priority, start and go.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::data::{QUEUE, TEAMS, team, workload_of};
use crate::support::Cluster;
use crate::support::objects::Build;

const WRITERS: u32 = 8;

/// Runs `work` under `rate` writes a second. Returns its result and the rate that was reached.
pub fn under<T: Send>(cluster: &Cluster, rate: u32, work: impl FnOnce() -> T + Send) -> (T, f64) {
    let pace = Pace {
        start: Instant::now(),
        interval: Duration::from_secs(1) / rate,
        turns: AtomicU32::new(0),
        done: AtomicU32::new(0),
        stop: AtomicBool::new(false),
    };
    thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| {
                while !pace.stop.load(Relaxed) {
                    one_job(cluster, &pace);
                }
            });
        }
        let result = scope.spawn(work).join();
        pace.stop.store(true, Relaxed);
        let reached = f64::from(pace.done.load(Relaxed)) / pace.start.elapsed().as_secs_f64();
        (result.unwrap(), reached)
    })
}

/// One job's whole life, which leaves the cluster as it was.
fn one_job(cluster: &Cluster, pace: &Pace) {
    let name = format!("churn-{:x}", fastrand::u64(..));
    let job = workload_of(&team(fastrand::usize(1..TEAMS)), &name, "main")
        .with("/metadata/uid", Value::Null);
    let priority = json!({"spec": {"priority": fastrand::i32(0..2_000)}});
    let started = job.clone().admitted(QUEUE, 10_800);
    pace.write(|| cluster.create(&job));
    pace.write(|| cluster.patch(&job, &priority));
    pace.write(|| cluster.patch_status(&job, &started["status"]));
    pace.write(|| cluster.delete(&job));
}

/// A timetable that the writers share, so that a slow write does not lower the rate.
struct Pace {
    start: Instant,
    interval: Duration,
    turns: AtomicU32,
    done: AtomicU32,
    stop: AtomicBool,
}

impl Pace {
    fn write<T>(&self, write: impl FnOnce() -> T) {
        if !self.stop.load(Relaxed) {
            let due = self.interval * self.turns.fetch_add(1, Relaxed);
            thread::sleep(due.saturating_sub(self.start.elapsed()));
        }
        write();
        self.done.fetch_add(1, Relaxed);
    }
}
