//! `queuelens dashboard --shared`, with no proxy in front of it.

use serde_json::json;

use super::{address, assert_lacks, install, shows, two_teams, viewer};
use crate::{
    accessibility::assert_accessible,
    chromium::Browser,
    fixtures::PHONE,
    support::{Server, eventually, free_port, objects::*, queuelens, run},
};

const PROMPT: &str = "Paste a bearer token";

fn paste(browser: &Browser, token: &str) {
    browser.click("#token", "");
    browser.call("Input.insertText", json!({"text": token}));
    browser.press("Enter");
}

fn sign_in(dashboard: &Server, token: &str) -> Browser {
    let browser = Browser::start();
    browser.visit(&format!("{}/", dashboard.http.url()));
    shows(&browser, PROMPT);
    paste(&browser, token);
    browser
}

#[test]
fn a_token_is_asked_for_and_forgotten_with_control_plane() {
    let cluster = two_teams().start();
    let (_server, dashboard) = install(&cluster);
    let (alice, home) = (cluster.tenant("alice"), dashboard.http.url() + "/");
    cluster.grant(alice, Some("vision"), &viewer());

    let browser = sign_in(&dashboard, "mistyped");
    shows(&browser, "does not accept your token");
    paste(&browser, &format!(" Bearer {} ", alice.token));
    // Nothing that she may read names her namespace.
    shows(&browser, "Choose your namespace");
    browser.run("location.hash = '/?namespace=vision'");
    shows(&browser, "resnet-1");
    let lasting = browser.run("[location.href, document.cookie, JSON.stringify(localStorage)]");
    assert!(!lasting.to_string().contains(&alice.token), "{lasting}");
    assert_lacks(&browser, &alice.token);

    // A new tab gets the token from this one, and lands where she last was.
    let tab = browser.call(
        "Target.createTarget",
        json!({"url": home, "background": true}),
    );
    eventually("the new tab to land", || {
        let info = browser.call("Target.getTargetInfo", tab.clone());
        let url = info["targetInfo"]["url"].as_str().unwrap();
        url.ends_with("namespace=vision")
    });

    browser.click("button", "Sign out");
    shows(&browser, PROMPT);
    assert_lacks(&browser, "resnet");
    eventually("the other tab to sign out", || {
        let info = browser.call("Target.getTargetInfo", tab.clone());
        info["targetInfo"]["url"] == home
    });
    let stored = browser.run("JSON.stringify([sessionStorage, localStorage])");
    assert_eq!(stored, "[{},{}]");

    // A token that ends under an open page takes its answers with it.
    let robot = cluster.service_account("vision", "robot");
    cluster.grant(&robot, Some("vision"), &viewer());
    paste(&browser, &robot.token);
    shows(&browser, "resnet-1");
    cluster.delete(&object("v1", "ServiceAccount", "robot").in_namespace("vision"));
    shows(&browser, "does not accept your token");
    assert_lacks(&browser, "resnet");

    browser.visit(&format!("http://loopback.test:{}/", dashboard.port()));
    shows(&browser, "needs HTTPS");
    assert_eq!(browser.run("document.querySelector('#token')"), json!(null));
}

#[test]
fn the_way_in_has_no_serious_finding_with_axe_and_with_control_plane() {
    let cluster = two_teams().start();
    let (_server, dashboard) = install(&cluster);
    let alice = cluster.tenant("alice");
    cluster.grant(alice, Some("vision"), &viewer());

    let browser = sign_in(&dashboard, "mistyped");
    shows(&browser, "does not accept your token");
    assert_accessible(&browser);
    paste(&browser, &alice.token);
    shows(&browser, "Choose your namespace");
    assert_accessible(&browser);
    browser.resize(PHONE.0, PHONE.1);
    browser.go("/jobs/vision/resnet-2");
    shows(&browser, "Other namespaces");
    assert_accessible(&browser);
}

#[test]
fn two_tenants_at_once_land_on_their_own_jobs_and_see_no_others_with_control_plane() {
    let cluster = two_teams().start();
    let (_server, dashboard) = install(&cluster);
    let (alice, robot) = (
        cluster.tenant("alice"),
        cluster.service_account("speech", "robot"),
    );
    cluster.grant(alice, None, &[rule("", &["namespaces"], &["list"])]);
    cluster.grant(alice, Some("archive"), &viewer());
    cluster.grant(alice, Some("vision"), &viewer());
    cluster.grant(&robot, Some("speech"), &viewer());

    let tenants = [
        (alice, ("vision", "resnet"), ("speech", "whisper")),
        (&robot, ("speech", "whisper"), ("vision", "resnet")),
    ];
    let browsers = tenants.map(|(user, ..)| sign_in(&dashboard, &user.token));
    for (browser, (user, (namespace, own), (_, foreign))) in browsers.iter().zip(tenants) {
        shows(browser, &format!("{own}-2"));
        shows(browser, &user.name);
        assert!(address(browser).ends_with(&format!("#/?namespace={namespace}")));
        assert_lacks(browser, foreign);
    }

    cluster.create(&workload("vision", "resnet-3", "main"));
    cluster.create(&workload("speech", "whisper-3", "main"));
    for (browser, (_, (_, own), (other, foreign))) in browsers.iter().zip(tenants) {
        shows(browser, &format!("{own}-3"));
        assert_lacks(browser, foreign);
        browser.run(&format!("location.hash = '/?namespace={other}'"));
        shows(browser, &format!("You may not read {other}"));
        assert_lacks(browser, foreign);
    }

    // Tools for multi-tenancy let a tenant get their Namespaces by name, and list none.
    let bob = cluster.tenant("bob");
    let by_name = rule("", &["namespaces"], &["get"]).with("/resourceNames", ["speech"]);
    cluster.grant(bob, None, &[by_name]);
    cluster.grant(bob, Some("speech"), &viewer());
    for (user, last, expected) in [
        (bob, "", json!(["speech"])),
        (alice, "speech", json!(["vision", "archive"])),
        (alice, "archive", json!(["archive", "vision"])),
        (&cluster.admin, "vision", json!([])),
    ] {
        let session = dashboard
            .as_user(user)
            .get(&format!("/api/session?last={last}"));
        assert_eq!(
            session.ok(),
            json!({"user": user.name, "namespaces": expected})
        );
    }
}

