//! What the server finds when it starts, and what it says until it has found it.

use serde_json::{Value, json};

use crate::fixtures::{
    Queue, as_master, assert_contains, audited, delegate_account, grant_reading, requests_by,
    uninstalled,
};
use crate::support::objects::*;
use crate::support::{Cluster, Crds, Server, eventually, eventually_eq, run};

#[test]
fn answers_are_503_or_complete_from_the_first_request() {
    const PENDING: usize = 3_000;
    let jobs = (0..PENDING).map(|index| workload("a", &format!("job-{index}"), "main"));
    let queues = [
        namespace("a"),
        cluster_queue("gpus", 0),
        local_queue("a", "main", "gpus"),
    ];
    let cluster = Cluster::builder().seed(queues).seed(jobs).start();
    let server = Server::starting(&cluster, &cluster.admin, &[]);
    let http = as_master(&cluster, &server);

    let path = format!("{}?limit=100000", cluster_queue_page("gpus"));
    let first = eventually("an answer other than 503", || {
        Some(http.get(&path)).filter(|response| response.status != 503)
    });
    assert_eq!(names(&first.ok()).len(), PENDING);
    assert!(server.http.is_ok("/readyz"));
}

#[test]
fn missing_rights_are_named_and_can_be_granted_later() {
    let queue = Queue::new(uninstalled(), "rights");
    queue.add(&["a", "b"]);
    let account = delegate_account(queue.cluster, "rights");
    let server = Server::starting(queue.cluster, &account, &[]);
    let http = as_master(queue.cluster, &server);

    let fix = "grant list and watch on";
    let refusal = eventually("the cause to be known", || {
        Some(http.get(&cluster_queue_page("rights")))
            .filter(|response| response.text().contains(fix))
    });
    assert_eq!(refusal.status, 503);
    assert_eq!(
        http.get(&format!("/apis/{LENS}/pendingworkloads")).status,
        503
    );
    assert_contains(&server.process.stderr(), fix);
    assert!(server.http.is_ok("/livez"));
    assert!(!server.http.is_ok("/readyz"));

    grant_reading(queue.cluster, &account);
    let _server = server.ready();
    assert_eq!(queue.served_by(&http), ["a", "b"]);
}

#[test]
fn trainers_kinds_are_read_only_once_they_are_granted() {
    let cluster = audited(Crds::V1beta2);
    crate::webhooks::install_crds(&cluster);
    let account = delegate_account(&cluster, "base");
    let reads = |group| rule(group, &["*"], &["list", "watch"]);
    let base = [
        KUEUE_GROUP,
        "",
        "apps",
        "node.k8s.io",
        "resource.k8s.io",
        "scheduling.k8s.io",
    ];
    cluster.grant(&account, None, &base.map(reads));
    let server = Server::starting(&cluster, &account, &[]).ready();
    let count = |pointer, value: Value| {
        let requests = requests_by(&cluster, "base");
        let matches = |event: &&Value| event.pointer(pointer) == Some(&value);
        requests.iter().filter(matches).count()
    };

    let asked_about = "/requestObject/spec/resourceAttributes/resource";
    eventually("it to ask again", || {
        count(asked_about, json!("jobsets")) > 2
    });
    assert!(!server.process.stderr().contains("grant list and watch"));

    cluster.grant(&account, None, &[reads("trainer.kubeflow.org")]);
    for runtimes in ["trainingruntimes", "clustertrainingruntimes"] {
        eventually(runtimes, || {
            count("/objectRef/resource", json!(runtimes)) > 0
        });
    }
    assert_eq!(count("/responseStatus/code", json!(403)), 0);
}

#[test]
fn a_server_that_cannot_learn_whom_to_trust_names_the_role_and_exits() {
    let account = uninstalled().service_account("default", "powerless");
    let message = run(&mut Server::command(uninstalled(), &account)).failure();
    assert_contains(&message, "extension-apiserver-authentication-reader");
}

