//! The files that someone is about to apply.

use std::path::{Path, PathBuf};

use anyhow::bail;
use serde_json::{Value, json};

use super::{Connection, Failure};
use crate::{
    jobs::{Job, JobKind, KINDS, QUEUE_NAME},
    model::{Kind, Manifest, Object, api_group, nearest},
    source::{documents, fields},
};

#[derive(Default)]
pub struct Manifests {
    /// With bare Workloads, and whatever else looks as if it were meant to be queued.
    pub jobs: Vec<Job>,
    /// Those of the other kinds that we read.
    pub objects: Vec<Object>,
    /// What has been passed over, each with its place.
    pub warnings: Vec<String>,
    /// Why an object could not be read, each with its place.
    pub errors: Vec<String>,
}

impl Manifests {
    /// Objects that name no namespace go where kubectl would put them.
    pub async fn read(paths: &[PathBuf], connection: &Connection) -> anyhow::Result<Self> {
        let is_input = |path: &PathBuf| path == Path::new("-");
        if paths.iter().any(is_input) && connection.from.iter().any(is_input) {
            let message = "FILE and --from cannot both be standard input";
            bail!(Failure::Usage(message.into()));
        }
        let namespace = match &connection.namespace {
            Some(namespace) => namespace.clone(),
            None if connection.is_cluster() => connection.kubectl.config()?.default_namespace,
            None => "default".into(),
        };
        let mut manifests = Self::default();
        for path in paths {
            for file in documents::files_in(path)? {
                let objects = match documents::read::<Value>(&file) {
                    Ok(objects) => objects,
                    Err(error) if file == *path => return Err(error.into()),
                    Err(error) => {
                        manifests.errors.push(error.to_string());
                        continue;
                    }
                };
                for (position, object) in objects {
                    let place = format!("{}, {position}", documents::name(&file));
                    let stated = text(&object["metadata"]["namespace"]);
                    if connection.namespace.is_some()
                        && !["", &namespace].contains(&stated)
                        && is_job(&object)
                    {
                        let conflict =
                            format!("its namespace is {stated}, but -n says {namespace}");
                        bail!(Failure::Usage(format!("{place}: {conflict}")));
                    }
                    manifests.add(object, &namespace, &place);
                }
            }
        }
        Ok(manifests)
    }

    fn add(&mut self, mut object: Value, namespace: &str, place: &str) {
        if object["kind"] == "CronJob" && object["apiVersion"] == "batch/v1" {
            object = job_of_cron_job(&object);
        }
        let (api_version, name) = (text(&object["apiVersion"]), text(&object["kind"]));
        let what = format!("{place}: {name} {:?}", text(&object["metadata"]["name"]));
        if is_job(&object) {
            as_created(&mut object, Some(namespace));
            self.jobs.push(Job::from(&Manifest::from(&object)));
            return;
        }
        let Some(kind) = Kind::of(api_version, name) else {
            let known = Kind::ALL.iter().filter(|kind| {
                kind.group() == api_group(api_version)
                    || kind.name() == name && api_version.is_empty()
            });
            match nearest(name, known, |kind| kind.name()).first() {
                Some(meant) => self.errors.push(format!(
                    "{what} is no known kind of {api_version:?}; did you mean {}?",
                    meant.name()
                )),
                None => self.warnings.push(format!(
                    "{what} is left out: it is no job that Kueue queues, and nothing that \
                     queuelens reads"
                )),
            }
            return;
        };
        as_created(&mut object, kind.is_namespaced().then_some(namespace));
        for field in fields::prune(kind, &mut object) {
            self.warnings.push(format!("{what}: {field}"));
        }
        match kind.decode(&object.to_string()) {
            Ok(object) => self.objects.push(object),
            Err(error) => self.errors.push(format!("{what}: {error}")),
        }
    }
}

/// A misspelt kind must fail the check, not slip past it.
fn is_job(object: &Value) -> bool {
    let (api_version, name) = (text(&object["apiVersion"]), text(&object["kind"]));
    let (kind, group) = (Kind::of(api_version, name), api_group(api_version));
    if JobKind::of(api_version, name).is_some() || kind == Some(Kind::Workload) {
        return true;
    }
    let of_group = KINDS.iter().filter(|kind| kind.group() == group);
    kind.is_none()
        && (group == Kind::TrainingRuntime.group()
            || JobKind::named(name).is_some()
            || !nearest(name, of_group, |kind| kind.name).is_empty()
            || object["metadata"]["labels"].get(QUEUE_NAME).is_some())
}

fn job_of_cron_job(cron_job: &Value) -> Value {
    let (own, template) = (&cron_job["metadata"], &cron_job["spec"]["jobTemplate"]);
    let metadata = template["metadata"].as_object().cloned();
    let mut metadata = metadata.unwrap_or_default();
    for field in ["name", "namespace"] {
        metadata.extend(own.get(field).map(|value| (field.into(), value.clone())));
    }
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]})
}

/// Drops what an API server would set anew, and puts an object in the default namespace if it has
/// none or, at cluster scope, takes its away.
fn as_created(object: &mut Value, namespace: Option<&str>) {
    let Some(object) = object.as_object_mut() else {
        return;
    };
    object.remove("status");
    let Value::Object(metadata) = object.entry("metadata").or_insert(json!({})) else {
        return;
    };
    for field in ["uid", "creationTimestamp", "deletionTimestamp"] {
        metadata.remove(field);
    }
    match namespace {
        Some(_)
            if metadata
                .get("namespace")
                .is_some_and(|namespace| namespace != "") =>
        {
            None
        }
        Some(namespace) => metadata.insert("namespace".into(), namespace.into()),
        None => metadata.remove("namespace"),
    };
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
