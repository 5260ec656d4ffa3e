//! TrainJobs, runtimes and reviews, shared with the cluster tests and the benchmark.

#![allow(dead_code)]

use queuelens::{
    model::{Change, Kind},
    trainjob::{Registry, TrainJob},
};
use serde_json::{Value, json};

use crate::support::{
    Build, Http,
    objects::{FLAVOR, GPU, cluster_queue, flavor, local_queue, namespace, object, workload},
};

pub const TRAINER: &str = "trainer.kubeflow.org/v1alpha1";
pub const MUTATE: &str = "/mutate-trainer-kubeflow-org-v1alpha1-trainjob";
pub const VALIDATE: &str = "/validate-trainer-kubeflow-org-v1alpha1-trainjob";
pub const PREVIEW: &str = "/apis/queuelens.dev/v1alpha1/trainjobpreviews";

pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";
pub const JOBS: &str = "/spec/template/spec/replicatedJobs";
/// Where a replicated job keeps its pod's spec.
pub const POD: &str = "/template/spec/template/spec";

/// A job named `train` in namespace `ml`, after the CRD's defaults.
pub fn train_job(runtime: &str) -> Value {
    let kind = Kind::ClusterTrainingRuntime;
    let reference = json!({"apiGroup": kind.group(), "kind": kind.name(), "name": runtime});
    object(TRAINER, "TrainJob", "train")
        .in_namespace("ml")
        .with("/spec/runtimeRef", reference)
}

/// A [`train_job`] for the runtime `torch`, in a LocalQueue.
pub fn queued_job(queue: &str, nodes: i32, gpus_per_node: u32) -> Value {
    let resources = json!({"limits": {GPU: gpus_per_node}});
    train_job("torch")
        .label(QUEUE_LABEL, queue)
        .with("/spec/trainer/numNodes", nodes)
        .with("/spec/trainer/resourcesPerNode", resources)
}

/// A cluster runtime with one job, `node`, which trains.
pub fn runtime(name: &str, ml_policy: Value) -> Value {
    object(TRAINER, "ClusterTrainingRuntime", name)
        .with("/spec/mlPolicy", ml_policy)
        .with(JOBS, [step(replicated_job("node"), "trainer")])
}

pub fn torch_runtime() -> Value {
    runtime("torch", json!({"torch": {}}))
}

/// A job whose one container has the job's name.
pub fn replicated_job(name: &str) -> Value {
    let container = json!({"name": name, "image": "example.com/train:1"});
    json!({"name": name}).with(POD, json!({"containers": [container]}))
}

pub fn step(job: Value, step: &str) -> Value {
    let labels = json!({"trainer.kubeflow.org/trainjob-ancestor-step": step});
    job.with("/template/metadata/labels", labels)
}

/// A runtime patch of one replicated job's pods.
pub fn patch(job: &str, pod: Value) -> Value {
    let jobs = [json!({"name": job}).with(POD, pod)];
    json!({"manager": "example.com/tuner"})
        .with("/trainingRuntimeSpec/template/spec/replicatedJobs", jobs)
}

pub fn job_set(name: &str, active: &[(&str, u32)]) -> Value {
    let status = |(name, active): &(&str, u32)| json!({"name": name, "active": active});
    let statuses: Vec<_> = active.iter().map(status).collect();
    object("jobset.x-k8s.io/v1alpha2", "JobSet", name)
        .in_namespace("ml")
        .with("/status/replicatedJobsStatus", statuses)
}

pub fn priority_class(name: &str, value: i32) -> Value {
    object("scheduling.k8s.io/v1", "PriorityClass", name).with("/value", value)
}

/// The review of a create or, with an old object, an update.
pub fn review(job: &Value, old: Option<&Value>) -> Value {
    let (group, version) = TRAINER.split_once('/').unwrap();
    let kind = json!({"group": group, "version": version, "kind": "TrainJob"});
    let resource = json!({"group": group, "version": version, "resource": "trainjobs"});
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "0df28fbd-5f5f-11e8-bc74-36e6bb280816",
            "kind": kind,
            "resource": resource,
            "requestKind": kind,
            "requestResource": resource,
            "name": job["metadata"]["name"],
            "namespace": job["metadata"]["namespace"],
            "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
            "userInfo": {"username": "alice", "groups": ["system:authenticated"]},
            "object": job,
            "oldObject": old,
            "dryRun": false,
        },
    })
}

pub fn decode(job: &Value) -> TrainJob {
    TrainJob::from_json(&job.to_string()).unwrap()
}

pub fn registry(objects: &[Value]) -> Registry {
    let mut registry = Registry::default();
    for object in objects {
        let text = |field: &str| object[field].as_str().unwrap();
        let kind = Kind::of(text("apiVersion"), text("kind")).unwrap();
        let object = kind.decode(&object.to_string()).unwrap();
        assert!(registry.apply(&Change::Apply(object)));
    }
    registry
}

/// The `response` to a review.
#[track_caller]
pub fn ask(http: &Http, path: &str, review: &Value) -> Value {
    let mut answer = http.post(path, review).ok();
    assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
    answer["response"].take()
}

/// A response's warnings, one to a line.
pub fn warnings(response: &Value) -> String {
    let warnings = response["warnings"].as_array().into_iter().flatten();
    warnings
        .map(|line| format!("{}\n", line.as_str().unwrap()))
        .collect()
}

/// A ClusterQueue of 32 GPUs, with two workloads waiting in `ml/main` and one in `rivals/main`.
pub fn queues() -> Vec<Value> {
    vec![
        namespace("ml"),
        namespace("rivals"),
        flavor(FLAVOR),
        cluster_queue("gpus", 32),
        local_queue("ml", "main", "gpus"),
        local_queue("rivals", "main", "gpus"),
        workload("ml", "first", "main").created(1).priority(100),
        workload("rivals", "secret-plan", "main").created(2),
        workload("ml", "third", "main").created(3),
    ]
}

/// Where a new job in `ml/main` stands among [`queues`].
pub const LAST_PLACE: &str = "4th in ClusterQueue gpus and 3rd in LocalQueue main";
