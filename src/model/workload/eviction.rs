//! How often a workload has been evicted, and why it last was.

use jiff::Timestamp;
use serde::Deserialize;

use super::denial::clip;
use crate::model::{Conditions, Name};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Evictions {
    pub count: u32,
    /// Kueue overwrites the time, and the reason, when it next reserves quota.
    pub last_time: Option<Timestamp>,
    pub last_reason: Option<Name>,
    pub last_message: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SchedulingStats {
    evictions: Vec<Tally>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tally {
    reason: Name,
    count: u32,
}

impl Evictions {
    /// Absent if it has never been evicted.
    pub(super) fn new(
        conditions: &Conditions<'_>,
        stats: &SchedulingStats,
        retries: u32,
    ) -> Option<Box<Self>> {
        let counts = stats.evictions.iter().map(|eviction| eviction.count);
        let count = counts.fold(0, u32::saturating_add);
        let condition = conditions.get("Evicted");
        if count == 0 && condition.is_none() {
            return None;
        }
        let message = condition.map_or("", |evicted| {
            evicted.message.trim_start_matches("Previously: ")
        });
        let current = conditions.when_true("Evicted");
        let last_reason = match (current, stats.evictions.as_slice()) {
            (Some(condition), _) => Some(Name::new(&condition.reason)),
            (None, [only]) => Some(only.reason.clone()),
            _ if message.starts_with("Preempted") => Some(Name::new("Preempted")),
            _ => None,
        };
        Some(Box::new(Self {
            // Older versions count only the evictions that start a backoff.
            count: count.max(retries).max(1),
            last_time: current.and_then(|evicted| evicted.last_transition_time),
            last_reason,
            last_message: Name::new(clip(message)),
        }))
    }
}
