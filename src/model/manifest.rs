//! Objects of any kind, for jobs and the Events about them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Meta, Name, Owner, pod::Pod};

/// An object that is kept whole. Its body stays text, since most are never looked into.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub api_version: Name,
    pub kind: Name,
    pub meta: Meta,
    pub controller: Option<Owner>,
    /// Whether its name is only the prefix of one that an API server would generate.
    pub is_unnamed: bool,
    json: Arc<str>,
}

impl Manifest {
    /// Empty for Kubernetes' core group.
    pub fn group(&self) -> &str {
        api_group(&self.api_version)
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// The group of an `apiVersion`.
pub fn api_group(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// Takes whatever it is given, so that an error message can name an invalid job.
impl From<&Value> for Manifest {
    fn from(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let text = |field: &str| metadata[field].as_str().filter(|text| !text.is_empty());
        let labels = metadata["labels"].as_object().into_iter().flatten();
        let labels = labels.map(|(key, value)| match value {
            Value::String(value) => (Name::new(key), Name::new(value)),
            other => (Name::new(key), Name::new(&other.to_string())),
        });
        let owners = Vec::<Owner>::deserialize(&metadata["ownerReferences"]).unwrap_or_default();
        Self {
            api_version: object["apiVersion"].as_str().unwrap_or_default().into(),
            kind: object["kind"].as_str().unwrap_or_default().into(),
            meta: Meta {
                namespace: text("namespace").unwrap_or("default").into(),
                name: Name::unique(text("name").or(text("generateName")).unwrap_or_default()),
                uid: text("uid").unwrap_or_default().into(),
                created: text("creationTimestamp").and_then(|time| time.parse().ok()),
                labels: labels.collect(),
            },
            controller: owners.into_iter().find(|owner| owner.controller),
            is_unnamed: text("name").is_none(),
            json: object.to_string().into(),
        }
    }
}

/// Holds only the few fields that [`Pod`] keeps.
impl From<&Pod> for Manifest {
    fn from(pod: &Pod) -> Self {
        let body = json!({"status": {"phase": pod.phase.as_str()}});
        Self {
            api_version: "v1".into(),
            kind: "Pod".into(),
            meta: pod.meta.clone(),
            controller: pod
                .owner
                .as_deref()
                .filter(|owner| owner.controller)
                .cloned(),
            is_unnamed: false,
            json: body.to_string().into(),
        }
    }
}
