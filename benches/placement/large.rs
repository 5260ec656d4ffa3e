//! 5,000 nodes and 150,000 pods, in this process.

use std::sync::Arc;

use queuelens::{
    model::{Change, Kind, Object},
    placement::{DEFAULT_BATCH_SIZE, DEFAULT_SCHEDULER, Mirror},
    sql::{Contents, Database},
};
use serde_json::{Value, json};

use crate::{
    bench::{Samples, Target, figure, heading, millis, timed},
    fixtures::{HOST, Place, ZONE, decode, decode_pod, node, pod, term},
    support::{
        Build, Scratch,
        objects::{GPU, uid},
    },
};

const NODES: usize = 5000;
const PODS: usize = 150_000;
const PENDING: usize = 2000;
const DAEMONS: usize = 3 * NODES;

pub fn run() {
    heading("5,000 nodes and 150,000 pods");
    let before = resident_mib();
    let mut mirror = Mirror::default();
    let nodes = (0..NODES).map(|index| decode(&large_node(index)));
    mirror.apply(&Change::Replace(Kind::Node, nodes.collect()));
    let pods = Change::Replace(
        Kind::Pod,
        (0..PODS).map(|index| decode(&large_pod(index))).collect(),
    );
    let filing = timed(|| mirror.apply(&pods));
    drop(pods);
    mirror.fit(&decode_pod(&pod("probe")).profile);
    figure(
        "mirror",
        resident_mib() - before,
        " MiB",
        Target::AtMost(150.0),
        "growth of RSS",
    );
    figure("filing the pods", millis(filing), " ms", Target::None, "");
    fits(&mut mirror);
    let batch = mirror.pods_to_assign(DEFAULT_SCHEDULER);
    let planning = timed(|| mirror.plan(&batch));
    figure(
        "plan of 2,000 pods",
        millis(planning),
        " ms",
        Target::None,
        "",
    );
    queries(&mirror);
}

fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| *word != "VmRSS:");
    words.nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

fn node_name(index: usize) -> String {
    format!("node-{:04}.compute.example.com", index % NODES)
}

fn large_node(index: usize) -> Value {
    let has_gpus = index.is_multiple_of(2);
    let mut node = node(&node_name(index), 96, if has_gpus { 8 } else { 0 })
        .with("/status/allocatable/memory", "768Gi")
        .label(ZONE, &format!("zone-{}", index % 5))
        .label("pool", &format!("pool-{}", index % 20));
    for feature in 0..25 {
        node = node.label(&format!("feature.example.com/f{feature}"), "true");
    }
    for image in (0..30).map(|image| image + index % 50) {
        let names = [
            format!("example.com/app-{image}:1"),
            format!("example.com/app@{}", uid(image)),
        ];
        node = node.with(
            "/status/images/-",
            json!({"names": names, "sizeBytes": 1 << 28}),
        );
    }
    if index.is_multiple_of(10) {
        node.tainted("reserved", "NoSchedule")
    } else {
        node
    }
}

/// A tenth are daemons, three tenths belong to indexed jobs, whose every pod has labels of its own,
/// and the rest to services, of which a fifth keep their replicas apart.
fn large_pod(index: usize) -> Value {
    let group = index / 30;
    let (kind, owner) = match group % 3 {
        _ if index < DAEMONS => ("DaemonSet", format!("agent-{}", index / NODES)),
        0 => ("Job", format!("train-{group}")),
        _ => ("ReplicaSet", format!("service-{group}")),
    };
    let reference = json!({"kind": kind, "name": owner, "uid": uid(&owner), "controller": true});
    let pod = (pod(&format!("{owner}-{index}-x7k2p")).created(index as i64))
        .in_namespace(&format!("team-{}", group % 50))
        .with("/metadata/uid", uid(index))
        .with("/metadata/ownerReferences/-", reference)
        .label("app", &owner)
        .label("tier", ["front", "back"][group % 2])
        .tolerates("node.kubernetes.io/not-ready")
        .tolerates("node.kubernetes.io/unreachable");
    let sized = |pod: Value| {
        pod.needs("cpu", 1 + group % 4)
            .needs("memory", format!("{}Gi", 1 + group % 31))
    };
    let pod = match kind {
        "DaemonSet" => {
            let name =
                json!({"key": "metadata.name", "operator": "In", "values": [node_name(index * 7)]});
            (pod.in_namespace("system").needs("cpu", "100m"))
                .host_port(9100 + (index / NODES) as u16)
                .node_terms(json!([{"matchFields": [name]}]))
        }
        "Job" => (sized(pod).needs(GPU, u8::from(group.is_multiple_of(4))))
            .label("batch.kubernetes.io/job-name", &owner)
            .label("batch.kubernetes.io/controller-uid", &uid(&owner))
            .label(
                "batch.kubernetes.io/job-completion-index",
                &(index % 30).to_string(),
            ),
        _ if group.is_multiple_of(5) => sized(pod).avoids(term(&owner, HOST)),
        _ => sized(pod).label("pod-template-hash", &uid(&owner)[..8]),
    };
    if index < PODS - PENDING {
        pod.on(&node_name(index * 7))
            .with("/status/phase", "Running")
    } else {
        pod
    }
}

