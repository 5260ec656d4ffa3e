//! What a workload needs of quota, as Kueue works it out.

use std::{
    hash::{Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{Snapshot, devices::Claims};
use crate::model::{
    Amounts, Gate, Name, PodSet, PodSpec, Pool, Quantities, Quantity, ResourcesConfig, Rule,
    TopologyLevel, Workload,
};

/// All that decides whether a workload fits its queue. Equal demands share one copy.
#[derive(Debug)]
pub struct Demand {
    pub id: DemandId,
    pub pod_sets: Box<[PodSetDemand]>,
    pub total: Amounts,
    /// How a pod template breaks its own limits or the namespace's LimitRange.
    pub violation: Option<Box<str>>,
    /// For a variant under concurrent admission, the flavors that it may take.
    pub allowed_flavors: Option<Arc<[Name]>>,
    /// What it asks for is unknown, since its pod templates are past our limits.
    pub is_oversized: bool,
    /// It has DRA claims whose cost Kueue has not told, and which are left out.
    pub has_unknown_devices: bool,
}

/// Names a shared [`Demand`], so that work on it can be shared too. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DemandId(u64);

impl Demand {
    /// Whether its pods have rules about other pods.
    pub fn has_pod_rules(&self) -> bool {
        self.pod_sets.iter().any(|set| {
            let has_terms = set.spec.affinity.as_ref().is_some_and(|rules| {
                !rules.pod_affinity.required.is_empty()
                    || !rules.pod_anti_affinity.required.is_empty()
            });
            has_terms || !set.spec.topology_spread_constraints.is_empty()
        })
    }

    fn content(&self) -> impl Hash + Eq {
        let limits = (&self.violation, &self.allowed_flavors, self.is_oversized);
        (&self.pod_sets, limits, self.has_unknown_devices)
    }
}

impl PartialEq for Demand {
    fn eq(&self, other: &Self) -> bool {
        self.content() == other.content()
    }
}

impl Eq for Demand {}

impl Hash for Demand {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.content().hash(state);
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct PodSetDemand {
    pub name: Name,
    pub count: u32,
    pub min_count: Option<u32>,
    pub group: Option<Name>,
    pub wants_topology: bool,
    pub topology_level: Option<TopologyLevel>,
    /// As written, before defaults.
    pub spec: Arc<PodSpec>,
    /// For all `count` pods.
    pub requests: Amounts,
}

impl Snapshot {
    /// A pod template with its namespace's and its RuntimeClass's defaults.
    pub fn with_defaults(&self, namespace: &str, spec: &PodSpec) -> PodSpec {
        let class = spec
            .runtime_class_name
            .as_ref()
            .and_then(|name| self.runtime_classes.get(name));
        let limits = &self.namespace(namespace).limits;
        let mut filled = spec.with_defaults(limits, class.map(Arc::as_ref));
        if !self.config.follows(Rule::PodLimitsAsRequests) {
            filled.resources.clone_from(&spec.resources);
        }
        filled
    }

    pub(super) fn demand(&self, workload: &Workload, claims: &Claims) -> Arc<Demand> {
        static DEMANDS: Pool<Demand> = Pool::new();
        static LAST_ID: AtomicU64 = AtomicU64::new(0);

        let namespace = &workload.meta.namespace;
        let mut total = Amounts::default();
        let (mut violation, mut has_unknown_devices) = (None, false);
        let pod_sets = workload.shape.pod_sets.iter().map(|set| {
            let spec = self.with_defaults(namespace, &set.spec);
            violation = violation
                .take()
                .or_else(|| self.namespace(namespace).limits.violation(&spec));
            // Only Kueue's own figures include the devices that DRA resolves.
            let of_same_template = || Some(claims.per_pod(workload, set)?.times(set.count.into()));
            let recorded = set.recorded_requests.clone().or_else(of_same_template);
            has_unknown_devices |= recorded.is_none()
                && !spec.resource_claims.is_empty()
                && self.config.enabled(Gate::KueueDRAIntegration);
            let requests = recorded.unwrap_or_else(|| self.requests(set, &spec));
            let requests = requests.map(|amount| amount.max(0));
            total.add(&requests);
            PodSetDemand {
                name: set.name.clone(),
                count: set.count,
                min_count: set.min_count,
                group: set.group.clone(),
                wants_topology: set.wants_topology,
                topology_level: set.topology_level.clone(),
                spec: Arc::clone(&set.spec),
                requests,
            }
        });
        let pod_sets = pod_sets.collect();
        let has_variants = self.config.enabled(Gate::ConcurrentAdmission);
        DEMANDS.share(Demand {
            id: DemandId(LAST_ID.fetch_add(1, Relaxed)),
            allowed_flavors: if has_variants {
                workload.shape.allowed_flavors.clone()
            } else {
                None
            },
            is_oversized: workload.shape.is_oversized,
            has_unknown_devices,
            pod_sets,
            total,
            violation: violation.map(Into::into),
        })
    }

    fn requests(&self, set: &PodSet, spec: &PodSpec) -> Amounts {
        let config = &self.config.resources;
        let (mut pod, mut devices) = (spec.requests(), Quantities::default());
        pod.retain(|name, quantity| {
            if let Some(mapped) = self.quota_name_of(name) {
                devices.combine(mapped, quantity, |a, b| a + b);
                return false;
            }
            let mut excluded = config.exclude_resource_prefixes.iter();
            !excluded.any(|prefix| name.starts_with(prefix))
        });
        devices.add(&transform(&pod, config));
        devices.amounts().times(set.count.into())
    }
}

fn transform(input: &Quantities, config: &ResourcesConfig) -> Quantities {
    let mut retained = input.clone();
    let mut generated = Quantities::default();
    for rule in &config.transformations {
        let Some(mut quantity) = input.get(&rule.input) else {
            continue;
        };
        if let Some(factor) = rule.multiply_by.as_ref().and_then(|name| input.get(name)) {
            quantity = quantity.times(factor);
        }
        for (output, factor) in rule.outputs.iter() {
            generated.combine(output, quantity.times(factor), |a, b| a + b);
        }
        if rule.strategy == "Replace" {
            retained.retain(|name, _| *name != rule.input);
        }
    }
    for (output, quantity) in generated.iter() {
        retained.combine(output, quantity.max(Quantity::ZERO), |a, b| a + b);
    }
    retained
}
