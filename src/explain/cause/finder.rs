//! Finds a workload's cause: first by checks of the workload alone, then by asking the scheduler's
//! model.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{Cause, Diagnosis, is_settled};
use crate::{
    admission::{
        Cluster, Inactive, NodeId, PredictedAdmission, PredictedOutcome, Stalled, StalledHead,
        WorkloadInfo,
    },
    explain::{
        Memo,
        pods::{self, Pods},
        report::Reason,
        verdict::{QuotaFit, QuotaVerdict},
    },
    forecast::Forecasts,
    model::{DenialKind, Kind, Name},
    placement::Mirror,
    queue::{DemandId, Entry, Exclusion},
};

/// Past this many, verdicts and preemptions are worked out each time.
const MAX_CACHED: usize = 8192;

/// What a view has worked out about causes, for all its requests.
#[derive(Default)]
pub(in crate::explain) struct CauseCache {
    queues: Memo<Name, Arc<QueueFacts>>,
    verdicts: Memo<(usize, NodeId, DemandId), Arc<QuotaVerdict>>,
    /// The answers of [`CauseFinder::may_start`], by demand and priority.
    preemptions: Memo<(usize, NodeId, DemandId, i64), bool>,
    /// How many verdicts and preemptions were worked out.
    count: AtomicUsize,
}

impl CauseCache {
    fn has_room(&self) -> bool {
        self.count.fetch_add(1, Relaxed) < MAX_CACHED
    }
}

/// What holds for a whole ClusterQueue.
struct QueueFacts {
    tree: usize,
    node: NodeId,
    inactive: Option<Inactive>,
    strict_head: OnceLock<Option<StrictHead>>,
}

/// The workload that a StrictFIFO queue keeps trying. It need not be at position 0.
struct StrictHead {
    entry: Arc<Entry>,
    may_start: bool,
}

#[derive(Clone, Copy)]
pub(in crate::explain) struct CauseFinder<'a> {
    pub cluster: &'a Cluster,
    pub nodes: &'a Mirror,
    pub forecasts: &'a Forecasts,
    pub cache: &'a CauseCache,
}

