//! Who the server takes a request to be from.

use http::{HeaderValue, StatusCode};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use time::{Duration, OffsetDateTime};

use crate::{
    api::WIDGET,
    fixture::Fixture,
    http2::Http2,
    support::{Ca, Identity, Scratch, eventually, eventually_eq},
};

/// A client certificate for `dana` that expires after `lifetime`, and its CA.
fn expiring(folder: &Scratch, lifetime: Duration) -> (Identity, String) {
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap();
    let mut leaf = CertificateParams::default();
    leaf.distinguished_name.push(DnType::CommonName, "dana");
    let uid = DnType::CustomDnType(vec![1, 3, 6, 1, 4, 1, 57683, 2]);
    leaf.distinguished_name.push(uid, "uid-7");
    leaf.not_after = OffsetDateTime::now_utc() + lifetime;
    let key = KeyPair::generate().unwrap();
    let identity = Identity {
        cert_file: folder.write("tls.crt", leaf.signed_by(&key, &ca).unwrap().pem()),
        key_file: folder.write("tls.key", key.serialize_pem()),
    };
    (identity, ca.pem())
}

#[test]
fn identity_headers_without_a_certificate_are_ignored() {
    let server = Fixture::start(&[]);
    let client = server.anonymous().header("x-remote-user", "admin");
    let response = client
        .header("x-remote-group", "system:masters")
        .get(WIDGET);
    assert_eq!(response.status, 403);
    let review = server.mock.last_review();
    assert_eq!(review["user"], "system:anonymous");
    assert_eq!(review["groups"], json!(["system:unauthenticated"]));
}

#[test]
fn a_users_certificate_cannot_speak_for_others() {
    let server = Fixture::start(&[]);
    // Even under the front proxy's name.
    let certificate = server.pki.ca.client("front-proxy-client", Some("ops"));
    let client = server
        .holder_of(&certificate)
        .header("x-remote-user", "admin");
    client
        .header("x-remote-group", "system:masters")
        .get(WIDGET)
        .ok();
    let review = server.mock.last_review();
    assert_eq!(review["user"], "front-proxy-client");
    assert_eq!(review["groups"], json!(["ops", "system:authenticated"]));
    let id = &review["extra"]["authentication.kubernetes.io/credential-id"][0];
    assert_eq!(
        id.as_str()
            .unwrap()
            .strip_prefix("X509SHA256=")
            .unwrap()
            .len(),
        64
    );
}

#[test]
fn a_proxy_needs_an_allowed_name_unless_none_is_listed() {
    let server = Fixture::start(&[]);
    let unlisted = server.pki.front_proxy_ca.client("front-proxy", None);
    let client = server.holder_of(&unlisted).header("x-remote-user", "alice");
    assert_eq!(client.get(WIDGET).status, 401);

    server.mock.configure("requestheader-allowed-names", "[]");
    eventually_eq("any name to pass", 200, || client.get(WIDGET).status);
    assert_eq!(server.mock.last_review()["user"], "alice");
}

#[test]
fn a_proxys_certificate_is_not_a_user() {
    let server = Fixture::start(&[]);
    let response = server.holder_of(&server.pki.front_proxy).get(WIDGET);
    let expected = json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": 401, "reason": "Unauthorized", "message": "Unauthorized",
    });
    assert_eq!((response.status, response.json()), (401, expected));
}

#[test]
fn a_bad_certificate_is_refused_unless_a_token_comes_with_it() {
    let folder = Scratch::new();
    let (expired, its_ca) = expiring(&folder, Duration::hours(-1));
    let server = Fixture::new();
    server
        .mock
        .configure("client-ca-file", &(its_ca + &server.pki.ca.pem));
    let server = server.on_cluster(&[]).unwrap();
    let foreign_ca = Ca::new("cluster-ca");
    let foreign = foreign_ca.client("mallory", Some("system:masters"));
    for certificate in [&expired, &foreign, &server.pki.serving] {
        let client = server.holder_of(certificate);
        assert_eq!(client.get(WIDGET).status, 401);
        client.bearer("token-alice").get(WIDGET).ok();
        assert_eq!(server.mock.last_review()["user"], "alice");
    }
}

