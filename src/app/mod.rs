//! Wiring: from the flags that name a source to a filled [`Store`](crate::store::Store), to a
//! client of the API, and to the job that someone asks about.

pub mod checker;
pub mod client;
mod connection;
pub mod finder;
mod kubeconfig;
mod load;
pub mod manifests;
mod names;
mod omissions;
pub mod queues;
pub mod simulate;
mod spinner;
pub mod submit;
pub mod visibility;

pub use self::{connection::Connection, load::require_queues, names::NameKind, spinner::Spinner};

/// A failure that has an exit code of its own.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The job that was being followed is gone.
    #[error("{0}")]
    Deleted(String),
    /// Waiting alone will not start it.
    #[error("{0}")]
    CannotStart(String),
    #[error("{0}")]
    TimedOut(String),
}
