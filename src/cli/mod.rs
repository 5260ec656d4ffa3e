//! The command line: one file per command.

mod check;
mod cohorts;
mod compare;
mod completion;
mod dashboard;
mod list;
mod output;
mod plan;
mod queues;
mod schedule;
mod serve;
mod simulate;
mod sql;
mod wait;
mod why;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::app::{Connection, Failure};

/// Where a job stands in Kueue's queues, why it waits and when it will start
#[derive(Parser)]
#[command(name = "queuelens", version, max_term_width = 100, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

const EXIT_CODES: &str = "Exit codes: 0 answered, 1 failed, 2 bad usage, 3 not found, 4 forbidden.\n\
                          While waiting: 5 deleted, 6 cannot start, 7 timed out.";

#[derive(Subcommand)]
enum Command {
    /// List the workloads that have not started, in queue order
    List(list::Args),
    /// Show each queue's totals, or one queue in full
    Queues(queues::Args),
    /// Show who borrows and who lends in each cohort
    Cohorts(cohorts::Args),
    /// Tell where one job stands, why, and what would help
    Why(why::Args),
    /// Wait until a job has started
    Wait(wait::Args),
    /// Tell what would become of a job, without submitting it
    Check(check::Args),
    /// Tell what a change to the queues would do, without applying it
    Simulate(simulate::Args),
    /// Serve the dashboard: on loopback with your own credentials, or for everyone
    Dashboard(dashboard::Args),
    /// Query nodes, pods and queues in SQL
    Sql(sql::Args),
    /// Place the pending pods, as a dry run
    Plan(plan::Args),
    /// Bind the pods that name this scheduler, continuously
    Schedule(schedule::Args),
    /// Run the API server
    Serve(Box<serve::Args>),
    /// Compare our order with that of whoever serves Kueue's visibility API now
    Compare(compare::Args),
    /// Print a completion script for a shell
    Completion(completion::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging(&cli.command);
    // Long lists run on blocking threads. A few can use every core without a crowd of stacks.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(8)
        .enable_all()
        .build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli));
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| report(&error))
}

async fn run(
    Cli {
        command,
        connection,
    }: Cli,
) -> anyhow::Result<ExitCode> {
    connection.validate()?;
    match command {
        Command::List(args) => list::run(args, &connection).await,
        Command::Queues(args) => queues::run(args, &connection).await,
        Command::Cohorts(args) => cohorts::run(args, &connection).await,
        Command::Wait(args) => wait::run(args, &connection).await,
        Command::Why(args) => why::run(args, &connection).await,
        Command::Check(args) => check::run(args, &connection).await,
        Command::Simulate(args) => simulate::run(args, &connection).await,
        Command::Dashboard(args) => dashboard::run(args, &connection).await,
        Command::Sql(args) => sql::run(args, &connection).await,
        Command::Plan(args) => plan::run(args, &connection).await,
        Command::Schedule(args) => schedule::run(args, &connection).await,
        Command::Serve(args) => serve::run(*args, &connection).await,
        Command::Compare(args) => compare::run(args, &connection).await,
        Command::Completion(args) => completion::run(args),
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // The reader has seen enough, as with `queuelens list | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    output::error(&format!("{error:#}"));
    ExitCode::from(match error.downcast_ref() {
        None => 1,
        Some(Failure::Usage(_)) => 2,
        Some(Failure::NotFound(_)) => 3,
        Some(Failure::Forbidden(_)) => 4,
        Some(Failure::Deleted(_)) => 5,
        Some(Failure::CannotStart(_)) => 6,
        Some(Failure::TimedOut(_)) => 7,
    })
}

/// rustls warns of each odd handshake, with which any stranger could flood the log.
const SERVER_LOG: &str = "warn,rustls=error,queuelens=info";

/// Servers keep a log. Other commands only warn.
fn start_logging(command: &Command) {
    let filter =
        |default| EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default));
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal());
    match command {
        Command::Serve(args) if args.log_format == serve::LogFormat::Json => {
            log.with_env_filter(filter(SERVER_LOG))
                .json()
                .flatten_event(true)
                .init();
        }
        Command::Serve(_)
        | Command::Schedule(_)
        | Command::Dashboard(dashboard::Args { shared: true, .. }) => {
            log.with_env_filter(filter(SERVER_LOG))
                .with_target(false)
                .init();
        }
        _ => {
            let quiet = "off,queuelens=warn,queuelens::source::follow=off";
            log.with_env_filter(filter(quiet))
                .without_time()
                .with_target(false)
                .init();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_do_not_collide() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
