//! What happens when clients ask for too much, or too slowly.

use std::{sync::atomic::Ordering::SeqCst, thread};

use http_body_util::BodyExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{
    api::{ROOT, WIDGET, WIDGETS},
    fixture::Fixture,
    http2::Http2,
    support::{Http, eventually, eventually_eq, http::Transport},
};

/// Opens a connection and writes to it, without reading.
fn write_raw(server: &Fixture, client: &Http, bytes: &str) -> Box<dyn Transport> {
    server.runtime.block_on(async {
        let mut stream = client.connect().await.unwrap();
        stream.write_all(bytes.as_bytes()).await.unwrap();
        stream.flush().await.unwrap();
        stream
    })
}

fn request_of(user: &str, path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer token-{user}\r\n\r\n")
}

/// Counts the bytes that arrive until the server closes the connection.
fn read_until_closed(server: &Fixture, mut stream: Box<dyn Transport>) -> usize {
    let mut received = Vec::new();
    let _reset = server.runtime.block_on(stream.read_to_end(&mut received));
    received.len()
}

#[test]
fn a_greedy_user_gets_429_and_starves_nobody() {
    let server = Fixture::start(&["--max-requests-inflight=8", "--request-timeout=12s"]);
    let held = request_of("greedy", &format!("{ROOT}/held"));
    let _requests = [(); 2].map(|()| write_raw(&server, &server.anonymous(), &held));
    eventually_eq("its share to fill", 2, || server.controls.held.load(SeqCst));

    server.user("alice").get(WIDGET).ok();
    assert_eq!(server.anonymous().get("/readyz").text(), "ok");
    let greedy = server.user("greedy");
    let watch = greedy.watch(&format!("{WIDGETS}?watch=true"));
    eventually_eq("an event", 1, || watch.events().len());
    let refused = greedy.get(WIDGET);
    assert_eq!(
        (refused.status, refused.header("retry-after")),
        (429, Some("1"))
    );

    server.controls.release.cancel();
    greedy.get(WIDGET).ok();
}

#[test]
fn a_full_server_still_answers_probes() {
    let server = Fixture::start(&["--max-requests-inflight=1", "--request-timeout=12s"]);
    let held = request_of("alice", &format!("{ROOT}/held"));
    let _request = write_raw(&server, &server.anonymous(), &held);
    eventually_eq("the seat to be taken", 1, || {
        server.controls.held.load(SeqCst)
    });
    let aggregator = server.proxied("system:kube-aggregator");
    aggregator
        .header("x-remote-group", "system:masters")
        .get(ROOT)
        .ok();
    assert_eq!(server.anonymous().get("/livez").text(), "ok");
    assert_eq!(server.metric("queuelens_requests_in_flight"), Some(1));
    assert_eq!(server.user("bob").get(WIDGET).status, 429);
}

#[test]
fn a_burst_waits_its_turn() {
    let server = Fixture::start(&["--max-requests-inflight=4"]);
    let alice = server.user("alice");
    thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| alice.get(&format!("{WIDGETS}?rows=2000")).ok());
        }
    });
    assert_eq!(server.mock.access_reviews().len(), 1);
}

#[test]
fn watches_are_bounded_for_each_user() {
    let server = Fixture::start(&["--max-watches=8"]);
    let path = format!("{WIDGETS}?watch=true");
    let alice = server.user("alice");
    let watches = [alice.watch(&path), alice.watch(&path)];
    assert_eq!(alice.get(&path).status, 429);
    let _other = server.user("bob").watch(&path);
    drop(watches);
    eventually_eq("Alice's to close", Some(1), || {
        server.metric("queuelens_open_watches")
    });
    alice.watch(&path);
}

#[test]
fn past_the_connection_limit_only_health_checks_and_kube_apiserver_get_in() {
    let server = Fixture::start(&["--max-connections=4"]);
    let kept = [server.user("alice"), server.user("alice")];
    for client in &kept {
        client.get(WIDGET).ok();
    }
    let refused = server.user("alice").get(WIDGET);
    assert_eq!(
        (refused.status, refused.header("retry-after")),
        (429, Some("1"))
    );
    assert_eq!(server.anonymous().get("/readyz").text(), "ok");
    server.proxied("bob").get(WIDGET).ok();
    kept[0].get(WIDGET).ok();
    drop(kept);
    eventually("room for another", || server.user("alice").is_ok(WIDGET));
}

#[test]
fn a_slow_handler_times_out_and_a_client_can_only_shorten_that() {
    // An hour is longer than the test's client waits.
    for (limit, query) in [
        ("1h", "timeout=50ms"),
        ("1s", "timeout=1h"),
        ("1s", "timeout=soon"),
    ] {
        let server = Fixture::start(&["--request-timeout", limit]);
        let response = server.user("alice").get(&format!("{ROOT}/held?{query}"));
        assert_eq!(
            (response.status, &response.json()["reason"]),
            (504, &"Timeout".into())
        );
    }
}

