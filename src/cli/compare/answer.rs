//! Asking a visibility server, the cluster's or our own, for a whole queue.

use std::{fmt, time::Duration};

use anyhow::{Context, bail};
use axum::Extension;
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::APIGroup,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use serde::de::DeserializeOwned;

use crate::{
    api::{
        self,
        visibility::{GROUP, PendingWorkload, PendingWorkloadsSummary, VERSIONS},
    },
    apiserver::Caller,
    cli::Failure,
    model::{Key, Name},
    queue::Snapshot,
    source::{ClusterError, transport},
    store::{State, Store},
};

/// The most that Kueue returns at once.
const PAGE: usize = 100_000;
/// A server that ignores `offset` would be paged for ever.
const MAX_PAGES: usize = 100;
/// Just past kube-apiserver's own limit for a request.
const TIMEOUT: Duration = Duration::from_secs(65);

/// A queue's rows, or nothing if the server does not know it.
pub type PendingRows = Option<Vec<PendingWorkload>>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    Cluster(Name),
    Local(Key),
}

pub struct VisibilityServer {
    client: kube::Client,
    version: String,
    /// Who answers, for people.
    pub name: String,
}

impl Queue {
    /// Every queue, or one namespace's.
    pub fn all(state: &Snapshot, namespace: Option<&str>) -> Vec<Self> {
        let mut queues = Vec::new();
        if namespace.is_none() {
            queues.extend(state.cluster_queues.keys().cloned().map(Self::Cluster));
        }
        let local = state
            .namespaces
            .iter()
            .filter(|(name, _)| namespace.is_none_or(|only| *name == only))
            .flat_map(|(_, namespace)| namespace.local_queues.values())
            .map(|queue| Self::Local(queue.meta.key()));
        queues.extend(local);
        queues
    }

    /// The ClusterQueue that a LocalQueue feeds.
    pub fn parent(&self, state: &Snapshot) -> Option<Self> {
        self.parent_name(state).cloned().map(Self::Cluster)
    }

    /// The parent, if nothing in it moved between two states.
    pub fn unchanged_parent(&self, before: &Snapshot, after: &Snapshot) -> Option<Self> {
        let name = self.parent_name(before)?;
        let [early, late] = [before, after].map(|state| state.cluster_queue(name).line.revision());
        (early == late).then(|| Self::Cluster(name.clone()))
    }

    fn parent_name<'a>(&self, state: &'a Snapshot) -> Option<&'a Name> {
        let Self::Local(key) = self else {
            return None;
        };
        let lane = state.namespace(&key.namespace).lanes.get(&key.name)?;
        Some(&lane.cluster_queue)
    }

    fn path(&self) -> String {
        use crate::source::escape;
        match self {
            Self::Cluster(name) => format!("clusterqueues/{}", escape(name)),
            Self::Local(Key { namespace, name }) => format!(
                "namespaces/{}/localqueues/{}",
                escape(namespace),
                escape(name)
            ),
        }
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster(name) => write!(f, "ClusterQueue {name}"),
            Self::Local(key) => write!(f, "LocalQueue {key}"),
        }
    }
}

impl VisibilityServer {
    /// Whoever serves the group through the cluster's API server, in the preferred version.
    pub async fn in_cluster(client: &kube::Client) -> anyhow::Result<Self> {
        let group: Option<APIGroup> = get(client, &format!("/apis/{GROUP}"))
            .await
            .context("cannot read from the cluster")?;
        let Some(preferred) = group.and_then(|group| group.preferred_version) else {
            let message = format!("nothing serves {GROUP} in this cluster");
            bail!(Failure::NotFound(message));
        };
        let version = preferred.version;
        // The Service's name is a courtesy, so a user who may not read it goes without.
        let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{version}.{GROUP}");
        let registration = get::<APIService>(client, &path).await.ok().flatten();
        let service = registration
            .and_then(|registration| registration.spec?.service)
            .and_then(|service| {
                Some(format!(
                    " (Service {}/{})",
                    service.namespace?, service.name?
                ))
            });
        Ok(Self {
            client: client.clone(),
            name: format!("{GROUP}/{version}{}", service.unwrap_or_default()),
            version,
        })
    }

    /// The routes that `serve` would give this state.
    pub fn ours(state: &State) -> Self {
        let routes = api::routes(&Store::new(state.clone())).layer(Extension(Caller::local()));
        Self {
            client: kube::Client::new(routes, "default"),
            version: VERSIONS[0].into(),
            name: "queuelens".into(),
        }
    }

    pub async fn ask(&self, queue: &Queue) -> anyhow::Result<PendingRows> {
        let path = format!("/apis/{GROUP}/{}/{}", self.version, queue.path());
        let mut rows = Vec::new();
        for _ in 0..MAX_PAGES {
            let url = format!("{path}/pendingworkloads?limit={PAGE}&offset={}", rows.len());
            let page: Option<PendingWorkloadsSummary> = get(&self.client, &url)
                .await
                .with_context(|| format!("cannot get {queue} from {}", self.name))?;
            let Some(page) = page else {
                return Ok(None);
            };
            let is_last = page.items.len() < PAGE;
            rows.extend(page.items);
            if is_last {
                return Ok(Some(rows));
            }
        }
        bail!("{} lists {queue} without end", self.name)
    }
}

async fn get<T: DeserializeOwned>(client: &kube::Client, url: &str) -> anyhow::Result<Option<T>> {
    let request = http::Request::get(url).body(Vec::new())?;
    let reply = transport::with_attempt_timeout(TIMEOUT, client.request(request)).await;
    match reply.map_err(ClusterError::from) {
        Ok(object) => Ok(Some(object)),
        Err(ClusterError::Absent) => Ok(None),
        Err(ClusterError::Refused(status)) if matches!(status.code, 401 | 403) => {
            bail!(Failure::Forbidden(status.message))
        }
        Err(error) => bail!(error),
    }
}
