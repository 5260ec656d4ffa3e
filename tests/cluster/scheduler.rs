//! `schedule`, `plan` and `sql` on a real control plane, and fit beside the real kube-scheduler.

#[path = "../placement/fixtures.rs"]
mod fixtures;
#[path = "../placement/generate.rs"]
mod generate;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, routing::post};
use itertools::Itertools;
use serde_json::{Value, json};

use self::{
    fixtures::{Place, mirror, node, pod, verdict},
    generate::Generator,
};
use crate::support::{
    Build, Cluster, Process, User, eventually, eventually_eq, free_port,
    http::block_on,
    objects::{GPU, Location, namespace, object, rule},
};

const NAMESPACE: &str = "queuelens-scheduler";

/// Applies the overlay, and logs in as its ServiceAccount.
fn install(cluster: &Cluster) -> User {
    cluster
        .kubectl(&["apply", "-k", "apiservice/scheduler"])
        .ok();
    let account = cluster.service_account(NAMESPACE, "queuelens-scheduler");
    for right in [["update", "leases/dcm-scheduler"], ["list", "nodes"]] {
        let question = [&["auth", "can-i", "-n", NAMESPACE], &right[..]].concat();
        eventually("the overlay's rights", || {
            account.kubectl(&question).result()
        });
    }
    account
}

/// Runs the overlay's own arguments, and more.
fn schedule(user: &User, flags: &[&str]) -> Process {
    let deployment = include_str!("../../apiservice/scheduler/deployment.yaml");
    let deployment: Value = serde_saphyr::from_str(deployment).unwrap();
    let args = &deployment["spec"]["template"]["spec"]["containers"][0]["args"];
    let args: Vec<String> = serde_json::from_value(args.clone()).unwrap();
    Process::spawn(user.queuelens_command().args(args).args(flags))
}

fn items(cluster: &Cluster, path: &str) -> Vec<Value> {
    cluster.api().get(path).ok()["items"]
        .as_array()
        .unwrap()
        .clone()
}

/// Each bound pod's node.
fn bindings(cluster: &Cluster) -> BTreeMap<String, String> {
    let binding = |pod: &Value| {
        let name = pod["metadata"]["name"].as_str()?;
        Some((
            name.to_owned(),
            pod["spec"]["nodeName"].as_str()?.to_owned(),
        ))
    };
    items(cluster, "/api/v1/pods")
        .iter()
        .filter_map(binding)
        .collect()
}

/// A pod's node, or else its `PodScheduled` reason and message.
fn state(cluster: &Cluster, name: &str) -> String {
    let pod = cluster.get(&pod(name));
    let condition = &pod["status"]["conditions"][0];
    match (
        pod["spec"]["nodeName"].as_str(),
        condition["reason"].as_str(),
    ) {
        (Some(node), _) => node.to_owned(),
        (None, Some(reason)) => format!("{reason}: {}", condition["message"].as_str().unwrap()),
        (None, None) => "untouched".to_owned(),
    }
}

#[test]
fn binds_reports_and_retries_with_the_overlays_rights() {
    let cluster = Cluster::start();
    let account = install(&cluster);
    let gate = json!([{"name": "example.com/gate"}]);
    cluster.create_all([
        node("a", 4, 2),
        pod("first").needs(GPU, 2),
        pod("second").needs(GPU, 2),
        pod("wide").needs("cpu", 16),
        pod("stateful").claims("data"),
        pod("gated").with("/spec/schedulingGates", gate),
        pod("theirs").with("/spec/schedulerName", "default-scheduler"),
    ]);
    let scheduler = schedule(&account, &[]);
    let becomes = |pod, expected: &str| eventually_eq(pod, expected, || state(&cluster, pod));
    becomes("first", "a");
    becomes(
        "second",
        "Unschedulable: 0/1 nodes are available: 1 Insufficient nvidia.com/gpu.",
    );
    becomes(
        "wide",
        "Unschedulable: 0/1 nodes are available: 1 Insufficient cpu.",
    );
    becomes(
        "stateful",
        "Unschedulable: Its volumes cannot be checked, so it needs another scheduler.",
    );
    eventually("events", || {
        let events = items(&cluster, "/api/v1/namespaces/default/events");
        let has = |pod: &str, reason: &str| {
            events
                .iter()
                .any(|event| event["involvedObject"]["name"] == pod && event["reason"] == reason)
        };
        has("first", "Scheduled") && has("second", "FailedScheduling")
    });
    assert!(state(&cluster, "gated").starts_with("SchedulingGated"));

    cluster.patch(&pod("gated"), &json!({"spec": {"schedulingGates": null}}));
    becomes("gated", "a");
    cluster.patch_status(&pod("first"), &json!({"phase": "Succeeded"}));
    becomes("second", "a");
    cluster.create(&node("b", 16, 0));
    becomes("wide", "b");
    assert_eq!(state(&cluster, "theirs"), "untouched");

    scheduler.signal("TERM");
    scheduler.wait().ok();
    let lease = object("coordination.k8s.io/v1", "Lease", "dcm-scheduler").in_namespace(NAMESPACE);
    assert_eq!(cluster.get(&lease)["spec"]["holderIdentity"], Value::Null);
}

