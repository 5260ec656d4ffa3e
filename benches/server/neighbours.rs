//! What one tenant's worst does to another tenant, to the probes and to memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::Duration;

use serde_json::{Value, json};

use crate::bench::Target::AtMost;
use crate::bench::{Load, Stats, figure, interleave, millis};
use crate::data::{HOST, QUEUE, SMALL_TEAM, Shape, ZONE, team};
use crate::lookups::{namespace_path, workload_path};
use crate::rig::{Rig, Site, peak_memory};
use crate::support::objects::*;
use crate::support::{Crds, Http};

const NOISY: &str = "noisy";
const GANGS: usize = 2_000;

/// Something that the noisy tenant does over and over, on several threads.
struct Nuisance<'a> {
    name: &'a str,
    threads: usize,
    /// What goes through kube-apiserver is paced, since that shares the server's cores.
    pause: Duration,
    act: &'a (dyn Fn() + Sync),
}

pub fn neighbours(rig: &Rig) {
    let own = [namespace(NOISY), local_queue(NOISY, "main", QUEUE)];
    let objects = own.into_iter().chain((0..GANGS).map(gang));
    let site = rig.site_with(100_000, Crds::V1beta2, objects);
    let (cluster, bob) = (&site.cluster, site.cluster.tenant("bob"));
    let reads = [VISIBILITY_GROUP, LENS_GROUP].map(|group| rule(group, &["*"], &["get", "list"]));
    cluster.grant(bob, None, &reads);
    let (server, quiet) = site.serve();
    cluster.register(LENS, server.port());

    let noisy = server.as_user(bob);
    let all = format!("/apis/{LENS}/pendingworkloads");
    let expect = |http: &Http, path: &str, codes: &[u16]| {
        let status = http.get(path).status;
        assert!(codes.contains(&status), "{status} for {path:.200}");
    };
    let selector = |terms: usize| {
        let terms: Vec<_> = (0..terms).map(|term| format!("!absent-{term}")).collect();
        format!("{all}?labelSelector={},nowhere", terms.join(","))
    };
    let measure = |name, threads, pause, act: &(dyn Fn() + Sync)| {
        let pause = Duration::from_millis(pause);
        let nuisance = Nuisance {
            name,
            threads,
            pause,
            act,
        };
        beside(rig, &site, &quiet, &server.http, &nuisance);
    };

    measure("scans with timeout=1ms", 4, 1, &|| {
        expect(
            &noisy,
            &format!("{all}?search=nowhere&timeout=1ms"),
            &[200, 504],
        );
    });
    measure("the longest selectors allowed", 64, 0, &|| {
        expect(&noisy, &selector(99), &[200, 429])
    });
    let too_long = selector(2_000);
    measure("longer selectors", 4, 10, &|| {
        expect(&noisy, &too_long, &[400])
    });
    measure("large spread gangs", 8, 0, &|| {
        let path = namespace_path(NOISY);
        expect(&noisy, &format!("{path}?limit=500"), &[200]);
        expect(
            &noisy,
            &format!("{path}/gang-{}", fastrand::usize(..GANGS)),
            &[200],
        );
    });
    let yaml = noisy.header("accept", "application/yaml");
    measure("pages as YAML", 16, 0, &|| {
        expect(&yaml, &cluster_queue_page(QUEUE), &[200])
    });
    let overlong = format!("{all}?search={}", "x".repeat(100_000));
    measure("URLs over 64 KiB", 1, 200, &|| {
        let refusal = bob.kubectl(&["get", "--raw", &overlong]).failure();
        assert!(refusal.contains("the URL is too long"), "{refusal:.200}");
    });
    measure("Workloads of 10,000 resource names", 1, 200, &|| {
        let job = wide_workload();
        cluster.create(&job);
        let path = format!("{}/{}", namespace_path(NOISY), Location::of(&job).name);
        sleep(Duration::from_millis(300));
        expect(&noisy, &path, &[200, 404]);
        cluster.delete(&job);
    });
    peak_memory(&server, 400.0);
}

/// Compares a small tenant's reads, alone and beside a nuisance.
fn beside(rig: &Rig, site: &Site, quiet: &Http, anonymous: &Http, nuisance: &Nuisance<'_>) {
    let own_job = |index| {
        workload_path(&Shape::Plain.place(index * (site.pending / SMALL_TEAM), site.pending))
    };
    let paths = (0..SMALL_TEAM).flat_map(|index| {
        [
            own_job(index),
            namespace_path(&team(0)),
            local_queue_page(&team(0), "main"),
        ]
    });
    let reads = Load::get(quiet, paths)
        .connections(2)
        .pause(Duration::from_millis(2));
    let probes = Load::get(anonymous, ["/readyz".into()])
        .connections(1)
        .pause(Duration::from_millis(10));
    let probed = parking_lot::Mutex::new(Stats::default());
    let alone = |duration| probes.during(|| reads.run(duration)).1;
    let disturbed = |duration| {
        let (probes, reads) = nuisance.during(|| probes.during(|| reads.run(duration)));
        probed.lock().add(probes.checked());
        reads
    };
    let [alone, disturbed] = interleave(rig.each, [&alone, &disturbed]);

    let [normal, p99] = [alone, disturbed].map(|stats| millis(stats.latency.percentile(99)));
    let basis = format!("{p99:.2} ms against {normal:.2} ms");
    figure(
        &format!("{}: p99", nuisance.name),
        p99 / normal,
        "×",
        AtMost(3.0),
        &basis,
    );
    let worst = millis(probed.lock().latency.percentile(100));
    figure("  the slowest /readyz", worst, " ms", AtMost(100.0), "");
}

impl Nuisance<'_> {
    fn during<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let stop = AtomicBool::new(false);
        thread::scope(|scope| {
            for _ in 0..self.threads {
                scope.spawn(|| {
                    while !stop.load(Relaxed) {
                        (self.act)();
                        sleep(self.pause);
                    }
                });
            }
            let result = scope.spawn(work).join();
            stop.store(true, Relaxed);
            result.unwrap()
        })
    }
}

/// No two are alike, so no answer serves twice.
fn gang(index: usize) -> Value {
    let name = format!("gang-{index}");
    let spread = |key: &str, skew: usize| {
        json!({
            "topologyKey": key,
            "maxSkew": skew,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"job": name}},
        })
    };
    let constraints = [spread(ZONE, 1 + index % 2 * 1_000_000), spread(HOST, 200)];
    workload(NOISY, &name, "main")
        .with(
            &format!("{CONTAINER}/resources"),
            json!({"requests": {"cpu": "1m"}}),
        )
        .with("/spec/podSets/0/count", 500_000 + index)
        .with("/spec/podSets/0/template/metadata/labels/job", &name)
        .with(
            "/spec/podSets/0/template/spec/topologySpreadConstraints",
            constraints,
        )
}

/// It goes ahead of everyone, and shares no name with an earlier one.
fn wide_workload() -> Value {
    let name = format!("wide-{:x}", fastrand::u32(..));
    let request = |index| (format!("example.com/{name}-{index}"), json!("1"));
    let requests: Value = (0..10_000).map(request).collect();
    workload(NOISY, &name, "main")
        .with(
            &format!("{CONTAINER}/resources"),
            json!({"requests": requests}),
        )
        .priority(1_000_000)
}
