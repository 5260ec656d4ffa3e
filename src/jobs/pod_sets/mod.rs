//! The pod sets of each kind of job: the `PodSets` methods of Kueue's integrations.
//!
//! A field that is left out has the default of its CRD.

pub(super) mod kubeflow;
pub(super) mod pods;
pub(super) mod ray;
pub(super) mod spark;
mod topology;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    JobKind,
    field::{Field, InvalidField},
};
use crate::model::{PodSpec, training::TemplateMeta};

const MAIN: &str = "main";
const MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";

pub(super) type PodSets = Result<Vec<PodSetSpec>, InvalidField>;

/// As in a Workload's spec.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PodSetSpec {
    name: String,
    count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_count: Option<u32>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    topology_request: Map<String, Value>,
    template: Value,
}

impl PodSetSpec {
    fn new(name: &str, count: u32, template: &Field<'_>) -> Result<Self, InvalidField> {
        let (metadata, spec) = (template.get("metadata"), template.get("spec"));
        if spec.get("containers").items()?.is_empty() {
            return Err(spec.get("containers").invalid("must list a container"));
        }
        spec.check::<PodSpec>()?;
        metadata.check::<Option<TemplateMeta>>()?;
        let labels = metadata.value.get("labels").cloned();
        Ok(Self {
            name: name.to_lowercase(),
            count,
            min_count: None,
            topology_request: topology::request(template)?,
            template: json!({
                "metadata": {"labels": labels.unwrap_or_else(|| json!({}))},
                "spec": spec.value,
            }),
        })
    }

    pub fn priority_class(&self) -> Option<&str> {
        let name = self.template["spec"]["priorityClassName"].as_str();
        name.filter(|name| !name.is_empty())
    }

    fn add_container(&mut self, resources: Value) {
        if let Some(Value::Array(containers)) = self.template.pointer_mut("/spec/containers") {
            containers.push(json!({"resources": resources}));
        }
    }
}

pub(super) fn job(job: &Field<'_>) -> PodSets {
    let spec = job.get("spec");
    let mut set = PodSetSpec::new(MAIN, pods_of_job(&spec)?, &spec.get("template"))?;
    let least = job.annotation(MIN_PARALLELISM);
    set.min_count = least.parse("a number")?;
    if set
        .min_count
        .is_some_and(|count| count == 0 || count >= set.count)
    {
        return Err(least.invalid(format!("must be above 0 and below {}", set.count)));
    }
    Ok(vec![set])
}

fn pods_of_job(spec: &Field<'_>) -> Result<u32, InvalidField> {
    let parallelism = spec.get("parallelism").count_or(1)?;
    Ok(parallelism.min(spec.get("completions").count_or(parallelism)?))
}

pub(super) fn job_set(job_set: &Field<'_>) -> PodSets {
    let pod_set = |job: &Field<'_>| {
        let (spec, replicas) = (job.at("template.spec"), job.get("replicas").count_or(1)?);
        let count = pods_of_job(&spec)?.saturating_mul(replicas);
        PodSetSpec::new(
            job.get("name").required_text()?,
            count,
            &spec.get("template"),
        )
    };
    let jobs = job_set.at("spec.replicatedJobs").items()?;
    jobs.iter().map(pod_set).collect()
}

pub(super) fn stateful_set(set: &Field<'_>) -> PodSets {
    let count = set.at("spec.replicas").count_or(1)?;
    Ok(vec![PodSetSpec::new(
        MAIN,
        count,
        &set.at("spec.template"),
    )?])
}

/// The pod sets of one replica, since each replica gets a Workload of its own.
pub(super) fn deployment(deployment: &Field<'_>) -> PodSets {
    Ok(vec![PodSetSpec::new(
        MAIN,
        1,
        &deployment.at("spec.template"),
    )?])
}

/// The pod sets of one replica, since each replica gets a Workload of its own.
pub(super) fn leader_worker_set(set: &Field<'_>) -> PodSets {
    let group = set.at("spec.leaderWorkerTemplate");
    let (leader, worker) = (group.get("leaderTemplate"), group.get("workerTemplate"));
    let size = group.get("size").count_or(1)?;
    if !leader.is_set() {
        return Ok(vec![PodSetSpec::new(MAIN, size, &worker)?]);
    }
    Ok(vec![
        PodSetSpec::new("leader", 1, &leader)?,
        PodSetSpec::new("worker", size.saturating_sub(1), &worker)?,
    ])
}

pub(super) fn app_wrapper(wrapper: &Field<'_>) -> PodSets {
    let mut sets = Vec::new();
    for component in wrapper.at("spec.components").items()? {
        let declared = component.get("podSets").items()?;
        if declared.is_empty() {
            sets.extend(wrapped(&component)?);
        }
        for set in declared {
            let template = component.at(set.get("path").required_text()?);
            sets.push(PodSetSpec::new(
                MAIN,
                set.get("replicas").count_or(1)?,
                &template,
            )?);
        }
    }
    let name = wrapper.at("metadata.name").text().unwrap_or_default();
    for (index, set) in sets.iter_mut().enumerate() {
        (set.name, set.min_count) = (format!("{name}-{index}"), None);
    }
    Ok(sets)
}

/// What AppWrapper infers for a component that declares no pod sets.
fn wrapped(component: &Field<'_>) -> PodSets {
    let object = component.get("template");
    let text = |name| object.get(name).text().unwrap_or_default();
    let Some(kind) = JobKind::of(text("apiVersion"), text("kind")) else {
        return Ok(Vec::new());
    };
    match kind.name {
        "Job" | "JobSet" | "PyTorchJob" | "Pod" => (kind.pod_sets)(&object),
        "Deployment" | "StatefulSet" => stateful_set(&object),
        name => Err(component
            .get("podSets")
            .invalid(format!("must be declared for queuelens to size a {name}"))),
    }
}

/// A TrainJob's pod sets come from its runtime, so `trainjob::workload` works them out.
pub(super) fn train_job(job: &Field<'_>) -> PodSets {
    Err(job
        .at("spec.runtimeRef")
        .invalid("its runtime was not read"))
}
