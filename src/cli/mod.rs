//! The command line: one file per command.

mod check;
mod cohorts;
mod compare;
mod completion;
mod dashboard;
mod help;
mod list;
mod output;
mod plan;
mod queues;
mod schedule;
mod serve;
mod simulate;
mod sql;
mod version;
mod wait;
mod why;

use std::{
    env,
    ffi::OsStr,
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::app::{Connection, Failure};

/// Where a job stands in Kueue's queues, why it waits and when it will start
#[derive(Parser)]
#[command(name = "queuelens", version, max_term_width = 100, after_help = help::GENERAL)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Tell where one job stands, why it waits, when it will start and what would help
    ///
    /// It also answers for a job that runs, has finished, or was never queued.
    #[command(after_long_help = help::GLOSSARY)]
    Why(why::Args),
    /// List the jobs that have not started, in queue order
    ///
    /// POSITION is how many jobs are ahead in the ClusterQueue, so the first has 0. START is a
    /// forecast, or "never" if someone must act first.
    #[command(after_long_help = help::GLOSSARY)]
    List(list::Args),
    /// Wait until a job has started
    ///
    /// Exits with 0 once it has started, 5 if it is deleted, 6 if waiting alone will not start it,
    /// and 7 when the time is up.
    Wait(wait::Args),
    /// Tell what would become of a job, without submitting it
    ///
    /// Each job is judged by itself, as if it were submitted now. Runtimes and priority classes in
    /// the same file count as if they had been applied first. Exits with 1 if any job is invalid or
    /// would be refused.
    #[command(after_long_help = help::GLOSSARY)]
    Check(check::Args),
    /// Show how busy each queue is, or one queue in full
    ///
    /// It shows ClusterQueues. With -n or --local, or if you may not read those, it shows
    /// LocalQueues.
    #[command(after_long_help = help::GLOSSARY)]
    Queues(queues::Args),
    /// Show which queues borrow quota, and which lend it
    ///
    /// It shows GPUs, or else each flavor's main resource, and whatever else is borrowed or lent.
    /// -o wide shows every resource.
    #[command(after_long_help = help::GLOSSARY)]
    Cohorts(cohorts::Args),
    /// Tell what a change to the queues would do, without applying it
    ///
    /// Each object replaces the one of its name, and each job is submitted, in a copy of the
    /// cluster. Nothing is written.
    #[command(after_long_help = help::GLOSSARY)]
    Simulate(simulate::Args),
    /// Show the queues in a browser
    ///
    /// It prints an address that lets one browser in, and reads the cluster with your credentials.
    /// With --shared it serves everyone, each with their own token.
    Dashboard(dashboard::Args),
    /// Query nodes, pods and queues in SQL
    ///
    /// The query runs here, on SQLite, over what your own credentials may list. It can only read.
    Sql(sql::Args),
    /// Tell on which nodes `schedule` would put the pods that wait for one
    ///
    /// It changes nothing. The batch is the first pods, by priority and age, that name the
    /// scheduler.
    Plan(plan::Args),
    /// Run a scheduler for the pods that name it, which places them in batches
    Schedule(schedule::Args),
    /// Run the API server
    Serve(Box<serve::Args>),
    /// Check that queuelens and the cluster's visibility API agree on each queue's order
    ///
    /// Exits with 1 if a difference lasts. With -n, it compares only that namespace's LocalQueues.
    Compare(compare::Args),
    /// Print the versions of this program and of the cluster's queuelens server
    Version(version::Args),
    /// Print a script with which a shell completes `queuelens`
    ///
    /// `kubectl queuelens` needs no script, only kubectl_complete-queuelens on PATH.
    Completion(completion::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let mut command = Cli::command();
    match program.file_name().and_then(OsStr::to_str) {
        Some("kubectl_complete-queuelens") => return block_on(completion::for_kubectl()),
        Some("kubectl-queuelens") => command = command.bin_name("kubectl queuelens"),
        _ => {}
    }
    let cli = Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    start_logging(&cli.command);
    block_on(run(cli))
}

fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> ExitCode {
    // Long lists run on blocking threads. A few can use every core without a crowd of stacks.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(8)
        .enable_all()
        .build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command);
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
        Command::Version(args) => version::run(args, &connection).await,
        Command::Completion(args) => completion::run(args),
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // The reader has seen enough, as with `queuelens list | head`.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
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
