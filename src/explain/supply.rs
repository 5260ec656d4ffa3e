//! Where Kueue's count of a flavor and its nodes differ.

use itertools::Itertools;

use super::{Subject, cause::Cause, nodes, pods::Stuck, words};
use crate::{
    admission::pods,
    model::{Amount, Kind, Labels, Name},
    placement::Mirror,
};

/// Why nodes have no room for a workload that has quota, as a sentence and a remedy.
pub(super) struct SupplyMismatch {
    pub sentence: String,
    pub remedy: &'static str,
}

/// Judged by the main resource of the first pod set and flavor in which there is one.
pub(super) fn mismatch(subject: &Subject<'_>, nodes: &Mirror) -> Option<SupplyMismatch> {
    let cluster = subject.cluster;
    let lacks_room = matches!(
        subject.cause,
        Cause::Topology {
            is_permanent: false,
            ..
        } | Cause::Pods(Stuck::Unschedulable { .. })
    );
    if !lacks_room
        || !cluster.sees_all_workloads()
        || !cluster.coverage.has(Kind::Pod)
        || nodes::gap(&cluster.coverage).is_some()
    {
        return None;
    }
    let sets = pods::pod_sets(cluster, nodes, subject.entry).ok()?;
    let candidates = sets.iter().filter_map(|set| set.usable().first().copied());
    candidates
        .filter(|candidate| !candidate.uses_dra)
        .find_map(|candidate| {
            let requests = candidate.profile.needs.requests.iter();
            let (resource, each) = requests
                .filter(|(name, _)| *name != "pods")
                .min_by_key(|(name, _)| words::prominence(name))?;
            let flavor = candidate.flavors.iter().exactly_one().ok()?;
            compare(subject, nodes, flavor, resource, each)
        })
}

fn compare(
    subject: &Subject<'_>,
    nodes: &Mirror,
    flavor: &Name,
    resource: &Name,
    each: i64,
) -> Option<SupplyMismatch> {
    let queues = &subject.cluster.queues;
    let labels_of = |flavor: &Name| {
        queues
            .flavors
            .get(flavor)
            .map(|flavor| &flavor.spec.node_labels)
    };
    let labels = labels_of(flavor)?;
    let (mut allocatable, mut used) = (0_i128, 0_i128);
    for (node, requested) in nodes.nodes() {
        if labels
            .iter()
            .all(|(key, value)| node.meta.labels.get(key) == Some(value))
        {
            allocatable += i128::from(node.allocatable.get(resource).unwrap_or(0));
            used += i128::from(requested.get(resource).unwrap_or(0));
        }
    }
    let may_share_nodes = |other: &Labels| {
        labels
            .iter()
            .all(|(key, value)| other.get(key).is_none_or(|theirs| theirs == value))
    };
    let (mut in_flavor, mut on_these_nodes) = (0, 0);
    for ((other, name), amount) in queues
        .cluster_queues
        .values()
        .flat_map(|state| &state.reserved)
    {
        if name == resource && labels_of(other).is_none_or(may_share_nodes) {
            on_these_nodes += amount;
            in_flavor += if other == flavor { *amount } else { 0 };
        }
    }
    let amount = |amount: i128| Amount(resource, amount.try_into().unwrap_or(i64::MAX));
    if allocatable > 0 && in_flavor > allocatable {
        return Some(SupplyMismatch {
            sentence: format!(
                "Kueue has admitted {} {resource} in flavor {flavor}, whose nodes have only {}",
                amount(in_flavor),
                amount(allocatable)
            ),
            remedy: "bring the quotas in line with the nodes",
        });
    }
    (used - on_these_nodes >= each.into()).then(|| SupplyMismatch {
        sentence: format!(
            "pods without quota hold at least {} {resource} on the nodes of flavor {flavor}, and Kueue cannot preempt them",
            amount(used - on_these_nodes)
        ),
        remedy: "look at the pods that run there without quota",
    })
}
