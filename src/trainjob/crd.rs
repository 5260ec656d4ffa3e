//! What the API server does to a new TrainJob, by its CRD, before the validator sees it.

use serde_json::Value;

use super::{
    TrainJob, Verdict,
    schema::{self, Violation},
    verdict::FieldError,
};
use crate::model::Kind;

const API_VERSION: &str = "trainer.kubeflow.org/v1alpha1";
pub(super) const MULTIKUEUE: &str = "kueue.x-k8s.io/multikueue";
const TRAINER: &str = "trainer.kubeflow.org/trainjob-controller";

/// Defaults and checks a manifest. The job is absent if the verdict already denies it.
pub fn accept(mut manifest: Value) -> (Option<TrainJob>, Verdict) {
    let mut verdict = Verdict::default();
    check_schema(&mut manifest, &mut verdict);
    check_type(&manifest, &mut verdict);
    check_name(&manifest["metadata"], &mut verdict);
    check_spec(&manifest["spec"], &mut verdict);
    if !verdict.is_allowed() {
        return (None, verdict);
    }

    // The other defaults, of `suspend` and `managedBy`, mean the same to us as absence.
    let runtime = Kind::ClusterTrainingRuntime;
    if let Some(Value::Object(reference)) = manifest.pointer_mut("/spec/runtimeRef") {
        reference
            .entry("apiGroup")
            .or_insert(runtime.group().into());
        reference.entry("kind").or_insert(runtime.name().into());
    }
    let job = serde_path_to_error::deserialize(manifest);
    let job = job.map_err(|error| verdict.deny(FieldError::general(error)));
    (job.ok(), verdict)
}

/// Whether this may name an object, or the domain of a manager.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_word)
}

fn is_dns_word(word: &str) -> bool {
    let is_legal = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    !word.is_empty() && !word.starts_with('-') && !word.ends_with('-') && word.bytes().all(is_legal)
}

fn check_schema(manifest: &mut Value, verdict: &mut Verdict) {
    for problem in schema::TRAIN_JOB.conform(manifest) {
        let path = problem.path.trim_start_matches('.');
        let message = format!("{path}: {}", problem.violation);
        match problem.violation {
            // The API server writes these itself, so a saved job has them.
            Violation::UnknownField if ["status", "metadata.managedFields"].contains(&path) => {}
            Violation::UnknownField => verdict.warnings.push(message),
            _ => verdict.deny(FieldError::general(message)),
        }
    }
}

fn check_type(manifest: &Value, verdict: &mut Verdict) {
    for (field, expected) in [("apiVersion", API_VERSION), ("kind", "TrainJob")] {
        if manifest[field] != expected {
            let why = format_args!("must be {expected}");
            verdict.deny(FieldError::invalid(field, manifest[field].clone(), why));
        }
    }
}

fn check_name(metadata: &Value, verdict: &mut Verdict) {
    let name = match (&metadata["name"], metadata["generateName"].as_str()) {
        // The API server cuts a prefix to 58 characters and adds five.
        (Value::Null, Some(prefix)) => format!("{prefix:.58}xxxxx").into(),
        (Value::Null, None) => return verdict.deny(FieldError::required("metadata.name")),
        (name, _) => name.clone(),
    };
    let is_label = |name: &str| {
        name.len() <= 63 && is_dns_word(name) && name.starts_with(|c: char| c.is_ascii_lowercase())
    };
    if !name.as_str().is_some_and(is_label) {
        let why = "must be at most 63 lowercase letters, digits and inner dashes, a letter first";
        verdict.deny(FieldError::invalid("metadata.name", name, why));
    }
}

fn check_spec(spec: &Value, verdict: &mut Verdict) {
    if spec["runtimeRef"]["name"]
        .as_str()
        .is_none_or(str::is_empty)
    {
        verdict.deny(FieldError::required("spec.runtimeRef.name"));
    }
    if let Some(manager) = spec["managedBy"].as_str()
        && ![TRAINER, MULTIKUEUE].contains(&manager)
    {
        let why = format_args!("must be {TRAINER} or {MULTIKUEUE}");
        verdict.deny(FieldError::invalid("spec.managedBy", manager, why));
    }
    for source in ["dataset", "model"] {
        if let Some(uri) = spec["initializer"][source]["storageUri"].as_str()
            && !is_storage_uri(uri)
        {
            let path = format!("spec.initializer.{source}.storageUri");
            verdict.deny(FieldError::invalid(
                &path,
                uri,
                "must be empty, or scheme://location",
            ));
        }
    }
}

fn is_storage_uri(uri: &str) -> bool {
    let Some((scheme, location)) = uri.split_once("://") else {
        return uri.is_empty();
    };
    let in_scheme = |c: char| c.is_ascii_alphanumeric() || "+.-".contains(c);
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(in_scheme)
        && !location.is_empty()
}
