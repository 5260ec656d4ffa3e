//! MPI.

use super::{Error, NUM_NODES, Review, Verdict};
use crate::model::training::ReplicatedJob;

const RESERVED_ENV: &[&str] = &[
    "OMPI_MCA_orte_default_hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames",
    "OMPI_MCA_orte_set_default_slots",
    "OMPI_MCA_plm_rsh_args",
];

pub fn check(review: &Review<'_>, verdict: &mut Verdict) {
    let Some(mpi) = review.policy(|policy| &policy.mpi) else {
        return;
    };
    let has_job = |name| review.template.spec.job(name).is_some();
    if let Some(nodes @ 2..) = review.trainer().num_nodes
        && mpi.run_launcher_as_node
        && !(has_job("launcher") && has_job(ReplicatedJob::NODE))
    {
        let why =
            "must be 1 under runLauncherAsNode, unless the runtime has launcher and node jobs";
        verdict.deny(Error::invalid(NUM_NODES, nodes, why));
    }
    review.refuse_env("MPI", RESERVED_ENV, verdict);
}
