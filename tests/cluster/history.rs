//! Forecast history in a ConfigMap, through restarts and between replicas.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::fixtures::{as_master, server_account, uninstalled};
use crate::support::objects::*;
use crate::support::{Cluster, Server, User, eventually, eventually_eq};

/// So that only a start and a shutdown sync.
const RARELY: &str = "--history-sync-period=24h";
const OFTEN: &str = "--history-sync-period=1s";
/// The cluster has none, and a job that fits no node gets no forecast.
const NO_NODES: &str = "--no-nodes";

/// A queue in which the job `ours` waits for one that has run for 1,000 seconds.
struct Scene {
    cluster: &'static Cluster,
    name: &'static str,
    account: User,
    /// When the scene was made, as a [`time`].
    now: i64,
}

impl Scene {
    fn new(name: &'static str) -> Self {
        let cluster = uninstalled();
        let midnight: Timestamp = time(0).parse().unwrap();
        let scene = Self {
            cluster,
            name,
            account: server_account(cluster, name),
            now: Timestamp::now().duration_since(midnight).as_secs(),
        };
        cluster.create_all([
            namespace(name),
            cluster_queue(name, 8),
            local_queue(name, "main", name),
            scene.job("holder").admitted(name, scene.now - 1000),
            scene.job("ours"),
        ]);
        scene
    }

    fn with_config_map(name: &'static str) -> Self {
        let scene = Self::new(name);
        scene.cluster.create(&scene.config_map());
        scene.grant_update();
        scene
    }

    fn config_map(&self) -> Value {
        object("v1", "ConfigMap", "history").in_namespace(self.name)
    }

    fn grant_update(&self) {
        let update = rule("", &["configmaps"], &["update"]).with("/resourceNames", ["history"]);
        self.cluster
            .grant(&self.account, Some(self.name), &[update]);
    }

    fn job(&self, name: &str) -> Value {
        workload(self.name, name, "main").gpus(8)
    }

    /// Creates workloads that ran for 3,000 seconds.
    fn finish(&self, names: &[&str]) {
        let job = |name| self.job(name).admitted(self.name, self.now - 4000);
        let finished = names.iter().map(|name| job(name).finished(self.now - 1000));
        self.cluster.create_all(finished);
    }

    fn delete(&self, names: &[&str]) {
        names
            .iter()
            .for_each(|name| self.cluster.delete(&self.job(name)));
    }

    fn start(&self, period: &str) -> Server {
        let flag = format!("--history-config-map={}/history", self.name);
        Server::starting(self.cluster, &self.account, &[&flag, period, NO_NODES]).ready()
    }

    fn forecast(&self, server: &Server) -> Value {
        self.status(server)["forecast"].take()
    }

    fn status(&self, server: &Server) -> Value {
        let path = format!(
            "/apis/{LENS}/namespaces/{}/pendingworkloads/ours",
            self.name
        );
        as_master(self.cluster, server).get(&path).json()["status"].take()
    }

    #[track_caller]
    fn until_learned(&self, server: &Server, count: usize) {
        eventually(&format!("a forecast from {count} workloads"), || {
            let status = self.status(server);
            let basis = status["forecast"]["basis"].to_string();
            if basis.contains(&format!(" {count} finished")) {
                Ok(())
            } else {
                Err(format!("{basis}, {}", status["noForecast"]))
            }
        });
    }

    #[track_caller]
    fn until_state(&self, server: &Server, state: &str) {
        let name = "queuelens_forecast_history_state";
        let http = as_master(self.cluster, server);
        eventually_eq(
            "the state",
            [format!("{name}{{state=\"{state}\"}} 1")],
            || {
                let metrics = http.get("/metrics").text();
                let series = metrics.lines().filter(|line| line.starts_with(name));
                Vec::from_iter(series.map(String::from))
            },
        );
    }
}

fn stop(server: Server) {
    server.process.signal("TERM");
    server.process.wait().ok();
}

#[test]
fn a_shutdown_saves_the_forecasts_for_the_next_start() {
    let scene = Scene::with_config_map("history-restart");
    let (first, witness) = (scene.start(RARELY), Server::on(scene.cluster, &[NO_NODES]));
    scene.until_state(&first, "synced");
    scene.finish(&["a", "b", "c", "d", "e"]);
    scene.until_learned(&first, 5);
    scene.until_learned(&witness, 5);
    stop(first);

    // One is both in the ConfigMap and in the cluster.
    scene.delete(&["a", "b", "c", "d"]);
    let second = scene.start(RARELY);
    scene.until_learned(&second, 5);
    eventually("the forecast of a server that never stopped", || {
        scene.forecast(&second) == scene.forecast(&witness)
    });
}

#[test]
fn replicas_of_different_ages_come_to_agree() {
    let scene = Scene::with_config_map("history-replicas");
    let old = scene.start(OFTEN);
    scene.finish(&["a", "b", "c"]);
    scene.until_learned(&old, 3);
    scene.delete(&["a", "b", "c"]);

    let young = scene.start(OFTEN);
    scene.finish(&["d", "e"]);
    scene.until_learned(&young, 5);
    scene.until_learned(&old, 5);
    eventually("equal forecasts", || {
        scene.forecast(&young) == scene.forecast(&old)
    });
}

#[test]
fn replicas_that_stop_together_both_save() {
    let scene = Scene::with_config_map("history-together");
    let older = scene.start(RARELY);
    scene.finish(&["a", "b", "c"]);
    scene.until_learned(&older, 3);
    scene.until_state(&older, "synced");
    scene.delete(&["a", "b", "c"]);
    let other = scene.start(RARELY);
    scene.finish(&["d", "e", "f"]);
    scene.until_learned(&older, 6);
    scene.delete(&["d", "e", "f"]);

    std::thread::scope(|scope| {
        scope.spawn(|| stop(older));
        stop(other);
    });
    scene.until_learned(&scene.start(RARELY), 6);
}

#[test]
fn a_config_map_that_cannot_be_used_is_reported_and_left_alone() {
    let scene = Scene::new("history-unusable");
    let (cluster, config_map) = (scene.cluster, scene.config_map());
    scene.finish(&["a", "b", "c"]);
    let server = scene.start(OFTEN);
    let reports = |state, advice| {
        scene.until_state(&server, state);
        eventually(advice, || server.process.stderr().contains(advice));
        assert!(server.http.is_ok("/readyz"));
        scene.until_learned(&server, 3);
    };
    reports("missing", "create it");
    cluster.create(&config_map);
    reports("forbidden", "grant get and update");

    let content =
        |version| json!({"data": {"version": version}, "binaryData": {"history.json.gz": "AAAA"}});
    cluster.patch(&config_map, &content("2"));
    reports("newer", "a newer queuelens wrote it, in version 2");
    scene.grant_update();
    for (version, state) in [("1", "damaged"), ("2", "newer")] {
        let written = cluster.patch(&config_map, &content(version));
        reports(state, "to start afresh");
        stop(scene.start(OFTEN));
        assert_eq!(cluster.get(&config_map), written);
    }

    cluster.patch(&config_map, &json!({"data": null, "binaryData": null}));
    scene.until_state(&server, "synced");
    assert_eq!(cluster.get(&config_map)["data"]["version"], "1");
}
