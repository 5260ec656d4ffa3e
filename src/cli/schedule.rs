//! `queuelens schedule`

use std::{num::NonZeroU32, process::ExitCode};

use anyhow::bail;

use super::{Connection, Failure, plan::require_whole_cluster};
use crate::{
    apiserver::termination,
    placement::DEFAULT_SCHEDULER,
    scheduler::{self, Error, SchedulerOptions},
};

/// It touches only pods whose spec.schedulerName is its own, and waits while another instance
/// holds the Lease of that name.
#[derive(clap::Args)]
pub struct Args {
    /// The schedulerName of the pods to bind
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SCHEDULER, value_parser = name)]
    scheduler_name: String,
    /// Where the Lease is; every instance must agree
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = name)]
    lease_namespace: String,
    /// The most requests a second to send to the API server
    #[arg(long, value_name = "N", default_value = "1000")]
    qps: NonZeroU32,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    if !connection.is_cluster() {
        let message = "schedule needs a cluster; use plan with --from or --demo";
        bail!(Failure::Usage(message.into()));
    }
    require_whole_cluster(connection, true)?;
    let settings = SchedulerOptions {
        name: args.scheduler_name,
        lease_namespace: args.lease_namespace,
        qps: args.qps,
    };
    match scheduler::run(connection.cluster().await?, settings, termination()?).await {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Error::Forbidden(message)) => bail!(Failure::Forbidden(message)),
        Err(error) => Err(error.into()),
    }
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
    if (1..=63).contains(&text.len()) && text.chars().all(is_allowed) {
        Ok(text.into())
    } else {
        Err("expected up to 63 lower-case letters, digits, '-' and '.'")
    }
}
