//! What keeps an admitted workload's pods from running.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    nodes,
    words::{self, Count},
};
use crate::{
    admission::Cluster,
    model::{Gate, Key, Kind, Name, PodSpec, Workload, pod::Pod},
    placement::{Mirror, is_traceable},
};

pub(super) enum Pods<'a> {
    Running,
    /// They were not read, cannot be told from others, or may be in another cluster.
    Unknown,
    Stuck(Stuck<'a>),
}

#[derive(Clone, Copy)]
pub(super) enum Stuck<'a> {
    Unschedulable {
        count: usize,
        first: &'a Pod,
    },
    /// The kubelet cannot start their containers, or they keep failing.
    Failing {
        count: usize,
        reason: &'a Name,
    },
    Gated {
        count: usize,
        gate: &'a Name,
    },
    Starting(usize),
    Missing,
}

/// The workload must be admitted.
pub(super) fn of<'a>(cluster: &Cluster, nodes: &'a Mirror, workload: &Workload) -> Pods<'a> {
    let pods = nodes.unstarted_pods_of(workload);
    if let Some(stuck) = unschedulable(cluster, nodes, &pods) {
        return Pods::Stuck(stuck);
    }
    let has_running = nodes.has_running_pod(workload);
    let failures = pods
        .iter()
        .filter_map(|pod| pod.waiting.as_ref())
        .filter(|reason| {
            match reason.as_str() {
                "Pending" | "ContainerCreating" | "PodInitializing" => false,
                // One that has crashed did start, and its job goes on.
                "CrashLoopBackOff" => !has_running,
                _ => true,
            }
        });
    if let Some(reason) = failures.clone().next() {
        let count = failures.count();
        return Pods::Stuck(Stuck::Failing { count, reason });
    }
    let status = workload.status();
    if has_running || status.pods_ready || nodes.has_just_lost_pod(workload, cluster.now) {
        return Pods::Running;
    }
    let gates = pods
        .iter()
        .filter_map(|pod| pod.gate.as_ref())
        .collect_vec();
    let gated = gates.len();
    if gated < pods.len() {
        return Pods::Stuck(Stuck::Starting(pods.len() - gated));
    }
    // MultiKueue leaves a job here without pods, or with gated ones.
    if status.has_checks {
        Pods::Unknown
    } else if let Some(gate) = gates.first() {
        Pods::Stuck(Stuck::Gated { count: gated, gate })
    } else if would_see_pods(cluster, nodes, workload) {
        Pods::Stuck(Stuck::Missing)
    } else {
        Pods::Unknown
    }
}

fn unschedulable<'a>(
    cluster: &Cluster,
    nodes: &Mirror,
    pods: &[&'a Arc<Pod>],
) -> Option<Stuck<'a>> {
    let pods = pods.iter().filter(|pod| pod.awaits_node());
    // Pods that no scheduler has looked at are judged by the first of each shape.
    let unseen = pods.clone().filter(|pod| pod.unscheduled.is_none());
    let misfits = unseen
        .unique_by(|pod| &pod.profile.needs)
        .filter(|pod| {
            nodes::gap(&cluster.coverage).is_none() && nodes.gang(&pod.profile, 1).placed == 0
        })
        .map(|pod| &pod.profile.needs)
        .collect_vec();
    let mut stuck = pods.filter(|pod| match &pod.unscheduled {
        Some(unscheduled) => unscheduled.reason == "Unschedulable",
        None => misfits.contains(&&pod.profile.needs),
    });
    let first = stuck.next()?;
    Some(Stuck::Unschedulable {
        count: 1 + stuck.count(),
        first,
    })
}

/// Whether we would have seen its pods, so that seeing none means that it has none.
fn would_see_pods(cluster: &Cluster, nodes: &Mirror, workload: &Workload) -> bool {
    let (coverage, queues) = (&cluster.coverage, &cluster.queues);
    let Some(owner) = workload.owner() else {
        return false;
    };
    let were_read = if coverage.has(Kind::Pod) {
        coverage.stale_since(Kind::Pod).is_none() && coverage.skipped(Kind::Pod) == 0
    } else {
        // Files with nodes and no pods: where more than one job should run, pods were left out.
        let holders = queues
            .cluster_queues
            .values()
            .flat_map(|state| state.holders.keys());
        coverage.is_saved && coverage.has(Kind::Node) && holders.take(2).count() == 1
    };
    let job = Key {
        namespace: workload.meta.namespace.clone(),
        name: owner.name.clone(),
    };
    let is_annotated = queues.config.enabled(Gate::TopologyAwareScheduling);
    let wants_pods = workload.shape.pod_sets.iter().any(|set| set.count > 0);
    were_read
        && wants_pods
        && (is_traceable(workload) || (is_annotated && !nodes.has_pod_named_after(&job)))
}

