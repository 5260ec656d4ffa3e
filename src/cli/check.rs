//! `queuelens check`

use std::{
    fmt,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, bail};
use serde::Serialize;
use serde_json::Value;

use super::{
    Connection, Failure,
    output::{self, BOLD, DIM, GREEN, RED, YELLOW, clean, paint},
};
use crate::{
    api::webhooks::Lookup,
    explain::report::PendingWorkloadStatus,
    model::{Change, Kind},
    source::documents,
    store::View,
    trainjob::{Audience, Preview, Registry, TrainJob, crd},
};

/// Each TrainJob is judged as if it were being created. Runtimes and priority classes in the same
/// file count as if they had been applied first. The exit code is 1 if any job is denied.
#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, a folder of them, or - for standard input
    file: PathBuf,
    /// Also fail on a warning, or if waiting would never start a job
    #[arg(long)]
    strict: bool,
    /// The output format
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
}

/// What we found out about one job.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    namespace: String,
    name: String,
    allowed: bool,
    errors: Vec<String>,
    warnings: Vec<String>,
    /// Whether waiting alone would never start it.
    stuck: bool,
    preview: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<PendingWorkloadStatus>,
}

/// Judges jobs against one reading of the cluster.
struct Judge {
    view: Arc<View>,
    registry: Registry,
    lookup: Lookup,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    if args.file == Path::new("-") && connection.from.contains(&args.file) {
        bail!(Failure::Usage(
            "FILE and --from cannot both be standard input".into()
        ));
    }
    let (jobs, applied) = read(&args.file, connection).await?;
    let mut judge: Option<Judge> = None;
    let mut reports = Vec::new();
    for manifest in jobs {
        let namespace = text(&manifest["metadata"]["namespace"]);
        let current = match judge.take().filter(|judge| judge.sees(namespace)) {
            Some(judge) => judge,
            None => Judge::new(connection, namespace, &applied).await?,
        };
        reports.push(judge.insert(current).report(manifest).await?);
    }

