//! A live cluster or saved files, each as the same stream of changes.

mod change;
mod cluster;
mod coverage;
pub mod documents;
mod files;
mod follow;

pub use self::{
    change::{Change, Health},
    cluster::{Cluster, ClusterError, Target, escape},
    coverage::Coverage,
    files::Saved,
};
