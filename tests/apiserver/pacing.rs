//! How watchers share their twentieth of a core.

use std::time::Duration;

use queuelens::apiserver::watch::Pacer;
use tokio::time::Instant;

/// The pause that `minutes` of work cost a client, to the nearest ten minutes. Nothing sleeps, so
/// figures this large make the test's own speed irrelevant.
fn pause(pacer: &Pacer, client: &str, minutes: u64) -> u64 {
    let resume = pacer.charge(client, Duration::from_mins(minutes));
    ((resume - Instant::now()).as_secs() + 300) / 600 * 10
}

#[test]
fn a_little_work_costs_no_pause() {
    let resume = Pacer::default().charge("alice", Duration::from_millis(100));
    assert!(resume <= Instant::now());
}

#[test]
fn clients_share_the_budget_and_wait_only_for_their_own_work() {
    let pacer = Pacer::default();
    assert_eq!(pause(&pacer, "alice", 10), 200);
    assert_eq!(pause(&pacer, "alice", 10), 400);
    assert_eq!(pause(&pacer, "bob", 1), 40);
    assert_eq!(pause(&pacer, "carol", 1), 60);
}
