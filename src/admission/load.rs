//! Filling a scheduler from a snapshot, and sorting workloads into classes.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use foldhash::HashMap;
use itertools::Either;

use super::{
    ClassId, Cluster, CohortTree, NodeId, Refusal, Scheduler, WorkloadInfo,
    admitted::AdmittedState,
    local_usage::LocalUsage,
    nomination::Attempts,
    pending::{Class, PendingQueue},
    scheduler::{AwaitingTopology, PodsReady},
};
use crate::{
    model::{Denial, DenialKind, Preemption},
    queue::{Demand, DemandId, Entry, LaneId, Line, Snapshot},
};

/// How many equivalence classes a queue may have. Loading a line stops at the first workload that
/// would need more.
#[derive(Clone, Copy)]
pub struct Precision {
    /// Classes of workloads with equal demand and priority, for which the model is exact.
    pub exact: usize,
    /// Once those are used up, classes of nearly equal demands.
    pub similar: usize,
    pub extent: Extent,
}

/// Which workloads of a line are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    All,
    /// This many from the front.
    Front(usize),
    /// The first of each [class](Entry::class), and the next when that one is admitted. A run
    /// gives the same result as with all, at a cost that does not grow with the line.
    OnDemand,
}

impl Precision {
    /// Loads the whole line, unless nearly every demand in it differs.
    pub const EXACT: Self = Self {
        exact: 2048,
        similar: 0,
        extent: Extent::All,
    };
}

/// A workload of a line, as it was loaded.
pub struct Loaded<'a> {
    pub queue: NodeId,
    pub workload: &'a WorkloadInfo,
    pub class: ClassId,
    /// False if it was left out, since it is backing off or its namespace is not selected.
    pub is_submitted: bool,
}

#[derive(Clone)]
pub(super) struct Classifier {
    queues: Snapshot,
    precision: Precision,
    is_active: Arc<[bool]>,
    classes: Arc<HashMap<(NodeId, ClassKey), ClassId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ClassKey {
    Equivalent(DemandId, i64, Option<LaneId>, Option<Refusal>),
    Similar(u64, Option<Refusal>),
    /// A workload slice, whose request depends on the slice that it grows.
    Alone(u32),
}

impl Scheduler {
    /// The scheduler of a cluster's `tree`th tree, as far as its objects tell its state.
    pub fn load(
        cluster: &Cluster,
        tree: usize,
        precision: Precision,
        mut visit: impl FnMut(Loaded<'_>),
    ) -> Self {
        let (queues, now) = (&cluster.queues, cluster.now.as_second());
        let (ledger, admitted) = (cluster.ledger(tree).clone(), cluster.admitted(tree).clone());
        let tree = Arc::clone(ledger.tree());
        let usage = |queue| Some((queue, LocalUsage::new(queues, tree.name(queue), now)?));
        let mut local_usage: HashMap<_, _> = tree.queues().filter_map(usage).collect();
        let mut evicted = Vec::new();
        for (id, holder) in admitted.iter() {
            if let Some(usage) = local_usage.get_mut(&holder.queue) {
                usage.hold(&holder.workload);
            }
            if holder.state == AdmittedState::Evicted {
                evicted.push(id);
            }
        }
        let last_id = admitted.iter().len() as u32;
        let is_active = tree
            .queues()
            .map(|queue| cluster.inactive(tree.name(queue)).is_none());
        let mut scheduler = Self {
            queues: vec![PendingQueue::default(); tree.queues().len()],
            in_use: Vec::new(),
            classifier: Classifier {
                queues: queues.clone(),
                precision,
                is_active: is_active.collect(),
                classes: Arc::default(),
            },
            pods_ready: if queues.is_scheduler_stopped() {
                PodsReady::Awaited
            } else if queues.is_admission_blocked() {
                PodsReady::NotYet
            } else if queues.config.blocks_admission() {
                PodsReady::All
            } else {
                PodsReady::NotRequired
            },
            last_id,
            cycles: 0,
            budget: 0,
            tree,
            ledger,
            admitted,
            local_usage,
            evicted,
            awaiting_topology: Vec::new(),
            now,
        };
        for queue in scheduler.tree.queues() {
            scheduler.load_line(cluster, queue, &mut visit);
        }
        scheduler.budget = u64::MAX;
        scheduler
    }

    /// A workload with an id that no other has here. Ids count up from 0, holders first.
    pub fn info(&mut self, queue: NodeId, entry: &Arc<Entry>) -> WorkloadInfo {
        let mut info = self.info_without_id(queue, entry);
        info.id = self.next_id();
        info
    }

    /// For a workload that is only compared with others.
    pub(super) fn info_without_id(&self, queue: NodeId, entry: &Arc<Entry>) -> WorkloadInfo {
        let mut lane = None;
        if self.local_usage.contains_key(&queue) {
            lane = entry
                .lane()
                .or_else(|| self.classifier.queues.lane_of(&entry.workload));
        }
        WorkloadInfo::new(entry, lane.map(|lane| lane.id), &self.tree.config)
    }

    fn next_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id - 1
    }

