//! One job's stage, in the API's own types wherever it has one.

mod amend;
mod unserved;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    api::lens::{Metadata, Object, PendingWorkload, RunningWorkload},
    explain::{
        report::{Evictions, OwnerReference, Requests},
        words,
    },
    model::Name,
};

/// Controllers, and whoever creates a group of pods, get this long before anyone need act.
const SETTLING_TIME: SignedDuration = SignedDuration::from_mins(1);
const PENDING: &str = "PendingWorkload";

pub struct Answer {
    stage: Stage,
    /// As the API gave it, while nothing has been amended. It may hold more than we know of.
    served: Option<Value>,
    /// What a job without a Workload shows of itself.
    progress: Option<Progress>,
    /// Besides those of its status.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Stage {
    /// Also a job that has no Workload.
    Pending(Box<PendingWorkload>),
    Running(Box<RunningWorkload>),
    Finished(Box<FinishedWorkload>),
}

/// What a script that waits for a start needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Waiting,
    NeedsAction,
    /// It may have finished since.
    Started,
    EndedUnstarted,
    Deleted,
}

/// No resource serves this: the server keeps no finished Workloads.
pub type FinishedWorkload = Object<FinishedStatus>;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FinishedStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerReference>,
    pub local_queue_name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_queue_name: Option<Name>,
    /// `Succeeded`, `Failed`, or another reason of Kueue's `Finished` condition.
    pub reason: Name,
    pub message: String,
    pub requests: Requests,
    /// When it was last admitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admitted_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evictions: Option<Evictions>,
}

impl Answer {
    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    pub fn metadata(&self) -> &Metadata {
        match &self.stage {
            Stage::Pending(workload) => &workload.metadata,
            Stage::Running(workload) => &workload.metadata,
            Stage::Finished(workload) => &workload.metadata,
        }
    }

    pub fn owner(&self) -> Option<&OwnerReference> {
        match &self.stage {
            Stage::Pending(workload) => workload.status.owner.as_ref(),
            Stage::Running(workload) => workload.status.owner.as_ref(),
            Stage::Finished(workload) => workload.status.owner.as_ref(),
        }
    }

    /// The time that it is for.
    pub fn now(&self) -> Timestamp {
        let observed_at = match &self.stage {
            Stage::Pending(workload) => workload.observed_at,
            Stage::Running(workload) => workload.observed_at,
            Stage::Finished(workload) => workload.observed_at,
        };
        observed_at.unwrap_or_else(Timestamp::now)
    }

    /// Its stage in one word, which may be a newer server's.
    pub fn reason(&self) -> String {
        let served = self
            .served
            .as_ref()
            .and_then(|document| document["status"]["reason"].as_str());
        match &self.stage {
            Stage::Pending(workload) => {
                served.map_or_else(|| workload.status.reason.to_string(), Into::into)
            }
            Stage::Running(workload) if workload.status.pods_checked => "Running".into(),
            Stage::Running(_) => "Admitted".into(),
            Stage::Finished(workload) => workload.status.reason.to_string(),
        }
    }

    pub fn message(&self) -> &str {
        match &self.stage {
            Stage::Pending(workload) => &workload.status.message,
            Stage::Running(workload) => &workload.status.message,
            Stage::Finished(workload) => &workload.status.message,
        }
    }

    pub fn progress(&self) -> Progress {
        self.progress.unwrap_or(match &self.stage {
            Stage::Pending(workload) if workload.status.needs_action => Progress::NeedsAction,
            Stage::Pending(_) => Progress::Waiting,
            Stage::Running(_) => Progress::Started,
            Stage::Finished(workload) => {
                match (&*workload.status.reason, workload.status.admitted_at) {
                    ("OwnerNotFound", _) => Progress::Deleted,
                    ("Succeeded", _) | ("Failed", Some(_)) => Progress::Started,
                    _ => Progress::EndedUnstarted,
                }
            }
        })
    }

    pub fn to_document(&self) -> serde_json::Result<Value> {
        let mut document = match &self.served {
            Some(served) => served.clone(),
            None => serde_json::to_value(&self.stage)?,
        };
        if !self.notes.is_empty() {
            let notes = &mut document["status"]["notes"];
            let given = Vec::<String>::deserialize(&*notes).unwrap_or_default();
            *notes = given
                .iter()
                .chain(&self.notes)
                .map(String::as_str)
                .collect();
        }
        Ok(document)
    }

    fn new(stage: Stage) -> Self {
        Self {
            stage,
            served: None,
            progress: None,
            notes: Vec::new(),
        }
    }

    pub(super) fn served(document: Value) -> anyhow::Result<Self> {
        let stage = match document["kind"].as_str() {
            Some("RunningWorkload") => Stage::Running(Deserialize::deserialize(&document)?),
            _ => Stage::Pending(Deserialize::deserialize(&document)?),
        };
        Ok(Self {
            served: Some(document),
            ..Self::new(stage)
        })
    }
}

/// ` 5m ago`, or nothing.
fn ago(at: Option<Timestamp>, now: Timestamp) -> String {
    at.map_or(String::new(), |_| format!(" {} ago", words::age(at, now)))
}

fn is_recent(at: Option<Timestamp>, now: Timestamp) -> bool {
    at.is_some_and(|at| now.duration_since(at) < SETTLING_TIME)
}
