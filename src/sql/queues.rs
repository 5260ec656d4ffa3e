//! The tables of Kueue's workloads and quota.

use itertools::Itertools;
use rusqlite::{Result, params};

use super::contents::{Filler, Rows, integer, pod_name};
use crate::model::{Amounts, Name, Workload};

/// What the explanations make of Kueue's objects.
#[derive(Default)]
pub struct Queues<'a> {
    pub pending: Vec<PendingWorkload<'a>>,
    pub running: Vec<RunningWorkload<'a>>,
    pub quota: Vec<Quota>,
}

/// A workload that has not started, and its explanation.
pub struct PendingWorkload<'a> {
    pub workload: &'a Workload,
    pub cluster_queue: Option<Name>,
    pub position_in_cluster_queue: Option<usize>,
    pub position_in_local_queue: Option<usize>,
    pub requests: Amounts,
    pub reason: String,
    pub message: String,
}

pub struct RunningWorkload<'a> {
    pub workload: &'a Workload,
    pub cluster_queue: Name,
    pub borrowing: Option<bool>,
    pub evictions: u32,
}

/// A ClusterQueue's quota of one resource in one flavor.
pub struct Quota {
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

pub(super) fn pending_workloads(filler: &Filler<'_>, rows: &mut Rows<'_>) -> Result<()> {
    for pending in &filler.contents.queues.pending {
        let (workload, meta) = (pending.workload, &pending.workload.meta);
        rows.push(params![
            meta.key().to_string(),
            meta.namespace,
            meta.name,
            workload.owner().map(|owner| &owner.kind),
            workload.owner().map(|owner| &owner.name),
            workload.queue,
            pending.cluster_queue,
            workload.priority(),
            pending.position_in_cluster_queue.map(integer),
            pending.position_in_local_queue.map(integer),
            meta.created.map(|time| time.to_string()),
            pending.reason,
            pending.message,
        ])?;
    }
    Ok(())
}

pub(super) fn workload_resources(filler: &Filler<'_>, rows: &mut Rows<'_>) -> Result<()> {
    for pending in &filler.contents.queues.pending {
        let name = pending.workload.meta.key().to_string();
        for (resource, request) in pending.requests.iter() {
            rows.push(params![name, resource, request])?;
        }
    }
    Ok(())
}

pub(super) fn workload_pods(filler: &Filler<'_>, rows: &mut Rows<'_>) -> Result<()> {
    for PendingWorkload { workload, .. } in &filler.contents.queues.pending {
        for pod in filler.mirror.waiting_pods_of(workload) {
            rows.push(params![workload.meta.key().to_string(), pod_name(pod)])?;
        }
    }
    Ok(())
}

pub(super) fn running_workloads(filler: &Filler<'_>, rows: &mut Rows<'_>) -> Result<()> {
    for running in &filler.contents.queues.running {
        let (workload, meta) = (running.workload, &running.workload.meta);
        rows.push(params![
            meta.key().to_string(),
            meta.namespace,
            meta.name,
            workload.owner().map(|owner| &owner.kind),
            workload.owner().map(|owner| &owner.name),
            workload.queue,
            running.cluster_queue,
            workload.priority(),
            workload.admitted_at().map(|time| time.to_string()),
            running.borrowing,
            running.evictions,
        ])?;
    }
    Ok(())
}

pub(super) fn running_resources(filler: &Filler<'_>, rows: &mut Rows<'_>) -> Result<()> {
    for RunningWorkload { workload, .. } in &filler.contents.queues.running {
        let charges = workload
            .charged_quota()
            .into_iter()
            .flat_map(|it| &it.charges);
        let amounts = charges
            .map(|it| ((&it.flavor, &it.resource), it.amount))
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

pub(super) fn quota(filler: &Filler<'_>, rows: &mut Rows<'_>) -> Result<()> {
    for it in &filler.contents.queues.quota {
        rows.push(params![
            it.cluster_queue,
            it.cohort,
            it.flavor,
            it.resource,
            it.nominal,
            it.used,
            it.borrowed,
            it.lent,
            it.idle,
            it.available,
            it.ceiling,
        ])?;
    }
    Ok(())
}
