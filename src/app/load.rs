//! Filling a [`Store`] from the source that the flags name.

use std::sync::Arc;

use anyhow::{Context, bail};
use futures::future::join_all;
use itertools::Itertools;
use jiff::Timestamp;
use prometheus_client::registry::Registry;

use super::{
    Connection, Failure, omissions,
    submit::{Owners, Submitter, leaders},
};
use crate::{
    demo::Demo,
    explain::words::Count,
    jobs::Job,
    model::{Change, ClusterQueue, Coverage, Health, Kind, Manifest, Meta, Object},
    queue::Manager,
    source::{ClusterClient, ListScope, Saved},
    store::{Clock, State, Store, Writer, forecaster},
    trainjob,
};

/// What to read from a cluster, and what is known before reading.
pub struct ReadPlan {
    scopes: Vec<ListScope>,
    only_namespace: Option<String>,
    given: Vec<Change>,
}

impl Connection {
    /// Everything that explanations use, and some more kinds.
    pub fn plan(&self, more: &[Kind]) -> ReadPlan {
        let nodes = if self.no_nodes {
            &[][..]
        } else {
            &[Kind::Node, Kind::Pod]
        };
        let everywhere = [
            &Manager::CORE_KINDS,
            &Manager::QUOTA_KINDS[..],
            &Manager::OPTIONAL_KINDS,
            nodes,
            more,
        ]
        .concat();
        let settings = Manager::SETTINGS_KINDS
            .map(|kind| ListScope::in_namespace(kind, &self.kueue_namespace));
        let scopes = everywhere
            .into_iter()
            .unique()
            .map(ListScope::from)
            .chain(settings)
            .collect();
        ReadPlan {
            scopes,
            only_namespace: None,
            given: Vec::new(),
        }
    }

    /// The objects as they are now, with forecasts. A kind that cannot be read is no error here:
    /// the state's coverage and readiness tell.
    pub async fn read(&self, more: &[Kind]) -> anyhow::Result<Arc<Store>> {
        Ok(store(&self.write(more, &[], &[]).await?))
    }

    /// The objects that some jobs would be submitted to, but for a cluster's of the `unread` kinds.
    pub async fn read_before(&self, jobs: &[Job], unread: &[Kind]) -> anyhow::Result<Writer> {
        // JobSets matter only to updates.
        let more = trainjob::Registry::KINDS
            .iter()
            .filter(|kind| **kind != Kind::JobSet);
        self.write(&more.copied().collect_vec(), jobs, unread).await
    }

    async fn write(&self, more: &[Kind], jobs: &[Job], unread: &[Kind]) -> anyhow::Result<Writer> {
        if !self.is_cluster() {
            let _spinner = self.spinner();
            if self.demo {
                return Ok(Demo::start(self.overrides()?, !self.no_nodes).into_writer());
            }
            let saved = self.read_saved(jobs)?;
            omissions::warn(&self.from, &saved);
            return self.write_saved(saved, &[]);
        }
        let cluster = self.cluster().await?;
        let _spinner = self.spinner();
        let mut plan = self.plan_as_user(&cluster, more).await?;
        plan.scopes.retain(|scope| !unread.contains(&scope.kind));
        let reads = join_all(plan.scopes.iter().map(|scope| cluster.read(scope))).await;
        let mut writer = Writer::new(self.overrides()?, plan.coverage(), Clock::Running);
        // In the order of kinds, so that workloads are filed once, into queues that exist.
        let changes = plan.given.into_iter().chain(reads.into_iter().flatten());
        writer.apply(changes.sorted_by_key(Change::kind));
        Ok(writer)
    }

    /// The files, with the jobs that were never submitted taken as submitted now. Those that are
    /// `asked_about` are left out, or each would wait behind itself.
    pub(super) fn read_saved(&self, asked_about: &[Job]) -> anyhow::Result<Saved> {
        let mut saved = Saved::read(&self.from)?;
        let is_unsubmitted =
            |manifest: &Manifest| manifest.meta.uid.is_empty() && manifest.meta.created.is_none();
        saved.manifests.retain(|manifest| {
            !(is_unsubmitted(manifest) && asked_about.iter().any(|job| job.is_read_as(manifest)))
        });
        let manifests = saved
            .manifests
            .iter()
            .filter(|manifest| is_unsubmitted(manifest));
        let jobs = manifests.map(Job::from);
        let mut jobs = jobs
            .filter(|job| job.kind.is_some() && !job.is_submitted() && job.controller.is_none())
            .collect_vec();
        // Without queues there is no line to put them in.
        if jobs.is_empty() || saved.objects(Kind::LocalQueue).is_empty() {
            return Ok(saved);
        }
        let existing = Owners::of(saved.workloads());
        jobs.retain(|job| !existing.has(job));
        saved.now.get_or_insert_with(Timestamp::now);
        let state = self
            .write_saved(saved.clone(), &[Kind::Node, Kind::Pod])?
            .state();
        let mut submitter = Submitter::new(&state, &jobs);
        // Of the others, `omissions` warns and `why` tells the cause.
        let workloads = leaders(&jobs).filter_map(|job| submitter.submit(job).ok());
        saved.presumed = workloads.flatten().collect();
        if !saved.presumed.is_empty() {
            let workloads = Count(saved.presumed.len(), "Workload");
            tracing::warn!(
                "jobs that were never submitted are taken as submitted now: {workloads}"
            );
        }
        Ok(saved)
    }

    pub(super) fn load(&self, saved: &Saved) -> anyhow::Result<Arc<Store>> {
        Ok(store(&self.write_saved(saved.clone(), &[])?))
    }

