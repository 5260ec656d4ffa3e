//! The demo's objects as Kubernetes JSON. They are decoded like any others.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    scenario::{DemoJob, NODE_POOLS, PRIORITIES, TEAMS, Variant},
    stage::{JobStage, QuotaReservation, SubmittedJob},
};
use crate::{
    model::{Key, Name, digest},
    placement::DEFAULT_SCHEDULER,
};

const KUEUE: &str = "kueue.x-k8s.io/v1beta2";
const GPU: &str = "nvidia.com/gpu";
const ACCELERATOR: &str = "example.com/accelerator";

impl SubmittedJob {
    fn conditions(&self) -> Vec<Value> {
        let condition = |kind, holds, reason: &str, at: Timestamp| {
            let status = if holds { "True" } else { "False" };
            json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": at})
        };
        let mut conditions = Vec::new();
        if let Some(QuotaReservation { at, .. }) = self.stage.quota() {
            conditions
                .extend(["QuotaReserved", "Admitted"].map(|kind| condition(kind, true, kind, *at)));
        }
        if let JobStage::Pending {
            victims: victims @ 1..,
        } = self.stage
        {
            let mut denial = condition("QuotaReserved", false, "Pending", self.created);
            denial["message"] = format!("Pending the preemption of {victims} workload(s)").into();
            conditions.push(denial);
        }
        if let Some((at, reason)) = self.preemptions.last()
            && matches!(
                self.stage,
                JobStage::Pending { .. } | JobStage::Evicted { .. }
            )
        {
            conditions.push(condition("Evicted", true, "Preempted", *at));
            conditions.push(condition("Preempted", true, &format!("{reason:?}"), *at));
        }
        if let JobStage::Finished { at, .. } = self.stage {
            conditions.push(condition("Finished", true, "Succeeded", at));
        }
        conditions
    }

    pub fn workload(&self) -> Value {
        let job = &self.job;
        let name = job.key().name;
        let template = json!({"spec": pod_spec(job.gpus_per_pod, job.accelerator)});
        let mut workload = json!({
            "apiVersion": KUEUE,
            "kind": "Workload",
            "metadata": {
                "namespace": job.namespace,
                "name": name,
                "uid": uid(&name),
                "creationTimestamp": self.created,
                "labels": {"project": job.project},
                "ownerReferences": [job.owner()],
            },
            "spec": {
                "active": job.variant != Some(Variant::Deactivated),
                "queueName": job.local_queue,
                "priority": job.priority.1,
                "priorityClassRef": {"kind": "WorkloadPriorityClass", "name": job.priority.0},
                "podSets": [{"name": "main", "count": job.pods, "template": template}],
            },
        });
        if job.variant == Some(Variant::Gated) {
            let gate = json!({"kueue.x-k8s.io/admission-gated-by": "example.com/budget"});
            workload["metadata"]["annotations"] = gate;
        }
        let evictions = json!({"reason": "Preempted", "count": self.preemptions.len()});
        workload["status"] = json!({
            "conditions": self.conditions(),
            "schedulingStats": {"evictions": [evictions]},
        });
        if let Some(QuotaReservation {
            cluster_queue,
            flavor,
            ..
        }) = self.stage.quota()
        {
            let assignment = json!({
                "name": "main",
                "count": job.pods,
                "flavors": {"cpu": flavor, "memory": flavor, GPU: flavor},
                "resourceUsage": requests(job.pods * job.gpus_per_pod),
            });
            workload["status"]["admission"] =
                json!({"clusterQueue": cluster_queue, "podSetAssignments": [assignment]});
        }
        workload
    }
}

/// Everything but the jobs.
pub fn fixtures() -> Vec<Value> {
    let written = [include_str!("cluster.yaml"), include_str!("trainjob.yaml")].into_iter();
    let written = written.flat_map(|yaml| {
        serde_saphyr::from_multiple::<Value>(yaml).expect("the demo's manifests are valid")
    });
    let namespaces = TEAMS.iter().map(|team| team.namespace).unique().map(|name| {
        let labels = json!({"kubernetes.io/metadata.name": name});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
    });
    let queues = TEAMS.iter().map(|team| {
        json!({
            "apiVersion": KUEUE,
            "kind": "LocalQueue",
            "metadata": {"namespace": team.namespace, "name": team.local_queue},
            "spec": {"clusterQueue": team.cluster_queue},
        })
    });
    let classes = PRIORITIES.map(|(name, value)| {
        json!({"apiVersion": KUEUE, "kind": "WorkloadPriorityClass", "metadata": {"name": name}, "value": value})
    });
    let nodes = NODE_POOLS.iter().flat_map(|&(accelerator, count, gpus)| {
        (1..=count).map(move |number| node(accelerator, number, gpus))
    });
    let notebooks = [("notebook-1", 1), ("notebook-2", 2), ("notebook-3", 16)].map(notebook);
    written
        .chain(namespaces)
        .chain(queues)
        .chain(classes)
        .chain(nodes)
        .chain(notebooks)
        .collect()
}

