//! One waiting workload, told in full.

use anstyle::Style;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{evicted, started::amounts};
use crate::{
    api::lens::PendingWorkload,
    cli::output::{GREEN, Page, RED, YELLOW, headed, plain},
    explain::{
        report::{
            Backlog, Holder, PendingWorkloadStatus, Prediction, PredictionOutcome, Reason,
            ReasonSource, ResourceFit,
        },
        words::{self, Count},
    },
    model::Amount,
};

pub struct PendingPage<'a> {
    pub status: &'a PendingWorkloadStatus,
    pub created: Option<Timestamp>,
    pub context: QueueContext,
    /// How many holders to name.
    pub shown: usize,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct QueueContext {
    /// The workloads just ahead: in the ClusterQueue if `sees_all`, else in the LocalQueue.
    pub ahead: Vec<PendingWorkload>,
    pub sees_all: bool,
    /// Its ClusterQueue's, or empty without the right to read that.
    pub backlog: Backlog,
}

impl PendingPage<'_> {
    pub fn write(&self, page: &mut Page) {
        page.facts(self.facts());
        self.write_sections(page);
    }

    pub fn write_sections(&self, page: &mut Page) {
        let (status, context) = (self.status, &self.context);
        page.bullets("In its way", &status.details, Style::new());
        let quota_style = |column: &str, cell: &str| match (column, cell) {
            ("FITS", "now") => GREEN,
            ("FITS", _) if cell.starts_with("no") || cell == "never" => RED,
            ("FITS", _) => YELLOW,
            _ => plain(column, cell),
        };
        page.styled_table(
            "Quota in each flavor (kind of machine)",
            &self.quota(),
            quota_style,
        );
        if let Some(nodes) = &status.nodes {
            page.styled_table("Nodes", &nodes.table(), plain);
        }
        page.styled_table("Preempts (stops, to make room)", &self.victims(), plain);
        let title = if context.sees_all {
            "Just ahead"
        } else {
            "Just ahead in its LocalQueue"
        };
        page.styled_table(title, &self.just_ahead(), plain);
        let holders = Count(context.backlog.reserving_workloads, "workload");
        let title = format!("Holding the quota ({holders})");
        page.styled_table(&title, &self.largest_holders(), plain);
        page.bullets("What would help", &status.advice, Style::new());
    }

    fn facts(&self) -> Vec<(&'static str, Option<String>)> {
        let status = self.status;
        let is_only_a_job = matches!(status.reason, Reason::NoWorkload | Reason::Unknown)
            && status.cluster_queue_name.is_none()
            && status.requests.0.is_empty();
        if is_only_a_job {
            let (queue, created) = (&status.local_queue_name, self.created);
            return vec![
                (
                    "Queue",
                    (!queue.is_empty()).then(|| format!("it names LocalQueue {queue}")),
                ),
                (
                    "Created",
                    created.map(|_| format!("{} ago", words::age(created, self.now))),
                ),
            ];
        }
        let ahead = status
            .position_in_cluster_queue
            .filter(|count| *count > 0)
            .zip(status.ahead.as_ref())
            .map(|(count, requests)| match amounts(requests) {
                Some(amounts) => format!("{} asking for {amounts}", Count(count, "workload")),
                None => Count(count, "workload").to_string(),
            });
        let is_disputed = status.reason_source == ReasonSource::Reported
            && status.reason != Reason::WaitingForPreemptedWorkloads;
        vec![
            ("Position", Some(self.position())),
            ("Ahead", ahead),
            ("Asks for", amounts(&status.requests)),
            ("Priority", Some(status.priority.to_string())),
            ("Waited", self.waited()),
            (
                "Evicted",
                status
                    .evictions
                    .as_ref()
                    .map(|evictions| evicted(evictions, &status.message, self.now)),
            ),
            (
                "Kueue",
                status
                    .prediction
                    .as_ref()
                    .map(|prediction| predicted(prediction, is_disputed)),
            ),
            ("Starts", self.start()),
            (
                "Nodes",
                status.nodes.as_ref().map(|nodes| nodes.message.clone()),
            ),
        ]
    }

    fn position(&self) -> String {
        let status = self.status;
        let place = |position: Option<usize>, total: Option<usize>, kind, name: &str| {
            let total = total
                .map(|total| format!(" of {total}"))
                .unwrap_or_default();
            let place = words::ordinal(position?);
            Some(format!("{place}{total} in {kind} {name}"))
        };
        let places = [
            place(
                status.position_in_cluster_queue,
                status.pending_in_cluster_queue,
                "ClusterQueue",
                status.cluster_queue_name.as_deref().unwrap_or_default(),
            ),
            place(
                status.position_in_local_queue,
                status.pending_in_local_queue,
                "LocalQueue",
                &status.local_queue_name,
            ),
        ];
        // Only Kueue's word is known of it, and not its queue.
        let is_unplaced = status.cluster_queue_name.is_none()
            && (status.reason_source == ReasonSource::Reported || status.reason == Reason::Unknown);
        match places.into_iter().flatten().join(", ") {
            places if !places.is_empty() => places,
            _ if is_unplaced => "unknown".into(),
            _ => "none: it is not queued".into(),
        }
    }

    fn waited(&self) -> Option<String> {
        let status = self.status;
        // Nothing records for how long its pods may have run since it was admitted.
        if matches!(
            status.reason,
            Reason::WaitingForNodes | Reason::WaitingForPods
        ) {
            return None;
        }
        let age = self.now.duration_since(self.created?);
        let ran = status
            .ran_seconds
            .map(|seconds| SignedDuration::from_secs(seconds.into()));
        match (ran, &status.evictions) {
            (None, None) => Some(words::span(age)),
            (Some(ran), _) => Some(format!(
                "{}, besides {} of running",
                words::span(age - ran),
                words::span(ran)
            )),
            (None, Some(evictions)) => {
                let since = self.now.duration_since(evictions.last_time?);
                Some(format!("{} since it was last evicted", words::span(since)))
            }
        }
    }

    fn start(&self) -> Option<String> {
        let status = self.status;
        if let Some(forecast) = &status.forecast {
            let [median, p90] =
                [forecast.median_start, forecast.p90_start].map(|at| words::wait(at, self.now));
            let when = match (median.as_str(), p90.as_str()) {
                ("now", "now") => "now".into(),
                ("now", _) => format!("likely now, and 9 times in 10 within {p90}"),
                _ => format!("in {median}, and 9 times in 10 within {p90}"),
            };
            return Some(format!("{when}; {}", forecast.basis));
        }
        if status.needs_action {
            return Some("never, unless someone acts".into());
        }
        status
            .no_forecast
            .as_ref()
            .map(|why| format!("unknown: {why}"))
    }

    fn quota(&self) -> Vec<Vec<String>> {
        let flavors = &self.status.flavors;
        let rows = flavors.iter().flat_map(|flavor| {
            flavor
                .resources
                .iter()
                .enumerate()
                .map(move |(index, resource)| {
                    let once = |text: String| if index == 0 { text } else { String::new() };
                    let amount = |amount| Amount(&resource.name, amount).to_string();
                    vec![
                        once(flavor.pod_sets.iter().join(",")),
                        once(flavor.name.to_string()),
                        resource.name.to_string(),
                        amount(resource.requested),
                        amount(resource.available),
                        amount(resource.ceiling),
                        flavor
                            .ineligible
                            .as_ref()
                            .map_or_else(|| fits(resource), |why| once(format!("no: it {why}"))),
                    ]
                })
        });
        headed(
            &[
                "POD SET",
                "FLAVOR",
                "RESOURCE",
                "NEEDS",
                "FREE",
                "MOST EVER",
                "FITS",
            ],
            rows,
        )
    }

    fn victims(&self) -> Vec<Vec<String>> {
        let victims = self
            .status
            .prediction
            .iter()
            .flat_map(|prediction| &prediction.victims);
        let rows = victims.map(|victim| {
            vec![
                format!("{}/{}", victim.namespace, victim.name),
                victim.reason.clone(),
            ]
        });
        headed(&["WORKLOAD", "REASON"], rows)
    }

    fn just_ahead(&self) -> Vec<Vec<String>> {
        let rows = self.context.ahead.iter().map(
            |PendingWorkload {
                 metadata, status, ..
             }| {
                let position = status
                    .position_in_cluster_queue
                    .or(status.position_in_local_queue);
                vec![
                    position.map(words::ordinal).unwrap_or_default(),
                    format!("{}/{}", metadata.namespace, metadata.name),
                    status.priority.to_string(),
                    words::headline(&status.requests.0).unwrap_or_default(),
                    status.reason.to_string(),
                ]
            },
        );
        headed(
            &["POSITION", "WORKLOAD", "PRIORITY", "SIZE", "REASON"],
            rows,
        )
    }

    fn largest_holders(&self) -> Vec<Vec<String>> {
        let requests = self.status.requests.0.iter();
        let main = requests
            .min_by_key(|(name, _)| words::prominence(name))
            .map(|(name, _)| name);
        let size =
            |holder: &&Holder| std::cmp::Reverse(main.and_then(|name| holder.requests.0.get(name)));
        let rows = self
            .context
            .backlog
            .holders
            .iter()
            .sorted_by_key(size)
            .take(self.shown)
            .map(|holder| {
                vec![
                    format!("{}/{}", holder.namespace, holder.name),
                    holder.flavors.iter().join(","),
                    words::headline(&holder.requests.0).unwrap_or_default(),
                    words::age(holder.since, self.now),
                ]
            });
        headed(&["LARGEST", "FLAVOR", "SIZE", "HELD FOR"], rows)
    }
}

