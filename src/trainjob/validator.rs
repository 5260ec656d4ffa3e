//! The validator: finds the runtime, patches it, and runs every rule on the result.

use super::{
    Registry, TrainJob, Verdict,
    merge::{self, MAX_ENTRIES},
    rules::{self, RuleInput},
    verdict::FieldError,
};
use crate::model::{Key, Kind};

const DEPRECATION_POLICY: &str = "https://trainer.kubeflow.org/en/latest/operator-guides/runtime.html#runtime-deprecation-policy";

/// Judges `job`, which replaces `old` on an update.
pub fn validate(job: &TrainJob, old: Option<&TrainJob>, registry: &Registry) -> Verdict {
    let mut verdict = Verdict::default();
    if let Err(error) = run_rules(job, old, registry, &mut verdict) {
        verdict.deny(error);
    }
    verdict
}

/// Fails if the rules have nothing to run on.
fn run_rules(
    job: &TrainJob,
    old: Option<&TrainJob>,
    registry: &Registry,
    verdict: &mut Verdict,
) -> Result<(), FieldError> {
    let (kind, key) = job.runtime().ok_or_else(|| unsupported(job))?;
    let Some(runtime) = registry.runtime(kind, &key) else {
        let error = not_found(kind, &key);
        verdict.missing.push((kind, key));
        return Err(error);
    };
    let support = runtime.meta.labels.get("trainer.kubeflow.org/support");
    if !kind.is_namespaced() && support.is_some_and(|support| support == "deprecated") {
        verdict.warnings.push(format!(
            "ClusterTrainingRuntime {:?} is deprecated and due for removal: see {DEPRECATION_POLICY}",
            key.name
        ));
    }

    let refuse = |why| FieldError::forbidden(rules::PATCHES, why);
    let patches = job.patch_templates();
    let patches = patches.map_err(|error| refuse(format!("cannot be merged: {error}")))?;
    let template = merge::patched(&runtime.spec.template, &patches).ok_or_else(|| {
        refuse(format!(
            "may hold at most {MAX_ENTRIES} jobs, containers, mounts, labels and selectors in all"
        ))
    })?;
    let input = RuleInput {
        job,
        old,
        patches_are_new: old.is_none_or(|old| old.spec.runtime_patches != job.spec.runtime_patches),
        patches: &patches,
        runtime: &runtime.spec,
        template: &template,
        registry,
    };
    for rule in rules::ALL {
        rule(&input, verdict);
    }
    Ok(())
}

fn unsupported(job: &TrainJob) -> FieldError {
    let reference = &job.spec.runtime_ref;
    let dot = if reference.api_group.is_empty() {
        ""
    } else {
        "."
    };
    FieldError::general(format_args!(
        "unsupported runtime: {}{dot}{}",
        reference.kind, reference.api_group
    ))
}

fn not_found(kind: Kind, key: &Key) -> FieldError {
    // Trainer spells the two paths differently, and clients may match on either.
    let (path, place) = if kind.is_namespaced() {
        ("spec.runtimeRef", " in the TrainJob's namespace")
    } else {
        ("spec.RuntimeRef", "")
    };
    let why = format_args!("{} not found{place}; create it first", kind.name());
    FieldError::invalid(path, key.name.as_str(), why)
}
