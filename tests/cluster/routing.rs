//! Two replicas, between which kube-apiserver chooses for each request.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{
    fixtures::column,
    support::{
        Cluster, Process, Server, eventually, free_port, informer::Informer, objects::*, queuelens,
    },
};

const TEAMS: [&str; 4] = ["a", "b", "c", "d"];
const STANDING_JOBS: usize = 120;

fn standing_job(number: usize) -> Value {
    workload(
        TEAMS[number % TEAMS.len()],
        &format!("standing-{number:03}"),
        "main",
    )
    .created(number as i64)
}

fn fair_queue() -> Vec<Value> {
    let configuration = json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "admissionFairSharing": {"usageHalfLifeTime": "168h", "usageSamplingInterval": "5m"},
    });
    let scope = json!({"admissionMode": "UsageBasedAdmissionFairSharing"});
    let mut objects = vec![
        namespace("kueue-system"),
        kueue_config_map(&configuration),
        flavor(FLAVOR),
        cluster_queue("gpus", 0).with("/spec/admissionScope", scope),
    ];
    objects.extend(
        TEAMS
            .iter()
            .flat_map(|team| [namespace(team), local_queue(team, "main", "gpus")]),
    );
    objects.extend((0..STANDING_JOBS).map(standing_job));
    objects
}

/// An endpoint on loopback would be refused if it were created through the API.
fn endpoint_slice(port: u16) -> Value {
    object(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        &format!("loopback-{port}"),
    )
    .in_namespace("default")
    .label("kubernetes.io/service-name", "loopback")
    .with("/addressType", "IPv4")
    .with(
        "/endpoints",
        json!([{"addresses": ["127.0.0.1"], "conditions": {"ready": true}}]),
    )
    .with(
        "/ports",
        json!([{"name": "https", "port": port, "protocol": "TCP"}]),
    )
}

fn start() -> (Cluster, [Server; 2]) {
    let ports = [free_port(), free_port()];
    let cluster = Cluster::builder()
        .apiserver_flag("--enable-aggregator-routing=true")
        .seed(fair_queue())
        .seed(ports.map(endpoint_slice))
        .start();
    let replicas = ports.map(|port| {
        let mut command = queuelens();
        command.args(["serve", &format!("--listen=127.0.0.1:{port}")]);
        command.args(["--kubeconfig", &cluster.admin.kubeconfig]);
        command.args(["--tls-cert-file", &cluster.pki.serving.cert_file]);
        command.args(["--tls-private-key-file", &cluster.pki.serving.key_file]);
        Server::spawn(&mut command, Some(&cluster.pki.ca.pem)).ready()
    });
    let service = object("v1", "Service", "loopback").in_namespace("default");
    cluster.create(&service.with("/spec/ports", json!([{"name": "https", "port": 443}])));
    let spec = json!({
        "group": LENS_GROUP,
        "version": "v1alpha1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": "default", "name": "loopback"},
        "caBundle": BASE64_STANDARD.encode(&cluster.pki.ca.pem),
    });
    let api_service = object(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1alpha1.queuelens.dev",
    );
    cluster.create(&api_service.with("/spec", spec));
    eventually("the API", || cluster.kubectl(&["get", "pw", "-A"]).result());
    (cluster, replicas)
}

/// Jobs come and go among the standing ones, and the teams change places.
fn churn(cluster: &Cluster, stop: &AtomicBool) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut passing = Vec::new();
    for number in 0..3000 {
        if stop.load(Relaxed) {
            return;
        }
        let team = TEAMS[random.usize(..TEAMS.len())];
        let job = workload(team, &format!("passing-{number}"), "main").priority(random.i32(-1..2));
        cluster.create(&job);
        passing.push(job);
        if passing.len() > 10 {
            cluster.delete(&passing.swap_remove(random.usize(..10)));
        }
        let usage = json!({"fairSharing": {"weightedShare": 0, "admissionFairSharingStatus": {
            "consumedResources": {GPU: random.u8(..4).to_string()},
            "lastUpdate": time(number),
        }}});
        cluster.patch_status(&local_queue(team, "main", "gpus"), &usage);
        thread::sleep(Duration::from_millis(50));
    }
}

fn lists_served(cluster: &Cluster, replica: &Server) -> usize {
    let metrics = replica.as_user(&cluster.admin).get("/metrics").text();
    let counts = metrics.lines().filter(|line| {
        line.starts_with("queuelens_requests_total") && line.contains(r#"verb="list""#)
    });
    counts
        .filter_map(|line| line.rsplit(' ').next()?.parse::<usize>().ok())
        .sum()
}

#[test]
fn lists_and_watches_are_right_whichever_replica_answers() {
    let (cluster, replicas) = start();
    let (stop, api) = (AtomicBool::new(false), [cluster.api().clone()]);
    let all = format!("/apis/{LENS}/pendingworkloads?");
    let one_team = format!("/apis/{LENS}/namespaces/a/pendingworkloads?");
    let standing: Vec<_> = (0..STANDING_JOBS)
        .map(|number| format!("standing-{number:03}"))
        .collect();

    let (mut informers, mut printers) = (Vec::new(), Vec::new());
    thread::scope(|scope| {
        scope.spawn(|| churn(&cluster, &stop));
        for (path, limit) in [(&all, 0), (&all, 25), (&one_team, 0), (&one_team, 10)] {
            informers.push(Informer::start(&api, path, limit));
        }
        for round in 0..50 {
            let table = cluster
                .kubectl(&["get", "pw", "-A", "--chunk-size=25"])
                .ok();
            let mut names = column(&table, "NAME");
            names.sort();
            assert!(
                names.is_sorted_by(|a, b| a < b),
                "a row is repeated:\n{table}"
            );
            names.retain(|name| name.starts_with("standing"));
            assert_eq!(names, standing);
            informers[round % 4].reconnect();
            if round % 13 == 0 {
                let mut kubectl = cluster.admin.kubectl_command();
                printers.push(Process::spawn(kubectl.args([
                    "get",
                    "pw",
                    "-A",
                    "-w",
                    "--chunk-size=50",
                ])));
            }
        }
        stop.store(true, Relaxed);
    });

    cluster.create(&workload("a", "last", "main"));
    for printer in &mut printers {
        printer.until("kubectl prints the last job", |process| {
            process.stdout().contains(" last ")
        });
    }
    for informer in &mut informers {
        eventually(&informer.path.clone(), || {
            let fresh = informer.fresh_list();
            fresh.keys().any(|key| key.contains("last")) && informer.objects() == fresh
        });
    }
    for replica in &replicas {
        assert!(lists_served(&cluster, replica) > 50);
    }
}

#[test]
fn an_overlong_url_is_refused_through_kube_apiserver() {
    let cluster = crate::fixtures::installed();
    for length in [40_000, 100_000] {
        let path = format!(
            "/apis/{LENS}/pendingworkloads?search={}",
            "x".repeat(length)
        );
        let refusal = cluster.kubectl(&["get", "--raw", &path]).failure();
        assert!(refusal.contains("the URL is too long"), "{refusal:.500}");
    }
    cluster.kubectl(&["get", "pw"]).ok();
}
