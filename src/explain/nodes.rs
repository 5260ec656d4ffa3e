//! Whether nodes could hold a workload's pods.
//!
//! Everything said here is a count or a sum, so it names no node, taint or other pod.

mod report;

use std::sync::Arc;

use itertools::Itertools;

pub use self::report::{NodeFit, NodeVerdict, PodSetFit};
use super::words::Count;
use crate::{
    admission::{
        Cluster,
        pods::{self, PodCandidate, PodSetCandidates, UnknownPods},
    },
    model::{Coverage, Kind},
    placement::{Gang, GangVerdict, Mirror},
    queue::Entry,
};

pub(super) fn fit(cluster: &Cluster, nodes: &Mirror, entry: &Entry) -> NodeFit {
    if let Some(gap) = gap(&cluster.coverage) {
        return NodeFit::not_checked(&gap);
    }
    let pod_sets = match pods::pod_sets(cluster, nodes, entry) {
        Ok(pod_sets) => pod_sets,
        Err(why) => return NodeFit::not_checked(&unknown(&why)),
    };
    let fit_each = |set: &PodSetCandidates| {
        set.candidates
            .iter()
            .map(|candidate| pod_set_fit(nodes, set, candidate))
            .collect_vec()
    };
    let fits = pod_sets.iter().map(fit_each).collect_vec();
    // Each pod set gets its best flavor, and the workload waits for its worst pod set.
    let best_fits = pod_sets.iter().zip(&fits).filter_map(|(set, fits)| {
        let rank =
            |(candidate, fit): &(&PodCandidate, &PodSetFit)| (candidate.exceeds_quota, fit.verdict);
        Some(set.candidates.iter().zip(fits).min_by_key(rank)?.1)
    });
    let Some(worst) = best_fits.max_by_key(|fit| fit.verdict) else {
        return NodeFit::not_checked("it has no pods to place");
    };
    let (verdict, mut message) = match (pod_sets.len(), worst.verdict) {
        (1, verdict) => (verdict, worst.describe(false)),
        _ => fit_together(nodes, &pod_sets, worst),
    };
    if let Some(caveat) = caveat(&cluster.coverage) {
        message = format!("{message} ({caveat})");
    }
    NodeFit {
        verdict,
        message,
        pod_sets: fits.concat(),
    }
}

/// Why nodes cannot be checked at all.
pub(super) fn gap(coverage: &Coverage) -> Option<String> {
    let nodes = coverage.gap(Kind::Node);
    if coverage.is_listed(Kind::Pod) {
        nodes
    } else {
        nodes.or_else(|| coverage.gap(Kind::Pod))
    }
}

fn caveat(coverage: &Coverage) -> Option<String> {
    let kinds = [Kind::Node, Kind::Pod];
    let stale = kinds
        .iter()
        .filter_map(|kind| coverage.stale_since(*kind))
        .min();
    if let Some(since) = stale {
        Some(format!(
            "as of {since:.0}, since when nodes or pods could not be followed"
        ))
    } else if kinds.iter().any(|kind| coverage.skipped(*kind) > 0) {
        Some("leaving out nodes or pods that could not be decoded".into())
    } else {
        (!coverage.has(Kind::Pod)).then(|| "no pods were found, so nodes count as empty".into())
    }
}

fn pod_set_fit(nodes: &Mirror, set: &PodSetCandidates, candidate: &PodCandidate) -> PodSetFit {
    const THROUGH_DRA: &str = "its devices may come through DRA, so what nodes list proves nothing";
    let gang = nodes.gang(&candidate.profile, set.count);
    let unchecked = candidate.profile.needs.unchecked();
    let mut not_checked = unchecked.iter().map(ToString::to_string).collect_vec();
    not_checked
        .extend((set.wants_topology && candidate.topology.is_none()).then(|| "topology".into()));
    let topology_shortage = topology_shortage(nodes, set, candidate);
    let pods_with_room = topology_shortage
        .as_ref()
        .map_or(gang.placed, |shortage| gang.placed.min(shortage.now));
    let (verdict, message) = match gang.verdict {
        GangVerdict::Now if !not_checked.is_empty() => {
            let what = not_checked.join(" and ");
            (
                NodeVerdict::NotChecked,
                format!("{what} not checked; no other rule is in the way"),
            )
        }
        GangVerdict::Now => (NodeVerdict::Fits, sentence(&gang, set.count)),
        GangVerdict::Later(_) if nodes.lacks_dra_resource(&gang.fit) => {
            (NodeVerdict::NotChecked, THROUGH_DRA.into())
        }
        GangVerdict::Later(_) => (NodeVerdict::NotNow, sentence(&gang, set.count)),
        GangVerdict::Never { .. } if candidate.has_admission_check => (
            NodeVerdict::NotChecked,
            "no current node could hold it, but its admission checks may bring others".into(),
        ),
        GangVerdict::Never { .. } if candidate.uses_dra => {
            (NodeVerdict::NotChecked, THROUGH_DRA.into())
        }
        GangVerdict::Never { .. } => (NodeVerdict::Never, sentence(&gang, set.count)),
        GangVerdict::Unknown => (NodeVerdict::NotChecked, sentence(&gang, set.count)),
    };
    let (verdict, message) = match topology_shortage {
        Some(shortage) if shortage.verdict >= verdict && verdict != NodeVerdict::Never => {
            (shortage.verdict, shortage.sentence)
        }
        _ => (verdict, message),
    };
    PodSetFit {
        name: set.name.clone(),
        flavors: candidate.flavors.clone(),
        count: set.count,
        feasible_nodes: gang.fit.feasible(),
        pods_with_room,
        verdict,
        message,
        not_checked,
    }
}

