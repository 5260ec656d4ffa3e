//! Finding the job behind a name that the API does not know, and the Workload that stands for it.

use std::sync::Arc;

use anyhow::bail;
use itertools::Itertools;

use super::{Answer, Finder, ambiguous, subject::JobQuery};
use crate::{
    explain::{report::OwnerReference, words::Count},
    jobs::{Job, SkipDiagnosis},
    model::{Meta, Workload},
};

/// As many as Kueue follows.
const MAX_OWNERS: usize = 10;

impl Finder {
    pub(super) async fn look_up(&self, query: &JobQuery) -> anyhow::Result<Option<Answer>> {
        let jobs = self.jobs(query).await?.unwrap_or_default();
        require_one_namespace(query, jobs.iter().map(|job| &job.meta))?;
        if let Some(job) = jobs.into_iter().next() {
            return self.of_job(job).await.map(Some);
        }
        let workloads = self.workloads(query.namespace.as_deref()).await?;
        let named = workloads
            .iter()
            .flatten()
            .filter(|workload| query.matches(workload));
        require_one_namespace(query, named.clone().map(|workload| &workload.meta))?;
        if let Some(workload) = latest(named) {
            return self.of_workload(workload).await.map(Some);
        }
        if query.kind.matches("Pod")
            && let Some(pod) = self.member_of_group(query).await?
        {
            return self.of_job(pod).await.map(Some);
        }
        Ok(None)
    }

    async fn of_workload(&self, workload: &Workload) -> anyhow::Result<Answer> {
        let now = self.records.now();
        if let Some(finished) = Answer::of_finished_workload(workload, now) {
            return Ok(finished);
        }
        let query = JobQuery::of(&workload.meta.namespace, "Workload", &workload.meta.name);
        let served = self.query_api(&query).await?;
        Ok(served.unwrap_or_else(|| Answer::of_unserved_workload(workload, now)))
    }

    async fn of_job(&self, job: Job) -> anyhow::Result<Answer> {
        let (namespace, asked) = (job.meta.namespace.clone(), job.to_string());
        let workloads = self.workloads(Some(&namespace)).await?;
        let all = || workloads.iter().flatten();
        let is_its = |workload: &&Arc<Workload>| {
            let name = Some(workload.meta.name.as_str());
            let is_named = name == job.prebuilt_workload() || name == job.pod_group();
            let is_open = workload.status().finished.is_none()
                && workload.owners.iter().all(|owner| !owner.controller);
            workload.owners.iter().any(|owner| job.is_meant_by(owner)) || is_named && is_open
        };
        if let Some(workload) = latest(all().filter(is_its)) {
            return self.of_workload(workload).await;
        }

        let mut ancestors = vec![job];
        while let Some(child) = ancestors.last()
            && let Some(owner) = child.controller.clone()
            && !child.is_managed_pod()
            && ancestors.len() <= MAX_OWNERS
        {
            let query = JobQuery::of(&namespace, &owner.kind, &owner.name);
            let mut answer = self.query_api(&query).await?;
            let owned =
                all().filter(|workload| workload.owners.iter().any(|other| other.uid == owner.uid));
            if let (None, Some(workload)) = (
                &answer,
                latest(owned.filter(|workload| query.matches(workload))),
            ) {
                answer = Some(self.of_workload(workload).await?);
            }
            if let Some(mut answer) = answer {
                let owner = OwnerReference::from(&owner);
                answer.notes.push(format!("{asked} is a part of {owner}"));
                return Ok(answer);
            }
            match self.owner(&namespace, &owner).await? {
                Some(parent) => ancestors.push(parent),
                None => break,
            }
        }

        // Kueue queues the topmost job that names a queue.
        let known = |job: &Job| job.kind.is_some();
        let names_queue = |job: &Job| known(job) && job.queue().is_some();
        let top = ancestors.iter().rposition(names_queue);
        let top = top
            .or(ancestors.iter().rposition(known))
            .unwrap_or_default();
        let job = ancestors.swap_remove(top);
        let note = (top > 0).then(|| format!("{asked} is a part of {job}"));
        let mut answer = self.without_workload(job, workloads).await?;
        answer.notes.extend(note);
        Ok(answer)
    }

    async fn without_workload(
        &self,
        job: Job,
        workloads: Option<Vec<Arc<Workload>>>,
    ) -> anyhow::Result<Answer> {
        let now = self.records.now();
        if let Some(finished) = Answer::of_finished_job(&job, now) {
            return Ok(finished);
        }
        let pods = self.pods(&job).await?;
        // Each pod of a Deployment has a Workload of its own. One that waits tells the most.
        let managed = pods.iter().flatten().filter(|pod| pod.is_managed_pod());
        let managed = managed.sorted_by_key(|pod| !pod.is_held()).collect_vec();
        if job.is("Deployment")
            && let Some(pod) = managed.first()
            && let query = JobQuery::of(&pod.meta.namespace, "Pod", &pod.meta.name)
            && let Some(mut answer) = self.query_api(&query).await?
        {
            let held = managed.iter().filter(|pod| pod.is_held()).count();
            answer.notes.push(format!(
                "Kueue queues each pod of {job} by itself, and holds back {held} of its {}",
                Count(managed.len(), "pod")
            ));
            return Ok(answer);
        }
        let around = self.surroundings(&job, workloads, pods).await?;
        let diagnosis = SkipDiagnosis::of(&job, &around);
        let warnings = self.warnings(&job).await?;
        let has_read_workloads = around.workloads.is_some() || self.connection.is_cluster();
        let mut answer = Answer::of_skipped_job(&job, &diagnosis, has_read_workloads, now);
        answer.add_events(&warnings);
        Ok(answer)
    }
}

/// The one that has not finished, or else the last to finish.
fn latest<'a>(workloads: impl Iterator<Item = &'a Arc<Workload>>) -> Option<&'a Arc<Workload>> {
    workloads.max_by_key(|workload| {
        let finished = workload.status().finished.as_ref();
        (
            finished.is_none(),
            finished.and_then(|finished| finished.at),
        )
    })
}

fn require_one_namespace<'a>(
    query: &JobQuery,
    found: impl Iterator<Item = &'a Meta>,
) -> anyhow::Result<()> {
    let namespaces = found.map(|meta| &meta.namespace).unique().collect_vec();
    if namespaces.len() > 1 {
        let choices = namespaces
            .iter()
            .map(|namespace| format!("{namespace}/{}", query.name));
        bail!(ambiguous(&query.name, "jobs", choices));
    }
    Ok(())
}
