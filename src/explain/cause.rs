//! The first thing that stands in a workload's way.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use jiff::{SignedDuration, Timestamp};

use super::{
    eviction,
    pods::{self, Pods, Stuck},
    report::{Reason, ReasonSource},
    verdict::{Fit, Verdict},
};
use crate::{
    admission::{
        Attempts, ClaimKind, Cluster, Inactive, NodeId, PredictedAdmission, PredictedOutcome,
        Stalled, StalledHead, WorkloadInfo,
    },
    forecast::Forecasts,
    model::{Denial, DenialKind, Kind, Name, Workload},
    placement::Mirror,
    queue::{DemandId, Entry, Exclusion, LaneId},
};

/// Kueue acts on a change within seconds. What still holds after this long is not about to pass.
pub(super) const SETTLING_TIME: SignedDuration = SignedDuration::from_mins(1);
/// Verdicts on more distinct demands than this are worked out each time.
const MAX_VERDICTS: usize = 4096;

/// A [`Reason`] with the facts behind it. It holds no text, so finding one is cheap.
pub(super) enum Cause<'a> {
    /// It is in no line.
    Excluded(Exclusion),
    OpenChecks,
    /// It is evicted, and still holds its quota.
    Evicting,
    /// It is admitted, but does not run.
    Pods(Stuck<'a>),
    /// It has quota, or would have, but no room in the topology.
    Topology {
        /// What Kueue said of it or of a twin, if that is how we know.
        denial: Option<Arc<Denial>>,
        is_permanent: bool,
    },
    /// The files hold nothing of this kind, which its place depends on.
    Unread(Kind),
    /// All else would let it start, but what its DRA claims cost is not known.
    UnknownDevices,
    Queue(Inactive),
    NamespaceNotSelected {
        has_selector: bool,
    },
    LimitRange(&'a str),
    Oversized,
    BackingOff,
    /// What Kueue said of it or of a twin, where the model cannot tell.
    Reported(Arc<Denial>),
    /// The model would admit it, but Kueue has tried since anything changed, and did not.
    Disputed(&'a Denial),
    PodsReady,
    /// Its victims are evicted, and still hold the quota.
    Preempting,
    BehindHead {
        head: Arc<Entry>,
        why: StalledHead,
        verdict: Option<Arc<Verdict>>,
    },
    /// Too little quota is free or can be preempted, now or ever.
    Quota(Arc<Verdict>),
    /// There is enough, but it goes to workloads that Kueue tries first.
    Taken,
    /// There is enough, but another queue's head keeps it.
    Claimed {
        by: NodeId,
        kind: ClaimKind,
    },
    /// Kueue will admit it, or preempt for it, as soon as it looks.
    Next(Arc<Verdict>),
    /// The reader may not see the ClusterQueue.
    Hidden,
}

pub(super) struct Finding<'a> {
    pub cause: Cause<'a>,
    pub admission: Option<PredictedAdmission>,
    pub is_approximate: bool,
}

#[derive(Default)]
pub(super) struct Memo {
    queues: super::Memo<Name, Arc<QueueFacts>>,
    verdicts: super::Memo<(usize, NodeId, DemandId), Arc<Verdict>>,
    verdict_count: AtomicUsize,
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
pub(super) struct Causes<'a> {
    pub cluster: &'a Cluster,
    pub nodes: &'a Mirror,
    pub forecasts: &'a Forecasts,
    pub memo: &'a Memo,
}

impl Cause<'_> {
    pub fn reason(&self) -> Reason {
        use Exclusion as E;
        match self {
            Self::Excluded(E::Deactivated) => Reason::Deactivated,
            Self::Excluded(E::Gated) => Reason::AdmissionGated,
            Self::Excluded(E::OnHold | E::AwaitsReplacementPods | E::ConcurrentParent) => {
                Reason::OnHold
            }
            Self::Excluded(E::HasQuota) | Self::OpenChecks => Reason::WaitingForAdmissionChecks,
            Self::Evicting => Reason::BeingEvicted,
            Self::Pods(Stuck::Unschedulable { .. }) => Reason::WaitingForNodes,
            Self::Pods(_) => Reason::WaitingForPods,
            Self::Topology {
                is_permanent: true, ..
            } => Reason::TopologyPlacementFailed,
            Self::Topology { .. } => Reason::WaitingForTopology,
            Self::Excluded(E::StoppedLocalQueue) | Self::Queue(Inactive::Stopped) => {
                Reason::Suspended
            }
            Self::Excluded(
                E::MissingLocalQueue
                | E::MissingClusterQueue
                | E::UnsupportedClaim
                | E::UnresolvedClaim,
            )
            | Self::Queue(_)
            | Self::NamespaceNotSelected { .. }
            | Self::LimitRange(_) => Reason::Misconfigured,
            Self::Excluded(E::AwaitsRequeue) | Self::BackingOff => Reason::BackingOff,
            Self::Reported(denial) => reason_of(denial),
            Self::Disputed(denial) => reason_of(denial),
            Self::Preempting => Reason::WaitingForPreemptedWorkloads,
            Self::PodsReady => Reason::WaitingForPodsReady,
            Self::BehindHead { .. } => Reason::BlockedByHead,
            Self::Quota(verdict) => match verdict.fit {
                Fit::Now | Fit::Later => Reason::WaitingForQuota,
                Fit::TooLarge => Reason::ExceedsMaxQuota,
                Fit::Ineligible => Reason::NoMatchingFlavor,
            },
            Self::Taken | Self::Claimed { .. } => Reason::WaitingForQuota,
            Self::Next(_) => Reason::PendingEvaluation,
            Self::Oversized | Self::Hidden | Self::Unread(_) | Self::UnknownDevices => {
                Reason::Unknown
            }
        }
    }

    /// Whether waiting will not start the workload that it is the cause for.
    pub fn needs_action(&self, workload: &Workload, now: Timestamp) -> bool {
        match self {
            Self::Pods(Stuck::Failing { .. } | Stuck::Missing) => {
                is_lasting(workload.admitted_at(), now)
            }
            Self::Evicting => eviction::is_overdue(workload, now),
            Self::BehindHead {
                verdict: Some(verdict),
                ..
            } => verdict.fit > Fit::Later,
            _ => self.reason().needs_action(),
        }
    }

    pub fn source(&self) -> ReasonSource {
        match self {
            Self::Reported(_)
            | Self::Disputed(_)
            | Self::Topology {
                denial: Some(_), ..
            }
            | Self::Queue(Inactive::Reported(_))
            | Self::Excluded(Exclusion::UnresolvedClaim) => ReasonSource::Reported,
            _ => ReasonSource::Derived,
        }
    }
}

