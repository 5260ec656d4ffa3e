//! The first thing that stands in a workload's way.

mod finder;
mod reasons;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use self::reasons::{QueuedReasons, ReasonCounts, ReasonGroup, ReasonKey};
pub(super) use self::{
    finder::{CauseCache, CauseFinder},
    reasons::ReasonCache,
};
use super::{
    eviction,
    pods::Stuck,
    report::{Reason, ReasonSource},
    verdict::{QuotaFit, QuotaVerdict},
};
use crate::{
    admission::{ClaimKind, Cluster, Inactive, NodeId, PredictedAdmission, StalledHead},
    model::{Denial, DenialKind, Kind, Workload},
    queue::{Entry, Exclusion},
};

/// Kueue acts on a change within seconds. A state that lasts this long is not transient.
pub(super) const SETTLING_TIME: SignedDuration = SignedDuration::from_mins(1);

/// A [`Reason`] with the facts behind it. It holds no text, so finding one is cheap.
pub(super) enum Cause<'a> {
    /// It is in no line.
    Excluded(Exclusion),
    OpenChecks,
    /// It is evicted, and still holds its quota.
    Evicting,
    /// It is admitted, but does not run.
    Pods(Stuck<'a>),
    /// It has quota, or would have, but no room in the topology.
    Topology {
        /// Kueue's condition on it or on an equivalent workload, if that is how we know.
        denial: Option<Arc<Denial>>,
        is_permanent: bool,
    },
    /// The files hold nothing of this kind, which its place depends on.
    Unread(Kind),
    /// All else would let it start, but what its DRA claims cost is not known.
    UnknownDevices,
    Queue(Inactive),
    NamespaceNotSelected {
        has_selector: bool,
    },
    LimitRange(&'a str),
    Oversized,
    BackingOff,
    /// Kueue's condition on it or on an equivalent workload, where the model cannot tell.
    Reported(Arc<Denial>),
    /// The model would admit it, but Kueue has tried since anything changed, and did not.
    Disputed(&'a Denial),
    PodsReady,
    /// Its victims are evicted, and still hold the quota.
    Preempting,
    BehindHead {
        head: Arc<Entry>,
        why: StalledHead,
        verdict: Option<Arc<QuotaVerdict>>,
    },
    /// Too little quota is free or can be preempted, now or ever.
    Quota(Arc<QuotaVerdict>),
    /// There is enough, but it goes to workloads that Kueue tries first.
    Taken,
    /// There is enough, but another queue's head keeps it.
    Claimed {
        by: NodeId,
        kind: ClaimKind,
    },
    /// Kueue will admit it, or preempt for it, as soon as it looks.
    Next(Arc<QuotaVerdict>),
    /// The reader may not see the ClusterQueue.
    Hidden,
}

/// A cause, with what the scheduler's model predicted on the way to it.
pub(super) struct Diagnosis<'a> {
    pub cause: Cause<'a>,
    pub admission: Option<PredictedAdmission>,
    pub is_approximate: bool,
    /// Whether the next workload of its class may have another cause, other than by standing
    /// behind a head.
    pub is_individual: bool,
}

impl Cause<'_> {
    pub fn reason(&self) -> Reason {
        use Exclusion as E;
        match self {
            Self::Excluded(E::Deactivated) => Reason::Deactivated,
            Self::Excluded(E::Gated) => Reason::AdmissionGated,
            Self::Excluded(E::OnHold | E::AwaitsReplacementPods | E::ConcurrentParent) => {
                Reason::OnHold
            }
            Self::Excluded(E::HasQuota) | Self::OpenChecks => Reason::WaitingForAdmissionChecks,
            Self::Evicting => Reason::BeingEvicted,
            Self::Pods(Stuck::Unschedulable { .. }) => Reason::WaitingForNodes,
            Self::Pods(_) => Reason::WaitingForPods,
            Self::Topology {
                is_permanent: true, ..
            } => Reason::TopologyPlacementFailed,
            Self::Topology { .. } => Reason::WaitingForTopology,
            Self::Excluded(E::StoppedLocalQueue) | Self::Queue(Inactive::Stopped) => {
                Reason::Suspended
            }
            Self::Excluded(
                E::MissingLocalQueue
                | E::MissingClusterQueue
                | E::UnsupportedClaim
                | E::UnresolvedClaim,
            )
            | Self::Queue(_)
            | Self::NamespaceNotSelected { .. }
            | Self::LimitRange(_) => Reason::Misconfigured,
            Self::Excluded(E::AwaitsRequeue) | Self::BackingOff => Reason::BackingOff,
            Self::Reported(denial) => reason_of(denial),
            Self::Disputed(denial) => reason_of(denial),
            Self::Preempting => Reason::WaitingForPreemptedWorkloads,
            Self::PodsReady => Reason::WaitingForPodsReady,
            Self::BehindHead { .. } => Reason::BlockedByHead,
            Self::Quota(verdict) => match verdict.fit {
                QuotaFit::Now | QuotaFit::Later => Reason::WaitingForQuota,
                QuotaFit::TooLarge => Reason::ExceedsMaxQuota,
                QuotaFit::Ineligible => Reason::NoMatchingFlavor,
            },
            Self::Taken | Self::Claimed { .. } => Reason::WaitingForQuota,
            Self::Next(_) => Reason::PendingEvaluation,
            Self::Oversized | Self::Hidden | Self::Unread(_) | Self::UnknownDevices => {
                Reason::Unknown
            }
        }
    }

    /// Whether waiting will not start the workload that it is the cause for.
    pub fn needs_action(&self, workload: &Workload, now: Timestamp) -> bool {
        match self {
            Self::Pods(Stuck::Failing { .. } | Stuck::Missing) => {
                is_lasting(workload.admitted_at(), now)
            }
            Self::Evicting => eviction::is_overdue(workload, now),
            _ => self.is_permanent(),
        }
    }

    /// Whether it lasts until someone changes something, however much time passes.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::BehindHead { head, verdict, .. } => {
                head.demand.violation.is_some()
                    || verdict
                        .as_ref()
                        .is_some_and(|verdict| verdict.fit.is_never())
            }
            _ => self.reason().needs_action(),
        }
    }

    pub fn source(&self) -> ReasonSource {
        match self {
            Self::Reported(_)
            | Self::Disputed(_)
            | Self::Topology {
                denial: Some(_), ..
            }
            | Self::Queue(Inactive::Reported(_))
            | Self::Excluded(Exclusion::UnresolvedClaim) => ReasonSource::Reported,
            _ => ReasonSource::Derived,
        }
    }
}

