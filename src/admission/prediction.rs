//! What the scheduler will make of a tree's pending workloads, if nothing else changes.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Assignment, Attempts, ClaimKind, Cluster, CycleEvent, Extent, FlavorAssignmentMode, NodeId,
    Precision, PreemptionReason, PreemptionTarget, QuotaClaim, QuotaRequest, Scheduler,
    WorkloadInfo,
};
use crate::{
    model::{Denial, Name, Preemption},
    queue::Entry,
};

/// In units of [`Scheduler::budget`]. It takes some tens of milliseconds to spend, and admits about
/// 50,000 workloads.
const BUDGET: u64 = 1 << 19;
/// Victims may preempt others in their turn. With fair sharing that can go on for ever.
pub(super) const MAX_ROUNDS_OF_EVICTIONS: usize = 16;

pub struct Predictions {
    /// By serial.
    outcomes: HashMap<u32, PredictedOutcome>,
    /// The scheduler once it has done all that it can before a victim stops or a pod is ready.
    at_rest: Scheduler,
    /// For each queue, whether the end of its line was left out.
    is_cut: Vec<bool>,
    /// Whether pods that are not ready yet keep everything from being admitted.
    is_blocked: bool,
}

/// What becomes of one workload.
#[derive(Clone, Default)]
pub struct PredictedOutcome {
    /// Absent if it waits for something to finish or change.
    pub admission: Option<PredictedAdmission>,
    /// Absent if the scheduler admits it, or preempts for it, at once.
    pub stalled: Option<Stalled>,
    /// Whether some workloads before it were left out, for want of time or of classes.
    pub is_approximate: bool,
}

#[derive(Clone)]
pub struct PredictedAdmission {
    pub flavors: Vec<Name>,
    /// Each pod set's count, if it gets fewer pods than it asks for.
    pub counts: Option<Vec<u32>>,
    /// Whether it needs quota that others still hold.
    pub preempts: bool,
    /// It is empty for a preemptor that shares the victims of another.
    pub victims: Vec<PredictedVictim>,
}

#[derive(Clone)]
pub struct PredictedVictim {
    pub entry: Arc<Entry>,
    pub reason: PreemptionReason,
}

/// Why the scheduler gets nowhere with a workload for now.
#[derive(Clone)]
pub enum Stalled {
    /// It has too little quota by the time that it is tried.
    Quota,
    /// Another queue's head keeps the quota from it in every cycle.
    Claimed {
        by: NodeId,
        kind: ClaimKind,
    },
    /// It is not tried, since its queue's head is never parked.
    Behind(Arc<Entry>, StalledHead),
    /// Kueue has refused it or an equivalent workload, for a cause that the model leaves out.
    Refused(Arc<Denial>),
    PodsReady,
}

/// Why a head stays the head.
#[derive(Clone)]
pub enum StalledHead {
    /// It has too little quota, or is refused, and its queue is StrictFIFO.
    Strict,
    Preempting,
    Claimed {
        by: NodeId,
        kind: ClaimKind,
    },
    /// Its pod sets swap flavors at each attempt.
    Repeating,
}

impl Predictions {
    pub fn new(cluster: &Cluster, tree: usize, extent: Extent) -> Self {
        let precision = Precision {
            extent,
            ..Precision::EXACT
        };
        let mut scheduler = Scheduler::load(cluster, tree, precision, |_| {});
        let is_cut = scheduler.tree.queues().map(|queue| {
            let line = &cluster
                .queues
                .cluster_queue(scheduler.tree.name(queue))
                .line;
            scheduler.queues[queue.0].loaded_len < line.len()
        });
        let is_cut = is_cut.collect();
        scheduler.budget = BUDGET;
        let mut outcomes = HashMap::default();
        // No object shows whether Kueue is about to requeue the inadmissible workloads, so that is
        // assumed.
        scheduler.run_with_inadmissible(&mut recorder(&mut outcomes, When::Now));
        let is_blocked = cluster.queues.is_admission_blocked();
        run_after_evictions(&scheduler, &mut outcomes, is_blocked, None);
        Self {
            is_blocked,
            outcomes,
            at_rest: scheduler,
            is_cut,
        }
    }

