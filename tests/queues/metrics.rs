//! The values of the series about queues.

use queuelens::model::{Change, Kind};

use crate::{
    live::{Live, decode, job, two_teams},
    support::{Http, Scratch, Server, objects::*},
};

/// Each series of a metric, as `{LABELS} VALUE`.
fn series(http: &Http, name: &str) -> Vec<String> {
    let (text, name) = (http.get("/metrics").text(), format!("queuelens_{name}"));
    let lines = text.lines().filter_map(|line| line.strip_prefix(&name));
    lines.map(str::to_owned).collect()
}

#[test]
fn demand_is_in_cores_bytes_and_devices_and_only_of_what_can_start() {
    let jobs = [
        job("a", "running", 0).gpus(8).admitted("gpus", 1),
        job("a", "one", 2).gpus(2).request("cpu", "500m"),
        job("b", "two", 3).gpus(4),
        job("b", "too-large", 4).gpus(9),
        job("b", "exotic", 5).request("example.com/made-up", "1"),
    ];
    let live = Live::with(two_teams(8), jobs);
    let expected = [
        r#"{cluster_queue="gpus",resource="cpu"} 8.5"#,
        r#"{cluster_queue="gpus",resource="memory"} 137438953472.0"#,
        r#"{cluster_queue="gpus",resource="nvidia.com/gpu"} 6.0"#,
    ];
    assert_eq!(series(&live.http, "pending_demand"), expected);
    // Without pods, idleness is unknown.
    assert_eq!(series(&live.http, "idle_quota"), [""; 0]);
}

#[test]
fn each_first_admission_is_counted_once() {
    let admitted = |name, at| job("a", name, 0).admitted("gpus", at);
    let waiting = ["minute", "in-gap", "evicted"].map(|name| job("a", name, 0));
    let mut live = Live::with(
        two_teams(8),
        waiting.into_iter().chain([admitted("old", 5)]),
    );
    let totals = |live: &Live| {
        let value = |suffix| {
            let found = series(&live.http, &format!("admission_wait_seconds_{suffix}"));
            found[0].rsplit(' ').next().unwrap().parse::<f64>().unwrap()
        };
        (value("count"), value("sum"))
    };
    assert_eq!(totals(&live), (0.0, 0.0));

    live.apply(&admitted("minute", 60));
    live.apply(&admitted("minute", 60).priority(1));
    live.apply(&admitted("minute", 60).finished(70));
    live.apply(&admitted("minute", 60).finished(70).priority(2));
    live.apply(&admitted("evicted", 900).condition("Evicted", false, "QuotaReserved", 900));
    assert_eq!(totals(&live), (1.0, 60.0));

    let relisted = [
        admitted("old", 5),
        admitted("in-gap", 61),
        admitted("new", 0),
    ];
    let relisted = relisted.iter().map(decode).collect();
    live.change([Change::Replace(Kind::Workload, relisted)]);
    assert_eq!(totals(&live), (3.0, 121.0));
    let buckets = series(&live.http, "admission_wait_seconds_bucket");
    let counts = buckets.iter().filter_map(|line| line.rsplit(' ').next());
    assert_eq!(counts.collect::<String>(), "112333333333");
    assert!(buckets[2].contains(r#"le="60.0""#) && buckets[11].contains(r#"le="+Inf""#));
}

#[test]
fn positions_name_workloads_only_when_asked_to() {
    let jobs = [
        job("a", "third", 3),
        job("b", "first", 1),
        job("a", "se\"cond", 2),
    ];
    let objects = two_teams(0).into_iter().chain(jobs);
    let folder = Scratch::new();
    let file = folder.write("cluster.json", list(objects));

    let by_default = Server::offline(&["--from", &file]);
    assert!(!by_default.http.get("/metrics").text().contains("first"));
    let asked = Server::offline(&["--from", &file, "--metrics-top-positions=2"]);
    let expected = [
        r#"{cluster_queue="gpus",workload_namespace="b",workload="first"} 0.0"#,
        r#"{cluster_queue="gpus",workload_namespace="a",workload="se\"cond"} 1.0"#,
    ];
    assert_eq!(series(&asked.http, "workload_position"), expected);
}
