//! Kueue's visibility API: its recorded answers, and the faults that its users have reported.

use std::io::Read;

use queuelens::model::{Change, Health, Kind};
use serde_json::{Value, json};

use crate::{
    live::{Live, decode, job, listing, pending, two_teams},
    support::{Server, objects::*},
};

fn replay(recording: &str) {
    let folder = format!(
        "{}/tests/recordings/{recording}",
        env!("CARGO_MANIFEST_DIR")
    );
    let server = Server::offline(&["--from", &format!("{folder}/cluster.json")]);
    let answers = std::fs::read(format!("{folder}/answers.json")).unwrap();
    let answers: Vec<Value> = serde_json::from_slice(&answers).unwrap();
    assert!(answers.len() > 40);
    for answer in answers {
        let path = answer["path"].as_str().unwrap();
        let response = server.http.get(path);
        let mut body = response.json();
        if response.status == 400 {
            body["message"] = answer["body"]["message"].clone();
        }
        assert_eq!(
            (json!(response.status), body),
            (answer["status"].clone(), answer["body"].clone()),
            "{path}"
        );
    }
}

#[test]
fn answers_as_kueue_did_on_a_mixed_cluster() {
    replay("mixed");
}

#[test]
fn answers_as_kueue_did_with_fair_sharing() {
    replay("fair-sharing");
}

#[test]
fn answers_as_kueue_did_during_preemption() {
    replay("preempting");
}

fn column(page: &Value, field: &str) -> Vec<u64> {
    page["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_u64().unwrap())
        .collect()
}

#[test]
fn a_deleted_workload_leaves_and_positions_close_up() {
    let mut live = Live::with(
        two_teams(0),
        [job("a", "a", 1), job("a", "b", 2), job("a", "c", 3)],
    );
    live.delete(&job("a", "b", 2));
    let page = live.get(&cluster_queue_page("gpus"));
    assert_eq!(names(&page), ["a", "c"]);
    assert_eq!(column(&page, "positionInClusterQueue"), [0, 1]);
}

#[test]
fn a_blocked_strict_head_is_listed_on_every_poll() {
    let strict = cluster_queue("gpus", 9).with("/spec/queueingStrategy", "StrictFIFO");
    let running = job("a", "running", 0).gpus(9).admitted("gpus", 0);
    let live = Live::with(
        two_teams(9),
        [strict, running, job("a", "head", 1), job("a", "next", 2)],
    );
    (0..20).for_each(|_| assert_eq!(live.order(), ["head", "next"]));
}

#[test]
fn ties_are_broken_by_uid_every_time() {
    let mut expected: Vec<_> = (0..50).map(|n| format!("job-{n}")).collect();
    let live = Live::with(two_teams(0), expected.iter().map(|name| job("a", name, 1)));
    expected.sort_by_key(|name| uid(("a", name.as_str())));
    (0..100).for_each(|_| assert_eq!(live.order(), expected));
}

#[test]
fn same_named_local_queues_share_neither_entries_nor_positions() {
    let live = Live::with(two_teams(0), [job("a", "x", 1), job("b", "y", 2)]);
    assert_eq!(names(&live.get(&local_queue_page("a", "main"))), ["x"]);
    let page = live.get(&cluster_queue_page("gpus"));
    assert_eq!(column(&page, "positionInLocalQueue"), [0, 0]);
    assert_eq!(column(&page, "positionInClusterQueue"), [0, 1]);
}

#[test]
fn a_workload_without_a_priority_has_priority_0() {
    let live = Live::with(
        two_teams(0),
        [job("a", "x", 1).with("/spec/priority", Value::Null)],
    );
    assert_eq!(
        column(&live.get(&cluster_queue_page("gpus")), "priority"),
        [0]
    );
}

#[test]
fn every_reply_is_whole_while_workloads_are_requeued() {
    let numbered = |n: i64| job(["a", "b"][n as usize % 2], &format!("job-{n}"), n);
    let mut live = Live::with(two_teams(0), (0..200).map(numbered));
    let http = live.http.clone();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for round in 0..1000 {
                let evicted = numbered(round * 7 % 200).condition(
                    "Evicted",
                    true,
                    "AdmissionCheck",
                    200 + round,
                );
                live.change_without_waiting([Change::Apply(decode(&evicted))]);
            }
        });
        loop {
            let page = http.get(&cluster_queue_page("gpus")).ok();
            assert_eq!(
                column(&page, "positionInClusterQueue"),
                (0..200).collect::<Vec<_>>()
            );
            assert_eq!(
                std::collections::BTreeSet::from_iter(names(&page)).len(),
                200
            );
            if writer.is_finished() {
                break;
            }
        }
    });
}

