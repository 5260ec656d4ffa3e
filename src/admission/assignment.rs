//! Choosing flavors for a workload, as Kueue's scheduler does.
//!
//! [`Options`] holds what does not depend on current use, so a simulation can try it many times.

use itertools::Itertools;

use super::ledger::{AccountId, Ledger};
use crate::{
    model::{
        Amounts, ClusterQueue, FlavorSpec, Gate, LimitRange, Name, Reservation, ResourceGroup,
    },
    queue::{Demand, PodSetDemand, Snapshot},
};

/// How well a demand fits, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Now,
    /// Once enough quota is released.
    Later,
    TooLarge,
    Ineligible,
}

/// The ways in which one ClusterQueue could meet one demand.
pub struct Options {
    pub choices: Vec<Choice>,
    /// A requested resource for which the queue has no quota at all.
    pub uncovered: Option<Name>,
    avoids_borrowing: bool,
    /// For pod sets that compete for a flavor: an offer for each choice, such that all fit at once
    /// in an idle cluster.
    way_out: Option<Vec<usize>>,
}

/// Some pod sets' resources of one resource group, which must come from one flavor.
pub struct Choice {
    pub pod_sets: Vec<Name>,
    pub offers: Vec<Offer>,
}

pub struct Offer {
    pub flavor: Name,
    pub mismatch: Option<Mismatch>,
    pub needs: Vec<Need>,
}

pub struct Need {
    pub resource: Name,
    pub account: AccountId,
    pub amount: i64,
}

/// Why some pods may not use a flavor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Taint,
    NodeLabels,
    NeedsTopology,
    OnlyTopology,
    OtherThanSlice,
}

/// How many of each pod set's pods to ask for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Full,
    /// The least that partial admission accepts.
    Minimum,
}

/// Quota taken, by account.
pub type Taken = Vec<(AccountId, i64)>;

/// What [`Options`] are made for.
pub struct Request<'a> {
    pub queue: &'a ClusterQueue,
    pub demand: &'a Demand,
    pub size: Size,
    /// The quota of the workload slice that this one grows: only the increase is needed.
    pub replaces: Option<&'a Reservation>,
}

impl Options {
    pub fn new(queues: &Snapshot, ledger: &Ledger, request: &Request<'_>) -> Self {
        let spec = &request.queue.spec;
        let covers = |resource: &Name| {
            spec.resource_groups
                .iter()
                .any(|group| group.covered_resources.contains(resource))
        };
        let uncovered = (request.demand.total.iter())
            .filter(|_| !queues.config.ignores_undeclared_resources())
            .find(|(resource, amount)| *amount > 0 && !covers(resource));

        let mut choices = Vec::new();
        for pod_sets in grouped(&request.demand.pod_sets) {
            let mut wanted = Amounts::default();
            pod_sets
                .iter()
                .for_each(|set| wanted.add(&requests(set, request.size)));
            for group in &spec.resource_groups {
                let mut wanted = wanted.clone();
                wanted.retain(|resource, _| group.covered_resources.contains(resource));
                if !wanted.is_empty() {
                    choices.push(request.choice(queues, ledger, &pod_sets, group, &wanted));
                }
            }
        }
        let competes = request.demand.pod_sets.len() > 1;
        Self {
            way_out: competes.then(|| way_out(&choices, ledger)).flatten(),
            choices,
            uncovered: uncovered.map(|(resource, _)| resource.clone()),
            avoids_borrowing: spec.avoids_borrowing(),
        }
    }

    /// Picks a flavor for each choice in turn, and leaves in `taken` what those picks need.
    pub fn assign(&self, ledger: &Ledger, taken: &mut Taken) -> Fit {
        self.assign_watched(ledger, taken, |_, _, _| {})
    }

    /// Like [`assign`](Self::assign), showing `watch` each choice, its best fit, and what the
    /// earlier choices took.
    pub fn assign_watched(
        &self,
        ledger: &Ledger,
        taken: &mut Taken,
        watch: impl FnMut(&Choice, Fit, &Taken),
    ) -> Fit {
        // The best flavor for one pod set may leave no room for the next. Kueue then tries others.
        let way_out = (self.way_out.as_deref())
            .filter(|_| self.pick(ledger, None, taken, |_, _, _| {}) == Fit::TooLarge);
        self.pick(ledger, way_out, taken, watch)
    }

