//! Kueue's feature gates, and their defaults in each version.

use std::{collections::BTreeMap, fmt, str::FromStr};

use itertools::Itertools;
use serde::Deserialize;

use super::Version;

/// The feature gates that matter to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Gate {
    AdmissionFairSharing,
    AdmissionGatedBy,
    ConcurrentAdmission,
    DisableWaitForPodsReady,
    FairSharingPreemptWithinNominal,
    FairSharingPrioritizeNonBorrowing,
    FlavorFungibilityPreserveScanProgress,
    #[serde(alias = "DynamicResourceAllocation")]
    KueueDRAIntegration,
    KueueDRAIntegrationExtendedResource,
    KueueDRARejectWorkloadsWhenDRADisabled,
    PartialAdmission,
    PrioritizePreemptorWorkloads,
    PriorityBoost,
    PrioritySortingWithinCohort,
    QuotaCheckStrategy,
    RecomputeAssignmentUponPreemptionTargetsOverlap,
    SchedulerTimestampPreemptionBuffer,
    TopologyAwareScheduling,
    WorkloadPriorityClassDefaulting,
    #[serde(other)]
    Other,
}

impl Gate {
    fn is_default_in(self, version: Version) -> bool {
        version.includes(match self {
            Self::PartialAdmission | Self::PrioritySortingWithinCohort => &[(0, 0)],
            Self::TopologyAwareScheduling => &[(14, 0)],
            Self::AdmissionFairSharing => &[(15, 0)],
            Self::FairSharingPrioritizeNonBorrowing => &[(15, 5), (16, 2)],
            Self::FairSharingPreemptWithinNominal => &[(15, 6), (16, 3)],
            Self::KueueDRAIntegration | Self::KueueDRARejectWorkloadsWhenDRADisabled => &[(18, 0)],
            Self::FlavorFungibilityPreserveScanProgress => &[(18, 5), (19, 1)],
            Self::AdmissionGatedBy
            | Self::KueueDRAIntegrationExtendedResource
            | Self::QuotaCheckStrategy => &[(19, 0)],
            Self::RecomputeAssignmentUponPreemptionTargetsOverlap
            | Self::WorkloadPriorityClassDefaulting => &[(20, 0)],
            Self::ConcurrentAdmission
            | Self::DisableWaitForPodsReady
            | Self::PrioritizePreemptorWorkloads
            | Self::PriorityBoost
            | Self::SchedulerTimestampPreemptionBuffer
            | Self::Other => &[],
        })
    }
}

/// The gates that were set explicitly.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Gates(BTreeMap<Gate, bool>);

impl Gates {
    pub(super) fn enabled(&self, gate: Gate, version: Version) -> bool {
        let explicit = self.0.get(&gate).copied();
        explicit.unwrap_or_else(|| gate.is_default_in(version))
    }

    pub fn override_with(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }
}

#[derive(Debug, thiserror::Error)]
#[error("invalid feature gate {0:?}: expected Name=true or Name=false")]
pub struct InvalidGate(String);

/// Parses the value of `--feature-gates`.
impl FromStr for Gates {
    type Err = InvalidGate;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |setting: &str| {
            let (name, value) = setting.split_once('=')?;
            // The spellings of Go's `strconv.ParseBool`.
            let value = match value.trim() {
                "1" | "t" | "T" | "true" | "True" | "TRUE" => true,
                "0" | "f" | "F" | "false" | "False" | "FALSE" => false,
                _ => return None,
            };
            Some((serde_json::from_value(name.trim().into()).ok()?, value))
        };
        let settings = text.split(',').filter(|setting| !setting.trim().is_empty());
        settings
            .map(|setting| parse(setting).ok_or_else(|| InvalidGate(setting.into())))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl fmt::Display for Gates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.0.iter().filter(|(gate, _)| **gate != Gate::Other);
        write!(
            f,
            "{}",
            known.map(|(gate, on)| format!("{gate:?}={on}")).format(",")
        )
    }
}
