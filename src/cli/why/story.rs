//! One waiting workload, told in full.

use std::fmt;

use itertools::Itertools;
use jiff::Timestamp;

use crate::{
    api::lens::PendingWorkload,
    cli::output::{BOLD, DIM, GREEN, RED, YELLOW, clean, paint, plain, reason_style, table},
    explain::{
        report::{Backlog, Holder, Prediction, PredictionOutcome, ResourceFit},
        words::{self, Count},
    },
    model::Amount,
};

const INDENT: &str = "  ";

pub struct Story {
    pub workload: PendingWorkload,
    /// The workloads just ahead: in the ClusterQueue if `sees_all`, else in the LocalQueue.
    pub ahead: Vec<PendingWorkload>,
    pub sees_all: bool,
    /// Its ClusterQueue's, or empty without the right to read that.
    pub backlog: Backlog,
    /// How many holders to name.
    pub shown: usize,
}

pub fn started(holder: &Holder) -> String {
    let since = holder
        .since
        .map(|since| format!(" since {since}"))
        .unwrap_or_default();
    let name = paint(BOLD, &format!("{}/{}", holder.namespace, holder.name));
    let holds = format!(
        "{} in flavor {}",
        holder.requests.0,
        holder.flavors.iter().format(" and ")
    );
    format!(
        "{name} {}: it holds {}{since}.\n",
        paint(GREEN, "has started"),
        clean(&holds)
    )
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let PendingWorkload {
            metadata, status, ..
        } = &self.workload;
        let owner = status
            .owner
            .as_ref()
            .map(|owner| format!(" ({owner})"))
            .unwrap_or_default();
        let name = paint(BOLD, &format!("{}/{}", metadata.namespace, metadata.name));
        let reason = status.reason.to_string();
        writeln!(
            f,
            "{name}{}: {}",
            clean(&owner),
            paint(reason_style(&reason).bold(), &reason)
        )?;
        writeln!(f, "{INDENT}{}\n", clean(&status.message))?;
        for (label, value) in self.facts() {
            writeln!(f, "{BOLD}{label:<10}{BOLD:#}{}", clean(&value))?;
        }

        let quota_style = |column: &str, cell: &str| match (column, cell) {
            ("FITS", "now") => GREEN,
            ("FITS", _) if cell.starts_with("no") || cell == "never" => RED,
            ("FITS", _) => YELLOW,
            _ => plain(column, cell),
        };
        section(f, "Quota", &table(&self.quota(), INDENT, quota_style))?;
        if let Some(nodes) = &status.nodes {
            section(f, "Nodes", &table(&nodes.table(), INDENT, plain))?;
        }
        section(f, "Preempts", &table(&self.victims(), INDENT, plain))?;
        let title = if self.sees_all {
            "Just ahead"
        } else {
            "Just ahead in its LocalQueue"
        };
        section(f, title, &table(&self.just_ahead(), INDENT, plain))?;
        let title = format!(
            "Holding the quota ({})",
            Count(self.backlog.reserving_workloads, "workload")
        );
        section(f, &title, &table(&self.largest_holders(), INDENT, plain))?;

        let bullets = |lines: &[String], style| -> String {
            lines
                .iter()
                .map(|line| format!("{INDENT}- {}\n", paint(style, line)))
                .collect()
        };
        section(
            f,
            "What would help",
            &bullets(&status.advice, anstyle::Style::new()),
        )?;
        section(f, "Notes", &bullets(&status.notes, DIM))
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, body: &str) -> fmt::Result {
    if body.is_empty() {
        Ok(())
    } else {
        write!(f, "\n{}\n{body}", paint(BOLD, title))
    }
}

/// Rows under a header, or nothing if there are none.
fn headed(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    let mut rows = rows.peekable();
    let header = rows
        .peek()
        .map(|_| header.iter().map(|name| (*name).to_owned()).collect());
    header.into_iter().chain(rows).collect()
}