    output::print(&match args.format {
        Some(Format::Json) => format!(
            "{}\n",
            output::clean_json(&serde_json::to_string_pretty(&reports)?)
        ),
        None => reports.iter().map(Report::to_string).collect(),
    })?;
    let passes = reports.iter().all(|report| report.passes(args.strict));
    Ok(if passes {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// A path's TrainJobs, and its objects that admission reads, each in its namespace.
async fn read(path: &Path, connection: &Connection) -> anyhow::Result<(Vec<Value>, Vec<Change>)> {
    let namespace = match &connection.namespace {
        Some(namespace) => namespace.clone(),
        None if connection.is_cluster() => connection.kube_config().await?.default_namespace,
        None => "default".into(),
    };
    let (mut jobs, mut applied) = (Vec::new(), Vec::new());
    for file in documents::files_in(path)? {
        for (position, mut object) in documents::read::<Value>(&file)? {
            let place = || format!("{}, {position}", documents::name(&file));
            let kind = Kind::of(text(&object["apiVersion"]), text(&object["kind"]));
            // A misspelt kind must fail the check, not slip past it.
            let is_trainers =
                text(&object["apiVersion"]).starts_with(Kind::TrainingRuntime.group());
            if object["kind"] == "TrainJob" || (is_trainers && kind.is_none()) {
                let stated = text(&object["metadata"]["namespace"]);
                if connection.namespace.is_some() && !["", &namespace].contains(&stated) {
                    let conflict = format!("its namespace is {stated}, but -n says {namespace}");
                    bail!(Failure::Usage(format!("{}: {conflict}", place())));
                }
                place_in(&mut object, Some(&namespace));
                jobs.push(object);
            } else if let Some(kind) = kind.filter(|kind| Registry::KINDS.contains(kind)) {
                place_in(&mut object, kind.is_namespaced().then_some(&namespace));
                let object = kind.decode(&object.to_string()).with_context(place)?;
                applied.push(Change::Apply(object));
            }
        }
    }
    if jobs.is_empty() {
        bail!(Failure::NotFound(format!(
            "found no TrainJob in {}",
            documents::name(path)
        )));
    }
    Ok((jobs, applied))
}

/// Gives an object the default namespace if it has none or, at cluster scope, takes its away.
fn place_in(object: &mut Value, default: Option<&str>) {
    let is_placed = object["metadata"]["namespace"].as_str() != Some("");
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else {
        return;
    };
    match default {
        Some(_) if is_placed && metadata.contains_key("namespace") => None,
        Some(default) => metadata.insert("namespace".into(), default.into()),
        None => metadata.remove("namespace"),
    };
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Judge {
    async fn new(
        connection: &Connection,
        namespace: &str,
        applied: &[Change],
    ) -> anyhow::Result<Self> {
        let connection = Connection {
            namespace: Some(namespace.into()),
            ..connection.clone()
        };
        // JobSets matter only to updates.
        let kinds = Registry::KINDS.iter().filter(|kind| **kind != Kind::JobSet);
        let view = connection
            .read(&Vec::from_iter(kinds.copied()))
            .await?
            .view();
        view.state
            .readiness
            .warnings
            .iter()
            .for_each(|warning| output::warning(warning));
        let mut registry = view.state.training.clone();
        for change in applied {
            registry.apply(change);
        }
        let cluster = match connection.is_cluster() {
            true => Some(connection.cluster().await?),
            false => None,
        };
        Ok(Self {
            view,
            registry,
            lookup: Lookup::new(cluster),
        })
    }

    /// A tenant reads one namespace at a time.
    fn sees(&self, namespace: &str) -> bool {
        let only = self.view.coverage.only_namespace.as_ref();
        only.is_none_or(|only| only == namespace)
    }

    async fn report(&self, manifest: Value) -> anyhow::Result<Report> {
        let metadata = &manifest["metadata"];
        let name = metadata.get("name").unwrap_or(&metadata["generateName"]);
        let mut report = Report {
            namespace: text(&metadata["namespace"]).into(),
            name: text(name).into(),
            ..Report::default()
        };
        let (job, by_crd) = crd::accept(manifest);
        report.errors.extend(by_crd.errors(Audience::Reader));
        report.warnings.extend(by_crd.warnings);
        let Some(job) = job else {
            return Ok(report);
        };

        let validation = self
            .lookup
            .validate(&job, None, &self.registry, &self.view.coverage);
        let (verdict, registry) = validation.await?;
        report.allowed = verdict.is_allowed();
        report.errors.extend(verdict.errors(Audience::Reader));
        report.warnings.extend(verdict.warnings);
        if report.allowed {
            match self.preview(&job, &registry) {
                Ok(preview) => {
                    report.preview = preview.lines;
                    report.stuck = preview.is_stuck;
                    report.status = preview.status;
                }
                Err(why) => report.preview.push(format!("no queue preview: {why}")),
            }
        }
        Ok(report)
    }

    fn preview(&self, job: &TrainJob, registry: &Registry) -> anyhow::Result<Preview> {
        if let Some(why) = &self.view.state.readiness.unavailable {
            bail!("{why}");
        }
        Ok(Preview::of(job, registry, &self.view)?)
    }
}

impl Report {
    fn passes(&self, strictly: bool) -> bool {
        self.allowed && !(strictly && (self.stuck || !self.warnings.is_empty()))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match (self.allowed, self.stuck) {
            (false, _) => paint(RED.bold(), "denied"),
            (true, true) => paint(YELLOW.bold(), "allowed, but would not start"),
            (true, false) => paint(GREEN.bold(), "allowed"),
        };
        let name = paint(BOLD, &format!("{}/{}", self.namespace, self.name));
        writeln!(f, "TrainJob {name}: {verdict}")?;
        for line in self.errors.iter().chain(&self.preview) {
            writeln!(f, "  {}", clean(line))?;
        }
        for warning in &self.warnings {
            writeln!(f, "  {} {}", paint(YELLOW, "warning:"), clean(warning))?;
        }
        for note in self.status.iter().flat_map(|status| &status.notes) {
            writeln!(f, "  {}", paint(DIM, &format!("note: {note}")))?;
        }
        Ok(())
    }
}
