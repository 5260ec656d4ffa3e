//! `runningworkloads`: every Workload that has started.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    RunningWorkload,
    collection::{Collection, Items, Reader, namespaced_by_key, namespaced_changes},
    filter::Filter,
    workloads::{CLUSTER_QUEUE, LOCAL_QUEUE, OWNER_KIND, OWNER_NAME, satisfies},
};
use crate::{
    apiserver::{catalog::Scope, table::Column},
    explain::{Detail, report::RunningWorkloadStatus, words},
    model::{Key, Meta, Name, Owner},
    queue::Entry,
    store::{Journal, View},
};

pub struct Running;

impl Collection for Running {
    const KIND: &str = "RunningWorkload";
    const PLURAL: &str = "runningworkloads";
    const SCOPE: Scope = Scope::Namespaced;
    const COLUMNS: &[Column] = &[
        Column::NAME,
        Column::text("Job", "The job that it stands for."),
        Column::text("LocalQueue", "The LocalQueue that it names."),
        Column::text("ClusterQueue", "The ClusterQueue whose quota it holds."),
        Column::text("Size", "Its GPUs, or else its main request."),
        Column::text("Borrowing", "Whether its queue is above its own quota."),
        Column::text("Running", "The time since it was admitted."),
        Column::integer("Priority", "Its priority, without any boost.").wide(),
        Column::text("Flavors", "The flavors that it was given.").wide(),
    ];
    const FIELDS: &[&str] = &[CLUSTER_QUEUE, LOCAL_QUEUE, OWNER_KIND, OWNER_NAME];
    const IS_INDEXED: bool = true;

    type Item = Entry;
    type Status = RunningWorkloadStatus;
    type Id = u32;
    type Cursor = Key;

    fn journal(view: &View) -> &Journal<Entry> {
        &view.state.journals.workloads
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
        view.queues.namespace(namespace).admitted.get(name)
    }

    fn by_key<'a>(
        view: &'a View,
        namespace: Option<&Name>,
        after: Option<&Key>,
    ) -> Items<'a, Self> {
        namespaced_by_key(view, |namespace| &namespace.admitted, namespace, after)
    }

    fn changed(old: &View, new: &View, namespace: Option<&Name>) -> Vec<Key> {
        namespaced_changes(old, new, |namespace| &namespace.admitted, namespace)
    }

    fn matcher<'a>(view: &'a View, filter: &'a Filter<Self>) -> impl FnMut(&Arc<Entry>) -> bool {
        |entry| Self::could_match(view, filter, entry) && view.is_running(&entry.workload)
    }

    /// Its pods can start or stop without a write to it.
    fn could_match(view: &View, filter: &Filter<Self>, entry: &Arc<Entry>) -> bool {
        entry.workload.is_admitted()
            && filter
                .fields
                .iter()
                .all(|term| satisfies(view, entry, term))
    }

    fn status(
        view: &View,
        entry: &Arc<Entry>,
        detail: Detail,
        reader: Reader,
    ) -> Option<Self::Status> {
        view.running_status(entry, reader.widen(detail))
    }

    fn cells(
        RunningWorkload {
            metadata, status, ..
        }: &RunningWorkload,
        now: Timestamp,
    ) -> Vec<Value> {
        vec![
            json!(metadata.name),
            json!(status.owner.as_ref().map(ToString::to_string)),
            json!(status.local_queue_name),
            json!(status.cluster_queue_name),
            json!(status.size),
            json!(status.borrowing.map(|borrows| borrows.to_string())),
            json!(words::age(status.since, now)),
            json!(status.priority),
            json!(status.flavors.iter().join(",")),
        ]
    }
}
