//! Rules from Kueue's source that the recordings do not reach.

use queuelens::explain::Detail;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::objects::*;
use crate::world::{World, waiting};

fn serve(queue: Value, more: impl IntoIterator<Item = Value>) -> Server {
    let basics = [flavor(FLAVOR), queue, local_queue("a", "main", "gpus")];
    Server::from_objects(basics.into_iter().chain(more))
}

/// A workload's reason and message.
fn explain(server: &Server, name: &str) -> String {
    let path = format!("/apis/{LENS}/namespaces/a/pendingworkloads/{name}");
    let status = server.http.get(&path).ok()["status"].take();
    let [reason, message] = ["reason", "message"].map(|key| status[key].as_str().unwrap());
    format!("{reason}: {message}")
}

#[test]
fn a_request_above_a_default_limit_blocks_a_strict_queue() {
    let defaults = json!([{"type": "Container", "default": {"cpu": "2"}}]);
    let range = object("v1", "LimitRange", "defaults").in_namespace("a");
    let resources = json!({"requests": {"cpu": "8"}});
    let head = workload("a", "head", "main").with(&format!("{CONTAINER}/resources"), resources);
    let server = serve(
        cluster_queue("gpus", 8).with("/spec/queueingStrategy", "StrictFIFO"),
        [
            range.with("/spec/limits", defaults),
            head.created(1),
            workload("a", "next", "main").created(2),
        ],
    );
    assert_eq!(
        explain(&server, "head"),
        "Misconfigured: a container requests 8 cpu, which is above its limit of 2 \
         (the LimitRange's default)"
    );
    let next = explain(&server, "next");
    assert!(
        next.contains("which has invalid requests or limits"),
        "{next}"
    );
    let path = format!("/apis/{LENS}/namespaces/a/pendingworkloads/next");
    assert_eq!(server.http.get(&path).ok()["status"]["needsAction"], true);
}

#[test]
fn a_job_that_fits_with_other_flavors_is_not_too_large() {
    let queue = cluster_queue("gpus", 4);
    let quota = queue["spec"]["resourceGroups"][0]["flavors"][0].clone();
    let queue = queue.with("/spec/resourceGroups/0/flavors/0/name", "open");
    let taints = json!([{"key": "busy", "effect": "NoSchedule"}]);

    // Both pod sets would take `open`, which has room for one. Only the first may wait for the other.
    let job = workload("a", "job", "main").gpus(4);
    let workers = job["spec"]["podSets"][0].clone().with("/name", "workers");
    let tolerations = json!([{"operator": "Exists"}]);
    let server = Server::from_objects([
        flavor("open"),
        flavor(FLAVOR).with("/spec/nodeTaints", taints),
        queue.with("/spec/resourceGroups/0/flavors/-", quota),
        local_queue("a", "main", "gpus"),
        workload("a", "running", "main").admitted("gpus", 0),
        job.with("/spec/podSets/0/template/spec/tolerations", tolerations)
            .with("/spec/podSets/-", workers),
    ]);
    assert_eq!(
        explain(&server, "job"),
        "WaitingForQuota: for pod set main, needs 4 nvidia.com/gpu in flavor h100; 3 are free \
         (1 more needed); it is first in the queue"
    );
}

#[test]
fn a_flavor_that_only_counts_pods_needs_no_topology() {
    let quota = json!({"name": "count", "resources": [{"name": "pods", "nominalQuota": "9"}]});
    let group = json!({"coveredResources": ["pods"], "flavors": [quota]});
    let server = Server::from_objects([
        flavor("count"),
        flavor(FLAVOR).with("/spec/topologyName", "racks"),
        cluster_queue("gpus", 8).with("/spec/resourceGroups/-", group),
        local_queue("a", "main", "gpus"),
        workload("a", "job", "main").with("/spec/podSets/0/topologyRequest/required", "rack"),
    ]);
    let job = explain(&server, "job");
    assert!(job.starts_with("PendingEvaluation"), "{job}");
}

/// Whether a LocalQueue whose status, written at second 600, shows no usage still goes before one
/// that has used this many GPUs.
fn goes_first(job: Value, others_usage: &str) -> bool {
    let sharing = json!({"admissionFairSharing": {
        "usageHalfLifeTime": "5m",
        "resourceWeights": {"cpu": 0, "memory": 0},
    }});
    let lane = |name, consumed: Value| {
        let status = json!({"consumedResources": consumed, "lastUpdate": time(600)});
        local_queue("a", name, "gpus")
            .with("/status/fairSharing/admissionFairSharingStatus", status)
            .condition("Active", true, "Ready", 300)
    };
    let mode = "UsageBasedAdmissionFairSharing";
    let server = Server::from_objects([
        kueue_config_map(&sharing),
        cluster_queue("gpus", 0).with("/spec/admissionScope/admissionMode", mode),
        lane("main", json!({})),
        lane("other", json!({GPU: others_usage})),
        workload("a", "ours", "main"),
        workload("a", "theirs", "other"),
        job,
    ]);
    names(&server.http.get(&cluster_queue_page("gpus")).ok()) == ["ours", "theirs"]
}

