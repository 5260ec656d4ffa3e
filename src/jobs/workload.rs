//! The Workload that Kueue would make for a job: its `ConstructWorkload`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    Job,
    field::{Field, InvalidField},
    job::PRIORITY_CLASS,
    pod_sets::{PodSetSpec, pods},
    skip::MAX_POD_SETS,
};
use crate::model::{KUEUE, Kind};

const GATED_BY: &str = "kueue.x-k8s.io/admission-gated-by";

/// A Workload that still lacks what only its cluster can tell: the [default
/// queue](super::default_queue) and its [priority](super::set_priority).
pub struct WorkloadDraft {
    pub manifest: Value,
    /// How many such Workloads the job gets.
    pub replicas: u32,
}

impl Job {
    /// Whether it is no job, but a Workload that someone wrote themselves.
    pub fn is_workload(&self) -> bool {
        Kind::of(&self.api_version, &self.kind_name) == Some(Kind::Workload)
    }

    /// The members of its pod group that are among `jobs`, itself included.
    pub fn group_among<'a>(&self, jobs: &'a [Self]) -> Vec<&'a Self> {
        let Some(group) = self.pod_group() else {
            return Vec::new();
        };
        let is_member = |job: &&Self| {
            job.meta.namespace == self.meta.namespace && job.pod_group() == Some(group)
        };
        jobs.iter().filter(is_member).collect()
    }

    /// A pod's group is looked for among `jobs`.
    pub fn draft(&self, jobs: &[Self]) -> Result<WorkloadDraft, InvalidField> {
        let root = Field::root(&self.object);
        if self.is_workload() {
            return self.as_draft();
        }
        let members = self.group_among(jobs);
        let members = members
            .iter()
            .map(|pod| Field::root(&pod.object))
            .collect_vec();
        let pod_sets = match self.kind {
            None => return Err(root.get("kind").invalid("Kueue has no integration for it")),
            Some(_) if !members.is_empty() => pods::group(&root, &members)?,
            Some(kind) => (kind.pod_sets)(&root)?,
        };
        check_size(pod_sets.len(), &root)?;

        let mut spec = json!({"queueName": self.queue().unwrap_or_default(), "podSets": pod_sets});
        if let Some((kind, name)) = self.priority_class(&pod_sets) {
            spec["priorityClassRef"] =
                json!({"group": kind.group(), "kind": kind.name(), "name": name});
        }
        let limit = self.label("kueue.x-k8s.io/max-exec-time-seconds");
        if let Some(seconds @ 1..) = limit.and_then(|limit| limit.parse::<i32>().ok()) {
            spec["maximumExecutionTimeSeconds"] = seconds.into();
        }
        let mut replicas = 1;
        if self.is("Deployment") || self.is("LeaderWorkerSet") {
            replicas = root.at("spec.replicas").count_or(1)?;
        }
        let manifest = json!({
            "apiVersion": format!("{KUEUE}/v1beta2"),
            "kind": "Workload",
            "metadata": self.workload_metadata(),
            "spec": spec,
        });
        Ok(WorkloadDraft { manifest, replicas })
    }

    /// A Workload gets none of a job's defaults.
    fn as_draft(&self) -> Result<WorkloadDraft, InvalidField> {
        let root = Field::root(&self.object);
        check_size(root.at("spec.podSets").items()?.len(), &root)?;
        root.at("spec.queueName").required_text()?;
        let mut manifest = self.object.clone();
        if let Value::Object(metadata) = &mut manifest["metadata"] {
            metadata.insert("name".into(), self.meta.name.as_str().into());
        }
        let fields = ["priority", "priorityClassRef", "priorityClassName"];
        if fields.iter().all(|field| self.spec()[field].is_null()) {
            manifest["spec"]["priority"] = 0.into();
        }
        let replicas = 1;
        Ok(WorkloadDraft { manifest, replicas })
    }

    fn priority_class<'a>(&'a self, pod_sets: &'a [PodSetSpec]) -> Option<(Kind, &'a str)> {
        if let Some(name) = self.label(PRIORITY_CLASS) {
            return Some((Kind::WorkloadPriorityClass, name));
        }
        let of_policy = Field::root(self.spec()).at("runPolicy.schedulingPolicy.priorityClass");
        let of_pods = pod_sets.iter().find_map(PodSetSpec::priority_class);
        Some((Kind::PriorityClass, of_policy.text().or(of_pods)?))
    }

    /// Kueue's name for it also ends in a hash of the job's UID.
    fn workload_metadata(&self) -> Value {
        let (kind, name) = (self.kind_name.to_lowercase(), &self.meta.name);
        let own_name = format!("{kind}-{}", name.trim_end_matches('-'));
        let gates = self.annotation(GATED_BY).map(|gates| (GATED_BY, gates));
        json!({
            "namespace": self.meta.namespace,
            "name": self.pod_group().unwrap_or(&own_name),
            "annotations": Value::from_iter(gates),
            "ownerReferences": [
                {"apiVersion": self.api_version, "kind": self.kind_name, "name": name, "controller": true},
            ],
        })
    }
}

fn check_size(pod_sets: usize, job: &Field<'_>) -> Result<(), InvalidField> {
    if (1..=MAX_POD_SETS).contains(&pod_sets) {
        return Ok(());
    }
    let cause = format!("makes {pod_sets} pod sets, and Kueue takes 1 to {MAX_POD_SETS}");
    Err(job.get("spec").invalid(cause))
}
