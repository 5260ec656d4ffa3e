//! Why a workload waits and when it will start: the model's answers, in words.

mod advice;
mod ahead;
mod cause;
mod details;
mod difference;
mod eviction;
mod forecast;
mod message;
pub mod nodes;
mod notes;
mod pods;
mod prediction;
mod preview;
mod quota;
pub mod report;
mod running;
mod shortfall;
mod summary;
mod supply;
mod verdict;
pub mod words;

use std::{ops::Deref, sync::Arc};

use dashmap::DashMap;

use self::{
    ahead::Startable,
    cause::{Cause, CauseCache, CauseFinder, Diagnosis, ReasonCache},
    report::{OwnerReference, PendingWorkloadStatus, Requests},
};
pub use self::{
    cause::{QueuedReasons, ReasonGroup, ReasonKey},
    difference::Projection,
};
use crate::{
    admission::{Cluster, PredictedAdmission},
    forecast::Forecasts,
    model::{Amounts, Name},
    placement::Mirror,
    queue::{Entry, Position},
};

/// The cluster at one moment. It remembers what it works out, so each piece of work is done once
/// for all the workloads and requests that share it.
pub struct Explainer {
    pub cluster: Cluster,
    pub nodes: Mirror,
    pub forecasts: Arc<Forecasts>,
    causes: CauseCache,
    reasons: ReasonCache,
    previews: forecast::PreviewForecasts,
    idle: quota::IdleHolders,
}

type Memo<K, V> = DashMap<K, V, foldhash::fast::RandomState>;

/// How much of a status to fill in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For a row of a list. It asks the scheduler's model only of a workload that could start, and
    /// never fits pods to nodes unless they exist and wait for one.
    Brief,
    /// With flavors, nodes and a prediction.
    Outcome,
    /// With details and advice too. Other namespaces' workloads are only counted.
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
    admission: Option<PredictedAdmission>,
    is_approximate: bool,
    /// Absent if it is not queued.
    position: Option<Position>,
    ahead: Amounts,
    /// What the nodes say of its room in the topology, if they were asked and it has none.
    topology: Option<String>,
    /// Whether the reader may learn other tenants' names.
    names_all: bool,
}

impl Deref for Explainer {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Explainer {
    pub fn new(cluster: Cluster, nodes: Mirror, forecasts: Arc<Forecasts>) -> Self {
        Self {
            cluster,
            nodes,
            forecasts,
            causes: CauseCache::default(),
            reasons: ReasonCache::default(),
            previews: forecast::PreviewForecasts::default(),
            idle: quota::IdleHolders::default(),
        }
    }

    /// Absent if the workload has started.
    pub fn status(&self, entry: &Arc<Entry>, detail: Detail) -> Option<PendingWorkloadStatus> {
        let (cluster, workload) = (&self.cluster, &entry.workload);
        let Diagnosis {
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
        let mut subject = Subject {
            cluster,
            entry,
            cause,
            admission,
            is_approximate,
            position: queued.and_then(|(_, line)| line.position(entry)),
            ahead: ahead.unwrap_or_default(),
            topology: None,
            names_all: detail == Detail::FullWithNames,
        };
        if detail != Detail::Brief {
            subject.check_topology(&self.nodes);
        }
        // One namespace's workloads tell a place in a LocalQueue, but not in a ClusterQueue.
        let whole_line = queued.filter(|(lane, _)| cluster.sees_line(&lane.cluster_queue));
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
            size: words::headline(&entry.demand.total),
            ran_seconds: Some(workload.status().past_execution_seconds)
                .filter(|seconds| *seconds > 0),
            evictions: workload.status().evictions.as_deref().map(Into::into),
            ahead: whole_line.map(|_| Requests(subject.ahead.clone())),
            reason: subject.cause.reason(),
            reason_source: subject.cause.source(),
            needs_action: subject.cause.needs_action(workload, cluster.now),
            message: message::message(&subject, &self.nodes),
            notes: notes::of_workload(&subject),
            ..PendingWorkloadStatus::default()
        };
        let nodes = (detail != Detail::Brief).then(|| nodes::fit(cluster, &self.nodes, entry));
        let fits_no_node = nodes.as_ref().map_or_else(
            || self.forecasts.fits_no_node(entry),
            |fit| fit.never_fits(),
        );
        let forecast = forecast::forecast(self, &subject, fits_no_node);
        let Some(nodes) = nodes else {
            status.forecast = forecast.ok();
            return Some(status);
        };
        match forecast {
            Ok(forecast) => status.forecast = Some(forecast),
            Err(missing) => status.no_forecast = Some(missing.to_string()),
        }
        if let Some(verdict) = self.causes().verdict(entry) {
            status.flavors.clone_from(&verdict.flavors);
        }
        status.nodes = Some(nodes);
        status.prediction = prediction::prediction(&subject);
        if detail != Detail::Outcome {
            status.held_by_others = self.held_by_others(entry);
            status.details = details::details(self, &subject);
            let mismatch = supply::mismatch(&subject, &self.nodes);
            status.advice = advice::advice(self, &subject, fits_no_node, mismatch.as_ref());
            status
                .details
                .extend(mismatch.map(|mismatch| mismatch.sentence));
        }
        status.notes.extend(cluster.queues.doubt_about_version());
        Some(status)
    }

    pub fn cluster_queue_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a Name> {
        self.queues.cluster_queue_of(entry)
    }

    fn causes(&self) -> CauseFinder<'_> {
        CauseFinder {
            cluster: &self.cluster,
            nodes: &self.nodes,
            forecasts: &self.forecasts,
            cache: &self.causes,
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

    /// Adds what the nodes say. The model leaves topology out, so that may overrule it.
    fn check_topology(&mut self, nodes: &Mirror) {
        let queue = self
            .cluster
            .queues
            .cluster_queue(self.cluster_queue())
            .object
            .as_ref();
        let may_preempt = queue.is_some_and(|queue| queue.spec.preemption.is_enabled());
        if !matches!(self.cause, Cause::Topology { .. } | Cause::Next(_)) {
            return;
        }
        let Some(shortage) = nodes::lack_of_topology(self.cluster, nodes, self.entry) else {
            return;
        };
        let is_never = shortage.verdict == nodes::NodeVerdict::Never;
        let can_shrink = self
            .entry
            .demand
            .pod_sets
            .iter()
            .any(|set| set.min_count.is_some());
        match &mut self.cause {
            Cause::Topology { is_permanent, .. } => *is_permanent |= is_never,
            _ if can_shrink || (may_preempt && !is_never) => return,
            cause => {
                *cause = Cause::Topology {
                    denial: None,
                    is_permanent: is_never,
                };
                self.admission = None;
            }
        }
        self.topology = Some(shortage.sentence);
    }

    /// Whether we have watched it wait for over a minute, with nothing in its way.
    fn is_overdue(&self) -> bool {
        let listed_at = self.cluster.queues.listed_at;
        matches!(self.cause, Cause::Next(_))
            && cause::is_settled(self.cluster, self.entry)
            && listed_at.is_none_or(|at| self.cluster.now.duration_since(at) > cause::SETTLING_TIME)
    }
}
