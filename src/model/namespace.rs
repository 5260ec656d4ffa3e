//! Namespaces, and the objects that give pods their defaults.

use serde::Deserialize;

use super::{Amount, Labels, Meta, PodSpec, Quantities, ResourceRequirements, Toleration};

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
        let containers = spec.init_containers.iter().chain(&spec.containers);
        let mut containers = containers.map(|container| &container.resources);
        let out_of_range = |ResourceRequirements { requests, limits }: &ResourceRequirements| {
            let (mut least, mut most) = (requests.clone(), requests.clone());
            least.merge(limits, Ord::min);
            most.merge(limits, Ord::max);
            self.container.violation("a container", &least, &most)
        };
        containers
            .clone()
            .find_map(|resources| self.container.excess("a container", resources))
            .or_else(|| self.pod.excess("a pod", spec.resources.as_ref()?))
            .or_else(|| containers.find_map(out_of_range))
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

    /// A request above its own limit, which a default limit makes easy to overlook.
    fn excess(&self, what: &str, resources: &ResourceRequirements) -> Option<String> {
        let (request, limit @ Amount(name, _)) =
            first_above(&resources.requests, &resources.limits)?;
        let origin = |value: &Quantities, default: &Quantities| {
            let is_default = value.get(name) == default.get(name);
            if is_default {
                " (the LimitRange's default)"
            } else {
                ""
            }
        };
        Some(format!(
            "{what} requests {request} {name}{}, which is above its limit of {limit}{}",
            origin(&resources.requests, &self.defaults.requests),
            origin(&resources.limits, &self.defaults.limits),
        ))
    }

    fn violation(&self, what: &str, least: &Quantities, most: &Quantities) -> Option<String> {
        let above = first_above(most, &self.max).map(|(_, max)| ("more", max));
        let below = || first_above(&self.min, least).map(|(min, _)| ("less", min));
        let (side, bound @ Amount(name, _)) = above.or_else(below)?;
        Some(format!(
            "{what} asks for {side} than the {bound} {name} that the LimitRange allows"
        ))
    }
}

/// Both amounts of the first resource that both name, and of which `left` has more once rounded.
fn first_above<'a>(left: &'a Quantities, right: &Quantities) -> Option<(Amount<'a>, Amount<'a>)> {
    left.iter().find_map(|(name, left)| {
        let (left, right) = (left.amount_of(name), right.get(name)?.amount_of(name));
        (left > right).then_some((Amount(name, left), Amount(name, right)))
    })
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
