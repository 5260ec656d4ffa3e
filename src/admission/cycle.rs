//! One scheduling cycle: a head from each queue, nominated, ordered, processed and requeued.

use super::{
    AccountId, AdmittedId, Assignment, ClassId, FlavorAssignmentMode, NodeId, Nomination,
    PreemptionTarget, QuotaRequest, Scheduler, WorkloadInfo, admitted::AdmittedState,
    iterator::HeadOrder, pending::LastAttempt, scheduler::PodsReady,
};
use crate::model::{Gate, PreemptionPolicy, Rule};

/// What a cycle did with a head that fitted or had victims.
pub enum CycleEvent<'a> {
    Admitted {
        id: AdmittedId,
        workload: &'a WorkloadInfo,
        request: &'a QuotaRequest,
        assignment: &'a Assignment,
    },
    /// It is sent again in each cycle until the victims have released their quota.
    Preempting {
        workload: &'a WorkloadInfo,
        request: &'a QuotaRequest,
        assignment: &'a Assignment,
        targets: &'a [PreemptionTarget],
    },
    /// The heads before it took its quota or its victims.
    Skipped {
        workload: &'a WorkloadInfo,
        assignment: &'a Assignment,
        claims: &'a [QuotaClaim],
    },
}

/// Quota that a head took from those after it in a cycle.
#[derive(Clone)]
pub struct QuotaClaim {
    pub queue: NodeId,
    pub kind: ClaimKind,
    pub usage: Vec<(AccountId, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimKind {
    /// It found no victims, and keeps what is free.
    Reservation,
    /// It waits for victims to stop.
    Preemption,
    Admission,
}

/// What a cycle changed, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CycleProgress {
    None,
    /// Only where some heads' scans of flavors will resume.
    Scanned,
    Changed,
}

pub(super) struct Head {
    pub queue: NodeId,
    class: ClassId,
    /// Zero if `PrioritySortingWithinCohort` is off.
    pub priority: i64,
    pub queued_at: i64,
    /// Whether it is a preemptor, and those are put first.
    pub goes_first: bool,
    pub nomination: Nomination,
    status: HeadStatus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum HeadStatus {
    NotAdmitted,
    Skipped,
    Preempting,
    /// It fits, but the scheduler waits for other workloads' pods before it goes on.
    Blocked,
    Admitted,
}

/// The quota and victims that this cycle's earlier heads have taken.
#[derive(Default)]
struct Cycle {
    claims: Vec<QuotaClaim>,
    preempted: Vec<AdmittedId>,
}

impl Scheduler {
    pub(super) fn cycle(
        &mut self,
        queues: &[NodeId],
        observe: &mut dyn FnMut(&Self, CycleEvent<'_>),
    ) -> CycleProgress {
        self.cycles += 1;
        let mut progress = CycleProgress::None;
        let mut heads = Vec::with_capacity(queues.len());
        for &queue in queues {
            match self.nominate_head(queue) {
                Some(head) => heads.push(head),
                None if self.park_head(queue) => progress = CycleProgress::Changed,
                None => {}
            }
        }

        // What the others reserve matters only to a viable head after them.
        let mut viable = heads
            .iter()
            .filter(|head| head.nomination.is_viable())
            .count();
        let mut cycle = Cycle::default();
        if viable > 0 {
            let mut order = HeadOrder::new(&heads, &mut self.ledger);
            while viable > 0
                && let Some(index) = order.next(&heads, &mut self.ledger)
            {
                viable -= usize::from(heads[index].nomination.is_viable());
                self.process(&mut heads[index], &mut cycle, observe);
                if heads[index].status == HeadStatus::Blocked {
                    self.pods_ready = PodsReady::Awaited;
                    break;
                }
            }
        }

        for claim in &cycle.claims {
            if claim.kind != ClaimKind::Admission {
                self.ledger.remove(&claim.usage);
            }
        }
        for id in cycle.preempted {
            if self.admitted[id].state == AdmittedState::Running {
                self.evict(id);
                progress = CycleProgress::Changed;
            }
        }
        if self.pods_ready == PodsReady::Awaited {
            return progress;
        }
        let requeued = heads.into_iter().map(|head| self.requeue(head));
        requeued.fold(progress, CycleProgress::max)
    }

    /// Absent if Kueue refuses the head before it looks at flavors.
    fn nominate_head(&mut self, queue: NodeId) -> Option<Head> {
        let (config, pending) = (&self.tree.config, &self.queues[queue.0]);
        let id = pending.head()?;
        let class = pending.class(id);
        let workload = class.first()?;
        if class.refusal.is_some() {
            return None;
        }
        let is_current = |last: &&LastAttempt| {
            let is_fresh = self.cycles - last.cycle <= 1
                && config.enabled(Gate::FlavorFungibilityPreserveScanProgress);
            last.workload == workload.id && (is_fresh || last.generation == pending.generation)
        };
        let last = class.last_attempt.as_ref().filter(is_current);
        let last = last.map_or(&[][..], |last| &last.picks);
        let nominator = self
            .admitted
            .nominator(&self.tree, &class.request, workload);
        let sorts_by_priority = config.enabled(Gate::PrioritySortingWithinCohort);
        let head = Head {
            queue,
            class: id,
            priority: if sorts_by_priority {
                workload.priority
            } else {
                0
            },
            queued_at: workload.queued_at,
            goes_first: pending.is_preemptor(workload)
                && config.enabled(Gate::PrioritizePreemptorWorkloads),
            nomination: nominator.nominate(&mut self.ledger, last, None),
            status: HeadStatus::NotAdmitted,
        };
        Some(head)
    }

    fn process(
        &mut self,
        head: &mut Head,
        cycle: &mut Cycle,
        observe: &mut dyn FnMut(&Self, CycleEvent<'_>),
    ) {
        let overlaps = |head: &Head| {
            let mut targets = head.nomination.targets.iter();
            targets.any(|target| cycle.preempted.contains(&target.id))
        };
        let recomputes = overlaps(head)
            && self
                .tree
                .config
                .enabled(Gate::RecomputeAssignmentUponPreemptionTargetsOverlap);
        if recomputes {
            self.nominate_again(head, &cycle.preempted);
        }
        let Nomination {
            assignment,
            targets,
        } = &head.nomination;
        if !head.nomination.is_viable() {
            if assignment.mode == FlavorAssignmentMode::Preempt {
                cycle.claims.extend(self.reserve(head));
            }
            return;
        }

        // It fits only because of the victims of others, so it waits for them as a preemptor.
        let is_deferred = recomputes && assignment.mode == FlavorAssignmentMode::Fit;
        head.status = if is_deferred {
            HeadStatus::Preempting
        } else if overlaps(head) || !self.fits_without(&head.nomination, &cycle.preempted) {
            HeadStatus::Skipped
        } else if assignment.mode == FlavorAssignmentMode::Preempt {
            HeadStatus::Preempting
        } else if self.pods_ready == PodsReady::NotYet {
            HeadStatus::Blocked
        } else {
            HeadStatus::Admitted
        };

        let class = self.queues[head.queue.0].class(head.class);
        let Some(workload) = class.first() else {
            return;
        };
        let kind = match head.status {
            HeadStatus::NotAdmitted | HeadStatus::Blocked => return,
            HeadStatus::Skipped => {
                let claims = &cycle.claims;
                return observe(
                    self,
                    CycleEvent::Skipped {
                        workload,
                        assignment,
                        claims,
                    },
                );
            }
            HeadStatus::Preempting => {
                let request = &class.request;
                observe(
                    self,
                    CycleEvent::Preempting {
                        workload,
                        request,
                        assignment,
                        targets,
                    },
                );
                cycle
                    .preempted
                    .extend(targets.iter().map(|target| target.id));
                ClaimKind::Preemption
            }
            HeadStatus::Admitted => {
                let Some(id) = self.admit(head.queue, head.class, &assignment.usage) else {
                    return;
                };
                let workload = &self.admitted[id].workload;
                let request = &self.queues[head.queue.0].class(head.class).request;
                observe(
                    self,
                    CycleEvent::Admitted {
                        id,
                        workload,
                        request,
                        assignment,
                    },
                );
                ClaimKind::Admission
            }
        };
        self.ledger.add(&assignment.usage);
        cycle.claims.push(QuotaClaim {
            queue: head.queue,
            kind,
            usage: std::mem::take(&mut head.nomination.assignment.usage),
        });
    }

    /// Looks for other victims within the same flavors, as if those of earlier heads were gone.
    fn nominate_again(&mut self, head: &mut Head, already_preempted: &[AdmittedId]) {
        let class = self.queues[head.queue.0].class(head.class);
        let Some(workload) = class.first() else {
            return;
        };
        let mut nominator = self
            .admitted
            .nominator(&self.tree, &class.request, workload);
        nominator.preemptor.already_preempted = already_preempted;
        already_preempted
            .iter()
            .for_each(|id| self.ledger.remove(&self.admitted[*id].usage));
        let pinned = Some(&head.nomination.assignment.picks[..]);
        head.nomination = nominator.nominate(&mut self.ledger, &[], pinned);
        already_preempted
            .iter()
            .for_each(|id| self.ledger.add(&self.admitted[*id].usage));
    }

    /// Whether it still fits, once its own victims and those of earlier heads are gone.
    fn fits_without(&mut self, nomination: &Nomination, preempted: &[AdmittedId]) -> bool {
        let own = nomination.targets.iter().map(|target| &target.id);
        let victims = preempted
            .iter()
            .chain(own)
            .map(|id| &self.admitted[*id].usage);
        victims.clone().for_each(|usage| self.ledger.remove(usage));
        let fits = self.ledger.fits(&nomination.assignment.usage);
        victims.for_each(|usage| self.ledger.add(usage));
        fits
    }

    /// Keeps free quota for a head that found no victims, so that later heads do not borrow what
    /// its queue could not reclaim. Kueue's `reserveCapacityForUnreclaimablePreempt`.
    fn reserve(&mut self, head: &Head) -> Option<QuotaClaim> {
        let policy = self.tree.spec(head.queue).preemption.reclaim_within_cohort;
        if policy == PreemptionPolicy::Any && !head.goes_first {
            return None;
        }
        let Assignment {
            usage, borrowing, ..
        } = &head.nomination.assignment;
        let reserved = usage.iter().map(|&(account, amount)| {
            (
                account,
                self.ledger.to_reserve(account, amount, *borrowing > 0),
            )
        });
        let usage: Vec<_> = reserved.collect();
        self.ledger.add(&usage);
        Some(QuotaClaim {
            queue: head.queue,
            kind: ClaimKind::Reservation,
            usage,
        })
    }

    fn requeue(&mut self, head: Head) -> CycleProgress {
        let config = &self.tree.config;
        let is_strict = self.tree.is_strict(head.queue);
        let pending = &mut self.queues[head.queue.0];
        let assignment = head.nomination.assignment;
        let remembers = assignment.has_pending_flavors()
            && match head.status {
                HeadStatus::NotAdmitted => true,
                HeadStatus::Skipped => config.enabled(Gate::FlavorFungibilityPreserveScanProgress),
                _ => false,
            };
        let workload = pending
            .class(head.class)
            .first()
            .map_or(0, |first| first.id);
        let attempt = remembers.then_some(LastAttempt {
            workload,
            picks: assignment.picks,
            cycle: self.cycles,
            generation: pending.generation,
        });
        let before = std::mem::replace(&mut pending.class_mut(head.class).last_attempt, attempt);

        let has_changed = match head.status {
            HeadStatus::Admitted => true,
            HeadStatus::Preempting => {
                let is_sticky = !is_strict && config.follows(Rule::StickyPreemptor);
                pending.set_preemptor(head.class, is_sticky)
            }
            HeadStatus::NotAdmitted if !is_strict && !remembers => {
                pending.park(head.class);
                true
            }
            _ => false,
        };
        if has_changed {
            CycleProgress::Changed
        } else if remembers || before.is_some() {
            CycleProgress::Scanned
        } else {
            CycleProgress::None
        }
    }
}
