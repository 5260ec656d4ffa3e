//! Kueue's rules, played forward. Time limits make the right answers exact.

use serde_json::{Value, json};

use crate::{support::objects::*, world::*};

/// Two jobs of four GPUs that end in 100 s and in 1,000 s, then a large job and a small one.
fn large_then_small(queue: Value) -> World {
    World::new([
        queue,
        limited(running("short", 4, 0), 100),
        limited(running("long", 4, 0), 1000),
        limited(waiting("1-large", 8), 50),
        limited(waiting("2-small", 4), 50),
    ])
}

#[test]
fn best_effort_lets_a_small_job_pass() {
    let world = large_then_small(queue(8));
    assert_eq!(world.waits("1-large"), (1000, 1000));
    assert_eq!(world.waits("2-small"), (100, 100));
}

#[test]
fn strict_keeps_a_small_job_behind() {
    let world = large_then_small(strict_queue(8));
    assert_eq!(world.median("1-large"), 1000);
    assert_eq!(world.median("2-small"), 1050);
}

#[test]
fn earlier_runs_count_against_a_limit() {
    let holder = limited(running("holder", 8, 100), 1000)
        .with("/status/accumulatedPastExecutionTimeSeconds", 500);
    let world = World::new([queue(8), holder, waiting("ours", 8)]);
    assert_eq!(world.median("ours"), 400);
}

#[test]
fn a_job_takes_the_flavor_that_frees_first_unless_it_may_not() {
    let mut queue = queue(8);
    let flavors = "/spec/resourceGroups/0/flavors";
    let spot = queue.pointer(flavors).unwrap()[0]
        .clone()
        .with("/name", "spot");
    queue = queue.with(&format!("{flavors}/-"), spot);
    let on_spot = json!({"cpu": "spot", "memory": "spot", GPU: "spot"});
    let taint = json!({"key": "spot", "effect": "NoSchedule"});
    let tolerations = "/spec/podSets/0/template/spec/tolerations";
    let world = World::new([
        queue,
        flavor("spot").with("/spec/nodeTaints", [taint]),
        limited(running("long", 8, 0), 1000),
        limited(running("short", 8, 0), 100)
            .with("/status/admission/podSetAssignments/0/flavors", on_spot),
        waiting("1-picky", 8),
        waiting("2-tolerant", 8).with(tolerations, [json!({"operator": "Exists"})]),
    ]);
    assert_eq!(world.median("1-picky"), 1000);
    assert_eq!(world.median("2-tolerant"), 100);
}

/// Our queue is full for 1,000 s, and its neighbour's for 100 s.
fn cohort_with(ours: Value, more: impl IntoIterator<Item = Value>) -> World {
    let theirs = limited(waiting("theirs", 8), 100).admitted("other", NOW);
    let objects = [
        cohort("branch").with("/spec/parentName", "root"),
        ours.with("/spec/cohortName", "branch"),
        cluster_queue("other", 8).with("/spec/cohortName", "root"),
        local_queue("a", "other", "other"),
        limited(running("holder", 8, 0), 1000),
        theirs,
        waiting("ours", 8),
    ];
    World::new(objects.into_iter().chain(more))
}

#[test]
fn a_job_borrows_what_its_cohort_releases() {
    assert_eq!(cohort_with(queue(8), []).median("ours"), 100);
}

#[test]
fn a_very_large_cohort_is_forecast_whole() {
    let idle =
        (0..40).map(|n| cluster_queue(&format!("idle-{n}"), 0).with("/spec/cohortName", "middle"));
    let idle = idle.chain([cohort("middle").with("/spec/parentName", "root")]);
    let world = cohort_with(queue(8), idle);
    assert_eq!(world.median("ours"), 100);
}

#[test]
fn a_queue_learns_runtimes_from_its_whole_cohort() {
    let member = |name: &str, gpus| cluster_queue(name, gpus).with("/spec/cohortName", "all");
    let elsewhere = ran(30, 8, 600).map(|job| job.with("/status/admission/clusterQueue", "idle-9"));
    let ours = [
        queue(8).with("/spec/cohortName", "all"),
        running("holder", 8, 100),
        waiting("ours", 8),
    ];
    let idle = (0..40).map(|n| member(&format!("idle-{n}"), 0));
    assert_near(
        World::new(idle.chain(ours).chain(elsewhere)).median("ours"),
        500,
    );
}

#[test]
fn a_borrowing_limit_holds() {
    let limit = "/spec/resourceGroups/0/flavors/0/resources/2/borrowingLimit";
    let world = cohort_with(queue(8).with(limit, 4), []);
    assert_eq!(world.median("ours"), 1000);
}

#[test]
fn a_lenders_own_job_goes_before_a_borrower() {
    let own = limited(waiting("own", 8), 300).with("/spec/queueName", "other");
    let world = cohort_with(queue(8), [own.priority(-1)]);
    assert_eq!(world.median("own"), 100);
    assert_eq!(world.median("ours"), 400);
}

#[test]
fn a_backoff_delays_its_workload_and_blocks_nobody() {
    let world = World::new([
        strict_queue(8),
        limited(running("holder", 8, 0), 100),
        backing_off(waiting("1-evicted", 8), 700),
        limited(waiting("2-next", 8), 50),
    ]);
    assert_eq!(world.median("1-evicted"), 700);
    assert_eq!(world.median("2-next"), 100);
}

