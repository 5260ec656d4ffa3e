//! The manifests in `apiservice/`, applied with kubectl as `docs/install.md` says.
//!
//! There is no kubelet, so [`rig`] plays its part: it runs the binary with the Deployment's own
//! arguments and ServiceAccount.

mod certificates;
mod manifests;
pub mod proxy;
mod replicas;
pub mod rig;
mod takeover;
