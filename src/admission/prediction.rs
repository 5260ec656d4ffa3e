//! What the scheduler will make of a tree's pending workloads, if nothing else changes.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    AdmittedId, Assignment, Attempts, Claim, ClaimKind, Cluster, Event, Info, Mode, NodeId,
    Precision, PreemptionReason, Request, Scheduler, Target,
};
use crate::{
    model::{Denial, Name, Preemption},
    queue::Entry,
};

/// Some tens of milliseconds, which admit about 50,000 workloads.
const BUDGET: u64 = 1 << 19;
/// Victims may preempt others in their turn. With fair sharing that can go on for ever.
pub(super) const MAX_ROUNDS_OF_EVICTIONS: usize = 16;

pub struct Predictions {
    /// By serial.
    outcomes: HashMap<u32, Outcome>,
    /// The scheduler once it has done all that it can before a victim stops or a pod is ready.
    at_rest: Scheduler,
    /// For each queue, how much of its line was loaded.
    loaded: Vec<usize>,
    /// Whether pods that are not ready yet keep everything from being admitted.
    is_blocked: bool,
}

/// What becomes of one workload.
#[derive(Clone, Default)]
pub struct Outcome {
    /// Absent if it waits for something to finish or change.
    pub admission: Option<Admission>,
    /// Absent if the scheduler admits it, or preempts for it, at once.
    pub stalled: Option<Stalled>,
    /// Whether some workloads before it were left out, for want of time or of classes.
    pub is_approximate: bool,
}

#[derive(Clone)]
pub struct Admission {
    pub flavors: Vec<Name>,
    /// Each pod set's count, if it gets fewer pods than it asks for.
    pub counts: Option<Vec<u32>>,
    /// Whether it needs quota that others still hold.
    pub preempts: bool,
    /// It is empty for a preemptor that shares the victims of another.
    pub victims: Vec<Victim>,
}

#[derive(Clone)]
pub struct Victim {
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
    /// Kueue has refused it or a twin, for a cause that the model leaves out.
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
    pub(super) fn new(cluster: &Cluster, tree: usize, depth: usize) -> Self {
        let mut loaded = vec![0; cluster.tree(tree).queues().len()];
        let precision = Precision {
            depth,
            ..Precision::EXACT
        };
        let mut scheduler = Scheduler::load(cluster, tree, precision, |it| loaded[it.queue.0] += 1);
        scheduler.budget = BUDGET;
        let mut outcomes = HashMap::default();
        // No object shows whether a wake-up is due, so one is assumed.
        run(&mut scheduler, &mut outcomes, Phase::Now);
        scheduler.wake();
        run(&mut scheduler, &mut outcomes, Phase::Now);
        let is_blocked = cluster.queues.is_admission_blocked();
        settle(&scheduler, &mut outcomes, is_blocked, None);
        Self {
            is_blocked,
            outcomes,
            at_rest: scheduler,
            loaded,
        }
    }

    /// For a workload of a queue's line, or a previewed one.
    pub fn outcome(&self, cluster: &Cluster, queue: NodeId, entry: &Arc<Entry>) -> Outcome {
        if entry.is_preview() {
            return self.newcomer(queue, entry);
        }
        let mut outcome = conclude(&self.at_rest, &self.outcomes, queue, entry);
        let line = &cluster
            .queues
            .cluster_queue(self.at_rest.tree.name(queue))
            .line;
        let loaded = self.loaded[queue.0];
        let is_left_out = self.at_rest.budget == 0
            || (loaded < line.len()
                && line
                    .position(entry)
                    .is_some_and(|at| at.in_cluster_queue >= loaded));
        if is_left_out && matches!(outcome.stalled, Some(Stalled::Quota)) {
            outcome = self.guess(cluster, queue, entry);
        }
        outcome
    }

