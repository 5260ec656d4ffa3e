//! `status.nodes` and `WaitingForNodes`, as `queuelens why` gives them.

use serde_json::{Value, json};

use crate::{
    fixtures::{HOST, Place, node, pod, with_files},
    support::{
        Build,
        objects::{FLAVOR, GPU, KUEUE, cluster_queue, flavor, local_queue, object, workload},
    },
};

const TEMPLATE: &str = "/spec/podSets/0/template/spec";

/// Four tainted nodes of the flavor, with 2 of 4 GPUs free on each, and one node of none.
fn cluster() -> Vec<Value> {
    let toleration = json!({"key": "secret-project", "operator": "Exists"});
    let mut objects = vec![
        (flavor(FLAVOR).with("/spec/nodeLabels/model", FLAVOR))
            .with("/spec/tolerations/-", toleration),
        cluster_queue("gpus", 100),
        local_queue("default", "main", "gpus"),
        node("secret-other", 64, 8).with("/status/allocatable/memory", "1Ti"),
    ];
    for index in 0..4 {
        let name = format!("secret-{index}");
        let node = node(&name, 64, 4)
            .label("model", FLAVOR)
            .tainted("secret-project", "NoSchedule");
        objects.push(node.with("/status/allocatable/memory", "1Ti"));
        objects.push(
            pod(&name)
                .in_namespace("secret-team")
                .needs(GPU, 2)
                .on(&name),
        );
    }
    objects
}

fn job(pods: u32, gpus: u32) -> Value {
    (workload("default", "job", "main").gpus(gpus))
        .with("/spec/podSets/0/count", pods)
        .owned_by_job("train")
}

fn status(more: impl IntoIterator<Item = Value>, flags: &[&str]) -> Value {
    let args = [&["why", "job", "-o", "json"], flags].concat();
    let status = with_files(cluster().into_iter().chain(more), &args).json()["status"].take();
    assert!(!status.to_string().contains("secret"), "{status}");
    status
}

fn finding(more: impl IntoIterator<Item = Value>) -> String {
    let nodes = &status(more, &[])["nodes"];
    format!(
        "{}: {}",
        nodes["verdict"].as_str().unwrap(),
        nodes["message"].as_str().unwrap()
    )
}

#[test]
fn counts_the_nodes_of_the_flavor() {
    let message = "all 4 pods have room now, and 4 of 5 nodes could take one";
    let pod_set = json!({
        "name": "main",
        "flavors": [FLAVOR],
        "count": 4,
        "feasibleNodes": 4,
        "podsWithRoom": 4,
        "verdict": "Fits",
        "message": message,
    });
    assert_eq!(
        status([job(4, 2)], &[])["nodes"]["podSets"],
        json!([pod_set])
    );
    let story = with_files(cluster().into_iter().chain([job(4, 2)]), &["why", "job"]).ok();
    assert!(
        story.contains(message) && story.contains("4 of 4"),
        "{story}"
    );
}

#[test]
fn tells_waiting_from_hopeless() {
    let fragmented = "NotNow: in flavor h100, not until something finishes: \
                      8 GPUs are free, at most 2 on one node;";
    assert!(finding([job(1, 4)]).starts_with(fragmented));
    assert!(finding([job(5, 2)]).ends_with("finishes: there is room for 4 of 5 pods"));
    assert!(finding([job(1, 8)]).starts_with("Never: in flavor h100, no current node could ever"));
    assert!(finding([job(5, 4)]).ends_with("never hold all 5 pods, only 4 when idle"));
}

#[test]
fn the_best_flavor_decides() {
    let queue = cluster_queue("gpus", 100);
    let any = queue["spec"]["resourceGroups"][0]["flavors"][0]
        .clone()
        .with("/name", "any");
    let queue = queue.with("/spec/resourceGroups/0/flavors/-", any);
    let nodes = &status([flavor("any"), queue, job(1, 8)], &[])["nodes"];
    assert_eq!(
        nodes["message"],
        "in flavor any, 1 of 5 nodes could take its pod now"
    );
    assert_eq!(nodes["podSets"][0]["verdict"], "Never");
    assert_eq!(nodes["podSets"][1]["verdict"], "Fits");
}

