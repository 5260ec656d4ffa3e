//! Slim domain types and the arithmetic on them. No I/O.
//!
//! Each type deserializes from its Kubernetes JSON and keeps only the fields that we use.

mod affinity;
mod change;
mod config;
mod coverage;
mod gates;
mod hardware;
mod install;
mod intern;
mod labels;
mod manifest;
mod meta;
mod namespace;
pub mod node;
mod object;
pub mod pod;
mod pod_spec;
mod quantity;
mod queues;
mod resources;
mod selector;
mod spelling;
mod taint;
pub mod training;
mod version;
mod workload;

pub use self::{
    affinity::*, change::*, config::*, coverage::*, gates::*, hardware::*, install::*, intern::*,
    labels::*, manifest::*, meta::*, namespace::*, object::*, pod_spec::*, quantity::*, queues::*,
    resources::*, selector::*, spelling::*, taint::*, version::*, workload::*,
};
