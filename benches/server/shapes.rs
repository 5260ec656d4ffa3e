//! Every route and command through `--from`, at three sizes, to see how their costs grow.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::bench::{Load, Stats, Target, figure, millis, note, timed};
use crate::data::{Place, Shape};
use crate::lookups::{namespace_path, workload_path};
use crate::rig::{PAGE, Rig};
use crate::support::objects::{self, Build, GPU, LENS, cluster_queue_page, local_queue_page};
use crate::support::{Http, Scratch, Server, queuelens, run};

/// From 10,000 to 100,000, work that reads every object may grow tenfold, plus cache misses.
const LINEAR: f64 = 15.0;
/// An indexed route may grow only by cache misses, and with the size of its answer.
const INDEXED: f64 = 3.0;

/// So that a slow route's median is not that of one or two requests.
const MIN_SAMPLES: usize = 15;

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

struct Cost {
    name: &'static str,
    value: f64,
    unit: &'static str,
    /// How much it may grow between the two larger sizes, for an answer of the same size.
    allowance: f64,
    /// The size of the answer, where that may excuse growth.
    bytes: usize,
}

impl Cost {
    fn linear(name: &'static str, value: f64, unit: &'static str) -> Self {
        Self {
            name,
            value,
            unit,
            allowance: LINEAR,
            bytes: 1,
        }
    }
}

pub fn growth(rig: &Rig, shape: Shape) {
    let sizes = [100, 10_000, 100_000].map(|size| rig.size(size));
    note(&format!("growth between the last two of {sizes:?} pending"));
    let [small, medium, large] = sizes.map(|pending| measure(rig, shape, pending));
    for (small, medium, large) in itertools::izip!(small, medium, large) {
        let longer = (large.bytes as f64 / medium.bytes as f64).max(1.0);
        let target = Target::AtMost((large.allowance * longer).min(LINEAR).round());
        let costs = [&small, &medium, &large].map(|cost| format!("{:>9.2}", cost.value));
        let basis = format!("{} {}", costs.iter().join(" "), large.unit);
        figure(large.name, large.value / medium.value, "×", target, &basis);
    }
}

fn measure(rig: &Rig, shape: Shape, pending: usize) -> Vec<Cost> {
    let folder = Scratch::new();
    let file = folder.write("cluster.json", objects::list(shape.objects(pending)));
    let mut random = fastrand::Rng::with_seed(9);
    let places: Vec<_> = (0..200)
        .map(|_| shape.place(random.usize(..pending), pending))
        .collect();

    let mut server = None;
    let loading = timed(|| server = Some(Server::offline(&["--from", &file])));
    let server = server.unwrap();
    let mut costs = vec![Cost::linear("serve, until ready", millis(loading), "ms")];
    costs.extend(routes(rig, &server.http, &places));
    let peak = server.process.peak_memory_mib();
    costs.push(Cost::linear("serve, peak memory", peak, "MiB"));
    drop(server);
    costs.extend(commands(&file, &places[0]));
    costs
}

fn routes(rig: &Rig, http: &Http, places: &[Place]) -> Vec<Cost> {
    let time = |name, allowance, http: &Http, path: &dyn Fn(&Place) -> String| {
        let load = Load::get(http, places.iter().map(path)).connections(1);
        let size = |place| http.get(&path(place)).body.len();
        // This also warms up whatever the server works out on first use.
        let bytes = places.iter().take(5).map(size).sum();
        let mut stats = Stats::default();
        while stats.successes() < MIN_SAMPLES {
            stats.add(load.run(rig.each / 30));
        }
        Cost {
            name,
            value: millis(stats.latency.median()),
            unit: "ms",
            allowance,
            bytes,
        }
    };
    let indexed = |name, path: &dyn Fn(&Place) -> String| time(name, INDEXED, http, path);
    // A selector that matches little has to look at every workload.
    let scan = |name, path: &dyn Fn(&Place) -> String| time(name, LINEAR, http, path);
    let page = |path: String| format!("{path}?limit={PAGE}");
    let all = |resource| page(format!("/apis/{LENS}/{resource}"));
    let select = |selector: &str| format!("{}&{selector}", all("pendingworkloads"));
    let table = http.header("accept", TABLE);
    vec![
        indexed("ClusterQueue page", &|p| {
            page(cluster_queue_page(&p.cluster_queue))
        }),
        indexed("LocalQueue page", &|p| {
            page(local_queue_page(&p.namespace, &p.local_queue))
        }),
        indexed("one workload", &workload_path),
        indexed("a namespace's page", &|p| {
            page(namespace_path(&p.namespace))
        }),
        indexed("the cluster's page", &|_| all("pendingworkloads")),
        time("the same as a Table", INDEXED, &table, &|_| {
            all("pendingworkloads")
        }),
        scan("by a common label", &|_| {
            select("labelSelector=project%3Dproject-3")
        }),
        scan("by an absent label", &|_| {
            select("labelSelector=project%3Dnone")
        }),
        scan("by a rare reason", &|_| {
            select("fieldSelector=status.reason%3DOnHold")
        }),
        scan("by name, in any namespace", &|p| {
            select(&format!("fieldSelector=metadata.name%3D{}", p.name))
        }),
        indexed("ClusterQueue summaries", &|_| all("clusterqueuesummaries")),
        indexed("LocalQueue summaries", &|_| all("localqueuesummaries")),
        indexed("metrics", &|_| "/metrics".into()),
    ]
}

fn commands(file: &str, place: &Place) -> Vec<Cost> {
    let time = |name, arguments: &[&str]| {
        let mut command = queuelens();
        command.args(arguments).args(["--from", file]);
        Cost::linear(name, millis(timed(|| run(&mut command).ok())), "ms")
    };
    let job = format!("pytorchjob/{}", place.owner);
    let folder = Scratch::new();
    let submission = folder.write("job.json", objects::list(train_job(place)));
    let query = "select count(*) from pending_workloads";
    vec![
        time("list -A", &["list", "-A"]),
        time("list -A -o json", &["list", "-A", "-o", "json"]),
        time("queues", &["queues"]),
        time("why", &["why", &job, "-n", &place.namespace]),
        time("sql", &["sql", query]),
        time("plan", &["plan"]),
        time("check", &["check", &submission]),
    ]
}

/// A TrainJob bound for the same queue as `place`, and its runtime.
fn train_job(place: &Place) -> [Value; 2] {
    let object = |kind, name| objects::object("trainer.kubeflow.org/v1alpha1", kind, name);
    let container = json!({"name": "node", "image": "example.com/ml/train:2.4"});
    let node = json!({"name": "node"})
        .with(
            "/template",
            json!({}).label("trainer.kubeflow.org/trainjob-ancestor-step", "trainer"),
        )
        .with("/template/spec/template/spec/containers", [container]);
    let runtime = object("ClusterTrainingRuntime", "torch")
        .with("/spec/mlPolicy", json!({"numNodes": 1, "torch": {}}))
        .with("/spec/template/spec/replicatedJobs", [node]);
    let job = object("TrainJob", "new")
        .in_namespace(&place.namespace)
        .label("kueue.x-k8s.io/queue-name", &place.local_queue)
        .with("/spec/runtimeRef/name", "torch")
        .with("/spec/trainer/resourcesPerNode/limits", json!({GPU: "4"}));
    [runtime, job]
}
