//! Who holds the quota that a workload lacks, and why it neither borrows nor preempts.

use itertools::Itertools;

use super::{
    Explainer, Subject,
    cause::Cause,
    quota,
    verdict::QuotaFit,
    words::{self, Count},
};
use crate::{
    admission::{
        AccountId, Admitted, CohortTree, FlavorAssignmentMode, Ledger, NodeId, QuotaRequest,
        WorkloadInfo,
    },
    model::{Amount, Name, PreemptionPolicy},
};

const MAX_FLAVORS: usize = 3;
const MAX_NAMED_QUEUES: usize = 3;

/// One resource of one flavor, of which too little is free.
struct Shortage<'a> {
    explainer: &'a Explainer,
    subject: &'a Subject<'a>,
    index: usize,
    ledger: &'a Ledger,
    tree: &'a CohortTree,
    queue: NodeId,
    account: AccountId,
    flavor: &'a Name,
    resource: &'a Name,
    requested: i64,
    priority: i64,
}

pub(super) fn details(explainer: &Explainer, subject: &Subject<'_>) -> Vec<String> {
    let (cluster, entry) = (subject.cluster, subject.entry);
    if !matches!(subject.cause, Cause::Quota(_) | Cause::Disputed(_)) {
        return Vec::new();
    }
    let verdict = explainer.causes().verdict(entry);
    let Some((verdict, (index, request))) = verdict.zip(cluster.request(entry)) else {
        return Vec::new();
    };
    let (ledger, tree) = (cluster.ledger(index), cluster.tree(index));
    let mut details = Vec::new();
    let may_preempt = verdict.fit == QuotaFit::Later && subject.admission.is_none();
    let flavor_conflict = if may_preempt {
        flavor_conflict(subject, index, &request)
    } else {
        None
    };
    for flavor in verdict
        .closest()
        .filter(|flavor| flavor.ineligible.is_none())
        .take(MAX_FLAVORS)
    {
        let short = flavor
            .resources
            .iter()
            .filter(|fit| fit.requested > fit.available);
        let Some(fit) =
            short.min_by_key(|fit| (fit.requested <= fit.ceiling, words::prominence(&fit.name)))
        else {
            continue;
        };
        let Some(account) = tree.account(request.queue, &flavor.name, &fit.name) else {
            continue;
        };
        let shortage = Shortage {
            explainer,
            subject,
            index,
            ledger,
            tree,
            queue: request.queue,
            account,
            flavor: &flavor.name,
            resource: &fit.name,
            requested: fit.requested,
            priority: entry.effective_priority(&tree.config),
        };
        if verdict.fit == QuotaFit::Later {
            details.push(shortage.holders());
        }
        details.extend(shortage.why_not_borrow());
        if may_preempt && flavor_conflict.is_none() {
            details.extend(shortage.why_not_preempt());
        }
    }
    details.extend(flavor_conflict);
    if may_preempt {
        details.extend(fair_sharing_rank(subject, ledger, request.queue));
    }
    details.into_iter().unique().collect()
}

/// Under fair sharing, how its queue stands against the others in which workloads wait.
fn fair_sharing_rank(subject: &Subject<'_>, ledger: &Ledger, queue: NodeId) -> Option<String> {
    let (tree, own) = (ledger.tree(), quota::share(ledger, queue)?);
    let waits = |other: &NodeId| {
        *other != queue
            && !subject
                .cluster
                .queues
                .cluster_queue(tree.name(*other))
                .line
                .is_empty()
    };
    let rivals = tree
        .queues()
        .filter(waits)
        .map(|other| tree.sides(queue, other))
        .collect_vec();
    let lower = rivals
        .iter()
        .filter(|[ours, theirs]| ledger.share(*theirs) < ledger.share(*ours));
    (!rivals.is_empty()).then(|| {
        let place = match lower.count() {
            0 => "no other queue with waiting workloads has a lower one".into(),
            count => format!(
                "it is lower for {} with waiting workloads",
                Count(count, "other queue")
            ),
        };
        format!(
            "freed quota goes first to the queue with the lowest share of borrowed quota: its \
             queue's is {own}, and {place}"
        )
    })
}