#[test]
fn fair_sharing_adds_what_the_status_cannot_include() {
    let job = |at| workload("a", "job", "main").gpus(8).admitted("gpus", at);
    let reserved = |at| {
        let reservation = job(at)["status"]["conditions"][0].clone();
        job(at).with("/status/conditions", [reservation])
    };
    // The penalty is half of the 8 GPUs. A half-life after the status, decay adds another half.
    for (case, job, usage) in [
        ("sampled", job(599), 0.0),
        ("admitted in the same second", job(600), 4.0),
        ("admitted later", job(900), 8.0),
        ("finished since", job(900).finished(901), 8.0),
        ("reserved", reserved(400), 4.0),
        ("reserved under an earlier Kueue", reserved(0), 0.0),
    ] {
        assert!(
            goes_first(job.clone(), &(usage + 0.1).to_string()),
            "{case}"
        );
        assert!(
            usage == 0.0 || !goes_first(job, &(usage - 0.1).to_string()),
            "{case}"
        );
    }
}

#[test]
fn an_oversized_workload_keeps_its_place_and_adds_nothing_ahead() {
    let requests: serde_json::Map<_, _> = (0..10_000)
        .map(|n| (format!("example.com/r{n}"), json!(1)))
        .collect();
    let huge =
        workload("a", "huge", "main").with(&format!("{CONTAINER}/resources/requests"), requests);
    let next = workload("a", "next", "main").gpus(8).created(2);
    let server = serve(cluster_queue("gpus", 8), [huge.created(1), next]);
    assert_eq!(
        names(&server.http.get(&cluster_queue_page("gpus")).ok()),
        ["huge", "next"]
    );
    assert!(explain(&server, "huge").starts_with("Unknown: it is queued, but"));
    let list = server
        .http
        .get(&format!("/apis/{LENS}/pendingworkloads"))
        .ok();
    assert!(!list.to_string().contains("example.com/r"));
}

#[test]
fn work_ahead_is_only_what_can_start_and_the_queue_covers() {
    let line = [
        workload("a", "absurd", "main").request(GPU, "9e18"),
        workload("a", "exotic", "main")
            .gpus(1)
            .request("example.com/codename", "1"),
        workload("a", "idle", "main")
            .gpus(3)
            .request("example.com/codename", "0"),
        workload("a", "ours", "main").gpus(8),
    ];
    let line = line.into_iter().zip(1..).map(|(job, at)| job.created(at));
    let server = serve(cluster_queue("gpus", 8), line);
    let path = format!("/apis/{LENS}/namespaces/a/pendingworkloads/ours");
    let status = server.http.get(&path).ok()["status"].take();
    assert_eq!(status["ahead"][GPU], "3");
    assert!(!status.to_string().contains("codename"), "{status}");
}

#[test]
fn one_workloads_labels_do_not_decide_anothers_node_fit() {
    let node = object("v1", "Node", "only")
        .label("kubernetes.io/hostname", "only")
        .with(
            "/status/allocatable",
            json!({"cpu": 96, "memory": "1Ti", "pods": 110, GPU: 8}),
        )
        .condition("Ready", true, "KubeletReady", 0);
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "shy"}}});
    let rules =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let pair = |app: &str| {
        workload("a", app, "main")
            .gpus(1)
            .with("/spec/podSets/0/count", 2)
            .with("/spec/podSets/0/template/metadata/labels/app", app)
            .with("/spec/podSets/0/template/spec/affinity", &rules)
    };
    let server = serve(
        cluster_queue("gpus", 8),
        [node, pair("shy").created(1), pair("bold").created(2)],
    );
    let list = server
        .http
        .get(&format!("/apis/{LENS}/pendingworkloads"))
        .ok();
    let has_forecast = [0, 1].map(|at| list["items"][at]["status"]["forecast"].is_object());
    assert_eq!(
        (names(&list), has_forecast),
        (vec!["shy".into(), "bold".into()], [false, true])
    );
}

#[test]
fn a_tenant_learns_only_the_count_of_other_namespaces_victims() {
    let queue =
        cluster_queue("gpus", 2).with("/spec/preemption/withinClusterQueue", "LowerPriority");
    let holder = |namespace, name| workload(namespace, name, "main").admitted("gpus", 0);
    let objects = [
        queue,
        holder("a", "mine"),
        holder("b", "theirs"),
        waiting("urgent", 2).priority(1),
    ];
    let explainer = World::new(objects).explainer();
    let victims = |detail| {
        let status = explainer.status(explainer.queues.workload("a", "urgent").unwrap(), detail);
        let prediction = status.unwrap().prediction.unwrap();
        let mut names: Vec<_> = prediction
            .victims
            .iter()
            .map(|victim| victim.name.to_string())
            .collect();
        names.sort();
        (prediction.victim_count, names.join(" "))
    };
    assert_eq!(victims(Detail::Full), (2, "mine".into()));
    assert_eq!(victims(Detail::FullWithNames), (2, "mine theirs".into()));
}
