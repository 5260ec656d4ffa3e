//! A cluster from saved dumps and hand-written manifests.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    documents::{self, FileError, FromObject, ObjectText, Position},
    fields::{self, UnknownField},
};
use crate::model::{Change, Health, KUEUE, Key, Kind, Manifest, Name, Object, Workload};

/// The objects of some files.
#[derive(Clone, Default)]
pub struct Saved {
    objects: BTreeMap<Kind, Vec<Object>>,
    /// Whatever may be a job, and Events.
    pub manifests: Vec<Manifest>,
    /// The Workloads of the jobs that were never submitted, once someone has worked them out.
    pub presumed: Vec<Object>,
    skipped: Vec<Change>,
    /// The newest creation or condition time.
    pub now: Option<Timestamp>,
}

impl Saved {
    /// Reads files, folders and, for `-`, standard input. A file that does not parse is an error,
    /// unless it only lies in a folder and has nothing to do with us. An object that does not
    /// decode is logged and left out.
    pub fn read(paths: &[PathBuf]) -> Result<Self, FileError> {
        let mut saved = Self::default();
        for path in paths {
            for file in documents::files_in(path)? {
                match documents::read(&file) {
                    Ok(objects) => {
                        for (position, decoded) in objects {
                            saved.add(&file, position, decoded);
                        }
                    }
                    Err(error) if file != *path && is_unrelated(&file) => {
                        tracing::warn!("skipping {}", printable(&error.to_string()));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        for objects in saved.objects.values_mut() {
            keep_last_copies(objects, |object| object.meta().key());
        }
        let mut unnamed = 0..;
        keep_last_copies(&mut saved.manifests, |manifest| {
            let number = if manifest.is_unnamed {
                unnamed.next()
            } else {
                None
            };
            (manifest.kind.clone(), manifest.meta.key(), number)
        });
        if let Some(mut workloads) = saved.objects.remove(&Kind::Workload) {
            for (number, object) in workloads.iter_mut().enumerate() {
                if let Object::Workload(workload) = object
                    && workload.meta.uid.is_empty()
                {
                    saved.submit(Arc::make_mut(workload), number);
                }
            }
            saved.objects.insert(Kind::Workload, workloads);
        }
        Ok(saved)
    }

    fn add(&mut self, file: &Path, position: Position, decoded: Decoded) {
        self.now = self.now.max(decoded.newest);
        self.manifests.extend(decoded.manifest.map(|boxed| *boxed));
        let place = || format!("{}, {position}", printable(&documents::name(file)));
        match decoded.object {
            Some(Ok(object)) => {
                for field in decoded.unknown_fields {
                    let (kind, key) = (object.kind().name(), object.meta().key().to_string());
                    tracing::warn!("{}: {kind} {key:?}: {field}", place());
                }
                self.objects.entry(object.kind()).or_default().push(object);
            }
            Some(Err(invalid)) => {
                let Invalid { kind, key, cause } = *invalid;
                let (name, object, cause) = (kind.name(), key.to_string(), printable(&cause));
                tracing::warn!("{}: skipping {name} {object:?}: {cause}", place());
                self.skipped.push(Change::Skip(kind, key));
            }
            None => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn objects(&self, kind: Kind) -> &[Object] {
        self.objects.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// With the presumed ones.
    pub fn workloads(&self) -> impl Iterator<Item = &Workload> {
        let objects = self.objects(Kind::Workload).iter().chain(&self.presumed);
        objects.filter_map(|object| match object {
            Object::Workload(workload) => Some(&**workload),
            _ => None,
        })
    }

    /// A `Replace` of every kind. Those of which the files hold nothing are `Absent`. The index
    /// takes over a Workload that nothing else holds, and has to copy any other.
    pub fn into_changes(mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for &kind in Kind::ALL {
            let mut objects = self.objects.remove(&kind).unwrap_or_default();
            objects.extend(self.presumed.extract_if(.., |object| object.kind() == kind));
            let health = if objects.is_empty() {
                Health::Absent
            } else {
                Health::Live
            };
            changes.extend([Change::Replace(kind, objects), Change::Health(kind, health)]);
        }
        changes.extend(self.skipped);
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
        workload.priority = self.objects(kind).iter().find_map(|object| match object {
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
fn keep_last_copies<T, K: Eq + std::hash::Hash>(objects: &mut Vec<T>, key: impl FnMut(&T) -> K) {
    *objects = objects.drain(..).rev().unique_by(key).collect();
    objects.reverse();
}

/// Whether a file that does not parse can be left out without falsifying an answer.
fn is_unrelated(file: &Path) -> bool {
    documents::text_of(file).is_ok_and(|text| {
        let bare = text.replace(['"', '\'', ' ', '\r'], "").replace(',', "\n");
        let signs = [KUEUE, "kind:Node\n", "kind:Pod\n"];
        !signs.iter().any(|sign| bare.contains(sign))
    })
}

fn printable(text: &str) -> String {
    let spell = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(spell).collect()
}

/// What one object of a file gave.
#[derive(Default)]
struct Decoded {
    /// Absent unless it is of a [`Kind`].
    object: Option<Result<Object, Box<Invalid>>>,
    manifest: Option<Box<Manifest>>,
    unknown_fields: Box<[UnknownField]>,
    newest: Option<Timestamp>,
}

struct Invalid {
    kind: Kind,
    key: Key,
    cause: String,
}

impl FromObject for Decoded {
    /// For the kinds that come in large numbers, where they need none of [`decode`]'s defaults.
    fn from_text(text: ObjectText<'_>) -> Option<Self> {
        let kind = Kind::of(text.api_version, text.kind)?;
        let is_plain_pod = kind == Kind::Pod && !text.json.contains(KUEUE);
        if !(matches!(kind, Kind::Workload | Kind::Node) || is_plain_pod) {
            return None;
        }
        let object = kind.decode(text.json).ok()?;
        (object.meta().namespace.is_empty() != kind.is_namespaced()).then(|| Self {
            object: Some(Ok(object)),
            newest: text.summary.newest_time(),
            ..Self::default()
        })
    }
}

impl From<Value> for Decoded {
    fn from(mut value: Value) -> Self {
        let name = value["kind"].as_str().unwrap_or_default();
        let api_version = value["apiVersion"].as_str();
        let kind = match api_version {
            Some(api_version) => Kind::of(api_version, name),
            None => Kind::ALL.iter().copied().find(|kind| kind.name() == name),
        };
        let has_version = api_version.is_some();
        let mut found = Self::default();
        let decoded = kind.map(|kind| {
            if !has_version {
                return Err("it has no apiVersion".into());
            }
            found.unknown_fields = fields::prune(kind, &mut value).into();
            decode(kind, &mut value)
        });
        // After decoding, so that both copies of a pod have the same generated name.
        if has_version && is_kept_whole(kind, &value) {
            found.manifest = Some(Box::new(Manifest::from(&value)));
        }
        if found.manifest.is_some() || matches!(decoded, Some(Ok(_))) {
            found.newest = newest_time(&value);
        }
        let Some((kind, decoded)) = kind.zip(decoded) else {
            return found;
        };
        found.object = Some(decoded.map_err(|cause| {
            let field = |name| Name::unique(value["metadata"][name].as_str().unwrap_or(""));
            let key = Key {
                namespace: field("namespace"),
                name: field("name"),
            };
            Box::new(Invalid { kind, key, cause })
        }));
        found
    }
}

/// Jobs come in any kind. Pods are too many to keep, but for those that speak of a queue.
fn is_kept_whole(kind: Option<Kind>, object: &Value) -> bool {
    let has = |key: &str| {
        let maps = ["labels", "annotations"].map(|map| &object["metadata"][map]);
        maps.iter().any(|map| map.get(key).is_some())
    };
    match kind {
        None if object["kind"] == "Event" => object["type"] == "Warning",
        None => object["spec"].is_object(),
        Some(Kind::JobSet | Kind::Deployment) => true,
        Some(Kind::Pod) => [
            "kueue.x-k8s.io/queue-name",
            "kueue.x-k8s.io/pod-group-name",
            "kueue.x-k8s.io/managed",
        ]
        .into_iter()
        .any(has),
        Some(_) => false,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_values_decode_alike() {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
        let describe = |decoded: Decoded| {
            let object = decoded.object.map(Result::ok);
            format!("{object:?} {:?} {:?}", decoded.newest, decoded.manifest)
        };
        let mut compared = 0;
        for file in documents::files_in(&cases).unwrap() {
            // A few cases are about files that do not parse.
            let Ok(values) = documents::read::<Value>(&file) else {
                continue;
            };
            let decoded = documents::read::<Decoded>(&file).unwrap();
            for ((_, value), (position, decoded)) in values.into_iter().zip_eq(decoded) {
                // A generated name differs each time.
                if value["metadata"]["name"].is_string() {
                    let (found, expected) = (describe(decoded), describe(value.into()));
                    assert_eq!(found, expected, "{}, {position}", file.display());
                    compared += 1;
                }
            }
        }
        assert!(compared > 500, "{compared}");
    }
}
