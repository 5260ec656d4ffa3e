//! `pendingworkloads`: every Workload that has not started.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    PendingWorkload,
    collection::{Collection, Items, Reader, namespaced_by_key, namespaced_changes},
    filter::{Filter, holds},
};
use crate::{
    apiserver::{catalog::Scope, table::Column},
    explain::{Detail, report::PendingWorkloadStatus, words},
    model::{Key, Meta, Name},
    queue::{Entry, LaneId, Line, NamespaceState},
    store::View,
};

pub const CLUSTER_QUEUE: &str = "status.clusterQueueName";
const LOCAL_QUEUE: &str = "status.localQueueName";
const REASON: &str = "status.reason";
const OWNER_KIND: &str = "status.owner.kind";
const OWNER_NAME: &str = "status.owner.name";

pub struct Workloads;

impl Collection for Workloads {
    const KIND: &str = "PendingWorkload";
    const PLURAL: &str = "pendingworkloads";
    const SCOPE: Scope = Scope::Namespaced;
    const COLUMNS: &[Column] = &[
        Column::NAME,
        Column::text("LocalQueue", "The LocalQueue that it names."),
        Column::text(
            "ClusterQueue",
            "The ClusterQueue that it waits in or is meant for.",
        ),
        Column::integer("Position", "How many are ahead of it in its ClusterQueue."),
        Column::text("Reason", "The first thing that stands in its way."),
        Column::text("Start", "The median of its forecast wait."),
        Column::text("Age", "The time since it was created."),
        Column::integer(
            "Local-Position",
            "How many are ahead of it in its LocalQueue.",
        )
        .wide(),
        Column::integer("Priority", "Its priority, without any boost.").wide(),
        Column::text("Owner", "The job that it stands for.").wide(),
        Column::text("Size", "Its GPUs, or else its main request.").wide(),
        Column::text("Message", "The reason as a sentence.").wide(),
    ];
    const FIELDS: &[&str] = &[CLUSTER_QUEUE, LOCAL_QUEUE, REASON, OWNER_KIND, OWNER_NAME];
    const IS_COSTLY: bool = false;

    type Item = Entry;
    type Status = PendingWorkloadStatus;
    type Id = u32;

    fn meta(entry: &Entry) -> &Meta {
        &entry.workload.meta
    }

    fn id(entry: &Entry) -> u32 {
        entry.serial
    }

    fn get<'a>(view: &'a View, namespace: &str, name: &str) -> Option<&'a Arc<Entry>> {
        view.queues.workload(namespace, name)
    }

    fn by_key<'a>(
        view: &'a View,
        namespace: Option<&Name>,
        after: Option<&Key>,
    ) -> Items<'a, Self> {
        namespaced_by_key(view, |namespace| &namespace.workloads, namespace, after)
    }

    fn changed(old: &View, new: &View, namespace: Option<&Name>) -> Vec<Key> {
        namespaced_changes(old, new, |namespace| &namespace.workloads, namespace)
    }

    /// Each ClusterQueue's line in turn, then the workloads that are in none.
    fn candidates<'a>(view: &'a View, filter: &Filter<Self>, mut from: usize) -> Items<'a, Self> {
        if let Some(name) = &filter.name {
            let named = namespaces(view, filter).filter_map(|it| it.workloads.get(name));
            let place = |entry: &&'a Arc<Entry>| {
                let queue = entry.lane().map(|lane| &lane.cluster_queue);
                let position =
                    queue.and_then(|it| view.queues.cluster_queue(it).line.position(entry));
                (
                    queue.is_none(),
                    queue,
                    position.map(|it| it.in_cluster_queue),
                )
            };
            return Box::new(named.sorted_by_cached_key(place).skip(from));
        }
        let mut queued = Vec::new();
        for stretch in stretches(view, filter) {
            let length = stretch.len();
            if from < length {
                queued.push((stretch, from));
            }
            from = from.saturating_sub(length);
        }
        let queued = queued
            .into_iter()
            .flat_map(|(stretch, from)| stretch.entries(from));
        let unqueued = namespaces(view, filter).flat_map(|namespace| namespace.unqueued.values());
        Box::new(queued.chain(unqueued.skip(from)))
    }

    fn certain(view: &View, filter: &Filter<Self>) -> usize {
        let is_narrowed = |term: &crate::apiserver::FieldRequirement| {
            matches!(&*term.field, CLUSTER_QUEUE | LOCAL_QUEUE)
                && term.equal
                && filter.pinned(&term.field) == Some(&term.value)
        };
        if filter.takes_any_metadata() && filter.fields.iter().all(is_narrowed) {
            stretches(view, filter).iter().map(Stretch::len).sum()
        } else {
            0
        }
    }

    fn matcher<'a>(view: &'a View, filter: &'a Filter<Self>) -> impl FnMut(&Arc<Entry>) -> bool {
        let mut reasons = view.reasons();
        let terms = |by_reason| {
            filter
                .fields
                .iter()
                .filter(move |it| (it.field == REASON) == by_reason)
        };
        let by_reason = terms(true).next().is_some();
        move |entry| {
            let owner = entry.workload.owner();
            let value = |field: &str| match field {
                CLUSTER_QUEUE => view.cluster_queue_of(entry),
                LOCAL_QUEUE => Some(&entry.workload.queue),
                OWNER_KIND => owner.map(|owner| &owner.kind),
                _ => owner.map(|owner| &owner.name),
            };
            if !terms(false).all(|term| holds(term, value(&term.field).map_or("", Name::as_str))) {
                return false;
            }
            // A queued workload always has a reason, so it need not be found unless it is asked for.
            (entry.lane().is_some() && !by_reason)
                || reasons
                    .of(entry)
                    .is_some_and(|reason| terms(true).all(|term| holds(term, &reason.to_string())))
        }
    }

    fn status(
        view: &View,
        entry: &Arc<Entry>,
        detail: Detail,
        reader: Reader,
    ) -> Option<Self::Status> {
        match detail {
            Detail::Full if reader.sees_all_names => view.status(entry, Detail::FullWithNames),
            _ => view.status(entry, detail),
        }
    }

    fn cells(
        PendingWorkload {
            metadata, status, ..
        }: &PendingWorkload,
        now: Timestamp,
    ) -> Vec<Value> {
        let start = status
            .forecast
            .as_ref()
            .map(|forecast| words::wait(forecast.median_start, now));
        vec![
            json!(metadata.name),
            json!(status.local_queue_name),
            json!(status.cluster_queue_name),
            json!(status.position_in_cluster_queue),
            json!(status.reason),
            json!(start),
            json!(words::age(metadata.creation_timestamp, now)),
            json!(status.position_in_local_queue),
            json!(status.priority),
            json!(status.owner.as_ref().map(ToString::to_string)),
            json!(words::headline(&status.requests.0)),
            json!(status.message),
        ]
    }
}