fn reason_of(denial: &Denial) -> Reason {
    match denial.kind {
        DenialKind::Preempting { .. } => Reason::WaitingForPreemptedWorkloads,
        DenialKind::PreemptionGated => Reason::AdmissionGated,
        DenialKind::WaitingForPodsReady => Reason::WaitingForPodsReady,
        DenialKind::Topology => Reason::WaitingForTopology,
        DenialKind::NoTopology => Reason::TopologyPlacementFailed,
        DenialKind::Skipped | DenialKind::InsufficientQuota => Reason::WaitingForQuota,
        DenialKind::ExceedsMaxQuota => Reason::ExceedsMaxQuota,
        DenialKind::NoMatchingFlavor | DenialKind::Other => Reason::NoMatchingFlavor,
    }
}

impl<'a> From<Cause<'a>> for Finding<'a> {
    fn from(cause: Cause<'a>) -> Self {
        Self {
            cause,
            admission: None,
            is_approximate: false,
        }
    }
}

impl<'a> Causes<'a> {
    /// Absent if the workload has started.
    pub fn find(self, entry: &'a Arc<Entry>) -> Option<Finding<'a>> {
        let mut finding = match self.screen(entry)? {
            Screening::Found(cause) => cause.into(),
            Screening::Competes(facts, verdict) => self.predict(&facts, entry, verdict),
        };
        if let Cause::Reported(denial) = &finding.cause
            && matches!(denial.kind, DenialKind::Topology | DenialKind::NoTopology)
        {
            finding.cause = Cause::Topology {
                is_permanent: denial.kind == DenialKind::NoTopology
                    || self.forecasts.fits_no_node(entry),
                denial: Some(Arc::clone(denial)),
            };
        }
        Some(finding)
    }

    /// Absent for a workload that holds quota already, or whose ClusterQueue was not read.
    pub fn verdict(self, entry: &Entry) -> Option<Arc<Verdict>> {
        if entry.workload.held_quota().is_some() {
            return None;
        }
        let facts = self.facts(self.cluster.queues.cluster_queue_of(entry)?)?;
        self.verdict_in(&facts, entry)
    }

    /// Why waiting would never start a workload, if that is so.
    pub fn dead_end(self, entry: &'a Arc<Entry>) -> Option<Reason> {
        let Screening::Found(cause) = self.screen(entry)? else {
            return None;
        };
        let is_final = match &cause {
            Cause::BehindHead { head, verdict, .. } => {
                head.demand.violation.is_some()
                    || verdict.as_ref().is_some_and(|it| it.fit > Fit::Later)
            }
            _ => cause.reason().needs_action(),
        };
        is_final.then(|| cause.reason())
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
        if let Some(hopeless) = verdict.take_if(|verdict| verdict.fit > Fit::Later) {
            return found(Cause::Quota(hopeless));
        }
        if self.is_set_back(entry) {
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
        match self
            .strict_head(&facts)
            .filter(|it| self.precedes(&it.entry, entry))
        {
            Some(head) if !head.may_start => found(Cause::BehindHead {
                head: Arc::clone(&head.entry),
                why: StalledHead::Strict,
                verdict: self.verdict_in(&facts, &head.entry),
            }),
            None if !self.may_start(&facts, entry, &verdict) => {
                found(reported(entry).unwrap_or(Cause::Quota(verdict)))
            }
            _ => Some(Screening::Competes(facts, verdict)),
        }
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
            _ if self.is_set_back(entry) => Cause::BackingOff,
            Some(denial) => Cause::Reported(Arc::clone(denial)),
            None => Cause::Unread(kind),
        }
    }

    /// Asks the scheduler's model.
    fn predict(
        self,
        facts: &QueueFacts,
        entry: &'a Arc<Entry>,
        verdict: Arc<Verdict>,
    ) -> Finding<'a> {
        let cluster = self.cluster;
        let PredictedOutcome {
            admission,
            stalled,
            is_approximate,
        } = cluster
            .predictions(facts.tree)
            .outcome(cluster, facts.node, entry);
        let cause = match stalled {
            None if entry.demand.has_unknown_devices => Cause::UnknownDevices,
            None => self.next(entry, admission.as_ref(), verdict),
            Some(Stalled::Behind(head, why)) => Cause::BehindHead {
                verdict: self.verdict_in(facts, &head),
                head,
                why,
            },
            Some(_) if !self.may_start(facts, entry, &verdict) => Cause::Quota(verdict),
            Some(Stalled::Refused(denial)) => Cause::Reported(denial),
            Some(Stalled::PodsReady) => reported(entry).unwrap_or(Cause::PodsReady),
            Some(Stalled::Claimed { by, kind }) => Cause::Claimed { by, kind },
            Some(Stalled::Quota) if verdict.fit == Fit::Now => Cause::Taken,
            Some(Stalled::Quota) => reported(entry).unwrap_or(Cause::Quota(verdict)),
        };
        Finding {
            cause,
            admission,
            is_approximate,
        }
    }

