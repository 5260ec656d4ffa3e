//! Warnings of what is in the files, but in no answer about queues.

use std::path::PathBuf;

use itertools::Itertools;

use super::{Connection, submit::Owners};
use crate::{
    explain::words::Count,
    jobs::{Job, JobKind, QUEUE_NAME},
    model::{Kind, Manifest, Object},
    source::{Records, Saved, documents},
};

pub(super) fn warn_of_records(connection: &Connection, records: &Records) {
    if let Records::Saved(saved) = records
        && connection.is_saved()
    {
        warn(&connection.from, saved);
    }
}

pub(super) fn warn(paths: &[PathBuf], saved: &Saved) {
    if saved.is_empty() {
        let paths = paths.iter().map(|path| documents::name(path)).format(", ");
        tracing::warn!("found no queues, workloads, nodes or pods in {paths}");
    }
    warn_of_jobs(saved);
    warn_of_workloads(saved);
}

/// Without any Workload, no answer has a note to say so in.
fn warn_of_workloads(saved: &Saved) {
    let (mut pending, mut reserving) = (0_usize, 0_usize);
    for object in saved.objects(Kind::ClusterQueue) {
        if let Object::ClusterQueue(queue) = object {
            pending = pending.saturating_add(queue.status.pending_workloads);
            reserving = reserving.saturating_add(queue.status.reserving_workloads);
        }
    }
    if saved.objects(Kind::Workload).is_empty() && (pending, reserving) != (0, 0) {
        tracing::warn!(
            "the save is partial: it has no Workloads, but its ClusterQueues count {pending} \
             pending and {reserving} holding quota"
        );
    }
}

fn warn_of_jobs(saved: &Saved) {
    let jobs = saved
        .manifests
        .iter()
        .filter(|manifest| expects_workload(manifest));
    let jobs = jobs.collect_vec();
    if jobs.is_empty() {
        return;
    }
    let owners = Owners::of(saved.workloads());
    let jobs = jobs.into_iter().map(Job::from);
    let mut unlisted = jobs.filter(|job| !owners.has(job) && job.end().is_none());
    if let Some(first) = unlisted.next() {
        let command = format!("queuelens why {first} -n {}", first.meta.namespace);
        let jobs = Count(1 + unlisted.count(), "job");
        tracing::warn!(
            "the files hold {jobs} without a Workload, which no queue shows; try {command:?}"
        );
    }
}

fn expects_workload(manifest: &Manifest) -> bool {
    let is_part = manifest
        .controller
        .as_ref()
        .is_some_and(|owner| JobKind::of(&owner.api_version, &owner.kind).is_some());
    let names_queue = manifest.meta.labels.get(QUEUE_NAME).is_some();
    let Some(kind) = JobKind::of(&manifest.api_version, &manifest.kind) else {
        return names_queue && !is_part;
    };
    match kind.name {
        // Its pods own the Workloads.
        "Deployment" => false,
        // Most of these have nothing to do with Kueue.
        "Pod" | "StatefulSet" => names_queue && !is_part,
        _ => !is_part,
    }
}