impl<'a> CauseFinder<'a> {
    /// Absent if the workload has started.
    pub fn find(self, entry: &'a Arc<Entry>) -> Option<Diagnosis<'a>> {
        let mut diagnosis = match self.screen(entry)? {
            Screening::Found(cause) => cause.into(),
            Screening::Competes(facts, verdict) if self.cannot_start(&facts, entry, &verdict) => {
                reported(entry).unwrap_or(Cause::Quota(verdict)).into()
            }
            Screening::Competes(facts, verdict) => self.predict(&facts, entry, verdict),
        };
        if let Cause::Reported(denial) = &diagnosis.cause
            && matches!(denial.kind, DenialKind::Topology | DenialKind::NoTopology)
        {
            // Whether its pods fit may turn on its own labels.
            diagnosis.is_individual |= entry.demand.has_pod_rules();
            diagnosis.cause = Cause::Topology {
                is_permanent: denial.kind == DenialKind::NoTopology
                    || self.forecasts.fits_no_node(entry),
                denial: Some(Arc::clone(denial)),
            };
        }
        Some(diagnosis)
    }

    /// Absent for a workload that holds quota already, or whose ClusterQueue was not read.
    pub fn verdict(self, entry: &Entry) -> Option<Arc<QuotaVerdict>> {
        if entry.workload.held_quota().is_some() {
            return None;
        }
        let facts = self.facts(self.cluster.queues.cluster_queue_of(entry)?)?;
        self.verdict_in(&facts, entry)
    }

    /// Why waiting would never start a workload, if that is so.
    pub fn permanent_reason(self, entry: &'a Arc<Entry>) -> Option<Reason> {
        let cause = match self.screen(entry)? {
            Screening::Found(cause) => cause,
            Screening::Competes(facts, verdict) => {
                // Looking for victims is slow, and matters only if Kueue has named a cause.
                let cause = reported(entry)?;
                self.cannot_start(&facts, entry, &verdict)
                    .then_some(cause)?
            }
        };
        cause.is_permanent().then(|| cause.reason())
    }

    /// Finds any cause that does not depend on which other workloads wait.
    fn screen(self, entry: &'a Arc<Entry>) -> Option<Screening<'a>> {
        let (cluster, workload) = (self.cluster, &entry.workload);
        let found = |cause| Some(Screening::Found(cause));
        let status = workload.status();
        match (cluster.queues.exclusion(entry), workload.held_quota()) {
            (_, Some(_)) if status.evicted.is_some() => return found(Cause::Evicting),
            (_, Some(held)) if held.admitted.is_some() => {
                return match pods::of(cluster, self.nodes, workload) {
                    Pods::Stuck(stuck) => found(Cause::Pods(stuck)),
                    Pods::Running | Pods::Unknown => None,
                };
            }
            (_, Some(_)) if status.awaits_topology && status.open_checks.is_empty() => {
                return found(Cause::Topology {
                    denial: None,
                    is_permanent: false,
                });
            }
            (_, Some(_)) => return found(Cause::OpenChecks),
            (Some(exclusion), _) => return found(self.excluded(entry, exclusion)),
            (None, None) => {}
        }
        let facts = self.facts(&entry.lane()?.cluster_queue)?;
        if cluster.coverage.has(Kind::ClusterQueue) {
            if let Some(inactive) = &facts.inactive {
                return found(Cause::Queue(inactive.clone()));
            }
            let queue = cluster.tree(facts.tree).queue(facts.node);
            if cluster.queues.selects(queue, &workload.meta.namespace) == Some(false) {
                let has_selector = queue.spec.namespace_selector.is_some();
                return found(Cause::NamespaceNotSelected { has_selector });
            }
        }
        if entry.demand.is_oversized {
            return found(Cause::Oversized);
        }
        if let Some(violation) = &entry.demand.violation {
            return found(Cause::LimitRange(violation));
        }
        let mut verdict = self.verdict_in(&facts, entry);
        if let Some(never) = verdict.take_if(|verdict| verdict.fit.is_never()) {
            return found(Cause::Quota(never));
        }
        if self.is_held_back(entry) {
            return found(Cause::BackingOff);
        }
        let Some(verdict) = verdict else {
            return found(
                workload
                    .denial
                    .clone()
                    .map_or(Cause::Hidden, Cause::Reported),
            );
        };
        match self.strict_head_before(&facts, entry) {
            Some(head) if !head.may_start => found(Cause::BehindHead {
                head: Arc::clone(&head.entry),
                why: StalledHead::Strict,
                verdict: self.verdict_in(&facts, &head.entry),
            }),
            _ => Some(Screening::Competes(facts, verdict)),
        }
    }

    /// Whether it would get nowhere even if no other workload were pending. One that is behind a
    /// StrictFIFO head is left to the model, which tells whether it is tried at all.
    fn cannot_start(self, facts: &QueueFacts, entry: &Arc<Entry>, verdict: &QuotaVerdict) -> bool {
        self.strict_head_before(facts, entry).is_none() && !self.may_start(facts, entry, verdict)
    }

    fn strict_head_before<'f>(
        self,
        facts: &'f QueueFacts,
        entry: &Arc<Entry>,
    ) -> Option<&'f StrictHead> {
        self.strict_head(facts)
            .filter(|head| self.precedes(&head.entry, entry))
    }