#[test]
fn it_lends_no_credentials_and_forwards_no_write_but_a_preview_with_control_plane() {
    let cluster = two_teams().start();
    let server = Server::on(&cluster, &[]);
    server.register(&cluster);
    let mut with_admins_kubeconfig = cluster.admin.queuelens_command();
    with_admins_kubeconfig.args(["dashboard", "--shared", "--listen=127.0.0.1:0"]);
    let dashboard = Server::spawn(&mut with_admins_kubeconfig, None);
    cluster.grant(cluster.tenant("alice"), Some("vision"), &viewer());
    let alice = dashboard.as_user(cluster.tenant("alice"));
    let path = |namespace, plural| format!("/apis/{LENS}/namespaces/{namespace}/{plural}");
    let (pending, previews) = (
        path("vision", "pendingworkloads"),
        path("vision", "workloadpreviews"),
    );
    let preview = json!({"spec": workload("vision", "next", "main")["spec"]});

    let basic = dashboard.http.header("authorization", "Basic YTpi");
    for stranger in [&dashboard.http, &dashboard.http.bearer("guess"), &basic] {
        assert_eq!(stranger.get(&pending).status, 401);
        assert_eq!(stranger.get("/api/session").status, 401);
        assert_eq!(stranger.post(&previews, &preview).status, 401);
    }
    assert_eq!(names(&alice.get(&pending).ok()), ["resnet-1", "resnet-2"]);
    let previewed = alice.post(&previews, &preview).ok();
    assert_eq!(previewed["status"]["clusterQueueName"], "gpus");
    let theirs = path("speech", "pendingworkloads");
    for refused in [
        alice.get(&theirs),
        alice.header("x-remote-user", "admin").get(&theirs),
        alice.header("impersonate-user", "admin").get(&theirs),
        alice.post(&path("speech", "workloadpreviews"), &preview),
        alice
            .header("sec-fetch-site", "cross-site")
            .post(&previews, &preview),
    ] {
        assert_eq!(refused.status, 403, "{refused:?}");
    }

    // From here on, whatever is forwarded gets 502.
    let admin = dashboard
        .as_user(&cluster.admin)
        .header("content-type", "application/json");
    admin.get(&pending).ok();
    cluster.kill_apiserver();
    let status = |method, path: &str| admin.send(method, path, "").unwrap().status;
    assert_eq!(status("POST", &previews), 502);
    for method in ["PUT", "PATCH", "DELETE"] {
        assert_eq!(status(method, &previews), 405, "{method}");
    }
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        for path in [
            pending.clone(),
            format!("{pending}/workloadpreviews"),
            format!("{previews}/name"),
            format!("/apis/{LENS}/workloadpreviews"),
            cluster_queue_page("gpus"),
        ] {
            assert_eq!(status(method, &path), 405, "{method} {path}");
        }
    }
    assert_eq!(status("POST", &path("..", "workloadpreviews")), 404);
    for path in ["/api/v1/secrets", "/apis/batch/v1/jobs", "/metrics"] {
        assert_eq!(status("GET", path), 404, "{path}");
    }
    let log = dashboard.process.stdout() + &dashboard.process.stderr();
    assert!(!log.contains(&cluster.admin.token), "{log}");
}

#[test]
fn tokens_go_only_to_a_cluster_that_proves_who_it_is() {
    let port = free_port();
    let [plain, tls] =
        ["http", "https"].map(|scheme| format!("--server={scheme}://127.0.0.1:{port}"));
    for (flags, cause) in [
        (&[&*plain][..], "does not use TLS"),
        (
            &[&tls, "--insecure-skip-tls-verify"],
            "give the cluster's CA",
        ),
        (&["--demo"], "needs a cluster"),
    ] {
        let mut command = queuelens();
        command.args(["dashboard", "--shared", "--listen=127.0.0.1:0"]);
        let message = run(command.args(flags)).failure();
        assert!(message.contains(cause), "{message}");
    }
}
