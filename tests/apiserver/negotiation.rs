//! Formats, compression, ETags and headers.

use std::{io::Read, sync::atomic::Ordering::SeqCst};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::{
    api::{WIDGET, WIDGETS},
    fixture::Fixture,
};

const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
const OLD_TABLE: &str = "application/json;as=Table;v=v1beta1;g=meta.k8s.io";
const METADATA_LIST: &str = "as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

#[test]
fn what_real_clients_accept_falls_through_to_json() {
    let server = Fixture::start(&[]);
    for (accept, view) in [
        ("*/*".into(), "Plain"),
        ("application/json, */*".into(), "Plain"),
        (format!("{PROTOBUF},application/json"), "Plain"),
        (format!("{PROTOBUF}, */*"), "Plain"),
        (
            "application/json;q=0.9,application/cbor;q=1".into(),
            "Plain",
        ),
        ("text/html,application/xml;q=0.9,*/*;q=0.8".into(), "Plain"),
        (format!("{TABLE},{OLD_TABLE},application/json"), "Table(V1)"),
        (format!("{TABLE};q=0.5,{OLD_TABLE}"), "Table(V1beta1)"),
        (format!("*/*,{TABLE}"), "Table(V1)"),
        (
            format!("{PROTOBUF};{METADATA_LIST},application/json;{METADATA_LIST},application/json"),
            "Metadata(V1)",
        ),
    ] {
        let response = server.user("alice").header("accept", &accept).get(WIDGETS);
        assert_eq!(response.header("content-type"), Some("application/json"));
        assert_eq!(response.ok()["view"], view, "{accept}");
    }
}

#[test]
fn what_is_not_offered_is_406_but_errors_keep_their_code() {
    let server = Fixture::start(&[]);
    let status = |accept: &str, path: &str| {
        server
            .user("alice")
            .header("accept", accept)
            .get(path)
            .status
    };
    assert_eq!(status("text/html", WIDGET), 406);
    assert_eq!(status("application/json;q=0", WIDGET), 406);
    assert_eq!(
        status(&format!("application/json;{METADATA_LIST}"), WIDGET),
        406
    );
    assert_eq!(status(TABLE, "/version"), 406);
    assert_eq!(
        status("application/yaml", &format!("{WIDGETS}?watch=1")),
        406
    );
    assert_eq!(status("text/html", &format!("{WIDGETS}/absent")), 404);
}

#[test]
fn yaml_and_indented_json_are_served() {
    let server = Fixture::start(&[]);
    let alice = server.user("alice");
    let two = format!("{WIDGETS}?rows=2");
    let yaml = alice.header("accept", "application/yaml").get(&two);
    assert_eq!(yaml.header("content-type"), Some("application/yaml"));
    assert_eq!(yaml.text(), "items:\n- row: 0\n- row: 1\nview: Plain\n");

    let indented = "{\n  \"items\": [],\n  \"view\": \"Plain\"\n}\n";
    let curl = alice.header("user-agent", "curl/8.5.0");
    assert_eq!(curl.get(WIDGETS).text(), indented);
    assert_eq!(
        alice.get(&format!("{WIDGETS}?pretty=true")).text(),
        indented
    );
    let compact = curl.get(&format!("{WIDGETS}?pretty=false"));
    assert_eq!(compact.text(), r#"{"items":[],"view":"Plain"}"#);
}

#[test]
fn only_large_bodies_are_compressed() {
    let server = Fixture::start(&[]);
    let alice = server.user("alice");
    let gzip = alice.header("accept-encoding", "br, gzip");
    let (small, large) = (
        format!("{WIDGETS}?rows=9000"),
        format!("{WIDGETS}?rows=12000"),
    );
    assert_eq!(gzip.get(&small).header("content-encoding"), None);
    let refusing = alice.header("accept-encoding", "gzip;q=0");
    assert_eq!(refusing.get(&large).header("content-encoding"), None);

    let response = gzip.get(&large);
    assert_eq!(response.header("content-encoding"), Some("gzip"));
    assert_eq!(response.header("vary"), Some("Accept-Encoding"));
    let mut inflated = Vec::new();
    GzDecoder::new(&*response.body)
        .read_to_end(&mut inflated)
        .unwrap();
    assert!(inflated == alice.get(&large).body);
}

#[test]
fn an_unchanged_poll_builds_no_body() {
    let server = Fixture::start(&[]);
    let first = server.user("alice").get(WIDGET);
    let etag = first.header("etag").unwrap();
    let polling = server
        .user("alice")
        .header("if-none-match", &format!("\"x\", W/{etag}"));
    let second = polling.get(WIDGET);
    assert_eq!((second.status, second.header("etag")), (304, Some(etag)));
    assert_eq!(server.controls.built.load(SeqCst), 1);
    assert_eq!(polling.header("accept", TABLE).get(WIDGET).status, 200);
}

#[test]
fn warnings_stay_text() {
    let server = Fixture::start(&[]);
    let path = format!("{WIDGET}?warning=a%22b%5C%0D%0AX-Evil:%1B%C3%A9");
    let response = server.user("alice").get(&path);
    let expected = r#"299 - "a\"b\\  X-Evil: é""#;
    assert_eq!(response.headers["warning"].as_bytes(), expected.as_bytes());
}

#[test]
fn responses_carry_an_audit_id_and_are_not_cached() {
    let server = Fixture::start(&[]);
    let refused = server.anonymous().get(WIDGET);
    assert!(uuid::Uuid::parse_str(refused.header("audit-id").unwrap()).is_ok());
    let response = server.user("alice").header("audit-id", "mine").get(WIDGET);
    assert_eq!(response.header("audit-id"), Some("mine"));
    assert_eq!(response.header("cache-control"), Some("no-cache, private"));
}

#[test]
fn unknown_paths_and_methods_are_statuses() {
    let server = Fixture::start(&[]);
    let reason = |method, path| -> Value {
        server.user("alice").send(method, path, "").unwrap().json()["reason"].clone()
    };
    assert_eq!(reason("GET", "/apis/example.dev/v9"), "NotFound");
    assert_eq!(
        reason("GET", "/"),
        "NotFound",
        "local routes are not served on a cluster"
    );
    assert_eq!(reason("DELETE", WIDGET), "MethodNotAllowed");
    assert_eq!(reason("GET", "/review"), "MethodNotAllowed");
}
