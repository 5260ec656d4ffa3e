//! `queuelens simulate`

use std::{collections::BTreeMap, fs::File};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    CLASS, cluster, command, each, job,
    support::{objects::*, queuelens, run, run_with_input},
};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// The plan for some changes to [`cluster`] with a job of 4 GPUs waiting, and whether it is strictly fine.
fn simulate(changes: impl IntoIterator<Item = Value>) -> (Value, bool) {
    let class = json!({"kind": "WorkloadPriorityClass", "name": "low"});
    let waiting = workload("ml", "waiting", "main").gpus(4).created(1);
    let mut saved = cluster();
    saved.push(waiting.with("/spec/priorityClassRef", class));
    saved.push(object(KUEUE, "WorkloadPriorityClass", "low"));
    let args = ["simulate", "-f", "-", "--strict", "-o", "json"];
    let output = command(&args, saved, changes);
    let plan = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (plan, output.status.success())
}

fn names(plan: &Value) -> [Value; 3] {
    ["admitted", "preempted", "stranded"].map(|list| each(&plan[list], "name"))
}

#[test]
fn more_quota_starts_what_waits() {
    let (plan, is_fine) = simulate([cluster_queue("main", 10)]);
    assert_eq!(names(&plan), [json!(["waiting"]), json!([]), json!([])]);
    assert!(is_fine);
    let [before, after] = ["before", "after"].map(|side| &plan["queues"][0][side]);
    assert_eq!(
        [&before["pendingWorkloads"], &after["pendingWorkloads"]],
        [1, 0]
    );
    let gpus = json!({"flavor": FLAVOR, "resource": GPU, "nominal": "10", "reserved": "10"});
    assert!(
        after["usage"].as_array().unwrap().contains(&gpus),
        "{after}"
    );
}

#[test]
fn what_is_as_it_was_changes_nothing() {
    let (plan, is_fine) = simulate(cluster());
    assert_eq!(names(&plan), [json!([]), json!([]), json!([])]);
    assert_eq!(
        each(&plan["queues"], "before"),
        each(&plan["queues"], "after")
    );
    assert!(is_fine);
}

#[test]
fn less_quota_a_hold_or_a_missing_flavor_strands() {
    let flavor = "/spec/resourceGroups/0/flavors/0/name";
    for (change, reason) in [
        (cluster_queue("main", 3), "ExceedsMaxQuota"),
        (
            cluster_queue("main", 8).with("/spec/stopPolicy", "Hold"),
            "Suspended",
        ),
        (
            cluster_queue("main", 8).with(flavor, "typo"),
            "Misconfigured",
        ),
        (local_queue("ml", "main", "typo"), "Misconfigured"),
    ] {
        let (plan, is_fine) = simulate([change]);
        assert_eq!(names(&plan), [json!([]), json!([]), json!(["waiting"])]);
        assert_eq!(plan["stranded"][0]["reason"], reason);
        assert!(!is_fine);
    }
}

#[test]
fn a_new_job_a_new_priority_or_a_drain_evicts() {
    let raised = object(KUEUE, "WorkloadPriorityClass", "low").with("/value", 1);
    let drained = local_queue("rivals", "main", "main").with("/spec/stopPolicy", "HoldAndDrain");
    for (change, started, reason) in [
        (
            job("new", 8).label(CLASS, "high"),
            "job-new",
            "InClusterQueue",
        ),
        (raised, "waiting", "InClusterQueue"),
        (drained, "waiting", "LocalQueueStopped"),
    ] {
        let (plan, is_fine) = simulate([change]);
        assert_eq!(
            names(&plan),
            [json!([started]), json!(["holder"]), json!([])]
        );
        assert_eq!(plan["preempted"][0]["reason"], reason);
        assert!(!is_fine);
    }
    let (plan, _) = simulate([cluster_queue("main", 8).with("/spec/stopPolicy", "HoldAndDrain")]);
    assert_eq!(plan["preempted"][0]["reason"], "ClusterQueueStopped");
}

