//! The distinct demands in a queue, each ready to be tried against quota many times.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use foldhash::HashMap;

use crate::{
    admission::{
        assignment::{Fit, Offer, Options, Size, Taken},
        ledger::{AccountId, Ledger},
    },
    explain::Explainer,
    model::ClusterQueue,
    queue::{Demand, Entry, Snapshot},
};

/// Tells apart the demands that may fare differently in a line, and no others.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Likeness {
    tolerations_matter: bool,
}

impl Likeness {
    const SIGNIFICANT_BITS: u32 = 4;

    pub fn new(queues: &Snapshot) -> Self {
        let mut flavors = queues.flavors.values();
        Self {
            tolerations_matter: flavors.any(|flavor| !flavor.spec.node_taints.is_empty()),
        }
    }

    pub fn of(self, demand: &Demand) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        for (resource, amount) in demand.total.iter() {
            let bits = i64::BITS - amount.leading_zeros();
            let dropped = bits.saturating_sub(Self::SIGNIFICANT_BITS);
            (resource, amount >> dropped << dropped).hash(&mut hasher);
        }
        for set in &demand.pod_sets {
            let pod = &set.spec;
            let nodes = pod.affinity.as_ref().map(|it| &it.node_affinity.required);
            let tolerations = self.tolerations_matter.then_some(&pod.tolerations);
            (set.min_count, set.wants_topology).hash(&mut hasher);
            (&pod.node_selector, nodes, tolerations).hash(&mut hasher);
        }
        hasher.finish()
    }
}

pub(super) struct Kind {
    /// The full size and then, with partial admission, the least.
    sizes: Vec<Options>,
    /// It cannot fit before one of these accounts has this much. Most tries end here.
    blockers: Vec<(AccountId, i64)>,
    pub can_ever_fit: bool,
    pub likeness: u64,
}

impl Kind {
    pub fn is_blocked(&self, ledger: &Ledger) -> bool {
        let is_short = |(account, amount): &(_, i64)| ledger.available(*account) < *amount;
        !self.blockers.is_empty() && self.blockers.iter().all(is_short)
    }

    /// Whether it can start now. If so, `taken` is what it would hold.
    pub fn fits(&mut self, ledger: &Ledger, taken: &mut Taken) -> bool {
        if (self.sizes.iter()).any(|size| size.assign(ledger, taken) == Fit::Now) {
            return true;
        }
        let shortage = |offer: &Offer| {
            let mut needs = offer.needs.iter().map(|need| (need.account, need.amount));
            needs.find(|(account, amount)| ledger.available(*account) < *amount)
        };
        for choice in self.sizes.last().iter().flat_map(|least| &least.choices) {
            let offers = choice.offers.iter().filter(|it| it.mismatch.is_none());
            self.blockers.clear();
            self.blockers.extend(offers.clone().map_while(shortage));
            if self.blockers.len() == offers.count() {
                return false;
            }
        }
        self.blockers.clear();
        false
    }
}

/// Sorts one queue's workloads into a bounded number of kinds.
pub(super) struct Kinds<'a> {
    explainer: &'a Explainer,
    queue: &'a ClusterQueue,
    likeness: Likeness,
    /// So many demands are taken exactly. Later ones join a kind that is like them, if there is one.
    exact: usize,
    /// The demands are held, so that their addresses stay theirs.
    by_address: HashMap<usize, (usize, Arc<Demand>)>,
    by_likeness: HashMap<u64, usize>,
    pub all: Vec<Kind>,
}

impl<'a> Kinds<'a> {
    pub fn new(explainer: &'a Explainer, queue: &'a ClusterQueue, exact: usize) -> Self {
        Self {
            explainer,
            queue,
            likeness: Likeness::new(&explainer.queues),
            exact,
            by_address: HashMap::default(),
            by_likeness: HashMap::default(),
            all: Vec::new(),
        }
    }

    /// An index into `all`. Absent if there is no room for another kind.
    pub fn of(&mut self, entry: &Entry) -> Option<usize> {
        let is_shared = entry.workload.status().replaces.is_none();
        let address = Arc::as_ptr(&entry.demand).addr();
        if let Some((index, _)) = self.by_address.get(&address).filter(|_| is_shared) {
            return Some(*index);
        }
        let (index, likeness) = (self.all.len(), self.likeness.of(&entry.demand));
        if let Some(like) = (self.by_likeness.get(&likeness)).filter(|_| index >= self.exact) {
            return Some(*like);
        }
        if index >= 4 * self.exact {
            return None;
        }
        let kind = self.prepare(entry, likeness);
        if is_shared {
            let demand = Arc::clone(&entry.demand);
            self.by_address.insert(address, (index, demand));
            if kind.can_ever_fit {
                self.by_likeness.entry(likeness).or_insert(index);
            }
        }
        self.all.push(kind);
        Some(index)
    }

    fn prepare(&self, entry: &Entry, likeness: u64) -> Kind {
        let explainer = self.explainer;
        let least = explainer.may_shrink(entry).then_some(Size::Minimum);
        let sizes: Vec<_> = (std::iter::once(Size::Full).chain(least))
            .map(|size| explainer.options(self.queue, entry, size))
            .collect();
        let fit = |size: &Options| size.assign(explainer.ledger(), &mut Taken::new());
        Kind {
            can_ever_fit: entry.demand.violation.is_none()
                && sizes.iter().any(|size| fit(size) <= Fit::Later),
            sizes,
            blockers: Vec::new(),
            likeness,
        }
    }
}
