//! The rows of the tables that state what pods are.

use foldhash::HashMap;
use itertools::Itertools;
use rusqlite::{Result, params};

use super::{
    contents::{RowWriter, TableContext, integer, null_if_empty},
    nodes::COLUMN_RESOURCES,
};
use crate::{
    model::{Name, PodSpec, Requirement},
    placement::AffinityTerm,
};

pub fn info(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods() {
        let needs = &pod.profile.needs;
        let [cpu, memory, storage, pods] =
            COLUMN_RESOURCES.map(|resource| needs.requests.get(resource).unwrap_or(0));
        rows.push(params![
            name,
            pod.phase.as_str(),
            pod.node,
            pod.meta.namespace,
            cpu,
            memory,
            storage,
            pods,
            pod.owner.as_ref().map_or("", |owner| &owner.name),
            pod.meta
                .created
                .map(|time| time.to_string())
                .unwrap_or_default(),
            pod.priority,
            pod.scheduler,
            needs.has_node_rules(),
            !needs.affinity().is_empty(),
            !needs.anti_affinity().is_empty(),
            // 53 bits, which every reader of JSON keeps exact.
            (pod.profile.digest >> 11).cast_signed(),
            needs.qos_class(),
            pod.resource_version.unwrap_or(0),
        ])?;
    }
    Ok(())
}

pub fn labels(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods() {
        for (key, value) in pod.meta.labels.iter() {
            rows.push(params![name, key, value])?;
        }
    }
    Ok(())
}

pub fn resources(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods() {
        for (resource, request) in pod.profile.needs.requests.iter() {
            rows.push(params![name, resource, request])?;
        }
    }
    Ok(())
}

pub fn requested_ports(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods().iter().filter(|(_, pod)| pod.node.is_none()) {
        for port in &pod.profile.needs.ports {
            rows.push(params![name, port.ip, port.port, port.protocol])?;
        }
    }
    Ok(())
}

pub fn held_ports(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods().iter().filter(|(_, pod)| pod.node.is_some()) {
        for port in &pod.profile.needs.ports {
            rows.push(params![name, pod.node, port.ip, port.port, port.protocol])?;
        }
    }
    Ok(())
}

pub fn node_rules(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods() {
        for (term, rules) in (0_i64..).zip(node_terms(&pod.profile.needs.spec)) {
            for (expression, rule) in (1_i64..).zip(&rules) {
                let (total, operator) = (integer(rules.len()), operator_name(rule));
                let none = rule.values.is_empty().then_some(None);
                for value in rule.values.iter().map(Some).chain(none) {
                    rows.push(params![
                        name, term, expression, total, rule.key, operator, value
                    ])?;
                }
            }
        }
    }
    Ok(())
}

/// The node selector and the node affinity as one list of alternatives.
fn node_terms(spec: &PodSpec) -> Vec<Vec<Requirement>> {
    let selector = spec
        .node_selector
        .iter()
        .cloned()
        .map(|(key, value)| Requirement::equals(key, value));
    let selector: Vec<_> = selector.collect();
    let Some(affinity) = spec.node_affinity() else {
        return vec![selector];
    };
    affinity
        .terms
        .iter()
        .map(
            |term| match (&*term.match_expressions, &*term.match_fields) {
                ([], []) => Vec::new(),
                (expressions, fields) => [&selector, expressions, fields].concat(),
            },
        )
        .collect()
}

pub fn affinity(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    context.pods().iter().try_for_each(|(name, pod)| {
        expressions(name, AffinityTerm::affinity_of(&pod.profile), rows)
    })
}

pub fn anti_affinity(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    context.pods().iter().try_for_each(|(name, pod)| {
        expressions(name, AffinityTerm::anti_affinity_of(&pod.profile), rows)
    })
}

fn expressions(
    pod: &str,
    terms: impl Iterator<Item = AffinityTerm>,
    rows: &mut RowWriter<'_>,
) -> Result<()> {
    for (number, term) in (0_i64..).zip(terms) {
        let rules = term.pods.rules();
        for (expression, rule) in (1_i64..).zip(rules) {
            rows.push(params![
                pod,
                number,
                expression,
                integer(rules.len()),
                rule.key,
                operator_name(rule),
                serde_json::json!(rule.values).to_string(),
                term.topology_key,
            ])?;
        }
    }
    Ok(())
}

pub fn operator_name(rule: &Requirement) -> String {
    format!("{:?}", rule.operator)
}

pub fn tolerations(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods() {
        for toleration in &pod.profile.needs.spec.tolerations {
            rows.push(params![
                name,
                null_if_empty(&toleration.key),
                null_if_empty(&toleration.value),
                null_if_empty(&toleration.effect),
                null_if_empty(&toleration.operator).map_or("Equal", Name::as_str),
            ])?;
        }
    }
    Ok(())
}

pub fn images(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (name, pod) in context.pods() {
        for image in pod.images.iter().unique() {
            rows.push(params![name, image])?;
        }
    }
    Ok(())
}

pub fn volume_labels(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    let claims: HashMap<_, _> = context
        .mirror
        .claims
        .values()
        .map(|claim| {
            (
                (&claim.meta.namespace, &claim.meta.name),
                &claim.meta.labels,
            )
        })
        .collect();
    for (name, pod) in context.pods() {
        for volume in &pod.claims {
            let labels = claims.get(&(&pod.meta.namespace, &volume.claim));
            for (key, value) in labels.iter().flat_map(|labels| labels.iter()) {
                rows.push(params![volume.volume, name, key, value])?;
            }
        }
    }
    Ok(())
}

pub fn services(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    let by_first_label = context
        .mirror
        .services
        .values()
        .filter_map(|service| {
            let label = service.spec.selector.iter().next()?;
            Some(((&service.meta.namespace, label), service))
        })
        .into_group_map();
    for (name, pod) in context.pods() {
        let labels = &pod.meta.labels;
        let candidates = labels
            .iter()
            .filter_map(|label| by_first_label.get(&(&pod.meta.namespace, label)));
        for service in candidates.flatten() {
            if service
                .spec
                .selector
                .iter()
                .all(|(key, value)| labels.get(key) == Some(value))
            {
                rows.push(params![name, service.meta.key().to_string()])?;
            }
        }
    }
    Ok(())
}