    /// The class in which a workload would wait. Absent if its queue is not active, or has as
    /// many classes as it may.
    pub fn classify(&mut self, queue: NodeId, workload: &WorkloadInfo) -> Option<ClassId> {
        let (classifier, pending) = (&mut self.classifier, &mut self.queues[queue.0]);
        if !classifier.is_active[queue.0] {
            return None;
        }
        let (entry, count) = (&workload.entry, pending.classes.len());
        let refusal = refusal(entry);
        let mut key = ClassKey::exact(workload);
        let find = |key| classifier.classes.get(&(queue, key)).copied();
        if let Some(class) = find(key) {
            return Some(class);
        }
        let Precision { exact, similar, .. } = classifier.precision;
        let is_inexact = count >= exact && similar > 0;
        let similar_key = || ClassKey::Similar(self.tree.similarity(&entry.demand), refusal);
        if is_inexact && let Some(class) = find(similar_key()) {
            return Some(class);
        }
        if count >= exact + similar {
            return None;
        }
        let request = self.tree.request(&classifier.queues, queue, entry);
        // A workload that can never fit must not stand for similar ones that can.
        if is_inexact && request.can_ever_fit(&self.tree) {
            key = similar_key();
        }
        if count == 0 {
            self.in_use.push(queue);
        }
        let mut class = Class::new(request, refusal);
        // Without preemption, no priority finds room in a topology where the same pods found none.
        let mut awaiting_topology = self
            .awaiting_topology
            .iter()
            .filter(|waiting| waiting.queue == queue)
            .map(|waiting| pending.class(waiting.class));
        if refusal.is_none()
            && !self.tree.spec(queue).preemption.is_enabled()
            && let Some(same) =
                awaiting_topology.find(|other| Arc::ptr_eq(&other.request, &class.request))
        {
            (class.refusal, class.denial) = (same.refusal, same.denial.clone());
            self.awaiting_topology
                .push(AwaitingTopology::new(queue, ClassId(count)));
        }
        pending.classes.push(class);
        Arc::make_mut(&mut classifier.classes).insert((queue, key), ClassId(count));
        Some(ClassId(count))
    }

    /// What Kueue said of a workload or its equivalent workload, if that is why the model does not
    /// admit them.
    pub(super) fn denial(&self, queue: NodeId, workload: &WorkloadInfo) -> Option<&Arc<Denial>> {
        let class = self
            .classifier
            .classes
            .get(&(queue, ClassKey::exact(workload)))?;
        self.queues[queue.0].class(*class).denial.as_ref()
    }

    /// Takes a pending workload out, as deleting it would.
    pub(super) fn withdraw(&mut self, queue: NodeId, entry: &Arc<Entry>) {
        let key = (queue, ClassKey::exact(&self.info_without_id(queue, entry)));
        if let Some(class) = self.classifier.classes.get(&key) {
            self.queues[queue.0].withdraw(*class, entry);
        }
    }

