//! The part of a pod's spec that decides what it costs and where it may run.

use std::{fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny},
};

use super::{
    Affinity, Labels, LimitRange, Name, NodeSelector, Pool, Quantities, RuntimeClass,
    SpreadConstraint, Toleration,
};

/// It holds no container names, images or arguments, so that most pods of a cluster share a few.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub containers: Box<[Container]>,
    pub init_containers: Box<[Container]>,
    pub resources: Option<ResourceRequirements>,
    pub overhead: Quantities,
    pub runtime_class_name: Option<Name>,
    pub node_name: Option<Name>,
    pub node_selector: Labels,
    pub affinity: Option<Box<Affinity>>,
    pub tolerations: Vec<Toleration>,
    pub topology_spread_constraints: Vec<SpreadConstraint>,
    pub host_network: bool,
    pub resource_claims: Box<[ResourceClaim]>,
    /// Whether a volume may limit the choice of node.
    #[serde(rename = "volumes", deserialize_with = "any_placed_volume")]
    pub has_placed_volumes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub resources: ResourceRequirements,
    pub restart_policy: Option<Name>,
    pub ports: Box<[Port]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct ResourceRequirements {
    pub requests: Quantities,
    pub limits: Quantities,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub container_port: i32,
    pub host_port: i32,
    #[serde(rename = "hostIP")]
    pub host_ip: Name,
    pub protocol: Name,
}

/// A DRA claim: one that exists already if it is named, else one made from a template.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceClaim {
    pub resource_claim_name: Option<Name>,
    pub resource_claim_template_name: Option<Name>,
}

impl Container {
    /// For an init container: whether it keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy.as_deref() == Some("Always")
    }
}

impl ResourceRequirements {
    fn fill(&mut self, defaults: &Self) {
        self.limits.fill_from(&defaults.limits);
        self.requests.fill_from(&defaults.requests);
        self.requests.fill_from(&self.limits);
    }
}

impl PodSpec {
    /// Returns the copy that all equal specs share.
    pub fn shared(self) -> Arc<Self> {
        static SPECS: Pool<PodSpec> = Pool::new();
        SPECS.share(self)
    }

    /// A template with the requests that Kueue expects its pods to get.
    pub fn with_defaults(&self, limits: &LimitRange, class: Option<&RuntimeClass>) -> Self {
        let mut spec = self.clone();
        if let Some(class) = class
            && spec.overhead.is_empty()
        {
            spec.overhead = class.overhead.pod_fixed.clone();
        }
        for container in spec.init_containers.iter_mut().chain(&mut spec.containers) {
            container.resources.fill(&limits.container.defaults);
        }
        if let Some(resources) = &mut spec.resources {
            resources.fill(&limits.pod.defaults);
        }
        spec
    }

    /// Each mention of a resource.
    pub fn resource_names(&self) -> impl Iterator<Item = &Name> {
        let containers = self.init_containers.iter().chain(&self.containers);
        let stated = containers
            .map(|container| &container.resources)
            .chain(&self.resources);
        let lists = stated.flat_map(|resources| [&resources.requests, &resources.limits]);
        let quantities = lists.chain([&self.overhead]).flat_map(Quantities::iter);
        quantities.map(|(name, _)| name)
    }

    /// The required node affinity.
    pub fn node_affinity(&self) -> Option<&NodeSelector> {
        self.affinity.as_ref()?.node_affinity.required.as_ref()
    }

    /// What one pod requests, by Kubernetes' rules for init containers, sidecars and overhead.
    pub fn requests(&self) -> Quantities {
        let mut sidecars = Quantities::default();
        let mut peak = Quantities::default();
        for container in &self.init_containers {
            if container.is_sidecar() {
                sidecars.add(&container.resources.requests);
            } else {
                let mut running = sidecars.clone();
                running.add(&container.resources.requests);
                peak.merge(&running, Ord::max);
            }
        }
        let mut total = sidecars;
        for container in &self.containers {
            total.add(&container.resources.requests);
        }
        total.merge(&peak, Ord::max);
        for (name, quantity) in self.resources.iter().flat_map(|pod| pod.requests.iter()) {
            if name == "cpu" || name == "memory" || name.starts_with("hugepages-") {
                total.set(name, quantity);
            }
        }
        total.add(&self.overhead);
        total
    }
}

