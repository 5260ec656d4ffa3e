//! Reasons, their sentences, and the summaries.

use serde_json::{Value, json};

use crate::{
    live::{Live, deletion, job, pending, two_teams},
    support::objects::*,
};

const GPU_QUOTA: &str = "/spec/resourceGroups/0/flavors/0/resources/2";

fn gpus(status: &Value) -> [&str; 3] {
    let resources = status["flavors"][0]["resources"].as_array().unwrap();
    let gpu = resources
        .iter()
        .find(|resource| resource["name"] == GPU)
        .unwrap();
    ["requested", "available", "ceiling"].map(|field| gpu[field].as_str().unwrap())
}

#[test]
fn tells_the_shortfall_and_the_work_ahead() {
    let ahead = [64, 1, 1, 1]
        .into_iter()
        .zip(1..)
        .map(|(n, at)| job("b", &format!("secret-{at}"), at).gpus(n));
    let ours = [
        job("b", "running", 0).gpus(62).admitted("gpus", 0),
        job("a", "ours", 9).gpus(8),
    ];
    let status = Live::with(two_teams(64), ahead.chain(ours)).status("a", "ours");
    assert_eq!(
        status["message"],
        "needs 8 nvidia.com/gpu in flavor h100; 2 are free (6 more needed); 4 workloads (67 GPUs) are ahead"
    );
    assert_eq!(
        status["ahead"],
        json!({"cpu": "32", "memory": "256Gi", GPU: "67"})
    );
    assert_eq!(
        (&status["reason"], &status["reasonSource"]),
        (&json!("WaitingForQuota"), &json!("Derived"))
    );
    assert_eq!(
        [
            &status["positionInClusterQueue"],
            &status["positionInLocalQueue"],
            &status["pendingInClusterQueue"]
        ],
        [4, 0, 5]
    );
    assert_eq!(gpus(&status), ["8", "2", "64"]);
    assert!(
        status["notes"][0]
            .as_str()
            .unwrap()
            .contains("start out of turn")
    );
}

#[test]
fn a_mistyped_queue_is_found_and_named() {
    let status = Live::with(two_teams(8), [workload("a", "lost", "typo")]).status("a", "lost");
    assert_eq!(status["reason"], "Misconfigured");
    assert_eq!(
        status["message"],
        "LocalQueue typo does not exist in namespace a"
    );
    assert!(
        status["advice"][0]
            .as_str()
            .unwrap()
            .ends_with("one of: main")
    );
    assert_eq!(status.get("positionInClusterQueue"), None);
}

#[test]
fn a_job_above_all_quota_is_told_apart_and_gets_no_forecast() {
    let status = Live::with(two_teams(5), [job("a", "big", 1).gpus(6)]).status("a", "big");
    assert_eq!(status["reason"], "ExceedsMaxQuota");
    assert_eq!(gpus(&status), ["6", "5", "5"]);
    assert_eq!(status.get("forecast"), None);
}

#[test]
fn a_head_that_fits_is_next() {
    let waiting = [50, 40, 10]
        .into_iter()
        .zip(1..)
        .map(|(n, at)| job("a", &format!("job-{n}"), at).gpus(n));
    let running = job("a", "running", 0).gpus(20).admitted("gpus", 0);
    let live = Live::with(two_teams(100), waiting.chain([running]));
    let head = live.status("a", "job-50");
    assert_eq!(
        (head["reason"].as_str(), gpus(&head)),
        (Some("PendingEvaluation"), ["50", "80", "100"])
    );
    // We have only just seen it, so nothing says that Kueue is late.
    assert!(!head["notes"].to_string().contains("should have"));
}

#[test]
fn a_strict_head_blocks_those_behind_it_and_is_named_only_to_its_own_namespace() {
    let strict = cluster_queue("gpus", 8).with("/spec/queueingStrategy", "StrictFIFO");
    let parked = job("a", "parked", 0).condition("Requeued", false, "PodsReadyTimeout", 0);
    let running = job("b", "secret-running", 0).gpus(4).admitted("gpus", 0);
    let jobs = [
        strict,
        parked,
        running,
        job("b", "secret-head", 1).gpus(8),
        job("a", "ours", 2),
        job("b", "theirs", 3),
    ];
    let live = Live::with(two_teams(8), jobs);
    assert_eq!(live.status("a", "parked")["reason"], "BackingOff");
    assert_eq!(live.status("b", "secret-head")["reason"], "WaitingForQuota");
    assert_eq!(live.status("a", "ours")["reason"], "BlockedByHead");
    assert!(
        live.status("b", "theirs")["message"]
            .as_str()
            .unwrap()
            .contains("secret-head")
    );

    let summaries = format!("/apis/{LENS}/namespaces/a/localqueuesummaries");
    for path in [pending("a"), format!("{}/ours", pending("a")), summaries] {
        assert!(!live.http.get(&path).text().contains("secret"), "{path}");
    }
}

