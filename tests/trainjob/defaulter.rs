//! The times of runtime patches, and the equality that decides them.

use jiff::Timestamp;
use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};
use queuelens::trainjob::{TrainJob, stamp_times};
use serde_json::{Value, json};

use crate::{fixtures::*, support::Build};

const EARLIER: &str = "2026-03-04T05:06:07Z";
const NOW: &str = "2026-08-09T10:11:12Z";

fn with_patches(patches: impl serde::Serialize) -> Value {
    train_job("torch").with("/spec/runtimePatches", patches)
}

fn edits(job: &Value, old: Option<&Value>, now: &str) -> Value {
    let now: Timestamp = now.parse().unwrap();
    json!(stamp_times(&decode(job), old.map(decode).as_ref(), now))
}

fn defaulted(job: &Value, old: Option<&Value>, now: &str) -> Value {
    let edits: json_patch::Patch = serde_json::from_value(edits(job, old, now)).unwrap();
    let mut job = job.clone();
    json_patch::patch(&mut job, &edits).unwrap();
    job
}

/// Whether an update from one pod patch to the other keeps its time, both ways round.
fn is_unchanged(a: &Value, b: &Value) -> bool {
    let job = |pod: &Value| with_patches([patch("node", pod.clone()).with("/time", EARLIER)]);
    let keeps = |new, old| edits(&job(new), Some(&job(old)), NOW) == json!([]);
    assert_eq!(keeps(a, b), keeps(b, a), "{a} and {b}");
    keeps(a, b)
}

fn volume(source: Value) -> Value {
    json!({"volumes": [source.with("/name", "data")]})
}

fn container(fields: Value) -> Value {
    json!({"containers": [fields.with("/name", "helper")]})
}

#[test]
fn creation_stamps_whole_seconds_and_keeps_a_supplied_time() {
    let job = with_patches(json!([
        {"manager": "a.io/kept", "time": "2026-03-04T06:06:07+01:00"},
        {"manager": "a.io/absent"},
        {"manager": "a.io/null", "time": null},
    ]));
    let add = |path| json!({"op": "add", "path": path, "value": NOW});
    assert_eq!(
        edits(&job, None, "2026-08-09T10:11:12.9Z"),
        json!([
            add("/spec/runtimePatches/1/time"),
            add("/spec/runtimePatches/2/time")
        ])
    );
}

#[test]
fn an_unchanged_patch_gets_back_even_an_absent_time() {
    let old = with_patches(json!([{"manager": "a.io/b"}]));
    let job = with_patches(json!([{"manager": "a.io/b", "time": EARLIER}]));
    assert_eq!(defaulted(&job, Some(&old), NOW), old);
}

#[test]
fn respellings_are_not_changes() {
    let field_ref = |selector| json!({"env": [{"valueFrom": {"resourceFieldRef": selector}}]});
    let claim = |spec| volume(json!({"ephemeral": {"volumeClaimTemplate": spec}}));
    let storage = |size| json!({"spec": {"resources": {"requests": {"storage": size}}}});
    for (a, b) in [
        (json!({}), json!({"tolerations": [], "nodeSelector": {}})),
        (json!({}), json!({"tolerations": null, "affinity": null})),
        (json!({"future": 1}), json!({"future": 2})),
        (
            json!({"nodeSelector": {"a": null}}),
            json!({"nodeSelector": {"a": ""}}),
        ),
        (
            volume(json!({"nfs": {}})),
            volume(json!({"nfs": {"readOnly": false}})),
        ),
        (
            volume(json!({"iscsi": {}})),
            volume(json!({"iscsi": {"lun": 0}})),
        ),
        (
            claim(json!({})),
            claim(json!({"spec": {"resources": {}}, "metadata": {}})),
        ),
        (claim(storage(json!("1Ki"))), claim(storage(json!(1024)))),
        (
            container(field_ref(json!({}))),
            container(field_ref(json!({"divisor": "0m"}))),
        ),
    ] {
        assert!(is_unchanged(&a, &b), "{a} and {b}");
    }
}

