//! `queuelens list`

use std::process::ExitCode;

use serde_json::{Value, json};

use super::{
    Connection,
    output::{self, Screen},
};
use crate::app::{
    client::{Client, PENDING, RUNNING, Url},
    queues::QueueKind,
    visibility::set_positions,
};

#[derive(clap::Args)]
pub struct Args {
    /// Also list the jobs that run
    #[arg(long)]
    all: bool,
    /// Only Workloads with these labels
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    /// Only jobs in this ClusterQueue
    #[arg(short, long, value_name = "NAME")]
    clusterqueue: Option<String>,
    /// Only jobs in this LocalQueue
    #[arg(short = 'q', long, value_name = "NAME")]
    localqueue: Option<String>,
    /// Only jobs with these fields, such as status.reason=ExceedsMaxQuota
    #[arg(long, value_name = "FIELDS")]
    field_selector: Option<String>,
    /// At most this many waiting jobs, and as many running ones; applies before --sort-by
    #[arg(long, value_name = "COUNT")]
    limit: Option<std::num::NonZeroU32>,
    #[command(flatten)]
    output: output::ListOptions,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let watch = args.output.watch;
    let client = Client::connect(connection, watch, output::warning).await?;
    args.require_queues(&client).await?;
    output::show(watch, async || {
        let text = if args.output.wants_table() {
            args.tables(&client).await?
        } else {
            args.document(&client).await?
        };
        let what = if args.all {
            "workloads"
        } else {
            "waiting workloads"
        };
        Ok(Screen::or_nothing(
            text,
            what,
            client.scope.as_deref(),
            watch,
        ))
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn url(&self, client: &Client, plural: &str) -> Url {
        Url::new(client.scope.as_deref(), plural)
            .with("labelSelector", self.selector.as_ref())
            .with("limit", self.limit)
            .field("status.clusterQueueName", self.clusterqueue.as_deref())
            .field("status.localQueueName", self.localqueue.as_deref())
            .selecting(self.field_selector.clone())
    }

    /// A queue that does not exist is an error, unless workloads wait for it.
    async fn require_queues(&self, client: &Client) -> anyhow::Result<()> {
        let scope = client.scope.as_deref();
        for (kind, field, name) in [
            (
                QueueKind::Cluster,
                "status.clusterQueueName",
                &self.clusterqueue,
            ),
            (
                QueueKind::Local(scope),
                "status.localQueueName",
                &self.localqueue,
            ),
        ] {
            let Some(name) = name else { continue };
            let first = Url::new(scope, PENDING)
                .field(field, Some(name))
                .with("limit", Some(1));
            if items(&mut client.get(&first).await?).is_empty() {
                client.require(kind, name).await?;
            }
        }
        Ok(())
    }

    async fn tables(&self, client: &Client) -> anyhow::Result<String> {
        let with_namespaces = client.scope.is_none();
        let positions = client
            .reported_positions(self.localqueue.as_deref())
            .await?;
        let with_keys = with_namespaces || !positions.is_empty();
        let (output, url) = (&self.output, self.url(client, PENDING));
        let mut waiting = output.fetch_table(client, &url, with_keys).await?;
        if !positions.is_empty() {
            waiting.amend("Position", "positionInClusterQueue", |name| {
                Some(positions.get(name)?.in_cluster_queue)
            });
            waiting.amend("Local-Position", "positionInLocalQueue", |name| {
                Some(positions.get(name)?.in_local_queue)
            });
        }
        let mut tables = vec![waiting];
        if self.all {
            let url = self.url(client, RUNNING);
            tables.push(output.fetch_table(client, &url, with_namespaces).await?);
        }
        output.render(tables, with_namespaces)
    }

    async fn document(&self, client: &Client) -> anyhow::Result<String> {
        let url = self.url(client, PENDING);
        let positions = client
            .reported_positions(self.localqueue.as_deref())
            .await?;
        if !self.all && positions.is_empty() {
            return Ok(self
                .output
                .document(client, &url)
                .await?
                .unwrap_or_default());
        }
        let mut list: Value = client.get(&url).await?;
        let mut all = items(&mut list);
        for item in &mut all {
            set_positions(item, &positions);
        }
        if self.all {
            all.extend(items(&mut client.get(&self.url(client, RUNNING)).await?));
            list = json!({"apiVersion": "v1", "kind": "List"});
        }
        list["items"] = all.into();
        Ok(self.output.encode(list)?.unwrap_or_default())
    }
}

fn items(list: &mut Value) -> Vec<Value> {
    match list.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}
