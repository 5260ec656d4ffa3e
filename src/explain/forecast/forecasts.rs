//! Simulating every cohort, within a fixed amount of work.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    History, Memo, Missing,
    kinds::Likeness,
    outlook::{Outlook, Start},
    scenario::{Cohort, Member, Whole},
    simulation::RUNS,
};
use crate::{
    explain::Explainer,
    model::{ClusterQueue, Name},
    queue::{Entry, Exclusion},
};

/// The work of one refresh, in the simulation's units: some tenths of a second.
const FUEL: usize = 1 << 25;
/// A preview is simulated only in a cohort with at most this many workloads, which is quick.
const MAX_WORKLOADS_FOR_A_PREVIEW: usize = 512;
const FUEL_FOR_A_PREVIEW: usize = FUEL / 32;
const MAX_PREVIEWS: usize = 256;

/// The latest forecasts for all queues.
#[derive(Default)]
pub struct Forecasts {
    outlooks: HashMap<Name, Arc<Outlook>>,
    likeness: Likeness,
    /// Absent until the first refresh.
    pub(super) made_at: Option<Timestamp>,
    history: History,
}

/// The previews of one moment, by ClusterQueue, position, priority and likeness of demand.
pub(super) type Previews = super::super::Memo<(Name, usize, i32, u64), Option<Arc<Outlook>>>;

/// How much one cohort's simulation may cost.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub fuel: usize,
    /// How many runs follow each line to its end. The others follow only its front.
    pub deep_runs: usize,
    pub front: usize,
    pub exact_kinds: usize,
}

impl Budget {
    /// Every figure moves in powers of two, so that one queue's growth rarely stirs another's
    /// forecasts.
    fn share(pending: usize, all_pending: usize, all_queues: usize) -> Self {
        let all_pending = all_pending.next_power_of_two();
        let all_queues = all_queues.next_power_of_two();
        let per_queue = 8192 / all_queues;
        Self {
            // A short line beside a very long one still needs enough to get anywhere.
            fuel: (FUEL / all_pending * pending.next_power_of_two()).max(FUEL / 2 / all_queues),
            deep_runs: ((1 << 18) / all_pending).clamp(4, RUNS),
            front: per_queue.clamp(8, 512),
            exact_kinds: per_queue.clamp(8, 256),
        }
    }
}

impl Forecasts {
    /// Forecasts for an explainer's moment. What is unchanged is shared with its forecasts.
    pub fn new(explainer: &Explainer, history: &History) -> Self {
        let cohorts = explainer
            .cohorts(history)
            .into_values()
            .flat_map(Cohort::parts);
        let cohorts: Vec<_> = cohorts
            .filter(|it| it.pending() > 0 && explainer.sees_all_workloads())
            .collect();
        let all_pending = cohorts.iter().map(Cohort::pending).sum();
        let all_queues = cohorts.iter().map(|it| it.members.len()).sum();
        let mut ledger = explainer.ledger().clone();
        let mut outlooks = HashMap::default();
        for cohort in &cohorts {
            let budget = Budget::share(cohort.pending(), all_pending, all_queues);
            for (name, outlook) in cohort.scenario(budget).outlooks(&mut ledger, budget) {
                let before = explainer.forecasts.outlook(&name);
                let same = before.filter(|before| ***before == outlook).cloned();
                outlooks.insert(name, same.unwrap_or_else(|| Arc::new(outlook)));
            }
        }
        Self {
            outlooks,
            likeness: Likeness::new(&explainer.queues),
            made_at: Some(explainer.now),
            history: history.clone(),
        }
    }

    /// Whether both give the same answers.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.made_at.is_some() == other.made_at.is_some()
            && self.likeness == other.likeness
            && self.history.is(&other.history)
            && self.outlooks == other.outlooks
    }

    pub(super) fn outlook(&self, queue: &Name) -> Option<&Arc<Outlook>> {
        self.outlooks.get(queue)
    }

    /// The forecast that was made for a queued workload, or else that of its neighbours.
    pub(super) fn start(
        &self,
        outlook: &Outlook,
        entry: &Entry,
        position: usize,
    ) -> Result<Start, Missing> {
        let neighbours = || outlook.at(position, || self.likeness.of(&entry.demand));
        outlook.of_workload(entry.serial).unwrap_or_else(neighbours)
    }
}

