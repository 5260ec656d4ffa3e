//! Whose certificates and which headers the cluster trusts, kept current from its ConfigMap.

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use futures::StreamExt;
use http::{HeaderMap, HeaderName, HeaderValue};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client,
    api::ListParams,
    runtime::{WatchStreamExt, watcher},
};
use percent_encoding::percent_decode_str;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_util::task::AbortOnDropHandle;

use super::User;

const NAMESPACE: &str = "kube-system";
const NAME: &str = "extension-apiserver-authentication";
const DEADLINE: Duration = Duration::from_secs(30);

/// One version of the ConfigMap. The two sets of CAs are never pooled: a certificate from the
/// client CA must not be able to speak for other users.
#[derive(Debug, Default, PartialEq)]
pub struct Trust {
    pub client_cas: Vec<CertificateDer<'static>>,
    pub proxy_cas: Vec<CertificateDer<'static>>,
    /// The common names that a front proxy may have. Empty admits any.
    pub proxy_names: Vec<String>,
    username_headers: Vec<HeaderName>,
    uid_headers: Vec<HeaderName>,
    group_headers: Vec<HeaderName>,
    extra_prefixes: Vec<HeaderName>,
}

/// Why the cluster's authentication settings could not be read.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error(
        "the server may not read the ConfigMap {NAMESPACE}/{NAME}; to allow it, run: kubectl -n \
         {NAMESPACE} create rolebinding NAME --role={NAME}-reader \
         --serviceaccount=NAMESPACE:SERVICEACCOUNT"
    )]
    Forbidden(#[source] Box<kube::Error>),
    #[error("cannot read the ConfigMap {NAMESPACE}/{NAME}")]
    Read(#[source] Box<kube::Error>),
    #[error("kube-apiserver did not answer within {DEADLINE:?}")]
    Timeout,
    #[error("{key} in the ConfigMap {NAMESPACE}/{NAME} is invalid: {cause}")]
    Invalid { key: &'static str, cause: String },
}

/// Reads the ConfigMap, and then follows it for as long as the handle lives.
pub async fn follow(
    client: Client,
) -> Result<(Arc<ArcSwap<Trust>>, AbortOnDropHandle<()>), TrustError> {
    let api = Api::<ConfigMap>::namespaced(client, NAMESPACE);
    let by_name = ListParams::default().fields(&format!("metadata.name={NAME}"));
    let list = match tokio::time::timeout(DEADLINE, api.list(&by_name)).await {
        Ok(Ok(list)) => list,
        Ok(Err(error)) if matches!(&error, kube::Error::Api(status) if status.is_forbidden()) => {
            return Err(TrustError::Forbidden(error.into()));
        }
        Ok(Err(error)) => return Err(TrustError::Read(error.into())),
        Err(_) => return Err(TrustError::Timeout),
    };
    let first = list.items.into_iter().next().unwrap_or_default();
    let first = Trust::parse(first)?;
    if first.proxy_cas.is_empty() {
        tracing::warn!(
            "the ConfigMap {NAMESPACE}/{NAME} is missing or has no front-proxy CA, so requests \
             through kube-apiserver will be refused until it does; start kube-apiserver with \
             --requestheader-client-ca-file and --proxy-client-cert-file"
        );
    }
    let trust = Arc::new(ArcSwap::from_pointee(first));
    let task = tokio::spawn(keep_current(api, trust.clone()));
    Ok((trust, AbortOnDropHandle::new(task)))
}

/// A deleted or broken ConfigMap leaves the last good version in force.
async fn keep_current(api: Api<ConfigMap>, trust: Arc<ArcSwap<Trust>>) {
    let mut versions = pin!(watcher::watch_object(api, NAME).default_backoff());
    while let Some(version) = versions.next().await {
        match version.map(|found| found.map(Trust::parse)) {
            Ok(Some(Ok(new))) if new != **trust.load() => {
                tracing::info!("reloaded the ConfigMap {NAMESPACE}/{NAME}");
                trust.store(Arc::new(new));
            }
            Ok(Some(Ok(_))) => {}
            Ok(None) => tracing::warn!("the ConfigMap {NAMESPACE}/{NAME} does not exist"),
            Ok(Some(Err(error))) => tracing::error!(%error, "keeping the previous CAs"),
            Err(error) => tracing::warn!(%error, "cannot watch the ConfigMap {NAMESPACE}/{NAME}"),
        }
    }
}

impl Trust {
    fn parse(config_map: ConfigMap) -> Result<Self, TrustError> {
        let data = config_map.data.unwrap_or_default();
        Ok(Self {
            client_cas: read(&data, "client-ca-file", certificates)?,
            proxy_cas: read(&data, "requestheader-client-ca-file", certificates)?,
            proxy_names: read(&data, "requestheader-allowed-names", strings)?,
            username_headers: read(&data, "requestheader-username-headers", header_names)?,
            uid_headers: read(&data, "requestheader-uid-headers", header_names)?,
            group_headers: read(&data, "requestheader-group-headers", header_names)?,
            extra_prefixes: read(&data, "requestheader-extra-headers-prefix", header_names)?,
        })
    }

    /// The user that a verified front proxy names. None if it names nobody, or not in UTF-8.
    pub fn proxied_user(&self, headers: &HeaderMap) -> Option<User> {
        let text = |value: &HeaderValue| str::from_utf8(value.as_bytes()).ok().map(str::to_owned);
        let first = |names: &[HeaderName]| {
            let mut values = names.iter().filter_map(|name| headers.get(name));
            values.find(|value| !value.is_empty())
        };
        let groups = self.group_headers.iter();
        let groups = groups.flat_map(|name| headers.get_all(name));
        let groups = groups.filter(|group| !group.is_empty());
        let mut user = User {
            name: text(first(&self.username_headers)?)?,
            uid: first(&self.uid_headers).map_or(Some(String::new()), text)?,
            groups: groups.map(text).collect::<Option<_>>()?,
            extra: BTreeMap::new(),
        };
        for prefix in &self.extra_prefixes {
            for (name, value) in headers {
                if let Some(key) = name.as_str().strip_prefix(prefix.as_str()) {
                    let key = percent_decode_str(key).decode_utf8().unwrap_or(key.into());
                    user.extra.entry(key.into()).or_default().push(text(value)?);
                }
            }
        }
        Some(user.authenticated())
    }
}

/// An absent key is an empty list, but one that cannot be parsed never is.
fn read<T>(
    data: &BTreeMap<String, String>,
    key: &'static str,
    parse: fn(&str) -> anyhow::Result<Vec<T>>,
) -> Result<Vec<T>, TrustError> {
    let Some(text) = data.get(key).filter(|text| !text.is_empty()) else {
        return Ok(Vec::new());
    };
    parse(text).map_err(|error| TrustError::Invalid {
        key,
        cause: error.to_string(),
    })
}

fn certificates(pem: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?;
    anyhow::ensure!(!all.is_empty(), "it holds no PEM certificate");
    Ok(all)
}

fn strings(json: &str) -> anyhow::Result<Vec<String>> {
    Ok(serde_json::from_str::<Option<_>>(json)?.unwrap_or_default())
}

fn header_names(json: &str) -> anyhow::Result<Vec<HeaderName>> {
    let names = strings(json)?;
    let names = names.iter().map(|name| name.trim().parse());
    Ok(names.collect::<Result<_, _>>()?)
}
