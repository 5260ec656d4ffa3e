//! Local mode, whose only protection is that it answers nobody but this machine's user.

use queuelens::apiserver::{Mode, StartError};
use serde_json::json;

use crate::{api::WIDGET, fixture::Fixture, support::Http};

pub fn start() -> (Fixture, Http) {
    let server = Fixture::new()
        .serve(Mode::Local, &["--listen=127.0.0.1:0"])
        .unwrap();
    let client = Http::plain(server.port);
    (server, client)
}

#[test]
fn everything_is_served_without_credentials() {
    let (_server, client) = start();
    for path in [WIDGET, "/", "/api", "/apis", "/metrics", "/readyz"] {
        assert_eq!(client.get(path).status, 200, "{path}");
    }
    assert_eq!(client.post("/review", &json!({})).ok()["canList"], true);
}

#[test]
fn a_foreign_host_is_refused_everywhere() {
    let (_server, client) = start();
    for host in ["localhost", "LocalHost:9000", "127.0.0.1:1", "[::1]:8082"] {
        assert_eq!(
            client.header("host", host).get(WIDGET).status,
            200,
            "{host}"
        );
    }
    for host in [
        "shop.example",
        "localhost.example",
        "127.0.0.1.example:80",
        "0.0.0.0",
        "",
    ] {
        for path in [WIDGET, "/", "/metrics", "/readyz"] {
            assert_eq!(
                client.header("host", host).get(path).status,
                403,
                "{host}{path}"
            );
        }
    }
}

#[test]
fn only_the_servers_own_pages_may_call_it() {
    let (_server, client) = start();
    client.header("origin", &client.url()).get(WIDGET).ok();
    for origin in ["http://shop.example", "http://127.0.0.1:1", "null"] {
        let response = client.header("origin", origin).post("/review", &json!({}));
        assert_eq!(response.status, 403, "{origin}");
    }
}

#[test]
fn it_listens_only_on_loopback_and_takes_no_tls_flags() {
    let start = |flags| Fixture::new().serve(Mode::Local, flags).err();
    assert!(matches!(
        start(&["--listen=0.0.0.0:0"]),
        Some(StartError::NotLoopback(_))
    ));
    let with_tls = start(&["--listen=127.0.0.1:0", "--tls-secret=tls"]);
    assert!(matches!(with_tls, Some(StartError::TlsWithoutCluster)));
}

#[test]
fn a_port_in_use_names_the_flag() {
    let (server, _) = start();
    let taken = format!("--listen=127.0.0.1:{}", server.port);
    let error = Fixture::new().serve(Mode::Local, &[&taken]).err().unwrap();
    assert!(
        error
            .to_string()
            .ends_with("choose another address with --listen")
    );
}
