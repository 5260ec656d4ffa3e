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
    source::{ClusterError, Records, transport::with_attempt_timeout},
};

pub const PENDING: &str = "pendingworkloads";
pub const RUNNING: &str = "runningworkloads";
pub const JSON: &str = "application/json";
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// Just past kube-apiserver's own limit for a request.
pub(super) const TIMEOUT: Duration = Duration::from_secs(65);

/// Shows a warning to the user.
pub type Warn = fn(&str);

pub struct Client {
    pub inner: kube::Client,
    /// The namespace to look in, or none for all.
    pub scope: Option<String>,
    /// Whether the source is files, which never change and may leave anything out.
    pub is_saved: bool,
    pub(super) context_namespace: Option<String>,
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
        let (client, records) = Self::with_records(connection, live, warn).await?;
        if let (true, Records::Saved(saved)) = (client.is_saved, &records) {
            omissions::warn(&connection.from, saved);
        }
        Ok(client)
    }

    /// Also gives the source's objects, for what the API does not tell.
    pub(super) async fn with_records(
        connection: &Connection,
        live: bool,
        warn: Warn,
    ) -> anyhow::Result<(Self, Records)> {
        let is_saved = !connection.from.is_empty();
        let (cluster, records) = if connection.is_cluster() {
            let cluster = connection.cluster().await?;
            (Some(cluster.client().clone()), Records::Cluster(cluster))
        } else {
            let _spinner = connection.spinner();
            (None, Records::Saved(connection.read_saved(&[])?))
        };
        let (inner, only_namespace) = match &cluster {
            Some(cluster) if is_installed(cluster, warn).await? => (cluster.clone(), None),
            _ => {
                let store = match &records {
                    Records::Saved(saved) if is_saved => connection.load(saved)?,
                    _ if live => connection.follow(&[]).await?,
                    _ => connection.read(&[]).await?,
                };
                require_queues(&store.state())?;
                let routes = api::routes(&store).layer(Extension(Caller::local()));
                let only_namespace = store.state().coverage.only_namespace.clone();
                (kube::Client::new(routes, "default"), only_namespace)
            }
        };
        let context_namespace = cluster.as_ref().map(|it| it.default_namespace().to_owned());
        let client = Self {
            inner,
            scope: connection.scope(context_namespace.as_deref()),
            is_saved,
            context_namespace,
            narrowed: cluster.zip(only_namespace),
            warn,
            warned: Mutex::default(),
        };
        Ok((client, records))
    }

    /// Absent unless the source is a cluster in which our server answers.
    pub async fn installed(connection: &Connection, warn: Warn) -> anyhow::Result<Option<Self>> {
        if !connection.is_cluster() {
            return Ok(None);
        }
        let inner = connection.cluster().await?.client().clone();
        let namespace = inner.default_namespace().to_owned();
        Ok(is_installed(&inner, warn).await?.then(|| Self {
            inner,
            scope: connection.scope(Some(&namespace)),
            is_saved: false,
            context_namespace: Some(namespace),
            narrowed: None,
            warn,
            warned: Mutex::default(),
        }))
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
            |it| it.message,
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

async fn is_installed(client: &kube::Client, warn: Warn) -> anyhow::Result<bool> {
    let presence = probe(client).await?;
    if presence == Presence::NotAnswering {
        warn("the queuelens server is not answering, so Kueue's objects are read directly");
    }
    Ok(presence == Presence::Answering)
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