impl Cohort<'_> {
    /// Each simulated start looks at every queue, so a very large cohort is played a few siblings
    /// at a time, while the others keep what they hold.
    fn parts(mut self) -> Vec<Self> {
        const LARGEST_WHOLE: usize = 32;
        const QUEUES_IN_A_PART: usize = 4;
        if self.members.len() <= LARGEST_WHOLE {
            return vec![self];
        }
        self.members
            .sort_by_key(|member| &member.queue.spec.cohort_name);
        let whole = Whole {
            runtimes: self.runtimes(self.as_of()),
        };
        let part = |members: &[_]| Self {
            members: members.to_vec(),
            whole: Some(whole.clone()),
            ..self
        };
        self.members.chunks(QUEUES_IN_A_PART).map(part).collect()
    }

    fn pending(&self) -> usize {
        let pending = |member: &Member<'_>| member.state.line.len() + member.joining.len();
        self.members.iter().map(pending).sum()
    }
}

/// A cohort at the root of its tree, or a ClusterQueue that is in none.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Root<'a> {
    Cohort(&'a Name),
    Queue(&'a Name),
}

impl Explainer {
    /// A simulation with a previewed workload in the line. Absent where it would take too long:
    /// there, one workload more changes little.
    pub(super) fn previewed(&self, entry: &Arc<Entry>, position: usize) -> Option<Arc<Outlook>> {
        let name = &entry.lane()?.cluster_queue;
        let state = self.queues.cluster_queue(name);
        if state.line.len() + state.holders.len() > MAX_WORKLOADS_FOR_A_PREVIEW {
            return None;
        }
        let Memo { previews, .. } = &self.forecast_memo;
        let likeness = self.forecasts.likeness.of(&entry.demand);
        let key = (name.clone(), position, entry.workload.priority(), likeness);
        if let Some(known) = previews.get(&key) {
            return known.clone();
        }
        let outlook = self.simulate_with(entry, state.object.as_ref()?);
        if previews.len() < MAX_PREVIEWS {
            previews.insert(key, outlook.clone());
        }
        outlook
    }

    fn simulate_with(&self, entry: &Arc<Entry>, queue: &ClusterQueue) -> Option<Arc<Outlook>> {
        let name = &queue.meta.name;
        let mut cohort = (self.cohorts(&self.forecasts.history)).remove(&self.root(queue))?;
        let members = &mut cohort.members;
        let own = members.iter_mut().find(|it| it.queue.meta.name == *name)?;
        own.joining.push(Arc::clone(entry));
        let queues = members.len();
        let holders: usize = members.iter().map(|it| it.state.holders.len()).sum();
        if queues + holders + cohort.pending() > MAX_WORKLOADS_FOR_A_PREVIEW {
            return None;
        }
        let budget = Budget {
            fuel: FUEL_FOR_A_PREVIEW,
            ..Budget::share(1, 1, queues)
        };
        let outlooks = (cohort.scenario(budget)).outlooks(&mut self.ledger().clone(), budget);
        let (_, outlook) = outlooks.into_iter().find(|(queue, _)| queue == name)?;
        let ran_out = outlook.of_workload(entry.serial)? == Err(Missing::TooFarBack);
        (!ran_out).then(|| Arc::new(outlook))
    }

    fn cohorts<'a>(&'a self, history: &'a History) -> BTreeMap<Root<'a>, Cohort<'a>> {
        let mut backing_off = self.backing_off();
        let mut cohorts = BTreeMap::new();
        for (name, state) in &self.queues.cluster_queues {
            let Some(queue) = &state.object else { continue };
            let cohort = cohorts.entry(self.root(queue)).or_insert_with(|| Cohort {
                explainer: self,
                history,
                members: Vec::new(),
                whole: None,
            });
            cohort.members.push(Member {
                queue,
                state,
                joining: backing_off.remove(name).unwrap_or_default(),
            });
        }
        cohorts
    }

    fn root<'a>(&'a self, queue: &'a ClusterQueue) -> Root<'a> {
        let cohort = &queue.spec.cohort_name;
        if cohort.is_empty() || self.ledger().is_cyclic(cohort) {
            return Root::Queue(&queue.meta.name);
        }
        let parent = |name: &&Name| crate::admission::ledger::parent_of(&self.queues, name);
        let root = std::iter::successors(Some(cohort), parent).last();
        Root::Cohort(root.unwrap_or(cohort))
    }

    /// By ClusterQueue, the workloads that are out of their line until their backoff ends.
    fn backing_off(&self) -> HashMap<&Name, Vec<Arc<Entry>>> {
        let mut found = HashMap::<_, Vec<_>>::default();
        let namespaces = self.queues.namespaces.values();
        for entry in namespaces.flat_map(|namespace| namespace.unqueued.values()) {
            if self.queues.exclusion(entry) == Some(Exclusion::AwaitsRequeue)
                && let Some(queue) = self.cluster_queue_of(entry)
            {
                found.entry(queue).or_default().push(Arc::clone(entry));
            }
        }
        found
    }
}
