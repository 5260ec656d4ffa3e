//! Forecasts as time passes: steady, never in the past, and scored.

use itertools::Itertools;
use queuelens::forecast::{Score, Scorecard};
use serde_json::Value;

use crate::{support::objects::*, world::*};

fn objects() -> Vec<Value> {
    let history = (1..40).flat_map(|step| ran(2, 2, step * 500));
    let holders = (0..4).map(|index| running(&format!("holder-{index}"), 2, 1000 + index));
    let line = (0..20).map(|index| waiting(&format!("{index:02}"), 2));
    let all = history.chain(holders).chain(line);
    all.chain([queue(8)]).collect()
}

#[test]
fn the_same_objects_in_any_order_give_the_same_forecasts() {
    let [one, other] = [objects(), objects().into_iter().rev().collect()].map(World::new);
    for name in ["00", "07", "19"] {
        assert_eq!(one.forecast(name), other.forecast(name));
    }
}

#[test]
fn the_clock_alone_rarely_moves_a_forecast() {
    let mut world = World::new(objects());
    let seen = (0..120).step_by(2).map(|second| {
        world.now = NOW + second;
        world.refresh();
        ["00", "07", "19"].map(|name| world.forecast(name))
    });
    assert!(seen.dedup().count() <= 2);
}

#[test]
fn a_job_that_joins_behind_moves_no_forecast() {
    let mut world = World::new(objects());
    let before = world.forecast("07");
    world.apply(&waiting("20", 2));
    world.refresh();
    assert!(world.median("20") > world.median("07"));
    assert_eq!(world.forecast("07"), before);
}

#[test]
fn a_job_that_cannot_start_is_never_told_now() {
    let holder = limited(running("holder", 8, 0), 600);
    let mut world = World::new([queue(8), holder, waiting("ours", 8)]);
    world.now += 1000;
    assert!((1030..=1060).contains(&world.median("ours")));
    world.refresh();
    assert_eq!(world.waits("ours"), (1030, 1030));
}

fn update(scorecard: &mut Scorecard, world: &World) -> Score {
    let explainer = world.explainer();
    scorecard.update(&explainer.cluster, &explainer.forecasts)
}

#[test]
fn a_start_is_held_to_its_first_forecast() {
    let holder = |limit| limited(running("holder", 8, 0), limit);
    let line = ["early", "late", "gone"].map(|name| waiting(name, 1));
    let mut world = World::new(line.into_iter().chain([queue(8), holder(600)]));
    let mut scorecard = Scorecard::default();
    assert_eq!(update(&mut scorecard, &world), Score::default());

    world.apply(&holder(5000));
    world.refresh();
    update(&mut scorecard, &world);
    world.delete("gone");
    for (name, start) in [("early", 600), ("late", 601), ("never-waited", 1)] {
        world.apply(&waiting(name, 1).admitted(QUEUE, NOW + start));
    }
    let score = update(&mut scorecard, &world);
    assert_eq!(score, Score { starts: 2, hits: 1 });
    assert_eq!(update(&mut scorecard, &world), Score::default());
}
