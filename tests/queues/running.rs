//! Workloads that hold quota: those that run, those that do not, and whose quota it is.

use queuelens::model::{Change, Health, Kind};
use serde_json::{Value, json};

use crate::{
    live::{Live, job, pending, two_teams},
    support::objects::*,
};

fn train() -> Value {
    job("a", "train", 0)
        .gpus(6)
        .owned_by_job("train")
        .admitted("gpus", 1)
}

fn pod(phase: &str, waiting: Option<&str>) -> Value {
    let pod = object("v1", "Pod", "train-0")
        .in_namespace("a")
        .owned_by_job("train");
    let state =
        waiting.map(|reason| json!({"name": "main", "state": {"waiting": {"reason": reason}}}));
    pod.with("/spec/nodeName", "node").with(
        "/status",
        json!({"phase": phase, "containerStatuses": Vec::from_iter(state)}),
    )
}

/// Its pods have been listed, and there are none.
fn with_pods(workloads: impl IntoIterator<Item = Value>) -> Live {
    let mut live = Live::with(two_teams(8), workloads);
    live.change([
        Change::Replace(Kind::Pod, Vec::new()),
        Change::Health(Kind::Pod, Health::Live),
    ]);
    live
}

fn cohort_with(policies: &Value) -> [Value; 2] {
    let member = |name| cluster_queue(name, 4).with("/spec/cohortName", "lab");
    [
        member("gpus"),
        member("lender").with("/spec/preemption", policies),
    ]
}

/// Its reason, or `running`. It is in one of the two lists, and never in both.
fn stage(live: &Live) -> String {
    let lists = [
        pending("a"),
        format!("/apis/{LENS}/namespaces/a/runningworkloads"),
    ];
    match lists.map(|path| names(&live.get(&path)).len()) {
        [1, 0] => live.status("a", "train")["reason"].as_str().unwrap().into(),
        [0, 1] => "running".into(),
        counts => panic!("it is listed {counts:?} times"),
    }
}

#[test]
fn a_job_has_started_only_once_a_pod_runs() {
    let mut live = with_pods([train()]);
    assert_eq!(stage(&live), "WaitingForPods");
    for (phase, waiting, expected) in [
        ("Pending", None, "WaitingForPods"),
        ("Pending", Some("ImagePullBackOff"), "WaitingForPods"),
        ("Running", None, "running"),
        ("Running", Some("CrashLoopBackOff"), "WaitingForPods"),
        ("Running", None, "running"),
        // Its Workload is about to finish.
        ("Succeeded", None, "running"),
    ] {
        live.apply(&pod(phase, waiting));
        assert_eq!(stage(&live), expected, "{phase} {waiting:?}");
    }
    live.apply(&train().condition("Evicted", true, "Preempted", 2));
    assert_eq!(stage(&live), "BeingEvicted");
}

#[test]
fn pods_that_may_be_elsewhere_or_were_not_read_are_not_missing() {
    let check = json!([{"name": "multikueue", "state": "Ready"}]);
    let remote = train().with("/status/admissionChecks", check);
    for live in [with_pods([remote]), Live::with(two_teams(8), [train()])] {
        assert_eq!(stage(&live), "running");
        let running = live.get(&format!("/apis/{LENS}/namespaces/a/runningworkloads/train"));
        assert_eq!(running["status"]["podsChecked"], false);
    }
}

#[test]
fn quota_that_is_held_in_vain_is_idle() {
    let mut live = with_pods([train()]);
    let idle = |live: &Live| {
        let status = live.get(&format!("/apis/{LENS}/clusterqueuesummaries/gpus"))["status"].take();
        json!([
            status["flavors"][0]["resources"][2]["idle"],
            status["holders"][0]["idle"]
        ])
    };
    assert_eq!(idle(&live), json!(["6", "WaitingForPods"]));
    live.apply(&pod("Running", None));
    assert_eq!(idle(&live), json!(["0", null]));
}