    /// The cause for a workload that the model admits or preempts for at once.
    fn next(
        self,
        entry: &'a Entry,
        admission: Option<&PredictedAdmission>,
        verdict: Arc<Verdict>,
    ) -> Cause<'a> {
        let Some(denial) = &entry.workload.denial else {
            return Cause::Next(verdict);
        };
        match denial.kind {
            DenialKind::Preempting { .. } if admission.is_some_and(|it| it.preempts) => {
                Cause::Reported(Arc::clone(denial))
            }
            // One that cycles through flavors says that it preempts only on some attempts.
            _ if admission.is_some_and(PredictedAdmission::awaits_victims) => Cause::Preempting,
            // Its victims have gone.
            DenialKind::Preempting { .. } => Cause::Next(verdict),
            DenialKind::WaitingForPodsReady => Cause::Reported(Arc::clone(denial)),
            _ if is_settled(self.cluster, entry) => Cause::Disputed(denial),
            _ => Cause::Next(verdict),
        }
    }

    /// Whether it fits or has victims, were it the only head. Workloads of one demand and priority
    /// get the same answer, which is that of the oldest possible.
    fn may_start(self, facts: &QueueFacts, entry: &Arc<Entry>, verdict: &Verdict) -> bool {
        let (cluster, tree) = (self.cluster, self.cluster.tree(facts.tree));
        if verdict.fit != Fit::Later || !tree.spec(facts.node).preemption.is_enabled() {
            return verdict.fit == Fit::Now;
        }
        let request = tree.request(&cluster.queues, facts.node, entry);
        let mut workload = WorkloadInfo::new(entry, None, &tree.config);
        workload.queued_at = i64::MIN;
        let nominator = cluster
            .admitted(facts.tree)
            .nominator(tree, &request, &workload);
        let mut ledger = cluster.ledger(facts.tree).clone();
        nominator.may_succeed(&mut ledger)
            && matches!(nominator.retry(&mut ledger), Attempts::Succeed(_))
    }

    /// Absent if there is no such ClusterQueue.
    fn facts(self, name: &Name) -> Option<Arc<QueueFacts>> {
        if let Some(facts) = self.memo.queues.get(name) {
            return Some(Arc::clone(&facts));
        }
        let (tree, node) = self.cluster.hierarchy.place(name)?;
        let facts = Arc::new(QueueFacts {
            tree,
            node,
            inactive: self.cluster.inactive(name),
            strict_head: OnceLock::new(),
        });
        self.memo.queues.insert(name.clone(), Arc::clone(&facts));
        Some(facts)
    }

    fn verdict_in(self, facts: &QueueFacts, entry: &Entry) -> Option<Arc<Verdict>> {
        let cluster = self.cluster;
        if !cluster.coverage.has(Kind::ClusterQueue) || entry.demand.is_oversized {
            return None;
        }
        let key = (facts.tree, facts.node, entry.demand.id);
        let is_shared = entry.workload.status().replaces.is_none();
        if is_shared && let Some(verdict) = self.memo.verdicts.get(&key) {
            return Some(Arc::clone(&verdict));
        }
        let request = cluster
            .tree(facts.tree)
            .request(&cluster.queues, facts.node, entry);
        let verdict = Arc::new(Verdict::new(&request, cluster.ledger(facts.tree)));
        if is_shared && self.memo.verdict_count.fetch_add(1, Relaxed) < MAX_VERDICTS {
            self.memo.verdicts.insert(key, Arc::clone(&verdict));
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
            let is_valid = entry.demand.violation.is_none() && !self.is_set_back(entry);
            let verdict = self.verdict_in(facts, entry);
            Some(StrictHead {
                may_start: is_valid && verdict.is_some_and(|it| self.may_start(facts, entry, &it)),
                entry: Arc::clone(entry),
            })
        };
        facts.strict_head.get_or_init(find).as_ref()
    }

    /// Whether an eviction or a failed admission check keeps a queued workload from being tried.
    fn is_set_back(self, entry: &Entry) -> bool {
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

enum Screening<'a> {
    Found(Cause<'a>),
    /// It depends on what the scheduler does with the others.
    Competes(Arc<QueueFacts>, Arc<Verdict>),
}

/// What Kueue said of a workload that only Kueue can know.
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

/// Whether Kueue has had time to act on the last change that we know to bear on a workload.
pub(super) fn is_settled(cluster: &Cluster, entry: &Entry) -> bool {
    let workload = &entry.workload;
    let Some(created) = workload.meta.created else {
        return false;
    };
    let changes = [
        workload.status().requeue_at,
        cluster.queues.quota_changed_at,
    ];
    let latest = changes.into_iter().flatten().fold(created, Ord::max);
    is_lasting(Some(latest), cluster.now)
}

/// Whether what began then is not about to pass.
pub(super) fn is_lasting(since: Option<Timestamp>, now: Timestamp) -> bool {
    since.is_some_and(|since| now.duration_since(since) > SETTLING_TIME)
}

/// Finds reasons, sharing the work among a LocalQueue's workloads of equal demand and priority.
pub struct Reasons<'a> {
    causes: Causes<'a>,
    /// The ClusterQueue last asked about.
    queue: Option<(Name, Arc<QueueFacts>)>,
    /// Absent for those that compete, and so each have a reason of their own.
    known: foldhash::HashMap<(LaneId, DemandId, i32), Option<(Reason, bool)>>,
}

