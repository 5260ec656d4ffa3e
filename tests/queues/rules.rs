//! The rules of membership and order that depend on settings, or on what happened when.

use jiff::{SignedDuration, Timestamp};
use queuelens::{
    model::Change,
    queue::{Manager, Overrides},
};
use serde_json::{Value, json};

use crate::{
    live::{Live, decode, job, listing, two_teams},
    support::objects::*,
};

fn preempting(workload: Value, since: i64) -> Value {
    workload.condition(
        "QuotaReserved",
        false,
        "WaitingForPreemptedWorkloads",
        since,
    )
}

#[test]
fn a_preemptor_keeps_the_head_until_it_leaves_or_is_replaced() {
    let (low, mid) = (job("a", "low", 1), job("a", "mid", 2).priority(5));
    let mut live = Live::with(
        two_teams(0),
        [low.clone(), mid.clone(), job("a", "high", 3).priority(9)],
    );
    live.apply(&preempting(low.clone(), 5));
    assert_eq!(live.order(), ["low", "high", "mid"]);
    live.apply(&low);
    assert_eq!(
        live.order(),
        ["low", "high", "mid"],
        "being parked does not unstick it"
    );
    live.apply(&preempting(mid.clone(), 4));
    assert_eq!(live.order(), ["mid", "high", "low"]);
    live.apply(&mid.clone().admitted("gpus", 6));
    live.apply(&mid);
    assert_eq!(live.order(), ["high", "mid", "low"]);
}

#[test]
fn a_strict_queue_has_no_sticky_head() {
    let strict = cluster_queue("gpus", 0).with("/spec/queueingStrategy", "StrictFIFO");
    let jobs = [
        preempting(job("a", "low", 1), 5),
        job("a", "high", 2).priority(9),
    ];
    let live = Live::with(two_teams(0), [strict].into_iter().chain(jobs));
    assert_eq!(live.order(), ["high", "low"]);
}

#[test]
fn an_eviction_that_starts_a_backoff_hides_it_until_the_next_write_or_the_retry() {
    let now: Timestamp = time(100).parse().unwrap();
    let running = job("a", "x", 1).admitted("gpus", 2);
    let evicted = Change::Apply(decode(
        &job("a", "x", 1).with("/status/requeueState/requeueAt", time(160)),
    ));
    let evict = || {
        let mut manager = Manager::new(Overrides::default());
        for change in listing(two_teams(8).into_iter().chain([running.clone()]))
            .into_iter()
            .chain([evicted.clone()])
        {
            manager.apply(change, now);
        }
        manager
    };
    let listed = |manager: &Manager| manager.snapshot().cluster_queue("gpus").line.len();

    let mut manager = evict();
    assert_eq!(listed(&manager), 0);
    assert!(manager.apply(evicted.clone(), now));
    assert_eq!((listed(&manager), manager.next_requeue()), (1, None));
    assert!(
        !manager.apply(evicted.clone(), now),
        "a rewrite that changes nothing is free"
    );

    let mut manager = evict();
    assert!(!manager.requeue(now + SignedDuration::from_secs(59)));
    assert!(manager.requeue(now + SignedDuration::from_secs(60)));
    assert_eq!(listed(&manager), 1);
}

#[test]
fn settings_choose_the_timestamp_of_an_evicted_workload() {
    let timed_out = job("a", "timed-out", 1).condition("Evicted", true, "PodsReadyTimeout", 8);
    let reclaimed =
        job("a", "reclaimed", 2).condition("Preempted", true, "InCohortReclaimWhileBorrowing", 5);
    let mut live = Live::with(two_teams(0), [timed_out, reclaimed, job("a", "fresh", 5)]);
    assert_eq!(live.order(), ["reclaimed", "fresh", "timed-out"]);
    live.apply(&kueue_config_map(&json!({
        "waitForPodsReady": {"requeuingStrategy": {"timestamp": "Creation"}},
        "featureGates": {"PrioritySortingWithinCohort": false},
    })));
    assert_eq!(live.order(), ["timed-out", "fresh", "reclaimed"]);
}

#[test]
fn gates_come_from_the_deployments_flag() {
    let boosted = job("a", "boosted", 2).annotation("kueue.x-k8s.io/priority-boost", "7");
    let mut live = Live::with(two_teams(0), [job("a", "old", 1), boosted]);
    assert_eq!(live.order(), ["old", "boosted"]);
    let manager =
        json!([{"name": "manager", "args": ["--feature-gates", "Other=false,PriorityBoost=true"]}]);
    let deployment =
        object("apps/v1", "Deployment", "kueue-controller-manager").in_namespace("kueue-system");
    live.apply(&deployment.with("/spec/template/spec/containers", manager));
    assert_eq!(live.order(), ["boosted", "old"]);
    assert_eq!(
        live.get(&cluster_queue_page("gpus"))["items"][0]["priority"],
        0
    );
}

#[test]
fn devices_that_kueue_cannot_count_keep_a_workload_out() {
    let claiming = |name, claim| {
        job("a", name, 1).with("/spec/podSets/0/template/spec/resourceClaims", [claim])
    };
    let template = json!({"name": "gpu", "resourceClaimTemplateName": "one"});
    let jobs = [
        claiming("by-template", template.clone()),
        claiming(
            "by-name",
            json!({"name": "gpu", "resourceClaimName": "mine"}),
        ),
        claiming("unresolved", template).condition("Requeued", false, "Inadmissible", 2),
    ];
    let mut live = Live::with(two_teams(0), jobs);
    assert_eq!(live.order(), ["by-template"]);
    assert_eq!(live.status("a", "by-name")["reason"], "Misconfigured");
    live.apply(&kueue_config_map(
        &json!({"featureGates": {"KueueDRAIntegration": false}}),
    ));
    assert!(live.order().is_empty());
}

#[test]
fn concurrent_admission_lists_variants_in_place_of_their_parent() {
    let variant = job("a", "variant", 2).owned_by(KUEUE, "Workload", "parent");
    let settings = kueue_config_map(&json!({"featureGates": {"ConcurrentAdmission": true}}));
    let mut live = Live::with(two_teams(0), [settings, job("a", "parent", 1), variant]);
    assert_eq!(live.order(), ["parent", "variant"]);
    live.apply(&cluster_queue("gpus", 0).with("/spec/concurrentAdmissionPolicy", json!({})));
    assert_eq!(live.order(), ["variant"]);
}
