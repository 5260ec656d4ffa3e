//! Answers that the API does not give.

use jiff::Timestamp;

use super::{Answer, FinishedStatus, PENDING, Progress, Stage, ago, is_recent};
use crate::{
    api::lens::{API_VERSION, Metadata, Object},
    explain::report::{
        Evictions, Holder, OwnerReference, PendingWorkloadStatus, Reason, Requests,
        RunningWorkloadStatus,
    },
    jobs::{Job, SkipDiagnosis, SkipReason},
    model::{Meta, Name, Workload},
};

const FINISHED: &str = "FinishedWorkload";

impl Answer {
    pub(crate) fn of_holder(holder: Holder, cluster_queue: Name, now: Timestamp) -> Self {
        let meta = Meta {
            namespace: holder.namespace,
            name: holder.name,
            ..Meta::default()
        };
        let status = RunningWorkloadStatus {
            owner: holder.owner,
            local_queue_name: holder.local_queue_name,
            cluster_queue_name: cluster_queue,
            priority: holder.priority,
            flavors: holder.flavors,
            requests: holder.requests,
            since: holder.since,
            message: "whether it borrows or may be preempted is not known: runningworkloads could \
                      not be read"
                .into(),
            ..RunningWorkloadStatus::default()
        };
        Self::new(Stage::Running(object(
            "RunningWorkload",
            &meta,
            now,
            status,
        )))
    }

    /// For the moment in which the API lags behind the cluster.
    pub(crate) fn of_unserved_workload(workload: &Workload, now: Timestamp) -> Self {
        let status = PendingWorkloadStatus {
            owner: workload.owner().map(OwnerReference::from),
            local_queue_name: workload.queue.clone(),
            priority: workload.priority(),
            reason: Reason::Unknown,
            message: "its Workload exists, but queuelens has not seen it wait or run yet".into(),
            ..PendingWorkloadStatus::default()
        };
        Self::new(Stage::Pending(object(PENDING, &workload.meta, now, status)))
    }

    pub(crate) fn of_finished_workload(workload: &Workload, now: Timestamp) -> Option<Self> {
        let status = workload.status();
        let (finished, held) = (status.finished.as_ref()?, status.reservation.as_ref());
        let status = FinishedStatus {
            owner: workload.owner().map(OwnerReference::from),
            local_queue_name: workload.queue.clone(),
            cluster_queue_name: held.map(|held| held.cluster_queue.clone()),
            message: ended(
                &finished.reason,
                finished.at,
                status.finish_message.as_deref().unwrap_or_default(),
                now,
            ),
            reason: finished.reason.clone(),
            requests: Requests(held.map(|held| held.total()).unwrap_or_default()),
            admitted_at: workload.admitted_at(),
            finished_at: finished.at,
            evictions: status.evictions.as_deref().map(Evictions::from),
        };
        Some(Self::new(Stage::Finished(object(
            FINISHED,
            &workload.meta,
            now,
            status,
        ))))
    }

    pub(crate) fn of_finished_job(job: &Job, now: Timestamp) -> Option<Self> {
        let end = job.end()?;
        let reason = if end.succeeded { "Succeeded" } else { "Failed" };
        let status = FinishedStatus {
            owner: Some(reference(job)),
            local_queue_name: job.queue().unwrap_or_default().into(),
            reason: reason.into(),
            message: ended(reason, end.at, &end.message, now),
            finished_at: end.at,
            ..FinishedStatus::default()
        };
        Some(Self {
            progress: job.has_run().then_some(Progress::Started),
            ..Self::new(Stage::Finished(object(FINISHED, &job.meta, now, status)))
        })
    }

    /// Without `is_certain`, the job may have a Workload that was not read.
    pub(crate) fn of_skipped_job(
        job: &Job,
        SkipDiagnosis { skips, doubts }: &SkipDiagnosis,
        is_certain: bool,
        now: Timestamp,
    ) -> Self {
        let is_new = is_recent(job.meta.created, now);
        let mut doubts = doubts.iter().map(|doubt| doubt.message(job));
        let mut status = PendingWorkloadStatus {
            owner: Some(reference(job)),
            local_queue_name: job.queue().unwrap_or_default().into(),
            reason: Reason::NoWorkload,
            advice: skips.iter().filter_map(|skip| skip.advice(job)).collect(),
            needs_action: !job.is_submitted()
                || skips.iter().any(|skip| match skip {
                    SkipReason::GroupIncomplete { .. } => !is_new,
                    _ => !skip.is_transient(),
                }),
            ..PendingWorkloadStatus::default()
        };
        let mut causes = skips.iter().map(|skip| skip.message(job));
        status.message = match (causes.next(), job.is_submitted()) {
            (Some(cause), true) => format!("Kueue has made no Workload for it, because {cause}"),
            (Some(cause), false) => format!("Kueue would make no Workload for it, because {cause}"),
            (None, false) => "this is a manifest that has not been submitted, so it has no \
                              Workload and is in no queue"
                .into(),
            (None, true) if !is_certain => {
                status.reason = Reason::Unknown;
                "the files hold the job but no Workloads, so whether Kueue has made one is not known"
                    .into()
            }
            (None, true) if is_new => "it is new, and Kueue has not made its Workload yet".into(),
            (None, true) => {
                let advice =
                    "ask an administrator whether Kueue runs, and what its log says of the job";
                status.advice.push(advice.into());
                let doubt = doubts.next();
                let doubt = doubt
                    .as_deref()
                    .unwrap_or("nothing in it or in Kueue's configuration tells why");
                format!("it has no Workload, so it is in no queue: {doubt}")
            }
        };
        status.notes = causes
            .map(|cause| format!("also, {cause}"))
            .chain(doubts)
            .collect();
        let progress = if job.is_being_deleted() {
            Some(Progress::Deleted)
        } else if job.has_run() && !job.is_held() {
            status
                .notes
                .push("its pods have started all the same, outside any quota".into());
            Some(Progress::Started)
        } else {
            None
        };
        Self {
            progress,
            ..Self::new(Stage::Pending(object(PENDING, &job.meta, now, status)))
        }
    }
}

fn object<S>(kind: &'static str, meta: &Meta, now: Timestamp, status: S) -> Box<Object<S>> {
    Box::new(Object {
        kind: kind.into(),
        api_version: API_VERSION.into(),
        metadata: Metadata {
            name: meta.name.clone(),
            namespace: meta.namespace.clone(),
            uid: meta.uid.clone(),
            resource_version: String::new(),
            creation_timestamp: meta.created,
            labels: meta.labels.clone(),
        },
        observed_at: Some(now),
        status,
    })
}

fn reference(job: &Job) -> OwnerReference {
    OwnerReference {
        api_version: job.api_version.clone(),
        kind: job.kind_name.clone(),
        name: job.meta.name.clone(),
        uid: Name::unique(&job.meta.uid),
    }
}

fn ended(reason: &str, at: Option<Timestamp>, message: &str, now: Timestamp) -> String {
    let what = match reason {
        "Succeeded" => "it succeeded",
        "Failed" => "it failed",
        "FailedToStart" => "Kueue admitted it, failed to start it, and gave up",
        _ => "Kueue ended its Workload",
    };
    let colon = if message.is_empty() { "" } else { ": " };
    format!("{what}{}{colon}{message}", ago(at, now))
}