#[test]
fn a_long_queue_is_paged_capped_compressed_and_found_by_name() {
    let queuelens::model::Object::Workload(first) = decode(&job("a", "x", 0)) else {
        unreachable!()
    };
    let workloads = (0..100_050).map(|n| {
        let mut workload = (*first).clone();
        workload.meta.name = queuelens::model::Name::unique(&format!("job-{n}"));
        workload.priority = Some(-n);
        queuelens::model::Object::Workload(workload.into())
    });
    let mut live = Live::with(two_teams(0), []);
    live.change([Change::Replace(Kind::Workload, workloads.collect())]);
    let page = |query| format!("{}?{query}", cluster_queue_page("gpus"));

    assert_eq!(live.get(&page("limit=-1"))["items"], json!([]));
    let everything = live.http.get(&page("limit=9999999999&offset=1")).text();
    assert_eq!(everything.matches("positionInLocalQueue").count(), 100_000);
    assert!(
        everything
            .ends_with("\"positionInClusterQueue\":100000,\"positionInLocalQueue\":100000}]}\n")
    );
    let tail = live.get(&page("limit=2500&offset=98000"));
    assert_eq!(
        column(&tail, "positionInLocalQueue"),
        (98_000..100_050).collect::<Vec<_>>()
    );

    let check_compressed = |live: &Live| {
        let older = page("").replace("v1beta2", "v1beta1");
        for path in [
            page(""),
            page(""),
            page("offset=1"),
            page("limit=1001"),
            older,
        ] {
            let compressed = live.http.header("accept-encoding", "gzip").get(&path);
            let mut inflated = Vec::new();
            flate2::read::GzDecoder::new(&compressed.body[..])
                .read_to_end(&mut inflated)
                .unwrap();
            assert!(inflated == live.http.get(&path).body, "{path}");
        }
    };
    check_compressed(&live);
    live.apply(&job("b", "first", 0).priority(1));
    check_compressed(&live);
    live.delete(&job("b", "first", 0));

    let one = live.http.get(&format!("{}/job-43210", pending("a")));
    assert!(one.body.len() < 2000, "{}", one.text());
    assert_eq!(one.json()["status"]["positionInClusterQueue"], 43_210);
}

#[test]
fn every_version_has_the_same_items() {
    let live = Live::with(two_teams(0), [job("a", "x", 1).owned_by_job("x")]);
    for version in ["v1beta1", "v1alpha1"] {
        let page = live.get(&cluster_queue_page("gpus").replace("v1beta2", version));
        assert_eq!(page["apiVersion"], format!("{VISIBILITY_GROUP}/{version}"));
        assert_eq!(
            page["items"],
            live.get(&cluster_queue_page("gpus"))["items"]
        );
    }
}

#[test]
fn an_unchanged_queue_answers_304() {
    let other = [
        cluster_queue("other", 0),
        local_queue("a", "other", "other"),
    ];
    let mut live = Live::with(two_teams(0), other.into_iter().chain([job("a", "x", 1)]));
    for path in [cluster_queue_page("gpus"), local_queue_page("a", "main")] {
        let poller = live.http.header(
            "if-none-match",
            live.http.get(&path).header("etag").unwrap(),
        );
        live.apply(&workload("a", "elsewhere", "other"));
        assert_eq!(poller.get(&path).status, 304);
        assert_eq!(poller.get(&format!("{path}?offset=1")).status, 200);
        live.apply(&job("b", &format!("ahead-{}", path.len()), 0));
        assert_eq!(poller.get(&path).status, 200);
    }
}

#[test]
fn nothing_is_answered_before_the_whole_first_sync() {
    let mut live = Live::unsynced();
    let changes = listing(two_teams(0).into_iter().chain([job("a", "x", 1)]));
    let (workloads, rest): (Vec<_>, Vec<_>) = changes
        .into_iter()
        .partition(|object| object.kind() == Kind::Workload);
    live.change(rest);
    for path in [
        cluster_queue_page("gpus"),
        cluster_queue_page("absent"),
        pending("a"),
    ] {
        let response = live.http.get(&path);
        assert_eq!(
            (response.status, response.header("retry-after")),
            (503, Some("1")),
            "{path}"
        );
    }
    live.change(workloads);
    assert_eq!(live.order(), ["x"]);
}

#[test]
fn answers_say_when_they_are_stale() {
    let mut live = Live::with(two_teams(0), [job("a", "x", 1)]);
    live.change([Change::Health(Kind::Workload, Health::Broken("cut".into()))]);
    for path in [
        cluster_queue_page("gpus"),
        cluster_queue_page("absent"),
        pending("a"),
    ] {
        assert!(
            live.http
                .get(&path)
                .header("warning")
                .unwrap()
                .contains("stale"),
            "{path}"
        );
    }
    live.change([Change::Health(Kind::Workload, Health::Live)]);
    assert_eq!(
        live.http.get(&cluster_queue_page("gpus")).header("warning"),
        None
    );
}
