//! Namespaces, and the objects that give pods their defaults.

use serde::Deserialize;

use super::{Labels, Meta, Name, PodSpec, Quantities, ResourceRequirements, Toleration};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Namespace {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}

impl Namespace {
    /// The label that the API server gives every namespace.
    pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct RuntimeClass {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub overhead: Overhead,
    #[serde(default)]
    pub scheduling: RuntimeScheduling,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Overhead {
    pub pod_fixed: Quantities,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RuntimeScheduling {
    pub node_selector: Labels,
    pub tolerations: Vec<Toleration>,
}

/// A PriorityClass or a WorkloadPriorityClass.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PriorityClass {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub value: i32,
    #[serde(default)]
    pub global_default: bool,
}

/// One LimitRange, or all of a namespace's merged.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "RawLimitRange")]
pub struct LimitRange {
    pub meta: Meta,
    pub container: Limits,
    pub pod: Limits,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub defaults: ResourceRequirements,
    min: Quantities,
    max: Quantities,
}

impl LimitRange {
    /// Keeps the first of each default and the tightest of each bound.
    pub fn merge(&mut self, other: &Self) {
        self.container.merge(&other.container);
        self.pod.merge(&other.pod);
    }

    /// Why Kueue would refuse a defaulted template, if it would.
    pub fn violation(&self, spec: &PodSpec) -> Option<String> {
        let mut containers = spec.init_containers.iter().chain(&spec.containers);
        containers
            .find_map(|container| {
                let ResourceRequirements { requests, limits } = &container.resources;
                let (mut least, mut most) = (requests.clone(), requests.clone());
                least.merge(limits, Ord::min);
                most.merge(limits, Ord::max);
                self.container.violation("a container", &least, &most)
            })
            .or_else(|| {
                let requests = spec.requests();
                self.pod.violation("a pod", &requests, &requests)
            })
    }
}

impl Limits {
    fn merge(&mut self, other: &Self) {
        self.defaults.limits.fill_from(&other.defaults.limits);
        self.defaults.requests.fill_from(&other.defaults.requests);
        self.min.merge(&other.min, Ord::max);
        self.max.merge(&other.max, Ord::min);
    }

    fn violation(&self, what: &str, least: &Quantities, most: &Quantities) -> Option<String> {
        let describe = |name: &Name, side: &str, bound: super::Quantity| {
            let bound = super::Amount(name, bound.amount_of(name));
            format!("{what} asks for {side} than the {bound} {name} that the LimitRange allows")
        };
        let above = self
            .max
            .iter()
            .find(|(name, max)| most.get(name).is_some_and(|q| q > *max));
        let below = self
            .min
            .iter()
            .find(|(name, min)| least.get(name).is_some_and(|q| q < *min));
        above
            .map(|(name, max)| describe(name, "more", max))
            .or_else(|| below.map(|(name, min)| describe(name, "less", min)))
    }
}

#[derive(Deserialize)]
struct RawLimitRange {
    metadata: Meta,
    #[serde(default)]
    spec: RawSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawSpec {
    limits: Vec<RawLimits>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawLimits {
    r#type: String,
    default: Quantities,
    default_request: Quantities,
    min: Quantities,
    max: Quantities,
}

impl From<RawLimitRange> for LimitRange {
    fn from(raw: RawLimitRange) -> Self {
        let mut range = Self {
            meta: raw.metadata,
            ..Self::default()
        };
        for item in raw.spec.limits {
            let defaults = ResourceRequirements {
                requests: item.default_request,
                limits: item.default,
            };
            let mut limits = Limits {
                defaults,
                min: item.min,
                max: item.max,
            };
            match item.r#type.as_str() {
                "Container" => {
                    // The API server's own defaulting, which a manifest has not been through.
                    limits.defaults.limits.fill_from(&limits.max);
                    limits.defaults.requests.fill_from(&limits.defaults.limits);
                    limits.defaults.requests.fill_from(&limits.min);
                    range.container.merge(&limits);
                }
                "Pod" => range.pod.merge(&limits),
                _ => {}
            }
        }
        range
    }
}
