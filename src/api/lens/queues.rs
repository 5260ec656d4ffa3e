//! `localqueuesummaries` and `clusterqueuesummaries`.

use std::{ops::Bound, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    ClusterQueueSummary, LocalQueueSummary,
    collection::{Collection, Items, Reader, differing, namespaced_by_key, namespaced_changes},
    filter::{Filter, holds},
    workloads::CLUSTER_QUEUE,
};
use crate::{
    apiserver::{catalog::Scope, table::Column},
    explain::{
        Detail,
        report::{Backlog, ClusterQueueStatus, FlavorQuota, LocalQueueStatus},
        words,
    },
    model::{ClusterQueue, Key, LocalQueue, Meta, Name},
    store::{Journal, View},
};

const PENDING: Column = Column::integer("Pending", "How many workloads are queued.");
const RESERVING: Column = Column::integer("Reserving", "How many workloads hold quota.");
const DEMAND: Column = Column::text(
    "Demand",
    "The queued workloads' GPUs, or else their main request.",
);
const OLDEST: Column = Column::text("Oldest", "The age of the oldest queued workload.");
const ACTIVE: Column = Column::text("Active", "Whether the queue can admit workloads.");
const REASONS: Column = Column::text("Reasons", "The waiting workloads, counted by reason.").wide();

/// The cells of the six columns above, in that order.
fn backlog_cells(backlog: &Backlog, now: Timestamp) -> [Value; 6] {
    let reasons = backlog
        .reasons
        .iter()
        .sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
    [
        json!(backlog.pending_workloads),
        json!(backlog.reserving_workloads),
        json!(words::headline(&backlog.demand.0)),
        json!(
            backlog
                .oldest_pending_since
                .map(|since| words::age(Some(since), now))
        ),
        json!(backlog.active.to_string()),
        json!(
            reasons
                .map(|(reason, count)| format!("{reason}={count}"))
                .join(",")
        ),
    ]
}

pub struct LocalQueues;

impl Collection for LocalQueues {
    const KIND: &str = "LocalQueueSummary";
    const PLURAL: &str = "localqueuesummaries";
    const SCOPE: Scope = Scope::Namespaced;
    const COLUMNS: &[Column] = &[
        Column::NAME,
        Column::text("ClusterQueue", "The ClusterQueue that it feeds."),
        PENDING,
        RESERVING,
        DEMAND,
        OLDEST,
        ACTIVE,
        REASONS,
    ];
    const FIELDS: &[&str] = &[CLUSTER_QUEUE];

    type Item = LocalQueue;
    type Status = LocalQueueStatus;
    type Id = (Key, Box<str>);
    type Cursor = Key;

    fn journal(view: &View) -> &Journal<LocalQueue> {
        &view.state.journals.local_queues
    }

    fn meta(queue: &LocalQueue) -> &Meta {
        &queue.meta
    }

    fn id(queue: &LocalQueue) -> Self::Id {
        (queue.meta.key(), queue.meta.uid.clone())
    }

    fn get<'a>(view: &'a View, namespace: &str, name: &str) -> Option<&'a Arc<LocalQueue>> {
        view.queues.namespace(namespace).local_queues.get(name)
    }

    fn by_key<'a>(
        view: &'a View,
        namespace: Option<&Name>,
        after: Option<&Key>,
    ) -> Items<'a, Self> {
        namespaced_by_key(view, |namespace| &namespace.local_queues, namespace, after)
    }

    fn changed(old: &View, new: &View, namespace: Option<&Name>) -> Vec<Key> {
        namespaced_changes(old, new, |namespace| &namespace.local_queues, namespace)
    }

    fn matcher<'a>(_: &'a View, filter: &'a Filter<Self>) -> impl FnMut(&Arc<LocalQueue>) -> bool {
        |queue| {
            filter
                .fields
                .iter()
                .all(|term| holds(term, &queue.spec.cluster_queue))
        }
    }

    fn status(view: &View, queue: &Arc<LocalQueue>, _: Detail, _: Reader) -> Option<Self::Status> {
        Some(view.local_queue_status(queue))
    }

    fn cells(object: &LocalQueueSummary, now: Timestamp) -> Vec<Value> {
        let own = [
            json!(object.metadata.name),
            json!(object.status.cluster_queue_name),
        ];
        own.into_iter()
            .chain(backlog_cells(&object.status.backlog, now))
            .collect()
    }
}

