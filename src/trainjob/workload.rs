//! The Workload that Kueue would create for a TrainJob.

use super::{
    Registry, TrainJob,
    job::{Trainer, non_empty},
    merge,
};
use crate::{
    jobs::{self, MissingClass},
    model::{
        Coverage, Kind, Meta, Name, PodSet, PriorityClassRef, ResourceRequirements, Rule, Shape,
        TopologyLevel, Workload,
        training::{JobSetSpec, MlPolicy, ReplicatedJob},
    },
    queue::Snapshot,
};

const REQUIRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-required-topology";
const PREFERRED_TOPOLOGY: &str = "kueue.x-k8s.io/podset-preferred-topology";
const TOPOLOGY_REQUESTS: [&str; 4] = [
    REQUIRED_TOPOLOGY,
    PREFERRED_TOPOLOGY,
    "kueue.x-k8s.io/podset-unconstrained-topology",
    "kueue.x-k8s.io/podset-slice-required-topology",
];

/// Why a TrainJob has no Workload to show.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WorkloadError {
    #[error("it has no kueue.x-k8s.io/queue-name label")]
    NoQueue,
    #[error("it adopts a prebuilt Workload")]
    Prebuilt,
    #[error("its runtime is not known")]
    NoRuntime,
    #[error("its patches or resources are past our limits")]
    TooLarge,
    #[error("{} {:?} does not exist", .0.name(), .1)]
    NoPriorityClass(Kind, Name),
    #[error("its priority is not known, since {0} could not be read")]
    UnknownPriority(Kind),
}

/// The Workload of `job`.
pub fn workload(
    job: &TrainJob,
    registry: &Registry,
    queues: &Snapshot,
) -> Result<Workload, WorkloadError> {
    let labels = &job.metadata.labels;
    let config = &queues.config;
    let queue = job.queue().or(default_queue(job.namespace(), queues));
    let queue = queue.ok_or(WorkloadError::NoQueue)?;
    if non_empty(&labels.prebuilt_workload).is_some() {
        return Err(WorkloadError::Prebuilt);
    }
    let runtime = job.runtime();
    let runtime = runtime.and_then(|(kind, key)| registry.runtime(kind, &key));
    let runtime = &runtime.ok_or(WorkloadError::NoRuntime)?.spec;
    if resource_names(&job.spec.trainer) > 2 * Shape::MAX_RESOURCE_NAMES {
        return Err(WorkloadError::TooLarge);
    }
    let patches = job.patch_templates().ok();
    let template = patches
        .and_then(|patches| merge::patched(&runtime.template, &patches))
        .ok_or(WorkloadError::TooLarge)?;

    let max_seconds = labels.max_execution_seconds.as_ref();
    let shape = Shape {
        pod_sets: pod_sets(
            &template.spec,
            runtime.ml_policy.as_ref(),
            &job.spec.trainer,
            config.follows(Rule::MergedTrainJobResources),
        ),
        priority_class: priority_class(job, &template.spec),
        max_execution_seconds: max_seconds
            .and_then(|seconds| seconds.parse().ok())
            .filter(|seconds| *seconds > 0),
        ..Shape::default()
    };
    let meta = Meta {
        namespace: Name::unique(job.namespace()),
        name: Name::unique(&format!("trainjob-{}", job.metadata.name)),
        ..Meta::default()
    };
    let mut workload = Workload::new(meta, Name::unique(queue), 0, shape);
    workload.priority = None;
    registry.fill_defaults(&mut workload, queues)?;
    Ok(workload)
}

impl Registry {
    /// Gives a job's new Workload the queue and the priority that it lacks.
    pub fn fill_defaults(
        &self,
        workload: &mut Workload,
        queues: &Snapshot,
    ) -> Result<(), WorkloadError> {
        if workload.queue.is_empty()
            && let Some(queue) = default_queue(&workload.meta.namespace, queues)
        {
            workload.queue = queue.into();
        }
        if workload.priority.is_some() {
            return Ok(());
        }
        let classes: Vec<_> = self.priority_classes().collect();
        jobs::set_priority(workload, &classes, &queues.config)
            .map_err(|MissingClass(kind, name)| WorkloadError::NoPriorityClass(kind, name))
    }
}

impl WorkloadError {
    /// A class is not missing just because its kind was not read.
    pub fn given(self, coverage: &Coverage) -> Self {
        match self {
            Self::NoPriorityClass(kind, _) if !coverage.has(kind) => Self::UnknownPriority(kind),
            why => why,
        }
    }
}

