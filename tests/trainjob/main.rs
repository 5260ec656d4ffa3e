//! TrainJob admission, as functions and through the binary. Needs no cluster.

mod check;
mod crd;
mod defaulter;
mod fixtures;
mod pod_sets;
mod preview;
mod reviews;
mod rules;
#[path = "../support/mod.rs"]
mod support;
