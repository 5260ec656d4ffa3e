//! The pods that a workload would have, in each flavor that it may get.

use std::sync::Arc;

use itertools::Itertools;

use super::{Cluster, QuotaRequest};
use crate::{
    model::{self, Gate, Health, Kind, Labels, Name, Reservation, Workload, pod::PodProfile},
    placement::{DomainRoom, Mirror, job_label},
    queue::{Entry, Snapshot},
};

/// The label by which Kueue names a pod's pod set.
const POD_SET_LABEL: &str = "kueue.x-k8s.io/podset";
/// Flavors combine across resource groups. Kueue allows this many in one group.
const MAX_CANDIDATES: usize = 64;

pub struct PodSetCandidates {
    pub name: Name,
    pub count: u32,
    pub wants_topology: bool,
    pub candidates: Vec<PodCandidate>,
}

/// A pod set's pod in one choice of flavors.
pub struct PodCandidate {
    pub flavors: Vec<Name>,
    pub profile: Arc<PodProfile>,
    /// Whether its queue could never grant it these flavors.
    pub exceeds_quota: bool,
    /// Whether it must pass an admission check there, which may bring nodes or another cluster.
    pub has_admission_check: bool,
    /// Whether it gets devices through DRA, which nodes do not list.
    pub uses_dra: bool,
    /// Present if Kueue places it by a Topology that we have read.
    pub topology: Option<TopologyConstraint>,
}

/// Where in a topology a pod set must fit.
pub struct TopologyConstraint {
    pub levels: Vec<Name>,
    /// How many of the levels its pods must share: none, unless it requires one.
    pub depth: usize,
}

impl PodCandidate {
    /// Whether it may run on nodes or devices that we cannot see, so that a lack of room proves
    /// nothing.
    pub fn may_get_other_nodes(&self) -> bool {
        self.has_admission_check || self.uses_dra
    }

    /// Absent unless it is placed by topology.
    pub fn domain_room(&self, nodes: &Mirror) -> Option<DomainRoom> {
        let TopologyConstraint { levels, depth } = self.topology.as_ref()?;
        Some(nodes.domain_room(&self.profile, levels, *depth))
    }
}

impl PodSetCandidates {
    /// The candidates that quota allows, or all of them if it allows none.
    pub fn usable(&self) -> Vec<&PodCandidate> {
        self.candidates
            .iter()
            .min_set_by_key(|candidate| candidate.exceeds_quota)
    }
}

/// Why a workload's pods cannot be known.
pub enum UnknownPods {
    Oversized,
    NoFlavors,
    NoEligibleFlavor { pod_set: Name },
    MissingFlavor(Name),
}

/// The pods that still need nodes.
pub fn pod_sets(
    cluster: &Cluster,
    nodes: &Mirror,
    entry: &Entry,
) -> Result<Vec<PodSetCandidates>, UnknownPods> {
    let workload = &entry.workload;
    let held = workload.held_quota();
    if let Some(held) = held.filter(|held| held.admitted.is_some()) {
        return Ok(waiting_pod_sets(cluster, nodes, workload, held));
    }
    if workload.shape.is_oversized {
        return Err(UnknownPods::Oversized);
    }
    let request = if held.is_some() {
        None
    } else {
        cluster.request(entry)
    };
    let has_flavors = request
        .as_ref()
        .is_some_and(|(_, request)| request.groups().next().is_some());
    if held.is_none() && !has_flavors && entry.demand.total.iter().any(|(_, n)| n > 0) {
        return Err(UnknownPods::NoFlavors);
    }
    let queue = cluster.queues.cluster_queue_of(entry);
    let queue = queue.and_then(|name| cluster.queues.cluster_queue(name).object.as_ref());
    let has_check = |flavor: &Name| {
        queue.is_some_and(|queue| queue.spec.admission_checks(flavor).next().is_some())
    };
    let pod_set = |set: &model::PodSet| {
        let choices = match (held, &request) {
            (Some(held), _) => vec![(held_flavors(held, &set.name), false)],
            (None, Some((tree, request))) => flavor_choices(cluster, *tree, request, &set.name),
            (None, None) => vec![(Vec::new(), false)],
        };
        if choices.is_empty() {
            let pod_set = set.name.clone();
            return Err(UnknownPods::NoEligibleFlavor { pod_set });
        }
        let candidates = choices.into_iter().map(|(flavors, exceeds_quota)| {
            let profile = profile(&cluster.queues, workload, set, &flavors)?;
            Ok(PodCandidate {
                uses_dra: uses_dra(cluster, nodes, &profile)
                    || is_renamed(&cluster.queues, set, &profile),
                topology: placement(&cluster.queues, set, &flavors),
                profile,
                has_admission_check: flavors.iter().any(has_check),
                flavors,
                exceeds_quota,
            })
        });
        Ok(PodSetCandidates {
            name: set.name.clone(),
            count: set.count,
            wants_topology: set.wants_topology,
            candidates: candidates.collect::<Result<_, _>>()?,
        })
    };
    let sets = workload.shape.pod_sets.iter();
    sets.filter(|set| set.count > 0).map(pod_set).collect()
}

