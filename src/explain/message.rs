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
    report::{FlavorFit, ResourceFit},
    verdict::{Fit, Verdict},
    words::{self, Count},
};
use crate::{
    admission::{Admission, ClaimKind, Cluster, Inactive, NodeId, StalledHead},
    model::{Amount, Check, Denial, DenialKind, Key, Name, Shape, Workload},
    placement::Mirror,
    queue::{Entry, Exclusion},
};

/// A sentence names this many flavors at most. `status.flavors` has them all.
const MAX_FLAVORS: usize = 3;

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
        Cause::Topology { denial, is_permanent } => topology(subject, denial.as_deref(), *is_permanent),
        Cause::Unread(kind) => format!(
            "the files hold no {}, and Kueue's scheduler has written nothing on it",
            kind.plural()
        ),
        Cause::UnknownDevices => {
            "Kueue has not evaluated it yet, and until then what its DRA claims cost in quota is unknown".to_owned() + &ahead(subject)
        }
        Cause::Queue(why) => inactive(why, queue),
        Cause::NamespaceNotSelected { has_selector: false } => {
            format!("ClusterQueue {queue} has no namespaceSelector, and an absent one selects no namespace")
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
        Cause::Quota(verdict) if verdict.fit > Fit::Later => {
            let uncovered = verdict.uncovered.as_ref();
            match uncovered.and_then(|it| origin_of(subject.cluster, workload, it)) {
                Some(origin) => format!("{}; {origin} adds that request", quota(verdict, entry, true)),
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

fn next(subject: &Subject<'_>, verdict: &Verdict) -> String {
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

fn victims(admission: &Admission) -> String {
    match admission.victims.len() {
        0 => "the victims of another workload".into(),
        count => Count(count, "workload").to_string(),
    }
}

fn reported(subject: &Subject<'_>, denial: &Denial) -> String {
    let is_own = subject.entry.workload.denial.as_deref() == Some(denial);
    let it = if is_own { "it" } else { "an equal workload" };
    match denial.kind {
        DenialKind::Preempting { .. } => preempting(subject),
        DenialKind::WaitingForPodsReady => pods_ready(subject),
        _ => format!("Kueue has tried {it} and says: {}", denial.message),
    }
}

fn preempting(subject: &Subject<'_>) -> String {
    match &subject.admission {
        Some(admission) if admission.preempts => {
            let evicted = admission
                .victims
                .iter()
                .filter_map(|it| it.entry.workload.status().evicted.as_ref()?.at);
            let sentence = format!(
                "Kueue is preempting {} for it, and waits for that quota",
                victims(admission)
            );
            match words::elapsed(evicted.min(), subject.cluster.now) {
                Some(time) => {
                    format!("{sentence}: a victim was evicted {time} ago and still holds it")
                }
                None => sentence,
            }
        }
        _ => "Kueue is preempting other workloads for it, and waits for them to stop".into(),
    }
}

fn topology(subject: &Subject<'_>, denial: Option<&Denial>, is_permanent: bool) -> String {
    let state = match is_permanent {
        true => "it has no place in the topology, even with nothing else running",
        false => "it has quota, and waits for room in the topology",
    };
    let figures = subject
        .topology
        .as_ref()
        .map(|it| format!(": {it}"))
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
        .take_while(|it| it.namespace == *namespace);
    let own = own.take(MAX_FLAVORS).map(|it| &it.name).collect_vec();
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

/// What adds a resource to a workload's requests, if its own pods do not name it.
pub(super) fn origin_of(
    cluster: &Cluster,
    workload: &Workload,
    resource: &Name,
) -> Option<&'static str> {
    let specs = || workload.shape.pod_sets.iter().map(|set| &set.spec);
    let limits = &cluster.queues.namespace(&workload.meta.namespace).limits;
    let is_default = [&limits.container, &limits.pod].into_iter().any(|it| {
        it.defaults
            .requests
            .get(resource)
            .or(it.defaults.limits.get(resource))
            .is_some()
    });
    // Dropping it from the pods would then only bring the default in.
    if is_default {
        return Some("the namespace's LimitRange");
    }
    if specs().any(|spec| spec.resource_names().contains(resource)) {
        return None;
    }
    let mut classes = specs().filter_map(|it| {
        cluster
            .queues
            .runtime_classes
            .get(it.runtime_class_name.as_ref()?)
    });
    if classes.any(|it| it.overhead.pod_fixed.get(resource).is_some()) {
        return Some("its RuntimeClass's overhead");
    }
    Some("Kueue's configuration of resources")
}

fn behind_head(
    subject: &Subject<'_>,
    head: &Arc<Entry>,
    why: &StalledHead,
    verdict: Option<&Verdict>,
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
                "Kueue keeps retrying the workload at the head of {queue}{name} with other \
                 flavors, and tries nothing behind it"
            );
        }
        (StalledHead::Preempting, _) => "waits for the workloads that it preempts to stop".into(),
        (StalledHead::Claimed { by, kind }, _) => claimed(subject, head, *by, *kind),
        _ if head.demand.violation.is_some() => "has invalid requests or limits".into(),
        _ if !head.workload.status().open_checks.is_empty() => {
            "has failed an admission check".into()
        }
        (_, None) => "is too large for queuelens to read".into(),
        (_, Some(verdict)) if verdict.fit != Fit::Now => quota(verdict, head, is_own),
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
    format!("{kind} {queue} is waiting on its head{name}, which {state}")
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
        "needs {size}, but Kueue keeps what is idle for the head of {claimant} in the cohort, \
         which {waits_for}"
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
            Some(phrase) => format!("spec.active is false; it was {phrase}"),
            None => "it is deactivated: spec.active is false".into(),
        },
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

/// What a verdict says of a workload, as a predicate: "needs 8 nvidia.com/gpu in flavor …".
fn quota(verdict: &Verdict, entry: &Arc<Entry>, is_own: bool) -> String {
    if let Some(resource) = &verdict.uncovered {
        let resource = if is_own { resource } else { "a resource" };
        return format!("asks for {resource}, for which the ClusterQueue has no quota");
    }
    let closest = verdict.closest();
    if closest.clone().next().is_none() && verdict.fit != Fit::Now {
        return match verdict.fit {
            Fit::Later => {
                "has room for each pod set alone, but not for all in the flavors that Kueue picks"
            }
            _ => {
                "can use no combination of flavors that Kueue would pick: pods that are placed by \
                  topology need exactly one flavor that has one, and all pod sets must fit together"
            }
        }
        .into();
    }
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
        let has_several = entry.demand.pod_sets.len() > 1 && is_own;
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
