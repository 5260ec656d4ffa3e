//! Asking the API for a workload that waits or runs.

use anyhow::bail;
use itertools::Itertools;
use serde::Deserialize;

use super::{Answer, Finder, ambiguous, subject::JobQuery};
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
    pub(super) async fn query_api(&self, query: &JobQuery) -> anyhow::Result<Option<Answer>> {
        if !self.client.initialized() && !self.may_be_pending_or_running(query).await? {
            return Ok(None);
        }
        if let Some(answer) = self.query_resource(PENDING, query).await? {
            return Ok(Some(answer));
        }
        match if_found(if_allowed(self.query_resource(RUNNING, query).await))?.flatten() {
            Some(answer) => Ok(answer),
            None => self.query_queue_summaries(query).await,
        }
    }

    async fn may_be_pending_or_running(&self, query: &JobQuery) -> anyhow::Result<bool> {
        let workloads = self.workloads(query.namespace.as_deref()).await?;
        Ok(workloads.is_none_or(|workloads| {
            let mut named = workloads.iter().filter(|workload| query.matches(workload));
            named.any(|workload| workload.status().finished.is_none())
        }))
    }

    async fn query_resource(
        &self,
        plural: &str,
        query: &JobQuery,
    ) -> anyhow::Result<Option<Answer>> {
        let client = self.client().await?;
        let (namespace, name) = (query.namespace.as_deref(), &*query.name);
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
        if query.kind.matches_workloads() {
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
                Some(owner) if owner.name == name => query.kind.matches(&owner.kind),
                // A row shows one owner. The others are pods of its group.
                _ => query.kind.matches("Pod"),
            });
        }
        let Some((first, others)) = rows.split_first() else {
            return Ok(None);
        };
        let job = |row: &'_ Row| (row.metadata.namespace.clone(), row.status.owner.clone());
        if others.iter().any(|row| job(row) != job(first)) {
            let keys = rows.iter().map(|row| &row.metadata);
            let keys = keys.map(|meta| format!("workload/{} -n {}", meta.name, meta.namespace));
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
    async fn query_queue_summaries(&self, query: &JobQuery) -> anyhow::Result<Option<Answer>> {
        let url = Url::new(query.namespace.as_deref(), "localqueuesummaries");
        let client = self.client().await?;
        let queues = if_allowed(client.get::<List<LocalQueueSummary>>(&url).await)?;
        for queue in queues.into_iter().flat_map(|list| list.items) {
            for holder in queue.status.backlog.holders {
                let is_it = |owner: &OwnerReference| {
                    owner.name == *query.name && query.kind.matches(&owner.kind)
                };
                if query.kind.matches_workloads() && holder.name == *query.name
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
