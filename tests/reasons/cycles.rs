//! Runs of the scheduler's model, without a server.

use std::collections::BTreeSet;

use queuelens::admission::{AdmittedState, CycleEvent, Ledger, Precision, Scheduler, Usage};

use crate::cohorts::{self, Tree};
use crate::model;
use crate::support::objects::*;

const WORKLOADS: usize = 24;
/// Enough for every workload to try each of its flavors.
const CYCLES: usize = 100;

fn scheduler(tree: &mut Tree, fair_sharing: bool) -> Scheduler {
    let mut objects = tree.objects.clone();
    objects.extend(cohorts::flavors());
    objects.push(kueue_config_map(&cohorts::configuration(fair_sharing)));
    objects.extend((0..WORKLOADS).map(|_| tree.workload()));
    let cluster = model::explainer(&model::writer(objects));
    Scheduler::load(&cluster, 0, Precision::EXACT, |_| {})
}

/// Every spell of holding quota so far.
fn spells(scheduler: &Scheduler) -> Vec<(u32, AdmittedState, &Usage)> {
    let all = scheduler.admitted().iter();
    all.map(|(_, holder)| (holder.workload.id, holder.state, &*holder.usage))
        .collect()
}

/// Kueue counts on the quota of those that it has evicted, so they are left out.
fn assert_within_quota(scheduler: &Scheduler, seed: u64) {
    let tree = scheduler.ledger().tree();
    let (mut running, mut held) = (Ledger::idle(tree), Ledger::idle(tree));
    for (_, state, usage) in spells(scheduler) {
        if state == AdmittedState::Running {
            assert!(running.fits(usage), "seed {seed}");
            running.add(usage);
        }
        if state != AdmittedState::Released {
            held.add(usage);
        }
    }
    let nodes = tree.queues().chain(tree.cohorts());
    for account in nodes.flat_map(|node| tree.accounts_of(node)) {
        let used = scheduler.ledger().used(account);
        assert_eq!(used, held.used(account), "seed {seed}");
    }
}

#[test]
fn a_run_ends_as_single_cycles_do_and_within_quota() {
    let (mut admissions, mut reasons) = (0, BTreeSet::new());
    for seed in 0..80 {
        let mut tree = Tree::new("team", seed);
        let mut slow = scheduler(&mut tree, seed % 2 == 1);
        for _ in 0..10 {
            let mut quick = slow.clone();
            quick.run(&mut |_, event| match event {
                CycleEvent::Admitted { .. } => admissions += 1,
                CycleEvent::Preempting { targets, .. } => {
                    reasons.extend(targets.iter().map(|target| format!("{:?}", target.reason)));
                }
                CycleEvent::Skipped { .. } => {}
            });
            for _ in 0..CYCLES {
                slow.step(&mut |_, _| {});
            }
            assert_eq!(spells(&quick), spells(&slow), "seed {seed}");
            assert_within_quota(&quick, seed);

            let holders = slow.admitted().iter();
            let running = holders.filter(|(_, holder)| holder.state == AdmittedState::Running);
            let running: Vec<_> = running.map(|(id, _)| id).collect();
            if let Some(&victim) = slow.evicted().first() {
                slow.requeue_victim(victim);
            } else if let Some(finished) = tree.dice.choice(running) {
                slow.release(finished);
            }
            if tree.dice.u32(..4) > 0 {
                slow.requeue_inadmissible();
            }
        }
    }
    assert!(admissions > 500, "{admissions}");
    assert_eq!(reasons.len(), 4, "{reasons:?}");
}

#[test]
fn an_evicted_workload_returns_at_once_only_if_it_was_preempted_or_lost_a_node() {
    for (reason, returns) in [
        ("Preempted", true),
        ("NodeFailures", true),
        ("PodsReadyTimeout", false),
    ] {
        let job = workload("a", "job", "main").admitted("gpus", 1);
        let writer = model::writer([
            namespace("a"),
            flavor(FLAVOR),
            cluster_queue("gpus", 1),
            local_queue("a", "main", "gpus"),
            job.condition("Evicted", true, reason, 2),
        ]);
        let mut scheduler =
            Scheduler::load(&model::explainer(&writer), 0, Precision::EXACT, |_| {});
        scheduler.requeue_victim(scheduler.evicted()[0]);
        scheduler.run(&mut |_, _| {});
        assert_eq!(
            spells(&scheduler).len(),
            1 + usize::from(returns),
            "{reason}"
        );
    }
}
