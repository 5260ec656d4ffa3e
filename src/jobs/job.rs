//! One job, and what Kueue reads from it.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::{End, JobKind, kind::HoldMethod};
use crate::model::{Kind, Manifest, Meta, Name, Owner, Selector};

pub const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";
pub const GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";
pub(super) const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";
pub(super) const PREBUILT_WORKLOAD: &str = "kueue.x-k8s.io/prebuilt-workload-name";
pub(super) const GROUP_TOTAL_COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";
pub(super) const GROUP_FAST_ADMISSION: &str = "kueue.x-k8s.io/pod-group-fast-admission";
pub(super) const ROLE_HASH: &str = "kueue.x-k8s.io/role-hash";
pub(super) const MANAGED: &str = "kueue.x-k8s.io/managed";

/// The values of `managedBy` that leave a job to its usual controller.
const USUAL_CONTROLLERS: [&str; 7] = [
    "kubernetes.io/job-controller",
    "jobset.sigs.k8s.io/jobset-controller",
    "kubeflow.org/training-operator",
    "kubeflow.org/mpi-operator",
    "trainer.kubeflow.org/trainjob-controller",
    "ray.io/kuberay-operator",
    "workload.codeflare.dev/appwrapper-controller",
];

#[derive(Clone, Debug)]
pub struct Job {
    /// Absent if Kueue has no integration of its own for it.
    pub kind: Option<&'static JobKind>,
    pub api_version: Name,
    pub kind_name: Name,
    pub meta: Meta,
    pub controller: Option<Owner>,
    pub(super) object: Value,
}

impl From<&Manifest> for Job {
    fn from(manifest: &Manifest) -> Self {
        Self {
            kind: JobKind::of(&manifest.api_version, &manifest.kind),
            api_version: manifest.api_version.clone(),
            kind_name: manifest.kind.clone(),
            meta: manifest.meta.clone(),
            controller: manifest.controller.clone(),
            object: manifest.to_value(),
        }
    }
}

/// As kubectl names it: `job/train-42`.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind_name.to_lowercase(), self.meta.name)
    }
}