/// An admitted workload's pods exist, and some may hold their room already.
fn waiting_pod_sets(
    cluster: &Cluster,
    nodes: &Mirror,
    workload: &Workload,
    held: &Reservation,
) -> Vec<PodSetCandidates> {
    let only = workload.shape.pod_sets.iter().exactly_one().ok();
    let only = only.map(|set| &set.name);
    let pods = nodes.waiting_pods_of(workload).into_iter();
    let groups = pods.into_group_map_by(|pod| {
        let name = pod.meta.labels.get(POD_SET_LABEL).or(only);
        (
            name.cloned().unwrap_or_else(|| "unknown".into()),
            &pod.profile.needs,
        )
    });
    let groups = groups
        .into_iter()
        .sorted_by_key(|(_, pods)| &pods[0].meta.name);
    let pod_set = |((name, _), pods): (_, Vec<&Arc<model::pod::Pod>>)| PodSetCandidates {
        count: pods.len() as u32,
        wants_topology: false,
        candidates: vec![PodCandidate {
            flavors: held_flavors(held, &name),
            profile: Arc::clone(&pods[0].profile),
            exceeds_quota: false,
            has_admission_check: false,
            uses_dra: uses_dra(cluster, nodes, &pods[0].profile),
            topology: None,
        }],
        name,
    };
    groups.map(pod_set).collect()
}

/// The pod that a template becomes, once Kueue and the API server have added to it.
fn profile(
    queues: &Snapshot,
    workload: &Workload,
    set: &model::PodSet,
    flavors: &[Name],
) -> Result<Arc<PodProfile>, UnknownPods> {
    let namespace = &workload.meta.namespace;
    let mut spec = queues.with_defaults(namespace, &set.spec);
    // Kueue's defaults for a whole pod are not the API server's.
    spec.resources.clone_from(&set.spec.resources);
    let mut additions = Vec::new();
    for name in flavors {
        let flavor = queues.flavors.get(name);
        let flavor = flavor.ok_or_else(|| UnknownPods::MissingFlavor(name.clone()))?;
        additions.push((&flavor.spec.node_labels, &flavor.spec.tolerations));
    }
    let class = set.spec.runtime_class_name.as_ref();
    if let Some(class) = class.and_then(|name| queues.runtime_classes.get(name)) {
        additions.push((
            &class.scheduling.node_selector,
            &class.scheduling.tolerations,
        ));
    }
    for (selector, tolerations) in additions {
        spec.node_selector = merged(&spec.node_selector, selector.iter().cloned());
        spec.tolerations.extend_from_slice(tolerations);
    }
    // A pod's rules often select its own job's pods by labels that are added later.
    let job = job_label(workload).map(|(key, name)| (key.into(), name.clone()));
    let added = job
        .into_iter()
        .chain([(POD_SET_LABEL.into(), set.name.clone())]);
    Ok(PodProfile::new(
        namespace.clone(),
        merged(&set.labels, added),
        spec,
    ))
}

