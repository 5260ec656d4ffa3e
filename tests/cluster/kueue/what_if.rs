//! What `check` says of a job, against what Kueue then does with it.

#[path = "../../what_if/samples.rs"]
mod samples;

use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;
use queuelens::{
    jobs::{JobKind, KINDS},
    model::{Change, Kind, Workload},
    trainjob::Registry,
};
use serde_json::{Value, json};

use super::peer;
use crate::support::{Cluster, Kueue, Server, eventually, objects::*, run_with_input};

const COHORTS: usize = 20;
const ROUNDS: usize = 10;
const FLAVORS: [&str; 2] = [FLAVOR, "a100"];

#[test]
#[ignore = "needs KUEUE_BIN"]
fn pod_sets_agree_with_kueue() {
    let class =
        |name, value| object("scheduling.k8s.io/v1", "PriorityClass", name).with("/value", value);
    let classes = [
        class("of-pods", 7),
        class("of-policy", 8),
        class("usual", 3).with("/globalDefault", true),
        object(KUEUE, "WorkloadPriorityClass", "high").with("/value", 100),
    ];
    let cluster = peer::cluster([namespace("ml")]);
    cluster.create(&object("v1", "ServiceAccount", "default").in_namespace("ml"));
    let mut registry = Registry::default();
    for class in &classes {
        cluster.create(class);
        let [version, kind] = ["apiVersion", "kind"].map(|field| class[field].as_str().unwrap());
        let decoded = Kind::of(version, kind).unwrap().decode(&class.to_string());
        registry.apply(&Change::Apply(decoded.unwrap()));
    }
    let kinds = KINDS.iter().filter(|kind| kind.name != "TrainJob");
    for kind in kinds.clone().filter(|kind| kind.group().contains('.')) {
        cluster.create(&definition(kind));
        eventually("the kind to be discovered", || {
            let resources = cluster.api().get(&format!("/apis/{}", kind.api_version));
            resources.text().contains(&kind.plural())
        });
    }
    let settings = json!({
        "integrations": {"frameworks": kinds.map(|kind| kind.framework).collect_vec()},
        "featureGates": {"SparkApplicationIntegration": true},
    });
    let _kueue = Kueue::start(&cluster, &settings);
    for manifest in samples::manifests() {
        cluster.create(&as_its_webhook_leaves_it(manifest.in_namespace("ml")));
    }

    let drafts = samples::drafts();
    let theirs = eventually("Kueue to make every Workload", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        let all = peer::items(&cluster, "Workload");
        let all = all.iter().map(samples::decode).collect_vec();
        let of_each = drafts.iter().map(|(manifest, _, replicas)| {
            let name = manifest["metadata"]["name"].as_str().unwrap();
            let own = all
                .iter()
                .filter(|workload| workload.owners.iter().any(|owner| owner.name == name));
            let own = own.cloned().collect_vec();
            let is_whole = own.len() == *replicas as usize;
            is_whole.then_some(own).ok_or(name)
        });
        let (made, missing): (Vec<_>, Vec<_>) = of_each.partition_result();
        missing.is_empty().then_some(made).ok_or(missing.join(" "))
    });
    let mut wrong = Vec::new();
    for ((manifest, mut ours, _), theirs) in drafts.into_iter().zip(theirs) {
        registry
            .fill_defaults(&mut ours, &Default::default())
            .unwrap();
        let is_group = manifest["kind"] == "Pod" && ours.shape.pod_sets.len() > 1;
        let [ours, theirs] = [&ours, &theirs[0]].map(|workload| essence(workload, is_group));
        if ours != theirs {
            wrong.push(format!(
                "{}\n  ours: {ours:?}\n  its:  {theirs:?}",
                manifest["metadata"]["name"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Enough of a CRD for Kueue's integration to run.
fn definition(kind: &JobKind) -> Value {
    let name = format!("{}.{}", kind.plural(), kind.group());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = json!({
        "group": kind.group(),
        "scope": "Namespaced",
        "names": {"kind": kind.name, "plural": kind.plural()},
        "versions": [{
            "name": kind.api_version.rsplit('/').next(),
            "served": true,
            "storage": true,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema},
        }],
    });
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name)
        .annotation("api-approved.kubernetes.io", "unapproved, only for a test")
        .with("/spec", spec)
}

/// This Kueue has no webhooks. It suspends the other kinds by itself.
fn as_its_webhook_leaves_it(manifest: Value) -> Value {
    if manifest["kind"] != "Pod" {
        return manifest;
    }
    let gate = json!({"name": "kueue.x-k8s.io/admission"});
    let gated = manifest.with("/spec/schedulingGates", [gate]);
    gated.label("kueue.x-k8s.io/managed", "true")
}

/// All that decides its admission. The pod sets of a group are named and ordered by a hash.
fn essence(workload: &Workload, is_group: bool) -> Vec<String> {
    let shape = &workload.shape;
    let sets = shape.pod_sets.iter().map(|set| {
        let spec = &set.spec;
        // The API server gives every pod these.
        let tolerations = spec
            .tolerations
            .iter()
            .map(|toleration| format!("{toleration:?}"));
        let tolerations = tolerations.filter(|text| !text.contains("node.kubernetes.io/"));
        let size = (set.count, set.min_count, samples::requests(set));
        let topology = (set.wants_topology, &set.topology_level, &set.group);
        let rules = (
            &spec.node_selector,
            &spec.affinity,
            tolerations.collect_vec(),
        );
        format!(
            "{:?}",
            ((!is_group).then_some(&set.name), size, topology, rules)
        )
    });
    let mut lines = sets.collect_vec();
    if is_group {
        lines.sort();
    }
    let priority = (workload.priority, &shape.priority_class);
    lines.push(format!(
        "{:?}",
        (&workload.queue, priority, shape.max_execution_seconds)
    ));
    lines
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn checked_jobs_agree_with_kueue() {
    let random = &mut Rng::with_seed(15);
    let mut objects = vec![namespace("ml")];
    objects.extend(FLAVORS.map(|name| flavor(name).with("/spec/nodeLabels/gpu", name)));
    let class =
        |value| object(KUEUE, "WorkloadPriorityClass", &format!("p{value}")).with("/value", value);
    objects.extend((0..3).map(class));
    for (cohort, member) in (0..COHORTS).cartesian_product(0..2) {
        let name = format!("q{cohort}-{member}");
        let queue = random_queue(&name, random).with("/spec/cohortName", format!("c{cohort}"));
        objects.extend([queue, local_queue("ml", &name, &name)]);
    }
    let cluster = peer::cluster(objects);
    let _kueue = Kueue::start(&cluster, &json!({}));
    peer::wait_for_queues(&cluster);
    // A tenant can read neither the classes nor the ClusterQueues, and so depends on the server.
    let server = Server::on(&cluster, &["--no-nodes"]);
    cluster.register(LENS, server.port());
    let tenant = cluster.tenant("alice");
    let rights = [
        rule(LENS_GROUP, &["workloadpreviews"], &["create"]),
        rule(KUEUE_GROUP, &["localqueues"], &["list"]),
    ];
    cluster.grant(tenant, Some("ml"), &rights);

    let (mut right, mut wrong) = (BTreeMap::<String, usize>::new(), Vec::new());
    for round in 0..ROUNDS {
        // Cohorts share nothing, so one wait for rest serves a job in each.
        let submit = |cohort| {
            let job = random_job(&format!("job-{cohort}-{round}"), cohort, random);
            let mut check = tenant.queuelens_command();
            let output = run_with_input(check.args(["check", "-", "-o=json"]), job.to_string());
            let prediction = output.json()[0]["status"]["prediction"].take();
            (cluster.create(&job), prediction)
        };
        let submitted = (0..COHORTS).map(submit).collect_vec();
        peer::wait_for_rest(&cluster);
        for (job, prediction) in submitted {
            let ours = json!([
                prediction["outcome"],
                prediction["flavors"][0],
                prediction["victimCount"]
            ]);
            let theirs = outcome(&cluster, &job);
            if ours == theirs {
                *right.entry(ours[0].as_str().unwrap().into()).or_default() += 1;
            } else {
                wrong.push(format!(
                    "{}: we said {ours}, and it was {theirs}",
                    job["metadata"]["name"]
                ));
            }
        }
    }
    println!("as predicted: {right:?}; otherwise: {wrong:#?}");
    assert!(wrong.len() <= COHORTS * ROUNDS / 100);
    assert!(right.len() == 3 && right.values().all(|count| *count >= 10));
}

fn random_queue(name: &str, random: &mut Rng) -> Value {
    let quota = |name| json!({"name": name, "resources": [{"name": GPU, "nominalQuota": random.u32(2..6)}]});
    let group = json!({"coveredResources": [GPU], "flavors": FLAVORS.map(quota)});
    let preemption = json!({
        "withinClusterQueue": random.choice(["Never", "LowerPriority", "LowerPriority"]),
        "reclaimWithinCohort": random.choice(["Never", "LowerPriority", "Any"]),
    });
    let strategy = random.choice(["StrictFIFO", "BestEffortFIFO", "BestEffortFIFO"]);
    cluster_queue(name, 0)
        .with("/spec/resourceGroups", [group])
        .with("/spec/preemption", preemption)
        .with("/spec/queueingStrategy", strategy)
}

fn random_job(name: &str, cohort: usize, random: &mut Rng) -> Value {
    let resources = json!({"limits": {GPU: random.u32(1..3)}});
    let container = json!({"name": "main", "image": "train", "resources": resources});
    let mut pod = json!({"restartPolicy": "Never", "containers": [container]});
    if random.bool() {
        pod["nodeSelector"] = json!({"gpu": random.choice(FLAVORS)});
    }
    let spec = json!({"suspend": true, "parallelism": random.u32(1..4), "template": {"spec": pod}});
    object("batch/v1", "Job", name)
        .in_namespace("ml")
        .label(
            "kueue.x-k8s.io/queue-name",
            &format!("q{cohort}-{}", random.u8(..2)),
        )
        .label(
            "kueue.x-k8s.io/priority-class",
            &format!("p{}", random.u8(..3)),
        )
        .with("/spec", spec)
}

/// What became of a job: its outcome, its flavor, and how many Kueue preempted for it.
fn outcome(cluster: &Cluster, job: &Value) -> Value {
    let workloads = peer::items(cluster, "Workload");
    let is_its = |workload: &&Value| {
        workload["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]
    };
    let own = workloads.iter().find(is_its).unwrap();
    let uid = own["metadata"]["uid"].as_str().unwrap();
    let is_victim = |workload: &&Value| workload["status"]["conditions"].to_string().contains(uid);
    let victims = workloads.iter().filter(is_victim).count();
    let flavor = &own["status"]["admission"]["podSetAssignments"][0]["flavors"][GPU];
    let outcome = match (flavor.is_string(), victims) {
        (false, _) => "Wait",
        (true, 0) => "Admit",
        (true, _) => "Preempt",
    };
    json!([outcome, flavor, victims])
}
