//! Our reasons against a live Kueue's, on generated clusters.
//!
//! `REASONS_SEEDS=1,2` picks the clusters, and `REASONS_RECORD=FOLDER` saves them there.

#[path = "../../reasons/agreement.rs"]
mod agreement;

use std::{env, fs};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{generate, peer};
use crate::support::objects::{KUEUE, cluster_queue_page, object};
use crate::support::{Build, Cluster, Kueue, Server};

const WORKLOADS: usize = 200;

#[test]
#[ignore = "needs KUEUE_BIN"]
fn reasons_agree_with_kueue() {
    let seeds = env::var("REASONS_SEEDS").unwrap_or("1".into());
    for seed in seeds.split(',') {
        let objects = judged_by_kueue(seed.parse().unwrap());
        if let Ok(folder) = env::var("REASONS_RECORD") {
            let folder = format!("{folder}/reasons-{seed}");
            fs::create_dir_all(&folder).unwrap();
            let items = objects.iter().format(",\n");
            let list =
                format!("{{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n{items}\n]}}\n");
            fs::write(format!("{folder}/cluster.json"), list).unwrap();
        }
        let tally = agreement::check(&objects);
        println!("seed {seed}: {tally:?}");
        assert!(tally.same_cause > WORKLOADS / 3 && tally.findings > WORKLOADS / 3);
    }
}

fn judged_by_kueue(seed: u64) -> Vec<Value> {
    let cluster = peer::cluster(generate::cluster(seed, WORKLOADS));
    // Without equivalence hashing, each workload gets an evaluation of its own.
    let gates =
        json!({"UnadmittedWorkloadsObservability": true, "SchedulingEquivalenceHashing": false});
    let settings = json!({"resources": generate::resources(), "featureGates": gates});
    let kueue = Kueue::start(&cluster, &settings);
    peer::wait_for_rest(&cluster);

    // A message tells of the last attempt. Any change to a queue brings new ones, which are current
    // once a whole round has taken no more quota.
    let holders = || {
        let workloads = peer::items(&cluster, "Workload");
        let reservations = workloads
            .iter()
            .filter_map(|workload| peer::condition(workload, "QuotaReserved"));
        reservations.count()
    };
    for weight in 2.. {
        let before = holders();
        for queue in peer::items(&cluster, "ClusterQueue") {
            cluster.patch(&queue, &json!({}).with("/spec/fairSharing/weight", weight));
        }
        peer::wait_for_rest(&cluster);
        if !deactivate_repeating_heads(&cluster, &kueue) && holders() == before {
            break;
        }
    }

    let mut objects = peer::dump(&cluster);
    let saved = Server::from_objects(objects.clone());
    peer::same_answers(
        &cluster,
        &saved.http,
        &kueue.http.bearer(&cluster.admin.token),
    )
    .unwrap();
    for object in objects
        .iter_mut()
        .filter(|object| object["kind"] != "Workload")
    {
        object.as_object_mut().unwrap().remove("status");
    }
    objects
}

/// Kueue retries a head for ever when its pod sets swap flavors at each attempt, and its messages
/// for those behind then grow stale. Tells whether there was such a head.
fn deactivate_repeating_heads(cluster: &Cluster, kueue: &Kueue) -> bool {
    let metrics = peer::Metrics::read(cluster, kueue);
    let mut has_any = false;
    for queue in peer::items(cluster, "ClusterQueue") {
        let name = peer::text(&queue["metadata"]["name"]);
        if queue["spec"]["queueingStrategy"] == "StrictFIFO" {
            continue;
        }
        let active = metrics.active_in(name);
        if active == 0 {
            continue;
        }
        // After a wake-up, those before the head are parked again and those behind it are not.
        let page = kueue.http.bearer(&cluster.admin.token);
        let page = page.get(&cluster_queue_page(name)).ok();
        let line = page["items"].as_array().unwrap();
        let head = &line[line.len() - active]["metadata"];
        let head = object(KUEUE, "Workload", peer::text(&head["name"]))
            .in_namespace(peer::text(&head["namespace"]));
        cluster.patch(&head, &json!({"spec": {"active": false}}));
        has_any = true;
    }
    has_any
}
