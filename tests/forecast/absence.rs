//! Where there must be no forecast, and what is said instead.

use queuelens::model::Coverage;
use serde_json::{Value, json};

use crate::{support::objects::*, world::*};

/// With a history from which anything else would get a forecast.
fn busy(objects: impl IntoIterator<Item = Value>) -> World {
    let history = ran(20, 8, 600).chain([running("holder", 8, 0)]);
    World::new(history.chain(objects))
}

#[track_caller]
fn assert_none(world: &World, name: &str, words: &str) {
    let why = world.why_none(name);
    assert!(why.contains(words), "{why}");
}

#[test]
fn one_job_ahead_without_a_limit_leaves_the_rest_unknown() {
    let holder = limited(running("holder", 8, 0), 600);
    let world = World::new([queue(8), holder, waiting("1", 8), waiting("2", 8)]);
    assert_eq!(world.median("1"), 600);
    assert_none(&world, "2", "too few workloads have finished");
}

#[test]
fn an_unrelated_queues_history_is_no_evidence() {
    let theirs = ran(20, 8, 600).map(|job| job.with("/status/admission/clusterQueue", "other"));
    let ours = [queue(8), running("holder", 8, 0), waiting("ours", 8)];
    let world = World::new(theirs.chain(ours).chain([cluster_queue("other", 8)]));
    assert_none(&world, "ours", "too few workloads have finished");
}

#[test]
fn a_job_larger_than_its_queue_has_none_and_delays_nobody() {
    let world = busy([queue(8), waiting("1-huge", 9), waiting("2", 8)]);
    assert_none(&world, "1-huge", "waiting will not help");
    assert_near(world.median("2"), 600);
}

#[test]
fn nothing_behind_an_impossible_job_in_a_strict_queue_has_one() {
    let line = [waiting("1", 8), waiting("2-huge", 9), waiting("3", 1)];
    let mut world = busy(line.into_iter().chain([strict_queue(8)]));
    assert_near(world.median("1"), 600);
    assert_none(&world, "3", "StrictFIFO");
    assert_eq!(world.preview(&waiting("new", 1)).forecast, None);

    world.apply(&waiting("0-huge", 9));
    assert_none(&world, "1", "StrictFIFO");
}

#[test]
fn held_and_stopped_workloads_have_none() {
    let inactive = waiting("ours", 8).with("/spec/active", false);
    assert_none(&busy([queue(8), inactive]), "ours", "will not help");
    let stopped = queue(8).with("/spec/stopPolicy", "Hold");
    let world = busy([stopped, waiting("ours", 8)]);
    assert_none(&world, "ours", "will not help");
}

#[test]
fn a_job_that_no_node_could_hold_has_none() {
    let room = json!({"cpu": "96", "memory": "1Ti", "pods": "110", GPU: "4"});
    let node = object("v1", "Node", "small")
        .with("/status/allocatable", room)
        .condition("Ready", true, "KubeletReady", 0);
    let world = busy([queue(8), node, waiting("1", 4), waiting("2", 8)]);
    assert_near(world.median("1"), 600);
    assert_none(&world, "2", "no current node");
}

#[test]
fn one_namespaces_workloads_are_not_enough() {
    let mut coverage = Coverage::default();
    coverage.only_namespace = Some("a".into());
    let holder = limited(running("holder", 8, 0), 600);
    let world = World::covering(coverage, [queue(8), holder, waiting("ours", 8)]);
    assert_none(&world, "ours", "all namespaces");
}

#[test]
fn a_job_that_kueue_leaves_waiting_is_not_promised_for_ever() {
    let mut world = World::new([queue(8), waiting("ours", 8)]);
    assert_eq!(world.waits("ours"), (0, 0));
    world.now += 120;
    assert_none(&world, "ours", "Kueue has not admitted it");
    assert!(world.status("ours").advice[0].contains("check that Kueue is running"));
}
