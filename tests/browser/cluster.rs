//! `queuelens dashboard` against a real control plane.

use serde_json::{Value, json};

use crate::{
    assert_no_faults,
    chromium::Browser,
    sees_line,
    support::{Cluster, Server, User, objects::*},
};

/// Jobs of two namespaces alternate in a queue that is full.
fn start() -> (Cluster, Server) {
    let cluster = Cluster::builder()
        .seed([flavor(FLAVOR), cluster_queue("gpus", 1)])
        .seed(["a", "b", "default"].map(namespace))
        .seed(["a", "b", "default"].map(|name| local_queue(name, "main", "gpus")))
        .seed([
            workload("b", "secret-running", "main").admitted("gpus", 0),
            workload("b", "secret-1", "main").created(1),
            workload("a", "resnet", "main").created(2),
            workload("b", "secret-2", "main").created(3),
            llama(),
        ])
        .start();
    let server = Server::on(&cluster, &[]);
    server.register(&cluster);
    (cluster, server)
}

fn llama() -> Value {
    workload("a", "llama", "main").created(4)
}

/// Runs the command, and opens the address that it prints.
fn open(browser: &Browser, user: &User, args: &[&str]) -> Server {
    let mut command = user.queuelens_command();
    command.args(["dashboard", "--listen=127.0.0.1:0"]);
    let dashboard = Server::spawn(command.args(args), None);
    browser.visit(&dashboard.printed_address());
    dashboard
}

#[test]
fn a_job_is_found_and_followed_live_with_control_plane() {
    let (cluster, _server) = start();
    let browser = Browser::start();
    let _dashboard = open(&browser, &cluster.admin, &[]);
    browser.sees("[data-key=gpus] .figure", "4 queued");

    browser.press("/");
    browser.sees("h1", "All waiting jobs");
    browser.type_text("LLA");
    sees_line(&browser, &["3 llama"]);
    cluster.create(&workload("b", "urgent", "main").priority(10));
    sees_line(&browser, &["4 llama"]);

    browser.press("Enter");
    browser.press("Enter");
    browser.sees("[data-key=Place] .figure", "4 ahead");
    cluster.patch(&llama(), &json!({"spec": {"priority": 5}}));
    browser.sees("[data-key=Place] .figure", "1 ahead");
    browser.sees("[data-key=Place]", "up 3 since you opened this");

    cluster.patch_status(&llama(), &llama().admitted("gpus", 9)["status"]);
    browser.sees(".state", "llama has started");
    assert_no_faults(&browser);
}

#[test]
fn a_tenant_sees_true_positions_and_no_other_names_with_control_plane() {
    let (cluster, _server) = start();
    let (alice, bob) = (cluster.tenant("alice"), cluster.tenant("bob"));
    let resources = ["pendingworkloads", "localqueuesummaries"];
    let viewer = [rule(LENS_GROUP, &resources, &["get", "list", "watch"])];
    cluster.grant(alice, Some("a"), &viewer);
    cluster.grant(bob, Some("default"), &viewer);
    let browser = Browser::start();
    let keeps_secrets = || {
        let page = browser.run("document.documentElement.outerHTML");
        assert!(!page.to_string().contains("secret"), "{page}");
    };

    let dashboard = open(&browser, alice, &["-A"]);
    browser.sees(".state", "Choose your namespace");
    browser.click(".state input", "");
    browser.type_text("a");
    browser.press("Enter");
    browser.sees("[data-key=main] .figure", "2 queued");
    assert_eq!(browser.texts(".item .position"), ["1", "3"]);
    keeps_secrets();

    browser.click("h3 a", "main");
    sees_line(&browser, &["1 resnet", "3 llama"]);
    browser.sees(".side", "LocalQueue main");
    keeps_secrets();

    browser.click(".row a", "llama");
    browser.sees("[data-key=Place] .figure", "3 ahead of it in gpus");
    browser.sees("[data-key='Work ahead'] .figure", "3 GPUs");
    browser.sees("[data-key='Just ahead in its LocalQueue']", "resnet");
    keeps_secrets();

    browser.run("location.hash = '/queues/gpus?namespace=b'");
    browser.sees(".state", "You may not read b");
    keeps_secrets();
    for query in ["", "?watch=true"] {
        let theirs = format!("/apis/{LENS}/namespaces/b/pendingworkloads{query}");
        assert_eq!(dashboard.signed_in().get(&theirs).status, 403);
    }

    // The printed address leads to the namespace that was named, or else to the context's.
    let _named = open(&browser, alice, &["-n", "a"]);
    browser.sees("[data-key='Waiting jobs']", "llama");
    let _by_context = open(&browser, bob, &[]);
    browser.sees("h1", "default");
    assert_no_faults(&browser);
}

#[test]
fn an_outage_is_shown_and_outlived_with_control_plane() {
    let (cluster, server) = start();
    // Without the installed server, the command follows Kueue's objects itself.
    cluster.unregister(LENS);
    drop(server);
    let browser = Browser::start();
    let _dashboard = open(&browser, &cluster.admin, &[]);
    browser.sees("#status", "Live");

    cluster.kill_apiserver();
    browser.sees("#status", "Stale");
    browser.sees("#notices", "This answer may be stale");
    browser.sees("[data-key=gpus] .figure", "4 queued");

    cluster.start_apiserver();
    cluster.create(&workload("b", "later", "main"));
    browser.sees("[data-key=gpus] .figure", "5 queued");
    browser.sees("[data-key=gpus] .trend", "+1 in");
    browser.sees("#status", "Live");
    assert_no_faults(&browser);
}
