//! The shape of an answer, for OpenAPI and for clients. The server writes it with `page`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    explain::report::OwnerReference,
    model::{Name, Workload},
    queue::Position,
};

/// A page of a queue's pending workloads, in order.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingWorkloadsSummary {
    pub kind: String,
    pub api_version: String,
    #[serde(default)]
    pub metadata: EmptyMetadata,
    pub items: Vec<PendingWorkload>,
}

/// Always empty.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EmptyMetadata {}

/// A pending workload and its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingWorkload {
    pub metadata: WorkloadMetadata,
    /// The workload's priority, without any boost.
    pub priority: i32,
    /// The LocalQueue that it was submitted to.
    pub local_queue_name: Name,
    /// Its position in the ClusterQueue, from 0.
    pub position_in_cluster_queue: usize,
    /// Its position in the LocalQueue, from 0.
    pub position_in_local_queue: usize,
}

/// What identifies a Workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadMetadata {
    pub name: Name,
    pub namespace: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owner_references: Vec<OwnerReference>,
}

impl PendingWorkload {
    pub fn new(workload: &Workload, position: Position) -> Self {
        Self {
            metadata: WorkloadMetadata {
                name: workload.meta.name.clone(),
                namespace: workload.meta.namespace.clone(),
                creation_timestamp: workload.meta.created,
                owner_references: workload.owners.iter().map(OwnerReference::from).collect(),
            },
            priority: workload.priority(),
            local_queue_name: workload.queue.clone(),
            position_in_cluster_queue: position.in_cluster_queue,
            position_in_local_queue: position.in_local_queue,
        }
    }
}
