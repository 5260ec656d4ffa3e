//! The part of each line that a filter reaches, narrowed by the index and by reason.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Either;

use super::{
    collection::Items,
    filter::Filter,
    workloads::{self, CLUSTER_QUEUE, LOCAL_QUEUE, Workloads},
};
use crate::{
    explain::{QueuedReasons, ReasonGroup},
    model::Name,
    queue::{Lane, LaneId, Line, NamespaceState, Run, Term},
    store::View,
};

/// So few rows are tested one by one, without working out the reasons of their whole queue.
const FEW_ROWS: usize = 256;

pub struct Stretch<'a> {
    pub cluster_queue: &'a Name,
    pub line: &'a Line,
    view: &'a View,
    filter: &'a Filter<Workloads>,
    /// Those that the filter's namespace and LocalQueue allow. Absent for all.
    lanes: Option<Vec<LaneId>>,
    rows: Rows<'a>,
}

/// Which of the lanes' workloads may match.
enum Rows<'a> {
    All,
    /// Those with a label or an owner.
    Indexed(Vec<Run<'a>>),
    /// Those in the groups that the filter accepts.
    ByReason(Vec<Arc<QueuedReasons>>),
}

/// In order of ClusterQueue name.
pub fn stretches<'a>(
    view: &'a View,
    filter: &'a Filter<Workloads>,
) -> impl Iterator<Item = Stretch<'a>> {
    let (index, terms) = (&view.queues.index, filter.index_terms(view));
    let pinned = filter.pinned(CLUSTER_QUEUE);
    let is_allowed = move |name: &Name| pinned.is_none_or(|pinned| name == pinned);
    let new =
        move |cluster_queue, lanes, rows| Stretch::new(view, filter, cluster_queue, lanes, rows);

    if filter.namespace.is_some() || filter.pinned(LOCAL_QUEUE).is_some() {
        let mut by_queue = BTreeMap::<&Name, Vec<LaneId>>::new();
        for (_, lane) in lanes(view, filter).filter(|(_, lane)| is_allowed(&lane.cluster_queue)) {
            by_queue
                .entry(&lane.cluster_queue)
                .or_default()
                .push(lane.id);
        }
        let mut runs = terms.map(|terms| {
            let all = by_queue.values().flatten().copied().collect();
            by_cluster_queue(terms.iter().flat_map(|term| index.runs_in(*term, &all)))
        });
        return Either::Left(by_queue.into_iter().map(move |(name, lanes)| {
            let rows = match &mut runs {
                Some(runs) => Rows::Indexed(runs.remove(name).unwrap_or_default()),
                None => Rows::All,
            };
            new(name, Some(lanes), rows)
        }));
    }
    let queues = match terms.and_then(|terms| runs_by_queue(view, &terms)) {
        Some(runs) => Either::Left(
            runs.into_iter()
                .map(|(name, runs)| (name, Rows::Indexed(runs))),
        ),
        None => Either::Right(
            view.queues
                .cluster_queues
                .keys()
                .map(|name| (name, Rows::All)),
        ),
    };
    let queues = queues.filter(move |(name, _)| is_allowed(name));
    Either::Right(queues.map(move |(name, rows)| new(name, None, rows)))
}

/// Absent if a scan is quicker.
fn runs_by_queue<'a>(view: &'a View, terms: &[Term]) -> Option<BTreeMap<&'a Name, Vec<Run<'a>>>> {
    let index = &view.queues.index;
    let found = terms.iter().map(|term| index.count(*term)).sum();
    if found > FEW_ROWS {
        let lines = view.queues.cluster_queues.values().map(|state| &state.line);
        let (total, lanes) = lines.fold((0, 0), |(total, lanes), line| {
            (total + line.len(), lanes + line.lane_count())
        });
        if is_scan_quicker(found, lanes.min(found), total) {
            return None;
        }
    }
    Some(by_cluster_queue(
        terms.iter().flat_map(|term| index.runs(*term)),
    ))
}

fn by_cluster_queue<'a>(runs: impl Iterator<Item = Run<'a>>) -> BTreeMap<&'a Name, Vec<Run<'a>>> {
    let mut by_queue = BTreeMap::<_, Vec<_>>::new();
    for run in runs {
        if let Some(lane) = run.get(0).and_then(|entry| entry.lane()) {
            by_queue.entry(&lane.cluster_queue).or_default().push(run);
        }
    }
    by_queue
}

