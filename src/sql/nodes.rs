//! The rows of the tables about nodes.

use rusqlite::{Result, ToSql, params};

use super::contents::{RowWriter, TableContext, null_if_empty};

/// The resources that have columns of their own, in the columns' order.
pub const COLUMN_RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pods"];

pub fn info(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (node, allocated) in context.mirror.nodes() {
        let conditions = node.conditions;
        let flags = params![
            node.meta.name,
            node.unschedulable,
            conditions.out_of_disk,
            conditions.memory_pressure,
            conditions.disk_pressure,
            conditions.pid_pressure,
            conditions.ready,
            conditions.network_unavailable,
        ];
        let amounts = [&node.capacity, &node.allocatable, allocated]
            .map(|amounts| COLUMN_RESOURCES.map(|resource| amounts.get(resource).unwrap_or(0)));
        let amounts = amounts.iter().flatten().map(|amount| amount as &dyn ToSql);
        rows.push(&Vec::from_iter(flags.iter().copied().chain(amounts)))?;
    }
    Ok(())
}

pub fn labels(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (node, _) in context.mirror.nodes() {
        for (key, value) in node.meta.labels.iter() {
            rows.push(params![node.meta.name, key, value])?;
        }
    }
    Ok(())
}

pub fn taints(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (node, _) in context.mirror.nodes() {
        for taint in &node.taints {
            let value = null_if_empty(&taint.value);
            rows.push(params![node.meta.name, taint.key, value, taint.effect])?;
        }
    }
    Ok(())
}

pub fn images(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (node, _) in context.mirror.nodes() {
        for (image, size) in node.images.iter() {
            rows.push(params![node.meta.name, image, size])?;
        }
    }
    Ok(())
}

pub fn resources(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (node, allocated) in context.mirror.nodes() {
        let mut named = node.capacity.clone();
        named.fill_from(&node.allocatable);
        named.fill_from(allocated);
        for (resource, _) in named.iter() {
            let [capacity, allocatable, allocated] = [&node.capacity, &node.allocatable, allocated]
                .map(|amounts| amounts.get(resource).unwrap_or(0));
            let free = allocatable.saturating_sub(allocated).max(0);
            rows.push(params![
                node.meta.name,
                resource,
                capacity,
                allocatable,
                allocated,
                free
            ])?;
        }
    }
    Ok(())
}

pub fn numbers(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    for (number, (node, _)) in (1_i64..).zip(context.mirror.nodes()) {
        rows.push(params![number, node.meta.name])?;
    }
    Ok(())
}
