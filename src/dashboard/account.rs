//! `/api/session`: who a caller of the shared dashboard is, and where their jobs are.
//!
//! Kubernetes has no request for "my namespaces". So we collect candidates from what the caller
//! can learn anyway, and ask the cluster about each with their token.

use std::iter;

use axum::{Json, Router, extract::State, routing::get};
use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, Request, header};
use itertools::Itertools;
use k8s_openapi::api::authorization::v1::{SelfSubjectAccessReview, SelfSubjectRulesReview};
use kube::core::{ObjectList, PartialObjectMeta};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    api::lens,
    apiserver::{Caller, Query, Status, User, bearer_authorization},
};

/// Each candidate costs a request, and a line in the audit log.
const MAX_CANDIDATES: usize = 200;
const CONCURRENT_REQUESTS: usize = 8;
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

#[derive(Serialize)]
struct Account {
    user: String,
    /// Where they may list waiting jobs, the best place to land first. Empty if they may do so
    /// everywhere, or if we found no such place.
    namespaces: Vec<String>,
}

/// How good a place to land a namespace is, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Preference {
    LastVisited,
    HasJobs,
    Empty,
}

/// The cluster, as one caller.
struct CallerClient {
    client: kube::Client,
    authorization: HeaderValue,
}

/// `client` has no credentials.
pub fn routes(client: kube::Client) -> Router {
    let router = Router::new().route("/api/session", get(account));
    super::as_data(router.with_state(client))
}

/// The parameter `last` is the namespace that they looked at last.
async fn account(
    State(client): State<kube::Client>,
    caller: Caller,
    query: Query,
    headers: HeaderMap,
) -> Result<Json<Account>, Status> {
    let cluster = CallerClient {
        client,
        authorization: bearer_authorization(&headers).ok_or_else(Status::unauthorized)?,
    };
    let user = caller.user();
    let last = query.get("last");
    Ok(Json(Account {
        user: user.name.clone(),
        namespaces: cluster.namespaces_of(user, last.as_deref()).await?,
    }))
}

impl CallerClient {
    async fn namespaces_of(&self, user: &User, last: Option<&str>) -> Result<Vec<String>, Status> {
        if self.may_list_jobs("").await? {
            return Ok(Vec::new());
        }
        let (named, listed) = tokio::join!(self.named_in_rules(), self.listed());
        let candidates: Vec<String> = (last.map(str::to_owned).into_iter())
            .chain(suggested_by(user).map(str::to_owned))
            .chain(named.unwrap_or_default())
            .chain(iter::once("default".to_owned()))
            .chain(listed.unwrap_or_default())
            .filter(|name| is_namespace_name(name))
            .unique()
            .take(MAX_CANDIDATES)
            .collect();
        let check = |namespace: String| async move {
            if !self.may_list_jobs(&namespace).await? {
                return Ok::<_, Status>(None);
            }
            let preference = if last == Some(&namespace) {
                Preference::LastVisited
            } else if self.has_jobs(&namespace).await {
                Preference::HasJobs
            } else {
                Preference::Empty
            };
            Ok(Some((preference, namespace)))
        };
        let checks = stream::iter(candidates).map(check);
        let checked: Vec<_> = checks.buffered(CONCURRENT_REQUESTS).try_collect().await?;
        let allowed = checked.into_iter().flatten();
        let best_first = allowed.sorted_by_key(|(preference, _)| *preference);
        Ok(best_first.map(|(_, namespace)| namespace).collect())
    }

    /// An empty namespace means all.
    async fn may_list_jobs(&self, namespace: &str) -> Result<bool, Status> {
        let spec = json!({"resourceAttributes": {
            "verb": "list",
            "group": lens::GROUP,
            "resource": "pendingworkloads",
            "namespace": namespace,
        }});
        let review: SelfSubjectAccessReview = self.review("selfsubjectaccessreviews", spec).await?;
        Ok(review.status.is_some_and(|status| status.allowed))
    }

    /// A failure is left for the page to show, once it has landed.
    async fn has_jobs(&self, namespace: &str) -> bool {
        let root = format!("/apis/{}/namespaces/{namespace}", lens::API_VERSION);
        for plural in ["pendingworkloads", "runningworkloads"] {
            let names = self.names(&format!("{root}/{plural}?limit=1")).await;
            if names.is_ok_and(|names| !names.is_empty()) {
                return true;
            }
        }
        false
    }

    /// Tools for multi-tenancy often let a tenant get their own Namespaces by name.
    async fn named_in_rules(&self) -> Result<Vec<String>, Status> {
        // A review needs a namespace, and includes the rules that hold in all.
        let spec = json!({"namespace": "default"});
        let review: SelfSubjectRulesReview = self.review("selfsubjectrulesreviews", spec).await?;
        let rules = review.status.unwrap_or_default().resource_rules.into_iter();
        Ok(rules
            .filter(|rule| {
                rule.resources
                    .iter()
                    .flatten()
                    .any(|name| name == "namespaces")
            })
            .flat_map(|rule| rule.resource_names.unwrap_or_default())
            .collect())
    }

    async fn listed(&self) -> Result<Vec<String>, Status> {
        let path = format!("/api/v1/namespaces?limit={MAX_CANDIDATES}");
        self.names(&path).await
    }

    async fn names(&self, path: &str) -> Result<Vec<String>, Status> {
        let accept = format!("{METADATA_LIST},application/json");
        let request = Request::get(path).header(header::ACCEPT, accept);
        let list: ObjectList<PartialObjectMeta> = self.send(request, Vec::new()).await?;
        let items = list.items.into_iter();
        Ok(items.filter_map(|item| item.metadata.name).collect())
    }

    async fn review<T: DeserializeOwned>(&self, plural: &str, spec: Value) -> Result<T, Status> {
        let request = Request::post(format!("/apis/authorization.k8s.io/v1/{plural}"))
            .header(header::CONTENT_TYPE, "application/json");
        let body = json!({"spec": spec}).to_string();
        self.send(request, body.into_bytes()).await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<T, Status> {
        let request = request.header(header::AUTHORIZATION, &self.authorization);
        let request = request.body(body).map_err(Status::internal)?;
        let answer = self.client.request(request).await;
        answer.map_err(Status::from_upstream)
    }
}

/// Namespaces are often named after a user or a group, less any prefix and domain. A
/// ServiceAccount is in the group `system:serviceaccounts:NAMESPACE`.
fn suggested_by(user: &User) -> impl Iterator<Item = &str> {
    let names = iter::once(&user.name).chain(&user.groups);
    names
        .filter(|name| !name.starts_with("system:") || name.starts_with("system:serviceaccounts:"))
        .filter_map(|name| name.rsplit([':', '/', '#']).next()?.split('@').next())
}

fn is_namespace_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&name.len()) && name.chars().all(is_allowed)
}
