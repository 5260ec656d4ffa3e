//! The sentence that says why a workload waits, and the caveats that go with it.
//!
//! Tenants read these, so they name nothing of another namespace.

use std::{fmt::Write, sync::Arc};

use itertools::Itertools;

use super::{
    Explainer, Subject,
    cause::Cause,
    queue::{Problem, Verdict},
    report::{FlavorFit, ResourceFit},
    words::{self, Count},
};
use crate::{
    admission::assignment::Fit,
    model::{Amount, Check, Kind, Name, Report, Strategy, Workload},
    queue::{Entry, Exclusion},
};

/// A sentence names this many flavors at most. `status.flavors` has them all.
const MAX_FLAVORS: usize = 3;

impl Explainer {
    pub(super) fn message(&self, subject: &Subject<'_>) -> String {
        let workload = &subject.entry.workload;
        let queue = self
            .cluster_queue_of(subject.entry)
            .map_or("", Name::as_str);
        let ahead = || self.ahead(subject);
        match &subject.cause {
            Cause::Excluded(exclusion) => excluded(workload, *exclusion, queue),
            Cause::OpenChecks => excluded(workload, Exclusion::HasQuota, queue),
            Cause::Unschedulable(sentence) => sentence.clone(),
            Cause::Queue(problem) => problem.describe(queue),
            Cause::NamespaceNotSelected => format!(
                "the namespaceSelector of ClusterQueue {queue} does not select namespace {}",
                workload.meta.namespace
            ),
            Cause::LimitRange(violation) => (*violation).to_owned(),
            Cause::BackingOff => backoff(workload),
            Cause::Reported(Report::Preempting { .. }) => {
                "Kueue is preempting other workloads for it, and waits for them to stop".into()
            }
            Cause::Reported(Report::WaitingForPodsReady) => {
                "Kueue admits nothing more until the pods of all admitted workloads are ready"
                    .into()
            }
            Cause::Reported(Report::TopologyPlacementFailed { message }) => {
                format!("Kueue found no place for it in the topology: {message}")
            }
            Cause::BehindHead { head, verdict } => {
                let is_own = head.workload.meta.namespace == workload.meta.namespace;
                let name = is_own.then(|| format!(" ({})", head.workload.meta.name));
                let name = name.unwrap_or_default();
                let state = if head.demand.violation.is_some() {
                    "has invalid requests or limits".into()
                } else if !head.workload.status().open_checks.is_empty() {
                    "has failed an admission check".into()
                } else {
                    quota(verdict, head, is_own)
                };
                format!(
                    "StrictFIFO queue {queue} is waiting on its head{name}, which {state}{}",
                    ahead()
                )
            }
            Cause::Quota(verdict) if verdict.fit > Fit::Later => {
                quota(verdict, subject.entry, true)
            }
            Cause::Quota(verdict) => quota(verdict, subject.entry, true) + &ahead(),
            Cause::Hidden => {
                format!("it is queued, but you may not read the quota of ClusterQueue {queue}")
            }
        }
    }

    /// `; 5 workloads (24 GPUs) are ahead`
    fn ahead(&self, subject: &Subject<'_>) -> String {
        let position = subject.position.filter(|_| self.sees_all_workloads());
        match position.map(|position| position.in_cluster_queue) {
            None => String::new(),
            Some(0) => "; it is first in the queue".into(),
            Some(count) => {
                let size = words::headline(&subject.ahead).map(|size| format!(" ({size})"));
                let verb = if count == 1 { "is" } else { "are" };
                format!(
                    "; {}{} {verb} ahead",
                    Count(count, "workload"),
                    size.unwrap_or_default()
                )
            }
        }
    }

    pub(super) fn notes(&self, subject: &Subject<'_>) -> Vec<String> {
        let workload = &subject.entry.workload;
        let Some(lane) = subject.entry.lane() else {
            return Vec::new();
        };
        let mut notes = self.queue_notes(&lane.cluster_queue);
        let facts = self
            .facts(&lane.cluster_queue)
            .filter(|_| self.coverage.has(Kind::ClusterQueue));
        if facts.is_some_and(|facts| {
            self.selects(&facts.queue, &workload.meta.namespace)
                .is_none()
        }) {
            notes.push("the namespaceSelector is not checked: the Namespace was not read".into());
        }
        let has_claims = |set: &crate::model::PodSet| {
            !set.spec.resource_claims.is_empty() && set.recorded_requests.is_none()
        };
        if workload.shape.pod_sets.iter().any(has_claims) {
            notes.push("its DRA devices are not counted until Kueue has resolved them".into());
        }
        if self.lingers(subject) {
            notes.push("it has fitted for over a minute, so Kueue should have admitted it".into());
        }
        notes
    }