/// Says so if the flavor that Kueue picks for one pod set leaves none for a later one. Kueue does
/// not go back on a choice.
fn flavor_conflict(subject: &Subject<'_>, index: usize, request: &QuotaRequest) -> Option<String> {
    let (cluster, tree) = (subject.cluster, subject.cluster.tree(index));
    if request.pod_set_groups.len() < 2 || !tree.spec(request.queue).preemption.is_enabled() {
        return None;
    }
    let workload = WorkloadInfo::new(subject.entry, None, &tree.config);
    let nominator = cluster.admitted(index).nominator(tree, request, &workload);
    let assignment = nominator
        .attempt(&mut cluster.ledger(index).clone(), None, &[], None)
        .assignment;
    let mut picks = assignment.picks.len();
    let stuck = request.pod_set_groups.iter().find(|pod_set_group| {
        let has_flavors = picks >= pod_set_group.groups.len();
        picks = picks.saturating_sub(pod_set_group.groups.len());
        !has_flavors
    })?;
    (assignment.mode == FlavorAssignmentMode::NoFit && !assignment.picks.is_empty()).then(|| {
        format!(
            "it does not preempt, at any priority: Kueue first picks flavor {} for the earlier \
             pod sets, and then pod set {} fits no flavor",
            assignment.flavors(request).unique().format(" and "),
            stuck.pod_sets.iter().format(" and ")
        )
    })
}

