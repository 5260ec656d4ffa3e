//! The reasons of many workloads at once, for filters and counts.

use std::sync::Arc;

use super::{
    Cause,
    finder::{CauseFinder, QueueFacts, Screening, reported},
};
use crate::{
    explain::report::Reason,
    model::{Kind, Name},
    queue::{DemandId, Entry, LaneId},
};

/// Finds reasons, sharing the work among a LocalQueue's workloads of equal demand and priority.
pub struct Reasons<'a> {
    causes: CauseFinder<'a>,
    /// The ClusterQueue last asked about.
    queue: Option<(Name, Arc<QueueFacts>)>,
    /// Absent for those that compete, and so each have a reason of their own.
    known: foldhash::HashMap<(LaneId, DemandId, i32), Option<(Reason, bool)>>,
}

impl<'a> Reasons<'a> {
    pub(in crate::explain) fn new(causes: CauseFinder<'a>) -> Self {
        Self {
            causes,
            queue: None,
            known: Default::default(),
        }
    }

    /// Absent if the workload has started. The entry must be one of the explainer's.
    pub fn of(&mut self, entry: &Arc<Entry>) -> Option<Reason> {
        self.with_need(entry).map(|(reason, _)| reason)
    }

    /// Also whether it needs action.
    pub fn with_need(&mut self, entry: &Arc<Entry>) -> Option<(Reason, bool)> {
        let (causes, workload) = (self.causes, &entry.workload);
        let now = causes.cluster.now;
        let summarize = |cause: Cause<'_>| (cause.reason(), cause.needs_action(workload, now));
        let find = || {
            causes
                .find(entry)
                .map(|diagnosis| summarize(diagnosis.cause))
        };
        let Some(lane) = entry.lane() else {
            return find();
        };
        if self
            .queue
            .as_ref()
            .is_none_or(|(name, _)| *name != lane.cluster_queue)
        {
            self.queue = Some((
                lane.cluster_queue.clone(),
                causes.facts(&lane.cluster_queue)?,
            ));
        }
        let (_, facts) = self.queue.as_ref()?;
        let status = workload.status();
        let is_special = causes
            .strict_head(facts)
            .is_some_and(|head| head.entry == *entry)
            || reported(entry).is_some()
            || (workload.denial.is_some() && !causes.cluster.coverage.has(Kind::ClusterQueue))
            || status.replaces.is_some()
            || status.priority_boost != 0
            || causes.is_held_back(entry);
        if is_special {
            return find();
        }
        let preempts = causes
            .cluster
            .tree(facts.tree)
            .spec(facts.node)
            .preemption
            .is_enabled();
        let key = (
            lane.id,
            entry.demand.id,
            if preempts { workload.priority() } else { 0 },
        );
        let shared = self
            .known
            .entry(key)
            .or_insert_with(|| match causes.screen(entry)? {
                Screening::Found(cause) => Some(summarize(cause)),
                Screening::Competes(..) => None,
            });
        shared.or_else(find)
    }
}
