//! Reading a live Kueue's answers, and the objects behind them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::objects::*;
use crate::support::{Cluster, Http, Kueue, Server, eventually, eventually_within};

const CHECK: &str = "approval";
const ACTIVE: &str = "status=\"active\"";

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

/// Waits until Kueue has taken in every ClusterQueue and LocalQueue.
pub fn wait_for_queues(cluster: &Cluster) {
    eventually("the queues to be active", || {
        std::thread::sleep(REST / 4);
        let queues = ["ClusterQueue", "LocalQueue"].map(|kind| items(cluster, kind));
        let mut queues = queues.iter().flatten();
        queues.all(|queue| condition(queue, "Active").is_some())
    });
}

/// Waits until Kueue admits and evicts no more. It counts cycles, which a busy machine slows down.
pub fn wait_for_scheduler(cluster: &Cluster, kueue: &Kueue) {
    // A queue's status follows a change by a second, and a wake-up follows that by another.
    const LAST_WAKE_UP: Duration = Duration::from_millis(2300);
    // Enough to get through a short line twice.
    const CYCLES: f64 = 16.0;
    let (mut activity, mut since, mut cycles_then) = (None, Instant::now(), None);
    eventually("the scheduler to come to rest", || {
        std::thread::sleep(Duration::from_millis(400));
        let metrics = Metrics::read(cluster, kueue);
        let latest = Some([
            metrics.sum("kueue_quota_reserved_workloads_total", &[]),
            metrics.sum("kueue_evicted_workloads_total", &[]),
            metrics.sum("controller_runtime_reconcile_total", &["cohort"]),
        ]);
        if activity != latest {
            (activity, since, cycles_then) = (latest, Instant::now(), None);
        }
        if since.elapsed() < LAST_WAKE_UP {
            return false;
        }
        let cycles = metrics.sum("kueue_admission_attempts_total", &[]);
        cycles >= *cycles_then.get_or_insert(cycles) + CYCLES
            || metrics.sum("kueue_pending_workloads", &[ACTIVE]) == 0.0
    });
}

/// Kueue's metrics, in Prometheus's text format.
pub struct Metrics(String);

impl Metrics {
    pub fn read(cluster: &Cluster, kueue: &Kueue) -> Self {
        let response = kueue.metrics.bearer(&cluster.admin.token).get("/metrics");
        Self(response.result().unwrap().text())
    }

    /// How many of a ClusterQueue's pending workloads are not parked.
    pub fn active_in(&self, queue: &str) -> usize {
        let labels = [&format!("cluster_queue=\"{queue}\""), ACTIVE];
        self.sum("kueue_pending_workloads", &labels) as usize
    }

    /// The sum of a metric's series whose labels contain all these texts.
    fn sum(&self, name: &str, labels: &[&str]) -> f64 {
        let series = self.0.lines().filter_map(|line| line.strip_prefix(name));
        let series = series.filter(|line| line.starts_with('{'));
        let series = series.filter(|line| labels.iter().all(|label| line.contains(label)));
        let value = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap();
        series.map(value).sum()
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// What `kubectl get` saves of the kinds that queuelens reads, less the API server's bookkeeping.
pub fn dump(cluster: &Cluster) -> Vec<Value> {
    let kinds = "namespaces,limitranges,runtimeclasses,configmaps,resourceflavors,cohorts,\
                 clusterqueues,localqueues,workloads";
    let mut list = cluster.kubectl(&["get", kinds, "-A", "-o", "json"]).json();
    let mut objects: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
    objects.retain(|object| {
        object["kind"] != "ConfigMap" || object["metadata"]["namespace"] == "kueue-system"
    });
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
            let [ours, theirs] = [ours, theirs].map(|page| {
                if page["items"].is_array() {
                    names(&page).join(" ")
                } else {
                    page["code"].to_string()
                }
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
    conditions.find(|condition| condition["type"] == kind && condition["status"] == "True")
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
