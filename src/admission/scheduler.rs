//! One tree's workloads, and the scheduler's loop over them.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    Admitted, AdmittedId, AdmittedSet, ClassId, CohortTree, CycleEvent, Ledger, NodeId, Usage,
    WorkloadInfo, admitted::AdmittedState, cycle::CycleProgress, load::Classifier,
    local_usage::LocalUsage, pending::PendingQueue,
};
use crate::model::digest;

/// Heads that swap flavors for ever repeat themselves long before this many cycles.
const MAX_CYCLES_WITHOUT_CHANGE: usize = 256;

/// In units of the budget. One unit is a quick test of one head.
const COST_OF_AN_ATTEMPT: u64 = 8;

/// The state of Kueue's scheduler for one tree. A clone shares the workloads that were loaded.
#[derive(Clone)]
pub struct Scheduler {
    pub(super) tree: Arc<CohortTree>,
    pub(super) ledger: Ledger,
    pub(super) admitted: AdmittedSet,
    pub(super) queues: Vec<PendingQueue>,
    /// The active queues that have had a pending workload.
    pub(super) in_use: Vec<NodeId>,
    pub(super) classifier: Classifier,
    /// For the queues under admission fair sharing.
    pub(super) local_usage: HashMap<NodeId, LocalUsage>,
    /// The workloads that have been evicted and not released.
    pub(super) evicted: Vec<AdmittedId>,
    /// The classes that await room in a topology.
    pub(super) awaiting_topology: Vec<AwaitingTopology>,
    pub(super) pods_ready: PodsReady,
    /// In seconds since the epoch.
    pub(super) now: i64,
    pub(super) cycles: u64,
    pub(super) last_id: u32,
    /// The work that it may still do. When that is spent, [`run`](Self::run) does nothing. Work
    /// is counted, not timed, so that equal states give equal results.
    pub budget: u64,
}

#[derive(Clone)]
pub(super) struct AwaitingTopology {
    pub queue: NodeId,
    pub class: ClassId,
    /// The share of its request that has been released so far.
    released: f64,
}

impl AwaitingTopology {
    pub fn new(queue: NodeId, class: ClassId) -> Self {
        Self {
            queue,
            class,
            released: 0.0,
        }
    }
}

/// Where `waitForPodsReady.blockAdmission` has got to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PodsReady {
    NotRequired,
    All,
    /// The next head that fits will stop the scheduler.
    NotYet,
    /// A head that fits has stopped it.
    Awaited,
}

impl Scheduler {
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn admitted(&self) -> &AdmittedSet {
        &self.admitted
    }

    /// The workloads that have been evicted, and still hold their quota.
    pub fn evicted(&self) -> &[AdmittedId] {
        &self.evicted
    }

    /// The workload that a queue would try next, and its class.
    pub fn head(&self, queue: NodeId) -> Option<(&WorkloadInfo, ClassId)> {
        let pending = &self.queues[queue.0];
        let class = pending.head()?;
        Some((pending.class(class).first()?, class))
    }