impl Shortage<'_> {
    fn amount(&self, amount: i64) -> Amount<'_> {
        Amount(self.resource, amount)
    }

    /// The other queues of the tree, with their accounts for the same flavor and resource.
    fn siblings(&self) -> impl Iterator<Item = (NodeId, AccountId)> {
        let others = self.tree.queues().filter(|other| *other != self.queue);
        others.filter_map(|queue| Some((queue, self.tree.counterpart(self.account, queue)?)))
    }

    fn sum(&self, figure: fn(&Ledger, AccountId) -> i64) -> i64 {
        self.siblings().fold(0, |sum, (_, account)| {
            sum.saturating_add(figure(self.ledger, account))
        })
    }

    fn holders(&self) -> String {
        let (ledger, tree) = (self.ledger, self.tree);
        let mut parts = vec![format!(
            "of {} in flavor {}, its own queue holds {} with a nominal quota of {}",
            self.resource,
            self.flavor,
            self.amount(ledger.used(self.account)),
            self.amount(ledger.nominal(self.account)),
        )];
        let holding = self
            .siblings()
            .filter(|(_, account)| ledger.used(*account) > 0);
        let holding = holding
            .sorted_by_key(|(_, account)| (-ledger.borrowed(*account), -ledger.used(*account)))
            .collect_vec();
        let count = if self.subject.names_all {
            MAX_NAMED_QUEUES
        } else {
            0
        };
        let (named, rest) = holding.split_at(count.min(holding.len()));
        let held = |queues: &[(NodeId, AccountId)]| {
            let sum = |figure: fn(&Ledger, AccountId) -> i64| {
                self.amount(
                    queues
                        .iter()
                        .fold(0, |sum, entry| sum.saturating_add(figure(ledger, entry.1))),
                )
            };
            format!("{} ({} borrowed)", sum(Ledger::used), sum(Ledger::borrowed))
        };
        let of_cohort = |queue| match tree.parent(queue) {
            parent if parent == tree.parent(self.queue) => String::new(),
            Some(cohort) if self.subject.names_all => format!(" of cohort {}", tree.name(cohort)),
            _ => " of another cohort".into(),
        };
        for holder @ (queue, _) in named {
            parts.push(format!(
                "ClusterQueue {}{} holds {}",
                tree.name(*queue),
                of_cohort(*queue),
                held(&[*holder])
            ));
        }
        match rest {
            [] => {}
            [(queue, _)] => parts.push(format!(
                "another queue{} holds {}",
                of_cohort(*queue),
                held(rest)
            )),
            _ => parts.push(format!("{} other queues hold {}", rest.len(), held(rest))),
        }
        if let idle @ 1.. = self.explainer.idle_in_tree(tree, tree.names(self.account)) {
            parts.push(format!(
                "admitted workloads that do not run hold {}",
                self.amount(idle)
            ));
        }
        parts.join("; ")
    }

    fn why_not_borrow(&self) -> Vec<String> {
        let (ledger, tree) = (self.ledger, self.tree);
        let (flavor, resource) = (self.flavor, self.resource);
        let after = ledger.used(self.account).saturating_add(self.requested);
        let to_borrow = after - ledger.nominal(self.account);
        if to_borrow <= 0 {
            return Vec::new();
        }
        if tree.parent(self.queue).is_none() {
            let has_others = self.subject.cluster.hierarchy.trees().len() > 1;
            return Vec::from_iter(
                has_others.then(|| "it cannot borrow: its ClusterQueue is in no cohort".into()),
            );
        }
        let mut causes = Vec::new();
        for node in std::iter::once(self.queue).chain(tree.ancestors(self.queue)) {
            let Some(account) = tree.counterpart(self.account, node) else {
                continue;
            };
            let would_borrow =
                ledger.used(account).saturating_add(self.requested) - ledger.capacity(account);
            if let Some(limit) = ledger
                .borrowing_limit(account)
                .filter(|limit| would_borrow > *limit)
            {
                let whose = if node == self.queue {
                    "its queue's"
                } else {
                    "its cohort's"
                };
                causes.push(format!(
                    "it cannot borrow enough: {whose} borrowingLimit for {resource} in flavor \
                     {flavor} is {}, and with this job the loan would be {}",
                    self.amount(limit),
                    self.amount(would_borrow)
                ));
            }
        }
        if let kept @ 1.. = self.sum(Ledger::local_available) {
            causes.push(format!(
                "it cannot borrow {} unused {resource} in flavor {flavor}: other queues' \
                 lendingLimit keeps that back",
                self.amount(kept)
            ));
        }
        let elsewhere = tree.accounts_of(tree.root()).filter(|account| {
            tree.names(*account).1 == resource
                && tree.counterpart(*account, self.queue).is_none()
                && ledger.unused(*account) > 0
        });
        if let Some(other) = elsewhere.max_by_key(|account| ledger.unused(*account)) {
            causes.push(format!(
                "the cohort has {} unused {resource} in flavor {}, but borrowing is per flavor, \
                 and its queue does not list that one",
                self.amount(ledger.unused(other)),
                tree.names(other).0
            ));
        }
        if causes.is_empty() && self.requested <= ledger.ceiling(self.account) {
            causes.push(format!(
                "it cannot borrow: the cohort has too little {resource} to spare in flavor \
                 {flavor}"
            ));
        }
        causes
    }

    fn why_not_preempt(&self) -> Vec<String> {
        let (ledger, tree) = (self.ledger, self.tree);
        let (_, has_quota_below_root) = ledger.borrowing_level(self.account, self.requested);
        let nominal = ledger.nominal(self.account);
        if self.requested > nominal
            && !has_quota_below_root
            && !tree.preempts_while_borrowing(self.queue)
        {
            let policy = match tree.config.preemption_strategies() {
                Some(_) => "reclaimWithinCohort",
                None => "borrowWithinCohort",
            };
            return vec![format!(
                "it may not preempt, at any priority: it needs {} {}, more than the nominal quota \
                 of {}, and {policy} is Never",
                self.amount(self.requested),
                self.resource,
                self.amount(nominal)
            )];
        }
        self.within_queue()
            .into_iter()
            .chain(self.within_cohort(has_quota_below_root))
            .collect()
    }

    /// The workloads in some queues that hold any of it, each with how much.
    fn holders_in(&self, is_wanted: impl Fn(AccountId) -> bool) -> Vec<(&Admitted, i64)> {
        let admitted = self.subject.cluster.admitted(self.index).iter();
        let holders = admitted.filter_map(|(_, holder)| {
            let account = self
                .tree
                .counterpart(self.account, holder.queue)
                .filter(|account| is_wanted(*account))?;
            let (_, amount) = holder
                .usage
                .iter()
                .find(|entry| entry.0 == account && entry.1 > 0)?;
            Some((holder, *amount))
        });
        holders.collect()
    }

    fn within_queue(&self) -> Option<String> {
        let policy = self.tree.spec(self.queue).preemption.within_cluster_queue;
        let holders = self.holders_in(|account| account == self.account);
        let lower = holders
            .iter()
            .filter(|(holder, _)| holder.workload.priority < self.priority);
        let (count, amount) = (
            lower.clone().count(),
            lower.fold(0_i64, |sum, holder| sum.saturating_add(holder.1)),
        );
        let lower = format!("{} of lower priority", Count(count, "workload"));
        let amount = format!("{} {}", self.amount(amount), self.resource);
        let why = match policy {
            _ if !self.subject.cluster.sees_all_workloads() || holders.is_empty() => return None,
            PreemptionPolicy::Never if count > 0 => {
                format!("withinClusterQueue is Never, although {amount} would come from {lower}")
            }
            PreemptionPolicy::Never => "withinClusterQueue is Never".into(),
            _ if count == 0 => format!(
                "withinClusterQueue is {policy:?}, and nothing that holds that quota has a \
                 priority below its {}",
                self.priority
            ),
            _ => format!("only {amount} would come from {lower}"),
        };
        Some(format!("it does not preempt in its own queue: {why}"))
    }

    fn within_cohort(&self, has_quota_below_root: bool) -> Option<String> {
        let (ledger, tree) = (self.ledger, self.tree);
        let policies = &tree.spec(self.queue).preemption;
        if self.sum(Ledger::borrowed) == 0 {
            let could = policies.reclaim_within_cohort != PreemptionPolicy::Never
                && self.sum(Ledger::used) > 0;
            return could.then(|| {
                "it does not preempt in other queues: they are within their nominal quota, which \
                 no priority can take"
                    .into()
            });
        }
        let borrowers =
            self.holders_in(|account| account != self.account && ledger.borrowed(account) > 0);
        let lowest = borrowers
            .iter()
            .map(|(holder, _)| holder.workload.priority)
            .min();
        let policy = policies.reclaim_within_cohort;
        let lent = ledger.unused(self.account) - ledger.available(self.account);
        let rule = &policies.borrow_within_cohort;
        let why = if policy == PreemptionPolicy::Never && lent > 0 {
            format!(
                "{} {} of its queue's own quota is lent, but reclaimWithinCohort is Never, so no \
                 priority gets that back",
                self.amount(lent),
                self.resource
            )
        } else if policy == PreemptionPolicy::Never {
            "reclaimWithinCohort is Never".into()
        } else if !self.subject.cluster.sees_all_workloads() {
            return None;
        } else if policy != PreemptionPolicy::Any && lowest >= Some(self.priority) {
            format!(
                "reclaimWithinCohort is {policy:?}, and no borrower has a priority below its {}",
                self.priority
            )
        } else if has_quota_below_root {
            "those that it may preempt hold too little".into()
        } else if tree.config.preemption_strategies().is_some() {
            let mut after = ledger.clone();
            after.charge(self.account, self.requested);
            let borrowing = self
                .siblings()
                .filter(|(_, account)| ledger.borrowed(*account) > 0);
            let sides = borrowing.map(|(queue, _)| tree.sides(self.queue, queue));
            let [ours, theirs] = sides.max_by_key(|[_, theirs]| ledger.share(*theirs))?;
            format!(
                "by fair sharing, its side's share would be {} with it, and the largest \
                 borrower's is {} before losing anything",
                quota::share(&after, ours)?,
                quota::share(ledger, theirs)?
            )
        } else if rule.policy == PreemptionPolicy::Never {
            "it would have to borrow too, and borrowWithinCohort is Never".into()
        } else if let Some(threshold) = rule
            .max_priority_threshold
            .filter(|threshold| lowest > Some((*threshold).into()))
        {
            format!(
                "it would have to borrow too, and every borrower is above maxPriorityThreshold \
                 {threshold}"
            )
        } else {
            format!(
                "it would have to borrow too, and borrowers with a priority below its {} hold too \
                 little",
                self.priority
            )
        };
        Some(format!("it does not preempt in other queues: {why}"))
    }
}
