//! Jobs as Kueue's job framework sees them: which kinds it queues, and what it does with one.
//!
//! Pure: whoever calls has read the objects.

mod defaults;
mod end;
mod event;
mod field;
mod job;
mod kind;
mod pod_sets;
mod skip;
mod stall;
mod words;
mod workload;

pub use self::{
    defaults::{MissingClass, default_queue, set_priority},
    end::End,
    event::Warning,
    field::InvalidField,
    job::{GROUP_NAME, Job, QUEUE_NAME},
    kind::{JobKind, KINDS},
    skip::{JobContext, MAX_POD_SETS, SkipDiagnosis, SkipReason, UncheckedStep},
    stall::Stall,
    workload::WorkloadDraft,
};
