//! The order of a list of workloads: each ClusterQueue's line in turn, then those that are in none.

use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use itertools::{Either, Itertools};
use serde::{Deserialize, Serialize};

use super::{
    collection::Items,
    filter::Filter,
    progress::{self, Progress},
    workloads::{CLUSTER_QUEUE, LOCAL_QUEUE, Workloads},
};
use crate::{
    model::Name,
    queue::{Entry, Lane, LaneId, Line, NamespaceState, SortKey},
    store::View,
};

/// The place of a page's last row, which stays meaningful once that row has gone.
#[derive(Serialize, Deserialize)]
pub enum Cursor {
    Queued {
        cluster_queue: Name,
        progress: Progress,
        key: SortKey,
    },
    Unqueued {
        namespace: Name,
        local_queue: Name,
        name: Name,
    },
}

/// The part of one line that a filter reaches.
struct Stretch<'a> {
    cluster_queue: &'a Name,
    line: &'a Line,
    /// Absent for all of them.
    lanes: Option<Vec<LaneId>>,
}

/// How many of the workloads that a filter reaches are in a line.
pub fn queued_len(view: &View, filter: &Filter<Workloads>) -> usize {
    stretches(view, filter).iter().map(Stretch::len).sum()
}

/// The workloads that a filter reaches, from the `from`th on.
pub fn entries<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
    mut from: usize,
) -> Items<'a, Workloads> {
    if let Some(name) = &filter.name {
        let named = namespaces(view, filter).filter_map(|(_, it)| it.workloads.get(name));
        let place = |entry: &&'a Arc<Entry>| {
            let queue = entry.lane().map(|lane| &lane.cluster_queue);
            let position = queue.and_then(|it| view.queues.cluster_queue(it).line.position(entry));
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
    Box::new(queued.chain(unqueued(view, filter).skip(from)))
}

/// Those that come after a cursor.
pub fn entries_after<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
    cursor: &Cursor,
) -> Items<'a, Workloads> {
    match cursor {
        Cursor::Queued {
            cluster_queue,
            progress,
            key,
        } => {
            let mut rest = Vec::new();
            for stretch in stretches(view, filter) {
                if stretch.cluster_queue > cluster_queue {
                    rest.push(Either::Left(stretch));
                } else if stretch.cluster_queue == cluster_queue {
                    rest.push(Either::Right(
                        stretch.entries_after(view, filter, progress, key),
                    ));
                }
            }
            let queued = rest
                .into_iter()
                .flat_map(|part| part.right_or_else(|whole| whole.entries(0)));
            Box::new(queued.chain(unqueued(view, filter)))
        }
        Cursor::Unqueued {
            namespace,
            local_queue,
            name,
        } => {
            let (last_namespace, last) = (namespace.clone(), (local_queue.clone(), name.clone()));
            let namespace = namespace.clone();
            let rest = namespaces(view, filter).skip_while(move |(name, _)| **name < namespace);
            Box::new(rest.flat_map(move |(name, state)| {
                let start = if *name == last_namespace {
                    Bound::Excluded(last.clone())
                } else {
                    Bound::Unbounded
                };
                state
                    .unqueued
                    .range((start, Bound::Unbounded))
                    .map(|(_, entry)| entry)
            }))
        }
    }
}

