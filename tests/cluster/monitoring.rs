//! The Grafana dashboard and the alerts, evaluated by real Prometheus over a real scrape.

use queuelens::explain::report::Reason;
use serde_json::{Value, json};

use crate::support::{
    Cluster, Http, Process, Server, command, eventually, eventually_eq, free_port, objects::*,
    program,
};

const GRAFANA: &str = include_str!("../../apiservice/monitoring/grafana.json");
const ALERTS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/apiservice/monitoring/alerts.yaml"
);

/// What Grafana would put in.
const VARIABLES: [(&str, &str); 3] = [
    ("$cluster_queue", ".*"),
    ("$resource", GPU),
    ("$__rate_interval", "10m"),
];

struct Prometheus {
    http: Http,
    _process: Process,
}

impl Prometheus {
    fn start(cluster: &Cluster, server: &Server) -> Self {
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [ALERTS],
            "scrape_configs": [{
                "job_name": "queuelens",
                "scheme": "https",
                "tls_config": {"ca_file": cluster.pki.ca.file},
                "authorization": {"credentials": cluster.admin.token},
                "static_configs": [{"targets": [server.http.address.to_string()]}],
            }],
        });
        let config = cluster.files.write("prometheus.yaml", config.to_string());
        let http = Http::plain(free_port());
        let mut process = Process::spawn(command(program("prometheus")).args([
            format!("--config.file={config}"),
            format!("--storage.tsdb.path={}", cluster.files.join("tsdb")),
            format!("--web.listen-address={}", http.address),
        ]));
        process.until("Prometheus is ready", |_| http.is_ok("/-/ready"));
        Self {
            http,
            _process: process,
        }
    }

    #[track_caller]
    fn query(&self, query: &str) -> Vec<Value> {
        let query = VARIABLES
            .iter()
            .fold(query.to_owned(), |query, (name, value)| {
                query.replace(name, value)
            });
        let encoded: String = form_urlencoded::byte_serialize(query.as_bytes()).collect();
        let answer = self.http.get(&format!("/api/v1/query?query={encoded}"));
        items(&answer.ok()["data"]["result"]).cloned().collect()
    }

    #[track_caller]
    fn has_value(&self, query: &str, expected: &str) {
        eventually_eq(query, [expected], || {
            let series = self.query(query).into_iter();
            series
                .map(|mut series| series["value"][1].take())
                .collect::<Vec<_>>()
        });
    }

    /// Waits until the query has a series with all of these labels.
    #[track_caller]
    fn finds<'a>(&self, query: &str, labels: impl IntoIterator<Item = &'a str>) {
        let labels: Vec<_> = labels.into_iter().collect();
        let has_all = |series: &Value| {
            labels
                .iter()
                .all(|label| series["metric"][label].is_string())
        };
        eventually(&format!("{labels:?} from {query}"), || {
            self.query(query).iter().any(has_all)
        });
        // One side of an `or` would hide a slip in the other.
        for name in words(query).filter(|word| word.starts_with("queuelens_")) {
            assert!(!self.query(name).is_empty(), "no {name}, in {query}");
        }
        for reason in between(query, "reason=~\"", '"').flat_map(words) {
            let known = serde_json::from_value::<Reason>(json!(reason)).unwrap();
            assert_eq!(known.to_string(), reason);
        }
    }

    fn rules(&self) -> Vec<Value> {
        let answer = self.http.get("/api/v1/rules").ok();
        let groups = items(&answer["data"]["groups"]);
        groups
            .flat_map(|group| items(&group["rules"]))
            .cloned()
            .collect()
    }
}

#[test]
fn every_panel_and_alert_finds_its_series_with_prometheus() {
    let next = workload("a", "next", "main").created(100);
    let cluster = Cluster::builder()
        .seed([namespace("a"), flavor(FLAVOR), cluster_queue("gpus", 8)])
        .seed([
            local_queue("a", "main", "gpus"),
            workload("a", "no-pods", "main")
                .gpus(6)
                .owned_by_job("no-pods")
                .admitted("gpus", 0),
            next.clone(),
            workload("a", "later", "main").gpus(4).created(200),
            workload("a", "too-large", "main").gpus(9).created(300),
        ])
        .start();
    let server = Server::on(&cluster, &["--metrics-top-positions=5"]);
    let admin = server.as_user(&cluster.admin);
    let list = format!("/apis/{LENS}/pendingworkloads");
    // So that there is a series of failures.
    let failed = admin.get(&format!("{list}?resourceVersion={}", u128::MAX));
    assert_eq!(failed.status, 504, "{failed:?}");
    let prometheus = Prometheus::start(&cluster, &server);

    prometheus.has_value(r#"queuelens_pending_demand{resource="$resource"}"#, "5");
    prometheus.has_value(r#"queuelens_idle_quota{resource="$resource"}"#, "6");
    prometheus.has_value(r#"queuelens_workload_position{workload="later"}"#, "1");
    prometheus.has_value("queuelens_admission_wait_seconds_count", "0");
    cluster.patch_status(&next, &next.clone().admitted("gpus", 700)["status"]);
    prometheus.has_value(r#"queuelens_workload_position{workload="later"}"#, "0");
    let median = "histogram_quantile(0.5, rate(queuelens_admission_wait_seconds_bucket[1h]))";
    prometheus.has_value(median, "600");

    let dashboard: Value = serde_json::from_str(GRAFANA).unwrap();
    let targets = items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"]));
    let targets: Vec<_> = targets.collect();
    assert!(targets.len() > 15);
    for target in targets {
        let legend = target["legendFormat"].as_str().unwrap_or_default();
        prometheus.finds(text(&target["expr"]), between(legend, "{{", '}'));
    }
    for variable in items(&dashboard["templating"]["list"]) {
        for arguments in between(text(&variable["query"]), "label_values(", ')') {
            let (query, label) = arguments.split_once(", ").unwrap();
            prometheus.finds(query, [label]);
        }
    }

    let rules = prometheus.rules();
    assert!(rules.len() > 5);
    for rule in &rules {
        let description = text(&rule["annotations"]["description"]);
        let query = without_threshold(text(&rule["query"]));
        prometheus.finds(query, between(description, "$labels.", ' '));
    }
    eventually("every rule to be evaluated", || {
        prometheus.rules().iter().all(|rule| rule["health"] == "ok")
    });
    let raised = |name| format!(r#"count(ALERTS{{alertname="{name}"}}) or vector(0)"#);
    prometheus.has_value(&raised("QueueHasJobsThatCannotStart"), "1");
    prometheus.has_value(&raised("QueuelensUnavailable"), "0");
    drop(server);
    prometheus.has_value(&raised("QueuelensUnavailable"), "1");
}

/// What an alert measures, which has a value even while all is well.
fn without_threshold(query: &str) -> &str {
    let compared = query.rsplit_once(" > ").or(query.rsplit_once(" < "));
    let measured = compared.map(|(measured, _)| measured);
    measured.or(query.strip_prefix("absent")).expect(query)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

fn between<'a>(text: &'a str, open: &'a str, close: char) -> impl Iterator<Item = &'a str> {
    let rests = text.split(open).skip(1);
    rests.filter_map(move |rest| Some(rest.split_once(close)?.0))
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
