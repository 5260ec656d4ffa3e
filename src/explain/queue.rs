//! What holds for a whole ClusterQueue, and how each demand fares in it.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{
    Explainer, Memo,
    report::{FlavorFit, ResourceFit},
};
use crate::{
    admission::{
        assignment::{Choice, Fit, Mismatch, Offer, Options, Request, Size, Taken},
        ledger::Ledger,
    },
    model::{ClusterQueue, Gate, Kind, Name, Namespace, StopPolicy, Strategy},
    queue::{Demand, Entry},
};

/// A queue with more distinct demands than this works the rest out each time.
const MAX_VERDICTS: usize = 2048;

pub(super) struct QueueFacts {
    pub queue: Arc<ClusterQueue>,
    pub problem: Option<Problem>,
    head: OnceLock<Option<Arc<Entry>>>,
    /// By the address of the demand, which the verdict keeps alive.
    verdicts: Memo<usize, Arc<Verdict>>,
    remembered: std::sync::atomic::AtomicUsize,
}

/// Why a ClusterQueue admits nothing.
#[derive(Clone)]
pub(super) enum Problem {
    Stopped,
    MissingFlavor(Name),
    CohortCycle,
    /// For a cause that only Kueue sees, such as an admission check. Holds its message.
    Inactive(Name),
}

/// How a demand fares against the quota that is free now.
pub(super) struct Verdict {
    pub fit: Fit,
    /// Whether this is for the fewest pods that the workload accepts.
    pub is_partial: bool,
    pub uncovered: Option<Name>,
    pub flavors: Vec<FlavorFit>,
    /// The flavors of the first choice that is as bad as `fit`.
    deciding: Range<usize>,
    /// The fit of each of `flavors`.
    fits: Vec<Fit>,
    _demand: Arc<Demand>,
}

impl Verdict {
    /// The flavors that come closest for the pod set that is worst off.
    pub fn closest(&self) -> impl Iterator<Item = &FlavorFit> + Clone {
        self.deciding
            .clone()
            .filter(|at| self.fits[*at] == self.fit)
            .map(|at| &self.flavors[at])
    }
}

impl Explainer {
    /// Absent if there is no such ClusterQueue.
    pub(super) fn facts(&self, name: &Name) -> Option<Arc<QueueFacts>> {
        if let Some(facts) = self.facts.get(name) {
            return Some(Arc::clone(&facts));
        }
        let queue = self.queues.cluster_queue(name).object.clone()?;
        let facts = Arc::new(QueueFacts {
            problem: self.problem(&queue),
            queue,
            head: OnceLock::new(),
            verdicts: Memo::default(),
            remembered: Default::default(),
        });
        self.facts.insert(name.clone(), Arc::clone(&facts));
        Some(facts)
    }

    fn problem(&self, queue: &ClusterQueue) -> Option<Problem> {
        if queue.spec.stop_policy != StopPolicy::None {
            return Some(Problem::Stopped);
        }
        let activity = queue.status.activity.as_ref();
        // A dump may leave the flavors out. Then Kueue's word is all that there is.
        let is_vouched = !self.coverage.has(Kind::ResourceFlavor) && activity.is_some();
        let mut flavors = queue
            .spec
            .resource_groups
            .iter()
            .flat_map(|group| &group.flavors);
        let missing = flavors.find(|flavor| !self.queues.flavors.contains_key(&flavor.name));
        if let Some(flavor) = missing.filter(|_| !is_vouched) {
            return Some(Problem::MissingFlavor(flavor.name.clone()));
        }
        if self.ledger().is_cyclic(&queue.spec.cohort_name) {
            return Some(Problem::CohortCycle);
        }
        let inactive = activity.filter(|activity| match activity.reason.as_str() {
            "Stopped" => false,
            "FlavorNotFound" => is_vouched,
            _ => !activity.active,
        });
        inactive.map(|activity| Problem::Inactive(activity.message.clone()))
    }

