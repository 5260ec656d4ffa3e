//! Why Kueue has made no Workload for a job: the steps of its `ReconcileGenericJob`, in order.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    Job, JobKind, KINDS, QUEUE_NAME, default_queue,
    job::{GROUP_FAST_ADMISSION, GROUP_TOTAL_COUNT, ROLE_HASH, first_text},
};
use crate::model::{
    Config, Kind, Labels, Name, Namespace, Owner, Requirement, Rule, Workload, api_group, nearest,
};

/// Kueue's limit for the pod sets of a Workload.
pub const MAX_POD_SETS: usize = 18;

/// What Kueue consults besides the job. Whatever could not be read is absent.
#[derive(Default)]
pub struct JobContext {
    pub config: Option<Arc<Config>>,
    pub namespace_labels: Option<Labels>,
    /// The names that exist, of LocalQueues and of the kinds of [`Job::references`].
    pub names: BTreeMap<Kind, Vec<Name>>,
    /// The Workloads of the job's namespace.
    pub workloads: Option<Vec<Arc<Workload>>>,
    /// The pods of a pod's group, itself included, or those of a Deployment.
    pub pods: Option<Vec<Job>>,
}

/// Something that makes Kueue pass over a job.
#[derive(Clone, Debug, PartialEq)]
pub enum SkipReason {
    BeingDeleted,
    UnknownKind,
    ExternalKind,
    /// Kueue queues this owner in its place.
    OwnedBy(String),
    IntegrationOff(&'static str),
    NamespaceNotManaged(Requirement),
    UsesExistingCluster,
    NoQueueName {
        mistake: Option<QueueNameMistake>,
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
pub enum QueueNameMistake {
    Annotation,
    PodTemplate,
    Misspelt(Name),
}

/// A step of Kueue's that could not be checked, since what it needs was not read.
#[derive(Clone, Debug, PartialEq)]
pub enum UncheckedStep {
    Reference(Kind, String),
    Prebuilt(String),
    Group,
    NamespaceLabels,
    Config,
}

#[derive(Debug, Default)]
pub struct SkipDiagnosis {
    /// The first is the one at which Kueue stops.
    pub skips: Vec<SkipReason>,
    pub doubts: Vec<UncheckedStep>,
}

impl SkipDiagnosis {
    /// For a job that has no Workload and has not ended. If its owner is a job that can be read,
    /// pass the owner instead.
    pub fn of(job: &Job, context: &JobContext) -> Self {
        let mut found = Self::default();
        let config = context.config.as_deref();
        if job.is_being_deleted() {
            found.skips.push(SkipReason::BeingDeleted);
            return found;
        }
        let Some(kind) = job.kind else {
            let group = api_group(&job.api_version);
            let is_external =
                config.is_some_and(|config| config.is_external(group, &job.kind_name));
            found.skips.push(if is_external {
                SkipReason::ExternalKind
            } else {
                SkipReason::UnknownKind
            });
            return found;
        };
        if let Some(owner) = &job.controller
            && JobKind::of(&owner.api_version, &owner.kind).is_some()
            && !job.is_managed_pod()
            && job.queue().is_none()
        {
            found.skips.push(SkipReason::OwnedBy(kubectl_name(owner)));
            return found;
        }
        match config {
            Some(config) => {
                found.check_integration(job, kind, config);
                found.check_namespace(job, kind, config, context.namespace_labels.as_ref());
            }
            None => found.doubts.push(UncheckedStep::Config),
        }
        found.check_queue_name(job, context);
        found.check_state(job, kind, context.pods.as_deref());
        match job.prebuilt_workload() {
            Some(name) => found.check_prebuilt(job, name, context.workloads.as_deref()),
            None => {
                found.check_group(job, context.pods.as_deref());
                found.check_references(job, &context.names);
            }
        }
        found
    }

    fn check_integration(&mut self, job: &Job, kind: &JobKind, config: &Config) {
        // The kinds that are queued by their pods bring the integration of those pods with them.
        let parent = job.annotation("kueue.x-k8s.io/pod-suspending-parent");
        let mut parents = KINDS.iter().filter(|kind| kind.is_made_of_gated_pods());
        let is_implied = parent.is_some() && parents.any(|kind| config.integrates(kind.framework));
        if !config.integrates(kind.framework) && !is_implied {
            self.skips.push(SkipReason::IntegrationOff(kind.framework));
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
        if let Some(unmet) = requirements.iter().find(|rule| holds(rule) == Some(false)) {
            self.skips
                .push(SkipReason::NamespaceNotManaged(unmet.clone()));
        } else if requirements.iter().any(|rule| holds(rule).is_none()) {
            self.doubts.push(UncheckedStep::NamespaceLabels);
        }
    }

    fn check_queue_name(&mut self, job: &Job, context: &JobContext) {
        let selector = job.spec()["clusterSelector"].as_object();
        if job.is("RayJob") && selector.is_some_and(|selector| !selector.is_empty()) {
            self.skips.push(SkipReason::UsesExistingCluster);
            return;
        }
        let queues = context.names.get(&Kind::LocalQueue);
        let queues = queues.cloned().unwrap_or_default();
        let config = context.config.as_deref();
        let exists = |name: &str| queues.iter().any(|queue| queue == name);
        let gets_default = !job.is_submitted()
            && default_queue(config.unwrap_or(&Config::default()), exists).is_some();
        let is_managed = job.queue().is_some()
            || gets_default
            || config.is_some_and(|config| config.manage_jobs_without_queue_name);
        if !is_managed {
            let mistake = QueueNameMistake::of(job);
            self.skips.push(SkipReason::NoQueueName { mistake, queues });
        } else if job.is("Pod") && job.is_submitted() && !job.is_managed_pod() {
            // Whatever was found so far is why the webhook left the pod alone.
            if self.skips.is_empty() {
                self.skips.push(SkipReason::PodNotManaged);
            }
        }
    }

    fn check_state(&mut self, job: &Job, kind: &JobKind, pods: Option<&[Job]>) {
        if let Some(message) = job.rejection() {
            self.skips.push(SkipReason::Rejected(message.into()));
        }
        if kind.is_made_of_gated_pods() && job.spec()["replicas"] == 0 {
            self.skips.push(SkipReason::ScaledToZero);
        } else if job.is("Deployment") && job.is_submitted() && pods.is_some_and(<[_]>::is_empty) {
            self.skips.push(SkipReason::NoPods);
        }
        if job.is_held()
            && let Some(pods @ 1..) = job.count("active")
        {
            self.skips.push(SkipReason::PodsStillActive(pods));
        }
    }

    fn check_prebuilt(&mut self, job: &Job, name: &str, workloads: Option<&[Arc<Workload>]>) {
        let Some(workloads) = workloads else {
            self.doubts.push(UncheckedStep::Prebuilt(name.into()));
            return;
        };
        let Some(workload) = workloads.iter().find(|workload| workload.meta.name == name) else {
            self.skips.push(SkipReason::PrebuiltMissing(name.into()));
            return;
        };
        let mut controllers = workload.owners.iter().filter(|owner| owner.controller);
        if let Some(other) = controllers.find(|owner| !job.is_meant_by(owner)) {
            self.skips.push(SkipReason::PrebuiltTaken {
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
            self.skips.push(SkipReason::GroupSizeInvalid);
            return;
        };
        let Some(group) = group else {
            self.doubts.push(UncheckedStep::Group);
            return;
        };
        let counts = |pod: &&Job| {
            let is_abandoned = pod.is_being_deleted() && pod.spec()["nodeName"].is_null();
            pod.status()["phase"] != "Failed" && !is_abandoned
        };
        let pods = group.iter().filter(counts).collect_vec();
        let is_fast = job.annotation(GROUP_FAST_ADMISSION) == Some("true");
        if pods.len() < expected && !is_fast {
            let found = pods.len();
            self.skips
                .push(SkipReason::GroupIncomplete { found, expected });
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
            Some(SkipReason::GroupDisagrees { pod, key })
        }));
        let roles = pods.iter().filter_map(|pod| pod.annotation(ROLE_HASH));
        let roles = roles.unique().count();
        if roles > MAX_POD_SETS && !is_fast {
            self.skips.push(SkipReason::TooManyRoles(roles));
        }
    }

    fn check_references(&mut self, job: &Job, names: &BTreeMap<Kind, Vec<Name>>) {
        for (kind, name) in job.references() {
            match names.get(&kind) {
                Some(existing) if existing.iter().any(|known| known == name) => {}
                Some(existing) => self.skips.push(SkipReason::Missing {
                    kind,
                    name: name.into(),
                    existing: existing.clone(),
                }),
                // The likeliest cause, since nothing else warns of it.
                None => self
                    .doubts
                    .insert(0, UncheckedStep::Reference(kind, name.into())),
            }
        }
    }
}

fn kubectl_name(owner: &Owner) -> String {
    format!("{}/{}", owner.kind.to_lowercase(), owner.name)
}

impl SkipReason {
    /// Whether it may end without anyone's help.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::PodsStillActive(_) | Self::NoPods | Self::ExternalKind | Self::OwnedBy(_)
        )
    }
}

impl QueueNameMistake {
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
