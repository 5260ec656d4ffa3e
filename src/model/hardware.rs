//! What describes hardware to Kueue: the levels of a network, and the classes of DRA devices.

use serde::Deserialize;

use super::{Meta, Name};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Topology {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    spec: TopologySpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct TopologySpec {
    levels: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Level {
    node_label: Name,
}

impl Topology {
    /// The node label of each level, widest first.
    pub fn levels(&self) -> impl Iterator<Item = &Name> {
        self.spec.levels.iter().map(|level| &level.node_label)
    }
}

/// The level that a pod set names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TopologyLevel {
    pub label: Name,
    /// Whether all its pods must be in one domain, rather than only if they can.
    pub is_required: bool,
}

impl TopologyLevel {
    pub fn new(required: Option<Name>, preferred: Option<Name>) -> Option<Self> {
        Some(Self {
            is_required: required.is_some(),
            label: required.or(preferred)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct DeviceClass {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: DeviceClassSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceClassSpec {
    /// The name under which containers may ask for its devices without a claim.
    pub extended_resource_name: Option<Name>,
}
