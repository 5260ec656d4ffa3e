//! When a workload is likely to start.
//!
//! [`History`] keeps the workloads that ran lately. From those, [`Forecasts::new`] learns
//! runtimes and arrivals and plays each cohort forward many times. A request only looks up.

mod arrivals;
mod forecasts;
mod history;
mod kinds;
mod outlook;
mod runtimes;
mod scenario;
mod score;
mod simulation;
mod waiting;

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::{forecasts::Budget, outlook::Start};
pub use self::{
    forecasts::Forecasts,
    history::History,
    score::{Score, Scorecard},
};
use super::{Explainer, Subject, cause::Cause};
use crate::{
    admission::assignment::Fit,
    model::{Name, Report},
    queue::{Demand, Entry, Exclusion},
};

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

/// Why a workload has no forecast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Missing {
    #[error("waiting will not help")]
    Hopeless,
    #[error("a workload ahead of it in this StrictFIFO queue cannot start as things are")]
    BlockedForGood,
    #[error("no current node could ever hold it")]
    NoNode,
    #[error("it waits for something other than quota")]
    NotQuota,
    #[error("its quota is free, but Kueue has not admitted it")]
    Overdue,
    #[error("a forecast needs the workloads of all namespaces, which you may not list")]
    Hidden,
    #[error(
        "too few workloads have finished here to learn runtimes from, and those that it waits \
         for set no maximumExecutionTimeSeconds"
    )]
    Evidence,
    #[error("it is too far back in the line")]
    TooFarBack,
    #[error("none has been worked out for it yet")]
    NotYet,
}

/// What one explainer has worked out for forecasts.
#[derive(Default)]
pub(super) struct Memo {
    /// Whether no node could hold a demand, by namespace, LocalQueue and the demand's address.
    hopeless: super::Memo<(Name, Name, usize), (bool, Arc<Demand>)>,
    previews: forecasts::Previews,
}

impl Explainer {
    /// The forecast, or what is missing for one.
    pub(super) fn forecast(&self, subject: &Subject<'_>) -> Result<Forecast, Missing> {
        self.waits_for_quota(subject)?;
        let (start, basis) = self.start(subject)?;
        if start.median <= self.now.as_second() && self.lingers(subject) {
            return Err(Missing::Overdue);
        }
        if self.fits_no_node(subject.entry) {
            return Err(Missing::NoNode);
        }
        let median_start = self.upcoming(start.median, subject.entry)?;
        Ok(Forecast {
            median_start,
            p90_start: self.upcoming(start.p90, subject.entry)?.max(median_start),
            basis,
        })
    }

    fn waits_for_quota(&self, subject: &Subject<'_>) -> Result<(), Missing> {
        let retries = subject.entry.workload.status().requeue_at.is_some();
        match &subject.cause {
            Cause::Quota(verdict) if verdict.fit > Fit::Later => Err(Missing::Hopeless),
            Cause::BehindHead { verdict, .. } if verdict.fit > Fit::Later => {
                Err(Missing::BlockedForGood)
            }
            Cause::NamespaceNotSelected | Cause::LimitRange(_) => Err(Missing::Hopeless),
            Cause::Hidden => Err(Missing::Hidden),
            Cause::Quota(_)
            | Cause::BehindHead { .. }
            | Cause::Reported(Report::Preempting { .. }) => Ok(()),
            Cause::BackingOff | Cause::Excluded(Exclusion::AwaitsRequeue) if retries => Ok(()),
            _ => Err(Missing::NotQuota),
        }?;
        (self.sees_all_workloads().then_some(())).ok_or(Missing::Hidden)
    }

    /// With its basis.
    fn start(&self, subject: &Subject<'_>) -> Result<(Start, String), Missing> {
        let entry = subject.entry;
        let position = subject.position.map(|at| at.in_cluster_queue);
        let fits_now = matches!(&subject.cause, Cause::Quota(verdict) if verdict.fit == Fit::Now);
        let at_once = || {
            let now = self.now.as_second();
            let start = Start {
                median: now,
                p90: now,
            };
            (start, "its quota is free now".to_owned())
        };
        if fits_now && position == Some(0) {
            return Ok(at_once());
        }
        let previewed = position.filter(|_| entry.is_preview());
        let previewed = previewed.and_then(|position| self.previewed(entry, position));
        let latest = || self.forecasts.outlook(self.cluster_queue_of(entry)?);
        let outlook = previewed.as_ref().or_else(latest).ok_or(Missing::NotYet)?;

        let start = match position.filter(|_| !matches!(subject.cause, Cause::BackingOff)) {
            Some(position) => self.forecasts.start(outlook, entry, position),
            // Its neighbours tell nothing of its backoff.
            None => (outlook.of_workload(entry.serial)).unwrap_or(Err(Missing::NotYet)),
        };
        match start {
            Ok(start) if fits_now && start.p90 <= self.now.as_second() => Ok(at_once()),
            Err(Missing::NotYet) if fits_now => Ok(at_once()),
            start => Ok((start?, outlook.basis.clone())),
        }
    }

    fn fits_no_node(&self, entry: &Entry) -> bool {
        /// Its entry and the pool.
        const HOLDERS_OF_A_UNIQUE_DEMAND: usize = 2;
        let (workload, memo) = (&entry.workload, &self.forecast_memo.hopeless);
        let address = Arc::as_ptr(&entry.demand).addr();
        let key = (
            workload.meta.namespace.clone(),
            workload.queue.clone(),
            address,
        );
        if let Some(known) = memo.get(&key) {
            return known.0;
        }
        // A demand that only this workload has would fill the memo for nothing.
        let is_shared = Arc::strong_count(&entry.demand) > HOLDERS_OF_A_UNIQUE_DEMAND;
        let verdict = self.verdict(entry);
        let is_hopeless = verdict.is_some_and(|it| self.node_fit(entry, &it.flavors).is_hopeless());
        if is_shared {
            memo.insert(key, (is_hopeless, Arc::clone(&entry.demand)));
        }
        is_hopeless
    }

    /// A time that has passed becomes the end of this half minute of the workload's life, so that
    /// it stays put for a while. Saved objects have no later moment, and there it becomes now.
    fn upcoming(&self, time: i64, entry: &Entry) -> Result<Timestamp, Missing> {
        const STEP: i64 = 30;
        let now = self.now.as_second();
        let is_stopped = self.forecasts.made_at == Some(self.now);
        let time = match entry.workload.meta.created.filter(|_| !is_stopped) {
            _ if time > now => time,
            Some(created) => now + STEP - (now - created.as_second()).rem_euclid(STEP),
            None => now + i64::from(self.now.subsec_nanosecond() > 0),
        };
        Timestamp::from_second(time).map_err(|_| Missing::TooFarBack)
    }
}
