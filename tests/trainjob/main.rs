//! TrainJob admission, as functions and through the binary. Needs no cluster.

mod crd;
mod defaulter;
mod fixtures;
mod pod_sets;
mod rules;
#[path = "../support/mod.rs"]
mod support;