/// The part of one line that a filter reaches.
struct Stretch<'a> {
    line: &'a Line,
    /// Absent for all of them.
    lanes: Option<Vec<LaneId>>,
}

impl<'a> Stretch<'a> {
    fn len(&self) -> usize {
        match &self.lanes {
            Some(lanes) => lanes.iter().map(|lane| self.line.lane_len(*lane)).sum(),
            None => self.line.len(),
        }
    }

    fn entries(self, from: usize) -> Items<'a, Workloads> {
        match &self.lanes {
            Some(lanes) => self.line.entries_of(lanes, from),
            None => Box::new(self.line.entries(from)),
        }
    }
}

/// In order of ClusterQueue name.
fn stretches<'a>(view: &'a View, filter: &Filter<Workloads>) -> Vec<Stretch<'a>> {
    let (cluster_queue, local_queue) = (filter.pinned(CLUSTER_QUEUE), filter.pinned(LOCAL_QUEUE));
    let stretch = |name: &str, lanes| Stretch {
        line: &view.queues.cluster_queue(name).line,
        lanes,
    };
    if filter.namespace.is_none() && local_queue.is_none() {
        return match cluster_queue {
            Some(name) => vec![stretch(name, None)],
            None => view
                .queues
                .cluster_queues
                .keys()
                .map(|name| stretch(name, None))
                .collect(),
        };
    }
    let mut lanes_by_queue = BTreeMap::<&Name, Vec<LaneId>>::new();
    for namespace in namespaces(view, filter) {
        let lanes = match local_queue {
            Some(name) => itertools::Either::Left(namespace.lanes.get(name).into_iter()),
            None => itertools::Either::Right(namespace.lanes.values()),
        };
        for lane in lanes.filter(|lane| cluster_queue.is_none_or(|name| lane.cluster_queue == name))
        {
            lanes_by_queue
                .entry(&lane.cluster_queue)
                .or_default()
                .push(lane.id);
        }
    }
    lanes_by_queue
        .into_iter()
        .map(|(name, lanes)| stretch(name, Some(lanes)))
        .collect()
}

fn namespaces<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
) -> Box<dyn Iterator<Item = &'a NamespaceState> + 'a> {
    match &filter.namespace {
        Some(name) => Box::new(std::iter::once(view.queues.namespace(name))),
        None => Box::new(view.queues.namespaces.values().map(Arc::as_ref)),
    }
}
