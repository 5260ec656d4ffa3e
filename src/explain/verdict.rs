//! How a demand fares against each flavor's quota, apart from other workloads that wait.

use std::ops::Range;

use super::report::{FlavorFit, ResourceFit};
use crate::{
    admission::{
        AccountId, FlavorAssignment, FlavorCandidate, FlavorMismatch, Ledger, Nominator,
        QuotaRequest, ResourceGroupRequest,
    },
    model::Name,
};

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum QuotaFit {
    Now,
    /// Once enough quota is released.
    Later,
    TooLarge,
    Ineligible,
}

impl QuotaFit {
    /// Whether it would not fit even if nothing else held quota.
    pub fn is_never(self) -> bool {
        self > Self::Later
    }
}

pub(super) struct QuotaVerdict {
    pub fit: QuotaFit,
    /// Whether this is for fewer pods than the workload asks for.
    pub is_partial: bool,
    pub uncovered: Option<Name>,
    pub flavors: Vec<FlavorFit>,
    /// The flavors of the first resource group that is worst off.
    deciding: Range<usize>,
    /// The fit of each of `flavors`.
    fits: Vec<QuotaFit>,
}

impl QuotaVerdict {
    pub fn new(request: &QuotaRequest, ledger: &Ledger) -> Self {
        if let Some(assignment) = request.fit(ledger) {
            let counts = assignment.counts.as_deref();
            return Self::describe(request, ledger, counts, &assignment.picks);
        }
        // Kueue's own message gives the figures of its attempt for all the pods.
        let nominator = Nominator::without_preemption(ledger.tree(), request);
        let attempt = nominator.attempt(&mut ledger.clone(), None, &[], None);
        let mut verdict = Self::describe(request, ledger, None, &attempt.assignment.picks);
        if verdict.fit.is_never() {
            // Other flavors, or fewer pods, may fit once quota is released.
            let least = request.min_counts();
            if let Some(idle) = request.fit(&Ledger::idle(ledger.tree())) {
                let counts = idle.counts.and(least);
                verdict = Self::describe(request, ledger, counts, &idle.picks);
            }
        }
        if !verdict.fit.is_never() {
            let can_fit = request.can_ever_fit(ledger.tree());
            verdict.fit = if can_fit {
                QuotaFit::Later
            } else {
                QuotaFit::Ineligible
            };
        }
        verdict
    }

    /// The flavors that come closest for the pod set that is worst off. There are none if each
    /// would do alone, and only their combination fails.
    pub fn closest(&self) -> impl Iterator<Item = &FlavorFit> + Clone {
        let deciding = self.deciding.clone();
        deciding
            .filter(|at| self.fits[*at] == self.fit)
            .map(|at| &self.flavors[at])
    }

    /// Judges every flavor, given the `picks` of earlier pod sets or else their best flavors.
    fn describe(
        request: &QuotaRequest,
        ledger: &Ledger,
        counts: Option<&[u32]>,
        picks: &[FlavorAssignment],
    ) -> Self {
        let uncovered = request
            .pod_set_groups
            .iter()
            .find_map(|pod_set_group| pod_set_group.uncovered.clone());
        let mut verdict = Self {
            fit: QuotaFit::Now,
            is_partial: counts.is_some(),
            uncovered,
            flavors: Vec::new(),
            deciding: 0..0,
            fits: Vec::new(),
        };
        let (mut taken, mut picks) = (Vec::<(AccountId, i64)>::new(), picks.iter());
        for pod_set_group in &request.pod_set_groups {
            for group in &pod_set_group.groups {
                let start = verdict.flavors.len();
                for flavor in &group.flavors {
                    let needs = group.needs(flavor, counts, &taken);
                    let described = describe(group, flavor, needs, &pod_set_group.pod_sets, ledger);
                    verdict.fits.push(fit_of(&described));
                    verdict.flavors.push(described);
                }
                let fits = verdict.fits[start..].iter().copied();
                let best = fits.enumerate().min_by_key(|(_, fit)| *fit);
                let fit = best.map_or(QuotaFit::Ineligible, |(_, fit)| fit);
                if fit > verdict.fit || start == 0 {
                    (verdict.fit, verdict.deciding) = (fit, start..verdict.flavors.len());
                }
                let picked = picks.next().map(|pick| pick.flavor);
                if let Some((best, QuotaFit::Now | QuotaFit::Later)) = best {
                    let flavor = &group.flavors[picked.unwrap_or(best)];
                    let totals: Vec<_> = group.needs(flavor, counts, &taken).collect();
                    taken.retain(|(account, _)| !flavor.accounts.contains(account));
                    taken.extend(totals);
                }
            }
        }
        if verdict.uncovered.is_some() {
            verdict.fit = QuotaFit::Ineligible;
        }
        verdict
    }
}

fn fit_of(flavor: &FlavorFit) -> QuotaFit {
    let mut resources = flavor.resources.iter();
    if flavor.ineligible.is_some() {
        QuotaFit::Ineligible
    } else if resources.clone().any(|fit| fit.requested > fit.ceiling) {
        QuotaFit::TooLarge
    } else if resources.any(|fit| fit.requested > fit.available) {
        QuotaFit::Later
    } else {
        QuotaFit::Now
    }
}

fn describe(
    group: &ResourceGroupRequest,
    flavor: &FlavorCandidate,
    needs: impl Iterator<Item = (AccountId, i64)>,
    pod_sets: &[Name],
    ledger: &Ledger,
) -> FlavorFit {
    let resources = group.resources.iter().zip(needs);
    let resources = resources.map(|(resource, (account, requested))| ResourceFit {
        name: resource.name.clone(),
        requested,
        available: ledger.available(account),
        ceiling: ledger.ceiling(account),
    });
    // A taint's key may tell what another team runs, so it is not named.
    let why = |mismatch| match mismatch {
        FlavorMismatch::Taint => "has a taint that the pods do not tolerate",
        FlavorMismatch::NodeLabels => "does not match the pods' node selector or affinity",
        FlavorMismatch::NeedsTopology => "has no topology, which the pods ask for",
        FlavorMismatch::OnlyTopology => "is only for pods that ask for a topology",
        FlavorMismatch::NoSuchLevel => "has a topology without the level that the pods ask for",
        FlavorMismatch::OtherThanSlice => "is not the flavor that the job already runs in",
        FlavorMismatch::OtherThanVariant => "is for another variant of the job",
    };
    FlavorFit {
        name: flavor.name.clone(),
        pod_sets: pod_sets.to_vec(),
        ineligible: flavor.mismatch.map(|mismatch| why(mismatch).to_owned()),
        resources: resources.collect(),
    }
}
