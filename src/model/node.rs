//! Nodes, without their heartbeats.

use std::sync::Arc;

use serde::Deserialize;

use super::{Amounts, Conditions, Meta, Name, Pool, Quantities, Taint};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "RawNode")]
pub struct Node {
    pub meta: Meta,
    /// Cordoned.
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
    pub capacity: Amounts,
    pub allocatable: Amounts,
    pub conditions: NodeConditions,
    /// Each name of each image that it has pulled, with its size in bytes.
    pub images: Arc<[(Name, i64)]>,
}

/// The conditions that are `True`. They act on pods only through taints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeConditions {
    pub ready: bool,
    pub out_of_disk: bool,
    pub memory_pressure: bool,
    pub disk_pressure: bool,
    pub pid_pressure: bool,
    pub network_unavailable: bool,
}

impl Node {
    /// Whether any pod that fits one of the two, empty, fits the other.
    pub fn offers_same_as(&self, other: &Self) -> bool {
        self.meta.labels == other.meta.labels
            && self.unschedulable == other.unschedulable
            && self.taints == other.taints
            && self.allocatable == other.allocatable
    }
}

#[derive(Deserialize)]
struct RawNode<'a> {
    metadata: Meta,
    #[serde(default)]
    spec: RawNodeSpec,
    #[serde(default, borrow)]
    status: RawNodeStatus<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawNodeSpec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawNodeStatus<'a> {
    capacity: Quantities,
    allocatable: Option<Quantities>,
    #[serde(borrow)]
    conditions: Conditions<'a>,
    images: Vec<Image>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Image {
    /// Null for an image that has lost its tags.
    names: Option<Vec<Name>>,
    size_bytes: i64,
}

impl From<RawNode<'_>> for Node {
    fn from(raw: RawNode<'_>) -> Self {
        static IMAGES: Pool<[(Name, i64)]> = Pool::new();
        let status = raw.status;
        let holds = |kind| status.conditions.when_true(kind).is_some();
        let images = status.images.iter().flat_map(|image| {
            let names = image.names.iter().flatten();
            names.map(|name| (name.clone(), image.size_bytes))
        });
        Self {
            meta: raw.metadata,
            unschedulable: raw.spec.unschedulable,
            taints: raw.spec.taints,
            capacity: status.capacity.amounts(),
            allocatable: status
                .allocatable
                .as_ref()
                .unwrap_or(&status.capacity)
                .amounts(),
            conditions: NodeConditions {
                // A node written by hand reports no conditions, and nothing is wrong with it.
                ready: holds("Ready") || status.conditions.get("Ready").is_none(),
                out_of_disk: holds("OutOfDisk"),
                memory_pressure: holds("MemoryPressure"),
                disk_pressure: holds("DiskPressure"),
                pid_pressure: holds("PIDPressure"),
                network_unavailable: holds("NetworkUnavailable"),
            },
            images: IMAGES.share(Vec::from_iter(images)),
        }
    }
}
