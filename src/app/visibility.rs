//! Positions from Kueue's own visibility API, for a tenant where our server is not installed.

use std::collections::HashMap;

use super::client::{Client, List, TIMEOUT, Url};
use crate::{
    api::{
        lens::LocalQueueSummary,
        visibility::{GROUP, PendingWorkloadsSummary},
    },
    model::Name,
    queue::Position,
    source::{escape, transport},
};

/// The most that Kueue returns at once.
const LIMIT: usize = 100_000;

/// By the names of one namespace's Workloads.
pub type Positions = HashMap<Name, Position>;

impl Client {
    /// Those of one LocalQueue, or of all. Empty if we know the whole line ourselves, and if Kueue
    /// does not tell.
    pub async fn reported_positions(&self, queue: Option<&str>) -> anyhow::Result<Positions> {
        let mut positions = Positions::new();
        let Some((cluster, namespace)) = &self.narrowed else {
            return Ok(positions);
        };
        let url = Url::new(Some(namespace), "localqueuesummaries").field("metadata.name", queue);
        let queues = self.get::<List<LocalQueueSummary>>(&url).await?.items;
        for queue in queues {
            if queue.status.backlog.pending_workloads == 0 {
                continue;
            }
            let page = page(cluster, namespace, &queue.metadata.name).await;
            for row in page.into_iter().flat_map(|page| page.items) {
                let position = Position {
                    in_cluster_queue: row.position_in_cluster_queue,
                    in_local_queue: row.position_in_local_queue,
                };
                positions.insert(row.metadata.name, position);
            }
        }
        Ok(positions)
    }
}

async fn page(
    cluster: &kube::Client,
    namespace: &str,
    queue: &str,
) -> Option<PendingWorkloadsSummary> {
    let (namespace, queue) = (escape(namespace), escape(queue));
    for version in ["v1beta2", "v1beta1"] {
        let queue = format!("/apis/{GROUP}/{version}/namespaces/{namespace}/localqueues/{queue}");
        let request = http::Request::get(format!("{queue}/pendingworkloads?limit={LIMIT}"));
        let reply = cluster.request(request.body(Vec::new()).ok()?);
        match transport::with_attempt_timeout(TIMEOUT, reply).await {
            Ok(page) => return Some(page),
            Err(error) if transport::is_timeout(&error) => return None,
            Err(_) => {}
        }
    }
    None
}
