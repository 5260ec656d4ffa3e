//! The TrainJob webhooks, through a running server on kept-alive plain connections.

#[path = "../support/mod.rs"]
mod bench;
#[path = "../server/data.rs"]
#[allow(dead_code)]
mod data;
#[path = "../../tests/trainjob/fixtures.rs"]
mod fixtures;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use serde_json::{Value, json};

use self::{
    bench::{Load, Target, figure, heading, interleave, millis, summary},
    data::{Shape, TEAMS, team},
    fixtures::*,
    support::{Build, Server, objects::uid},
};

const EACH: Duration = Duration::from_secs(2);
const JOBS_SENT: usize = 5000;

fn main() {
    throughput();
    heading("Previews, one at a time");
    for (pending, target) in [(1000, Target::None), (100_000, Target::AtMost(2.0))] {
        previews(pending, target);
    }
    summary();
}

fn throughput() {
    heading("Reviews a second, 8 connections");
    let server = server(1000);
    let load = |path, review: fn(usize) -> Value| {
        let reviews: Vec<_> = (0..JOBS_SENT).map(review).collect();
        // Refusals are HTTP 200 too, and cheaper than the real work.
        for review in &reviews[..TEAMS] {
            assert_eq!(ask(&server.http, path, review)["allowed"], true);
        }
        let size = reviews[0].to_string().len();
        (
            Load::post(&server.http, path, reviews.iter().map(Value::to_string)),
            size,
        )
    };
    let floor = Load::get(&server.http, ["/livez".into()]);
    let target = Target::AtLeast(10_000.0);
    for (name, (load, size), target) in [
        ("defaulter, create", load(MUTATE, create), target),
        ("defaulter, update", load(MUTATE, update), target),
        ("validator, create", load(VALIDATE, create), target),
        ("validator, update", load(VALIDATE, update), target),
        (
            "validator, create with a preview",
            load(VALIDATE, queued),
            Target::None,
        ),
    ] {
        let [ours, empty] = interleave(EACH, [&|time| load.run(time), &|time| floor.run(time / 3)]);
        let share = 100.0 * ours.rate() / empty.rate();
        let basis = format!("{size} bytes each; {share:.0}% of the rate of /livez");
        figure(name, ours.rate(), "/s", target, &basis);
    }
}

fn previews(pending: usize, target: Target) {
    let server = server(pending);
    let first = warnings(&ask(&server.http, PREVIEW, &queued(0)));
    assert!(first.contains("in ClusterQueue"), "{first}");
    let reviews = (0..JOBS_SENT).map(|index| queued(index).to_string());
    let latency = Load::post(&server.http, PREVIEW, reviews)
        .connections(1)
        .run(EACH)
        .latency;
    let name = format!("99th percentile at {pending} pending");
    let basis = format!("median {:.2} ms", millis(latency.median()));
    figure(&name, millis(latency.percentile(99)), " ms", target, &basis);
}

fn server(pending: usize) -> Server {
    let initializer = step(replicated_job("dataset-initializer"), "dataset-initializer");
    let runtime = torch_runtime().with(&format!("{JOBS}/-"), initializer);
    Server::from_objects(Shape::Plain.objects(pending).chain([runtime]))
}

/// A job as kubectl sends it, with a patch of the user's and the empty one that Kueue adds.
fn job(index: usize) -> Value {
    let variable = |n| json!({"name": format!("SETTING_{n}"), "value": format!("value-{index}")});
    let trainer = json!({
        "image": "example.com/ml/train:2.4",
        "command": ["torchrun", "train.py"],
        "args": [format!("--run={index}"), "--epochs=3"],
        "env": (0..4).map(variable).collect::<Vec<_>>(),
        "numNodes": 1 + index % 4,
        "resourcesPerNode": {
            "requests": {"cpu": "8", "memory": format!("{}Gi", 16 + index % 400)},
            "limits": {"nvidia.com/gpu": (1 + index % 8).to_string()},
        },
    });
    let pod = json!({
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": team(index % TEAMS)}}],
        "containers": [{"name": "node", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
    });
    let kueues = json!({"manager": "kueue.x-k8s.io/manager"})
        .with("/trainingRuntimeSpec/template/spec", json!({}));
    let fields = json!({"f:spec": {".": {}, "f:runtimeRef": {".": {}, "f:name": {}}, "f:trainer": {
        ".": {}, "f:args": {}, "f:command": {}, "f:env": {}, "f:image": {}, "f:numNodes": {},
    }}});
    let managed = json!([{"manager": "kubectl-create", "operation": "Update", "fieldsV1": fields}]);
    train_job("torch")
        .in_namespace(&team(index % TEAMS))
        .created(0)
        .with("/metadata/uid", uid(index))
        .with("/metadata/managedFields", managed)
        .with("/spec/suspend", true)
        .with("/spec/trainer", trainer)
        .with("/spec/runtimePatches", [patch("node", pod), kueues])
}

fn create(index: usize) -> Value {
    review(&job(index), None)
}

fn queued(index: usize) -> Value {
    review(&job(index).label(QUEUE_LABEL, "main"), None)
}

/// Kueue admitting a job: it fills in its patch.
fn update(index: usize) -> Value {
    let old = job(index)
        .with("/spec/runtimePatches/0/time", "2026-01-01T00:00:00Z")
        .with("/spec/runtimePatches/1/time", "2026-01-01T00:00:00Z");
    let placed = patch(
        "node",
        json!({
            "nodeSelector": {"nvidia.com/gpu.product": "H100"},
            "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
        }),
    );
    let pointer = "/spec/runtimePatches/1/trainingRuntimeSpec";
    review(
        &old.clone().with(pointer, &placed["trainingRuntimeSpec"]),
        Some(&old),
    )
}
