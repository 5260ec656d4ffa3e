//! The workloads that hold a tree's quota, in the order in which Kueue would preempt them.

use std::{
    cmp::Reverse,
    ops::Index,
    sync::{Arc, OnceLock},
};

use super::{
    CohortTree, Ledger, NodeId, Nominator, Preemptor, QuotaRequest, Usage, WorkloadInfo,
    ledger::add_to, preemption::Borrowers,
};
use crate::queue::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AdmittedId(u32);

/// A workload that holds quota. One that is admitted again gets a new entry.
#[derive(Clone)]
pub struct Admitted {
    pub workload: WorkloadInfo,
    pub queue: NodeId,
    pub usage: Arc<Usage>,
    /// In seconds since the epoch.
    pub reserved_at: i64,
    pub state: AdmittedState,
    /// Its LocalQueue's usage under admission fair sharing, as bits that sort as the number does.
    pub(super) local_usage: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdmittedState {
    Running,
    /// It still holds its quota.
    Evicted,
    Released,
}

/// The order in which candidates of different queues are preempted: by lowest priority, then latest
/// reservation.
pub(super) type CandidateOrder = (i64, Reverse<i64>, u64, AdmittedId);

#[derive(Clone)]
pub struct AdmittedSet {
    all: Vec<Admitted>,
    /// For each queue whose workloads can be preempted, those that hold quota.
    candidates: Vec<Option<Vec<AdmittedId>>>,
    /// Worked out on first use after each change.
    borrowers: OnceLock<Borrowers>,
}

impl AdmittedId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<AdmittedId> for AdmittedSet {
    type Output = Admitted;

    fn index(&self, id: AdmittedId) -> &Admitted {
        &self.all[id.index()]
    }
}

impl AdmittedSet {
    pub(super) const fn empty() -> Self {
        Self {
            all: Vec::new(),
            candidates: Vec::new(),
            borrowers: OnceLock::new(),
        }
    }

    /// The holders of a tree. Kueue preempts nobody from a queue that is not active.
    pub(super) fn new(
        tree: &CohortTree,
        queues: &Snapshot,
        now: i64,
        is_active: impl Fn(NodeId) -> bool,
    ) -> Self {
        let mut all = Vec::new();
        for queue in tree.queues() {
            let state = queues.cluster_queue(tree.name(queue));
            let has_usage = queues.orders_by_usage(tree.name(queue));
            for entry in state.holders.values() {
                let Some(held) = entry.workload.held_quota() else {
                    continue;
                };
                let mut usage = Vec::with_capacity(held.charges.len());
                for charge in &held.charges {
                    if let Some(account) = tree.account(queue, &charge.flavor, &charge.resource) {
                        add_to(&mut usage, account, charge.amount);
                    }
                }
                let lane = has_usage.then(|| queues.lane_of(&entry.workload)).flatten();
                let local_usage = lane.and_then(|lane| state.line.lane_usage(lane.id));
                let is_evicted = entry.workload.status().evicted.is_some();
                all.push(Admitted {
                    workload: WorkloadInfo::new(entry, lane.map(|lane| lane.id), &tree.config),
                    queue,
                    usage: usage.into(),
                    reserved_at: held.reserved_at.map_or(now, |at| at.as_second()),
                    state: if is_evicted {
                        AdmittedState::Evicted
                    } else {
                        AdmittedState::Running
                    },
                    local_usage: local_usage.map_or(0, f64::to_bits),
                });
            }
        }
        // Ids then break the ties that the first bytes of UIDs leave.
        all.sort_by(|a, b| {
            let [a, b] = [a, b].map(|admitted| &admitted.workload);
            let whole = || a.entry.workload.meta.uid.cmp(&b.entry.workload.meta.uid);
            a.uid.cmp(&b.uid).then_with(whole)
        });
        let can_be_preempted = |queue| tree.has_preemption && is_active(queue);
        let mut candidates: Vec<_> = tree
            .queues()
            .map(|queue| can_be_preempted(queue).then(Vec::new))
            .collect();
        for (index, admitted) in (0..).zip(&mut all) {
            admitted.workload.id = index;
            if let Some(ids) = &mut candidates[admitted.queue.0] {
                ids.push(AdmittedId(index));
            }
        }
        let mut set = Self {
            all,
            candidates,
            ..Self::empty()
        };
        tree.queues().for_each(|queue| set.sort(queue));
        set
    }