#[test]
fn a_certificate_without_its_key_fails_the_handshake() {
    let server = Fixture::start(&[]);
    let borrowed = Identity {
        cert_file: server.pki.front_proxy.cert_file.clone(),
        key_file: server.pki.serving.key_file.clone(),
    };
    let connection = Http2::connect(&server, &borrowed);
    assert!(
        connection
            .and_then(|mut proxy| proxy.get_as("alice", WIDGET))
            .is_err()
    );
}

#[test]
fn a_certificate_expires_on_an_open_connection() {
    let folder = Scratch::new();
    let server = Fixture::new();
    let (certificate, its_ca) = expiring(&folder, Duration::seconds(8));
    server.mock.configure("client-ca-file", &its_ca);
    let server = server.on_cluster(&[]).unwrap();
    let mut connection = Http2::connect(&server, &certificate).unwrap();
    assert_eq!(connection.status_as("", WIDGET), 200);
    assert_eq!(server.mock.last_review()["uid"], "uid-7");
    eventually_eq("it to expire", 401, || connection.status_as("", WIDGET));
}

#[test]
fn users_on_one_connection_get_their_own_decisions() {
    let server = Fixture::start(&[]);
    server.mock.allow(|spec| spec["user"] == "alice");
    let mut proxy = Http2::connect(&server, &server.pki.front_proxy).unwrap();
    let statuses = ["alice", "bob", "alice", "bob"].map(|user| proxy.status_as(user, WIDGET));
    assert_eq!(statuses, [200, 403, 200, 403]);
}

#[test]
fn proxy_headers_are_read_as_kubernetes_reads_them() {
    let server = Fixture::start(&[]);
    let mut client = server.holder_of(&server.pki.front_proxy);
    for (name, value) in [
        ("x-remote-user", "zoë"),
        ("x-remote-user", "second"),
        ("x-remote-uid", "7"),
        ("x-remote-group", "a,b"),
        ("x-remote-group", ""),
        ("x-remote-group", "c"),
        ("x-remote-extra-a%2fb", "1"),
        ("x-remote-extra-a%2fb", "2"),
        ("x-remote-extra-50%", "3"),
    ] {
        let value = HeaderValue::from_bytes(value.as_bytes()).unwrap();
        client.headers.append(name, value);
    }
    client.get(WIDGET).ok();
    let review = server.mock.last_review();
    assert_eq!(
        (&review["user"], &review["uid"]),
        (&json!("zoë"), &json!("7"))
    );
    assert_eq!(
        review["groups"],
        json!(["a,b", "c", "system:authenticated"])
    );
    assert_eq!(review["extra"], json!({"a/b": ["1", "2"], "50%": ["3"]}));
}

#[test]
fn a_proxied_user_may_be_in_thousands_of_groups() {
    let server = Fixture::start(&[]);
    let mut client = server.proxied("alice");
    for group in 0..2000 {
        client
            .headers
            .append("x-remote-group", format!("{group:040}").parse().unwrap());
    }
    client.get(WIDGET).ok();
    assert_eq!(
        server.mock.last_review()["groups"]
            .as_array()
            .unwrap()
            .len(),
        2001
    );
}

#[test]
fn replacing_the_ca_refuses_and_closes_open_connections() {
    let server = Fixture::start(&[]);
    let mut proxy = Http2::connect(&server, &server.pki.front_proxy).unwrap();
    assert_eq!(proxy.status_as("alice", WIDGET), 200);

    let new_ca = Ca::new("front-proxy-ca");
    server
        .mock
        .configure("requestheader-client-ca-file", &new_ca.pem);
    eventually_eq("the old CA to go", 401, || proxy.status_as("alice", WIDGET));
    eventually("the connection to close", || proxy.is_closed());
    let renewed = server.holder_of(&new_ca.client("front-proxy-client", None));
    renewed.header("x-remote-user", "alice").get(WIDGET).ok();
}

