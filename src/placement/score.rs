//! Which of the feasible nodes a plan prefers.

use fixedbitset::FixedBitSet;

use super::{
    filter::{NodeFilter, is_device},
    node_table::{NodeResources, NodeTable},
};
use crate::model::Taint;

/// Ranks nodes for one pod.
///
/// A device is wasted once its node has no CPU or memory to go with it, so that is avoided first.
/// Then pods with devices are packed, to keep whole nodes free for large ones, and other pods go
/// to the least loaded node unless the plan is short of room.
pub(super) struct Scorer<'a> {
    allocatable: &'a NodeResources,
    /// CPU and memory, each with the pod's request.
    basics: Vec<(usize, i64)>,
    /// The devices that the pod requests, or all of them if it requests none.
    devices: Vec<(usize, i64)>,
    wants_devices: bool,
    pod_slots: Option<usize>,
    pack: bool,
    /// The nodes with a `PreferNoSchedule` taint that the pod does not tolerate.
    prefer_no_schedule: FixedBitSet,
}

impl<'a> Scorer<'a> {
    const PREFER_NO_SCHEDULE: f32 = 64.0;
    const STRANDING: f32 = 8.0;
    const BESIDE_IDLE_DEVICES: f32 = 2.0;
    /// Breaks ties between nodes for pods that request nothing.
    const CROWDING: f32 = 0.01;

    pub fn new(table: &'a NodeTable, filter: &NodeFilter<'_>, pack: bool) -> Self {
        let needs = &filter.profile.needs;
        let requests_of = |wanted: fn(&str) -> bool| -> Vec<_> {
            table
                .resources
                .iter()
                .enumerate()
                .filter(|(_, name)| wanted(name))
                .map(|(resource, name)| (resource, needs.requests.get(name).unwrap_or(0)))
                .collect()
        };
        let mut devices = requests_of(is_device);
        let wants_devices = devices.iter().any(|(_, amount)| *amount > 0);
        devices.retain(|(_, amount)| *amount > 0 || !wants_devices);
        let is_untolerated = |taint: &Taint| {
            taint.effect == "PreferNoSchedule"
                && !needs
                    .spec
                    .tolerations
                    .iter()
                    .any(|toleration| toleration.tolerates(taint))
        };
        Self {
            allocatable: &table.allocatable,
            basics: requests_of(|name| matches!(name, "cpu" | "memory")),
            devices,
            wants_devices,
            pod_slots: table.resource(&"pods".into()),
            pack,
            prefer_no_schedule: table
                .taints
                .select(|taints| taints.into_iter().flatten().any(is_untolerated)),
        }
    }

    /// The best of `rows`; the first of equals.
    pub fn best(&self, free: &NodeResources, rows: &[usize]) -> Option<usize> {
        let costs = rows.iter().map(|&row| (self.cost(free, row), row));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, row)| row)
    }

    fn cost(&self, free: &NodeResources, row: usize) -> f32 {
        // The share of a resource that is free, before and after the pod.
        let shares = |&(resource, request): &(usize, i64)| {
            let whole = self.allocatable[resource][row].max(1) as f32;
            let free = free[resource][row];
            (free as f32 / whole, (free - request) as f32 / whole)
        };
        let basics = self
            .basics
            .iter()
            .map(shares)
            .fold((1.0_f32, 1.0_f32), |a, b| (a.0.min(b.0), a.1.min(b.1)));
        let devices = self
            .devices
            .iter()
            .map(shares)
            .fold((0.0_f32, 0.0_f32), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let stranded = (devices.1 - basics.1).max(0.0) - (devices.0 - basics.0).max(0.0);

        let mut cost = Self::STRANDING * stranded;
        if self.wants_devices {
            cost += devices.1;
        } else {
            cost += if self.pack { basics.1 } else { -basics.1 };
            cost -= Self::CROWDING
                * self
                    .pod_slots
                    .map_or(0.0, |pod_slots| shares(&(pod_slots, 1)).1);
            if devices.0 > 0.0 {
                cost += Self::BESIDE_IDLE_DEVICES;
            }
        }
        if self.prefer_no_schedule[row] {
            cost += Self::PREFER_NO_SCHEDULE;
        }
        cost
    }
}
