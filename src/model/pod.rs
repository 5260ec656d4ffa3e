//! Pods, and the objects that the SQL tables relate them to.

mod profile;
mod raw;

use std::sync::Arc;

use serde::Deserialize;

pub use self::profile::{HostPort, PodProfile, PodRequirements, Unchecked};
use super::{Labels, Meta, Name, Owner};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "raw::Pod")]
pub struct Pod {
    pub meta: Meta,
    pub resource_version: Option<i64>,
    /// Its controller, or else its first owner.
    pub owner: Option<Arc<Owner>>,
    /// The Workload that Kueue has marked it with.
    pub workload: Option<Name>,
    pub profile: Arc<PodProfile>,
    pub node: Option<Name>,
    pub scheduler: Name,
    pub priority: i32,
    pub phase: PodPhase,
    /// One of its scheduling gates, by preference one that is not Kueue's.
    pub gate: Option<Name>,
    pub terminating: bool,
    /// Its `PodScheduled` condition, while that is `False`.
    pub unscheduled: Option<Box<Unscheduled>>,
    /// Why its containers do not run, if it has a node: the kubelet's reason, or else `Pending`.
    pub waiting: Option<Name>,
    pub images: Arc<[Name]>,
    pub claims: Box<[VolumeClaim]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

/// Why a scheduler has not bound a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unscheduled {
    pub reason: Name,
    pub message: Name,
}

/// A volume of a pod, and the PersistentVolumeClaim behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VolumeClaim {
    pub volume: Name,
    pub claim: Name,
}

impl Pod {
    /// A finished pod holds nothing on its node.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// Whether its scheduler should be looking for a node for it.
    pub fn awaits_node(&self) -> bool {
        self.node.is_none()
            && self.phase == PodPhase::Pending
            && self.gate.is_none()
            && !self.terminating
    }

    /// One that is shutting down may be left from before its job was evicted and admitted again.
    pub fn is_running(&self) -> bool {
        self.node.is_some() && self.waiting.is_none() && !self.terminating
    }

    /// Whether it runs for as long as its node does: a DaemonSet's pod, or a static one.
    pub fn is_permanent(&self) -> bool {
        self.owner
            .as_ref()
            .is_some_and(|owner| matches!(&*owner.kind, "DaemonSet" | "Node"))
    }

    /// Whether the two differ only in what we do not keep.
    pub fn same_as(&self, other: &Self) -> bool {
        let resource_version = other.resource_version;
        *other
            == Self {
                resource_version,
                ..self.clone()
            }
    }

    pub fn bound_to(&self, node: Name) -> Self {
        Self {
            node: Some(node),
            unscheduled: None,
            ..self.clone()
        }
    }
}

impl PodPhase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Running => "Running",
            Self::Succeeded => "Succeeded",
            Self::Failed => "Failed",
            Self::Unknown => "Unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Service {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: ServiceSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ServiceSpec {
    /// Empty selects no pod.
    pub selector: Labels,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct PersistentVolumeClaim {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}
