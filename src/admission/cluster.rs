//! A cluster at one moment, with each tree's quota and holders worked out on first use.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use super::{
    AdmittedSet, Attempts, CohortTree, Extent, Hierarchy, Ledger, NodeId, Predictions,
    QuotaRequest, WorkloadInfo,
};
use crate::{
    model::{ClusterQueue, Coverage, Kind, Name, StopPolicy},
    queue::{Entry, Snapshot},
};

pub struct Cluster {
    pub queues: Snapshot,
    pub coverage: Arc<Coverage>,
    pub hierarchy: Arc<Hierarchy>,
    pub now: Timestamp,
    /// Whether the ClusterQueues' statuses count workloads that saved files lack.
    pub is_partial: bool,
    trees: Box<[TreeState]>,
}

#[derive(Default)]
struct TreeState {
    ledger: OnceLock<Ledger>,
    admitted: OnceLock<AdmittedSet>,
    predictions: OnceLock<Box<Predictions>>,
    front_predictions: OnceLock<Box<Predictions>>,
    has_short_lines: OnceLock<bool>,
}

/// Why a ClusterQueue admits nothing.
#[derive(Clone)]
pub enum Inactive {
    Stopped,
    MissingFlavor(Name),
    CohortCycle,
    /// For a cause that only Kueue sees, such as an admission check. Holds its message.
    Reported(Name),
}

impl Cluster {
    /// How many workloads of each line take part when advice is tried.
    pub const FRONT: usize = 512;

    /// The hierarchy must be of the snapshot's rules.
    pub fn new(
        queues: Snapshot,
        hierarchy: Arc<Hierarchy>,
        coverage: Arc<Coverage>,
        now: Timestamp,
    ) -> Self {
        Self {
            trees: hierarchy
                .trees()
                .iter()
                .map(|_| TreeState::default())
                .collect(),
            is_partial: coverage.is_saved && lacks_workloads(&queues),
            queues,
            coverage,
            hierarchy,
            now,
        }
    }

    /// False if only some namespaces' workloads were read.
    pub fn sees_all_workloads(&self) -> bool {
        self.coverage.only_namespace.is_none() && !self.is_partial
    }

    /// Whether all that wait in a ClusterQueue were read, so that places in its line are known.
    pub fn sees_line(&self, name: &str) -> bool {
        let state = self.queues.cluster_queue(name);
        let counted = state
            .object
            .as_ref()
            .map_or(0, |queue| queue.status.pending_workloads);
        self.coverage.only_namespace.is_none() && (!self.is_partial || counted <= state.line.len())
    }

    pub fn tree(&self, tree: usize) -> &Arc<CohortTree> {
        &self.hierarchy.trees()[tree]
    }

    /// The quota in use in a tree. The first call costs a pass over the tree's queues.
    pub fn ledger(&self, tree: usize) -> &Ledger {
        let new = || Ledger::new(self.tree(tree), &self.queues, self.sees_all_workloads());
        self.trees[tree].ledger.get_or_init(new)
    }

    /// The workloads that hold a tree's quota. The first call costs a pass over them.
    pub fn admitted(&self, index: usize) -> &AdmittedSet {
        self.trees[index].admitted.get_or_init(|| {
            let tree = self.tree(index);
            let is_active = |queue: NodeId| self.inactive(tree.name(queue)).is_none();
            AdmittedSet::new(tree, &self.queues, self.now.as_second(), is_active)
        })
    }

    /// What Kueue will do with a tree's pending workloads. The first call costs a pass over their
    /// classes, and a run of the scheduler.
    pub fn predictions(&self, tree: usize) -> &Predictions {
        if self.has_short_lines(tree) {
            return self.predictions_of_front(tree);
        }
        let new = || Box::new(Predictions::new(self, tree, Extent::OnDemand));
        self.trees[tree].predictions.get_or_init(new)
    }

