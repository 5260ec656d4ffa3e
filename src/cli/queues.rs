//! `queuelens queues`

use std::process::ExitCode;

use super::{
    Connection,
    client::{Client, Url, if_allowed},
    output::{self, Screen, listing},
};

/// Shows ClusterQueues. With -n or --local, or without the rights, it shows LocalQueues.
#[derive(clap::Args)]
pub struct Args {
    /// Show LocalQueues
    #[arg(long)]
    local: bool,
    /// Only queues with these labels
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    #[command(flatten)]
    output: output::Options,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let options = &args.output;
    let client = Client::connect(connection, options.watch).await?;
    let url = |namespace, plural| {
        Url::new(namespace, plural).with("labelSelector", args.selector.as_ref())
    };
    let scope = client.scope.as_deref();
    output::show(options.watch, async || {
        if !args.local && connection.namespace.is_none() {
            let all = url(None, "clusterqueuesummaries");
            if let Some(text) = if_allowed(listing(&client, &all, options, false).await)? {
                return Ok(Screen::or_nothing(
                    text,
                    "ClusterQueues",
                    None,
                    options.watch,
                ));
            }
        }
        let local = url(scope, "localqueuesummaries");
        let text = listing(&client, &local, options, scope.is_none()).await?;
        Ok(Screen::or_nothing(
            text,
            "LocalQueues",
            scope,
            options.watch,
        ))
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}