impl Job {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.is_some_and(|own| own.name == kind)
    }

    /// Whether an owner reference means this very job, rather than an earlier one of its name.
    pub fn is_meant_by(&self, owner: &Owner) -> bool {
        let uids = [&*owner.uid, &*self.meta.uid];
        owner.kind == self.kind_name
            && owner.name == self.meta.name
            && (uids[0] == uids[1] || uids.iter().any(|uid| uid.is_empty()))
    }

    /// Whether a saved manifest is this one, which may have been given a generated name since.
    pub fn is_read_as(&self, saved: &Manifest) -> bool {
        let is_unnamed = self.object["metadata"]["name"].is_null();
        let suffix = saved.meta.name.strip_prefix(self.meta.name.as_str());
        saved.kind == self.kind_name
            && saved.meta.namespace == self.meta.namespace
            && suffix.is_some_and(|suffix| {
                suffix.is_empty() || is_unnamed && suffix.parse::<u32>().is_ok()
            })
    }

    /// Whether it came from an API server, rather than from someone's editor.
    pub fn is_submitted(&self) -> bool {
        // `kubectl create --dry-run` writes an empty status.
        let has_status = self
            .status()
            .as_object()
            .is_some_and(|status| !status.is_empty());
        !self.meta.uid.is_empty() || self.meta.created.is_some() || has_status
    }

    pub fn to_value(&self) -> Value {
        self.object.clone()
    }

    pub fn is_being_deleted(&self) -> bool {
        self.object["metadata"]["deletionTimestamp"].is_string()
    }

    pub fn queue(&self) -> Option<&str> {
        self.label(QUEUE_NAME)
    }

    pub fn prebuilt_workload(&self) -> Option<&str> {
        self.annotation(PREBUILT_WORKLOAD)
            .or(self.label(PREBUILT_WORKLOAD))
    }

    pub fn pod_group(&self) -> Option<&str> {
        if !self.is("Pod") {
            return None;
        }
        self.annotation(GROUP_NAME).or(self.label(GROUP_NAME))
    }

    /// Whether it is a pod that Kueue queues by itself, whoever owns it.
    pub fn is_managed_pod(&self) -> bool {
        self.is("Pod") && self.label(MANAGED) == Some("true")
    }

    /// What selects the pods of a Deployment or a StatefulSet.
    pub fn pod_selector(&self) -> Option<Selector> {
        let selector = Selector::deserialize(&self.spec()["selector"]).ok();
        selector.filter(|selector| !selector.0.is_empty())
    }

    /// The objects that Kueue looks up to make its Workload.
    pub fn references(&self) -> Vec<(Kind, &str)> {
        let priority_class = match self.label(PRIORITY_CLASS) {
            Some(name) => Some((Kind::WorkloadPriorityClass, name)),
            None => self
                .pod_priority_class()
                .map(|name| (Kind::PriorityClass, name)),
        };
        let runtime = &self.spec()["runtimeRef"];
        let runtime_kind = match runtime["kind"].as_str() {
            Some("TrainingRuntime") => Kind::TrainingRuntime,
            _ => Kind::ClusterTrainingRuntime,
        };
        let runtime = runtime["name"].as_str().map(|name| (runtime_kind, name));
        runtime.into_iter().chain(priority_class).collect()
    }

    fn pod_priority_class(&self) -> Option<&str> {
        let policy = &self.spec()["runPolicy"]["schedulingPolicy"];
        policy["priorityClass"]
            .as_str()
            .filter(|name| !name.is_empty())
            .or_else(|| first_text(self.spec(), "priorityClassName"))
    }

    /// Whether it is held as Kueue holds a job that it has not admitted.
    pub fn is_held(&self) -> bool {
        match self.kind.map(|kind| kind.hold) {
            Some(HoldMethod::Suspend(field)) => {
                self.object.pointer(field) == Some(&Value::Bool(true))
            }
            Some(HoldMethod::Gate) => self.spec()["schedulingGates"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|gate| gate["name"] == "kueue.x-k8s.io/admission"),
            Some(HoldMethod::GatePods) | None => false,
        }
    }

    /// Whether its own status shows a pod that runs, or ran.
    pub fn has_run(&self) -> bool {
        let counts = ["ready", "readyReplicas", "succeeded", "failed"];
        counts.iter().any(|field| self.count(field) > Some(0))
            || self.status()["phase"] == "Running"
            || self.end().is_some_and(|end| end.succeeded)
    }

    pub fn end(&self) -> Option<End> {
        (self.kind?.end)(self.status())
    }

    /// The controller that `managedBy` hands it to, unless that is the usual one.
    pub fn other_controller(&self) -> Option<&str> {
        let spec = self.spec();
        let name = spec["managedBy"].as_str();
        name.or(spec["runPolicy"]["managedBy"].as_str())
            .filter(|name| !name.is_empty() && !USUAL_CONTROLLERS.contains(name))
    }

    /// The message, which may be empty, with which its own controller refused to run it.
    pub(super) fn rejection(&self) -> Option<&str> {
        let status = self.status();
        (status["jobDeploymentStatus"] == "ValidationFailed")
            .then(|| status["message"].as_str().unwrap_or_default())
    }

    pub(super) fn label(&self, key: &str) -> Option<&str> {
        let value = self.meta.labels.get(key).map(Name::as_str);
        value.filter(|value| !value.is_empty())
    }

    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        let value = self.object["metadata"]["annotations"][key].as_str();
        value.filter(|value| !value.is_empty())
    }

    /// A number in its status.
    pub(super) fn count(&self, field: &str) -> Option<u64> {
        self.status()[field].as_u64()
    }

    pub(super) fn spec(&self) -> &Value {
        &self.object["spec"]
    }

    pub(super) fn status(&self) -> &Value {
        &self.object["status"]
    }
}

/// The first text that a field of this name has, at any depth.
pub(super) fn first_text<'a>(value: &'a Value, field: &str) -> Option<&'a str> {
    let below = |value| first_text(value, field);
    match value {
        Value::Object(fields) => fields
            .get(field)
            .and_then(Value::as_str)
            .filter(|text| !text.is_empty())
            .or_else(|| fields.values().find_map(below)),
        Value::Array(items) => items.iter().find_map(below),
        _ => None,
    }
}