/// Whether a scan should find a page of 50 rows sooner than merging the runs would. At worst it
/// takes a small multiple of the time.
fn is_scan_quicker(found: usize, runs: usize, total: usize) -> bool {
    runs * 64 >= total && total * 16 <= runs * found
}

impl<'a> Stretch<'a> {
    fn new(
        view: &'a View,
        filter: &'a Filter<Workloads>,
        cluster_queue: &'a Name,
        lanes: Option<Vec<LaneId>>,
        rows: Rows<'a>,
    ) -> Self {
        let mut stretch = Self {
            cluster_queue,
            line: &view.queues.cluster_queue(cluster_queue).line,
            view,
            filter,
            lanes,
            rows,
        };
        let is_unindexed = matches!(stretch.rows, Rows::All);
        if workloads::selects_by_reason(filter) && (is_unindexed || stretch.len() > FEW_ROWS) {
            let reasons = match &stretch.lanes {
                Some(lanes) => lanes
                    .iter()
                    .map(|lane| view.reasons_of_lane(*lane))
                    .collect(),
                None => vec![view.reasons_of_line(cluster_queue)],
            };
            let found: usize = stretch.groups(&reasons).map(|group| group.len).sum();
            if found <= stretch.len() {
                stretch.rows = Rows::ByReason(reasons);
            }
        }
        stretch
    }

    /// Exact if the filter asks only for a queue and a reason.
    pub fn len(&self) -> usize {
        match &self.rows {
            Rows::All => self.len_of_lanes(),
            Rows::Indexed(runs) => runs.iter().map(Run::len).sum(),
            Rows::ByReason(reasons) => self.groups(reasons).map(|group| group.len).sum(),
        }
    }

    /// At least the rows that match, without the first `from` of its [`len`](Self::len).
    pub fn entries(&self, from: usize) -> Items<'a, Workloads> {
        match self.runs(from == 0) {
            Some(runs) => Box::new(self.line.merge(runs, from)),
            None => Box::new(self.line.entries(from)),
        }
    }

    /// Absent for the whole line. With `may_scan`, they may hold rows that were ruled out.
    pub fn runs(&self, may_scan: bool) -> Option<Vec<Run<'a>>> {
        match &self.rows {
            Rows::All => {}
            Rows::Indexed(runs) => return Some(runs.clone()),
            Rows::ByReason(reasons) => {
                let (found, total) = (self.len(), self.len_of_lanes());
                let count = self.groups(reasons).map(|group| group.runs.len()).sum();
                if found < total && !(may_scan && is_scan_quicker(found, count, total)) {
                    let index = &self.view.queues.index;
                    let parts = self.groups(reasons).flat_map(|group| &group.runs);
                    let runs =
                        parts.filter_map(|(lane, ranks)| index.part_of_class(*lane, ranks.clone()));
                    return Some(runs.collect());
                }
            }
        }
        let lanes = self.lanes.as_ref()?.iter();
        Some(lanes.filter_map(|lane| self.line.lane(*lane)).collect())
    }

    fn len_of_lanes(&self) -> usize {
        match &self.lanes {
            Some(lanes) => lanes.iter().map(|lane| self.line.lane_len(*lane)).sum(),
            None => self.line.len(),
        }
    }

    fn groups<'r>(
        &self,
        reasons: &'r [Arc<QueuedReasons>],
    ) -> impl Iterator<Item = &'r ReasonGroup> {
        let groups = reasons.iter().flat_map(|reasons| &reasons.groups);
        groups
            .filter(|(key, _)| workloads::accepts(self.filter, **key))
            .map(|(_, group)| group)
    }
}

/// The lanes that a filter's namespace and LocalQueue allow, each with its LocalQueue's key.
pub fn lanes<'a>(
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

pub fn namespaces<'a>(
    view: &'a View,
    filter: &Filter<Workloads>,
) -> impl Iterator<Item = (&'a Name, &'a Arc<NamespaceState>)> + use<'a> {
    let all = &view.queues.namespaces;
    match &filter.namespace {
        Some(name) => Either::Left(all.get_key_value(name).into_iter()),
        None => Either::Right(all.iter()),
    }
}
