//! What would help a waiting workload.

use itertools::Itertools;

use super::{
    Subject,
    cause::Cause,
    report::ResourceFit,
    verdict::{Fit, Verdict},
};
use crate::{
    admission::{Attempts, ClaimKind, Cluster, Inactive, Info, StalledHead},
    model::{Amount, DenialKind, PreemptionPolicy},
    queue::Exclusion,
};

/// A namespace may have thousands of LocalQueues.
const MAX_SUGGESTED_QUEUES: usize = 5;

pub(super) fn advice(subject: &Subject<'_>) -> Vec<String> {
    let meta = &subject.entry.workload.meta;
    let queue = subject.cluster_queue();
    let ask = |what: &str| format!("ask an administrator to {what}");
    let one = match &subject.cause {
        Cause::Excluded(exclusion) => match exclusion {
            Exclusion::Deactivated => format!(
                "reactivate it: kubectl patch workload {} -n {} --type merge \
                     -p '{{\"spec\":{{\"active\":true}}}}'",
                meta.name, meta.namespace
            ),
            Exclusion::Gated => "it joins the queue when each gate's controller lifts it".into(),
            Exclusion::OnHold => "resume or scale up its job".into(),
            Exclusion::AwaitsReplacementPods => "recreate the pods that the group lost".into(),
            Exclusion::MissingLocalQueue => suggest_queues(subject.cluster, &meta.namespace),
            Exclusion::StoppedLocalQueue => ask("resume the LocalQueue, or use another"),
            Exclusion::MissingClusterQueue => ask("create the ClusterQueue, or use another"),
            Exclusion::UnsupportedClaim => "claim devices through a template, with DRA on".into(),
            Exclusion::UnresolvedClaim => ask("check Kueue's deviceClassMappings"),
            Exclusion::HasQuota | Exclusion::ConcurrentParent | Exclusion::AwaitsRequeue => {
                return Vec::new();
            }
        },
        Cause::Unschedulable(_) => "ask for smaller pods, or loosen their node rules".into(),
        Cause::Queue(Inactive::Stopped) => ask(&format!("resume ClusterQueue {queue}")),
        Cause::Queue(_) => ask(&format!("repair ClusterQueue {queue}")),
        Cause::NamespaceNotSelected => ask("let this namespace use the queue, or use another"),
        Cause::LimitRange(_) => {
            "resubmit it with requests within its limits, and both within any LimitRange".into()
        }
        Cause::Reported(denial) if denial.kind == DenialKind::Topology => {
            "ask for fewer pods, or a wider or preferred topology level".into()
        }
        Cause::BehindHead { head, verdict, .. }
            if verdict.as_ref().is_some_and(|it| it.fit > Fit::Later)
                || head.demand.violation.is_some() =>
        {
            ask("remove or resize the head: it can never start")
        }
        Cause::BehindHead { head, why, .. } => {
            let mut advice = Vec::new();
            let is_same_lane = head.lane() == subject.entry.lane();
            if !head.is_sticky() && (is_same_lane || !subject.cluster.queues.orders_by_usage(queue))
            {
                advice.push("a priority above the head's would put it first".into());
            }
            if matches!(why, StalledHead::Repeating) {
                advice.push(ask("pin each of the head's pod sets to one flavor"));
            }
            return advice;
        }
        Cause::Claimed {
            kind: ClaimKind::Reservation,
            ..
        } => ask("set reclaimWithinCohort: Any on that queue, which then reserves nothing"),
        Cause::Next(_) if subject.is_overdue() && subject.entry.workload.denial.is_none() => {
            ask("check that Kueue is running")
        }
        Cause::Quota(verdict) => return quota_advice(subject, verdict, queue),
        Cause::Hidden => ask("install queuelens, which can explain this without those rights"),
        _ => return Vec::new(),
    };
    vec![one]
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

fn quota_advice(subject: &Subject<'_>, verdict: &Verdict, queue: &str) -> Vec<String> {
    let mut advice = Vec::new();
    match verdict.fit {
        Fit::Now => return advice,
        Fit::Later => advice.extend(shrink(verdict, |it| it.available, "to fit now")),
        Fit::TooLarge => {
            advice.extend(shrink(verdict, |it| it.ceiling, "to fit at all"));
            advice.push(format!("ask an administrator for more quota in {queue}"));
        }
        Fit::Ineligible => advice.push(match &verdict.uncovered {
            Some(resource) => format!("drop {resource}, or use a queue that has quota for it"),
            None => "change the pods' tolerations or node rules to suit a flavor".into(),
        }),
    }
    let has_room = |it: &ResourceFit| it.requested <= it.available;
    let mut closed = verdict
        .flavors
        .iter()
        .filter(|flavor| flavor.ineligible.is_some());
    if let Some(flavor) = closed.find(|flavor| flavor.resources.iter().all(has_room)) {
        advice.push(format!(
            "flavor {} has room now, if the pods can use it",
            flavor.name
        ));
    }
    if verdict.fit == Fit::Later {
        advice.extend(priority_advice(subject, verdict));
    }
    advice
}

fn priority_advice(subject: &Subject<'_>, verdict: &Verdict) -> Option<String> {
    let (cluster, entry) = (subject.cluster, subject.entry);
    let (index, request) = cluster.request(entry)?;
    let (tree, mut ledger) = (cluster.tree(index), cluster.ledger(index).clone());
    let mut highest = Info::new(entry, None, &tree.config);
    highest.priority = i32::MAX.into();
    let nominator = cluster.admitted(index).nominator(tree, &request, &highest);
    if matches!(nominator.retry(&mut ledger), Attempts::Succeed(_)) {
        return Some("a higher priority would let it preempt others".into());
    }
    let is_own = |flavor: &super::report::FlavorFit| {
        flavor.resources.iter().all(|it| {
            let account = tree.account(request.queue, &flavor.name, &it.name);
            account.is_some_and(|account| {
                it.requested <= ledger.nominal(account) - ledger.used(account)
            })
        })
    };
    let policy = tree.spec(request.queue).preemption.reclaim_within_cohort;
    if policy == PreemptionPolicy::Never && verdict.closest().any(is_own) {
        return Some(format!(
            "its queue's own quota is lent out: ask an administrator to set reclaimWithinCohort on {}",
            subject.cluster_queue()
        ));
    }
    let position = subject.position?;
    let ahead = if cluster.queues.orders_by_usage(subject.cluster_queue()) {
        position.in_local_queue
    } else {
        position.in_cluster_queue
    };
    (ahead > 0).then(|| "a higher priority would move it up".into())
}

/// The smaller request that the first flavor with any room could take.
fn shrink(verdict: &Verdict, limit: fn(&ResourceFit) -> i64, purpose: &str) -> Option<String> {
    verdict.closest().find_map(|flavor| {
        let mut short = flavor
            .resources
            .iter()
            .filter(|it| it.requested > limit(it));
        let sizes = short
            .clone()
            .map(|it| format!("{} {}", Amount(&it.name, limit(it)), it.name));
        let sizes = sizes.format(" and ");
        short.all(|it| limit(it) > 0).then(|| {
            format!(
                "ask for at most {sizes} {purpose} in flavor {}",
                flavor.name
            )
        })
    })
}
