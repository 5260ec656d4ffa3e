//! Changes to where a workload's pods may run.

use std::sync::Arc;

use itertools::Itertools;

use super::{ONLY_TIME, Trial, ask};
use crate::{
    admission::{FlavorMismatch, pods},
    explain::{
        Subject,
        nodes::gap,
        pods::{is_pinned, volume_problem},
        words::Count,
    },
    model::{
        Change, Kind, Name, Operator, PodSpec, Taint, Workload,
        pod::{Pod, PodProfile},
    },
    placement::{FailedFilter, GangVerdict, Mirror},
};

const MAX_VALUES: usize = 5;

impl Trial<'_> {
    /// For each label by which the pods rule a flavor out, the values that would help.
    pub(super) fn other_selector(&self, can_never_start: bool) -> Option<String> {
        let (cluster, entry) = (self.subject.cluster, self.subject.entry);
        let (_, request) = cluster.request(entry)?;
        let ruled_out = request
            .groups()
            .flat_map(|group| &group.flavors)
            .filter(|flavor| flavor.mismatch == Some(FlavorMismatch::NodeLabels));
        let labels = ruled_out
            .filter_map(|flavor| cluster.queues.flavors.get(&flavor.name))
            .flat_map(|flavor| flavor.spec.node_labels.iter());
        let is_at_fault = |(key, value): &&(Name, Name)| {
            entry.demand.pod_sets.iter().any(|set| {
                let terms = set
                    .spec
                    .node_affinity()
                    .into_iter()
                    .flat_map(|affinity| &affinity.terms);
                let mut rules = terms.flat_map(|term| &term.match_expressions);
                set.spec
                    .node_selector
                    .get(key)
                    .is_some_and(|stated| stated != value)
                    || rules.any(|rule| rule.key == *key && !rule.accepts(Some(value)))
            })
        };
        let tried = labels
            .filter(is_at_fault)
            .unique()
            .take(MAX_VALUES)
            .filter_map(|(key, value)| {
                let changed = cluster
                    .queues
                    .preview(selecting(self.resubmitted(), key, value));
                Some((
                    key,
                    format!(
                        "{key}={value} would {}",
                        self.best_effect_of(&changed, can_never_start)?
                    ),
                ))
            });
        let (keys, options): (Vec<_>, Vec<_>) = tried.unzip();
        let key = keys.first()?;
        let stated = entry
            .demand
            .pod_sets
            .iter()
            .find_map(|set| set.spec.node_selector.get(key));
        let rule = stated.map_or(format!("node affinity on {key}"), |value| {
            format!("nodeSelector {key}={value}")
        });
        Some(format!("change its {rule}: {}", options.join(", and ")))
    }

    /// A flavor that only its taints close to the pods. They are not named, as they may tell
    /// what another team runs.
    pub(super) fn toleration(&self, can_never_start: bool) -> Option<String> {
        let cluster = self.subject.cluster;
        let (_, request) = cluster.request(self.subject.entry)?;
        let ruled_out = request
            .groups()
            .flat_map(|group| &group.flavors)
            .filter(|flavor| flavor.mismatch == Some(FlavorMismatch::Taint));
        ruled_out.take(MAX_VALUES).find_map(|flavor| {
            let taints = &cluster.queues.flavors.get(&flavor.name)?.spec.node_taints;
            let mut workload = self.resubmitted();
            for set in &mut Arc::make_mut(&mut workload.shape).pod_sets {
                Arc::make_mut(&mut set.spec)
                    .tolerations
                    .extend(taints.iter().map(Into::into));
            }
            let changed = cluster.queues.preview(workload);
            let effect = self.best_effect_of(&changed, can_never_start)?;
            Some(format!(
                "tolerating the taints of flavor {} would {effect}",
                flavor.name
            ))
        })
    }

    /// For pods that have no room in the topology.
    pub(super) fn other_topology(&self) -> Option<String> {
        let (cluster, entry) = (self.subject.cluster, self.subject.entry);
        let sets = pods::pod_sets(cluster, self.nodes, entry).ok()?;
        sets.iter().find_map(|set| {
            let candidate = set
                .usable()
                .into_iter()
                .find(|candidate| candidate.topology.is_some())?;
            let (placement, room) = candidate
                .topology
                .as_ref()
                .zip(candidate.domain_room(self.nodes))?;
            if let Some(label) = room.missing_label {
                return Some(ask(&format!(
                    "label the nodes with {label}, or take that level out of the Topology"
                )));
            }
            if room.now >= set.count {
                return None;
            }
            let room_at = |depth| {
                self.nodes
                    .domain_room(&candidate.profile, &placement.levels, depth)
                    .now
            };
            let wider = (0..placement.depth)
                .rev()
                .find(|depth| room_at(*depth) >= set.count);
            Some(match wider.map(|depth| depth.checked_sub(1)) {
                Some(Some(level)) => format!(
                    "require the level {}, where its pods have room now",
                    placement.levels[level]
                ),
                Some(None) => "make the level preferred rather than required: its pods have room \
                               across domains"
                    .into(),
                None if room.now > 0 => format!(
                    "ask for {}, which the topology has room for now",
                    Count(room.now, "pod")
                ),
                None => return None,
            })
        })
    }
}

