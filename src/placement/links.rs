//! How a pod is traced to the Workload that it runs for.
//!
//! Kueue annotates pods with their Workload only while its topology-aware scheduling is enabled,
//! so owners and the job controllers' own labels count as well.

use crate::model::{Name, Owner, Workload, digest, pod::Pod};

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

/// A digest of something that a pod and its Workload have in common, within their namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Link(u64);

impl Link {
    pub fn of_pod(pod: &Pod) -> impl Iterator<Item = Self> {
        let (namespace, labels) = (&pod.meta.namespace, &pod.meta.labels);
        let workloads = WORKLOAD_LABELS
            .iter()
            .filter_map(|key| labels.get(key))
            .chain(&pod.workload)
            .map(|name| Self::new(namespace, "workload", name));
        // A plain pod owns its Workload.
        let uids = pod
            .owner
            .iter()
            .map(|owner| &*owner.uid)
            .chain([&*pod.meta.uid])
            .filter(|uid| !uid.is_empty())
            .map(|uid| Self::new(namespace, "uid", uid));
        let jobs = JOB_LABELS
            .iter()
            .filter_map(|(_, label)| Some(Self::new(namespace, label, labels.get(label)?)));
        workloads.chain(uids).chain(jobs)
    }

    pub fn of_workload(workload: &Workload) -> impl Iterator<Item = Self> {
        let namespace = &workload.meta.namespace;
        let uids = workload
            .owners
            .iter()
            .map(|owner| Self::new(namespace, "uid", &owner.uid));
        let job = job_label(workload).map(|(label, name)| Self::new(namespace, label, name));
        uids.chain(job)
            .chain([Self::new(namespace, "workload", &workload.meta.name)])
    }

    fn new(namespace: &str, kind: &str, value: &str) -> Self {
        Self(digest((namespace, kind, value)))
    }
}

/// Whether a workload's pods would be found without Kueue's annotation.
pub fn is_traceable(workload: &Workload) -> bool {
    let owns_pods =
        |owner: &Owner| owner.kind == "Pod" || owner.api_version.starts_with("kubeflow.org/");
    job_label(workload).is_some() || workload.owner().is_some_and(owns_pods)
}

/// The label that names its job on a workload's pods, which their template lacks.
pub fn job_label(workload: &Workload) -> Option<(&'static str, &Name)> {
    let owner = workload.owner()?;
    let (_, label) = JOB_LABELS.iter().find(|(kind, _)| owner.kind == *kind)?;
    Some((label, &owner.name))
}
