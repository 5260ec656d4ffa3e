//! From any name of a job to the stage that it is at.
//!
//! The API knows what waits and what runs. The rest takes the objects themselves: jobs without a
//! Workload, finished Workloads, and what only a job's own status and Events show.

mod answer;
mod owners;
mod reads;
mod served;
mod subject;
mod suggest;

use std::{collections::HashMap, sync::Arc};

use anyhow::bail;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub(super) use self::served::Row;
use self::subject::JobQuery;
pub use self::{
    answer::{Answer, FinishedWorkload, Progress, Stage},
    subject::JobName,
};
use super::{
    Connection, Failure,
    client::{Client, MANY_WORKLOADS, Warn, count_workloads, if_allowed},
};
use crate::{model::Workload, source::Records};

/// Absent if they may not be read.
type Workloads = Option<Vec<Arc<Workload>>>;

pub struct Finder {
    /// On a large cluster without the server, it stays empty unless the job waits or runs.
    client: OnceCell<Client>,
    records: Records,
    /// What the current search has listed, by namespace.
    workloads: Mutex<HashMap<Option<String>, Workloads>>,
    connection: Connection,
    /// The namespace of a name that gives none.
    scope: Option<String>,
    subject: JobName,
    queries: Vec<JobQuery>,
    live: bool,
    warn: Warn,
}

impl Finder {
    /// With `live`, each search sees the source as it is by then.
    pub async fn connect(
        connection: &Connection,
        subject: JobName,
        live: bool,
        warn: Warn,
    ) -> anyhow::Result<Self> {
        let mut queries = subject.queries()?;
        let scope = connection.scope().await?;
        for query in &mut queries {
            query.namespace = query.namespace.take().or(scope.clone());
        }
        let finder = Self {
            client: OnceCell::new_with(Client::installed(connection, warn).await?),
            records: connection.records().await?,
            workloads: Mutex::default(),
            connection: connection.clone(),
            scope,
            subject,
            queries,
            live,
            warn,
        };
        if live || !finder.client.initialized() && !finder.should_start_in_namespace().await? {
            finder.client().await?;
        }
        Ok(finder)
    }

    /// Without the server, the first call reads the whole source.
    pub async fn client(&self) -> anyhow::Result<&Client> {
        let load = async |connection: &Connection| {
            Client::in_process(connection, &self.records, self.live, self.warn).await
        };
        let connect = async || {
            // A tenant reads one namespace, so it must be the one that they named.
            if self.connection.is_cluster() && self.namespace() != self.scope.as_deref() {
                let named = Connection {
                    namespace: self.namespace().map(Into::into),
                    ..self.connection.clone()
                };
                if let Some(client) = if_allowed(load(&named).await)? {
                    return Ok(client);
                }
            }
            load(&self.connection).await
        };
        self.client.get_or_try_init(connect).await
    }

    /// Where the job most likely is.
    fn namespace(&self) -> Option<&str> {
        self.queries.first()?.namespace.as_deref()
    }

    /// A job that has finished, has no Workload or does not exist needs only its own namespace.
    /// Looking there first is worth it where that adds at most a tenth to reading everything.
    async fn should_start_in_namespace(&self) -> anyhow::Result<bool> {
        let (Records::Cluster(cluster), Some(namespace)) = (&self.records, self.namespace()) else {
            return Ok(false);
        };
        let Some(all @ MANY_WORKLOADS..) = count_workloads(cluster, None).await? else {
            return Ok(false);
        };
        let own = count_workloads(cluster, Some(namespace)).await?;
        Ok(own.is_some_and(|own| own <= all / 10))
    }

    /// Fails, with suggestions, if there is no such job.
    pub async fn require(&self) -> anyhow::Result<Answer> {
        match self.find().await? {
            Some(answer) => Ok(answer),
            None => bail!(self.not_found().await?),
        }
    }

    /// For a job that has been found before. Fails if it is gone.
    pub async fn follow(&self) -> anyhow::Result<Answer> {
        let fate = match self.find().await? {
            Some(answer) if answer.progress() != Progress::Deleted => return Ok(answer),
            None if self.workloads(self.namespace()).await?.is_none() => {
                "was deleted, or finished,"
            }
            _ => "was deleted",
        };
        let message = format!("{} {fate} before it was seen to start", self.subject);
        bail!(Failure::Deleted(message))
    }

    async fn find(&self) -> anyhow::Result<Option<Answer>> {
        self.workloads.lock().clear();
        let mut refusal = None;
        for (rank, query) in self.queries.iter().enumerate() {
            match self.find_as(query).await {
                Ok(Some(answer)) => return Ok(Some(answer)),
                Ok(None) => {}
                // A refusal of what the user hardly meant would only mislead.
                Err(error) if matches!(error.downcast_ref(), Some(Failure::Forbidden(_))) => {
                    if rank == 0 {
                        refusal = Some(error);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        refusal.map_or(Ok(None), Err)
    }

    async fn find_as(&self, query: &JobQuery) -> anyhow::Result<Option<Answer>> {
        let answer = match self.query_api(query).await? {
            Some(answer) => Some(answer),
            None => self.look_up(query).await?,
        };
        let Some(mut answer) = answer else {
            return Ok(None);
        };
        self.add_position(&mut answer).await?;
        self.add_job(&mut answer).await?;
        Ok(Some(answer))
    }

    async fn add_position(&self, answer: &mut Answer) -> anyhow::Result<()> {
        if let Stage::Pending(workload) = answer.stage()
            && workload.status.position_in_local_queue.is_some()
        {
            let queue = Some(&*workload.status.local_queue_name);
            let positions = self.client().await?.reported_positions(queue).await?;
            if let Some(position) = positions.get(&workload.metadata.name) {
                answer.set_reported_position(*position);
            }
        }
        Ok(())
    }

    async fn add_job(&self, answer: &mut Answer) -> anyhow::Result<()> {
        let Some(owner) = answer.owner_to_read() else {
            return Ok(());
        };
        let Some(job) = self.owner(&answer.metadata().namespace, &owner).await? else {
            return Ok(());
        };
        answer.apply_job_status(&job);
        if answer.is_waiting_for_pods() {
            answer.add_events(&self.warnings(&job).await?);
        }
        Ok(())
    }
}

/// Asks the user to choose among names that each work as an argument.
pub(super) fn ambiguous(name: &str, what: &str, choices: impl Iterator<Item = String>) -> Failure {
    let choices = choices.collect_vec();
    let (count, shown) = (choices.len(), choices.iter().take(10).format("\n  "));
    Failure::Usage(format!(
        "{name} matches {count} {what}; name one:\n  {shown}"
    ))
}
