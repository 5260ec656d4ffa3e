//! Looking up a few objects of any kind, with the user's own rights or in their files.

use itertools::Itertools;
use jiff::Timestamp;
use kube::{
    api::{GetParams, ListParams},
    core::Request,
};
use serde_json::Value;

use super::{
    ClusterClient, ClusterError, ListScope, Saved,
    cluster::{ListPage, PAGE_SIZE, within},
    escape,
};
use crate::model::{Change, Key, Kind, Manifest, Object, Operator, Selector, api_group};

/// Each answer is absent where it is unknown: the user may not read the kind, or the files hold
/// none of it. A kind that the cluster lacks is known to have no objects.
pub enum Records {
    Cluster(ClusterClient),
    Saved(Saved),
}

/// Some objects of one kind.
#[derive(Clone, Copy, Default)]
pub struct Search<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub labels: Option<&'a Selector>,
    /// Only spares the cluster work: files ignore it.
    pub field_hint: Option<&'a str>,
}

type Lookup<T> = Result<Option<Vec<T>>, ClusterError>;

impl Records {
    pub fn now(&self) -> Timestamp {
        match self {
            Self::Saved(Saved { now: Some(now), .. }) => *now,
            _ => Timestamp::now(),
        }
    }

    pub async fn objects(&self, kind: Kind, namespace: Option<&str>) -> Lookup<Object> {
        let scope = namespace.map_or(kind.into(), |name| ListScope::in_namespace(kind, name));
        match self {
            Self::Cluster(cluster) => known(cluster.objects(&scope).await),
            Self::Saved(saved) => {
                let (all, only) = (saved.objects(kind), scope.namespace.as_deref());
                let is_there =
                    |object: &&Object| only.is_none_or(|only| object.meta().namespace == only);
                Ok((!all.is_empty()).then(|| all.iter().filter(is_there).cloned().collect()))
            }
        }
    }

    /// Absent also if it does not exist.
    pub async fn object(&self, kind: Kind, key: &Key) -> Result<Option<Object>, ClusterError> {
        let found = match self {
            Self::Cluster(cluster) => known(cluster.get(kind, key).await.map(Vec::from_iter))?,
            Self::Saved(saved) => Some(saved.objects(kind).to_vec()),
        };
        Ok(found
            .into_iter()
            .flatten()
            .find(|object| object.meta().key() == *key))
    }

    pub async fn manifests(&self, search: Search<'_>) -> Lookup<Manifest> {
        let found = match self {
            Self::Cluster(cluster) => known(cluster.manifests(search).await)?,
            Self::Saved(saved) => saved.manifests_of(search),
        };
        Ok(found.map(|all| {
            all.into_iter()
                .filter(|found| search.takes(found))
                .collect()
        }))
    }
}

fn known<T>(result: Result<Vec<T>, ClusterError>) -> Lookup<T> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(ClusterError::Absent) => Ok(Some(Vec::new())),
        Err(ClusterError::Refused(status)) if status.code == 403 => Ok(None),
        Err(error) => Err(error),
    }
}

impl Search<'_> {
    pub fn takes(&self, Manifest { meta, .. }: &Manifest) -> bool {
        self.namespace
            .is_none_or(|namespace| meta.namespace == namespace)
            && self.name.is_none_or(|name| meta.name == name)
            && self
                .labels
                .is_none_or(|labels| labels.matches(&meta.labels))
    }

    fn path(&self) -> String {
        let root = match api_group(self.api_version) {
            "" => "api",
            _ => "apis",
        };
        let version = self.api_version;
        let namespace = self
            .namespace
            .map(|namespace| format!("/namespaces/{}", escape(namespace)));
        let (namespace, kind) = (namespace.unwrap_or_default(), self.kind.to_lowercase());
        format!("/{root}/{version}{namespace}/{kind}s")
    }

    fn list_params(&self) -> ListParams {
        let requirements = self.labels.iter().flat_map(|selector| &selector.0);
        let labels = requirements
            .filter(|term| term.operator == Operator::In)
            .map(|term| format!("{} in ({})", term.key, term.values.iter().format(",")))
            .join(",");
        let name = self.name.map(|name| format!("metadata.name={name}"));
        let fields = name.as_deref().into_iter().chain(self.field_hint).join(",");
        let params = ListParams::default().limit(PAGE_SIZE);
        params.labels(&labels).fields(&fields)
    }
}

impl ClusterClient {
    async fn objects(&self, scope: &ListScope) -> Result<Vec<Object>, ClusterError> {
        let listing = self.list(&self.locate(scope).await?, scope).await?;
        let objects = listing.changes.into_iter().flat_map(|change| match change {
            Change::Replace(_, objects) => objects,
            _ => Vec::new(),
        });
        Ok(objects.collect())
    }

    async fn manifests(&self, search: Search<'_>) -> Result<Vec<Manifest>, ClusterError> {
        let endpoint = Request::new(search.path());
        // The items of a built-in list do not tell their kind.
        let manifest = |json: &str| {
            let mut object: serde_json::Map<_, _> = serde_json::from_str(json)?;
            object.insert("apiVersion".into(), search.api_version.into());
            object.insert("kind".into(), search.kind.into());
            Ok::<_, ClusterError>(Manifest::from(&Value::Object(object)))
        };
        if let (Some(_), Some(name)) = (search.namespace, search.name) {
            let request = endpoint.get(&escape(name), &GetParams::default())?;
            let json = within(self.reply_timeout(), self.client().request_text(request)).await?;
            return Ok(vec![manifest(&json)?]);
        }
        let (mut params, mut found) = (search.list_params(), Vec::new());
        loop {
            let text = self.page(&endpoint, &params).await?;
            let page: ListPage<'_> = serde_json::from_str(&text)?;
            for item in page.items.into_iter().flatten() {
                found.push(manifest(item.get())?);
            }
            params.continue_token = page.metadata.r#continue.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(found);
            }
        }
    }
}

impl Saved {
    fn manifests_of(&self, search: Search<'_>) -> Option<Vec<Manifest>> {
        let is_of_kind = |manifest: &&Manifest| {
            manifest.kind == search.kind
                && (manifest.group() == api_group(search.api_version) || search.kind == "Event")
        };
        let whole = self.manifests.iter().filter(is_of_kind).cloned();
        let slim = match search.kind {
            "Pod" => self.objects(Kind::Pod),
            _ => &[],
        };
        let slim = slim.iter().filter_map(|object| match object {
            Object::Pod(pod) => Some(Manifest::from(&**pod)),
            _ => None,
        });
        let all = whole
            .chain(slim)
            .unique_by(|manifest| manifest.meta.key())
            .collect_vec();
        (!all.is_empty()).then_some(all)
    }
}
