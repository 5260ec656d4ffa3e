//! Skips, doubts and stalls as sentences.

use itertools::Itertools;

use super::{
    Job, QUEUE_NAME, SkipReason, Stall, UncheckedStep,
    job::{GROUP_TOTAL_COUNT, MANAGED, PREBUILT_WORKLOAD, PRIORITY_CLASS},
    skip::{MAX_POD_SETS, QueueNameMistake},
};
use crate::model::{Kind, Name, Operator, Requirement, nearest};

/// How many of the names that exist are offered.
const MAX_CHOICES: usize = 8;

impl SkipReason {
    /// The cause, to follow "because".
    pub fn message(&self, job: &Job) -> String {
        let (kind, namespace) = (&job.kind_name, &job.meta.namespace);
        let group = job.pod_group().unwrap_or_default();
        match self {
            Self::BeingDeleted => format!("the {kind} is being deleted"),
            Self::UnknownKind => format!(
                "Kueue has no integration for the kind {kind} of {}",
                job.api_version
            ),
            Self::ExternalKind => {
                format!("Kueue leaves the kind {kind} to another controller, which has made none")
            }
            Self::OwnedBy(owner) => {
                format!(
                    "it is a part of {owner}, which could not be read, and is queued only with that"
                )
            }
            Self::IntegrationOff(framework) => format!(
                "Kueue is not set up to queue {kind}s: {framework} is not among the \
                 integrations.frameworks of its configuration"
            ),
            Self::NamespaceNotManaged(requirement) => format!(
                "Kueue does not manage namespace {namespace}: its managedJobsNamespaceSelector \
                 requires {}",
                spelled(requirement)
            ),
            Self::UsesExistingCluster => {
                "Kueue does not queue a RayJob that picks an existing cluster with clusterSelector"
                    .into()
            }
            Self::NoQueueName { mistake, .. } => match mistake {
                None => format!("it names no queue: it lacks the label {QUEUE_NAME}"),
                Some(QueueNameMistake::Annotation) => {
                    format!("{QUEUE_NAME} is among its annotations, and Kueue reads only the label")
                }
                Some(QueueNameMistake::PodTemplate) => format!(
                    "the label {QUEUE_NAME} is on its pod template, and not on the {kind} itself"
                ),
                Some(QueueNameMistake::Misspelt(key)) => {
                    format!("it has the label {key}, and Kueue reads only {QUEUE_NAME}")
                }
            },
            Self::PodNotManaged => format!(
                "Kueue did not take the pod on when it was created: it lacks the label {MANAGED}"
            ),
            Self::Rejected(message) => rejected(job, message),
            Self::ScaledToZero => format!("the {kind} is scaled to 0 replicas"),
            Self::NoPods => format!("Kueue queues a {kind}'s pods one by one, and it has none"),
            Self::PodsStillActive(pods) => {
                format!("Kueue waits for its earlier pods to stop, and {pods} still run")
            }
            Self::PrebuiltMissing(name) => {
                format!("it names the prebuilt Workload {name}, which does not exist")
            }
            Self::PrebuiltTaken { workload, owner } => {
                format!("its prebuilt Workload {workload} belongs to another job, {owner}")
            }
            Self::GroupSizeInvalid => format!(
                "it is in pod group {group}, but its annotation {GROUP_TOTAL_COUNT} gives no size \
                 above 0"
            ),
            Self::GroupIncomplete { found, expected } => format!(
                "only {found} of the {expected} pods of group {group} exist, and Kueue waits for \
                 them all"
            ),
            Self::GroupDisagrees { pod, key } => {
                format!("pod {pod} of its group {group} has another value for {key}")
            }
            Self::TooManyRoles(roles) => format!(
                "group {group} has {roles} different kinds of pod, and Kueue allows {MAX_POD_SETS}"
            ),
            Self::Missing { kind, name, .. } => {
                format!("its {} does not exist", reference(*kind, name))
            }
        }
    }

