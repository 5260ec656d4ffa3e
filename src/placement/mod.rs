//! Where pods can run: a mirror of nodes and pods, kube-scheduler's filters over it, and what is
//! built on them.
//!
//! The rules exist once, in `filter`. A [`Fit`] reports them for one pod, a [`Gang`] for many
//! copies of one, and a [`Plan`] for a batch. The last two place pods on a `Trial`, which never
//! changes the mirror.

mod bloom;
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

pub(crate) use self::{
    filter::{selected_nodes, tolerated_nodes},
    term::Term,
};
pub use self::{
    fit::Fit,
    gang::{Fragmentation, Gang, Outlook},
    links::job_label,
    mirror::Mirror,
    plan::{Assignment, DEFAULT_BATCH_SIZE, DEFAULT_SCHEDULER, Plan, Unplaced},
};
