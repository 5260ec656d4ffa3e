//! What would help a waiting workload.

mod placement;
mod quota;
mod trial;

use itertools::Itertools;

pub(super) use self::quota::resize;
use self::trial::Trial;
use super::{
    Explainer, Subject,
    cause::{Cause, is_lasting},
    eviction,
    pods::Stuck,
    report::OwnerReference,
    shortfall::origin_of,
    supply::SupplyMismatch,
    verdict::{QuotaFit, QuotaVerdict},
};
use crate::{
    admission::{ClaimKind, Cluster, Inactive, PredictedAdmission, StalledHead},
    model::{DenialKind, KUEUE, Name, Workload},
    placement::Mirror,
    queue::Exclusion,
};

/// A namespace may have thousands of LocalQueues.
const MAX_SUGGESTED_QUEUES: usize = 5;

const ONLY_TIME: &str = "only time helps: it has to wait for running workloads to end";

pub(super) fn ask(what: &str) -> String {
    format!("ask an administrator to {what}")
}

pub(super) fn advice(
    explainer: &Explainer,
    subject: &Subject<'_>,
    fits_no_node: bool,
    mismatch: Option<&SupplyMismatch>,
) -> Vec<String> {
    // Waiting does not end a mismatch between quota and nodes.
    let mut advice = changes(explainer, subject, fits_no_node, mismatch.is_none());
    advice.extend(mismatch.map(|mismatch| ask(mismatch.remedy)));
    advice
}

/// The changes that would help. If none does and `may_wait`, the advice is to wait.
fn changes(
    explainer: &Explainer,
    subject: &Subject<'_>,
    fits_no_node: bool,
    may_wait: bool,
) -> Vec<String> {
    let nodes = &explainer.nodes;
    let mut advice = Vec::from_iter(remedy(subject, nodes, may_wait));
    let Some(trial) = Trial::new(subject, nodes) else {
        return advice;
    };
    let is_about_topology = matches!(subject.cause, Cause::Topology { .. });
    if is_about_topology || fits_no_node {
        advice.extend(
            trial
                .other_topology()
                .or_else(|| placement::for_workload(subject, nodes)),
        );
    }
    match &subject.cause {
        Cause::Quota(verdict) if verdict.fit.is_never() => {
            advice.extend(for_never_fitting(&trial, verdict));
            return advice;
        }
        _ if fits_no_node => return advice,
        Cause::Quota(verdict) => {
            advice.extend(trial.higher_priority().or_else(|| trial.other_policy()));
            advice.extend(trial.smaller(verdict));
            advice.extend(trial.other_selector(false));
            advice.extend(trial.toleration(false));
        }
        Cause::BehindHead { .. } | Cause::Taken | Cause::Claimed { .. } => {
            advice.extend(trial.higher_priority())
        }
        Cause::Topology {
            is_permanent: false,
            ..
        } => {}
        _ => return advice,
    }
    let tree = subject.cluster.tree(trial.tree);
    let is_held_by_idle_workloads =
        explainer
            .causes()
            .verdict(subject.entry)
            .is_some_and(|verdict| {
                verdict.closest().any(|flavor| {
                    let mut short = flavor
                        .resources
                        .iter()
                        .filter(|fit| fit.requested > fit.available);
                    short.any(|fit| explainer.idle_in_tree(tree, (&flavor.name, &fit.name)) > 0)
                })
            });
    if is_held_by_idle_workloads {
        advice.push(ask(
            "fix or remove the admitted workloads that hold its quota without running",
        ));
    }
    // Without all the workloads, the model has tried nothing.
    if advice.is_empty() && may_wait && subject.cluster.sees_all_workloads() {
        let skipped_policies = matches!(subject.cause, Cause::Quota(_)) && !trial.is_near_front();
        advice.push(if skipped_policies {
            format!(
                "no change to the job that was tried would start it now; other preemption \
                 policies are tried only for the first {} workloads of a queue",
                Cluster::FRONT
            )
        } else {
            ONLY_TIME.into()
        });
    }
    advice
}

