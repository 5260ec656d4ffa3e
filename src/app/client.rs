//! The `queuelens.dev` API: the installed server's, or else our own within this process.
//!
//! Commands only ever see the API, so they say the same whatever the source.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, bail};
use axum::Extension;
use bytes::Bytes;
use http::{StatusCode, header};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Connection, Failure, omissions, require_queues};
use crate::{
    api::{self, lens::API_VERSION},
    apiserver::Caller,
    model::Kind,
    source::{ClusterClient, ClusterError, ListScope, Records, transport::with_attempt_timeout},
};

pub const PENDING: &str = "pendingworkloads";
pub const RUNNING: &str = "runningworkloads";
pub const JSON: &str = "application/json";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// Just past kube-apiserver's own limit for a request.
pub(super) const TIMEOUT: Duration = Duration::from_secs(65);

/// From this many on, reading them all costs kube-apiserver about a second of CPU.
pub(super) const MANY_WORKLOADS: usize = 5_000;

/// Shows a warning to the user.
pub type Warn = fn(&str);

pub struct Client {
    pub inner: kube::Client,
    /// The namespace to look in, or none for all.
    pub scope: Option<String>,
    /// Whether the source is files, which never change and may leave anything out.
    pub is_saved: bool,
    /// The cluster and the one namespace that we could read of it, if we answer from that alone.
    pub(super) narrowed: Option<(kube::Client, String)>,
    warn: Warn,
    warned: Mutex<HashSet<String>>,
}

/// A request's path and query.
#[derive(Clone)]
pub struct Url {
    path: String,
    parameters: Vec<(&'static str, String)>,
    fields: Vec<String>,
}

#[derive(Deserialize)]
pub struct List<T> {
    pub items: Vec<T>,
}

impl Client {
    /// With `live`, answers that we work out ourselves keep up with their source.
    pub async fn connect(connection: &Connection, live: bool, warn: Warn) -> anyhow::Result<Self> {
        if let Some(client) = Self::installed(connection, warn).await? {
            return Ok(client);
        }
        let records = connection.records().await?;
        let client = Self::in_process(connection, &records, live, warn).await?;
        omissions::warn_of_records(connection, &records);
        Ok(client)
    }

    /// Absent unless the source is a cluster in which our server answers.
    pub async fn installed(connection: &Connection, warn: Warn) -> anyhow::Result<Option<Self>> {
        if !connection.is_cluster() {
            return Ok(None);
        }
        let inner = connection.cluster().await?.client().clone();
        match probe(&inner).await? {
            Presence::Answering => Self::new(inner, connection, warn).await.map(Some),
            Presence::NotAnswering => {
                warn("the queuelens server is not answering, so Kueue's objects are read directly");
                Ok(None)
            }
            Presence::Absent => Ok(None),
        }
    }

    /// Reads the whole source, and calls the server's handlers on it.
    pub(super) async fn in_process(
        connection: &Connection,
        records: &Records,
        live: bool,
        warn: Warn,
    ) -> anyhow::Result<Self> {
        if let Records::Cluster(cluster) = records
            && let Some(count @ MANY_WORKLOADS..) = count_workloads(cluster, None).await?
        {
            warn(&format!(
                "without the queuelens server this reads all {count} Workloads, which is slow and \
                 loads the cluster; at this size, ask an administrator to run the server"
            ));
        }
        let store = match records {
            Records::Saved(saved) if connection.is_saved() => connection.load(saved)?,
            _ if live => connection.follow(&[]).await?,
            _ => connection.read(&[]).await?,
        };
        require_queues(&store.state())?;
        let routes = api::routes(&store).layer(Extension(Caller::local()));
        let mut client = Self::new(kube::Client::new(routes, "default"), connection, warn).await?;
        if let Records::Cluster(cluster) = records
            && let Some(namespace) = &store.state().coverage.only_namespace
        {
            client.narrowed = Some((cluster.client().clone(), namespace.clone()));
        }
        Ok(client)
    }

    async fn new(inner: kube::Client, connection: &Connection, warn: Warn) -> anyhow::Result<Self> {
        Ok(Self {
            inner,
            scope: connection.scope().await?,
            is_saved: connection.is_saved(),
            narrowed: None,
            warn,
            warned: Mutex::default(),
        })
    }

