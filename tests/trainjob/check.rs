//! `queuelens check`.

use serde_json::{Value, json};

use crate::{
    fixtures::*,
    support::{
        Build, Output, Scratch,
        objects::{list, object},
        queuelens, run, run_with_input,
    },
};

/// Checks some text, on standard input, against [`queues`] and the runtime `torch`.
fn check(manifests: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let folder = Scratch::new();
    let cluster = folder.write(
        "cluster.json",
        list(queues().into_iter().chain([torch_runtime()])),
    );
    run_with_input(
        queuelens()
            .args(["check", "-", "--from", &cluster])
            .args(flags),
        manifests,
    )
}

/// As a person writes it: without what the CRD defaults.
fn manifest(queue: &str) -> Value {
    queued_job(queue, 2, 4).with("/spec/runtimeRef", json!({"name": "torch"}))
}

#[test]
fn the_example_gets_a_position_in_the_demo() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/trainjob.yaml");
    let reports =
        run(queuelens().args(["check", "--demo", "--strict", "-o", "json", example])).json();
    assert_eq!(reports[0]["status"]["requests"]["nvidia.com/gpu"], "8");
    assert!(reports[0]["status"]["positionInClusterQueue"].is_u64());
}

#[test]
fn prints_every_verdict_and_fails_on_a_denial() {
    let printed = check(manifest("main").to_string(), &[]).ok();
    assert!(
        printed.starts_with("TrainJob ml/train: allowed\n"),
        "{printed}"
    );
    assert!(printed.contains(LAST_PLACE), "{printed}");

    let reserved = manifest("main").with("/spec/trainer/env", [json!({"name": "PET_NNODES"})]);
    let misnamed = manifest("main").with("/metadata/name", "a\u{1b}[2J");
    let output = check(
        list([
            reserved,
            misnamed,
            manifest("main").with("/kind", "trainjob"),
            manifest("main"),
        ]),
        &[],
    );
    assert_eq!(output.status.code(), Some(1));
    for expected in [
        "denied\n  spec.trainer.env: ",
        "denied\n  metadata.name: ",
        "denied\n  kind: ",
        LAST_PLACE,
    ] {
        assert!(output.stdout.contains(expected), "{output:?}");
    }
    assert!(!output.stdout.contains('\u{1b}'));
}

#[test]
fn a_stuck_job_or_a_warning_fails_only_when_strict() {
    for job in [
        manifest("typo"),
        manifest("main").with("/spec/trainer/numnodes", 2),
    ] {
        assert_eq!(check(job.to_string(), &[]).status.code(), Some(0));
        assert_eq!(check(job.to_string(), &["--strict"]).status.code(), Some(1));
    }
}

#[test]
fn a_runtime_in_the_same_file_counts_and_the_flag_gives_the_namespace() {
    let own = runtime("own", json!({"numNodes": 3})).with("/kind", "TrainingRuntime");
    let job = object(TRAINER, "TrainJob", "train")
        .label(QUEUE_LABEL, "main")
        .with(
            "/spec/runtimeRef",
            json!({"kind": "TrainingRuntime", "name": "own"}),
        );
    let reports = check(list([job, own]), &["-n", "ml", "-o", "json"]).json();
    assert_eq!(reports[0]["namespace"], "ml");
    assert_eq!(reports[0]["status"]["positionInLocalQueue"], 2);
}

#[test]
fn bad_input_is_an_error_that_names_the_cause() {
    for (input, flags, code, cause) in [
        (
            torch_runtime().to_string(),
            &[][..],
            3,
            "found no job in standard input",
        ),
        ("kind: [".into(), &[], 1, "standard input"),
        (
            manifest("main").to_string(),
            &["-n", "other"],
            2,
            "its namespace is ml",
        ),
        (
            manifest("main").to_string(),
            &["--from", "-"],
            2,
            "cannot both be",
        ),
    ] {
        let output = check(input, flags);
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert!(output.stderr.contains(cause), "{output:?}");
    }
}
