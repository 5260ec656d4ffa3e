//! Kueue's visibility API, through the real aggregator.

use serde_json::{Value, json};

use crate::fixtures::{Queue, assert_contains, installed};
use crate::support::objects::*;
use crate::support::{Output, User, eventually_eq};

fn raw(user: &User, path: &str) -> Output {
    user.kubectl(&["get", "--raw", path])
}

fn positions(page: &Value) -> Value {
    let row = |item: &Value| {
        let positions = ["positionInClusterQueue", "positionInLocalQueue"].map(|name| &item[name]);
        json!([item["metadata"]["name"], positions[0], positions[1]])
    };
    page["items"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn an_admin_pages_a_queue_in_every_version() {
    let queue = Queue::new(installed(), "versions");
    let (cluster, admin) = (queue.cluster, &queue.cluster.admin);
    queue.connect("versions-b");
    queue.add(&["a1", "a2"]);
    let other = workload("versions-b", "b1", "main").priority(5);
    let other = cluster.create(&other.owned_by_job("train"));
    queue.expect(&["b1", "a1", "a2"]);

    for version in ["v1beta2", "v1beta1", "v1alpha1"] {
        let path = cluster_queue_page("versions").replace("v1beta2", version);
        let expected = json!({
            "kind": "PendingWorkloadsSummary",
            "apiVersion": format!("{VISIBILITY_GROUP}/{version}"),
            "metadata": {},
            "items": [{
                "metadata": {
                    "name": "b1",
                    "namespace": "versions-b",
                    "creationTimestamp": other["metadata"]["creationTimestamp"],
                    "ownerReferences": [
                        {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": uid("train")},
                    ],
                },
                "priority": 5,
                "localQueueName": "main",
                "positionInClusterQueue": 0,
                "positionInLocalQueue": 0,
            }],
        });
        assert_eq!(raw(admin, &format!("{path}?limit=1")).json(), expected);
        let rest = raw(admin, &format!("{path}?offset=1")).json();
        assert_eq!(positions(&rest), json!([["a1", 1, 0], ["a2", 2, 1]]));
    }
}

#[test]
fn a_tenant_reads_their_own_queue_and_no_other() {
    let queue = Queue::new(installed(), "own");
    queue.connect("own-foreign");
    queue.add(&["mine"]);
    let foreign = workload("own-foreign", "theirs", "main").priority(1);
    queue.cluster.create(&foreign);
    queue.expect(&["theirs", "mine"]);
    let tenant = queue.tenant();

    let page = raw(&tenant, &local_queue_page("own", "main")).json();
    assert_eq!(positions(&page), json!([["mine", 1, 0]]));

    for path in [
        local_queue_page("own-foreign", "main"),
        cluster_queue_page("own"),
    ] {
        assert_contains(&raw(&tenant, &path).failure(), "(Forbidden)");
    }
}

#[test]
fn the_order_follows_the_cluster() {
    let queue = Queue::new(installed(), "follows");
    queue.add(&["a", "b", "c", "d"]);
    queue.expect(&["a", "b", "c", "d"]);

    queue.set_priority("d", 10);
    queue.expect(&["d", "a", "b", "c"]);
    queue.admit("a");
    queue.expect(&["d", "b", "c"]);
    queue.delete("b");
    queue.expect(&["d", "c"]);

    let local = local_queue("follows", "main", "follows");
    let stop = |policy| {
        queue
            .cluster
            .patch(&local, &json!({"spec": {"stopPolicy": policy}}))
    };
    let status = || {
        queue
            .cluster
            .api()
            .get(&local_queue_page("follows", "main"))
            .status
    };
    stop("Hold");
    eventually_eq("a stopped LocalQueue to be gone", 404, status);
    stop("None");
    queue.expect(&["d", "c"]);
}

#[test]
fn errors_reach_kubectl_as_statuses() {
    let admin = &installed().admin;
    let missing = raw(admin, &cluster_queue_page("missing")).failure();
    assert_contains(&missing, "(NotFound)");
    assert_contains(
        &missing,
        r#"clusterqueue.visibility.kueue.x-k8s.io "missing""#,
    );

    let malformed = format!("{}?limit=many", cluster_queue_page("missing"));
    assert_contains(&raw(admin, &malformed).failure(), "(BadRequest)");
}

#[test]
fn an_unchanged_poll_gets_304_through_the_aggregator() {
    let queue = Queue::new(installed(), "polled");
    queue.add(&["a", "b"]);
    queue.expect(&["a", "b"]);
    let path = cluster_queue_page("polled");
    let first = queue.cluster.api().get(&path);
    let poller = queue
        .cluster
        .api()
        .header("if-none-match", first.header("etag").unwrap());
    assert_eq!(poller.get(&path).status, 304);

    queue.delete("a");
    eventually_eq("the poll to see the change", 200, || {
        poller.get(&path).status
    });
}
