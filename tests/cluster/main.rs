//! End-to-end tests against a real etcd, kube-apiserver and kubectl.

#[path = "../support/mod.rs"]
mod support;

mod cli;
mod faults;
mod fixtures;
mod history;
mod install;
mod kubectl;
mod kueue;
mod leaks;
mod life;
mod monitoring;
mod plugin;
mod previews;
mod routing;
mod scheduler;
mod startup;
mod tenants;
mod visibility;
mod webhooks;