pub struct ClusterQueues;

impl Collection for ClusterQueues {
    const KIND: &str = "ClusterQueueSummary";
    const PLURAL: &str = "clusterqueuesummaries";
    const SCOPE: Scope = Scope::Cluster;
    const COLUMNS: &[Column] = &[
        Column::NAME,
        Column::text("Cohort", "The cohort that it borrows from and lends to."),
        Column::text(
            "Used",
            "Reserved and nominal quota of GPUs, or else of its first resource.",
        ),
        PENDING,
        RESERVING,
        DEMAND,
        OLDEST,
        ACTIVE,
        REASONS,
        Column::text("Strategy", "StrictFIFO or BestEffortFIFO.").wide(),
    ];
    const FIELDS: &[&str] = &["status.cohortName"];

    type Item = ClusterQueue;
    type Status = ClusterQueueStatus;
    type Id = (Name, Box<str>);
    type Cursor = Key;

    fn journal(view: &View) -> &Journal<ClusterQueue> {
        &view.state.journals.cluster_queues
    }

    fn meta(queue: &ClusterQueue) -> &Meta {
        &queue.meta
    }

    fn id(queue: &ClusterQueue) -> Self::Id {
        (queue.meta.name.clone(), queue.meta.uid.clone())
    }

    fn get<'a>(view: &'a View, _: &str, name: &str) -> Option<&'a Arc<ClusterQueue>> {
        view.queues.cluster_queue(name).object.as_ref()
    }

    fn by_key<'a>(view: &'a View, _: Option<&Name>, after: Option<&Key>) -> Items<'a, Self> {
        let start = after.map_or(Bound::Unbounded, |key| Bound::Excluded(key.name.clone()));
        let states = view
            .queues
            .cluster_queues
            .range::<_, Name>((start, Bound::Unbounded));
        Box::new(states.filter_map(|(_, state)| state.object.as_ref()))
    }

    fn changed(old: &View, new: &View, _: Option<&Name>) -> Vec<Key> {
        differing(&old.queues.cluster_queues, &new.queues.cluster_queues)
            .filter(|name| Self::get(old, "", name) != Self::get(new, "", name))
            .map(Key::cluster_scoped)
            .collect()
    }

    fn matcher<'a>(
        _: &'a View,
        filter: &'a Filter<Self>,
    ) -> impl FnMut(&Arc<ClusterQueue>) -> bool {
        |queue| {
            filter
                .fields
                .iter()
                .all(|term| holds(term, &queue.spec.cohort_name))
        }
    }

    fn status(
        view: &View,
        queue: &Arc<ClusterQueue>,
        _: Detail,
        reader: Reader,
    ) -> Option<Self::Status> {
        Some(view.cluster_queue_status(queue, reader.sees_all_names))
    }

    fn cells(
        ClusterQueueSummary {
            metadata, status, ..
        }: &ClusterQueueSummary,
        now: Timestamp,
    ) -> Vec<Value> {
        let own = [
            json!(metadata.name),
            json!(status.cohort_name),
            json!(used(&status.flavors)),
        ];
        let strategy = json!(status.queueing_strategy);
        own.into_iter()
            .chain(backlog_cells(&status.backlog, now))
            .chain([strategy])
            .collect()
    }
}

/// `20/24 nvidia.com/gpu`, summed over flavors.
pub(super) fn used(flavors: &[FlavorQuota]) -> Option<String> {
    use crate::model::{Amount, Quantity};

    let quotas = || flavors.iter().flat_map(|flavor| &flavor.resources);
    let name = &quotas()
        .min_by_key(|quota| words::prominence(&quota.name))?
        .name;
    let amount = |text: &String| {
        text.parse()
            .map_or(0, |quantity: Quantity| quantity.amount_of(name))
    };
    let (reserved, nominal) =
        quotas()
            .filter(|quota| quota.name == *name)
            .fold((0, 0), |sum, quota| {
                (
                    amount(&quota.reserved).saturating_add(sum.0),
                    amount(&quota.nominal).saturating_add(sum.1),
                )
            });
    Some(format!(
        "{}/{} {name}",
        Amount(name, reserved),
        Amount(name, nominal)
    ))
}