fn reason_of(denial: &Denial) -> Reason {
    match denial.kind {
        DenialKind::Preempting { .. } => Reason::WaitingForPreemptedWorkloads,
        DenialKind::PreemptionGated => Reason::AdmissionGated,
        DenialKind::WaitingForPodsReady => Reason::WaitingForPodsReady,
        DenialKind::Topology => Reason::WaitingForTopology,
        DenialKind::NoTopology => Reason::TopologyPlacementFailed,
        DenialKind::Skipped | DenialKind::InsufficientQuota => Reason::WaitingForQuota,
        DenialKind::ExceedsMaxQuota => Reason::ExceedsMaxQuota,
        DenialKind::NoMatchingFlavor | DenialKind::Other => Reason::NoMatchingFlavor,
    }
}

impl<'a> From<Cause<'a>> for Diagnosis<'a> {
    fn from(cause: Cause<'a>) -> Self {
        Self {
            cause,
            admission: None,
            is_approximate: false,
            is_individual: false,
        }
    }
}

/// Whether Kueue has had time to act on the last change that we know to bear on a workload.
pub(super) fn is_settled(cluster: &Cluster, entry: &Entry) -> bool {
    let workload = &entry.workload;
    let Some(created) = workload.meta.created else {
        return false;
    };
    let changes = [
        workload.status().requeue_at,
        cluster.queues.quota_changed_at,
    ];
    let latest = changes.into_iter().flatten().fold(created, Ord::max);
    is_lasting(Some(latest), cluster.now)
}

/// Whether a state has lasted for longer than [`SETTLING_TIME`].
pub(super) fn is_lasting(since: Option<Timestamp>, now: Timestamp) -> bool {
    since.is_some_and(|since| now.duration_since(since) > SETTLING_TIME)
}
