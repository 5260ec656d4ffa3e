//! Where pods can run: a mirror of nodes and pods, kube-scheduler's filters over it, and what is
//! built on them.
//!
//! The rules exist once, in `filter`. A [`PodFit`] reports them for one pod, a [`Gang`] for many
//! copies of one, and a [`Plan`] for a batch. The last two place pods in `AssumedPods`, which never
//! changes the mirror.

mod assumed;
mod bloom;
mod domains;
mod filter;
mod fit;
mod gang;
mod inter_pod_affinity;
mod links;
mod mirror;
mod node_info;
mod node_table;
mod plan;
mod score;
mod spread;
mod term;
mod workloads;

pub use self::{
    domains::DomainRoom,
    fit::{FailedFilter, PodFit},
    gang::{Fragmentation, Gang, GangVerdict},
    links::{is_traceable, job_label},
    mirror::Mirror,
    plan::{Binding, DEFAULT_BATCH_SIZE, DEFAULT_SCHEDULER, Plan, Unplaced},
};
pub(crate) use self::{
    filter::{selected_nodes, tolerated_nodes},
    term::AffinityTerm,
};