    pub async fn create<T: Serialize + DeserializeOwned>(
        &self,
        url: &Url,
        object: &T,
    ) -> anyhow::Result<T> {
        let request = http::Request::post(url.to_string()).header(header::CONTENT_TYPE, JSON);
        let reply = self.send(request, serde_json::to_vec(object)?).await?;
        serde_json::from_slice(&reply).context("the server's reply is malformed")
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> anyhow::Result<T> {
        serde_json::from_slice(&self.fetch(url, JSON).await?)
            .context("the server's reply is malformed")
    }

    pub async fn fetch(&self, url: &Url, accept: &str) -> anyhow::Result<Bytes> {
        let request = http::Request::get(url.to_string()).header(header::ACCEPT, accept);
        self.send(request, Vec::new()).await
    }

    /// A reply's body. Each warning that comes with replies is printed once.
    async fn send(&self, request: http::request::Builder, body: Vec<u8>) -> anyhow::Result<Bytes> {
        let reply = self.inner.send(request.body(body.into())?);
        let reply = with_attempt_timeout(TIMEOUT, reply).await;
        let (head, body) = reply.map_err(ClusterError::from)?.into_parts();
        let body = body.collect_bytes().await?;
        for warning in head.headers.get_all(header::WARNING) {
            let text = String::from_utf8_lossy(warning.as_bytes());
            let text = text.trim_start_matches("299 - ").trim_matches('"');
            if self.warned.lock().insert(text.to_owned()) {
                (self.warn)(text);
            }
        }
        if head.status.is_success() {
            return Ok(body);
        }
        let status = serde_json::from_slice::<kube::core::Status>(&body);
        let message = status.map_or_else(
            |_| format!("the server answered {}", head.status),
            |status| status.message,
        );
        match head.status {
            StatusCode::NOT_FOUND => bail!(Failure::NotFound(message)),
            StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => bail!(Failure::Forbidden(message)),
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => {
                bail!(Failure::Usage(message))
            }
            _ => bail!(message),
        }
    }
}

/// Whether our server is behind a cluster's aggregator.
#[derive(PartialEq, Eq)]
pub enum Presence {
    Answering,
    NotAnswering,
    Absent,
}

/// Any other failure is an error: a cluster that is throttling must not get a list of everything.
pub async fn probe(client: &kube::Client) -> anyhow::Result<Presence> {
    let discovery = client.list_api_group_resources(API_VERSION);
    let Err(error) = with_attempt_timeout(PROBE_TIMEOUT, discovery).await else {
        return Ok(Presence::Answering);
    };
    match ClusterError::from(error) {
        ClusterError::Absent => Ok(Presence::Absent),
        ClusterError::Timeout => Ok(Presence::NotAnswering),
        ClusterError::Refused(status) => match status.code {
            503 | 504 => Ok(Presence::NotAnswering),
            401 => bail!(Failure::Forbidden(
                "the cluster does not accept your credentials".into()
            )),
            403 => bail!(Failure::Forbidden(status.message)),
            code => bail!("the cluster answered {code}: {}", status.message.trim()),
        },
        error => bail!("cannot reach the cluster: {error}"),
    }
}

/// Absent if the server is not installed. kube-apiserver answers `/version` itself, but passes on
/// requests for an API group's OpenAPI document, which every user may read.
pub async fn server_version(connection: &Connection) -> anyhow::Result<Option<String>> {
    #[derive(Deserialize)]
    struct OpenApi {
        info: Info,
    }
    #[derive(Deserialize)]
    struct Info {
        version: String,
    }

    let client = connection.cluster().await?.client().clone();
    match probe(&client).await? {
        Presence::Answering => {}
        Presence::NotAnswering => bail!("the queuelens server is installed, but is not answering"),
        Presence::Absent => return Ok(None),
    }
    let request = http::Request::get(format!("/openapi/v3/apis/{API_VERSION}")).body(Vec::new())?;
    let document = with_attempt_timeout(PROBE_TIMEOUT, client.request::<OpenApi>(request)).await;
    let document = document.map_err(ClusterError::from);
    let document = document.context("cannot read the queuelens server's OpenAPI document")?;
    Ok(Some(document.info.version))
}

/// Absent if the user may not list them.
pub(super) async fn count_workloads(
    cluster: &ClusterClient,
    namespace: Option<&str>,
) -> anyhow::Result<Option<usize>> {
    let scope = ListScope {
        kind: Kind::Workload,
        namespace: namespace.map(Into::into),
    };
    let count = cluster.count(&scope).await;
    count.context("cannot read from the cluster")
}

/// Turns a refusal into nothing, for what is nice to show but needs more rights.
pub fn if_allowed<T>(result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.downcast_ref(), Some(Failure::Forbidden(_))) => Ok(None),
        result => result.map(Some),
    }
}

/// Turns a 404 into nothing.
pub fn if_found<T>(result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.downcast_ref(), Some(Failure::NotFound(_))) => Ok(None),
        result => result.map(Some),
    }
}

impl Url {
    pub fn new(namespace: Option<&str>, plural: &str) -> Self {
        let root = Self {
            path: format!("/apis/{API_VERSION}"),
            parameters: Vec::new(),
            fields: Vec::new(),
        };
        match namespace {
            Some(namespace) => root.join("namespaces").join(namespace).join(plural),
            None => root.join(plural),
        }
    }

    pub fn join(mut self, segment: &str) -> Self {
        self.path.push('/');
        self.path.push_str(&crate::source::escape(segment));
        self
    }

    pub fn with(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.parameters
            .extend(value.map(|value| (name, value.to_string())));
        self
    }

    /// Requires a field to have a value, if one is given.
    pub fn field(self, name: &str, value: Option<&str>) -> Self {
        let escape = |text: &str| {
            text.replace('\\', r"\\")
                .replace(',', r"\,")
                .replace('=', r"\=")
        };
        self.selecting(value.map(|value| format!("{name}={}", escape(value))))
    }

    /// Adds the terms of a field selector.
    pub fn selecting(mut self, terms: Option<String>) -> Self {
        self.fields.extend(terms);
        self
    }
}

impl std::fmt::Display for Url {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(&self.parameters);
        if !self.fields.is_empty() {
            query.append_pair("fieldSelector", &self.fields.join(","));
        }
        write!(f, "{}?{}", self.path, query.finish())
    }
}