#[test]
fn a_bad_object_fails_the_run_but_not_the_rest() {
    let changes = [
        cluster_queue("spare", 1).with("/spec/resourceGroups", 1),
        cluster_queue("spare", 1).with("/kind", "ClusterQeue"),
        cluster_queue("main", 10).with("/spec/cohortname", "a"),
        job("lost\u{1b}[2J", 1).label(CLASS, "none"),
    ];
    let output = command(&["simulate", "-f", "-"], cluster(), changes);
    assert_eq!(output.status.code(), Some(1));
    for part in ["spec.resourceGroups", "did you mean", "cohortname"] {
        assert!(output.stderr.contains(part), "{output:?}");
    }
    for part in ["ClusterQueue main", "6/8 → 6/10", "Would not be queued (1)"] {
        assert!(output.stdout.contains(part), "{}", output.stdout);
    }
    assert!(!output.stdout.contains('\u{1b}'));
}

#[test]
fn a_partial_save_is_refused() {
    let saved = vec![cluster_queue("main", 8).with("/status/pendingWorkloads", 9)];
    let output = command(&["simulate", "-f", "-"], saved, [cluster_queue("main", 9)]);
    assert!(output.failure().contains("the save is partial"));
}

#[test]
fn reclaiming_starts_what_kueue_started() {
    let path = |name| format!("{TESTS}/cases/live/{name}-reclaim.json");
    let after: Value = serde_json::from_reader(File::open(path("after")).unwrap()).unwrap();
    let queues = after["items"].as_array().unwrap().iter();
    let queues = queues
        .filter(|object| object["kind"] == "ClusterQueue")
        .cloned();
    let args = ["simulate", "-f=-", "-o=json", "--from", &path("before")];
    let plan = run_with_input(queuelens().args(args), list(queues)).json();
    assert!(
        each(&plan["admitted"], "name")
            .to_string()
            .contains("job-a1-"),
        "{plan}"
    );
    assert_eq!(plan["preempted"][0]["reason"], "InCohortReclamation");
}

#[derive(Deserialize)]
struct Answer {
    cohort: String,
    /// The flavor of each workload, by namespace and name.
    admitted: BTreeMap<String, String>,
}

/// Gives how many of a recording's 80 cohorts get exactly the admissions that Kueue v0.19.2 made.
fn agreement(recording: &str) -> usize {
    let path = |name| format!("{TESTS}/recordings/{recording}/{name}");
    let open = |name| File::open(path(name)).unwrap();
    let cluster = std::io::read_to_string(flate2::read::GzDecoder::new(open("cluster.json.gz")));
    let args = [
        "simulate",
        "--from=-",
        "-o=json",
        "-f",
        &path("changes.json"),
    ];
    let plan = run_with_input(queuelens().args(args), cluster.unwrap()).json();
    let mut ours = BTreeMap::<_, BTreeMap<_, _>>::new();
    for admitted in plan["admitted"].as_array().unwrap() {
        let [namespace, name] =
            ["namespace", "name"].map(|field| admitted[field].as_str().unwrap());
        let cohort = format!("c{}", name.split('-').nth(1).unwrap());
        let flavor = admitted["flavors"][0].as_str().unwrap().to_owned();
        let of_cohort = ours.entry(cohort).or_default();
        of_cohort.insert(format!("{namespace}/{name}"), flavor);
    }
    let answers: Vec<Answer> = serde_json::from_reader(open("answers.json")).unwrap();
    assert_eq!(answers.len(), 80);
    let agrees =
        |answer: &&Answer| ours.get(&answer.cohort).cloned().unwrap_or_default() == answer.admitted;
    answers.iter().filter(agrees).count()
}

#[test]
fn more_quota_admits_as_kueue_did() {
    assert!(agreement("more-quota-classic") >= 79);
    assert_eq!(agreement("more-quota-fair"), 80);
}

#[test]
fn the_example_shortens_the_wait_in_the_demo() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/more-quota.yaml");
    let plan = run(queuelens().args(["simulate", "--demo", "-o=json", "-f", example])).json();
    let queue = &plan["queues"][0];
    let [before, after] = ["before", "after"].map(|side| queue[side]["medianWaitSeconds"].as_i64());
    assert!(after.unwrap() < before.unwrap(), "{queue}");
}