impl<'a> Reasons<'a> {
    pub(super) fn new(causes: Causes<'a>) -> Self {
        Self {
            causes,
            queue: None,
            known: Default::default(),
        }
    }

    /// Absent if the workload has started. The entry must be one of the explainer's.
    pub fn of(&mut self, entry: &Arc<Entry>) -> Option<Reason> {
        self.with_need(entry).map(|(reason, _)| reason)
    }

    /// Also whether it needs action.
    pub fn with_need(&mut self, entry: &Arc<Entry>) -> Option<(Reason, bool)> {
        let (causes, workload) = (self.causes, &entry.workload);
        let now = causes.cluster.now;
        let sum_up = |cause: Cause<'_>| (cause.reason(), cause.needs_action(workload, now));
        let find = || causes.find(entry).map(|finding| sum_up(finding.cause));
        let Some(lane) = entry.lane() else {
            return find();
        };
        if self
            .queue
            .as_ref()
            .is_none_or(|(name, _)| *name != lane.cluster_queue)
        {
            self.queue = Some((
                lane.cluster_queue.clone(),
                causes.facts(&lane.cluster_queue)?,
            ));
        }
        let (_, facts) = self.queue.as_ref()?;
        let status = workload.status();
        let is_special = causes
            .strict_head(facts)
            .is_some_and(|it| it.entry == *entry)
            || reported(entry).is_some()
            || (workload.denial.is_some() && !causes.cluster.coverage.has(Kind::ClusterQueue))
            || status.replaces.is_some()
            || status.priority_boost != 0
            || causes.is_set_back(entry);
        if is_special {
            return find();
        }
        let preempts = causes
            .cluster
            .tree(facts.tree)
            .spec(facts.node)
            .preemption
            .is_enabled();
        let key = (
            lane.id,
            entry.demand.id,
            if preempts { workload.priority() } else { 0 },
        );
        let shared = self
            .known
            .entry(key)
            .or_insert_with(|| match causes.screen(entry)? {
                Screening::Found(cause) => Some(sum_up(cause)),
                Screening::Competes(..) => None,
            });
        shared.or_else(find)
    }
}
