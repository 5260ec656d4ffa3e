//! What DRA devices cost in quota.
//!
//! Kueue resolves every workload's claims, but writes the result only on those that it has tried.
//! The others are taken to cost what a workload with the same pod template does.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::HashMap;

use super::Snapshot;
use crate::model::{Amounts, DeviceClass, Gate, Name, PodSet, Workload, digest};

/// By a digest of the namespace and the pod template.
#[derive(Default)]
pub(super) struct Claims(HashMap<u64, ResolvedTemplate>);

#[derive(Default)]
struct ResolvedTemplate {
    workloads: BTreeSet<Name>,
    per_pod: Option<Amounts>,
}

impl Claims {
    /// What one pod of a set with claims requests, if Kueue has told of any such pod.
    pub fn per_pod(&self, workload: &Workload, set: &PodSet) -> Option<&Amounts> {
        if set.spec.resource_claims.is_empty() {
            return None;
        }
        self.0.get(&key(workload, set))?.per_pod.as_ref()
    }

    /// Returns the other workloads of its namespace whose cost this one is the first to tell.
    pub fn add(&mut self, workload: &Workload) -> Vec<Name> {
        let mut resolved = Vec::new();
        for set in with_claims(workload) {
            let template = self.0.entry(key(workload, set)).or_default();
            if let Some(per_pod) = recorded(workload, set)
                && template.per_pod.replace(per_pod).is_none()
            {
                resolved.extend(template.workloads.iter().cloned());
            }
            template.workloads.insert(workload.meta.name.clone());
        }
        resolved
    }

    pub fn remove(&mut self, workload: &Workload) {
        for key in with_claims(workload).map(|set| key(workload, set)) {
            if let Some(template) = self.0.get_mut(&key) {
                template.workloads.remove(&workload.meta.name);
                if template.workloads.is_empty() {
                    self.0.remove(&key);
                }
            }
        }
    }
}

fn with_claims(workload: &Workload) -> impl Iterator<Item = &PodSet> {
    let sets = workload.shape.pod_sets.iter();
    sets.filter(|set| !set.spec.resource_claims.is_empty())
}

fn key(workload: &Workload, set: &PodSet) -> u64 {
    digest((&workload.meta.namespace, &set.spec))
}

fn recorded(workload: &Workload, set: &PodSet) -> Option<Amounts> {
    let charged = || {
        // Partial admission may have charged for fewer pods.
        if set.min_count.is_some() {
            return None;
        }
        let held = workload.held_quota()?;
        let charges = held.charges.iter();
        let charges =
            charges.filter(|charge| charge.pod_set == set.name && charge.resource != "pods");
        Some(
            charges
                .map(|charge| (charge.resource.clone(), charge.amount))
                .collect(),
        )
    };
    let total: Amounts = set.recorded_requests.clone().or_else(charged)?;
    (set.count > 0).then(|| total.map(|amount| amount / i64::from(set.count)))
}

impl Snapshot {
    /// The class whose devices a request for an extended resource gets. The newest wins.
    pub fn device_class_of(&self, resource: &Name) -> Option<&DeviceClass> {
        let classes = self.device_classes.values().map(AsRef::as_ref);
        classes
            .filter(|class: &&DeviceClass| {
                class.spec.extended_resource_name.as_ref() == Some(resource)
            })
            .min_by_key(|class| Reverse(class.meta.created))
    }

    /// The name under which quota counts a resource, if DRA gives it another.
    pub(super) fn quota_name_of(&self, resource: &Name) -> Option<&Name> {
        let class = self.device_class_of(resource)?;
        let mut mappings = self.config.resources.device_class_mappings.iter();
        let mapping =
            mappings.find(|mapping| mapping.device_class_names.contains(&class.meta.name))?;
        let gates = [
            Gate::KueueDRAIntegration,
            Gate::KueueDRAIntegrationExtendedResource,
        ];
        let is_on = gates.into_iter().all(|gate| self.config.enabled(gate));
        is_on.then_some(&mapping.name)
    }
}
