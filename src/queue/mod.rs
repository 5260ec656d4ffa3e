//! Who is pending and in what order, by Kueue's rules.
//!
//! One [`Manager`] applies changes to its [`Snapshot`]. Every part of a snapshot is shared until
//! it is written, so a clone costs nothing and readers never wait.

mod demand;
mod devices;
mod entry;
mod fair_sharing;
mod index;
mod lanes;
mod line;
mod manager;
mod membership;
mod run;
mod settings;
mod snapshot;
mod tree;
mod weigh;
mod workloads;

pub use self::{
    demand::{Demand, DemandId, PodSetDemand},
    entry::{Entry, SortKey},
    index::{Index, Term},
    line::{LaneId, Line, Position},
    manager::Manager,
    membership::Exclusion,
    run::Run,
    settings::Overrides,
    snapshot::{ClusterQueueState, Lane, NamespaceState, Snapshot},
    weigh::Weigh,
};