/// Too little room in a topology.
pub(super) struct TopologyShortage {
    pub verdict: NodeVerdict,
    /// How many pods there is room for now.
    now: u32,
    pub sentence: String,
}

fn topology_shortage(
    nodes: &Mirror,
    set: &PodSetCandidates,
    candidate: &PodCandidate,
) -> Option<TopologyShortage> {
    let (placement, count) = (candidate.topology.as_ref()?, set.count);
    let room = candidate
        .domain_room(nodes)
        .filter(|room| room.now < count && !candidate.may_get_other_nodes())?;
    let place = match placement
        .depth
        .checked_sub(1)
        .map(|at| placement.levels[at].as_str())
    {
        None => "the topology".into(),
        Some("kubernetes.io/hostname") => "the best node".into(),
        Some(label) => format!("the best {}", label.rsplit('/').next().unwrap_or(label)),
    };
    let pods = Count(count, "pod");
    let (verdict, sentence) = match room.missing_label {
        Some(label) => (
            NodeVerdict::Never,
            format!(
                "no node has the label {label}, and Kueue uses only nodes with the label of every level"
            ),
        ),
        None if room.when_idle < count => (
            NodeVerdict::Never,
            format!(
                "{place} has room for {} of {pods} even when idle",
                room.when_idle
            ),
        ),
        None => (
            NodeVerdict::NotNow,
            format!("{place} has room for {} of {pods}", room.now),
        ),
    };
    Some(TopologyShortage {
        verdict,
        now: room.now,
        sentence,
    })
}

/// The figures for the pod set that is worst off in the topology, if each of its flavors has one
/// and lacks room.
pub(super) fn lack_of_topology(
    cluster: &Cluster,
    nodes: &Mirror,
    entry: &Entry,
) -> Option<TopologyShortage> {
    if cluster.queues.topologies.is_empty() || gap(&cluster.coverage).is_some() {
        return None;
    }
    let sets = pods::pod_sets(cluster, nodes, entry).ok()?;
    let shortages = sets.iter().filter_map(|set| {
        let shortages: Option<Vec<_>> = set
            .usable()
            .into_iter()
            .map(|candidate| topology_shortage(nodes, set, candidate))
            .collect();
        shortages?
            .into_iter()
            .min_by_key(|shortage| shortage.verdict)
    });
    shortages.max_by_key(|shortage| shortage.verdict)
}

/// Pod sets take each other's room, and one may need to be near another.
fn fit_together(
    nodes: &Mirror,
    pod_sets: &[PodSetCandidates],
    worst: &PodSetFit,
) -> (NodeVerdict, String) {
    let candidates = || pod_sets.iter().flat_map(|set| &set.candidates);
    let together = || {
        let gangs = pod_sets
            .iter()
            .map(|set| {
                (
                    set.count,
                    set.usable()
                        .iter()
                        .map(|candidate| Arc::clone(&candidate.profile))
                        .collect(),
                )
            })
            .collect_vec();
        nodes.fit_together(&gangs)
    };
    let is_checked = |candidate: &PodCandidate| candidate.profile.needs.unchecked().is_empty();
    let may_help_each_other = candidates().any(|candidate| candidate.profile.needs.has_pod_rules())
        && candidates().all(is_checked)
        && !pod_sets.iter().any(|set| set.wants_topology);
    let fits = || {
        (
            NodeVerdict::Fits,
            "nodes have room for all its pods now".to_owned(),
        )
    };
    match worst.verdict {
        NodeVerdict::Fits | NodeVerdict::NotChecked if !together() => (
            NodeVerdict::NotNow,
            "each pod set has room alone, but none was found for all together".into(),
        ),
        NodeVerdict::Fits => fits(),
        NodeVerdict::NotNow if may_help_each_other && together() => fits(),
        verdict => (verdict, worst.describe(true)),
    }
}

fn unknown(why: &UnknownPods) -> String {
    match why {
        UnknownPods::Oversized => "its pod templates were too large to read".into(),
        UnknownPods::NoFlavors => "it has no flavors to choose from".into(),
        UnknownPods::NoEligibleFlavor { pod_set } => {
            format!("no flavor is eligible for pod set {pod_set}")
        }
        UnknownPods::MissingFlavor(name) => format!("ResourceFlavor {name} was not found"),
    }
}

/// What was found for `count` equal pods.
pub(super) fn sentence(gang: &Gang, count: u32) -> String {
    let reasons = |fit: &crate::placement::PodFit| fit.to_string().trim_end_matches('.').to_owned();
    match &gang.verdict {
        GangVerdict::Now => {
            let nodes = format!(
                "{} of {}",
                gang.fit.feasible(),
                Count(gang.fit.total(), "node")
            );
            match count {
                1 => format!("{nodes} could take its pod now"),
                _ => format!("all {count} pods have room now, and {nodes} could take one"),
            }
        }
        GangVerdict::Later(fragmentation) => {
            let room = match gang.placed {
                0 => reasons(&gang.fit),
                placed => format!("there is room for {placed} of {count} pods"),
            };
            match fragmentation {
                Some(fragmentation) => {
                    format!("not until something finishes: {fragmentation}; {room}")
                }
                None if gang.fit.awaits_neighbour() => {
                    format!("not until a pod that it must be near runs: {room}")
                }
                None => format!("not until something finishes: {room}"),
            }
        }
        GangVerdict::Never { fit, placed: 0 } => {
            format!(
                "no current node could ever hold it; even when idle, {}",
                reasons(fit)
            )
        }
        GangVerdict::Never { placed, .. } => {
            format!("the current nodes could never hold all {count} pods, only {placed} when idle")
        }
        GangVerdict::Unknown => {
            format!("not checked: {count} pods with such rules take too long to place")
        }
    }
}