/// With a node selector in place of any rule on that label.
fn selecting(mut workload: Workload, key: &Name, value: &Name) -> Workload {
    for set in &mut Arc::make_mut(&mut workload.shape).pod_sets {
        let spec = Arc::make_mut(&mut set.spec);
        let mut has_rule = spec.node_selector.get(key).is_some();
        let required = spec
            .affinity
            .iter_mut()
            .flat_map(|affinity| &mut affinity.node_affinity.required);
        for rule in required
            .flat_map(|required| &mut required.terms)
            .flat_map(|term| &mut term.match_expressions)
        {
            if rule.key == *key {
                has_rule = true;
                (rule.operator, rule.values) = (Operator::In, [value.clone()].into());
            }
        }
        if has_rule {
            let others = spec.node_selector.iter().cloned();
            spec.node_selector = others.chain([(key.clone(), value.clone())]).collect();
        }
    }
    workload
}

/// For a pod of an admitted workload that has no node.
pub(super) fn for_pod(
    subject: &Subject<'_>,
    nodes: &Mirror,
    pod: &Pod,
    may_wait: bool,
) -> Option<String> {
    let workload = &subject.entry.workload;
    if volume_problem(pod).is_some() {
        return Some(format!(
            "fix its volumes: kubectl describe pod {} -n {}",
            pod.meta.name, pod.meta.namespace
        ));
    }
    let gang = nodes.gang(&pod.profile, 1);
    if gang.placed > 0 || gap(&subject.cluster.coverage).is_some() {
        return Some(format!(
            "read the scheduler's reason: kubectl describe pod {} -n {}",
            pod.meta.name, pod.meta.namespace
        ));
    }
    if is_pinned(subject.cluster, workload, pod) {
        return Some(
            "deactivate and reactivate its Workload, so that Kueue places it again".into(),
        );
    }
    let fits_later = matches!(gang.verdict, GangVerdict::Later(_));
    if fits_later && fits_after_shutdowns(nodes, pod) {
        return Some("only time helps: pods that are shutting down will leave it room".into());
    }
    for_profile(subject, nodes, &pod.profile, 1)
        .or_else(|| (fits_later && may_wait).then(|| ONLY_TIME.into()))
}

/// As when the victims of a preemption use their grace period.
fn fits_after_shutdowns(nodes: &Mirror, pod: &Pod) -> bool {
    const MAX_PODS: usize = 1000;
    let mut later = nodes.clone();
    let leaving = nodes
        .pods()
        .filter(|pod| pod.terminating && pod.node.is_some());
    for leaving in leaving.take(MAX_PODS) {
        later.apply(&Change::Delete(Kind::Pod, leaving.meta.key()));
    }
    later.gang(&pod.profile, 1).placed > 0
}

