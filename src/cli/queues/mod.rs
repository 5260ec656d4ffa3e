//! `queuelens queues`

mod page;

use std::process::ExitCode;

use anyhow::bail;
use serde::Deserialize;

use super::{
    Connection,
    output::{self, Format, Screen, clean},
};
use crate::{
    api::lens::{LocalQueueSummary, Object},
    app::{
        client::{Client, List, Url, if_allowed, if_found},
        queues::QueueKind,
    },
    model::Key,
};

#[derive(clap::Args)]
pub struct Args {
    /// One queue to show in full: NAME, or NAMESPACE/NAME for a LocalQueue
    #[arg(conflicts_with = "selector")]
    name: Option<String>,
    /// Show LocalQueues, which jobs name, instead of ClusterQueues, which hold the quota
    #[arg(long)]
    local: bool,
    /// Only queues with these labels
    #[arg(short = 'l', long, value_name = "LABELS")]
    selector: Option<String>,
    #[command(flatten)]
    output: output::ListOptions,
}

#[derive(Deserialize)]
struct Activity {
    active: bool,
    message: Option<String>,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let mut connection = connection.clone();
    let (mut name, mut is_local) = (args.name.as_deref(), args.local);
    if let Some((namespace, local)) = name.and_then(|name| name.split_once('/')) {
        (connection.namespace, connection.all_namespaces) = (Some(namespace.into()), false);
        (name, is_local) = (Some(local), true);
    }
    let client = Client::connect(&connection, args.output.watch, output::warning).await?;
    let local = QueueKind::Local(client.scope.as_deref());
    let kinds: &[_] = match (is_local, &connection.namespace) {
        (true, _) => &[local],
        (false, Some(_)) => &[local, QueueKind::Cluster],
        (false, None) => &[QueueKind::Cluster, local],
    };
    output::show(args.output.watch, async || match name {
        Some(name) => args.one(&client, kinds, name).await,
        None => args.all(&client, kinds[0]).await,
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    async fn all(&self, client: &Client, kind: QueueKind<'_>) -> anyhow::Result<Screen> {
        let (scope, watch) = (client.scope.as_deref(), self.output.watch);
        if kind == QueueKind::Cluster
            && let Some(text) = if_allowed(self.listing(client, kind).await)?
        {
            return Ok(Screen::or_nothing(text, "ClusterQueues", None, watch));
        }
        let text = self.listing(client, QueueKind::Local(scope)).await?;
        Ok(Screen::or_nothing(text, "LocalQueues", scope, watch))
    }

    async fn listing(&self, client: &Client, kind: QueueKind<'_>) -> anyhow::Result<String> {
        let url = kind.url().with("labelSelector", self.selector.as_ref());
        if let Some(document) = self.output.document(client, &url).await? {
            return Ok(document);
        }
        let with_namespaces = kind == QueueKind::Local(None);
        let table = self.output.fetch_table(client, &url, with_namespaces);
        let table = table.await?;
        let has_inactive = table.has("Active", "false");
        let mut text = self.output.render(vec![table], with_namespaces)?;
        if has_inactive && !self.output.no_headers {
            text += &inactive(client, &url).await?;
        }
        Ok(text)
    }

    async fn one(
        &self,
        client: &Client,
        kinds: &[QueueKind<'_>],
        name: &str,
    ) -> anyhow::Result<Screen> {
        for &kind in kinds {
            let Some(url) = if_allowed(client.locate(kind, name).await)?.flatten() else {
                continue;
            };
            let shown = if self.output.format == Some(Format::Wide) {
                usize::MAX
            } else {
                10
            };
            let text = match self.output.document(client, &url).await? {
                Some(document) => document,
                None if kind == QueueKind::Cluster => {
                    page::cluster_queue(&client.get(&url).await?, shown)
                }
                None => {
                    let queue: LocalQueueSummary = client.get(&url).await?;
                    let fed = QueueKind::Cluster
                        .url()
                        .join(&queue.status.cluster_queue_name);
                    let fed = match &*queue.status.cluster_queue_name {
                        "" => None,
                        _ => if_found(if_allowed(client.get(&fed).await))?.flatten(),
                    };
                    page::local_queue(&queue, fed.as_ref(), shown)
                }
            };
            return Ok(Screen {
                text,
                is_final: false,
            });
        }
        bail!(client.no_such_queue(kinds, name).await?)
    }
}

/// Why each queue that cannot admit cannot.
async fn inactive(client: &Client, url: &Url) -> anyhow::Result<String> {
    let mut text = String::from("\n");
    for Object {
        metadata, status, ..
    } in client.get::<List<Object<Activity>>>(url).await?.items
    {
        if !status.active
            && let Some(why) = status.message
        {
            let key = Key {
                namespace: metadata.namespace,
                name: metadata.name,
            };
            text += &clean(&format!("{key} is not active: {why}"));
            text.push('\n');
        }
    }
    Ok(text)
}
