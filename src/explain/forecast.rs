//! `status.forecast`: a look-up in the latest forecasts, and the words for it.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{
    Explainer, Subject,
    cause::Cause,
    eviction,
    report::{Forecast, Reason},
    words::{self, Count},
};
use crate::{
    forecast::{Basis, Missing, Outlook, Start},
    model::{DenialKind, Name},
    queue::{DemandId, Entry, Exclusion},
};

const MAX_PREVIEWS: usize = 256;
/// How far from a preview its neighbours are looked for.
const MAX_DISTANCE: usize = 32;

/// The simulations made for previews, by ClusterQueue, position, priority and demand.
pub(super) type PreviewForecasts = super::Memo<(Name, usize, i32, DemandId), Option<Arc<Outlook>>>;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum NoForecast {
    #[error("waiting will not help")]
    NeedsAction,
    #[error("a workload ahead of it in this StrictFIFO queue cannot start as things are")]
    BlockedForGood,
    #[error("no current node could ever hold it")]
    NoNode,
    #[error("it waits for something other than quota")]
    NotQuota,
    #[error("it should have started by now, but Kueue has not admitted it")]
    Overdue,
    #[error("a forecast needs the workloads of all namespaces, and only some were read")]
    Hidden,
    #[error("an admission check has sent it back, and may do so again")]
    FailedCheck,
    #[error("a victim has not stopped in minutes, and nothing says when it will")]
    StuckVictim,
    #[error("its requests are not known in full")]
    Oversized,
    #[error(
        "too few workloads have finished here to learn runtimes from, and those that it waits \
         for set no maximumExecutionTimeSeconds"
    )]
    Evidence,
    #[error("it is too far back in the line")]
    TooFarBack,
    #[error("none has been worked out for it yet")]
    NotYet,
    #[error("no workload near its place in the line is like it")]
    Unlike,
}

impl From<Missing> for NoForecast {
    fn from(missing: Missing) -> Self {
        match missing {
            Missing::BlockedForGood => Self::BlockedForGood,
            Missing::Evidence => Self::Evidence,
            Missing::TooFarBack => Self::TooFarBack,
            Missing::NotYet => Self::NotYet,
        }
    }
}

pub(super) fn forecast(
    explainer: &Explainer,
    subject: &Subject<'_>,
    fits_no_node: bool,
) -> Result<Forecast, NoForecast> {
    waits_for_quota(subject)?;
    if fits_no_node {
        return Err(NoForecast::NoNode);
    }
    let mut victims = subject
        .admission
        .iter()
        .flat_map(|admission| &admission.victims);
    if victims
        .clone()
        .any(|victim| eviction::is_overdue(&victim.entry.workload, explainer.now))
    {
        return Err(NoForecast::StuckVictim);
    }
    let awaits_victims = victims.any(|victim| victim.entry.workload.status().evicted.is_some());
    if matches!(subject.cause, Cause::Next(_)) && !awaits_victims {
        let start = not_before(explainer, subject, i64::MIN, 0)?;
        let basis = match &subject.admission {
            Some(admission) if admission.preempts => "it can preempt now",
            _ => "its quota is free now",
        };
        return Ok(Forecast {
            median_start: start,
            p90_start: start,
            basis: basis.to_owned() + caveat(subject),
        });
    }
    let (start, basis) = match look_up(explainer, subject) {
        Err(Missing::NotYet) if subject.entry.is_preview() => {
            from_similar_workload(explainer, subject)?
        }
        found => found.map(|(start, basis)| (start, describe(basis)))?,
    };
    // It cannot start now, so it must not read as if it could.
    let median_start = not_before(explainer, subject, start.median, words::SOON)?;
    Ok(Forecast {
        median_start,
        p90_start: not_before(explainer, subject, start.p90, words::SOON)?.max(median_start),
        basis: basis + caveat(subject),
    })
}

