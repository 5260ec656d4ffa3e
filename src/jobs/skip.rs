//! Why Kueue has made no Workload for a job: the steps of its `ReconcileGenericJob`, in order.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    Job, JobKind, KINDS, QUEUE_NAME, default_queue,
    job::{GROUP_TOTAL_COUNT, first_text},
};
use crate::model::{
    Config, Kind, Labels, Name, Namespace, Owner, Requirement, Rule, Workload, api_group, nearest,
};

/// Kueue's limit for the pod sets of a Workload.
pub const MAX_POD_SETS: usize = 18;

/// What Kueue consults besides the job. Whatever could not be read is absent.
#[derive(Default)]
pub struct Surroundings {
    pub config: Option<Arc<Config>>,
    pub namespace_labels: Option<Labels>,
    /// The names that exist, of LocalQueues and of the kinds of [`Job::references`].
    pub names: BTreeMap<Kind, Vec<Name>>,
    /// Those of its namespace.
    pub workloads: Option<Vec<Arc<Workload>>>,
    /// Those of a pod's group, itself included, or those of a Deployment.
    pub pods: Option<Vec<Job>>,
}

/// Something that makes Kueue pass over a job.
#[derive(Clone, Debug, PartialEq)]
pub enum Skip {
    BeingDeleted,
    UnknownKind,
    ExternalKind,
    /// Kueue queues this owner in its place.
    OwnedBy(String),
    IntegrationOff(&'static str),
    NamespaceNotManaged(Requirement),
    UsesExistingCluster,
    NoQueueName {
        slip: Option<Slip>,
        queues: Vec<Name>,
    },
    PodNotManaged,
    Rejected(String),
    ScaledToZero,
    NoPods,
    PodsStillActive(u64),
    PrebuiltMissing(String),
    PrebuiltTaken {
        workload: String,
        owner: String,
    },
    GroupSizeInvalid,
    GroupIncomplete {
        found: usize,
        expected: usize,
    },
    /// Another pod of the group has another value for this label or annotation.
    GroupDisagrees {
        pod: Name,
        key: &'static str,
    },
    TooManyRoles(usize),
    Missing {
        kind: Kind,
        name: String,
        existing: Vec<Name>,
    },
}

/// How someone tried to name a queue, and failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Slip {
    Annotation,
    PodTemplate,
    Misspelt(Name),
}

/// A step that could not be checked.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    Reference(Kind, String),
    Prebuilt(String),
    Group,
    NamespaceLabels,
    Config,
}

#[derive(Debug, Default)]
pub struct Diagnosis {
    /// The first is the one at which Kueue stops.
    pub skips: Vec<Skip>,
    pub doubts: Vec<Doubt>,
}

impl Diagnosis {
    /// For a job that has no Workload and has not ended. If its owner is a job that can be read,
    /// ask of that instead.
    pub fn of(job: &Job, around: &Surroundings) -> Self {
        let mut found = Self::default();
        let config = around.config.as_deref();
        if job.is_being_deleted() {
            found.skips.push(Skip::BeingDeleted);
            return found;
        }
        let Some(kind) = job.kind else {
            let group = api_group(&job.api_version);
            let is_external = config.is_some_and(|it| it.is_external(group, &job.kind_name));
            found.skips.push(match is_external {
                true => Skip::ExternalKind,
                false => Skip::UnknownKind,
            });
            return found;
        };
        if let Some(owner) = &job.controller
            && JobKind::of(&owner.api_version, &owner.kind).is_some()
            && !job.is_managed_pod()
            && job.queue().is_none()
        {
            found.skips.push(Skip::OwnedBy(kubectl_name(owner)));
            return found;
        }
        match config {
            Some(config) => {
                found.check_integration(job, kind, config);
                found.check_namespace(job, kind, config, around.namespace_labels.as_ref());
            }
            None => found.doubts.push(Doubt::Config),
        }
        found.check_queue_name(job, around);
        found.check_state(job, kind, around.pods.as_deref());
        match job.prebuilt_workload() {
            Some(name) => found.check_prebuilt(job, name, around.workloads.as_deref()),
            None => {
                found.check_group(job, around.pods.as_deref());
                found.check_references(job, &around.names);
            }
        }
        found
    }

