//! MPI.

use super::{FieldError, NUM_NODES, RuleInput, Verdict};
use crate::model::training::ReplicatedJob;

const RESERVED_ENV: &[&str] = &[
    "OMPI_MCA_orte_default_hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames",
    "OMPI_MCA_orte_set_default_slots",
    "OMPI_MCA_plm_rsh_args",
];

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    let Some(mpi) = input.policy(|policy| &policy.mpi) else {
        return;
    };
    let has_job = |name| input.template.spec.job(name).is_some();
    if let Some(nodes @ 2..) = input.trainer().num_nodes
        && mpi.run_launcher_as_node
        && !(has_job("launcher") && has_job(ReplicatedJob::NODE))
    {
        let why =
            "must be 1 under runLauncherAsNode, unless the runtime has launcher and node jobs";
        verdict.deny(FieldError::invalid(NUM_NODES, nodes, why));
    }
    input.deny_reserved_env("MPI", RESERVED_ENV, verdict);
}
