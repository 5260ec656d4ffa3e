//! Keeping the mirror through changes.

use std::collections::BTreeMap;

use queuelens::{
    model::{Change, Kind, Object},
    placement::Mirror,
};
use serde_json::{Value, json};

use crate::{
    fixtures::{Place, decode, mirror, node, pod, verdict},
    generate::Generator,
    support::{
        Build,
        objects::{uid, workload},
    },
};

fn verdicts(mirror: &Mirror) -> Vec<(Vec<String>, String)> {
    mirror
        .unbound_pods()
        .map(|pod| verdict(mirror, pod))
        .collect()
}

#[test]
fn any_history_ends_as_a_fresh_mirror_and_leaves_snapshots_alone() {
    for seed in 0..20 {
        let mut generator = Generator::new(seed, 8);
        let mut rng = fastrand::Rng::with_seed(seed);
        let identity = |object: &Object| (object.kind(), object.meta().key());
        let start = generator.cluster(15, 15);
        let mut live = mirror(&start);
        let mut objects: BTreeMap<_, _> = start
            .iter()
            .map(decode)
            .map(|o| (identity(&o), o))
            .collect();
        for _ in 0..30 {
            let (snapshot, before) = (live.clone(), verdicts(&live));
            let (kind, key) = rng.choice(objects.keys()).unwrap().clone();
            let new = if rng.bool() {
                decode(&generator.node(rng.usize(..9)))
            } else {
                decode(&generator.bound_pod(rng.usize(..15)))
            };
            objects.remove(&(kind, key.clone()));
            objects.insert(identity(&new), new.clone());
            if rng.u8(..4) == 0 {
                for kind in Mirror::KINDS {
                    let all = objects.values().filter(|object| object.kind() == kind);
                    live.apply(&Change::Replace(kind, all.cloned().collect()));
                }
            } else {
                live.apply(&Change::Delete(kind, key));
                live.apply(&Change::Apply(new));
            }
            let mut fresh = Mirror::default();
            for object in objects.values() {
                fresh.apply(&Change::Apply(object.clone()));
            }
            assert_eq!(verdicts(&live), verdicts(&fresh), "seed {seed}");
            assert_eq!(verdicts(&snapshot), before, "seed {seed}");
        }
    }
}

#[test]
fn noise_is_no_change() {
    let node = node("a", 4, 0).condition("Ready", true, "KubeletReady", 0);
    let pod = pod("p").on("a").with("/metadata/resourceVersion", "1");
    let mut mirror = mirror([&node, &pod]);
    let mut changes = |object: Value| mirror.apply(&Change::Apply(decode(&object)));
    assert!(!changes(
        node.clone()
            .with("/status/conditions/0/lastHeartbeatTime", "later")
    ));
    let ready = pod.clone().condition("Ready", true, "Ready", 5);
    assert!(!changes(ready.with("/metadata/resourceVersion", "2")));
    assert!(!changes(workload("default", "w", "main")));
    assert!(changes(pod.label("app", "web")));
    assert!(changes(node.clone().with("/spec/unschedulable", true)));
    let same = vec![decode(&node.with("/spec/unschedulable", true))];
    assert!(!mirror.apply(&Change::Replace(Kind::Node, same)));
}

#[test]
fn finds_a_workloads_waiting_pods() {
    let jobset = |name| pod(name).label("jobset.sigs.k8s.io/jobset-name", "llm");
    let mirror = mirror(&[
        pod("annotated").annotation("kueue.x-k8s.io/workload", "by-name"),
        pod("grouped").label("kueue.x-k8s.io/pod-group-name", "by-name"),
        pod("owned")
            .owned_by_job("train")
            .label("batch.kubernetes.io/job-name", "train"),
        pod("plain").with("/metadata/uid", uid("plain")),
        jobset("worker"),
        jobset("running").on("a"),
        jobset("gated").with(
            "/spec/schedulingGates/-",
            json!({"name": "example.com/gate"}),
        ),
        jobset("foreign").in_namespace("other"),
    ]);
    let waiting = |name, kind, owner| {
        let owner = json!({"kind": kind, "name": owner, "uid": uid(owner)});
        let workload = workload("default", name, "main").with("/metadata/ownerReferences/-", owner);
        let Object::Workload(workload) = decode(&workload) else {
            unreachable!()
        };
        let pods = mirror.waiting_pods_of(&workload).into_iter();
        pods.map(|pod| pod.meta.name.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(waiting("by-name", "Job", "other"), ["annotated", "grouped"]);
    assert_eq!(waiting("w", "Job", "train"), ["owned"]);
    assert_eq!(waiting("w", "Pod", "plain"), ["plain"]);
    assert_eq!(waiting("w", "TrainJob", "llm"), ["worker"]);
    assert_eq!(waiting("w", "Job", "llm"), [""; 0]);
}
