//! What the benchmarks share: a load generator, and a table of figures beside their targets.
//!
//! A benchmark includes this module as `bench`, and `tests/support` as `support`.

// Each benchmark uses its own part of this module.
#![allow(dead_code, unused_imports)]

mod changes;
mod load;
mod report;
mod samples;

pub use changes::apply;
pub use load::{Load, Stats, interleave};
pub use report::{Target, figure, heading, note, summary};
pub use samples::{Samples, millis, timed};
