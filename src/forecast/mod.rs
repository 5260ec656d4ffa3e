//! When a workload is likely to start.
//!
//! [`History`] keeps the workloads that ran lately. From those, [`Forecasts::new`] learns runtimes
//! and arrivals, and runs each tree's scheduler forward many times. A request only looks up.

mod arrivals;
mod forecasts;
mod history;
mod nodes;
mod outlook;
mod runtimes;
mod scenario;
mod score;
mod simulation;

pub use self::{
    forecasts::Forecasts,
    history::{History, format},
    outlook::{Basis, Missing, Outlook, Start},
    score::{Score, Scorecard},
};

/// A length of time, or a time counted from the start of a simulation.
type Seconds = u32;
const NEVER: Seconds = Seconds::MAX;

/// Zero if `to` is the earlier.
fn between(from: i64, to: i64) -> Seconds {
    to.saturating_sub(from).clamp(0, i64::from(NEVER - 1)) as Seconds
}
