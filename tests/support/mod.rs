//! What the tests and the benchmarks share: real programs on loopback, driven as a user would.
//!
//! Every call blocks, and panics with the cause when the harness itself fails. Calls are safe
//! inside an async test too. `docs/testing.md` has an example.

// Each test target and benchmark uses its own part of this module.
#![allow(dead_code, unused_imports)]

mod cluster;
mod crds;
mod etcd;
pub mod http;
pub mod informer;
mod kueue;
pub mod objects;
mod pki;
mod process;
mod server;
mod user;
mod wait;

pub use cluster::{Cluster, ClusterBuilder};
pub use crds::Crds;
pub use http::{Http, Response, Watch};
pub use kueue::Kueue;
pub use objects::Build;
pub use pki::{Ca, Identity, Pki};
pub use process::{Output, Process, Scratch, command, free_port, program, run, run_with_input};
pub use server::{Server, queuelens};
pub use user::User;
pub use wait::{eventually, eventually_eq, eventually_within};
