//! The tables of Kueue's workloads and quota.

use itertools::Itertools;
use rusqlite::{Result, ToSql, params};

use super::contents::{RowWriter, TableContext, integer, pod_name};
use crate::model::{Amounts, Name, Workload};

/// What the explanations make of Kueue's objects.
#[derive(Default)]
pub struct QueueRows<'a> {
    pub pending: Vec<PendingRow<'a>>,
    pub running: Vec<RunningRow<'a>>,
    pub quota: Vec<QuotaRow>,
}

/// A workload that has not started, and its explanation.
pub struct PendingRow<'a> {
    pub workload: &'a Workload,
    pub cluster_queue: Option<Name>,
    pub position_in_cluster_queue: Option<usize>,
    pub position_in_local_queue: Option<usize>,
    pub requests: Amounts,
    pub reason: String,
    pub message: String,
}

pub struct RunningRow<'a> {
    pub workload: &'a Workload,
    pub cluster_queue: Name,
    pub borrowing: Option<bool>,
    pub evictions: u32,
}

/// A ClusterQueue's quota of one resource in one flavor.
pub struct QuotaRow {
    pub cluster_queue: Name,
    pub cohort: Option<Name>,
    pub flavor: Name,
    pub resource: Name,
    pub nominal: i64,
    pub used: i64,
    pub borrowed: i64,
    pub lent: i64,
    pub idle: i64,
    pub available: i64,
    pub ceiling: i64,
}

/// Writes the columns with which both tables of workloads begin, and then `rest`.
fn push_workload(rows: &mut RowWriter<'_>, workload: &Workload, rest: &[&dyn ToSql]) -> Result<()> {
    let meta = &workload.meta;
    let leading = params![
        meta.key().to_string(),
        meta.namespace,
        meta.name,
        workload.owner().map(|owner| &owner.kind),
        workload.owner().map(|owner| &owner.name),
        workload.queue,
    ];
    rows.push(&[leading, rest].concat())
}

pub(super) fn pending_workloads(
    context: &TableContext<'_>,
    rows: &mut RowWriter<'_>,
) -> Result<()> {
    for pending in &context.contents.queues.pending {
        let workload = pending.workload;
        let rest = params![
            pending.cluster_queue,
            workload.priority(),
            pending.position_in_cluster_queue.map(integer),
            pending.position_in_local_queue.map(integer),
            workload.meta.created.map(|time| time.to_string()),
            pending.reason,
            pending.message,
        ];
        push_workload(rows, workload, rest)?;
    }
    Ok(())
}

pub(super) fn workload_resources(
    context: &TableContext<'_>,
    rows: &mut RowWriter<'_>,
) -> Result<()> {
    for pending in &context.contents.queues.pending {
        let name = pending.workload.meta.key().to_string();
        for (resource, request) in pending.requests.iter() {
            rows.push(params![name, resource, request])?;
        }
    }
    Ok(())
}

pub(super) fn workload_pods(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for PendingRow { workload, .. } in &context.contents.queues.pending {
        for pod in context.mirror.waiting_pods_of(workload) {
            rows.push(params![workload.meta.key().to_string(), pod_name(pod)])?;
        }
    }
    Ok(())
}

pub(super) fn running_workloads(
    context: &TableContext<'_>,
    rows: &mut RowWriter<'_>,
) -> Result<()> {
    for running in &context.contents.queues.running {
        let workload = running.workload;
        let rest = params![
            running.cluster_queue,
            workload.priority(),
            workload.admitted_at().map(|time| time.to_string()),
            running.borrowing,
            running.evictions,
        ];
        push_workload(rows, workload, rest)?;
    }
    Ok(())
}

pub(super) fn running_resources(
    context: &TableContext<'_>,
    rows: &mut RowWriter<'_>,
) -> Result<()> {
    for RunningRow { workload, .. } in &context.contents.queues.running {
        let charges = workload
            .charged_quota()
            .into_iter()
            .flat_map(|held| &held.charges);
        let amounts = charges
            .map(|charge| ((&charge.flavor, &charge.resource), charge.amount))
            .into_grouping_map()
            .reduce(|sum, _, amount| sum.saturating_add(amount));
        for ((flavor, resource), amount) in amounts {
            rows.push(params![
                workload.meta.key().to_string(),
                flavor,
                resource,
                amount
            ])?;
        }
    }
    Ok(())
}

pub(super) fn quota(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for quota in &context.contents.queues.quota {
        rows.push(params![
            quota.cluster_queue,
            quota.cohort,
            quota.flavor,
            quota.resource,
            quota.nominal,
            quota.used,
            quota.borrowed,
            quota.lent,
            quota.idle,
            quota.available,
            quota.ceiling,
        ])?;
    }
    Ok(())
}
