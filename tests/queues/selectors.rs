//! Selected lists, which come from indexes, against the whole list filtered row by row.

use fastrand::Rng;
use itertools::Itertools;
use queuelens::model::Change;
use serde_json::Value;

use crate::{
    live::{Live, decode, deletion, pending},
    replicas::fair_queues,
    support::objects::*,
};

const WORKLOADS: usize = 700;
const NAMESPACES: [&str; 2] = ["a", "b"];

fn job(number: usize, dice: &mut Rng) -> Value {
    let queue = dice.choice(["lane-0", "lane-1", "lane-2", "lane-2", "cpus", "typo"]);
    let mut job = workload(
        NAMESPACES[number % 2],
        &format!("job-{number}"),
        queue.unwrap(),
    )
    .with("/metadata/uid", uid(number))
    .created(dice.i64(0..50))
    .priority(dice.i32(0..2))
    .gpus(dice.choice([1, 1, 1, 1, 2, 99]).unwrap())
    .label("project", &dice.u8(..3).to_string())
    .label("own", &number.to_string());
    if dice.bool() {
        job = job.owned_by_job(&format!("owner-{}", number / 4));
    }
    match dice.u8(..30) {
        0 => job.with("/spec/active", false),
        // More labels than the index takes.
        1 => (0..40).fold(job, |job, extra| job.label(&format!("extra-{extra}"), "x")),
        _ => job,
    }
}

fn cluster(dice: &mut Rng) -> Live {
    let strict = cluster_queue("cpus", 5).with("/spec/queueingStrategy", "StrictFIFO");
    let mut objects = fair_queues(&[2, 0, 0]);
    let gpus = objects
        .iter_mut()
        .find(|object| object["kind"] == "ClusterQueue");
    gpus.unwrap()["spec"]["resourceGroups"] = strict["spec"]["resourceGroups"].clone();
    objects.extend([strict, namespace("b"), local_queue("b", "lane-2", "gpus")]);
    objects.extend(NAMESPACES.map(|namespace| local_queue(namespace, "cpus", "cpus")));
    Live::with(objects, (0..WORKLOADS).map(|number| job(number, dice)))
}

/// Writes, deletions, and a LocalQueue that moves with all its workloads.
fn change(live: &mut Live, dice: &mut Rng) {
    let mut changes = vec![Change::Apply(decode(&local_queue("b", "cpus", "gpus")))];
    for _ in 0..200 {
        let job = job(dice.usize(..WORKLOADS), dice);
        changes.push(match dice.u8(..4) {
            0 => deletion(&job),
            _ => Change::Apply(decode(&job)),
        });
    }
    live.change(changes);
}

type Test = fn(&Value) -> bool;

fn label<'a>(row: &'a Value, key: &str) -> &'a str {
    row["metadata"]["labels"][key].as_str().unwrap_or_default()
}

const SELECTORS: [(&str, Test); 11] = [
    ("labelSelector=own=12", |row| label(row, "own") == "12"),
    ("labelSelector=project=none", |_| false),
    ("labelSelector=project+in+(0,2)", |row| {
        label(row, "project") != "1"
    }),
    ("labelSelector=extra-39=x,project=1", |row| {
        label(row, "extra-39") == "x" && label(row, "project") == "1"
    }),
    ("fieldSelector=status.owner.name=owner-7", |row| {
        row["status"]["owner"]["name"] == "owner-7"
    }),
    ("fieldSelector=status.owner.kind=", |row| {
        row["status"]["owner"].is_null()
    }),
    ("fieldSelector=status.reason=ExceedsMaxQuota", |row| {
        row["status"]["reason"] == "ExceedsMaxQuota"
    }),
    (
        "fieldSelector=status.reason!=ExceedsMaxQuota,status.clusterQueueName=gpus",
        |row| {
            row["status"]["reason"] != "ExceedsMaxQuota"
                && row["status"]["clusterQueueName"] == "gpus"
        },
    ),
    ("fieldSelector=status.needsAction=true", |row| {
        row["status"]["needsAction"] == true
    }),
    ("fieldSelector=status.reason=Deactivated", |row| {
        row["status"]["reason"] == "Deactivated"
    }),
    (
        "fieldSelector=status.owner.kind=Job,status.needsAction=true",
        |row| row["status"]["owner"]["kind"] == "Job" && row["status"]["needsAction"] == true,
    ),
];

fn check(live: &Live, dice: &mut Rng) {
    let whole = live.get(&pending(""));
    for (namespace, (query, holds)) in ["", "b"].into_iter().cartesian_product(SELECTORS) {
        let rows = whole["items"].as_array().unwrap().iter();
        let expected = rows
            .filter(|row| {
                holds(row) && (namespace.is_empty() || row["metadata"]["namespace"] == namespace)
            })
            .map(|row| row["metadata"]["name"].as_str().unwrap())
            .collect_vec();
        let path = format!("{}?{query}", pending(namespace));
        let (mut paged, mut token) = (Vec::new(), Some(String::new()));
        while let Some(next) = token {
            let page = live.get(&format!("{path}&limit=37&continue={next}"));
            paged.extend(names(&page));
            token = page["metadata"]["continue"].as_str().map(Into::into);
        }
        assert_eq!(paged, expected, "{path}");
        for offset in [
            0,
            dice.usize(..=expected.len()),
            dice.usize(..=expected.len()),
        ] {
            let page = live.get(&format!("{path}&limit=5&offset={offset}"));
            let end = expected.len().min(offset + 5);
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
fn every_selector_gives_the_rows_that_pass_it_in_order() {
    let mut dice = Rng::with_seed(18);
    let mut live = cluster(&mut dice);
    check(&live, &mut dice);
    change(&mut live, &mut dice);
    check(&live, &mut dice);
}