    /// What to know before trusting a ClusterQueue's order and quota.
    pub(super) fn queue_notes(&self, name: &Name) -> Vec<String> {
        let state = self.queues.cluster_queue(name);
        let mut notes = Vec::new();
        if !self.sees_all_workloads() {
            notes.push("other namespaces' workloads may be ahead: you may not list them".into());
        }
        let Some(queue) = state
            .object
            .as_ref()
            .filter(|_| self.coverage.has(Kind::ClusterQueue))
        else {
            return notes;
        };
        if queue.spec.queueing_strategy == Strategy::BestEffortFIFO {
            notes.push("position is not start order: BestEffortFIFO starts whatever fits".into());
        }
        notes.extend(self.queues.doubt_about_order(queue).map(Into::into));
        if self.queues.orders_by_usage(name) {
            notes.push("the order is approximate: fair-sharing usage is published late".into());
        } else if state
            .line
            .entries(0)
            .next()
            .is_some_and(|head| head.is_sticky())
        {
            notes.push("the order is approximate: a preemptor is taken to keep the head".into());
        }
        if let Some(gap) = self.coverage.gap(Kind::ResourceFlavor) {
            notes.push(format!("flavor taints and labels are not checked: {gap}"));
        }
        let borrows = !queue.spec.cohort_name.is_empty();
        if let Some(gap) = self.coverage.gap(Kind::Cohort).filter(|_| borrows) {
            notes.push(format!(
                "a Cohort could lend more quota than is counted: {gap}"
            ));
        }
        let unread = [Kind::LimitRange, Kind::RuntimeClass].into_iter();
        let unread = unread.filter(|kind| !self.coverage.is_listed(*kind));
        if let Some(gap) = unread.filter_map(|kind| self.coverage.gap(kind)).next() {
            notes.push(format!("requests may lack their defaults: {gap}"));
        }
        notes
    }

    /// Whether a workload fits, and nothing that could explain the delay has happened lately.
    pub(super) fn lingers(&self, subject: &Subject<'_>) -> bool {
        const PATIENCE: jiff::SignedDuration = jiff::SignedDuration::from_mins(1);
        let workload = &subject.entry.workload;
        let status = workload.status();
        let events = [
            workload.meta.created,
            status.requeue_at,
            self.queues.quota_changed_at,
        ];
        let latest = events
            .into_iter()
            .flatten()
            .max()
            .filter(|_| workload.meta.created.is_some());
        matches!(&subject.cause, Cause::Quota(verdict) if verdict.fit == Fit::Now)
            && latest.is_some_and(|latest| self.now.duration_since(latest) > PATIENCE)
    }
}

impl Problem {
    pub fn describe(&self, queue: &str) -> String {
        match self {
            Self::Stopped => format!("ClusterQueue {queue} is stopped"),
            Self::MissingFlavor(flavor) => {
                format!("ClusterQueue {queue} uses ResourceFlavor {flavor}, which does not exist")
            }
            Self::CohortCycle => format!("the cohorts above ClusterQueue {queue} form a cycle"),
            Self::Inactive(message) => format!("ClusterQueue {queue} is inactive: {message}"),
        }
    }
}

fn excluded(workload: &Workload, exclusion: Exclusion, cluster_queue: &str) -> String {
    let status = workload.status();
    let (queue, namespace) = (&workload.queue, &workload.meta.namespace);
    match exclusion {
        Exclusion::Deactivated => "it is deactivated: spec.active is false".into(),
        Exclusion::HasQuota if status.open_checks.is_empty() => {
            "it has quota, and waits for Kueue to complete its admission".into()
        }
        Exclusion::HasQuota => format!("it has quota, but {}", checks(&status.open_checks)),
        Exclusion::Gated => {
            format!(
                "its admission is gated by {}",
                status.gated_by.as_deref().unwrap_or("")
            )
        }
        Exclusion::OnHold => "its job's controller has put it on hold".into(),
        Exclusion::AwaitsReplacementPods => "its pod group waits for replacement pods".into(),
        Exclusion::MissingLocalQueue if queue.is_empty() => "it names no LocalQueue".into(),
        Exclusion::MissingLocalQueue => {
            format!("LocalQueue {queue} does not exist in namespace {namespace}")
        }
        Exclusion::StoppedLocalQueue => format!("LocalQueue {queue} is stopped"),
        Exclusion::MissingClusterQueue => {
            format!(
                "LocalQueue {queue} points to ClusterQueue {cluster_queue}, which does not exist"
            )
        }
        Exclusion::ConcurrentParent => "its variants, one per flavor, queue in its place".into(),
        Exclusion::UnsupportedClaim => "it has a DRA claim that this Kueue does not support".into(),
        Exclusion::UnresolvedClaim => "Kueue could not map its DRA devices to quota".into(),
        Exclusion::AwaitsRequeue => backoff(workload),
    }
}