    /// Runs cycles until they only repeat themselves.
    pub fn run(&mut self, observe: &mut dyn FnMut(&Self, CycleEvent<'_>)) {
        let (mut queues, mut seen) = (self.in_use.clone(), Vec::new());
        while self.budget > 0 && self.pods_ready != PodsReady::Awaited {
            if !self.skip_futile_cycles(&mut queues) {
                return;
            }
            let progress = self.cycle(&queues, observe);
            self.spend(queues.len() as u64 * COST_OF_AN_ATTEMPT);
            match progress {
                CycleProgress::None => return,
                CycleProgress::Changed => seen.clear(),
                CycleProgress::Scanned => {
                    let scan_positions = self.scan_positions(&queues);
                    if seen.contains(&scan_positions) || seen.len() == MAX_CYCLES_WITHOUT_CHANGE {
                        return;
                    }
                    seen.push(scan_positions);
                }
            }
        }
    }

    /// Runs the active workloads first, and then the inadmissible ones too.
    pub fn run_with_inadmissible(&mut self, observe: &mut dyn FnMut(&Self, CycleEvent<'_>)) {
        self.run(observe);
        self.requeue_inadmissible();
        self.run(observe);
    }

    /// Runs as Kueue does once quota is released. It requeues the inadmissible workloads a second
    /// later, so the active heads go first. If one of them preempts, the rest wait for its victims.
    pub fn run_after_release(&mut self, observe: &mut dyn FnMut(&Self, CycleEvent<'_>)) {
        let evicted = self.evicted.len();
        self.run(observe);
        if self.evicted.len() == evicted {
            self.requeue_inadmissible();
            self.run(observe);
        }
    }

    /// Runs a single cycle.
    pub fn step(&mut self, observe: &mut dyn FnMut(&Self, CycleEvent<'_>)) {
        self.cycle(&self.in_use.clone(), observe);
    }

    /// Returns every parked workload to its queue, as Kueue's `QueueInadmissibleWorkloads` does.
    pub fn requeue_inadmissible(&mut self) {
        for queue in &self.in_use {
            self.queues[queue.0].requeue_inadmissible();
        }
    }

    /// Adds a pending workload to the class that [`classify`](Self::classify) gave it.
    pub fn submit(&mut self, queue: NodeId, class: ClassId, workload: WorkloadInfo) {
        self.queues[queue.0].push(class, workload);
    }

    /// Marks a workload as evicted. It holds its quota until it is released.
    pub fn evict(&mut self, id: AdmittedId) {
        self.admitted.set_state(id, AdmittedState::Evicted);
        self.evicted.push(id);
    }

    /// Gives back the quota of a workload that has finished or stopped, if it still holds any.
    pub fn release(&mut self, id: AdmittedId) -> bool {
        let admitted = &self.admitted[id];
        match admitted.state {
            AdmittedState::Released => return false,
            AdmittedState::Evicted => self.evicted.retain(|evicted| *evicted != id),
            AdmittedState::Running => {}
        }
        self.ledger.remove(&admitted.usage);
        self.awaiting_topology.retain_mut(|waiting| {
            let class = self.queues[waiting.queue.0].class_mut(waiting.class);
            waiting.released += class.request.share_of(&self.tree, &admitted.usage);
            if waiting.released < 1.0 {
                return true;
            }
            class.refusal.take().is_none()
        });
        self.queues[admitted.queue.0].generation += 1;
        if let Some(usage) = self.local_usage.get_mut(&admitted.queue) {
            usage.release(&admitted.workload);
        }
        self.admitted.set_state(id, AdmittedState::Released);
        true
    }

    /// Releases an evicted workload, which goes back to its queue if it was preempted or lost
    /// a node.
    pub fn requeue_victim(&mut self, id: AdmittedId) {
        let (queue, workload) = (self.admitted[id].queue, self.admitted[id].workload.clone());
        // Other evictions end in a backoff, a deactivation or a stopped queue.
        let evicted = workload.entry.workload.status().evicted.as_ref();
        let returns =
            evicted.is_none_or(|evicted| matches!(&*evicted.reason, "Preempted" | "NodeFailures"));
        if self.release(id)
            && returns
            && let Some(class) = self.classify(queue, &workload)
        {
            self.submit(queue, class, workload);
        }
    }

    /// Lets every evicted workload stop.
    pub(super) fn requeue_victims(&mut self) {
        for id in self.evicted.clone() {
            self.requeue_victim(id);
        }
    }

    /// From now on, takes the pods of each admitted workload to be ready at once.
    pub fn assume_pods_ready(&mut self) {
        self.pods_ready = PodsReady::NotRequired;
    }

    /// From now on, finds no victims.
    pub fn assume_no_preemption(&mut self) {
        self.admitted.disable_preemption();
    }

    /// Whether a head that fits has stopped the scheduler until others' pods are ready.
    pub fn is_blocked(&self) -> bool {
        self.pods_ready == PodsReady::Awaited
    }

    /// Moves the clock on, to a time in seconds since the epoch.
    pub fn advance(&mut self, now: i64) {
        self.now = now;
        let sampled = self.local_usage.iter_mut();
        let sampled = sampled.filter_map(|(queue, usage)| usage.sample(now).then_some(*queue));
        for queue in sampled.collect::<Vec<_>>() {
            self.reorder(queue);
        }
    }

    /// Takes the first workload of a class out of its queue. The caller charges the ledger.
    pub(super) fn admit(
        &mut self,
        queue: NodeId,
        class: ClassId,
        usage: &Usage,
    ) -> Option<AdmittedId> {
        let mut workload = self.queues[queue.0].pop(class)?;
        if std::mem::take(&mut workload.has_followers) {
            self.load_follower(queue, class, &workload.entry);
        }
        let pending = &self.queues[queue.0];
        let has_usage = self
            .local_usage
            .get_mut(&queue)
            .map(|usage| usage.admit(&workload));
        let id = self.admitted.insert(Admitted {
            local_usage: pending.usage_of(&workload),
            workload,
            queue,
            usage: usage.into(),
            reserved_at: self.now,
            state: AdmittedState::Running,
        });
        if has_usage.is_some() {
            self.reorder(queue);
        }
        if self.pods_ready == PodsReady::All {
            self.pods_ready = PodsReady::NotYet;
        }
        Some(id)
    }

    /// Parks a head that Kueue would not admit, and tells whether its queue moves on.
    pub(super) fn park_head(&mut self, queue: NodeId) -> bool {
        let pending = &mut self.queues[queue.0];
        match pending.head() {
            Some(class) if !self.tree.is_strict(queue) => {
                pending.park(class);
                true
            }
            _ => false,
        }
    }

    /// Follows a change in the usage of a queue's LocalQueues.
    pub(super) fn reorder(&mut self, queue: NodeId) {
        let pending = &mut self.queues[queue.0];
        pending.sort(
            self.local_usage
                .get(&queue)
                .into_iter()
                .flat_map(LocalUsage::iter),
        );
        self.budget = self.budget.saturating_sub(pending.classes.len() as u64);
        self.admitted
            .set_local_usage(queue, |workload| pending.usage_of(workload));
    }

    /// A cycle in which no head can succeed only parks them, which is done here at a fraction of
    /// the cost. Keeps the queues that still have a head, and tells whether any of those may
    /// succeed.
    fn skip_futile_cycles(&mut self, queues: &mut Vec<NodeId>) -> bool {
        queues.retain(|queue| self.queues[queue.0].head().is_some());
        // Those from here on are StrictFIFO queues whose heads are futile, and stay.
        let mut moving = queues.len();
        while moving > 0 {
            self.spend(moving as u64);
            if !queues[..moving].iter().all(|queue| self.is_futile(*queue)) {
                return true;
            }
            self.cycles += 1;
            for at in (0..moving).rev() {
                let queue = queues[at];
                let is_strict = !self.park_head(queue);
                if is_strict || self.queues[queue.0].head().is_none() {
                    moving -= 1;
                    queues.swap(at, moving);
                }
            }
        }
        false
    }

    /// Whether a queue's head would surely fail, and leave no scan of flavors to resume.
    fn is_futile(&mut self, queue: NodeId) -> bool {
        let pending = &self.queues[queue.0];
        let Some(class) = pending.head().map(|class| pending.class(class)) else {
            return true;
        };
        let (Some(workload), None) = (class.first(), class.refusal) else {
            return true;
        };
        let nominator = self
            .admitted
            .nominator(&self.tree, &class.request, workload);
        !class.request.may_resume && !nominator.may_succeed(&mut self.ledger)
    }

    fn spend(&mut self, work: u64) {
        let searches = std::mem::take(&mut self.ledger.work);
        self.budget = self.budget.saturating_sub(work + searches);
    }

    /// A hash of where the heads' scans of flavors will resume.
    fn scan_positions(&self, queues: &[NodeId]) -> u64 {
        let scan = |queue: &NodeId| {
            let pending = &self.queues[queue.0];
            let last = pending.class(pending.head()?).last_attempt.as_ref()?;
            Some(digest((queue, &last.picks)))
        };
        queues.iter().filter_map(scan).fold(0, u64::wrapping_add)
    }
}
