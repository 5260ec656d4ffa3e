//! Flux.

use super::{FieldError, NUM_PROC_PER_NODE, RuleInput, Verdict};
use crate::model::training::ReplicatedJob;

const INSTALLER: &str = "flux-installer";

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    let Some(flux) = input.policy(|policy| &policy.flux) else {
        return;
    };
    let processes = input.trainer().num_proc_per_node;
    if let Some(..1) = processes.or(flux.num_proc_per_node) {
        let why = "Flux needs at least 1 process per node";
        verdict.deny(FieldError::invalid(NUM_PROC_PER_NODE, processes, why));
    }

    let node = input.template.spec.job(ReplicatedJob::NODE).into_iter();
    let mut init_containers = node.flat_map(|job| &job.pod().init_containers);
    if init_containers.any(|container| container.name == INSTALLER) {
        // No such field exists, but it is the path that Trainer reports.
        let why = "this name is reserved for the init container that Flux adds to the node job";
        verdict.deny(FieldError::invalid(
            "spec.trainer.initContainers",
            INSTALLER,
            why,
        ));
    }
}
