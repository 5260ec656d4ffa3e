//! `check`, `workloadpreviews` and `simulate`.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod previews;
mod samples;
mod simulate;

use serde_json::{Value, json};
use support::{Output, Scratch, objects::*, queuelens, run_with_input};

const QUEUE: &str = "kueue.x-k8s.io/queue-name";
const CLASS: &str = "kueue.x-k8s.io/priority-class";

/// In namespace `ml`, `main` has 2 of its 8 GPUs free and preempts, and `spare` has 4 of 4 free.
fn cluster() -> Vec<Value> {
    let main = cluster_queue("main", 8);
    vec![
        namespace("ml"),
        flavor(FLAVOR),
        main.with("/spec/preemption/withinClusterQueue", "LowerPriority"),
        cluster_queue("spare", 4),
        local_queue("ml", "main", "main"),
        local_queue("ml", "spare", "spare"),
        local_queue("rivals", "main", "main"),
        object(KUEUE, "WorkloadPriorityClass", "high").with("/value", 100),
        (workload("rivals", "holder", "main").gpus(6).created(0)).admitted("main", 0),
    ]
}

/// Each pod has one GPU.
fn job(name: &str, pods: u32) -> Value {
    let container = json!({"name": "main", "resources": {"limits": {GPU: 1}}});
    object("batch/v1", "Job", name)
        .in_namespace("ml")
        .label(QUEUE, "main")
        .with("/spec/parallelism", pods)
        .with("/spec/template/spec/containers", [container])
}

/// Runs a command on some saved objects, with others on its standard input.
fn command(args: &[&str], saved: Vec<Value>, input: impl IntoIterator<Item = Value>) -> Output {
    let folder = Scratch::new();
    let file = folder.write("cluster.json", list(saved));
    run_with_input(queuelens().args(args).args(["--from", &file]), list(input))
}

/// One field of each object of a list.
fn each(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}
