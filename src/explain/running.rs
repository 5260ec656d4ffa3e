//! What a running workload holds, and who may preempt it.

use itertools::Itertools;

use super::{
    Detail, Explainer,
    pods::{self, Pods},
    report::{Preemptor, Requests, RunningWorkloadStatus},
    words,
};
use crate::{
    admission::{AccountId, Cluster, Ledger, NodeId, PreemptionReason},
    model::{Kind, PreemptionPolicy, Reservation, Workload},
    queue::Entry,
};

const MAX_PREEMPTORS: usize = 16;

/// A workload's quota, as its tree counts it.
struct Holding<'a> {
    ledger: &'a Ledger,
    queue: NodeId,
    accounts: Vec<AccountId>,
    priority: i64,
}

impl Explainer {
    /// Whether it is admitted, and nothing that we know of keeps it from running.
    pub fn is_running(&self, workload: &Workload) -> bool {
        matches!(self.pods(workload), Some(Pods::Running | Pods::Unknown))
    }

    /// Absent unless it [runs](Self::is_running).
    pub fn running_status(&self, entry: &Entry, detail: Detail) -> Option<RunningWorkloadStatus> {
        let workload = &entry.workload;
        let (held, pods) = (workload.held_quota()?, self.pods(workload)?);
        if let Pods::Stuck(_) = pods {
            return None;
        }
        let holding = Holding::new(&self.cluster, entry, held);
        let mut status = RunningWorkloadStatus {
            owner: workload.owner().map(Into::into),
            local_queue_name: workload.queue.clone(),
            cluster_queue_name: held.cluster_queue.clone(),
            priority: workload.priority(),
            flavors: held.flavors(),
            size: words::headline(&held.total()),
            requests: Requests(held.total()),
            since: workload.admitted_at(),
            borrowing: holding.as_ref().map(Holding::borrows),
            preemptible: holding
                .as_ref()
                .map(|holding| holding.preemptors(false).next().is_some()),
            pods_checked: matches!(pods, Pods::Running),
            evictions: workload.status().evictions.as_deref().map(Into::into),
            ..RunningWorkloadStatus::default()
        };
        status.message = match &holding {
            Some(holding) if holding.borrows() => {
                "its queue is above its own quota, so it is on borrowed quota"
            }
            Some(holding) if holding.is_above_quota() => {
                "its queue is above its quota, and in no cohort"
            }
            Some(_) => "it is within its queue's own quota",
            None => "its ClusterQueue was not read, so who may preempt it is unknown",
        }
        .into();
        if let Some(holding) = holding
            && detail != Detail::Brief
        {
            let preemptors = holding.preemptors(detail == Detail::FullWithNames);
            status.preemptible_by = preemptors.unique().take(MAX_PREEMPTORS).collect();
            status.message = format!("{}; {}", status.message, sentence(&status.preemptible_by));
        }
        Some(status)
    }

    fn pods(&self, workload: &Workload) -> Option<Pods<'_>> {
        let is_staying = workload.is_admitted() && workload.status().evicted.is_none();
        is_staying.then(|| pods::of(&self.cluster, &self.nodes, workload))
    }
}

impl<'a> Holding<'a> {
    fn new(cluster: &'a Cluster, entry: &Entry, held: &Reservation) -> Option<Self> {
        if !cluster.coverage.has(Kind::ClusterQueue) {
            return None;
        }
        let (index, queue) = cluster.hierarchy.place(&held.cluster_queue)?;
        let charges = held.charges.iter().filter(|charge| charge.amount > 0);
        let accounts = charges.filter_map(|charge| {
            cluster
                .tree(index)
                .account(queue, &charge.flavor, &charge.resource)
        });
        Some(Self {
            ledger: cluster.ledger(index),
            queue,
            accounts: accounts.collect(),
            priority: entry.effective_priority(&cluster.queues.config),
        })
    }

    fn borrows(&self) -> bool {
        self.is_above_quota() && self.ledger.tree().parent(self.queue).is_some()
    }

    fn is_above_quota(&self) -> bool {
        self.accounts
            .iter()
            .any(|account| self.ledger.borrowed(*account) > 0)
    }

