//! What would become of a workload that does not exist yet.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Forecast, PendingWorkloadStatus, Prediction, Reason};
use crate::model::Name;

/// The status that a Workload would have if it were created now, and how else it could be.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadPreviewStatus {
    /// In a few words: whether it starts now, starts by preempting, waits or never starts.
    pub summary: String,
    #[serde(flatten)]
    pub pending: PendingWorkloadStatus,
    /// Single changes with which it could also start, soonest first. Each has been tried.
    #[serde(default)]
    pub alternatives: Vec<Alternative>,
}

/// The same workload with one change.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alternative {
    /// The change, in words.
    pub change: String,
    /// What becomes of it, in a few words.
    pub summary: String,
    /// The LocalQueue that it names, changed or not.
    pub local_queue_name: Name,
    /// The flavor that it asks for, if that is the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flavor: Option<Name>,
    /// The labels that select that flavor. They replace any that select another.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<Name, Name>,
    /// The new count of a pod set, by its name, if that is the change.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_counts: BTreeMap<Name, u32>,
    /// Its GPUs, or else its main request, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<String>,
    /// The first thing that would stand in its way.
    pub reason: Reason,
    /// What Kueue would make of it. Victims are only counted.
    pub prediction: Prediction,
    /// When it would be likely to start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forecast: Option<Forecast>,
}
