//! Changes that would get a workload its quota. Each is tried on the model and on the nodes.

use std::sync::Arc;

use itertools::Itertools;

use super::{Trial, ask};
use crate::{
    admission::{Cluster, WorkloadInfo},
    explain::{
        nodes::{self, NodeVerdict},
        report::ResourceFit,
        verdict::{QuotaFit, QuotaVerdict},
        words::{self, Count},
    },
    model::{Amount, Name, PodSpec, Preemption, PreemptionPolicy, Quantity, Workload},
    queue::Entry,
};

/// Each trial runs the scheduler, so only the likeliest are made.
const MAX_TRIALS: usize = 4;

impl Trial<'_> {
    pub(super) fn higher_priority(&self) -> Option<String> {
        let (cluster, entry) = (self.subject.cluster, self.subject.entry);
        let with = |priority| {
            let mut workload = self.resubmitted();
            workload.priority = Some(priority);
            cluster.queues.preview(workload)
        };
        let own = entry.workload.priority();
        let classes = cluster
            .queues
            .priority_classes
            .iter()
            .filter(|(_, value)| **value > own);
        let classes = classes.sorted_by_key(|(_, value)| **value).collect_vec();
        if self.could_start(entry, i32::MAX) {
            let useful = classes
                .iter()
                .filter(|(_, value)| self.could_start(entry, **value));
            for (name, value) in useful.take(MAX_TRIALS) {
                if let Some(effect) = self.effect_of(&with(**value)) {
                    let class = entry.workload.shape.priority_class.as_ref();
                    return Some(match class.filter(|class| class.of_pods) {
                        None => format!("priority class {name} would {effect}"),
                        Some(class) => format!(
                            "priority class {name} would {effect}, if it is resubmitted: its \
                             Workload took the pods' PriorityClass {}, and so ignores a label \
                             added later",
                            class.name
                        ),
                    });
                }
            }
            if let Some(priority) = self.least_useful_priority()
                && let Some(effect) = self.effect_of(&with(priority))
            {
                return Some(format!(
                    "a priority of {priority} would {effect}; {}",
                    ask("make a class for that")
                ));
            }
        }
        if !cluster.sees_all_workloads() {
            return None;
        }
        let position = self.subject.position?.in_cluster_queue;
        let line = &cluster
            .queues
            .cluster_queue(self.subject.cluster_queue())
            .line;
        let (name, value) = classes.last()?;
        let moved = line.position(&with(**value))?.in_cluster_queue;
        (moved < position).then(|| {
            let place = words::ordinal(moved);
            format!("priority class {name} would move it up to {place} place, but not start it")
        })
    }

    /// The lowest priority that puts it first in its line, and above enough of the admitted
    /// workloads.
    fn least_useful_priority(&self) -> Option<i32> {
        let (cluster, entry) = (self.subject.cluster, self.subject.entry);
        let line = &cluster
            .queues
            .cluster_queue(self.subject.cluster_queue())
            .line;
        let others = line.entries(0).take(2).filter(|other| *other != entry);
        let mut to_beat = entry.workload.priority();
        if self.subject.position?.in_cluster_queue > 0 {
            to_beat = others
                .map(|other| other.workload.priority())
                .fold(to_beat, i32::max);
        }
        let low = i64::from(to_beat) + 1;
        let holders = cluster
            .admitted(self.tree)
            .iter()
            .map(|(_, holder)| holder.workload.priority + 1);
        let steps = holders
            .filter(|priority| *priority > low)
            .chain([low])
            .unique()
            .sorted()
            .collect_vec();
        let is_too_low = |priority: &i64| {
            i32::try_from(*priority).is_ok_and(|priority| !self.could_start(entry, priority))
        };
        let least = *steps.get(steps.partition_point(is_too_low))?;
        least.try_into().ok()
    }

    /// Whether it would fit or find victims at a priority, were it the only head.
    fn could_start(&self, entry: &Arc<Entry>, priority: i32) -> bool {
        let cluster = self.subject.cluster;
        let mut workload = WorkloadInfo::new(entry, None, &cluster.tree(self.tree).config);
        (workload.priority, workload.queued_at) = (priority.into(), i64::MAX);
        cluster.can_start_alone(self.tree, self.queue, &workload)
    }

    /// Whether other policies are tried for it. Further back they would serve those ahead first.
    pub(super) fn is_near_front(&self) -> bool {
        self.subject
            .position
            .is_some_and(|at| at.in_cluster_queue < Cluster::FRONT)
    }

    /// The mildest change to its queue's policies that would start it.
    pub(super) fn other_policy(&self) -> Option<String> {
        use PreemptionPolicy::{Any, LowerPriority, Never};
        let (cluster, entry) = (self.subject.cluster, self.subject.entry);
        let (tree, ledger) = (cluster.tree(self.tree), cluster.ledger(self.tree));
        if !self.is_near_front() {
            return None;
        }
        let now = tree.spec(self.queue).preemption;
        let mut changes = Vec::new();
        let mut add_change = |text: &'static str, change: &dyn Fn(&mut Preemption)| {
            let mut policies = now;
            change(&mut policies);
            changes.push((text, policies));
        };
        let borrows = |queue| {
            tree.accounts_of(queue)
                .any(|account| ledger.borrowed(account) > 0)
        };
        let has_borrowers = tree
            .queues()
            .any(|other| other != self.queue && borrows(other));
        if has_borrowers && now.reclaim_within_cohort != Any {
            add_change("reclaimWithinCohort: Any", &|policies| {
                policies.reclaim_within_cohort = Any
            });
        }
        let mut holders = cluster
            .queues
            .cluster_queue(tree.name(self.queue))
            .holders
            .values();
        if now.within_cluster_queue == Never
            && holders.any(|holder| holder.workload.priority() < entry.workload.priority())
        {
            add_change("withinClusterQueue: LowerPriority", &|policies| {
                policies.within_cluster_queue = LowerPriority
            });
        }
        let is_classical =
            tree.config.preemption_strategies().is_none() && tree.parent(self.queue).is_some();
        // Kueue refuses this policy in a queue that does not reclaim.
        if is_classical && now.borrow_within_cohort.policy == Never {
            let text = match now.reclaim_within_cohort {
                Never => {
                    "reclaimWithinCohort: LowerPriority and borrowWithinCohort.policy: \
                     LowerPriority"
                }
                _ => "borrowWithinCohort.policy: LowerPriority",
            };
            add_change(text, &|policies| {
                policies.borrow_within_cohort.policy = LowerPriority;
                if policies.reclaim_within_cohort == Never {
                    policies.reclaim_within_cohort = LowerPriority;
                }
            });
        }
        changes.into_iter().find_map(|(text, policies)| {
            let admission = cluster
                .predictions_of_front(self.tree)
                .with_preemption(self.queue, entry, policies)?;
            let effect = self.effect(entry, &admission)?;
            Some(ask(&format!(
                "set {text} in ClusterQueue {}, which would {effect}",
                tree.name(self.queue)
            )))
        })
    }

    /// The most that it could ask for and start now or, if it is too large, ever.
    pub(super) fn smaller(&self, verdict: &QuotaVerdict) -> Option<String> {
        let for_now: fn(&ResourceFit) -> i64 = |fit| fit.available;
        let now = self.shrink(verdict, for_now, |entry| self.effect_of(entry));
        if now.is_some() || verdict.fit != QuotaFit::TooLarge {
            return now;
        }
        self.shrink(
            verdict,
            |fit| fit.ceiling,
            |entry| self.best_effect_of(entry, true),
        )
    }

    fn shrink(
        &self,
        verdict: &QuotaVerdict,
        limit: fn(&ResourceFit) -> i64,
        effect: impl Fn(&Arc<Entry>) -> Option<String>,
    ) -> Option<String> {
        let (cluster, entry) = (self.subject.cluster, self.subject.entry);
        verdict.closest().take(MAX_TRIALS).find_map(|flavor| {
            let sets = entry.demand.pod_sets.iter().enumerate();
            let (at, set) = sets
                .filter(|(_, set)| flavor.pod_sets.contains(&set.name))
                .max_by_key(|(_, set)| set.count)?;
            let short = flavor
                .resources
                .iter()
                .filter(|fit| fit.requested > limit(fit));
            // What is left for this pod set, of each resource that is short.
            let left = short.map(|fit| {
                let own = if fit.name == "pods" {
                    set.count.into()
                } else {
                    set.requests.get(&fit.name).unwrap_or(0)
                };
                (&fit.name, own, own - (fit.requested - limit(fit)))
            });
            let left = left.collect_vec();
            let count = i64::from(set.count.max(1));
            let most = left
                .iter()
                .map(|(_, own, left)| left / (own / count).max(1))
                .min()?;
            let mut workload = self.resubmitted();
            let change = if most > 0 {
                let room = self.pods_with_room(&workload, at, most.try_into().ok()?, &flavor.name);
                resize(&mut workload, at, room);
                let of_set = if entry.demand.pod_sets.len() > 1 {
                    format!(" in pod set {}", set.name)
                } else {
                    String::new()
                };
                format!("{}{of_set}", Count(room, "pod"))
            } else if count == 1 {
                let spec = &mut Arc::make_mut(&mut workload.shape).pod_sets[at];
                let sizes: Option<Vec<_>> = left
                    .iter()
                    .map(|(name, _, left)| {
                        spec.recorded_requests = None;
                        lower_request(Arc::make_mut(&mut spec.spec), name, *left)
                            .map(|amount| format!("{} {name}", Amount(name, amount)))
                    })
                    .collect();
                sizes?.join(" and ")
            } else {
                return None;
            };
            let smaller = cluster.queues.preview(workload);
            let size = match words::headline(&smaller.demand.total) {
                Some(headline) if most > 0 => format!(" ({headline} in all)"),
                _ => String::new(),
            };
            Some(format!(
                "asking for {change}{size} would {}",
                effect(&smaller)?
            ))
        })
    }

    /// Up to `most`, and all of those if the nodes have room for none or were not checked.
    fn pods_with_room(&self, workload: &Workload, at: usize, most: u32, flavor: &Name) -> u32 {
        let (cluster, mut workload) = (self.subject.cluster, workload.clone());
        resize(&mut workload, at, most);
        let name = workload.shape.pod_sets[at].name.clone();
        let fit = nodes::fit(cluster, self.nodes, &cluster.queues.preview(workload));
        let sets = fit
            .pod_sets
            .iter()
            .filter(|set| set.name == name && set.flavors.contains(flavor));
        let room = sets
            .filter(|set| set.verdict != NodeVerdict::NotChecked)
            .map(|set| set.pods_with_room)
            .max();
        room.filter(|room| *room > 0).unwrap_or(most)
    }
}

pub fn resize(workload: &mut Workload, at: usize, count: u32) {
    let set = &mut Arc::make_mut(&mut workload.shape).pod_sets[at];
    let before = i64::from(set.count.max(1));
    let recorded = set.recorded_requests.take();
    set.recorded_requests =
        recorded.map(|requests| requests.map(|total| total / before).times(count.into()));
    (set.count, set.min_count) = (count, set.min_count.map(|least| least.min(count)));
}

/// Lowers a pod's request to `amount`, if one container asks for all of it.
fn lower_request(spec: &mut PodSpec, resource: &Name, amount: i64) -> Option<i64> {
    if amount <= 0 {
        return None;
    }
    let asking = spec
        .containers
        .iter_mut()
        .map(|container| &mut container.resources);
    let asking = asking.filter(|resources| {
        resources
            .requests
            .get(resource)
            .or(resources.limits.get(resource))
            .is_some()
    });
    let resources = asking.exactly_one().ok()?;
    let quantity: Quantity = Amount(resource, amount).to_string().parse().ok()?;
    resources.requests.set(resource, quantity);
    if resources.limits.get(resource).is_some() {
        resources.limits.set(resource, quantity);
    }
    Some(amount)
}
