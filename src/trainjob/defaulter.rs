//! The defaulter, which records when each runtime patch last changed.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::TrainJob;

/// One operation of a JSON patch, on the `time` of a runtime patch.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum TimeEdit {
    Add { path: String, value: Timestamp },
    Replace { path: String, value: Timestamp },
    Remove { path: String },
}

/// The JSON patch that gives each of `job`'s runtime patches its time. `old` is absent on create.
///
/// A manager's first patch keeps the time that it came with. After that the time is ours: it moves
/// to `now` when the patch changes, and otherwise stays as it was, even if it was absent.
pub fn stamp_times(job: &TrainJob, old: Option<&TrainJob>, now: Timestamp) -> Vec<TimeEdit> {
    let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
    let old_patches = old.into_iter().flat_map(|old| &old.spec.runtime_patches);
    let by_manager: HashMap<_, _> = old_patches.map(|old| (&old.manager, old)).collect();

    let patches = job.spec.runtime_patches.iter().enumerate();
    patches
        .filter_map(|(index, patch)| {
            let time = match by_manager.get(&patch.manager) {
                None => patch.time.or(Some(now)),
                Some(old) if old.content == patch.content => old.time,
                Some(_) => Some(now),
            };
            (time != patch.time).then(|| TimeEdit::new(index, patch.time, time))
        })
        .collect()
}

impl TimeEdit {
    fn new(index: usize, from: Option<Timestamp>, to: Option<Timestamp>) -> Self {
        let path = format!("/spec/runtimePatches/{index}/time");
        match (from, to) {
            (None, Some(value)) => Self::Add { path, value },
            (Some(_), Some(value)) => Self::Replace { path, value },
            (_, None) => Self::Remove { path },
        }
    }
}