    /// Takes the `forced` offer of each choice, or else the best.
    fn pick(
        &self,
        ledger: &Ledger,
        forced: Option<&[usize]>,
        taken: &mut Taken,
        mut watch: impl FnMut(&Choice, Fit, &Taken),
    ) -> Fit {
        taken.clear();
        let mut worst = if self.uncovered.is_some() {
            Fit::Ineligible
        } else {
            Fit::Now
        };
        for (index, choice) in self.choices.iter().enumerate() {
            let rank = |offer: &Offer| match offer.fit(ledger, taken) {
                Fit::Later => (Fit::Later, offer.outgrows_nominal(ledger, taken)),
                fit => (fit, self.avoids_borrowing && offer.borrows(ledger, taken)),
            };
            let offers = match forced {
                Some(forced) => std::slice::from_ref(&choice.offers[forced[index]]),
                None => &choice.offers,
            };
            let best = (offers.iter())
                .map(|offer| (rank(offer), offer))
                .min_by_key(|it| it.0);
            let fit = best.map_or(Fit::Ineligible, |((fit, _), _)| fit);
            watch(choice, fit, taken);
            if let Some((_, offer)) = best.filter(|_| fit <= Fit::Later) {
                taken.extend(offer.needs.iter().map(|need| (need.account, need.amount)));
            }
            worst = worst.max(fit);
        }
        worst
    }
}

impl Offer {
    pub fn fit(&self, ledger: &Ledger, taken: &Taken) -> Fit {
        if self.mismatch.is_some() {
            return Fit::Ineligible;
        }
        let fits = self.needs.iter().map(|need| match need.on_top_of(taken) {
            total if total <= ledger.available(need.account) => Fit::Now,
            total if total <= ledger.ceiling(need.account) => Fit::Later,
            _ => Fit::TooLarge,
        });
        fits.max().unwrap_or(Fit::Now)
    }

    /// Kueue waits for a queue's own quota in preference to quota that it would have to borrow.
    fn outgrows_nominal(&self, ledger: &Ledger, taken: &Taken) -> bool {
        self.needs.iter().any(|need| {
            need.on_top_of(taken)
                > ledger
                    .nominal(need.account)
                    .max(ledger.available(need.account))
        })
    }

    fn borrows(&self, ledger: &Ledger, taken: &Taken) -> bool {
        self.needs.iter().any(|need| {
            need.on_top_of(taken) > ledger.nominal(need.account) - ledger.used(need.account)
        })
    }
}

impl Need {
    /// This need and what earlier pod sets take from the same account.
    pub fn on_top_of(&self, taken: &Taken) -> i64 {
        let earlier = taken.iter().filter(|(account, _)| *account == self.account);
        earlier.fold(self.amount, |total, (_, amount)| {
            total.saturating_add(*amount)
        })
    }
}

