//! What `k8s.io/apiserver` gives a Go program. It knows nothing of Kueue.
//!
//! The API layer describes its resources in a [`Catalog`]. Its handlers take [`Accept`], [`Query`]
//! and [`Caller`], and answer through a [`Reply`] or with a [`Status`].

mod auth;
pub mod catalog;
mod discovery;
mod document;
pub mod list;
mod negotiation;
mod openapi;
mod query;
mod reply;
mod status;
pub mod table;
mod transcode;
pub mod watch;

pub use auth::{Attributes, Caller, User};
pub use catalog::Catalog;
pub use negotiation::{Accept, MetaVersion, Offer, View};
pub use query::{FieldRequirement, Query};
pub use reply::{Reply, warn};
pub use status::Status;
