//! Totals for whole queues.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Explainer, Reasons, Startable, message, notes, quota,
    report::{Backlog, ClusterQueueStatus, Holder, LocalQueueStatus, Reason, Requests},
    words,
};
use crate::{
    model::{Amounts, ClusterQueue, Key, Kind, LocalQueue},
    queue::Entry,
};

const MAX_HOLDERS: usize = 1000;

pub(super) type Memo = super::Memo<Key, Arc<Tally>>;

/// The counts that take a pass over a queue's workloads.
#[derive(Default)]
pub(super) struct Tally {
    pending: usize,
    unqueued: usize,
    reasons: BTreeMap<Reason, usize>,
    oldest: Option<Timestamp>,
}

impl Explainer {
    pub fn local_queue_status(&self, queue: &LocalQueue) -> LocalQueueStatus {
        let (meta, target) = (&queue.meta, &queue.spec.cluster_queue);
        let namespace = self.queues.namespace(&meta.namespace);
        let inactive = queue.status.activity.as_ref().filter(|it| !it.active);
        let reported = || inactive.map(|it| it.message.to_string());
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
        let demand = namespace
            .lanes
            .get(&meta.name)
            .and_then(|lane| line.lane_requests(lane.id, &Startable::new(self, target)));
        let tally = self.tally(meta.key(), || {
            self.queues.members(&meta.namespace, &meta.name)
        });
        let mut backlog = tally.backlog(message, demand.as_ref(), notes::of_queue(self, target));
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
        let tally = self.tally(queue.meta.key(), || {
            let unqueued = state.local_queues.iter();
            let unqueued = unqueued
                .flat_map(|key| self.queues.namespace(&key.namespace).unqueued_in(&key.name));
            state.line.entries(0).chain(unqueued)
        });
        let message = self.inactive(name).map(|why| message::inactive(&why, name));
        let mut backlog = tally.backlog(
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

    fn tally<'a, I>(&self, queue: Key, entries: impl FnOnce() -> I) -> Arc<Tally>
    where
        I: Iterator<Item = &'a Arc<Entry>>,
    {
        // Counted under the map's lock, so that simultaneous requests make one pass between them.
        let count = || Arc::new(Tally::of(entries(), &mut self.reasons()));
        Arc::clone(&self.tallies.entry(queue).or_insert_with(count))
    }
}

impl Tally {
    fn of<'a>(entries: impl Iterator<Item = &'a Arc<Entry>>, reasons: &mut Reasons<'_>) -> Self {
        let mut tally = Self::default();
        for entry in entries {
            let Some(reason) = reasons.of(entry) else {
                continue;
            };
            *tally.reasons.entry(reason).or_default() += 1;
            if entry.lane().is_some() {
                tally.pending += 1;
                tally.oldest = tally
                    .oldest
                    .into_iter()
                    .chain(entry.workload.meta.created)
                    .min();
            } else {
                tally.unqueued += 1;
            }
        }
        tally
    }

    fn backlog(
        &self,
        message: Option<String>,
        demand: Option<&Amounts>,
        notes: Vec<String>,
    ) -> Backlog {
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
