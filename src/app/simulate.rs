//! What applying some manifests would do.

use anyhow::bail;
use itertools::Itertools;
use serde::Serialize;

use super::{
    Connection, Failure, Spinner,
    manifests::Manifests,
    require_queues,
    submit::{Owners, Submitter, leaders},
};
use crate::{
    explain::report::Difference,
    model::{Meta, Name, Object},
    store::{ApplyAction, Simulation, State},
};

#[derive(Serialize)]
pub struct SimulationReport {
    pub objects: Vec<Applied>,
    /// The jobs for which Kueue would make no Workload, or we cannot tell which.
    pub unqueued: Vec<Unqueued>,
    #[serde(flatten)]
    pub difference: Difference,
}

#[derive(Serialize)]
pub struct Applied {
    pub action: ApplyAction,
    #[serde(flatten)]
    pub object: Reference,
}

#[derive(Serialize)]
pub struct Unqueued {
    #[serde(flatten)]
    pub job: Reference,
    pub message: String,
}

#[derive(Serialize)]
pub struct Reference {
    pub kind: Name,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub namespace: Name,
    pub name: Name,
}

impl SimulationReport {
    pub async fn new(connection: &Connection, manifests: Manifests) -> anyhow::Result<Self> {
        let Manifests { jobs, objects, .. } = manifests;
        let writer = connection.read_before(&jobs, &[]).await?;
        let source = writer.state();
        require_everything(&source)?;
        let _spinner = Spinner::start("simulating");
        let mut simulation = Simulation::new(writer);
        let (mut applied, mut unqueued) = (Vec::new(), Vec::new());
        for object in objects.into_iter().sorted_by_key(Object::kind) {
            applied.push(Applied {
                object: Reference::new(object.kind().name(), object.meta()),
                action: simulation.apply(object),
            });
        }

        let state = simulation.state();
        let namespaces = jobs.iter().map(|job| &job.meta.namespace).unique();
        let entries = namespaces.flat_map(|name| state.queues.namespace(name).workloads.values());
        let existing = Owners::of(entries.map(|entry| &entry.workload));
        let mut submitter = Submitter::new(&state, &jobs);
        for job in leaders(&jobs) {
            let object = Reference::new(&job.kind_name, &job.meta);
            if existing.has(job) {
                let action = ApplyAction::Keep;
                applied.push(Applied { action, object });
                continue;
            }
            match submitter.submit(job) {
                Ok(workloads) => {
                    for workload in workloads {
                        simulation.apply(workload);
                    }
                    let action = ApplyAction::Create;
                    applied.push(Applied { action, object });
                }
                Err(why) => unqueued.push(Unqueued {
                    job: object,
                    message: format!("{why:#}"),
                }),
            }
        }
        let mut difference = simulation.difference();
        difference
            .notes
            .extend_from_slice(&source.readiness.warnings);
        Ok(Self {
            objects: applied,
            unqueued,
            difference,
        })
    }
}

impl Reference {
    fn new(kind: &str, meta: &Meta) -> Self {
        Self {
            kind: kind.into(),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
        }
    }
}

/// Whoever is left out could be the one who starts, or who is preempted.
fn require_everything(state: &State) -> anyhow::Result<()> {
    require_queues(state)?;
    if state.coverage.only_namespace.is_some() {
        bail!(Failure::Forbidden(
            "simulate needs the right to list Kueue's Workloads, LocalQueues and ClusterQueues \
             everywhere; for a job of your own, use check"
                .into()
        ));
    }
    if !state.explainer(Default::default()).sees_all_workloads() {
        bail!("the save is partial: its ClusterQueues count workloads that the files lack");
    }
    Ok(())
}