/// The cursor of a page that began at `start` and ends with `last`.
pub fn cursor(
    view: &View,
    filter: &Filter<Workloads>,
    start: Option<&Cursor>,
    last: &Entry,
) -> Cursor {
    let Some((lane, key)) = last.lane().zip(last.sort_key()) else {
        return Cursor::Unqueued {
            namespace: last.workload.meta.namespace.clone(),
            local_queue: last.workload.queue.clone(),
            name: last.workload.meta.name.clone(),
        };
    };
    let line = &view.queues.cluster_queue(&lane.cluster_queue).line;
    let lanes = || lanes_of(view, filter, &lane.cluster_queue);
    let progress = match start {
        Some(Cursor::Queued {
            cluster_queue,
            progress,
            ..
        }) if *cluster_queue == lane.cluster_queue => {
            if progress.is_all_current() {
                Progress::default()
            } else {
                progress.resolve(lanes()).reach(lane.id)
            }
        }
        _ if line.has_one_usage() => Progress::default(),
        _ => Progress::start(lanes()).reach(lane.id),
    };
    Cursor::Queued {
        cluster_queue: lane.cluster_queue.clone(),
        progress,
        key,
    }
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

    fn entries_after(
        self,
        view: &View,
        filter: &Filter<Workloads>,
        progress: &Progress,
        key: &SortKey,
    ) -> Items<'a, Workloads> {
        if progress.is_all_current() {
            return self.line.entries_after(self.lanes.as_deref(), key);
        }
        let lanes = progress.resolve(lanes_of(view, filter, self.cluster_queue));
        let current = self.line.entries_after(Some(&lanes.current()), key);
        Box::new(current.chain(self.line.entries_of(&lanes.waiting(), 0)))
    }
}

/// In order of ClusterQueue name.
fn stretches<'a>(view: &'a View, filter: &Filter<Workloads>) -> Vec<Stretch<'a>> {
    let stretch = |cluster_queue: &'a Name, lanes| Stretch {
        cluster_queue,
        line: &view.queues.cluster_queue(cluster_queue).line,
        lanes,
    };
    let (all, pinned) = (&view.queues.cluster_queues, filter.pinned(CLUSTER_QUEUE));
    if filter.namespace.is_none() && filter.pinned(LOCAL_QUEUE).is_none() {
        let names = match pinned {
            Some(name) => Either::Left(all.get_key_value(name).into_iter()),
            None => Either::Right(all.iter()),
        };
        return names.map(|(name, _)| stretch(name, None)).collect();
    }
    let mut by_queue = BTreeMap::<&Name, Vec<LaneId>>::new();
    for (_, lane) in lanes(view, filter) {
        if pinned.is_none_or(|name| lane.cluster_queue == name) {
            by_queue
                .entry(&lane.cluster_queue)
                .or_default()
                .push(lane.id);
        }
    }
    by_queue
        .into_iter()
        .map(|(name, lanes)| stretch(name, Some(lanes)))
        .collect()
}

/// The lanes that a filter's namespace and LocalQueue allow, each with its LocalQueue's key.
fn lanes<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
) -> impl Iterator<Item = ((&'a Name, &'a Name), &'a Lane)> {
    let local_queue = filter.pinned(LOCAL_QUEUE);
    namespaces(view, filter).flat_map(move |(namespace, state)| {
        let lanes = match local_queue {
            Some(name) => Either::Left(state.lanes.get_key_value(name).into_iter()),
            None => Either::Right(state.lanes.iter()),
        };
        lanes.map(move |(name, lane)| ((namespace, name), lane))
    })
}

fn lanes_of(
    view: &View,
    filter: &Filter<Workloads>,
    cluster_queue: &Name,
) -> impl Iterator<Item = progress::Lane> {
    let line = &view.queues.cluster_queue(cluster_queue).line;
    lanes(view, filter).filter_map(|(key, lane)| {
        let usage = line.lane_usage(lane.id)?;
        Some(progress::Lane::new(
            lane.id,
            key,
            usage,
            line.lane_len(lane.id) == 0,
        ))
    })
}

fn unqueued<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a> {
    namespaces(view, filter).flat_map(|(_, namespace)| namespace.unqueued.values())
}

fn namespaces<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
) -> impl Iterator<Item = (&'a Name, &'a Arc<NamespaceState>)> + use<'a> {
    let all = &view.queues.namespaces;
    match &filter.namespace {
        Some(name) => Either::Left(all.get_key_value(name).into_iter()),
        None => Either::Right(all.iter()),
    }
}