    /// A queue is not missing just because the files leave out its whole kind.
    fn excluded(self, entry: &Entry, exclusion: Exclusion) -> Cause<'a> {
        let (coverage, workload) = (&self.cluster.coverage, &entry.workload);
        let kind = match exclusion {
            Exclusion::MissingLocalQueue if !workload.queue.is_empty() => Kind::LocalQueue,
            Exclusion::MissingClusterQueue => Kind::ClusterQueue,
            _ => return Cause::Excluded(exclusion),
        };
        if !coverage.is_saved || coverage.has(kind) {
            return Cause::Excluded(exclusion);
        }
        match &workload.denial {
            _ if self.is_held_back(entry) => Cause::BackingOff,
            Some(denial) => Cause::Reported(Arc::clone(denial)),
            None => Cause::Unread(kind),
        }
    }

    /// Asks the scheduler's model.
    fn predict(
        self,
        facts: &QueueFacts,
        entry: &'a Arc<Entry>,
        verdict: Arc<QuotaVerdict>,
    ) -> Diagnosis<'a> {
        let cluster = self.cluster;
        let predictions = cluster.predictions(facts.tree);
        let PredictedOutcome {
            admission,
            stalled,
            is_approximate,
        } = predictions.outcome(cluster, facts.node, entry);
        let cause = match stalled {
            None if entry.demand.has_unknown_devices => Cause::UnknownDevices,
            None => self.cause_if_next(entry, admission.as_ref(), verdict),
            Some(Stalled::Behind(head, why)) => Cause::BehindHead {
                verdict: self.verdict_in(facts, &head),
                head,
                why,
            },
            Some(_) if !self.may_start(facts, entry, &verdict) => Cause::Quota(verdict),
            Some(Stalled::Refused(denial)) => Cause::Reported(denial),
            Some(Stalled::PodsReady) => reported(entry).unwrap_or(Cause::PodsReady),
            Some(Stalled::Claimed { by, kind }) => Cause::Claimed { by, kind },
            Some(Stalled::Quota) if verdict.fit == QuotaFit::Now => Cause::Taken,
            Some(Stalled::Quota) => reported(entry).unwrap_or(Cause::Quota(verdict)),
        };
        Diagnosis {
            cause,
            admission,
            is_approximate,
            is_individual: predictions.is_individual(facts.node, entry),
        }
    }

    /// The cause for a workload that the model admits or preempts for at once.
    fn cause_if_next(
        self,
        entry: &'a Entry,
        admission: Option<&PredictedAdmission>,
        verdict: Arc<QuotaVerdict>,
    ) -> Cause<'a> {
        let Some(denial) = &entry.workload.denial else {
            return Cause::Next(verdict);
        };
        match denial.kind {
            DenialKind::Preempting { .. }
                if admission.is_some_and(|admission| admission.preempts) =>
            {
                Cause::Reported(Arc::clone(denial))
            }
            // Kueue tries another flavor at each attempt, so its message may not mention the victims.
            _ if admission.is_some_and(PredictedAdmission::awaits_victims) => Cause::Preempting,
            // Its victims have gone.
            DenialKind::Preempting { .. } => Cause::Next(verdict),
            DenialKind::WaitingForPodsReady => Cause::Reported(Arc::clone(denial)),
            _ if is_settled(self.cluster, entry) => Cause::Disputed(denial),
            _ => Cause::Next(verdict),
        }
    }

    /// Whether it would fit or find victims if no other workload were pending. It is tried as the
    /// oldest workload possible, so that all of one demand and priority get the same answer.
    fn may_start(self, facts: &QueueFacts, entry: &Arc<Entry>, verdict: &QuotaVerdict) -> bool {
        let (cluster, tree) = (self.cluster, self.cluster.tree(facts.tree));
        if verdict.fit != QuotaFit::Later || !tree.spec(facts.node).preemption.is_enabled() {
            return verdict.fit == QuotaFit::Now;
        }
        let mut workload = WorkloadInfo::new(entry, None, &tree.config);
        workload.queued_at = i64::MIN;
        let key = (facts.tree, facts.node, entry.demand.id, workload.priority);
        let is_shared = entry.workload.status().replaces.is_none();
        if is_shared && let Some(may_start) = self.cache.preemptions.get(&key) {
            return *may_start;
        }
        let may_start = cluster.can_start_alone(facts.tree, facts.node, &workload);
        if is_shared && self.cache.has_room() {
            self.cache.preemptions.insert(key, may_start);
        }
        may_start
    }

    /// Absent if there is no such ClusterQueue.
    fn facts(self, name: &Name) -> Option<Arc<QueueFacts>> {
        if let Some(facts) = self.cache.queues.get(name) {
            return Some(Arc::clone(&facts));
        }
        let (tree, node) = self.cluster.hierarchy.place(name)?;
        let facts = Arc::new(QueueFacts {
            tree,
            node,
            inactive: self.cluster.inactive(name),
            strict_head: OnceLock::new(),
        });
        self.cache.queues.insert(name.clone(), Arc::clone(&facts));
        Some(facts)
    }

    fn verdict_in(self, facts: &QueueFacts, entry: &Entry) -> Option<Arc<QuotaVerdict>> {
        let cluster = self.cluster;
        if !cluster.coverage.has(Kind::ClusterQueue) || entry.demand.is_oversized {
            return None;
        }
        let key = (facts.tree, facts.node, entry.demand.id);
        let is_shared = entry.workload.status().replaces.is_none();
        if is_shared && let Some(verdict) = self.cache.verdicts.get(&key) {
            return Some(Arc::clone(&verdict));
        }
        let request = cluster
            .tree(facts.tree)
            .request(&cluster.queues, facts.node, entry);
        let verdict = Arc::new(QuotaVerdict::new(&request, cluster.ledger(facts.tree)));
        if is_shared && self.cache.has_room() {
            self.cache.verdicts.insert(key, Arc::clone(&verdict));
        }
        Some(verdict)
    }

    fn strict_head(self, facts: &QueueFacts) -> Option<&StrictHead> {
        let (cluster, tree) = (self.cluster, self.cluster.tree(facts.tree));
        let find = || {
            if !tree.is_strict(facts.node) {
                return None;
            }
            let mut line = cluster
                .queues
                .cluster_queue(tree.name(facts.node))
                .line
                .entries(0);
            let entry = line.find(|entry| cluster.is_tried(tree.queue(facts.node), entry))?;
            let is_valid = entry.demand.violation.is_none() && !self.is_held_back(entry);
            let verdict = self.verdict_in(facts, entry);
            Some(StrictHead {
                may_start: is_valid
                    && verdict.is_some_and(|verdict| self.may_start(facts, entry, &verdict)),
                entry: Arc::clone(entry),
            })
        };
        facts.strict_head.get_or_init(find).as_ref()
    }

    /// Whether an eviction or a failed admission check keeps a queued workload from being tried.
    fn is_held_back(self, entry: &Entry) -> bool {
        let workload = &entry.workload;
        workload.is_backing_off(self.cluster.now) || !workload.status().open_checks.is_empty()
    }

    /// Only a previewed workload can come before the head without being parked.
    fn precedes(self, head: &Arc<Entry>, entry: &Arc<Entry>) -> bool {
        if !entry.is_preview() {
            return head != entry;
        }
        head.lane().is_some_and(|lane| {
            let line = &self.cluster.queues.cluster_queue(&lane.cluster_queue).line;
            let place = |entry| line.position(entry).map(|at| at.in_cluster_queue);
            place(head) < place(entry)
        })
    }
}

/// The result of the checks that look at one workload alone.
enum Screening<'a> {
    Found(Cause<'a>),
    /// It depends on preemption, or on what the scheduler does with the others.
    Competes(Arc<QueueFacts>, Arc<QuotaVerdict>),
}

/// The cause in a workload's condition, if it is of a kind that the model cannot work out.
fn reported(entry: &Entry) -> Option<Cause<'static>> {
    let denial = entry.workload.denial.as_ref()?;
    match denial.kind {
        DenialKind::Skipped
        | DenialKind::InsufficientQuota
        | DenialKind::ExceedsMaxQuota
        | DenialKind::NoMatchingFlavor => None,
        _ => Some(Cause::Reported(Arc::clone(denial))),
    }
}
