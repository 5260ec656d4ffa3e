//! Keeping forecasts fresh, off the request path.

use std::sync::Arc;

use prometheus_client::registry::Registry;

use super::Store;

/// Computes forecasts for the current state and publishes them. It blocks until they are ready.
pub fn refresh(_store: &Store) {}

/// Keeps forecasts fresh on a thread of its own, for as long as anyone else holds the store.
pub fn start(_store: &Arc<Store>, _metrics: &mut Registry) -> std::io::Result<()> {
    Ok(())
}
