//! How soon a change shows, and what changes cost the readers.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::bench::Target::{self, AtLeast, AtMost};
use crate::bench::{Load, Samples, figure, interleave, millis, timed};
use crate::churn;
use crate::data::{self, QUEUE, TEAMS, team};
use crate::nginx::Nginx;
use crate::rig::{Rig, percent};
use crate::support::objects::*;
use crate::support::{Cluster, Http, eventually};

pub const WRITES_A_SECOND: u32 = 200;

pub fn freshness(rig: &Rig) {
    let site = rig.large();
    let cluster = &site.cluster;
    let (_server, http) = site.serve();
    let nginx = Nginx::mirror(site, &http);
    let (ours, theirs) = (site.pages(&http), site.pages(&nginx.http));
    let busy = |load: &Load, d| churn::under(cluster, WRITES_A_SECOND, || load.run(d)).0;
    let [calm, churned, static_calm, static_churned] = interleave(
        rig.each,
        [
            &|d| ours.run(d),
            &|d| busy(&ours, d),
            &|d| theirs.run(d),
            &|d| busy(&theirs, d),
        ],
    );
    percent(
        "reads kept under 200 writes a second",
        &churned,
        &calm,
        AtLeast(80.0),
    );
    // etcd and kube-apiserver take this much of the machine, whoever serves the reads.
    percent(
        "the same for static",
        &static_churned,
        &static_calm,
        Target::None,
    );

    let ((reads, (delays, watched)), reached) = churn::under(cluster, WRITES_A_SECOND, || {
        ours.during(|| delays(cluster, &http, 2 * rig.each))
    });
    reads.checked();
    let basis = format!(
        "median {:.1} ms, {} samples, under full read load and {reached:.0} writes/s",
        millis(delays.median()),
        delays.0.len(),
    );
    let p99 = millis(delays.percentile(99));
    figure(
        "a write shows within (p99)",
        p99,
        " ms",
        AtMost(50.0),
        &basis,
    );
    // No server can show a write before kube-apiserver has sent it.
    figure(
        "the same for a plain watch",
        millis(watched.percentile(99)),
        " ms",
        Target::None,
        &format!("median {:.1} ms", millis(watched.median())),
    );
}

pub fn fair_sharing(rig: &Rig) {
    let site = rig.large();
    let cluster = &site.cluster;
    let set_scope = |scope: Value| {
        let patch = json!({"spec": {"admissionScope": scope}});
        cluster.patch(&object(KUEUE, "ClusterQueue", QUEUE), &patch);
    };
    let set_usage = |index, gpus| {
        let queue = local_queue(&team(index), "main", QUEUE);
        cluster.patch_status(&queue, &data::fair_sharing_status(gpus));
    };
    cluster.apply(&namespace("kueue-system"));
    cluster.apply(&data::fair_sharing_config_map());
    set_scope(data::usage_based_admission());
    (0..TEAMS).for_each(|index| set_usage(index, index));

    let (_server, http) = site.serve();
    // The leading team goes to the back, which moves every workload.
    let reorder = |leader| {
        assert_eq!(head(&http)["namespace"], team(leader));
        set_usage(leader, TEAMS + leader);
        let is_next = || head(&http)["namespace"] == team(leader + 1);
        timed(|| eventually("the next team to lead", is_next))
    };
    let delays: Samples = (0..20).map(reorder).collect();
    figure(
        &format!("a reorder of {} shows within (worst)", site.pending),
        millis(delays.percentile(100)),
        " ms",
        AtMost(250.0),
        &format!("median {:.1} ms", millis(delays.median())),
    );

    set_scope(Value::Null);
    cluster.delete(&data::fair_sharing_config_map());
}

/// Times from the API server's answer to a write until the queue's first page shows it, and until
/// a plain watch on the API server hears of it.
fn delays(cluster: &Cluster, http: &Http, duration: Duration) -> (Samples, Samples) {
    const NAMES: [&str; 2] = ["probe-a", "probe-b"];
    let probes = NAMES.map(|name| workload(&team(1), name, "main"));
    cluster.create_all(probes.clone());
    let watches = NAMES.map(|name| {
        let path = format!("/apis/{KUEUE}/namespaces/{}/workloads", team(1));
        let query = format!("watch=true&resourceVersion=0&fieldSelector=metadata.name%3D{name}");
        let watch = cluster.api().watch(&format!("{path}?{query}"));
        eventually("the watch to start", || !watch.events().is_empty());
        watch
    });
    let start = Instant::now();
    let (mut delays, mut watched) = (Samples::default(), Samples::default());
    for (priority, (probe, watch)) in (10_000..).zip(probes.iter().zip(&watches).cycle()) {
        let before = watch.received_bytes();
        cluster.patch(probe, &json!({"spec": {"priority": priority}}));
        let written = Instant::now();
        let until = |holds: &dyn Fn() -> bool| {
            eventually("the write to show", holds);
            written.elapsed()
        };
        thread::scope(|scope| {
            scope.spawn(|| watched.0.push(until(&|| watch.received_bytes() > before)));
            let leads = || head(http)["name"] == probe["metadata"]["name"];
            delays.0.push(until(&leads));
        });
        if start.elapsed() > duration {
            break;
        }
        thread::sleep(Duration::from_millis(fastrand::u64(..20)));
    }
    probes.iter().for_each(|probe| cluster.delete(probe));
    (delays, watched)
}

/// The metadata of the queue's first workload.
fn head(http: &Http) -> Value {
    let path = format!("{}?limit=1", cluster_queue_page(QUEUE));
    http.get(&path).ok()["items"][0]["metadata"].take()
}
