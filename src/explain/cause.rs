//! The first thing that stands in a workload's way.

use std::sync::Arc;

use super::{
    Explainer,
    queue::{Problem, Verdict},
    report::{Reason, ReasonSource},
};
use crate::{
    admission::assignment::Fit,
    model::{Kind, Name, Report},
    queue::{Entry, Exclusion, LaneId},
};

/// A [`Reason`] with the facts behind it. It holds no text, so finding one is cheap.
pub(super) enum Cause<'a> {
    /// It is in no line.
    Excluded(Exclusion),
    OpenChecks,
    /// It is admitted, but its pods find no nodes. Holds the sentence that says so.
    Unschedulable(String),
    Queue(Problem),
    NamespaceNotSelected,
    LimitRange(&'a str),
    BackingOff,
    Reported(&'a Report),
    BehindHead {
        head: Arc<Entry>,
        verdict: Arc<Verdict>,
    },
    /// Quota alone decides, for better or worse.
    Quota(Arc<Verdict>),
    /// The reader may not see the ClusterQueue.
    Hidden,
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
            Self::Unschedulable(_) => Reason::WaitingForNodes,
            Self::Excluded(E::StoppedLocalQueue) | Self::Queue(Problem::Stopped) => {
                Reason::Suspended
            }
            Self::Excluded(
                E::MissingLocalQueue
                | E::MissingClusterQueue
                | E::UnsupportedClaim
                | E::UnresolvedClaim,
            )
            | Self::Queue(_)
            | Self::NamespaceNotSelected
            | Self::LimitRange(_) => Reason::Misconfigured,
            Self::Excluded(E::AwaitsRequeue) | Self::BackingOff => Reason::BackingOff,
            Self::Reported(Report::Preempting { .. }) => Reason::WaitingForPreemptedWorkloads,
            Self::Reported(Report::WaitingForPodsReady) => Reason::WaitingForPodsReady,
            Self::Reported(Report::TopologyPlacementFailed { .. }) => {
                Reason::TopologyPlacementFailed
            }
            Self::BehindHead { .. } => Reason::BlockedByHead,
            Self::Quota(verdict) => match verdict.fit {
                Fit::Now => Reason::PendingEvaluation,
                Fit::Later => Reason::WaitingForQuota,
                Fit::TooLarge => Reason::ExceedsMaxQuota,
                Fit::Ineligible => Reason::NoMatchingFlavor,
            },
            Self::Hidden => Reason::Unknown,
        }
    }

    pub fn source(&self) -> ReasonSource {
        match self {
            Self::Reported(_)
            | Self::Queue(Problem::Inactive(_))
            | Self::Excluded(Exclusion::UnresolvedClaim) => ReasonSource::Reported,
            _ => ReasonSource::Derived,
        }
    }
}

impl Explainer {
    /// Absent if the workload has started.
    pub(super) fn cause<'a>(&self, entry: &'a Arc<Entry>) -> Option<Cause<'a>> {
        let workload = &entry.workload;
        let status = workload.status();
        match (self.queues.exclusion(entry), workload.held_quota()) {
            (_, Some(held)) if held.admitted.is_none() => return Some(Cause::OpenChecks),
            (_, Some(_)) => return self.unschedulable(entry).map(Cause::Unschedulable),
            (Some(exclusion), _) => return Some(Cause::Excluded(exclusion)),
            (None, None) => {}
        }
        let facts = self.facts(&entry.lane()?.cluster_queue)?;
        let mut verdict = None;
        if self.coverage.has(Kind::ClusterQueue) {
            if let Some(problem) = &facts.problem {
                return Some(Cause::Queue(problem.clone()));
            }
            if self.selects(&facts.queue, &workload.meta.namespace) == Some(false) {
                return Some(Cause::NamespaceNotSelected);
            }
            verdict = Some(self.verdict_in(&facts, entry));
        }
        if let Some(violation) = &entry.demand.violation {
            return Some(Cause::LimitRange(violation));
        }
        if let Some(hopeless) = verdict.take_if(|verdict| verdict.fit > Fit::Later) {
            return Some(Cause::Quota(hopeless));
        }
        if self.is_set_back(entry) {
            return Some(Cause::BackingOff);
        }
        if let Some(report) = &status.report {
            return Some(Cause::Reported(report));
        }
        if let Some(head) = self
            .strict_head(&facts)
            .filter(|head| self.precedes(head, entry))
        {
            let verdict = self.verdict_in(&facts, head);
            return Some(Cause::BehindHead {
                head: Arc::clone(head),
                verdict,
            });
        }
        Some(verdict.map_or(Cause::Hidden, Cause::Quota))
    }

    /// For finding the reasons of many workloads.
    pub fn reasons(&self) -> Reasons<'_> {
        Reasons {
            explainer: self,
            head: None,
            known: Default::default(),
        }
    }

    /// Whether an eviction or a failed admission check keeps a queued workload from being tried.
    fn is_set_back(&self, entry: &Entry) -> bool {
        entry.workload.is_backing_off(self.now) || !entry.workload.status().open_checks.is_empty()
    }

    /// Only a previewed workload can come before the head without being parked.
    fn precedes(&self, head: &Arc<Entry>, entry: &Arc<Entry>) -> bool {
        if !entry.is_preview() {
            return head != entry;
        }
        head.lane().is_some_and(|lane| {
            let line = &self.queues.cluster_queue(&lane.cluster_queue).line;
            let place = |entry| line.position(entry).map(|at| at.in_cluster_queue);
            place(head) < place(entry)
        })
    }
}

/// Finds reasons, sharing the work among a LocalQueue's workloads of equal demand.
pub struct Reasons<'a> {
    explainer: &'a Explainer,
    /// The ClusterQueue last asked about, and its StrictFIFO head.
    head: Option<(Name, Option<Arc<Entry>>)>,
    known: foldhash::HashMap<(LaneId, usize), Option<Reason>>,
}

impl Reasons<'_> {
    /// Absent if the workload has started. The entry must be one of the explainer's.
    pub fn of(&mut self, entry: &Arc<Entry>) -> Option<Reason> {
        let explainer = self.explainer;
        let find = || explainer.cause(entry).map(|cause| cause.reason());
        let Some(lane) = entry.lane() else {
            return find();
        };

        self.head.take_if(|(queue, _)| *queue != lane.cluster_queue);
        let (_, head) = self.head.get_or_insert_with(|| {
            let facts = explainer.facts(&lane.cluster_queue);
            let head = facts.and_then(|facts| explainer.strict_head(&facts).cloned());
            (lane.cluster_queue.clone(), head)
        });
        let status = entry.workload.status();
        let is_special = head.as_ref() == Some(entry)
            || status.report.is_some()
            || status.replaces.is_some()
            || explainer.is_set_back(entry);
        if is_special {
            return find();
        }
        *self
            .known
            .entry((lane.id, Arc::as_ptr(&entry.demand).addr()))
            .or_insert_with(find)
    }
}