/// The one thing to do about a cause, where that needs no trial.
fn remedy(subject: &Subject<'_>, nodes: &Mirror, may_wait: bool) -> Option<String> {
    let workload = &subject.entry.workload;
    let (meta, queue, now) = (&workload.meta, subject.cluster_queue(), subject.cluster.now);
    let is_held_up = |admission: &PredictedAdmission| {
        admission
            .victims
            .iter()
            .any(|victim| eviction::is_overdue(&victim.entry.workload, now))
    };
    Some(match &subject.cause {
        Cause::Excluded(exclusion) => match exclusion {
            Exclusion::Deactivated => reactivate(workload),
            Exclusion::Gated => "it joins the queue when each gate's controller lifts it".into(),
            Exclusion::OnHold => "resume or scale up its job".into(),
            Exclusion::AwaitsReplacementPods => "recreate the pods that the group lost".into(),
            Exclusion::MissingLocalQueue => suggest_queues(subject.cluster, &meta.namespace),
            Exclusion::StoppedLocalQueue => ask("resume the LocalQueue, or use another"),
            Exclusion::MissingClusterQueue => ask("create the ClusterQueue, or use another"),
            Exclusion::UnsupportedClaim => "claim devices through a template, with DRA on".into(),
            Exclusion::UnresolvedClaim => ask(
                "map its device classes in Kueue's deviceClassMappings, unless the claim itself \
                 is wrong",
            ),
            Exclusion::HasQuota | Exclusion::ConcurrentParent | Exclusion::AwaitsRequeue => {
                return None;
            }
        },
        Cause::Pods(Stuck::Unschedulable { first, .. }) => {
            placement::for_pod(subject, nodes, first, may_wait)?
        }
        Cause::Pods(Stuck::Failing { .. }) => {
            "fix what its pods' events name, or delete the job to free its quota".into()
        }
        Cause::Pods(Stuck::Missing) if is_lasting(workload.admitted_at(), now) => format!(
            "see why its controller makes no pods (kubectl describe {} -n {}), or delete it to \
             free its quota",
            OwnerReference::from(workload.owner()?),
            meta.namespace
        ),
        Cause::Pods(Stuck::Gated { gate, .. }) if !gate.starts_with(KUEUE) => {
            format!("see to the controller that lifts {gate}, which is not Kueue")
        }
        Cause::Evicting if eviction::is_overdue(workload, now) => String::from(
            "see why its pods do not stop or its job is not suspended: until then it keeps its \
             quota",
        ),
        Cause::Preempting | Cause::Reported(_)
            if subject.admission.as_ref().is_some_and(is_held_up) =>
        {
            ask("see why the evicted workloads do not stop")
        }
        Cause::PodsReady => ask("fix or remove the admitted workloads whose pods are not ready"),
        Cause::Reported(denial) if denial.kind == DenialKind::WaitingForPodsReady => {
            ask("fix or remove the admitted workloads whose pods are not ready")
        }
        Cause::Queue(Inactive::Stopped) => ask(&format!("resume ClusterQueue {queue}")),
        Cause::Queue(_) => ask(&format!("repair ClusterQueue {queue}")),
        Cause::NamespaceNotSelected { has_selector: true } => {
            ask("let this namespace use the queue, or use another")
        }
        Cause::NamespaceNotSelected { .. } => ask(&format!(
            "set namespaceSelector in ClusterQueue {queue}: {{}} selects every namespace"
        )),
        Cause::LimitRange(_) => {
            "resubmit it with requests within its limits, and both within any LimitRange".into()
        }
        Cause::BehindHead { .. } if subject.cause.is_permanent() => {
            ask("remove or resize the first workload in the queue: it can never start")
        }
        Cause::BehindHead {
            why: StalledHead::Repeating,
            ..
        } => ask("pin each pod set of the first workload in the queue to one flavor"),
        Cause::Claimed {
            kind: ClaimKind::Reservation,
            ..
        } => ask("set reclaimWithinCohort: Any on that queue, which then reserves nothing"),
        Cause::Next(_) if subject.is_overdue() && subject.entry.workload.denial.is_none() => {
            ask("check that Kueue is running")
        }
        Cause::Hidden if !subject.cluster.coverage.is_saved => {
            ask("install queuelens, which can explain this without those rights")
        }
        Cause::Unread(kind) => format!("save the {} too", kind.plural()),
        _ => return None,
    })
}

fn reactivate(workload: &Workload) -> String {
    let command = format!(
        "kubectl patch workload {} -n {} --type merge -p '{{\"spec\":{{\"active\":true}}}}'",
        workload.meta.name, workload.meta.namespace
    );
    let reason = workload
        .status()
        .evicted
        .as_ref()
        .map_or("", |evicted| &evicted.reason);
    let first = match reason.trim_start_matches("DeactivatedDueTo") {
        "AdmissionCheck" => {
            "reactivating alone will not help: fix what the admission check rejected, then"
        }
        "MaximumExecutionTimeExceeded" => {
            "if it needs longer, resubmit it with a higher kueue.x-k8s.io/max-exec-time-seconds; \
             to run it again under the same limit,"
        }
        "RequeuingLimitExceeded" => "its pods were never ready in time; once they can be,",
        _ => return format!("reactivate it: {command}"),
    };
    format!("{first} reactivate it: {command}")
}

fn suggest_queues(cluster: &Cluster, namespace: &str) -> String {
    let queues = &cluster.queues.namespace(namespace).local_queues;
    if queues.is_empty() {
        return format!("ask an administrator for a LocalQueue: {namespace} has none");
    }
    let names = queues.keys().take(MAX_SUGGESTED_QUEUES).join(", ");
    let more = if queues.len() > MAX_SUGGESTED_QUEUES {
        ", …"
    } else {
        ""
    };
    format!("set the job's kueue.x-k8s.io/queue-name label to one of: {names}{more}")
}

/// For a workload that no released quota would let start.
fn for_never_fitting(trial: &Trial<'_>, verdict: &QuotaVerdict) -> Vec<String> {
    let subject = trial.subject;
    if let Some(resource) = &verdict.uncovered {
        return vec![uncovered(subject, resource)];
    }
    let mut advice = Vec::new();
    if verdict.fit == QuotaFit::TooLarge {
        advice.extend(trial.smaller(verdict));
    }
    advice.extend(trial.other_selector(true));
    advice.extend(trial.toleration(true));
    let queue = subject.cluster_queue();
    if verdict.fit == QuotaFit::TooLarge {
        advice.push(format!("ask an administrator for more quota in {queue}"));
    } else if advice.is_empty() {
        advice.push(format!(
            "use another queue, or {}",
            ask(&format!("add a flavor to {queue} that suits its pods"))
        ));
    }
    advice
}

fn uncovered(subject: &Subject<'_>, resource: &Name) -> String {
    if origin_of(subject.cluster, &subject.entry.workload, resource).is_some() {
        let queue = subject.cluster_queue();
        return ask(&format!(
            "give ClusterQueue {queue} quota for {resource}, or list it in Kueue's \
             excludeResourcePrefixes"
        ));
    }
    format!("drop {resource}, or use a queue that has quota for it")
}
