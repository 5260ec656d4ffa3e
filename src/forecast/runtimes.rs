//! How long jobs run: survival curves, learned from finished and running workloads.
//!
//! A curve is a life table: in each band of age, the share of the jobs that reached it and ended
//! in it. A running or cancelled job counts only for the bands that it has outlived, which keeps
//! long jobs from being underestimated. Each group's curve leans on that of the wider group, as far
//! as it has few jobs of its own.

use foldhash::HashMap;

use crate::model::{Workload, digest};

const BANDS_PER_DOUBLING: f32 = 16.0;
/// The first doubling covers this many seconds, and the last ends after about a year.
const FIRST_DOUBLING: f32 = 8.0;
const BANDS: usize = 352;

/// Fewer finished jobs than this are no evidence.
const MIN_FINISHED: usize = 3;
/// A group of fewer jobs, finished or running, gets no curve of its own.
const MIN_MEMBERS: usize = 3;
/// A wider group's curve counts for this many jobs of a narrower one.
const PRIOR_JOBS: f32 = 3.0;

/// The groups of jobs whose runtimes tell about a workload's, each within the one before: its
/// LocalQueue's, those with about as many devices to a pod, and those with the same pods and kind
/// of owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Family([u64; 3]);

impl Family {
    pub fn of(workload: &Workload) -> Self {
        // Counts of pods are left out, since they fall as pods finish.
        let pods = workload.shape.pod_sets.iter().map(|set| &set.spec);
        let containers = pods.clone().flat_map(|pod| &pod.containers);
        let devices = containers
            .flat_map(|container| container.resources.limits.iter())
            .filter(|(name, _)| name.contains('/'))
            .map(|(name, quantity)| quantity.amount_of(name).checked_ilog2());
        let team = digest((&workload.meta.namespace, &workload.queue));
        let size = digest((team, devices.max()));
        let owner = digest((size, workload.owner().map(|owner| &owner.kind)));
        // Only what the history keeps of pods, or a running job would match none that has ended.
        let alike = pods.fold(owner, |all, pod| {
            let nodes = (&pod.node_selector, &pod.tolerations);
            let containers = pod.containers.iter().chain(&pod.init_containers);
            containers.fold(digest((all, nodes, &pod.resources)), |all, container| {
                digest((all, &container.resources))
            })
        });
        Self([team, size, alike])
    }
}

/// A stretch of one job's life, in seconds since its admission.
pub(super) struct Observation {
    pub family: Family,
    /// Had it ended before this age, we would not know of it.
    pub from: u32,
    pub to: u32,
    pub has_ended: bool,
}

#[derive(Clone, Copy)]
pub(super) struct CurveId(u32);

/// The curves of one cohort's jobs.
pub(super) struct Runtimes {
    /// The first is that of all jobs. Each is a cumulative hazard, at the start of each band.
    curves: Vec<[f32; BANDS + 1]>,
    by_group: HashMap<u64, CurveId>,
    pub finished: usize,
    /// The standard error of the mean runtime, as a share of it.
    pub relative_error: f32,
}

impl Runtimes {
    /// Absent without enough evidence.
    pub fn learn(observations: &[Observation]) -> Option<Self> {
        let pooled = LifeTable::of(observations.iter().map(|job| (job, 1.0)));
        if pooled.finished < MIN_FINISHED {
            return None;
        }
        let root = pooled.hazards_alone();
        let mut runtimes = Self {
            curves: vec![cumulative(&root)],
            by_group: HashMap::default(),
            finished: pooled.finished,
            relative_error: relative_error(observations),
        };
        let mut sorted: Vec<_> = observations.iter().collect();
        sorted.sort_by_key(|job| job.family);
        runtimes.divide(&sorted, 0, &root);
        Some(runtimes)
    }

    pub fn curve_of(&self, family: Family) -> CurveId {
        let mut groups = family.0.iter().rev();
        let narrowest = groups.find_map(|group| self.by_group.get(group));
        narrowest.copied().unwrap_or(CurveId(0))
    }

    /// How much longer a job runs that has run for `age`. A share `quantile` of such jobs end sooner.
    pub fn remaining(&self, curve: CurveId, age: u32, quantile: f32) -> u32 {
        let curve = &self.curves[curve.0 as usize];
        let (band, within) = locate(age);
        let so_far = curve[band] + within * (curve[band + 1] - curve[band]);
        let target = so_far - (1.0 - quantile).ln();
        let band = curve
            .partition_point(|hazard| *hazard < target)
            .clamp(1, BANDS)
            - 1;
        let within = (target - curve[band]) / (curve[band + 1] - curve[band]).max(f32::EPSILON);
        let doublings = (band as f32 + within) / BANDS_PER_DOUBLING;
        let runtime = (doublings.exp2() - 1.0) * FIRST_DOUBLING;
        (runtime as u32).saturating_sub(age).max(1)
    }

