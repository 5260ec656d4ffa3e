//! The jobs of `jobs.yaml`, and the Workloads that we make of them.

use std::{path::Path, sync::Arc};

use queuelens::{
    jobs::Job,
    model::{Amounts, Kind, LimitRange, Manifest, Object, PodSet, Workload},
    source::documents,
};
use serde_json::Value;

pub const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/what_if/jobs.yaml");

pub fn manifests() -> Vec<Value> {
    let found = documents::read::<Value>(Path::new(FILE)).unwrap();
    found.into_iter().map(|(_, manifest)| manifest).collect()
}

/// Each job that stands for a Workload, with that Workload and how many of it there are.
pub fn drafts() -> Vec<(Value, Workload, u32)> {
    let manifests = manifests();
    let jobs = manifests
        .iter()
        .map(|object| Job::from(&Manifest::from(object)));
    let jobs: Vec<_> = jobs.collect();
    let pairs = manifests.into_iter().zip(&jobs);
    let leaders =
        pairs.filter(|(manifest, _)| manifest["metadata"]["annotations"]["pod-sets"].is_string());
    let drafts = leaders.map(|(manifest, job)| {
        let draft = job.draft(&jobs).unwrap();
        (manifest, decode(&draft.manifest), draft.replicas)
    });
    drafts.collect()
}

pub fn decode(workload: &Value) -> Workload {
    match Kind::Workload.decode(&workload.to_string()).unwrap() {
        Object::Workload(workload) => Arc::unwrap_or_clone(workload),
        _ => unreachable!(),
    }
}

/// What one pod requests.
pub fn requests(set: &PodSet) -> Amounts {
    let spec = set.spec.with_defaults(&LimitRange::default(), None);
    spec.requests().amounts()
}