#[test]
fn pointers_order_and_map_entries_are_changes() {
    let tolerations = |list| json!({"tolerations": list});
    let size = |size| volume(json!({"emptyDir": {"sizeLimit": size}}));
    let key_file = |key| json!({"env": [{"valueFrom": {"fileKeyRef": {"key": key}}}]});
    for (a, b) in [
        (json!({}), json!({"affinity": {}})),
        (json!({}), json!({"serviceAccountName": ""})),
        (json!({}), json!({"terminationGracePeriodSeconds": 0})),
        (json!({}), json!({"nodeSelector": {"a": ""}})),
        (
            json!({"nodeSelector": {"a": ""}}),
            json!({"nodeSelector": {"b": ""}}),
        ),
        (
            json!({"nodeSelector": {"a": "1k"}}),
            json!({"nodeSelector": {"a": "1000"}}),
        ),
        (
            tolerations(json!([{}])),
            tolerations(json!([{"tolerationSeconds": 0}])),
        ),
        (
            tolerations(json!([{"key": "a"}, {}])),
            tolerations(json!([{}, {"key": "a"}])),
        ),
        (
            volume(json!({"csi": {}})),
            volume(json!({"csi": {"readOnly": false}})),
        ),
        (size(json!(null)), size(json!("0"))),
        (size(json!("1G")), size(json!("1Gi"))),
        (container(key_file("a")), container(key_file("b"))),
    ] {
        assert!(!is_unchanged(&a, &b), "{a} and {b}");
    }
}

#[test]
fn a_wrong_type_is_named_by_its_path() {
    let job = with_patches([patch("node", json!({"nodeSelector": {"spot": true}}))]);
    let error = TrainJob::from_json(&job.to_string())
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("spec.runtimePatches[0].trainingRuntimeSpec:"),
        "{error}"
    );
    assert!(
        error.contains("nodeSelector[spot] must be a string"),
        "{error}"
    );
}

/// Few managers and contents, so that old and new lists often meet.
fn any_job() -> impl Strategy<Value = Value> {
    let pods = select(vec![
        json!({}),
        json!({"tolerations": [], "unknown": {"time": EARLIER}}),
        json!({"nodeSelector": {"zone": "a"}}),
        volume(json!({"emptyDir": {"sizeLimit": "1024Mi"}})),
        volume(json!({"emptyDir": {"sizeLimit": "1Gi"}})),
    ]);
    let times = select(vec![
        json!(null),
        json!(EARLIER),
        json!("2026-03-04T07:06:07+02:00"),
        json!("2025-01-01T00:00:00.5Z"),
    ]);
    let entry = ("a\\.io/[a-d]", pods, option::of(times)).prop_map(|(manager, pod, time)| {
        let entry = patch("node", pod).with("/manager", manager);
        time.into_iter()
            .fold(entry, |entry, time| entry.with("/time", time))
    });
    (vec(entry, 0..6), "\\PC{0,8}").prop_map(|(patches, unknown)| {
        with_patches(patches)
            .with("/spec/future", json!({unknown: [null, {}]}))
            .with("/spec/trainer/resourcesPerNode/limits/memory", "1024Mi")
    })
}

fn without_times(mut job: Value) -> Value {
    for patch in job["spec"]["runtimePatches"].as_array_mut().unwrap() {
        patch.as_object_mut().unwrap().remove("time");
    }
    job
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn defaulting_is_idempotent(job in any_job(), old in option::of(any_job())) {
        let once = defaulted(&job, old.as_ref(), NOW);
        prop_assert_eq!(edits(&once, old.as_ref(), NOW), json!([]));
    }

    #[test]
    fn defaulting_changes_only_times(job in any_job(), old in option::of(any_job())) {
        let once = defaulted(&job, old.as_ref(), NOW);
        prop_assert_eq!(without_times(once), without_times(job));
    }

    #[test]
    fn every_edit_is_needed(job in any_job(), old in option::of(any_job())) {
        let instant = |time: &Value| time.as_str().map(|time| time.parse::<Timestamp>().unwrap());
        for edit in edits(&job, old.as_ref(), NOW).as_array().unwrap() {
            let before = job.pointer(edit["path"].as_str().unwrap());
            prop_assert_ne!(before.and_then(instant), instant(&edit["value"]));
        }
    }
}
