//! The objects that the finder reads by itself. Each answer is absent where it is unknown.

use std::sync::Arc;

use anyhow::Context;
use futures::future::try_join_all;

use super::{Finder, subject::JobQuery};
use crate::{
    jobs::{GROUP_NAME, Job, JobContext, JobKind, KINDS, Warning},
    model::{Change, Config, Key, Kind, Object, Owner, Requirement, Selector, Workload},
    queue::Manager,
    source::{Records, Search},
};

type Known<T> = anyhow::Result<Option<T>>;

impl Finder {
    /// The jobs that a query names, each before those that it may have made.
    pub(super) async fn jobs(&self, query: &JobQuery) -> Known<Vec<Job>> {
        let search = Search {
            namespace: query.namespace.as_deref(),
            name: Some(&query.name),
            ..Search::default()
        };
        let kinds = KINDS.iter().filter(|kind| query.kind.matches(kind.name));
        let reads = kinds.map(async |kind| {
            let (api_version, kind) = (kind.api_version, kind.name);
            let found = self
                .read(Search {
                    api_version,
                    kind,
                    ..search
                })
                .await?;
            anyhow::Ok((kind, found))
        });
        let reads = try_join_all(reads).await?;
        // RBAC also refuses the kinds that a cluster lacks, so only a refusal of Jobs tells much.
        let is_unknown = |(kind, found): &(&str, Option<_>)| {
            found.is_none() && (reads.len() == 1 || *kind == "Job")
        };
        let is_unknown = reads.iter().any(is_unknown);
        let mut jobs: Vec<_> = reads
            .into_iter()
            .filter_map(|(_, found)| found)
            .flatten()
            .collect();
        if let Records::Saved(saved) = &self.records {
            let others = saved
                .manifests
                .iter()
                .filter(|manifest| JobKind::of(&manifest.api_version, &manifest.kind).is_none())
                .filter(|manifest| {
                    manifest.kind != "Event"
                        && query.kind.matches(&manifest.kind)
                        && search.takes(manifest)
                });
            // A bare name is more likely a finished job's than, say, an Ingress's.
            let others = others.map(Job::from);
            jobs.extend(
                others.filter(|job| !query.kind.matches_workloads() || job.queue().is_some()),
            );
        }
        Ok((!jobs.is_empty() || !is_unknown).then_some(jobs))
    }

    /// The job, or the ReplicaSet on the way to one, that a reference means.
    pub(super) async fn owner(&self, namespace: &str, owner: &Owner) -> Known<Job> {
        let (api_version, kind) = match JobKind::of(&owner.api_version, &owner.kind) {
            Some(kind) => (kind.api_version, kind.name),
            None if owner.kind == "ReplicaSet" => ("apps/v1", "ReplicaSet"),
            None => return Ok(None),
        };
        let search = Search {
            api_version,
            kind,
            namespace: Some(namespace),
            name: Some(&owner.name),
            ..Search::default()
        };
        let jobs = self.read(search).await?;
        Ok(jobs
            .into_iter()
            .flatten()
            .find(|job| job.is_meant_by(owner)))
    }

    /// Those of a pod's group, or of a Deployment.
    pub(super) async fn pods(&self, job: &Job) -> Known<Vec<Job>> {
        let namespace = Some(job.meta.namespace.as_str());
        if let Some(group) = job.pod_group() {
            // A long name is in an annotation, which no selector reaches.
            let is_label = job
                .meta
                .labels
                .get(GROUP_NAME)
                .is_some_and(|label| label == group);
            let selector = is_label.then(|| group_selector(group));
            let mut pods = self.select_pods(namespace, selector.as_ref()).await?;
            if let Some(pods) = &mut pods {
                pods.retain(|pod| pod.pod_group() == Some(group));
            }
            return Ok(pods);
        }
        match job.pod_selector() {
            Some(selector) if job.is("Deployment") => {
                self.select_pods(namespace, Some(&selector)).await
            }
            _ => Ok(None),
        }
    }

    /// A pod of the group that a query names.
    pub(super) async fn member_of_group(&self, query: &JobQuery) -> Known<Job> {
        let is_label = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let name = &query.name;
        if name.len() > 63
            || !name.chars().all(is_label)
            || name.trim_matches(['-', '_', '.']) != name
        {
            return Ok(None);
        }
        let selector = group_selector(name);
        let pods = self.select_pods(query.namespace.as_deref(), Some(&selector));
        Ok(pods.await?.into_iter().flatten().next())
    }

