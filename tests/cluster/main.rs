//! End-to-end tests against a real etcd, kube-apiserver and kubectl.

#[path = "../support/mod.rs"]
mod support;

mod install;
mod scheduler;
mod webhooks;
