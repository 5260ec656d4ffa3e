//! The commands, through an installed server and without one.

use serde_json::Value;

use crate::fixtures::{Queue, assert_contains, column, installed, requests_by, uninstalled};
use crate::support::objects::*;
use crate::support::{Cluster, Output, Process, User, eventually, eventually_eq};

/// `first` and `job-train` wait behind a job of another namespace.
fn scene<'a>(cluster: &'a Cluster, name: &'a str) -> Queue<'a> {
    let queue = Queue::new(cluster, name);
    let foreign = format!("{name}-secret");
    queue.connect(&foreign);
    cluster.create_all([
        workload(&foreign, "secret-job", "main").priority(2).gpus(4),
        queue.job("first").priority(1).label("size", "small"),
        queue.job("job-train").gpus(2).owned_by_job("train"),
    ]);
    eventually_eq("the jobs to be known", ["first", "job-train"], || {
        names(&queuelens(&cluster.admin, &queue, "list -o json").json())
    });
    queue
}

fn queuelens(user: &User, queue: &Queue, arguments: &str) -> Output {
    start(user, queue, arguments).wait()
}

fn start(user: &User, queue: &Queue, arguments: &str) -> Process {
    let mut command = user.queuelens_command();
    Process::spawn(command.args(arguments.split(' ')).args(["-n", queue.name]))
}

fn status_of_train(user: &User, queue: &Queue) -> Value {
    queuelens(user, queue, "why job/train -o json").json()["status"].take()
}

fn an_admin_gets_everything(cluster: &Cluster) {
    let queue = scene(cluster, "cli-admin");
    let cli = |arguments| queuelens(&cluster.admin, &queue, arguments);

    assert_eq!(column(&cli("list").ok(), "NAME"), ["first", "job-train"]);
    assert_eq!(column(&cli("list -l size=small").ok(), "NAME"), ["first"]);
    assert_contains(
        &cluster.admin.queuelens(&["list", "-A"]).ok(),
        "cli-admin-secret",
    );
    assert_contains(&cluster.admin.queuelens(&["queues"]).ok(), "cli-admin");

    let status = status_of_train(&cluster.admin, &queue);
    assert_eq!(status["positionInClusterQueue"], 2);
    assert_eq!(status["ahead"][GPU], "5");
    assert_eq!(status["reason"], "WaitingForQuota");
    for story in [cli("why job/train"), cli("why job-train")].map(Output::ok) {
        assert_contains(&story, "needs 2 nvidia.com/gpu in flavor h100");
        assert!(!story.contains('\x1b'), "colour in a pipe: {story:?}");
    }
    assert_contains(&cli("why job/absent").failure(), "absent");
}

#[test]
fn an_admin_gets_everything_from_the_server() {
    an_admin_gets_everything(installed());
}

#[test]
fn an_admin_gets_everything_without_the_server() {
    an_admin_gets_everything(uninstalled());
}

#[test]
fn a_tenant_gets_true_positions_from_the_server() {
    let queue = scene(installed(), "cli-tenant");
    let tenant = queue.tenant();

    let table = queuelens(&tenant, &queue, "list").ok();
    assert_eq!(column(&table, "NAME"), ["first", "job-train"]);
    assert_contains(&queuelens(&tenant, &queue, "queues").ok(), "main");
    let status = status_of_train(&tenant, &queue);
    assert_eq!(status["positionInClusterQueue"], 2);
    assert_eq!(status["reason"], "WaitingForQuota");

    let refusal = tenant
        .queuelens(&["list", "-n", "cli-tenant-secret"])
        .failure();
    assert_contains(&refusal, "forbidden");
    let requests = requests_by(queue.cluster, "cli-tenant");
    let groups = Vec::from_iter(requests.iter().map(|event| &event["objectRef"]["apiGroup"]));
    assert!(
        !groups.contains(&&KUEUE_GROUP.into()),
        "it read Kueue's objects itself"
    );
}

#[test]
fn a_tenant_without_the_server_gets_what_their_namespace_can_tell() {
    let queue = scene(uninstalled(), "cli-tenant");
    let tenant = queue.tenant();

    let table = queuelens(&tenant, &queue, "list").ok();
    assert_eq!(column(&table, "NAME"), ["first", "job-train"]);
    assert_contains(&queuelens(&tenant, &queue, "queues").ok(), "main");

    // They cannot see what is ahead, so any position in the ClusterQueue would be a guess.
    let status = status_of_train(&tenant, &queue);
    assert_eq!(status["positionInLocalQueue"], 1);
    assert_eq!(status["positionInClusterQueue"], Value::Null);
    let story = queuelens(&tenant, &queue, "why job/train").ok();
    assert_contains(&story, "other namespaces' workloads may be ahead");

    let refusal = tenant
        .queuelens(&["list", "-n", "cli-tenant-secret"])
        .failure();
    assert_contains(&refusal, "forbidden");
}

