//! The words for what a workload needs of each flavor, and how much of that is missing.

use std::{fmt::Write, sync::Arc};

use itertools::Itertools;

use super::{
    report::{FlavorFit, ResourceFit},
    verdict::{QuotaFit, QuotaVerdict},
    words::Count,
};
use crate::{
    admission::Cluster,
    model::{Amount, Name, Workload},
    queue::Entry,
};

/// A sentence names this many flavors at most. `status.flavors` has them all.
const MAX_FLAVORS: usize = 3;

/// What a verdict says of a workload, as a predicate: "needs 8 nvidia.com/gpu in flavor …".
pub(super) fn quota(verdict: &QuotaVerdict, entry: &Arc<Entry>, is_own: bool) -> String {
    if let Some(resource) = &verdict.uncovered {
        let resource = if is_own { resource } else { "a resource" };
        return format!("asks for {resource}, for which the ClusterQueue has no quota");
    }
    let closest = verdict.closest();
    if closest.clone().next().is_none() && verdict.fit != QuotaFit::Now {
        return match verdict.fit {
            QuotaFit::Later => {
                "has room for each pod set alone, but not for all in the flavors that Kueue picks"
            }
            _ => {
                "can use no combination of flavors that Kueue would pick: pods that are placed by \
                  topology need exactly one flavor that has one, and all pod sets must fit together"
            }
        }
        .into();
    }
    let describe = |flavor: &FlavorFit| match &flavor.ineligible {
        Some(why) => format!("{} {why}", flavor.name),
        None => in_flavor(flavor, verdict.fit),
    };
    let listed = closest.clone().take(MAX_FLAVORS).map(describe);
    let mut text = match verdict.fit {
        QuotaFit::Now => "fits the free quota, and waits only for Kueue to evaluate it".into(),
        QuotaFit::Later | QuotaFit::TooLarge => format!("needs {}", listed.format("; or ")),
        QuotaFit::Ineligible => format!("can use no flavor: {}", listed.format("; ")),
    };
    if verdict.fit != QuotaFit::Now {
        if let Some(more) = closest
            .clone()
            .count()
            .checked_sub(MAX_FLAVORS)
            .filter(|n| *n > 0)
        {
            let _ = write!(text, "; likewise in {}", Count(more, "other flavor"));
        }
        if is_own
            && entry.demand.pod_sets.len() > 1
            && let Some(flavor) = closest.clone().next()
        {
            text = format!(
                "for pod set {}, {text}",
                flavor.pod_sets.iter().format(" and ")
            );
        }
    }
    if verdict.is_partial {
        text.insert_str(0, "at its minimum size, ");
    }
    text
}

/// `8 nvidia.com/gpu in flavor h100; 2 are free (6 more needed)`
fn in_flavor(flavor: &FlavorFit, fit: QuotaFit) -> String {
    let limit = |resource: &ResourceFit| {
        if fit == QuotaFit::Later {
            resource.available
        } else {
            resource.ceiling
        }
    };
    let short = flavor
        .resources
        .iter()
        .filter(|fit| fit.requested > limit(fit))
        .collect_vec();
    let with_names = |amount: &dyn Fn(&ResourceFit) -> i64| {
        let named = |fit: &&ResourceFit| format!("{} {}", Amount(&fit.name, amount(fit)), fit.name);
        short.iter().map(named).join(" and ")
    };
    // One resource need not be named again.
    let list = |amount: &dyn Fn(&ResourceFit) -> i64| match short[..] {
        [only] => Amount(&only.name, amount(only)).to_string(),
        _ => with_names(amount),
    };
    let (needs, name, limits) = (with_names(&|fit| fit.requested), &flavor.name, list(&limit));
    if fit != QuotaFit::Later {
        format!("{needs} in flavor {name}, but the queue can never have more than {limits}")
    } else if short.len() > 1 && short.iter().all(|fit| fit.available == 0) {
        format!("{needs} in flavor {name}; none of that is free")
    } else {
        let verb = if limits == "1" { "is" } else { "are" };
        let missing = list(&|fit| fit.requested - fit.available);
        format!("{needs} in flavor {name}; {limits} {verb} free ({missing} more needed)")
    }
}

/// What adds a resource to a workload's requests, if its own pods do not name it.
pub(super) fn origin_of(
    cluster: &Cluster,
    workload: &Workload,
    resource: &Name,
) -> Option<&'static str> {
    let specs = || workload.shape.pod_sets.iter().map(|set| &set.spec);
    let limits = &cluster.queues.namespace(&workload.meta.namespace).limits;
    let is_default = [&limits.container, &limits.pod].into_iter().any(|limits| {
        limits
            .defaults
            .requests
            .get(resource)
            .or(limits.defaults.limits.get(resource))
            .is_some()
    });
    // Dropping it from the pods would then only bring the default in.
    if is_default {
        return Some("the namespace's LimitRange");
    }
    if specs().any(|spec| spec.resource_names().contains(resource)) {
        return None;
    }
    let mut classes = specs().filter_map(|spec| {
        cluster
            .queues
            .runtime_classes
            .get(spec.runtime_class_name.as_ref()?)
    });
    if classes.any(|class| class.overhead.pod_fixed.get(resource).is_some()) {
        return Some("its RuntimeClass's overhead");
    }
    Some("Kueue's configuration of resources")
}
