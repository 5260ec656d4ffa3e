//! A cluster from saved dumps and hand-written manifests.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::documents::{self, FileError};
use crate::model::{Change, Health, Key, Kind, Name, Object, Workload};

/// The objects of some files.
#[derive(Default)]
pub struct Saved {
    objects: BTreeMap<Kind, Vec<Object>>,
    skipped: Vec<Change>,
    /// The newest creation or condition time.
    pub now: Option<Timestamp>,
}

impl Saved {
    /// Reads files, folders and, for `-`, standard input. A file that does not parse is an error.
    /// An object that does not decode is logged and left out.
    pub fn read(paths: &[PathBuf]) -> Result<Self, FileError> {
        let mut saved = Self::default();
        for path in paths {
            for file in documents::files_in(path)? {
                for (position, found) in documents::read(&file)? {
                    match found {
                        Found::Object(object, newest) => {
                            saved.now = saved.now.max(newest);
                            saved.objects.entry(object.kind()).or_default().push(object);
                        }
                        Found::Invalid(invalid) => {
                            let Invalid { kind, key, cause } = *invalid;
                            let (file, name) = (documents::name(&file), kind.name());
                            let cause = cause.escape_debug().to_string().replace("\\\"", "\"");
                            let object = key.to_string();
                            tracing::warn!(
                                "{file}, {position}: skipping {name} {object:?}: {cause}"
                            );
                            saved.skipped.push(Change::Skip(kind, key));
                        }
                        Found::Unrelated => {}
                    }
                }
            }
        }
        Ok(saved)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// A `Replace` of every kind. Those of which the files hold nothing are `Absent`.
    pub fn into_changes(mut self) -> Vec<Change> {
        for objects in self.objects.values_mut() {
            keep_last_copies(objects);
        }
        let mut workloads = self.objects.remove(&Kind::Workload).unwrap_or_default();
        for (number, object) in workloads.iter_mut().enumerate() {
            if let Object::Workload(workload) = object
                && workload.meta.uid.is_empty()
            {
                self.submit(Arc::make_mut(workload), number);
            }
        }
        self.objects.insert(Kind::Workload, workloads);

        let mut changes = Vec::new();
        for &kind in Kind::ALL {
            let objects = self.objects.remove(&kind).unwrap_or_default();
            let health = if objects.is_empty() {
                Health::Absent
            } else {
                Health::Live
            };
            changes.extend([Change::Replace(kind, objects), Change::Health(kind, health)]);
        }
        changes.append(&mut self.skipped);
        changes
    }

    /// Gives a hand-written workload what submitting it would have.
    fn submit(&self, workload: &mut Workload, number: usize) {
        // UIDs break ties, so these keep the order of the files.
        workload.meta.uid = format!("00000000-0000-0000-0000-{number:012}").into();
        let Some(class) = workload.shape.priority_class.as_ref() else {
            return;
        };
        if workload.priority.is_some() {
            return;
        }
        let kind = if class.of_pods {
            Kind::PriorityClass
        } else {
            Kind::WorkloadPriorityClass
        };
        workload.priority = self
            .objects
            .get(&kind)
            .into_iter()
            .flatten()
            .find_map(|object| match object {
                Object::PriorityClass(found) | Object::WorkloadPriorityClass(found) => {
                    (found.meta.name == class.name).then_some(found.value)
                }
                _ => None,
            });
        if workload.priority.is_none() {
            tracing::warn!(
                "Workload {:?} gets priority 0: the files hold no {} {:?}",
                workload.meta.key().to_string(),
                kind.name(),
                class.name,
            );
        }
    }
}

/// As with `kubectl apply`, the last copy of an object wins.
fn keep_last_copies(objects: &mut Vec<Object>) {
    *objects = objects
        .drain(..)
        .rev()
        .unique_by(|object| object.meta().key())
        .collect();
    objects.reverse();
}

enum Found {
    Object(Object, Option<Timestamp>),
    Invalid(Box<Invalid>),
    Unrelated,
}

struct Invalid {
    kind: Kind,
    key: Key,
    cause: String,
}

impl From<Value> for Found {
    fn from(mut value: Value) -> Self {
        let name = value["kind"].as_str().unwrap_or_default();
        let (kind, decoded) = match value["apiVersion"].as_str() {
            Some(api_version) => match Kind::of(api_version, name) {
                Some(kind) => (kind, decode(kind, &mut value)),
                None => return Self::Unrelated,
            },
            None => match Kind::ALL.iter().find(|kind| kind.name() == name) {
                Some(&kind) => (kind, Err("it has no apiVersion".into())),
                None => return Self::Unrelated,
            },
        };
        match decoded {
            Ok(object) => Self::Object(object, newest_time(&value)),
            Err(cause) => {
                let field = |name| Name::unique(value["metadata"][name].as_str().unwrap_or(""));
                let key = Key {
                    namespace: field("namespace"),
                    name: field("name"),
                };
                Self::Invalid(Box::new(Invalid { kind, key, cause }))
            }
        }
    }
}

fn decode(kind: Kind, value: &mut Value) -> Result<Object, String> {
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        if !kind.is_namespaced() {
            metadata.remove("namespace");
        } else if metadata
            .get("namespace")
            .is_none_or(|namespace| namespace == "")
        {
            metadata.insert("namespace".into(), "default".into());
        }
        if !metadata.contains_key("name")
            && let Some(prefix) = metadata.get("generateName").and_then(Value::as_str)
        {
            metadata.insert("name".into(), generated_name(prefix).into());
        }
    }
    let json = serde_json::to_string(value).map_err(|error| error.to_string())?;
    kind.decode(&json).map_err(|error| error.to_string())
}

fn generated_name(prefix: &str) -> String {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    static GENERATED: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}{:05}", GENERATED.fetch_add(1, Relaxed))
}

fn newest_time(object: &Value) -> Option<Timestamp> {
    let conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions
        .map(|condition| &condition["lastTransitionTime"])
        .chain([&object["metadata"]["creationTimestamp"]])
        .filter_map(|time| time.as_str()?.parse().ok())
        .max()
}
