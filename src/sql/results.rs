//! The rows of the tables that hold what the fit function found.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use itertools::Itertools;
use rusqlite::{Result, params};

use super::{
    contents::{RowWriter, TableContext, integer, pod_name},
    pods::operator_name,
};
use crate::{
    model::{
        Operator,
        pod::{Pod, PodPhase, PodProfile, Unchecked},
    },
    placement::{AffinityTerm, PodFit, selected_nodes, tolerated_nodes},
};

/// The fit of every pending pod.
#[derive(Default)]
pub struct Fits<'a> {
    /// Each with its number in `sets`.
    by_profile: HashMap<&'a PodProfile, (PodFit, i64)>,
    sets: HashMap<FixedBitSet, i64>,
}

impl<'a> TableContext<'a> {
    fn pending(&self) -> impl Iterator<Item = &'a Arc<Pod>> {
        self.mirror
            .unbound_pods()
            .filter(|pod| pod.phase == PodPhase::Pending)
    }

    fn fits(&self) -> &Fits<'a> {
        self.fits.get_or_init(|| {
            let mut fits = Fits::default();
            for profile in self.pending().map(|pod| &*pod.profile).unique() {
                let fit = self.mirror.fit(profile);
                let next = integer(fits.sets.len());
                let set = *fits.sets.entry(fit.rows.clone()).or_insert(next);
                fits.by_profile.insert(profile, (fit, set));
            }
            fits
        })
    }

    /// The pods that a term of the batch may be about: its own, and those that are bound.
    fn neighbours<'b>(&'b self, batch: &'b [Arc<Pod>]) -> impl Iterator<Item = &'b Arc<Pod>> {
        batch
            .iter()
            .chain(self.mirror.pods().filter(|pod| pod.node.is_some()))
    }
}

pub fn assignment_order(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    let pods = context.mirror.pods_to_assign(context.contents.scheduler);
    (0_i64..)
        .zip(pods)
        .try_for_each(|(position, pod)| rows.push(params![position, pod_name(&pod)]))
}

pub fn pending_pods(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for pod in context.pending() {
        let (fit, set) = &context.fits().by_profile[&*pod.profile];
        let mut unchecked = pod.profile.needs.unchecked();
        let may_fit_more = context.mirror.lacks_dra_resource(fit);
        if may_fit_more {
            unchecked.push(Unchecked::DraDevices);
        }
        let unchecked = (!unchecked.is_empty()).then(|| unchecked.iter().join(", "));
        let (count, message) = match &unchecked {
            Some(what) if fit.feasible() > 0 || may_fit_more => {
                (None, format!("Not checked: {what}. Otherwise {fit}"))
            }
            _ => (Some(integer(fit.feasible())), fit.to_string()),
        };
        rows.push(params![pod_name(pod), count, unchecked, message, set])?;
    }
    Ok(())
}

pub fn node_sets(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    context
        .fits()
        .sets
        .iter()
        .try_for_each(|(nodes, set)| rows.push(params![set, members(nodes)]))
}

fn members(nodes: &FixedBitSet) -> Vec<u8> {
    (0..nodes.len()).map(|row| nodes[row].into()).collect()
}

pub fn node_rules(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    let table = context.mirror.table();
    let tainted = table
        .taints
        .select(|taints| taints.is_some_and(|taints| !taints.is_empty()));
    for pod in context.batch() {
        let needs = &pod.profile.needs;
        let selected = needs
            .has_node_rules()
            .then(|| selected_nodes(table, &needs.spec));
        let tolerated = &tolerated_nodes(table, &needs.spec) & &tainted;
        rows.push(params![
            pod_name(&pod),
            selected.as_ref().map(members),
            members(&tolerated)
        ])?;
    }
    Ok(())
}

/// A pod's affinity terms, then its anti-affinity terms, each list after whether it is the latter.
fn terms_of(pod: &Pod) -> [(bool, Vec<AffinityTerm>); 2] {
    [
        (
            false,
            AffinityTerm::affinity_of(&pod.profile)
                .map(AffinityTerm::when_incoming)
                .collect(),
        ),
        (
            true,
            AffinityTerm::anti_affinity_of(&pod.profile)
                .map(AffinityTerm::when_incoming)
                .collect(),
        ),
    ]
}

pub fn term_matches(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    let batch = context.batch();
    let selects = |term: &AffinityTerm, pod: &Pod| {
        term.pods.selects(&pod.profile, &context.mirror.namespaces)
    };
    let mut found = HashMap::default();
    for pod in &batch {
        let name = pod_name(pod);
        for (anti, terms) in terms_of(pod) {
            for (number, term) in (0_i64..).zip(&terms) {
                let selected = found.entry(term.clone()).or_insert_with(|| {
                    context
                        .neighbours(&batch)
                        .filter(|other| selects(term, other))
                        .collect_vec()
                });
                for other in selected {
                    let by_all = terms.iter().all(|term| selects(term, other));
                    rows.push(params![
                        name,
                        anti,
                        number,
                        pod_name(other),
                        other.node,
                        by_all
                    ])?;
                }
            }
        }
    }
    Ok(())
}

pub fn expression_matches(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    let batch = context.batch();
    let mut found = HashMap::default();
    for pod in &batch {
        let name = pod_name(pod);
        for (anti, terms) in terms_of(pod) {
            for (number, term) in (0_i64..).zip(&terms) {
                let satisfied = found
                    .entry(term.clone())
                    .or_insert_with(|| satisfied_expressions(context, &batch, term));
                let rules = term.pods.rules();
                for &(index, other) in &*satisfied {
                    rows.push(params![
                        name,
                        anti,
                        pod_name(other),
                        number,
                        term.topology_key,
                        operator_name(&rules[index]),
                        integer(rules.len()),
                        integer(index + 1),
                        other.node,
                    ])?;
                }
            }
        }
    }
    Ok(())
}

/// The index of each of a term's `In` and `Exists` expressions, with each pod that satisfies it.
fn satisfied_expressions<'a>(
    context: &'a TableContext<'_>,
    batch: &'a [Arc<Pod>],
    term: &AffinityTerm,
) -> Vec<(usize, &'a Pod)> {
    let rules = term
        .pods
        .rules()
        .iter()
        .enumerate()
        .filter(|(_, rule)| matches!(rule.operator, Operator::In | Operator::Exists));
    context
        .neighbours(batch)
        .filter(|pod| {
            term.pods
                .covers(&pod.meta.namespace, &context.mirror.namespaces)
        })
        .cartesian_product(rules)
        .filter(|(pod, (_, rule))| rule.matches(&pod.meta.labels))
        .map(|(pod, (index, _))| (index, &**pod))
        .collect()
}
