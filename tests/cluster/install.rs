//! The chart and manifests in `apiservice/`, installed as `docs/install.md` says.
//!
//! There is no kubelet, so [`rig`] plays its part: it runs the binary with the Deployment's own
//! arguments and ServiceAccount.

mod certificates;
mod chart;
mod dashboard;
mod helm;
mod manifests;
mod monitoring;
pub mod proxy;
mod replicas;
pub mod rig;
mod rights;
mod takeover;
