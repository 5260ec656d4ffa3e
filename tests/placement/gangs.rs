//! Many copies of one pod.

use queuelens::placement::GangVerdict;
use serde_json::{Value, json};

use crate::{
    fixtures::{HOST, Place, ZONE, decode_pod, mirror, node, pod, term},
    support::{Build, objects::GPU},
};

fn verdict(cluster: &[Value], pod: &Value, count: u32) -> String {
    let gang = mirror(cluster).gang(&decode_pod(pod).profile, count);
    match &gang.verdict {
        GangVerdict::Now => "now".into(),
        GangVerdict::Later(None) => format!("later, {} now", gang.placed),
        GangVerdict::Later(Some(fragmentation)) => format!("later: {fragmentation}"),
        GangVerdict::Never { placed, .. } => format!("never more than {placed}"),
        GangVerdict::Unknown => "unknown".into(),
    }
}

/// Zone `a` has one node and zone `b` three, each with 4 GPUs.
fn zones() -> Vec<Value> {
    let nodes = [("a1", "a"), ("b1", "b"), ("b2", "b"), ("b3", "b")];
    nodes
        .map(|(name, zone)| node(name, 32, 4).label(ZONE, zone))
        .into()
}

fn worker(gpus: u32) -> Value {
    pod("worker").label("app", "train").needs(GPU, gpus)
}

#[test]
fn separates_now_later_and_never() {
    let mut cluster = zones();
    cluster.extend(["a1", "b1", "b2", "b3"].map(|node| pod(node).needs(GPU, 2).on(node)));
    assert_eq!(verdict(&cluster, &worker(2), 4), "now");
    assert_eq!(verdict(&cluster, &worker(2), 5), "later, 4 now");
    assert_eq!(
        verdict(&cluster, &worker(4), 2),
        "later: 8 GPUs are free, at most 2 on one node"
    );
    assert_eq!(verdict(&cluster, &worker(3), 5), "never more than 4");
    assert_eq!(verdict(&cluster, &worker(8), 1), "never more than 0");
    assert_eq!(
        verdict(&cluster, &pod("p"), u32::MAX),
        "never more than 440"
    );
}

#[test]
fn daemons_never_finish() {
    let owner = json!({"kind": "DaemonSet", "name": "agent", "controller": true});
    let busy = pod("agent").needs("cpu", 1).on("a");
    let daemon = busy.clone().with("/metadata/ownerReferences/-", owner);
    let whole = pod("p").needs("cpu", 4);
    assert_eq!(verdict(&[node("a", 4, 0), busy], &whole, 1), "later, 0 now");
    assert_eq!(
        verdict(&[node("a", 4, 0), daemon], &whole, 1),
        "never more than 0"
    );
}

#[test]
fn rules_hold_among_the_copies() {
    for (pod, most) in [
        (worker(1), 16),
        (worker(1).host_port(80), 4),
        (worker(1).avoids(term("train", HOST)), 4),
        (worker(1).avoids(term("train", ZONE)), 2),
        (worker(1).seeks(term("train", ZONE)), 12),
        (worker(1).seeks(term("train", HOST)), 4),
        (
            worker(1)
                .seeks(term("train", ZONE))
                .avoids(term("train", HOST)),
            3,
        ),
        (worker(1).spreads(term("train", ZONE)), 9),
    ] {
        assert_eq!(verdict(&zones(), &pod, most), "now", "{pod}");
        assert_eq!(
            verdict(&zones(), &pod, most + 1),
            format!("never more than {most}"),
            "{pod}"
        );
    }
}

#[test]
fn a_sought_pod_may_yet_come() {
    assert_eq!(
        verdict(&zones(), &worker(1).seeks(term("db", ZONE)), 2),
        "later, 0 now"
    );
}

#[test]
fn gangs_compete_for_room() {
    let mirror = mirror(&zones());
    let gang = |count, pod: Value| (count, vec![decode_pod(&pod).profile.clone()]);
    assert!(mirror.fit_together(&[gang(4, worker(1)), gang(3, worker(4))]));
    assert!(!mirror.fit_together(&[gang(1, worker(1)), gang(4, worker(4))]));
    let follower = pod("follower").seeks(term("train", HOST));
    assert!(mirror.fit_together(&[gang(2, follower), gang(1, worker(1))]));
}

#[test]
fn a_gang_too_large_to_try_is_unknown_rather_than_impossible() {
    let roomy = |name| node(name, 1, 0).with("/status/allocatable/pods", "100M");
    let cluster = [roomy("a"), roomy("b")];
    let spread = pod("worker")
        .label("app", "train")
        .spreads(term("train", HOST));
    assert_eq!(verdict(&cluster, &spread, 5000), "now");
    assert_eq!(verdict(&cluster, &spread, 100_000_000), "unknown");
}
