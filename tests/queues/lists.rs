//! Listing `pendingworkloads`.

use queuelens::model::Change;
use serde_json::{Value, json};

use crate::{
    live::{Live, decode, deletion, job, pending, two_teams},
    support::{Server, objects::*},
};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

fn cluster() -> Live {
    let objects = [
        cluster_queue("cpus", 8),
        local_queue("a", "small", "cpus"),
        local_queue("a", "second", "gpus"),
        job("b", "first", 1).gpus(9),
        job("a", "second", 2)
            .label("team", "x")
            .owned_by_job("train")
            .with("/spec/queueName", "second"),
        job("b", "third", 3).label("team", "x"),
        job("a", "fourth", 4),
        workload("a", "tiny", "small"),
        workload("a", "lost", "typo"),
        job("a", "running", 0).gpus(8).admitted("gpus", 0),
    ];
    Live::with(two_teams(8), objects)
}

#[test]
fn selectors_keep_the_queue_order_and_every_window_agrees() {
    let live = cluster();
    for (namespace, query, expected) in [
        (
            "",
            "",
            &["tiny", "first", "second", "third", "fourth", "lost"][..],
        ),
        ("a", "", &["tiny", "second", "fourth", "lost"]),
        ("nowhere", "", &[]),
        ("", "labelSelector=team", &["second", "third"]),
        ("", "search=IR", &["first", "third"]),
        ("", "search=rain", &["second"]),
        ("", "search=Job/train", &["second"]),
        ("", "search=pod/train", &[]),
        ("", "search=b/t", &["first", "third"]),
        ("", "search=workload/tiny", &["tiny"]),
        (
            "",
            "fieldSelector=status.needsAction=true",
            &["first", "lost"],
        ),
        ("b", "fieldSelector=status.needsAction!=true", &["third"]),
        ("a", "fieldSelector=metadata.name=fourth", &["fourth"]),
        ("a", "fieldSelector=metadata.name=first", &[]),
        ("a", "fieldSelector=metadata.namespace=b", &[]),
        ("", "fieldSelector=metadata.name=first", &["first"]),
        (
            "",
            "fieldSelector=metadata.namespace=b",
            &["first", "third"],
        ),
        (
            "",
            "fieldSelector=status.clusterQueueName=gpus",
            &["first", "second", "third", "fourth"],
        ),
        (
            "",
            "fieldSelector=status.clusterQueueName!=gpus",
            &["tiny", "lost"],
        ),
        (
            "",
            "fieldSelector=status.clusterQueueName=gpus,status.clusterQueueName=cpus",
            &[],
        ),
        (
            "",
            "fieldSelector=status.localQueueName=main",
            &["first", "third", "fourth"],
        ),
        ("a", "fieldSelector=status.localQueueName=typo", &["lost"]),
        (
            "",
            "fieldSelector=status.reason=ExceedsMaxQuota",
            &["first"],
        ),
        (
            "a",
            "fieldSelector=status.owner.kind=Job,status.owner.name=train",
            &["second"],
        ),
    ] {
        let path = format!("{}?{query}", pending(namespace));
        assert_eq!(names(&live.get(&path)), expected, "{path}");
        let (mut paged, mut token) = (Vec::new(), Some(String::new()));
        while let Some(next) = token {
            let page = live.get(&format!("{path}&limit=1&continue={next}"));
            paged.extend(names(&page));
            token = page["metadata"]["continue"].as_str().map(Into::into);
        }
        assert_eq!(paged, expected, "{path} in pages");
        for offset in 0..=expected.len() {
            let page = live.get(&format!("{path}&limit=2&offset={offset}"));
            let end = expected.len().min(offset + 2);
            assert_eq!(names(&page), expected[offset..end], "{path} from {offset}");
            let remaining = page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0);
            assert_eq!(
                remaining as usize,
                expected.len() - end,
                "{path} from {offset}"
            );
        }
    }
}

#[test]
fn one_name_in_several_namespaces_comes_in_queue_order() {
    let twins = [
        job("a", "twin", 2),
        job("b", "twin", 1),
        job("0", "twin", 0),
    ];
    let path = format!("{}?fieldSelector=metadata.name=twin", pending(""));
    let list = Live::with(two_teams(0), twins).get(&path);
    assert_eq!(
        [0, 1, 2].map(|at| &list["items"][at]["metadata"]["namespace"]),
        ["b", "a", "0"]
    );
}

#[test]
fn selecting_by_need_of_action_agrees_with_each_status() {
    let strict = cluster_queue("gpus", 8).with("/spec/queueingStrategy", "StrictFIFO");
    let mut live = cluster();
    live.apply(&strict);
    let selecting = |value| format!("{}?fieldSelector=status.needsAction={value}", pending(""));
    let stuck = live.get(&selecting("true"));
    assert_eq!(
        names(&stuck),
        ["first", "second", "third", "fourth", "lost"]
    );
    let needs_action = |item: &Value| item["status"]["needsAction"] == true;
    assert!(stuck["items"].as_array().unwrap().iter().all(needs_action));
    assert_eq!(names(&live.get(&selecting("false"))), ["tiny"]);
    assert_eq!(live.http.get(&selecting("yes")).status, 400);
}

