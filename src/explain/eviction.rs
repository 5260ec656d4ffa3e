//! What is said of evictions.

use jiff::{SignedDuration, Timestamp};

use super::words::{self, Count};
use crate::model::{Check, Workload};

/// Far more than the 30 seconds that pods get by default to stop in.
const STOPPING_TIME: SignedDuration = SignedDuration::from_mins(5);

/// Whether it was evicted long ago, and still holds its quota.
pub(super) fn is_overdue(workload: &Workload, now: Timestamp) -> bool {
    let evicted_at = workload
        .status()
        .evicted
        .as_ref()
        .and_then(|evicted| evicted.at);
    workload.held_quota().is_some()
        && evicted_at.is_some_and(|at| now.duration_since(at) > STOPPING_TIME)
}

/// Whether an admission check has sent it back, now or before its present attempt.
pub(super) fn has_failed_a_check(workload: &Workload) -> bool {
    let status = workload.status();
    let evicted = status.evicted.as_ref();
    evicted.is_some_and(|evicted| evicted.reason.ends_with("AdmissionCheck"))
        || status.open_checks.iter().any(Check::is_failed)
}

/// `preempted 10m ago, since …`. Absent unless that is the last that happened to it.
pub(super) fn phrase(workload: &Workload, now: Timestamp) -> Option<String> {
    let status = workload.status();
    let (evicted, evictions) = (status.evicted.as_ref()?, status.evictions.as_ref()?);
    let ago =
        words::elapsed(evicted.at, now).map_or("just now".into(), |time| format!("{time} ago"));
    let times = match evictions.count {
        1 => String::new(),
        count => format!(" ({} in all)", Count(count, "eviction")),
    };
    if evicted.reason == "Preempted" {
        let why = match status
            .preempted
            .as_ref()
            .map_or("", |preempted| preempted.reason.as_str())
        {
            "InClusterQueue" => ", for a workload of its own queue",
            "InCohortReclamation" => ", when another queue reclaimed its quota",
            "InCohortReclaimWhileBorrowing" => ", for a borrower of higher priority",
            "InCohortFairSharing" => ", to even out the cohort's shares",
            _ => "",
        };
        return Some(format!("preempted {ago}{times}{why}"));
    }
    let is_deactivation = status.deactivated && evicted.reason.starts_with("Deactivated");
    let verb = if is_deactivation {
        "deactivated"
    } else {
        "evicted"
    };
    Some(match evictions.last_message.as_str() {
        "" => format!("{verb} {ago}{times}, with reason {}", evicted.reason),
        message => format!(
            "{verb} {ago}{times}, with reason {}: {message}",
            evicted.reason
        ),
    })
}
