//! The sentence that says why a workload waits.
//!
//! Tenants read these, so they name nothing of another namespace.

use std::{fmt::Write, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Subject,
    cause::Cause,
    eviction,
    shortfall::{origin_of, quota},
    verdict::{QuotaFit, QuotaVerdict},
    words::{self, Count},
};
use crate::{
    admission::{ClaimKind, Inactive, NodeId, PredictedAdmission, StalledHead},
    model::{Check, Denial, DenialKind, Key, Shape, Workload},
    placement::Mirror,
    queue::{Entry, Exclusion},
};

const MAX_NAMED_WORKLOADS: usize = 3;

pub(super) fn message(subject: &Subject<'_>, nodes: &Mirror) -> String {
    let sentence = cause(subject, nodes);
    let is_said = matches!(
        subject.cause,
        Cause::Evicting
            | Cause::BackingOff
            | Cause::Excluded(Exclusion::Deactivated | Exclusion::AwaitsRequeue)
    );
    match eviction::phrase(&subject.entry.workload, subject.cluster.now) {
        Some(phrase) if !is_said => format!("{sentence}; it was {phrase}"),
        _ => sentence,
    }
}

fn cause(subject: &Subject<'_>, nodes: &Mirror) -> String {
    let now = subject.cluster.now;
    let (entry, queue) = (subject.entry, subject.cluster_queue());
    let workload = &entry.workload;
    match &subject.cause {
        Cause::Excluded(exclusion) => excluded(workload, *exclusion, queue, now),
        Cause::OpenChecks => excluded(workload, Exclusion::HasQuota, queue, now),
        Cause::Evicting => format!(
            "it still holds its quota until its pods have stopped; it was {}",
            eviction::phrase(workload, now).unwrap_or_default()
        ),
        Cause::Pods(stuck) => stuck.sentence(subject.cluster, nodes, workload),
        Cause::Topology {
            denial,
            is_permanent,
        } => topology(subject, denial.as_deref(), *is_permanent),
        Cause::Unread(kind) => format!(
            "the files hold no {}, and Kueue's scheduler has written nothing on it",
            kind.plural()
        ),
        Cause::UnknownDevices => {
            "Kueue has not evaluated it yet, and until then what its DRA claims cost in quota is \
             unknown"
                .to_owned()
                + &ahead(subject)
        }
        Cause::Queue(why) => inactive(why, queue),
        Cause::NamespaceNotSelected {
            has_selector: false,
        } => {
            format!(
                "ClusterQueue {queue} has no namespaceSelector, and an absent one selects no \
                 namespace"
            )
        }
        Cause::NamespaceNotSelected { .. } => format!(
            "the namespaceSelector of ClusterQueue {queue} does not select namespace {}",
            workload.meta.namespace
        ),
        Cause::LimitRange(violation) => (*violation).to_owned(),
        Cause::Oversized => format!(
            "it is queued, but queuelens does not read pod templates that name more than {} \
             resources, or have more than {} KiB of rules and labels",
            Shape::MAX_RESOURCE_NAMES,
            Shape::MAX_BYTES >> 10
        ),
        Cause::BackingOff => backoff(workload, now),
        Cause::Reported(denial) => reported(subject, denial),
        Cause::Disputed(denial) => format!(
            "by the queues' quota and policies {}, but Kueue has tried it and says: {}",
            match &subject.admission {
                Some(admission) if admission.preempts =>
                    format!("it could preempt {}", victims(admission)),
                _ => "it fits".into(),
            },
            denial.message
        ),
        Cause::Preempting => preempting(subject),
        Cause::PodsReady => pods_ready(subject),
        Cause::BehindHead { head, why, verdict } => {
            behind_head(subject, head, why, verdict.as_deref()) + &ahead(subject)
        }
        Cause::Quota(verdict) if verdict.fit.is_never() => {
            let uncovered = verdict.uncovered.as_ref();
            match uncovered.and_then(|resource| origin_of(subject.cluster, workload, resource)) {
                Some(origin) => format!(
                    "{}; {origin} adds that request",
                    quota(verdict, entry, true)
                ),
                None => quota(verdict, entry, true),
            }
        }
        Cause::Quota(verdict) => quota(verdict, entry, true) + &ahead(subject),
        Cause::Taken => format!(
            "it fits the free quota, but that goes to workloads which Kueue tries first{}",
            ahead(subject)
        ),
        Cause::Claimed { by, kind } => format!("it {}", claimed(subject, entry, *by, *kind)),
        Cause::Next(verdict) => next(subject, verdict) + &ahead(subject),
        Cause::Hidden => {
            format!("it is queued, but you may not read the quota of ClusterQueue {queue}")
        }
    }
}

