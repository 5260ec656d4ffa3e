//! `queuelens why`

mod story;

use std::process::ExitCode;

use anyhow::bail;
use itertools::Itertools;

use self::story::Story;
use super::{
    Connection, Failure,
    client::{Client, List, Url, if_allowed, if_found},
    output::{self, Format, Screen},
};
use crate::{
    api::lens::{ClusterQueueSummary, LocalQueueSummary, PendingWorkload},
    explain::report::{Backlog, Holder, OwnerReference},
};

const WORKLOADS: &str = "pendingworkloads";

#[derive(clap::Args)]
pub struct Args {
    /// A Workload's name, or its owner such as job/train-42
    name: String,
    #[command(flatten)]
    output: output::Options,
}

/// What the user named.
struct Subject<'a> {
    /// In lower case, without its group. Absent for a bare name.
    kind: Option<String>,
    name: &'a str,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    let subject = Subject::parse(&args.name)?;
    let options = &args.output;
    let client = Client::connect(connection, options.watch).await?;
    let mut has_waited = false;
    output::show(options.watch, async || {
        let Some((url, workload)) = find(&client, &subject).await? else {
            let text = match find_running(&client, &subject).await? {
                Some(holder) => story::started(&holder),
                None if has_waited => {
                    format!("{} is no longer waiting.\n", output::clean(&args.name))
                }
                None => bail!(not_found(&client, &args.name)),
            };
            // JSON and YAML have no object to show, and a sentence would break their reader.
            return match options.format {
                None | Some(Format::Wide) => Ok(Screen {
                    text,
                    is_final: true,
                }),
                _ if has_waited => Ok(Screen {
                    text: String::new(),
                    is_final: true,
                }),
                _ => bail!(Failure::NotFound(format!(
                    "{} is not waiting: it has started",
                    args.name
                ))),
            };
        };
        has_waited = true;
        let text = match options.document(&client, &url).await? {
            Some(document) => document,
            None => {
                let shown = if options.format == Some(Format::Wide) {
                    20
                } else {
                    5
                };
                gather(&client, workload, shown).await?.to_string()
            }
        };
        Ok(Screen {
            text,
            is_final: false,
        })
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}

impl<'a> Subject<'a> {
    fn parse(text: &'a str) -> Result<Self, Failure> {
        let (kind, name) = text
            .split_once('/')
            .map_or((None, text), |(kind, name)| (Some(kind), name));
        if name.is_empty() || name.contains('/') || kind == Some("") {
            return Err(Failure::Usage(format!(
                "{text:?} is neither NAME nor KIND/NAME"
            )));
        }
        Ok(Self {
            kind: kind
                .and_then(|kind| kind.split('.').next())
                .map(str::to_lowercase),
            name,
        })
    }

    fn may_be_workload(&self) -> bool {
        let kinds = [
            "workload",
            "workloads",
            "wl",
            "pw",
            "pendingworkload",
            "pendingworkloads",
        ];
        self.kind
            .as_deref()
            .is_none_or(|kind| kinds.contains(&kind))
    }

    fn is_owner(&self, owner: Option<&OwnerReference>) -> bool {
        owner.is_some_and(|owner| {
            let singular = owner.kind.to_lowercase();
            let is_kind =
                |kind: &String| kind == &singular || kind.strip_suffix('s') == Some(&singular);
            owner.name == self.name && self.kind.as_ref().is_none_or(is_kind)
        })
    }
}

/// The waiting workload that the subject names or, failing that, owns.
async fn find(
    client: &Client,
    subject: &Subject<'_>,
) -> anyhow::Result<Option<(Url, PendingWorkload)>> {
    let get = async |namespace: &str, name: &str| {
        let url = Url::new(Some(namespace), WORKLOADS).join(name);
        anyhow::Ok(if_found(client.get(&url).await)?.map(|workload| (url, workload)))
    };
    let search = async |field| {
        let url = Url::new(client.scope.as_deref(), WORKLOADS).field(field, Some(subject.name));
        anyhow::Ok(client.get::<List<PendingWorkload>>(&url).await?.items)
    };
    let mut found = Vec::new();
    if subject.may_be_workload() {
        match &client.scope {
            Some(namespace) => {
                if let Some(found) = get(namespace, subject.name).await? {
                    return Ok(Some(found));
                }
            }
            None => found = search("metadata.name").await?,
        }
    }
    if found.is_empty() {
        found = search("status.owner.name").await?;
        found.retain(|workload| subject.is_owner(workload.status.owner.as_ref()));
    }
    match &found[..] {
        [] => Ok(None),
        [only] => get(&only.metadata.namespace, &only.metadata.name).await,
        several => {
            let choices = several.iter().take(10).map(|it| &it.metadata);
            let choices = choices.map(|it| format!("\n  workload/{} -n {}", it.name, it.namespace));
            let (name, count) = (subject.name, several.len());
            bail!(Failure::Usage(format!(
                "{name} matches {count} workloads; name one:{}",
                choices.format("")
            )))
        }
    }
}

async fn find_running(client: &Client, subject: &Subject<'_>) -> anyhow::Result<Option<Holder>> {
    let url = Url::new(client.scope.as_deref(), "localqueuesummaries");
    let queues = if_allowed(client.get::<List<LocalQueueSummary>>(&url).await)?;
    let queues = queues.into_iter().flat_map(|list| list.items);
    Ok(queues
        .flat_map(|queue| queue.status.backlog.holders)
        .find(|holder| {
            (subject.may_be_workload() && holder.name == subject.name)
                || subject.is_owner(holder.owner.as_ref())
        }))
}

fn not_found(client: &Client, name: &str) -> Failure {
    let place = client
        .scope
        .as_ref()
        .map(|namespace| format!(" in namespace {namespace}"));
    Failure::NotFound(format!(
        "{name} is not waiting{}: it has started or finished, or Kueue has no Workload for it",
        place.unwrap_or_default()
    ))
}

/// Adds who is just ahead and who holds the quota, as far as the user may see them.
async fn gather(client: &Client, workload: PendingWorkload, shown: usize) -> anyhow::Result<Story> {
    let status = &workload.status;
    let (mut ahead, mut backlog) = (Vec::new(), Backlog::default());
    let mut sees_all = false;
    if let Some((queue, local)) = status
        .cluster_queue_name
        .as_ref()
        .zip(status.position_in_local_queue)
    {
        let namespace = Some(workload.metadata.namespace.as_str());
        let before = async |url: Url, position: usize| {
            let count = shown.min(position);
            let url = url
                .with("offset", Some(position - count))
                .with("limit", Some(count.max(1)));
            let list = if_allowed(client.get::<List<PendingWorkload>>(&url).await)?;
            anyhow::Ok(list.map(|list| list.items.into_iter().take(count).collect_vec()))
        };
        let line = Url::new(None, WORKLOADS).field("status.clusterQueueName", Some(queue));
        let summary = Url::new(None, "clusterqueuesummaries").join(queue);
        let (everyone, summary) = tokio::try_join!(
            before(line, status.position_in_cluster_queue.unwrap_or(0)),
            async {
                if_found(if_allowed(
                    client.get::<ClusterQueueSummary>(&summary).await,
                ))
            },
        )?;
        sees_all = everyone.is_some();
        let lane = Url::new(namespace, WORKLOADS)
            .field("status.localQueueName", Some(&status.local_queue_name));
        ahead = match everyone {
            Some(everyone) => everyone,
            None => before(lane, local).await?.unwrap_or_default(),
        };
        backlog = summary
            .flatten()
            .map(|it| it.status.backlog)
            .unwrap_or_default();
    }
    Ok(Story {
        workload,
        ahead,
        sees_all,
        backlog,
        shown,
    })
}