/// A pod's volume, reduced to whether it may limit the choice of node.
#[derive(Default)]
pub struct Volume {
    pub name: Name,
    source: VolumeSource,
}

#[derive(Default)]
enum VolumeSource {
    #[default]
    OnEveryNode,
    Claim(Name),
    /// A claim that is made for the pod.
    Ephemeral,
    Other,
}

impl Volume {
    pub fn is_placed(&self) -> bool {
        !matches!(self.source, VolumeSource::OnEveryNode)
    }

    /// The PersistentVolumeClaim that backs it in the named pod.
    pub fn claim_name(&self, pod: &str) -> Option<Name> {
        match &self.source {
            VolumeSource::Claim(claim) => Some(claim.clone()),
            VolumeSource::Ephemeral => Some(Name::unique(&format!("{pod}-{}", self.name))),
            VolumeSource::OnEveryNode | VolumeSource::Other => None,
        }
    }
}

impl<'de> Deserialize<'de> for Volume {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(VolumeVisitor)
    }
}

/// Skips each source unread, and takes one that it does not know as limiting.
struct VolumeVisitor;

impl<'de> de::Visitor<'de> for VolumeVisitor {
    type Value = Volume;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a volume")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut fields: A) -> Result<Volume, A::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ClaimSource {
            #[serde(default)]
            claim_name: Name,
        }

        let mut volume = Volume::default();
        while let Some(field) = fields.next_key::<Name>()? {
            match field.as_str() {
                "name" => volume.name = fields.next_value()?,
                "persistentVolumeClaim" => {
                    volume.source =
                        VolumeSource::Claim(fields.next_value::<ClaimSource>()?.claim_name);
                }
                source => {
                    if fields.next_value::<Option<IgnoredAny>>()?.is_none() {
                        continue;
                    }
                    volume.source = match source {
                        "configMap" | "downwardAPI" | "emptyDir" | "hostPath" | "image"
                        | "projected" | "secret" => continue,
                        "ephemeral" => VolumeSource::Ephemeral,
                        _ => VolumeSource::Other,
                    };
                }
            }
        }
        Ok(volume)
    }
}

fn any_placed_volume<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Vec::<Volume>::deserialize(from)?
        .iter()
        .any(Volume::is_placed))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn requests(spec: Value) -> String {
        let spec: PodSpec = serde_json::from_value(spec).unwrap();
        spec.with_defaults(&LimitRange::default(), None)
            .requests()
            .amounts()
            .to_string()
    }

    #[test]
    fn init_containers_count_with_the_sidecars_before_them() {
        let cpu = |cpu| json!({"resources": {"requests": {"cpu": cpu}}});
        let sidecar = json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": 1}}});
        let spec = |init| json!({"initContainers": init, "containers": [cpu(2)]});
        assert_eq!(requests(spec(json!([sidecar, cpu(5)]))), "6 cpu");
        assert_eq!(requests(spec(json!([cpu(5), sidecar]))), "5 cpu");
        assert_eq!(requests(spec(json!([cpu(1), sidecar]))), "3 cpu");
    }

    #[test]
    fn limits_stand_in_and_pod_level_requests_override() {
        let spec = json!({
            "containers": [{"resources": {"limits": {"cpu": 1, "nvidia.com/gpu": 2}}}],
            "resources": {"requests": {"cpu": 4}},
            "overhead": {"cpu": 0.25},
        });
        assert_eq!(requests(spec), "4250m cpu, 2 nvidia.com/gpu");
    }
}
