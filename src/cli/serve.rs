//! `queuelens serve`

use std::{process::ExitCode, sync::Arc, time::Duration};

use anyhow::Context;
use prometheus_client::registry::Registry;
use tokio_util::sync::CancellationToken;

use super::{Connection, output};
use crate::{
    api::{self, visibility, webhooks},
    apiserver::{self, Api, Mode, Server},
    dashboard,
    model::Key,
    source::{ClusterClient, transport},
    store::{HistoryConfigMap, Store},
    trainjob::{self, crd::is_dns_subdomain},
};

/// On a cluster it serves TLS, with authentication and authorization delegated to the cluster.
/// With --from or --demo it serves plain HTTP on loopback, with the dashboard at /.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: apiserver::ServerOptions,
    /// Seconds of silence after which a watch of the cluster is reopened; if that fails, answers are marked as stale
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = ClusterClient::DEFAULT_WATCH_TIMEOUT.as_secs(),
        value_parser = clap::value_parser!(u64).range(2..=290),
    )]
    watch_timeout: u64,
    /// A ConfigMap in which replicas share what forecasts have learned, and keep it across restarts
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespaced_name)]
    history_config_map: Option<Key>,
    /// How often to read that ConfigMap and add to it
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    #[arg(value_parser = apiserver::positive_duration)]
    history_sync_period: Duration,
    /// Export the positions of the first N workloads of each ClusterQueue, and so their names, as
    /// metrics
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=1000))]
    metrics_top_positions: u16,
    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    // Last, since its heading holds for every flag after it.
    #[command(flatten)]
    webhooks: webhooks::WebhookOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let mut metrics = Registry::default();
    let (server, store, cluster) = if connection.is_cluster() {
        let mut config = connection.kubectl.config()?;
        // Within a cluster, compressing a list costs the API server more than sending it.
        config.disable_compression = true;
        let client = transport::connect(config, transport::ConnectOptions::default()).await?;
        let cluster = ClusterClient::new(client.clone());
        let cluster = cluster.with_watch_timeout(Duration::from_secs(args.watch_timeout));
        let server = Server::bind(args.server, Mode::Cluster(client)).await?;
        let plan = connection.plan(trainjob::Registry::KINDS);
        let store = connection.follow_cluster(&cluster, plan, &mut metrics)?;
        (server, store, Some(cluster))
    } else {
        let store = connection.follow_offline(&mut metrics).await?;
        (Server::bind(args.server, Mode::Local).await?, store, None)
    };
    let (termination, stopping) = (apiserver::termination()?, CancellationToken::new());
    let mut history = None;
    if let Some(key) = args.history_config_map {
        let cluster = cluster
            .as_ref()
            .context("--history-config-map needs a cluster")?;
        let client = cluster.client().clone();
        let config_map = HistoryConfigMap::new(client, key, Arc::clone(&store), &mut metrics);
        history = Some(tokio::spawn(
            config_map.run(args.history_sync_period, stopping.clone()),
        ));
    }
    match cluster {
        Some(_) => output::print(&format!("Serving on {}\n", server.url()))?,
        None => output::print(&welcome(&server.url(), &store))?,
    }

    api::metrics::register(&store, args.metrics_top_positions.into(), &mut metrics);
    let hooks = webhooks::routes(args.webhooks, &store, cluster);
    let api = Api {
        catalog: api::catalog(),
        protected: api::routes(&store).merge(hooks.aggregated),
        webhooks: hooks.webhooks,
        pages: dashboard::open_pages(),
        ready: Box::new(move || store.state().readiness.syncing.clone().map_or(Ok(()), Err)),
        metrics,
    };
    let shutdown = async {
        termination.await;
        stopping.cancel();
    };
    server.serve(api, shutdown).await;
    if let Some(last_sync) = history {
        last_sync.await?;
    }
    Ok(ExitCode::SUCCESS)
}

fn namespaced_name(text: &str) -> Result<Key, &'static str> {
    match text.split_once('/') {
        Some((namespace, name)) if is_dns_subdomain(namespace) && is_dns_subdomain(name) => {
            Ok(Key {
                namespace: namespace.into(),
                name: name.into(),
            })
        }
        _ => Err("expected NAMESPACE/NAME, such as queuelens-system/queuelens-history"),
    }
}

/// Commands that work as pasted.
fn welcome(url: &str, store: &Arc<Store>) -> String {
    let state = store.state();
    let is_shell_safe = |name: &str| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    };
    let queues = state.queues.cluster_queues.iter();
    let queues = queues.filter(|(name, queue)| queue.object.is_some() && is_shell_safe(name));
    let root = format!("/apis/{}/{}", visibility::GROUP, visibility::VERSIONS[0]);
    let path = match queues.max_by_key(|(_, queue)| queue.line.len()) {
        Some((name, _)) => format!("{root}/clusterqueues/{name}/pendingworkloads?limit=3"),
        None => root,
    };
    // Without a kubeconfig, kubectl runs no credential plugin of the user's real cluster.
    let kubectl = format!("kubectl --kubeconfig /dev/null --server {url}");
    format!(
        "Serving on {url} (open it for the dashboard). Try:\n\n  \
         {kubectl} get --raw '{path}'\n  \
         {kubectl} get pendingworkloads -A\n\n"
    )
}
