//! Kubernetes and Kueue objects as JSON, and the paths at which they are served.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

pub const KUEUE_GROUP: &str = "kueue.x-k8s.io";
pub const KUEUE: &str = "kueue.x-k8s.io/v1beta2";
pub const VISIBILITY_GROUP: &str = "visibility.kueue.x-k8s.io";
pub const VISIBILITY: &str = "visibility.kueue.x-k8s.io/v1beta2";
pub const LENS_GROUP: &str = "queuelens.dev";
pub const LENS: &str = "queuelens.dev/v1alpha1";

pub const GPU: &str = "nvidia.com/gpu";
/// The flavor in which [`cluster_queue`] has its quota.
pub const FLAVOR: &str = "h100";

/// Where a pod template keeps its one container.
pub const CONTAINER: &str = "/spec/podSets/0/template/spec/containers/0";

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name).label("kubernetes.io/metadata.name", name)
}

pub fn flavor(name: &str) -> Value {
    object(KUEUE, "ResourceFlavor", name).with("/spec", json!({}))
}

pub fn cohort(name: &str) -> Value {
    object(KUEUE, "Cohort", name).with("/spec", json!({}))
}

/// A BestEffortFIFO queue, open to every namespace, in which only GPUs are scarce.
pub fn cluster_queue(name: &str, gpus: u32) -> Value {
    let spec = json!({
        "namespaceSelector": {},
        "queueingStrategy": "BestEffortFIFO",
        "resourceGroups": [{
            "coveredResources": ["cpu", "memory", GPU],
            "flavors": [{"name": FLAVOR, "resources": [
                {"name": "cpu", "nominalQuota": "10k"},
                {"name": "memory", "nominalQuota": "100Ti"},
                {"name": GPU, "nominalQuota": gpus.to_string()},
            ]}],
        }],
    });
    object(KUEUE, "ClusterQueue", name).with("/spec", spec)
}

pub fn local_queue(namespace: &str, name: &str, cluster_queue: &str) -> Value {
    object(KUEUE, "LocalQueue", name)
        .in_namespace(namespace)
        .with("/spec/clusterQueue", cluster_queue)
}

/// A pending training job of one pod with one GPU.
pub fn workload(namespace: &str, name: &str, local_queue: &str) -> Value {
    let resources = json!({"cpu": "8", "memory": "64Gi", GPU: "1"});
    let setting = |i| json!({"name": format!("SETTING_{i}"), "value": format!("value-{i}")});
    let container = json!({
        "name": "trainer",
        "image": "example.com/ml/train:2.4",
        "command": ["torchrun", "train.py"],
        "args": [format!("--run={name}"), "--epochs=3"],
        "env": (0..6).map(setting).collect::<Vec<_>>(),
        "resources": {"requests": resources, "limits": resources},
    });
    let template = json!({"spec": {"containers": [container], "restartPolicy": "Never"}});
    let spec = json!({
        "active": true,
        "priority": 0,
        "queueName": local_queue,
        "podSets": [{"name": "main", "count": 1, "template": template}],
    });
    let mut workload = object(KUEUE, "Workload", name).in_namespace(namespace);
    workload["spec"] = spec;
    workload
}

/// The ConfigMap from which Kueue reads this Configuration.
pub fn kueue_config_map(configuration: &Value) -> Value {
    let text = serde_saphyr::to_string(configuration).unwrap();
    object("v1", "ConfigMap", "kueue-manager-config")
        .in_namespace("kueue-system")
        .with("/data/controller_manager_config.yaml", text)
}

/// An RBAC rule.
pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