impl Stuck<'_> {
    pub fn sentence(self, cluster: &Cluster, nodes: &Mirror, workload: &Workload) -> String {
        let pods = |count| Count(count, "pod");
        let state = match self {
            Self::Unschedulable { count, first } => {
                let why = why_unschedulable(cluster, nodes, workload, first);
                return format!(
                    "it is admitted, but {} cannot be scheduled: {why}",
                    pods(count)
                );
            }
            Self::Failing { count, reason } => {
                let what = match reason.as_str() {
                    "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName"
                    | "ErrImageNeverPull" => "cannot pull an image",
                    "CrashLoopBackOff" => "cannot keep a container running",
                    _ => "cannot start a container",
                };
                format!("{} {what} ({reason})", pods(count))
            }
            Self::Gated { count, gate } => {
                format!("the scheduling gate {gate} holds {}", pods(count))
            }
            Self::Starting(count) => format!("none of its pods runs yet ({count} starting)"),
            Self::Missing if cluster.coverage.has(Kind::Pod) => "it has no pods".into(),
            Self::Missing => {
                "it has no pods in the files, which hold nodes and no pod at all".into()
            }
        };
        let size = workload
            .held_quota()
            .and_then(|held| words::headline(&held.total()));
        match size.zip(words::elapsed(workload.admitted_at(), cluster.now)) {
            Some((size, time)) => {
                format!("it is admitted and has held {size} for {time}, but {state}")
            }
            None => format!("it is admitted, but {state}"),
        }
    }
}

/// The scheduler's own message is not quoted, since some versions name taints in it.
fn why_unschedulable(cluster: &Cluster, nodes: &Mirror, workload: &Workload, pod: &Pod) -> String {
    if let Some(problem) = volume_problem(pod) {
        return problem;
    }
    if let Some(gap) = nodes::gap(&cluster.coverage) {
        return format!("nodes were not checked: {gap}");
    }
    let gang = nodes.gang(&pod.profile, 1);
    if gang.placed > 0 || !pod.profile.needs.spec.resource_claims.is_empty() {
        return "the scheduler has found no node, for a reason that the pods' events give".into();
    }
    let sentence = nodes::sentence(&gang, 1);
    if is_pinned(cluster, workload, pod) {
        return format!("Kueue pinned it to a node of the topology that has no room; {sentence}");
    }
    sentence
}

/// What the scheduler has said of the pod's volumes, which we do not check.
pub(super) fn volume_problem(pod: &Pod) -> Option<String> {
    let message = &pod.unscheduled.as_ref()?.message;
    let is_missing = |claim: &&Name| message.contains(&format!("\"{claim}\" not found"));
    if let Some(claim) = pod
        .claims
        .iter()
        .map(|volume| &volume.claim)
        .find(is_missing)
    {
        return Some(format!("PersistentVolumeClaim {claim} does not exist"));
    }
    let problems = [
        (
            "unbound immediate PersistentVolumeClaims",
            "a PersistentVolumeClaim is not bound to a volume",
        ),
        (
            "volume node affinity conflict",
            "its volumes can be used only from other nodes",
        ),
        (
            "PersistentVolume's node affinity",
            "its volumes can be used only from other nodes",
        ),
        (
            "available persistent volumes to bind",
            "no volume can be bound on the nodes that have room",
        ),
        (
            "exceed max volume count",
            "the nodes that have room can attach no more volumes",
        ),
    ];
    let (_, problem) = problems
        .iter()
        .find(|(phrase, _)| message.contains(phrase))?;
    Some((*problem).into())
}

/// Whether topology-aware scheduling chose its node.
pub(super) fn is_pinned(cluster: &Cluster, workload: &Workload, pod: &Pod) -> bool {
    let mut charges = workload
        .held_quota()
        .into_iter()
        .flat_map(|held| &held.charges);
    let has_topology = |flavor: &Name| {
        let flavor = cluster.queues.flavors.get(flavor);
        flavor.is_some_and(|flavor| flavor.spec.topology_name.is_some())
    };
    let names_a_node = |spec: &PodSpec| spec.node_selector.get("kubernetes.io/hostname").is_some();
    charges.any(|charge| has_topology(&charge.flavor))
        && names_a_node(&pod.profile.needs.spec)
        && !workload
            .shape
            .pod_sets
            .iter()
            .any(|set| names_a_node(&set.spec))
}
