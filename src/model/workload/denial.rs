//! What Kueue's scheduler last said of a workload that it did not admit.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use crate::model::{Condition, Pool};

/// Kueue allows 32 KiB, which only a queue with dozens of flavors comes near.
const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Denial {
    pub kind: DenialKind,
    /// Kueue's words, without taints, whose keys may tell what another team runs.
    pub message: Box<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DenialKind {
    Preempting {
        since: Option<Timestamp>,
    },
    PreemptionGated,
    WaitingForPodsReady,
    /// Another queue's head took the quota, or the victims, in the same cycle.
    Skipped,
    /// It has quota, but no room in the topology for now.
    Topology,
    /// It would have none even if nothing ran.
    NoTopology,
    InsufficientQuota,
    ExceedsMaxQuota,
    NoMatchingFlavor,
    Other,
}

impl Denial {
    /// Absent if the condition is not the scheduler's.
    pub(super) fn new(condition: &Condition<'_>) -> Option<Arc<Self>> {
        static DENIALS: Pool<Denial> = Pool::new();
        Some(DENIALS.share(Self {
            kind: DenialKind::of(condition)?,
            message: without_taints(&condition.message).into(),
        }))
    }
}

impl DenialKind {
    /// By default Kueue gives every denial the reason `Pending`, so its message has to tell.
    fn of(condition: &Condition<'_>) -> Option<Self> {
        let reason = condition.reason.as_ref();
        let says = |phrases: &[&str]| {
            phrases
                .iter()
                .any(|phrase| condition.message.contains(phrase))
        };
        let is_preempting = reason == "WaitingForPreemptedWorkloads"
            || says(&["Pending the preemption of", "Pending the migration of"]);
        let no_topology = [
            "no topology domains",
            "no requested topology level",
            "slice topology",
        ];
        Some(if is_preempting {
            Self::Preempting {
                since: condition.last_transition_time,
            }
        } else if matches!(reason, "WaitingForPodsReady" | "Waiting") {
            Self::WaitingForPodsReady
        } else if says(&["requires preemption, but it's gated"]) {
            Self::PreemptionGated
        } else if says(&["no longer fits", "overlapping preemption targets"]) {
            Self::Skipped
        } else if reason == "TopologyPlacementFailed" || says(&no_topology) {
            Self::NoTopology
        } else if says(&["topology \""]) {
            Self::Topology
        } else if says(&["insufficient unused quota"]) {
            Self::InsufficientQuota
        } else if says(&["insufficient quota"]) {
            Self::ExceedsMaxQuota
        } else if says(&["does not contain the requested level"]) {
            Self::NoTopology
        } else if says(&["couldn't assign flavors"]) {
            Self::NoMatchingFlavor
        } else if says(&["failed to assign flavors"]) {
            Self::Other
        } else {
            return None;
        })
    }
}

pub(super) fn clip(message: &str) -> &str {
    &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)]
}

fn without_taints(message: &str) -> String {
    let message = clip(message);
    // The tally of the nodes that were ruled out names their taints.
    let message = message.split(". Total nodes").next().unwrap_or(message);
    let mut parts = message.split("untolerated taint ");
    let first = parts.next();
    let flavors = parts.map(|part| part.find("in flavor ").map_or("", |at| &part[at..]));
    let mut kept = first.into_iter().chain(flavors);
    kept.join("untolerated taint ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_name_no_taint() {
        let message = "couldn't assign flavors to pod set main: untolerated taint \
                       {secret yes NoSchedule <nil>} in flavor a, topology \"dc\" doesn't allow to \
                       fit any of 1 pod(s). Total nodes: 2; excluded: taint \"secret\": 2";
        assert_eq!(
            without_taints(message),
            "couldn't assign flavors to pod set main: untolerated taint in flavor a, topology \
             \"dc\" doesn't allow to fit any of 1 pod(s)"
        );
        assert_eq!(
            without_taints("untolerated taint {secret"),
            "untolerated taint"
        );
    }
}
