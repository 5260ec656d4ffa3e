//! `queuelens cohorts`

use std::process::ExitCode;

use super::{
    Connection,
    output::{self, Format, Screen, headed, plain, table},
};
use crate::{
    api::lens::CohortSummary,
    app::{
        client::{Client, List},
        queues::QueueKind,
    },
    explain::{report::FlavorQuota, words},
};

#[derive(clap::Args)]
pub struct Args {
    /// Only this cohort
    name: Option<String>,
    #[command(flatten)]
    output: output::ListOptions,
}

const NONE: &str = "<none>";
const HEADER: [&str; 11] = [
    "COHORT", "MEMBER", "KIND", "WEIGHT", "SHARE", "FLAVOR", "RESOURCE", "NOMINAL", "USED",
    "BORROWED", "LENT",
];

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let options = &args.output;
    let client = Client::connect(connection, options.watch, output::warning).await?;
    let mut url = QueueKind::Cohort.url();
    if let Some(name) = &args.name {
        client.require(QueueKind::Cohort, name).await?;
        url = url.join(name);
    }
    output::show(options.watch, async || {
        let text = match options.document(&client, &url).await? {
            Some(document) => document,
            None => {
                let cohorts = match args.name {
                    Some(_) => vec![client.get(&url).await?],
                    None => {
                        let mut list = client.get(&url).await?;
                        options.sort(&mut list)?;
                        serde_json::from_value::<List<CohortSummary>>(list)?.items
                    }
                };
                let is_wide = options.format == Some(Format::Wide);
                let rows = cohorts.iter().flat_map(|cohort| rows(cohort, is_wide));
                options.apply_no_headers(table(&headed(&HEADER, rows), "", plain))
            }
        };
        Ok(Screen::or_nothing(text, "cohorts", None, options.watch))
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

/// Its members, and then their sums with its own quota.
fn rows(cohort: &CohortSummary, is_wide: bool) -> Vec<Vec<String>> {
    let (name, status) = (&*cohort.metadata.name, &cohort.status);
    if let Some(why) = &status.message {
        output::warning(&format!("cohort {name} has no figures: {why}"));
    }
    let mut rows = Vec::new();
    for member in &status.members {
        let kind = format!("{:?}", member.kind);
        let share = member.share.map_or(NONE.into(), |share| share.to_string());
        let start = [name, &member.name, &kind, &member.weight, &share];
        rows.extend(quota(start, &member.flavors, is_wide));
    }
    rows.extend(quota(
        [name, "(total)", "", "", ""],
        &status.flavors,
        is_wide,
    ));
    rows
}

fn quota(start: [&str; 5], flavors: &[FlavorQuota], is_wide: bool) -> Vec<Vec<String>> {
    let row = |rest: &[&str]| {
        start
            .iter()
            .chain(rest)
            .map(|cell| (*cell).to_owned())
            .collect()
    };
    let mut rows = Vec::new();
    for flavor in flavors {
        let names = flavor.resources.iter().map(|quota| &quota.name);
        let main = names.min_by_key(|name| words::prominence(name));
        for quota in &flavor.resources {
            if is_wide || Some(&quota.name) == main || quota.borrowed != "0" || quota.lent != "0" {
                rows.push(row(&[
                    &flavor.name,
                    &quota.name,
                    &quota.nominal,
                    &quota.reserved,
                    &quota.borrowed,
                    &quota.lent,
                ]));
            }
        }
    }
    if rows.is_empty() {
        rows.push(row(&[NONE]));
    }
    rows
}