#[test]
fn quota_is_lent_and_borrowed_through_nested_cohorts() {
    let member =
        |name, gpus, cohort: &str| cluster_queue(name, gpus).with("/spec/cohortName", cohort);
    let groups = cluster_queue("", 3)["spec"]["resourceGroups"].clone();
    let objects = [
        member("gpus", 4, "left"),
        member("sibling", 10, "left").with(&format!("{GPU_QUOTA}/lendingLimit"), 6),
        member("cousin", 20, "root"),
        cohort("left")
            .with("/spec/parentName", "root")
            .with("/spec/resourceGroups", groups)
            .with(&format!("{GPU_QUOTA}/borrowingLimit"), 5),
        job("b", "lent", 0).gpus(7).admitted("sibling", 0),
        job("a", "ours", 1).gpus(16),
    ];
    let mut live = Live::with(two_teams(4), objects);
    // The cohort has 4 + 6 + 3, may borrow 5 more, and has lent the sibling 3 past its own 4.
    assert_eq!(gpus(&live.status("a", "ours")), ["16", "15", "18"]);
    live.apply(&job("b", "far", 0).gpus(28).admitted("cousin", 0));
    assert_eq!(gpus(&live.status("a", "ours")), ["16", "2", "18"]);
    live.apply(&cohort("root").with("/spec/parentName", "left"));
    assert_eq!(
        live.status("a", "ours")["message"],
        "the cohorts above ClusterQueue gpus form a cycle"
    );
}

#[test]
fn an_untolerated_taint_is_not_named() {
    let tainted = flavor(FLAVOR).with(
        "/spec/nodeTaints",
        json!([{"key": "secret", "effect": "NoSchedule"}]),
    );
    let status = Live::with(two_teams(8), [tainted, job("a", "x", 1)]).status("a", "x");
    assert_eq!(status["reason"], "NoMatchingFlavor");
    assert!(!status.to_string().contains("secret"));
}

#[test]
fn held_workloads_have_reasons_and_started_ones_are_gone() {
    let check = json!([{"name": "capacity", "state": "Pending", "message": "asked"}]);
    let reserved = job("a", "reserved", 1)
        .with("/status/admission/clusterQueue", "gpus")
        .with("/status/admissionChecks", check)
        .condition("QuotaReserved", true, "QuotaReserved", 2);
    let jobs = [
        job("a", "off", 1).with("/spec/active", false),
        job("a", "gated", 1).annotation("kueue.x-k8s.io/admission-gated-by", "example.com/budget"),
        job("a", "held", 1).condition("QuotaReserved", false, "OnHold", 2),
        reserved,
        job("a", "running", 1).admitted("gpus", 2),
        job("a", "done", 1).admitted("gpus", 2).finished(3),
    ];
    let live = Live::with(two_teams(8), jobs);
    for (name, reason) in [
        ("off", "Deactivated"),
        ("gated", "AdmissionGated"),
        ("held", "OnHold"),
        ("reserved", "WaitingForAdmissionChecks"),
    ] {
        assert_eq!(live.status("a", name)["reason"], reason);
    }
    assert_eq!(
        names(&live.get(&pending("a"))),
        ["gated", "held", "off", "reserved"]
    );
    assert_eq!(
        live.http.get(&format!("{}/running", pending("a"))).status,
        404
    );
}

#[test]
fn summaries_count_everything_and_name_who_holds_quota() {
    let jobs = [
        cluster_queue("gpus", 4).with("/spec/cohortName", "lab"),
        cluster_queue("lender", 4).with("/spec/cohortName", "lab"),
        job("b", "running", 0).gpus(6).admitted("gpus", 1),
        job("b", "done", 0).admitted("gpus", 1).finished(2),
        job("a", "waits", 3).gpus(4),
        job("b", "huge", 2).gpus(9),
        job("a", "off", 1).with("/spec/active", false),
    ];
    let live = Live::with(two_teams(4), jobs);
    let status = live.get(&format!("/apis/{LENS}/clusterqueuesummaries/gpus"))["status"].take();
    assert_eq!(
        status["reasons"],
        json!({"Deactivated": 1, "ExceedsMaxQuota": 1, "WaitingForQuota": 1})
    );
    assert_eq!(
        [
            &status["pendingWorkloads"],
            &status["unqueuedWorkloads"],
            &status["reservingWorkloads"]
        ],
        [2, 1, 1]
    );
    assert_eq!(
        (&status["demand"][GPU], &status["oldestPendingSince"]),
        (&json!("4"), &json!(time(2)))
    );
    assert_eq!(
        status["flavors"][0]["resources"][2],
        json!({"name": GPU, "nominal": "4", "reserved": "6", "borrowed": "2", "lent": "0", "idle": "0", "available": "2", "ceiling": "8"})
    );
    let [holder] = &status["holders"].as_array().unwrap()[..] else {
        panic!("{status}")
    };
    assert_eq!(
        [&holder["name"], &holder["requests"][GPU]],
        ["running", "6"]
    );

    let local = live.get(&format!(
        "/apis/{LENS}/namespaces/a/localqueuesummaries/main"
    ))["status"]
        .take();
    assert_eq!(
        local["reasons"],
        json!({"Deactivated": 1, "WaitingForQuota": 1})
    );
    assert_eq!(local["demand"][GPU], "4");
}

