//! Nodes for a batch of pods.
//!
//! Pods are placed one at a time, higher priorities first, each where the filter allows given
//! those before it. If some are left over, other orders are tried and the best outcome is kept.

use std::{cmp::Reverse, fmt, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::{Mirror, PodFit, assumed::AssumedPods, filter::is_device, score::Scorer};
use crate::model::{
    Key, Name,
    pod::{Pod, PodProfile, Unchecked},
};

/// The `schedulerName` of the pods that are ours to place, unless another is given.
pub const DEFAULT_SCHEDULER: &str = "dcm-scheduler";
pub const DEFAULT_BATCH_SIZE: usize = 50;

/// Attempts that start with the pods which the one before left over.
const MAX_RETRIES: usize = 8;
/// The pods times nodes that those attempts may look at in all.
const RETRY_BUDGET: usize = 2_000_000;

#[derive(Debug)]
pub struct Plan {
    /// In an order in which each pod's rules hold when its turn comes.
    pub assignments: Vec<Binding>,
    /// In the batch's order.
    pub unplaced: Vec<(Arc<Pod>, Arc<Unplaced>)>,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub pod: Arc<Pod>,
    pub node: Name,
}

/// Why a plan has no node for a pod.
#[derive(Debug)]
pub enum Unplaced {
    /// No node fits it, even without the rest of the batch.
    NoFit(PodFit),
    /// It fits alone, but no way was found to fit it beside the rest, after which this is its fit.
    CrowdedOut(PodFit),
    Unchecked(Vec<Unchecked>),
}

/// By priority, then age, then name.
pub(super) fn queue_order(pod: &Pod) -> (Reverse<i32>, Option<Timestamp>, Key) {
    (Reverse(pod.priority), pod.meta.created, pod.meta.key())
}

impl Mirror {
    /// The pods that await a node from the named scheduler, in their order.
    pub fn pods_to_assign(&self, scheduler: &str) -> Vec<Arc<Pod>> {
        self.unbound_pods()
            .filter(|pod| pod.awaits_node() && pod.scheduler == scheduler)
            .cloned()
            .sorted_by_cached_key(|pod| queue_order(pod))
            .collect()
    }

    /// Finds nodes for unbound pods. Among pods of one priority, earlier ones are favoured unless
    /// another order places more.
    pub fn plan(&self, batch: &[Arc<Pod>]) -> Plan {
        let planner = Planner::new(self, batch);
        planner.report(planner.search())
    }
}

struct Planner<'a> {
    mirror: &'a Mirror,
    batch: &'a [Arc<Pod>],
    /// Each distinct profile's fit before anything is placed.
    alone: HashMap<&'a PodProfile, PodFit>,
}

/// One try at the whole batch. Pods are known by their index in it.
struct Attempt<'a> {
    assumed: AssumedPods<'a>,
    /// Each placed pod with its node's row.
    placed: Vec<(usize, usize)>,
    left: Vec<usize>,
}

impl<'a> Planner<'a> {
    fn new(mirror: &'a Mirror, batch: &'a [Arc<Pod>]) -> Self {
        let profiles = batch.iter().map(|pod| &*pod.profile).unique();
        Self {
            mirror,
            batch,
            alone: profiles
                .map(|profile| (profile, mirror.fit(profile)))
                .collect(),
        }
    }

    fn search(&self) -> Attempt<'a> {
        let candidates: Vec<_> = (0..self.batch.len())
            .filter(|&pod| self.could_fit(pod))
            .collect();
        let mut best = self.attempt(candidates.clone(), false);
        if best.left.is_empty() || best.placed.is_empty() {
            return best;
        }
        let sizes: Vec<_> = self
            .batch
            .iter()
            .map(|pod| self.size(&pod.profile))
            .collect();
        let mut smallest_first = candidates.clone();
        smallest_first.sort_by_key(|&pod| (sizes[pod], self.batch[pod].profile.digest));
        let mut order = smallest_first.clone();
        // The hardest to place first: those with the fewest nodes, then the largest.
        order.sort_by_cached_key(|&pod| (self.fit_alone(pod).feasible(), Reverse(sizes[pod])));

