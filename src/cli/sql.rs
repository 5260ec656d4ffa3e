//! `queuelens sql`

mod queues;
mod rows;

use std::{
    fs::{self, File},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, bail};
use itertools::Itertools;

use self::rows::Format;
use super::{
    Connection, Failure, output,
    plan::{self, Batch},
};
use crate::{
    apiserver::positive_duration,
    app::require_queues,
    model::Kind,
    placement::Mirror,
    sql::{self, Contents, Database, QueueRows, ReadOnlyDatabase},
    store::State,
};

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// One SQL statement
    #[arg(required_unless_present_any = ["schema", "export"])]
    query: Option<String>,
    /// Print the tables and views
    #[arg(long, conflicts_with_all = ["query", "export"])]
    schema: bool,
    /// Write the whole database to a new file
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    export: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    /// How long the query may run, once the objects have been read
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = positive_duration)]
    timeout: Duration,
    /// How much memory the query may take, besides the tables
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    max_memory: u32,
    #[command(flatten)]
    batch: Batch,
}

const EXAMPLE: &str = "Example:
  queuelens sql \"select node_name, free from node_resources where resource = 'nvidia.com/gpu'\"";

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    if let Some(query) = &args.query {
        let database = Database::for_query(query).map_err(|error| {
            let is_unknown =
                matches!(&error, sql::Error::Sqlite(message) if message.starts_with("no such"));
            let hint = if is_unknown {
                "; see queuelens sql --schema"
            } else {
                ""
            };
            Failure::Usage(format!("{error}{hint}"))
        })?;
        let filled = fill(database, &args, connection).await?;
        print(filled, query.clone(), &args).await?;
    } else if let Some(path) = &args.export {
        if path.exists() {
            bail!("{} exists already", path.display());
        }
        let filled = fill(Database::whole()?, &args, connection).await?;
        export(&filled, path).with_context(|| format!("cannot write {}", path.display()))?;
    } else {
        output::print(sql::SCHEMA)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// SQLite cannot be interrupted within a function, so the query gets a thread that can be left.
async fn print(mut filled: ReadOnlyDatabase, query: String, args: &Args) -> anyhow::Result<()> {
    filled.limit_memory(u64::from(args.max_memory) << 20)?;
    let (format, (sender, printed)) = (args.output, tokio::sync::oneshot::channel());
    let mut print = move || rows::print(filled.prepare(&query)?, format);
    std::thread::Builder::new().spawn(move || sender.send(print()))?;
    let Ok(printed) = tokio::time::timeout(args.timeout, printed).await else {
        bail!(
            "the query ran for longer than {:?}; see --timeout",
            args.timeout
        );
    };
    match printed? {
        Err(error) if matches!(error.downcast_ref(), Some(sql::Error::OutOfMemory)) => {
            bail!(
                "the query needs more than {} MiB; see --max-memory",
                args.max_memory
            )
        }
        printed => printed,
    }
}

async fn fill(
    database: Database,
    args: &Args,
    connection: &Connection,
) -> anyhow::Result<ReadOnlyDatabase> {
    let kinds = database.kinds().into_iter().collect_vec();
    let needs_nodes = kinds
        .iter()
        .any(|kind| matches!(kind, Kind::Node | Kind::Pod));
    plan::require_whole_cluster(connection, needs_nodes)?;
    let view = plan::read(connection, &kinds).await?.view();
    let mut queues = QueueRows::default();
    for kind in kinds {
        match require(&view.state, kind) {
            Ok(()) if kind == Kind::Workload => {
                queues.pending = queues::pending_workloads(&view);
                queues.running = queues::running_workloads(&view);
            }
            Ok(()) if kind == Kind::ClusterQueue => queues.quota = queues::quota(&view),
            Ok(()) => {}
            // An export is of use without Kueue, or without the rights to Services and claims.
            Err(error) if args.export.is_some() && !Mirror::KINDS.contains(&kind) => {
                output::warning(&format!(
                    "the tables about {} are empty: {error}",
                    kind.plural()
                ));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(database.fill(&Contents {
        mirror: &view.nodes,
        queues,
        scheduler: &args.batch.scheduler_name,
        batch_size: args.batch.size(),
    })?)
}

fn require(state: &State, kind: Kind) -> anyhow::Result<()> {
    if kind == Kind::Workload {
        require_queues(state)?;
        state
            .readiness
            .warnings
            .iter()
            .for_each(|warning| output::warning(warning));
    } else {
        plan::require(state, kind)?;
    }
    if let Some(namespace) = &state.coverage.only_namespace
        && kind.is_namespaced()
        && kind != Kind::Pod
    {
        output::warning(&format!(
            "only the {} of namespace {namespace} were read",
            kind.plural()
        ));
    }
    Ok(())
}

/// The file tells of every namespace, so only its owner may read it.
fn export(filled: &ReadOnlyDatabase, path: &Path) -> anyhow::Result<()> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    filled.export(path).map_err(|error| {
        let _ = fs::remove_file(path);
        error.into()
    })
}