fn watches_follow_a_job_until_it_starts(cluster: &Cluster) {
    let queue = scene(cluster, "cli-watch");
    let list = start(&cluster.admin, &queue, "list --watch");
    let why = start(&cluster.admin, &queue, "why job/train --watch");
    eventually("the list", || list.stdout().contains("job-train"));
    eventually("the story", || {
        why.stdout().contains("2 workloads (5 GPUs)")
    });

    cluster.create(&queue.job("urgent").priority(9));
    eventually("the arrival", || list.stdout().contains("urgent"));
    eventually("the move", || why.stdout().contains("3 workloads (6 GPUs)"));

    queue.run("job-train", "train");
    why.wait().ok();
}

#[test]
fn watches_follow_a_job_through_the_server() {
    watches_follow_a_job_until_it_starts(installed());
}

#[test]
fn watches_follow_a_job_without_the_server() {
    watches_follow_a_job_until_it_starts(uninstalled());
}

fn scripts_learn_how_a_wait_ended(cluster: &Cluster) {
    let queue = scene(cluster, "cli-wait");
    cluster.create_all([queue.job("huge").gpus(9), queue.job("doomed")]);
    let start = |arguments| start(&cluster.admin, &queue, arguments);
    eventually("the jobs to be known", || {
        start("why doomed").wait().result()
    });
    let waits = [
        "wait job/train",
        "wait huge",
        "wait first --timeout=2s",
        "wait doomed",
    ];
    let [started, never, timed_out, deleted] = waits.map(start);
    let watch = start("why doomed --watch -o json");
    eventually("the story", || watch.stdout().contains("doomed"));
    // By now the others have found their jobs too.
    assert_eq!(never.wait().status.code(), Some(6));
    assert_eq!(timed_out.wait().status.code(), Some(7));

    queue.delete("doomed");
    for process in [deleted, watch] {
        let output = process.wait();
        assert_eq!(output.status.code(), Some(5), "{}", output.stderr);
    }
    queue.run("job-train", "train");
    assert_contains(&started.wait().ok(), "job/train has started");
}

#[test]
fn scripts_learn_how_a_wait_ended_through_the_server() {
    scripts_learn_how_a_wait_ended(installed());
}

#[test]
fn scripts_learn_how_a_wait_ended_without_the_server() {
    scripts_learn_how_a_wait_ended(uninstalled());
}

#[test]
fn a_tenant_is_told_what_they_may_not_read_and_offered_only_their_own_names() {
    let queue = scene(installed(), "cli-names");
    let tenant = queue.cluster.service_account(queue.name, "narrow");
    let reads = rule(
        LENS_GROUP,
        &["pendingworkloads", "localqueuesummaries"],
        &["get", "list"],
    );
    queue.cluster.grant(&tenant, Some(queue.name), &[reads]);
    let cli = |arguments| queuelens(&tenant, &queue, arguments);

    let error = cli("why job/trian").failure();
    assert_contains(&error, "you may not read jobs or Workloads");
    assert_contains(&error, "did you mean job/train?");
    let error = cli("why secret-jo").failure();
    assert!(!error.contains("secret-job"), "{error}");
    assert_contains(
        &cli("list -c cli-name").failure(),
        "did you mean cli-names?",
    );
    assert_contains(
        &tenant.queuelens(&["why", "cli-names/train"]).ok(),
        "WaitingForQuota",
    );

    queue.run("job-train", "train");
    eventually_eq("the start", "RunningWorkload", || {
        let output = cli("why job/train -o json").result();
        output.map_or(Value::Null, |json| {
            serde_json::from_str::<Value>(&json).unwrap()["kind"].take()
        })
    });
}

#[test]
fn why_reads_a_pod_group_and_its_events_from_the_cluster() {
    let queue = Queue::new(installed(), "cli-group");
    let container = serde_json::json!({"name": "main", "image": "example.com/train"});
    let pod = object("v1", "Pod", "cli-ring-0")
        .in_namespace(queue.name)
        .label("kueue.x-k8s.io/queue-name", "main")
        .label("kueue.x-k8s.io/managed", "true")
        .label("kueue.x-k8s.io/pod-group-name", "cli-ring")
        .annotation("kueue.x-k8s.io/pod-group-total-count", "2")
        .with("/spec/containers", [container]);
    let stored = queue.cluster.create(&pod);
    let event = object("v1", "Event", "complaint")
        .in_namespace(queue.name)
        .with("/involvedObject", &stored["metadata"])
        .with("/involvedObject/kind", "Pod")
        .with("/type", "Warning")
        .with("/message", "too few pods");
    queue.cluster.create(&event);

    for arguments in [
        ["cli-ring", "-A"],
        ["cli-ring-0", "-A"],
        ["pod/cli-ring-0", "-ncli-group"],
    ] {
        let story = queue
            .cluster
            .admin
            .queuelens(&[&["why"], &arguments[..]].concat())
            .ok();
        assert_contains(&story, "only 1 of the 2 pods");
        assert_contains(&story, "too few pods");
    }
}
