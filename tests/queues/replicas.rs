//! Lists and watches that go from one replica to another.

use std::collections::BTreeMap;

use queuelens::model::Change;
use serde_json::{Value, json};

use crate::{
    live::{Live, decode, deletion, job, pending, two_teams},
    support::{Http, Watch, eventually, eventually_eq, informer::Informer, objects::*},
    watches::{told, version},
};

fn replicas(objects: impl IntoIterator<Item = Value>) -> [Live; 2] {
    let objects: Vec<_> = objects.into_iter().collect();
    [(); 2].map(|()| Live::with(objects.clone(), []))
}

fn apply(object: &Value) -> Change {
    Change::Apply(decode(object))
}

fn change_all(replicas: &mut [Live; 2], changes: &[Change]) {
    for replica in replicas {
        replica.change(changes.to_vec());
    }
}

fn watch_from(http: &Http, path: &str, object: &Value) -> Watch {
    http.watch(&format!(
        "{path}&watch=1&resourceVersion={}",
        version(object)
    ))
}

/// ClusterQueue `gpus` under admission fair sharing, with a LocalQueue in `a` for each usage.
pub fn fair_queues(usages: &[u32]) -> Vec<Value> {
    let configuration = json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "admissionFairSharing": {"usageHalfLifeTime": "168h", "usageSamplingInterval": "5m"},
    });
    let scope = json!({"admissionMode": "UsageBasedAdmissionFairSharing"});
    let queue = cluster_queue("gpus", 0).with("/spec/admissionScope", scope);
    let mut objects = vec![
        namespace("a"),
        flavor(FLAVOR),
        kueue_config_map(&configuration),
        queue,
    ];
    objects.extend(
        usages
            .iter()
            .enumerate()
            .map(|(lane, usage)| lane_with(lane, *usage)),
    );
    objects
}

fn lane_with(lane: usize, usage: u32) -> Value {
    let status = json!({"consumedResources": {GPU: usage.to_string()}, "lastUpdate": time(0)});
    local_queue("a", &format!("lane-{lane}"), "gpus")
        .with("/status/fairSharing/admissionFairSharingStatus", status)
}

fn job_in(lane: usize, number: usize) -> Value {
    job("a", &format!("job-{number}"), number as i64)
        .with("/spec/queueName", format!("lane-{lane}"))
}

/// Reads each page from the other replica, after `between` has changed both.
fn page_through(
    replicas: &mut [Live; 2],
    path: &str,
    mut between: impl FnMut() -> Vec<Change>,
) -> Vec<String> {
    let (mut seen, mut token) = (Vec::new(), String::new());
    for turn in 0.. {
        let page = replicas[turn % 2].get(&format!("{path}&continue={token}"));
        seen.extend(names(&page));
        match page["metadata"]["continue"].as_str() {
            Some(next) => token = next.into(),
            None => break,
        }
        assert!(token.len() < 5000, "{token}");
        let changes = between();
        if !changes.is_empty() {
            change_all(replicas, &changes);
        }
    }
    seen
}

#[test]
fn under_fair_sharing_every_row_comes_once_however_the_usages_move() {
    let mut random = fastrand::Rng::with_seed(1);
    let jobs = (0..60).map(|number| job_in(number % 7, number));
    let mut replicas = replicas(fair_queues(&[3, 0, 0, 5, 3, 9, 1]).into_iter().chain(jobs));
    for path in [pending(""), pending("a")] {
        let mut whole = names(&replicas[0].get(&path));
        let paged = format!("{path}?limit=7");
        assert_eq!(page_through(&mut replicas, &paged, Vec::new), whole);
        let mut seen = page_through(&mut replicas, &paged, || {
            (0..3)
                .map(|_| apply(&lane_with(random.usize(..7), random.u32(..5))))
                .collect()
        });
        seen.sort();
        whole.sort();
        assert_eq!(seen, whole);
    }
}

#[test]
fn more_local_queues_than_a_token_names_may_all_decay() {
    let mut usages: Vec<u32> = (0..1200_u32)
        .map(|lane| lane.saturating_sub(400) << 8)
        .collect();
    let jobs = (0..1200).map(|number| job_in(number, number));
    let mut replicas = replicas(fair_queues(&usages).into_iter().chain(jobs));
    let whole = names(&replicas[0].get(&pending("")));
    let seen = page_through(&mut replicas, &format!("{}?limit=300", pending("")), || {
        usages.iter_mut().for_each(|usage| *usage /= 2);
        let lanes = usages.iter().enumerate();
        lanes
            .map(|(lane, usage)| apply(&lane_with(lane, *usage)))
            .collect()
    });
    assert_eq!(seen, whole);
}

#[test]
fn a_watch_on_another_replica_is_told_nothing_twice() {
    let replicas = replicas(two_teams(0).into_iter().chain([job("a", "x", 1)]));
    let path = format!("{}?timeoutSeconds=1", pending("a"));
    let watch = watch_from(&replicas[1].http, &path, &replicas[0].get(&path));
    eventually("the watch to end", || watch.has_ended());
    assert_eq!(told(&watch), [""; 0]);
}

#[test]
fn a_resumed_watch_learns_what_a_change_of_flavor_did() {
    let mut replicas = replicas(two_teams(8).into_iter().chain([job("a", "x", 1)]));
    let all = format!("{}?", pending("a"));
    let fitting = format!("{all}fieldSelector=status.reason!=NoMatchingFlavor");
    let lists = [&all, &fitting].map(|path| (path, replicas[0].get(path)));
    let taint = json!([{"key": "reserved", "effect": "NoSchedule"}]);
    change_all(
        &mut replicas,
        &[apply(&flavor(FLAVOR).with("/spec/nodeTaints", taint))],
    );
    let [all, fitting] = lists.map(|(path, list)| watch_from(&replicas[1].http, path, &list));
    eventually_eq("the new reason", ["MODIFIED x"], || told(&all));
    assert_eq!(
        all.events()[0]["object"]["status"]["reason"],
        "NoMatchingFlavor"
    );
    eventually_eq("it to leave", ["DELETED x"], || told(&fitting));
}

