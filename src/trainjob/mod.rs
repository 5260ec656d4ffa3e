//! Admission of Kubeflow Trainer's TrainJobs, as pure functions.

mod registry;

pub use registry::Registry;
