//! The order of a list of workloads: each ClusterQueue's line in turn, then those that are in none.

use std::{ops::Bound, sync::Arc};

use itertools::Either;
use serde::{Deserialize, Serialize};

use super::{
    collection::{Cursor, Items},
    filter::Filter,
    progress::{self, Progress},
    stretch::{Stretch, lanes, namespaces, stretches},
    workloads::{self, Workloads},
};
use crate::{
    model::Name,
    queue::{Entry, LaneId, NamespaceState, SortKey},
    store::View,
};

/// The place of a page's last row, which stays meaningful once that row has gone.
#[derive(Serialize, Deserialize)]
pub enum WorkloadCursor {
    Queued {
        cluster_queue: Name,
        progress: Progress,
        key: SortKey,
    },
    Unqueued(UnqueuedKey),
}

/// A namespace, a LocalQueue's name and a workload's.
type UnqueuedKey = (Name, Name, Name);

/// How many of the workloads that a filter reaches are in a line.
pub fn queued_len(view: &View, filter: &Filter<Workloads>) -> usize {
    stretches(view, filter).map(|stretch| stretch.len()).sum()
}

/// The workloads that a filter reaches, without the first `from` of [`queued_len`].
pub fn entries<'a>(
    view: &'a View,
    filter: &'a Filter<Workloads>,
    mut from: usize,
) -> Items<'a, Workloads> {
    let queued = stretches(view, filter).filter_map(move |stretch| {
        let (start, len) = (from, stretch.len());
        from = from.saturating_sub(len);
        (start < len).then(|| stretch.entries(start))
    });
    Box::new(queued.flatten().chain(unqueued(view, filter, None)))
}

impl Cursor<Workloads> for WorkloadCursor {
    fn new(view: &View, filter: &Filter<Workloads>, start: Option<&Self>, last: &Entry) -> Self {
        let Some((lane, key)) = last.lane().zip(last.sort_key()) else {
            let (meta, queue) = (&last.workload.meta, last.workload.queue.clone());
            return Self::Unqueued((meta.namespace.clone(), queue, meta.name.clone()));
        };
        let line = &view.queues.cluster_queue(&lane.cluster_queue).line;
        let lanes = || lanes_of(view, filter, &lane.cluster_queue);
        let progress = match start {
            Some(Self::Queued {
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
        Self::Queued {
            cluster_queue: lane.cluster_queue.clone(),
            progress,
            key,
        }
    }

    fn candidates<'a>(
        &'a self,
        view: &'a View,
        filter: &'a Filter<Workloads>,
    ) -> Items<'a, Workloads> {
        let (cluster_queue, progress, key) = match self {
            Self::Queued {
                cluster_queue,
                progress,
                key,
            } => (cluster_queue, progress, key),
            Self::Unqueued(last) => return Box::new(unqueued(view, filter, Some(last))),
        };
        let rest =
            stretches(view, filter).filter(move |stretch| stretch.cluster_queue >= cluster_queue);
        let queued = rest.flat_map(move |stretch| {
            if stretch.cluster_queue == cluster_queue {
                entries_after(view, filter, &stretch, progress, key)
            } else {
                stretch.entries(0)
            }
        });
        Box::new(queued.chain(unqueued(view, filter, None)))
    }
}

fn entries_after<'a>(
    view: &View,
    filter: &Filter<Workloads>,
    stretch: &Stretch<'a>,
    progress: &Progress,
    key: &SortKey,
) -> Items<'a, Workloads> {
    let (line, runs) = (stretch.line, stretch.runs(true));
    if progress.is_all_current() {
        return Box::new(line.entries_after(runs, key));
    }
    let runs = runs.unwrap_or_else(|| line.lanes().collect());
    let runs_of = |lanes: foldhash::HashSet<LaneId>| {
        let runs = runs.iter().filter(|run| lanes.contains(&run.lane));
        runs.cloned().collect()
    };
    let lanes = progress.resolve(lanes_of(view, filter, stretch.cluster_queue));
    let current = line.entries_after(Some(runs_of(lanes.current())), key);
    Box::new(current.chain(line.merge(runs_of(lanes.waiting()), 0)))
}

fn lanes_of(
    view: &View,
    filter: &Filter<Workloads>,
    cluster_queue: &Name,
) -> impl Iterator<Item = progress::LaneUsage> {
    let line = &view.queues.cluster_queue(cluster_queue).line;
    lanes(view, filter).filter_map(|(key, lane)| {
        let (usage, is_empty) = (line.lane_usage(lane.id)?, line.lane_len(lane.id) == 0);
        Some(progress::LaneUsage::new(lane.id, key, usage, is_empty))
    })
}

fn unqueued<'a>(
    view: &'a View,
    filter: &'a Filter<Workloads>,
    after: Option<&'a UnqueuedKey>,
) -> impl Iterator<Item = &'a Arc<Entry>> {
    if let Some(terms) = filter.index_terms(view) {
        let after = after.map(|(namespace, queue, name)| [&**namespace, queue, name]);
        let namespace = filter.namespace.as_deref();
        return Either::Left(view.queues.index.unqueued(&terms, namespace, after));
    }
    let may_match = |namespace, state: &NamespaceState| {
        // Where a page would soon be full, counting the whole namespace first would not pay.
        let mostly_waits = state.unqueued.len() > 2 * state.admitted.len();
        if mostly_waits && !workloads::selects_by_reason(filter) {
            return true;
        }
        let reasons = view.reasons_of_unqueued(namespace);
        let mut keys = reasons
            .by_local_queue
            .values()
            .flat_map(|counts| counts.keys());
        keys.any(|key| workloads::accepts(filter, *key))
    };
    let namespaces = namespaces(view, filter)
        .skip_while(move |(name, _)| after.is_some_and(|(last, ..)| *name < last))
        .filter(move |(name, state)| !state.unqueued.is_empty() && may_match(name, state));
    Either::Right(namespaces.flat_map(move |(namespace, state)| {
        let start = match after {
            Some((last, queue, name)) if last == namespace => {
                Bound::Excluded((queue.clone(), name.clone()))
            }
            _ => Bound::Unbounded,
        };
        let rest = state.unqueued.range((start, Bound::Unbounded));
        rest.map(|(_, entry)| entry)
    }))
}
