//! The rules for every runtime: initializers, and what patches may change and when.

use super::{FieldError, PATCHES, RuleInput, Verdict};
use crate::{
    model::{Kind, training::ReplicatedJob},
    trainjob::crd::is_dns_subdomain,
};

const DATASET: &str = "dataset-initializer";
const MODEL: &str = "model-initializer";

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    let initializer = &input.job.spec.initializer;
    for (wanted, name) in [(&initializer.dataset, DATASET), (&initializer.model, MODEL)] {
        if wanted.is_some()
            && let Some(missing) = missing_for_initializer(input, name)
        {
            let why = format_args!("the TrainJob's initializer needs {missing}");
            verdict.deny(input.unsuitable_runtime(why));
        }
    }
    check_update(input, verdict);
    for patch in &input.job.spec.runtime_patches {
        check_manager(&patch.manager, verdict);
    }
    for patch in input.patches.iter().flat_map(|patch| &patch.spec.jobs) {
        // A job that was admitted with a stray target must stay editable.
        if input.patches_are_new {
            check_targets(input, patch, verdict);
        }
        check_env(patch, verdict);
    }
}

/// The first thing that the runtime lacks to run the initializer of this name.
fn missing_for_initializer(input: &RuleInput<'_>, name: &str) -> Option<String> {
    let Some(job) = input.template.spec.job(name) else {
        return Some(format!("a {name} job in the runtime"));
    };
    if !job.pod().has_container(name) {
        return Some(format!("a {name} container in the {name} job"));
    }
    let container = job.pod().container(name).into_iter();
    let mut mounts = container.flat_map(|container| &container.volume_mounts);
    let is_mounted = mounts.any(|mount| mount.name == "initializer");
    (!is_mounted).then(|| format!("a volumeMount named initializer in the {name} container"))
}

/// Patches may change only while the job has no pods.
fn check_update(input: &RuleInput<'_>, verdict: &mut Verdict) {
    let Some(old) = input.old else {
        return;
    };
    if !input.patches_are_new {
        return;
    }
    if !old.spec.suspend && !input.job.spec.suspend {
        let why = "may change only if the TrainJob is suspended before or after the update";
        return verdict.deny(FieldError::forbidden(PATCHES, why));
    }
    let key = input.job.key();
    let Some(job_set) = input.registry.job_set(&key) else {
        return verdict.missing.push((Kind::JobSet, key));
    };
    for job in job_set.active_jobs() {
        let error =
            FieldError::forbidden(PATCHES, "cannot change while the JobSet is still active");
        verdict.deny(error.revealing(format!("job {job:?}")));
    }
}

fn check_manager(manager: &str, verdict: &mut Verdict) {
    const PATH: &str = "spec.runtimePatches.manager";
    if manager.is_empty() {
        return verdict.deny(FieldError::required(PATH));
    }
    let (domain, path) = manager.split_once('/').unwrap_or_default();
    if domain.is_empty() || path.is_empty() {
        let why = "must be a domain-prefixed path, such as example.com/scheduler";
        return verdict.deny(FieldError::invalid(PATH, manager, why));
    }
    if !is_dns_subdomain(domain) {
        let why = "the part before the slash must be a lowercase RFC 1123 subdomain";
        verdict.deny(FieldError::invalid(PATH, domain, why));
    }
    const PUNCTUATION: &str = "/-._~%!$&'()*+,;=:";
    let is_legal = |c: char| c.is_ascii_alphanumeric() || PUNCTUATION.contains(c);
    if !path.chars().all(is_legal) {
        let why = format_args!("the path may hold only letters, digits and {PUNCTUATION}");
        verdict.deny(FieldError::invalid(PATH, path, why));
    }
}

/// Looks in the unpatched runtime. Trainer looks in the patched one, where a stray name has just
/// been added, and so admits a job whose pods can never be created.
fn check_targets(input: &RuleInput<'_>, patch: &ReplicatedJob, verdict: &mut Verdict) {
    let Some(job) = input.runtime.template.spec.job(&patch.name) else {
        let why = "the runtime has no replicated job of this name";
        return verdict.deny(FieldError::invalid(PATCHES, patch.name.as_str(), why));
    };
    for container in patch.pod().all_containers() {
        if !job.pod().has_container(&container.name) {
            let why = format_args!("the runtime's job {:?} has no such container", patch.name);
            verdict.deny(FieldError::invalid(PATCHES, container.name.as_str(), why));
        }
    }
}

fn check_env(patch: &ReplicatedJob, verdict: &mut Verdict) {
    for container in &patch.pod().containers {
        let name = container.name.as_str();
        if !container.env.is_empty() && [ReplicatedJob::NODE, DATASET, MODEL].contains(&name) {
            let why = "this container takes env from the trainer or initializer, not from a patch";
            verdict.deny(FieldError::invalid(PATCHES, name, why));
        }
    }
}
