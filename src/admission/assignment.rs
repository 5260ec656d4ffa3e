//! One attempt to choose flavors for a workload, as in Kueue's `flavorassigner`.

use super::{
    AccountId, CohortTree, FlavorCandidate, Ledger, NodeId, PodSetGroup, QuotaRequest,
    ResourceGroupRequest, Usage,
    ledger::{add_to, amount_in},
};
use crate::model::{
    FlavorFungibility, FungibilityPolicy, FungibilityPreference, Name, PreemptionPolicy,
};

/// What it would take to admit a workload, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlavorAssignmentMode {
    NoFit,
    /// Quota must be released first. There may be nobody to preempt for it.
    Preempt,
    Fit,
}

/// What it would take to get one resource of one flavor, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PreemptionMode {
    NoFit,
    NoCandidates,
    /// Some of the victims are in its own queue.
    Preempt,
    /// All are in other queues.
    Reclaim,
    Fit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GranularMode {
    pub mode: PreemptionMode,
    /// The height of the cohort that the quota would come from, or 0 for the queue's own.
    pub borrowing: u32,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub mode: FlavorAssignmentMode,
    pub borrowing: u32,
    /// One for each of the request's resource groups, up to the pod set group that did not fit.
    pub picks: Vec<FlavorAssignment>,
    pub usage: Vec<(AccountId, i64)>,
    /// The accounts that have too little free.
    pub short: Vec<AccountId>,
    /// Present if it is for fewer pods than were asked for.
    pub counts: Option<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FlavorAssignment {
    /// An index into the group's flavors.
    pub flavor: usize,
    /// Where the next attempt's scan starts: after this flavor if it stopped early, else at 0.
    pub resume_at: usize,
}

/// Chooses flavors, with an oracle that tells what preempting for one account would achieve.
pub struct FlavorAssigner<'a, O> {
    pub tree: &'a CohortTree,
    pub request: &'a QuotaRequest,
    pub oracle: O,
    /// The picks of the last attempt, if Kueue still remembers them.
    pub last: &'a [FlavorAssignment],
    /// Picks that may not change.
    pub pinned: Option<&'a [FlavorAssignment]>,
}

/// How well one flavor suits a resource group.
struct ScoredFlavor {
    flavor: usize,
    /// The mode of its worst resource.
    mode: GranularMode,
    borrowing: u32,
    /// A bit for each of the group's resources that is short.
    short: u128,
}

impl GranularMode {
    const NO_FIT: Self = Self {
        mode: PreemptionMode::NoFit,
        borrowing: 0,
    };

    fn is_preferred_to(self, other: Self, fungibility: &FlavorFungibility) -> bool {
        use PreemptionMode::{NoCandidates, NoFit};
        if self.mode == NoFit || other.mode == NoFit {
            return self.mode != NoFit;
        }
        if (self.mode == NoCandidates) != (other.mode == NoCandidates) {
            return other.mode == NoCandidates;
        }
        let by_mode = self.mode.cmp(&other.mode);
        let by_borrowing = other.borrowing.cmp(&self.borrowing);
        match fungibility.preference {
            FungibilityPreference::BorrowingOverPreemption => by_mode.then(by_borrowing).is_gt(),
            FungibilityPreference::PreemptionOverBorrowing => by_borrowing.then(by_mode).is_gt(),
        }
    }

    fn should_try_next_flavor(self, fungibility: &FlavorFungibility) -> bool {
        let tries_next = |policy| policy == FungibilityPolicy::TryNextFlavor;
        self.mode <= PreemptionMode::NoCandidates
            || (self.mode != PreemptionMode::Fit && tries_next(fungibility.when_can_preempt))
            || (self.borrowing > 0 && tries_next(fungibility.when_can_borrow))
    }
}

impl Assignment {
    /// Whether a scan stopped before its last flavor. Kueue then tries again at once.
    pub fn has_pending_flavors(&self) -> bool {
        self.picks.iter().any(|pick| pick.resume_at > 0)
    }