    fn write_saved(&self, saved: Saved, unread: &[Kind]) -> anyhow::Result<Writer> {
        let clock = Clock::Stopped(saved.now.unwrap_or_else(Timestamp::now));
        let mut changes = saved.into_changes();
        changes.retain(|change| !unread.contains(&change.kind()));
        changes.retain(|change| !self.no_nodes || !matches!(change.kind(), Kind::Node | Kind::Pod));
        let mut writer = Writer::new(self.overrides()?, Coverage::default(), clock);
        writer.apply(changes);
        Ok(writer)
    }

    /// The objects as they change, once the first sync is complete.
    pub async fn follow(&self, more: &[Kind]) -> anyhow::Result<Arc<Store>> {
        if !self.is_cluster() {
            return self.follow_offline(&mut Registry::default()).await;
        }
        let cluster = self.cluster().await?;
        let _spinner = self.spinner();
        let plan = self.plan_as_user(&cluster, more).await?;
        let store = self.follow_cluster(&cluster, plan, &mut Registry::default())?;
        let was_tried = |state: &State| {
            state
                .coverage
                .kinds()
                .all(|kind| state.coverage.health(kind).is_some())
        };
        store.until(was_tried).await;
        forecaster::refresh(&store);
        Ok(store)
    }

    pub async fn follow_offline(&self, metrics: &mut Registry) -> anyhow::Result<Arc<Store>> {
        if !self.demo {
            return self.read(&[]).await;
        }
        let store = Demo::start(self.overrides()?, !self.no_nodes).run()?;
        forecaster::refresh(&store);
        forecaster::start(&store, metrics)?;
        Ok(store)
    }

    /// Returns at once. The store is not ready until the first sync is complete.
    pub fn follow_cluster(
        &self,
        cluster: &ClusterClient,
        plan: ReadPlan,
        metrics: &mut Registry,
    ) -> anyhow::Result<Arc<Store>> {
        let mut writer = Writer::new(self.overrides()?, plan.coverage(), Clock::Running);
        writer.apply(plan.given);
        let (store, changes) = writer.start()?;
        for scope in plan.scopes {
            tokio::spawn(cluster.clone().follow(scope, changes.clone()));
        }
        forecaster::start(&store, metrics)?;
        Ok(store)
    }

    /// Narrows the plan to one namespace for a user who may not list the others.
    async fn plan_as_user(
        &self,
        cluster: &ClusterClient,
        more: &[Kind],
    ) -> anyhow::Result<ReadPlan> {
        let may_list = async |scope: ListScope| {
            cluster
                .may_list(&scope)
                .await
                .context("cannot read from the cluster")
        };
        let mut plan = self.plan(more);
        let [workloads, local_queues, cluster_queues] =
            [Kind::Workload, Kind::LocalQueue, Kind::ClusterQueue]
                .map(|kind| may_list(kind.into()));
        let (lists_workloads, lists_local_queues, lists_cluster_queues) =
            tokio::try_join!(workloads, local_queues, cluster_queues)?;
        if lists_workloads && lists_local_queues && lists_cluster_queues {
            return Ok(plan);
        }
        let namespace = self
            .namespace
            .as_deref()
            .unwrap_or(cluster.client().default_namespace());
        plan.only_namespace = Some(namespace.to_owned());
        // One namespace's pods would make the nodes look empty, so pods stay cluster-wide.
        let narrows = |scope: &&mut ListScope| scope.namespace.is_none() && scope.kind != Kind::Pod;
        for scope in plan.scopes.iter_mut().filter(narrows) {
            *scope = ListScope::in_namespace(scope.kind, namespace);
        }
        if !lists_cluster_queues {
            let queues = cluster
                .read(&ListScope::in_namespace(Kind::LocalQueue, namespace))
                .await;
            plan.given = placeholder_cluster_queues(&queues);
            plan.scopes.retain(|scope| scope.kind != Kind::ClusterQueue);
        }
        Ok(plan)
    }
}

/// With forecasts.
pub(super) fn store(writer: &Writer) -> Arc<Store> {
    let store = Store::new(writer.state());
    forecaster::refresh(&store);
    store
}

impl ReadPlan {
    fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::expecting(self.scopes.iter().map(|scope| scope.kind));
        coverage.only_namespace = self.only_namespace.clone();
        coverage
    }
}

/// Empty ClusterQueues for some LocalQueues to feed, so that at least their own order is known.
fn placeholder_cluster_queues(local_queues: &[Change]) -> Vec<Change> {
    let objects = local_queues.iter().flat_map(|change| match change {
        Change::Replace(_, objects) => objects.as_slice(),
        _ => &[],
    });
    let placeholder = |object: &Object| {
        let Object::LocalQueue(queue) = object else {
            return None;
        };
        let activity = queue.status.activity.as_ref();
        let meta = Meta {
            name: queue.spec.cluster_queue.clone(),
            ..Meta::default()
        };
        let queue = Object::ClusterQueue(Arc::new(ClusterQueue {
            meta,
            ..ClusterQueue::default()
        }));
        activity
            .is_none_or(|activity| activity.reason != "ClusterQueueDoesNotExist")
            .then_some(Change::Apply(queue))
    };
    let forbidden = Health::Forbidden("you may not list ClusterQueues".into());
    objects
        .filter_map(placeholder)
        .chain([Change::Health(Kind::ClusterQueue, forbidden)])
        .collect()
}

/// Fails unless questions about queues can be answered.
pub fn require_queues(state: &State) -> anyhow::Result<()> {
    let Some(why) = &state.readiness.unavailable else {
        return Ok(());
    };
    for kind in [Kind::Workload, Kind::LocalQueue] {
        if let Some(Health::Forbidden(message)) = state.coverage.health(kind) {
            bail!(Failure::Forbidden(message.clone()));
        }
    }
    bail!("{why}")
}
