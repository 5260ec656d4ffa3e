//! No path, query or header upsets a parser, and every encoding keeps a document's meaning.

use http::HeaderValue;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use queuelens::apiserver::{FieldRequirement, Query};
use serde_json::Value;

use crate::{
    api::{ROOT, WIDGETS},
    fixture::Fixture,
    local,
};

#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "accept", "accept-encoding", "audit-id", "authorization", "host", "if-none-match",
    "impersonate-uid", "origin", "user-agent", "x-remote-extra-%", "x-remote-extra-%ff",
    "x-remote-group", "x-remote-uid", "x-remote-user",
];

#[rustfmt::skip]
const HEADER_WORDS: &[&str] = &[
    "application/json", "application/yaml", "*/*", "gzip", "Bearer ", "token-", "http://", "[",
    "]", ":", ";", ",", "=", "\"", " ", "q=", "NaN", "-1", "1e99", "as=Table", "g=meta.k8s.io",
    "v=v1", "W/", "é", "localhost",
];

#[rustfmt::skip]
const URL_WORDS: &[&str] = &[
    "/", "//", "/..", "/apis", "/namespaces", "/watch", "/widgets", "/parts", "/readyz", "%",
    "%2F", "%ff", "%00", "%5C", "?", "&", "=", ",", "!", "+", "a", "-", "9999999999999999999h",
    "?fieldSelector=", "metadata.name", "?timeout=", "?pretty=", "?exclude=", "?warning=",
];

fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let mut runner = TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let result = runner.run(&strategy, |value| {
        test(value);
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
}

fn words(words: &'static [&str]) -> impl Strategy<Value = String> {
    vec(select(words), 0..8).prop_map(|words| words.concat())
}

fn encode(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

#[test]
fn no_request_causes_a_server_error() {
    let cluster = Fixture::start(&[]);
    let (_local, local_client) = local::start();
    let clients = [cluster.proxied("alice"), cluster.anonymous(), local_client];
    let bytes = vec(prop_oneof![0x20..0x7f_u8, 0x80..=0xff_u8], 0..20);
    let value = prop_oneof![words(HEADER_WORDS).prop_map(String::into_bytes), bytes];
    let headers = vec((select(HEADERS), value), 0..3);
    let base = select(&["/", "/apis/", "/apis/example.dev/v1/", WIDGETS][..]);
    check(
        1500,
        (0..3_usize, base, words(URL_WORDS), headers),
        |(client, base, rest, headers)| {
            let mut client = clients[client].clone();
            for (name, value) in headers {
                client
                    .headers
                    .insert(name, HeaderValue::from_bytes(&value).unwrap());
            }
            let response = client.get(&format!("{base}{rest}"));
            assert!(response.status < 500, "{response:?}");
        },
    );
}

#[test]
fn field_selectors_round_trip() {
    let term = ("[a-z.]{1,8}", any::<bool>(), r"[a-c,=\\! é]{0,6}");
    let term = term.prop_map(|(field, equal, value)| FieldRequirement {
        field,
        equal,
        value,
    });
    check(1000, vec(term, 0..4), |terms| {
        let written = terms.iter().map(|term| {
            let value = term
                .value
                .replace('\\', r"\\")
                .replace(',', r"\,")
                .replace('=', r"\=");
            format!(
                "{}{}={value}",
                term.field,
                if term.equal { "" } else { "!" }
            )
        });
        let selector = written.collect::<Vec<_>>().join(",");
        let uri = format!("/?fieldSelector={}", encode(&selector));
        assert_eq!(Query::of(&uri.parse().unwrap()).field_selector(), Ok(terms));
    });
}

fn document() -> impl Strategy<Value = Value> {
    let text = || r#"[a"\\{}\[\],:#\- \né]{0,6}|yes|null|1e3|007|2027-01-02T03:04:05Z"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    let value = leaf.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(text(), inner, 0..4).prop_map(Value::from_iter),
        ]
    });
    btree_map("[a-z]{1,4}", value, 1..4).prop_map(Value::from_iter)
}

#[test]
fn a_streamed_document_means_the_same_in_every_encoding() {
    let (_server, client) = local::start();
    let yaml = client.header("accept", "application/yaml");
    check(500, (document(), 1..40_usize), |(document, size)| {
        let path = format!(
            "{ROOT}/echoes?size={size}&json={}",
            encode(&document.to_string())
        );
        assert_eq!(client.get(&path).ok(), document);
        assert_eq!(
            client.get(&format!("{path}&pretty=1")).text(),
            format!("{document:#}\n")
        );
        let yaml = yaml.get(&path).text();
        assert_eq!(
            serde_saphyr::from_str::<Value>(&yaml).unwrap(),
            document,
            "{yaml}"
        );
    });
}