fn checks(checks: &[Check]) -> String {
    let describe = |Check {
                        name,
                        state,
                        message,
                    }: &Check| match message.as_str() {
        "" => format!("admission check {name} is {state}"),
        message => format!("admission check {name} is {state} ({message})"),
    };
    checks.iter().map(describe).join(" and ")
}

fn backoff(workload: &Workload) -> String {
    let status = workload.status();
    let mut message = match status.evicted.as_ref().or(status.not_requeued.as_ref()) {
        _ if !status.open_checks.is_empty() => checks(&status.open_checks),
        Some(eviction) => format!("it was evicted ({})", eviction.reason),
        None => "it is backing off".into(),
    };
    let _ = match status.requeue_at {
        Some(at) => write!(message, "; Kueue does not retry it before {at}"),
        None => write!(message, "; Kueue has not requeued it yet"),
    };
    message
}

/// What a verdict says of a workload, as a predicate: "needs 8 nvidia.com/gpu in flavor …".
fn quota(verdict: &Verdict, entry: &Arc<Entry>, may_name_pod_sets: bool) -> String {
    if let Some(resource) = &verdict.uncovered {
        return format!("asks for {resource}, for which the ClusterQueue has no quota");
    }
    let closest = verdict.closest();
    let describe = |flavor: &FlavorFit| match &flavor.ineligible {
        Some(why) => format!("{} {why}", flavor.name),
        None => shortfall(flavor, verdict.fit),
    };
    let listed = closest.clone().take(MAX_FLAVORS).map(describe);
    let mut text = match verdict.fit {
        Fit::Now => "fits the free quota, and waits only for Kueue to evaluate it".into(),
        Fit::Later | Fit::TooLarge => format!("needs {}", listed.format("; or ")),
        Fit::Ineligible => format!("can use no flavor: {}", listed.format("; ")),
    };
    if verdict.fit != Fit::Now {
        if let Some(more) = closest
            .clone()
            .count()
            .checked_sub(MAX_FLAVORS)
            .filter(|n| *n > 0)
        {
            let _ = write!(text, "; likewise in {}", Count(more, "other flavor"));
        }
        let has_several = entry.demand.pod_sets.len() > 1 && may_name_pod_sets;
        if let Some(flavor) = closest.clone().next().filter(|_| has_several) {
            text = format!(
                "for pod set {}, {text}",
                flavor.pod_sets.iter().format(" and ")
            );
        }
    }
    if verdict.is_partial {
        text.insert_str(0, "at its minimum size, ");
    }
    text
}

/// `8 nvidia.com/gpu in flavor h100; 2 are free (6 more needed)`
fn shortfall(flavor: &FlavorFit, fit: Fit) -> String {
    let limit = |it: &ResourceFit| {
        if fit == Fit::Later {
            it.available
        } else {
            it.ceiling
        }
    };
    let short = flavor
        .resources
        .iter()
        .filter(|it| it.requested > limit(it))
        .collect_vec();
    let list = |amount: &dyn Fn(&ResourceFit) -> i64| {
        short
            .iter()
            .map(|it| Amount(&it.name, amount(it)))
            .join(" and ")
    };
    let needs = short
        .iter()
        .map(|it| format!("{} {}", Amount(&it.name, it.requested), it.name));
    let (needs, name, limits) = (needs.format(" and "), &flavor.name, list(&limit));
    if fit == Fit::Later {
        let verb = if limits == "1" { "is" } else { "are" };
        let missing = list(&|it| it.requested - it.available);
        format!("{needs} in flavor {name}; {limits} {verb} free ({missing} more needed)")
    } else {
        format!("{needs} in flavor {name}, but the queue can never have more than {limits}")
    }
}
