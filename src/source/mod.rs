//! A live cluster or saved files, each as the same stream of changes.

mod change;

pub use change::{Change, Health};