    /// False if a workload only has the outcome of all that the scheduler did not get to in its
    /// class.
    pub fn is_individual(&self, queue: NodeId, entry: &Entry) -> bool {
        self.at_rest.budget == 0
            || self.is_cut[queue.0]
            || self.outcomes.contains_key(&entry.serial)
    }

    /// For a workload of a queue's line, or a previewed one.
    pub fn outcome(
        &self,
        cluster: &Cluster,
        queue: NodeId,
        entry: &Arc<Entry>,
    ) -> PredictedOutcome {
        if entry.is_preview() {
            return self.outcome_of_preview(queue, entry);
        }
        let mut outcome = complete_outcome(&self.at_rest, &self.outcomes, queue, entry);
        let line = &cluster
            .queues
            .cluster_queue(self.at_rest.tree.name(queue))
            .line;
        let loaded = self.at_rest.queues[queue.0].loaded_len;
        let is_left_out = self.at_rest.budget == 0
            || (self.is_cut[queue.0]
                && line
                    .position(entry)
                    .is_some_and(|at| at.in_cluster_queue >= loaded));
        if is_left_out && matches!(outcome.stalled, Some(Stalled::Quota)) {
            outcome = self.nominate_alone(cluster, queue, entry);
        }
        outcome
    }

    /// How a previewed workload starts at once, if it is submitted in place of another.
    pub fn if_resubmitted(
        &self,
        queue: NodeId,
        old: &Arc<Entry>,
        new: &Arc<Entry>,
    ) -> Option<PredictedAdmission> {
        let attempt = |requeues: bool| {
            let (_, mut outcomes) = self.run_with_change(|scheduler| {
                scheduler.withdraw(queue, old);
                scheduler.enqueue(queue, new);
                if requeues {
                    scheduler.requeue_inadmissible();
                }
            });
            outcomes.remove(&new.serial)?.admission
        };
        // It must start whether or not the inadmissible workloads are requeued at that moment,
        // since another queue may then get in first. Trying them all again is the slow part.
        let admission = attempt(false)?;
        attempt(true)?;
        Some(admission)
    }

    /// How a workload starts at once, if its queue gets other preemption policies.
    pub fn with_preemption(
        &self,
        queue: NodeId,
        entry: &Arc<Entry>,
        policies: Preemption,
    ) -> Option<PredictedAdmission> {
        let (_, mut outcomes) = self.run_with_change(|scheduler| {
            scheduler.set_preemption(queue, policies);
            if entry.is_preview() {
                scheduler.enqueue(queue, entry);
            }
            // Otherwise nothing that the others do can start it, and trying them all is slow.
            if scheduler.may_succeed(queue, entry) {
                scheduler.requeue_inadmissible();
            }
        });
        outcomes.remove(&entry.serial)?.admission
    }

    fn outcome_of_preview(&self, queue: NodeId, entry: &Arc<Entry>) -> PredictedOutcome {
        let (scheduler, mut outcomes) =
            self.run_with_change(|scheduler| scheduler.enqueue(queue, entry));
        run_after_evictions(
            &scheduler,
            &mut outcomes,
            self.is_blocked,
            Some(entry.serial),
        );
        complete_outcome(&scheduler, &outcomes, queue, entry)
    }

    /// Applies a change to a copy of the scheduler at rest, and runs it.
    fn run_with_change(
        &self,
        change: impl FnOnce(&mut Scheduler),
    ) -> (Scheduler, HashMap<u32, PredictedOutcome>) {
        let (mut scheduler, mut outcomes) = (self.at_rest.clone(), HashMap::default());
        scheduler.budget = BUDGET;
        change(&mut scheduler);
        scheduler.run(&mut recorder(&mut outcomes, When::Now));
        (scheduler, outcomes)
    }

