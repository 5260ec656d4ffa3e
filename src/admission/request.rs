//! A workload's demand matched to one ClusterQueue's resource groups and flavors. Nothing here
//! depends on how much quota is in use, so it is cached.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use dashmap::DashMap;
use itertools::Itertools;

use super::{AccountId, CohortTree, NodeId, Usage};
use crate::{
    model::{Gate, LimitRange, Name, Reservation, ResourceGroup, Rule},
    queue::{Demand, DemandId, Entry, PodSetDemand, Snapshot},
};

/// Some megabytes, since a request grows only with its queue's spec and Kueue's limit on pod sets.
const MAX_CACHED_REQUESTS: usize = 8192;

pub struct QuotaRequest {
    pub queue: NodeId,
    pub pod_set_groups: Vec<PodSetGroup>,
    /// Each pod set's full and least count, if partial admission may choose between them.
    pub(super) counts: Option<[Vec<u32>; 2]>,
    /// Whether a failed attempt can leave a scan of flavors unfinished.
    pub(super) may_resume: bool,
    pub(super) can_ever_fit: OnceLock<bool>,
}

/// A pod set, or a group of them that must get the same flavors.
pub struct PodSetGroup {
    pub pod_sets: Vec<Name>,
    pub groups: Vec<ResourceGroupRequest>,
    /// A requested resource for which the queue has no quota at all.
    pub uncovered: Option<Name>,
    /// Whether exactly one of its flavors must have a topology.
    pub(super) needs_topology: bool,
}

/// What a pod set group needs of one resource group, all of which must come from one flavor.
pub struct ResourceGroupRequest {
    pub resources: Vec<ResourceRequest>,
    pub flavors: Vec<FlavorCandidate>,
}

pub struct ResourceRequest {
    pub name: Name,
    total: i64,
    /// What each pod of a pod set asks for, by the pod set's index.
    per_pod: Vec<(usize, i64)>,
}

pub struct FlavorCandidate {
    pub name: Name,
    pub mismatch: Option<FlavorMismatch>,
    /// One for each of the group's resources.
    pub accounts: Vec<AccountId>,
    pub(super) has_topology: bool,
}

/// Why some pods may not use a flavor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlavorMismatch {
    Taint,
    NodeLabels,
    NeedsTopology,
    OnlyTopology,
    NoSuchLevel,
    OtherThanSlice,
    OtherThanVariant,
}

#[derive(Default)]
pub(super) struct RequestCache {
    requests: DashMap<(Name, DemandId), Arc<QuotaRequest>, foldhash::fast::RandomState>,
    inserts: AtomicUsize,
}

impl CohortTree {
    /// What a workload asks of one of this tree's queues.
    pub fn request(&self, queues: &Snapshot, queue: NodeId, entry: &Entry) -> Arc<QuotaRequest> {
        let mut builder = RequestBuilder {
            tree: self,
            queue,
            demand: &entry.demand,
            replaced: None,
        };
        if let Some(name) = &entry.workload.status().replaces {
            let slice = queues.workload(&entry.workload.meta.namespace, name);
            builder.replaced = slice.and_then(|slice| slice.workload.held_quota());
            return Arc::new(builder.request());
        }
        let RequestCache { requests, inserts } = &*self.requests;
        let key = (self.name(queue).clone(), entry.demand.id);
        if let Some(request) = requests.get(&key) {
            return Arc::clone(&request);
        }
        if inserts.fetch_add(1, Relaxed) % MAX_CACHED_REQUESTS == 0 {
            requests.clear();
        }
        let request = Arc::new(builder.request());
        requests.insert(key, Arc::clone(&request));
        request
    }
}

impl QuotaRequest {
    pub fn groups(&self) -> impl Iterator<Item = &ResourceGroupRequest> {
        self.pod_set_groups
            .iter()
            .flat_map(|pod_set_group| &pod_set_group.groups)
    }

