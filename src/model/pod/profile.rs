//! Everything about a pod that bears on where it fits, shared by the pods that agree on it.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use crate::model::{
    Amounts, Container, Labels, Name, PodAffinityTerm, PodSpec, Pool, Port, Quantities,
    SpreadConstraint, digest,
};

/// Pods with equal profiles fit the same nodes, and affect other pods alike.
#[derive(Debug, PartialEq, Eq)]
pub struct PodProfile {
    /// A hash of the other fields, which is the same in every process.
    pub digest: u64,
    pub namespace: Name,
    pub labels: Labels,
    pub needs: Arc<PodRequirements>,
}

/// What a pod asks of a node.
#[derive(Debug, PartialEq, Eq)]
pub struct PodRequirements {
    digest: u64,
    pub spec: PodSpec,
    /// The positive requests, with the one `pods` that every pod takes.
    pub requests: Amounts,
    pub ports: Box<[HostPort]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPort {
    pub ip: Name,
    pub port: i32,
    pub protocol: Name,
}

/// A constraint that the fit function cannot check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unchecked {
    Volumes,
    ResourceClaims,
    /// Extended resources that a DeviceClass backs.
    DraDevices,
}

impl PodProfile {
    /// Gives `spec` the defaults that the API server would, if it has not been through one.
    pub fn new(namespace: Name, labels: Labels, spec: PodSpec) -> Arc<Self> {
        static PROFILES: Pool<PodProfile> = Pool::new();
        let needs = PodRequirements::new(spec);
        PROFILES.share(Self {
            digest: digest((&namespace, &labels, &needs)),
            namespace,
            labels,
            needs,
        })
    }
}

impl PodRequirements {
    fn new(mut spec: PodSpec) -> Arc<Self> {
        static NEEDS: Pool<PodRequirements> = Pool::new();
        default_requests(&mut spec);
        let mut requests = spec.requests().amounts();
        requests.retain(|_, amount| amount > 0);
        requests.set(&Name::new("pods"), 1);
        let sidecars = spec.init_containers.iter().filter(|init| init.is_sidecar());
        let ports = sidecars
            .chain(&spec.containers)
            .flat_map(|container| &container.ports)
            .filter_map(|port| HostPort::of(port, spec.host_network))
            .collect();
        NEEDS.share(Self {
            digest: digest(&spec),
            spec,
            requests,
            ports,
        })
    }

    pub fn affinity(&self) -> &[PodAffinityTerm] {
        self.spec
            .affinity
            .as_ref()
            .map_or(&[], |rules| &rules.pod_affinity.required)
    }

    pub fn anti_affinity(&self) -> &[PodAffinityTerm] {
        self.spec
            .affinity
            .as_ref()
            .map_or(&[], |rules| &rules.pod_anti_affinity.required)
    }

    /// The topology spread constraints that are hard rules.
    pub fn spread(&self) -> impl Iterator<Item = &SpreadConstraint> {
        self.spec
            .topology_spread_constraints
            .iter()
            .filter(|constraint| constraint.when_unsatisfiable != "ScheduleAnyway")
    }

    pub fn has_node_rules(&self) -> bool {
        !self.spec.node_selector.is_empty() || self.spec.node_affinity().is_some()
    }

    /// Whether it has rules about where other pods are.
    pub fn has_pod_rules(&self) -> bool {
        !self.affinity().is_empty()
            || !self.anti_affinity().is_empty()
            || self.spread().next().is_some()
    }

    pub fn unchecked(&self) -> Vec<Unchecked> {
        let volumes = self.spec.has_placed_volumes.then_some(Unchecked::Volumes);
        let claims = (!self.spec.resource_claims.is_empty()).then_some(Unchecked::ResourceClaims);
        volumes.into_iter().chain(claims).collect()
    }

    pub fn qos_class(&self) -> &'static str {
        let spec = &self.spec;
        let pod_level = spec
            .resources
            .as_ref()
            .filter(|pod| !pod.requests.is_empty() || !pod.limits.is_empty());
        let parts = match pod_level {
            Some(pod) => vec![pod],
            None => spec
                .init_containers
                .iter()
                .chain(&spec.containers)
                .map(|container| &container.resources)
                .collect(),
        };
        let positive =
            |all: &Quantities, name| all.get(name).filter(|quantity| quantity.millis() > 0);
        let mut pairs = parts.iter().flat_map(|part| {
            ["cpu", "memory"]
                .map(|name| (positive(&part.requests, name), positive(&part.limits, name)))
        });
        if pairs.clone().all(|pair| pair == (None, None)) {
            "BestEffort"
        } else if pairs.all(|(request, limit)| limit.is_some() && request == limit) {
            "Guaranteed"
        } else {
            "Burstable"
        }
    }
}

/// A missing request is the limit. For a whole pod, it is its containers' total if they have one.
fn default_requests(spec: &mut PodSpec) {
    for Container { resources, .. } in spec.init_containers.iter_mut().chain(&mut spec.containers) {
        resources.requests.fill_from(&resources.limits);
    }
    if let Some(mut pod) = spec.resources.take_if(|pod| !pod.limits.is_empty()) {
        let overhead = std::mem::take(&mut spec.overhead);
        let mut containers = spec.requests();
        containers.retain(|name, _| name == "cpu" || name == "memory");
        pod.requests.fill_from(&containers);
        pod.requests.fill_from(&pod.limits);
        spec.overhead = overhead;
        spec.resources = Some(pod);
    }
}

impl HostPort {
    const ANY_IP: &str = "0.0.0.0";

    fn of(port: &Port, host_network: bool) -> Option<Self> {
        let or = |name: &Name, default| match name.as_str() {
            "" => Name::new(default),
            _ => name.clone(),
        };
        let number = match port.host_port {
            0 if host_network => port.container_port,
            number => number,
        };
        (number > 0).then(|| Self {
            ip: or(&port.host_ip, Self::ANY_IP),
            port: number,
            protocol: or(&port.protocol, "TCP"),
        })
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.ip == other.ip || self.ip == Self::ANY_IP || other.ip == Self::ANY_IP)
    }
}

impl Hash for PodProfile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Hash for PodRequirements {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Volumes => "volumes",
            Self::ResourceClaims => "DRA claims",
            Self::DraDevices => "DRA devices",
        })
    }
}
