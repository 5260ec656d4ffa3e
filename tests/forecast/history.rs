//! What is learned of runtimes.

use serde_json::Value;

use crate::{support::objects::*, world::*};

/// Ours waits for one job that holds all eight GPUs.
fn behind(holder: Value, history: impl IntoIterator<Item = Value>) -> World {
    let fixed = [queue(8), holder, waiting("ours", 8)];
    World::new(history.into_iter().chain(fixed))
}

#[test]
fn a_job_runs_as_long_as_those_before_it() {
    let world = behind(running("holder", 8, 1000), ran(40, 8, 3000));
    let (median, p90) = world.waits("ours");
    assert_near(median, 2000);
    assert!((median..3000).contains(&p90), "{p90}");
}

#[test]
fn a_job_that_outlived_the_short_ones_is_a_long_one() {
    let history = || ran(90, 8, 300).chain(ran(10, 8, 20_000));
    let wait = |age| behind(running("holder", 8, age), history()).median("ours");
    assert_near(wait(0), 300);
    assert_near(wait(1000), 19_000);
}

#[test]
fn a_job_that_outlived_all_others_is_not_about_to_end() {
    let world = behind(running("holder", 8, 50_000), ran(40, 8, 300));
    assert!(world.median("ours") > 25_000);
}

#[test]
fn running_jobs_count_as_evidence_of_long_runtimes() {
    let old = (0..30).map(|index| running(&format!("old-{index}"), 8, 3_000_000));
    let fixed = [queue(31 * 8), running("new", 8, 0), waiting("ours", 8)];
    let world = World::new(old.chain(fixed).chain(ran(5, 8, 300)));
    assert!(world.median("ours") > 3000);
}

#[test]
fn a_limit_caps_what_history_says() {
    let holder = limited(running("holder", 8, 400), 1000);
    assert_eq!(behind(holder, ran(40, 8, 3000)).waits("ours"), (600, 600));
}

#[test]
fn similar_jobs_tell_more_than_the_rest() {
    let history = |alike| ran(200, 1, 300).chain(ran(alike, 8, 5000));
    let wait = |alike| behind(running("holder", 8, 0), history(alike)).median("ours");
    assert_near(wait(20), 5000);
    assert_near(wait(1), 300);
}

#[test]
fn the_basis_counts_workloads_and_names_nobody() {
    let theirs = ran(12, 8, 3000).map(|job| job.in_namespace("secret"));
    assert_eq!(
        behind(running("holder", 8, 0), theirs)
            .forecast("ours")
            .basis,
        "from the runtimes of only 12 finished workloads, barring new arrivals; with so few, the \
         range is widened"
    );
}

#[test]
fn a_workload_counts_once_however_often_it_is_seen() {
    let mut workloads: Vec<_> = ran(5, 8, 3000).collect();
    let mut world = behind(running("holder", 8, 0), workloads.clone());
    let before = world.forecast("ours");
    workloads.iter().for_each(|workload| world.apply(workload));
    workloads.extend([running("holder", 8, 0), waiting("ours", 8)]);
    world.relist(&workloads);
    world.delete("ran-8-3000-0");
    world.refresh();
    assert!(before.basis.contains(" 5 finished"), "{}", before.basis);
    assert_eq!(world.forecast("ours"), before);
}

#[test]
fn workloads_that_are_seen_to_end_are_remembered() {
    let job = |name| limited(running(name, 8, 3000), 3000);
    let mut world = behind(running("holder", 8, 0), ["x", "y", "z"].map(job));
    world.apply(&job("x").finished(NOW));
    world.apply(&job("y").condition("Finished", true, "Failed", NOW));
    // As Kueue ends a job at its time limit.
    world.apply(&job("z").with("/spec/active", false));
    ["x", "y", "z"].iter().for_each(|name| world.delete(name));
    world.refresh();
    assert!(world.forecast("ours").basis.contains(" 3 finished"));
    assert_near(world.median("ours"), 3000);
}

#[test]
fn a_cancelled_job_is_no_evidence_of_a_short_runtime() {
    let finish = |job: Value, reason| job.condition("Finished", true, reason, NOW);
    let evict = |job: Value| job.condition("Evicted", true, "ClusterQueueStopped", NOW);
    let ways: [&dyn Fn(Value) -> Value; 5] = [
        &|job| job,
        &|job| job.with("/spec/active", false),
        &|job| finish(job, "OwnerNotFound"),
        &|job| finish(job, "OutOfSync"),
        &|job| finish(evict(job), "Failed"),
    ];
    for cancel in ways {
        let mut world = behind(running("holder", 8, 0), ran(10, 8, 3000));
        for name in (0..40).map(|index| format!("cancelled-{index}")) {
            let job = running(&name, 8, 60);
            world.apply(&job);
            world.apply(&cancel(job));
            world.delete(&name);
        }
        world.refresh();
        assert_eq!(world.history().workloads(), 50);
        assert!(world.forecast("ours").basis.contains(" 10 finished"));
        assert_near(world.median("ours"), 3000);
    }
}

#[test]
fn a_cancelled_job_needed_longer_than_it_ran() {
    let cancelled = (0..30).map(|index| {
        let job = running(&format!("cancelled-{index}"), 8, 50_000);
        job.condition("Finished", true, "OwnerNotFound", NOW - 30_000)
    });
    let world = behind(running("holder", 8, 0), cancelled.chain(ran(5, 8, 300)));
    assert!(world.median("ours") > 3000);
}

#[test]
fn only_the_latest_workloads_are_kept() {
    let history: Vec<_> = ran(8300, 8, 9000).chain(ran(2000, 8, 10)).collect();
    let mut world = behind(running("holder", 8, 0), []);
    let fixed = [running("holder", 8, 0), waiting("ours", 8)];
    for _ in 0..2 {
        world.relist(&[&history[..], &fixed].concat());
        world.refresh();
        assert!(world.forecast("ours").basis.contains(" 8000 or more"));
        assert_near(world.median("ours"), 9000);
    }
}