#[test]
fn a_refused_binding_gives_its_room_back_and_is_tried_again() {
    let cluster = Cluster::start();
    let api = "admissionregistration.k8s.io/v1";
    let bindings = rule("", &["pods/binding"], &[])
        .with("/operations", ["CREATE"])
        .with("/apiVersions", ["v1"]);
    let policy = object(api, "ValidatingAdmissionPolicy", "refuse")
        .with("/spec/matchConstraints/resourceRules/-", bindings)
        .with(
            "/spec/validations/-/expression",
            "object.metadata.name != 'refused'",
        );
    let enforcement = object(api, "ValidatingAdmissionPolicyBinding", "refuse").with(
        "/spec",
        json!({"policyName": "refuse", "validationActions": ["Deny"]}),
    );
    cluster.create_all([
        namespace(NAMESPACE),
        policy,
        enforcement.clone(),
        node("a", 4, 1),
        pod("refused").needs(GPU, 1),
    ]);
    eventually("the policy", || {
        let binding = object("v1", "Binding", "refused").with("/target/name", "a");
        let path = "/api/v1/namespaces/default/pods/refused/binding?dryRun=All";
        cluster.api().post(path, &binding).status == 422
    });

    let _scheduler = schedule(&cluster.admin, &[]);
    let reason = "SchedulerError: Binding to a failed";
    eventually("the failure", || {
        state(&cluster, "refused").starts_with(reason)
    });
    cluster.create(&pod("next").needs(GPU, 1));
    eventually_eq("the next pod", "a", || state(&cluster, "next"));
    cluster.delete(&enforcement);
    cluster.create(&node("b", 4, 1));
    eventually_eq("the refused pod", "b", || state(&cluster, "refused"));
}

#[test]
fn killed_mid_batch_it_binds_no_pod_twice_and_overcommits_no_node() {
    let nodes = (0..50).map(|index| node(&format!("node-{index}"), 64, 4));
    let pods = (0..260).map(|index| pod(&format!("pod-{index}")).needs(GPU, 1));
    let cluster = Cluster::builder().seed(nodes.chain(pods)).start();
    let account = install(&cluster);
    let mut first = schedule(&account, &["--qps=10"]);
    first.until("the first bindings", |_| bindings(&cluster).len() >= 10);
    let mut standby = schedule(&account, &[]);
    standby.until("a standby", |process| {
        process.stderr().contains("waiting for the Lease")
    });
    assert!(!standby.stderr().contains("holding"));
    drop(first);
    let before = bindings(&cluster);
    assert!(before.len() < 200, "the batch was over before the kill");

    standby.until("the rest", |_| bindings(&cluster).len() >= 200);
    standby.until("a reason for every other pod", |_| {
        let pods = items(&cluster, "/api/v1/pods");
        pods.iter()
            .all(|pod| pod["status"]["conditions"].is_array())
    });
    let after = bindings(&cluster);
    assert!(before.iter().all(|(pod, node)| after[pod] == *node));
    assert_eq!(after.values().counts().into_values().collect_vec(), [4; 50]);
    // A second binding of a pod would have been refused, and logged.
    assert!(
        !standby.stderr().contains("binding failed"),
        "{}",
        standby.stderr()
    );
}

#[test]
fn a_paused_leader_binds_nothing_once_it_has_been_replaced() {
    let pods = (0..100).map(|index| pod(&format!("pod-{index}")).needs(GPU, 1));
    let cluster = Cluster::builder()
        .seed(pods)
        .seed([node("a", 4, 80), namespace(NAMESPACE)])
        .start();
    let mut first = schedule(&cluster.admin, &["--qps=2"]);
    first.until("a binding", |_| !bindings(&cluster).is_empty());
    first.signal("STOP");
    // The successor fills the node with other pods than the first has chosen.
    let urgent = object("scheduling.k8s.io/v1", "PriorityClass", "urgent").with("/value", 9);
    cluster.create(&urgent);
    for index in 0..80 {
        let pod = pod(&format!("urgent-{index}")).needs(GPU, 1);
        cluster.create(&pod.with("/spec/priorityClassName", "urgent"));
    }
    let mut second = schedule(&cluster.admin, &[]);
    second.until("a full node", |_| bindings(&cluster).len() >= 80);
    first.signal("CONT");
    assert!(first.wait().failure().contains("lost the Lease"));
    assert_eq!(bindings(&cluster).len(), 80);
}

