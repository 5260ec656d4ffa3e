//! Who is pending and in what order, by Kueue's rules.
//!
//! One [`Manager`] applies changes to its [`Snapshot`]. Every part of a snapshot is shared until
//! it is written, so a clone costs nothing and readers never wait.

mod demand;
mod devices;
mod entry;
mod fair_sharing;
mod line;
mod manager;
mod membership;
mod settings;
mod snapshot;
mod tree;
mod weigh;
mod workloads;

pub use self::{
    demand::{Demand, DemandId, PodSetDemand},
    entry::{Entry, SortKey},
    line::{LaneId, Line, Position},
    manager::Manager,
    membership::Exclusion,
    settings::Overrides,
    snapshot::{ClusterQueueState, Lane, NamespaceState, Snapshot},
    weigh::Weigh,
};
