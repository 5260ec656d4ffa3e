//! `queuelens list`

use std::process::ExitCode;

use super::{
    Connection,
    client::{Client, Url},
    output::{self, Screen},
};

#[derive(clap::Args)]
pub struct Args {
    /// Only workloads with these labels
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    /// Only workloads of this ClusterQueue
    #[arg(short, long, value_name = "NAME")]
    clusterqueue: Option<String>,
    /// Only workloads of this LocalQueue
    #[arg(short = 'q', long, value_name = "NAME")]
    localqueue: Option<String>,
    /// Only workloads with these fields, such as status.reason=ExceedsMaxQuota
    #[arg(long, value_name = "FIELDS")]
    field_selector: Option<String>,
    /// Only the first so many
    #[arg(long, value_name = "COUNT")]
    limit: Option<std::num::NonZeroU32>,
    #[command(flatten)]
    output: output::Options,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let client = Client::connect(connection, args.output.watch).await?;
    let url = Url::new(client.scope.as_deref(), "pendingworkloads")
        .with("labelSelector", args.selector)
        .with("limit", args.limit)
        .field("status.clusterQueueName", args.clusterqueue.as_deref())
        .field("status.localQueueName", args.localqueue.as_deref())
        .selecting(args.field_selector);
    output::show(args.output.watch, async || {
        let text = output::listing(&client, &url, &args.output, client.scope.is_none()).await?;
        Ok(Screen::or_nothing(
            text,
            "waiting workloads",
            client.scope.as_deref(),
            args.output.watch,
        ))
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}