    /// False if a workload surely neither fits nor has victims.
    pub(super) fn may_succeed(&mut self, queue: NodeId, entry: &Arc<Entry>) -> bool {
        let request = self.tree.request(&self.classifier.queues, queue, entry);
        let workload = self.info_without_id(queue, entry);
        let nominator = self.admitted.nominator(&self.tree, &request, &workload);
        nominator.may_succeed(&mut self.ledger)
    }

    /// Follows an edit of a queue's preemption policies. Kueue then requeues the inadmissible.
    pub(super) fn set_preemption(&mut self, queue: NodeId, preemption: Preemption) {
        let tree = Arc::new(self.tree.with_preemption(queue, preemption));
        if !self.tree.has_preemption {
            self.admitted
                .enable_preemption(&tree, &self.classifier.is_active);
        }
        (self.ledger.tree, self.tree) = (Arc::clone(&tree), tree);
    }

    /// From now on every workload gets an exact class, however many there are.
    pub fn lift_class_limit(&mut self) {
        self.classifier.precision.exact = usize::MAX / 2;
    }

    /// Whether enough released quota would let a class start.
    pub fn can_ever_start(&self, queue: NodeId, class: ClassId) -> bool {
        let class = self.queues[queue.0].class(class);
        matches!(class.refusal, None | Some(Refusal::Topology))
            && class.request.can_ever_fit(&self.tree)
    }