#[test]
fn a_template_gets_what_its_pods_will() {
    let labels = json!({"matchLabels": {"batch.kubernetes.io/job-name": "train"}});
    let apart = pod("p").avoids(json!({"labelSelector": labels, "topologyKey": HOST}));
    let one_per_node = job(5, 1).with(&format!("{TEMPLATE}/affinity"), &apart["spec"]["affinity"]);
    assert!(finding([one_per_node]).ends_with("only 4 when idle"));
    let class = object("node.k8s.io/v1", "RuntimeClass", "vm").with("/overhead/podFixed/cpu", "60");
    let sandboxed = job(1, 1).with(&format!("{TEMPLATE}/runtimeClassName"), "vm");
    assert!(finding([class, sandboxed]).contains("4 Insufficient cpu"));
}

#[test]
fn pod_sets_must_fit_together() {
    let with_leader = |workers| {
        let leader = job(1, 1)["spec"]["podSets"][0]
            .clone()
            .with("/name", "leader");
        job(workers, 2).with("/spec/podSets/-", leader)
    };
    assert!(finding([with_leader(3)]).starts_with("Fits"));
    assert!(finding([with_leader(4)]).starts_with("NotNow: each pod set has room alone"));
}

#[test]
fn what_is_not_checked_never_fits() {
    let volumes = pod("p").claims("data")["spec"]["volumes"].take();
    let stateful = |gpus| job(1, gpus).with(&format!("{TEMPLATE}/volumes"), &volumes);
    assert!(finding([stateful(1)]).starts_with("NotChecked: in flavor h100, volumes not checked"));
    assert!(finding([stateful(8)]).starts_with("Never"));
    let claiming = job(1, 1).with(&format!("{TEMPLATE}/resourceClaims/-/name"), "gpu");
    assert!(finding([claiming]).contains("DRA claims not checked"));

    let off = status([job(1, 8)], &["--no-nodes"]);
    assert_eq!(off["reason"], "PendingEvaluation");
    assert_eq!(
        off["nodes"]["message"],
        "nodes were not checked: reading nodes is turned off"
    );
}

#[test]
fn an_admitted_workload_waits_for_nodes_while_a_pod_is_unschedulable() {
    let admitted = job(1, 4).admitted("gpus", 0);
    let unseen = (pod("train-0").owned_by_job("train").needs(GPU, 4))
        .tolerates("secret-project")
        .with("/spec/nodeSelector/model", FLAVOR);
    let refused = (unseen
        .clone()
        .condition("PodScheduled", false, "Unschedulable", 0))
    .with(
        "/status/conditions/0/message",
        "had untolerated taint {secret-project}",
    );
    for pod in [unseen.clone(), refused] {
        let status = status([admitted.clone(), pod], &[]);
        assert_eq!(status["reason"], "WaitingForNodes");
        assert!(
            status["message"]
                .as_str()
                .unwrap()
                .contains("8 GPUs are free"),
            "{status}"
        );
        assert_eq!(status["nodes"]["podSets"][0]["verdict"], "NotNow");
    }
    let placeable = status([admitted.clone(), unseen.clone().needs(GPU, 1)], &[]);
    assert_eq!(placeable["reason"], "WaitingForPods");
    let running = unseen.on("secret-0").with("/status/phase", "Running");
    let objects = cluster().into_iter().chain([admitted, running]);
    assert_eq!(
        with_files(objects, &["list", "-o", "json"]).json()["items"],
        json!([])
    );
}

fn advice(more: impl IntoIterator<Item = Value>) -> String {
    status(more, &[])["advice"].to_string()
}

