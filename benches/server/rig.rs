//! What the scenarios stand on: sizes, durations, seeded control planes and common rows.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::Options;
use crate::bench::{Load, Stats, Target, figure};
use crate::data::{QUEUE, Shape};
use crate::support::objects::{LENS_GROUP, VISIBILITY_GROUP, cluster_queue_page, rule};
use crate::support::{Cluster, Crds, Http, Server, User};

pub const PAGE: usize = 50;

pub struct Rig {
    /// How long each side of a ratio runs.
    pub each: Duration,
    pub soak: Duration,
    shrink: usize,
    large: OnceLock<Site>,
}

impl Rig {
    pub fn new(options: &Options) -> Self {
        Self {
            each: Duration::from_secs_f64(options.seconds),
            soak: Duration::from_secs_f64(options.soak_seconds),
            shrink: options.shrink.into(),
            large: OnceLock::new(),
        }
    }

    pub fn size(&self, pending: usize) -> usize {
        (pending / self.shrink).max(2 * PAGE)
    }

    /// The cluster with 100,000 pending, which scenarios share because it is slow to start.
    pub fn large(&self) -> &Site {
        self.large.get_or_init(|| self.site(100_000, Crds::V1beta2))
    }

    pub fn site(&self, pending: usize, crds: Crds) -> Site {
        self.site_with(pending, crds, [])
    }

    pub fn site_with(
        &self,
        pending: usize,
        crds: Crds,
        more: impl IntoIterator<Item = Value>,
    ) -> Site {
        let pending = self.size(pending);
        let objects = Shape::Plain.objects(pending).chain(more);
        let cluster = Cluster::builder().crds(crds).seed(objects).start();
        let reads = [VISIBILITY_GROUP, LENS_GROUP];
        let reads = reads.map(|group| rule(group, &["*"], &["get", "list", "watch"]));
        let site = Site { cluster, pending };
        site.cluster.grant(site.reader(), None, &reads);
        site
    }
}

/// A control plane that holds one long queue.
pub struct Site {
    pub cluster: Cluster,
    pub pending: usize,
}

impl Site {
    /// Not the admin, whose requests skip authorization.
    pub fn reader(&self) -> &User {
        self.cluster.tenant("alice")
    }

    /// Starts queuelens and returns it with a client for the reader.
    pub fn serve(&self) -> (Server, Http) {
        let server = Server::on(&self.cluster, &[]);
        let http = server.as_user(self.reader());
        let last_page = self.pending - PAGE;
        let last_page = format!("{}?offset={last_page}", cluster_queue_page(QUEUE));
        let rows = &http.get(&last_page).ok()["items"];
        assert!(rows[0].is_object(), "the queue is short");
        // kube-apiserver is still collecting the garbage of the first sync.
        thread::sleep(Duration::from_secs(1));
        (server, http)
    }

    /// Pages of the queue, at every offset.
    pub fn pages(&self, http: &Http) -> Load {
        self.pages_at(http, &cluster_queue_page(QUEUE))
    }

    pub fn pages_at(&self, http: &Http, path: &str) -> Load {
        let page = |offset| format!("{path}?limit={PAGE}&offset={offset}");
        Load::get(http, (0..=self.pending - PAGE).map(page))
    }
}

/// Prints one rate as a multiple of another.
pub fn times(name: &str, ours: &Stats, theirs: &Stats, target: Target) {
    let ratio = ours.rate() / theirs.rate();
    figure(name, ratio, "×", target, &rates(ours, theirs));
}

/// Prints one rate as a percentage of another.
pub fn percent(name: &str, ours: &Stats, theirs: &Stats, target: Target) {
    let ratio = ours.rate() / theirs.rate();
    figure(name, 100.0 * ratio, "%", target, &rates(ours, theirs));
}

pub fn peak_memory(server: &Server, most: f64) {
    let peak = server.process.peak_memory_mib();
    let basis = format!("{:.0} MiB now", server.process.memory_mib());
    figure("peak memory", peak, " MiB", Target::AtMost(most), &basis);
}

/// Prints how many requests failed, which none may.
pub fn failures(name: &str, stats: &Stats) {
    let first = stats.first_failure.as_deref().unwrap_or_default();
    let basis = format!("{} succeeded  {first}", stats.successes());
    figure(name, stats.failures as f64, "", Target::AtMost(0.0), &basis);
}

fn rates(ours: &Stats, theirs: &Stats) -> String {
    format!("{:.0}/s against {:.0}/s", ours.rate(), theirs.rate())
}
