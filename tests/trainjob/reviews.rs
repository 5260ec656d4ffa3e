//! Reviews over HTTP: Trainer's recorded answers, and bodies that are no reviews.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    fixtures::*,
    support::{Build, Server},
};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/trainjob");

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The time of each runtime patch after the response's JSON patch, with a fresh one as `now`.
fn times(job: &Value, response: &Value, since: Timestamp) -> Vec<Value> {
    let mut job = job.clone();
    if let Some(encoded) = response["patch"].as_str() {
        assert_eq!(response["patchType"], "JSONPatch");
        let edits: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        json_patch::patch(&mut job, &edits).unwrap();
    }
    let time = |patch: &Value| match patch["time"].as_str().unwrap().parse::<Timestamp>() {
        Ok(time) if time >= since => json!("now"),
        _ => patch["time"].clone(),
    };
    list(&job["spec"]["runtimePatches"])
        .iter()
        .map(time)
        .collect()
}

#[test]
fn answers_as_recorded() {
    let server = Server::offline(&["--from", &format!("{RECORDING}/cluster.json")]);
    let cases = std::fs::read(format!("{RECORDING}/answers.json")).unwrap();
    let cases: Vec<Value> = serde_json::from_slice(&cases).unwrap();
    assert!(!cases.is_empty());
    let start = Timestamp::now() - SignedDuration::from_secs(1);
    for case in &cases {
        let (name, expect, trainer) = (&case["name"], &case["expect"], &case["trainer"]);
        let path = if case["hook"] == "mutate" {
            MUTATE
        } else {
            VALIDATE
        };
        let review = review(&case["object"], Some(&case["oldObject"]));
        let response = ask(
            &server.http,
            path,
            &review.with("/request/operation", &case["operation"]),
        );

        assert_eq!(response["allowed"], expect["allowed"], "{name}: {response}");
        let message = response["status"]["message"].as_str().unwrap_or_default();
        for field in list(&expect["fields"]) {
            let field = format!("{}: ", field.as_str().unwrap());
            assert!(message.contains(&field), "{name}: {message}");
        }
        let warning = expect["warning"].as_str();
        assert_eq!(response["warnings"].is_null(), warning.is_none(), "{name}");
        assert!(
            warnings(&response).contains(warning.unwrap_or_default()),
            "{name}"
        );
        if path == MUTATE {
            assert_eq!(
                times(&case["object"], &response, start),
                list(&expect["times"]),
                "{name}"
            );
        }
        if trainer["allowed"] == expect["allowed"] {
            let status = |of: &Value| of["status"].clone().with("/message", "");
            assert_eq!(status(&response), status(trainer), "{name}");
        }
    }
}

#[test]
fn refuses_what_is_not_a_review_and_says_why() {
    let server = Server::from_objects([torch_runtime()]);
    let valid = || review(&train_job("torch"), None);
    let with = |pointer, value: Value| valid().with(pointer, value).to_string();
    let nested = |depth| {
        with(
            "/request/object/spec/runtimePatches",
            json!([{"trainingRuntimeSpec": "deep"}]),
        )
        .replace("\"deep\"", &("[".repeat(depth) + &"]".repeat(depth)))
    };
    let json = "application/json";
    for (content_type, body, code, cause) in [
        (json, String::new(), 400, "not an AdmissionReview"),
        (json, "{}".into(), 400, "missing field `request`"),
        (json, valid().to_string()[..99].into(), 400, "EOF"),
        (json, with("/kind", json!("Pod")), 400, "apiVersion or kind"),
        ("text/plain", valid().to_string(), 400, "content type"),
        (
            json,
            with("/request/object", json!(null)),
            400,
            "request.object is missing",
        ),
        (
            json,
            with("/request/object/kind", json!("Pod")),
            400,
            "not a TrainJob",
        ),
        (
            json,
            with("/request/object/spec/trainer/numNodes", json!("2")),
            400,
            "spec.trainer.numNodes",
        ),
        (
            json,
            with("/padding", json!(vec![0; 200_000])),
            400,
            "200000 values",
        ),
        (json, nested(100_000), 400, "recursion limit"),
        (
            json,
            with("/padding", json!(" ".repeat(9 << 20))),
            413,
            "under 7 MiB",
        ),
    ] {
        let http = server.http.header("content-type", content_type);
        let answer = |path| http.send("POST", path, body.clone()).unwrap().ok()["response"].take();
        for response in [answer(MUTATE), answer(VALIDATE)] {
            assert_eq!(response["allowed"], false, "{cause}");
            assert_eq!(response["status"]["code"], code, "{cause}");
            let message = response["status"]["message"].as_str().unwrap();
            assert!(message.contains(cause), "{message}");
        }
        assert_eq!(answer(PREVIEW)["allowed"], true, "{cause}");
    }
}

#[test]
fn a_review_must_be_under_seven_mebibytes() {
    let server = Server::from_objects([torch_runtime()]);
    let http = server.http.header("content-type", "application/json");
    let review = review(&train_job("torch"), None).to_string();
    let code = |length: usize| {
        let padded = review.clone() + &" ".repeat(length - review.len());
        http.send("POST", VALIDATE, padded).unwrap().ok()["response"]["status"]["code"].take()
    };
    assert_eq!(code((7 << 20) - 1), 200);
    assert_eq!(code(7 << 20), 413);
}

#[test]
fn operations_get_trainers_codes() {
    let server = Server::from_objects([torch_runtime()]);
    for (operation, mutate, validate) in [
        ("UPDATE", 403, 400),
        ("DELETE", 200, 400),
        ("CONNECT", 200, 200),
        ("RENAME", 200, 400),
    ] {
        let review = review(&train_job("torch"), None).with("/request/operation", operation);
        let code = |path| ask(&server.http, path, &review)["status"]["code"].take();
        assert_eq!(
            [code(MUTATE), code(VALIDATE)],
            [mutate, validate],
            "{operation}"
        );
    }
}

#[test]
fn answers_a_large_review_in_its_own_version() {
    let server = Server::from_objects([torch_runtime()]);
    let job = train_job("torch").with("/spec/trainer/args", vec!["x".repeat(1 << 20); 3]);
    let review = review(&job, Some(&job)).with("/apiVersion", "admission.k8s.io/v1beta1");
    for path in [MUTATE, VALIDATE, PREVIEW] {
        let answer = server.http.post(path, &review).ok();
        assert_eq!(answer["apiVersion"], review["apiVersion"]);
        assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
        assert_eq!(answer["response"]["allowed"], true);
    }
}
