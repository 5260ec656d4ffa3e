//! What is worked out class by class, against the same worked out workload by workload.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use queuelens::admission::{Extent, PredictedOutcome, Predictions, Stalled};
use queuelens::explain::Explainer;
use serde_json::Value;

use crate::cohorts::{self, Tree};
use crate::model;
use crate::support::objects::*;

const COPIES: i64 = 12;

/// Recorded and generated clusters, in which each pending workload has many later twins.
fn clusters() -> impl Iterator<Item = (String, Explainer)> {
    let recorded = ["mixed", "preempting", "fair-sharing", "reasons-1"];
    let recorded = recorded.map(|name| (name.to_owned(), crate::recorded_objects(name)));
    let generated = (0..40).map(|seed| {
        let mut tree = Tree::new("team", seed);
        let mut objects = tree.objects.clone();
        objects.extend(cohorts::flavors());
        objects.push(kueue_config_map(&cohorts::configuration(seed % 2 == 1)));
        objects.extend((0..8).map(|_| tree.workload()));
        (format!("seed {seed}"), objects)
    });
    recorded
        .into_iter()
        .chain(generated)
        .map(|(name, objects)| {
            let twins = objects.iter().flat_map(twins).collect_vec();
            let writer = model::writer(objects.into_iter().chain(twins));
            (name, model::explainer(&writer))
        })
}

fn twins(object: &Value) -> impl Iterator<Item = Value> {
    let is_pending = object["kind"] == "Workload" && object["status"]["admission"].is_null();
    (0..COPIES * i64::from(is_pending)).map(move |copy| {
        let name = format!("{}-{copy}", object["metadata"]["name"].as_str().unwrap());
        // Some are of the same second, and then UIDs with one prefix decide.
        (object.clone().created(copy / 2 * 3))
            .with("/metadata/uid", format!("00000000-{}", uid(&name)))
            .with("/metadata/name", name)
    })
}

fn describe(outcome: &PredictedOutcome) -> String {
    let admission = outcome.admission.as_ref().map(|admission| {
        let victims = admission.victims.iter().map(|victim| victim.entry.serial);
        (&admission.flavors, &admission.counts, victims.collect_vec())
    });
    let stalled = outcome.stalled.as_ref().map(|stalled| match stalled {
        Stalled::Quota => "quota".to_owned(),
        Stalled::Claimed { kind, .. } => format!("{kind:?}"),
        Stalled::Behind(head, _) => format!("behind {}", head.serial),
        Stalled::Refused(denial) => denial.message.to_string(),
        Stalled::PodsReady => "pods".to_owned(),
    });
    format!("{admission:?} {stalled:?}")
}

#[test]
fn loading_on_demand_predicts_what_loading_everything_does() {
    let mut admitted_twins = 0;
    for (name, cluster) in clusters() {
        for (index, tree) in cluster.hierarchy.trees().iter().enumerate() {
            let both = [Extent::All, Extent::OnDemand]
                .map(|extent| Predictions::new(&cluster, index, extent));
            for queue in tree.queues() {
                for entry in cluster
                    .queues
                    .cluster_queue(tree.name(queue))
                    .line
                    .entries(0)
                {
                    let [all, on_demand] = both
                        .each_ref()
                        .map(|either| either.outcome(&cluster, queue, entry));
                    let key = entry.workload.meta.key();
                    assert_eq!(describe(&on_demand), describe(&all), "{name}: {key}");
                    admitted_twins +=
                        usize::from(all.admission.is_some() && key.name.ends_with("-2"));
                }
            }
        }
    }
    assert!(admitted_twins > 10, "{admitted_twins}");
}

#[test]
fn a_line_is_grouped_by_each_workloads_own_reason() {
    let (mut reasons, mut runs, mut workloads) = (BTreeSet::new(), 0, 0);
    for (name, cluster) in clusters() {
        for (queue, state) in &cluster.queues.cluster_queues {
            let mut expected = BTreeMap::<_, BTreeSet<_>>::new();
            for entry in state.line.entries(0) {
                let key = cluster.reason(entry).unwrap();
                expected.entry(key).or_default().insert(entry.serial);
            }
            let grouped = cluster.reasons_of_line(queue);
            let mut found = BTreeMap::new();
            for (key, group) in &grouped.groups {
                let parts = group.runs.iter().map(|(lane, ranks)| {
                    let run = cluster.queues.index.part_of_class(*lane, ranks.clone());
                    run.unwrap().entries().map(|entry| entry.serial)
                });
                let serials: BTreeSet<_> = parts.flatten().collect();
                assert_eq!(serials.len(), group.len, "{name}: {queue}");
                found.insert(*key, serials);
                reasons.insert(key.reason);
                (runs, workloads) = (runs + group.runs.len(), workloads + group.len);
            }
            assert_eq!(found, expected, "{name}: {queue}");
            let entries = state.line.entries(0);
            let oldest = entries
                .filter_map(|entry| entry.workload.meta.created)
                .min();
            assert_eq!(grouped.oldest, oldest, "{name}: {queue}");
        }
    }
    assert!(reasons.len() >= 7, "{reasons:?}");
    assert!(runs * 5 < workloads, "{runs} runs of {workloads}");
}