#[test]
fn a_borrower_may_be_preempted_only_as_the_policies_allow() {
    for (policy, expected) in [
        ("Never", json!(null)),
        (
            "Any",
            json!([{"clusterQueueName": "lender", "reason": "InCohortReclamation"}]),
        ),
        (
            "LowerPriority",
            json!([{"clusterQueueName": "lender", "reason": "InCohortReclamation", "minPriority": 1}]),
        ),
    ] {
        let queues = cohort_with(&json!({"reclaimWithinCohort": policy}));
        let mut live = Live::with(two_teams(4), queues.into_iter().chain([train()]));
        let path = format!("/apis/{LENS}/namespaces/a/runningworkloads/train");
        let status = live.get(&path)["status"].take();
        assert_eq!(
            [&status["borrowing"], &status["preemptibleBy"]],
            [&json!(true), &expected]
        );
        let listed = live.get(&format!("/apis/{LENS}/runningworkloads"));
        assert_eq!(
            listed["items"][0]["status"]["preemptible"],
            policy != "Never"
        );

        live.apply(&job("a", "train", 0).gpus(4).admitted("gpus", 1));
        let status = live.get(&path)["status"].take();
        assert_eq!(
            [&status["borrowing"], &status["preemptibleBy"]],
            [&json!(false), &json!(null)]
        );
    }
}

#[test]
fn a_queue_in_no_cohort_borrows_nothing_even_above_its_quota() {
    let live = Live::with(two_teams(4), [train()]);
    let queue = live.get(&format!("/apis/{LENS}/clusterqueuesummaries/gpus"));
    let gpus = &queue["status"]["flavors"][0]["resources"][2];
    assert_eq!([&gpus["reserved"], &gpus["borrowed"]], ["6", "0"]);
    let running = live.get(&format!("/apis/{LENS}/namespaces/a/runningworkloads/train"));
    assert_eq!(running["status"]["borrowing"], false);
}

#[test]
fn what_other_namespaces_hold_is_counted_and_summed() {
    let theirs = ["x", "y"].map(|name| job("b", name, 0).admitted("gpus", 1));
    let waiting = [job("a", "mine", 2), job("b", "z", 3)];
    let live = Live::with(
        two_teams(8),
        [train()].into_iter().chain(theirs).chain(waiting),
    );
    let expected = json!({
        "workloads": 2,
        "requests": {"cpu": "16", "memory": "128Gi", GPU: "2"},
        "size": "2 GPUs",
    });
    assert_eq!(live.status("a", "mine")["heldByOthers"], expected);
    assert_eq!(live.status("b", "z")["heldByOthers"]["size"], "6 GPUs");
}

#[test]
fn a_cohort_that_is_only_named_has_a_summary() {
    let queues = cohort_with(&json!({}));
    let sharing = kueue_config_map(&json!({"fairSharing": {}}));
    let mut live = Live::with(
        two_teams(4),
        queues.clone().into_iter().chain([train(), sharing]),
    );
    let status = live.get(&format!("/apis/{LENS}/cohortsummaries/lab"))["status"].take();
    let figures = |of: &Value| {
        let gpus = &of["flavors"][0]["resources"][2];
        json!([
            gpus["nominal"],
            gpus["reserved"],
            gpus["borrowed"],
            gpus["lent"],
            of["share"]
        ])
    };
    assert_eq!(figures(&status), json!(["8", "6", "0", "0", null]));
    assert_eq!(
        figures(&status["members"][0]),
        json!(["4", "6", "2", "0", 250])
    );
    assert_eq!(
        figures(&status["members"][1]),
        json!(["4", "0", "0", "2", 0])
    );

    queues.iter().for_each(|queue| live.delete(queue));
    assert_eq!(
        live.get(&format!("/apis/{LENS}/cohortsummaries"))["items"],
        json!([])
    );
}
