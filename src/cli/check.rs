//! `queuelens check`

use std::{path::PathBuf, process::ExitCode};

use anyhow::bail;

use super::{
    Connection, Failure, help,
    output::{self, BOLD, GREEN, JsonOption, Page, RED, YELLOW, clean, paint},
    why::{PendingPage, QueueContext},
};
use crate::{
    app::{
        checker::{CheckReport, Checker},
        manifests::Manifests,
        submit::leaders,
    },
    explain::report::{Alternative, Reason},
    source::documents,
    trainjob::Registry,
};

#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, a folder of them, or - for standard input
    file: PathBuf,
    /// Also fail if a job gets a warning, or would wait for ever
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: JsonOption,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let manifests = Manifests::read(std::slice::from_ref(&args.file), connection).await?;
    manifests
        .warnings
        .iter()
        .for_each(|text| output::warning(text));
    manifests.errors.iter().for_each(|text| output::error(text));
    for object in &manifests.objects {
        if !Registry::KINDS.contains(&object.kind()) {
            let (kind, key) = (object.kind().name(), object.meta().key());
            output::warning(&format!(
                "{kind} {key} is left out: only simulate applies it"
            ));
        }
    }
    if manifests.jobs.is_empty() {
        let file = documents::name(&args.file);
        bail!(Failure::NotFound(format!("found no job in {file}")));
    }
    let mut checker = Checker::new(connection, &manifests, output::warning).await?;
    let mut reports = Vec::new();
    for job in leaders(&manifests.jobs) {
        reports.push(checker.check(job).await?);
    }

    let text = || {
        let mut pages = Vec::from_iter(reports.iter().map(render));
        if reports.iter().any(|report| report.status.is_some()) {
            pages.push(help::glossary_hint());
        }
        pages.join("\n")
    };
    output::print(&args.output.encode(&reports)?.unwrap_or_else(text))?;
    let passes = |report: &CheckReport| {
        report.allowed && !(args.strict && (report.stuck || !report.warnings.is_empty()))
    };
    if manifests.errors.is_empty() && reports.iter().all(passes) {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}

fn render(report: &CheckReport) -> String {
    let mut page = Page::new(headline(report));
    if let Some(status) = &report.status {
        let pending = PendingPage {
            status,
            created: None,
            context: QueueContext::default(),
            shown: 0,
            now: report.now,
        };
        // A TrainJob's own lines have given its position and its start.
        if report.kind == "TrainJob" {
            pending.write_sections(&mut page);
        } else {
            pending.write(&mut page);
        }
        let header = ["CHANGE", "SIZE", "OUTCOME"];
        page.table("Alternatives", &header, report.alternatives.iter().map(row));
        page.notes(&status.notes);
    }
    page.into()
}

fn headline(report: &CheckReport) -> String {
    let is_next = |reason| reason == Reason::PendingEvaluation;
    let style = match &report.status {
        _ if !report.allowed || report.stuck => RED,
        Some(status) if is_next(status.reason) => GREEN,
        _ => YELLOW,
    };
    // Only a TrainJob's admission is judged in full.
    let verdict = match (report.kind.as_str(), report.allowed) {
        ("TrainJob", false) => "denied",
        ("TrainJob", true) if report.stuck => "allowed, but would not start",
        ("TrainJob", true) => "allowed",
        (_, false) => "invalid",
        (_, true) => report.summary.as_deref().unwrap_or("start unknown"),
    };
    let name = paint(BOLD, &format!("{}/{}", report.namespace, report.name));
    let mut text = format!(
        "{} {name}: {}",
        clean(&report.kind),
        paint(style.bold(), verdict)
    );
    for line in report.errors.iter().chain(&report.preview) {
        text += &format!("\n  {}", clean(line));
    }
    for warning in &report.warnings {
        text += &format!("\n  {} {}", paint(YELLOW, "warning:"), clean(warning));
    }
    text
}

fn row(alternative: &Alternative) -> Vec<String> {
    vec![
        alternative.change.clone(),
        alternative.size.clone().unwrap_or_default(),
        alternative.summary.clone(),
    ]
}
