//! Queues, their two API groups and the commands, on objects that the tests provide.

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod commands;
mod explanations;
mod files;
mod lists;
mod live;
mod metrics;
mod openapi;
mod order;
mod replicas;
mod rules;
mod running;
mod selectors;
mod stages;
mod visibility;
mod watches;
