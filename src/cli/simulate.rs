//! `queuelens simulate`

use std::{fmt::Display, path::PathBuf, process::ExitCode};

use anstyle::Style;
use anyhow::bail;
use itertools::Itertools;
use jiff::SignedDuration;

use super::{
    Connection, Failure,
    output::{self, BOLD, GREEN, JsonOption, Page, RED, YELLOW, headed, paint},
};
use crate::{
    app::{
        manifests::Manifests,
        simulate::{Reference, SimulationReport},
    },
    explain::{
        report::{Affected, QueueChange, QueueState, QuotaUsage},
        words::{self, Count},
    },
    store::ApplyAction,
};

/// How many rows of a table are printed.
const MAX_ROWS: usize = 25;

#[derive(clap::Args)]
pub struct Args {
    /// Changed or new objects: a YAML or JSON file, a folder of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Fail if a running job would be stopped, or a job could never start or not be queued
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: JsonOption,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let manifests = Manifests::read(&args.files, connection).await?;
    manifests
        .warnings
        .iter()
        .for_each(|text| output::warning(text));
    manifests.errors.iter().for_each(|text| output::error(text));
    let is_sound = manifests.errors.is_empty();
    if is_sound && manifests.jobs.is_empty() && manifests.objects.is_empty() {
        bail!(Failure::NotFound("found no queue or job to apply".into()));
    }
    let report = SimulationReport::new(connection, manifests).await?;
    output::print(
        &args
            .output
            .encode(&report)?
            .unwrap_or_else(|| render(&report)),
    )?;

