//! Real Prometheus, set up from the chart's ServiceMonitor and PrometheusRule.

use serde_json::{Value, json};

use super::rig::{NAMESPACE, PENDING, Rig, decode};
use crate::{
    support::{
        Build, Cluster, Http, Process, Scratch, command, eventually, eventually_eq, free_port,
        objects::object, program,
    },
    webhooks::crd,
};

const OPERATOR: &str = "monitoring.coreos.com/v1";

fn stored(cluster: &Cluster, api_version: &str, kind: &str, name: &str) -> Value {
    cluster.get(&object(api_version, kind, name).in_namespace(NAMESPACE))
}

/// kube-controller-manager, with the key that it needs to fill token Secrets.
fn token_controller(cluster: &Cluster) -> Process {
    let key = cluster.files.join("service-account.key");
    Process::spawn(command(program("kube-controller-manager")).args([
        "--controllers=serviceaccount-token",
        "--leader-elect=false",
        "--secure-port=0",
        &format!("--kubeconfig={}", cluster.admin.kubeconfig),
        &format!("--service-account-private-key-file={key}"),
    ]))
}

/// The scrape job that the Prometheus Operator makes of a ServiceMonitor's endpoint.
fn job(cluster: &Cluster, endpoint: &Value, port: u16, folder: &Scratch) -> Value {
    let secret = |selector: &Value| {
        let [name, key] = ["name", "key"].map(|field| selector[field].as_str().unwrap());
        eventually(name, || {
            let value = decode(&stored(cluster, "v1", "Secret", name)["data"][key]);
            (!value.is_empty()).then(|| folder.write(key, value))
        })
    };
    let (authorization, tls) = (&endpoint["authorization"], &endpoint["tlsConfig"]);
    json!({
        "job_name": "queuelens",
        "scrape_interval": endpoint["interval"],
        "scheme": endpoint["scheme"],
        "metrics_path": endpoint["path"],
        "authorization": {
            "type": authorization["type"],
            "credentials_file": secret(&authorization["credentials"]),
        },
        "tls_config": {"ca_file": secret(&tls["ca"]["secret"]), "server_name": tls["serverName"]},
        "static_configs": [{"targets": [format!("127.0.0.1:{port}")]}],
    })
}

#[test]
fn the_server_is_scraped_with_helm_with_prometheus_with_kube_controller_manager() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    let _tokens = token_controller(cluster);
    let kinds = ["ServiceMonitor", "PrometheusRule"];
    cluster.create_all(kinds.map(|kind| crd(OPERATOR, kind, "Namespaced")));
    eventually("the operator's CRDs", || {
        cluster
            .kubectl(&["get", "servicemonitors,prometheusrules"])
            .result()
    });
    let values = "monitoring.enabled=true,monitoring.interval=5s,monitoring.topPositions=3";
    rig.release(&format!("--create-namespace --set {values}"))
        .ok();
    let replica = rig.roll_out(&[]);

    let [monitor, rules] = kinds.map(|kind| stored(cluster, OPERATOR, kind, "queuelens"));
    let (endpoint, service) = (
        &monitor["spec"]["endpoints"][0],
        stored(cluster, "v1", "Service", "queuelens"),
    );
    assert_eq!(endpoint["port"], service["spec"]["ports"][0]["name"]);
    let selector = monitor["spec"]["selector"]["matchLabels"].as_object();
    for (key, value) in selector.unwrap() {
        assert_eq!(service["metadata"]["labels"][key], *value);
    }

    let folder = Scratch::new();
    let job = job(cluster, endpoint, replica.port(), &folder);
    let nameless = (job.clone().with("/job_name", "nameless")).with("/tls_config/server_name", "");
    let config = json!({
        "global": {"evaluation_interval": "1s"},
        "rule_files": [folder.write("rules.json", rules["spec"].to_string())],
        "scrape_configs": [job, nameless],
    });
    let (config, port) = (folder.write("config.json", config.to_string()), free_port());
    let mut prometheus = Process::spawn(command(program("prometheus")).args([
        format!("--config.file={config}"),
        format!("--storage.tsdb.path={}", folder.join("data")),
        format!("--web.listen-address=127.0.0.1:{port}"),
    ]));
    let api = Http::plain(port);
    prometheus.until("Prometheus is ready", |_| api.is_ok("/-/ready"));

    let ask = |path: &str| api.get(&format!("/api/v1/{path}")).ok()["data"].clone();
    eventually_eq("the queue's length", "20", || {
        ask("query?query=queuelens_pending_workloads")["result"][0]["value"][1].clone()
    });
    let positions = ask("query?query=queuelens_workload_position");
    assert_eq!(positions["result"].as_array().unwrap().len(), 3);
    eventually("the scrape without a server name to fail", || {
        ask("targets").to_string().contains("IP SANs")
    });
    eventually("every rule to hold, and the server to count as up", || {
        let groups = ask("rules")["groups"].clone();
        let rules = groups.as_array().unwrap().iter();
        let rules: Vec<_> = rules
            .flat_map(|group| group["rules"].as_array().unwrap())
            .collect();
        let is_quiet =
            |rule: &&Value| rule["name"] == "QueuelensUnavailable" && rule["state"] == "inactive";
        rules.iter().all(|rule| rule["health"] == "ok") && rules.iter().any(is_quiet)
    });

    let reader = cluster.service_account(NAMESPACE, "queuelens-metrics-reader");
    assert_eq!(replica.as_user(&reader).get(PENDING).status, 403);
}
