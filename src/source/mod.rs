//! A live cluster or saved files, each as the same stream of changes.

mod cluster;
pub mod documents;
pub(crate) mod fields;
mod files;
mod follow;
mod records;
pub mod transport;

pub use self::{
    cluster::{ClusterClient, ClusterError, ListScope, escape},
    files::Saved,
    records::{Records, Search},
};