#[test]
fn sql_and_plan_need_rights_only_to_what_they_read() {
    let cluster = Cluster::start();
    cluster.create_all([node("a", 4, 2).label("pool", "gpu"), pod("p").needs(GPU, 1)]);
    let alice = cluster.tenant("alice");
    cluster.grant(alice, None, &[rule("", &["nodes"], &["list"])]);
    let pools = "select label_value from node_labels where label_key = 'pool'";
    assert_eq!(
        alice.queuelens(&["sql", "-o", "csv", pools]).ok(),
        "label_value\ngpu\n"
    );
    for command in [&["sql", "select * from node_info"][..], &["plan"]] {
        let refused = alice.queuelens(command);
        assert_eq!(refused.status.code(), Some(4), "{refused:?}");
    }
    assert!(
        alice
            .queuelens(&["schedule"])
            .failure()
            .contains("cannot take the Lease")
    );
    let nowhere = cluster
        .admin
        .queuelens(&["schedule", "--lease-namespace=nowhere"])
        .failure();
    assert!(
        nowhere.contains("its namespace does not exist"),
        "{nowhere}"
    );

    cluster.grant(alice, None, &[rule("", &["pods", "namespaces"], &["list"])]);
    let plan = alice.queuelens(&["plan", "-o", "json"]).json();
    assert_eq!(plan["placed"], json!([{"pod": "default/p", "node": "a"}]));
    assert_eq!(state(&cluster, "p"), "untouched");
    let export = alice.queuelens(&["sql", "--export", &cluster.files.join("all.db")]);
    assert!(
        export
            .stderr
            .contains("the tables about services are empty"),
        "{export:?}"
    );
    export.ok();
}

type Offers = Arc<Mutex<BTreeMap<String, Vec<String>>>>;

/// Serves a filter extender that notes each pod's feasible nodes, then turns them all down.
fn extender(offers: Offers) -> u16 {
    let filter = async move |Json(request): Json<Value>| {
        let nodes: Vec<String> = serde_json::from_value(request["NodeNames"].clone()).unwrap();
        let failed: BTreeMap<_, _> = nodes.iter().map(|node| (node, "fit")).collect();
        let reply = json!({"NodeNames": [], "FailedAndUnresolvableNodes": failed});
        let pod = request["Pod"]["metadata"]["name"]
            .as_str()
            .unwrap()
            .to_owned();
        offers
            .lock()
            .unwrap()
            .insert(pod, nodes.into_iter().sorted().collect());
        Json(reply)
    };
    let port = free_port();
    block_on(async move {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
            .await
            .unwrap();
        tokio::spawn(
            axum::serve(listener, Router::new().route("/filter", post(filter))).into_future(),
        );
    });
    port
}

/// Seeding is quick, but only a create turns `matchLabelKeys` into a selector.
fn cluster_of(manifests: &[Value]) -> Cluster {
    let (created, seeded): (Vec<_>, Vec<_>) = manifests
        .iter()
        .cloned()
        .partition(|manifest| manifest.to_string().contains("atchLabelKeys"));
    let cluster = Cluster::builder().seed(seeded).start();
    for pod in created {
        cluster.create(&pod.clone().priority(0));
        if pod["metadata"]["deletionTimestamp"].is_string() {
            cluster
                .api()
                .send("DELETE", &Location::of(&pod).path(), "")
                .unwrap()
                .ok();
        }
    }
    cluster
}

/// `FIT_SEED` chooses another random cluster.
#[test]
fn fit_agrees_with_kube_scheduler() {
    let seed = std::env::var("FIT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let manifests = Generator::new(seed, 24).cluster(40, 400);
    let cluster = cluster_of(&manifests);
    let offers = Offers::default();
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": cluster.admin.kubeconfig, "qps": 1000, "burst": 1000},
        "percentageOfNodesToScore": 100,
        "profiles": [{
            "schedulerName": "dcm-scheduler",
            "plugins": {"postFilter": {"disabled": [{"name": "*"}]}},
        }],
        "extenders": [{
            "urlPrefix": format!("http://127.0.0.1:{}", extender(Arc::clone(&offers))),
            "filterVerb": "filter",
            "nodeCacheCapable": true,
        }],
    });
    let config = cluster.files.write("scheduler.json", config.to_string());
    let mut scheduler = cluster.scheduler(&["--config", &config]);
    let messages = scheduler.until("a verdict on every pod", |_| {
        let pods = items(&cluster, "/api/v1/pods?fieldSelector=spec.nodeName%3D");
        let message = |pod: &Value| {
            let message = pod["status"]["conditions"][0]["message"].as_str()?;
            Some((
                pod["metadata"]["name"].as_str()?.to_owned(),
                message.to_owned(),
            ))
        };
        pods.iter().map(message).collect::<Option<BTreeMap<_, _>>>()
    });

    let (mirror, offers) = (mirror(&manifests), offers.lock().unwrap());
    let disagreements = mirror.unbound_pods().filter_map(|pod| {
        let name = pod.meta.name.as_str();
        let theirs = (
            offers.get(name).cloned().unwrap_or_default(),
            messages[name].clone(),
        );
        let ours = verdict(&mirror, pod);
        let manifest = manifests
            .iter()
            .find(|pod| pod["metadata"]["name"] == name)
            .unwrap();
        (ours != theirs).then(|| format!("{manifest}\n  ours: {ours:?}\ntheirs: {theirs:?}"))
    });
    let disagreements = disagreements.collect_vec();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    assert!(
        offers.len() > 100,
        "only {} pods fit anywhere",
        offers.len()
    );
}
