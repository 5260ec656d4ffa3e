//! `queuelens compare`, against a second queuelens that is told to differ.

use serde_json::{Value, json};

use crate::support::objects::*;
use crate::support::{Cluster, Process, Server};

const COMPARE: [&str; 2] = ["compare", "--grace=300ms"];

fn objects() -> Vec<Value> {
    let job = |name, created| workload("a", name, "main").created(created);
    vec![
        namespace("a"),
        cluster_queue("gpus", 0),
        local_queue("a", "main", "gpus"),
        local_queue("a", "stopped", "gpus").with("/spec/stopPolicy", "Hold"),
        job("first", 1).owned_by_job("first"),
        job("boosted", 2).annotation("kueue.x-k8s.io/priority-boost", "5"),
        job("gated", 3).annotation("kueue.x-k8s.io/admission-gated-by", "example.com/gate"),
    ]
}

/// Runs compare while workloads come, change priority and go.
fn compare_under_churn(cluster: &Cluster) -> crate::support::Output {
    let mut compare = Process::spawn(cluster.admin.queuelens_command().args(COMPARE));
    while compare.is_running() {
        let passing = workload("a", &format!("passing-{:x}", fastrand::u64(..)), "main");
        cluster.create(&passing);
        cluster.patch(&passing, &json!({"spec": {"priority": 9}}));
        std::thread::sleep(std::time::Duration::from_millis(50));
        cluster.delete(&passing);
    }
    compare.wait()
}

#[test]
fn compare_tells_real_differences_from_churn() {
    let cluster = Cluster::builder().seed(objects()).start();
    let unserved = cluster.admin.queuelens(&COMPARE);
    assert_eq!(unserved.status.code(), Some(3));
    assert!(unserved.stderr.contains("nothing serves"), "{unserved:?}");

    let same = Server::on(&cluster, &["--no-nodes"]);
    same.register_visibility(&cluster);
    let report = compare_under_churn(&cluster).ok();
    let verdict =
        "No differences from visibility.kueue.x-k8s.io/v1beta2 (Service default/loopback)";
    assert!(report.starts_with(verdict), "{report}");
    assert!(report.contains(" in 3 queues"), "{report}");

    let refused = cluster.tenant("alice").queuelens(&COMPARE);
    assert_eq!(refused.status.code(), Some(4), "{refused:?}");

    let gates = "--kueue-feature-gates=PriorityBoost=true,AdmissionGatedBy=false";
    let other = Server::on(&cluster, &["--no-nodes", gates]);
    other.register_visibility(&cluster);
    crate::support::eventually("the other server to answer", || {
        names(&cluster.api().get(&cluster_queue_page("gpus")).ok()).len() == 3
    });
    let report = compare_under_churn(&cluster);
    assert_eq!(report.status.code(), Some(1), "{report:?}");
    for (text, times) in [
        ("ClusterQueue gpus\n", 1),
        ("LocalQueue a/main\n", 1),
        ("a/gated: they list it at position ", 2),
        ("a/boosted and a/first: they put them at positions ", 2),
        ("4 differences from ", 1),
    ] {
        assert_eq!(report.stdout.matches(text).count(), times, "{report:?}");
    }

    cluster
        .admin
        .queuelens(&[COMPARE[0], COMPARE[1], gates])
        .ok();
}
