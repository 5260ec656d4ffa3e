//! What `queuelens dashboard` forwards with the user's credentials, and what it refuses.

use serde_json::json;

use crate::support::{Cluster, Server, eventually, objects::*, queuelens, run};

#[test]
fn only_reads_and_previews_are_forwarded_with_control_plane() {
    let cluster = Cluster::builder()
        .seed([namespace("a"), flavor(FLAVOR), cluster_queue("gpus", 0)])
        .seed([local_queue("a", "main", "gpus"), workload("a", "x", "main")])
        .start();
    let server = Server::on(&cluster, &[]);
    server.register(&cluster);
    let mut command = cluster.admin.queuelens_command();
    let dashboard = Server::spawn(command.args(["dashboard", "--listen=127.0.0.1:0"]), None);
    let http = &dashboard.signed_in();
    let pending = format!("/apis/{LENS}/namespaces/a/pendingworkloads");

    assert_eq!(names(&http.get(&pending).ok()), ["x"]);
    assert_eq!(names(&http.get(&cluster_queue_page("gpus")).ok()), ["x"]);
    let watch = http.watch(&format!("{pending}?watch=true"));
    eventually("a watch's first event", || !watch.events().is_empty());

    let previews = format!("/apis/{LENS}/namespaces/a/workloadpreviews");
    let preview = json!({"spec": workload("a", "y", "main")["spec"]});
    let previewed = http.post(&previews, &preview).ok();
    assert_eq!(previewed["status"]["clusterQueueName"], "gpus");
    let from_elsewhere = http.header("sec-fetch-site", "same-site");
    assert_eq!(from_elsewhere.post(&previews, &preview).status, 403);
    let form = http.header("content-type", "text/plain");
    let posted = form.send("POST", &previews, preview.to_string());
    assert_eq!(posted.unwrap().status, 415);
    let large = json!({"spec": "x".repeat(256 << 10)});
    // The server may close a connection on which it has refused a body.
    let once = http.header("connection", "close");
    assert_eq!(once.post(&previews, &large).status, 413);

    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        let response = http.send(method, &pending, json!({}).to_string()).unwrap();
        assert_eq!(response.status, 405, "{method}");
    }
    for (name, value) in [
        ("host", "rebound.example"),
        ("origin", "http://elsewhere.example"),
        ("origin", "null"),
        ("impersonate-user", "alice"),
    ] {
        for path in ["/", &pending] {
            let response = http.header(name, value).get(path);
            assert_eq!(response.status, 403, "{name}: {value} at {path}");
        }
    }

    cluster.kill_apiserver();
    let response = http.get(&pending);
    assert_eq!(response.status, 502);
    assert!(response.text().contains("cannot reach the cluster"));
    let policy = response.header("content-security-policy");
    assert!(policy.is_some_and(|policy| policy.contains("sandbox")));
    // These would get 502 too, if they were forwarded.
    for path in [
        "/api/v1/namespaces".to_owned(),
        format!("/apis/{KUEUE}/workloads"),
        format!("/apis/{LENS_GROUP}.example/v1/things"),
        format!("/apis/{LENS}/../../../api/v1/namespaces"),
        format!("/apis/{LENS}/%2e%2e/%2e%2e/%2e%2e/api/v1/namespaces"),
        format!("/apis/{LENS}/..%2f..%2f..%2fapi/v1/namespaces"),
    ] {
        assert_eq!(http.get(&path).status, 404, "{path}");
    }
}

#[test]
fn it_listens_only_on_loopback() {
    let output = run(queuelens().args(["dashboard", "--demo", "--listen=0.0.0.0:0"]));
    assert_eq!(output.status.code(), Some(2));
    assert!(output.failure().contains("not a loopback address"));
}
