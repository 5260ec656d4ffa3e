//! `pendingworkloads`: every Workload that has not started.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    PendingWorkload,
    collection::{Collection, Items, Reader, namespaced_by_key, namespaced_changes},
    filter::{Filter, holds},
    order::{self, Cursor},
};
use crate::{
    apiserver::{catalog::Scope, table::Column},
    explain::{Detail, report::PendingWorkloadStatus, words},
    model::{Key, Meta, Name},
    queue::Entry,
    store::{Journal, View},
};

pub const CLUSTER_QUEUE: &str = "status.clusterQueueName";
pub const LOCAL_QUEUE: &str = "status.localQueueName";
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

    type Item = Entry;
    type Status = PendingWorkloadStatus;
    type Id = u32;
    type Cursor = Cursor;

    fn journal(view: &View) -> &Journal<Entry> {
        &view.state.journals.workloads
    }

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

    fn candidates<'a>(view: &'a View, filter: &Filter<Self>, from: usize) -> Items<'a, Self> {
        order::entries(view, filter, from)
    }

    fn candidates_after<'a>(
        view: &'a View,
        filter: &Filter<Self>,
        cursor: &Cursor,
    ) -> Items<'a, Self> {
        order::entries_after(view, filter, cursor)
    }

    fn cursor(view: &View, filter: &Filter<Self>, start: Option<&Cursor>, last: &Entry) -> Cursor {
        order::cursor(view, filter, start, last)
    }

    fn certain(view: &View, filter: &Filter<Self>) -> usize {
        let is_narrowed = |term: &crate::apiserver::FieldRequirement| {
            matches!(&*term.field, CLUSTER_QUEUE | LOCAL_QUEUE)
                && term.equal
                && filter.pinned(&term.field) == Some(&term.value)
        };
        if filter.takes_any_metadata() && filter.fields.iter().all(is_narrowed) {
            order::queued_len(view, filter)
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
            if !terms(false).all(|term| holds(term, field(view, entry, &term.field))) {
                return false;
            }
            // A queued workload always has a reason, so it need not be found unless it is asked for.
            (entry.lane().is_some() && !by_reason)
                || reasons
                    .of(entry)
                    .is_some_and(|reason| terms(true).all(|term| holds(term, &reason.to_string())))
        }
    }

    /// Its reason, its ClusterQueue and whether it waits at all can change without a write to it.
    fn could_match(view: &View, filter: &Filter<Self>, entry: &Arc<Entry>) -> bool {
        filter.fields.iter().all(|term| {
            matches!(&*term.field, REASON | CLUSTER_QUEUE)
                || holds(term, field(view, entry, &term.field))
        })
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

/// The value of any selectable field but the reason.
fn field<'a>(view: &'a View, entry: &'a Entry, name: &str) -> &'a str {
    let owner = entry.workload.owner();
    let value = match name {
        CLUSTER_QUEUE => view.cluster_queue_of(entry),
        LOCAL_QUEUE => Some(&entry.workload.queue),
        OWNER_KIND => owner.map(|owner| &owner.kind),
        _ => owner.map(|owner| &owner.name),
    };
    value.map_or("", Name::as_str)
}