    /// Makes the admitted workloads preemption candidates, once a tree gains a preemption policy.
    pub(super) fn enable_preemption(&mut self, tree: &CohortTree, is_active: &[bool]) {
        self.borrowers.take();
        self.candidates = is_active
            .iter()
            .map(|is_active| is_active.then(Vec::new))
            .collect();
        for (index, admitted) in (0..).zip(&self.all) {
            if let Some(ids) = &mut self.candidates[admitted.queue.0]
                && admitted.state != AdmittedState::Released
            {
                ids.push(AdmittedId(index));
            }
        }
        tree.queues().for_each(|queue| self.sort(queue));
    }

    pub(super) fn disable_preemption(&mut self) {
        self.borrowers.take();
        self.candidates.fill(None);
    }

    /// Includes the workloads that have been released.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (AdmittedId, &Admitted)> {
        let all = self.all.iter().enumerate();
        all.map(|(index, admitted)| (AdmittedId(index as u32), admitted))
    }

    /// Prepares to nominate a pending workload, which may preempt those of this set.
    pub fn nominator<'a>(
        &'a self,
        tree: &'a CohortTree,
        request: &'a QuotaRequest,
        workload: &WorkloadInfo,
    ) -> Nominator<'a> {
        let preemptor = Preemptor {
            tree,
            admitted: self,
            already_preempted: &[],
            queue: request.queue,
            priority: workload.priority,
            queued_at: workload.queued_at,
        };
        Nominator { request, preemptor }
    }

    /// The ledger must hold these workloads' quota, and nothing else.
    pub(super) fn borrowers(&self, ledger: &mut Ledger) -> &Borrowers {
        self.borrowers.get_or_init(|| {
            ledger.work += 2 * ledger.tree().nodes.len() as u64;
            Borrowers::new(self, ledger)
        })
    }

    /// A queue's preemption candidates: evicted ones first, then by lowest priority. Under
    /// admission fair sharing, the highest LocalQueue usage comes before priority.
    pub(super) fn candidates(&self, queue: NodeId) -> &[AdmittedId] {
        let candidates = self.candidates.get(queue.0);
        candidates.and_then(Option::as_deref).unwrap_or_default()
    }

    pub(super) fn order(&self, id: AdmittedId) -> CandidateOrder {
        order(&self.all, id)
    }

    pub(super) fn insert(&mut self, admitted: Admitted) -> AdmittedId {
        let id = AdmittedId(self.all.len() as u32);
        self.all.push(admitted);
        self.borrowers.take();
        self.add_candidate(id);
        id
    }

    pub(super) fn set_state(&mut self, id: AdmittedId, state: AdmittedState) {
        self.borrowers.take();
        self.remove_candidate(id);
        self.all[id.index()].state = state;
        if state != AdmittedState::Released {
            self.add_candidate(id);
        }
    }

    pub(super) fn set_local_usage(&mut self, queue: NodeId, usage: impl Fn(&WorkloadInfo) -> u64) {
        for id in self.candidates[queue.0].iter().flatten() {
            let admitted = &mut self.all[id.index()];
            admitted.local_usage = usage(&admitted.workload);
        }
        self.sort(queue);
    }

    fn sort(&mut self, queue: NodeId) {
        if let Some(ids) = &mut self.candidates[queue.0] {
            ids.sort_by_cached_key(|id| order_in_queue(&self.all, *id));
        }
    }

    fn add_candidate(&mut self, id: AdmittedId) {
        if let Some(ids) = &mut self.candidates[self.all[id.index()].queue.0] {
            ids.insert(insertion_point(&self.all, ids, id), id);
        }
    }

    fn remove_candidate(&mut self, id: AdmittedId) {
        if let Some(ids) = &mut self.candidates[self.all[id.index()].queue.0] {
            let at = insertion_point(&self.all, ids, id);
            if ids.get(at) == Some(&id) {
                ids.remove(at);
            }
        }
    }
}

fn insertion_point(all: &[Admitted], sorted: &[AdmittedId], id: AdmittedId) -> usize {
    let key = order_in_queue(all, id);
    sorted.partition_point(|other| order_in_queue(all, *other) < key)
}

fn order_in_queue(all: &[Admitted], id: AdmittedId) -> impl Ord + use<> {
    let admitted = &all[id.index()];
    let is_running = admitted.state == AdmittedState::Running;
    (is_running, Reverse(admitted.local_usage), order(all, id))
}

fn order(all: &[Admitted], id: AdmittedId) -> CandidateOrder {
    let Admitted {
        workload,
        reserved_at,
        ..
    } = &all[id.index()];
    (workload.priority, Reverse(*reserved_at), workload.uid, id)
}