/// For a workload whose pods the current nodes could never hold.
pub(super) fn for_workload(subject: &Subject<'_>, nodes: &Mirror) -> Option<String> {
    let sets = pods::pod_sets(subject.cluster, nodes, subject.entry).ok()?;
    sets.iter()
        .find_map(|set| for_profile(subject, nodes, &set.usable().first()?.profile, set.count))
}

/// Absent unless the current nodes could never hold so many of the pod.
fn for_profile(
    subject: &Subject<'_>,
    nodes: &Mirror,
    profile: &Arc<PodProfile>,
    count: u32,
) -> Option<String> {
    let gang = nodes.gang(profile, count);
    let GangVerdict::Never { fit, placed } = &gang.verdict else {
        return None;
    };
    let would_fit = |change: &dyn Fn(&mut PodSpec)| {
        let mut spec = profile.needs.spec.clone();
        change(&mut spec);
        let changed = PodProfile::new(profile.namespace.clone(), profile.labels.clone(), spec);
        matches!(
            nodes.gang(&changed, count).verdict,
            GangVerdict::Now | GangVerdict::Later(_)
        )
    };
    let cordon = Taint::cordon();
    if would_fit(&|spec| spec.tolerations.push((&cordon).into())) {
        return Some(ask("uncordon the nodes that could hold it"));
    }
    let selector = &profile.needs.spec.node_selector;
    let without = |key: &Name| {
        selector
            .iter()
            .filter(|label| label.0 != *key)
            .cloned()
            .collect_vec()
    };
    let at_fault = selector.iter().take(2 * MAX_VALUES).filter(|(key, _)| {
        would_fit(&|spec| spec.node_selector = without(key).into_iter().collect())
    });
    let (own, added): (Vec<_>, Vec<_>) = at_fault.partition(|(key, _)| {
        let mut sets = subject.entry.demand.pod_sets.iter();
        sets.any(|set| set.spec.node_selector.get(key).is_some())
    });
    if let Some((key, value)) = added.first() {
        return Some(ask(&match own.first() {
            None => {
                format!("check its flavor: no node that could hold it has the label {key}={value}")
            }
            Some((own, stated)) => format!(
                "put {own} in each flavor's nodeLabels: Kueue ignored its {own}={stated}, and \
                 chose a flavor whose {key}={value} rules those nodes out"
            ),
        }));
    }
    if let Some((key, stated)) = own.first() {
        // The values of nodes' labels may be other tenants' names.
        let values = nodes
            .label_values(key)
            .into_iter()
            .take(if subject.names_all { 4 * MAX_VALUES } else { 0 });
        let with = |value: &Name| {
            would_fit(&|spec| {
                spec.node_selector = without(key)
                    .into_iter()
                    .chain([(key.clone(), value.clone())])
                    .collect()
            })
        };
        return Some(
            match values.filter(with).take(MAX_VALUES).join(" or ").as_str() {
                "" => format!(
                    "drop or change its nodeSelector {key}={stated}, which rules out the nodes \
                     that could hold it"
                ),
                values => format!(
                    "change its nodeSelector {key}={stated} to {values}, which nodes that could \
                     hold it have"
                ),
            },
        );
    }
    Some(match fit.last_rejection() {
        _ if *placed > 0 => format!(
            "ask for at most {}, which is all that the nodes can hold",
            Count(*placed, "pod")
        ),
        Some(FailedFilter::Resources) => format!(
            "ask for less {} in each pod: no node that it may use has that much",
            fit.lacking().format(" and ")
        ),
        Some(FailedFilter::Taint) => {
            "add tolerations for the nodes' taints, unless those mark the nodes as unhealthy".into()
        }
        Some(FailedFilter::Unschedulable) | None => ask("add nodes: none is schedulable"),
        Some(rejection) => format!("loosen the rule that the nodes fail: {rejection}"),
    })
}
