//! Wiring: from the flags that name a source to a filled [`Store`](crate::store::Store).

mod connection;
mod load;
mod spinner;

pub use self::{connection::Connection, load::require_queues, spinner::Spinner};

/// A failure that has an exit code of its own.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
}
