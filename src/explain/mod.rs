//! Why a workload waits and when it will start: the model's answers, in words.

mod advice;
mod ahead;
mod cause;
mod forecast;
mod message;
pub mod nodes;
mod notes;
mod prediction;
pub mod report;
mod summary;
mod verdict;
pub mod words;

use std::{ops::Deref, sync::Arc};

use dashmap::DashMap;
use jiff::Timestamp;

pub use self::cause::Reasons;
use self::{
    ahead::Startable,
    cause::{Cause, Causes, Finding},
    report::{OwnerReference, PendingWorkloadStatus, Requests},
};
use crate::{
    admission::{Admission, Cluster, Hierarchy},
    forecast::Forecasts,
    model::{Amounts, Coverage, Name, Workload},
    placement::Mirror,
    queue::{Entry, Position, Snapshot},
};

/// The cluster at one moment. It remembers what it works out, so each piece of work is done once
/// for all the workloads and requests that share it.
pub struct Explainer {
    pub cluster: Cluster,
    pub nodes: Mirror,
    pub forecasts: Arc<Forecasts>,
    causes: cause::Memo,
    tallies: summary::Memo,
    previews: forecast::Memo,
}

type Memo<K, V> = DashMap<K, V, foldhash::fast::RandomState>;

/// How much of a status to fill in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For a row of a list. It asks the scheduler's model only of a workload that could start, and
    /// never fits pods to nodes unless they exist and wait for one.
    Brief,
    /// With flavors, nodes, a prediction and advice. Other namespaces' workloads are only counted.
    Full,
    /// The same, for a reader who may see all namespaces.
    FullWithNames,
}

/// A waiting workload, with what every part of its explanation needs.
struct Subject<'a> {
    cluster: &'a Cluster,
    entry: &'a Arc<Entry>,
    cause: Cause<'a>,
    /// Present if the model admits it without anything finishing or changing.
    admission: Option<Admission>,
    is_approximate: bool,
    /// Absent if it is not queued.
    position: Option<Position>,
    ahead: Amounts,
}

impl Deref for Explainer {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Explainer {
    pub fn new(
        queues: Snapshot,
        nodes: Mirror,
        coverage: Arc<Coverage>,
        forecasts: Arc<Forecasts>,
        now: Timestamp,
    ) -> Self {
        let hierarchy = Arc::new(Hierarchy::new(&queues));
        Self {
            cluster: Cluster::new(queues, hierarchy, coverage, now),
            nodes,
            forecasts,
            causes: cause::Memo::default(),
            tallies: summary::Memo::default(),
            previews: forecast::Memo::default(),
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
        let (cluster, workload) = (&self.cluster, &entry.workload);
        let Finding {
            cause,
            admission,
            is_approximate,
            ..
        } = self.causes().find(entry)?;
        let queued = entry.lane().map(|lane| {
            (
                lane,
                &cluster.queues.cluster_queue(&lane.cluster_queue).line,
            )
        });
        let ahead = queued.map(|(lane, line)| {
            line.requests_ahead(entry, &Startable::new(cluster, &lane.cluster_queue))
        });
        let subject = Subject {
            cluster,
            entry,
            cause,
            admission,
            is_approximate,
            position: queued.and_then(|(_, line)| line.position(entry)),
            ahead: ahead.unwrap_or_default(),
        };
        // One namespace's workloads tell a place in a LocalQueue, but not in a ClusterQueue.
        let whole_line = if cluster.sees_all_workloads() {
            queued
        } else {
            None
        };
        let mut status = PendingWorkloadStatus {
            owner: workload.owner().map(OwnerReference::from),
            local_queue_name: workload.queue.clone(),
            cluster_queue_name: self.cluster_queue_of(entry).cloned(),
            priority: workload.priority(),
            position_in_cluster_queue: whole_line
                .and(subject.position)
                .map(|at| at.in_cluster_queue),
            position_in_local_queue: subject.position.map(|at| at.in_local_queue),
            pending_in_cluster_queue: whole_line.map(|(_, line)| line.len()),
            pending_in_local_queue: queued.map(|(lane, line)| line.lane_len(lane.id)),
            requests: Requests(entry.demand.total.clone()),
            ahead: whole_line.map(|_| Requests(subject.ahead.clone())),
            reason: subject.cause.reason(),
            reason_source: subject.cause.source(),
            message: message::message(&subject),
            notes: notes::of_workload(&subject),
            ..PendingWorkloadStatus::default()
        };
        if detail == Detail::Brief {
            let fits_no_node = self.forecasts.fits_no_node(entry);
            status.forecast = forecast::forecast(self, &subject, fits_no_node).ok();
            return Some(status);
        }

        let nodes = nodes::fit(cluster, &self.nodes, entry);
        match forecast::forecast(self, &subject, nodes.is_hopeless()) {
            Ok(forecast) => status.forecast = Some(forecast),
            Err(missing) => status.no_forecast = Some(missing.to_string()),
        }
        if let Some(verdict) = self.causes().verdict(entry) {
            status.flavors.clone_from(&verdict.flavors);
        }
        status.nodes = Some(nodes);
        status.prediction = prediction::prediction(&subject, detail == Detail::FullWithNames);
        status.advice = advice::advice(&subject);
        status.notes.extend(cluster.queues.doubt_about_version());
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

    /// For finding the reasons of many workloads.
    pub fn reasons(&self) -> Reasons<'_> {
        Reasons::new(self.causes())
    }

    pub fn cluster_queue_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a Name> {
        self.queues.cluster_queue_of(entry)
    }

    fn causes(&self) -> Causes<'_> {
        Causes {
            cluster: &self.cluster,
            nodes: &self.nodes,
            memo: &self.causes,
        }
    }
}

impl Subject<'_> {
    /// Empty if it has none.
    fn cluster_queue(&self) -> &str {
        self.cluster
            .queues
            .cluster_queue_of(self.entry)
            .map_or("", Name::as_str)
    }

    /// Whether we have watched it wait for over a minute, with nothing in its way.
    fn is_overdue(&self) -> bool {
        let listed_at = self.cluster.queues.listed_at;
        matches!(self.cause, Cause::Next(_))
            && cause::is_settled(self.cluster, self.entry)
            && listed_at.is_none_or(|at| self.cluster.now.duration_since(at) > cause::SETTLING_TIME)
    }
}
