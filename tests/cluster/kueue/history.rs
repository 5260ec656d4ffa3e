//! The parts of Kueue's order that depend on what happened when, one step at a time.

use serde_json::{Value, json};

use super::peer::{self, Pair};
use crate::support::objects::*;
use crate::support::{Cluster, Server, eventually};

fn wait_for(cluster: &Cluster, workload: &Value, kind: &str) -> Value {
    eventually(kind, || {
        Some(cluster.get(workload)).filter(|found| peer::condition(found, kind).is_some())
    })
}

/// What a job's controller does once an evicted job's pods are gone.
fn release(cluster: &Cluster, workload: &Value) {
    let mut conditions = wait_for(cluster, workload, "Evicted")["status"]["conditions"].take();
    for condition in conditions.as_array_mut().unwrap() {
        if condition["type"] == "QuotaReserved" || condition["type"] == "Admitted" {
            condition["status"] = "False".into();
            condition["reason"] = "Pending".into();
        }
    }
    cluster.patch_status(
        workload,
        &json!({"admission": null, "conditions": conditions}),
    );
}

fn finish(cluster: &Cluster, workload: &Value) {
    let finished = cluster
        .get(workload)
        .condition("Finished", true, "Succeeded", 0);
    let mut conditions = finished["status"]["conditions"].clone();
    let last = conditions.as_array_mut().unwrap().last_mut().unwrap();
    last["lastTransitionTime"] = format!("{:.0}", jiff::Timestamp::now()).into();
    cluster.patch_status(workload, &json!({"conditions": conditions}));
}

/// Checks the running server, and then `--from` on a dump.
fn agree_live_and_saved(pair: &Pair<'_>, cluster: &Cluster, step: &str) {
    pair.agree(step);
    let saved = Server::from_objects(peer::dump(cluster));
    peer::same_answers(cluster, &saved.http, &pair.theirs()).expect(step);
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn fair_sharing_follows_unwritten_usage_with_kueue() {
    let lanes = ["first", "second", "third"];
    let fair = |name| {
        let mode = "UsageBasedAdmissionFairSharing";
        cluster_queue(name, 100).with("/spec/admissionScope/admissionMode", mode)
    };
    let mut objects = vec![flavor(FLAVOR), peer::admission_check(), fair("open")];
    objects.push(peer::with_admission_check(fair("checked")));
    // Each namespace feeds the ClusterQueue of its name. Workloads that never fit show the order.
    for name in ["open", "checked"] {
        objects.push(namespace(name));
        for (lane, created) in lanes.into_iter().zip(0..) {
            objects.push(local_queue(name, lane, name));
            objects.push(workload(name, lane, lane).gpus(500).created(created));
        }
    }
    // Restored from a backup: this Kueue never charged it a penalty.
    let restored = workload("checked", "restored", "first").admitted("checked", 0);
    let reserved = restored["status"]["conditions"][0].clone();
    objects.push(restored.with("/status/conditions", [reserved]));

    let cluster = peer::cluster(objects);
    let sharing = json!({
        "usageHalfLifeTime": "1h",
        "usageSamplingInterval": "30m",
        "resourceWeights": {"cpu": 0, "memory": 0},
    });
    let pair = Pair::start(&cluster, &json!({"admissionFairSharing": sharing}));
    peer::wait_for_rest(&cluster);
    let expect = |queue: &str, order: [&str; 3], step: &str| {
        pair.agree(step);
        let mut found = names(&pair.theirs().get(&cluster_queue_page(queue)).ok());
        found.retain(|name| lanes.contains(&name.as_str()));
        assert_eq!(found, order, "{step}");
    };
    let start = |queue, name, lane, gpus, until| {
        let job = cluster.create(&workload(queue, name, lane).gpus(gpus));
        wait_for(&cluster, &job, until)
    };
    expect("checked", lanes, "a restored reservation");
    agree_live_and_saved(&pair, &cluster, "a restored reservation");

    let short = start("open", "short", "first", 8, "Admitted");
    start("open", "long", "second", 4, "Admitted");
    expect("open", ["third", "second", "first"], "admissions");
    finish(&cluster, &short);
    expect("open", ["third", "second", "first"], "a finished run");
    agree_live_and_saved(&pair, &cluster, "a finished run");

    let waiting = start("checked", "waiting", "second", 8, "QuotaReserved");
    expect("checked", ["first", "third", "second"], "a reservation");
    agree_live_and_saved(&pair, &cluster, "a reservation");
    cluster.delete(&waiting);
    expect("checked", lanes, "its deletion");
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn preemptors_and_devices_keep_their_places_with_kueue() {
    let queue =
        cluster_queue("gpus", 2).with("/spec/preemption/withinClusterQueue", "LowerPriority");
    let objects = [
        namespace("a"),
        flavor(FLAVOR),
        queue,
        local_queue("a", "main", "gpus"),
    ];
    let cluster = peer::cluster(objects);
    let mapping = json!({"name": GPU, "deviceClassNames": ["gpu.example.com"]});
    let pair = Pair::start(
        &cluster,
        &json!({"resources": {"deviceClassMappings": [mapping]}}),
    );
    let expect = |order: &[&str], step: &str| {
        eventually(step, || {
            let found = names(&pair.theirs().get(&cluster_queue_page("gpus")).ok());
            if found == order { Ok(()) } else { Err(found) }
        });
        peer::wait_for_rest(&cluster);
        agree_live_and_saved(&pair, &cluster, step);
    };
    let submit = |name, gpus, priority| {
        cluster.create(&workload("a", name, "main").gpus(gpus).priority(priority))
    };

    let victim = submit("victim", 2, 0);
    wait_for(&cluster, &victim, "Admitted");
    submit("preemptor", 2, 10);
    wait_for(&cluster, &victim, "Evicted");
    submit("huge", 9, 20);
    expect(&["preemptor", "huge"], "a preemption");
    release(&cluster, &victim);
    expect(&["huge", "victim"], "its end");

    let claims = json!([{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]);
    let claimant = workload("a", "claimant", "main").priority(5);
    cluster.create(
        &claimant
            .clone()
            .with("/spec/podSets/0/template/spec/resourceClaims", claims),
    );
    expect(&["huge", "victim"], "a missing claim template");
    let request = json!({"name": "gpu", "exactly": {"deviceClassName": "gpu.example.com"}});
    let template = object("resource.k8s.io/v1", "ResourceClaimTemplate", "one-gpu");
    cluster.create(
        &template
            .in_namespace("a")
            .with("/spec/spec/devices/requests", [request]),
    );
    eventually("Kueue to try again", || {
        cluster.patch(
            &claimant,
            &json!({}).label("try", &fastrand::u32(..).to_string()),
        );
        std::thread::sleep(std::time::Duration::from_secs(1));
        names(&pair.theirs().get(&cluster_queue_page("gpus")).ok()).len() == 3
    });
    expect(&["huge", "claimant", "victim"], "a resolved claim");
}