/// `; 5 workloads (24 GPUs) are ahead`
fn ahead(subject: &Subject<'_>) -> String {
    match subject.position.map(|position| position.in_cluster_queue) {
        _ if !subject.cluster.sees_line(subject.cluster_queue()) => String::new(),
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

fn next(subject: &Subject<'_>, verdict: &QuotaVerdict) -> String {
    let Some(admission) = &subject.admission else {
        return quota(verdict, subject.entry, true);
    };
    let all: u64 = subject
        .entry
        .demand
        .pod_sets
        .iter()
        .map(|set| u64::from(set.count))
        .sum();
    let fewer = admission.counts.as_ref().map(|counts| {
        let some: u64 = counts.iter().copied().map(u64::from).sum();
        format!(" with {some} of its {all} pods")
    });
    let fewer = fewer.unwrap_or_default();
    if admission.preempts {
        let flavors = admission.flavors.iter().format(" and ");
        format!(
            "Kueue will preempt {} to start it{fewer} in flavor {flavors}",
            victims(admission)
        )
    } else {
        format!("fits the free quota{fewer}, and waits only for Kueue to evaluate it")
    }
}

fn victims(admission: &PredictedAdmission) -> String {
    match admission.victims.len() {
        0 => "the same workloads as for another job".into(),
        count => Count(count, "workload").to_string(),
    }
}

fn reported(subject: &Subject<'_>, denial: &Denial) -> String {
    let is_own = subject.entry.workload.denial.as_deref() == Some(denial);
    let whom = if is_own { "it" } else { "an equal workload" };
    match denial.kind {
        DenialKind::Preempting { .. } => preempting(subject),
        DenialKind::WaitingForPodsReady => pods_ready(subject),
        _ => format!("Kueue has tried {whom} and says: {}", denial.message),
    }
}

fn preempting(subject: &Subject<'_>) -> String {
    match &subject.admission {
        Some(admission) if admission.preempts => {
            let evicted = admission
                .victims
                .iter()
                .filter_map(|victim| victim.entry.workload.status().evicted.as_ref()?.at);
            let sentence = format!(
                "Kueue is preempting {} for it, and waits for that quota",
                victims(admission)
            );
            match words::elapsed(evicted.min(), subject.cluster.now) {
                Some(time) => {
                    format!("{sentence}: one was evicted {time} ago and still holds it")
                }
                None => sentence,
            }
        }
        _ => "Kueue is preempting other workloads for it, and waits for them to stop".into(),
    }
}

fn topology(subject: &Subject<'_>, denial: Option<&Denial>, is_permanent: bool) -> String {
    let state = if is_permanent {
        "no group of nodes in the topology can take it, even with nothing else running"
    } else {
        "it has quota, and waits for room in the topology"
    };
    let figures = subject
        .topology
        .as_ref()
        .map(|figures| format!(": {figures}"))
        .unwrap_or_default();
    let Some(denial) = denial else {
        return format!("{state}{figures}");
    };
    let is_own = subject.entry.workload.denial.as_deref() == Some(denial);
    let of = if is_own { "" } else { " of an equal workload" };
    format!("{state}{figures}; Kueue says{of}: {}", denial.message)
}

/// Names the workloads in the way only if they are the subject's neighbours.
fn pods_ready(subject: &Subject<'_>) -> String {
    const SENTENCE: &str =
        "Kueue admits nothing more until the pods of all admitted workloads are ready";
    let (queues, namespace) = (
        &subject.cluster.queues,
        &subject.entry.workload.meta.namespace,
    );
    let first = Key {
        namespace: namespace.clone(),
        ..Key::default()
    };
    let own = queues
        .holders_not_ready
        .range(first..)
        .take_while(|key| key.namespace == *namespace);
    let own = own
        .take(MAX_NAMED_WORKLOADS)
        .map(|key| &key.name)
        .collect_vec();
    let others = Count(queues.holders_not_ready.len() - own.len(), "other workload");
    match (own.as_slice(), others.0) {
        ([], 0) => SENTENCE.into(),
        ([], count) => format!("{SENTENCE}; those of {} are not", Count(count, "workload")),
        (_, 0) => format!("{SENTENCE}; those of {} are not", own.iter().format(", ")),
        _ => format!(
            "{SENTENCE}; those of {} and {others} are not",
            own.iter().format(", ")
        ),
    }
}

fn behind_head(
    subject: &Subject<'_>,
    head: &Arc<Entry>,
    why: &StalledHead,
    verdict: Option<&QuotaVerdict>,
) -> String {
    let (queue, meta) = (subject.cluster_queue(), &head.workload.meta);
    let is_own = meta.namespace == subject.entry.workload.meta.namespace;
    let name = if is_own {
        format!(" ({})", meta.name)
    } else {
        String::new()
    };
    let state = match (why, verdict) {
        (StalledHead::Repeating, _) => {
            return format!(
                "Kueue keeps retrying the first workload of {queue}{name} with other flavors, and \
                 tries nothing behind it"
            );
        }
        (StalledHead::Preempting, _) => "waits for the workloads that it preempts to stop".into(),
        (StalledHead::Claimed { by, kind }, _) => claimed(subject, head, *by, *kind),
        _ if head.demand.violation.is_some() => "has invalid requests or limits".into(),
        _ if !head.workload.status().open_checks.is_empty() => {
            "has failed an admission check".into()
        }
        (_, None) => "is too large for queuelens to read".into(),
        (_, Some(verdict)) if verdict.fit != QuotaFit::Now => quota(verdict, head, is_own),
        _ if head.workload.denial_kind() == Some(DenialKind::Topology) => {
            "waits for room in the topology".into()
        }
        _ if head.workload.denial_kind() == Some(DenialKind::NoTopology) => {
            "has no place in the topology".into()
        }
        _ => "Kueue does not admit, although it fits the free quota".into(),
    };
    let place = subject.cluster.hierarchy.place(queue);
    let is_strict = place.is_some_and(|(tree, node)| subject.cluster.tree(tree).is_strict(node));
    let kind = if is_strict {
        "StrictFIFO queue"
    } else {
        "ClusterQueue"
    };
    format!("{kind} {queue} is held up by its first workload{name}, which {state}")
}

/// As a predicate: "fits the 4 idle GPUs, but they are kept for …".
fn claimed(subject: &Subject<'_>, entry: &Entry, by: NodeId, kind: ClaimKind) -> String {
    let cluster = subject.cluster;
    let tree = cluster
        .hierarchy
        .place(subject.cluster_queue())
        .map(|(tree, _)| cluster.tree(tree));
    let claimant = match tree {
        Some(tree) if tree.is_strict(by) => format!("StrictFIFO queue {}", tree.name(by)),
        Some(tree) => format!("ClusterQueue {}", tree.name(by)),
        None => "another queue".into(),
    };
    let mut covered = entry.demand.total.clone();
    let own = cluster
        .queues
        .cluster_queue(subject.cluster_queue())
        .object
        .as_ref();
    covered.retain(|resource, _| own.is_some_and(|queue| queue.spec.covers(resource)));
    let size = words::headline(&covered).unwrap_or_else(|| "quota".into());
    let waits_for = match kind {
        ClaimKind::Preemption => "waits for the workloads that it preempts to stop",
        ClaimKind::Reservation | ClaimKind::Admission => "needs more",
    };
    format!(
        "needs {size}, but Kueue keeps what is idle for the first workload of {claimant} in the \
         cohort, which {waits_for}"
    )
}

pub(super) fn inactive(why: &Inactive, queue: &str) -> String {
    match why {
        Inactive::Stopped => format!("ClusterQueue {queue} is stopped"),
        Inactive::MissingFlavor(flavor) => {
            format!("ClusterQueue {queue} uses ResourceFlavor {flavor}, which does not exist")
        }
        Inactive::CohortCycle => format!("the cohorts above ClusterQueue {queue} form a cycle"),
        Inactive::Reported(message) => format!("ClusterQueue {queue} is inactive: {message}"),
    }
}

fn excluded(
    workload: &Workload,
    exclusion: Exclusion,
    cluster_queue: &str,
    now: Timestamp,
) -> String {
    let status = workload.status();
    let (queue, namespace) = (&workload.queue, &workload.meta.namespace);
    match exclusion {
        Exclusion::Deactivated => match eviction::phrase(workload, now) {
            Some(phrase) => format!("Kueue skips it while spec.active is false; it was {phrase}"),
            None => "it is deactivated: spec.active is false".into(),
        },
        Exclusion::HasQuota if status.open_checks.is_empty() => {
            "it has quota, and waits for Kueue to complete its admission".into()
        }
        Exclusion::HasQuota => format!("it has quota, but {}", checks(&status.open_checks)),
        Exclusion::Gated => {
            format!(
                "it may not join the queue while it is gated by {}",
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
        Exclusion::UnresolvedClaim => match status.unresolved_claim.as_deref() {
            None | Some("") => "Kueue could not map its DRA devices to quota".into(),
            Some(message) => format!("Kueue could not map its DRA devices to quota: {message}"),
        },
        Exclusion::AwaitsRequeue => backoff(workload, now),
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

fn backoff(workload: &Workload, now: Timestamp) -> String {
    let status = workload.status();
    let mut message = match (eviction::phrase(workload, now), &status.not_requeued) {
        _ if !status.open_checks.is_empty() => checks(&status.open_checks),
        (Some(phrase), _) => format!("it was {phrase}"),
        (None, Some(eviction)) => format!("it was evicted ({})", eviction.reason),
        (None, None) => "it is backing off".into(),
    };
    let _ = match status.requeue_at {
        Some(at) => write!(message, "; Kueue does not retry it before {at}"),
        None => write!(message, "; Kueue has not requeued it yet"),
    };
    message
}
