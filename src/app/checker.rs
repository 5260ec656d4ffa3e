//! What would become of a job if it were submitted now.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Connection, Failure,
    client::{Client, Url, Warn},
    load,
    manifests::Manifests,
    submit::diagnose,
};
use crate::{
    api::{
        lens::previews::{self, NoPreview, WorkloadPreview},
        webhooks::Validator,
    },
    explain::{
        Detail,
        report::{Alternative, PendingWorkloadStatus, WorkloadPreviewStatus},
        words::Count,
    },
    jobs::{Job, UncheckedStep},
    model::{Change, Kind, Name},
    store::View,
    trainjob::{self, Audience, Preview, Registry, crd},
};

/// What we found out about one job.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckReport {
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    /// False if the manifest is invalid, or Trainer would deny it.
    pub allowed: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether waiting alone would never start it.
    pub stuck: bool,
    /// What would become of it, in a few words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    pub preview: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<PendingWorkloadStatus>,
    pub alternatives: Vec<Alternative>,
    /// The time that the answer is for.
    #[serde(skip)]
    pub now: Timestamp,
}

/// Judges each job of some manifests by itself.
pub struct Checker<'a> {
    connection: &'a Connection,
    manifests: &'a Manifests,
    /// The installed server, which knows more than a tenant may read.
    server: Option<Client>,
    source: Option<LoadedSource>,
    warn: Warn,
}

/// The source, as far as the user may read it.
struct LoadedSource {
    view: Arc<View>,
    /// With the runtimes and classes of the manifests.
    registry: Registry,
    has_workloads: bool,
}

impl<'a> Checker<'a> {
    pub async fn new(
        connection: &'a Connection,
        manifests: &'a Manifests,
        warn: Warn,
    ) -> anyhow::Result<Self> {
        let mut server = None;
        if !manifests.jobs.iter().all(is_trainers) {
            server = Client::installed(connection, warn).await?;
        }
        Ok(Self {
            connection,
            manifests,
            server,
            source: None,
            warn,
        })
    }

    pub async fn check(&mut self, job: &Job) -> anyhow::Result<CheckReport> {
        let mut report = CheckReport {
            kind: job.kind_name.clone(),
            namespace: job.meta.namespace.clone(),
            name: job.pod_group().map_or(job.meta.name.clone(), Name::unique),
            ..CheckReport::default()
        };
        if is_trainers(job) {
            report.kind = "TrainJob".into();
            self.check_train_job(job, &mut report).await?;
        } else {
            self.check_job(job, &mut report).await?;
        }
        Ok(report)
    }

    async fn check_job(&mut self, job: &Job, report: &mut CheckReport) -> anyhow::Result<()> {
        let Manifests { jobs, objects, .. } = self.manifests;
        let source = self.read(job, self.server.is_none()).await?;
        let diagnosis = diagnose(job, jobs, &source.view.state, &source.registry);
        (report.allowed, report.now) = (true, source.view.now);
        for skip in &diagnosis.skips {
            report.refuse(&skip.message(job));
            report.preview.extend(skip.advice(job));
        }
        if report.stuck {
            return Ok(());
        }
        if let Some(name) = job.prebuilt_workload() {
            let why = format!("no queue preview: it adopts a prebuilt Workload; check {name}");
            report.preview.push(why);
            return Ok(());
        }
        let (namespace, name) = (&job.meta.namespace, &job.meta.name);
        if job.is_workload() && source.view.queues.workload(namespace, name).is_some() {
            report.summary = Some("exists already".into());
            let hint = format!("`queuelens why workload/{name} -n {namespace}` tells of it");
            report.preview.push(hint);
            return Ok(());
        }
        let mut draft = match job.draft(jobs) {
            Ok(draft) => draft,
            Err(invalid) => {
                report.allowed = false;
                report.errors.push(invalid.to_string());
                return Ok(());
            }
        };
        // A class in the same file is one that the server does not know.
        let spec = &mut draft.manifest["spec"];
        let class = source.registry.priority_classes().find(|(kind, class)| {
            let named = &spec["priorityClassRef"];
            let mut own = objects.iter().filter(|object| object.kind() == *kind);
            named["kind"] == kind.name()
                && named["name"] == *class.meta.name
                && own.any(|object| object.meta().name == class.meta.name)
        });
        if let Some((_, class)) = class
            && spec["priority"].is_null()
        {
            spec["priority"] = class.value.into();
        }

        let mut status = match self
            .preview(job, WorkloadPreview::of(&draft.manifest))
            .await?
        {
            Ok(status) => status,
            Err(NoPreview::Invalid(why)) => {
                report.refuse(&why);
                return Ok(());
            }
            Err(NoPreview::Unknown(why)) => {
                report.preview.push(format!("no queue preview: {why}"));
                return Ok(());
            }
        };
        let pending = &mut status.pending;
        // The preview has settled whether its class exists.
        let doubts = diagnosis.doubts.iter();
        let doubts = doubts.filter(|doubt| !matches!(doubt, UncheckedStep::Reference(..)));
        pending.notes.extend(doubts.map(|doubt| doubt.message(job)));
        if draft.replicas > 1 {
            let replicas = Count(draft.replicas, "replica");
            let note = format!("Kueue queues each of its {replicas} by itself; this is the first");
            pending.notes.push(note);
        }
        report.stuck = pending.needs_action;
        report
            .preview
            .push(format!("{}: {}", pending.reason, pending.message));
        report.summary = Some(status.summary);
        (report.status, report.alternatives) = (Some(status.pending), status.alternatives);
        Ok(())
    }