    fn preemptors(&self, with_names: bool) -> impl Iterator<Item = Preemptor> {
        let (tree, borrows) = (self.ledger.tree(), self.borrows());
        let may_reclaim = move |queue: &NodeId| {
            let policy = tree.spec(*queue).preemption.reclaim_within_cohort;
            *queue != self.queue && policy != PreemptionPolicy::Never
        };
        let others = borrows.then(|| tree.queues().filter(may_reclaim));
        std::iter::once(self.queue)
            .chain(others.into_iter().flatten())
            .filter_map(move |queue| {
                let policies = &tree.spec(queue).preemption;
                let (reason, policy) = if queue == self.queue {
                    (
                        PreemptionReason::InClusterQueue,
                        policies.within_cluster_queue,
                    )
                } else {
                    (self.claim_of(queue)?, policies.reclaim_within_cohort)
                };
                let min_priority = match policy {
                    PreemptionPolicy::Never => return None,
                    _ if reason == PreemptionReason::InCohortReclaimWhileBorrowing => {
                        Some(self.priority + 1)
                    }
                    PreemptionPolicy::Any => None,
                    PreemptionPolicy::LowerPriority => Some(self.priority + 1),
                    // A peer could only if it is older.
                    PreemptionPolicy::LowerOrNewerEqualPriority => Some(self.priority),
                };
                Some(Preemptor {
                    cluster_queue_name: (with_names || queue == self.queue)
                        .then(|| tree.name(queue).clone()),
                    reason: format!("{reason:?}"),
                    min_priority,
                })
            })
    }

    /// On what ground another queue could take back something that this workload holds.
    fn claim_of(&self, other: NodeId) -> Option<PreemptionReason> {
        let (ledger, tree) = (self.ledger, self.ledger.tree());
        let [our_side, their_side] = tree.sides(self.queue, other);
        let up_to = |from, side| {
            let path = std::iter::once(from).chain(tree.ancestors(from));
            path.take_while_inclusive(move |node| *node != side)
        };
        let of = |account, node, figure: fn(&Ledger, AccountId) -> i64| {
            tree.counterpart(account, node)
                .map_or(0, |account| figure(ledger, account))
        };
        let contested = self.accounts.iter().copied().filter(|account| {
            of(*account, other, Ledger::ceiling) > 0
                && up_to(self.queue, our_side).all(|node| of(*account, node, Ledger::borrowed) > 0)
        });
        let contested = contested.collect_vec();
        let has_quota = |account: &AccountId| {
            up_to(other, their_side).any(|node| of(*account, node, Ledger::unused) > 0)
        };
        if contested.is_empty() {
            None
        } else if contested.iter().any(has_quota) {
            Some(PreemptionReason::InCohortReclamation)
        } else if tree.config.preemption_strategies().is_some() {
            (ledger.share(their_side) < ledger.share(our_side))
                .then_some(PreemptionReason::InCohortFairSharing)
        } else {
            let rule = &tree.spec(other).preemption.borrow_within_cohort;
            let is_exposed = rule.policy != PreemptionPolicy::Never
                && rule
                    .max_priority_threshold
                    .is_none_or(|threshold| self.priority <= threshold.into());
            is_exposed.then_some(PreemptionReason::InCohortReclaimWhileBorrowing)
        }
    }
}

fn sentence(preemptors: &[Preemptor]) -> String {
    const MAX_NAMED: usize = 3;
    if preemptors.is_empty() {
        return "no queue's policy lets it be preempted as things are".into();
    }
    let describe = |preemptor: &Preemptor| {
        let queue = match &preemptor.cluster_queue_name {
            _ if preemptor.reason == "InClusterQueue" => "its own queue".into(),
            Some(name) => format!("ClusterQueue {name}"),
            None => "another queue of the cohort".into(),
        };
        let priority = preemptor
            .min_priority
            .map_or("any priority".into(), |priority| {
                format!("priority {priority} or more")
            });
        format!("workloads of {priority} in {queue} ({})", preemptor.reason)
    };
    let named = preemptors
        .iter()
        .take(MAX_NAMED)
        .map(describe)
        .format(", or by ");
    let more = if preemptors.len() > MAX_NAMED {
        ", or from other queues"
    } else {
        ""
    };
    format!("it may be preempted by {named}{more}")
}