/// Each sample follows a change to a bound pod, so nothing is remembered from the last.
fn fits(mirror: &mut Mirror) {
    let plain = || {
        (pod("new")
            .in_namespace("team-1")
            .label("app", "service-601"))
        .needs("cpu", 8)
    };
    let pools = json!({"key": "pool", "operator": "NotIn", "values": ["pool-1", "pool-2"]});
    let everywhere =
        json!({"labelSelector": {"matchLabels": {"tier": "back"}}, "namespaceSelector": {}});
    let probes = [
        ("resources", plain().needs(GPU, 4)),
        (
            "node affinity, port",
            plain()
                .node_terms(json!([{"matchExpressions": [pools]}]))
                .host_port(80),
        ),
        ("pod affinity", plain().seeks(term("service-601", ZONE))),
        ("anti-affinity", plain().avoids(term("service-601", HOST))),
        (
            "anti-affinity to half the pods",
            plain().avoids(everywhere.with("/topologyKey", HOST)),
        ),
        (
            "spread by zone and host",
            plain()
                .spreads(term("service-601", ZONE))
                .spreads(term("service-601", HOST)),
        ),
        (
            "affinity, anti-affinity and spread",
            plain()
                .seeks(term("service-602", ZONE))
                .avoids(term("service-601", HOST))
                .spreads(term("service-601", ZONE)),
        ),
    ];
    let mut changes = Samples::default();
    let mut sample = |work: &dyn Fn(&Mirror)| {
        let samples = (0..200).map(|_| {
            let pod = large_pod(fastrand::usize(DAEMONS..PODS - PENDING));
            let moved = decode_pod(&pod).bound_to(node_name(fastrand::usize(..)).as_str().into());
            let change = Change::Apply(Object::Pod(Arc::new(moved)));
            let _snapshot = mirror.clone();
            changes.0.push(timed(|| mirror.apply(&change)));
            timed(|| work(mirror))
        });
        Samples(samples.collect())
    };
    let report = |name: &str, samples: Samples, target| {
        let basis = format!("median; p99 {:.2} ms", millis(samples.percentile(99)));
        figure(name, millis(samples.median()), " ms", target, &basis);
    };
    for (name, pod) in &probes {
        let profile = &decode_pod(pod).profile;
        let samples = sample(&|mirror| drop(mirror.fit(profile)));
        report(&format!("fit: {name}"), samples, Target::AtMost(1.0));
    }
    for (name, pod) in [&probes[0], &probes[5]] {
        let profile = &decode_pod(pod).profile;
        let samples = sample(&|mirror| drop(mirror.gang(profile, 512)));
        report(&format!("gang of 512: {name}"), samples, Target::None);
    }
    let micros = 1000.0 * millis(changes.median());
    figure(
        "moving a pod while a snapshot is held",
        micros,
        " µs",
        Target::None,
        "median",
    );
}

fn queries(mirror: &Mirror) {
    let contents = Contents {
        mirror,
        queues: Default::default(),
        scheduler: DEFAULT_SCHEDULER,
        batch_size: DEFAULT_BATCH_SIZE,
    };
    for (name, query) in [
        (
            "free GPUs",
            "select free, count(*) from node_resources where resource like '%gpu' group by 1",
        ),
        (
            "GPUs by namespace",
            "select namespace, sum(request) from assigned_pods join pod_resources using (pod_name)
             where resource = 'nvidia.com/gpu' group by 1",
        ),
        (
            "CPU by label",
            "select label_value, sum(cpu_request) from pod_labels join pod_info using (pod_name)
             where label_key = 'tier' group by 1",
        ),
        (
            "pods that fit nowhere",
            "select * from pending_pods where feasible_node_count = 0",
        ),
        (
            "count of feasible_nodes",
            "select count(*) from feasible_nodes",
        ),
        (
            "anti-affinity of the batch",
            "select * from inter_pod_anti_affinity_matches_scheduled",
        ),
    ] {
        let elapsed = timed(|| {
            let mut filled = Database::for_query(query).unwrap().fill(&contents).unwrap();
            let mut statement = filled.prepare(query).unwrap();
            let mut rows = statement.raw_query();
            while rows.next().unwrap().is_some() {}
        });
        figure(
            &format!("sql: {name}"),
            elapsed.as_secs_f64(),
            " s",
            Target::AtMost(3.0),
            "",
        );
    }
    let scratch = Scratch::new();
    let file = scratch.path().join("all.db");
    let elapsed = timed(|| {
        Database::whole()
            .unwrap()
            .fill(&contents)
            .unwrap()
            .export(&file)
            .unwrap()
    });
    figure(
        "sql: export of every table",
        elapsed.as_secs_f64(),
        " s",
        Target::None,
        "",
    );
}