#[test]
fn work_keeps_its_seat_until_it_ends_and_delays_only_its_owner() {
    let server = Fixture::start(&[]);
    let _release = server.controls.release.clone().drop_guard();
    let (controls, busy) = (&server.controls, format!("{ROOT}/busy"));
    let threads = (server.runtime.metrics().num_workers() / 2).max(1);
    let request = request_of("greedy", &busy);
    let running: Vec<_> = (0..threads)
        .map(|_| write_raw(&server, &server.anonymous(), &request))
        .collect();
    eventually_eq("its threads to fill", threads, || {
        controls.begun.load(SeqCst)
    });
    for _ in 0..3 {
        assert_eq!(
            server
                .user("greedy")
                .get(&format!("{busy}?timeout=200ms"))
                .status,
            504
        );
    }
    drop(running);
    eventually_eq("the work to be told", threads, || {
        controls.cancelled.load(SeqCst)
    });
    let in_flight = || server.metric("queuelens_requests_in_flight");
    assert_eq!(in_flight(), Some(threads as u64 + 3));
    assert_eq!(
        server.user("alice").get(&format!("{busy}?brief=1")).text(),
        "done"
    );

    controls.release.cancel();
    eventually_eq("the seats to be free", Some(0), in_flight);
    assert_eq!(controls.begun.load(SeqCst), threads);
}

#[test]
fn a_bug_in_a_users_work_fails_only_that_request() {
    let server = Fixture::start(&[]);
    let failure = server.user("alice").get(&format!("{ROOT}/busy?bug=1"));
    assert_eq!(
        (failure.status, failure.text().contains("secret")),
        (500, false)
    );
    assert_eq!(
        server
            .user("alice")
            .get(&format!("{ROOT}/busy?brief=1"))
            .text(),
        "done"
    );
}

#[test]
fn the_service_accounts_of_a_namespace_have_one_share() {
    let server = Fixture::start(&["--max-watches=4"]);
    let path = format!("{WIDGETS}?watch=true");
    let account = |name| server.proxied(&format!("system:serviceaccount:{name}"));
    let _first = account("shop:one").watch(&path);
    assert_eq!(account("shop:two").get(&path).status, 429);
    account("farm:one").watch(&path);
}

#[test]
fn a_quiet_watch_outlives_every_timeout() {
    let server = Fixture::start(&["--request-timeout=2s"]);
    let watch = server.user("alice").watch(&format!("{WIDGETS}?watch=true"));
    // The last of the timeouts is the one that closes an idle connection.
    read_until_closed(&server, write_raw(&server, &server.anonymous(), "GET / HT"));
    thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!((watch.events().len(), watch.has_ended()), (1, false));
}

#[test]
fn a_stalled_http1_reader_is_cut_off() {
    let server = Fixture::start(&["--request-timeout=4s"]);
    let request = request_of("alice", &format!("{ROOT}/floods?watch=true"));
    let stream = write_raw(&server, &server.anonymous(), &request);
    let watches = || server.metric("queuelens_open_watches");
    eventually_eq("the watch to open", Some(1), watches);
    eventually_eq("it to be cut", Some(0), watches);
    assert!(read_until_closed(&server, stream) < 64 << 20);
}

#[test]
fn a_stalled_http2_reader_loses_its_stream_but_not_the_connection() {
    let server = Fixture::start(&["--request-timeout=4s"]);
    let mut proxy = Http2::connect(&server, &server.pki.front_proxy).unwrap();
    let stalled = proxy.get_as("alice", &format!("{ROOT}/floods")).unwrap();
    eventually("it to be cut", || {
        assert_eq!(proxy.status_as("bob", WIDGET), 200);
        server.metric("queuelens_requests_in_flight") == Some(0)
    });
    assert!(
        server
            .runtime
            .block_on(stalled.into_body().collect())
            .is_err()
    );
    assert_eq!(proxy.status_as("alice", WIDGET), 200);
}

#[test]
fn oversized_headers_are_refused() {
    let server = Fixture::start(&[]);
    let padded = |bytes| server.user("alice").header("x-padding", &"a".repeat(bytes));
    padded(48 << 10).get(WIDGET).ok();
    // The server may close before the client has finished writing.
    let refused = padded(256 << 10).send("GET", WIDGET, "");
    assert!(refused.ok().is_none_or(|response| response.status == 431));
}

#[test]
fn strangers_cannot_take_a_users_seat() {
    let server = Fixture::start(&["--max-requests-inflight=1", "--request-timeout=12s"]);
    let unfinished = "POST /review HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n";
    let _request = write_raw(&server, &server.anonymous(), unfinished);
    eventually_eq("the seat to be taken", Some(1), || {
        server.metric("queuelens_requests_in_flight")
    });
    server.user("alice").get(WIDGET).ok();
}
