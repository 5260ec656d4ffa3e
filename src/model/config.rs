//! The parts of Kueue's Configuration and feature gates that change its answers.

use std::{collections::BTreeMap, fmt, str::FromStr};

use itertools::Itertools;
use jiff::SignedDuration;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::{Meta, Name, Quantities};

/// A Kueue `Configuration`. The default is Kueue v0.19's.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    api_version: Option<String>,
    wait_for_pods_ready: Option<WaitForPodsReady>,
    admission_fair_sharing: Option<FairSharingConfig>,
    #[serde(default)]
    pub resources: ResourcesConfig,
    #[serde(default)]
    pub feature_gates: Gates,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WaitForPodsReady {
    enable: bool,
    requeuing_strategy: RequeuingStrategy,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct RequeuingStrategy {
    timestamp: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FairSharingConfig {
    #[serde(default, deserialize_with = "go_duration")]
    usage_half_life_time: SignedDuration,
    #[serde(default, deserialize_with = "go_duration")]
    usage_sampling_interval: SignedDuration,
    #[serde(default)]
    resource_weights: BTreeMap<Name, f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourcesConfig {
    pub exclude_resource_prefixes: Vec<String>,
    pub transformations: Vec<Transformation>,
    quota_check_strategy: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Transformation {
    pub input: Name,
    pub strategy: Name,
    pub multiply_by: Option<Name>,
    pub outputs: Quantities,
}

#[derive(Debug, thiserror::Error)]
#[error("invalid Kueue Configuration: {0}")]
pub struct InvalidConfig(Box<dyn std::error::Error + Send + Sync>);

impl FromStr for Config {
    type Err = InvalidConfig;

    fn from_str(yaml: &str) -> Result<Self, Self::Err> {
        let options = serde_saphyr::options! { with_snippet: false };
        let mut document = serde_saphyr::from_str_with_options(yaml, options)
            .map_err(|error| InvalidConfig(error.into()))?;
        drop_nulls(&mut document);
        serde_path_to_error::deserialize(document).map_err(|error| InvalidConfig(error.into()))
    }
}

/// To Kueue, a key whose lines are all commented out is the same as no key.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Go also takes a zero without a unit.
fn go_duration<'de, D: Deserializer<'de>>(from: D) -> Result<SignedDuration, D::Error> {
    match String::deserialize(from)?.as_str() {
        "0" => Ok(SignedDuration::ZERO),
        text => text.parse().map_err(de::Error::custom),
    }
}

impl Config {
    pub fn enabled(&self, gate: Gate) -> bool {
        let default = !matches!(
            gate,
            Gate::ConcurrentAdmission | Gate::DisableWaitForPodsReady | Gate::PriorityBoost
        );
        self.feature_gates.0.get(&gate).copied().unwrap_or(default)
    }

    /// Whether a workload whose pods timed out keeps its place, rather than going to the back.
    pub fn requeues_by_creation(&self) -> bool {
        let needs_enable = self
            .api_version
            .as_ref()
            .is_some_and(|v| v.ends_with("/v1beta1"));
        !self.enabled(Gate::DisableWaitForPodsReady)
            && self.wait_for_pods_ready.as_ref().is_some_and(|wait| {
                (wait.enable || !needs_enable)
                    && wait.requeuing_strategy.timestamp.as_deref() == Some("Creation")
            })
    }

    pub fn fair_sharing(&self) -> Option<&FairSharingConfig> {
        self.admission_fair_sharing
            .as_ref()
            .filter(|_| self.enabled(Gate::AdmissionFairSharing))
    }

    pub fn ignores_undeclared_resources(&self) -> bool {
        self.enabled(Gate::QuotaCheckStrategy)
            && self.resources.quota_check_strategy.as_deref() == Some("IgnoreUndeclared")
    }
}

impl FairSharingConfig {
    pub fn weight(&self, resource: &Name) -> f64 {
        self.resource_weights.get(resource).copied().unwrap_or(1.0)
    }

    pub fn sampling_interval(&self) -> SignedDuration {
        match self.usage_sampling_interval {
            SignedDuration::ZERO => SignedDuration::from_mins(5),
            interval => interval,
        }
    }

    /// The share of a queue's past usage that its present usage replaces in this much time.
    pub fn decay(&self, elapsed: SignedDuration) -> f64 {
        if !self.usage_half_life_time.is_positive() || elapsed.is_negative() {
            return 0.0;
        }
        1.0 - 0.5_f64.powf(elapsed.div_duration_f64(self.usage_half_life_time))
    }
}

/// The feature gates that matter to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Gate {
    AdmissionFairSharing,
    AdmissionGatedBy,
    ConcurrentAdmission,
    DisableWaitForPodsReady,
    KueueDRAIntegration,
    KueueDRARejectWorkloadsWhenDRADisabled,
    PartialAdmission,
    PriorityBoost,
    PrioritySortingWithinCohort,
    QuotaCheckStrategy,
    TopologyAwareScheduling,
    #[serde(other)]
    Other,
}

/// The gates that were set explicitly.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Gates(BTreeMap<Gate, bool>);

impl Gates {
    pub fn override_with(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }
}

#[derive(Debug, thiserror::Error)]
#[error("invalid feature gate {0:?}: expected Name=true or Name=false")]
pub struct InvalidGate(String);

/// Parses the value of `--feature-gates`.
impl FromStr for Gates {
    type Err = InvalidGate;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |setting: &str| {
            let (name, value) = setting.split_once('=')?;
            // The spellings of Go's `strconv.ParseBool`.
            let value = match value.trim() {
                "1" | "t" | "T" | "true" | "True" | "TRUE" => true,
                "0" | "f" | "F" | "false" | "False" | "FALSE" => false,
                _ => return None,
            };
            Some((serde_json::from_value(name.trim().into()).ok()?, value))
        };
        let settings = text.split(',').filter(|setting| !setting.trim().is_empty());
        settings
            .map(|setting| parse(setting).ok_or_else(|| InvalidGate(setting.into())))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl fmt::Display for Gates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.0.iter().filter(|(gate, _)| **gate != Gate::Other);
        write!(
            f,
            "{}",
            known.map(|(gate, on)| format!("{gate:?}={on}")).format(",")
        )
    }
}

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

/// A Deployment, with the gates on its command line if it runs Kueue's manager.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "RawDeployment")]
pub struct Deployment {
    pub meta: Meta,
    pub kueue: Option<KueueManager>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KueueManager {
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
            kueue: Some(KueueManager { gates, config_maps }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn v1beta1_pods_ready_block_needs_enable() {
        let by_creation = |version: &str, enable: bool| {
            let yaml = format!(
                "apiVersion: config.kueue.x-k8s.io/{version}\n\
                 waitForPodsReady: {{enable: {enable}, requeuingStrategy: {{timestamp: Creation}}}}"
            );
            yaml.parse::<Config>().unwrap().requeues_by_creation()
        };
        assert!(!by_creation("v1beta1", false));
        assert!(by_creation("v1beta1", true));
        assert!(by_creation("v1beta2", false));
    }

    #[test]
    fn reads_whatever_kueue_reads() {
        for yaml in [
            "resources:\nfeatureGates:\nwaitForPodsReady:\nadmissionFairSharing:",
            "resources: {excludeResourcePrefixes: null, transformations: null}",
            "waitForPodsReady: {requeuingStrategy: null}",
            "admissionFairSharing: {usageHalfLifeTime: 1.5h, resourceWeights: null}",
            "admissionFairSharing: {usageHalfLifeTime: '0', usageSamplingInterval: 500ms}",
        ] {
            yaml.parse::<Config>().expect(yaml);
        }
    }

    #[test]
    fn reads_go_durations_and_unknown_gates() {
        let yaml = "admissionFairSharing: {usageHalfLifeTime: 0h5m0s}\n\
                    featureGates: {PriorityBoost: true, New: true, Newer: false}";
        let config: Config = yaml.parse().unwrap();
        let sharing = config.fair_sharing().unwrap();
        assert_eq!(sharing.decay(sharing.sampling_interval()), 0.5);
        assert_eq!(config.feature_gates.to_string(), "PriorityBoost=true");
    }
}
