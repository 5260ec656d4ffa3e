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
    cluster::{ClusterClient, ClusterError, ListScope, escape},
    files::Saved,
    records::{Records, Search},
};