fn uses_dra(cluster: &Cluster, nodes: &Mirror, profile: &PodProfile) -> bool {
    let coverage = &cluster.coverage;
    let are_classes_unknown = !coverage.is_listed(Kind::DeviceClass)
        && matches!(
            coverage.health(Kind::DeviceClass),
            Some(Health::Forbidden(_) | Health::Broken(_))
        );
    let may_be_backed = |resource: &Name| {
        nodes.is_dra_resource(resource)
            || (are_classes_unknown && resource.contains('/') && !nodes.any_node_lists(resource))
    };
    let mut requests = profile.needs.requests.iter();
    !profile.needs.spec.resource_claims.is_empty() || requests.any(|(name, _)| may_be_backed(name))
}

/// Whether Kueue counts a device under another name. Files without DeviceClasses show DRA only so.
fn is_renamed(queues: &Snapshot, set: &model::PodSet, profile: &PodProfile) -> bool {
    let Some(recorded) = &set.recorded_requests else {
        return false;
    };
    let mut requests = profile.needs.requests.iter();
    !queues.config.resources.device_class_mappings.is_empty()
        && requests.any(|(name, _)| name.contains('/') && recorded.get(name).is_none())
}

fn placement(
    queues: &Snapshot,
    set: &model::PodSet,
    flavors: &[Name],
) -> Option<TopologyConstraint> {
    if !queues.config.enabled(Gate::TopologyAwareScheduling) {
        return None;
    }
    let name = flavors
        .iter()
        .find_map(|name| queues.flavors.get(name)?.spec.topology_name.as_ref())?;
    let levels = queues.topologies.get(name)?.levels().cloned().collect_vec();
    let required = set
        .topology_level
        .as_ref()
        .filter(|level| level.is_required);
    let at = required.and_then(|level| levels.iter().position(|label| *label == level.label));
    Some(TopologyConstraint {
        depth: at.map_or(0, |at| at + 1),
        levels,
    })
}

fn merged(labels: &Labels, more: impl Iterator<Item = (Name, Name)>) -> Labels {
    labels.iter().cloned().chain(more).collect()
}

fn held_flavors(held: &Reservation, pod_set: &Name) -> Vec<Name> {
    let charges = held
        .charges
        .iter()
        .filter(|charge| charge.pod_set == *pod_set);
    charges
        .map(|charge| charge.flavor.clone())
        .unique()
        .collect()
}

/// Each way to give a pod set one eligible flavor from each resource group that it uses, with
/// whether that exceeds what its queue could ever grant.
fn flavor_choices(
    cluster: &Cluster,
    tree: usize,
    request: &QuotaRequest,
    pod_set: &Name,
) -> Vec<(Vec<Name>, bool)> {
    let ledger = cluster.ledger(tree);
    let turns = request
        .pod_set_groups
        .iter()
        .filter(|pod_set_group| pod_set_group.pod_sets.contains(pod_set));
    let eligible = turns
        .flat_map(|pod_set_group| &pod_set_group.groups)
        .map(|group| {
            let flavors = group
                .flavors
                .iter()
                .filter(|flavor| flavor.mismatch.is_none());
            flavors.map(move |flavor| {
                let mut needs = group.needs(flavor, request.min_counts(), &[]);
                (
                    &flavor.name,
                    needs.any(|(account, amount)| amount > ledger.ceiling(account)),
                )
            })
        });
    let choices = eligible.multi_cartesian_product().map(|choice| {
        let flavors = choice.iter().map(|(name, _)| (*name).clone()).collect();
        (
            flavors,
            choice.iter().any(|(_, exceeds_quota)| *exceeds_quota),
        )
    });
    choices.take(MAX_CANDIDATES).collect()
}
