//! Every route and command through `--from`, at two sizes, to see how their costs grow.

use serde_json::{Value, json};

use crate::bench::Target::{self, AtLeast, AtMost};
use crate::bench::{Load, Stats, figure, interleave, millis, note, timed};
use crate::data::{Place, QUEUE, Shape};
use crate::rig::{PAGE, Rig, peak_memory, percent};
use crate::routes;
use crate::support::objects::{self, Build, GPU, cluster_queue, cluster_queue_page};
use crate::support::{Scratch, Server, queuelens, run};

/// How much a read may grow from the smaller size to the larger.
pub const FLAT: Target = AtMost(3.0);
/// So that a slow route's median is not that of one or two requests.
const MIN_SAMPLES: usize = 15;

pub fn growth(rig: &Rig, shape: Shape) {
    let sizes = [1_000, 100_000].map(|size| rig.size(size));
    let [small, large] = sizes.map(|pending| serve(shape, pending));
    compare_routes(rig, shape, sizes, [&small, &large]);
    let peak = large.process.peak_memory_mib();
    figure("peak memory", peak, " MiB", Target::None, "");
}

pub fn million(rig: &Rig) {
    let sizes = [1_000, 1_000_000].map(|size| rig.size(size));
    let [small, large] = sizes.map(|pending| serve(Shape::Plain, pending));
    let pages = |server: &Server, pending: usize| {
        let page = |offset| format!("{}?limit={PAGE}&offset={offset}", cluster_queue_page(QUEUE));
        Load::get(&server.http, (0..=pending - PAGE).map(page))
    };
    let (short, long) = (pages(&small, sizes[0]), pages(&large, sizes[1]));
    let [short, long] = interleave(rig.each, [&|d| short.run(d), &|d| long.run(d)]);
    let name = format!("page rate, of that at {}", sizes[0]);
    percent(&name, &long, &short, AtLeast(70.0));
    peak_memory(&large, 500.0);
    compare_routes(rig, Shape::Plain, sizes, [&small, &large]);
}

fn serve(shape: Shape, pending: usize) -> Server {
    let folder = Scratch::new();
    let file = folder.write("cluster.json", objects::list(shape.objects(pending)));
    let mut server = None;
    let loading = timed(|| server = Some(Server::offline(&["--from", &file])));
    note(&format!("{pending} pending load in {loading:.1?}"));
    server.unwrap()
}

fn compare_routes(rig: &Rig, shape: Shape, sizes: [usize; 2], servers: [&Server; 2]) {
    let [small, large] = [0, 1].map(|at| routes::all(&servers[at].http, &shape.places(sizes[at])));
    let time = |load: &Load, duration| {
        let mut stats = Stats::default();
        while stats.successes() * 3 < MIN_SAMPLES {
            stats.add(load.run(duration));
        }
        stats
    };
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        let both = interleave(rig.each / 30, [&|d| time(&small, d), &|d| time(&large, d)]);
        let [small, large] = both.map(|stats| millis(stats.latency.median()));
        let basis = format!("{large:.2} ms against {small:.2} ms");
        figure(name, large / small, "×", FLAT, &basis);
    }
}

/// Each command reads the whole file, so it is compared with one that does little else.
pub fn commands(rig: &Rig) {
    let (folder, pending) = (Scratch::new(), rig.size(100_000));
    let file = folder.write("cluster.json", objects::list(Shape::Plain.objects(pending)));
    let time = |arguments: &[&str]| {
        let mut command = queuelens();
        command.args(arguments).args(["--from", &file]);
        timed(|| run(&mut command).ok())
    };
    let place = &Shape::Plain.places(pending)[0];
    let job = format!("pytorchjob/{}", place.owner);
    let submission = folder.write("job.json", objects::list(train_job(place)));
    let change = folder.write("change.json", cluster_queue(QUEUE, 50_000).to_string());
    let reading = time(&["cohorts"]);
    note(&format!("`cohorts` takes {reading:.1?}"));
    for (name, arguments) in [
        ("list", &["list", "-A"][..]),
        ("list -o json", &["list", "-A", "-o", "json"]),
        ("list --all", &["list", "-A", "--all"]),
        ("queues", &["queues"]),
        ("queues NAME", &["queues", QUEUE]),
        ("why", &["why", &job, "-n", &place.namespace]),
        ("wait", &["wait", "pytorchjob/running-0", "-n", "team-1"]),
        ("check", &["check", &submission]),
        ("simulate", &["simulate", "-f", &change]),
        ("sql", &["sql", "select count(*) from pending_workloads"]),
        ("plan", &["plan"]),
    ] {
        let took = time(arguments);
        let (ratio, basis) = (took.div_duration_f64(reading), format!("{took:.1?}"));
        figure(name, ratio, "×", Target::None, &basis);
    }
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
