//! What a workload needs of quota, as Kueue works it out.

use std::sync::Arc;

use super::Snapshot;
use crate::model::{
    Amounts, Name, PodSet, PodSpec, Pool, Quantities, Quantity, ResourcesConfig, Workload,
};

/// All that decides whether a workload fits its queue. Equal demands share one copy, so its
/// address identifies work that can be shared.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub pod_sets: Box<[PodSetDemand]>,
    pub total: Amounts,
    /// How a pod template breaks its own limits or the namespace's LimitRange.
    pub violation: Option<Box<str>>,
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
        spec.with_defaults(&self.namespace(namespace).limits, class.map(Arc::as_ref))
    }

    pub(super) fn demand(&self, workload: &Workload) -> Arc<Demand> {
        static DEMANDS: Pool<Demand> = Pool::new();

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
        DEMANDS.share(Demand {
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
