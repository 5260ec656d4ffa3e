//! Faults between the server and the API server. Through each it must stay ready, mark stale
//! answers, converge on the exact order, and not hammer the API server.

use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::fixtures::{
    Proxy, Queue, as_master, assert_contains, audited, requests_by, server_account, uninstalled,
};
use crate::support::objects::*;
use crate::support::{Cluster, Crds, Http, Server, eventually, eventually_eq};

/// Long enough for a tight retry loop to show.
const OUTAGE: Duration = Duration::from_secs(3);

/// A server that follows a queue of five jobs through a proxy.
struct Scene<'a> {
    queue: Queue<'a>,
    proxy: Proxy,
    server: Server,
    http: Http,
}

impl<'a> Scene<'a> {
    fn new(cluster: &'a Cluster, name: &'a str, args: &[&str]) -> Self {
        let queue = Queue::new(cluster, name);
        queue.add(&["a", "b", "c", "d", "e"]);
        let proxy = Proxy::to(cluster.port());
        let account = server_account(cluster, name).via(proxy.port);
        let server = Server::starting(cluster, &account, args).ready();
        let http = as_master(cluster, &server);
        let scene = Self {
            queue,
            proxy,
            server,
            http,
        };
        scene.converges();
        scene
    }

    /// The order served now, and its warnings. The server must be ready and must answer.
    fn read(&self) -> (Vec<String>, String) {
        assert!(self.server.http.is_ok("/readyz"), "it is no longer ready");
        let response = self.http.get(&cluster_queue_page(self.queue.name));
        let warnings = format!("{:?}", Vec::from_iter(response.headers.get_all("warning")));
        (names(&response.ok()), warnings)
    }

    /// The order served now, and whether it is marked stale.
    fn state(&self) -> (Vec<String>, bool) {
        let (order, warnings) = self.read();
        (order, warnings.contains("stale"))
    }

    #[track_caller]
    fn converges(&self) {
        let fresh = (self.queue.sorted(), false);
        eventually_eq("the exact order, not marked stale", fresh, || self.state());
    }

    /// Through an outage the last answer stays, marked stale, and retries back off.
    #[track_caller]
    fn rides_out(&self, outage: impl FnOnce()) {
        let (last, connections) = (self.read().0, self.proxy.connections());
        let start = Instant::now();
        outage();
        let stale = (last, true);
        eventually_eq("the last order, marked stale", stale.clone(), || {
            self.state()
        });
        sleep(OUTAGE);
        assert_eq!(self.state(), stale);

        // It follows some fifteen kinds, each of which may try about once a second.
        let attempts = self.proxy.connections() - connections;
        let allowed = 15 * (2 + start.elapsed().as_secs() as usize);
        assert!(
            attempts <= allowed,
            "{attempts} connections in {:?}",
            start.elapsed()
        );
    }

    /// An arrival, a deletion, an admission and a move.
    fn change_the_queue(&self) {
        self.queue.add(&["new"]);
        self.queue.delete("b");
        self.queue.admit("c");
        self.queue.set_priority("e", 10);
    }

    /// How often the server has listed all Workloads.
    fn lists(&self) -> usize {
        let requests = requests_by(self.queue.cluster, self.queue.name);
        let lists = requests.iter().filter(|event| event["verb"] == "list");
        let granted = lists.filter(|event| event["responseStatus"]["code"] == 200);
        granted
            .filter(|event| event["objectRef"]["resource"] == "workloads")
            .count()
    }
}

#[test]
fn the_api_server_is_killed_and_restarted() {
    let cluster = audited(Crds::Default);
    let scene = Scene::new(&cluster, "restart", &[]);

    scene.rides_out(|| cluster.kill_apiserver());
    cluster.start_apiserver();
    scene.change_the_queue();
    scene.converges();
}

#[test]
fn a_cut_watch_resumes_without_a_relist() {
    let scene = Scene::new(uninstalled(), "cut", &[]);

    scene.proxy.cut();
    scene.queue.delete("a");
    scene.converges();

    scene.rides_out(|| {
        scene.proxy.refuse();
        eventually("the cut to be noticed", || scene.state().1);
        scene.change_the_queue();
    });
    scene.proxy.heal();
    scene.converges();
    assert_eq!(scene.lists(), 1);
}

