//! The objects that Kueue is installed with, from which its settings are read.

use serde::Deserialize;

use super::{Config, Gates, InvalidConfig, InvalidGate, Meta, Name, Version};

/// A ConfigMap, which holds Kueue's Configuration if it has Kueue's key.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "RawConfigMap")]
pub struct ConfigMap {
    pub meta: Meta,
    pub config: Option<Config>,
}

#[derive(Deserialize)]
struct RawConfigMap {
    metadata: Meta,
    #[serde(default)]
    data: RawData,
}

#[derive(Default, Deserialize)]
struct RawData {
    #[serde(rename = "controller_manager_config.yaml")]
    config: Option<String>,
}

impl TryFrom<RawConfigMap> for ConfigMap {
    type Error = InvalidConfig;

    fn try_from(raw: RawConfigMap) -> Result<Self, Self::Error> {
        // Other controllers built with Kubebuilder use the same key.
        let yaml = raw.data.config.filter(|yaml| {
            yaml.contains("config.kueue.x-k8s.io") || raw.metadata.name.contains("kueue")
        });
        Ok(Self {
            meta: raw.metadata,
            config: yaml.as_deref().map(str::parse).transpose()?,
        })
    }
}

/// A Deployment, with its version and gates if it runs Kueue's manager.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "RawDeployment")]
pub struct Deployment {
    pub meta: Meta,
    pub kueue: Option<KueueManager>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KueueManager {
    /// Absent if neither its image nor its labels tell.
    pub version: Option<Version>,
    pub gates: Gates,
    /// The ConfigMaps that it mounts.
    pub config_maps: Vec<String>,
}

#[derive(Deserialize)]
struct RawDeployment {
    metadata: Meta,
    #[serde(default)]
    spec: RawDeploymentSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawDeploymentSpec {
    template: RawTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawTemplate {
    spec: k8s_openapi::api::core::v1::PodSpec,
}

impl TryFrom<RawDeployment> for Deployment {
    type Error = InvalidGate;

    fn try_from(
        RawDeployment {
            metadata: meta,
            spec,
        }: RawDeployment,
    ) -> Result<Self, Self::Error> {
        let label = |key| meta.labels.get(key).map(Name::as_str);
        let is_kueue = meta.name.ends_with("kueue-controller-manager")
            || (label("app.kubernetes.io/name") == Some("kueue")
                && label("control-plane") == Some("controller-manager"));
        if !is_kueue {
            return Ok(Self { meta, kueue: None });
        }
        let pod = spec.template.spec;
        let manager = pod
            .containers
            .iter()
            .find(|container| container.name == "manager");
        let image = manager
            .or(pod.containers.first())
            .and_then(|container| container.image.as_deref());
        let version = image
            .and_then(Version::of_image)
            .or_else(|| label("app.kubernetes.io/version")?.parse().ok());
        let mut gates = Gates::default();
        for container in pod.containers {
            let mut words = container
                .command
                .into_iter()
                .chain(container.args)
                .flatten();
            while let Some(word) = words.next() {
                let value = match word.trim_start_matches('-').strip_prefix("feature-gates") {
                    Some("") => words.next(),
                    Some(rest) => rest.strip_prefix('=').map(str::to_owned),
                    None => None,
                };
                gates.override_with(&value.unwrap_or_default().parse()?);
            }
        }
        let volumes = pod.volumes.into_iter().flatten();
        let config_maps = volumes
            .filter_map(|volume| Some(volume.config_map?.name))
            .collect();
        Ok(Self {
            meta,
            kueue: Some(KueueManager {
                version,
                gates,
                config_maps,
            }),
        })
    }
}
