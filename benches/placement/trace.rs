//! Alibaba's trace, all pending at once, for us and for kube-scheduler.
//!
//! A pod that shares a GPU in the trace asks for a whole one, as it must of Kubernetes' device
//! plugins. The pods then ask for more GPUs than there are.

use std::{
    collections::HashMap,
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{
    bench::{Target, figure, heading},
    fixtures::{Place, node, pod},
    support::{
        Build, Cluster, Crds, Process, Scratch,
        objects::{GPU, list, object},
        queuelens, run as run_command,
    },
};

/// Both schedulers answer to this name, each in a cluster of its own.
const SCHEDULER: &str = "default-scheduler";
/// A scheduler that has bound nothing for this long has finished.
const QUIET: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct NodeRow {
    sn: String,
    cpu_milli: u32,
    memory_mib: u32,
    gpu: u32,
}

#[derive(Deserialize)]
struct PodRow {
    name: String,
    cpu_milli: u32,
    memory_mib: u32,
    num_gpu: u32,
    creation_time: i64,
}

struct Trace {
    objects: Vec<Value>,
    gpus: HashMap<String, u32>,
}

/// The names of the pods that a scheduler bound, and how many it bound a second.
struct Run {
    pods: Vec<String>,
    rate: f64,
}

pub fn run(folder: &Path, qps: u32) {
    heading("Alibaba's trace, beside kube-scheduler");
    let trace = Trace::read(folder);
    let (planned, elapsed) = trace.plan();
    let theirs = trace.watch(|cluster| {
        cluster.scheduler(&[
            &format!("--kube-api-qps={qps}"),
            &format!("--kube-api-burst={qps}"),
        ])
    });
    let ours = trace.watch(|cluster| {
        let flags = [
            format!("--scheduler-name={SCHEDULER}"),
            format!("--qps={qps}"),
        ];
        Process::spawn(
            cluster
                .admin
                .queuelens_command()
                .arg("schedule")
                .args(flags),
        )
    });
    let ceiling = trace.watch(|cluster| bind_blindly(cluster, planned.clone()));

    let planned: Vec<_> = planned.into_iter().map(|(pod, _)| pod).collect();
    let gpus = |pods: &[String]| f64::from(pods.iter().map(|pod| trace.gpus[pod]).sum::<u32>());
    let (least_pods, least_gpus) = (theirs.pods.len() as f64, gpus(&theirs.pods));
    let basis = "the target is kube-scheduler's";
    figure(
        "plan: pods placed",
        planned.len() as f64,
        "",
        Target::AtLeast(least_pods),
        basis,
    );
    figure(
        "plan: GPUs placed",
        gpus(&planned),
        "",
        Target::AtLeast(least_gpus),
        basis,
    );
    figure(
        "plan: the whole command",
        elapsed.as_secs_f64(),
        " s",
        Target::None,
        "",
    );
    figure(
        "schedule: pods bound",
        ours.pods.len() as f64,
        "",
        Target::None,
        "",
    );
    figure(
        "schedule: GPUs bound",
        gpus(&ours.pods),
        "",
        Target::None,
        "",
    );
    let basis = format!(
        "{:.0}/s against {:.0}/s, both limited to {qps}/s",
        ours.rate, theirs.rate
    );
    figure(
        "schedule: rate, to kube-scheduler's",
        ours.rate / theirs.rate,
        "×",
        Target::AtLeast(2.0),
        &basis,
    );
    let basis = format!(
        "{:.0}/s for bindings alone, with no scheduler",
        ceiling.rate
    );
    figure(
        "schedule: rate, to the API server's ceiling",
        ours.rate / ceiling.rate,
        "×",
        Target::None,
        &basis,
    );
}

fn rows<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    let reader = csv::Reader::from_path(file);
    let mut reader = reader.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    reader.deserialize().map(Result::unwrap).collect()
}

