//! Watching `pendingworkloads` and the summaries.

use std::collections::BTreeMap;

use queuelens::model::Change;
use serde_json::{Value, json};

use crate::{
    live::{Live, decode, deletion, job, pending, two_teams},
    support::{Watch, eventually, eventually_eq, objects::*},
};

pub fn version(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].as_str().unwrap()
}

/// Each event as `TYPE name`.
pub fn told(watch: &Watch) -> Vec<String> {
    let line = |event: &Value| {
        let name = event["object"]["metadata"]["name"].as_str().unwrap_or("");
        format!("{} {name}", event["type"].as_str().unwrap())
            .trim()
            .to_owned()
    };
    watch.events().iter().map(line).collect()
}

#[test]
fn initial_events_end_with_an_annotated_bookmark() {
    let live = Live::with(
        two_teams(0),
        [job("a", "x", 1), job("a", "y", 2), job("b", "foreign", 3)],
    );
    let query =
        "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    let watch = live.http.watch(&format!("{}?{query}", pending("a")));
    eventually_eq(
        "the initial events",
        ["ADDED x", "ADDED y", "BOOKMARK"],
        || told(&watch),
    );
    let bookmark = &watch.events()[2]["object"];
    assert_eq!(bookmark["kind"], "PendingWorkload");
    assert_eq!(
        bookmark["metadata"]["annotations"],
        json!({"k8s.io/initial-events-end": "true"})
    );
}

#[test]
fn a_watch_from_a_list_or_from_its_last_event_tells_only_what_came_after() {
    let mut live = Live::with(two_teams(0), [job("a", "x", 1), job("a", "y", 2)]);
    let list = live.get(&pending("a"));
    live.apply(&job("a", "x", 1).admitted("gpus", 3));
    let watch = live.http.watch(&format!(
        "{}?watch=1&resourceVersion={}",
        pending("a"),
        version(&list)
    ));
    eventually_eq("the missed changes", ["DELETED x", "MODIFIED y"], || {
        told(&watch)
    });

    let last = watch.events()[1]["object"].take();
    live.apply(&job("a", "y", 2).with("/metadata/uid", "recreated"));
    let resumed = live.http.watch(&format!(
        "{}?watch=1&resourceVersion={}",
        pending("a"),
        version(&last)
    ));
    eventually_eq("the later changes", ["DELETED y", "ADDED y"], || {
        told(&resumed)
    });
}

#[test]
fn an_unknown_version_is_expired() {
    let live = Live::with(two_teams(0), []);
    let watch = live
        .http
        .watch(&format!("{}?watch=1&resourceVersion=1", pending("a")));
    eventually("the end", || watch.has_ended());
    let [event] = &watch.events()[..] else {
        panic!("{:?}", watch.events())
    };
    assert_eq!(
        [
            &event["type"],
            &event["object"]["reason"],
            &event["object"]["code"]
        ],
        [&json!("ERROR"), &json!("Expired"), &json!(410)]
    );
}

#[test]
fn a_watch_ends_on_time_after_a_bookmark() {
    let live = Live::with(two_teams(0), []);
    let watch = live.http.watch(&format!(
        "{}?watch=1&allowWatchBookmarks=1&timeoutSeconds=5",
        pending("a")
    ));
    eventually("the end", || watch.has_ended());
    assert_eq!(told(&watch), ["BOOKMARK"]);
}

#[test]
fn position_shifts_are_coalesced() {
    let numbered = |n: i64| job("b", &format!("job-{n}"), n);
    let mut live = Live::with(
        two_teams(0),
        (0..300).map(numbered).chain([job("a", "ours", 999)]),
    );
    let watch = live.http.watch(&format!(
        "{}?watch=1&fieldSelector=metadata.name=ours",
        pending("a")
    ));
    eventually_eq("the first event", ["ADDED ours"], || told(&watch));
    (0..300).for_each(|n| live.change_without_waiting([deletion(&numbered(n))]));
    let position =
        || watch.events().last().unwrap()["object"]["status"]["positionInClusterQueue"].clone();
    eventually_eq("the head of the queue", json!(0), position);
    assert!(watch.events().len() < 100);
}

/// What a client holds after a list and some events, checking that each event makes sense.
fn replay(list: &Value, watch: &Watch) -> BTreeMap<String, Value> {
    let mut held = statuses(list);
    for event in watch.events() {
        let object = &event["object"];
        let before = match event["type"].as_str().unwrap() {
            "DELETED" => held.remove(&key(object)),
            _ => held.insert(key(object), object["status"].clone()),
        };
        assert_eq!(before.is_none(), event["type"] == "ADDED", "{event}");
    }
    held
}

fn statuses(list: &Value) -> BTreeMap<String, Value> {
    list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| (key(item), item["status"].clone()))
        .collect()
}

fn key(object: &Value) -> String {
    format!(
        "{}/{}",
        object["metadata"]["namespace"], object["metadata"]["name"]
    )
}

#[test]
fn after_any_changes_a_watcher_holds_what_a_list_returns() {
    let mut random = fastrand::Rng::with_seed(1);
    let any_job = |random: &mut fastrand::Rng| {
        let number = random.i64(0..700);
        let workload = job(
            ["a", "b"][number as usize % 2],
            &format!("job-{number}"),
            number,
        )
        .priority(random.i32(0..3))
        .gpus(random.u32(1..12))
        .label("team", ["x", "y"][random.usize(..2)]);
        if random.u8(..10) == 0 {
            workload.admitted("gpus", 1)
        } else {
            workload
        }
    };
    let mut live = Live::with(two_teams(8), (0..900).map(|_| any_job(&mut random)));
    let paths = [
        format!("{}?", pending("")),
        format!("{}?labelSelector=team=x", pending("a")),
        format!(
            "{}?fieldSelector=status.reason=ExceedsMaxQuota",
            pending("")
        ),
        format!("/apis/{LENS}/localqueuesummaries?"),
        format!("/apis/{LENS}/clusterqueuesummaries?"),
    ];
    let watches = paths.map(|path| {
        let list = live.get(&path);
        let watch = live.http.watch(&format!(
            "{path}&watch=1&resourceVersion={}",
            version(&list)
        ));
        (path, list, watch)
    });
    for round in 0..8 {
        let changes: Vec<_> = (0..60)
            .map(|_| match (any_job(&mut random), random.u8(..4)) {
                (workload, 0) => deletion(&workload),
                (workload, _) => Change::Apply(decode(&workload)),
            })
            .collect();
        live.change(changes);
        match round {
            2 => live.apply(&cluster_queue("gpus", 5)),
            4 => live.delete(&local_queue("b", "main", "gpus")),
            6 => live.apply(&local_queue("b", "new", "gpus")),
            _ => {}
        }
    }
    for (path, list, watch) in watches {
        let expected = statuses(&live.get(&path));
        eventually(&path, || replay(&list, &watch) == expected);
    }
}
