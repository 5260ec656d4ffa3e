//! What the server asks the cluster, and what it does with the answer.

use std::sync::atomic::Ordering::SeqCst;

use http::StatusCode;
use serde_json::{Value, json};

use crate::{
    api::{ROOT, WIDGET, WIDGETS},
    fixture::Fixture,
};

#[test]
fn requests_become_the_attributes_that_kubernetes_derives() {
    let server = Fixture::start(&[]);
    let check = |method: &str, path: &str, mut expected: Value| {
        let path = format!("{ROOT}/{path}");
        // A user of its own, so that no decision is cached.
        let user = server.user(&fastrand::u64(..).to_string());
        user.send(method, &path, "").unwrap();
        expected["group"] = "example.dev".into();
        expected["version"] = "v1".into();
        expected["resource"] = "widgets".into();
        assert_eq!(
            server.mock.last_review()["resourceAttributes"],
            expected,
            "{method} {path}"
        );
    };
    check("GET", "widgets", json!({"verb": "list"}));
    check("HEAD", "widgets/", json!({"verb": "list"}));
    check(
        "GET",
        "widgets?watch=False&watch=1",
        json!({"verb": "list"}),
    );
    check("GET", "widgets?watch", json!({"verb": "watch"}));
    check(
        "GET",
        "watch/widgets/a",
        json!({"verb": "watch", "name": "a"}),
    );
    check("POST", "widgets", json!({"verb": "create"}));
    check("PUT", "widgets/a", json!({"verb": "update", "name": "a"}));
    check("PATCH", "widgets/a", json!({"verb": "patch", "name": "a"}));
    check(
        "DELETE",
        "widgets/a",
        json!({"verb": "delete", "name": "a"}),
    );
    check("DELETE", "widgets", json!({"verb": "deletecollection"}));
    check(
        "GET",
        "namespaces/shop/widgets/one/parts?watch=true",
        json!({"verb": "get", "namespace": "shop", "name": "one", "subresource": "parts"}),
    );
    check(
        "GET",
        "widgets?fieldSelector=metadata.name%3D%3Da&labelSelector=x",
        json!({
            "verb": "list",
            "name": "a",
            "fieldSelector": {"rawSelector": "metadata.name==a"},
            "labelSelector": {"rawSelector": "x"},
        }),
    );
    check(
        "GET",
        "widgets?fieldSelector=metadata.name!=a",
        json!({"verb": "list", "fieldSelector": {"rawSelector": "metadata.name!=a"}}),
    );
}

#[test]
fn the_handler_gets_the_names_that_were_authorized() {
    let server = Fixture::start(&[]);
    let alice = server.user("alice");
    let widget = alice
        .get(&format!(
            "{ROOT}/namespaces/a%2Fwidgets%2F..%2Fb/widgets/%6Fne"
        ))
        .ok();
    let asked = &server.mock.last_review()["resourceAttributes"];
    assert_eq!(asked["namespace"], "a/widgets/../b");
    assert_eq!(
        (&widget["namespace"], &widget["name"]),
        (&asked["namespace"], &asked["name"])
    );
    for path in ["namespaces//widgets/one", "namespaces/shop/widgets//parts"] {
        assert_eq!(alice.get(&format!("{ROOT}/{path}")).status, 404, "{path}");
    }
}

