//! Which workloads Kueue lists as pending.

use super::{Entry, Lane, Snapshot};
use crate::model::{ClusterQueue, Gate, Name, Namespace, ResourceClaim, Rule, Workload};

/// Why a workload is in no line. The first that applies is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    Deactivated,
    HasQuota,
    Gated,
    OnHold,
    AwaitsReplacementPods,
    MissingLocalQueue,
    StoppedLocalQueue,
    MissingClusterQueue,
    /// Its variants queue in its place.
    ConcurrentParent,
    UnsupportedClaim,
    UnresolvedClaim,
    AwaitsRequeue,
}

impl Snapshot {
    pub fn exclusion(&self, entry: &Entry) -> Option<Exclusion> {
        if entry.queued.is_some() {
            return None;
        }
        Some(
            self.lane_for(&entry.workload)
                .err()
                .unwrap_or(Exclusion::AwaitsRequeue),
        )
    }

    /// The ClusterQueue that a workload waits in, holds quota of, or is meant for.
    pub fn cluster_queue_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a Name> {
        let name = if let Some(lane) = entry.lane() {
            &lane.cluster_queue
        } else if let Some(held) = entry.workload.held_quota() {
            &held.cluster_queue
        } else {
            &self.local_queue_of(&entry.workload)?.spec.cluster_queue
        };
        (!name.is_empty()).then_some(name)
    }

    /// Whether a queue takes a namespace's workloads. Absent if that turns on labels never read.
    pub fn selects(&self, queue: &ClusterQueue, namespace: &Name) -> Option<bool> {
        let Some(selector) = &queue.spec.namespace_selector else {
            return Some(false);
        };
        let mut answer = Some(true);
        for rule in &selector.0 {
            let holds = if rule.key == Namespace::NAME_LABEL {
                Some(rule.accepts(Some(namespace)))
            } else {
                let labels = self.namespace(namespace).labels.as_ref();
                labels.map(|labels| rule.matches(labels))
            };
            match holds {
                Some(false) => return holds,
                Some(true) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// The lane in which an unfinished workload belongs.
    pub(super) fn lane_for(&self, workload: &Workload) -> Result<&Lane, Exclusion> {
        let refuse = |applies: bool, why| if applies { Err(why) } else { Ok(()) };
        let status = workload.status();
        let enabled = |gate| self.config.enabled(gate);

        refuse(status.deactivated, Exclusion::Deactivated)?;
        refuse(status.reservation.is_some(), Exclusion::HasQuota)?;
        refuse(
            status.gated_by.is_some() && enabled(Gate::AdmissionGatedBy),
            Exclusion::Gated,
        )?;
        refuse(status.on_hold, Exclusion::OnHold)?;
        refuse(
            status.awaits_replacement_pods && self.config.follows(Rule::ReplacementPodsHold),
            Exclusion::AwaitsReplacementPods,
        )?;

        let queue = self
            .local_queue_of(workload)
            .ok_or(Exclusion::MissingLocalQueue)?;
        refuse(queue.is_stopped(), Exclusion::StoppedLocalQueue)?;
        let lanes = &self.namespace(&workload.meta.namespace).lanes;
        let lane = lanes
            .get(&workload.queue)
            .ok_or(Exclusion::MissingClusterQueue)?;

        if enabled(Gate::ConcurrentAdmission) {
            let queue = self.cluster_queue(&lane.cluster_queue).object.as_ref();
            let runs_variants = queue.is_some_and(|queue| queue.spec.concurrent_admission);
            let is_parent = status.is_concurrent_parent || (runs_variants && !is_variant(workload));
            refuse(is_parent, Exclusion::ConcurrentParent)?;
        }

        let unsupported = |claim: &ResourceClaim| {
            if enabled(Gate::KueueDRAIntegration) {
                claim.resource_claim_name.is_some()
            } else {
                enabled(Gate::KueueDRARejectWorkloadsWhenDRADisabled)
            }
        };
        refuse(
            claims(workload).any(unsupported),
            Exclusion::UnsupportedClaim,
        )?;
        refuse(
            status.unresolved_claim.is_some(),
            Exclusion::UnresolvedClaim,
        )?;
        Ok(lane)
    }
}

pub(super) fn claims(workload: &Workload) -> impl Iterator<Item = &ResourceClaim> {
    workload
        .shape
        .pod_sets
        .iter()
        .flat_map(|set| &set.spec.resource_claims)
}

fn is_variant(workload: &Workload) -> bool {
    let mut owners = workload.owners.iter();
    owners.any(|owner| owner.kind == "Workload" && owner.api_version == "kueue.x-k8s.io/v1beta2")
}
