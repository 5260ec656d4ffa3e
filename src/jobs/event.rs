//! The warning Events about a job.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::Timestamp;

use super::Job;
use crate::model::Manifest;

/// An Event of type `Warning`.
#[derive(Clone, Debug)]
pub struct Warning {
    pub reason: String,
    pub message: String,
    /// When it last happened.
    pub at: Option<Timestamp>,
}

impl Warning {
    /// The latest of each reason among some Events, of either API group, newest first.
    pub fn about(job: &Job, events: &[Manifest]) -> Vec<Self> {
        let warnings = events.iter().filter_map(|event| Self::of(job, event));
        warnings
            .sorted_by_key(|warning| Reverse(warning.at))
            .unique_by(|warning| warning.reason.clone())
            .collect()
    }

    fn of(job: &Job, manifest: &Manifest) -> Option<Self> {
        let event = manifest.to_value();
        let object = event.get("involvedObject").or(event.get("regarding"))?;
        // An earlier job of the same name leaves its Events behind.
        let is_about_it = object["kind"] == *job.kind_name
            && object["name"] == *job.meta.name
            && object["uid"]
                .as_str()
                .is_none_or(|uid| *uid == *job.meta.uid);
        if !is_about_it || event["type"] != "Warning" {
            return None;
        }
        let times = [
            &event["series"]["lastObservedTime"],
            &event["lastTimestamp"],
            &event["eventTime"],
        ];
        let times = times.iter().filter_map(|time| time.as_str()?.parse().ok());
        let message = event.get("message").or(event.get("note"))?;
        Some(Self {
            reason: event["reason"].as_str().unwrap_or_default().into(),
            message: message.as_str()?.into(),
            at: times.chain(manifest.meta.created).max(),
        })
    }
}
