//! Kubeflow Trainer's runtimes, and the JobSets that run its jobs.

use serde::Deserialize;

use super::{Affinity, Container, Labels, Meta, Name, PodSpec};

/// A TrainingRuntime or a ClusterTrainingRuntime.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct TrainingRuntime {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    pub spec: RuntimeSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RuntimeSpec {
    pub ml_policy: Option<MlPolicy>,
    pub pod_group_policy: PodGroupPolicy,
    pub template: Template<JobSetSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MlPolicy {
    pub num_nodes: Option<i32>,
    pub torch: Option<TorchPolicy>,
    pub mpi: Option<MpiPolicy>,
    pub flux: Option<FluxPolicy>,
    pub xgboost: Option<Present>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct PodGroupPolicy {
    pub volcano: Option<Present>,
}

/// An object whose presence is all that matters.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Present {}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TorchPolicy {
    pub env_injection: EnvInjection,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct EnvInjection {
    pub targets: Vec<InjectionTarget>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InjectionTarget {
    pub job_name: Name,
    pub container_names: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MpiPolicy {
    pub run_launcher_as_node: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FluxPolicy {
    pub num_proc_per_node: Option<i32>,
}

/// The template of a JobSet, Job or pod. A TrainJob's patches have the same form.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Template<S: Default> {
    pub metadata: TemplateMeta,
    pub spec: S,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct TemplateMeta {
    pub labels: Labels,
    pub annotations: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct JobSetSpec {
    #[serde(rename = "replicatedJobs")]
    pub jobs: Vec<ReplicatedJob>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ReplicatedJob {
    pub name: Name,
    pub replicas: Option<i32>,
    pub template: Template<JobSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct JobSpec {
    pub parallelism: Option<i32>,
    pub template: Template<RuntimePodSpec>,
}

/// A pod's spec with the names that patches and rules refer to, which [`PodSpec`] drops.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RuntimePodSpec {
    pub containers: Vec<NamedContainer>,
    pub init_containers: Vec<NamedContainer>,
    pub priority_class_name: Name,
    pub affinity: Option<Box<Affinity>>,
    /// Everything but the fields above.
    #[serde(flatten)]
    pub rest: PodSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamedContainer {
    pub name: Name,
    pub env: Vec<Present>,
    pub volume_mounts: Vec<VolumeMount>,
    #[serde(flatten)]
    pub rest: Container,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeMount {
    pub name: Name,
    pub mount_path: Name,
}

impl JobSetSpec {
    pub fn job(&self, name: &str) -> Option<&ReplicatedJob> {
        self.jobs.iter().find(|job| job.name == name)
    }
}

impl ReplicatedJob {
    /// The name of the job, and of the container, that does the training.
    pub const NODE: &str = "node";

    /// The part of a TrainJob that configures this job: `trainer`, or an initializer.
    pub fn step(&self) -> Option<&str> {
        let labels = &self.template.metadata.labels;
        let step = labels.get("trainer.kubeflow.org/trainjob-ancestor-step")?;
        Some(step)
    }

    pub fn is_trainer(&self) -> bool {
        self.step() == Some("trainer")
    }

    pub fn pod(&self) -> &RuntimePodSpec {
        &self.template.spec.template.spec
    }
}

impl RuntimePodSpec {
    /// A regular container.
    pub fn container(&self, name: &str) -> Option<&NamedContainer> {
        self.containers.iter().find(|known| known.name == name)
    }

    /// Init containers, then regular ones.
    pub fn all_containers(&self) -> impl Iterator<Item = &NamedContainer> {
        self.init_containers.iter().chain(&self.containers)
    }

    /// Whether a container of either sort has this name.
    pub fn has_container(&self, name: &str) -> bool {
        self.all_containers().any(|known| known.name == name)
    }

    pub fn to_spec(&self) -> PodSpec {
        let unnamed = |containers: &[NamedContainer]| {
            let containers = containers.iter();
            containers.map(|named| named.rest.clone()).collect()
        };
        PodSpec {
            containers: unnamed(&self.containers),
            init_containers: unnamed(&self.init_containers),
            affinity: self.affinity.clone(),
            ..self.rest.clone()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct JobSet {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    #[serde(default)]
    status: JobSetStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JobSetStatus {
    replicated_jobs_status: Vec<JobStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct JobStatus {
    name: Name,
    active: i32,
}

impl JobSet {
    /// The replicated jobs that still have running or pending pods.
    pub fn active_jobs(&self) -> impl Iterator<Item = &Name> {
        let jobs = self.status.replicated_jobs_status.iter();
        jobs.filter(|job| job.active > 0).map(|job| &job.name)
    }
}
