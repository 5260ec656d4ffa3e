//! A workload that runs, or has finished.

use itertools::Itertools;
use jiff::Timestamp;

use super::evicted;
use crate::{
    api::lens::RunningWorkload,
    app::finder::FinishedWorkload,
    cli::output::Page,
    explain::{report::Requests, words},
    model::Name,
};

pub fn running(page: &mut Page, workload: &RunningWorkload, now: Timestamp) {
    let status = &workload.status;
    let flavors = match status.flavors.as_slice() {
        [] => String::new(),
        flavors => format!(" in flavor {}", flavors.iter().format(" and ")),
    };
    let unchecked = "not checked, so it may not be running yet";
    page.facts([
        (
            "Queue",
            queues(&status.local_queue_name, Some(&status.cluster_queue_name)),
        ),
        (
            "Holds",
            amounts(&status.requests).map(|amounts| amounts + &flavors),
        ),
        ("Priority", Some(status.priority.to_string())),
        ("Admitted", moment(status.since, now)),
        ("Pods", (!status.pods_checked).then(|| unchecked.into())),
        (
            "Evicted",
            status
                .evictions
                .as_ref()
                .map(|evictions| evicted(evictions, &status.message, now)),
        ),
    ]);
    let preemptors = status.preemptible_by.iter().map(|preemptor| {
        let priority = preemptor
            .min_priority
            .map(|least| format!("{least} or more"));
        let priority = priority.unwrap_or("any".into());
        let queue = preemptor.cluster_queue_name.as_deref().unwrap_or("another");
        vec![queue.into(), priority, preemptor.reason.to_string()]
    });
    page.table(
        "May be preempted by",
        &["CLUSTERQUEUE", "PRIORITY", "REASON"],
        preemptors,
    );
}

pub fn finished(page: &mut Page, workload: &FinishedWorkload, now: Timestamp) {
    let status = &workload.status;
    let ran = status
        .admitted_at
        .zip(status.finished_at)
        .map(|(start, end)| words::span(end.duration_since(start)));
    page.facts([
        (
            "Queue",
            queues(&status.local_queue_name, status.cluster_queue_name.as_ref()),
        ),
        ("Held", amounts(&status.requests)),
        ("Admitted", moment(status.admitted_at, now)),
        ("Finished", moment(status.finished_at, now)),
        ("Ran", ran),
        (
            "Evicted",
            status
                .evictions
                .as_ref()
                .map(|evictions| evicted(evictions, &status.message, now)),
        ),
    ]);
}

fn queues(local: &Name, cluster: Option<&Name>) -> Option<String> {
    let feeds = cluster.map(|name| format!(", which feeds ClusterQueue {name}"));
    (!local.is_empty()).then(|| format!("LocalQueue {local}{}", feeds.unwrap_or_default()))
}

pub fn amounts(requests: &Requests) -> Option<String> {
    (!requests.0.is_empty()).then(|| requests.0.to_string())
}

fn moment(at: Option<Timestamp>, now: Timestamp) -> Option<String> {
    at.map(|time| format!("{} ago, at {time:.0}", words::age(at, now)))
}
