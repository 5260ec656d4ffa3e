//! Admission of Kubeflow Trainer's TrainJobs, as pure functions.
//!
//! [`stamp_times`] is Trainer's defaulter and [`validate`] its validator. [`crd`] has what the API
//! server does around them, and [`Preview`] what Kueue would make of an admitted job.

pub mod crd;
mod defaulter;
mod job;
mod merge;
mod patch;
mod preview;
mod registry;
mod rules;
mod schema;
mod validator;
mod verdict;
mod workload;

pub use self::{
    defaulter::{TimeEdit, stamp_times},
    job::{InvalidJob, TrainJob},
    preview::Preview,
    registry::Registry,
    validator::validate,
    verdict::{Audience, Verdict},
    workload::{WorkloadError, workload},
};
