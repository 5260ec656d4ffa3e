//! The caveats that go with an answer.

use super::{Subject, cause::Cause, report::ReasonSource, verdict::QuotaFit};
use crate::{
    admission::Cluster,
    model::{Denial, DenialKind, Kind, Name, QueueingStrategy},
};

pub(super) fn of_workload(subject: &Subject<'_>) -> Vec<String> {
    let (cluster, workload) = (subject.cluster, &subject.entry.workload);
    let Some(lane) = subject.entry.lane() else {
        if !cluster.coverage.is_saved || subject.cause.source() != ReasonSource::Reported {
            return Vec::new();
        }
        let unread = [Kind::LocalQueue, Kind::ClusterQueue]
            .into_iter()
            .find(|kind| !cluster.coverage.has(*kind));
        return Vec::from_iter(unread.map(|kind| {
            format!(
                "the files hold no {}, so only the Workload's own conditions tell",
                kind.plural()
            )
        }));
    };
    let mut notes = of_queue(cluster, &lane.cluster_queue);
    if cluster.coverage.has(Kind::ClusterQueue)
        && let Some(queue) = &cluster.queues.cluster_queue(&lane.cluster_queue).object
        && cluster
            .queues
            .selects(queue, &workload.meta.namespace)
            .is_none()
    {
        notes.push("the namespaceSelector is not checked: the Namespace was not read".into());
    }
    if subject.entry.demand.has_unknown_devices && !matches!(subject.cause, Cause::UnknownDevices) {
        notes.push(
            "its DRA devices are not counted until Kueue has evaluated it or an equal workload"
                .into(),
        );
    }
    if subject.is_approximate {
        notes.push(
            "its queue is too long and varied to simulate in full, so others may pass it".into(),
        );
    }
    if subject.is_overdue() {
        notes.push(
            "nothing has been in its way for over a minute, so Kueue should have acted".into(),
        );
    }
    if let Some(denial) = &workload.denial
        && disagrees(&subject.cause, denial)
    {
        notes.push(format!(
            "when Kueue last tried it, it said: {}",
            denial.message
        ));
    }
    notes
}

/// Whether Kueue's last word says something that the reason does not.
fn disagrees(cause: &Cause<'_>, denial: &Denial) -> bool {
    // The model knows a flavor's levels only if its Topology was read.
    let lacks_a_level = denial
        .message
        .contains("does not contain the requested level");
    let denial = denial.kind;
    match cause {
        Cause::Quota(_) if lacks_a_level => true,
        Cause::Next(_) | Cause::Taken => !matches!(denial, DenialKind::Preempting { .. }),
        Cause::Quota(verdict) => match verdict.fit {
            QuotaFit::Now | QuotaFit::Later => matches!(
                denial,
                DenialKind::ExceedsMaxQuota | DenialKind::NoMatchingFlavor
            ),
            QuotaFit::TooLarge => denial != DenialKind::ExceedsMaxQuota,
            QuotaFit::Ineligible => denial != DenialKind::NoMatchingFlavor,
        },
        Cause::Oversized | Cause::UnknownDevices => true,
        _ => false,
    }
}

/// What to know before trusting a ClusterQueue's order and quota.
pub(super) fn of_queue(cluster: &Cluster, name: &Name) -> Vec<String> {
    let state = cluster.queues.cluster_queue(name);
    let mut notes = Vec::new();
    if cluster.is_partial {
        notes.push(
            "the save is partial: ClusterQueues count workloads that the files lack, so use is \
             taken from their status"
                .into(),
        );
    } else if !cluster.sees_all_workloads() {
        notes.push("other namespaces' workloads may be ahead: you may not list them".into());
    }
    let (Some(queue), true) = (&state.object, cluster.coverage.has(Kind::ClusterQueue)) else {
        return notes;
    };
    if queue.spec.queueing_strategy == QueueingStrategy::BestEffortFIFO {
        notes
            .push("jobs may start out of turn: a BestEffortFIFO queue starts whatever fits".into());
    }
    notes.extend(cluster.queues.doubt_about_order(queue).map(Into::into));
    if cluster.queues.orders_by_usage(name) {
        notes.push(
            "the order is approximate: it goes by each LocalQueue's past use, which Kueue reports \
             late"
                .into(),
        );
    } else if state
        .line
        .entries(0)
        .next()
        .is_some_and(|head| head.is_sticky())
    {
        notes.push(
            "the order is approximate: a job that preempts others is assumed to stay first".into(),
        );
    }
    if let Some(gap) = cluster.coverage.gap(Kind::ResourceFlavor) {
        notes.push(format!("flavor taints and labels are not checked: {gap}"));
    }
    let borrows = !queue.spec.cohort_name.is_empty();
    if borrows && let Some(gap) = cluster.coverage.gap(Kind::Cohort) {
        notes.push(format!(
            "a Cohort could lend more quota than is counted: {gap}"
        ));
    }
    let unread = [Kind::LimitRange, Kind::RuntimeClass].into_iter();
    let unread = unread.filter(|kind| !cluster.coverage.is_listed(*kind));
    if let Some(gap) = unread.filter_map(|kind| cluster.coverage.gap(kind)).next() {
        notes.push(format!("requests may lack their defaults: {gap}"));
    }
    notes
}
