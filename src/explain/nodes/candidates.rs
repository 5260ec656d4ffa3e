//! The pods that a workload would have, in each flavor that it may get.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    explain::{Explainer, report::FlavorFit},
    model::{self, Labels, Name, Reservation, Workload, pod::Profile},
    placement::job_label,
    queue::Entry,
};

/// The label by which Kueue names a pod's pod set.
const POD_SET_LABEL: &str = "kueue.x-k8s.io/podset";
/// Flavors combine across resource groups. Kueue allows this many in one group.
const MAX_CANDIDATES: usize = 64;

pub struct PodSet {
    pub name: Name,
    pub count: u32,
    pub wants_topology: bool,
    pub candidates: Vec<Candidate>,
}

/// A pod set's pod in one choice of flavors.
pub struct Candidate {
    pub flavors: Vec<Name>,
    pub profile: Arc<Profile>,
    /// Whether its queue could never grant it these flavors.
    pub exceeds_quota: bool,
}

impl PodSet {
    /// The candidates that quota allows, or all of them if it allows none.
    pub fn usable_profiles(&self) -> Vec<Arc<Profile>> {
        let usable = self.candidates.iter().min_set_by_key(|it| it.exceeds_quota);
        usable.iter().map(|it| Arc::clone(&it.profile)).collect()
    }
}

impl Explainer {
    /// Fails with the reason why they cannot be known.
    pub(super) fn pod_sets(
        &self,
        entry: &Entry,
        fits: &[FlavorFit],
    ) -> Result<Vec<PodSet>, String> {
        let workload = &entry.workload;
        let held = workload.held_quota();
        if let Some(held) = held.filter(|held| held.admitted.is_some()) {
            return Ok(self.waiting_pod_sets(workload, held));
        }
        if held.is_none() && fits.is_empty() && entry.demand.total.iter().any(|(_, n)| n > 0) {
            return Err("it has no flavors to choose from".into());
        }
        let pod_set = |set: &model::PodSet| {
            let choices = match held {
                Some(held) => vec![(held_flavors(held, &set.name), false)],
                None => flavor_choices(fits, &set.name),
            };
            if choices.is_empty() {
                return Err(format!("no flavor is eligible for pod set {}", set.name));
            }
            let candidates = choices.into_iter().map(|(flavors, exceeds_quota)| {
                Ok(Candidate {
                    profile: self.profile(workload, set, &flavors)?,
                    flavors,
                    exceeds_quota,
                })
            });
            Ok(PodSet {
                name: set.name.clone(),
                count: set.count,
                wants_topology: set.wants_topology,
                candidates: candidates.collect::<Result<_, String>>()?,
            })
        };
        let sets = workload.shape.pod_sets.iter();
        sets.filter(|set| set.count > 0).map(pod_set).collect()
    }

    /// An admitted workload's pods exist, and some may hold their room already.
    fn waiting_pod_sets(&self, workload: &Workload, held: &Reservation) -> Vec<PodSet> {
        let only = workload.shape.pod_sets.iter().exactly_one().ok();
        let only = only.map(|set| &set.name);
        let pods = self.nodes.waiting_pods_of(workload).into_iter();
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
        let pod_set = |((name, _), pods): (_, Vec<&Arc<model::pod::Pod>>)| PodSet {
            count: pods.len() as u32,
            wants_topology: false,
            candidates: vec![Candidate {
                flavors: held_flavors(held, &name),
                profile: Arc::clone(&pods[0].profile),
                exceeds_quota: false,
            }],
            name,
        };
        groups.map(pod_set).collect()
    }

    /// The pod that a template becomes, once Kueue and the API server have added to it.
    fn profile(
        &self,
        workload: &Workload,
        set: &model::PodSet,
        flavors: &[Name],
    ) -> Result<Arc<Profile>, String> {
        let namespace = &workload.meta.namespace;
        let mut spec = self.queues.with_defaults(namespace, &set.spec);
        // Kueue's defaults for a whole pod are not the API server's.
        spec.resources.clone_from(&set.spec.resources);
        let mut additions = Vec::new();
        for name in flavors {
            let flavor = self.queues.flavors.get(name);
            let flavor = flavor.ok_or_else(|| format!("ResourceFlavor {name} was not found"))?;
            additions.push((&flavor.spec.node_labels, &flavor.spec.tolerations));
        }
        let class = set.spec.runtime_class_name.as_ref();
        if let Some(class) = class.and_then(|name| self.queues.runtime_classes.get(name)) {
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
        Ok(Profile::new(
            namespace.clone(),
            merged(&set.labels, added),
            spec,
        ))
    }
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
fn flavor_choices(fits: &[FlavorFit], pod_set: &Name) -> Vec<(Vec<Name>, bool)> {
    let fits = fits.iter().filter(|fit| fit.pod_sets.contains(pod_set));
    // The flavors of one group are adjacent, and no resource is in two groups.
    let groups = fits.chunk_by(|fit| fit.resources.first().map(|resource| &resource.name));
    let eligible = groups
        .into_iter()
        .map(|(_, fits)| fits.filter(|fit| fit.ineligible.is_none()).collect_vec());
    let choices = eligible.multi_cartesian_product().map(|choice| {
        let mut resources = choice.iter().flat_map(|fit| &fit.resources);
        let exceeds_quota = resources.any(|resource| resource.requested > resource.ceiling);
        (
            choice.iter().map(|fit| fit.name.clone()).collect(),
            exceeds_quota,
        )
    });
    choices.take(MAX_CANDIDATES).collect()
}
