//! Where a job stands in Kueue's queues, why it waits and when it will start.
//!
//! `docs/architecture.md` has the code map and the invariants.

pub mod admission;
pub mod api;
pub mod apiserver;
mod app;
pub mod cli;
pub mod dashboard;
mod demo;
pub mod explain;
pub mod forecast;
pub mod jobs;
pub mod model;
pub mod placement;
pub mod queue;
mod scheduler;
pub mod source;
pub mod sql;
pub mod store;
pub mod trainjob;