    /// Gives curves to the groups at one level of some sorted observations, and to those in them.
    fn divide(&mut self, sorted: &[&Observation], level: usize, wider: &Hazards) {
        let groups = sorted.chunk_by(|a, b| a.family.0[level] == b.family.0[level]);
        for members in groups.filter(|members| members.len() >= MIN_MEMBERS) {
            let is_narrowest = level + 1 == members[0].family.0.len();
            // A wide group's curve serves rare jobs, so one common job must not drown the rest.
            let weighted = members
                .chunk_by(|a, b| a.family == b.family)
                .flat_map(|alike| {
                    let weight = if is_narrowest {
                        1.0
                    } else {
                        (alike.len() as f32).sqrt().recip()
                    };
                    alike.iter().map(move |job| (*job, weight))
                });
            let hazards = LifeTable::of(weighted).hazards_within(wider);
            let id = CurveId(self.curves.len() as u32);
            self.by_group.insert(members[0].family.0[level], id);
            self.curves.push(cumulative(&hazards));
            if !is_narrowest {
                self.divide(members, level + 1, &hazards);
            }
        }
    }
}

/// For each band, the chance that a job which reaches it ends in it.
type Hazards = [f32; BANDS];

struct LifeTable {
    at_risk: [f32; BANDS],
    ended: [f32; BANDS],
    finished: usize,
}

impl LifeTable {
    fn of<'a>(observations: impl Iterator<Item = (&'a Observation, f32)>) -> Self {
        let (mut joining, mut ended, mut finished) = ([0.0; BANDS + 1], [0.0; BANDS], 0);
        for (observation, weight) in observations {
            let (first, last) = (locate(observation.from).0, locate(observation.to).0);
            joining[first.min(last)] += weight;
            joining[last + usize::from(observation.has_ended)] -= weight;
            if observation.has_ended {
                ended[last] += weight;
                finished += 1;
            }
        }
        let mut present = 0.0_f32;
        let at_risk = std::array::from_fn(|band| {
            present += joining[band];
            present.max(0.0)
        });
        Self {
            at_risk,
            ended,
            finished,
        }
    }

    /// One job more than was seen outlives them all. Past the longest, a job is taken to be as
    /// likely as not to run as long again.
    fn hazards_alone(&self) -> Hazards {
        let longest = self.ended.iter().rposition(|ended| *ended > 0.0);
        let tail = 1.0 - (-1.0 / BANDS_PER_DOUBLING).exp2();
        std::array::from_fn(|band| {
            let prior = if Some(band) > longest { tail } else { 0.0 };
            (self.ended[band] + prior) / (self.at_risk[band] + 1.0)
        })
    }

    fn hazards_within(&self, wider: &Hazards) -> Hazards {
        std::array::from_fn(|band| {
            (self.ended[band] + PRIOR_JOBS * wider[band]) / (self.at_risk[band] + PRIOR_JOBS)
        })
    }
}

fn cumulative(hazards: &Hazards) -> [f32; BANDS + 1] {
    let mut curve = [0.0; BANDS + 1];
    for (band, hazard) in hazards.iter().enumerate() {
        curve[band + 1] = curve[band] - (1.0 - hazard).max(f32::EPSILON).ln();
    }
    curve
}

/// An age's band, and how far into it the age is.
fn locate(age: u32) -> (usize, f32) {
    let at = (1.0 + age as f32 / FIRST_DOUBLING).log2() * BANDS_PER_DOUBLING;
    let band = (at as usize).min(BANDS - 1);
    (band, at - band as f32)
}

fn relative_error(observations: &[Observation]) -> f32 {
    let ended = observations.iter().filter(|job| job.has_ended);
    let runtimes = ended.map(|job| f64::from(job.to.max(1)));
    let count = runtimes.clone().count() as f64;
    let mean = runtimes.clone().sum::<f64>() / count;
    let squares: f64 = runtimes.map(|runtime| (runtime - mean).powi(2)).sum();
    // A few equal runtimes do not show that the next will be equal too, so the spread that real
    // ones have counts for some workloads more.
    let prior = f64::from(PRIOR_JOBS);
    let variance = (squares / mean.powi(2) + prior) / (count - 1.0 + prior);
    (variance / count).sqrt() as f32
}
