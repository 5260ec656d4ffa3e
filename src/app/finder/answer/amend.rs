//! Adding to an answer what the job itself, its Events and Kueue's visibility API tell.

use jiff::Timestamp;

use super::{Answer, PENDING, Stage, ago, is_recent};
use crate::{
    api::lens::{API_VERSION, Object, PendingWorkload, RunningWorkload},
    explain::{
        report::{PendingWorkloadStatus, Reason},
        words,
    },
    jobs::{Job, Stall, Warning},
    model::Owner,
    queue::Position,
};

const MAX_WARNINGS: usize = 3;

impl Answer {
    pub(crate) fn set_reported_position(&mut self, position: Position) {
        if let Stage::Pending(workload) = &mut self.stage {
            workload.status.position_in_cluster_queue = Some(position.in_cluster_queue);
            workload.status.position_in_local_queue = Some(position.in_local_queue);
            self.notes
                .push("its positions are from Kueue's own visibility API".into());
            self.served = None;
        }
    }

    pub(crate) fn is_waiting_for_pods(&self) -> bool {
        matches!(&self.stage, Stage::Pending(workload) if workload.status.reason == Reason::WaitingForPods)
    }

    /// Present at the stages at which the job may know more than its Workload.
    pub(crate) fn owner_to_read(&self) -> Option<Owner> {
        let may_know_more = match &self.stage {
            Stage::Pending(workload) => {
                self.is_waiting_for_pods() || workload.status.reason == Reason::OnHold
            }
            Stage::Running(_) => true,
            Stage::Finished(_) => false,
        };
        let owner = self.owner()?.clone();
        // One pod does not speak for its group.
        (may_know_more && owner.kind != "Pod").then_some(Owner {
            api_version: owner.api_version,
            kind: owner.kind,
            name: owner.name,
            uid: owner.uid,
            controller: true,
        })
    }

    /// Lets the job's own status correct what its Workload suggests.
    pub(crate) fn apply_job_status(&mut self, job: &Job) {
        let now = self.now();
        let holds_quota = self.is_waiting_for_pods() || matches!(self.stage, Stage::Running(_));
        if holds_quota && let Some(mut finished) = Self::of_finished_job(job, now) {
            let workload = self.metadata().name.clone();
            finished.notes = std::mem::take(&mut self.notes);
            finished
                .notes
                .push(format!("its Workload {workload} still holds quota"));
            *self = finished;
            return;
        }
        if let Some(controller) = job.other_controller() {
            self.notes.push(format!(
                "its managedBy leaves it to {controller}, so this cluster's own controller makes \
                 no pods for it"
            ));
        }
        let Some(stall) = job.stall() else {
            return;
        };
        let is_about_pods = matches!(stall, Stall::NoPods | Stall::NoneReady(_));
        let is_rejected = matches!(stall, Stall::Rejected(_));
        let (cause, advice) = (stall.message(job), stall.advice(job));
        match &mut self.stage {
            // Whoever has read the pods knows them better than the job does.
            Stage::Running(workload) if !(is_about_pods && workload.status.pods_checked) => {
                let is_stuck = stall == Stall::Suspended && !is_recent(workload.status.since, now);
                let mut pending = stalled(workload, &cause, now);
                pending.status.needs_action = is_rejected || is_stuck;
                pending.status.advice.push(advice);
                self.stage = Stage::Pending(pending);
            }
            Stage::Pending(workload) if is_rejected || holds_quota && !is_about_pods => {
                let status = &mut workload.status;
                status.message = format!("{cause}; {}", status.message);
                status.needs_action |= is_rejected;
                status.advice = vec![advice];
            }
            _ => return,
        }
        self.served = None;
    }

    pub(crate) fn add_events(&mut self, warnings: &[Warning]) {
        let now = self.now();
        self.notes
            .extend(warnings.iter().take(MAX_WARNINGS).map(|warning| {
                format!(
                    "an Event{} warned: {}: {}",
                    ago(warning.at, now),
                    warning.reason,
                    warning.message
                )
            }));
    }
}

fn stalled(workload: &RunningWorkload, cause: &str, now: Timestamp) -> Box<PendingWorkload> {
    let running = workload.status.clone();
    let size = words::headline(&running.requests.0).unwrap_or("its quota".into());
    let held = match running.since {
        Some(_) => format!("has held {size} for {}", words::age(running.since, now)),
        None => format!("holds {size}"),
    };
    Box::new(Object {
        kind: PENDING.into(),
        api_version: API_VERSION.into(),
        metadata: workload.metadata.clone(),
        observed_at: Some(now),
        status: PendingWorkloadStatus {
            owner: running.owner,
            local_queue_name: running.local_queue_name,
            cluster_queue_name: Some(running.cluster_queue_name),
            priority: running.priority,
            requests: running.requests,
            size: running.size,
            evictions: running.evictions,
            reason: Reason::WaitingForPods,
            message: format!("it is admitted and {held}, but {cause}"),
            ..PendingWorkloadStatus::default()
        },
    })
}