    /// How a previewed workload starts at once, if it is submitted in place of another.
    pub fn if_resubmitted(
        &self,
        queue: NodeId,
        old: &Arc<Entry>,
        new: &Arc<Entry>,
    ) -> Option<Admission> {
        let attempt = |wakes: bool| {
            let (_, mut outcomes) = self.after(|scheduler| {
                scheduler.withdraw(queue, old);
                scheduler.enqueue(queue, new);
                if wakes {
                    scheduler.wake();
                }
            });
            outcomes.remove(&new.serial)?.admission
        };
        // Parked workloads that wake at that moment take turns, and another queue may get in first.
        attempt(true).and_then(|_| attempt(false))
    }

    /// How a workload starts at once, if its queue gets other preemption policies.
    pub fn with_preemption(
        &self,
        queue: NodeId,
        entry: &Arc<Entry>,
        policies: Preemption,
    ) -> Option<Admission> {
        let (_, mut outcomes) = self.after(|scheduler| {
            scheduler.set_preemption(queue, policies);
            if entry.is_preview() {
                scheduler.enqueue(queue, entry);
            }
        });
        outcomes.remove(&entry.serial)?.admission
    }

    fn newcomer(&self, queue: NodeId, entry: &Arc<Entry>) -> Outcome {
        let (scheduler, mut outcomes) = self.after(|it| it.enqueue(queue, entry));
        settle(
            &scheduler,
            &mut outcomes,
            self.is_blocked,
            Some(entry.serial),
        );
        conclude(&scheduler, &outcomes, queue, entry)
    }

    /// The change comes to a scheduler that has dealt with the others.
    fn after(&self, change: impl FnOnce(&mut Scheduler)) -> (Scheduler, HashMap<u32, Outcome>) {
        let (mut scheduler, mut outcomes) = (self.at_rest.clone(), HashMap::default());
        scheduler.budget = BUDGET;
        change(&mut scheduler);
        run(&mut scheduler, &mut outcomes, Phase::Now);
        (scheduler, outcomes)
    }

