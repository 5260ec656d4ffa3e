//! The parts of Kueue's Configuration that change its answers.

use std::{collections::BTreeMap, str::FromStr};

use jiff::SignedDuration;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::{
    Amounts, Gate, Gates, Name, Namespace, Operator, Quantities, Requirement, Rule, Selector,
    Version,
};

/// A Kueue `Configuration`, with the version of Kueue that runs with it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    api_version: Option<String>,
    /// Where Kueue itself runs.
    namespace: Option<Name>,
    #[serde(default)]
    integrations: Integrations,
    #[serde(default)]
    pub manage_jobs_without_queue_name: bool,
    managed_jobs_namespace_selector: Option<Selector>,
    wait_for_pods_ready: Option<WaitForPodsReady>,
    fair_sharing: Option<CohortFairSharing>,
    admission_fair_sharing: Option<AdmissionFairSharing>,
    #[serde(default)]
    pub resources: ResourcesConfig,
    #[serde(default)]
    pub feature_gates: Gates,
    #[serde(skip)]
    pub version: Version,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Integrations {
    frameworks: Vec<String>,
    /// As `Kind.version.group`.
    external_frameworks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WaitForPodsReady {
    enable: bool,
    block_admission: Option<bool>,
    requeuing_strategy: RequeuingStrategy,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CohortFairSharing {
    enable: bool,
    preemption_strategies: Vec<PreemptionStrategy>,
}

/// How the preemptor's share must compare with that of the side which it preempts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum PreemptionStrategy {
    LessThanOrEqualToFinalShare,
    LessThanInitialShare,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct RequeuingStrategy {
    timestamp: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionFairSharing {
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
    pub device_class_mappings: Vec<DeviceClassMapping>,
    quota_check_strategy: Option<String>,
}

/// The name under which quota counts the devices of some DeviceClasses.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceClassMapping {
    pub name: Name,
    pub device_class_names: Vec<Name>,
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
        self.feature_gates.enabled(gate, self.version)
    }

    pub fn follows(&self, rule: Rule) -> bool {
        self.version.follows(rule)
    }

    /// Whether Kueue looks at the jobs of a framework, such as `batch/job`.
    pub fn integrates(&self, framework: &str) -> bool {
        match self.integrations.frameworks.as_slice() {
            [] => framework == "batch/job",
            frameworks => frameworks.iter().any(|name| name == framework),
        }
    }

    /// Whether another controller makes the Workloads for a kind.
    pub fn is_external(&self, group: &str, kind: &str) -> bool {
        self.integrations
            .external_frameworks
            .iter()
            .any(|framework| {
                let mut parts = framework.splitn(3, '.');
                parts.next() == Some(kind) && parts.nth(1) == Some(group)
            })
    }

    /// Selects the namespaces whose jobs Kueue manages.
    pub fn managed_namespaces(&self) -> Selector {
        let own = self.namespace.clone().unwrap_or("kueue-system".into());
        let default = Requirement {
            key: Namespace::NAME_LABEL.into(),
            operator: Operator::NotIn,
            values: vec!["kube-system".into(), own],
        };
        self.managed_jobs_namespace_selector
            .clone()
            .unwrap_or(Selector(vec![default]))
    }

    /// Whether a workload whose pods timed out keeps its place, rather than going to the back.
    pub fn requeues_by_creation(&self) -> bool {
        self.wait_for_pods_ready()
            .is_some_and(|wait| wait.requeuing_strategy.timestamp.as_deref() == Some("Creation"))
    }

    /// Whether nothing is admitted until the pods of all admitted workloads are ready.
    pub fn blocks_admission(&self) -> bool {
        self.wait_for_pods_ready()
            .is_some_and(|wait| wait.block_admission.unwrap_or(self.is_v1beta1()))
    }

    /// Present if shares decide between the queues of a cohort.
    pub fn preemption_strategies(&self) -> Option<&[PreemptionStrategy]> {
        let sharing = self.fair_sharing.as_ref()?;
        if self.is_v1beta1() && !sharing.enable {
            return None;
        }
        Some(match sharing.preemption_strategies.as_slice() {
            [] => &[
                PreemptionStrategy::LessThanOrEqualToFinalShare,
                PreemptionStrategy::LessThanInitialShare,
            ],
            strategies => strategies,
        })
    }

    fn wait_for_pods_ready(&self) -> Option<&WaitForPodsReady> {
        let wait = self.wait_for_pods_ready.as_ref()?;
        let is_on = wait.enable || !self.is_v1beta1();
        (is_on && !self.enabled(Gate::DisableWaitForPodsReady)).then_some(wait)
    }

    /// In v1beta1, a section counts only if it has `enable: true`.
    fn is_v1beta1(&self) -> bool {
        let version = self.api_version.as_deref();
        version.is_some_and(|version| version.ends_with("/v1beta1"))
    }

    pub fn admission_fair_sharing(&self) -> Option<&AdmissionFairSharing> {
        if !self.enabled(Gate::AdmissionFairSharing) {
            return None;
        }
        self.admission_fair_sharing.as_ref()
    }

    pub fn ignores_undeclared_resources(&self) -> bool {
        self.enabled(Gate::QuotaCheckStrategy)
            && self.resources.quota_check_strategy.as_deref() == Some("IgnoreUndeclared")
    }
}

impl AdmissionFairSharing {
    pub fn weight(&self, resource: &Name) -> f64 {
        self.resource_weights.get(resource).copied().unwrap_or(1.0)
    }

    /// The usage of holding these amounts.
    pub fn usage(&self, amounts: &Amounts) -> f64 {
        let in_units = |(name, amount): (&Name, i64)| {
            self.weight(name) * amount as f64 / if name == "cpu" { 1000.0 } else { 1.0 }
        };
        amounts.iter().map(in_units).sum()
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
    fn v1beta1_sections_have_their_own_defaults() {
        let config = |version: &str, body: &str| {
            let yaml = format!("apiVersion: config.kueue.x-k8s.io/{version}\n{body}");
            yaml.parse::<Config>().unwrap()
        };
        assert!(config("v1beta1", "waitForPodsReady: {enable: true}").blocks_admission());
        assert!(!config("v1beta2", "waitForPodsReady: {timeout: 5m}").blocks_admission());
        let is_fair = |version, body| config(version, body).preemption_strategies().is_some();
        assert!(!is_fair("v1beta1", "fairSharing: {}"));
        assert!(is_fair("v1beta1", "fairSharing: {enable: true}"));
        assert!(is_fair("v1beta2", "fairSharing: {}"));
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
        let sharing = config.admission_fair_sharing().unwrap();
        assert_eq!(sharing.decay(sharing.sampling_interval()), 0.5);
        assert_eq!(config.feature_gates.to_string(), "PriorityBoost=true");
    }
}
