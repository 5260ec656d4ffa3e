//! `queuelens dashboard`

use std::{net::SocketAddr, process::ExitCode};

use anyhow::ensure;

use super::{Connection, Failure, output};
use crate::{
    apiserver::{self, Api, Mode, Options, Server},
    app::client::{Client, JSON, Url, if_allowed},
    dashboard,
};

/// It forwards only reads of queuelens.dev and visibility.kueue.x-k8s.io. While it runs, anyone
/// who can log in to this machine can make those reads as you.
#[derive(clap::Args)]
pub struct Args {
    /// The loopback address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8083")]
    listen: SocketAddr,
}

pub async fn run(Args { listen }: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    ensure!(
        listen.ip().is_loopback(),
        Failure::Usage(format!(
            "{listen} is not a loopback address, and the dashboard acts with your credentials"
        ))
    );
    let server = Server::bind(Options::listening_on(listen), Mode::Local).await?;
    let client = Client::connect(connection, true, output::warning).await?;
    let page = first_page(&client, connection).await;
    let shutdown = apiserver::termination()?;
    output::print(&format!("The dashboard is at {}/{page}\n", server.url()))?;

    let api = Api {
        protected: dashboard::proxy::routes(client.inner),
        local: dashboard::routes(),
        ..Api::default()
    };
    server.serve(api, shutdown).await;
    Ok(ExitCode::SUCCESS)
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