/// What the simulation does not follow.
fn caveat(subject: &Subject<'_>) -> &'static str {
    let queue = subject
        .cluster
        .queues
        .cluster_queue(subject.cluster_queue())
        .object
        .as_ref();
    let has_checks = queue.is_some_and(|queue| {
        let mut flavors = queue.spec.flavors();
        flavors.any(|flavor| queue.spec.admission_checks(&flavor.name).next().is_some())
    });
    match subject.cause {
        Cause::Topology { .. } => {
            "; room in the topology is assumed once as much as it needs is released"
        }
        _ if has_checks => "; any admission checks come after that",
        _ => "",
    }
}

fn waits_for_quota(subject: &Subject<'_>) -> Result<(), NoForecast> {
    let retries = subject.entry.workload.status().requeue_at.is_some();
    match &subject.cause {
        Cause::BehindHead { .. } if subject.cause.is_permanent() => Err(NoForecast::BlockedForGood),
        _ if subject.cause.is_permanent() => Err(NoForecast::NeedsAction),
        _ if eviction::has_failed_a_check(&subject.entry.workload) => Err(NoForecast::FailedCheck),
        _ if subject.entry.demand.is_oversized || subject.entry.demand.has_unknown_devices => {
            Err(NoForecast::Oversized)
        }
        _ if !subject.cluster.sees_all_workloads() && subject.entry.lane().is_some() => {
            Err(NoForecast::Hidden)
        }
        Cause::Disputed(_) => Err(NoForecast::Overdue),
        Cause::Next(_) if subject.is_overdue() => Err(NoForecast::Overdue),
        Cause::Next(_)
        | Cause::Quota(_)
        | Cause::Taken
        | Cause::Preempting
        | Cause::Topology {
            denial: Some(_), ..
        }
        | Cause::Claimed { .. }
        | Cause::BehindHead { .. } => Ok(()),
        Cause::Reported(denial) if matches!(denial.kind, DenialKind::Preempting { .. }) => Ok(()),
        Cause::BackingOff | Cause::Excluded(Exclusion::AwaitsRequeue) if retries => Ok(()),
        cause if cause.reason() == Reason::WaitingForQuota => Err(NoForecast::Hidden),
        _ => Err(NoForecast::NotQuota),
    }
}

fn look_up(explainer: &Explainer, subject: &Subject<'_>) -> Result<(Start, Basis), Missing> {
    let entry = subject.entry;
    let position = subject.position.map(|at| at.in_cluster_queue);
    let previewed = match position {
        Some(position) if entry.is_preview() => simulate_preview(explainer, subject, position),
        _ => None,
    };
    let latest = || {
        explainer
            .forecasts
            .outlook(explainer.cluster_queue_of(entry)?)
    };
    let outlook = previewed.as_ref().or_else(latest).ok_or(Missing::NotYet)?;
    let start = match (position, &subject.cause) {
        // Its neighbours tell nothing of its backoff.
        (None, _) | (_, Cause::BackingOff) => {
            outlook.of_workload(entry.serial).ok_or(Missing::NotYet)?
        }
        (Some(position), _) => outlook.start(subject.cluster, entry, position),
    };
    Ok((start?, outlook.basis))
}

/// A job that nobody has submitted yet often has no equivalent workload. It takes the wait of one
/// beside it that needs as much of its main resource, and has no more flavors to choose from.
fn from_similar_workload(
    explainer: &Explainer,
    subject: &Subject<'_>,
) -> Result<(Start, String), NoForecast> {
    let (cluster, entry) = (subject.cluster, subject.entry);
    let queue = cluster.queues.cluster_queue_of(entry);
    let outlook = queue.and_then(|queue| explainer.forecasts.outlook(queue));
    let (outlook, position) = outlook.zip(subject.position).ok_or(NoForecast::NotYet)?;
    let asked = entry.demand.total.iter().filter(|(_, amount)| *amount > 0);
    let main = asked.min_by_key(|(name, _)| words::prominence(name));
    let (resource, amount) = main.ok_or(NoForecast::Unlike)?;
    let flavors = |entry: &Entry| {
        let (_, request) = cluster.request(entry)?;
        let open = request.groups().flat_map(|group| &group.flavors);
        let open = open.filter(|flavor| flavor.mismatch.is_none());
        Some(
            open.map(|flavor| flavor.name.clone())
                .collect::<BTreeSet<_>>(),
        )
    };
    let own_flavors = flavors(entry).unwrap_or_default();

    let position = position.in_cluster_queue;
    let distance = (position / 8).clamp(2, MAX_DISTANCE);
    let first = position.saturating_sub(distance);
    let line = &cluster.queues.cluster_queue(subject.cluster_queue()).line;
    let near = (first..position + distance).zip(line.entries(first));
    let alike = near.filter_map(|(at, other)| {
        let size = other
            .demand
            .total
            .get(resource)
            .filter(|size| *size >= amount)?;
        if other.workload.priority() > entry.workload.priority()
            || !flavors(other)?.is_subset(&own_flavors)
        {
            return None;
        }
        let start = outlook.start(cluster, other, at).ok()?;
        Some(((size, at.abs_diff(position)), start))
    });
    let (_, start) = alike
        .min_by_key(|candidate| candidate.0)
        .ok_or(NoForecast::Unlike)?;
    let basis = describe(outlook.basis)
        + "; the figure is that of a job next to it in the queue that is at least as large";
    Ok((start, basis))
}

fn simulate_preview(
    explainer: &Explainer,
    subject: &Subject<'_>,
    position: usize,
) -> Option<Arc<Outlook>> {
    let (entry, memo) = (subject.entry, &explainer.previews);
    let queue = entry.lane()?.cluster_queue.clone();
    let key = (queue, position, entry.workload.priority(), entry.demand.id);
    if let Some(known) = memo.get(&key) {
        return known.clone();
    }
    let outlook = explainer
        .forecasts
        .with_preview(subject.cluster, entry)
        .map(Arc::new);
    if memo.len() < MAX_PREVIEWS {
        memo.insert(key, outlook.clone());
    }
    outlook
}

/// A time, or else the first that is at least `lead` seconds away. That one moves in steps of half
/// a minute of the workload's life, so that it stays put for a while, unless the clock has stopped.
fn not_before(
    explainer: &Explainer,
    subject: &Subject<'_>,
    time: i64,
    lead: i64,
) -> Result<Timestamp, NoForecast> {
    const STEP: i64 = 30;
    let now = explainer.now;
    let earliest = now.as_second() + lead;
    let is_stopped = explainer.forecasts.made_at == Some(now);
    let time = match subject.entry.workload.meta.created {
        _ if time > earliest => time,
        Some(created) if !is_stopped => {
            earliest + STEP - (earliest - created.as_second()).rem_euclid(STEP)
        }
        _ => earliest + i64::from(now.subsec_nanosecond() > 0),
    };
    Timestamp::from_second(time).map_err(|_| NoForecast::TooFarBack)
}

fn describe(basis: Basis) -> String {
    let mut text = match basis.finished {
        None => "from free quota and time limits alone, so it may start sooner".into(),
        Some(count) if basis.is_thin => {
            format!(
                "from the runtimes of only {}",
                Count(count, "finished workload")
            )
        }
        Some(count) => format!("from the runtimes of {count} or more finished workloads"),
    };
    let clauses = [
        (
            basis.has_cohort && basis.finished.is_some(),
            " in its cohort",
        ),
        (basis.has_arrivals, " and the rate of recent arrivals"),
        (!basis.has_arrivals, ", barring new arrivals"),
        (
            basis.ignores_preemption,
            "; preemption is left out, as there is too much to follow",
        ),
        (basis.is_thin, "; with so few, the range is widened"),
        (
            basis.is_extrapolated,
            "; waits far back in the queue are extrapolated",
        ),
    ];
    for (_, clause) in clauses.iter().filter(|(applies, _)| *applies) {
        text.push_str(clause);
    }
    text
}
