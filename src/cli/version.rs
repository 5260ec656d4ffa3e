//! `queuelens version`

use std::process::ExitCode;

use serde::Serialize;

use super::{Connection, output};
use crate::app::client::server_version;

#[derive(clap::Args)]
pub struct Args {
    /// Only this program's version, without asking the cluster
    #[arg(long)]
    client: bool,
    /// The output format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
}

/// In the shape of `kubectl version -o json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Versions<'a> {
    client_version: VersionInfo<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server_version: Option<VersionInfo<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct VersionInfo<'a> {
    git_version: &'a str,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let client = concat!("v", env!("CARGO_PKG_VERSION"));
    let asks_server = connection.is_cluster() && !args.client;
    let server = if asks_server {
        server_version(connection).await
    } else {
        Ok(None)
    };
    let versions = Versions {
        client_version: VersionInfo {
            git_version: client,
        },
        server_version: match &server {
            Ok(Some(git_version)) => Some(VersionInfo { git_version }),
            _ => None,
        },
    };
    let server_line = match &server {
        Ok(Some(version)) => format!("Server Version: {}\n", output::clean(version)),
        Ok(None) if asks_server => "Server Version: not installed\n".into(),
        _ => String::new(),
    };
    output::print(&match args.output {
        None => format!("Client Version: {client}\n{server_line}"),
        Some(Format::Json) => output::json(&versions)?,
        Some(Format::Yaml) => output::yaml(&versions, false)?,
    })?;
    // As kubectl does, it has told its own version even if the cluster cannot be reached.
    server?;
    Ok(ExitCode::SUCCESS)
}