#[test]
fn deletions_during_a_gap_that_ends_in_410_are_seen() {
    let cluster = audited(Crds::Default);
    let scene = Scene::new(&cluster, "gone", &[]);

    scene.rides_out(|| scene.proxy.refuse());
    scene.change_the_queue();
    // A new API server has no history from before its start, so it answers a resumed watch with 410.
    cluster.kill_apiserver();
    cluster.start_apiserver();
    eventually("Workloads to be served", || {
        cluster
            .api()
            .is_ok(&format!("/apis/{KUEUE}/workloads?resourceVersion=0"))
    });
    scene.proxy.heal();

    scene.converges();
    assert_eq!(scene.lists(), 2);
}

#[test]
fn a_stalled_connection_is_noticed() {
    let scene = Scene::new(uninstalled(), "stall", &["--watch-timeout=3"]);

    scene.rides_out(|| scene.proxy.stall());
    scene.change_the_queue();
    scene.proxy.heal();
    scene.converges();
}

#[test]
fn a_watch_runs_for_minutes_and_a_quiet_one_is_reopened_without_a_relist() {
    let scene = Scene::new(uninstalled(), "quiet", &["--watch-timeout=5"]);

    let watches = eventually("two watches of Workloads to end", || {
        let mut requests = requests_by(scene.queue.cluster, "quiet");
        requests.retain(|event| {
            event["verb"] == "watch" && event["objectRef"]["resource"] == "workloads"
        });
        (requests.len() >= 2).then_some(requests)
    });
    for watch in watches {
        let uri = watch["requestURI"].as_str().unwrap();
        let (_, rest) = uri.split_once("timeoutSeconds=").unwrap();
        let seconds: u32 = rest.split('&').next().unwrap().parse().unwrap();
        assert!(seconds >= 240, "{uri}");
    }
    scene.change_the_queue();
    scene.converges();
    assert_eq!(scene.lists(), 1);
}

#[test]
fn an_undecodable_workload_costs_only_itself() {
    let cluster = uninstalled();
    let scene = Scene::new(cluster, "undecodable", &[]);
    let set_pod_sets = |pod_sets| {
        cluster.patch(
            &scene.queue.job("b"),
            &json!({"spec": {"podSets": pod_sets}}),
        );
    };

    set_pod_sets(json!("not a list"));
    scene.queue.delete("d");
    eventually_eq("the others to be served", ["a", "c", "e"], || {
        scene.read().0
    });
    assert_contains(&scene.read().1, "could not be decoded");
    assert_contains(&scene.server.process.stderr(), "undecodable/b");

    // The same holds when it comes in a list.
    let late = Server::on(cluster, &[]);
    assert_eq!(
        scene.queue.served_by(&as_master(cluster, &late)),
        ["a", "c", "e"]
    );

    set_pod_sets(scene.queue.job("b")["spec"]["podSets"].take());
    scene.converges();
    assert_eq!(scene.read().1, "[]");
    assert_eq!(scene.lists(), 1);
}

#[test]
fn one_workload_rewritten_300_times_a_second_disturbs_nothing() {
    const WRITERS: u32 = 6;
    const WRITES_EACH: u32 = 150;
    let scene = Scene::new(uninstalled(), "hot", &[]);
    let (order, queue) = (scene.queue.sorted(), &scene.queue);
    let start = Instant::now();
    let rewrite = |writer| {
        for turn in 0..WRITES_EACH {
            let due = Duration::from_secs(1) * turn * WRITERS / 300;
            sleep(due.saturating_sub(start.elapsed()));
            let pending = queue
                .job("c")
                .condition("QuotaReserved", false, "Pending", 0);
            let pending = pending.with("/status/conditions/0/message", format!("{writer}/{turn}"));
            queue.cluster.patch_status(&pending, &pending["status"]);
        }
    };

    thread::scope(|scope| {
        let writers = Vec::from_iter((0..WRITERS).map(|id| scope.spawn(move || rewrite(id))));
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert_eq!(scene.state(), (order.clone(), false));
            sleep(Duration::from_millis(10));
        }
    });

    scene.change_the_queue();
    scene.converges();
    assert_eq!(scene.lists(), 1);
    let requests = requests_by(queue.cluster, "hot").len();
    assert!(requests < 300, "{requests} requests to the API server");
}
