//! Kubeflow's training jobs, which differ only in their replica types.

use super::{PodSetSpec, PodSets};
use crate::jobs::field::Field;

pub fn pytorch(job: &Field<'_>) -> PodSets {
    replicas(job, "pytorchReplicaSpecs", &["Master", "Worker"])
}

pub fn tensorflow(job: &Field<'_>) -> PodSets {
    let types = ["Chief", "Master", "PS", "Worker", "Evaluator"];
    replicas(job, "tfReplicaSpecs", &types)
}

pub fn xgboost(job: &Field<'_>) -> PodSets {
    replicas(job, "xgbReplicaSpecs", &["Master", "Worker"])
}

pub fn paddle(job: &Field<'_>) -> PodSets {
    replicas(job, "paddleReplicaSpecs", &["Master", "Worker"])
}

pub fn jax(job: &Field<'_>) -> PodSets {
    replicas(job, "jaxReplicaSpecs", &["Worker"])
}

pub fn mpi(job: &Field<'_>) -> PodSets {
    replicas(job, "mpiReplicaSpecs", &["Launcher", "Worker"])
}

fn replicas(job: &Field<'_>, field: &str, types: &[&str]) -> PodSets {
    let specs = job.get("spec").get(field);
    let mut sets = Vec::new();
    for name in types {
        let spec = specs.get(name);
        if spec.is_set() {
            let count = spec.get("replicas").count_or(1)?;
            sets.push(PodSetSpec::new(name, count, &spec.get("template"))?);
        }
    }
    if sets.is_empty() {
        return Err(specs.invalid(format!("must have a {}", types.join(" or "))));
    }
    Ok(sets)
}
