//! How a pod is traced to the Workload that it runs for.
//!
//! Kueue annotates pods with their Workload only while its topology-aware scheduling is enabled,
//! so owners and the job controllers' own labels count as well.

use crate::model::{Name, Workload, pod::Pod};

/// Labels whose value is the name of a pod's Workload.
const WORKLOAD_LABELS: [&str; 2] = [
    "kueue.x-k8s.io/prebuilt-workload-name",
    "kueue.x-k8s.io/pod-group-name",
];

/// For kinds of job, the label that gives their name to their pods.
const JOB_LABELS: [(&str, &str); 6] = [
    ("Job", "batch.kubernetes.io/job-name"),
    ("JobSet", "jobset.sigs.k8s.io/jobset-name"),
    ("TrainJob", "jobset.sigs.k8s.io/jobset-name"),
    ("MPIJob", "training.kubeflow.org/job-name"),
    ("RayCluster", "ray.io/cluster"),
    ("AppWrapper", "workload.codeflare.dev/appwrapper"),
];

/// Something that a pod and its Workload have in common, within their namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    Workload(Name),
    Uid(Box<str>),
    Job { label: &'static str, name: Name },
}

impl Link {
    pub fn of_pod(pod: &Pod) -> impl Iterator<Item = Self> {
        let labels = &pod.meta.labels;
        let workloads = (WORKLOAD_LABELS.iter().filter_map(|key| labels.get(key)))
            .chain(&pod.workload)
            .map(|name| Self::Workload(name.clone()));
        // A plain pod owns its Workload.
        let uids = (pod.owner.iter().map(|owner| &owner.uid))
            .chain([&pod.meta.uid])
            .filter(|uid| !uid.is_empty())
            .map(|uid| Self::Uid(uid.clone()));
        let jobs = JOB_LABELS.iter().filter_map(|&(_, label)| {
            let name = labels.get(label)?.clone();
            Some(Self::Job { label, name })
        });
        workloads.chain(uids).chain(jobs)
    }

    pub fn of_workload(workload: &Workload) -> impl Iterator<Item = Self> {
        let uids = (workload.owners.iter()).map(|owner| Self::Uid(owner.uid.clone()));
        let job = job_label(workload).map(|(label, name)| Self::Job {
            label,
            name: name.clone(),
        });
        uids.chain(job)
            .chain([Self::Workload(workload.meta.name.clone())])
    }
}

/// The label that names its job on a workload's pods, which their template lacks.
pub fn job_label(workload: &Workload) -> Option<(&'static str, &Name)> {
    let owner = workload.owner()?;
    let (_, label) = JOB_LABELS.iter().find(|(kind, _)| owner.kind == *kind)?;
    Some((label, &owner.name))
}
