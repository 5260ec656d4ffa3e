//! The `queuelens.dev` group with plain kubectl.

use std::thread;

use itertools::Itertools;
use serde_json::json;

use crate::fixtures::{Queue, assert_contains, column, installed, requests_by};
use crate::support::objects::*;
use crate::support::{Output, Process, eventually, eventually_eq};

impl Queue<'_> {
    /// kubectl, as the admin, in this queue's namespace.
    fn kubectl(&self, arguments: &str) -> Output {
        self.start_kubectl(arguments).wait()
    }

    fn start_kubectl(&self, arguments: &str) -> Process {
        let mut command = self.cluster.admin.kubectl_command();
        Process::spawn(command.args(["-n", self.name]).args(arguments.split(' ')))
    }
}

#[test]
fn get_lists_in_queue_order_with_reasons() {
    let queue = Queue::new(installed(), "get");
    queue.add(&["zebra", "ant"]);
    let lost = workload("get", "lost", "typo");
    let huge = queue.job("huge").gpus(64).priority(-9);
    queue.cluster.create_all([lost, huge]);
    queue.expect(&["zebra", "ant", "huge"]);

    let table = queue.kubectl("get pw").ok();
    assert_eq!(column(&table, "NAME"), ["zebra", "ant", "huge", "lost"]);
    let reasons = [
        "WaitingForQuota",
        "WaitingForQuota",
        "ExceedsMaxQuota",
        "Misconfigured",
    ];
    assert_eq!(column(&table, "REASON"), reasons);
    assert!(!table.contains("needs 1 nvidia.com/gpu"), "{table}");

    let wide = queue.kubectl("get pw -o wide").ok();
    assert_contains(&wide, "needs 1 nvidia.com/gpu in flavor h100");
    assert_contains(&wide, "LocalQueue typo does not exist");

    let status = &queue.kubectl("get pendingworkload ant -o json").json()["status"];
    assert_eq!(status["positionInClusterQueue"], 1);
    assert_eq!(status["pendingInClusterQueue"], 3);
    assert_eq!(status["ahead"][GPU], "1");
    assert_eq!(status["flavors"][0]["name"], FLAVOR);

    assert_contains(&queue.kubectl("get pw running").failure(), "(NotFound)");
    assert_contains(&queue.kubectl("describe pw ant").ok(), "WaitingForQuota");
}

#[test]
fn get_summarizes_queues() {
    let queue = Queue::new(installed(), "summaries");
    queue.add(&["a", "b"]);
    queue.expect(&["a", "b"]);

    for summary in ["clusterqueuesummary summaries", "localqueuesummary main"] {
        let table = queue.kubectl(&format!("get {summary}")).ok();
        assert_eq!(column(&table, "PENDING"), ["2"]);
        let status = &queue.kubectl(&format!("get {summary} -o json")).json()["status"];
        assert_eq!(status["reasons"], json!({"WaitingForQuota": 2}));
        assert_eq!(status["demand"][GPU], "2");
    }
}

#[test]
fn an_empty_namespace_is_no_error() {
    let output = installed().kubectl(&["get", "pw", "-n", "kube-public"]);
    assert_contains(&output.stderr, "No resources found");
    assert_eq!(output.ok(), "");
}

#[test]
fn selectors_filter_on_the_server() {
    let queue = Queue::new(installed(), "select");
    queue.connect("select-b");
    queue.cluster.create_all([
        workload("select-b", "first", "main")
            .priority(3)
            .label("select", "red"),
        queue
            .job("second")
            .priority(2)
            .label("select", "blue")
            .owned_by_job("train"),
        queue
            .job("third")
            .priority(1)
            .label("select", "red")
            .gpus(64),
    ]);
    queue.expect(&["first", "second", "third"]);

    for (arguments, expected) in [
        ("-A -l select", &["first", "second", "third"][..]),
        ("-A -l select=red", &["first", "third"]),
        ("-l select!=red", &["second"]),
        ("--field-selector metadata.name=third", &["third"]),
        ("--field-selector status.reason=ExceedsMaxQuota", &["third"]),
        ("--field-selector status.owner.name=train", &["second"]),
        (
            "--field-selector status.localQueueName=main",
            &["second", "third"],
        ),
        (
            "-A --field-selector status.clusterQueueName=select",
            &["first", "second", "third"],
        ),
    ] {
        let table = queue.kubectl(&format!("get pw {arguments}")).ok();
        assert_eq!(column(&table, "NAME"), expected, "{arguments}");
    }
    let everywhere = queue.kubectl("get pw -A -l select=red").ok();
    assert_eq!(column(&everywhere, "NAMESPACE"), ["select-b", "select"]);

    let unknown = queue.kubectl("get pw --field-selector spec.colour=red");
    assert_contains(&unknown.failure(), "spec.colour");
}

