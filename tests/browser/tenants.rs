//! What someone sees who may read only one namespace.

use serde_json::json;

use crate::{
    assert_no_faults,
    chromium::Browser,
    cluster::start,
    fixtures::{grant_viewer, open_as},
    sees_line,
    support::{Cluster, Server, objects::*},
};

#[track_caller]
fn assert_no_other_names(browser: &Browser) {
    let page = browser.run("document.documentElement.outerHTML");
    assert!(!page.to_string().contains("secret"), "{page}");
}

/// Namespace `b` holds 32 of 34 GPUs and `a` the rest. Of the three that wait, `a/llama` is last.
fn crowded() -> (Cluster, Server) {
    let running = |namespace, name, gpus| {
        workload(namespace, name, "main")
            .gpus(gpus)
            .admitted("gpus", 0)
    };
    let cluster = Cluster::builder()
        .seed([flavor(FLAVOR), cluster_queue("gpus", 34)])
        .seed(["a", "b"].map(namespace))
        .seed(["a", "b"].map(|name| local_queue(name, "main", "gpus")))
        .seed([
            running("b", "secret-1", 24),
            running("b", "secret-2", 8),
            running("a", "notebook", 2),
            workload("b", "secret-3", "main").created(1),
            workload("a", "resnet", "main").created(2),
            workload("a", "llama", "main").created(3),
        ])
        .start();
    let server = Server::on(&cluster, &["--no-nodes"]);
    server.register_visibility(&cluster);
    (cluster, server)
}

#[test]
fn a_tenant_sees_true_positions_and_no_other_names_with_control_plane() {
    let (cluster, _server) = start();
    let (alice, bob) = (cluster.tenant("alice"), cluster.tenant("bob"));
    grant_viewer(&cluster, alice, "a");
    grant_viewer(&cluster, bob, "default");
    let browser = Browser::start();

    let dashboard = open_as(&browser, alice, &["-A"]);
    browser.sees(".state", "Choose your namespace");
    browser.click(".state input", "");
    browser.type_text("a");
    browser.press("Enter");
    browser.sees("[data-key=main] .figure", "2 queued");
    assert_eq!(browser.texts(".item .position"), ["1", "3"]);
    assert_no_other_names(&browser);

    browser.click("h3 a", "main");
    sees_line(&browser, &["1 resnet", "3 llama"]);
    browser.sees(".side", "LocalQueue main");
    assert_no_other_names(&browser);

    browser.click(".row a", "llama");
    browser.sees("[data-key=Place] .figure", "3 ahead of it in gpus");
    browser.sees("[data-key='Work ahead'] .figure", "3 GPUs");
    browser.sees("[data-key='Just ahead in its LocalQueue']", "resnet");
    assert_no_other_names(&browser);

    browser.go("/queues/gpus?namespace=b");
    browser.sees(".state", "You may not read b");
    assert_no_other_names(&browser);
    for query in ["", "?watch=true"] {
        let theirs = format!("/apis/{LENS}/namespaces/b/pendingworkloads{query}");
        assert_eq!(dashboard.signed_in().get(&theirs).status, 403);
    }

    // The printed address leads to the namespace that was named, or else to the context's.
    let _named = open_as(&browser, alice, &["-n", "a"]);
    browser.sees("[data-key='Waiting jobs']", "llama");
    let _by_context = open_as(&browser, bob, &[]);
    browser.sees("h1", "default");
    assert_no_faults(&browser);
}

#[test]
fn others_who_hold_the_quota_are_counted_and_summed_with_control_plane() {
    let (cluster, server) = crowded();
    cluster.register(LENS, server.port());
    let (alice, browser) = (cluster.tenant("alice"), Browser::start());
    grant_viewer(&cluster, alice, "a");
    let _dashboard = open_as(&browser, alice, &["-n", "a"]);
    browser.sees("[data-key='Running jobs']", "notebook");
    browser.click(".item a", "llama");

    let card = "[data-key='Holding the quota']";
    browser.sees(&format!("{card} header"), "3 jobs");
    let entries = browser.texts(&format!("{card} .entry"));
    assert_eq!(entries[0], "Other namespaces2 jobs32 GPUs");
    assert!(entries[1].starts_with("notebook"), "{entries:?}");
    assert_no_other_names(&browser);

    browser.go("/try?namespace=a&localQueue=main&gpus=4");
    browser.sees(".outcome [data-key=Place]", "3 ahead of it in gpus");
    assert_no_other_names(&browser);
    assert_no_faults(&browser);
}

#[test]
fn without_the_server_a_place_is_the_one_that_why_gives_with_control_plane() {
    let (cluster, _visibility) = crowded();
    let (alice, browser) = (cluster.tenant("alice"), Browser::start());
    let own = rule(
        KUEUE_GROUP,
        &["workloads", "localqueues"],
        &["get", "list", "watch"],
    );
    cluster.grant(alice, Some("a"), &[own]);
    let _dashboard = open_as(&browser, alice, &["-n", "a"]);
    let why = || alice.queuelens(&["why", "llama", "-n=a", "-o=json"]).json();

    browser.click(".item a", "llama");
    browser.sees(
        "[data-key=Place] .figure",
        "1 ahead of it in LocalQueue main",
    );
    assert_eq!(why()["status"]["positionInLocalQueue"], 1);
    assert_eq!(why()["status"]["positionInClusterQueue"], json!(null));
    browser.sees("[data-key='Work ahead'] .figure", "Unknown");
    browser.sees(
        "[data-key='Holding the quota']",
        "Other namespacesnot known",
    );

    let visible = rule(
        VISIBILITY_GROUP,
        &["localqueues/pendingworkloads"],
        &["get"],
    );
    cluster.grant(alice, Some("a"), &[visible]);
    browser.sees("[data-key=Place] .figure", "2 ahead of it in gpus");
    assert_eq!(why()["status"]["positionInClusterQueue"], 2);
    browser.click(".crumbs a", "gpus");
    sees_line(&browser, &["1 resnet", "2 llama"]);
    assert_no_other_names(&browser);
    assert_no_faults(&browser);
}

#[test]
fn every_way_on_from_a_jobs_link_is_open_with_control_plane() {
    let (cluster, _server) = start();
    let (alice, browser) = (cluster.tenant("alice"), Browser::start());
    grant_viewer(&cluster, alice, "a");
    let _dashboard = open_as(&browser, alice, &["-A"]);
    browser.sees(".state", "Choose your namespace");
    for (link, text, view) in [
        (".crumbs a", "Overview", "Waiting jobs"),
        (".crumbs a", "gpus", "LocalQueue main"),
        ("#to-jobs", "", "2 jobs"),
        (".aside a", "Show in the line", "LocalQueue main"),
    ] {
        browser.go("/jobs/a/llama");
        browser.sees("h1", "llama");
        browser.click(link, text);
        browser.sees("main", view);
        assert_eq!(browser.texts("#status"), ["Live"]);
    }

    // A count of everyone's jobs cannot lead her to them.
    cluster.grant(
        alice,
        None,
        &[rule(LENS_GROUP, &["clusterqueuesummaries"], &["list"])],
    );
    let _dashboard = open_as(&browser, alice, &["-n", "a"]);
    browser.sees("[data-key=gpus] span.key", "Waiting for quota4");
    browser.click("h3 a", "gpus");
    sees_line(&browser, &["1 resnet", "3 llama"]);
    assert_no_faults(&browser);
}