    pub fn advice(&self, job: &Job) -> Option<String> {
        let kind = &job.kind_name;
        Some(match self {
            Self::BeingDeleted | Self::OwnedBy(_) | Self::NoPods | Self::PodsStillActive(_) => {
                return None;
            }
            Self::UnknownKind => format!(
                "if the {kind} creates Jobs or pods, give those the label {QUEUE_NAME}, and ask \
                 about one of them"
            ),
            Self::ExternalKind => format!("ask an administrator whether the controller for {kind}s runs"),
            Self::IntegrationOff(framework) => format!(
                "ask an administrator to add {framework} to integrations.frameworks, and to restart Kueue"
            ),
            Self::NamespaceNotManaged(requirement) => format!(
                "submit it in a namespace with {}, or ask an administrator to have Kueue manage this one",
                spelled(requirement)
            ),
            Self::UsesExistingCluster => {
                "ask about the RayCluster that it selects, or give it a rayClusterSpec".into()
            }
            Self::NoQueueName { queues, .. } => {
                let choice = match queues.as_slice() {
                    [] => "the name of a LocalQueue".into(),
                    [only] => only.to_string(),
                    several => format!("one of {}", choices(several)),
                };
                format!("submit it with {QUEUE_NAME} set to {choice} in the {kind}'s own labels")
            }
            Self::PodNotManaged => {
                "create the pod again, with its queue's label there from the start; if that \
                 changes nothing, ask an administrator whether Kueue's pod integration and webhook are on"
                    .into()
            }
            Self::Rejected(_) => resubmit(job),
            Self::ScaledToZero => "scale it up".into(),
            Self::PrebuiltMissing(name) => format!(
                "create Workload {name} in its namespace, or submit it without {PREBUILT_WORKLOAD}"
            ),
            Self::PrebuiltTaken { .. } => {
                format!("give it a Workload of its own, or submit it without {PREBUILT_WORKLOAD}")
            }
            Self::GroupSizeInvalid => {
                format!("create the group's pods with {GROUP_TOTAL_COUNT} set to their number")
            }
            Self::GroupIncomplete { found, expected } => format!(
                "create the missing {}, or create the group again with {GROUP_TOTAL_COUNT} set to \
                 its true size; failed pods do not count",
                expected.saturating_sub(*found)
            ),
            Self::GroupDisagrees { key, .. } => {
                format!("give every pod of the group the same {key}")
            }
            Self::TooManyRoles(_) => {
                "give more of the pods the same requests and scheduling rules".into()
            }
            Self::Missing {
                kind,
                name,
                existing,
            } => {
                let field = match kind {
                    Kind::WorkloadPriorityClass => format!("the label {PRIORITY_CLASS}"),
                    Kind::PriorityClass => "priorityClassName".into(),
                    _ => "runtimeRef.name".into(),
                };
                let create = format!("ask an administrator to create {} {name}", kind.name());
                match nearest(name, existing, |name| name).first() {
                    Some(meant) => format!("did you mean {meant}? Set {field} to it, or {create}"),
                    None if existing.is_empty() => create,
                    None => format!("set {field} to one of {}, or {create}", choices(existing)),
                }
            }
        })
    }
}

impl UncheckedStep {
    pub fn message(&self, job: &Job) -> String {
        match self {
            Self::Reference(kind, name) => format!(
                "Kueue makes none unless its {} exists, which could not be checked",
                reference(*kind, name)
            ),
            Self::Prebuilt(name) => {
                format!("it needs the prebuilt Workload {name}, which could not be looked for")
            }
            Self::Group => "the other pods of its group could not be read".into(),
            Self::NamespaceLabels => format!(
                "Kueue manages only namespaces with certain labels, and those of {} could not be \
                 read",
                job.meta.namespace
            ),
            Self::Config => format!(
                "Kueue's configuration could not be read, so whether it queues {}s in namespace \
                 {} is not known",
                job.kind_name, job.meta.namespace
            ),
        }
    }
}

impl Stall {
    /// The cause, to follow "but".
    pub fn message(&self, job: &Job) -> String {
        let kind = &job.kind_name;
        match self {
            Self::Rejected(message) => format!("{}, so no pod will run", rejected(job, message)),
            Self::Suspended => format!("the {kind} is still suspended, so it has no pods"),
            Self::NoPods => format!("the {kind} reports that it has no pods"),
            Self::NoneReady(pods) => {
                format!("the {kind} reports that none of its {pods} pods are ready")
            }
        }
    }

    pub fn advice(&self, job: &Job) -> String {
        let describe = format!("kubectl describe {job} -n {}", job.meta.namespace);
        match self {
            Self::Rejected(_) => resubmit(job),
            Self::Suspended => "Kueue resumes a job within seconds of admitting it; if it stays \
                                suspended, see whether a GitOps tool or a webhook sets suspend \
                                back, and ask an administrator to look in Kueue's log"
                .into(),
            Self::NoPods | Self::NoneReady(_) => format!("`{describe}` tells of its pods"),
        }
    }
}

fn rejected(job: &Job, message: &str) -> String {
    let kind = &job.kind_name;
    match message {
        "" => format!("the {kind} failed its controller's validation"),
        _ => format!("the {kind} failed its controller's validation ({message})"),
    }
}

fn resubmit(job: &Job) -> String {
    format!(
        "delete {job}, which frees any quota that it holds, then correct it and submit it again"
    )
}

fn reference(kind: Kind, name: &str) -> String {
    match kind {
        Kind::WorkloadPriorityClass | Kind::PriorityClass => {
            format!("priority class {name} (a {})", kind.name())
        }
        _ => format!("{} {name}", kind.name()),
    }
}

fn choices(names: &[Name]) -> String {
    let more = if names.len() > MAX_CHOICES {
        ", …"
    } else {
        ""
    };
    let shown = names.iter().sorted().take(MAX_CHOICES);
    format!("{}{more}", shown.format(", "))
}

/// As `kubectl -l` takes it.
fn spelled(requirement: &Requirement) -> String {
    let (key, values) = (&requirement.key, requirement.values.iter().join(","));
    match requirement.operator {
        Operator::In if requirement.values.len() == 1 => format!("the label {key}={values}"),
        Operator::In => format!("the label {key} in ({values})"),
        Operator::NotIn => format!("the label {key} notin ({values})"),
        Operator::Exists => format!("the label {key}"),
        Operator::DoesNotExist => format!("no label {key}"),
        Operator::Gt | Operator::Lt | Operator::Invalid => format!("an invalid test of {key}"),
    }
}
