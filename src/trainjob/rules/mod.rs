//! The validator's rules, one file for each of Trainer's plugins. JAX has no rules.
//!
//! To add a framework, give its policy a field in [`MlPolicy`] and list its `check` in [`ALL`].

mod flux;
mod jobset;
mod mpi;
mod torch;
mod torchtune;
mod volcano;
mod xgboost;

use std::fmt::Display;

use super::{Registry, TrainJob, Verdict, job::Trainer, verdict::FieldError};
use crate::model::training::{JobSetSpec, MlPolicy, RuntimeSpec, Template};

pub const ALL: &[fn(&RuleInput<'_>, &mut Verdict)] = &[
    jobset::check,
    torch::check,
    torchtune::check,
    mpi::check,
    xgboost::check,
    flux::check,
    volcano::check,
];

pub const PATCHES: &str = "spec.runtimePatches";
const NUM_NODES: &str = "spec.trainer.numNodes";
const NUM_PROC_PER_NODE: &str = "spec.trainer.numProcPerNode";

/// Everything that a rule may look at.
pub struct RuleInput<'a> {
    pub job: &'a TrainJob,
    pub old: Option<&'a TrainJob>,
    /// True on create, and on an update that changes the patches, their times or their order.
    pub patches_are_new: bool,
    pub patches: &'a [&'a Template<JobSetSpec>],
    /// The runtime as it is stored.
    pub runtime: &'a RuntimeSpec,
    /// The runtime's template after the patches.
    pub template: &'a Template<JobSetSpec>,
    pub registry: &'a Registry,
}

impl RuleInput<'_> {
    /// One framework's policy, if the runtime uses that framework.
    fn policy<P>(&self, framework: impl Fn(&MlPolicy) -> &Option<P>) -> Option<&P> {
        framework(self.runtime.ml_policy.as_ref()?).as_ref()
    }

    fn trainer(&self) -> &Trainer {
        &self.job.spec.trainer
    }

    fn runtime_name(&self) -> &str {
        &self.job.spec.runtime_ref.name
    }

    /// The error for a runtime that does not suit the job.
    fn unsuitable_runtime(&self, why: impl Display) -> FieldError {
        FieldError::invalid("spec.runtimeRef", self.runtime_name(), why)
    }

    /// One error that names each of the `reserved` variables that the job sets.
    fn deny_reserved_env(&self, framework: &str, reserved: &[&str], verdict: &mut Verdict) {
        let is_set = |name: &&str| self.trainer().env.iter().any(|set| set.name == *name);
        let mut taken: Vec<_> = reserved.iter().copied().filter(is_set).collect();
        if !taken.is_empty() {
            taken.sort_unstable();
            let why = format_args!("these variables are reserved for the {framework} runtime");
            verdict.deny(FieldError::invalid("spec.trainer.env", taken, why));
        }
    }
}
