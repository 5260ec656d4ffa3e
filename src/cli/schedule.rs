//! `queuelens schedule`

use std::process::ExitCode;

use super::Connection;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _connection: &Connection) -> anyhow::Result<ExitCode> {
    anyhow::bail!("schedule is not built yet")
}
