//! Volcano's gang scheduling. Its errors keep Trainer's paths, which name no real fields.

use super::{FieldError, RuleInput, Verdict};
use crate::{model::Kind, trainjob::job::cluster_key};

const QUEUE: &str = "scheduling.volcano.sh/queue-name";
const SYSTEM_CLASSES: [&str; 2] = ["system-cluster-critical", "system-node-critical"];

pub fn check(input: &RuleInput<'_>, verdict: &mut Verdict) {
    if input.runtime.pod_group_policy.volcano.is_none() {
        return;
    }
    let queue = input.template.metadata.annotations.get(QUEUE);
    if queue.is_some_and(|queue| queue.is_empty()) {
        let why = "name a Volcano queue, or leave the annotation out";
        verdict.deny(FieldError::invalid(
            &format!("spec.annotations[{QUEUE}]"),
            "",
            why,
        ));
    }

    let jobs = input.template.spec.jobs.iter();
    let classes = jobs.map(|job| &job.pod().priority_class_name);
    for class in classes.filter(|class| !class.is_empty()) {
        if SYSTEM_CLASSES.contains(&class.as_str()) {
            // Trainer stops looking here. A job that it admitted that way must stay editable.
            if input.patches_are_new {
                continue;
            }
            break;
        }
        let key = cluster_key(class);
        if input
            .registry
            .priority_class(Kind::PriorityClass, &key)
            .is_none()
        {
            verdict.missing.push((Kind::PriorityClass, key));
            let error = FieldError::invalid(
                "spec.templateSpec.priorityClassName",
                input.runtime_name(),
                "the runtime names a PriorityClass that does not exist",
            );
            verdict.deny(error.revealing(format!("{class:?}")));
        }
    }
}