impl Request<'_> {
    fn choice(
        &self,
        queues: &Snapshot,
        ledger: &Ledger,
        pod_sets: &[&PodSetDemand],
        group: &ResourceGroup,
        wanted: &Amounts,
    ) -> Choice {
        let held = || {
            let charges = self.replaces.iter().flat_map(|held| &held.charges);
            charges.filter(|charge| pod_sets.iter().any(|set| set.name == charge.pod_set))
        };
        let offer = |flavor: &Name| {
            let needs = wanted.iter().filter_map(|(resource, amount)| {
                let held = held().filter(|charge| charge.resource == *resource);
                Some(Need {
                    resource: resource.clone(),
                    account: ledger.account(&self.queue.meta.name, flavor, resource)?,
                    amount: held.fold(amount, |left, charge| (left - charge.amount).max(0)),
                })
            });
            let moves = held().any(|it| wanted.get(&it.resource).is_some() && it.flavor != *flavor);
            let mismatch = pod_sets
                .iter()
                .find_map(|set| self.mismatch(queues, set, group, flavor));
            Offer {
                flavor: flavor.clone(),
                mismatch: mismatch.or(moves.then_some(Mismatch::OtherThanSlice)),
                needs: needs.collect(),
            }
        };
        Choice {
            pod_sets: pod_sets.iter().map(|set| set.name.clone()).collect(),
            offers: group
                .flavors
                .iter()
                .map(|flavor| offer(&flavor.name))
                .collect(),
        }
    }

    fn mismatch(
        &self,
        queues: &Snapshot,
        set: &PodSetDemand,
        group: &ResourceGroup,
        flavor: &Name,
    ) -> Option<Mismatch> {
        let FlavorSpec {
            node_labels,
            node_taints,
            tolerations,
            topology_name,
        } = &queues.flavors.get(flavor)?.spec;
        if queues.config.enabled(Gate::TopologyAwareScheduling) {
            match (set.wants_topology, topology_name) {
                (true, None) if takes_from_nodes(set, group) => {
                    return Some(Mismatch::NeedsTopology);
                }
                (false, Some(_)) if !self.implies_topology(queues) => {
                    return Some(Mismatch::OnlyTopology);
                }
                _ => {}
            }
        }
        let pod = &set.spec;
        if node_taints
            .iter()
            .any(|taint| taint.repels(pod.tolerations.iter().chain(tolerations)))
        {
            return Some(Mismatch::Taint);
        }
        let selected = (pod.node_selector.iter())
            .all(|(key, wanted)| node_labels.get(key).is_none_or(|value| value == wanted));
        let affinity = pod.node_affinity();
        let allowed = selected && affinity.is_none_or(|rules| rules.allows_flavor(node_labels));
        (!allowed).then_some(Mismatch::NodeLabels)
    }

    /// In a queue whose every flavor has a topology, all workloads are placed by it.
    fn implies_topology(&self, queues: &Snapshot) -> bool {
        let mut flavors = self
            .queue
            .spec
            .resource_groups
            .iter()
            .flat_map(|group| &group.flavors);
        flavors.all(|it| {
            queues
                .flavors
                .get(&it.name)
                .is_none_or(|f| f.spec.topology_name.is_some())
        })
    }
}

/// The first offers that are within every ceiling together, if a short search finds any.
fn way_out(choices: &[Choice], ledger: &Ledger) -> Option<Vec<usize>> {
    const MAX_STEPS: usize = 4096;
    let (mut picks, mut next, mut taken) = (Vec::new(), 0, Taken::new());
    for _ in 0..MAX_STEPS {
        let Some(choice) = choices.get(picks.len()) else {
            return Some(picks);
        };
        match choice.offers.get(next) {
            Some(offer) if offer.fit(ledger, &taken) <= Fit::Later => {
                taken.extend(offer.needs.iter().map(|need| (need.account, need.amount)));
                picks.push(std::mem::take(&mut next));
            }
            Some(_) => next += 1,
            None => {
                let undone = picks.pop()?;
                taken.truncate(taken.len() - choices[picks.len()].offers[undone].needs.len());
                next = undone + 1;
            }
        }
    }
    None
}

/// False for a group that is only bookkeeping, such as `pods` or a transformation's output.
fn takes_from_nodes(set: &PodSetDemand, group: &ResourceGroup) -> bool {
    let pod = set.spec.with_defaults(&LimitRange::default(), None);
    let requests = pod.requests();
    (group.covered_resources.iter()).any(|resource| requests.get(resource).is_some())
}

/// Pod sets that name the same group are assigned as one, at the first one's turn.
fn grouped(pod_sets: &[PodSetDemand]) -> impl Iterator<Item = Vec<&PodSetDemand>> {
    let identity = |set: &PodSetDemand| set.group.clone().ok_or_else(|| set.name.clone());
    let groups = pod_sets.iter().map(identity).unique();
    groups.map(move |group| {
        pod_sets
            .iter()
            .filter(|set| identity(set) == group)
            .collect()
    })
}

fn requests(set: &PodSetDemand, size: Size) -> Amounts {
    let fewer = set
        .min_count
        .filter(|min| size == Size::Minimum && *min < set.count);
    let mut requests = match fewer {
        Some(min) => set
            .requests
            .map(|total| total / i64::from(set.count) * i64::from(min)),
        None => set.requests.clone(),
    };
    // Charged only by a queue that covers it.
    requests.set(&Name::new("pods"), fewer.unwrap_or(set.count).into());
    requests
}
