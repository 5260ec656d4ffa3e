//! Submitting jobs to a state rather than to a cluster.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context, bail};
use itertools::Itertools;

use crate::{
    jobs::{Job, JobContext, SkipDiagnosis},
    model::{Key, Kind, Name, Object, Owner, Workload},
    store::State,
    trainjob::{self, Audience, Registry, crd},
};

/// One job's replicas must not exhaust the memory.
const MAX_REPLICAS: u32 = 10_000;

/// Makes the Workloads that Kueue would, each after the one before.
pub struct Submitter<'a> {
    state: &'a State,
    /// Where a pod's group is looked for.
    jobs: &'a [Job],
    made: HashSet<Key>,
}

impl<'a> Submitter<'a> {
    pub fn new(state: &'a State, jobs: &'a [Job]) -> Self {
        let made = HashSet::new();
        Self { state, jobs, made }
    }

    /// Fails with the cause if Kueue would make none, or if we cannot tell which.
    pub fn submit(&mut self, job: &Job) -> anyhow::Result<Vec<Object>> {
        let (workload, replicas) = self.workload(job)?;
        if replicas > MAX_REPLICAS {
            bail!("it has over {MAX_REPLICAS} replicas");
        }
        let copies = (0..replicas).map(|_| Object::Workload(Arc::new(self.create(&workload))));
        Ok(copies.collect())
    }

    fn workload(&self, job: &Job) -> anyhow::Result<(Workload, u32)> {
        let State {
            queues,
            training,
            coverage,
            ..
        } = self.state;
        let diagnosis = diagnose(job, self.jobs, self.state, training);
        if let Some(skip) = diagnosis.skips.first() {
            bail!(skip.message(job));
        }
        if let Some(name) = job.prebuilt_workload() {
            bail!("it adopts the prebuilt Workload {name}");
        }
        if job.is("TrainJob") {
            let (accepted, verdict) = crd::accept(job.to_value());
            let accepted = accepted.with_context(|| verdict.errors(Audience::Reader).join("; "))?;
            let workload = trainjob::workload(&accepted, training, queues);
            let mut workload = workload.map_err(|why| why.given(coverage))?;
            workload.owners = Box::new([Owner {
                api_version: job.api_version.clone(),
                kind: job.kind_name.clone(),
                name: job.meta.name.clone(),
                controller: true,
                ..Owner::default()
            }]);
            return Ok((workload, 1));
        }
        let draft = job.draft(self.jobs)?;
        let Object::Workload(workload) = Kind::Workload.decode(&draft.manifest.to_string())? else {
            bail!("it makes no Workload");
        };
        let mut workload = Arc::unwrap_or_clone(workload);
        let filled = training.fill_defaults(&mut workload, queues);
        filled.map_err(|why| why.given(coverage))?;
        Ok((workload, draft.replicas))
    }

    fn create(&mut self, workload: &Workload) -> Workload {
        let mut created = workload.clone();
        let meta = &mut created.meta;
        let exists = |name: &str| self.state.queues.workload(&meta.namespace, name).is_some();
        let mut number = self.made.len();
        while exists(&meta.name) || self.made.contains(&meta.key()) {
            meta.name = Name::unique(&format!("{}-{number}", workload.meta.name));
            number += 1;
        }
        meta.created = Some(self.state.clock.now());
        // UIDs break ties, so these come after all real ones, in the order of the files.
        meta.uid = format!("~{:012}", self.made.len()).into();
        self.made.insert(meta.key());
        created
    }
}

/// One job for each Workload or set of replicas: of a pod group, only the first pod.
pub fn leaders(jobs: &[Job]) -> impl Iterator<Item = &Job> {
    let mut groups = HashSet::new();
    jobs.iter().filter(move |job| {
        let group = job.pod_group();
        group.is_none_or(|group| groups.insert((&job.meta.namespace, group)))
    })
}

/// Why Kueue would make no Workload for one of some `jobs`, if they were submitted to a state.
pub fn diagnose(job: &Job, jobs: &[Job], state: &State, classes: &Registry) -> SkipDiagnosis {
    if job.is_workload() {
        return SkipDiagnosis::default();
    }
    let (queues, coverage) = (&state.queues, &state.coverage);
    let namespace = queues.namespace(&job.meta.namespace);
    let group = job.group_among(jobs).into_iter().cloned().collect_vec();
    let mut around = JobContext {
        config: queues.known_config().cloned(),
        namespace_labels: namespace.labels.clone(),
        pods: Some(group),
        ..JobContext::default()
    };
    let local_queues = namespace.local_queues.keys().cloned();
    around
        .names
        .insert(Kind::LocalQueue, local_queues.collect());
    for kind in [Kind::PriorityClass, Kind::WorkloadPriorityClass] {
        if coverage.has(kind) {
            let classes = classes.priority_classes().filter(|(of, _)| *of == kind);
            let names = classes.map(|(_, class)| class.meta.name.clone());
            around.names.insert(kind, names.collect());
        }
    }
    SkipDiagnosis::of(job, &around)
}

/// The jobs that have a Workload among some, by namespace, kind and name.
pub struct Owners(HashSet<(Name, Name, Name)>);

impl Owners {
    pub fn of<'a>(workloads: impl Iterator<Item = &'a Workload>) -> Self {
        let (mut owners, own_kind) = (HashSet::new(), Name::new(Kind::Workload.name()));
        for Workload {
            meta,
            owners: references,
            ..
        } in workloads
        {
            let names = references.iter().map(|owner| (&owner.kind, &owner.name));
            for (kind, name) in names.chain([(&own_kind, &meta.name)]) {
                owners.insert((meta.namespace.clone(), kind.clone(), name.clone()));
            }
        }
        Self(owners)
    }

    pub fn has(&self, job: &Job) -> bool {
        let has = |kind: &str, name: &str| {
            let key = (job.meta.namespace.clone(), kind.into(), Name::unique(name));
            self.0.contains(&key)
        };
        has(&job.kind_name, &job.meta.name)
            || job
                .pod_group()
                .is_some_and(|group| has(Kind::Workload.name(), group))
    }
}
