//! One pod's fit.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    fixtures::{HOST, Place, decode_pod, key, mirror, node, pod, term, verdict},
    support::Build,
};

/// `NODE_FIT_RECORDING` names another folder with a `cluster.json` and an `answers.json`.
#[test]
fn agrees_with_the_recording_of_kube_scheduler() {
    let folder = std::env::var_os("NODE_FIT_RECORDING");
    let folder = folder.map_or("tests/recordings/node-fit".into(), PathBuf::from);
    let read =
        |file| serde_json::from_slice::<Value>(&fs::read(folder.join(file)).unwrap()).unwrap();
    let mirror = mirror(read("cluster.json")["items"].as_array().unwrap());
    let answers = read("answers.json");
    assert_eq!(
        answers.as_array().unwrap().len(),
        mirror.unbound_pods().len()
    );
    for answer in answers.as_array().unwrap() {
        let pod = mirror.pod(&key(answer["pod"].as_str().unwrap())).unwrap();
        let (nodes, message) = verdict(&mirror, pod);
        assert_eq!(
            json!({"pod": answer["pod"], "nodes": nodes, "message": message}),
            *answer
        );
    }
}

fn fit(cluster: &[Value], pod: &Value) -> String {
    mirror(cluster).fit(&decode_pod(pod).profile).to_string()
}

fn requests(pod: &Value) -> String {
    decode_pod(pod).profile.needs.requests.to_string()
}

#[test]
fn gives_manifests_the_api_servers_defaults() {
    let mut bare = node("a", 4, 0);
    bare["status"]
        .as_object_mut()
        .unwrap()
        .remove("allocatable");
    let on_host_network = (pod("p").with("/spec/hostNetwork", true))
        .with("/spec/containers/0/ports/-", json!({"containerPort": 80}));
    let cluster = [bare, pod("web").host_port(80).on("a")];
    assert_eq!(
        fit(&cluster, &pod("p").needs("cpu", 4)),
        "1/1 nodes are available."
    );
    assert_eq!(
        fit(&cluster, &pod("p").needs("cpu", 5)),
        "0/1 nodes are available: 1 Insufficient cpu."
    );
    assert!(fit(&cluster, &on_host_network).contains("free ports"));
}

#[test]
fn knows_a_namespace_by_name_without_its_object() {
    let cluster = [
        node("a", 4, 0),
        pod("db").in_namespace("data").label("app", "db").on("a"),
    ];
    let name = json!({"kubernetes.io/metadata.name": "data"});
    let near_db = term("db", HOST).with("/namespaceSelector/matchLabels", name);
    assert_eq!(
        fit(&cluster, &pod("p").seeks(near_db)),
        "1/1 nodes are available."
    );
}

#[test]
fn a_pod_level_limit_stands_in_only_for_what_no_container_requests() {
    let limits = json!({"cpu": 8, "memory": "1Gi"});
    let pod = pod("p")
        .needs("cpu", 1)
        .with("/spec/resources/limits", limits);
    assert_eq!(requests(&pod), "1 cpu, 1Gi memory, 1 pods");
}

#[test]
fn a_resizing_container_holds_the_larger_amount() {
    let status = json!({"name": "main", "resources": {"requests": {"cpu": 2}}});
    let resized = |cpus| {
        pod("p")
            .needs("cpu", cpus)
            .with("/status/containerStatuses/-", &status)
    };
    assert_eq!(requests(&resized(1)), "2 cpu, 1 pods");
    assert_eq!(requests(&resized(3)), "3 cpu, 1 pods");
    let infeasible = resized(64).condition("PodResizePending", true, "Infeasible", 0);
    assert_eq!(requests(&infeasible), "2 cpu, 1 pods");
}

#[test]
fn absurd_requests_neither_wrap_nor_linger() {
    let huge = |name| pod(name).needs("memory", "99Ei").on("a");
    let finished = |name| huge(name).with("/status/phase", "Failed");
    let small = pod("p").needs("memory", 1);
    let mut cluster = vec![node("a", 4, 0), huge("x"), huge("y"), finished("x")];
    assert!(fit(&cluster, &small).contains("Insufficient memory"));
    cluster.push(finished("y"));
    assert_eq!(
        fit(&cluster, &pod("p").needs("memory", "64Gi")),
        "1/1 nodes are available."
    );
}

#[test]
fn says_when_there_are_no_nodes() {
    assert_eq!(fit(&[], &pod("p")), "no nodes available to schedule pods");
}
