//! Kueue's scheduler: pure, and without words.

pub mod assignment;
pub mod ledger;
