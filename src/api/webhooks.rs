//! TrainJob admission over HTTP.

use std::sync::Arc;

use axum::Router;

use crate::{source::Cluster, store::Store};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "webhooks")]
pub struct Options {}

pub struct Routes {
    /// Authenticated if credentials come, and never authorized.
    pub webhooks: Router,
    /// Authorized by path, like the rest of the API.
    pub aggregated: Router,
}

/// `cluster` is absent with `--from` and `--demo`.
pub fn routes(_options: Options, _store: &Arc<Store>, _cluster: Option<Cluster>) -> Routes {
    Routes {
        webhooks: Router::new(),
        aggregated: Router::new(),
    }
}
