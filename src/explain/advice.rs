//! What would help a waiting workload.

use itertools::Itertools;

use super::{
    Explainer, Subject,
    cause::Cause,
    queue::{Problem, Verdict},
    report::ResourceFit,
};
use crate::{
    admission::assignment::Fit,
    model::{Amount, Name, Report},
    queue::Exclusion,
};

/// A namespace may have thousands of LocalQueues.
const MAX_SUGGESTED_QUEUES: usize = 5;

impl Explainer {
    pub(super) fn advice(&self, subject: &Subject<'_>) -> Vec<String> {
        let meta = &subject.entry.workload.meta;
        let queue = self
            .cluster_queue_of(subject.entry)
            .map_or("", Name::as_str);
        let ask = |what: &str| format!("ask an administrator to {what}");
        let one = match &subject.cause {
            Cause::Excluded(exclusion) => match exclusion {
                Exclusion::Deactivated => format!(
                    "reactivate it: kubectl patch workload {} -n {} --type merge \
                     -p '{{\"spec\":{{\"active\":true}}}}'",
                    meta.name, meta.namespace
                ),
                Exclusion::Gated => {
                    "it joins the queue when each gate's controller lifts it".into()
                }
                Exclusion::OnHold => "resume or scale up its job".into(),
                Exclusion::AwaitsReplacementPods => "recreate the pods that the group lost".into(),
                Exclusion::MissingLocalQueue => self.suggest_queues(&meta.namespace),
                Exclusion::StoppedLocalQueue => ask("resume the LocalQueue, or use another"),
                Exclusion::MissingClusterQueue => ask("create the ClusterQueue, or use another"),
                Exclusion::UnsupportedClaim => {
                    "claim devices through a template, with DRA on".into()
                }
                Exclusion::UnresolvedClaim => ask("check Kueue's deviceClassMappings"),
                Exclusion::HasQuota | Exclusion::ConcurrentParent | Exclusion::AwaitsRequeue => {
                    return Vec::new();
                }
            },
            Cause::Unschedulable(_) => "ask for smaller pods, or loosen their node rules".into(),
            Cause::Queue(Problem::Stopped) => ask(&format!("resume ClusterQueue {queue}")),
            Cause::Queue(_) => ask(&format!("repair ClusterQueue {queue}")),
            Cause::NamespaceNotSelected => ask("let this namespace use the queue, or use another"),
            Cause::LimitRange(_) => {
                "resubmit it with requests within its limits, and both within any LimitRange".into()
            }
            Cause::Reported(Report::TopologyPlacementFailed { .. }) => {
                "ask for fewer pods, or a wider or preferred topology level".into()
            }
            Cause::BehindHead { head, verdict }
                if verdict.fit > Fit::Later || head.demand.violation.is_some() =>
            {
                ask("remove or resize the head: it can never start")
            }
            Cause::BehindHead { .. } => "a priority above the head's would put it first".into(),
            Cause::Quota(_) if self.lingers(subject) => ask("check that Kueue is running"),
            Cause::Quota(verdict) => return self.quota_advice(subject, verdict, queue),
            Cause::Hidden => ask("install queuelens, which can explain this without those rights"),
            Cause::OpenChecks | Cause::BackingOff | Cause::Reported(_) => return Vec::new(),
        };
        vec![one]
    }

    fn suggest_queues(&self, namespace: &str) -> String {
        let queues = &self.queues.namespace(namespace).local_queues;
        if queues.is_empty() {
            return format!("ask an administrator for a LocalQueue: {namespace} has none");
        }
        let names = queues.keys().take(MAX_SUGGESTED_QUEUES).join(", ");
        let more = if queues.len() > MAX_SUGGESTED_QUEUES {
            ", …"
        } else {
            ""
        };
        format!("set the job's kueue.x-k8s.io/queue-name label to one of: {names}{more}")
    }

    fn quota_advice(&self, subject: &Subject<'_>, verdict: &Verdict, queue: &str) -> Vec<String> {
        let mut advice = Vec::new();
        match verdict.fit {
            Fit::Now => return advice,
            Fit::Later => advice.extend(shrink(verdict, |it| it.available, "to fit now")),
            Fit::TooLarge => {
                advice.extend(shrink(verdict, |it| it.ceiling, "to fit at all"));
                advice.push(format!("ask an administrator for more quota in {queue}"));
            }
            Fit::Ineligible => advice.push(match &verdict.uncovered {
                Some(resource) => format!("drop {resource}, or use a queue that has quota for it"),
                None => "change the pods' tolerations or node rules to suit a flavor".into(),
            }),
        }
        let has_room = |it: &ResourceFit| it.requested <= it.available;
        let mut closed = verdict
            .flavors
            .iter()
            .filter(|flavor| flavor.ineligible.is_some());
        if let Some(flavor) = closed.find(|flavor| flavor.resources.iter().all(has_room)) {
            advice.push(format!(
                "flavor {} has room now, if the pods can use it",
                flavor.name
            ));
        }
        let spec = self
            .queues
            .cluster_queue(queue)
            .object
            .as_ref()
            .map(|queue| &queue.spec);
        if verdict.fit == Fit::Later {
            if spec.is_some_and(|spec| spec.preempts_lower_priority()) {
                advice
                    .push("a higher priority would let it preempt lower ones in this queue".into());
            } else if subject
                .position
                .is_some_and(|position| position.in_cluster_queue > 0)
            {
                advice.push("a higher priority would move it up".into());
            }
        }
        advice
    }
}

/// The smaller request that the first flavor with any room could take.
fn shrink(verdict: &Verdict, limit: fn(&ResourceFit) -> i64, purpose: &str) -> Option<String> {
    verdict.closest().find_map(|flavor| {
        let mut short = flavor
            .resources
            .iter()
            .filter(|it| it.requested > limit(it));
        let sizes = short
            .clone()
            .map(|it| format!("{} {}", Amount(&it.name, limit(it)), it.name));
        let sizes = sizes.format(" and ");
        short.all(|it| limit(it) > 0).then(|| {
            format!(
                "ask for at most {sizes} {purpose} in flavor {}",
                flavor.name
            )
        })
    })
}
