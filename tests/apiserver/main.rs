//! The generic API server, tested from outside: a small API of the tests' own, behind the real
//! server, with a mock in the place of kube-apiserver.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod authentication;
mod authorization;
mod discovery;
mod fixture;
mod http2;
mod limits;
mod local;
mod mock;
mod negotiation;
mod operation;
mod pacing;
mod properties;
