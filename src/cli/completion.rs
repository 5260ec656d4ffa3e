//! `queuelens completion`, and completing `kubectl queuelens`.

use std::{env, ffi::OsString, io::Write, process::ExitCode, time::Duration};

use clap::{CommandFactory, FromArgMatches};
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};
use tokio::{runtime::Handle, task::block_in_place, time::timeout};

use super::{Cli, Connection, output};
use crate::app::NameKind;

/// The shell is frozen while we look up names.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
/// Bits of Cobra's `ShellCompDirective`, which kubectl reads from the last line.
const NO_SPACE: u8 = 2;
const NO_FILES: u8 = 4;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics when it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "queuelens", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// kubectl passes the words after `kubectl queuelens`, of which the last is the one to complete.
pub async fn for_kubectl() -> anyhow::Result<ExitCode> {
    let words: Vec<_> = env::args_os().collect();
    let last = words.len().saturating_sub(1);
    let word = words.last().and_then(|word| word.to_str()).unwrap_or("");
    let mut command = Cli::command();
    if let Some(connection) = connection_in(&words[..last]) {
        command = with_names(command, &connection, word);
    }
    let folder = env::current_dir().ok();
    let candidates = engine::complete(&mut command, words.clone(), last, folder.as_deref());

    // Cobra's scripts complete only the part after `--flag=`.
    let flag = match word.find('=') {
        Some(index) if word.starts_with('-') => &word[..=index],
        _ => "",
    };
    let (mut lines, mut directive) = (String::new(), NO_FILES);
    for candidate in candidates.unwrap_or_default() {
        let value = candidate.get_value().to_string_lossy();
        let is_unwanted_flag = value.starts_with('-') && !word.starts_with('-');
        let value = value.strip_prefix(flag).unwrap_or(&value);
        if is_unwanted_flag || !is_plain_word(value) {
            continue;
        }
        if value.ends_with('/') {
            directive |= NO_SPACE;
        }
        lines += &match candidate.get_help() {
            Some(help) => format!("{value}\t{}\n", output::clean(&help.to_string())),
            None => format!("{value}\n"),
        };
    }
    output::print(&format!("{lines}:{directive}\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// A shell may expand what it is offered, and anyone can choose the name of a Workload's owner.
fn is_plain_word(word: &str) -> bool {
    word.chars()
        .all(|c| c.is_alphanumeric() || "-_./:@+=,".contains(c))
}

/// The source that an unfinished command line names.
fn connection_in(words: &[OsString]) -> Option<Connection> {
    let command = Cli::command().ignore_errors(true);
    let matches = command.try_get_matches_from(words).ok()?;
    let mut connection = Connection::from_arg_matches(&matches).ok()?;
    connection.quiet = true;
    // Standard input is the user's terminal.
    let reads_input = connection.from.iter().any(|path| path.as_os_str() == "-");
    (!reads_input).then_some(connection)
}

/// Has the arguments that take a name look it up in the source, if they are the one to complete.
fn with_names(mut command: clap::Command, connection: &Connection, word: &str) -> clap::Command {
    let names = |kind: NameKind| {
        let (connection, word) = (connection.clone(), word.to_owned());
        let look_up = move || {
            // Reading files cannot be interrupted, so a limit would only discard their names.
            let limit = if connection.is_cluster() {
                LOOKUP_TIMEOUT
            } else {
                Duration::MAX
            };
            let names = timeout(limit, kind.list(&connection, &word));
            match block_in_place(|| Handle::current().block_on(names)) {
                Ok(Ok(names)) => names.into_iter().map(CompletionCandidate::new).collect(),
                // An error would be printed in the middle of the command line.
                _ => Vec::new(),
            }
        };
        ArgValueCandidates::new(look_up)
    };
    // Unlike `mut_arg`, this keeps positional arguments in their order.
    let offer = |command: clap::Command, id: &str, kind| {
        command.mut_args(|arg| {
            if arg.get_id() == id {
                arg.add(names(kind))
            } else {
                arg
            }
        })
    };
    command = offer(command, "namespace", NameKind::Namespace);
    command = offer(command, "context", NameKind::Context);
    for (subcommand, id, kind) in [
        ("why", "subject", NameKind::Job),
        ("wait", "subject", NameKind::Job),
        ("list", "clusterqueue", NameKind::ClusterQueue),
        ("list", "localqueue", NameKind::LocalQueue),
        ("queues", "name", NameKind::AnyQueue),
        ("cohorts", "name", NameKind::Cohort),
    ] {
        command = command.mut_subcommand(subcommand, |command| offer(command, id, kind));
    }
    command
}
