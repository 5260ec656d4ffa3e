//! `status.prediction`

use super::{
    Subject,
    cause::Cause,
    report::{Prediction, PredictionOutcome, Victim},
};
use crate::model::DenialKind;

/// A status names this many victims at most.
const MAX_VICTIMS: usize = 1000;

/// Absent for a workload that has quota, and where we have not read all that decides it.
pub(super) fn prediction(subject: &Subject<'_>) -> Option<Prediction> {
    let workload = &subject.entry.workload;
    let is_unknown = match subject.cause {
        Cause::Hidden | Cause::Oversized | Cause::Unread(_) | Cause::UnknownDevices => true,
        Cause::Reported(_) if subject.entry.lane().is_none() => true,
        // Kueue then judges by something that the model does not see.
        Cause::Disputed(denial) => denial.kind == DenialKind::NoMatchingFlavor,
        _ => workload.held_quota().is_some() || !subject.cluster.sees_all_workloads(),
    };
    if is_unknown {
        return None;
    }
    let Some(admission) = &subject.admission else {
        return Some(Prediction::default());
    };
    let victims = admission
        .victims
        .iter()
        .map(|victim| (&victim.entry.workload.meta, victim.reason));
    let visible =
        victims.filter(|(meta, _)| subject.names_all || meta.namespace == workload.meta.namespace);
    let victims = visible.take(MAX_VICTIMS).map(|(meta, reason)| Victim {
        namespace: meta.namespace.clone(),
        name: meta.name.clone(),
        reason: format!("{reason:?}"),
    });
    Some(Prediction {
        outcome: if admission.preempts {
            PredictionOutcome::Preempt
        } else {
            PredictionOutcome::Admit
        },
        flavors: admission.flavors.clone(),
        victim_count: admission.victims.len(),
        victims: victims.collect(),
    })
}
