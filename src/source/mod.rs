//! A live cluster or saved files, each as the same stream of changes.

mod cluster;
pub mod documents;
mod files;
mod follow;

pub use self::{
    cluster::{Cluster, ClusterError, Target, escape},
    files::Saved,
};
