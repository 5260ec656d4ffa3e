//! PyTorch.

use super::{RuleInput, Verdict};

const RESERVED_ENV: &[&str] = &[
    "PET_MASTER_ADDR",
    "PET_MASTER_PORT",
    "PET_NNODES",
    "PET_NODE_RANK",
    "PET_NPROC_PER_NODE",
];

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    let Some(torch) = input.policy(|policy| &policy.torch) else {
        return;
    };
    for target in &torch.env_injection.targets {
        let job = input.template.spec.job(&target.job_name);
        for container in &target.container_names {
            if !job.is_some_and(|job| job.pod().has_container(container)) {
                let why = "an envInjection target is not found in the runtime's template";
                let detail = format!("container {container:?} of job {:?}", target.job_name);
                verdict.deny(input.unsuitable_runtime(why).revealing(detail));
            }
        }
    }
    input.deny_reserved_env("PyTorch", RESERVED_ENV, verdict);
}