    fn check_integration(&mut self, job: &Job, kind: &JobKind, config: &Config) {
        // The kinds that are queued by their pods bring the integration of those pods with them.
        let parent = job.annotation("kueue.x-k8s.io/pod-suspending-parent");
        let mut parents = KINDS.iter().filter(|it| it.is_made_of_gated_pods());
        let is_implied = parent.is_some() && parents.any(|it| config.integrates(it.framework));
        if !config.integrates(kind.framework) && !is_implied {
            self.skips.push(Skip::IntegrationOff(kind.framework));
        }
    }

    fn check_namespace(
        &mut self,
        job: &Job,
        kind: &JobKind,
        config: &Config,
        labels: Option<&Labels>,
    ) {
        let is_of_pods = job.is("Pod") || kind.is_made_of_gated_pods();
        let always = config.follows(Rule::NamespaceSelectorAlwaysRespected);
        if job.queue().is_some() && !is_of_pods && !always {
            return;
        }
        let holds = |requirement: &Requirement| {
            if requirement.key == Namespace::NAME_LABEL {
                Some(requirement.accepts(Some(&job.meta.namespace)))
            } else {
                Some(requirement.matches(labels?))
            }
        };
        let requirements = config.managed_namespaces().0;
        if let Some(unmet) = requirements.iter().find(|it| holds(it) == Some(false)) {
            self.skips.push(Skip::NamespaceNotManaged(unmet.clone()));
        } else if requirements.iter().any(|it| holds(it).is_none()) {
            self.doubts.push(Doubt::NamespaceLabels);
        }
    }

    fn check_queue_name(&mut self, job: &Job, around: &Surroundings) {
        let selector = job.spec()["clusterSelector"].as_object();
        if job.is("RayJob") && selector.is_some_and(|it| !it.is_empty()) {
            self.skips.push(Skip::UsesExistingCluster);
            return;
        }
        let queues = around.names.get(&Kind::LocalQueue);
        let queues = queues.cloned().unwrap_or_default();
        let config = around.config.as_deref();
        let exists = |name: &str| queues.iter().any(|it| it == name);
        let gets_default = !job.is_submitted()
            && default_queue(config.unwrap_or(&Config::default()), exists).is_some();
        let is_taken = job.queue().is_some()
            || gets_default
            || config.is_some_and(|it| it.manage_jobs_without_queue_name);
        if !is_taken {
            let slip = Slip::of(job);
            self.skips.push(Skip::NoQueueName { slip, queues });
        } else if job.is("Pod") && job.is_submitted() && !job.is_managed_pod() {
            // Whatever was found so far is why the webhook left the pod alone.
            if self.skips.is_empty() {
                self.skips.push(Skip::PodNotManaged);
            }
        }
    }

    fn check_state(&mut self, job: &Job, kind: &JobKind, pods: Option<&[Job]>) {
        if let Some(message) = job.rejection() {
            self.skips.push(Skip::Rejected(message.into()));
        }
        if kind.is_made_of_gated_pods() && job.spec()["replicas"] == 0 {
            self.skips.push(Skip::ScaledToZero);
        } else if job.is("Deployment") && job.is_submitted() && pods.is_some_and(<[_]>::is_empty) {
            self.skips.push(Skip::NoPods);
        }
        if job.is_held()
            && let Some(pods @ 1..) = job.count("active")
        {
            self.skips.push(Skip::PodsStillActive(pods));
        }
    }