    /// The flavor of each pick.
    pub fn flavors<'a>(&'a self, request: &'a QuotaRequest) -> impl Iterator<Item = &'a Name> {
        let picks = request.groups().zip(&self.picks);
        picks.map(|(group, pick)| &group.flavors[pick.flavor].name)
    }

    fn add(&mut self, group: &ResourceGroupRequest, best: &ScoredFlavor, resume_at: usize) {
        let flavor = best.flavor;
        self.picks.push(FlavorAssignment { flavor, resume_at });
        let needs = group.resources.iter().zip(&group.flavors[flavor].accounts);
        for (bit, (resource, &account)) in needs.enumerate() {
            add_to(
                &mut self.usage,
                account,
                resource.amount(self.counts.as_deref()),
            );
            if best.short & resource_bit(bit) != 0 && !self.short.contains(&account) {
                self.short.push(account);
            }
        }
        self.borrowing = self.borrowing.max(best.borrowing);
        if best.mode.mode != PreemptionMode::Fit {
            self.mode = FlavorAssignmentMode::Preempt;
        }
    }
}

impl<O: FnMut(&mut Ledger, AccountId, i64) -> GranularMode> FlavorAssigner<'_, O> {
    /// Assigns flavors for `counts` pods of each pod set, or else for all. Leaves the ledger as it
    /// was.
    pub fn assign(&mut self, ledger: &mut Ledger, counts: Option<&[u32]>) -> Assignment {
        let mut assignment = Assignment {
            mode: FlavorAssignmentMode::Fit,
            borrowing: 0,
            picks: Vec::new(),
            usage: Vec::new(),
            short: Vec::new(),
            counts: counts.map(<[u32]>::to_vec),
        };
        let mut has_topologies = true;
        for pod_set_group in &self.request.pod_set_groups {
            let first = assignment.picks.len();
            if self
                .assign_group(ledger, pod_set_group, &mut assignment)
                .is_none()
            {
                assignment.mode = FlavorAssignmentMode::NoFit;
                return assignment;
            }
            has_topologies &= has_one_topology(pod_set_group, &assignment.picks[first..]);
        }
        if !has_topologies {
            assignment.mode = FlavorAssignmentMode::NoFit;
        }
        assignment
    }

    /// Adds flavors for a pod set group to the assignment. If it does not fit, adds nothing.
    fn assign_group(
        &mut self,
        ledger: &mut Ledger,
        pod_set_group: &PodSetGroup,
        assignment: &mut Assignment,
    ) -> Option<()> {
        if pod_set_group.uncovered.is_some() {
            return None;
        }
        let first = assignment.picks.len();
        let (usage, borrowing) = (assignment.usage.clone(), assignment.borrowing);
        for group in &pod_set_group.groups {
            let Some((best, resume_at)) = self.find_flavor(ledger, group, assignment) else {
                assignment.picks.truncate(first);
                (assignment.usage, assignment.borrowing) = (usage, borrowing);
                return None;
            };
            assignment.add(group, &best, resume_at);
        }
        Some(())
    }

    /// The flavor for the request's next group, and where the next scan starts.
    fn find_flavor(
        &mut self,
        ledger: &mut Ledger,
        group: &ResourceGroupRequest,
        so_far: &Assignment,
    ) -> Option<(ScoredFlavor, usize)> {
        let index = so_far.picks.len();
        let fungibility = &self.tree.spec(self.request.queue).flavor_fungibility;
        let start = self.last.get(index).map_or(0, |pick| pick.resume_at);
        let pinned = self.pinned.and_then(|picks| picks.get(index));
        let mut best: Option<ScoredFlavor> = None;
        for (at, flavor) in group.flavors.iter().enumerate().skip(start) {
            if flavor.mismatch.is_some() || pinned.is_some_and(|pick| pick.flavor != at) {
                continue;
            }
            let scored = self.score(ledger, group, at, so_far);
            if !scored.mode.should_try_next_flavor(fungibility) {
                return Some((scored, (at + 1) % group.flavors.len()));
            }
            let to_beat = best.as_ref().map_or(GranularMode::NO_FIT, |best| best.mode);
            if scored.mode.is_preferred_to(to_beat, fungibility) {
                best = Some(scored);
            }
        }
        Some((best?, 0))
    }

    fn score(
        &mut self,
        ledger: &mut Ledger,
        group: &ResourceGroupRequest,
        flavor: usize,
        so_far: &Assignment,
    ) -> ScoredFlavor {
        let fungibility = &self.tree.spec(self.request.queue).flavor_fungibility;
        let mut scored = ScoredFlavor {
            flavor,
            mode: GranularMode {
                mode: PreemptionMode::Fit,
                borrowing: 0,
            },
            borrowing: 0,
            short: 0,
        };
        let needs = group.needs(
            &group.flavors[flavor],
            so_far.counts.as_deref(),
            &so_far.usage,
        );
        for (bit, (account, amount)) in needs.enumerate() {
            let mode = self.fits_resource_quota(ledger, account, amount);
            if scored.mode.is_preferred_to(mode, fungibility) {
                scored.mode = mode;
            }
            match mode.mode {
                PreemptionMode::NoFit => break,
                PreemptionMode::Fit => {}
                _ => scored.short |= resource_bit(bit),
            }
            scored.borrowing = scored.borrowing.max(mode.borrowing);
        }
        scored
    }

    fn fits_resource_quota(
        &mut self,
        ledger: &mut Ledger,
        account: AccountId,
        amount: i64,
    ) -> GranularMode {
        if amount > ledger.ceiling(account) {
            return GranularMode::NO_FIT;
        }
        let (borrowing, has_cohorts_above) = ledger.borrowing_level(account, amount);
        if amount <= ledger.available(account) {
            let mode = PreemptionMode::Fit;
            return GranularMode { mode, borrowing };
        }
        if amount <= ledger.nominal(account)
            || has_cohorts_above
            || self.tree.preempts_while_borrowing(self.request.queue)
        {
            return (self.oracle)(ledger, account, amount);
        }
        GranularMode::NO_FIT
    }
}

