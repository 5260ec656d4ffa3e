//! Node fit, plans and the SQL tables, without a control plane.

#[path = "../support/mod.rs"]
mod support;

mod explanations;
mod fit;
mod fixtures;
mod gangs;
mod generate;
mod mirror;
mod plans;
mod sql;