    /// Tries a workload that the scheduler did not get to, against what the others left.
    fn nominate_alone(
        &self,
        cluster: &Cluster,
        queue: NodeId,
        entry: &Arc<Entry>,
    ) -> PredictedOutcome {
        let Scheduler {
            tree,
            ledger,
            admitted,
            ..
        } = &self.at_rest;
        let request = tree.request(&cluster.queues, queue, entry);
        let nominator =
            admitted.nominator(tree, &request, &self.at_rest.info_without_id(queue, entry));
        let Attempts::Succeed(nomination) = nominator.retry(&mut ledger.clone()) else {
            return PredictedOutcome {
                stalled: Some(Stalled::Quota),
                ..PredictedOutcome::default()
            };
        };
        let assignment = &nomination.assignment;
        let targets =
            (assignment.mode == FlavorAssignmentMode::Preempt).then_some(&nomination.targets[..]);
        PredictedOutcome {
            admission: Some(PredictedAdmission::new(
                &self.at_rest,
                &request,
                assignment,
                targets,
            )),
            stalled: None,
            is_approximate: true,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum When {
    Now,
    /// Once victims have stopped, or pods are ready.
    Later,
}

/// Runs on while victims stop and return to their queues, or until the workload whose serial is
/// `until` is admitted.
fn run_after_evictions(
    at_rest: &Scheduler,
    outcomes: &mut HashMap<u32, PredictedOutcome>,
    is_blocked: bool,
    until: Option<u32>,
) {
    let is_known = |outcomes: &HashMap<u32, PredictedOutcome>| {
        let outcome = until.and_then(|serial| outcomes.get(&serial));
        outcome.is_some_and(|outcome| outcome.admission.is_some())
    };
    if is_known(outcomes) || (at_rest.evicted().is_empty() && (is_blocked || !at_rest.is_blocked()))
    {
        return;
    }
    let mut scheduler = at_rest.clone();
    // Nothing says that pods which are not ready by now ever will be.
    if !is_blocked {
        scheduler.assume_pods_ready();
    }
    for _ in 0..MAX_ROUNDS_OF_EVICTIONS {
        scheduler.requeue_victims();
        scheduler.run_with_inadmissible(&mut recorder(outcomes, When::Later));
        if scheduler.evicted().is_empty() || is_known(outcomes) {
            return;
        }
    }
}

/// Records the first admission or preemption of each workload, and what keeps skipping it.
fn recorder(
    outcomes: &mut HashMap<u32, PredictedOutcome>,
    when: When,
) -> impl FnMut(&Scheduler, CycleEvent<'_>) {
    move |scheduler, event| {
        let (workload, request, assignment, targets) = match event {
            CycleEvent::Admitted {
                workload,
                request,
                assignment,
                ..
            } => (workload, request, assignment, None),
            CycleEvent::Preempting {
                workload,
                request,
                assignment,
                targets,
            } => (workload, request, assignment, Some(targets)),
            CycleEvent::Skipped {
                workload,
                assignment,
                claims,
            } => {
                let outcome = outcomes.entry(workload.entry.serial).or_default();
                if when == When::Now && outcome.admission.is_none() {
                    outcome.stalled = Some(claimant(scheduler, assignment, claims));
                }
                return;
            }
        };
        let outcome = outcomes.entry(workload.entry.serial).or_default();
        if outcome.admission.is_some() {
            return;
        }
        outcome.admission = Some(PredictedAdmission::new(
            scheduler, request, assignment, targets,
        ));
        match when {
            When::Now => outcome.stalled = None,
            When::Later => drop(outcome.stalled.get_or_insert(Stalled::Quota)),
        }
    }
}

impl PredictedAdmission {
    /// Whether it has victims, and all are evicted already.
    pub fn awaits_victims(&self) -> bool {
        let is_evicted =
            |victim: &PredictedVictim| victim.entry.workload.status().evicted.is_some();
        !self.victims.is_empty() && self.victims.iter().all(is_evicted)
    }

    fn new(
        scheduler: &Scheduler,
        request: &QuotaRequest,
        assignment: &Assignment,
        targets: Option<&[PreemptionTarget]>,
    ) -> Self {
        let victims = targets
            .unwrap_or_default()
            .iter()
            .map(|target| PredictedVictim {
                entry: Arc::clone(&scheduler.admitted[target.id].workload.entry),
                reason: target.reason,
            });
        Self {
            flavors: assignment.flavors(request).unique().cloned().collect(),
            counts: assignment.counts.clone(),
            preempts: targets.is_some(),
            victims: victims.collect(),
        }
    }
}

/// The head that will keep the same quota from a skipped one in the cycles to come.
fn claimant(scheduler: &Scheduler, skipped: &Assignment, claims: &[QuotaClaim]) -> Stalled {
    let (ledger, tree) = (scheduler.ledger(), scheduler.ledger().tree());
    let is_contested = |account| {
        let mut wanted = skipped.usage.iter();
        wanted.any(|&(ours, amount)| {
            tree.flavor_resource(ours) == tree.flavor_resource(account)
                && (skipped.mode == FlavorAssignmentMode::Preempt
                    || amount > ledger.available(ours))
        })
    };
    let mut lasting = claims
        .iter()
        .filter(|claim| claim.kind != ClaimKind::Admission);
    let claim = lasting.find(|claim| {
        claim
            .usage
            .iter()
            .any(|(account, n)| *n > 0 && is_contested(*account))
    });
    claim.map_or(Stalled::Quota, |claim| Stalled::Claimed {
        by: claim.queue,
        kind: claim.kind,
    })
}

/// Adds what the scheduler's state at rest says of a workload that it did not get to.
fn complete_outcome(
    at_rest: &Scheduler,
    outcomes: &HashMap<u32, PredictedOutcome>,
    queue: NodeId,
    entry: &Arc<Entry>,
) -> PredictedOutcome {
    let mut outcome = outcomes.get(&entry.serial).cloned().unwrap_or_default();
    if outcome.admission.is_some() && outcome.stalled.is_none() {
        return outcome;
    }
    let mut workload = at_rest.info_without_id(queue, entry);
    (workload.id, workload.is_sticky) = (u32::MAX, entry.is_sticky());
    let is_ahead = |head: &WorkloadInfo| {
        head.entry != *entry && at_rest.queues[queue.0].precedes(head, &workload)
    };
    let stalled = if let Some((head, _)) = at_rest.head(queue)
        && is_ahead(head)
        && !at_rest.is_blocked()
        && at_rest.budget > 0
    {
        Stalled::Behind(
            Arc::clone(&head.entry),
            stalled_head(at_rest, outcomes, queue, &head.entry),
        )
    } else if let Some(denial) = at_rest.denial(queue, &workload) {
        Stalled::Refused(Arc::clone(denial))
    } else if at_rest.is_blocked() {
        Stalled::PodsReady
    } else {
        match outcome.stalled {
            // A claim lasts only while its head stays.
            Some(Stalled::Claimed { by, kind }) if at_rest.head(by).is_some() => {
                Stalled::Claimed { by, kind }
            }
            _ => Stalled::Quota,
        }
    };
    outcome.stalled = Some(stalled);
    outcome
}

fn stalled_head(
    at_rest: &Scheduler,
    outcomes: &HashMap<u32, PredictedOutcome>,
    queue: NodeId,
    head: &Entry,
) -> StalledHead {
    match outcomes.get(&head.serial) {
        Some(PredictedOutcome {
            stalled: None,
            admission: Some(_),
            ..
        }) => StalledHead::Preempting,
        Some(PredictedOutcome {
            stalled: Some(Stalled::Claimed { by, kind }),
            ..
        }) => StalledHead::Claimed {
            by: *by,
            kind: *kind,
        },
        _ if at_rest.tree.is_strict(queue) => StalledHead::Strict,
        _ => StalledHead::Repeating,
    }
}

impl Scheduler {
    fn enqueue(&mut self, queue: NodeId, entry: &Arc<Entry>) {
        self.lift_class_limit();
        let workload = self.info(queue, entry);
        if let Some(class) = self.classify(queue, &workload) {
            self.submit(queue, class, workload);
        }
    }
}