#[test]
fn a_misspelt_operator_does_not_cost_a_workload_its_place() {
    let rules = "/spec/podSets/0/template/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution";
    let term = json!({"matchExpressions": [{"key": "zone", "operator": "in"}]});
    let misspelt = job("a", "misspelt", 1).with(rules, json!({"nodeSelectorTerms": [term]}));
    assert_eq!(
        Live::with(two_teams(0), [misspelt, job("a", "next", 2)]).order(),
        ["misspelt", "next"]
    );
}

#[test]
fn a_topology_failure_is_passed_on_without_its_taints() {
    let message = "couldn't assign flavors to pod set main: untolerated taint secret in flavor x, \
                   topology \"racks\" doesn't allow to fit any of 1 pod(s). Total nodes: 8; excluded: taint \"secret\": 8";
    let failed = job("a", "x", 1)
        .condition("QuotaReserved", false, "Pending", 2)
        .with("/status/conditions/0/message", message);
    assert_eq!(
        Live::with(two_teams(8), [failed]).status("a", "x")["message"],
        "it has quota, and waits for room in the topology; Kueue says: \
         couldn't assign flavors to pod set main: \
         untolerated taint in flavor x, topology \"racks\" doesn't allow to fit any of 1 pod(s)"
    );
}

#[test]
fn what_was_not_read_is_owned_up_to() {
    let queue = cluster_queue("gpus", 0)
        .with("/spec/cohortName", "lab")
        .with(
            "/spec/admissionScope/admissionMode",
            "UsageBasedAdmissionFairSharing",
        );
    let doubts = |more: Vec<Value>| {
        let objects = two_teams(0)
            .into_iter()
            .chain([queue.clone(), job("a", "x", 1)]);
        let server = crate::support::Server::from_objects(objects.chain(more));
        let notes =
            server.http.get(&format!("{}/x", pending("a"))).ok()["status"]["notes"].to_string();
        let is_warned = server
            .http
            .get(&cluster_queue_page("gpus"))
            .header("warning")
            .is_some();
        [
            is_warned,
            notes.contains("Configuration was not found"),
            notes.contains("no cohorts"),
        ]
    };
    assert_eq!(doubts(vec![]), [true; 3]);
    assert_eq!(
        doubts(vec![cohort("lab"), kueue_config_map(&json!({}))]),
        [false; 3]
    );
}

#[test]
fn a_shortfall_in_several_resources_names_each_amount() {
    let quota = "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota";
    let queue = cluster_queue("gpus", 4).with(quota, "16");
    let message = |held_gpus, held_cpus| {
        let running = job("b", "running", 0)
            .gpus(held_gpus)
            .request("cpu", held_cpus);
        let mut live = Live::with(
            two_teams(4),
            [running.admitted("gpus", 0), job("a", "ours", 1).gpus(4)],
        );
        live.apply(&queue);
        live.status("a", "ours")["message"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let needs = "needs 8 cpu and 4 nvidia.com/gpu in flavor h100";
    assert_eq!(
        message(4, "16"),
        format!("{needs}; none of that is free; it is first in the queue")
    );
    assert_eq!(
        message(3, "14"),
        format!(
            "{needs}; 2 cpu and 1 nvidia.com/gpu are free (6 cpu and 3 nvidia.com/gpu more needed); it is first in the queue"
        )
    );
}

fn cluster_queue_summary(live: &Live, name: &str) -> Value {
    live.get(&format!("/apis/{LENS}/clusterqueuesummaries/{name}"))["status"].take()
}

#[test]
fn a_summary_says_when_its_reasons_are_approximate() {
    let distinct = (0..2049).map(|n| job("a", &format!("large-{n}"), 0).gpus(100 + n));
    let small = (0..3).map(|n| job("b", &format!("small-{n}"), 1));
    let mut live = Live::with(two_teams(1), distinct.chain(small));
    let notes = |live: &Live| cluster_queue_summary(live, "gpus")["notes"].to_string();
    assert!(notes(&live).contains("too many different workloads"));
    live.change((0..2).map(|n| deletion(&job("a", &format!("large-{n}"), 0))));
    assert!(!notes(&live).contains("too many different workloads"));
    assert_eq!(
        cluster_queue_summary(&live, "gpus")["reasons"]["PendingEvaluation"],
        1
    );
}

#[test]
fn a_workload_is_counted_where_it_holds_quota_after_its_local_queue_has_moved() {
    let evicted =
        job("a", "evicted", 0)
            .admitted("gpus", 1)
            .condition("Evicted", true, "Preempted", 2);
    let mut live = Live::with(two_teams(1), [cluster_queue("other", 1), evicted]);
    live.apply(&local_queue("a", "main", "other"));
    let counted = |name| cluster_queue_summary(&live, name)["reasons"]["BeingEvicted"].as_u64();
    assert_eq!([counted("gpus"), counted("other")], [Some(1), None]);
}