    async fn preview(
        &mut self,
        job: &Job,
        request: WorkloadPreview,
    ) -> anyhow::Result<Result<WorkloadPreviewStatus, NoPreview>> {
        if let Some(server) = &self.server {
            let url = Url::new(Some(&job.meta.namespace), previews::PLURAL);
            let error = match server.create(&url, &request).await {
                Ok(WorkloadPreview { status, .. }) => {
                    let none = || NoPreview::Unknown("the server gave no status".into());
                    return Ok(status.ok_or_else(none));
                }
                Err(error) => error,
            };
            if let Some(Failure::Usage(why)) = error.downcast_ref() {
                return Ok(Err(NoPreview::Invalid(why.clone())));
            }
            (self.warn)(&format!(
                "the queuelens server gave no preview, so Kueue's objects are read directly: {error}"
            ));
        }
        let view = &self.read(job, true).await?.view;
        if let Some(why) = &view.state.readiness.unavailable {
            return Ok(Err(NoPreview::Unknown(why.clone())));
        }
        Ok(request.answer(view, Detail::FullWithNames, &|| false))
    }

    async fn check_train_job(&mut self, job: &Job, report: &mut CheckReport) -> anyhow::Result<()> {
        let (accepted, by_crd) = crd::accept(job.to_value());
        report.errors.extend(by_crd.errors(Audience::Reader));
        report.warnings.extend(by_crd.warnings);
        let Some(accepted) = accepted else {
            return Ok(());
        };
        let mut cluster = None;
        if self.connection.is_cluster() {
            cluster = Some(self.connection.cluster().await?);
        }
        let (validator, LoadedSource { view, registry, .. }) =
            (Validator::new(cluster), self.read(job, true).await?);
        let validation = validator.validate(&accepted, None, registry, &view.coverage);
        let (verdict, registry) = validation.await?;
        (report.allowed, report.now) = (verdict.is_allowed(), view.now);
        report.errors.extend(verdict.errors(Audience::Reader));
        report.warnings.extend(verdict.warnings);
        if !report.allowed {
            return Ok(());
        }
        let preview = match &view.state.readiness.unavailable {
            Some(why) => Err(why.clone()),
            None => Preview::of(&accepted, &registry, view).map_err(|why| why.to_string()),
        };
        match preview {
            Ok(preview) => {
                (report.preview, report.stuck) = (preview.lines, preview.is_stuck);
                report.status = preview.status;
            }
            Err(why) => report.preview.push(format!("no queue preview: {why}")),
        }
        // Neither a gate nor another cluster is in its Workload, so the summary would miss them.
        if report
            .status
            .as_ref()
            .is_some_and(|status| status.nodes.is_some())
            && accepted.gated_by().is_none()
            && let Ok(workload) = trainjob::workload(&accepted, &registry, &view.queues)
            && let Some(full) = view.preview_in_full(&workload, Detail::FullWithNames, &|| false)
        {
            (report.summary, report.alternatives) = (Some(full.summary), full.alternatives);
            report.status = Some(full.pending);
        }
        Ok(())
    }

    /// What was last loaded, if that will do. A tenant reads one namespace at a time.
    async fn read(&mut self, job: &Job, needs_workloads: bool) -> anyhow::Result<&LoadedSource> {
        let namespace = job.meta.namespace.as_str();
        let last = self.source.take().filter(|last| {
            let only = last.view.coverage.only_namespace.as_deref();
            only.is_none_or(|only| only == namespace) && (last.has_workloads || !needs_workloads)
        });
        if let Some(last) = last {
            return Ok(self.source.insert(last));
        }
        let connection = Connection {
            namespace: Some(namespace.into()),
            ..self.connection.clone()
        };
        let mut unread = Vec::new();
        if !needs_workloads {
            unread.extend([Kind::Workload, Kind::Node, Kind::Pod]);
        }
        let writer = connection
            .read_before(&self.manifests.jobs, &unread)
            .await?;
        let view = load::store(&writer).view();
        if needs_workloads {
            let warnings = view.state.readiness.warnings.iter();
            warnings.for_each(|warning| (self.warn)(warning));
        }
        let mut registry = view.state.training.clone();
        for object in &self.manifests.objects {
            registry.apply(&Change::Apply(object.clone()));
        }
        Ok(self.source.insert(LoadedSource {
            view,
            registry,
            has_workloads: needs_workloads,
        }))
    }
}

impl CheckReport {
    fn refuse(&mut self, cause: &str) {
        (self.stuck, self.summary) = (true, Some("would not be queued".into()));
        let line = format!("Kueue would make no Workload for it: {cause}");
        self.preview.push(line);
    }
}

/// Whether Trainer would judge it, be its kind spelt right or not.
fn is_trainers(job: &Job) -> bool {
    job.kind_name == "TrainJob" || job.api_version.starts_with(Kind::TrainingRuntime.group())
}