/// The text of a `List`, as `kubectl get -o json` saves one.
pub fn list(objects: impl IntoIterator<Item = Value>) -> String {
    let items: Vec<_> = objects.into_iter().map(|item| item.to_string()).collect();
    let items = items.join(",\n");
    format!(r#"{{"apiVersion":"v1","items":[{items}],"kind":"List"}}"#)
}

/// A timestamp, this many seconds into the day on which every test cluster lives.
pub fn time(seconds: i64) -> String {
    const MIDNIGHT: i64 = 1_764_547_200;
    let time = Timestamp::from_second(MIDNIGHT + seconds);
    time.unwrap().to_string()
}

/// A UID that looks random and depends only on `seed`.
pub fn uid(seed: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    let bits = fastrand::Rng::with_seed(hasher.finish()).u128(..);
    uuid::Uuid::from_u128(bits).to_string()
}

/// Chained edits of an object.
pub trait Build: Sized {
    /// Sets the field at a JSON pointer, creating the objects on the way.
    fn with(self, pointer: &str, value: impl Serialize) -> Value;

    fn in_namespace(self, namespace: &str) -> Value {
        self.with("/metadata/namespace", namespace)
    }

    fn label(self, key: &str, value: &str) -> Value {
        self.with(&format!("/metadata/labels/{}", escape(key)), value)
    }

    fn annotation(self, key: &str, value: &str) -> Value {
        self.with(&format!("/metadata/annotations/{}", escape(key)), value)
    }

    /// Sets the creation [`time`]. It survives seeding and `--from`, but not a create.
    fn created(self, seconds: i64) -> Value {
        self.with("/metadata/creationTimestamp", time(seconds))
    }

    /// Real Kueue finishes a workload whose Job does not exist.
    fn owned_by_job(self, name: &str) -> Value {
        self.owned_by("batch/v1", "Job", name)
    }

    /// An owner of a kind that the peer Kueue does not manage, so it need not exist.
    fn owned_by_pytorch_job(self, name: &str) -> Value {
        self.owned_by("kubeflow.org/v1", "PyTorchJob", name)
    }

    fn owned_by(self, api_version: &str, kind: &str, name: &str) -> Value {
        let owner = json!({
            "apiVersion": api_version,
            "kind": kind,
            "name": name,
            "uid": uid(name),
            "controller": true,
            "blockOwnerDeletion": true,
        });
        self.with("/metadata/ownerReferences", [owner])
    }

    fn priority(self, priority: i32) -> Value {
        self.with("/spec/priority", priority)
    }

    /// Sets what a [`workload`]'s pod asks of one resource.
    fn request(self, resource: &str, quantity: &str) -> Value {
        let pointer = |kind| format!("{CONTAINER}/resources/{kind}/{}", escape(resource));
        self.with(&pointer("requests"), quantity)
            .with(&pointer("limits"), quantity)
    }

    fn gpus(self, gpus: u32) -> Value {
        self.request(GPU, &gpus.to_string())
    }

    /// Adds a condition that changed at this [`time`].
    fn condition(self, kind: &str, holds: bool, reason: &str, seconds: i64) -> Value {
        let condition = json!({
            "type": kind,
            "status": if holds { "True" } else { "False" },
            "reason": reason,
            "message": reason,
            "lastTransitionTime": time(seconds),
        });
        self.with("/status/conditions/-", condition)
    }

    /// Makes a one-pod [`workload`] hold its requests in [`FLAVOR`] since this [`time`].
    fn admitted(self, cluster_queue: &str, seconds: i64) -> Value {
        let workload = self.with("/status/admission/clusterQueue", cluster_queue);
        let assignment = json!({
            "name": "main",
            "count": 1,
            "flavors": {"cpu": FLAVOR, "memory": FLAVOR, GPU: FLAVOR},
            "resourceUsage": workload.pointer(&format!("{CONTAINER}/resources/requests")),
        });
        workload
            .with("/status/admission/podSetAssignments", [assignment])
            .condition("QuotaReserved", true, "QuotaReserved", seconds)
            .condition("Admitted", true, "Admitted", seconds)
    }

    fn finished(self, seconds: i64) -> Value {
        self.condition("Finished", true, "Succeeded", seconds)
    }
}

impl Build for Value {
    fn with(mut self, pointer: &str, value: impl Serialize) -> Value {
        let mut field = &mut self;
        for step in pointer.split('/').skip(1) {
            field = match (step, step.parse::<usize>()) {
                ("-", _) => append(field),
                (_, Ok(index)) if field.is_array() => &mut field[index],
                _ => &mut field[step.replace("~1", "/")],
            };
        }
        *field = json!(value);
        self
    }
}

fn escape(key: &str) -> String {
    key.replace('/', "~1")
}

fn append(array: &mut Value) -> &mut Value {
    if array.is_null() {
        *array = json!([]);
    }
    array.as_array_mut().unwrap().push_mut(Value::Null)
}

pub fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => kind + "es",
        None => kind + "s",
    }
}

/// Where the API serves an object.
pub struct Location<'a> {
    pub api_version: &'a str,
    pub resource: String,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Location<'a> {
    pub fn of(object: &'a Value) -> Self {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let required = |pointer| text(pointer).expect(pointer);
        Self {
            api_version: required("/apiVersion"),
            resource: plural(required("/kind")),
            namespace: text("/metadata/namespace"),
            name: required("/metadata/name"),
        }
    }

    pub fn group(&self) -> &str {
        let parts = self.api_version.split_once('/');
        parts.map_or("", |(group, _)| group)
    }

    pub fn collection(&self) -> String {
        let root = if self.group().is_empty() {
            "api"
        } else {
            "apis"
        };
        let scope = self.namespace.map(|name| format!("/namespaces/{name}"));
        let scope = scope.unwrap_or_default();
        format!("/{root}/{}{scope}/{}", self.api_version, self.resource)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }
}

/// The visibility path of a ClusterQueue.
pub fn cluster_queue_page(name: &str) -> String {
    format!("/apis/{VISIBILITY}/clusterqueues/{name}/pendingworkloads")
}

/// The visibility path of a LocalQueue.
pub fn local_queue_page(namespace: &str, name: &str) -> String {
    format!("/apis/{VISIBILITY}/namespaces/{namespace}/localqueues/{name}/pendingworkloads")
}

/// The names of a list's items, in order.
#[track_caller]
pub fn names(list: &Value) -> Vec<String> {
    let items = list["items"].as_array().expect("a list");
    let name = |item: &Value| item["metadata"]["name"].as_str().unwrap().to_owned();
    items.iter().map(name).collect()
}
