//! Our reasons against those that Kueue v0.19.2 gave, in recorded clusters.
//!
//! `tests/cluster/kueue/reasons.rs` makes the `reasons-*` recordings from generated objects.

#[path = "../support/mod.rs"]
mod support;

#[path = "../forecast/world.rs"]
#[allow(dead_code)]
mod world;

mod advice;
mod agreement;
mod cases;
mod classes;
mod cohorts;
mod cycles;
mod model;
mod newcomers;
mod scheduler;

use serde_json::Value;

use self::agreement::{Tally, check};

fn recorded_objects(name: &str) -> Vec<Value> {
    let root = env!("CARGO_MANIFEST_DIR");
    let text = std::fs::read(format!("{root}/tests/recordings/{name}/cluster.json")).unwrap();
    let list: Value = serde_json::from_slice(&text).unwrap();
    list["items"].as_array().unwrap().clone()
}

fn recording(name: &str) -> Tally {
    check(&recorded_objects(name))
}

#[test]
fn mixed_with_default_messages() {
    let expected = Tally {
        same_cause: 110,
        further_cause: 4,
        only_ours: 96,
        findings: 24,
        other_choices: 0,
        requests: 30,
    };
    assert_eq!(recording("mixed"), expected);
}

#[test]
fn generated_with_granular_reasons() {
    let expected = Tally {
        same_cause: 124,
        further_cause: 4,
        only_ours: 43,
        findings: 290,
        other_choices: 1,
        requests: 144,
    };
    assert_eq!(recording("reasons-1"), expected);
}
