//! The explanations, as the rows of the tables about queues.

use std::sync::Arc;

use crate::{
    explain::{Detail, Explainer},
    model::Quantity,
    queue::Entry,
    sql::{PendingRow, QuotaRow, RunningRow},
};

fn entries(explainer: &Explainer) -> impl Iterator<Item = &Arc<Entry>> {
    explainer
        .queues
        .namespaces
        .values()
        .flat_map(|namespace| namespace.workloads.values())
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
            evictions: status.evictions.map_or(0, |evictions| evictions.count),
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
            rows.extend(flavor.resources.iter().map(|quota| {
                let amount = |text: &str| {
                    text.parse()
                        .map_or(0, |quantity: Quantity| quantity.amount_of(&quota.name))
                };
                QuotaRow {
                    cluster_queue: queue.meta.name.clone(),
                    cohort: status.cohort_name.clone(),
                    flavor: flavor.name.clone(),
                    resource: quota.name.clone(),
                    nominal: amount(&quota.nominal),
                    used: amount(&quota.reserved),
                    borrowed: amount(&quota.borrowed),
                    lent: amount(&quota.lent),
                    idle: amount(&quota.idle),
                    available: amount(&quota.available),
                    ceiling: amount(&quota.ceiling),
                }
            }));
        }
    }
    rows
}