impl Story {
    fn now(&self) -> Timestamp {
        self.workload.observed_at.unwrap_or_else(Timestamp::now)
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let PendingWorkload {
            metadata, status, ..
        } = &self.workload;
        let place = |position: Option<usize>, total: Option<usize>, kind, name: &str| {
            Some(format!("{} of {} in {kind} {name}", position?, total?))
        };
        let queue = status.cluster_queue_name.as_deref().unwrap_or_default();
        let places = [
            place(
                status.position_in_cluster_queue,
                status.pending_in_cluster_queue,
                "ClusterQueue",
                queue,
            ),
            place(
                status.position_in_local_queue,
                status.pending_in_local_queue,
                "LocalQueue",
                &status.local_queue_name,
            ),
        ];
        let position = match places.into_iter().flatten().join(", ") {
            places if places.is_empty() => "none: it is not queued".into(),
            places => format!("{places} (counted from 0)"),
        };
        let ahead = status
            .position_in_cluster_queue
            .filter(|count| *count > 0)
            .zip(status.ahead.as_ref());
        let start = status.forecast.as_ref().map(|forecast| {
            let [median, p90] =
                [forecast.median_start, forecast.p90_start].map(|at| words::wait(at, self.now()));
            format!("{median}, and 9 times in 10 by {p90}; {}", forecast.basis)
        });
        let no_start = || {
            status
                .no_forecast
                .as_ref()
                .map(|why| format!("unknown: {why}"))
        };
        let facts = [
            ("Position", Some(position)),
            (
                "Ahead",
                ahead
                    .map(|(count, it)| format!("{} asking for {}", Count(count, "workload"), it.0)),
            ),
            (
                "Asks for",
                (!status.requests.0.is_empty()).then(|| status.requests.0.to_string()),
            ),
            ("Priority", Some(status.priority.to_string())),
            (
                "Waited",
                metadata
                    .creation_timestamp
                    .map(|since| words::age(Some(since), self.now())),
            ),
            ("Kueue", status.prediction.as_ref().map(predicted)),
            ("Starts", start.or_else(no_start)),
            (
                "Nodes",
                status.nodes.as_ref().map(|nodes| nodes.message.clone()),
            ),
        ];
        facts
            .into_iter()
            .filter_map(|(label, value)| Some((label, value?)))
            .collect()
    }

    fn quota(&self) -> Vec<Vec<String>> {
        let flavors = &self.workload.status.flavors;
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
                "POD SET", "FLAVOR", "RESOURCE", "ASKED", "FREE", "CEILING", "FITS",
            ],
            rows,
        )
    }

    fn victims(&self) -> Vec<Vec<String>> {
        let victims = self
            .workload
            .status
            .prediction
            .iter()
            .flat_map(|it| &it.victims);
        let rows =
            victims.map(|it| vec![format!("{}/{}", it.namespace, it.name), it.reason.clone()]);
        headed(&["WORKLOAD", "REASON"], rows)
    }

    fn just_ahead(&self) -> Vec<Vec<String>> {
        let rows = self.ahead.iter().map(
            |PendingWorkload {
                 metadata, status, ..
             }| {
                let position = status
                    .position_in_cluster_queue
                    .or(status.position_in_local_queue);
                vec![
                    position.unwrap_or_default().to_string(),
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
        let requests = self.workload.status.requests.0.iter();
        let main = requests
            .min_by_key(|(name, _)| words::prominence(name))
            .map(|(name, _)| name);
        let size =
            |holder: &&Holder| std::cmp::Reverse(main.and_then(|name| holder.requests.0.get(name)));
        let rows = self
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
                    words::age(holder.since, self.now()),
                ]
            });
        headed(&["LARGEST", "FLAVOR", "SIZE", "HELD FOR"], rows)
    }
}

fn predicted(prediction: &Prediction) -> String {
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
        (PredictionOutcome::Admit, _) => format!("will admit it{flavors}"),
        (PredictionOutcome::Preempt, 0) => {
            format!("will admit it{flavors} after preempting {victims}")
        }
        (PredictionOutcome::Preempt, hidden) => {
            format!(
                "will admit it{flavors} after preempting {victims}, {hidden} of other namespaces"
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