/// Where Kueue has said otherwise, the prediction is only what its rules call for.
fn predicted(prediction: &Prediction, is_disputed: bool) -> String {
    let will = if is_disputed {
        "by its rules should"
    } else {
        "will"
    };
    let flavors = match prediction.flavors.as_slice() {
        [] => String::new(),
        flavors => format!(" in flavor {}", flavors.iter().format(" and ")),
    };
    let victims = Count(prediction.victim_count, "workload");
    match (
        prediction.outcome,
        prediction
            .victim_count
            .saturating_sub(prediction.victims.len()),
    ) {
        (PredictionOutcome::Wait, _) => {
            "will not admit it until something finishes or changes".into()
        }
        (PredictionOutcome::Admit, _) => format!("{will} admit it{flavors}"),
        (PredictionOutcome::Preempt, 0) => {
            format!("{will} admit it{flavors} after preempting {victims}")
        }
        (PredictionOutcome::Preempt, hidden) => {
            format!(
                "{will} admit it{flavors} after preempting {victims}, {hidden} of other namespaces"
            )
        }
    }
}

fn fits(resource: &ResourceFit) -> String {
    match resource.requested {
        asked if asked <= resource.available => "now".into(),
        asked if asked > resource.ceiling => "never".into(),
        asked => format!(
            "{} short",
            Amount(&resource.name, asked - resource.available)
        ),
    }
}
