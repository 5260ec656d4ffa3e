//! `queuelens plan`, and reading nodes and pods for it and for `sql`.

use std::{process::ExitCode, sync::Arc};

use anyhow::bail;
use futures::future::join_all;
use itertools::Itertools;
use serde_json::json;

use super::{Connection, Failure, output};
use crate::{
    explain::words::Count,
    model::{Coverage, Health, Kind},
    placement::{DEFAULT_BATCH_SIZE, DEFAULT_SCHEDULER, Mirror, Plan},
    source::ListScope,
    store::{Clock, State, Store, Writer},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    batch: Batch,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Yaml,
}

/// Which pods are `pods_to_assign`.
#[derive(clap::Args)]
pub struct Batch {
    /// The schedulerName of the pods in the batch
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SCHEDULER)]
    pub scheduler_name: String,
    /// The most pods in the batch
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BATCH_SIZE)]
    batch_size: usize,
    /// Put every pod that awaits the scheduler in the batch
    #[arg(long, conflicts_with = "batch_size")]
    all: bool,
}

impl Batch {
    pub fn size(&self) -> usize {
        if self.all {
            usize::MAX
        } else {
            self.batch_size
        }
    }
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    require_whole_cluster(connection, true)?;
    let state = read(connection, &Mirror::KINDS).await?.state();
    for kind in Mirror::KINDS {
        require(&state, kind)?;
    }
    let scheduler = &args.batch.scheduler_name;
    let pods = state.nodes.pods_to_assign(scheduler);
    let (batch, beyond) = pods.split_at(args.batch.size().min(pods.len()));
    let plan = state.nodes.plan(batch);
    output::print(&match args.output {
        Format::Json => output::json(&document(&plan, beyond.len()))?,
        Format::Yaml => output::yaml(&document(&plan, beyond.len()), false)?,
        Format::Table if pods.is_empty() => String::new(),
        Format::Table => tables(&plan, beyond.len()),
    })?;
    if pods.is_empty() {
        let waiting = state.nodes.unbound_pods().filter(|pod| pod.awaits_node());
        let others = waiting
            .map(|pod| &pod.scheduler)
            .unique()
            .sorted()
            .join(", ");
        let hint = match others.as_str() {
            "" => String::new(),
            _ => format!(" Others await {others}: see --scheduler-name."),
        };
        eprintln!(
            "{}",
            output::clean(&format!("No pods await {scheduler}.{hint}"))
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn document(plan: &Plan, beyond: usize) -> serde_json::Value {
    let placed = plan
        .assignments
        .iter()
        .map(|to| json!({"pod": to.pod.meta.key().to_string(), "node": to.node}));
    let unplaced = plan.unplaced.iter().map(|(pod, why)| {
        json!({"pod": pod.meta.key().to_string(), "reason": why.reason(), "message": why.to_string()})
    });
    json!({
        "placed": placed.collect_vec(),
        "unplaced": unplaced.collect_vec(),
        "beyondBatch": beyond,
    })
}

fn tables(plan: &Plan, beyond: usize) -> String {
    let table = |header: &[&str], rows: Vec<Vec<String>>| {
        if rows.is_empty() {
            return String::new();
        }
        let header = header.iter().map(ToString::to_string).collect();
        output::table(&[vec![header], rows].concat(), "", output::plain) + "\n"
    };
    let placed = plan
        .assignments
        .iter()
        .map(|to| vec![to.pod.meta.key().to_string(), to.node.to_string()]);
    let unplaced = plan.unplaced.iter().map(|(pod, why)| {
        vec![
            pod.meta.key().to_string(),
            why.reason().into(),
            why.to_string(),
        ]
    });
    let batch = Count(plan.assignments.len() + plan.unplaced.len(), "pod");
    let mut text = table(&["POD", "NODE"], placed.collect());
    text += &table(&["NOT PLACED", "REASON", "MESSAGE"], unplaced.collect());
    text += &format!("{} of {batch} would be placed.", plan.assignments.len());
    if beyond > 0 {
        text += &format!(" The batch leaves out {beyond} more; --all includes them.");
    }
    text + "\n"
}

/// Refuses the flags that would give a part of the cluster for the whole.
pub fn require_whole_cluster(connection: &Connection, needs_nodes: bool) -> Result<(), Failure> {
    let message = if connection.namespace.is_some() {
        "this command covers all namespaces, so leave out --namespace"
    } else if connection.no_nodes && needs_nodes {
        "this needs nodes and pods, so leave out --no-nodes"
    } else {
        return Ok(());
    };
    Err(Failure::Usage(message.into()))
}

/// Reads at least these kinds. Unless they include Workloads, a cluster need not have Kueue.
pub async fn read(connection: &Connection, kinds: &[Kind]) -> anyhow::Result<Arc<Store>> {
    if !connection.is_cluster() || kinds.contains(&Kind::Workload) {
        return connection.read(kinds).await;
    }
    let coverage = Coverage::expecting(kinds.iter().copied());
    let mut writer = Writer::new(connection.overrides()?, coverage, Clock::Running);
    if !kinds.is_empty() {
        let cluster = &connection.cluster().await?;
        let _spinner = connection.spinner();
        let read = async |&kind| cluster.read(&ListScope::from(kind)).await;
        // They qualify what nodes list, but an answer does not need them.
        let classes = kinds.contains(&Kind::Node).then_some(&Kind::DeviceClass);
        let changes = join_all(kinds.iter().chain(classes).map(read)).await;
        writer.apply(changes.into_iter().flatten());
    }
    Ok(Store::new(writer.state()))
}

/// Fails if a kind could not be read, since it would look as if there were no such objects.
pub fn require(state: &State, kind: Kind) -> anyhow::Result<()> {
    match state.coverage.health(kind) {
        Some(Health::Forbidden(message)) => bail!(Failure::Forbidden(message.clone())),
        Some(Health::Broken(message)) => bail!("{message}"),
        _ => {}
    }
    if let skipped @ 1.. = state.coverage.skipped(kind) {
        let skipped = Count(skipped, kind.name());
        output::warning(&format!(
            "this answer leaves out {skipped} that could not be decoded"
        ));
    }
    Ok(())
}
