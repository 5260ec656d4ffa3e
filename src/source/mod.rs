//! A live cluster or saved files, each as the same stream of changes.

mod cluster;
pub mod documents;
pub mod fields;
mod files;
mod follow;
mod records;
mod syntax;
pub mod transport;

pub use self::{
    cluster::{Cluster, ClusterError, Target, escape},
    files::Saved,
    records::{Records, Search},
};