    /// Tries a workload that the scheduler did not get to, against what the others left.
    fn guess(&self, cluster: &Cluster, queue: NodeId, entry: &Arc<Entry>) -> Outcome {
        let Scheduler {
            tree,
            ledger,
            admitted,
            ..
        } = &self.at_rest;
        let request = tree.request(&cluster.queues, queue, entry);
        let nominator = admitted.nominator(tree, &request, &self.at_rest.describe(queue, entry));
        let Attempts::Succeed(nomination) = nominator.retry(&mut ledger.clone()) else {
            return Outcome {
                stalled: Some(Stalled::Quota),
                ..Outcome::default()
            };
        };
        let assignment = &nomination.assignment;
        let targets = (assignment.mode == Mode::Preempt).then_some(&nomination.targets[..]);
        Outcome {
            admission: Some(Admission::new(&self.at_rest, &request, assignment, targets)),
            stalled: None,
            is_approximate: true,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Now,
    /// Once victims have stopped, or pods are ready.
    Later,
}

/// Plays on while victims stop and return to their queues, or until one workload's fate is known.
fn settle(
    at_rest: &Scheduler,
    outcomes: &mut HashMap<u32, Outcome>,
    is_blocked: bool,
    until: Option<u32>,
) {
    let is_known = |outcomes: &HashMap<u32, Outcome>| {
        let outcome = until.and_then(|serial| outcomes.get(&serial));
        outcome.is_some_and(|it| it.admission.is_some())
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
        for id in scheduler.evicted().to_vec() {
            scheduler.requeue_victim(id);
        }
        run(&mut scheduler, outcomes, Phase::Later);
        scheduler.wake();
        run(&mut scheduler, outcomes, Phase::Later);
        if scheduler.evicted().is_empty() || is_known(outcomes) {
            return;
        }
    }
}

/// Records the first admission or preemption of each workload, and what keeps skipping it.
fn run(scheduler: &mut Scheduler, outcomes: &mut HashMap<u32, Outcome>, phase: Phase) {
    scheduler.run(&mut |scheduler, event| {
        let (workload, request, assignment, targets) = match event {
            Event::Admitted {
                workload,
                request,
                assignment,
                ..
            } => (workload, request, assignment, None),
            Event::Preempting {
                workload,
                request,
                assignment,
                targets,
            } => (workload, request, assignment, Some(targets)),
            Event::Skipped {
                workload,
                assignment,
                claims,
            } => {
                let outcome = outcomes.entry(workload.entry.serial).or_default();
                if phase == Phase::Now && outcome.admission.is_none() {
                    outcome.stalled = Some(claimant(scheduler, assignment, claims));
                }
                return;
            }
        };
        let outcome = outcomes.entry(workload.entry.serial).or_default();
        if outcome.admission.is_some() {
            return;
        }
        outcome.admission = Some(Admission::new(scheduler, request, assignment, targets));
        match phase {
            Phase::Now => outcome.stalled = None,
            Phase::Later => drop(outcome.stalled.get_or_insert(Stalled::Quota)),
        }
    });
}

impl Admission {
    /// Whether it has victims, and all are evicted already.
    pub fn awaits_victims(&self) -> bool {
        let is_evicted = |it: &Victim| it.entry.workload.status().evicted.is_some();
        !self.victims.is_empty() && self.victims.iter().all(is_evicted)
    }

    fn new(
        scheduler: &Scheduler,
        request: &Request,
        assignment: &Assignment,
        targets: Option<&[Target]>,
    ) -> Self {
        let victims = targets.unwrap_or_default().iter().map(|target| Victim {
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
fn claimant(scheduler: &Scheduler, skipped: &Assignment, claims: &[Claim]) -> Stalled {
    let (ledger, tree) = (scheduler.ledger(), scheduler.ledger().tree());
    let is_contested = |account| {
        let mut wanted = skipped.usage.iter();
        wanted.any(|&(ours, amount)| {
            tree.flavor_resource(ours) == tree.flavor_resource(account)
                && (skipped.mode == Mode::Preempt || amount > ledger.available(ours))
        })
    };
    let mut lasting = claims.iter().filter(|it| it.kind != ClaimKind::Admission);
    let claim = lasting.find(|it| {
        it.usage
            .iter()
            .any(|(account, n)| *n > 0 && is_contested(*account))
    });
    claim.map_or(Stalled::Quota, |claim| Stalled::Claimed {
        by: claim.queue,
        kind: claim.kind,
    })
}

/// Adds what the scheduler's state at rest says of a workload that it did not get to.
fn conclude(
    at_rest: &Scheduler,
    outcomes: &HashMap<u32, Outcome>,
    queue: NodeId,
    entry: &Arc<Entry>,
) -> Outcome {
    let mut outcome = outcomes.get(&entry.serial).cloned().unwrap_or_default();
    if outcome.admission.is_some() && outcome.stalled.is_none() {
        return outcome;
    }
    let mut workload = at_rest.describe(queue, entry);
    (workload.id, workload.is_sticky) = (u32::MAX, entry.is_sticky());
    let is_ahead =
        |head: &Info| head.entry != *entry && at_rest.queues[queue.0].precedes(head, &workload);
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
    outcomes: &HashMap<u32, Outcome>,
    queue: NodeId,
    head: &Entry,
) -> StalledHead {
    match outcomes.get(&head.serial) {
        Some(Outcome {
            stalled: None,
            admission: Some(_),
            ..
        }) => StalledHead::Preempting,
        Some(Outcome {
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

    /// Releases an evicted workload, which goes back to its queue if it was preempted or lost
    /// a node.
    pub fn requeue_victim(&mut self, id: AdmittedId) {
        let (queue, workload) = (self.admitted[id].queue, self.admitted[id].workload.clone());
        // Other evictions end in a backoff, a deactivation or a stopped queue.
        let evicted = workload.entry.workload.status().evicted.as_ref();
        let returns = evicted.is_none_or(|it| matches!(&*it.reason, "Preempted" | "NodeFailures"));
        if self.release(id)
            && returns
            && let Some(class) = self.classify(queue, &workload)
        {
            self.submit(queue, class, workload);
        }
    }
}