    fn check_prebuilt(&mut self, job: &Job, name: &str, workloads: Option<&[Arc<Workload>]>) {
        let Some(workloads) = workloads else {
            self.doubts.push(Doubt::Prebuilt(name.into()));
            return;
        };
        let Some(workload) = workloads.iter().find(|it| it.meta.name == name) else {
            self.skips.push(Skip::PrebuiltMissing(name.into()));
            return;
        };
        let mut controllers = workload.owners.iter().filter(|it| it.controller);
        if let Some(other) = controllers.find(|it| !job.is_meant_by(it)) {
            self.skips.push(Skip::PrebuiltTaken {
                workload: name.into(),
                owner: kubectl_name(other),
            });
        }
    }

    fn check_group(&mut self, job: &Job, group: Option<&[Job]>) {
        if job.pod_group().is_none() {
            return;
        }
        let size = |pod: &Job| pod.annotation(GROUP_TOTAL_COUNT)?.parse::<usize>().ok();
        let Some(expected @ 1..) = size(job) else {
            self.skips.push(Skip::GroupSizeInvalid);
            return;
        };
        let Some(group) = group else {
            self.doubts.push(Doubt::Group);
            return;
        };
        let counts = |pod: &&Job| {
            let is_abandoned = pod.is_being_deleted() && pod.spec()["nodeName"].is_null();
            pod.status()["phase"] != "Failed" && !is_abandoned
        };
        let pods = group.iter().filter(counts).collect_vec();
        let is_fast = job.annotation("kueue.x-k8s.io/pod-group-fast-admission") == Some("true");
        if pods.len() < expected && !is_fast {
            let found = pods.len();
            self.skips.push(Skip::GroupIncomplete { found, expected });
        }
        self.skips.extend(pods.iter().find_map(|pod| {
            let key = if pod.queue() != job.queue() {
                QUEUE_NAME
            } else if size(pod) != Some(expected) {
                GROUP_TOTAL_COUNT
            } else {
                return None;
            };
            let pod = pod.meta.name.clone();
            Some(Skip::GroupDisagrees { pod, key })
        }));
        let roles = (pods.iter()).filter_map(|pod| pod.annotation("kueue.x-k8s.io/role-hash"));
        let roles = roles.unique().count();
        if roles > MAX_POD_SETS && !is_fast {
            self.skips.push(Skip::TooManyRoles(roles));
        }
    }

    fn check_references(&mut self, job: &Job, names: &BTreeMap<Kind, Vec<Name>>) {
        for (kind, name) in job.references() {
            match names.get(&kind) {
                Some(existing) if existing.iter().any(|it| it == name) => {}
                Some(existing) => self.skips.push(Skip::Missing {
                    kind,
                    name: name.into(),
                    existing: existing.clone(),
                }),
                // The likeliest cause, since nothing else warns of it.
                None => self.doubts.insert(0, Doubt::Reference(kind, name.into())),
            }
        }
    }
}

fn kubectl_name(owner: &Owner) -> String {
    format!("{}/{}", owner.kind.to_lowercase(), owner.name)
}

impl Skip {
    /// Whether it may end without anyone's help.
    pub fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::PodsStillActive(_) | Self::NoPods | Self::ExternalKind | Self::OwnedBy(_)
        )
    }
}

impl Slip {
    fn of(job: &Job) -> Option<Self> {
        if job.annotation(QUEUE_NAME).is_some() {
            return Some(Self::Annotation);
        }
        if first_text(job.spec(), QUEUE_NAME).is_some() {
            return Some(Self::PodTemplate);
        }
        let keys = job.meta.labels.iter().map(|(key, _)| key);
        let keys = keys.filter(|key| *key != QUEUE_NAME).collect_vec();
        let other_prefix = keys.iter().copied().find(|key| key.ends_with("queue-name"));
        let key = other_prefix.or(nearest(QUEUE_NAME, keys, |key| key).first().copied());
        key.cloned().map(Self::Misspelt)
    }
}
