//! `workloadpreviews`

use serde_json::{Value, json};

use crate::{
    cluster,
    support::{Server, objects::*},
};

fn path() -> String {
    format!("/apis/{LENS}/namespaces/ml/workloadpreviews")
}

fn preview(gpus: u32) -> Value {
    let spec = &workload("ml", "new", "main").gpus(gpus)["spec"];
    object(LENS, "WorkloadPreview", "new").with("/spec", spec)
}

#[test]
fn a_preview_takes_its_priority_from_its_class_and_stores_nothing() {
    let server = Server::from_objects(cluster());
    let class = json!({"kind": "WorkloadPriorityClass", "name": "high"});
    let urgent = preview(4).with("/spec/priorityClassRef", class);
    let response = server
        .http
        .post(&path(), &urgent.with("/spec/priority", ()));
    assert_eq!(response.status, 201);
    let status = &response.json()["status"];
    assert_eq!(status["priority"], 100);
    assert_eq!(status["prediction"]["victims"][0]["name"], "holder");
    assert_eq!(status["alternatives"][0]["localQueueName"], "spare");

    let pending = server.http.get(&format!("/apis/{LENS}/pendingworkloads"));
    assert_eq!(pending.ok()["items"], json!([]));
    assert_eq!(server.http.get(&path()).status, 405);
}

#[test]
fn a_bad_request_is_told_its_cause() {
    let server = Server::from_objects(cluster());
    let (set, missing) = (&preview(1)["spec"]["podSets"][0], json!({"name": "none"}));
    let classless = preview(1).with("/spec/priority", ());
    for (body, code, cause) in [
        (json!("text"), 400, "no WorkloadPreview"),
        (
            preview(1).with("/kind", "Job"),
            400,
            "expected WorkloadPreview",
        ),
        (preview(1).in_namespace("rivals"), 400, "namespace"),
        (
            preview(1).with("/spec/podSets/0/count", -1),
            422,
            "spec.podSets[0].count",
        ),
        (preview(1).with("/spec/podSets", json!([])), 422, "1 to 18"),
        (preview(1).with("/spec/podSets", [set; 19]), 422, "1 to 18"),
        (
            classless.with("/spec/priorityClassRef", missing),
            422,
            "does not exist",
        ),
        (
            preview(1).annotation("a", &"a".repeat(1536 << 10)),
            413,
            "at most",
        ),
    ] {
        let response = server.http.post(&path(), &body);
        assert_eq!(response.status, code, "{}", response.text());
        assert!(response.text().contains(cause), "{}", response.text());
    }
}

#[test]
fn the_largest_count_gets_the_most_pods_that_fit() {
    let server = Server::from_objects(cluster());
    let body = preview(1).with("/spec/podSets/0/count", u32::MAX);
    let status = &server.http.post(&path(), &body).ok()["status"];
    assert_eq!(status["reason"], "ExceedsMaxQuota");
    assert_eq!(status["alternatives"][0]["podCounts"], json!({"main": 2}));
}
