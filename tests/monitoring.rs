//! The Grafana dashboard and the alert rules name only series that the server has.

#[allow(dead_code, reason = "the API server's tests use the rest")]
#[path = "apiserver/mock.rs"]
mod mock;
mod support;

use std::collections::{BTreeMap, BTreeSet};

use queuelens::explain::report::Reason;
use serde_json::{Value, json};

use mock::Mock;
use support::{Pki, Scratch, Server, http::block_on, objects::LENS, queuelens};

/// The labels of each series.
type Series = BTreeMap<String, BTreeSet<String>>;

/// Prometheus adds this one to every series.
const TARGET_LABEL: &str = "instance";

#[test]
fn every_series_and_label_exists() {
    let served = parse(&(scrape_demo() + &scrape_cluster_mode()));
    let (panels, alerts) = (panel_queries(), alert_queries());
    assert!(panels.len() > 10 && alerts.len() > 3);

    for query in panels.iter().chain(&alerts) {
        let names = words(query).filter(|word| word.starts_with("queuelens_"));
        let mut labels = BTreeSet::new();
        for name in names {
            let own = served.get(name);
            labels.extend(own.unwrap_or_else(|| panic!("no series {name}, in {query}")));
        }
        assert!(!labels.is_empty(), "no series at all in {query}");
        for label in labels_named(query) {
            let exists = labels.contains(&label.to_owned());
            assert!(exists, "no label {label}, in {query}");
        }
        for reason in between(query, "reason=~\"", '"').flat_map(words) {
            serde_json::from_value::<Reason>(json!(reason)).expect(query);
        }
    }
}

/// Each query of the dashboard, followed by its legend.
fn panel_queries() -> Vec<String> {
    let text = include_str!("../apiservice/monitoring/grafana.json");
    let dashboard: Value = serde_json::from_str(text).unwrap();
    let targets = items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"]));
    let variables = items(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query");
    targets
        .map(|target| joined(&target["expr"], &target["legendFormat"]))
        .chain(variables.map(|variable| joined(&variable["query"], &Value::Null)))
        .collect()
}

/// Each alert's query, followed by its description.
fn alert_queries() -> Vec<String> {
    let text = include_str!("../apiservice/monitoring/alerts.yaml");
    let file: Value = serde_saphyr::from_str(text).unwrap();
    let rules = items(&file["groups"]).flat_map(|group| items(&group["rules"]));
    rules
        .map(|rule| joined(&rule["expr"], &rule["annotations"]["description"]))
        .collect()
}

/// The labels that a query matches on, groups by or prints.
fn labels_named(query: &str) -> impl Iterator<Item = &str> {
    let selectors = query.split("queuelens_").skip(1).filter_map(|rest| {
        let after_name = rest.trim_start_matches(is_in_word);
        between(after_name, "{", '}')
            .next()
            .filter(|_| after_name.starts_with('{'))
    });
    let grouped = between(query, "by (", ')').flat_map(words);
    let described = between(query, "$labels.", ' ');
    let in_legends = between(query, "{{", '}').filter(|text| !text.contains('$'));
    (selectors.flat_map(keys).chain(grouped))
        .chain(described)
        .chain(in_legends)
}

fn scrape_demo() -> String {
    let server = Server::demo();
    // Series of requests exist once there has been one.
    server.http.get(&format!("/apis/{LENS}")).ok();
    server.http.get("/metrics").text()
}

/// Only on a cluster is there a certificate. A mock is cluster enough for that.
fn scrape_cluster_mode() -> String {
    let (pki, folder) = (Pki::new(), Scratch::new());
    let mock = Mock::new(json!({"client-ca-file": pki.ca.pem}));
    let url = block_on(mock.listen()).cluster_url.to_string();
    let kubeconfig = json!({
        "current-context": "mock",
        "contexts": [{"name": "mock", "context": {"cluster": "mock"}}],
        "clusters": [{"name": "mock", "cluster": {"server": url}}],
    });
    let kubeconfig = folder.write("kubeconfig", kubeconfig.to_string());
    let mut command = queuelens();
    command.args(["serve", "--listen=127.0.0.1:0", "--kubeconfig", &kubeconfig]);
    command.args(["--tls-cert-file", &pki.serving.cert_file]);
    command.args(["--tls-private-key-file", &pki.serving.key_file]);
    let server = Server::spawn(&mut command, Some(&pki.ca.pem));
    let scraper = server.http.bearer("token-prometheus");
    scraper.get("/metrics").result().unwrap().text()
}

fn parse(metrics: &str) -> Series {
    let mut series = Series::new();
    for sample in metrics.lines().filter(|line| !line.starts_with('#')) {
        let name = words(sample).next().unwrap().to_owned();
        let labels = between(sample, "{", '}').flat_map(keys);
        let labels = labels.chain([TARGET_LABEL]).map(str::to_owned);
        series.entry(name).or_default().extend(labels);
    }
    series
}

/// The keys of `a="x", b=~"y"`.
fn keys(pairs: &str) -> impl Iterator<Item = &str> {
    pairs.split(',').filter_map(|pair| words(pair).next())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c| !is_in_word(c));
    parts.filter(|word| !word.is_empty())
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn between<'a>(text: &'a str, open: &'a str, close: char) -> impl Iterator<Item = &'a str> {
    let rests = text.split(open).skip(1);
    rests.filter_map(move |rest| Some(rest.split_once(close)?.0))
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn joined(query: &Value, text: &Value) -> String {
    let text = text.as_str().unwrap_or_default();
    format!("{} {text}", query.as_str().unwrap())
}
