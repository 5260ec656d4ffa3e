//! Jobs as Kueue's job framework sees them: which kinds it queues, and what it does with one.
//!
//! Pure: whoever calls has read the objects.

mod end;
mod event;
mod job;
mod kind;
mod skip;
mod stall;
mod words;

pub use self::{
    end::End,
    event::Warning,
    job::{GROUP_NAME, Job, QUEUE_NAME},
    kind::{JobKind, KINDS},
    skip::{Diagnosis, Doubt, Skip, Surroundings},
    stall::Stall,
};
