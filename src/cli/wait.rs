//! `queuelens wait`

use std::{process::ExitCode, time::Duration};

use anyhow::bail;
use tokio::time::{Instant, sleep, timeout};

use super::{Connection, Failure, output};
use crate::{
    apiserver::positive_duration,
    app::finder::{Answer, Finder, JobName, Progress},
};

/// What is applied together with a job, such as its queue, may come a moment after it.
const GRACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: JobName,
    /// Give up after this long, such as 90s or 2h [default: never]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    timeout: Option<Duration>,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let name = args.subject.to_string();
    let mut last = None;
    let limit = args.timeout.unwrap_or(Duration::MAX);
    let ended = timeout(limit, follow(args.subject, connection, &mut last)).await;
    ended.unwrap_or(Ok(()))?;
    let Some(answer) = last else {
        bail!(Failure::TimedOut(format!(
            "the time was up before {name} was found"
        )));
    };
    let stage = format!("{}: {}", answer.reason(), answer.message());
    match answer.progress() {
        Progress::Started => {
            let line = format!("{name} has started: {stage}");
            output::print(&format!("{}\n", output::clean(&line)))?;
            Ok(ExitCode::SUCCESS)
        }
        Progress::Waiting => bail!(Failure::TimedOut(format!(
            "{name} has not started: {stage}"
        ))),
        Progress::Deleted => bail!(Failure::Deleted(format!("{name} was deleted"))),
        Progress::NeedsAction | Progress::EndedUnstarted => {
            bail!(Failure::CannotStart(format!(
                "waiting will not start {name}: {stage}"
            )))
        }
    }
}

/// Keeps the latest answer in `last`, until there is no use in waiting for another.
async fn follow(
    subject: JobName,
    connection: &Connection,
    last: &mut Option<Answer>,
) -> anyhow::Result<()> {
    let finder = Finder::connect(connection, subject, true, output::warning).await?;
    let mut asked_at = Instant::now();
    let mut progress = last.insert(finder.require().await?).progress();
    let mut last_waiting_at = Instant::now();
    loop {
        match progress {
            _ if connection.is_saved() => return Ok(()),
            Progress::Waiting => last_waiting_at = Instant::now(),
            Progress::NeedsAction if last_waiting_at.elapsed() < GRACE => {}
            _ => return Ok(()),
        }
        sleep(output::pause_after(asked_at.elapsed())).await;
        asked_at = Instant::now();
        match finder.follow().await {
            Ok(next) => progress = last.insert(next).progress(),
            Err(error) if error.is::<Failure>() => return Err(error),
            // It rides out a restart of the server.
            Err(error) => {
                output::warning(&format!("{error:#}"));
                (asked_at, last_waiting_at) = (Instant::now(), Instant::now());
            }
        }
    }
}