#[test]
fn refusals_read_like_kube_apiservers() {
    let server = Fixture::start(&[]);
    server.mock.allow(|_| false);
    let refusal = |path: &str| server.user("bob").get(path).json();

    let status = refusal(&format!("{WIDGET}/parts"));
    assert_eq!(
        status["message"],
        r#"widgets.example.dev "one" is forbidden: User "bob" cannot get resource "widgets/parts" in API group "example.dev" in the namespace "shop""#
    );
    assert_eq!(
        (&status["code"], &status["reason"]),
        (&json!(403), &json!("Forbidden"))
    );
    let details = json!({"group": "example.dev", "kind": "widgets", "name": "one"});
    assert_eq!(status["details"], details);
    assert_eq!(
        refusal(&format!("{ROOT}/widgets"))["message"],
        r#"widgets.example.dev is forbidden: User "bob" cannot list resource "widgets" in API group "example.dev" at the cluster scope"#
    );
    for path in ["/metrics", "/version", "/openapi/v2", "/apis", ROOT] {
        let expected = format!(r#"forbidden: User "bob" cannot get path "{path}""#);
        assert_eq!(refusal(path)["message"], expected);
    }
}

#[test]
fn an_outage_is_retried_then_fails_closed_and_is_not_remembered() {
    let server = Fixture::start(&[]);
    let alice = server.proxied("alice");
    server.mock.state.lock().failure = Some(StatusCode::INTERNAL_SERVER_ERROR);
    assert_eq!(alice.get(WIDGET).status, 500);
    assert_eq!(server.mock.access_reviews().len(), 5);
    assert_eq!(server.controls.built.load(SeqCst), 0);
    server.mock.state.lock().failure = None;
    alice.get(WIDGET).ok();
}

#[test]
fn a_forbidden_review_names_the_role_to_bind() {
    let server = Fixture::start(&[]);
    server.mock.state.lock().failure = Some(StatusCode::FORBIDDEN);
    let response = server.proxied("alice").get(WIDGET);
    assert_eq!(response.status, 500);
    assert!(
        response.text().contains("system:auth-delegator"),
        "{response:?}"
    );
}

#[test]
fn revoked_access_ends_within_ten_seconds() {
    let server = Fixture::start(&[]);
    let (alice, bob) = (server.user("alice"), server.user("bob"));
    alice.get(WIDGET).ok();
    // Bob reads enough to be allowed the whole collection at once.
    for name in 0..20 {
        bob.get(&format!("{WIDGETS}/{name}")).ok();
    }
    server.mock.allow(|_| false);
    std::thread::sleep(std::time::Duration::from_secs(10));
    assert_eq!(alice.get(WIDGET).json()["reason"], "Forbidden");
    assert_eq!(bob.get(&format!("{WIDGETS}/15")).status, 403);
}

#[test]
fn health_checks_and_masters_need_no_review() {
    let server = Fixture::start(&[]);
    for path in ["/healthz", "/livez", "/readyz"] {
        assert_eq!(server.anonymous().get(path).text(), "ok");
    }
    let master = server
        .proxied("root")
        .header("x-remote-group", "system:masters");
    for path in [WIDGET, ROOT, "/metrics"] {
        assert_eq!(master.get(path).status, 200);
    }
    assert_eq!(server.mock.access_reviews(), [Value::Null; 0]);
}

#[test]
fn the_groupless_aggregator_counts_as_authenticated() {
    let server = Fixture::start(&[]);
    server.proxied("system:aggregator").get("/openapi/v2").ok();
    let expected = json!({
        "user": "system:aggregator",
        "groups": ["system:authenticated"],
        "nonResourceAttributes": {"verb": "get", "path": "/openapi/v2"},
    });
    assert_eq!(server.mock.last_review(), expected);
}

#[test]
fn a_decision_is_reused_only_for_the_same_identity() {
    let server = Fixture::start(&[]);
    server
        .mock
        .allow(|spec| spec["groups"][0] == "ab" && spec["extra"].is_null());
    let alice = server.proxied("alice").header("x-remote-group", "ab");
    for _ in 0..3 {
        alice.get(WIDGET).ok();
    }
    assert_eq!(server.mock.access_reviews().len(), 1);
    for other in [
        alice.header("x-remote-extra-scopes", "none"),
        server.proxied("alicea").header("x-remote-group", "b"),
    ] {
        assert_eq!(other.get(WIDGET).status, 403);
    }
}

#[test]
fn a_reader_of_many_names_costs_few_reviews() {
    let server = Fixture::start(&[]);
    server
        .mock
        .allow(|spec| spec["resourceAttributes"]["namespace"] == "shop");
    let alice = server.user("alice");
    for name in 0..200 {
        alice.get(&format!("{WIDGETS}/{name}")).ok();
    }
    assert!(server.mock.access_reviews().len() < 50);
    let elsewhere = format!("{ROOT}/namespaces/bank/widgets/1");
    assert_eq!(alice.get(&elsewhere).status, 403);
    alice.get(&format!("{WIDGET}/parts")).ok();
    assert_eq!(
        server.mock.last_review()["resourceAttributes"]["subresource"],
        "parts"
    );
}

#[test]
fn a_name_denied_to_someone_who_cannot_list_stays_denied() {
    let server = Fixture::start(&[]);
    server.mock.allow(|spec| {
        let asked = &spec["resourceAttributes"];
        asked["verb"] == "get" && asked["name"] != "secret"
    });
    let alice = server.user("alice");
    for name in 0..30 {
        alice.get(&format!("{WIDGETS}/{name}")).ok();
    }
    assert_eq!(alice.get(&format!("{WIDGETS}/secret")).status, 403);
}
