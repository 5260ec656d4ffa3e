//! Positions from Kueue's own visibility API, for a tenant where our server is not installed.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::client::{Client, JSON, List, PENDING, TIMEOUT, Url};
use crate::{
    api::{
        lens::{API_VERSION, LocalQueueSummary},
        visibility::{GROUP, PendingWorkloadsSummary},
    },
    apiserver::{Query, Status},
    model::Name,
    queue::Position,
    source::{escape, transport},
};

/// The most that Kueue returns at once.
const LIMIT: usize = 100_000;
/// The dashboard reads several lists at each refresh, and Kueue sorts a whole queue for each answer.
const REUSED_FOR: Duration = Duration::from_secs(2);

/// By the names of one namespace's Workloads.
pub type Positions = HashMap<Name, Position>;

struct Amender {
    client: Client,
    latest: Mutex<Option<(Instant, Positions)>>,
}

impl Client {
    /// The API with Kueue's positions in its answers, for a reader that cannot ask Kueue itself.
    pub fn with_reported_positions(self) -> kube::Client {
        if self.narrowed.is_none() {
            return self.inner;
        }
        let pending = format!("/apis/{API_VERSION}/namespaces/{{namespace}}/{PENDING}");
        let routes = Router::new()
            .route(&pending, get(amend))
            .route(&format!("{pending}/{{name}}"), get(amend))
            .fallback(forward)
            .with_state(Arc::new(Amender {
                client: self,
                latest: Mutex::default(),
            }));
        kube::Client::new(routes, "default")
    }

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

/// Gives a PendingWorkload its positions, if they are among these.
pub fn set_positions(workload: &mut Value, positions: &Positions) {
    let name = workload["metadata"]["name"].as_str().unwrap_or_default();
    if let Some(position) = positions.get(name)
        && workload["status"].get("positionInLocalQueue").is_some()
    {
        workload["status"]["positionInClusterQueue"] = position.in_cluster_queue.into();
        workload["status"]["positionInLocalQueue"] = position.in_local_queue.into();
    }
}

async fn forward(
    State(amender): State<Arc<Amender>>,
    request: Request,
) -> Result<Response, Status> {
    let (mut head, body) = request.into_parts();
    // The next router would add its path's parameters to this one's.
    head.extensions.clear();
    let body = to_bytes(body, usize::MAX).await.map_err(Status::internal)?;
    let answer = amender
        .client
        .inner
        .send(Request::from_parts(head, body.into()));
    Ok(answer.await.map_err(Status::from_upstream)?.map(Body::new))
}

async fn amend(
    State(amender): State<Arc<Amender>>,
    query: Query,
    request: Request,
) -> Result<Response, Status> {
    let answer = forward(State(Arc::clone(&amender)), request).await?;
    let content_type = answer.headers().get(http::header::CONTENT_TYPE);
    let is_json = content_type.is_some_and(|value| value == JSON);
    if !answer.status().is_success() || !is_json || query.get("watch").is_some() {
        return Ok(answer);
    }
    let (mut head, body) = answer.into_parts();
    head.headers.remove(http::header::CONTENT_LENGTH);
    let body = to_bytes(body, usize::MAX).await.map_err(Status::internal)?;
    let mut document: Value = serde_json::from_slice(&body).map_err(Status::internal)?;

    let mut latest = amender.latest.lock().await;
    latest.take_if(|(read_at, _)| read_at.elapsed() > REUSED_FOR);
    let (_, positions) = match &mut *latest {
        Some(fresh) => fresh,
        stale => {
            let positions = amender.client.reported_positions(None).await;
            stale.insert((Instant::now(), positions.map_err(Status::internal)?))
        }
    };
    match document.get_mut("items").and_then(Value::as_array_mut) {
        Some(items) => {
            for item in items {
                set_positions(item, positions);
            }
        }
        None => set_positions(&mut document, positions),
    }
    Ok((head, Json(document)).into_response())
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