impl CohortTree {
    /// Whether a queue's policies let it preempt for a workload above its nominal quota.
    pub fn preempts_while_borrowing(&self, queue: NodeId) -> bool {
        let preemption = &self.spec(queue).preemption;
        preemption.borrow_within_cohort.policy != PreemptionPolicy::Never
            || (preemption.reclaim_within_cohort != PreemptionPolicy::Never
                && self.config.preemption_strategies().is_some())
    }
}

impl ResourceGroupRequest {
    /// What each resource would take from a flavor, on top of what earlier pod sets took from it.
    pub fn needs<'a>(
        &'a self,
        flavor: &'a FlavorCandidate,
        counts: Option<&'a [u32]>,
        earlier: &'a Usage,
    ) -> impl Iterator<Item = (AccountId, i64)> {
        let needs = self.resources.iter().zip(&flavor.accounts);
        needs.map(move |(resource, &account)| {
            let amount = resource.amount(counts);
            (account, amount.saturating_add(amount_in(earlier, account)))
        })
    }
}

/// Kueue allows a resource group 64 resources. Any beyond the 128th share the last bit.
fn resource_bit(index: usize) -> u128 {
    1 << index.min(127)
}

fn has_one_topology(pod_set_group: &PodSetGroup, picks: &[FlavorAssignment]) -> bool {
    let picked = pod_set_group.groups.iter().zip(picks);
    let with_topology = picked.filter(|(group, pick)| group.flavors[pick.flavor].has_topology);
    !pod_set_group.needs_topology || with_topology.count() == 1
}