    /// The fewest pods of each pod set that it could start with, if that is fewer than all.
    pub fn min_counts(&self) -> Option<&[u32]> {
        self.counts.as_ref().map(|[_, least]| least.as_slice())
    }

    /// How much of its scarcest resource some quota would cover, in the flavors that it may use.
    pub(super) fn share_of(&self, tree: &CohortTree, usage: &Usage) -> f64 {
        // Devices sort last, and run out first.
        let resources = self.groups().flat_map(|group| {
            group
                .resources
                .iter()
                .map(move |resource| (group, resource))
        });
        let Some((group, resource)) =
            resources.max_by_key(|(_, resource)| (resource.name.contains('/'), resource.total))
        else {
            return 1.0;
        };
        let useful = usage.iter().filter(|(account, _)| {
            let (flavor, name) = tree.names(*account);
            let mut eligible = group
                .flavors
                .iter()
                .filter(|flavor| flavor.mismatch.is_none());
            *name == resource.name && eligible.any(|candidate| candidate.name == *flavor)
        });
        useful.map(|(_, amount)| *amount as f64).sum::<f64>() / resource.total.max(1) as f64
    }

    /// Whether some resource group `lacks` something in every flavor, even for the fewest pods.
    pub(super) fn is_short(&self, mut lacks: impl FnMut(AccountId, i64) -> bool) -> bool {
        let counts = self.min_counts();
        self.groups().any(|group| {
            let mut eligible = group
                .flavors
                .iter()
                .filter(|flavor| flavor.mismatch.is_none());
            eligible.all(|flavor| {
                // Devices sort last, and run out first.
                let mut needs = group.resources.iter().zip(&flavor.accounts).rev();
                needs.any(|(resource, account)| lacks(*account, resource.amount(counts)))
            })
        })
    }
}

impl ResourceRequest {
    /// For these counts of pods, or else for all.
    pub fn amount(&self, counts: Option<&[u32]>) -> i64 {
        let Some(counts) = counts else {
            return self.total;
        };
        let parts = self.per_pod.iter();
        parts.fold(0, |total, &(set, each)| {
            total.saturating_add(each.saturating_mul(counts[set].into()))
        })
    }
}

struct RequestBuilder<'a> {
    tree: &'a CohortTree,
    queue: NodeId,
    demand: &'a Demand,
    /// The quota of the workload slice that this one grows: only the increase is needed.
    replaced: Option<&'a Reservation>,
}

/// Pod sets with their indexes.
type IndexedPodSets<'a> = [(usize, &'a PodSetDemand)];

