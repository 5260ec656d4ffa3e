//! Kueue's scheduler, as pure functions that return no text.
//!
//! A [`Hierarchy`] holds what changes only with the queues' specs, as one [`CohortTree`] for each
//! set of queues that share quota. A [`Ledger`] adds the use of that quota, and a [`Scheduler`] the
//! admitted and pending workloads. Reasons, predictions, forecasts and the demo all ask these.
//!
//! The names are those of Kueue's `pkg/scheduler`.

mod admitted;
mod assignment;
mod cluster;
mod cycle;
mod hierarchy;
mod iterator;
mod ledger;
mod load;
mod local_usage;
mod nomination;
mod pending;
mod playout;
pub mod pods;
mod prediction;
mod preemption;
mod request;
mod scheduler;
mod share;
mod tree;

pub use self::{
    admitted::{Admitted, AdmittedId, AdmittedSet, AdmittedState},
    assignment::{
        Assignment, FlavorAssigner, FlavorAssignment, FlavorAssignmentMode, GranularMode,
        PreemptionMode,
    },
    cluster::{Cluster, Inactive},
    cycle::{ClaimKind, CycleEvent, QuotaClaim},
    hierarchy::Hierarchy,
    ledger::{Ledger, Usage},
    load::{Extent, Loaded, Precision},
    nomination::{Attempts, Nomination, Nominator},
    pending::{ClassId, Refusal, WorkloadInfo},
    playout::{Eviction, Playout, Started, Stopped},
    prediction::{
        PredictedAdmission, PredictedOutcome, PredictedVictim, Predictions, Stalled, StalledHead,
    },
    preemption::{PreemptionReason, PreemptionTarget, Preemptor},
    request::{FlavorCandidate, FlavorMismatch, PodSetGroup, QuotaRequest, ResourceGroupRequest},
    scheduler::Scheduler,
    share::Share,
    tree::{AccountId, CohortTree, NodeId},
};
