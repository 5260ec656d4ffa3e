//! Whether many copies of a pod fit at once, now or ever.

use std::{fmt, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    Mirror, PodFit,
    assumed::AssumedPods,
    filter::{NodeFilter, is_device},
    node_table::NodeResources,
};
use crate::model::{
    Amount, Name, footprint,
    pod::{PodProfile, PodRequirements},
};

#[derive(Debug)]
pub struct Gang {
    /// For the first pod.
    pub fit: PodFit,
    /// How many of the pods there is room for now. Zero if that is not known.
    pub placed: u32,
    pub verdict: GangVerdict,
}

#[derive(Debug)]
pub enum GangVerdict {
    /// There is room for all.
    Now,
    /// There would be, if other pods finished.
    Later(Option<Fragmentation>),
    /// There would not be even then. `fit` and `placed` are for that idle cluster.
    Never { fit: PodFit, placed: u32 },
    /// The gang is too large to try in the time that one may take.
    Unknown,
}

/// A resource that is free in pieces too small to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fragmentation {
    pub resource: Name,
    /// On the nodes that the pod may use.
    pub free: i64,
    pub most_on_one_node: i64,
}

/// The answers for one state of the cluster. Queues hold many workloads of few shapes.
pub(super) type GangCache = Mutex<CachedGangs>;

#[derive(Default)]
pub(super) struct CachedGangs {
    gangs: HashMap<GangKey, Arc<Gang>>,
    bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct GangKey {
    needs: Arc<PodRequirements>,
    /// Absent if no rule looks at its namespace or labels, which often differ between equal jobs.
    identity: Option<Arc<PodProfile>>,
    count: u32,
}

const MAX_CACHED_BYTES: usize = 8 << 20;

impl Mirror {
    /// Whether `count` copies of a pod fit together.
    pub fn gang(&self, profile: &Arc<PodProfile>, count: u32) -> Arc<Gang> {
        let is_selected =
            profile.needs.has_pod_rules() || self.anti_affinity_against(profile).next().is_some();
        let key = GangKey {
            needs: Arc::clone(&profile.needs),
            identity: is_selected.then(|| Arc::clone(profile)),
            count,
        };
        if let Some(gang) = self.gangs().lock().gangs.get(&key) {
            return Arc::clone(gang);
        }
        let gang = Arc::new(Gang::new(self, profile, count));
        // A gang holds up to two fits, each with a bit for every node.
        let bytes = footprint(&key) + size_of::<Gang>() + gang.fit.total() / 4;
        let mut cache = self.gangs().lock();
        if cache.bytes + bytes > MAX_CACHED_BYTES {
            *cache = CachedGangs::default();
        }
        cache.bytes += bytes;
        cache.gangs.insert(key, Arc::clone(&gang));
        gang
    }

    /// Whether a placement was found for several gangs at once. Each is a count and the
    /// alternatives for its pod, of which the first with room is taken.
    pub fn fit_together(&self, gangs: &[(u32, Vec<Arc<PodProfile>>)]) -> bool {
        let place_in = |order: Vec<usize>| {
            order
                .into_iter()
                .try_fold(AssumedPods::new(self), |assumed, index| {
                    let (count, alternatives) = &gangs[index];
                    alternatives.iter().find_map(|profile| {
                        let mut assumed = assumed.clone();
                        let placed = assumed.fill(&mut assumed.filter(profile), *count);
                        (placed == Some(*count)).then_some(assumed)
                    })
                })
        };
        // A small leader may take room that its workers need, or be what they must be near.
        let forward = 0..gangs.len();
        place_in(forward.clone().collect()).is_some() || place_in(forward.rev().collect()).is_some()
    }
}

impl Gang {
    fn new<'a>(mirror: &'a Mirror, profile: &'a PodProfile, count: u32) -> Self {
        let attempt = |mut assumed: AssumedPods<'a>| {
            let mut filter = assumed.filter(profile);
            let fit = assumed.fit(&filter);
            let placed = match count {
                0 | 1 => Some(count.min(u32::from(fit.feasible() > 0))),
                _ => assumed.fill(&mut filter, count),
            };
            (fit, placed)
        };
        let (fit, placed) = attempt(AssumedPods::new(mirror));
        let verdict = if placed == Some(count) {
            GangVerdict::Now
        } else if placed.is_none() {
            GangVerdict::Unknown
        } else {
            match attempt(AssumedPods::when_idle(mirror)) {
                (_, None) => GangVerdict::Unknown,
                (fit, Some(placed)) if placed < count => GangVerdict::Never { fit, placed },
                _ => {
                    let filter = NodeFilter::when_idle(mirror, profile);
                    GangVerdict::Later(Fragmentation::find(&filter, mirror.free(), count))
                }
            }
        };
        Self {
            fit,
            placed: placed.unwrap_or(0),
            verdict,
        }
    }
}

impl Fragmentation {
    /// A resource, devices first, that would hold more of the pods if it were on one node.
    fn find(filter: &NodeFilter<'_>, room: &NodeResources, count: u32) -> Option<Self> {
        let fragmented = filter.requests.iter().filter_map(|request| {
            let (mut free, mut most_on_one_node, mut copies) = (0_i64, 0, 0_i64);
            for amount in filter.eligible.ones().map(|row| request.free(room, row)) {
                free = free.saturating_add(amount);
                most_on_one_node = amount.max(most_on_one_node);
                copies = copies.saturating_add(amount / request.amount);
            }
            (copies < (free / request.amount).min(count.into())).then(|| Self {
                resource: request.name.clone(),
                free,
                most_on_one_node,
            })
        });
        fragmented.min_by_key(|found| !is_device(&found.resource))
    }
}

/// `8 GPUs are free, at most 2 on one node`
impl fmt::Display for Fragmentation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |amount| Amount(&self.resource, amount);
        let what = match self.resource.as_str() {
            "cpu" => "CPUs are".to_owned(),
            gpu if gpu.ends_with("/gpu") => "GPUs are".to_owned(),
            device if is_device(device) => format!("{device} are"),
            other => format!("of {other} is"),
        };
        let (free, most) = (amount(self.free), amount(self.most_on_one_node));
        write!(f, "{free} {what} free, at most {most} on one node")
    }
}
