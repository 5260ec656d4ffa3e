//! Finding a queue or a cohort by name, or saying that there is none.

use serde::de::DeserializeOwned;

use super::{
    Failure,
    client::{Client, List, Url, if_allowed, if_found},
};
use crate::{
    api::lens::{LocalQueueSummary, Object},
    model::{Name, did_you_mean, nearest},
};

/// A kind of queue, and the resource that sums it up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueueKind<'a> {
    Cohort,
    Cluster,
    /// In this namespace, or in any.
    Local(Option<&'a str>),
}

pub(super) type Summary = Object<serde::de::IgnoredAny>;

impl QueueKind<'_> {
    pub fn url(self) -> Url {
        match self {
            Self::Cohort => Url::new(None, "cohortsummaries"),
            Self::Cluster => Url::new(None, "clusterqueuesummaries"),
            Self::Local(namespace) => Url::new(namespace, "localqueuesummaries"),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Cohort => "cohort",
            Self::Cluster => "ClusterQueue",
            Self::Local(_) => "LocalQueue",
        }
    }
}

impl Client {
    /// Where the queue of this name is served, if it exists.
    pub async fn locate(&self, kind: QueueKind<'_>, name: &str) -> anyhow::Result<Option<Url>> {
        if kind != QueueKind::Local(None) {
            let url = kind.url().join(name);
            let found = if_found(self.get::<Summary>(&url).await)?;
            return Ok(found.map(|_| url));
        }
        match &self.named::<Summary>(kind, name).await?[..] {
            [] => Ok(None),
            [Summary { metadata, .. }] => {
                let kind = QueueKind::Local(Some(&metadata.namespace));
                Ok(Some(kind.url().join(name)))
            }
            several => {
                let keys = several.iter().map(|queue| &queue.metadata);
                let keys = keys.map(|meta| format!("{}/{}", meta.namespace, meta.name));
                Err(super::finder::ambiguous(name, "LocalQueues", keys).into())
            }
        }
    }

    /// Fails unless the queue exists, as far as the user can tell.
    pub async fn require(&self, kind: QueueKind<'_>, name: &str) -> anyhow::Result<()> {
        let found = match kind {
            QueueKind::Local(None) => self
                .named::<Summary>(kind, name)
                .await
                .map(|queues| !queues.is_empty()),
            _ => self.locate(kind, name).await.map(|url| url.is_some()),
        };
        match if_allowed(found)? {
            Some(false) => Err(self.no_such_queue(&[kind], name).await?.into()),
            None if kind == QueueKind::Cluster => self.require_fed(name).await,
            _ => Ok(()),
        }
    }

    /// A tenant knows ClusterQueues only as what their own LocalQueues feed.
    async fn require_fed(&self, name: &str) -> anyhow::Result<()> {
        let url = QueueKind::Local(self.scope.as_deref()).url();
        let Some(queues) = if_allowed(self.get::<List<LocalQueueSummary>>(&url).await)? else {
            return Ok(());
        };
        let fed = queues
            .items
            .iter()
            .map(|queue| &queue.status.cluster_queue_name);
        let fed: std::collections::BTreeSet<_> = fed.collect();
        if fed.iter().any(|fed| *fed == name) {
            return Ok(());
        }
        let suggestion = did_you_mean(&nearest(name, fed, |fed| fed));
        let place = place(self.scope.as_deref());
        let message = format!("no LocalQueue{place} feeds a ClusterQueue {name}{suggestion}");
        Err(Failure::NotFound(message).into())
    }

    /// Suggests the names that the user may see.
    pub async fn no_such_queue(
        &self,
        kinds: &[QueueKind<'_>],
        name: &str,
    ) -> anyhow::Result<Failure> {
        let (mut read, mut existing) = (Vec::new(), Vec::<(Name, String)>::new());
        for &kind in kinds {
            let Some(list) = if_allowed(self.get::<List<Summary>>(&kind.url()).await)? else {
                continue;
            };
            read.push(match kind {
                QueueKind::Local(namespace) => {
                    format!("{} {name}{}", kind.name(), place(namespace))
                }
                _ => format!("{} {name}", kind.name()),
            });
            let names = list.items.into_iter().map(|queue| queue.metadata.name);
            existing.extend(names.map(|name| (name.clone(), format!("{} {name}", kind.name()))));
        }
        if read.is_empty() {
            return Ok(Failure::Forbidden(format!("you may not read queue {name}")));
        }
        existing.sort();
        existing.dedup();
        let near = nearest(name, existing, |(name, _)| name);
        let suggestion = did_you_mean(&Vec::from_iter(near.iter().map(|(_, label)| label)));
        let start = if self.is_saved {
            "the files hold"
        } else {
            "there is"
        };
        let missing = read.join(", and no ");
        Ok(Failure::NotFound(format!(
            "{start} no {missing}{suggestion}"
        )))
    }

    async fn named<T: DeserializeOwned>(
        &self,
        kind: QueueKind<'_>,
        name: &str,
    ) -> anyhow::Result<Vec<T>> {
        let url = kind.url().field("metadata.name", Some(name));
        Ok(self.get::<List<T>>(&url).await?.items)
    }
}

/// ` in namespace a`, or nothing.
pub(super) fn place(namespace: Option<&str>) -> String {
    namespace.map_or(String::new(), |name| format!(" in namespace {name}"))
}
