//! The history in its stored form.

use std::io::{Read, Write};

use base64::prelude::*;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use queuelens::forecast::{History, format};
use serde_json::{Value, json};

use crate::{support::objects::*, world::*};

/// A ConfigMap in version 1 that holds [`sampled`]. Never write it again: a new version gets a
/// sample of its own beside it.
const SAMPLE: &str = include_str!("history-v1.json");

const DAY: i64 = 24 * 3600;

fn gunzip(bytes: &[u8]) -> Value {
    let mut text = String::new();
    GzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn sample() -> Vec<u8> {
    let config_map: Value = serde_json::from_str(SAMPLE).unwrap();
    assert_eq!(config_map["data"]["version"], "1");
    let data = config_map["binaryData"]["history.json.gz"].as_str();
    BASE64_STANDARD.decode(data.unwrap()).unwrap()
}

/// A workload with every field that is kept, and with its job's name wherever one can be.
fn elaborate() -> Value {
    let own_pods = json!({"matchLabels": {"job": "secret"}});
    let zones = json!([{"key": "zone", "operator": "NotIn", "values": ["z1"]}]);
    let nodes = json!([{"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}]);
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let pod = json!({
        "containers": [{"name": "secret", "resources": {"limits": {"cpu": "1500m", GPU: 2}}}],
        "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "10u"}}}],
        "resources": {"requests": {"memory": "1Gi"}},
        "overhead": {"cpu": "250m"},
        "runtimeClassName": "kata",
        "nodeSelector": {"gpu": "h100"},
        "tolerations": [{"key": "spot", "operator": "Equal", "value": "yes", "effect": "NoSchedule"}],
        "affinity": {
            "nodeAffinity": {required: {
                "nodeSelectorTerms": [{"matchExpressions": zones, "matchFields": nodes}],
            }},
            "podAntiAffinity": {required: [{"labelSelector": own_pods, "topologyKey": "host"}]},
        },
        "topologySpreadConstraints": [{"labelSelector": own_pods, "topologyKey": "zone"}],
        "resourceClaims": [{"resourceClaimTemplateName": "secret"}],
    });
    let set = |name, topology| {
        let template = json!({"metadata": {"labels": {"job": "secret"}}, "spec": pod});
        json!({"name": name, "count": 4, "minCount": 2, "topologyRequest": topology, "template": template})
    };
    let sets = [
        set("secret-0", json!({"unconstrained": true})),
        set(
            "secret-1",
            json!({"required": "rack", "podSetGroupName": "secret"}),
        ),
        set(
            "secret-2",
            json!({"preferred": "block", "podSetGroupName": "secret"}),
        ),
    ];
    limited(waiting("secret", 2), 7200)
        .in_namespace("b")
        .owned_by_job("secret")
        .label("job", "secret")
        .annotation(
            "kueue.x-k8s.io/workload-allowed-resource-flavors",
            "h100,a100",
        )
        .priority(100)
        .created(100)
        .admitted("other", 160)
        .finished(1000)
        .with("/spec/podSets", sets)
}

fn sampled() -> Vec<Value> {
    let job = |name| waiting(name, 8).created(-100 * DAY);
    let expired = job("expired")
        .admitted(QUEUE, -100 * DAY)
        .finished(-99 * DAY);
    let cancelled = job("cancelled").admitted(QUEUE, 0);
    let cancelled = cancelled.condition("Finished", true, "OwnerNotFound", 20);
    ran(12, 8, 3000)
        .chain([expired, cancelled, elaborate()])
        .collect()
}

fn next_in_line() -> [Value; 3] {
    [queue(8), running("holder", 8, 1000), waiting("ours", 8)]
}

#[test]
fn the_sample_of_version_1_is_read_whole() {
    let mut original = World::new(sampled());
    original.merge_history(&History::default());
    let stored = format::decode(&sample()).unwrap();
    assert_eq!(stored, original.history());
    assert_eq!(stored.workloads(), 14);

    let mut world = World::new(next_in_line());
    world.merge_history(&stored);
    assert_near(world.median("ours"), 2000);
    // Workloads that are both in it and in the cluster count once.
    sampled().iter().for_each(|workload| world.apply(workload));
    world.merge_history(&stored);
    assert!(world.forecast("ours").basis.contains(" 12 finished"));
}

#[test]
fn version_1_is_still_what_is_written() {
    let written = format::encode(&mut format::decode(&sample()).unwrap()).unwrap();
    assert_eq!(gunzip(&written), gunzip(&sample()));
}

#[test]
fn no_job_is_named() {
    let written = format::encode(&mut World::new([elaborate()]).history()).unwrap();
    let text = gunzip(&written).to_string();
    assert!(text.contains("h100") && !text.contains("secret"), "{text}");
}

#[test]
fn forecasts_with_arrivals_are_the_same_from_the_stored_history() {
    let lately = (1..200).map(|index| {
        let created = NOW - 400 * index;
        let job = waiting(&format!("lately-{index}"), 1 + index as u32 % 8).created(created);
        let job = job.priority(index as i32 % 2).admitted(QUEUE, created + 5);
        job.finished(created + 100 + index)
    });
    let before = World::new(lately.chain(next_in_line()));
    assert!(before.forecast("ours").basis.contains("recent arrivals"));

    let bytes = format::encode(&mut before.history()).unwrap();
    let mut after = World::new(next_in_line());
    after.merge_history(&format::decode(&bytes).unwrap());
    assert_eq!(after.forecast("ours"), before.forecast("ours"));
}

/// A small workload that ran for a random time, and ended at this one.
fn ended(random: &mut fastrand::Rng, queue: &str, namespace: &str, at: i64) -> Value {
    let admitted = at - random.i64(60..DAY);
    let requests = json!({"cpu": random.u8(1..4), GPU: 1 << random.u8(0..3)});
    let pod = json!({"containers": [{"resources": {"requests": requests}}]});
    object(KUEUE, "Workload", &format!("job-{}", random.u64(..)))
        .in_namespace(namespace)
        .created(admitted - random.i64(0..3600))
        .with(
            "/spec",
            json!({"queueName": "main", "podSets": [{"template": {"spec": pod}}]}),
        )
        .admitted(queue, admitted)
        .finished(at)
}

/// The size of some workloads' stored history, and how many of each namespace are in it.
fn store(workloads: Vec<Value>) -> (usize, Vec<(String, usize)>) {
    let mut history = World::new(workloads).history();
    let bytes = format::encode(&mut history).unwrap();
    assert_eq!(format::decode(&bytes).unwrap(), history);
    let document = gunzip(&bytes);
    let count = |group: &Value| {
        let namespace = group["namespace"].as_str().unwrap().to_owned();
        (namespace, group["workloads"].as_array().unwrap().len())
    };
    let groups = document["groups"].as_array().unwrap();
    (bytes.len(), groups.iter().map(count).collect())
}

#[test]
fn a_thousand_queues_share_half_a_config_map() {
    let random = &mut fastrand::Rng::with_seed(1);
    let workloads = (0..24_000).map(|index| {
        let team = format!("team-{}", index % 1000);
        ended(random, &team, &team, 10 * index)
    });
    let (size, counts) = store(workloads.collect());
    println!("{size} bytes");
    assert!(size <= 512 << 10, "{size}");
    assert_eq!(counts.len(), 1000);
    assert!(
        counts.iter().all(|(_, count)| (16..=17).contains(count)),
        "{counts:?}"
    );
}

#[test]
fn a_busy_tenant_loses_only_its_own_history() {
    let random = &mut fastrand::Rng::with_seed(2);
    let namespace = |index| if index < 200 { "quiet" } else { "busy" };
    let workloads = (0..8500).map(|index| ended(random, QUEUE, namespace(index), index));
    let expected = [("busy".to_owned(), 7992), ("quiet".to_owned(), 200)];
    assert_eq!(store(workloads.collect()).1, expected);
}

#[test]
fn a_tenant_with_large_random_templates_loses_only_its_own_history() {
    let random = &mut fastrand::Rng::with_seed(3);
    let mut workloads = Vec::from_iter((0..200).map(|at| ended(random, QUEUE, "quiet", at)));
    for (at, length) in (200..).zip([6000; 200].into_iter().chain([100_000])) {
        let noise: String = (0..length).map(|_| random.alphanumeric()).collect();
        let selector = "/spec/podSets/0/template/spec/nodeSelector/noise";
        workloads.push(ended(random, QUEUE, "bulky", at).with(selector, noise));
    }
    let (size, counts) = store(workloads);
    assert!(size <= 512 << 10, "{size}");
    assert!((50..120).contains(&counts[0].1), "{counts:?}");
    assert_eq!(counts[1], ("quiet".to_owned(), 200));
}

#[test]
fn damage_is_refused_and_named() {
    let edited = |pointer, value: Value| {
        gzip(
            gunzip(&sample())
                .with(pointer, value)
                .to_string()
                .as_bytes(),
        )
    };
    let mut flipped = sample();
    *flipped.iter_mut().nth_back(5).unwrap() ^= 1;
    let cases = [
        (sample()[..200].to_vec(), "decompressed"),
        (flipped, "decompressed"),
        (gzip(&vec![b' '; 9 << 20]), "larger"),
        (
            edited("/groups/0/templates", json!(vec![0; 20_000])),
            "larger",
        ),
        (
            edited("/groups/0/templates/0/padding", json!("x".repeat(70_000))),
            "larger",
        ),
        (edited("/groups/0/future", json!(1)), "unknown field"),
        (
            edited("/groups/0/workloads/0/template", json!(9)),
            "invalid template",
        ),
        (
            edited("/groups/0/workloads/0/ended", json!(i64::MIN)),
            "invalid end",
        ),
        (edited("/groups/0/workloads/0/id", json!("x")), "invalid id"),
    ];
    for (bytes, cause) in cases {
        let error = format::decode(&bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
