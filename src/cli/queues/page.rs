//! One queue, told in full.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::Timestamp;

use crate::{
    api::lens::{ClusterQueueSummary, LocalQueueSummary},
    cli::output::{BOLD, GREEN, Page, RED, clean, paint},
    explain::{
        report::{Backlog, FlavorQuota},
        words::{self, Count},
    },
};

pub fn cluster_queue(queue: &ClusterQueueSummary, shown: usize) -> String {
    let (status, now) = (
        &queue.status,
        queue.observed_at.unwrap_or_else(Timestamp::now),
    );
    let mut page = headline(
        &format!("ClusterQueue {}", queue.metadata.name),
        &status.backlog,
    );
    let share = status.share.map(|share| {
        format!(
            "{share}, at weight {}; the lowest goes first",
            status.weight
        )
    });
    let own = [
        (
            "Cohort",
            status.cohort_name.as_ref().map(ToString::to_string),
        ),
        ("Share", share),
        ("Strategy", Some(status.queueing_strategy.clone())),
    ];
    page.facts(own.into_iter().chain(facts(&status.backlog, now)));
    quota(&mut page, "Quota", &status.flavors);
    finish(page, &status.backlog, shown, now)
}

/// With the ClusterQueue that it feeds, if the user may read that.
pub fn local_queue(
    queue: &LocalQueueSummary,
    fed: Option<&ClusterQueueSummary>,
    shown: usize,
) -> String {
    let (status, now) = (
        &queue.status,
        queue.observed_at.unwrap_or_else(Timestamp::now),
    );
    let title = format!(
        "LocalQueue {}/{}",
        queue.metadata.namespace, queue.metadata.name
    );
    let mut page = headline(&title, &status.backlog);
    let feeds = format!("ClusterQueue {}", status.cluster_queue_name);
    page.facts(
        [("Feeds", Some(feeds.clone()))]
            .into_iter()
            .chain(facts(&status.backlog, now)),
    );
    if let Some(fed) = fed {
        quota(&mut page, &format!("Quota of {feeds}"), &fed.status.flavors);
    }
    finish(page, &status.backlog, shown, now)
}

fn headline(title: &str, backlog: &Backlog) -> Page {
    let state = if backlog.active {
        paint(GREEN.bold(), "Active")
    } else {
        paint(RED.bold(), "Inactive")
    };
    let why = backlog
        .message
        .as_ref()
        .map(|why| format!("\n  {}", clean(why)));
    Page::new(format!(
        "{}: {state}{}",
        paint(BOLD, title),
        why.unwrap_or_default()
    ))
}

fn facts(backlog: &Backlog, now: Timestamp) -> [(&'static str, Option<String>); 4] {
    let unqueued = match backlog.unqueued_workloads {
        0 => String::new(),
        count => format!(", and {count} more without a position"),
    };
    let pending = format!("{}{unqueued}", Count(backlog.pending_workloads, "workload"));
    let (demand, oldest) = (&backlog.demand.0, backlog.oldest_pending_since);
    [
        ("Pending", Some(pending)),
        ("Demand", (!demand.is_empty()).then(|| demand.to_string())),
        ("Oldest", oldest.map(|_| words::age(oldest, now))),
        (
            "Reserving",
            Some(Count(backlog.reserving_workloads, "workload").to_string()),
        ),
    ]
}

fn quota(page: &mut Page, title: &str, flavors: &[FlavorQuota]) {
    let rows = flavors.iter().flat_map(|flavor| {
        flavor.resources.iter().map(|quota| {
            let amounts = [
                &quota.nominal,
                &quota.reserved,
                &quota.borrowed,
                &quota.lent,
                &quota.idle,
                &quota.available,
                &quota.ceiling,
            ];
            let names = [&flavor.name, &quota.name].map(ToString::to_string);
            names.into_iter().chain(amounts.map(Clone::clone)).collect()
        })
    });
    let header = [
        "FLAVOR", "RESOURCE", "NOMINAL", "USED", "BORROWED", "LENT", "IDLE", "FREE", "CEILING",
    ];
    page.table(title, &header, rows);
}

fn finish(mut page: Page, backlog: &Backlog, shown: usize, now: Timestamp) -> String {
    let reasons = backlog
        .reasons
        .iter()
        .sorted_by_key(|(_, count)| Reverse(**count));
    let reasons = reasons.map(|(reason, count)| vec![reason.clone(), count.to_string()]);
    page.table("Waiting", &["REASON", "WORKLOADS"], reasons);
    let holders = backlog
        .holders
        .iter()
        .sorted_by_key(|holder| holder.idle.is_none())
        .take(shown)
        .map(|holder| {
            vec![
                format!("{}/{}", holder.namespace, holder.name),
                holder.priority.to_string(),
                holder.flavors.iter().join(","),
                words::headline(&holder.requests.0).unwrap_or_default(),
                words::age(holder.since, now),
                holder.idle.map(|why| why.to_string()).unwrap_or_default(),
            ]
        });
    let header = ["WORKLOAD", "PRIORITY", "FLAVOR", "SIZE", "HELD FOR", "IDLE"];
    page.table("Holding the quota", &header, holders);
    page.notes(&backlog.notes);
    page.into()
}
