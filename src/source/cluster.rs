//! Reading objects from a Kubernetes API server.
//!
//! Replies are split into raw objects and decoded one by one, so that a bad object costs only
//! itself.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use base64::prelude::*;
use futures::{AsyncBufReadExt, Stream};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::{
    Api, Client,
    api::{GetParams, ListParams, PostParams, WatchParams},
    core::Request,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::transport;
use crate::model::{Change, Health, InvalidObject, KUEUE, Key, Kind, Object};

pub(super) const PAGE_SIZE: u32 = 500;
/// Just past the API server's own limit for a request.
const PAGE_TIMEOUT: Duration = Duration::from_secs(65);
/// How long a watch request runs. It varies, so that the kinds do not all reconnect together, and
/// `kube` allows little more.
const WATCH_SECONDS: RangeInclusive<u32> = 240..=290;

#[derive(Clone)]
pub struct ClusterClient {
    client: Client,
    /// How long a watch may be silent before it is opened again.
    pub(super) watch_timeout: Duration,
    /// Notified when a kind that was absent or forbidden can be read. CRDs and rights come in
    /// sets, so the other kinds are then worth another try.
    pub(super) unblocked: Arc<Notify>,
}

/// The objects to read: one kind, everywhere or in one namespace.
#[derive(Clone, Debug)]
pub struct ListScope {
    pub kind: Kind,
    pub namespace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("the cluster does not serve it")]
    Absent,
    #[error("an access review says that it is not permitted")]
    NotPermitted,
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("{}", .0.message)]
    Refused(Box<kube::core::Status>),
    #[error("{:#}", anyhow::Chain::new(.0.as_ref()).last().unwrap_or(.0.as_ref()))]
    Transport(Box<dyn std::error::Error + Send + Sync>),
    #[error("the API server's reply is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Invalid(#[from] InvalidObject),
}

impl From<kube::Error> for ClusterError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.code == 404 => Self::Absent,
            kube::Error::Api(status) => Self::Refused(status),
            error if transport::is_timeout(&error) => Self::Timeout,
            error => Self::Transport(error.into()),
        }
    }
}

impl From<kube::core::request::Error> for ClusterError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::Transport(error.into())
    }
}

impl From<Kind> for ListScope {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            namespace: None,
        }
    }
}

impl ListScope {
    pub fn in_namespace(kind: Kind, namespace: &str) -> Self {
        Self {
            kind,
            namespace: kind.is_namespaced().then(|| namespace.to_owned()),
        }
    }

    /// Finished pods hold nothing, and a cluster may have very many.
    fn field_selector(&self) -> Option<String> {
        (self.kind == Kind::Pod).then(|| "status.phase!=Succeeded,status.phase!=Failed".into())
    }

    /// What a failure to read this means for those who depend on it.
    pub(super) fn health(&self, error: &ClusterError) -> Health {
        let kind = self.kind;
        match error {
            ClusterError::Absent => Health::Absent,
            ClusterError::NotPermitted => Health::Forbidden(format!(
                "not following {kind}, which only TrainJob admission needs and grants"
            )),
            ClusterError::Refused(status) if status.code == 403 => {
                let scope = match &self.namespace {
                    Some(namespace) => format!("in namespace {namespace} with a Role"),
                    None => "with a ClusterRole".into(),
                };
                Health::Forbidden(format!("{error}; grant list and watch on {kind} {scope}"))
            }
            _ => Health::Broken(format!("cannot read {kind}: {error}")),
        }
    }
}

/// A complete list, and where a watch continues from it.
pub(super) struct Listing {
    pub changes: Vec<Change>,
    pub resource_version: String,
}

impl ClusterClient {
    /// The API server sends a bookmark each minute.
    pub const DEFAULT_WATCH_TIMEOUT: Duration = Duration::from_secs(70);

    /// The client must come from [`transport::connect`], which enforces the time limits.
    pub fn new(client: Client) -> Self {
        Self {
            client,
            watch_timeout: Self::DEFAULT_WATCH_TIMEOUT,
            unblocked: Arc::default(),
        }
    }

