//! Discovery and OpenAPI.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use crate::{
    api::{ROOT, catalog},
    fixture::Fixture,
};

fn aggregated(version: &str) -> String {
    format!("application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList")
}

#[test]
fn legacy_discovery_is_served_before_the_first_sync() {
    let server = Fixture::start(&[]);
    server.controls.syncing.store(true, SeqCst);
    let get = |path| server.user("alice").get(path).ok();
    let preferred = json!({"groupVersion": "example.dev/v1", "version": "v1"});
    assert_eq!(get("/apis")["groups"][0]["preferredVersion"], preferred);
    assert_eq!(get("/apis/example.dev/")["kind"], "APIGroup");
    assert_eq!(get("/api")["kind"], "APIVersions");
    assert_eq!(
        get("/version")["gitVersion"],
        concat!("v", env!("CARGO_PKG_VERSION"))
    );
    let expected = json!([
        {
            "name": "widgets", "singularName": "widget", "shortNames": ["wg"],
            "kind": "Widget", "namespaced": true, "verbs": ["get", "list"],
        },
        {
            "name": "widgets/parts", "singularName": "",
            "kind": "Parts", "namespaced": true, "verbs": ["get"],
        },
    ]);
    assert_eq!(get(ROOT)["resources"], expected);
}

#[test]
fn aggregated_discovery_is_labelled_and_tagged() {
    let server = Fixture::start(&[]);
    for version in ["v2", "v2beta1"] {
        let accept = format!(
            "{},{},application/json",
            aggregated("v9"),
            aggregated(version)
        );
        let client = server.user("alice").header("accept", &accept);
        let response = client.get("/apis");
        assert_eq!(response.header("content-type"), Some(&*aggregated(version)));
        let document = response.json();
        assert_eq!(
            document["apiVersion"],
            format!("apidiscovery.k8s.io/{version}")
        );
        let widgets = &document["items"][0]["versions"][0]["resources"][0];
        assert_eq!(widgets["responseKind"]["kind"], "Widget");
        assert_eq!(widgets["subresources"][0]["responseKind"]["kind"], "Parts");

        let etag = response.header("etag").unwrap();
        assert_eq!(
            client.header("if-none-match", etag).get("/apis").status,
            304
        );
        let legacy = server.user("alice").header("if-none-match", etag);
        assert_eq!(legacy.get("/apis").ok()["kind"], "APIGroupList");
    }
}

#[test]
fn only_the_current_v3_hash_is_immutable_and_a_stale_one_still_works() {
    let server = Fixture::start(&[]);
    let alice = server.user("alice");
    let index = alice.get("/openapi/v3").ok();
    assert_eq!(index["paths"].as_object().unwrap().len(), 2);
    let url = index["paths"]["apis/example.dev/v1"]["serverRelativeURL"]
        .as_str()
        .unwrap();
    let (path, hash) = url.split_once("?hash=").unwrap();

    let current = alice.get(url);
    assert_eq!(current.header("etag"), Some(&*format!("\"{hash}\"")));
    assert!(
        current
            .header("cache-control")
            .unwrap()
            .contains("immutable")
    );
    let stale = alice.get(&format!("{path}?hash=0"));
    assert_eq!(stale.header("cache-control"), Some("no-cache, private"));
    assert_eq!(stale.ok(), current.ok());
}

#[test]
fn schemas_use_only_what_openapi_v2_has() {
    let anything = json!({"x-kubernetes-preserve-unknown-fields": true});
    let document = catalog().openapi_v2();
    let widget = &document["definitions"]["dev.example.v1.Widget"];
    let gvk = json!([{"group": "example.dev", "version": "v1", "kind": "Widget"}]);
    assert_eq!(widget["x-kubernetes-group-version-kind"], gvk);
    assert_eq!(widget["description"], "A thing for sale.");
    assert_eq!(widget["required"], json!(["inStock", "labels", "parts"]));
    let fields = &widget["properties"];
    let in_stock =
        json!({"type": "integer", "format": "int64", "description": "How many are left."});
    assert_eq!(fields["inStock"], in_stock);
    assert_eq!(
        fields["finish"],
        json!({"type": "string", "enum": ["Matte", "Gloss"]})
    );
    assert_eq!(
        fields["madeAt"],
        json!({"type": "string", "format": "date-time"})
    );
    assert_eq!(
        fields["labels"]["additionalProperties"],
        json!({"type": "string"})
    );
    assert_eq!(
        fields["parts"]["items"]["properties"]["parts"]["items"],
        anything
    );
}

#[test]
fn every_reference_resolves_and_every_operation_has_its_own_id() {
    let catalog = catalog();
    let v3 = catalog.openapi_v3().map(|(_, document)| document);
    for document in v3.chain([catalog.openapi_v2()]) {
        let text = document.to_string();
        let references: Vec<_> = text.split(r##""$ref":"#"##).skip(1).collect();
        assert_eq!(references.len(), text.matches("$ref").count());
        assert!(!references.is_empty());
        for reference in references {
            let (pointer, _) = reference.split_once('"').unwrap();
            assert!(document.pointer(pointer).is_some(), "{pointer}");
        }
        let paths = document["paths"].as_object().unwrap();
        let ids = paths
            .values()
            .map(|path| path["get"]["operationId"].as_str().unwrap());
        assert_eq!(
            std::collections::BTreeSet::from_iter(ids).len(),
            paths.len()
        );
    }
}
