//! Where pods can run: a mirror of nodes and pods, kube-scheduler's filters over it, and what is
//! built on them.
//!
//! The rules exist once, in `filter`. A [`Fit`] reports them for one pod, a [`Gang`] for many
//! copies of one, and a [`Plan`] for a batch. The last two place pods on a `Trial`, which never
//! changes the mirror.

mod bloom;
mod domains;
mod filter;
mod fit;
mod gang;
mod host;
mod links;
mod mirror;
mod neighbours;
mod node_table;
mod plan;
mod score;
mod spread;
mod term;
mod trial;
mod workloads;

pub use self::{
    domains::DomainRoom,
    fit::{Fit, Rejection},
    gang::{Fragmentation, Gang, Outlook},
    links::{is_traceable, job_label},
    mirror::Mirror,
    plan::{Assignment, DEFAULT_BATCH_SIZE, DEFAULT_SCHEDULER, Plan, Unplaced},
};
pub(crate) use self::{
    filter::{selected_nodes, tolerated_nodes},
    term::Term,
};