fn node(accelerator: &str, number: u32, gpus: u32) -> Value {
    let name = format!("{accelerator}-{number:02}");
    let size =
        json!({"cpu": 16 * gpus, "memory": format!("{}Gi", 128 * gpus), GPU: gpus, "pods": 110});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {
            ACCELERATOR: accelerator,
            "kubernetes.io/hostname": name,
            "topology.kubernetes.io/zone": if number.is_multiple_of(2) { "east" } else { "west" },
        }},
        "spec": {"unschedulable": number == 7, "taints": [{"key": GPU, "effect": "NoSchedule"}]},
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}

/// A pod outside Kueue that nobody binds, so that `queuelens plan` has something to place.
fn notebook((name, gpus): (&str, u32)) -> Value {
    let mut spec = pod_spec(gpus, None);
    spec["schedulerName"] = json!(DEFAULT_SCHEDULER);
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": "vision", "name": name, "uid": uid(name)},
        "spec": spec,
        "status": {"phase": "Pending"},
    })
}

impl DemoJob {
    /// The key of its Workload, named as Kueue would name it.
    pub fn key(&self) -> Key {
        let name = format!(
            "{}-{}-{:05x}",
            self.kind().1.to_lowercase(),
            self.name,
            digest(&self.name) >> 44
        );
        Key {
            namespace: self.namespace.into(),
            name: Name::unique(&name),
        }
    }

    pub fn pod_keys(&self) -> impl Iterator<Item = Key> {
        (0..self.pods).map(|index| Key {
            namespace: self.namespace.into(),
            name: Name::unique(&format!("{}-{index}", self.name)),
        })
    }

    /// A pod that runs on a node or, without one, has found none.
    pub fn pod(&self, key: &Key, quota: &QuotaReservation, node: Option<&Name>) -> Value {
        let mut spec = pod_spec(self.gpus_per_pod, Some(&quota.flavor));
        spec["nodeName"] = json!(node.map_or("", Name::as_str));
        let unschedulable =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "namespace": key.namespace,
                "name": key.name,
                "uid": uid(&key.name),
                "creationTimestamp": quota.at,
                "labels": {"project": self.project},
                "annotations": {"kueue.x-k8s.io/workload": self.key().name},
                "ownerReferences": [self.owner()],
            },
            "spec": spec,
            "status": match node {
                Some(_) => json!({"phase": "Running"}),
                None => json!({"phase": "Pending", "conditions": [unschedulable]}),
            },
        })
    }

    fn kind(&self) -> (&'static str, &'static str) {
        match self.variant {
            Some(Variant::TrainJob) => ("trainer.kubeflow.org/v1alpha1", "TrainJob"),
            _ if self.pods > 1 => ("kubeflow.org/v1", "PyTorchJob"),
            _ => ("batch/v1", "Job"),
        }
    }

    fn owner(&self) -> Value {
        let (api_version, kind) = self.kind();
        json!({"apiVersion": api_version, "kind": kind, "name": self.name, "uid": uid(&self.name), "controller": true})
    }
}

fn pod_spec(gpus: u32, accelerator: Option<&str>) -> Value {
    let container = json!({
        "name": "main",
        "image": "example.com/ml/train:2.4",
        "resources": {"requests": requests(gpus), "limits": {GPU: gpus}},
    });
    let tolerations = json!([{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]);
    let mut spec = json!({"containers": [container], "tolerations": tolerations});
    if let Some(accelerator) = accelerator {
        spec["nodeSelector"] = json!({ACCELERATOR: accelerator});
    }
    spec
}

fn requests(gpus: u32) -> Value {
    json!({"cpu": 8 * gpus, "memory": format!("{}Gi", 64 * gpus), GPU: gpus})
}

fn uid(name: &str) -> String {
    let bits = fastrand::Rng::with_seed(digest(name)).u128(..);
    uuid::Builder::from_random_bytes(bits.to_le_bytes())
        .into_uuid()
        .to_string()
}
