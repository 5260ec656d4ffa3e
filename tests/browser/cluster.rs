//! `queuelens dashboard` against a real control plane.

use serde_json::{Value, json};

use crate::{
    assert_no_faults,
    chromium::Browser,
    fixtures::{grant_viewer, long_line, open_as},
    sees_line,
    support::{
        Cluster, Scratch, Server, command, eventually, eventually_eq, objects::*, program, run,
    },
};

/// Jobs of two namespaces alternate in a queue that is full.
pub fn start() -> (Cluster, Server) {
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
    let server = Server::on(&cluster, &["--no-nodes"]);
    server.register(&cluster);
    (cluster, server)
}

fn llama() -> Value {
    workload("a", "llama", "main").created(4)
}

#[test]
fn a_job_is_found_and_followed_live_with_control_plane() {
    let (cluster, _server) = start();
    let browser = Browser::start();
    let _dashboard = open_as(&browser, &cluster.admin, &[]);
    browser.sees("[data-key=gpus] .figure", "4 queued");

    browser.press("/");
    browser.sees("h1", "Waiting jobs");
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
    browser.sees(".verdict h2", "Admitted");
    browser.sees("[data-key=Holds]", "1 GPU in h100");
    cluster.delete(&llama());
    browser.sees("#message", "it has finished, or it was deleted");
    assert_no_faults(&browser);
}

#[test]
fn an_outage_is_shown_and_outlived_with_control_plane() {
    let (cluster, server) = start();
    // Without the installed server, the command follows Kueue's objects itself.
    cluster.unregister(LENS);
    drop(server);
    let browser = Browser::start();
    let _dashboard = open_as(&browser, &cluster.admin, &[]);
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

#[test]
fn a_restart_of_kube_apiserver_is_an_outage_and_no_refusal_with_control_plane() {
    let (cluster, server) = start();
    let (alice, browser) = (cluster.tenant("alice"), Browser::start());
    grant_viewer(&cluster, alice, "a");
    let _dashboard = open_as(&browser, alice, &["-n", "a"]);
    browser.sees("#status", "Live");
    browser.run(
        "const badge = document.getElementById('status');
        window.badges = new Set();
        new MutationObserver(() => badges.add(badge.textContent))
            .observe(badge, { subtree: true, childList: true, characterData: true })",
    );

    cluster.kill_apiserver();
    browser.sees("#notices", "Cannot reach the cluster");
    cluster.start_apiserver();
    browser.sees("#status", "Live");

    // A restart refuses everyone for a moment that the page may miss. This one it cannot.
    cluster
        .kubectl(&["delete", "rolebindings", "--all", "-n=a"])
        .ok();
    browser.sees("#notices", "refuses what it allowed before");
    grant_viewer(&cluster, alice, "a");
    browser.sees("#status", "Live");

    drop(server);
    browser.sees("#notices", "The queuelens server is out of reach");
    browser.sees("[data-key='Waiting jobs']", "llama");
    let badges = browser.run("[...badges].filter((badge) => badge !== 'Stale')");
    assert_eq!(badges, json!(["Offline", "Live"]));
    assert_no_faults(&browser);
}

#[test]
fn the_job_that_the_user_is_on_stays_still_with_control_plane() {
    let cluster = Cluster::builder()
        .seed([flavor(FLAVOR), namespace("a"), namespace("b")])
        .seed(["gpus", "spare"].map(|name| cluster_queue(name, 1)))
        .seed(["a", "b"].map(|name| local_queue(name, "main", "gpus")))
        .seed([local_queue("a", "spare", "spare")])
        .seed(long_line(8))
        .start();
    let browser = Browser::start();
    let _dashboard = open_as(&browser, &cluster.admin, &[]);
    let under = |[x, y]: [f64; 2]| {
        let row = format!("document.elementFromPoint({x}, {y}).closest('[data-key]')");
        browser.run(&format!("{row}?.dataset.key"))
    };
    let job = |index| long_line(8).nth(index).unwrap();

    browser.go("/queues/gpus");
    let at = browser.point(".row a", "job-4");
    cluster.delete(&job(0));
    cluster.delete(&job(1));
    browser.sees(".matches", "6 jobs");
    assert_eq!(under(at), "a/job-4");
    let urgent = |index| workload("b", &format!("urgent-{index}"), "main").priority(9);
    cluster.create_all((0..5).map(urgent));
    browser.sees(".matches", "11 jobs");
    browser.sees("[data-key='a/job-4'] .position", "7");
    assert_eq!(under(at), "a/job-4");
    cluster.delete(&job(4));
    browser.sees("[data-key='a/job-4']", "No longer here");
    browser.click_at(at);
    browser.sees(".state", "job-4 neither waits nor runs");

    browser.go("/queues/gpus");
    browser.sees(".matches", "10 jobs");
    browser.type_text("jjj");
    let top = "document.querySelector('[aria-selected]').getBoundingClientRect().top";
    let (before, name) = (browser.run(top), browser.texts("[aria-selected] b"));
    cluster.create(&workload("b", "first", "main").priority(99));
    browser.sees(".matches", "11 jobs");
    assert_eq!(
        (browser.run(top), browser.texts("[aria-selected] b")),
        (before, name)
    );

    browser.go("/?namespace=a");
    let at = browser.point(".item a", "job-6");
    cluster.delete(&job(2));
    browser.sees(".item.gone", "job-2");
    assert_eq!(under(at), "a/job-6");

    // The busiest queue comes first, but not from under the pointer.
    browser.go("/");
    let at = browser.point("h3 a", "gpus");
    cluster.create_all((0..12).map(|index| workload("a", &format!("new-{index}"), "spare")));
    browser.sees("[data-key=spare] .figure", "12 queued");
    assert_eq!(under(at), "gpus");
    browser.point("h1", "");
    eventually_eq("the order", ["spare", "gpus"], || browser.texts("h3 a"));
    assert_no_faults(&browser);
}

#[test]
fn a_suggested_command_runs_as_it_is_copied_with_control_plane() {
    let (cluster, _server) = start();
    cluster.patch(&llama(), &json!({"spec": {"active": false}}));
    let browser = Browser::start();
    let _dashboard = open_as(&browser, &cluster.admin, &[]);
    let clipboard = json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]});
    browser.call("Browser.grantPermissions", clipboard);
    browser.go("/jobs/a/llama");
    browser.sees(".advice", "kubectl");
    browser.click(".copy", "");
    let copied = eventually("the command to be copied", || {
        let text = browser.run("navigator.clipboard.readText()");
        text.as_str()
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    });
    assert_eq!(browser.texts(".advice code"), [&*copied]);

    let script = format!(r#"kubectl() {{ command "$0" "$@"; }}; {copied}"#);
    let mut shell = command("sh");
    shell.args(["-c", &script]).arg(program("kubectl"));
    let home = Scratch::new();
    shell.env("HOME", home.path());
    run(shell.env("KUBECONFIG", &cluster.admin.kubeconfig)).ok();
    browser.sees(".verdict h2", "Waiting for quota");
    assert_no_faults(&browser);
}