#[test]
fn chunks_neither_repeat_nor_skip_a_row_that_keeps_its_place() {
    let queue = Queue::new(installed(), "chunks");
    let all: Vec<_> = (10..50).map(|index| format!("job-{index}")).collect();
    let order: Vec<_> = all.iter().map(String::as_str).collect();
    queue.add(&order);
    queue.expect(&order);
    let (moving, still): (Vec<&str>, Vec<&str>) = order
        .iter()
        .partition(|name| name.ends_with(['1', '5', '8']));

    thread::scope(|scope| {
        let lister = scope.spawn(|| {
            for arguments in ["get pw --chunk-size 1", "get pw --chunk-size 3"].repeat(3) {
                let mut listed = column(&queue.kubectl(arguments).ok(), "NAME");
                listed.retain(|name| !moving.contains(&name.as_str()));
                assert_eq!(listed, still);
            }
        });
        let mut random = fastrand::Rng::with_seed(3);
        while !lister.is_finished() {
            queue.set_priority(random.choice(&moving).unwrap(), random.i32(-100..100));
        }
    });
}

#[test]
fn watch_prints_arrivals_moves_and_departures() {
    let queue = Queue::new(installed(), "watch");
    queue.add(&["a", "b"]);
    queue.expect(&["a", "b"]);
    let watch = queue.start_kubectl(
        r#"get pw -w --output-watch-events -o jsonpath={.type},{.object.metadata.name},{.object.status.positionInClusterQueue}{"\n"}"#,
    );
    let table = queue.start_kubectl("get pw -w");
    let hear = |line: &str| eventually(line, || watch.stdout().contains(line));
    hear("ADDED,a,0\nADDED,b,1\n");
    eventually("the table", || table.stdout().lines().count() >= 3);

    queue.cluster.create(&queue.job("urgent").priority(9));
    hear("ADDED,urgent,0");
    hear("MODIFIED,b,2");
    queue.admit("a");
    hear("DELETED,a");
    hear("MODIFIED,b,1");

    eventually("the new row", || table.stdout().contains("\nurgent "));
    assert_eq!(table.stdout().matches("NAME").count(), 1);
    assert_eq!(watch.stderr() + &table.stderr(), "");
}

#[test]
fn a_named_watch_follows_one_job_to_the_front() {
    let queue = Queue::new(installed(), "named");
    queue.add(&["a", "b", "mine"]);
    queue.expect(&["a", "b", "mine"]);
    let watch = queue.start_kubectl(
        r#"get pw mine -w -v=6 -o jsonpath={.metadata.name}@{.status.positionInClusterQueue}{"\n"}"#,
    );
    // kubectl hides the watch's first event, so a change before that would be lost.
    eventually("the watch to open", || {
        watch.stderr().contains("watch=true")
    });
    let heard = || watch.stdout().lines().dedup().join(" ");

    queue.delete("a");
    eventually_eq("the first move", "mine@2 mine@1", heard);
    queue.delete("b");
    eventually_eq("the second move", "mine@2 mine@1 mine@0", heard);
}

#[test]
fn wait_for_delete_returns_when_the_job_starts() {
    let queue = Queue::new(installed(), "wait");
    queue.add(&["mine"]);
    queue.expect(&["mine"]);
    let mut waiting = queue.start_kubectl("wait --for=delete pw/mine --timeout=100s -v=6");
    waiting.until("it watches", |kubectl| {
        kubectl.stderr().contains("watch=true")
    });

    queue.admit("mine");
    assert_contains(&waiting.wait().ok(), "mine condition met");
}

#[test]
fn explain_describes_every_resource() {
    for (subject, expected) in [
        ("pw.status", "positionInClusterQueue"),
        ("pw.status.forecast", "p90Start"),
        ("clusterqueuesummaries.status", "flavors"),
        ("localqueuesummaries.status", "pendingWorkloads"),
    ] {
        // The aggregator fetches the documents some time after registration.
        let text = eventually(subject, || {
            installed().kubectl(&["explain", subject]).result()
        });
        assert_contains(&text, expected);
    }
}

#[test]
fn a_cluster_wide_list_costs_one_access_review() {
    let queue = Queue::new(installed(), "reviews");
    let cluster = queue.cluster;
    let namespaces: Vec<_> = (10..30).map(|index| format!("reviews-{index}")).collect();
    for (name, rank) in namespaces.iter().zip(0..) {
        queue.connect(name);
        cluster.create(
            &workload(name, "job", "main")
                .priority(-rank)
                .label("reviews", "yes"),
        );
    }
    queue.expect(&["job"; 20]);
    let reader = cluster.tenant("carol");
    cluster.grant(
        reader,
        None,
        &[rule(LENS_GROUP, &["pendingworkloads"], &["list"])],
    );

    let table = reader.kubectl(&["get", "pw", "-A", "-l", "reviews"]).ok();
    assert_eq!(column(&table, "NAMESPACE"), namespaces);

    // Discovery is reviewed too, but as paths and not as resources.
    eventually_eq("the reviews in the audit log", 1, || {
        let requests = requests_by(cluster, "server");
        let reviews = requests.iter().map(|event| &event["requestObject"]["spec"]);
        let hers = reviews.filter(|spec| spec["user"] == "carol");
        hers.filter(|spec| spec["resourceAttributes"].is_object())
            .count()
    });
}
