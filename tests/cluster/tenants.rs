//! What someone with rights to one namespace can and cannot learn.

use serde_json::json;

use crate::fixtures::{Queue, assert_contains, column, installed};
use crate::support::objects::*;
use crate::support::{Process, eventually};

/// A StrictFIFO queue in which `mine` waits behind another namespace's job. Every name over there
/// contains `secret`.
fn behind_a_stranger(name: &str) -> (Queue<'_>, String) {
    let queue = Queue::new(installed(), name);
    let foreign = format!("{name}-secret");
    let strict = json!({"spec": {"queueingStrategy": "StrictFIFO"}});
    queue.cluster.patch(&cluster_queue(name, 8), &strict);
    queue.connect(&foreign);
    let stranger = |name| workload(&foreign, name, "main").owned_by_job("secret-owner");
    queue.cluster.create_all([
        stranger("secret-holder").admitted(name, 0),
        stranger("secret-head").priority(1).gpus(4),
        queue.job("mine"),
    ]);
    queue.expect(&["secret-head", "mine"]);
    (queue, foreign)
}

#[test]
fn a_tenant_sees_true_positions_and_no_foreign_name() {
    let (queue, _) = behind_a_stranger("private");
    let tenant = queue.tenant();
    let kubectl = |arguments: &[&str]| tenant.kubectl(&[&["-n", "private"], arguments].concat());

    assert_eq!(column(&kubectl(&["get", "pw"]).ok(), "NAME"), ["mine"]);
    let status = eventually("the strategy to be seen", || {
        let status = kubectl(&["get", "pw", "mine", "-o", "json"]).json()["status"].take();
        (status["reason"] == "BlockedByHead").then_some(status)
    });
    assert_eq!(status["positionInClusterQueue"], 1);
    assert_eq!(status["positionInLocalQueue"], 0);
    assert_eq!(status["ahead"][GPU], "4");

    let mut watch = tenant.kubectl_command();
    let watch = Process::spawn(watch.args(["-n", "private", "get", "pw", "-w", "-o", "yaml"]));
    eventually("the watch to print", || {
        watch.stdout().contains("name: mine")
    });
    let everything = [
        status.to_string(),
        watch.stdout(),
        kubectl(&["get", "pw,localqueuesummaries", "-o", "yaml"]).ok(),
        kubectl(&["get", "localqueuesummary", "main", "-o", "yaml"]).ok(),
        kubectl(&["get", "pw", "-o", "wide"]).ok(),
        tenant.queuelens(&["why", "mine", "-n", "private"]).ok(),
    ];
    for text in everything {
        assert!(!text.contains("secret"), "{text}");
    }
}

#[test]
fn a_tenant_is_refused_other_namespaces() {
    let (queue, foreign) = behind_a_stranger("refused");
    let tenant = queue.tenant();
    for arguments in [
        &["pw", "-n", &foreign][..],
        &["pw", "secret-head", "-n", &foreign],
        &["pw", "-A"],
        &["localqueuesummaries", "-n", &foreign],
        &["clusterqueuesummaries"],
    ] {
        let refusal = tenant.kubectl(&[&["get"], arguments].concat()).failure();
        assert_contains(&refusal, "(Forbidden)");
    }
    let watch = format!("/apis/{LENS}/namespaces/{foreign}/pendingworkloads?watch=true");
    assert_eq!(tenant.api.get(&watch).status, 403);
}

#[test]
fn a_summary_names_holders_only_to_those_who_may_list_them() {
    let (queue, _) = behind_a_stranger("holders");
    let tenant = queue.tenant();
    let summaries = rule(LENS_GROUP, &["clusterqueuesummaries"], &["get"]);
    queue.cluster.grant(&tenant, None, &[summaries]);
    let arguments = ["get", "clusterqueuesummary", "holders", "-o", "json"];

    assert_contains(&queue.cluster.kubectl(&arguments).ok(), "secret-holder");

    let summary = tenant.kubectl(&arguments).json();
    assert_eq!(summary["status"]["reservingWorkloads"], 2);
    assert!(!summary.to_string().contains("secret"), "{summary}");
}