    /// Whether a queue takes a namespace's workloads. Absent if that turns on labels never read.
    pub(super) fn selects(&self, queue: &ClusterQueue, namespace: &Name) -> Option<bool> {
        let Some(selector) = &queue.spec.namespace_selector else {
            return Some(false);
        };
        let mut answer = Some(true);
        for rule in &selector.0 {
            let holds = match rule.key.as_str() {
                Namespace::NAME_LABEL => Some(rule.accepts(Some(namespace))),
                _ => self
                    .queues
                    .namespace(namespace)
                    .labels
                    .as_ref()
                    .map(|it| rule.matches(it)),
            };
            match holds {
                Some(false) => return holds,
                Some(true) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// The workload that a StrictFIFO queue keeps trying. Those that Kueue has parked for a
    /// backoff or for their namespace are passed over, so it need not be at position 0.
    pub(super) fn strict_head<'a>(&self, facts: &'a QueueFacts) -> Option<&'a Arc<Entry>> {
        let queue = &facts.queue;
        let find = || {
            if queue.spec.queueing_strategy != Strategy::StrictFIFO {
                return None;
            }
            let mut line = self.queues.cluster_queue(&queue.meta.name).line.entries(0);
            let head = line.find(|entry| {
                !entry.workload.is_backing_off(self.now)
                    && self.selects(queue, &entry.workload.meta.namespace) != Some(false)
            });
            head.cloned()
        };
        facts.head.get_or_init(find).as_ref()
    }

    /// Absent for a workload that holds quota already, or has no ClusterQueue.
    pub(super) fn verdict(&self, entry: &Entry) -> Option<Arc<Verdict>> {
        let name = self
            .cluster_queue_of(entry)
            .filter(|_| entry.workload.held_quota().is_none());
        let facts = self
            .facts(name?)
            .filter(|_| self.coverage.has(Kind::ClusterQueue))?;
        Some(self.verdict_in(&facts, entry))
    }

    pub(super) fn verdict_in(&self, facts: &QueueFacts, entry: &Entry) -> Arc<Verdict> {
        use std::sync::atomic::Ordering::Relaxed;

        let is_shared = entry.workload.status().replaces.is_none();
        let address = Arc::as_ptr(&entry.demand).addr();
        if let Some(verdict) = facts.verdicts.get(&address).filter(|_| is_shared) {
            return Arc::clone(&verdict);
        }
        let judge = |size| {
            let options = self.options(&facts.queue, entry, size);
            Verdict::new(&options, self.ledger(), size, &entry.demand)
        };
        let mut verdict = judge(Size::Full);
        if verdict.fit != Fit::Now && self.may_shrink(entry) {
            verdict = std::cmp::min_by_key(verdict, judge(Size::Minimum), |verdict| verdict.fit);
        }
        let verdict = Arc::new(verdict);
        if is_shared && facts.remembered.fetch_add(1, Relaxed) < MAX_VERDICTS {
            facts.verdicts.insert(address, Arc::clone(&verdict));
        }
        verdict
    }

    pub(super) fn options(&self, queue: &ClusterQueue, entry: &Entry, size: Size) -> Options {
        let workload = &entry.workload;
        let replaced = workload.status().replaces.as_ref();
        let replaced =
            replaced.and_then(|name| self.queues.workload(&workload.meta.namespace, name));
        let replaces = replaced.and_then(|slice| slice.workload.held_quota());
        let request = Request {
            queue,
            demand: &entry.demand,
            size,
            replaces,
        };
        Options::new(&self.queues, self.ledger(), &request)
    }

    /// Whether Kueue may admit a workload with fewer pods than it asks for.
    pub(super) fn may_shrink(&self, entry: &Entry) -> bool {
        self.queues.config.enabled(Gate::PartialAdmission)
            && entry
                .demand
                .pod_sets
                .iter()
                .any(|set| set.min_count.is_some())
    }
}

impl Verdict {
    fn new(options: &Options, ledger: &Ledger, size: Size, demand: &Arc<Demand>) -> Self {
        let (mut flavors, mut fits) = (Vec::new(), Vec::new());
        let mut worst = (Fit::Now, 0..0);
        let fit = options.assign_watched(ledger, &mut Taken::new(), |choice, fit, taken| {
            let start = flavors.len();
            for offer in &choice.offers {
                flavors.push(describe(choice, offer, ledger, taken));
                fits.push(offer.fit(ledger, taken));
            }
            if fit > worst.0 || start == 0 {
                worst = (fit, start..flavors.len());
            }
        });
        Self {
            fit,
            is_partial: size == Size::Minimum,
            uncovered: options.uncovered.clone(),
            flavors,
            deciding: worst.1,
            fits,
            _demand: Arc::clone(demand),
        }
    }
}

fn describe(choice: &Choice, offer: &Offer, ledger: &Ledger, taken: &Taken) -> FlavorFit {
    let resources = offer.needs.iter().map(|need| ResourceFit {
        name: need.resource.clone(),
        requested: need.on_top_of(taken),
        available: ledger.available(need.account),
        ceiling: ledger.ceiling(need.account),
    });
    // A taint's key may tell what another team runs, so it is not named.
    let why = |mismatch| match mismatch {
        Mismatch::Taint => "has a taint that the pods do not tolerate",
        Mismatch::NodeLabels => "does not match the pods' node selector or affinity",
        Mismatch::NeedsTopology => "has no topology, which the pods ask for",
        Mismatch::OnlyTopology => "is only for pods that ask for a topology",
        Mismatch::OtherThanSlice => "is not the flavor that the job already runs in",
    };
    FlavorFit {
        name: offer.flavor.clone(),
        pod_sets: choice.pod_sets.clone(),
        ineligible: offer.mismatch.map(|mismatch| why(mismatch).to_owned()),
        resources: resources.collect(),
    }
}
