//! The Workload that Kueue would create.

use queuelens::{
    model::{Kind, LimitRange, Workload},
    trainjob::{WorkloadError, workload},
};
use serde_json::{Value, json};

use crate::{
    fixtures::*,
    support::{
        Build,
        objects::{KUEUE, object},
    },
};

fn workload_of(cluster: &[Value], job: Value) -> Result<Workload, WorkloadError> {
    let job = decode(&job.label(QUEUE_LABEL, "main"));
    workload(&job, &registry(cluster), &Default::default())
}

/// Each pod set as `name: count x requests`.
fn pod_sets(runtime: Value, trainer: Value) -> Vec<String> {
    let job = train_job("any").with("/spec/trainer", trainer);
    let workload = workload_of(&[runtime], job).unwrap();
    let sets = workload.shape.pod_sets.iter();
    sets.map(|set| {
        let requests = set
            .spec
            .with_defaults(&LimitRange::default(), None)
            .requests();
        format!("{}: {} x {}", set.name, set.count, requests.amounts())
    })
    .collect()
}

/// A job of three replicas of five pods, whose container `node` asks for 1 cpu and 1Gi.
fn sized(name: &str) -> Value {
    let resources = json!({"requests": {"cpu": 1, "memory": "1Gi"}});
    replicated_job(name)
        .with(
            &format!("{POD}/containers"),
            json!([{"name": "node", "resources": resources}]),
        )
        .with("/replicas", 3)
        .with("/template/spec/parallelism", 5)
}

#[test]
fn counts_come_from_the_job_then_the_policy_then_the_template() {
    let jobs = [
        step(sized("fetch"), "dataset-initializer"),
        step(sized("train"), "trainer"),
        sized("cache"),
    ];
    for (policy, trainer, nodes) in [
        (json!(null), json!({}), 5),
        (json!({}), json!({}), 1),
        (json!({"numNodes": 4}), json!({}), 4),
        (json!({"numNodes": 0}), json!({}), 1),
        (json!({"numNodes": 4}), json!({"numNodes": 7}), 7),
        (json!(null), json!({"numNodes": 7}), 7),
    ] {
        let expected = [("fetch", 5), ("train", nodes), ("cache", 15)]
            .map(|(name, count)| format!("{name}: {count} x 1 cpu, 1Gi memory"));
        assert_eq!(
            pod_sets(runtime("any", policy).with(JOBS, &jobs), trainer),
            expected
        );
    }
}

#[test]
fn resources_per_node_replace_the_runtimes_as_in_kueue() {
    let runtime = runtime("any", json!({})).with(JOBS, [step(sized("node"), "trainer")]);
    let asking = |resources| pod_sets(runtime.clone(), json!({"resourcesPerNode": resources}));
    assert_eq!(
        asking(json!({"limits": {"a/gpu": 8}})),
        ["node: 1 x 8 a/gpu"]
    );
    assert_eq!(asking(json!({})), ["node: 1 x 1 cpu, 1Gi memory"]);
}

#[test]
fn an_mpi_launcher_may_be_one_of_the_nodes() {
    let jobs = [
        step(sized("launcher"), "trainer"),
        sized("node").with("/replicas", 1),
    ];
    let sets = |as_node, nodes| {
        let runtime = runtime("any", json!({"mpi": {"runLauncherAsNode": as_node}}));
        let trainer = json!({"numNodes": nodes, "resourcesPerNode": {"limits": {"cpu": 9}}});
        pod_sets(runtime.with(JOBS, &jobs), trainer)
    };
    assert_eq!(sets(true, 4), ["launcher: 1 x 9 cpu", "node: 3 x 9 cpu"]);
    assert_eq!(sets(true, 1), ["launcher: 1 x 9 cpu", "node: 1 x 9 cpu"]);
    assert_eq!(
        sets(false, 4),
        ["launcher: 1 x 9 cpu", "node: 4 x 1 cpu, 1Gi memory"]
    );
}

#[test]
fn patches_overlay_selectors_and_replace_tolerations() {
    let own = json!({"nodeSelector": {"zone": "a", "pool": "x"}, "tolerations": [{"key": "old"}]});
    let runtime = torch_runtime().with(&format!("{JOBS}/0{POD}"), own);
    let patches = [
        patch(
            "node",
            json!({"nodeSelector": {"zone": "b"}, "tolerations": [{"key": "new"}]}),
        ),
        patch(
            "node",
            json!({"tolerations": [], "volumes": [{"name": "v", "nfs": {}}]}),
        ),
    ];
    let job = train_job("torch").with("/spec/runtimePatches", patches);
    let workload = workload_of(&[runtime], job).unwrap();
    let spec = &workload.shape.pod_sets[0].spec;
    assert_eq!(json!(spec.node_selector), json!({"zone": "b", "pool": "x"}));
    assert_eq!(
        Vec::from_iter(spec.tolerations.iter().map(|each| &*each.key)),
        ["new"]
    );
    assert!(spec.has_placed_volumes);
}

#[test]
fn priority_comes_from_the_label_then_the_pods_then_the_default_class() {
    let with_pod_class = torch_runtime().with(&format!("{JOBS}/0{POD}/priorityClassName"), "pods");
    let labelled = |class| train_job("torch").label("kueue.x-k8s.io/priority-class", class);
    let priority = |runtime: &Value, job| {
        let cluster = [
            runtime.clone(),
            object(KUEUE, "WorkloadPriorityClass", "urgent").with("/value", 30),
            priority_class("pods", 20),
            priority_class("usual", 10).with("/globalDefault", true),
        ];
        workload_of(&cluster, job).map(|workload| workload.priority())
    };
    assert_eq!(priority(&with_pod_class, labelled("urgent")), Ok(30));
    assert_eq!(priority(&with_pod_class, train_job("torch")), Ok(20));
    assert_eq!(priority(&torch_runtime(), train_job("torch")), Ok(10));
    let missing = WorkloadError::NoPriorityClass(Kind::WorkloadPriorityClass, "pods".into());
    assert_eq!(priority(&torch_runtime(), labelled("pods")), Err(missing));
}
