//! Forecasts as users get them, from the real program.

use serde_json::Value;

use crate::{
    support::{Scratch, Server, eventually_eq, objects::*, queuelens, run},
    world::*,
};

/// All eight GPUs are held by one job, and ours is next.
fn next_in_line(holder: Value) -> impl Iterator<Item = Value> {
    let objects = [queue(8), holder, waiting("ours", 8)];
    basics().into_iter().chain(objects)
}

fn why(objects: impl Iterator<Item = Value>) -> String {
    let folder = Scratch::new();
    let file = folder.write("cluster.json", list(objects));
    let args = ["why", "ours", "-n", "a", "--from", &file];
    run(queuelens().args(args)).ok()
}

#[test]
fn the_next_job_starts_when_the_holders_limit_ends() {
    let objects = || next_in_line(limited(running("holder", 8, 3000), 3600));
    let server = Server::from_objects(objects());
    let path = format!("/apis/{LENS}/namespaces/a/pendingworkloads/ours");
    let forecast = &server.http.get(&path).ok()["status"]["forecast"];
    assert_eq!(forecast["medianStart"], time(NOW + 600));
    assert_eq!(forecast["p90Start"], time(NOW + 600));

    let story = why(objects());
    assert!(story.contains("~10m"), "{story}");
    assert!(story.contains("barring new arrivals"), "{story}");
}

#[test]
fn without_history_or_limits_the_start_is_unknown() {
    let story = why(next_in_line(running("holder", 8, 3000)));
    assert!(story.contains("unknown: too few workloads"), "{story}");
}

#[test]
fn the_demo_has_forecasts_and_exports_their_metrics() {
    let server = Server::demo();
    let list = server
        .http
        .get(&format!("/apis/{LENS}/pendingworkloads"))
        .ok();
    let statuses = list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item["status"]);
    let (with, without): (Vec<_>, Vec<_>) = statuses
        .filter(|status| status["reason"] == "WaitingForQuota")
        .partition(|status| status["forecast"].is_object());
    assert!(with.len() > 4 * without.len(), "{without:#?}");

    let names = ["age_seconds", "hits_total", "starts_total"];
    eventually_eq("the metrics", [true; 3], || {
        let metrics = server.http.get("/metrics").text();
        names.map(|name| metrics.contains(&format!("\nqueuelens_forecast_{name} ")))
    });
}
