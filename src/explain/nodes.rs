//! Whether nodes could hold a workload's pods.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Explainer, report::FlavorFit};
use crate::queue::Entry;

/// Whether nodes could hold a workload's pods.
#[derive(Clone, Debug, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeFit {
    /// The finding as a sentence, or why nodes were not checked.
    pub message: String,
}

impl NodeFit {
    /// Whether no current node could ever hold some pod, in any flavor that it may use.
    pub fn is_hopeless(&self) -> bool {
        false
    }

    /// A header row and one row per pod set and flavor, for `queuelens why`. Empty if unchecked.
    pub fn table(&self) -> Vec<Vec<String>> {
        Vec::new()
    }
}

/// What one explainer has worked out about nodes.
#[derive(Default)]
pub(super) struct Memo {}

impl Explainer {
    /// `flavors` is empty for a workload that holds quota, whose reservation names its flavors.
    pub(super) fn node_fit(&self, _entry: &Entry, _flavors: &[FlavorFit]) -> NodeFit {
        let _ = &self.node_fits;
        NodeFit {
            message: "nodes were not checked".into(),
        }
    }

    /// For an admitted workload: a sentence about its unschedulable pods, if it has any.
    pub(super) fn unschedulable(&self, _entry: &Entry) -> Option<String> {
        None
    }
}
