//! When a workload is likely to start.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Explainer, Subject};
use crate::source::Change;

/// When a workload is likely to start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// It is as likely to start before this time as after.
    pub median_start: Timestamp,
    /// Nine times in ten it starts before this time.
    pub p90_start: Timestamp,
    /// What the forecast rests on.
    pub basis: String,
}

/// What has been learned from the workloads seen so far. Cheap to clone.
#[derive(Clone, Default)]
pub struct History {}

impl History {
    /// `queues` does not have the change yet.
    pub fn apply(&mut self, _change: &Change, _queues: &crate::queue::Snapshot, _now: Timestamp) {}
}

/// The latest forecasts for all queues.
#[derive(Default)]
pub struct Forecasts {}

impl Explainer {
    /// The forecast, or what is missing for one.
    pub(super) fn forecast(&self, _subject: &Subject<'_>) -> Result<Forecast, &'static str> {
        let _ = super::assignment::Options::assign;
        Err("there is no history to forecast from")
    }
}