    async fn select_pods(
        &self,
        namespace: Option<&str>,
        labels: Option<&Selector>,
    ) -> Known<Vec<Job>> {
        let search = Search {
            api_version: "v1",
            kind: "Pod",
            namespace,
            labels,
            ..Search::default()
        };
        self.read(search).await
    }

    pub(super) async fn read(&self, search: Search<'_>) -> Known<Vec<Job>> {
        let found = self.records.manifests(search).await;
        let found = found.with_context(|| format!("cannot read {}s", search.kind))?;
        Ok(found.map(|manifests| manifests.iter().map(Job::from).collect()))
    }

    /// Empty also if they may not be read.
    pub(super) async fn warnings(&self, job: &Job) -> anyhow::Result<Vec<Warning>> {
        let fields = format!("type=Warning,involvedObject.name={}", job.meta.name);
        let search = Search {
            api_version: "v1",
            kind: "Event",
            namespace: Some(&job.meta.namespace),
            field_hint: Some(&fields),
            ..Search::default()
        };
        let events = self.records.manifests(search).await;
        let events = events.context("cannot read Events")?.unwrap_or_default();
        Ok(Warning::about(job, &events))
    }

    pub(super) async fn workloads(&self, namespace: Option<&str>) -> Known<Vec<Arc<Workload>>> {
        let key = namespace.map(str::to_owned);
        if let Some(workloads) = self.workloads.lock().get(&key) {
            return Ok(workloads.clone());
        }
        let workload = |object| match object {
            Object::Workload(workload) => Some(workload),
            _ => None,
        };
        let objects = self.objects(Kind::Workload, namespace).await?;
        let workloads = objects.map(|all| all.into_iter().filter_map(workload).collect());
        self.workloads.lock().insert(key, Option::clone(&workloads));
        Ok(workloads)
    }

    pub(super) async fn surroundings(
        &self,
        job: &Job,
        workloads: Option<Vec<Arc<Workload>>>,
        pods: Option<Vec<Job>>,
    ) -> anyhow::Result<JobContext> {
        let key = Key {
            name: job.meta.namespace.clone(),
            ..Key::default()
        };
        let namespace = self.records.object(Kind::Namespace, &key).await?;
        let mut around = JobContext {
            config: self.config().await?,
            namespace_labels: namespace.map(|namespace| namespace.meta().labels.clone()),
            workloads,
            pods,
            ..JobContext::default()
        };
        let kinds = job.references().into_iter().map(|(kind, _)| kind);
        for kind in kinds.chain([Kind::LocalQueue]) {
            if let Some(objects) = self.objects(kind, Some(&job.meta.namespace)).await? {
                let names = objects.iter().map(|object| object.meta().name.clone());
                around.names.insert(kind, names.collect());
            }
        }
        Ok(around)
    }

    async fn config(&self) -> Known<Arc<Config>> {
        let overrides = self.connection.overrides()?;
        let mut is_known = overrides.config.is_some();
        let mut manager = Manager::new(overrides);
        // Files are taken whatever their namespace, as they are for the queues' order.
        let namespace = self
            .connection
            .is_cluster()
            .then_some(&*self.connection.kueue_namespace);
        for kind in Manager::SETTINGS_KINDS {
            let objects = self.objects(kind, namespace).await?.unwrap_or_default();
            let has_config =
                |object: &Object| matches!(object, Object::ConfigMap(map) if map.config.is_some());
            is_known |= objects.iter().any(has_config);
            manager.apply(Change::Replace(kind, objects), self.records.now());
        }
        Ok(is_known.then(|| Arc::clone(&manager.snapshot().config)))
    }

    async fn objects(&self, kind: Kind, namespace: Option<&str>) -> Known<Vec<Object>> {
        let objects = self.records.objects(kind, namespace).await;
        objects.with_context(|| format!("cannot read {kind}"))
    }
}

fn group_selector(group: &str) -> Selector {
    Selector(vec![Requirement::equals(GROUP_NAME.into(), group.into())])
}