    pub fn with_watch_timeout(self, watch_timeout: Duration) -> Self {
        Self {
            watch_timeout,
            ..self
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Reads a scope once. The changes end with its [`Health`], so this cannot fail.
    pub async fn read(&self, scope: &ListScope) -> Vec<Change> {
        let listing = async { self.list(&self.locate(scope).await?, scope).await };
        match listing.await {
            Ok(listing) => listing.changes,
            Err(error) => vec![Change::Health(scope.kind, scope.health(&error))],
        }
    }

    /// Whether we may list a scope. A kind that the cluster lacks is not forbidden.
    pub async fn may_list(&self, scope: &ListScope) -> Result<bool, ClusterError> {
        Ok(self.count(scope).await?.is_some())
    }

    /// How many objects a scope has, for the cost of reading one. Absent if we may not list them.
    pub async fn count(&self, scope: &ListScope) -> Result<Option<usize>, ClusterError> {
        let first = async {
            self.page(&self.locate(scope).await?, &ListParams::default().limit(1))
                .await
        };
        match first.await {
            Ok(text) => {
                let page: ListPage<'_> = serde_json::from_str(&text)?;
                let listed = page.items.map_or(0, |items| items.len());
                Ok(Some(listed + page.metadata.remaining_item_count))
            }
            Err(ClusterError::Absent) => Ok(Some(0)),
            Err(ClusterError::Refused(status)) if status.code == 403 => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Asks whether we may follow a scope. Unlike an attempt, this leaves no 403 in the audit log.
    pub(super) async fn review_access(&self, scope: &ListScope) -> Result<(), ClusterError> {
        let (reviews, params) = (Api::all(self.client.clone()), PostParams::default());
        for verb in ["list", "watch"] {
            let review = SelfSubjectAccessReview {
                spec: SelfSubjectAccessReviewSpec {
                    resource_attributes: Some(ResourceAttributes {
                        verb: Some(verb.into()),
                        group: Some(scope.kind.group().into()),
                        resource: Some(scope.kind.plural().into()),
                        namespace: scope.namespace.clone(),
                        ..ResourceAttributes::default()
                    }),
                    non_resource_attributes: None,
                },
                ..SelfSubjectAccessReview::default()
            };
            let review = within(self.reply_timeout(), reviews.create(&params, &review)).await?;
            if !review.status.is_some_and(|status| status.allowed) {
                return Err(ClusterError::NotPermitted);
            }
        }
        Ok(())
    }

    /// Reads one object, or finds that there is none.
    pub async fn get(&self, kind: Kind, key: &Key) -> Result<Option<Object>, ClusterError> {
        let json = async {
            let endpoint = self
                .locate(&ListScope::in_namespace(kind, &key.namespace))
                .await?;
            let request = endpoint.get(&escape(&key.name), &GetParams::default())?;
            within(self.reply_timeout(), self.client.request_text(request)).await
        };
        match json.await {
            Ok(json) => Ok(Some(kind.decode(&json)?)),
            Err(ClusterError::Absent) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// How long a reply that should be immediate may take.
    pub(super) fn reply_timeout(&self) -> Duration {
        self.watch_timeout.min(Duration::from_secs(10))
    }

    pub(super) async fn locate(&self, scope: &ListScope) -> Result<Request, ClusterError> {
        let prefix = match scope.kind.group() {
            "" => "/api/v1".into(),
            group if group.contains('.') && !group.ends_with(".k8s.io") => {
                format!("/apis/{}", self.stored_version(scope.kind).await?)
            }
            group => format!("/apis/{group}/v1"),
        };
        let plural = scope.kind.plural();
        Ok(Request::new(match &scope.namespace {
            Some(namespace) => format!("{prefix}/namespaces/{}/{plural}", escape(namespace)),
            None => format!("{prefix}/{plural}"),
        }))
    }

    /// The group and version in which a custom resource is stored. Any other goes through its
    /// conversion webhook, which is slow and fails whenever the controller is down. Objects
    /// that were last written in an earlier version need the webhook even so.
    async fn stored_version(&self, kind: Kind) -> Result<String, ClusterError> {
        use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;

        let request = http::Request::get(format!("/apis/{}", kind.group())).body(Vec::new());
        let request = request.map_err(kube::Error::HttpError)?;
        let group: APIGroup = within(self.reply_timeout(), self.client.request(request)).await?;
        let mut preferred = None;
        for version in group.versions {
            let version = version.group_version;
            let list = within(
                self.reply_timeout(),
                self.client.list_api_group_resources(&version),
            );
            let resources = list.await?.resources;
            let Some(resource) = resources.iter().find(|found| found.name == kind.plural()) else {
                continue;
            };
            if resource.storage_version_hash == Some(storage_version_hash(&version, kind)) {
                return Ok(version);
            }
            preferred.get_or_insert(version);
        }
        preferred.ok_or(ClusterError::Absent)
    }

    pub(super) async fn list(
        &self,
        endpoint: &Request,
        scope: &ListScope,
    ) -> Result<Listing, ClusterError> {
        let paged = ListParams::default().limit(PAGE_SIZE);
        match self.list_with(endpoint, scope, paged).await {
            // Before Kubernetes 1.34 later pages come from etcd, where they expire and may need
            // converting. A whole list can come from the API server's cache.
            Err(ClusterError::Refused(status))
                if status.code == 410 || status.message.contains("conversion webhook") =>
            {
                self.list_with(endpoint, scope, ListParams::default()).await
            }
            listing => listing,
        }
    }

    async fn list_with(
        &self,
        endpoint: &Request,
        scope: &ListScope,
        mut params: ListParams,
    ) -> Result<Listing, ClusterError> {
        let kind = scope.kind;
        params.field_selector = scope.field_selector();
        let (mut objects, mut skipped) = (Vec::new(), Vec::new());
        loop {
            let text = self.page(endpoint, &params).await?;
            let page: ListPage<'_> = serde_json::from_str(&text)?;
            for item in page.items.into_iter().flatten() {
                match decode(kind, item)? {
                    Ok(object) => objects.push(object),
                    Err(key) => skipped.push(Change::Skip(kind, key)),
                }
            }
            params.continue_token = page.metadata.r#continue.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                if kind.group() == KUEUE {
                    tracing::info!(path = endpoint.url_path, count = objects.len(), "listed");
                }
                let mut changes = vec![Change::Replace(kind, objects)];
                changes.append(&mut skipped);
                changes.push(Change::Health(kind, Health::Live));
                return Ok(Listing {
                    changes,
                    resource_version: page.metadata.resource_version,
                });
            }
        }
    }

    pub(super) async fn page(
        &self,
        endpoint: &Request,
        params: &ListParams,
    ) -> Result<String, ClusterError> {
        within(
            PAGE_TIMEOUT,
            self.client.request_text(endpoint.list(params)?),
        )
        .await
    }

    /// Opens a watch, whose lines are JSON events.
    pub(super) async fn watch(
        &self,
        endpoint: &Request,
        scope: &ListScope,
        resource_version: &str,
    ) -> Result<impl Stream<Item = std::io::Result<String>> + use<>, ClusterError> {
        let params = WatchParams {
            field_selector: scope.field_selector(),
            timeout: Some(fastrand::u32(WATCH_SECONDS)),
            ..WatchParams::default()
        };
        let mut request = endpoint.watch(&params, resource_version)?;
        // Newer API servers compress each event on its own, which the client cannot inflate.
        let identity = http::HeaderValue::from_static("identity");
        request
            .headers_mut()
            .insert(http::header::ACCEPT_ENCODING, identity);
        Ok(
            within(self.reply_timeout(), self.client.request_stream(request))
                .await?
                .lines(),
        )
    }
}

#[derive(Deserialize)]
pub(super) struct ListPage<'a> {
    pub metadata: ListMeta,
    #[serde(borrow)]
    pub items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListMeta {
    #[serde(default)]
    pub resource_version: String,
    pub r#continue: Option<String>,
    #[serde(default)]
    pub remaining_item_count: usize,
}

#[derive(Deserialize)]
pub(super) struct WithMetadata<T> {
    pub metadata: T,
}

/// An object, or the key of one that is beyond us.
pub(super) fn decode(kind: Kind, json: &RawValue) -> serde_json::Result<Result<Object, Key>> {
    let error = match kind.decode(json.get()) {
        Ok(object) => return Ok(Ok(object)),
        Err(error) => error,
    };
    let WithMetadata::<Key> { metadata: key } = serde_json::from_str(json.get())?;
    tracing::warn!(kind = kind.name(), object = %key, %error, "skipping an undecodable object");
    Ok(Err(key))
}

pub(super) async fn within<T>(
    limit: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ClusterError> {
    Ok(transport::with_attempt_timeout(limit, request).await?)
}

/// A name as one segment of a URL's path.
pub fn escape(segment: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-');
    percent_encoding::utf8_percent_encode(segment, UNSAFE).to_string()
}

/// Discovery names the stored version only by this hash, but needs no rights on CRDs.
fn storage_version_hash(group_version: &str, kind: Kind) -> String {
    let text = format!("{group_version}/{}", kind.name());
    let hash = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    BASE64_STANDARD.encode(&hash.as_ref()[..8])
}

#[cfg(test)]
mod tests {
    use kube::client::Body;
    use serde_json::json;

    use super::*;

    /// Lists from an API server that has three Namespaces, and fails every page but the first.
    async fn list_with_failing_pages(code: u16, message: &'static str) -> Vec<Change> {
        let service = tower::service_fn(move |request: http::Request<Body>| async move {
            let query = request.uri().query().unwrap_or_default();
            let items = ["a", "b", "c"].map(|name| json!({"metadata": {"name": name}}));
            let (code, body) = if query.contains("continue=") {
                (
                    code,
                    json!({"status": "Failure", "code": code, "message": message}),
                )
            } else if query.contains("limit=") {
                (
                    200,
                    json!({"metadata": {"continue": "next"}, "items": items[..1]}),
                )
            } else {
                (200, json!({"metadata": {}, "items": items}))
            };
            let body = Body::from(body.to_string().into_bytes());
            http::Response::builder().status(code).body(body)
        });
        let cluster = ClusterClient::new(Client::new(service, "default"));
        cluster.read(&Kind::Namespace.into()).await
    }

    #[tokio::test]
    async fn a_list_that_cannot_be_paged_is_read_whole() {
        for (code, message) in [
            (410, "The provided continue parameter is too old"),
            (
                500,
                "conversion webhook for kueue.x-k8s.io/v1beta1, Kind=Workload failed",
            ),
        ] {
            let changes = list_with_failing_pages(code, message).await;
            assert!(
                matches!(&changes[0], Change::Replace(_, all) if all.len() == 3),
                "{changes:?}"
            );
        }
        // An API server in trouble is not asked for more.
        let changes = list_with_failing_pages(500, "etcdserver: request timed out").await;
        assert!(
            matches!(changes[..], [Change::Health(_, Health::Broken(_))]),
            "{changes:?}"
        );
    }

    #[test]
    fn hashes_versions_as_the_api_server_does() {
        assert_eq!(
            storage_version_hash("apps/v1", Kind::Deployment),
            "8aSe+NMegvE="
        );
    }
}