#[test]
fn kueue_may_be_installed_after_the_server_and_removed_before_it() {
    let cluster = Cluster::builder().crds(Crds::Absent).start();
    let server = Server::on(&cluster, &[]);
    server.register(&cluster);
    let is_listed = |resources: String| resources.contains("pendingworkloads");
    eventually("discovery", || {
        cluster
            .kubectl(&["api-resources"])
            .result()
            .is_ok_and(is_listed)
    });
    let page = || cluster.api().get(&cluster_queue_page("late"));
    assert_contains(&page().text(), "Kueue is not installed");

    Crds::Default.install(&cluster);
    let queue = Queue::new(&cluster, "late");
    queue.add(&["a", "b"]);
    queue.expect(&["a", "b"]);

    cluster.kubectl(&["delete", "crd", "--all"]).ok();
    eventually("the removal to be seen", || {
        page().text().contains("Kueue is not installed")
    });
    assert!(server.http.is_ok("/readyz"));
}

#[test]
fn v1beta1_is_read_where_it_is_stored() {
    let old = |object: Value| object.with("/apiVersion", format!("{KUEUE_GROUP}/v1beta1"));
    let cluster = Cluster::builder().crds(Crds::V1beta1).start();
    cluster.create(&namespace("a"));
    let objects = [
        flavor(FLAVOR),
        cluster_queue("lender", 8).with("/spec/cohort", "shared"),
        cluster_queue("borrower", 0).with("/spec/cohort", "shared"),
        local_queue("a", "main", "borrower"),
        workload("a", "first", "main").gpus(8),
    ];
    cluster.create_all(objects.map(old));
    let server = Server::on(&cluster, &[]);
    let http = server.as_user(&cluster.admin);

    cluster.create(&old(workload("a", "second", "main").priority(-1)));
    eventually_eq("the order", ["first", "second"], || {
        names(&http.get(&cluster_queue_page("borrower")).ok())
    });
    // It fits only by borrowing, through the field that v1beta2 renamed.
    let first = http.get(&format!("/apis/{LENS}/namespaces/a/pendingworkloads/first"));
    assert_eq!(first.ok()["status"]["reason"], "PendingEvaluation");
    assert_contains(&server.process.stderr(), "/v1beta1/workloads");
}

#[test]
fn kueues_settings_come_from_its_config_map_and_deployment() {
    let job = |name, created| workload("a", name, "main").created(created);
    let cluster = Cluster::builder()
        .seed([
            namespace("a"),
            namespace("kueue-system"),
            cluster_queue("gpus", 0),
        ])
        .seed([
            local_queue("a", "main", "gpus"),
            job("evicted", 1).condition("Evicted", true, "PodsReadyTimeout", 9),
            job("plain", 2),
            job("boosted", 3).annotation("kueue.x-k8s.io/priority-boost", "10"),
        ])
        .start();
    let order = |server: &Server| {
        let page = server
            .as_user(&cluster.admin)
            .get(&cluster_queue_page("gpus"));
        names(&page.ok())
    };
    let running = Server::on(&cluster, &[]);
    assert_eq!(order(&running), ["plain", "boosted", "evicted"]);

    cluster.create(&kueue_config_map(&json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "waitForPodsReady": {"timeout": "5m", "requeuingStrategy": {"timestamp": "Creation"}},
    })));
    eventually_eq(
        "the ConfigMap to apply",
        ["evicted", "plain", "boosted"],
        || order(&running),
    );
    cluster.create(&kueue_deployment("--feature-gates=PriorityBoost=true"));
    eventually_eq("the gate to apply", ["boosted", "evicted", "plain"], || {
        order(&running)
    });

    let restarted = Server::on(&cluster, &[]);
    assert_eq!(order(&restarted), ["boosted", "evicted", "plain"]);
    let log = restarted.process.stderr();
    assert_contains(&log, "kueue-system/kueue-manager-config");
    assert_contains(&log, "PriorityBoost=true");

    let overridden = Server::on(&cluster, &["--kueue-feature-gates=PriorityBoost=false"]);
    assert_eq!(order(&overridden), ["evicted", "plain", "boosted"]);
}

fn kueue_deployment(flag: &str) -> Value {
    let labels = json!({"control-plane": "controller-manager"});
    let container = json!({"name": "manager", "image": "example.com/kueue", "args": [flag]});
    object("apps/v1", "Deployment", "kueue-controller-manager")
        .in_namespace("kueue-system")
        .with("/spec/selector/matchLabels", &labels)
        .with("/spec/template/metadata/labels", &labels)
        .with("/spec/template/spec/containers", [container])
}
