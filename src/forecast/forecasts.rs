//! Simulating every tree of queues, within a fixed amount of work.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    History, Missing, Outlook, Start,
    nodes::Unplaceable,
    scenario::{Inputs, Scenario},
    simulation::RUNS,
};
use crate::{
    admission::{Cluster, Precision},
    model::Name,
    placement::Mirror,
    queue::{Entry, Exclusion},
};

/// The work of one refresh, in the scheduler's units: some tenths of a second.
const WORK: u64 = 1 << 23;
/// A preview is simulated only in a tree with at most this many workloads, which is quick.
const MAX_WORKLOADS_FOR_A_PREVIEW: usize = 512;
const WORK_FOR_A_PREVIEW: u64 = WORK / 32;

/// The latest forecasts for all queues.
#[derive(Default)]
pub struct Forecasts {
    outlooks: HashMap<Name, Arc<Outlook>>,
    unplaceable: Unplaceable,
    /// Absent until the first refresh.
    pub made_at: Option<Timestamp>,
    history: History,
}

/// How much one tree's simulation may cost.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub work: u64,
    /// How many runs follow each line to its end. The others follow only its front.
    pub deep_runs: usize,
    pub front: usize,
    pub precision: Precision,
}

impl Budget {
    /// Every figure moves in powers of two, so that one queue's growth rarely stirs another's
    /// forecasts.
    fn share(pending: usize, all_pending: usize, all_queues: usize) -> Self {
        let all_pending = all_pending.next_power_of_two();
        let all_queues = all_queues.next_power_of_two();
        let per_queue = 8192 / all_queues;
        // Among hundreds of queues, each step waits for memory and takes several times as long.
        let work = if all_queues > 256 { WORK / 4 } else { WORK };
        let by_length = work / all_pending as u64 * pending.next_power_of_two() as u64;
        let exact = per_queue.clamp(8, 64);
        Self {
            // A short line beside a very long one still needs enough to get anywhere.
            work: by_length.max(work / 2 / all_queues as u64),
            deep_runs: ((1 << 18) / all_pending).clamp(4, RUNS),
            front: per_queue.clamp(8, 512),
            precision: Precision {
                exact,
                similar: 16 * exact,
                ..Precision::EXACT
            },
        }
    }
}

impl Forecasts {
    /// Forecasts for a cluster's moment. What is unchanged is shared with the `previous` ones.
    pub fn new(cluster: &Cluster, nodes: &Mirror, history: &History, previous: &Self) -> Self {
        let mut forecasts = Self {
            made_at: Some(cluster.now),
            history: history.clone(),
            ..Self::default()
        };
        if !cluster.sees_all_workloads() {
            return forecasts;
        }
        let joining = backing_off(cluster);
        let inputs = Inputs {
            cluster,
            history,
            joining: &joining,
        };
        let trees = (0..cluster.hierarchy.trees().len()).map(|tree| (tree, inputs.pending(tree)));
        let busy: Vec<_> = trees.filter(|(_, pending)| *pending > 0).collect();
        let all_pending = busy.iter().map(|(_, pending)| pending).sum();
        let all_queues = busy
            .iter()
            .map(|(tree, _)| cluster.tree(*tree).queues().len())
            .sum();
        for (tree, pending) in busy {
            let budget = Budget::share(pending, all_pending, all_queues);
            for (name, outlook) in Scenario::new(inputs, tree, budget).outlooks(budget) {
                let before = previous.outlook(&name);
                let same = before.filter(|before| ***before == outlook).cloned();
                let outlook = same.unwrap_or_else(|| Arc::new(outlook));
                forecasts.outlooks.insert(name, outlook);
            }
        }
        forecasts.unplaceable = Unplaceable::new(cluster, nodes, &previous.unplaceable);
        forecasts
    }

    /// Whether both give the same answers.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.made_at.is_some() == other.made_at.is_some()
            && self.history.is(&other.history)
            && self.outlooks == other.outlooks
            && self.unplaceable == other.unplaceable
    }

    pub fn outlook(&self, queue: &Name) -> Option<&Arc<Outlook>> {
        self.outlooks.get(queue)
    }

    /// Whether the current nodes were found unable ever to hold a queued workload's pods.
    pub fn fits_no_node(&self, entry: &Entry) -> bool {
        self.unplaceable.contains(entry)
    }

    /// A simulation with a previewed workload in its line. Absent where that would take too long:
    /// there, one workload more changes little.
    pub fn with_preview(&self, cluster: &Cluster, entry: &Arc<Entry>) -> Option<Outlook> {
        let name = &entry.lane()?.cluster_queue;
        let (tree, _) = cluster.hierarchy.place(name)?;
        let queues = cluster.tree(tree).queues();
        let states =
            queues.map(|queue| cluster.queues.cluster_queue(cluster.tree(tree).name(queue)));
        let size: usize = states
            .map(|state| 1 + state.line.len() + state.holders.len())
            .sum();
        if size > MAX_WORKLOADS_FOR_A_PREVIEW {
            return None;
        }
        let joining = HashMap::from_iter([(name.clone(), vec![Arc::clone(entry)])]);
        let inputs = Inputs {
            cluster,
            history: &self.history,
            joining: &joining,
        };
        let budget = Budget {
            work: WORK_FOR_A_PREVIEW,
            ..Budget::share(1, 1, cluster.tree(tree).queues().len())
        };
        let mut outlooks = Scenario::new(inputs, tree, budget)
            .outlooks(budget)
            .into_iter();
        let (_, outlook) = outlooks.find(|(queue, _)| queue == name)?;
        let start: Result<Start, _> = outlook.of_workload(entry.serial)?;
        (start != Err(Missing::TooFarBack)).then_some(outlook)
    }
}

/// By ClusterQueue, the workloads that are out of their line until their backoff ends.
fn backing_off(cluster: &Cluster) -> HashMap<Name, Vec<Arc<Entry>>> {
    let queues = &cluster.queues;
    let mut found = HashMap::<_, Vec<_>>::default();
    for entry in queues
        .namespaces
        .values()
        .flat_map(|namespace| namespace.unqueued.values())
    {
        if entry.workload.status().requeue_at.is_some()
            && queues.exclusion(entry) == Some(Exclusion::AwaitsRequeue)
            && let Some(queue) = queues.cluster_queue_of(entry)
        {
            found
                .entry(queue.clone())
                .or_default()
                .push(Arc::clone(entry));
        }
    }
    found
}