    /// Predictions for only the first [`FRONT`](Self::FRONT) workloads of each line. Advice is tried
    /// on these, since workloads further back have less claim to the quota that a change frees.
    pub fn predictions_of_front(&self, tree: usize) -> &Predictions {
        let new = || Box::new(Predictions::new(self, tree, Extent::Front(Self::FRONT)));
        self.trees[tree].front_predictions.get_or_init(new)
    }

    fn has_short_lines(&self, index: usize) -> bool {
        let tree = self.tree(index);
        let is_short =
            |queue| self.queues.cluster_queue(tree.name(queue)).line.len() <= Self::FRONT;
        let check = || tree.queues().all(is_short);
        *self.trees[index].has_short_lines.get_or_init(check)
    }

    /// What a workload asks of its ClusterQueue, and that queue's tree. Absent if it has no
    /// ClusterQueue that we have read.
    pub fn request(&self, entry: &Entry) -> Option<(usize, Arc<QuotaRequest>)> {
        if !self.coverage.has(Kind::ClusterQueue) {
            return None;
        }
        let (tree, queue) = self.hierarchy.place(self.queues.cluster_queue_of(entry)?)?;
        Some((tree, self.tree(tree).request(&self.queues, queue, entry)))
    }

    /// Whether a workload would fit or find victims, if it were the only head of its cycle.
    pub fn can_start_alone(&self, index: usize, queue: NodeId, workload: &WorkloadInfo) -> bool {
        let tree = self.tree(index);
        let request = tree.request(&self.queues, queue, &workload.entry);
        let nominator = self.admitted(index).nominator(tree, &request, workload);
        let mut ledger = self.ledger(index).clone();
        nominator.may_succeed(&mut ledger)
            && matches!(nominator.retry(&mut ledger), Attempts::Succeed(_))
    }

    /// Why a ClusterQueue admits nothing. `None` if it is active, or does not exist.
    pub fn inactive(&self, name: &Name) -> Option<Inactive> {
        let queue = self.queues.cluster_queue(name).object.as_ref()?;
        if queue.spec.stop_policy != StopPolicy::None {
            return Some(Inactive::Stopped);
        }
        let activity = queue.status.activity.as_ref();
        // Saved objects may leave the flavors out. Then Kueue's word is all that there is.
        let has_flavors = self.coverage.has(Kind::ResourceFlavor);
        let mut flavors = queue.spec.flavors().map(|flavor| &flavor.name);
        if has_flavors
            && let Some(name) = flavors.find(|name| !self.queues.flavors.contains_key(*name))
        {
            return Some(Inactive::MissingFlavor(name.clone()));
        }
        let (tree, node) = self.hierarchy.place(name)?;
        if !queue.spec.cohort_name.is_empty() && self.tree(tree).parent(node).is_none() {
            return Some(Inactive::CohortCycle);
        }
        let inactive = activity.filter(|activity| match activity.reason.as_str() {
            "Stopped" => false,
            "FlavorNotFound" => !has_flavors,
            _ => !activity.active,
        });
        inactive.map(|activity| Inactive::Reported(activity.message.clone()))
    }

    /// Whether a queued workload can become its queue's head. Kueue keeps the others parked, even
    /// in a StrictFIFO queue.
    pub fn is_tried(&self, queue: &ClusterQueue, entry: &Entry) -> bool {
        let workload = &entry.workload;
        !workload.is_backing_off(self.now)
            && self.queues.selects(queue, &workload.meta.namespace) != Some(false)
    }
}

/// Whether the ClusterQueues' statuses count far more workloads than the snapshot has. A status
/// lags, so even a save of a whole cluster may lack a few.
fn lacks_workloads(queues: &Snapshot) -> bool {
    let (mut present, mut missing) = (0, 0_usize);
    for state in queues.cluster_queues.values() {
        let Some(queue) = &state.object else { continue };
        let held = state.holders.len() + state.line.len();
        let counted = queue
            .status
            .reserving_workloads
            .saturating_add(queue.status.pending_workloads);
        present += held;
        missing = missing.saturating_add(counted.saturating_sub(held));
    }
    missing > present / 10
}
