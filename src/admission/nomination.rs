//! What Kueue would do with one workload, before other queues' heads are considered.

use std::sync::Arc;

use super::{
    AdmittedSet, Assignment, CohortTree, FlavorAssigner, FlavorAssignment, FlavorAssignmentMode,
    Ledger, PreemptionTarget, Preemptor, QuotaRequest,
};

/// Pod sets that keep swapping flavors repeat themselves long before this.
const MAX_ATTEMPTS: usize = 256;

#[derive(Clone, Debug)]
pub struct Nomination {
    pub assignment: Assignment,
    pub targets: Vec<PreemptionTarget>,
}

/// Assigns flavors to one pending workload and finds its victims: Kueue's `getAssignments`.
#[derive(Clone, Copy)]
pub struct Nominator<'a> {
    pub request: &'a QuotaRequest,
    pub preemptor: Preemptor<'a>,
}

/// How a workload's attempts end when nothing else changes between them.
pub enum Attempts {
    Succeed(Nomination),
    Park,
    /// Its pod sets' scans are out of step, and never finish together.
    Repeat,
}

impl Nomination {
    /// Whether it fits, or would once its victims are gone.
    pub fn is_viable(&self) -> bool {
        self.assignment.mode == FlavorAssignmentMode::Fit || !self.targets.is_empty()
    }
}

impl<'a> Nominator<'a> {
    /// For a workload that may preempt nobody.
    pub fn without_preemption(tree: &'a CohortTree, request: &'a QuotaRequest) -> Self {
        static NOBODY: AdmittedSet = AdmittedSet::empty();
        let preemptor = Preemptor {
            tree,
            admitted: &NOBODY,
            already_preempted: &[],
            queue: request.queue,
            priority: i64::MIN,
            queued_at: i64::MAX,
        };
        Self { request, preemptor }
    }

    /// One attempt, which resumes the scans of flavors where the `last` stopped. Leaves the ledger
    /// as it was.
    pub fn nominate(
        self,
        ledger: &mut Ledger,
        last: &[FlavorAssignment],
        pinned: Option<&[FlavorAssignment]>,
    ) -> Nomination {
        let full = self.attempt(ledger, None, last, pinned);
        let Some([most, least]) = &self.request.counts else {
            return full;
        };
        if full.is_viable() {
            return full;
        }
        // Partial admission bisects for the smallest cut, and shares it among the pod sets.
        let spare = || {
            most.iter()
                .zip(least)
                .map(|(most, least)| u64::from(most - least))
        };
        let all: u64 = spare().sum();
        let (mut low, mut high, mut best) = (0, all + 1, full);
        while low < high {
            let cut = low.midpoint(high);
            let share = |spare: u64| (u128::from(spare) * u128::from(cut) / u128::from(all)) as u32;
            let counts: Vec<_> = most
                .iter()
                .zip(spare())
                .map(|(n, spare)| n - share(spare))
                .collect();
            let reduced = self.attempt(ledger, Some(&counts), last, pinned);
            if reduced.is_viable() {
                (high, best) = (cut, reduced);
            } else {
                low = cut + 1;
            }
        }
        best
    }

    /// A quick test that is false only if every attempt would fail.
    pub fn may_succeed(self, ledger: &mut Ledger) -> bool {
        !self.request.is_short(|account, amount| {
            amount > ledger.available(account)
                && !self.preemptor.may_make_room(ledger, account, amount)
        })
    }

    /// Tries again for as long as Kueue would, were this the only head.
    pub fn retry(self, ledger: &mut Ledger) -> Attempts {
        let mut seen: Vec<Vec<FlavorAssignment>> = Vec::new();
        while seen.len() < MAX_ATTEMPTS {
            let last = seen.last().map_or(&[][..], Vec::as_slice);
            let nomination = self.nominate(ledger, last, None);
            if nomination.is_viable() {
                return Attempts::Succeed(nomination);
            }
            if !nomination.assignment.has_pending_flavors() {
                return Attempts::Park;
            }
            if seen.contains(&nomination.assignment.picks) {
                break;
            }
            seen.push(nomination.assignment.picks);
        }
        Attempts::Repeat
    }

    /// One attempt for these counts of pods, or else for all.
    pub fn attempt(
        self,
        ledger: &mut Ledger,
        counts: Option<&[u32]>,
        last: &[FlavorAssignment],
        pinned: Option<&[FlavorAssignment]>,
    ) -> Nomination {
        let preemptor = self.preemptor;
        let mut assigner = FlavorAssigner {
            tree: preemptor.tree,
            request: self.request,
            oracle: |ledger: &mut Ledger, account, amount| {
                preemptor.simulate(ledger, account, amount)
            },
            last,
            pinned,
        };
        let assignment = assigner.assign(ledger, counts);
        let targets = match assignment.mode {
            FlavorAssignmentMode::Preempt => {
                preemptor.targets(ledger, &assignment.usage, &assignment.short)
            }
            FlavorAssignmentMode::Fit | FlavorAssignmentMode::NoFit => Vec::new(),
        };
        Nomination {
            assignment,
            targets,
        }
    }
}

impl QuotaRequest {
    /// The assignment that it would get on this ledger without preempting, if any.
    pub fn fit(&self, ledger: &Ledger) -> Option<Assignment> {
        if self.is_short(|account, amount| amount > ledger.available(account)) {
            return None;
        }
        match Nominator::without_preemption(ledger.tree(), self).retry(&mut ledger.clone()) {
            Attempts::Succeed(nomination) => Some(nomination.assignment),
            Attempts::Park | Attempts::Repeat => None,
        }
    }

    /// Whether it would fit if nobody held any quota. The tree must be its own.
    pub fn can_ever_fit(&self, tree: &Arc<CohortTree>) -> bool {
        *self
            .can_ever_fit
            .get_or_init(|| self.fit(&Ledger::idle(tree)).is_some())
    }
}
