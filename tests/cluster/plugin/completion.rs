//! `kubectl queuelens <TAB>`, through the hidden command that kubectl's shell scripts call.

use super::kubectl;
use crate::fixtures::{Queue, installed, requests_by, uninstalled};
use crate::support::objects::*;
use crate::support::{User, eventually_eq};

/// What is offered for the last word of a line, without descriptions.
#[track_caller]
fn complete(user: &User, line: &str) -> Vec<String> {
    let output = kubectl(user, &format!("__complete queuelens {line}"));
    let mut noise = output.stderr.lines();
    assert!(
        noise.all(|line| line.starts_with("[Debug]") || line.starts_with("Completion ended")),
        "{output:#?}"
    );
    let text = output.ok();
    let mut lines = Vec::from_iter(text.lines());
    assert_eq!(lines.pop(), Some(":4"), "files would be offered too");
    let word = |line: &&str| line.split('\t').next().unwrap().to_owned();
    lines.iter().map(word).collect()
}

#[test]
fn commands_flags_and_their_values_complete() {
    let admin = &installed().admin;
    let commands = complete(admin, "");
    assert!(commands.starts_with(&["why".into(), "list".into()]));
    assert!(commands.iter().all(|word| !word.starts_with('-')));
    for (line, offered) in [
        ("w", &["why", "wait"][..]),
        ("list --so", &["--sort-by"]),
        ("list -o n", &["name"]),
        ("list --output=y", &["yaml"]),
        ("list --context ", &["test"]),
        ("list -n kube-sy", &["kube-system"]),
        ("check docs/examples/jo", &["docs/examples/job.yaml"]),
        ("why --demo -n vision job/train-4", &["job/train-42"]),
        ("cohorts --demo ", &["lab"]),
        ("why --token=wrong ", &[]),
        ("why --from - ", &[]),
    ] {
        eventually_eq(line, offered, || complete(admin, line));
    }
}

#[test]
fn a_tenant_completes_their_own_jobs_and_queues_with_or_without_the_server() {
    for cluster in [installed(), uninstalled()] {
        let queue = Queue::new(cluster, "plugin-tab");
        cluster.create_all([
            queue.job("job-train-1").owned_by_job("train"),
            queue.job("job-tune-1").owned_by_job("tune"),
            queue.job("odd").owned_by_job("t$(true)"),
        ]);
        let tenant = queue.tenant();
        eventually_eq("the jobs", ["running", "train", "tune"], || {
            complete(&tenant, "why -n plugin-tab ")
        });
        for (line, offered) in [
            ("-n plugin-tab wait t", &["train", "tune"][..]),
            ("why --namespace=plugin-tab job/tr", &["job/train"]),
            ("list -n plugin-tab -q ", &["main"]),
            ("queues -n plugin-tab ", &["main"]),
            ("why -n default ", &[]),
        ] {
            eventually_eq(line, offered, || complete(&tenant, line));
        }
        eventually_eq("the queue", ["plugin-tab"], || {
            complete(&cluster.admin, "list -c plugin-ta")
        });

        let requests = requests_by(cluster, "plugin-tab");
        assert!(!requests.is_empty());
        for event in requests {
            let object = &event["objectRef"];
            let is_wide = object["resource"] == "workloads" && object["namespace"].is_null();
            assert!(!is_wide && object["resource"] != "pods", "{event}");
        }
    }
}
