//! Start-time forecasts.

#[path = "../support/mod.rs"]
mod support;

mod absence;
mod history;
mod queues;
mod served;
mod stability;
mod storage;
mod world;
