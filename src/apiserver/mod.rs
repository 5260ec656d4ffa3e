//! What `k8s.io/apiserver` gives a Go program. It knows nothing of Kueue.
//!
//! The API layer describes its resources in a [`Catalog`] and hands its routes to a [`Server`].
//! Its handlers take [`Accept`], [`Query`] and [`Caller`], and answer through a [`Reply`] or with
//! a [`Status`].

mod auth;
pub mod catalog;
mod discovery;
mod document;
pub mod list;
mod negotiation;
mod openapi;
mod options;
mod query;
mod reply;
mod request_info;
mod server;
mod shares;
mod status;
pub mod table;
mod tls;
mod transcode;
pub mod watch;
mod workers;

pub use auth::{Caller, Secret, User, bearer_authorization};
pub use catalog::Catalog;
pub use negotiation::{Accept, MetaVersion, Offer, Representation};
pub use options::{ServerOptions, duration, positive_duration};
pub use query::{FieldRequirement, Query};
pub use reply::{Gzipped, Reply, warn};
pub use request_info::Attributes;
pub use server::{Api, Mode, Server, StartError, termination};
pub use status::Status;
pub use workers::Cancellation;
