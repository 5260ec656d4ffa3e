//! `queuelens why`

mod pending;
mod started;

use std::process::ExitCode;

use itertools::Itertools;

pub(super) use self::pending::{PendingPage, QueueContext};
use super::{
    Connection, help,
    output::{self, BOLD, GREEN, Page, RED, Screen, YELLOW, clean, paint},
};
use crate::{
    api::lens::{ClusterQueueSummary, PendingWorkload},
    app::{
        client::{List, PENDING, Url, if_allowed, if_found},
        finder::{Answer, Finder, JobName, Progress, Stage},
        queues::QueueKind,
    },
    explain::{
        report::{Evictions, Reason},
        words::{self, Count},
    },
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: JobName,
    /// The output format; wide names more of the jobs around it
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// Keep the answer up to date, until the job starts
    #[arg(short, long)]
    watch: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Wide,
    Json,
    Yaml,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let finder = Finder::connect(connection, args.subject, args.watch, output::warning).await?;
    let mut was_found = false;
    output::show(args.watch, async || {
        let answer = if was_found {
            finder.follow().await?
        } else {
            finder.require().await?
        };
        was_found = true;
        let text = match args.output {
            None => render(&finder, &answer, 5).await?,
            Some(Format::Wide) => render(&finder, &answer, 20).await?,
            Some(Format::Json) => output::json(&answer.to_document()?)?,
            Some(Format::Yaml) => output::yaml(&answer.to_document()?, args.watch)?,
        };
        let is_final = matches!(
            answer.progress(),
            Progress::Started | Progress::EndedUnstarted
        );
        Ok(Screen { text, is_final })
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

async fn render(finder: &Finder, answer: &Answer, shown: usize) -> anyhow::Result<String> {
    let (mut page, now) = (Page::new(headline(answer)), answer.now());
    let mut notes = Vec::new();
    match answer.stage() {
        Stage::Pending(workload) => {
            let context = fetch_context(finder, workload, shown).await?;
            PendingPage {
                status: &workload.status,
                created: workload.metadata.creation_timestamp,
                context,
                shown,
                now,
            }
            .write(&mut page);
            notes.clone_from(&workload.status.notes);
        }
        Stage::Running(workload) => started::running(&mut page, workload, now),
        Stage::Finished(workload) => started::finished(&mut page, workload, now),
    }
    notes.extend_from_slice(&answer.notes);
    page.notes(&notes);
    Ok(format!("{}\n{}", String::from(page), help::glossary_hint()))
}

fn headline(answer: &Answer) -> String {
    let metadata = answer.metadata();
    let name = paint(BOLD, &format!("{}/{}", metadata.namespace, metadata.name));
    let owner = answer.owner().map(|owner| format!(" ({owner})"));
    let style = match answer.stage() {
        Stage::Pending(workload) if workload.status.needs_action => RED,
        Stage::Pending(workload) if workload.status.reason != Reason::PendingEvaluation => YELLOW,
        Stage::Finished(workload) if workload.status.reason != "Succeeded" => RED,
        _ => GREEN,
    };
    format!(
        "{name}{}: {}\n  {}",
        clean(&owner.unwrap_or_default()),
        paint(style.bold(), &answer.reason()),
        clean(answer.message())
    )
}

/// `3 times, last 10m ago (Preempted): …`, without Kueue's message if it has been `said`.
fn evicted(evictions: &Evictions, said: &str, now: jiff::Timestamp) -> String {
    let mut text = match evictions.count {
        1 => "once".into(),
        count => Count(count, "time").to_string(),
    };
    if evictions.last_time.is_some() {
        let last = if evictions.count > 1 { "last " } else { "" };
        text += &format!(", {last}{} ago", words::age(evictions.last_time, now));
    }
    if let Some(reason) = &evictions.last_reason {
        text += &format!(" ({reason})");
    }
    if let Some(message) = &evictions.last_message
        && !said.contains(message.as_str())
    {
        text += &format!(": {message}");
    }
    text
}

/// Who is just ahead and who holds the quota, as far as the user may see them.
async fn fetch_context(
    finder: &Finder,
    workload: &PendingWorkload,
    shown: usize,
) -> anyhow::Result<QueueContext> {
    let status = &workload.status;
    let (Some(queue), Some(local)) = (&status.cluster_queue_name, status.position_in_local_queue)
    else {
        return Ok(QueueContext::default());
    };
    let client = finder.client().await?;
    let before = async |url: Url, position: usize| {
        let count = shown.min(position);
        let url = url
            .with("offset", Some(position - count))
            .with("limit", Some(count.max(1)));
        let list = if_allowed(client.get::<List<PendingWorkload>>(&url).await)?;
        anyhow::Ok(list.map(|list| list.items.into_iter().take(count).collect_vec()))
    };
    let line = Url::new(None, PENDING).field("status.clusterQueueName", Some(queue));
    let summary = QueueKind::Cluster.url().join(queue);
    let (everyone, summary) = tokio::try_join!(
        before(line, status.position_in_cluster_queue.unwrap_or(0)),
        async {
            if_found(if_allowed(
                client.get::<ClusterQueueSummary>(&summary).await,
            ))
        },
    )?;
    let lane = Url::new(Some(&workload.metadata.namespace), PENDING)
        .field("status.localQueueName", Some(&status.local_queue_name));
    Ok(QueueContext {
        sees_all: everyone.is_some(),
        ahead: match everyone {
            Some(everyone) => everyone,
            None => before(lane, local).await?.unwrap_or_default(),
        },
        backlog: summary
            .flatten()
            .map(|summary| summary.status.backlog)
            .unwrap_or_default(),
    })
}
