//! The explanations, as the rows of the tables about queues.

use std::sync::Arc;

use crate::{
    explain::{Detail, Explainer},
    model::Quantity,
    queue::Entry,
    sql::{PendingRow, QuotaRow, RunningRow},
};

fn entries(explainer: &Explainer) -> impl Iterator<Item = &Arc<Entry>> {
    (explainer.queues.namespaces.values()).flat_map(|it| it.workloads.values())
}

pub fn pending_workloads(explainer: &Explainer) -> Vec<PendingRow<'_>> {
    let pending = entries(explainer).filter_map(|entry| {
        let status = explainer.status(entry, Detail::Brief)?;
        Some(PendingRow {
            workload: &entry.workload,
            cluster_queue: status.cluster_queue_name,
            position_in_cluster_queue: status.position_in_cluster_queue,
            position_in_local_queue: status.position_in_local_queue,
            requests: status.requests.0,
            reason: status.reason.to_string(),
            message: status.message,
        })
    });
    pending.collect()
}

pub fn running_workloads(explainer: &Explainer) -> Vec<RunningRow<'_>> {
    let running = entries(explainer).filter_map(|entry| {
        let status = explainer.running_status(entry, Detail::Brief)?;
        Some(RunningRow {
            workload: &entry.workload,
            cluster_queue: status.cluster_queue_name,
            borrowing: status.borrowing,
            evictions: status.evictions.map_or(0, |it| it.count),
        })
    });
    running.collect()
}

pub fn quota(explainer: &Explainer) -> Vec<QuotaRow> {
    let mut rows = Vec::new();
    let queues = explainer.queues.cluster_queues.values();
    for queue in queues.filter_map(|state| state.object.as_ref()) {
        let status = explainer.cluster_queue_status(queue, false);
        for flavor in status.flavors {
            rows.extend(flavor.resources.iter().map(|it| {
                let amount = |text: &str| {
                    text.parse()
                        .map_or(0, |quantity: Quantity| quantity.amount_of(&it.name))
                };
                QuotaRow {
                    cluster_queue: queue.meta.name.clone(),
                    cohort: status.cohort_name.clone(),
                    flavor: flavor.name.clone(),
                    resource: it.name.clone(),
                    nominal: amount(&it.nominal),
                    used: amount(&it.reserved),
                    borrowed: amount(&it.borrowed),
                    lent: amount(&it.lent),
                    idle: amount(&it.idle),
                    available: amount(&it.available),
                    ceiling: amount(&it.ceiling),
                }
            }));
        }
    }
    rows
}
