//! `pendingworkloads`: every Workload that has not started.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    PendingWorkload,
    collection::{Collection, Items, Reader, namespaced_by_key, namespaced_changes},
    filter::{Filter, holds},
    order::{self, WorkloadCursor},
};
use crate::{
    apiserver::{FieldRequirement, Status, catalog::Scope, table::Column},
    explain::{
        Detail, ReasonKey,
        report::{PendingWorkloadStatus, Reason},
        words,
    },
    model::{Key, Meta, Name, Owner},
    queue::Entry,
    store::{Journal, View},
};

pub const CLUSTER_QUEUE: &str = "status.clusterQueueName";
pub const LOCAL_QUEUE: &str = "status.localQueueName";
const REASON: &str = "status.reason";
const NEEDS_ACTION: &str = "status.needsAction";
pub const OWNER_KIND: &str = "status.owner.kind";
pub const OWNER_NAME: &str = "status.owner.name";

pub struct Workloads;

impl Collection for Workloads {
    const KIND: &str = "PendingWorkload";
    const PLURAL: &str = "pendingworkloads";
    const SCOPE: Scope = Scope::Namespaced;
    const COLUMNS: &[Column] = &[
        Column::NAME,
        Column::text("Job", "The job that it stands for."),
        Column::text("LocalQueue", "The LocalQueue that it names."),
        Column::text(
            "ClusterQueue",
            "The ClusterQueue that it waits in or is meant for.",
        ),
        Column::integer("Position", "How many are ahead of it in its ClusterQueue."),
        Column::text("Reason", "The first thing that stands in its way."),
        Column::text(
            "Start",
            "The median of its forecast wait, never if someone must act, or else unknown.",
        ),
        Column::text("Age", "The time since it was created."),
        Column::integer(
            "Local-Position",
            "How many are ahead of it in its LocalQueue.",
        )
        .wide(),
        Column::integer("Priority", "Its priority, without any boost.").wide(),
        Column::text("Size", "Its GPUs, or else its main request.").wide(),
        Column::text("Message", "The reason as a sentence.").wide(),
    ];
    const FIELDS: &[&str] = &[
        CLUSTER_QUEUE,
        LOCAL_QUEUE,
        REASON,
        NEEDS_ACTION,
        OWNER_KIND,
        OWNER_NAME,
    ];
    const IS_INDEXED: bool = true;

    type Item = Entry;
    type Status = PendingWorkloadStatus;
    type Id = u32;
    type Cursor = WorkloadCursor;

    fn journal(view: &View) -> &Journal<Entry> {
        &view.state.journals.workloads
    }

    fn check(term: &FieldRequirement) -> Result<(), Status> {
        if term.field == REASON && Reason::named(&term.value).is_none() {
            return Err(Status::bad_request(format_args!(
                "{:?} is not a reason; `kubectl explain pendingworkloads.status.reason` lists them",
                term.value
            )));
        }
        if term.field == NEEDS_ACTION && term.value.parse::<bool>().is_err() {
            return Err(Status::bad_request(format_args!(
                "{NEEDS_ACTION} is true or false, not {:?}",
                term.value
            )));
        }
        Ok(())
    }

    fn meta(entry: &Entry) -> &Meta {
        &entry.workload.meta
    }

    fn owner(entry: &Entry) -> Option<&Owner> {
        entry.workload.owner()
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

    fn candidates<'a>(view: &'a View, filter: &'a Filter<Self>, from: usize) -> Items<'a, Self> {
        order::entries(view, filter, from)
    }

    fn certain(view: &View, filter: &Filter<Self>) -> usize {
        let is_narrowed = |term: &FieldRequirement| {
            is_on_reason(term)
                || (matches!(&*term.field, CLUSTER_QUEUE | LOCAL_QUEUE)
                    && term.equal
                    && filter.pinned(&term.field) == Some(&term.value))
        };
        if filter.takes_any_metadata() && filter.fields.iter().all(is_narrowed) {
            order::queued_len(view, filter)
        } else {
            0
        }
    }

    fn matcher<'a>(view: &'a View, filter: &'a Filter<Self>) -> impl FnMut(&Arc<Entry>) -> bool {
        let by_reason = selects_by_reason(filter);
        move |entry| {
            let mut others = filter.fields.iter().filter(|term| !is_on_reason(term));
            // A queued workload always has a reason, so it need not be found unless it is asked for.
            others.all(|term| satisfies(view, entry, term))
                && ((entry.lane().is_some() && !by_reason)
                    || view.reason(entry).is_some_and(|key| accepts(filter, key)))
        }
    }

    /// Its reason, its ClusterQueue and whether it waits at all can change without a write to it.
    fn could_match(view: &View, filter: &Filter<Self>, entry: &Arc<Entry>) -> bool {
        filter.fields.iter().all(|term| {
            is_on_reason(term) || term.field == CLUSTER_QUEUE || satisfies(view, entry, term)
        })
    }

    fn status(
        view: &View,
        entry: &Arc<Entry>,
        detail: Detail,
        reader: Reader,
    ) -> Option<Self::Status> {
        view.status(entry, reader.widen(detail))
    }

    fn cells(
        PendingWorkload {
            metadata, status, ..
        }: &PendingWorkload,
        now: Timestamp,
    ) -> Vec<Value> {
        vec![
            json!(metadata.name),
            json!(status.owner.as_ref().map(ToString::to_string)),
            json!(status.local_queue_name),
            json!(status.cluster_queue_name),
            json!(status.position_in_cluster_queue),
            json!(status.reason),
            json!(status.start_in_words(now)),
            json!(words::age(metadata.creation_timestamp, now)),
            json!(status.position_in_local_queue),
            json!(status.priority),
            json!(status.size),
            json!(status.message),
        ]
    }
}

fn is_on_reason(term: &FieldRequirement) -> bool {
    matches!(&*term.field, REASON | NEEDS_ACTION)
}

pub(super) fn selects_by_reason(filter: &Filter<Workloads>) -> bool {
    filter.fields.iter().any(is_on_reason)
}

/// Whether a filter's terms on the reason hold.
pub(super) fn accepts(filter: &Filter<Workloads>, key: ReasonKey) -> bool {
    filter.fields.iter().all(|term| match &*term.field {
        REASON => holds(term, &key.reason.to_string()),
        NEEDS_ACTION => holds(term, &key.needs_action.to_string()),
        _ => true,
    })
}

/// For a term on any selectable field but the reason. Each pod of a group owns its Workload.
pub(super) fn satisfies(view: &View, entry: &Entry, term: &FieldRequirement) -> bool {
    let workload = &entry.workload;
    let value = match &*term.field {
        CLUSTER_QUEUE => view.cluster_queue_of(entry),
        LOCAL_QUEUE => Some(&workload.queue),
        OWNER_KIND => workload.owner().map(|owner| &owner.kind),
        _ => {
            let named = workload
                .owners
                .iter()
                .find(|owner| owner.name == *term.value);
            named.or(workload.owner()).map(|owner| &owner.name)
        }
    };
    holds(term, value.map_or("", Name::as_str))
}
