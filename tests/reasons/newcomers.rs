//! What Kueue v0.19.2 did with one new workload in each of many busy cohorts.

use std::{collections::BTreeMap, fs::File};

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Server, objects::LENS};

#[derive(Debug, PartialEq, Deserialize)]
struct Answer {
    namespace: String,
    name: String,
    outcome: String,
    flavor: Option<String>,
    victims: BTreeMap<String, String>,
}

fn check(recording: &str) {
    let folder = format!(
        "{}/tests/recordings/{recording}",
        env!("CARGO_MANIFEST_DIR")
    );
    let open = |name| File::open(format!("{folder}/{name}")).unwrap();
    let cluster = std::io::read_to_string(flate2::read::GzDecoder::new(open("cluster.json.gz")));
    let mut cluster: Value = serde_json::from_str(&cluster.unwrap()).unwrap();
    let objects = std::mem::take(cluster["items"].as_array_mut().unwrap());
    let server = Server::from_objects(objects);
    let answers: Vec<Answer> = serde_json::from_reader(open("answers.json")).unwrap();
    assert_eq!(answers.len(), 160);

    let text = |value: &Value| value.as_str().unwrap().to_owned();
    for theirs in answers {
        let (namespace, name) = (theirs.namespace.clone(), theirs.name.clone());
        let path = format!("/apis/{LENS}/namespaces/{namespace}/pendingworkloads/{name}");
        let status = server.http.get(&path).ok()["status"].take();
        let prediction = &status["prediction"];
        let victims = prediction["victims"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|victim| {
                let key = format!("{}/{}", text(&victim["namespace"]), text(&victim["name"]));
                (key, text(&victim["reason"]))
            });
        let ours = Answer {
            namespace,
            name,
            outcome: text(&prediction["outcome"]),
            flavor: (prediction["outcome"] == "Admit").then(|| text(&prediction["flavors"][0])),
            victims: victims.collect(),
        };
        assert_eq!(ours, theirs);
        assert_eq!(prediction["victimCount"], theirs.victims.len());
        let is_next = status["reason"] == "PendingEvaluation";
        assert_eq!(is_next, theirs.outcome != "Wait", "{status}");
    }
}

#[test]
fn classical_preemption() {
    check("newcomers-classic");
}

#[test]
fn fair_sharing() {
    check("newcomers-fair");
}