#[test]
fn a_replica_that_is_behind_catches_up_before_it_resumes() {
    let [mut ahead, mut behind] = replicas(two_teams(0));
    let path = format!("{}?", pending("a"));
    ahead.apply(&job("a", "brief", 1));
    let watch = watch_from(&behind.http, &path, &ahead.get(&path));
    behind.change([
        apply(&job("a", "brief", 1)),
        deletion(&job("a", "brief", 1)),
    ]);
    eventually_eq("the deletion", ["DELETED brief"], || told(&watch));
}

#[test]
fn rows_from_a_replica_that_was_behind_or_ahead_are_removed() {
    let base = two_teams(0)
        .into_iter()
        .chain([job("a", "x", 1), job("a", "old", 2)]);
    let (old, new) = (job("a", "old", 2), job("a", "new", 3));
    let [mut one, mut other] = replicas(base.chain([job("a", "y", 4)]));
    let path = format!("{}?", pending("a"));
    one.delete(&old);
    other.apply(&new);
    let first = one.get(&format!("{path}limit=1"));
    let token = first["metadata"]["continue"].as_str().unwrap();
    let rest = other.get(&format!("{path}continue={token}"));
    assert_eq!(names(&rest), ["old", "new", "y"]);
    assert_eq!(version(&rest), version(&first));

    let watch = watch_from(&one.http, &path, &first);
    eventually("the first events", || told(&watch).len() == 3);
    one.change([apply(&new), deletion(&new)]);
    let expected = ["DELETED old", "MODIFIED x", "MODIFIED y", "DELETED new"];
    eventually_eq("both removals", expected, || told(&watch));
}

#[test]
fn a_version_from_before_the_journal_is_expired_only_if_something_was_missed() {
    let objects = || two_teams(0).into_iter().chain([job("a", "x", 1)]);
    let before = Live::with(objects().collect(), [workload("b", "gone", "typo")]);
    let [ours, theirs] = ["a", "b"].map(|namespace| format!("{}?", pending(namespace)));
    let [our_list, their_list] = [&ours, &theirs].map(|path| before.get(path));

    let mut restarted = Live::with(objects().collect(), []);
    let missed = watch_from(&restarted.http, &theirs, &their_list);
    eventually_eq("the refusal", ["ERROR"], || told(&missed));
    assert_eq!(missed.events()[0]["object"]["code"], 410);

    let timed = format!("{ours}timeoutSeconds=2&allowWatchBookmarks=1");
    let quiet = watch_from(&restarted.http, &timed, &our_list);
    eventually_eq("a bookmark", ["BOOKMARK"], || told(&quiet));
    let resumed = watch_from(&restarted.http, &ours, &quiet.events()[0]["object"]);
    restarted.delete(&job("a", "x", 1));
    eventually_eq("the deletion", ["DELETED x"], || told(&resumed));
}

#[test]
fn informers_that_go_from_replica_to_replica_end_equal_to_a_list() {
    let mut random = fastrand::Rng::with_seed(1);
    let any_job = |random: &mut fastrand::Rng| {
        let number = random.i64(0..200);
        let workload = job(
            ["a", "b"][number as usize % 2],
            &format!("job-{number}"),
            number,
        )
        .with("/metadata/uid", uid((number, random.u8(..2))))
        .priority(random.i32(0..3))
        .gpus(random.u32(1..12))
        .label("team", ["x", "y"][random.usize(..2)]);
        match random.u8(..8) {
            0 => workload.admitted("gpus", 1),
            _ => workload,
        }
    };
    let jobs: Vec<_> = (0..300).map(|_| any_job(&mut random)).collect();
    let mut replicas = replicas(two_teams(8).into_iter().chain(jobs));
    let selectors = [
        "",
        "labelSelector=team=x",
        "fieldSelector=status.reason=ExceedsMaxQuota",
        "fieldSelector=status.clusterQueueName=gpus",
        "fieldSelector=metadata.name=job-8",
    ];
    let mut paths = selectors
        .map(|selector| format!("{}?{selector}", pending("")))
        .to_vec();
    paths.push(format!("{}?", pending("a")));
    paths.push(format!("/apis/{LENS}/localqueuesummaries?"));
    paths.push(format!("/apis/{LENS}/clusterqueuesummaries?"));
    let servers = replicas.each_ref().map(|replica| replica.http.clone());
    let mut informers = Vec::new();
    for round in 0..12 {
        if round < 2 {
            let limit = [0, 20][round];
            informers.extend(
                paths
                    .iter()
                    .map(|path| Informer::start(&servers, path, limit)),
            );
        }
        let mut changes: Vec<_> = (0..25)
            .map(|_| match (any_job(&mut random), random.u8(..4)) {
                (workload, 0) => deletion(&workload),
                (workload, _) => apply(&workload),
            })
            .collect();
        changes.push(match round {
            4 => deletion(&local_queue("b", "main", "gpus")),
            8 => apply(&local_queue("b", "main", "elsewhere")),
            _ => apply(&cluster_queue("gpus", random.u32(3..10))),
        });
        change_all(&mut replicas, &changes);
        for informer in &mut informers {
            if random.bool() {
                informer.reconnect();
            }
        }
    }
    for informer in &mut informers {
        let expected: BTreeMap<_, _> = informer.fresh_list();
        eventually(&informer.path.clone(), || informer.objects() == expected);
    }
}
