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

use anyhow::bail;
use itertools::Itertools;

use self::subject::Reading;
pub use self::{
    answer::{Answer, FinishedWorkload, Progress, Stage},
    subject::Subject,
};
use super::{
    Connection, Failure,
    client::{Client, Warn, if_allowed},
};
use crate::source::Records;

pub struct Finder {
    pub client: Client,
    records: Records,
    connection: Connection,
    subject: Subject,
    readings: Vec<Reading>,
}

impl Finder {
    /// With `live`, each search sees the source as it is by then.
    pub async fn connect(
        connection: &Connection,
        subject: Subject,
        live: bool,
        warn: Warn,
    ) -> anyhow::Result<Self> {
        let mut readings = subject.readings()?;
        let connect = async |connection| Client::with_records(connection, live, warn).await;
        // Without the server, a tenant reads one namespace, so it must be the one that they named.
        let narrowed = Connection {
            namespace: readings.first().and_then(|it| it.namespace.clone()),
            ..connection.clone()
        };
        let mut connected = None;
        if connection.is_cluster() && narrowed.namespace.is_some() {
            connected = if_allowed(connect(&narrowed).await)?;
        }
        let (client, records) = match connected {
            Some(connected) => connected,
            None => connect(connection).await?,
        };
        let scope = connection.scope(client.context_namespace.as_deref());
        for reading in &mut readings {
            reading.namespace = reading.namespace.take().or(scope.clone());
        }
        Ok(Self {
            client,
            records,
            connection: connection.clone(),
            subject,
            readings,
        })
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
        let namespace = self.readings.first().and_then(|it| it.namespace.as_deref());
        let fate = match self.find().await? {
            Some(answer) if answer.progress() != Progress::Deleted => return Ok(answer),
            None if self.workloads(namespace).await?.is_none() => "was deleted, or finished,",
            _ => "was deleted",
        };
        let message = format!("{} {fate} before it was seen to start", self.subject);
        bail!(Failure::Deleted(message))
    }

    async fn find(&self) -> anyhow::Result<Option<Answer>> {
        let mut refusal = None;
        for (rank, reading) in self.readings.iter().enumerate() {
            match self.find_as(reading).await {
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

    async fn find_as(&self, reading: &Reading) -> anyhow::Result<Option<Answer>> {
        let answer = match self.ask(reading).await? {
            Some(answer) => Some(answer),
            None => self.look_up(reading).await?,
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
            let positions = self.client.reported_positions(queue).await?;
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
        answer.consult(&job);
        if answer.awaits_pods() {
            answer.quote(&self.warnings(&job).await?);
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
