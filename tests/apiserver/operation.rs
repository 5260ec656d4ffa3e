//! Health, metrics, certificates and shutdown.

use std::{fs, sync::atomic::Ordering::SeqCst, thread};

use queuelens::apiserver::Mode;

use crate::{
    api::{ROOT, WIDGET, WIDGETS},
    fixture::Fixture,
    support::{Ca, Http, Server, eventually, eventually_eq, queuelens},
};

#[test]
fn only_readiness_waits_for_the_first_sync() {
    let server = Fixture::start(&[]);
    server.controls.syncing.store(true, SeqCst);
    let get = |path| {
        let response = server.anonymous().get(path);
        (response.status, response.text())
    };
    let failed = "[+]ping ok\n[-]sync failed: still listing widgets\n[+]shutdown ok\n";
    assert_eq!(
        get("/readyz"),
        (500, format!("{failed}readyz check failed\n"))
    );
    assert_eq!(get("/readyz/sync").0, 500);
    assert_eq!(get("/readyz/absent").0, 404);
    for path in ["/livez", "/healthz", "/readyz/ping", "/readyz?exclude=sync"] {
        assert_eq!(get(path), (200, "ok".into()), "{path}");
    }
    assert_eq!(get("/livez?verbose").1, "[+]ping ok\nlivez check passed\n");
}

#[test]
fn shutdown_fails_readiness_then_ends_watches_and_finishes_requests() {
    let server = Fixture::start(&["--shutdown-delay-duration=5s"]);
    let alice = server.user("alice");
    let watch = alice.watch(&format!("{WIDGETS}?watch=true"));
    thread::scope(|scope| {
        let in_flight = scope.spawn(|| alice.get(&format!("{ROOT}/held")));
        eventually_eq("it to arrive", 1, || server.controls.held.load(SeqCst));
        server.shutdown.cancel();
        eventually_eq("not ready", 500, || {
            server.anonymous().get("/readyz").status
        });
        let during_delay = alice.get(WIDGET);
        assert_eq!(
            (during_delay.status, during_delay.header("connection")),
            (200, Some("close"))
        );

        eventually("the watch to end", || watch.has_ended());
        assert!(!server.has_stopped());
        server.controls.release.cancel();
        assert_eq!(in_flight.join().unwrap().text(), "released");
    });
    eventually("the server to stop", || server.has_stopped());
}

#[test]
fn a_panic_is_a_500_that_reveals_nothing_and_frees_its_seat() {
    let server = Fixture::start(&["--max-requests-inflight=1"]);
    let alice = server.user("alice");
    let response = alice.get(&format!("{ROOT}/bugs"));
    assert_eq!(response.json()["code"], 500);
    assert!(!response.text().contains("secret"));
    alice.get(WIDGET).ok();
}

#[test]
fn metrics_count_requests_and_clients_cannot_add_series() {
    let server = Fixture::start(&[]);
    let alice = server.user("alice");
    for n in 0..3 {
        alice.get(&format!("{WIDGETS}/unique-{n}/parts")).ok();
        alice.get(&format!("/apis/unique/v1/unique-{n}"));
        alice.get(&format!("/unique-{n}"));
    }
    let labels = r#"verb="get",resource="widgets",subresource="parts"}"#;
    let requests = format!(r#"queuelens_requests_total{{code="200",{labels}"#);
    assert_eq!(server.metric(&requests), Some(3));
    let durations = format!("queuelens_request_duration_seconds_count{{{labels}");
    assert_eq!(server.metric(&durations), Some(3));
    let expiry = server.metric("queuelens_certificate_expiry_timestamp_seconds");
    assert!(expiry > Some(jiff::Timestamp::now().as_second() as u64));
    let text = alice.get("/metrics").text();
    assert!(
        !text.contains("unique") && text.ends_with("# EOF\n"),
        "{text}"
    );
}

#[test]
fn certificate_files_are_reloaded_once_they_match() {
    let server = Fixture::start(&[]);
    let open = server.user("alice");
    open.get(WIDGET).ok();
    let new_ca = Ca::new("new-ca");
    let (old, new) = (&server.pki.serving, new_ca.server(&["localhost"]));

    fs::copy(&new.cert_file, &old.cert_file).unwrap();
    server.logs("keeping the previous certificate");
    server.user("alice").get(WIDGET).ok();

    fs::copy(&new.key_file, &old.key_file).unwrap();
    let trusting_new = Http::tls(server.port, &new_ca.pem, Some(&server.pki.front_proxy));
    let trusting_new = trusting_new.header("x-remote-user", "alice");
    eventually("the new certificate", || trusting_new.is_ok(WIDGET));
    open.get(WIDGET).ok();
}

#[test]
fn unusable_certificate_files_stop_the_start() {
    let start = |spoil: fn(&Fixture)| {
        let server = Fixture::new();
        spoil(&server);
        server.on_cluster(&[]).err().unwrap().to_string()
    };
    let missing = start(|server| fs::remove_file(&server.pki.serving.key_file).unwrap());
    assert!(
        missing.starts_with("cannot read") && missing.ends_with(".key"),
        "{missing}"
    );
    let empty = start(|server| fs::write(&server.pki.serving.cert_file, "").unwrap());
    assert!(
        empty.starts_with("the certificate is not valid PEM"),
        "{empty}"
    );
    let mismatched = start(|server| {
        fs::copy(
            &server.pki.front_proxy.key_file,
            &server.pki.serving.key_file,
        )
        .unwrap();
    });
    assert!(
        mismatched.contains("cannot be used together"),
        "{mismatched}"
    );
}

#[test]
fn without_a_certificate_a_cluster_is_still_served_over_tls() {
    let server = Fixture::new();
    let client = server.runtime.block_on(server.mock.clone().listen());
    let server = server
        .serve(Mode::Cluster(client), &["--listen=127.0.0.1:0"])
        .unwrap();
    assert!(Http::plain(server.port).send("GET", "/livez", "").is_err());
    let unverified = server.anonymous().send("GET", "/livez", "").unwrap_err();
    assert!(
        format!("{unverified:#}").contains("UnknownIssuer"),
        "{unverified:#}"
    );
}

#[test]
fn requests_are_logged_on_request_with_their_audit_id() {
    let mut command = queuelens();
    command.args(["serve", "--demo", "--listen=127.0.0.1:0"]);
    let mut server = Server::spawn(command.env("RUST_LOG", "tower_http=debug"), None);
    server
        .http
        .header("audit-id", "our-id")
        .get("/nowhere?search=private");
    let line = server.process.until("the request is logged", |process| {
        process
            .stderr()
            .lines()
            .find(|line| line.contains("our-id"))
            .map(String::from)
    });
    assert!(
        line.contains("/nowhere") && line.contains("status=404"),
        "{line}"
    );
    assert!(!line.contains("private"), "{line}");
}