        let retries = RETRY_BUDGET / (candidates.len() * self.mirror.table().len());
        for _ in 0..=retries.min(MAX_RETRIES) {
            let attempt = self.attempt(order, true);
            let placed = attempt.placed.iter().map(|(pod, _)| *pod);
            order = attempt.left.iter().copied().chain(placed).collect();
            best = self.better(best, attempt);
            if best.left.is_empty() {
                return best;
            }
        }
        // Where devices run out first, those who ask for the fewest go furthest, and pods without
        // any must not take the CPU beside them.
        let mut fewest_devices_first = candidates;
        fewest_devices_first.sort_by_key(|&pod| {
            let [devices, cpu, memory] = sizes[pod];
            (devices == 0, devices, Reverse((cpu, memory)))
        });
        [fewest_devices_first, smallest_first]
            .into_iter()
            .fold(best, |best, order| {
                self.better(best, self.attempt(order, true))
            })
    }

    fn fit_alone(&self, pod: usize) -> &PodFit {
        &self.alone[&*self.batch[pod].profile]
    }

    /// A pod that fits nowhere alone may still fit if it has a rule about other pods, once those
    /// are placed.
    fn could_fit(&self, pod: usize) -> bool {
        let needs = &self.batch[pod].profile.needs;
        needs.unchecked().is_empty()
            && (self.fit_alone(pod).feasible() > 0 || needs.has_pod_rules())
    }

    /// Devices, then CPU, then memory.
    fn size(&self, profile: &PodProfile) -> [i64; 3] {
        let requests = &profile.needs.requests;
        let devices = requests.iter().filter(|(name, _)| is_device(name));
        let of = |resource| requests.get(resource).unwrap_or(0);
        [
            devices.map(|(_, amount)| amount).max().unwrap_or(0),
            of("cpu"),
            of("memory"),
        ]
    }

    /// The attempt that leaves fewer pods of the highest priority at which they differ.
    fn better(&self, first: Attempt<'a>, second: Attempt<'a>) -> Attempt<'a> {
        let losses = |attempt: &Attempt<'_>| {
            let priorities = attempt.left.iter().map(|&pod| self.batch[pod].priority);
            priorities
                .sorted_by_key(|&priority| Reverse(priority))
                .collect_vec()
        };
        if losses(&second) < losses(&first) {
            second
        } else {
            first
        }
    }

    fn attempt(&self, mut order: Vec<usize>, pack: bool) -> Attempt<'a> {
        order.sort_by_key(|&pod| Reverse(self.batch[pod].priority));
        let mut attempt = Attempt {
            assumed: AssumedPods::new(self.mirror),
            placed: Vec::new(),
            left: Vec::new(),
        };
        // A pod may be waiting for one that comes after it. It gets its next chance before pods
        // of lower priority take its room.
        let mut waiting = Vec::new();
        let priority = |pod: &usize| self.batch[*pod].priority;
        for peers in order.chunk_by(|a, b| priority(a) == priority(b)) {
            waiting.extend(peers);
            loop {
                let placed = attempt.placed.len();
                waiting = self.pass(&mut attempt, &waiting, pack);
                let is_final = |pod: &mut usize| !self.batch[*pod].profile.needs.has_pod_rules();
                attempt.left.extend(waiting.extract_if(.., is_final));
                if attempt.placed.len() == placed {
                    break;
                }
            }
        }
        attempt.left.extend(waiting);
        attempt
    }

    /// Places what it can of `pods`, and returns the rest.
    fn pass(&self, attempt: &mut Attempt<'a>, pods: &[usize], pack: bool) -> Vec<usize> {
        let profile = |pod: &usize| &self.batch[*pod].profile;
        let mut left = Vec::new();
        for alike in pods.chunk_by(|a, b| profile(a) == profile(b)) {
            let assumed = &mut attempt.assumed;
            let mut filter = assumed.filter(profile(&alike[0]));
            let scorer = Scorer::new(self.mirror.table(), &filter, pack);
            for (done, &pod) in alike.iter().enumerate() {
                let Some(row) = scorer.best(&assumed.free, &filter.preferred_nodes(&assumed.free))
                else {
                    left.extend(&alike[done..]);
                    break;
                };
                assumed.place(&mut filter, row, 1);
                attempt.placed.push((pod, row));
            }
        }
        left
    }

    fn report(&self, attempt: Attempt<'a>) -> Plan {
        let mut is_placed = vec![false; self.batch.len()];
        let assignments = attempt.placed.iter().map(|&(pod, row)| {
            is_placed[pod] = true;
            Binding {
                pod: Arc::clone(&self.batch[pod]),
                node: self.mirror.table().name(row).clone(),
            }
        });
        let assignments = assignments.collect();
        let mut reasons = HashMap::default();
        let left = self
            .batch
            .iter()
            .zip(is_placed)
            .filter(|(_, placed)| !placed);
        let unplaced = left.map(|(pod, _)| {
            let reason = reasons
                .entry(&pod.profile)
                .or_insert_with(|| Arc::new(self.explain(&pod.profile, &attempt.assumed)));
            (Arc::clone(pod), Arc::clone(reason))
        });
        Plan {
            assignments,
            unplaced: unplaced.collect(),
        }
    }

    fn explain(&self, profile: &'a PodProfile, assumed: &AssumedPods<'a>) -> Unplaced {
        let (alone, unchecked) = (&self.alone[profile], profile.needs.unchecked());
        if !unchecked.is_empty() {
            Unplaced::Unchecked(unchecked)
        } else if self.mirror.lacks_dra_resource(alone) {
            Unplaced::Unchecked(vec![Unchecked::DraDevices])
        } else if alone.feasible() == 0 {
            Unplaced::NoFit(alone.clone())
        } else {
            Unplaced::CrowdedOut(assumed.fit(&assumed.filter(profile)))
        }
    }
}

impl Unplaced {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoFit(_) => "NoFit",
            Self::CrowdedOut(_) => "CrowdedOut",
            Self::Unchecked(_) => "NotChecked",
        }
    }
}

impl fmt::Display for Unplaced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoFit(fit) | Self::CrowdedOut(fit) => fit.fmt(f),
            Self::Unchecked(unchecked) => write!(
                f,
                "Its {} cannot be checked, so it needs another scheduler.",
                unchecked.iter().format(" and ")
            ),
        }
    }
}