impl RequestBuilder<'_> {
    fn request(&self) -> QuotaRequest {
        let sets = &self.demand.pod_sets;
        // Pod sets that name the same group are assigned together, at the first one's place.
        let identity = |set: &PodSetDemand| set.group.clone().ok_or_else(|| set.name.clone());
        let pod_set_groups = sets.iter().map(identity).unique().map(|wanted| {
            let members = sets
                .iter()
                .enumerate()
                .filter(|(_, set)| identity(set) == wanted);
            self.pod_set_group(&members.collect_vec())
        });
        let pod_set_groups = pod_set_groups.collect_vec();

        let full = sets.iter().map(|set| set.count).collect_vec();
        let least = sets
            .iter()
            .map(|set| set.min_count.unwrap_or(u32::MAX).min(set.count));
        let least = least.collect_vec();
        let may_shrink = least != full && self.tree.config.enabled(Gate::PartialAdmission);

        let groups = || {
            pod_set_groups
                .iter()
                .flat_map(|pod_set_group| &pod_set_group.groups)
        };
        let is_one_scan = pod_set_groups.len() == 1 && groups().count() == 1;
        QuotaRequest {
            queue: self.queue,
            counts: may_shrink.then_some([full, least]),
            may_resume: !is_one_scan && groups().any(|group| group.flavors.len() > 1),
            can_ever_fit: OnceLock::new(),
            pod_set_groups,
        }
    }

    fn pod_set_group(&self, sets: &IndexedPodSets<'_>) -> PodSetGroup {
        let (config, spec) = (&self.tree.config, self.tree.spec(self.queue));
        let needs_quota = |amount| amount > 0 || !config.follows(Rule::ZeroRequestsNeedNoQuota);
        let mut requests = sets.iter().flat_map(|(_, set)| set.requests.iter());
        let uncovered = if config.ignores_undeclared_resources() {
            None
        } else {
            requests.find(|(resource, amount)| !spec.covers(resource) && needs_quota(*amount))
        };
        let groups = spec.resource_groups.iter();
        PodSetGroup {
            pod_sets: sets.iter().map(|(_, set)| set.name.clone()).collect(),
            groups: groups.filter_map(|group| self.group(sets, group)).collect(),
            uncovered: uncovered.map(|(resource, _)| resource.clone()),
            needs_topology: sets
                .iter()
                .any(|(_, set)| set.count > 0 && self.uses_topology(set)),
        }
    }

    /// Absent if the pod sets ask for none of the group's resources.
    fn group(
        &self,
        sets: &IndexedPodSets<'_>,
        group: &ResourceGroup,
    ) -> Option<ResourceGroupRequest> {
        let names = group.covered_resources.iter().sorted();
        let resources = names
            .filter_map(|name| self.resource(sets, name))
            .collect_vec();
        if resources.is_empty() {
            return None;
        }
        let candidate = |name: &Name| {
            let accounts = resources
                .iter()
                .map(|resource| self.tree.account(self.queue, name, &resource.name));
            Some(FlavorCandidate {
                name: name.clone(),
                mismatch: self.mismatch(sets, group, name),
                accounts: accounts.collect::<Option<_>>()?,
                has_topology: self.has_topology(name),
            })
        };
        let flavors = group
            .flavors
            .iter()
            .filter_map(|flavor| candidate(&flavor.name));
        Some(ResourceGroupRequest {
            flavors: flavors.collect(),
            resources,
        })
    }

    /// Absent if no pod set asks for it, even with an amount of zero.
    fn resource(&self, sets: &IndexedPodSets<'_>, name: &Name) -> Option<ResourceRequest> {
        let (mut total, mut per_pod) = (0_i64, Vec::new());
        for &(index, set) in sets {
            let count = i64::from(set.count);
            let asked = if name == "pods" {
                Some(count)
            } else {
                set.requests.get(name)
            };
            if let Some(amount) = asked {
                total = total.saturating_add(amount);
                per_pod.push((index, amount / count.max(1)));
            }
        }
        let held = self.held(sets).filter(|(_, resource, _)| *resource == name);
        let total = held.fold(total, |left, (_, _, amount)| (left - amount).max(0));
        (!per_pod.is_empty()).then(|| ResourceRequest {
            name: name.clone(),
            total,
            per_pod,
        })
    }

    /// The flavors, resources and amounts that the replaced slice holds for these pod sets.
    fn held(&self, sets: &IndexedPodSets<'_>) -> impl Iterator<Item = (&Name, &Name, i64)> {
        let charges = self.replaced.iter().flat_map(|held| &held.charges);
        charges
            .filter(|charge| sets.iter().any(|(_, set)| set.name == charge.pod_set))
            .map(|charge| (&charge.flavor, &charge.resource, charge.amount))
    }

    fn mismatch(
        &self,
        sets: &IndexedPodSets<'_>,
        group: &ResourceGroup,
        flavor: &Name,
    ) -> Option<FlavorMismatch> {
        let allowed = self.demand.allowed_flavors.as_ref();
        if allowed.is_some_and(|allowed| !allowed.contains(flavor)) {
            return Some(FlavorMismatch::OtherThanVariant);
        }
        let mut held = self.held(sets);
        let moves =
            held.any(|charge| charge.0 != flavor && group.covered_resources.contains(charge.1));
        let of_pods = sets.iter().find_map(|(_, set)| {
            let topology = self.topology_mismatch(set, group, flavor);
            topology.or_else(|| self.node_mismatch(set, group, flavor))
        });
        of_pods.or(moves.then_some(FlavorMismatch::OtherThanSlice))
    }

    fn topology_mismatch(
        &self,
        set: &PodSetDemand,
        group: &ResourceGroup,
        flavor: &Name,
    ) -> Option<FlavorMismatch> {
        if !self.tree.flavors.contains_key(flavor) {
            return None;
        }
        match (self.uses_topology(set), self.has_topology(flavor)) {
            (false, true) => Some(FlavorMismatch::OnlyTopology),
            (true, false) if !self.is_quota_only(set, group) => Some(FlavorMismatch::NeedsTopology),
            (true, true) if self.lacks_level(set, flavor) => Some(FlavorMismatch::NoSuchLevel),
            _ => None,
        }
    }

    fn node_mismatch(
        &self,
        set: &PodSetDemand,
        group: &ResourceGroup,
        flavor: &Name,
    ) -> Option<FlavorMismatch> {
        let (flavors, pod) = (&self.tree.flavors, &set.spec);
        let flavor = &flavors.get(flavor)?.spec;
        let tolerations = || pod.tolerations.iter().chain(&flavor.tolerations);
        if flavor
            .node_taints
            .iter()
            .any(|taint| taint.repels(tolerations()))
        {
            return Some(FlavorMismatch::Taint);
        }
        let labels = &flavor.node_labels;
        let counts = |key: &Name| {
            if self.tree.config.follows(Rule::OwnFlavorLabelKeys) {
                return labels.get(key).is_some();
            }
            let mut siblings = group
                .flavors
                .iter()
                .filter_map(|flavor| flavors.get(&flavor.name));
            siblings.any(|sibling| sibling.spec.node_labels.get(key).is_some())
        };
        let mut selector = pod.node_selector.iter();
        let is_allowed = selector
            .all(|(key, value)| !counts(key) || labels.get(key) == Some(value))
            && pod
                .node_affinity()
                .is_none_or(|affinity| affinity.allows_flavor(labels, counts));
        (!is_allowed).then_some(FlavorMismatch::NodeLabels)
    }

    /// In a queue whose every flavor has a topology, all workloads are placed by it.
    fn uses_topology(&self, set: &PodSetDemand) -> bool {
        let flavors = || {
            self.tree
                .spec(self.queue)
                .flavors()
                .map(|flavor| &flavor.name)
        };
        if set.wants_topology {
            // Of flavors that were not read we cannot tell.
            let is_known = flavors().all(|name| self.tree.flavors.contains_key(name));
            return is_known && self.tree.config.enabled(Gate::TopologyAwareScheduling);
        }
        flavors().next().is_some() && flavors().all(|name| self.has_topology(name))
    }

    /// False if the flavor's Topology was not read.
    fn lacks_level(&self, set: &PodSetDemand, flavor: &Name) -> bool {
        let flavor = self.tree.flavors.get(flavor);
        let topology = flavor.and_then(|flavor| {
            self.tree
                .topologies
                .get(flavor.spec.topology_name.as_ref()?)
        });
        let both = topology.zip(set.topology_level.as_ref());
        both.is_some_and(|(topology, level)| !topology.levels().contains(&level.label))
    }

    fn has_topology(&self, flavor: &Name) -> bool {
        let flavor = self.tree.flavors.get(flavor);
        flavor.is_some_and(|flavor| flavor.spec.topology_name.is_some())
            && self.tree.config.enabled(Gate::TopologyAwareScheduling)
    }

    /// Whether the pods take nothing of this group from nodes, as with `pods` or a
    /// transformation's output, so that its flavors need no topology.
    fn is_quota_only(&self, set: &PodSetDemand, group: &ResourceGroup) -> bool {
        let requests = set
            .spec
            .with_defaults(&LimitRange::default(), None)
            .requests();
        let mut covered = group.covered_resources.iter();
        self.tree.config.follows(Rule::QuotaOnlyFlavors)
            && covered.all(|resource| requests.get(resource).is_none())
    }
}