#[test]
fn only_a_list_of_saved_objects_says_so() {
    let saved = Server::from_objects(two_teams(1));
    assert_eq!(saved.http.get(&pending("")).ok()["saved"], true);
    assert_eq!(cluster().get(&pending("")).get("saved"), None);
}

#[test]
fn a_filtered_row_keeps_its_true_position() {
    let list = cluster().get(&pending("b"));
    let position = |index: usize| &list["items"][index]["status"]["positionInClusterQueue"];
    assert_eq!([position(0), position(1)], [0, 2]);
}

#[test]
fn paging_a_table_gives_every_row_that_keeps_its_place_once() {
    let numbered = |n: i64| job("a", &format!("job-{n}"), n);
    let mut live = Live::with(two_teams(0), (0..12).map(numbered));
    let tables = live.http.header("accept", TABLE);
    let (mut seen, mut token) = (Vec::new(), Some(String::new()));
    while let Some(next) = token {
        let page = tables
            .get(&format!("{}?limit=1&continue={next}", pending("a")))
            .ok();
        seen.push(page["rows"][0]["cells"][0].clone());
        token = page["metadata"]["continue"].as_str().map(Into::into);
        let step = seen.len() as i64;
        let jump = Change::Apply(decode(&numbered(100 + step).priority(step as i32)));
        live.change([deletion(&numbered(step - 1)), jump]);
    }
    assert_eq!(
        seen,
        (0..12)
            .map(|n| json!(format!("job-{n}")))
            .collect::<Vec<_>>()
    );
}

#[test]
fn each_view_is_labelled_and_rows_match_their_columns() {
    let live = cluster();
    let view = |accept: &str, path: &str| live.http.header("accept", accept).get(path).ok();
    for plural in [
        "pendingworkloads",
        "localqueuesummaries",
        "clusterqueuesummaries",
    ] {
        let table = view(TABLE, &format!("/apis/{LENS}/{plural}"));
        let length = |array: &Value| array.as_array().unwrap().len();
        assert_eq!(
            length(&table["columnDefinitions"]),
            length(&table["rows"][0]["cells"])
        );
        assert_eq!(table["rows"][0]["object"]["kind"], "PartialObjectMetadata");
    }
    let whole = view(
        TABLE,
        &format!("{}/fourth?includeObject=Object", pending("a")),
    );
    assert_eq!(
        whole["rows"][0]["object"]["status"]["positionInClusterQueue"],
        3
    );
    let partial = view(
        "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
        &pending("b"),
    );
    assert_eq!(
        (&partial["kind"], partial["items"][0].get("status")),
        (&json!("PartialObjectMetadataList"), None)
    );
}

#[test]
fn bad_parameters_are_named() {
    let live = cluster();
    for (query, code, cause) in [
        ("fieldSelector=spec.x=1", 400, "status.reason"),
        ("labelSelector=a+b", 400, "label selector"),
        ("continue=nonsense", 400, "continue"),
        (
            &format!("labelSelector={}a", "a,".repeat(100)),
            400,
            "101 terms",
        ),
        (
            &format!("labelSelector={}", "a".repeat(9000)),
            400,
            "labelSelector is too long",
        ),
        (
            &format!("fieldSelector=a={}", "a".repeat(9000)),
            400,
            "fieldSelector is too long",
        ),
        (
            &format!("search={}", "a".repeat(40_000)),
            414,
            "URL is too long",
        ),
        ("offset=-1", 400, "offset"),
        (
            &format!("resourceVersion={}", u128::MAX),
            504,
            "ResourceVersionTooLarge",
        ),
        (
            "resourceVersion=1&resourceVersionMatch=Exact",
            410,
            "too old",
        ),
    ] {
        let response = live.http.get(&format!("{}?{query}", pending("a")));
        assert_eq!(response.status, code, "{query}");
        assert!(
            response.text().contains(cause),
            "{query}: {}",
            response.text()
        );
    }
}

#[test]
fn a_token_from_a_wider_list_shows_nothing_outside_the_namespace() {
    let live = cluster();
    for limit in 1..6 {
        let first = live.get(&format!("{}?limit={limit}", pending("")));
        let token = first["metadata"]["continue"].as_str().unwrap();
        let rest = names(&live.get(&format!("{}?continue={token}", pending("b"))));
        assert!(
            ["first", "third"].map(String::from).ends_with(&rest),
            "{rest:?}"
        );
    }
}
