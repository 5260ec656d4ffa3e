//! queuelens beside a live Kueue, and `compare`.

mod churn;
mod compare;
mod generate;
mod history;
mod peer;
mod reasons;
