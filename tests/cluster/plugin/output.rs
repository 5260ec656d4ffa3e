//! `-o name`, `--no-headers`, `--sort-by` and `version`, against what `kubectl get` prints.

use serde_json::json;

use super::kubectl;
use crate::fixtures::{Queue, assert_contains, column, installed, uninstalled};
use crate::support::objects::*;
use crate::support::{Cluster, eventually, eventually_eq};

/// In queue order: `c`, `a`, `b`.
fn scene<'a>(cluster: &'a Cluster, name: &'a str) -> Queue<'a> {
    let queue = Queue::new(cluster, name);
    let job = |name, priority, gpus, memory| {
        let job = queue.job(name).priority(priority).gpus(gpus);
        job.request("memory", memory)
    };
    cluster.create_all([
        job("a", 9, 2, "2Gi").label("example.com/rank", "x"),
        job("b", -1, 10, "512Mi").label("example.com/rank", "w"),
        job("c", 10, 4, "1Ti"),
    ]);
    let list = format!("queuelens list -n {name}");
    eventually_eq("the jobs", ["c", "a", "b"], || {
        first_words(&kubectl(&cluster.admin, &list).stdout).split_off(1)
    });
    queue
}

/// Starts with an empty word if there is no text.
fn first_words(text: &str) -> Vec<String> {
    let lines = text.trim_end().split('\n');
    let first = |line: &str| line.split(' ').next().unwrap().to_owned();
    lines.map(first).collect()
}

#[test]
fn names_and_bare_rows_are_kubectl_s() {
    let admin = &scene(installed(), "plugin-names").cluster.admin;
    for (ours, theirs) in [
        ("list -n plugin-names", "pw -n plugin-names"),
        ("list --all -n plugin-names", "pw,rw -n plugin-names"),
        (
            "queues -n plugin-names",
            "localqueuesummaries -n plugin-names",
        ),
    ] {
        let names = kubectl(admin, &format!("queuelens {ours} -o name")).ok();
        assert_eq!(names, kubectl(admin, &format!("get {theirs} -o name")).ok());

        let rows = kubectl(admin, &format!("queuelens {ours} --no-headers")).ok();
        let names = names.lines().map(|name| name.split_once('/').unwrap().1);
        assert_eq!(first_words(&rows), Vec::from_iter(names));
    }
    let name = kubectl(admin, "queuelens queues plugin-names -o name").ok();
    assert_eq!(name, "clusterqueuesummary.queuelens.dev/plugin-names\n");

    let story = kubectl(
        admin,
        "queuelens why pendingworkload.queuelens.dev/a -n plugin-names",
    );
    assert_contains(&story.ok(), "2nd of 3");
}

#[test]
fn sorting_is_kubectl_s_in_every_format_with_or_without_the_server() {
    let with_server = &scene(installed(), "plugin-sort").cluster.admin;
    let without = &scene(uninstalled(), "plugin-sort").cluster.admin;
    for (path, order) in [
        (".metadata.name", ["a", "b", "c"]),
        ("{.status.priority}", ["b", "a", "c"]),
        ("status.requests.memory", ["b", "a", "c"]),
        (r".status.requests.nvidia\.com/gpu", ["a", "c", "b"]),
        (r".metadata.labels['example\.com/rank']", ["c", "b", "a"]),
    ] {
        let flags = format!("-n plugin-sort --sort-by={path}");
        let theirs = kubectl(with_server, &format!("get pw {flags}")).ok();
        assert_eq!(column(&theirs, "NAME"), order, "{path}");
        for user in [with_server, without] {
            let table = kubectl(user, &format!("queuelens list {flags}")).ok();
            assert_eq!(column(&table, "NAME"), order, "{path}");
            let list = kubectl(user, &format!("queuelens list {flags} -o json")).json();
            assert_eq!(names(&list), order, "{path}");
        }
    }
    for (flags, message) in [
        ("--sort-by=.status.typo", "cannot sort by .status.typo"),
        ("--sort-by=.status.typo -o name", "cannot sort by"),
        ("--sort-by=.a[", "expected a JSONPath"),
    ] {
        let output = kubectl(
            with_server,
            &format!("queuelens list -n plugin-sort {flags}"),
        );
        assert_eq!(output.status.code(), Some(2));
        assert_contains(&output.stderr, message);
    }
    // What runs has no position, and that is no error.
    let all = "queuelens list --all -n plugin-sort --no-headers";
    let rows = kubectl(
        with_server,
        &format!("{all} --sort-by=.status.positionInClusterQueue"),
    );
    assert_eq!(first_words(&rows.ok()), ["c", "a", "b", "running"]);
}

#[test]
fn version_tells_of_both_sides_to_a_user_without_rights() {
    let version = concat!("v", env!("CARGO_PKG_VERSION"));
    let client = format!("Client Version: {version}\n");
    let tenant = installed().tenant("dave");
    let text = eventually("the aggregator to serve our OpenAPI", || {
        kubectl(tenant, "queuelens version").result()
    });
    assert_eq!(text, format!("{client}Server Version: {version}\n"));
    assert_eq!(
        kubectl(tenant, "queuelens version -o json").json(),
        json!({"clientVersion": {"gitVersion": version}, "serverVersion": {"gitVersion": version}})
    );

    let text = kubectl(uninstalled().tenant("dave"), "queuelens version").ok();
    assert_eq!(text, format!("{client}Server Version: not installed\n"));

    let refused = kubectl(tenant, "queuelens version --token=wrong");
    assert_eq!((refused.status.code(), &refused.stdout), (Some(4), &client));
    let alone = kubectl(tenant, "queuelens version --client --token=wrong");
    assert_eq!(alone.ok(), client);
}

#[test]
fn help_names_the_command_as_it_was_typed() {
    let help = kubectl(&installed().admin, "queuelens why --help").ok();
    assert_contains(&help, "Usage: kubectl queuelens why");
}
