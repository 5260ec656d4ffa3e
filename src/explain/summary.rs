//! Totals for whole queues.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Explainer, QueuedReasons, Startable,
    cause::ReasonCounts,
    message, notes, quota,
    report::{Backlog, ClusterQueueStatus, Holder, LocalQueueStatus, Reason, Requests},
    words,
};
use crate::{
    model::{Amounts, ClusterQueue, Kind, LocalQueue},
    queue::Entry,
};

const MAX_HOLDERS: usize = 1000;
const APPROXIMATE: &str = "too many different workloads wait to follow them all, so more may be counted as PendingEvaluation than can start";

impl Explainer {
    pub fn local_queue_status(&self, queue: &LocalQueue) -> LocalQueueStatus {
        let (meta, target) = (&queue.meta, &queue.spec.cluster_queue);
        let namespace = self.queues.namespace(&meta.namespace);
        let inactive = queue
            .status
            .activity
            .as_ref()
            .filter(|activity| !activity.active);
        let reported = || inactive.map(|activity| activity.message.to_string());
        let message = match self.hierarchy.place(target) {
            _ if queue.is_stopped() => Some(format!("LocalQueue {} is stopped", meta.name)),
            None if self.coverage.is_saved && !self.coverage.has(Kind::ClusterQueue) => reported(),
            None => Some(format!("ClusterQueue {target} does not exist")),
            Some(_) if !self.coverage.has(Kind::ClusterQueue) => reported(),
            Some(_) => self
                .inactive(target)
                .map(|why| message::inactive(&why, target)),
        };
        let line = &self.queues.cluster_queue(target).line;
        let lane = namespace.lanes.get(&meta.name).map(|lane| lane.id);
        let demand = lane.and_then(|lane| line.lane_requests(lane, &Startable::new(self, target)));
        let queued = lane
            .map(|lane| self.reasons_of_lane(lane))
            .unwrap_or_default();
        let unqueued = self.reasons_of_unqueued(&meta.namespace);
        let counts = Counts::new(
            &queued,
            unqueued
                .by_local_queue
                .get(&meta.name)
                .unwrap_or(&ReasonCounts::new()),
        );
        let mut backlog = counts.backlog(message, demand.as_ref(), notes::of_queue(self, target));
        (backlog.reserving_workloads, backlog.holders) =
            holders(self, namespace.unqueued_in(&meta.name));
        LocalQueueStatus {
            cluster_queue_name: target.clone(),
            backlog,
        }
    }

    /// With `names` unset, those who hold its quota are only counted.
    pub fn cluster_queue_status(&self, queue: &ClusterQueue, names: bool) -> ClusterQueueStatus {
        let name = &queue.meta.name;
        let state = self.queues.cluster_queue(name);
        let counts = Counts::new(
            &self.reasons_of_line(name),
            self.reasons_of_unqueued_for(Some(name)),
        );
        let message = self.inactive(name).map(|why| message::inactive(&why, name));
        let mut backlog = counts.backlog(
            message,
            Some(&state.line.requests(&Startable::new(self, name))),
            notes::of_queue(self, name),
        );
        if queue.spec.namespace_selector.is_none() {
            backlog
                .notes
                .push("it has no namespaceSelector, and an absent one selects no namespace".into());
        }
        backlog.reserving_workloads = state.holders.len();
        if names {
            backlog.holders = holders(self, state.holders.values()).1;
        }
        if self.is_partial {
            backlog.pending_workloads = backlog
                .pending_workloads
                .max(queue.status.pending_workloads);
            backlog.reserving_workloads = backlog
                .reserving_workloads
                .max(queue.status.reserving_workloads);
        }
        let place = self
            .hierarchy
            .place(name)
            .map(|(tree, node)| (self.ledger(tree), node));
        ClusterQueueStatus {
            cohort_name: Some(queue.spec.cohort_name.clone()).filter(|name| !name.is_empty()),
            queueing_strategy: format!("{:?}", queue.spec.queueing_strategy),
            backlog,
            weight: queue.spec.fair_sharing.weight().to_string(),
            share: place.and_then(|(ledger, node)| quota::share(ledger, node)),
            flavors: place
                .map(|(ledger, node)| self.flavor_quotas(ledger, node))
                .unwrap_or_default(),
        }
    }

    /// The waiting workloads whose LocalQueue or ClusterQueue does not exist, which no ClusterQueue's
    /// summary counts.
    pub fn reasons_without_queue(&self) -> BTreeMap<Reason, usize> {
        Counts::new(
            &QueuedReasons::default(),
            self.reasons_of_unqueued_for(None),
        )
        .reasons
    }
}

struct Counts {
    pending: usize,
    unqueued: usize,
    reasons: BTreeMap<Reason, usize>,
    oldest: Option<Timestamp>,
    is_approximate: bool,
}

impl Counts {
    fn new(queued: &QueuedReasons, unqueued: &ReasonCounts) -> Self {
        let in_line = queued.groups.iter().map(|(key, group)| (key, &group.len));
        let mut reasons = BTreeMap::new();
        for (key, count) in in_line.clone().chain(unqueued) {
            *reasons.entry(key.reason).or_default() += count;
        }
        Self {
            pending: in_line.map(|(_, count)| count).sum(),
            unqueued: unqueued.values().sum(),
            reasons,
            oldest: queued.oldest,
            is_approximate: queued.is_approximate,
        }
    }

    fn backlog(
        &self,
        message: Option<String>,
        demand: Option<&Amounts>,
        mut notes: Vec<String>,
    ) -> Backlog {
        if self.is_approximate {
            notes.push(APPROXIMATE.into());
        }
        Backlog {
            active: message.is_none(),
            message,
            pending_workloads: self.pending,
            unqueued_workloads: self.unqueued,
            reasons: self
                .reasons
                .iter()
                .map(|(reason, n)| (reason.to_string(), *n))
                .collect(),
            demand: Requests(demand.cloned().unwrap_or_default()),
            demand_size: demand.and_then(words::headline),
            oldest_pending_since: self.oldest,
            notes,
            ..Backlog::default()
        }
    }
}

/// How many of the entries hold quota, and those that have held it longest.
fn holders<'a>(
    explainer: &Explainer,
    entries: impl Iterator<Item = &'a Arc<Entry>>,
) -> (usize, Vec<Holder>) {
    let workloads = entries.map(|entry| &entry.workload);
    let holding = workloads.filter_map(|workload| Some((workload, workload.held_quota()?)));
    let holding = holding.sorted_by_key(|(_, held)| held.reserved_at);
    let count = holding.len();
    let holders = holding.take(MAX_HOLDERS).map(|(workload, held)| Holder {
        namespace: workload.meta.namespace.clone(),
        name: workload.meta.name.clone(),
        owner: workload.owner().map(Into::into),
        local_queue_name: workload.queue.clone(),
        priority: workload.priority(),
        flavors: held.flavors(),
        idle: explainer.idleness(workload),
        requests: Requests(held.total()),
        size: words::headline(&held.total()),
        since: held.reserved_at,
    });
    (count, holders.collect())
}
