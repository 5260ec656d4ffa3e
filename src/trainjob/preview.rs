//! What would become of a TrainJob in Kueue's queues, in a few lines.

use itertools::Itertools;
use jiff::Timestamp;

use super::{Registry, TrainJob, WorkloadError, crd::MULTIKUEUE, workload};
use crate::{
    explain::{Explainer, report::PendingWorkloadStatus, words},
    model::Gate,
};

pub struct Preview {
    pub lines: Vec<String>,
    /// Whether waiting alone would never start the job.
    pub is_stuck: bool,
    /// Absent if Kueue could not create its Workload.
    pub status: Option<PendingWorkloadStatus>,
}

impl Preview {
    /// Previews a job that is being created.
    pub fn of(
        job: &TrainJob,
        registry: &Registry,
        cluster: &Explainer,
    ) -> Result<Self, WorkloadError> {
        let workload = match workload(job, registry, &cluster.queues) {
            Err(WorkloadError::NoPriorityClass(kind, _)) if !cluster.coverage.is_listed(kind) => {
                return Err(WorkloadError::UnknownPriority(kind));
            }
            Err(missing @ WorkloadError::NoPriorityClass(..)) => {
                return Ok(Self {
                    lines: vec![format!("it would not be queued: {missing}")],
                    is_stuck: true,
                    status: None,
                });
            }
            workload => workload?,
        };
        let mut status = cluster.preview(&workload).ok_or(WorkloadError::NoQueue)?;
        if job.spec.managed_by.as_deref() == Some(MULTIKUEUE) {
            status.nodes = None; // It would run on another cluster's.
        }
        let unplaceable = status.nodes.as_ref().filter(|nodes| nodes.never_fits());
        // A lack of nodes does not count, since an autoscaler may yet bring them.
        let is_stuck = status.reason.needs_action();
        let gates = if cluster.queues.config.enabled(Gate::AdmissionGatedBy) {
            job.gated_by()
        } else {
            None
        };
        let start = if is_stuck || unplaceable.is_some() || gates.is_some() {
            None
        } else {
            start(&status, cluster.now)
        };

        let lines = [
            gates.map(|gates| format!("it would stay out of the queue until {gates} lets it in")),
            position(&status),
            Some(format!("{}: {}", status.reason, status.message)),
            unplaceable.map(|nodes| format!("Nodes: {}", nodes.message)),
            start,
        ];
        Ok(Self {
            lines: lines.into_iter().flatten().collect(),
            is_stuck,
            status: Some(status),
        })
    }
}

fn position(status: &PendingWorkloadStatus) -> Option<String> {
    let in_cluster_queue = status
        .position_in_cluster_queue
        .map(words::ordinal)
        .zip(status.cluster_queue_name.as_ref());
    let local_queue = &status.local_queue_name;
    let places = [
        in_cluster_queue.map(|(place, queue)| format!("{place} in ClusterQueue {queue}")),
        Some(format!(
            "{} in LocalQueue {local_queue}",
            words::ordinal(status.position_in_local_queue?)
        )),
    ];
    let places = places.iter().flatten().format(" and ");
    Some(format!("it would be {places}"))
}

fn start(status: &PendingWorkloadStatus, now: Timestamp) -> Option<String> {
    let forecast = status.forecast.as_ref()?;
    let [median, p90] = [forecast.median_start, forecast.p90_start].map(|at| words::wait(at, now));
    Some(format!(
        "likely start: {median}, and 9 times in 10 within {p90}"
    ))
}
