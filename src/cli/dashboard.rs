//! `queuelens dashboard`

use std::{net::SocketAddr, process::ExitCode, time::Duration};

use anyhow::ensure;

use super::{Connection, Failure, output};
use crate::{
    apiserver::{self, Mode, Secret, Server, ServerOptions},
    app::client::{Client, JSON, Url, if_allowed},
    dashboard::{self, OneTimeSecret},
};

/// It forwards only reads of queuelens.dev and visibility.kueue.x-k8s.io, and previews. The
/// address that it prints lets one browser in, and nobody else on this machine.
#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on, which must be loopback without --shared
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8083")]
    listen: SocketAddr,
    /// Serve everyone, each with their own bearer token and never with credentials of ours
    #[arg(long)]
    pub shared: bool,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    if args.shared {
        serve_everyone(args.listen, connection).await?;
    } else {
        serve_user(args.listen, connection).await?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve_user(listen: SocketAddr, connection: &Connection) -> anyhow::Result<()> {
    ensure!(
        listen.ip().is_loopback(),
        Failure::Usage(format!(
            "{listen} is not a loopback address, and without --shared the dashboard acts with \
             your credentials"
        ))
    );
    let (key, secret) = (Secret::random()?, Secret::random()?);
    let server = Server::bind(
        ServerOptions::listening_on(listen),
        Mode::Private(key.clone()),
    )
    .await?;
    let client = Client::connect(connection, true, output::warning).await?;
    let (url, page) = (server.url(), first_page(&client, connection).await);
    let address = move |secret: &Secret| format!("{url}/?token={}{page}", secret.expose());
    let shutdown = apiserver::termination()?;
    output::print(&format!("The dashboard is at {}\n", address(&secret)))?;

    let one_time = OneTimeSecret::new(key, secret, move |next| {
        // The browser that has come in is served even if nobody reads our output any more.
        let _ = output::print(&format!("For another browser, use {}\n", address(next)));
    });
    let api = dashboard::private_api(client.with_reported_positions(), one_time);
    server.serve(api, shutdown).await;
    Ok(())
}

async fn serve_everyone(listen: SocketAddr, connection: &Connection) -> anyhow::Result<()> {
    ensure!(
        connection.is_cluster(),
        Failure::Usage("--shared needs a cluster, to check each caller's token".into())
    );
    let client = dashboard::client_without_credentials(connection.kubectl.config()?)?;
    let options = ServerOptions {
        // All come from the Ingress, and one address may take only half.
        max_connections: 8192,
        max_watches: 1024,
        // Time for an Ingress to stop sending requests here.
        shutdown_delay_duration: Duration::from_secs(5),
        ..ServerOptions::listening_on(listen)
    };
    let server = Server::bind(options, Mode::Proxy(client.clone())).await?;
    let shutdown = apiserver::termination()?;
    output::print(&format!("The shared dashboard is at {}/\n", server.url()))?;

    server.serve(dashboard::shared_api(client), shutdown).await;
    Ok(())
}

/// The whole cluster, unless the user named a namespace or may see no more than their context's.
async fn first_page(client: &Client, connection: &Connection) -> String {
    let Some(namespace) = &client.scope else {
        return String::new();
    };
    if connection.namespace.is_none() {
        let everywhere = Url::new(None, "pendingworkloads").with("limit", Some(1));
        // Any failure but a refusal is for the page to show.
        let answer = if_allowed(client.fetch(&everywhere, JSON).await);
        if !matches!(answer, Ok(None)) {
            return String::new();
        }
    }
    let namespace: String = form_urlencoded::byte_serialize(namespace.as_bytes()).collect();
    format!("#/?namespace={namespace}")
}
