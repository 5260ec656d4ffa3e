//! What a workload needs of quota, as Kueue works it out.

use std::{
    hash::{Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::Snapshot;
use crate::model::{
    Amounts, Gate, Name, PodSet, PodSpec, Pool, Quantities, Quantity, ResourcesConfig, Rule,
    Workload,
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
}

/// Names a shared [`Demand`], so that work on it can be shared too. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DemandId(u64);

impl Demand {
    fn content(&self) -> impl Hash + Eq {
        let limits = (&self.violation, &self.allowed_flavors, self.is_oversized);
        (&self.pod_sets, limits)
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

    pub(super) fn demand(&self, workload: &Workload) -> Arc<Demand> {
        static DEMANDS: Pool<Demand> = Pool::new();
        static LAST_ID: AtomicU64 = AtomicU64::new(0);

        let namespace = &workload.meta.namespace;
        let mut total = Amounts::default();
        let mut violation = None;
        let pod_sets = workload.shape.pod_sets.iter().map(|set| {
            let spec = self.with_defaults(namespace, &set.spec);
            violation = violation
                .take()
                .or_else(|| self.namespace(namespace).limits.violation(&spec));
            let requests = requests(set, &spec, &self.config.resources);
            total.add(&requests);
            PodSetDemand {
                name: set.name.clone(),
                count: set.count,
                min_count: set.min_count,
                group: set.group.clone(),
                wants_topology: set.wants_topology,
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
            pod_sets,
            total,
            violation: violation.map(Into::into),
        })
    }
}

fn requests(set: &PodSet, spec: &PodSpec, config: &ResourcesConfig) -> Amounts {
    // Only Kueue's own figure includes the devices that DRA resolves.
    let total = set.recorded_requests.clone().unwrap_or_else(|| {
        let mut pod = spec.requests();
        let excluded = &config.exclude_resource_prefixes;
        pod.retain(|name, _| !excluded.iter().any(|prefix| name.starts_with(prefix)));
        transform(&pod, config).amounts().times(set.count.into())
    });
    total.map(|amount| amount.max(0))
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
