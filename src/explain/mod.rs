//! Why a workload waits and when it will start: pure functions of one moment's snapshots.

mod advice;
mod cause;
pub mod forecast;
mod message;
pub mod nodes;
mod queue;
pub mod report;
mod summary;
pub mod words;

use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use jiff::Timestamp;

pub use self::cause::Reasons;
use self::{
    cause::Cause,
    forecast::Forecasts,
    queue::QueueFacts,
    report::{OwnerReference, PendingWorkloadStatus, Requests},
    summary::Tally,
};
use crate::{
    admission::ledger::Ledger,
    model::{Amounts, Coverage, Key, Name, Workload},
    placement::Mirror,
    queue::{AllRequests, Entry, Position, Snapshot},
};

/// The cluster at one moment. It remembers what it works out, so each piece of work is done once
/// for all the workloads and requests that share it.
pub struct Explainer {
    pub queues: Snapshot,
    pub nodes: Mirror,
    pub coverage: Arc<Coverage>,
    pub forecasts: Arc<Forecasts>,
    pub now: Timestamp,
    ledger: OnceLock<Ledger>,
    facts: Memo<Name, Arc<QueueFacts>>,
    tallies: Memo<Key, Arc<Tally>>,
    node_fits: nodes::Memo,
    forecast_memo: forecast::Memo,
}

type Memo<K, V> = DashMap<K, V, foldhash::fast::RandomState>;

/// How much of a status to fill in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Without flavors, nodes and advice.
    Brief,
    Full,
}

/// A waiting workload, with what every part of its explanation needs.
struct Subject<'a> {
    entry: &'a Arc<Entry>,
    cause: Cause<'a>,
    /// Absent if it is not queued.
    position: Option<Position>,
    ahead: Amounts,
}

impl Explainer {
    pub fn new(
        queues: Snapshot,
        nodes: Mirror,
        coverage: Arc<Coverage>,
        forecasts: Arc<Forecasts>,
        now: Timestamp,
    ) -> Self {
        Self {
            queues,
            nodes,
            coverage,
            forecasts,
            now,
            ledger: OnceLock::new(),
            facts: Memo::default(),
            tallies: Memo::default(),
            node_fits: nodes::Memo::default(),
            forecast_memo: forecast::Memo::default(),
        }
    }

    /// The same moment, with nothing worked out yet.
    pub fn afresh(&self) -> Self {
        let (coverage, forecasts) = (Arc::clone(&self.coverage), Arc::clone(&self.forecasts));
        Self::new(
            self.queues.clone(),
            self.nodes.clone(),
            coverage,
            forecasts,
            self.now,
        )
    }

    /// Absent if the workload has started.
    pub fn status(&self, entry: &Arc<Entry>, detail: Detail) -> Option<PendingWorkloadStatus> {
        let workload = &entry.workload;
        let cause = self.cause(entry)?;
        let queued = entry
            .lane()
            .map(|lane| (lane, self.queues.cluster_queue(&lane.cluster_queue)));
        let subject = Subject {
            entry,
            cause,
            position: queued.and_then(|(_, queue)| queue.line.position(entry)),
            ahead: queued
                .map(|(_, queue)| queue.line.requests_ahead(entry, &AllRequests))
                .unwrap_or_default(),
        };
        // One namespace's workloads tell a place in a LocalQueue, but not in a ClusterQueue.
        let whole_line = queued.filter(|_| self.sees_all_workloads());
        let mut status = PendingWorkloadStatus {
            owner: workload.owner().map(OwnerReference::from),
            local_queue_name: workload.queue.clone(),
            cluster_queue_name: self.cluster_queue_of(entry).cloned(),
            priority: workload.priority(),
            position_in_cluster_queue: whole_line
                .and(subject.position)
                .map(|at| at.in_cluster_queue),
            position_in_local_queue: subject.position.map(|at| at.in_local_queue),
            pending_in_cluster_queue: whole_line.map(|(_, queue)| queue.line.len()),
            pending_in_local_queue: queued.map(|(lane, queue)| queue.line.lane_len(lane.id)),
            requests: Requests(entry.demand.total.clone()),
            ahead: whole_line.map(|_| Requests(subject.ahead.clone())),
            reason: subject.cause.reason(),
            reason_source: subject.cause.source(),
            message: self.message(&subject),
            notes: self.notes(&subject),
            ..PendingWorkloadStatus::default()
        };
        let forecast = self.forecast(&subject);
        if detail == Detail::Full {
            let verdict = self.verdict(entry);
            status.flavors = verdict
                .iter()
                .flat_map(|verdict| verdict.flavors.clone())
                .collect();
            status.nodes = Some(self.node_fit(entry, &status.flavors));
            status.advice = self.advice(&subject);
            status.no_forecast = forecast.as_ref().err().map(ToString::to_string);
        }
        status.forecast = forecast.ok();
        Some(status)
    }

    /// What a workload's status would be if it were created now.
    pub fn preview(&self, mut workload: Workload) -> Option<PendingWorkloadStatus> {
        // Without a time it sorts after all of its priority, even those of this very second.
        workload.meta.created = None;
        workload.meta.uid = "~".into();
        let mut status = self.status(&self.queues.preview(workload), Detail::Full)?;
        let totals = [
            &mut status.pending_in_cluster_queue,
            &mut status.pending_in_local_queue,
        ];
        totals.into_iter().flatten().for_each(|total| *total += 1);
        Some(status)
    }

    /// The ClusterQueue that a workload waits in, holds quota of, or is meant for.
    pub fn cluster_queue_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a Name> {
        let held = || entry.workload.held_quota().map(|held| &held.cluster_queue);
        let meant = || {
            Some(
                &self
                    .queues
                    .local_queue_of(&entry.workload)?
                    .spec
                    .cluster_queue,
            )
        };
        let name = entry
            .lane()
            .map(|lane| &lane.cluster_queue)
            .or_else(held)
            .or_else(meant);
        name.filter(|name| !name.is_empty())
    }

    fn sees_all_workloads(&self) -> bool {
        self.coverage.only_namespace.is_none()
    }

    fn ledger(&self) -> &Ledger {
        self.ledger
            .get_or_init(|| Ledger::new(&self.queues, self.sees_all_workloads()))
    }
}