impl Trace {
    fn read(folder: &Path) -> Self {
        let nodes: Vec<NodeRow> = rows(&folder.join("openb_node_list_all_node.csv"));
        let pods: Vec<PodRow> = rows(&folder.join("openb_pod_list_default.csv"));
        let node = |row: &NodeRow| {
            let memory = format!("{}Mi", row.memory_mib);
            (node(&row.sn, row.cpu_milli / 1000, row.gpu))
                .with("/status/capacity/memory", &memory)
                .with("/status/allocatable/memory", &memory)
        };
        let pod = |row: &PodRow| {
            (pod(&row.name).created(row.creation_time))
                .with("/spec/schedulerName", SCHEDULER)
                .with("/status/phase", "Pending")
                .needs("cpu", format!("{}m", row.cpu_milli))
                .needs("memory", format!("{}Mi", row.memory_mib))
                .needs(GPU, row.num_gpu)
        };
        Self {
            objects: nodes.iter().map(node).chain(pods.iter().map(pod)).collect(),
            gpus: pods
                .into_iter()
                .map(|row| (row.name, row.num_gpu))
                .collect(),
        }
    }

    /// Each placed pod with its node, and how long the command took.
    fn plan(&self) -> (Vec<(String, String)>, Duration) {
        let scratch = Scratch::new();
        let file = scratch.write("trace.json", list(self.objects.clone()));
        let args = [
            "plan",
            "--all",
            "-o=json",
            "--scheduler-name",
            SCHEDULER,
            "--from",
            &file,
        ];
        let started = Instant::now();
        let output = run_command(queuelens().args(args));
        let elapsed = started.elapsed();
        let text = |value: &Value| {
            value
                .as_str()
                .unwrap()
                .trim_start_matches("default/")
                .to_owned()
        };
        let plan = output.json();
        let placed = plan["placed"].as_array().unwrap().iter();
        (
            placed
                .map(|binding| (text(&binding["pod"]), text(&binding["node"])))
                .collect(),
            elapsed,
        )
    }

    /// Starts something that binds in a fresh cluster, and follows it until it stops.
    fn watch<T>(&self, start: impl FnOnce(&Cluster) -> T) -> Run {
        let cluster = Cluster::builder()
            .crds(Crds::Absent)
            .seed(self.objects.clone())
            .start();
        let bound = "/api/v1/pods?watch=true&fieldSelector=spec.nodeName!%3D";
        let watch = cluster.api().watch(bound);
        let _binder = start(&cluster);
        // Events are of one size, so bytes stand for bindings, and nothing is parsed meanwhile.
        let mut progress = vec![(Instant::now(), 0)];
        while let Some(&(at, bytes)) = progress.last()
            && at.elapsed() < if bytes == 0 { 12 * QUIET } else { QUIET }
        {
            sleep(Duration::from_millis(20));
            if watch.received_bytes() > bytes {
                progress.push((Instant::now(), watch.received_bytes()));
            }
        }
        assert!(
            !watch.has_ended() && progress.len() > 2,
            "the watch saw no steady progress"
        );
        let name = |event: &Value| {
            event["object"]["metadata"]["name"]
                .as_str()
                .map(String::from)
        };
        let pods: Vec<_> = watch.events().iter().filter_map(name).collect();
        // The last tenth is left out: there kube-scheduler mostly tries pods that do not fit.
        let total = watch.received_bytes();
        let first = progress[1];
        let last = *progress
            .iter()
            .find(|(_, bytes)| *bytes >= total * 9 / 10)
            .unwrap();
        let share = (last.1 - first.1) as f64 / total as f64;
        let rate = share * pods.len() as f64 / (last.0 - first.0).as_secs_f64();
        Run { pods, rate }
    }
}

/// Sends ready-made bindings as fast as the API server takes them.
fn bind_blindly(cluster: &Cluster, bindings: Vec<(String, String)>) -> Runtime {
    let runtime = Runtime::new().unwrap();
    let client = runtime.block_on(cluster.admin.client());
    let requests = stream::iter(bindings).for_each_concurrent(32, move |(pod, node)| {
        let binding = object("v1", "Binding", &pod).with("/target", json!({"name": node}));
        let request = http::Request::post(format!("/api/v1/namespaces/default/pods/{pod}/binding"))
            .header("content-type", "application/json")
            .body(binding.to_string().into_bytes());
        let client = client.clone();
        async move { drop(client.request_text(request.unwrap()).await.unwrap()) }
    });
    runtime.spawn(requests);
    runtime
}
