//! Reading a live Kueue's answers, and the objects behind them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::objects::*;
use crate::support::{Cluster, Http, Kueue, Server, eventually, eventually_within};

const CHECK: &str = "approval";

/// Longer than Kueue's pauses: it batches status updates and retries by the second.
const REST: Duration = Duration::from_secs(4);

/// A cluster that Kueue can start on. It exits unless discovery has every one of its kinds.
pub fn cluster(objects: impl IntoIterator<Item = Value>) -> Cluster {
    let cluster = Cluster::builder().seed(objects).start();
    let names = |args: &[&str]| cluster.kubectl(args).stdout.matches(KUEUE_GROUP).count();
    let kinds = names(&["get", "customresourcedefinitions", "-o=name"]);
    eventually("Kueue's kinds to be discovered", || {
        names(&["api-resources", "-o=name"]) == kinds
    });
    cluster
}

pub fn items(cluster: &Cluster, kind: &str) -> Vec<Value> {
    let list = cluster
        .api()
        .get(&format!("/apis/{KUEUE}/{}", plural(kind)));
    serde_json::from_value(list.ok()["items"].take()).unwrap()
}

/// Waits until Kueue has nothing new to say of any workload. It need never fall idle: it retries a
/// StrictFIFO head for ever, and may go back and forth between two messages.
pub fn wait_for_rest(cluster: &Cluster) {
    let (mut seen, mut since) = (HashSet::new(), Instant::now());
    eventually("Kueue to come to rest", || {
        std::thread::sleep(REST / 4);
        for workload in items(cluster, "Workload") {
            let conditions = workload["status"]["conditions"].as_array().cloned();
            for condition in conditions.unwrap_or_default() {
                let uid = &workload["metadata"]["uid"];
                if seen.insert(format!("{uid} {}", condition["message"])) {
                    since = Instant::now();
                }
            }
        }
        since.elapsed() > REST
    });
}

/// What `kubectl get` saves of the kinds that queuelens reads, less the API server's bookkeeping.
pub fn dump(cluster: &Cluster) -> Vec<Value> {
    let kinds = "namespaces,limitranges,runtimeclasses,configmaps,resourceflavors,cohorts,\
                 clusterqueues,localqueues,workloads";
    let mut list = cluster.kubectl(&["get", kinds, "-A", "-o", "json"]).json();
    let mut objects: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
    objects.retain(|it| it["kind"] != "ConfigMap" || it["metadata"]["namespace"] == "kueue-system");
    for object in &mut objects {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| !["resourceVersion", "finalizers"].contains(&key.as_str()));
    }
    objects
}

/// Fails with the first queue for which two servers give different answers.
pub fn same_answers(cluster: &Cluster, ours: &Http, kueue: &Http) -> Result<(), String> {
    let queues = ["ClusterQueue", "LocalQueue"].map(|kind| items(cluster, kind));
    for queue in queues.iter().flatten() {
        let queue = Location::of(queue);
        let path = match queue.namespace {
            Some(namespace) => local_queue_page(namespace, queue.name),
            None => cluster_queue_page(queue.name),
        };
        let [ours, theirs] = [ours, kueue].map(|server| server.get(&path).json());
        if ours != theirs {
            let [ours, theirs] = [ours, theirs].map(|page| match page["items"].is_array() {
                true => names(&page).join(" "),
                false => page["code"].to_string(),
            });
            return Err(format!("{path}: we give [{ours}], and Kueue [{theirs}]"));
        }
    }
    Ok(())
}

/// Kueue and queuelens on one cluster.
pub struct Pair<'a> {
    cluster: &'a Cluster,
    pub kueue: Kueue,
    ours: Server,
}

impl<'a> Pair<'a> {
    pub fn start(cluster: &'a Cluster, settings: &Value) -> Self {
        Self {
            kueue: Kueue::start(cluster, settings),
            ours: Server::on(cluster, &["--no-nodes"]),
            cluster,
        }
    }

    pub fn theirs(&self) -> Http {
        self.kueue.http.bearer(&self.cluster.admin.token)
    }

    /// Waits until both give the same answer for every queue, twice with a pause between.
    #[track_caller]
    pub fn agree(&self, step: &str) {
        let (ours, theirs) = (self.ours.as_user(&self.cluster.admin), self.theirs());
        eventually_within(Duration::from_secs(30), step, || {
            same_answers(self.cluster, &ours, &theirs)?;
            std::thread::sleep(REST / 4);
            same_answers(self.cluster, &ours, &theirs)
        });
    }
}

/// A workload's condition, if it is true.
pub fn condition<'a>(workload: &'a Value, kind: &str) -> Option<&'a Value> {
    let mut conditions = workload["status"]["conditions"].as_array()?.iter();
    conditions.find(|it| it["type"] == kind && it["status"] == "True")
}

/// A check whose controller is the test, through [`set_check`].
pub fn admission_check() -> Value {
    object(KUEUE, "AdmissionCheck", CHECK)
        .with("/spec/controllerName", "example.com/test")
        .condition("Active", true, "Active", 0)
}

pub fn with_admission_check(cluster_queue: Value) -> Value {
    let checks = json!([{"name": CHECK}]);
    cluster_queue.with("/spec/admissionChecksStrategy/admissionChecks", checks)
}

pub fn set_check(cluster: &Cluster, workload: &Value, state: &str, retry_after_seconds: u32) {
    let check = json!({
        "name": CHECK,
        "state": state,
        "message": "",
        "lastTransitionTime": format!("{:.0}", jiff::Timestamp::now()),
        "requeueAfterSeconds": retry_after_seconds,
    });
    cluster.patch_status(workload, &json!({"admissionChecks": [check]}));
}
