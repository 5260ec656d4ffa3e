//! Asking the API for a workload that waits or runs.

use anyhow::bail;
use itertools::Itertools;
use serde::Deserialize;

use super::{Answer, Finder, ambiguous, subject::Reading};
use crate::{
    api::lens::{LocalQueueSummary, Object},
    app::client::{List, PENDING, RUNNING, Url, if_allowed, if_found},
    explain::{report::OwnerReference, words::Count},
};

/// What both resources tell.
pub type Row = Object<Owned>;

#[derive(Deserialize)]
pub struct Owned {
    pub owner: Option<OwnerReference>,
}

impl Finder {
    /// In the order in which a workload passes through the two, so that a start cannot hide it.
    pub(super) async fn ask(&self, reading: &Reading) -> anyhow::Result<Option<Answer>> {
        if !self.client.initialized() && !self.may_wait_or_run(reading).await? {
            return Ok(None);
        }
        if let Some(answer) = self.ask_in(PENDING, reading).await? {
            return Ok(Some(answer));
        }
        match if_found(if_allowed(self.ask_in(RUNNING, reading).await))?.flatten() {
            Some(answer) => Ok(answer),
            None => self.ask_queues(reading).await,
        }
    }

    async fn may_wait_or_run(&self, reading: &Reading) -> anyhow::Result<bool> {
        let workloads = self.workloads(reading.namespace.as_deref()).await?;
        Ok(workloads.is_none_or(|workloads| {
            let mut named = workloads.iter().filter(|workload| reading.names(workload));
            named.any(|workload| workload.status().finished.is_none())
        }))
    }

    async fn ask_in(&self, plural: &str, reading: &Reading) -> anyhow::Result<Option<Answer>> {
        let client = self.client().await?;
        let (namespace, name) = (reading.namespace.as_deref(), &*reading.name);
        let get = async |namespace: &str, name: &str| {
            let url = Url::new(Some(namespace), plural).join(name);
            let document = if_found(client.get(&url).await)?;
            document.map(Answer::served).transpose()
        };
        let search = async |field| {
            let url = Url::new(namespace, plural).field(field, Some(name));
            anyhow::Ok(client.get::<List<Row>>(&url).await?.items)
        };
        let mut rows = Vec::new();
        if reading.kind.takes_workloads() {
            match namespace {
                Some(namespace) => {
                    if let Some(answer) = get(namespace, name).await? {
                        return Ok(Some(answer));
                    }
                }
                None => rows = search("metadata.name").await?,
            }
        }
        if rows.is_empty() {
            rows = search("status.owner.name").await?;
            rows.retain(|row| match &row.status.owner {
                Some(owner) if owner.name == name => reading.kind.takes(&owner.kind),
                // A row shows one owner. The others are pods of its group.
                _ => reading.kind.takes("Pod"),
            });
        }
        let Some((first, others)) = rows.split_first() else {
            return Ok(None);
        };
        let job = |row: &'_ Row| (row.metadata.namespace.clone(), row.status.owner.clone());
        if others.iter().any(|row| job(row) != job(first)) {
            let keys = rows.iter().map(|row| &row.metadata);
            let keys = keys.map(|it| format!("workload/{} -n {}", it.name, it.namespace));
            bail!(ambiguous(name, "workloads", keys));
        }
        let mut answer = get(&first.metadata.namespace, &first.metadata.name).await?;
        if let (Some(answer), Some(owner)) = (&mut answer, &first.status.owner)
            && owner.name != name
            && first.metadata.name != name
        {
            answer
                .notes
                .push(format!("pod/{name} is queued together with {owner}"));
        }
        if let (Some(answer), [_, ..]) = (&mut answer, others) {
            let names = others.iter().take(5).map(|row| &row.metadata.name);
            answer.notes.push(format!(
                "its job has {} at this stage, such as {}",
                Count(others.len(), "more workload"),
                names.format(", ")
            ));
        }
        Ok(answer)
    }

    /// For an older server, or a role that lacks `runningworkloads`.
    async fn ask_queues(&self, reading: &Reading) -> anyhow::Result<Option<Answer>> {
        let url = Url::new(reading.namespace.as_deref(), "localqueuesummaries");
        let client = self.client().await?;
        let queues = if_allowed(client.get::<List<LocalQueueSummary>>(&url).await)?;
        for queue in queues.into_iter().flat_map(|list| list.items) {
            for holder in queue.status.backlog.holders {
                let is_it =
                    |it: &OwnerReference| it.name == *reading.name && reading.kind.takes(&it.kind);
                if reading.kind.takes_workloads() && holder.name == *reading.name
                    || holder.owner.as_ref().is_some_and(is_it)
                {
                    let (queue, now) = (queue.status.cluster_queue_name, self.records.now());
                    return Ok(Some(Answer::of_holder(holder, queue, now)));
                }
            }
        }
        Ok(None)
    }
}
