//! The one-time secret that keeps a machine's other users out of `queuelens dashboard`.

use serde_json::Value;

use super::{address, assert_lacks, shows};
use crate::{
    chromium::Browser,
    support::{Scratch, Server, eventually, free_port, objects::*, queuelens},
};

const LOCKED_OUT: &str = "Open the address in your terminal";

fn start(port: u16) -> Server {
    let objects = [
        flavor(FLAVOR),
        cluster_queue("gpus", 0),
        local_queue("vision", "main", "gpus"),
        workload("vision", "resnet", "main"),
    ];
    let folder = Scratch::new();
    let file = folder.write("cluster.json", list(objects));
    let mut command = queuelens();
    command.args(["dashboard", "--namespace=vision", "--from", &file]);
    Server::spawn(command.arg(format!("--listen=127.0.0.1:{port}")), None)
}

fn secret_in(address: &str) -> &str {
    address.split(['=', '#']).nth(1).unwrap()
}

#[test]
fn the_printed_address_lets_one_browser_in() {
    let port = free_port();
    let dashboard = start(port);
    let (owner, other) = (Browser::start(), Browser::start());
    let first = dashboard.printed_address();
    let bookmark = format!("{}/#/?namespace=vision", dashboard.http.url());

    other.visit(&bookmark);
    shows(&other, LOCKED_OUT);
    owner.visit(&first);
    shows(&owner, "resnet");
    assert_eq!(address(&owner), bookmark);
    assert_eq!(owner.run("document.cookie"), "");
    owner.visit(&bookmark);
    shows(&owner, "resnet");

    // As if read from the browser's command line.
    other.visit(&first);
    shows(&other, LOCKED_OUT);
    assert_lacks(&other, "resnet");
    other.visit(&dashboard.printed_address());
    shows(&other, "resnet");

    drop(dashboard);
    let restarted = start(port);
    shows(&owner, LOCKED_OUT);
    assert_lacks(&owner, "resnet");
    owner.visit(&restarted.printed_address());
    shows(&owner, "resnet");
}

#[test]
fn only_the_key_reads_and_only_an_unused_secret_gets_it() {
    let dashboard = start(0);
    let first = dashboard.printed_address();
    let with_secret = dashboard.http.bearer(secret_in(&first));
    let strangers = [&dashboard.http, &dashboard.http.bearer("guess")];
    let paths = [
        format!("/apis/{LENS}/namespaces/vision/pendingworkloads"),
        cluster_queue_page("gpus"),
        "/metrics".to_owned(),
    ];
    for path in &paths {
        for client in strangers.into_iter().chain([&with_secret]) {
            assert_eq!(client.get(path).status, 401, "{path}");
        }
    }
    for client in strangers {
        assert_eq!(client.post("/sign-in", &Value::Null).status, 401);
    }
    // A link preview fetches the address, and must not use it up.
    let page = dashboard
        .http
        .get(&format!("/?token={}", secret_in(&first)));
    assert_eq!(page.status, 200);

    let with_key = dashboard.signed_in();
    assert_eq!(names(&with_key.get(&paths[0]).ok()), ["resnet"]);
    assert_eq!(with_secret.post("/sign-in", &Value::Null).status, 401);
    eventually("another address", || dashboard.printed_address() != first);
}
