//! End-to-end tests against a real etcd, kube-apiserver and kubectl.

mod install;
mod scheduler;
mod webhooks;
