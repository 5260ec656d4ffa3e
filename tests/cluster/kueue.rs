//! queuelens beside a live Kueue, and `compare`.

mod churn;
#[path = "../reasons/cohorts.rs"]
mod cohorts;
mod compare;
mod generate;
mod history;
#[path = "../reasons/model.rs"]
mod model;
mod moves;
mod peer;
mod reasons;
mod step;
mod steps;
mod what_if;