#[test]
fn a_broken_or_deleted_config_map_leaves_the_last_good_one() {
    let server = Fixture::start(&[]);
    let unlisted = server.pki.front_proxy_ca.client("other", None);
    let unlisted = server.holder_of(&unlisted).header("x-remote-user", "alice");
    let good = server.mock.config.borrow().clone();
    let mut broken = good.clone();
    broken["requestheader-allowed-names"] = "not JSON".into();
    for (data, logged) in [
        (broken, "keeping the previous CAs"),
        (Value::Null, "does not exist"),
    ] {
        server.mock.config.send_replace(data);
        server.logs(logged);
        assert_eq!(unlisted.get(WIDGET).status, 401);
        server.proxied("alice").get(WIDGET).ok();
    }
    // The server is still watching.
    server.mock.config.send_replace(good);
    server
        .mock
        .configure("requestheader-allowed-names", r#"["other"]"#);
    eventually_eq("the new name to pass", 200, || unlisted.get(WIDGET).status);
}

#[test]
fn a_missing_config_map_is_picked_up_when_it_appears() {
    let server = Fixture::new();
    let data = server.mock.config.send_replace(Value::Null);
    let server = server.on_cluster(&[]).unwrap();
    server.user("alice").get(WIDGET).ok();
    let proxied = server.proxied("alice");
    assert_eq!(proxied.get(WIDGET).status, 401);
    server.mock.config.send_replace(data);
    eventually_eq("the CA to arrive", 200, || proxied.get(WIDGET).status);
}

#[test]
fn a_forbidden_config_map_names_the_role_to_bind() {
    let server = Fixture::new();
    server.mock.state.lock().failure = Some(StatusCode::FORBIDDEN);
    let error = server.on_cluster(&[]).err().unwrap().to_string();
    assert!(
        error.contains("--role=extension-apiserver-authentication-reader"),
        "{error}"
    );
}

#[test]
fn tokens_are_reviewed_once_whether_good_or_bad() {
    let server = Fixture::start(&[]);
    let stranger = server.anonymous().bearer("guess");
    for path in [WIDGET, "/healthz"] {
        assert_eq!(server.user("alice").get(path).status, 200);
        assert_eq!(stranger.get(path).status, 401);
    }
    assert_eq!(server.mock.state.lock().token_reviews, 2);
    let review = server.mock.last_review();
    assert_eq!(review["uid"], "42");
    assert_eq!(review["groups"], json!(["staff", "system:authenticated"]));
}

#[test]
fn a_failed_token_review_refuses_and_is_not_remembered() {
    let server = Fixture::start(&[]);
    server.mock.state.lock().failure = Some(StatusCode::BAD_GATEWAY);
    assert_eq!(server.user("alice").get(WIDGET).status, 401);
    server.mock.state.lock().failure = None;
    server.user("alice").get(WIDGET).ok();
}

#[test]
fn other_authorization_schemes_are_ignored() {
    let server = Fixture::start(&[]);
    let basic = server.anonymous().header("authorization", "Basic YTpi");
    assert_eq!(basic.get(WIDGET).status, 403);
    assert_eq!(server.mock.state.lock().token_reviews, 0);
}

#[test]
fn direct_impersonation_is_refused_rather_than_ignored() {
    let server = Fixture::start(&[]);
    let alice = server.user("alice");
    assert_eq!(
        alice.header("impersonate-user", "bob").get(WIDGET).status,
        403
    );
    assert_eq!(
        alice.header("impersonate-group", "ops").get(WIDGET).status,
        400
    );
}

#[test]
fn webhooks_know_their_caller_and_turn_nobody_away() {
    let server = Fixture::start(&[]);
    server.mock.allow(|_| true);
    for (client, user, can_list) in [
        (server.user("alice"), "alice", true),
        (server.anonymous(), "system:anonymous", false),
        (
            server.anonymous().bearer("guess"),
            "system:anonymous",
            false,
        ),
    ] {
        let answer = client.post("/review", &json!({})).ok();
        assert_eq!(
            answer,
            json!({"user": user, "canList": can_list, "bytes": 2})
        );
    }
    let reviews = server.mock.access_reviews();
    assert!(
        reviews
            .iter()
            .all(|review| review["nonResourceAttributes"].is_null())
    );
}