    fn load_line(&mut self, cluster: &Cluster, queue: NodeId, visit: &mut impl FnMut(Loaded<'_>)) {
        let tree = Arc::clone(&self.tree);
        let line = &cluster.queues.cluster_queue(tree.name(queue)).line;
        let is_strict = tree.is_strict(queue);
        let (mut denied, mut preemptor) = (Vec::new(), None);
        let (first_id, extent) = (self.last_id, self.classifier.precision.extent);
        self.queues[queue.0].first_id = first_id;
        let mut heads = None;
        if extent == Extent::OnDemand {
            heads = class_heads(&cluster.queues, line);
        }
        let is_on_demand = heads.is_some();
        let mut end = match extent {
            Extent::Front(count) => count.min(line.len()),
            Extent::All | Extent::OnDemand => line.len(),
        };
        let entries = match heads {
            Some(heads) => Either::Left(heads.into_iter()),
            None => Either::Right(line.entries(0).take(end).enumerate()),
        };
        for (position, entry) in entries {
            let mut workload = self.info_without_id(queue, entry);
            let Some(class) = self.classify(queue, &workload) else {
                end = position;
                break;
            };
            workload.id = first_id + position as u32;
            workload.has_followers = is_on_demand && entry.class().is_some();
            let is_submitted = cluster.is_tried(tree.queue(queue), entry);
            visit(Loaded {
                queue,
                workload: &workload,
                class,
                is_submitted,
            });
            if !is_submitted {
                continue;
            }
            let pending = &mut self.queues[queue.0];
            denied.resize(pending.classes.len(), false);
            match entry.workload.denial_kind() {
                Some(DenialKind::Topology) if pending.class(class).refusal.is_none() => {
                    self.awaiting_topology
                        .push(AwaitingTopology::new(queue, class));
                    let class = pending.class_mut(class);
                    class.refusal = Some(Refusal::Topology);
                    class.denial.clone_from(&entry.workload.denial);
                }
                Some(DenialKind::NoTopology | DenialKind::PreemptionGated | DenialKind::Other) => {
                    let class = pending.class_mut(class);
                    class.refusal.get_or_insert(Refusal::Reported);
                    // The first is kept, since later ones may not be loaded.
                    let known = class.denial.as_ref();
                    if known.is_none_or(|known| known.kind == DenialKind::Topology) {
                        class.denial.clone_from(&entry.workload.denial);
                    }
                }
                Some(DenialKind::Preempting { .. }) if is_strict => preemptor = Some(class),
                Some(
                    DenialKind::InsufficientQuota
                    | DenialKind::ExceedsMaxQuota
                    | DenialKind::NoMatchingFlavor,
                ) => denied[class.0] = !is_strict,
                _ => {}
            }
            if entry.is_sticky() {
                preemptor = Some(class);
            }
            pending.append(class, workload);
        }
        self.last_id += end as u32;
        self.queues[queue.0].loaded_len = end;
        self.reorder(queue);
        if let Some(class) = preemptor {
            self.queues[queue.0].set_preemptor(class, !is_strict);
        }
        for class in (0..denied.len())
            .filter(|class| denied[*class])
            .map(ClassId)
        {
            if !self.is_retried_for_ever(queue, class) {
                self.queues[queue.0].park(class);
            }
        }
    }

    /// Loads the workload that comes after one that has left its class.
    pub(super) fn load_follower(&mut self, queue: NodeId, class: ClassId, left: &Arc<Entry>) {
        let queues = &self.classifier.queues;
        let line = &queues.cluster_queue(self.tree.name(queue)).line;
        if let Some(entry) = queues.index.next_in_class(left)
            && let Some(position) = line.position(entry).map(|at| at.in_cluster_queue)
            && position < self.queues[queue.0].loaded_len
        {
            let follower = WorkloadInfo {
                id: self.queues[queue.0].first_id + position as u32,
                has_followers: true,
                ..self.info_without_id(queue, entry)
            };
            self.submit(queue, class, follower);
        }
    }

    /// Whether Kueue tries a class's first workload for ever, rather than parking it.
    fn is_retried_for_ever(&mut self, queue: NodeId, class: ClassId) -> bool {
        let class = self.queues[queue.0].class(class);
        let Some(first) = class.first() else {
            return false;
        };
        let nominator = self.admitted.nominator(&self.tree, &class.request, first);
        class.request.may_resume && matches!(nominator.retry(&mut self.ledger), Attempts::Repeat)
    }
}

/// The first workload of each class and those that are in none, by position. Absent if they are so
/// many that reading the whole line is quicker.
fn class_heads<'a>(queues: &'a Snapshot, line: &'a Line) -> Option<Vec<(usize, &'a Arc<Entry>)>> {
    const MIN_CLASS_LEN: usize = 4;
    let mut heads = Vec::new();
    for class in line
        .lanes()
        .flat_map(|lane| queues.index.classes(lane.lane))
    {
        let first = class.get(0)?;
        match first.class() {
            Some(_) => heads.push(first),
            None => heads.extend(class.entries()),
        }
        if heads.len() > line.len() / MIN_CLASS_LEN {
            return None;
        }
    }
    let place = |entry| Some((line.position(entry)?.in_cluster_queue, entry));
    let mut heads: Vec<_> = heads.into_iter().filter_map(place).collect();
    heads.sort_unstable_by_key(|(position, _)| *position);
    Some(heads)
}

impl ClassKey {
    fn exact(workload: &WorkloadInfo) -> Self {
        let entry = &workload.entry;
        match entry.workload.status().replaces {
            Some(_) => Self::Alone(entry.serial),
            None => Self::Equivalent(
                entry.demand.id,
                workload.priority,
                workload.lane,
                refusal(entry),
            ),
        }
    }
}

fn refusal(entry: &Entry) -> Option<Refusal> {
    if entry.demand.is_oversized {
        Some(Refusal::Oversized)
    } else if entry.demand.violation.is_some() {
        Some(Refusal::InvalidRequests)
    } else if entry.lane().is_some() && !entry.workload.status().open_checks.is_empty() {
        Some(Refusal::FailedCheck)
    } else {
        None
    }
}

impl CohortTree {
    /// A hash that demands share if they are within a few percent, and may use the same flavors.
    pub fn similarity(&self, demand: &Demand) -> u64 {
        const SIGNIFICANT_BITS: u32 = 4;
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        for (resource, amount) in demand.total.iter() {
            let dropped = (i64::BITS - amount.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
            (resource, amount >> dropped << dropped).hash(&mut hasher);
        }
        for set in &demand.pod_sets {
            let pod = &set.spec;
            let tolerations = self.has_taints.then_some(&pod.tolerations);
            (set.min_count, set.wants_topology, &set.topology_level).hash(&mut hasher);
            (&pod.node_selector, pod.node_affinity(), tolerations).hash(&mut hasher);
        }
        demand.allowed_flavors.hash(&mut hasher);
        hasher.finish()
    }
}