fn default_queue(namespace: &str, queues: &Snapshot) -> Option<&'static str> {
    let local_queues = &queues.namespace(namespace).local_queues;
    jobs::default_queue(&queues.config, |name| local_queues.contains_key(name))
}

fn resource_names(trainer: &Trainer) -> usize {
    let resources = trainer.resources_per_node.iter();
    let names = resources.flat_map(|each| each.requests.iter().chain(each.limits.iter()));
    names.count()
}

/// The job's WorkloadPriorityClass, or else its pods' first PriorityClass.
fn priority_class(job: &TrainJob, template: &JobSetSpec) -> Option<PriorityClassRef> {
    let own = non_empty(&job.metadata.labels.priority_class);
    let mut of_pods = template
        .jobs
        .iter()
        .map(|job| &*job.pod().priority_class_name);
    let name = own.or(of_pods.find(|name| !name.is_empty()))?;
    Some(PriorityClassRef {
        name: Name::unique(name),
        of_pods: own.is_none(),
    })
}

/// One pod set for each replicated job.
fn pod_sets(
    template: &JobSetSpec,
    policy: Option<&MlPolicy>,
    trainer: &Trainer,
    merges: bool,
) -> Box<[PodSet]> {
    let mpi = policy.and_then(|policy| policy.mpi.as_ref());
    let launcher_is_node = mpi.is_some_and(|mpi| mpi.run_launcher_as_node);
    // The job that `numNodes` sizes.
    let nodes = match mpi {
        Some(_) => template.job(ReplicatedJob::NODE),
        None => template.jobs.iter().find(|job| job.is_trainer()),
    };

    let pod_set = |job: &ReplicatedJob| {
        let is_nodes = nodes.is_some_and(|nodes| nodes.name == job.name);
        let pods = match trainer.num_nodes {
            Some(count) if is_nodes && launcher_is_node => count.saturating_sub(1).max(1),
            Some(count) if is_nodes => count,
            _ => pods_in_runtime(job, policy),
        };
        let resources = if job.is_trainer() || (is_nodes && launcher_is_node) {
            trainer.resources_per_node.as_ref()
        } else {
            None
        };
        pod_set(job, pods.saturating_mul(replicas(job)), resources, merges)
    };
    template.jobs.iter().map(pod_set).collect()
}

fn pods_in_runtime(job: &ReplicatedJob, policy: Option<&MlPolicy>) -> i32 {
    let pods = match policy {
        Some(policy) if job.is_trainer() => policy.num_nodes,
        _ => job.template.spec.parallelism,
    };
    pods.unwrap_or(1).max(1)
}

fn replicas(job: &ReplicatedJob) -> i32 {
    match job.step() {
        Some("trainer" | "dataset-initializer" | "model-initializer") => 1,
        _ => job.replicas.unwrap_or(1),
    }
}

fn pod_set(
    job: &ReplicatedJob,
    count: i32,
    per_node: Option<&ResourceRequirements>,
    merges: bool,
) -> PodSet {
    let mut spec = job.pod().to_spec();
    let names = job.pod().containers.iter().map(|container| &container.name);
    let mut containers = names.zip(&mut spec.containers);
    // Quota follows the version of Trainer that is built into Kueue, not the one that is installed.
    if let Some(resources) = per_node.filter(|stated| **stated != ResourceRequirements::default())
        && let Some((_, node)) = containers.find(|(name, _)| *name == ReplicatedJob::NODE)
    {
        let of_runtime = std::mem::replace(&mut node.resources, resources.clone());
        if merges {
            node.resources.requests.fill_from(&of_runtime.requests);
            node.resources.limits.fill_from(&of_runtime.limits);
        }
    }

    let metadata = &job.template.spec.template.metadata;
    let is_set = |key: &&str| metadata.annotations.get(key).is_some();
    let annotation = |key| metadata.annotations.get(key).cloned();
    let topology_level = TopologyLevel::new(
        annotation(REQUIRED_TOPOLOGY),
        annotation(PREFERRED_TOPOLOGY),
    );
    // Kueue groups only the pod sets that name a level.
    let group = if topology_level.is_some() {
        annotation("kueue.x-k8s.io/podset-group-name")
    } else {
        None
    };
    PodSet {
        name: job.name.clone(),
        count: count.try_into().unwrap_or(0),
        group,
        wants_topology: TOPOLOGY_REQUESTS.iter().any(is_set),
        topology_level,
        labels: metadata.labels.clone(),
        spec: spec.shared(),
        ..PodSet::default()
    }
}