    let is_harmless = report.difference.preempted.is_empty()
        && report.difference.stranded.is_empty()
        && report.unqueued.is_empty();
    if is_sound && (is_harmless || !args.strict) {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}

fn render(report: &SimulationReport) -> String {
    let difference = &report.difference;
    let summary = format!(
        "Plan: {} to start, {} to be preempted, {} stranded",
        difference.admitted.len(),
        difference.preempted.len(),
        difference.stranded.len()
    );
    let mut page = Page::new(paint(BOLD, &summary));
    let objects = report
        .objects
        .iter()
        .filter(|applied| applied.action != ApplyAction::Keep);
    let rows =
        objects.map(|applied| vec![format!("{:?}", applied.action), name_of(&applied.object)]);
    section(
        &mut page,
        "Changes",
        Style::new(),
        &["ACTION", "OBJECT"],
        rows,
    );

    let mut workloads = |title, style, more: &[&str], rows: Vec<(&Affected, Vec<String>)>| {
        let header = [&["WORKLOAD", "CLUSTERQUEUE", "SIZE"], more].concat();
        let rows = rows.into_iter().map(|(workload, more)| {
            let own = [
                format!("{}/{}", workload.namespace, workload.name),
                workload.cluster_queue_name.as_deref().unwrap_or("").into(),
                workload.size.clone().unwrap_or_default(),
            ];
            own.into_iter().chain(more).collect()
        });
        section(&mut page, title, style, &header, rows);
    };
    let admitted = difference.admitted.iter().map(|admitted| {
        let mut flavors = admitted.flavors.iter().join(",");
        if let Some(counts) = &admitted.pod_counts {
            flavors += &format!(", with only {}", Count(counts.iter().sum::<u32>(), "pod"));
        }
        (&admitted.workload, vec![flavors])
    });
    workloads("Would start", GREEN, &["FLAVOR"], admitted.collect());
    let preempted = difference.preempted.iter().map(|victim| {
        let then = if victim.restarts { "restarts" } else { "waits" };
        let by = victim.by.clone().unwrap_or_default();
        (
            &victim.workload,
            vec![victim.reason.clone(), by, then.into()],
        )
    });
    let header = ["REASON", "FOR", "THEN"];
    workloads("Would be preempted", RED, &header, preempted.collect());
    let stranded = difference.stranded.iter().map(|stranded| {
        let message = stranded.message.clone().unwrap_or_default();
        (
            &stranded.workload,
            vec![stranded.reason.to_string(), message],
        )
    });
    let header = ["REASON", "MESSAGE"];
    workloads("Could never start", RED, &header, stranded.collect());
    for (title, style, list) in [
        ("Would no longer start at once", YELLOW, &difference.delayed),
        ("No longer stranded, and waiting", GREEN, &difference.freed),
    ] {
        let rows = list.iter().map(|workload| (workload, Vec::new()));
        workloads(title, style, &[], rows.collect());
    }
    let rows = report.unqueued.iter();
    let rows = rows.map(|unqueued| vec![name_of(&unqueued.job), unqueued.message.clone()]);
    section(&mut page, "Would not be queued", RED, &["JOB", "WHY"], rows);

    let changed = difference.queues.iter();
    let changed = changed.filter(|queue| queue.before.as_ref() != Some(&queue.after));
    let header = [
        "CLUSTERQUEUE",
        "RUNNING",
        "PENDING",
        "MEDIAN WAIT",
        "USED/NOMINAL",
    ];
    page.table("Queues that change", &header, changed.flat_map(queue_rows));
    let mut notes = difference.notes.clone();
    let kept = report
        .objects
        .iter()
        .filter(|applied| applied.action == ApplyAction::Keep);
    if let count @ 1.. = kept.count() {
        notes.push(format!("left as they are: {}", Count(count, "object")));
    }
    page.notes(&notes);
    page.into()
}

/// A table under its title and count, with its first column in a style.
fn section(
    page: &mut Page,
    title: &str,
    style: Style,
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) {
    let mut rows = headed(header, rows);
    let count = rows.len().saturating_sub(1);
    let mut title = format!("{title} ({count})");
    if count > MAX_ROWS {
        rows.truncate(1 + MAX_ROWS);
        title += &format!(": the first {MAX_ROWS}; -o json has all");
    }
    page.styled_table(&title, &rows, |column, _| {
        if column == header[0] {
            style
        } else {
            Style::new()
        }
    });
}

fn name_of(object: &Reference) -> String {
    match object.namespace.as_str() {
        "" => format!("{} {}", object.kind, object.name),
        namespace => format!("{} {namespace}/{}", object.kind, object.name),
    }
}

/// One row for each flavor: its main resource and any whose quota changes.
fn queue_rows(queue: &QueueChange) -> Vec<Vec<String>> {
    let (before, after) = (queue.before.as_ref(), &queue.after);
    let cell = |of: fn(&QueueState) -> String| arrow(before.map(of), Some(of(after)));
    let mut first = Some(vec![
        queue.name.to_string(),
        cell(|state| state.reserving_workloads.to_string()),
        cell(|state| state.pending_workloads.to_string()),
        cell(wait),
    ]);
    let all = || {
        after
            .usage
            .iter()
            .chain(before.into_iter().flat_map(|state| &state.usage))
    };
    let main = all()
        .map(|usage| &usage.resource)
        .min_by_key(|resource| words::prominence(resource));
    let mut rows = Vec::new();
    for (flavor, resource) in all().map(|usage| (&usage.flavor, &usage.resource)).unique() {
        let [old, new] = [before, Some(after)].map(|state| {
            let mut usage = state?.usage.iter();
            usage.find(|usage| usage.flavor == *flavor && usage.resource == *resource)
        });
        let is_resized = old
            .zip(new)
            .is_some_and(|(old, new)| old.nominal != new.nominal);
        if Some(resource) == main || is_resized {
            let figures = |usage: &QuotaUsage| format!("{}/{}", usage.reserved, usage.nominal);
            let figures = arrow(old.map(figures), new.map(figures));
            let mut row = first.take().unwrap_or_else(|| vec![String::new(); 4]);
            row.push(format!("{flavor} {resource}: {figures}"));
            rows.push(row);
        }
    }
    rows.extend(first);
    rows
}

fn wait(queue: &QueueState) -> String {
    match queue.median_wait_seconds {
        Some(0) => "none".into(),
        Some(seconds) => format!("~{}", words::span(SignedDuration::from_secs(seconds))),
        None if queue.pending_workloads == 0 => "none".into(),
        None => "unknown".into(),
    }
}

fn arrow<T: Display + PartialEq>(before: Option<T>, after: Option<T>) -> String {
    let text = |value: &Option<T>| value.as_ref().map_or("-".into(), T::to_string);
    if before == after {
        text(&after)
    } else {
        format!("{} → {}", text(&before), text(&after))
    }
}
