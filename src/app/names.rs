//! The names that a shell can complete. None of them is worth reading a whole cluster for.

use std::collections::BTreeSet;

use super::{
    Connection,
    client::{Client, List, PENDING, RUNNING, Url, if_allowed},
    finder::Row,
    queues::{QueueKind, Summary},
};
use crate::{
    explain::report::OwnerReference,
    model::{Kind, Name, Object},
};

/// Of each resource. Each letter that is typed narrows the search.
const MAX_ROWS: usize = 500;

#[derive(Clone, Copy)]
pub enum NameKind {
    Job,
    ClusterQueue,
    LocalQueue,
    AnyQueue,
    Cohort,
    Namespace,
    Context,
}

impl NameKind {
    /// At least those that start with `prefix`, unless there are very many.
    pub async fn list(
        self,
        connection: &Connection,
        prefix: &str,
    ) -> anyhow::Result<BTreeSet<String>> {
        let kinds: &[Kind] = match self {
            Self::Job => return jobs(connection, prefix).await,
            Self::Context => {
                let contexts = connection.kubectl.read_files()?.contexts;
                return Ok(contexts.into_iter().map(|context| context.name).collect());
            }
            Self::ClusterQueue => &[Kind::ClusterQueue],
            Self::LocalQueue => &[Kind::LocalQueue],
            Self::AnyQueue => &[Kind::ClusterQueue, Kind::LocalQueue],
            Self::Cohort => &[Kind::Cohort],
            Self::Namespace => &[Kind::Namespace],
        };
        let client = cheap_client(connection).await?;
        let scope = connection.scope().await?;
        let mut names = BTreeSet::new();
        for &kind in kinds {
            let queues = match kind {
                Kind::ClusterQueue => Some(QueueKind::Cluster),
                Kind::LocalQueue => Some(QueueKind::Local(scope.as_deref())),
                Kind::Cohort => Some(QueueKind::Cohort),
                _ => None,
            };
            if let (Some(client), Some(queues)) = (&client, queues) {
                let list = if_allowed(client.get::<List<Summary>>(&queues.url()).await)?;
                let items = list.into_iter().flat_map(|list| list.items);
                names.extend(items.map(|queue| queue.metadata.name.to_string()));
            } else {
                let records = connection.records().await?;
                let objects = records.objects(kind, scope.as_deref()).await?;
                let objects = objects.iter().flatten();
                names.extend(objects.map(|object| object.meta().name.to_string()));
            }
        }
        Ok(names)
    }
}

/// Those that wait or run, as `NAME` or, once a slash has been typed, as `KIND/NAME`.
async fn jobs(connection: &Connection, prefix: &str) -> anyhow::Result<BTreeSet<String>> {
    let word = |workload: &Name, owner: Option<OwnerReference>| match (owner, prefix.contains('/'))
    {
        (Some(owner), true) => owner.to_string(),
        (Some(owner), false) => owner.name.to_string(),
        (None, true) => format!("workload/{workload}"),
        (None, false) => workload.to_string(),
    };
    let scope = connection.scope().await?;
    let mut names = BTreeSet::new();
    if let Some(client) = cheap_client(connection).await? {
        let search = prefix.rsplit('/').next().filter(|name| !name.is_empty());
        for plural in [PENDING, RUNNING] {
            let url = Url::new(scope.as_deref(), plural)
                .with("search", search)
                .with("limit", Some(MAX_ROWS));
            let list = if_allowed(client.get::<List<Row>>(&url).await)?;
            let rows = list.into_iter().flat_map(|list| list.items);
            names.extend(rows.map(|row| word(&row.metadata.name, row.status.owner)));
        }
    } else if let Some(namespace) = &scope {
        let records = connection.records().await?;
        let objects = records.objects(Kind::Workload, Some(namespace)).await?;
        for object in objects.into_iter().flatten() {
            if let Object::Workload(workload) = object
                && workload.status().finished.is_none()
            {
                let owner = workload.owner().map(OwnerReference::from);
                names.insert(word(&workload.meta.name, owner));
            }
        }
    }
    Ok(names)
}

/// Absent for a cluster without the server.
async fn cheap_client(connection: &Connection) -> anyhow::Result<Option<Client>> {
    if connection.is_cluster() {
        Client::installed(connection, |_| {}).await
    } else {
        Client::connect(connection, false, |_| {}).await.map(Some)
    }
}
