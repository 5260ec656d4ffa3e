//! A TrainJob, reduced to what admission reads. As in Go, `null` stands for an absent field.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::patch::PatchContent;
use crate::model::{
    Key, Kind, Name, Quantities, ResourceRequirements,
    training::{JobSetSpec, Present, Template},
};

#[derive(Debug, Deserialize)]
pub struct TrainJob {
    #[serde(rename = "kind")]
    _kind: Option<OnlyKind>,
    #[serde(default, deserialize_with = "nullable")]
    pub(super) metadata: TrainJobMeta,
    #[serde(default, deserialize_with = "nullable")]
    pub(super) spec: TrainJobSpec,
}

#[derive(Debug, Deserialize)]
enum OnlyKind {
    TrainJob,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct TrainJobMeta {
    #[serde(deserialize_with = "nullable")]
    pub name: String,
    #[serde(deserialize_with = "nullable")]
    pub namespace: String,
    #[serde(deserialize_with = "nullable")]
    pub labels: KueueLabels,
    #[serde(deserialize_with = "nullable")]
    pub annotations: KueueAnnotations,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct KueueLabels {
    #[serde(rename = "kueue.x-k8s.io/queue-name")]
    pub queue: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/priority-class")]
    pub priority_class: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/max-exec-time-seconds")]
    pub max_execution_seconds: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/prebuilt-workload-name")]
    pub prebuilt_workload: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct KueueAnnotations {
    #[serde(rename = "kueue.x-k8s.io/admission-gated-by")]
    pub gated_by: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TrainJobSpec {
    #[serde(deserialize_with = "nullable")]
    pub runtime_ref: RuntimeRef,
    #[serde(deserialize_with = "nullable")]
    pub initializer: Initializer,
    #[serde(deserialize_with = "nullable")]
    pub trainer: Trainer,
    #[serde(deserialize_with = "nullable")]
    pub runtime_patches: Vec<RuntimePatch>,
    #[serde(deserialize_with = "nullable")]
    pub suspend: bool,
    pub managed_by: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RuntimeRef {
    #[serde(deserialize_with = "nullable")]
    pub name: String,
    #[serde(deserialize_with = "nullable")]
    pub api_group: String,
    #[serde(deserialize_with = "nullable")]
    pub kind: String,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Initializer {
    pub dataset: Option<Present>,
    pub model: Option<Present>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Trainer {
    #[serde(deserialize_with = "nullable")]
    pub command: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub env: Vec<EnvVar>,
    pub num_nodes: Option<i32>,
    pub num_proc_per_node: Option<i32>,
    #[serde(deserialize_with = "resources")]
    pub resources_per_node: Option<ResourceRequirements>,
}

#[derive(Debug, Deserialize)]
pub(super) struct EnvVar {
    #[serde(default, deserialize_with = "nullable")]
    pub name: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct RuntimePatch {
    #[serde(default, deserialize_with = "nullable")]
    pub manager: String,
    pub time: Option<Timestamp>,
    #[serde(rename = "trainingRuntimeSpec")]
    pub content: Option<PatchContent>,
}

/// Why a TrainJob could not be read: the path of the field, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidJob(String);

impl TrainJob {
    /// Slower than plain deserializing, but an error names its field.
    pub fn from_json(json: &str) -> Result<Self, InvalidJob> {
        let json = &mut serde_json::Deserializer::from_str(json);
        serde_path_to_error::deserialize(json).map_err(|error| InvalidJob(error.to_string()))
    }

    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    /// The LocalQueue that its label names.
    pub fn queue(&self) -> Option<&str> {
        non_empty(&self.metadata.labels.queue)
    }

    /// The controllers that hold it out of its queue.
    pub fn gated_by(&self) -> Option<&str> {
        non_empty(&self.metadata.annotations.gated_by)
    }

    pub(super) fn key(&self) -> Key {
        Key {
            namespace: Name::unique(self.namespace()),
            name: Name::unique(&self.metadata.name),
        }
    }

    /// The runtime that it refers to, unless Trainer has no runtimes of that kind.
    pub(super) fn runtime(&self) -> Option<(Kind, Key)> {
        let reference = &self.spec.runtime_ref;
        let kind = [Kind::ClusterTrainingRuntime, Kind::TrainingRuntime]
            .into_iter()
            .find(|kind| kind.name() == reference.kind && kind.group() == reference.api_group)?;
        let mut key = cluster_key(&reference.name);
        if kind.is_namespaced() {
            key.namespace = Name::unique(self.namespace());
        }
        Some((kind, key))
    }

    /// The templates that its patches lay over the runtime's, in order.
    pub(super) fn patch_templates(&self) -> Result<Vec<&Template<JobSetSpec>>, &serde_json::Error> {
        let patches = self.spec.runtime_patches.iter();
        let contents = patches.filter_map(|patch| patch.content.as_ref());
        contents.map(PatchContent::template).collect()
    }
}

pub(super) fn cluster_key(name: &str) -> Key {
    Key {
        namespace: Name::default(),
        name: Name::unique(name),
    }
}

pub(super) fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn nullable<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(from).map(Option::unwrap_or_default)
}

fn resources<'de, D: Deserializer<'de>>(from: D) -> Result<Option<ResourceRequirements>, D::Error> {
    #[derive(Deserialize)]
    struct NullableResources {
        requests: Option<Quantities>,
        limits: Option<Quantities>,
    }

    let resources = Option::<NullableResources>::deserialize(from)?;
    Ok(resources.map(|resources| ResourceRequirements {
        requests: resources.requests.unwrap_or_default(),
        limits: resources.limits.unwrap_or_default(),
    }))
}
