//! Reading a queue's pages: against Kueue and nginx, at scale, and from a cold start.

use std::time::Duration;

use serde_json::json;

use crate::bench::Target::{self, AtLeast, AtMost};
use crate::bench::{Load, figure, interleave, millis, note, timed};
use crate::data::QUEUE;
use crate::nginx::{self, Nginx};
use crate::rig::{Rig, Site, peak_memory, percent, times};
use crate::support::objects::{KUEUE, VISIBILITY, VISIBILITY_GROUP, cluster_queue_page};
use crate::support::{Cluster, Crds, Http, Kueue, Server, eventually_eq};

/// Kueue's default for `limit`.
const DEFAULT_ROWS: usize = 1_000;

pub fn against_peers(rig: &Rig) {
    let site = rig.site(10_000, Crds::Default);
    let kueue = Kueue::is_available().then(|| {
        let mut kueue = Kueue::start(&site.cluster, &json!({}));
        kueue.settle();
        kueue
    });
    let (server, ours) = site.serve();
    let nginx = Nginx::mirror(&site, &ours);
    let theirs = kueue.as_ref().map(|k| k.http.bearer(&site.reader().token));
    match &theirs {
        Some(theirs) => assert_same_queue(&ours, theirs),
        None => note("Kueue was not measured: set KUEUE_BIN and KUEUE_CRDS"),
    }
    let direct = |load: &dyn Fn(&Http) -> Load| Sides {
        ours: load(&ours),
        nginx: load(&nginx.http),
        kueue: theirs.as_ref().map(load),
    };

    let name = format!("{} pending", site.pending);
    let sides = direct(&|http| site.pages(http));
    sides.compare(rig, &name, AtLeast(600.0), AtLeast(90.0));

    let sides = direct(&|http| default_pages(&site, http));
    sides.compare(rig, "default 1,000 rows", AtLeast(40.0), Target::None);

    // What a polling dashboard sends, by way of kube-apiserver.
    let poll = |http: &Http| {
        Load::get(
            &http.header("accept-encoding", "gzip"),
            [cluster_queue_page(QUEUE)],
        )
    };
    let (polled, plain) = (poll(&ours), default_pages(&site, &ours));
    let [polled, plain] = interleave(rig.each, [&|d| polled.run(d), &|d| plain.run(d)]);
    times(
        "one page polled with gzip, against plain pages",
        &polled,
        &plain,
        Target::None,
    );

    // An APIService has one backend, so each side takes a version. Kueue gets its newest.
    let (our_version, cluster) = ("v1beta1", &site.cluster);
    let group = |version| format!("{VISIBILITY_GROUP}/{version}");
    if let Some(kueue) = &kueue {
        kueue.register_version(cluster, "v1beta2");
    }
    cluster.register(&group(our_version), server.port());
    cluster.register(&group(nginx::VERSION), nginx.http.address.port());
    let aggregated = |version| {
        let path = cluster_queue_page(QUEUE).replace(VISIBILITY, &group(version));
        site.pages_at(&site.reader().api, &path)
    };
    let sides = Sides {
        ours: aggregated(our_version),
        nginx: aggregated(nginx::VERSION),
        kueue: kueue.as_ref().map(|_| aggregated("v1beta2")),
    };
    sides.compare(rig, "through kube-apiserver", AtLeast(60.0), AtLeast(70.0));

    let peak = server.process.peak_memory_mib();
    let basis = kueue.map(|k| format!("Kueue's manager: {:.0} MiB", k.process.peak_memory_mib()));
    let basis = basis.unwrap_or_default();
    figure("peak memory", peak, " MiB", Target::None, &basis);
}

pub fn at_scale(rig: &Rig) {
    let (small, large) = (rig.site(1_000, Crds::V1beta2), rig.large());
    let (_small_server, small_http) = small.serve();
    let (large_server, large_http) = large.serve();
    let (short, long) = (small.pages(&small_http), large.pages(&large_http));
    let [short, long] = interleave(rig.each, [&|d| short.run(d), &|d| long.run(d)]);
    let name = format!("rate at {}, of that at {}", large.pending, small.pending);
    percent(&name, &long, &short, AtLeast(70.0));
    peak_memory(&large_server, 150.0);
}

pub fn cold_start(rig: &Rig) {
    let cluster = &rig.large().cluster;
    let (mut starting, mut listing) = (Duration::ZERO, Duration::ZERO);
    // In mirrored order, so that neither side gains from caches that the other has warmed.
    listing += timed(|| list_workloads(cluster));
    starting += timed(|| Server::on(cluster, &[]));
    starting += timed(|| Server::on(cluster, &[]));
    listing += timed(|| list_workloads(cluster));
    let seconds = |both: Duration| both.as_secs_f64() / 2.0;
    figure(
        "time to ready, against a paged list",
        starting.div_duration_f64(listing),
        "×",
        AtMost(1.5),
        &format!(
            "{:.1} s against {:.1} s",
            seconds(starting),
            seconds(listing)
        ),
    );
}

struct Sides {
    ours: Load,
    nginx: Load,
    kueue: Option<Load>,
}

impl Sides {
    fn compare(&self, rig: &Rig, name: &str, against_kueue: Target, against_nginx: Target) {
        let run_kueue = |d| {
            self.kueue
                .as_ref()
                .map(|load| load.run(d))
                .unwrap_or_default()
        };
        let [ours, nginx, kueue] = interleave(
            rig.each,
            [&|d| self.ours.run(d), &|d| self.nginx.run(d), &run_kueue],
        );
        if self.kueue.is_some() {
            times(
                &format!("{name}, against Kueue"),
                &ours,
                &kueue,
                against_kueue,
            );
        }
        percent(&format!("{name}, of static"), &ours, &nginx, against_nginx);
        let median = millis(ours.latency.median());
        let basis = format!("p99 {:.2} ms", millis(ours.latency.percentile(99)));
        figure(
            &format!("{name}, median"),
            median,
            " ms",
            Target::None,
            &basis,
        );
    }
}

fn default_pages(site: &Site, http: &Http) -> Load {
    let page = |offset| format!("{}?offset={offset}", cluster_queue_page(QUEUE));
    let offsets = 0..=site.pending.saturating_sub(DEFAULT_ROWS);
    Load::get(http, offsets.map(page))
}

/// A ratio means nothing unless both sides give the same answer.
fn assert_same_queue(ours: &Http, theirs: &Http) {
    let whole = format!("{}?limit=100000", cluster_queue_page(QUEUE));
    eventually_eq("Kueue's answer to equal ours", true, || {
        theirs.get(&whole).json() == ours.get(&whole).ok()
    });
}

/// Fetches every Workload in pages of 500, and decodes nothing but the token for the next.
fn list_workloads(cluster: &Cluster) {
    let marker = br#""continue":""#;
    let mut token = String::new();
    loop {
        let path = format!("/apis/{KUEUE}/workloads?limit=500&continue={token}");
        let body = cluster.api().get(&path).result().unwrap().body;
        let Some(start) = memchr::memmem::rfind(&body, marker) else {
            return;
        };
        let rest = String::from_utf8_lossy(&body[start + marker.len()..]);
        token = rest.split('"').next().unwrap().to_owned();
        if token.is_empty() {
            return;
        }
    }
}
