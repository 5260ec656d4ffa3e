//! Kueue's Workload, reduced to what orders and explains it.

mod denial;
mod eviction;
mod raw;

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

pub use self::{
    denial::{Denial, DenialKind},
    eviction::Evictions,
};
use super::{Amounts, Labels, Meta, Name, Owner, PodSpec, TopologyLevel};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "raw::Workload")]
pub struct Workload {
    pub meta: Meta,
    pub owners: Box<[Owner]>,
    /// The LocalQueue's name; empty if it names none.
    pub queue: Name,
    pub priority: Option<i32>,
    /// Shared by all workloads of the same shape.
    pub shape: Arc<Shape>,
    /// Why Kueue last denied it quota.
    pub denial: Option<Arc<Denial>>,
    /// Absent for most pending workloads, which keeps them small.
    status: Option<Box<Status>>,
}

/// What a workload asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub pod_sets: Box<[PodSet]>,
    pub priority_class: Option<PriorityClassRef>,
    pub max_execution_seconds: Option<u32>,
    /// For a variant under concurrent admission, the flavors that it may take.
    pub allowed_flavors: Option<Arc<[Name]>>,
    /// Its pod templates were past our limits, and have been left out.
    pub is_oversized: bool,
}

impl Shape {
    /// Adding up requests is quadratic in their names, and no real pod has a tenth as many.
    pub const MAX_RESOURCE_NAMES: usize = 128;
    /// For the scheduling fields of all pod templates. A list of 5,000 node names takes half.
    pub const MAX_BYTES: usize = 512 << 10;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PriorityClassRef {
    pub name: Name,
    /// A pod PriorityClass, rather than a WorkloadPriorityClass.
    pub of_pods: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSet {
    pub name: Name,
    /// The pods that still need quota.
    pub count: u32,
    /// The fewest pods that partial admission may start it with.
    pub min_count: Option<u32>,
    /// Pod sets of one group must get the same flavors.
    pub group: Option<Name>,
    pub wants_topology: bool,
    pub topology_level: Option<TopologyLevel>,
    pub labels: Labels,
    pub spec: Arc<PodSpec>,
    /// Kueue's own total for the set, if it worked one out for this generation.
    pub recorded_requests: Option<Amounts>,
}

/// What has happened to a workload, and what holds it back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Status {
    pub deactivated: bool,
    /// The controllers that gate its admission.
    pub gated_by: Option<Name>,
    pub on_hold: bool,
    pub awaits_replacement_pods: bool,
    pub priority_boost: i32,
    pub is_concurrent_parent: bool,
    /// The name of the workload slice that this one grows.
    pub replaces: Option<Name>,
    pub reservation: Option<Reservation>,
    pub finished: Option<Event>,
    /// The job's own words on how it ended.
    pub finish_message: Option<Name>,
    pub evicted: Option<Event>,
    pub preempted: Option<Event>,
    pub evictions: Option<Box<Evictions>>,
    /// `Requeued=False`, with its reason.
    pub not_requeued: Option<Event>,
    /// Why Kueue failed to map its DRA devices to quota, if it has not evaluated it since.
    pub unresolved_claim: Option<Name>,
    pub requeue_at: Option<Timestamp>,
    pub pods_ready: bool,
    /// The admission checks that are not ready.
    pub open_checks: Box<[Check]>,
    /// Whether it has any at all. One of them may be MultiKueue's, which runs it elsewhere.
    pub has_checks: bool,
    /// Its quota is reserved, and Kueue places it in the topology once its checks have passed.
    pub awaits_topology: bool,
    pub past_execution_seconds: u32,
}

/// A condition's reason and when it was set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub reason: Name,
    pub at: Option<Timestamp>,
}

/// Quota that a workload holds or, if it has finished, held.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reservation {
    pub cluster_queue: Name,
    pub reserved_at: Option<Timestamp>,
    pub admitted: Option<Event>,
    pub charges: Box<[Charge]>,
}

impl Reservation {
    pub fn flavors(&self) -> Vec<Name> {
        self.charges
            .iter()
            .map(|charge| &charge.flavor)
            .unique()
            .cloned()
            .collect()
    }

    /// Over all pod sets and flavors.
    pub fn total(&self) -> Amounts {
        let mut total = Amounts::default();
        for charge in &self.charges {
            total.combine(&charge.resource, charge.amount, i64::saturating_add);
        }
        total
    }
}

/// One pod set's use of one resource in one flavor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Charge {
    pub pod_set: Name,
    pub flavor: Name,
    pub resource: Name,
    pub amount: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Check {
    pub name: Name,
    pub state: Name,
    pub message: Name,
}

impl Workload {
    /// A workload that has just been created.
    pub fn new(meta: Meta, queue: Name, priority: i32, shape: Shape) -> Self {
        Self {
            meta,
            queue,
            priority: Some(priority),
            shape: Arc::new(shape),
            ..Self::default()
        }
    }

    /// As it would be if its job were created now.
    pub fn as_new(&self) -> Self {
        let new = Self {
            denial: None,
            status: None,
            ..self.clone()
        };
        new.into_newest()
    }

    /// Without a time it sorts after all of its priority, even those of this very second.
    pub fn into_newest(mut self) -> Self {
        (self.meta.created, self.meta.uid) = (None, "~".into());
        self
    }

    pub fn status(&self) -> &Status {
        static UNTOUCHED: std::sync::LazyLock<Status> = std::sync::LazyLock::new(Status::default);
        self.status.as_deref().unwrap_or(&UNTOUCHED)
    }

    /// Without any boost.
    pub fn priority(&self) -> i32 {
        self.priority.unwrap_or(0)
    }

    /// The job that it stands for.
    pub fn owner(&self) -> Option<&Owner> {
        self.owners
            .iter()
            .find(|owner| owner.controller)
            .or(self.owners.first())
    }

    /// The reservation that counts against its ClusterQueue now.
    pub fn held_quota(&self) -> Option<&Reservation> {
        let status = self.status();
        if status.deactivated || status.finished.is_some() {
            return None;
        }
        status.reservation.as_ref()
    }

    /// The same, except that a parent under concurrent admission only shows its variant's.
    pub fn charged_quota(&self) -> Option<&Reservation> {
        if self.status().is_concurrent_parent {
            return None;
        }
        self.held_quota()
    }

    /// Whether Kueue lets its pods run.
    pub fn is_admitted(&self) -> bool {
        self.held_quota()
            .is_some_and(|held| held.admitted.is_some())
    }

    pub fn admitted_at(&self) -> Option<Timestamp> {
        self.status().reservation.as_ref()?.admitted.as_ref()?.at
    }

    pub fn denial_kind(&self) -> Option<DenialKind> {
        self.denial.as_ref().map(|denial| denial.kind)
    }

    pub fn is_preempting(&self) -> bool {
        matches!(self.denial_kind(), Some(DenialKind::Preempting { .. }))
    }

    /// Whether the scheduler passes it over at `now` because of an earlier eviction.
    pub fn is_backing_off(&self, now: Timestamp) -> bool {
        let status = self.status();
        status.not_requeued.is_some() || status.requeue_at.is_some_and(|at| at > now)
    }
}