#[test]
fn advice_names_what_keeps_a_pod_off_the_nodes() {
    let admitted = job(1, 4).admitted("gpus", 0);
    let stuck = |message: &str| {
        (pod("train-0").owned_by_job("train").needs(GPU, 8))
            .condition("PodScheduled", false, "Unschedulable", 0)
            .with("/status/conditions/0/message", message)
    };
    let cordoned = node("secret-other", 64, 8).with("/spec/unschedulable", true);
    assert!(advice([admitted.clone(), stuck(""), cordoned]).contains("uncordon"));
    let unbound =
        stuck("0/5 nodes are available: pod has unbound immediate PersistentVolumeClaims");
    assert!(advice([admitted.clone(), unbound]).contains("fix its volumes"));
    let too_large = advice([admitted, stuck("").needs(GPU, 9)]);
    assert!(
        too_large.contains("ask for less nvidia.com/gpu"),
        "{too_large}"
    );
}

#[test]
fn a_smaller_size_is_one_that_the_nodes_have_room_for() {
    let advice = advice([cluster_queue("gpus", 12), job(8, 2)]);
    assert!(
        advice.contains("asking for 4 pods (8 GPUs in all) would start it now"),
        "{advice}"
    );
}

#[test]
fn a_rack_is_judged_by_its_own_nodes() {
    let levels = json!([{"nodeLabel": "example.com/rack"}, {"nodeLabel": HOST}]);
    let mut racks = vec![
        object(KUEUE, "Topology", "racks").with("/spec/levels", levels),
        cluster()[0].clone().with("/spec/topologyName", "racks"),
    ];
    let nodes = cluster()
        .into_iter()
        .filter(|object| object["metadata"]["labels"]["model"] == FLAVOR);
    racks.extend(
        nodes
            .zip(["a", "a", "a", "b"])
            .map(|(node, rack)| node.label("example.com/rack", rack)),
    );
    let in_one_rack = |pods| {
        let job = job(pods, 2).with(
            "/spec/podSets/0/topologyRequest/required",
            "example.com/rack",
        );
        let status = status(racks.iter().cloned().chain([job]), &[]);
        format!("{} {}", status["reason"], status["message"])
    };
    for (pods, reason, figures) in [
        (3, "PendingEvaluation", "fits"),
        (
            4,
            "WaitingForTopology",
            "the best rack has room for 3 of 4 pods",
        ),
        (
            7,
            "TopologyPlacementFailed",
            "room for 6 of 7 pods even when idle",
        ),
    ] {
        let answer = in_one_rack(pods);
        assert!(
            answer.contains(reason) && answer.contains(figures),
            "{answer}"
        );
    }
}

#[test]
fn nodes_prove_nothing_of_devices_that_come_through_dra() {
    let class =
        object("resource.k8s.io/v1", "DeviceClass", "gpu").with("/spec/extendedResourceName", GPU);
    assert!(finding([job(1, 16)]).starts_with("Never"));
    assert!(finding([job(1, 16), class.clone()]).starts_with("NotChecked"));
    assert!(finding([job(1, 4), class.clone()]).starts_with("NotChecked"));
    assert!(finding([job(1, 1), class.clone()]).starts_with("Fits"));

    let admitted = job(1, 16).admitted("gpus", 0);
    let needing = |resource| pod("train-0").owned_by_job("train").needs(resource, 16);
    assert!(finding([admitted.clone(), needing(GPU)]).starts_with("Never"));
    assert!(finding([admitted.clone(), needing(GPU), class]).starts_with("NotChecked"));
    let implicit = needing("deviceclass.resource.kubernetes.io/gpu");
    assert!(finding([admitted, implicit]).starts_with("NotChecked"));

    let claims = json!([{"name": "gpu", "resourceClaimTemplateName": "one"}]);
    let claiming = status(
        [job(1, 1).with(&format!("{TEMPLATE}/resourceClaims"), claims)],
        &[],
    );
    assert_eq!(
        [&claiming["reason"], &claiming["prediction"]],
        [&json!("Unknown"), &json!(null)]
    );
}
