//! Small clusters, saved and live, and how to open the page on them.

use serde_json::{Value, json};

use crate::{
    chromium::Browser,
    support::{Cluster, Server, User, objects::*},
};

pub const PHONE: (u32, u32) = (390, 844);

pub fn in_cohort(queue: Value) -> Value {
    queue.with("/spec/cohortName", "lab")
}

/// `gpus` owns 4 GPUs and borrows 2 of `spare`'s 4, so two are left for the waiting jobs.
pub fn queues() -> Vec<Value> {
    let spare = cluster_queue("spare", 4).with("/spec/preemption/reclaimWithinCohort", "Any");
    vec![
        flavor(FLAVOR),
        namespace("a"),
        namespace("b"),
        in_cohort(cluster_queue("gpus", 4)),
        in_cohort(spare),
        local_queue("a", "main", "gpus"),
        local_queue("b", "main", "gpus"),
        local_queue("b", "night", "gpus"),
        workload("a", "running", "main").gpus(6).admitted("gpus", 0),
    ]
}

pub fn serve(more: impl IntoIterator<Item = Value>) -> Server {
    Server::from_objects(queues().into_iter().chain(more))
}

pub fn few_jobs() -> Vec<Value> {
    vec![
        workload("a", "first", "main").gpus(4).created(0),
        workload("b", "second", "main").gpus(3).created(60),
        workload("a", "huge", "main").gpus(64).created(120),
        workload("b", "nightly", "night").gpus(5).created(600),
        workload("b", "paused", "main").with("/spec/active", false),
    ]
}

/// `job-0`, `job-1` and so on in that order, in the namespaces `a` and `b` by turns.
pub fn long_line(length: i64) -> impl Iterator<Item = Value> {
    let container = json!({"name": "main", "resources": {"requests": {GPU: "1"}}});
    (0..length).map(move |index| {
        let namespace = if index % 2 == 0 { "a" } else { "b" };
        let job = workload(namespace, &format!("job-{index}"), "main");
        job.with(CONTAINER, &container).created(index)
    })
}

pub fn open(server: &Server, fragment: &str) -> Browser {
    let browser = Browser::start();
    browser.visit(&format!("{}/#{fragment}", server.http.url()));
    browser
}

/// Runs `queuelens dashboard`, and opens the address that it prints.
pub fn open_as(browser: &Browser, user: &User, args: &[&str]) -> Server {
    let mut command = user.queuelens_command();
    command.args(["dashboard", "--listen=127.0.0.1:0"]);
    let dashboard = Server::spawn(command.args(args), None);
    browser.visit(&dashboard.printed_address());
    dashboard
}

pub fn grant_viewer(cluster: &Cluster, user: &User, namespace: &str) {
    cluster.grant(user, Some(namespace), &viewer());
}

/// As `queuelens-viewer`.
pub fn viewer() -> [Value; 2] {
    let resources = [
        "pendingworkloads",
        "runningworkloads",
        "localqueuesummaries",
    ];
    [
        rule(LENS_GROUP, &resources, &["get", "list", "watch"]),
        rule(LENS_GROUP, &["workloadpreviews"], &["create"]),
    ]
}
