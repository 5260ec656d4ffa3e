//! The fields that Kueue's queues have, so that a misspelt one is named rather than lost.

use std::fmt;

use serde_json::Value;

use crate::model::{Kind, nearest};

/// The fields of each nested object, by the name of the field that holds it.
const NESTED: &[(&str, &str)] = &[
    ("resourceGroups", "coveredResources flavors"),
    ("flavors", "name resources"),
    ("resources", "name nominalQuota borrowingLimit lendingLimit"),
    ("namespaceSelector", "matchLabels matchExpressions"),
    ("matchExpressions", "key operator values"),
    (
        "preemption",
        "withinClusterQueue reclaimWithinCohort borrowWithinCohort",
    ),
    ("borrowWithinCohort", "policy maxPriorityThreshold"),
    (
        "flavorFungibility",
        "whenCanBorrow whenCanPreempt preference",
    ),
    ("fairSharing", "weight"),
    ("admissionScope", "admissionMode"),
    ("admissionChecksStrategy", "admissionChecks"),
    ("admissionChecks", "name onFlavors"),
    ("nodeTaints", "key value effect timeAdded"),
    ("tolerations", "key operator value effect tolerationSeconds"),
];

const CLUSTER_QUEUE: &str = "resourceGroups namespaceSelector queueingStrategy stopPolicy \
                             preemption flavorFungibility fairSharing admissionScope \
                             admissionChecksStrategy";

/// A field that its object's version does not have.
pub struct UnknownField {
    path: String,
    name: String,
    version: String,
    hint: Option<Hint>,
}

enum Hint {
    Meant(&'static str),
    BelongsUnder(&'static str),
}

/// Takes the unknown fields out of a queue, a cohort or a flavor, as an API server does.
pub fn prune(kind: Kind, object: &mut Value) -> Vec<UnknownField> {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let version = api_version.rsplit('/').next().unwrap_or_default();
    let spec: &[&str] = match (kind, version) {
        (Kind::ClusterQueue, "v1beta1") => &[CLUSTER_QUEUE, "cohort admissionChecks"],
        (Kind::ClusterQueue, _) => &[CLUSTER_QUEUE, "cohortName concurrentAdmissionPolicy"],
        (Kind::LocalQueue, _) => &["clusterQueue stopPolicy fairSharing"],
        (Kind::Cohort, "v1alpha1") => &["parent parentName resourceGroups fairSharing"],
        (Kind::Cohort, _) => &["parentName resourceGroups fairSharing"],
        (Kind::ResourceFlavor, _) => &["nodeLabels nodeTaints tolerations topologyName"],
        _ => return Vec::new(),
    };
    let mut schema = vec![("", "apiVersion kind metadata spec status")];
    schema.extend(spec.iter().map(|fields| ("spec", *fields)));
    schema.extend(NESTED);
    let mut pruner = Pruner {
        schema,
        version: version.into(),
        found: Vec::new(),
    };
    pruner.visit(object, "", "");
    // What an API server has stored is no slip: it comes from a newer Kueue than we know.
    if object["metadata"]["uid"].is_string() {
        pruner.found.retain(|field| field.hint.is_some());
    }
    pruner.found
}

struct Pruner {
    schema: Vec<(&'static str, &'static str)>,
    version: String,
    found: Vec<UnknownField>,
}

impl Pruner {
    fn visit(&mut self, value: &mut Value, holder: &str, path: &str) {
        let known: Vec<_> = self
            .schema
            .iter()
            .filter(|(name, _)| *name == holder)
            .flat_map(|(_, fields)| fields.split(' '))
            .collect();
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.visit(item, holder, &format!("{path}[{index}]"));
                }
            }
            Value::Object(fields) if !known.is_empty() => fields.retain(|name, field| {
                let path = format!("{path}.{name}");
                let is_known = known.contains(&name.as_str());
                if is_known {
                    self.visit(field, name, &path);
                } else {
                    self.found.push(UnknownField {
                        path: path[1..].into(),
                        name: name.clone(),
                        version: self.version.clone(),
                        hint: self.hint(name, &known),
                    });
                }
                is_known
            }),
            _ => {}
        }
    }

    fn hint(&self, name: &str, known: &[&'static str]) -> Option<Hint> {
        let near = nearest(name, known, |field| field).first().copied();
        let shorter = known.iter().find(|field| name.starts_with(**field));
        if let Some(meant) = near.or(shorter) {
            return Some(Hint::Meant(meant));
        }
        let mut holders = self.schema.iter().skip(1);
        let (holder, _) =
            holders.find(|(_, fields)| fields.split(' ').any(|field| field == name))?;
        Some(Hint::BelongsUnder(holder))
    }
}

impl fmt::Display for UnknownField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [path, name, version] =
            [&self.path, &self.name, &self.version].map(|text| text.escape_debug());
        write!(f, "ignoring {path}: ")?;
        match self.hint {
            Some(Hint::Meant(meant)) => write!(f, "{version} has {meant}, not {name}"),
            Some(Hint::BelongsUnder(holder)) => write!(f, "{name} belongs under {holder}"),
            None => write!(f, "{version} has no such field"),
        }
    }
}