#[test]
fn a_workload_that_left_the_line_for_a_backoff_has_a_forecast() {
    let mut world = World::new([queue(8), running("evicted", 8, 10)]);
    world.apply(&backing_off(waiting("evicted", 8), 700));
    world.refresh();
    assert_eq!(world.status("evicted").position_in_cluster_queue, None);
    assert_eq!(world.median("evicted"), 700);
}

#[test]
fn partial_admission_starts_with_the_fewest_pods() {
    let elastic = waiting("ours", 1)
        .with("/spec/podSets/0/count", 8)
        .with("/spec/podSets/0/minCount", 4);
    let holders = [("short", 100), ("long", 1000)];
    let holders = holders.map(|(name, limit)| limited(running(name, 4, 0), limit));
    let world = World::new([queue(8), elastic].into_iter().chain(holders));
    assert_eq!(world.median("ours"), 100);
}

fn preempting_queue() -> Value {
    queue(8).with("/spec/preemption/withinClusterQueue", "LowerPriority")
}

#[test]
fn an_evicted_holder_is_about_to_go() {
    let victim = running("victim", 8, 5000).condition("Evicted", true, "Preempted", NOW);
    let world = World::new([preempting_queue(), victim, waiting("ours", 8).priority(1)]);
    assert_eq!(world.median("ours"), 30);
}

#[test]
fn one_that_is_long_overdue_is_not() {
    let victim = running("victim", 8, 5000).condition("Evicted", true, "Preempted", NOW - 3630);
    let world = World::new([preempting_queue(), victim, waiting("ours", 8).priority(1)]);
    assert!(world.why_none("ours").contains("a victim has not stopped"));
}

#[test]
fn a_victim_returns_to_its_queue_with_what_is_left_of_its_limit() {
    let world = World::new([
        preempting_queue(),
        limited(running("victim", 8, 100), 1000),
        limited(waiting("urgent", 8).priority(1), 50),
        waiting("ours", 8),
    ]);
    assert_eq!(world.median("urgent"), 0);
    assert_eq!(world.median("ours"), 950);
}

#[test]
fn a_few_equal_runtimes_give_a_wide_range() {
    let spread = |finished| {
        let line = [queue(8), running("holder", 8, 0), waiting("ours", 8)];
        let (median, p90) = World::new(ran(finished, 8, 600).chain(line)).waits("ours");
        p90 as f64 / median as f64
    };
    assert!(spread(4) > 1.5 && spread(400) < 1.25);
}

/// Forty of ours wait, and for a day a job of 600 s has come every 1,200 s with this priority.
fn last_start_among_arrivals(priority: i32) -> i64 {
    let stream = (1..72).map(|index| {
        let created = NOW - index * 1200;
        let job = waiting(&format!("past-{index}"), 8).priority(priority);
        let job = job.created(created).admitted(QUEUE, created);
        job.finished(created + 600)
    });
    let ours = (0..40).map(|index| waiting(&format!("ours-{index:02}"), 8).created(0));
    let fixed = [queue(8), running("holder", 8, 0)];
    World::new(stream.chain(ours).chain(fixed)).median("ours-39")
}

#[test]
fn arrivals_of_higher_priority_take_their_share() {
    assert_near(last_start_among_arrivals(0), 24_000);
    // They take half of the quota's time, which nearly doubles the wait.
    assert_near(last_start_among_arrivals(100), 45_000);
}

/// So many jobs of 600 s for one GPU, each with this much memory.
fn long_line(count: i64, mebibytes: impl Fn(i64) -> i64) -> World {
    let line = (0..count).map(|index| {
        waiting(&format!("{index:05}"), 1).request("memory", &format!("{}Mi", mebibytes(index)))
    });
    let fixed = [queue(1), running("holder", 1, 0)];
    let line = line.map(|job| limited(job, 600)).chain(fixed);
    World::new(line.chain(ran(200, 1, 600)))
}

#[test]
fn the_back_of_a_long_line_has_forecasts_even_if_every_demand_differs() {
    let world = long_line(3000, |index| 1000 + index);
    for index in [10, 600, 2999] {
        assert_near(world.median(&format!("{index:05}")), 600 * (index + 1));
    }
}

#[test]
fn a_newcomer_gets_its_neighbours_forecast() {
    let mut world = long_line(20, |_| 1000);
    world.apply(&waiting("new", 1).request("memory", "1000Mi"));
    assert_near(world.median("new"), 600 * 21);
}

#[test]
fn a_newcomer_unlike_its_neighbours_waits_for_its_own_forecast() {
    let mut world = large_then_small(queue(8));
    world.apply(&waiting("3-tiny", 1));
    assert!(world.why_none("3-tiny").contains("yet"));
    world.refresh();
    assert_eq!(world.median("3-tiny"), 150);
}

#[test]
fn a_preview_is_told_what_the_workload_would_be() {
    let world = large_then_small(strict_queue(8));
    let wait = |job: Value| waits_of(&forecast_in(world.preview(&job))).0;
    assert_eq!(wait(waiting("new", 8)), 1100);
    assert_eq!(wait(waiting("new", 4)), 1050);
    assert_eq!(wait(waiting("new", 4).priority(1)), 100);
}

#[test]
fn a_preview_has_a_forecast_in_an_empty_line_and_in_a_long_one() {
    let job = waiting("new", 1).request("memory", "1000Mi");
    let wait = |world: World| waits_of(&forecast_in(world.preview(&job))).0;
    assert_eq!(wait(World::new([queue(8)])), 0);
    let holder = limited(running("holder", 8, 0), 600);
    assert_eq!(wait(World::new([queue(8), holder])), 600);
    assert_near(wait(long_line(1000, |_| 1000)), 600_000);
}
