//! A self-issued certificate that replicas share through a Secret.
//!
//! The Secret always holds the certificate in use and the next one. The CA bundle has the CAs of
//! both, and of the previous one. So a certificate is trusted for a whole period before any replica
//! serves it and for a whole period after the first one stops, and replicas need not rotate at the
//! same moment. Any replica may rotate: the Secret's resource version lets only one succeed.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Api, Client, api::PostParams};
use tokio::{sync::watch, task::JoinSet};

use super::{
    Serving, TlsError, bundle,
    issue::{Issued, ServiceName},
};
use crate::apiserver::ServerOptions;

const DEADLINE: Duration = Duration::from_secs(30);

/// The Secret is read at least this often, and ten times in each period.
const MAX_POLL: Duration = Duration::from_secs(10);

/// A certificate is next for one period, in use for one and spare for one.
const PERIODS_VALID: u32 = 3;

/// The Secret's keys for a CA, its certificate and that certificate's key.
const CURRENT: [&str; 3] = ["tls-ca.crt", "tls.crt", "tls.key"];
const NEXT: [&str; 3] = ["next-ca.crt", "next.crt", "next.key"];
const BUNDLE: &str = "ca.crt";

/// The content of the Secret.
#[derive(Clone, PartialEq)]
struct Keyring {
    current: Issued,
    next: Issued,
    bundle: String,
}

struct Keeper {
    api: Api<Secret>,
    name: String,
    service: ServiceName,
    period: Duration,
}

pub async fn serve(
    name: &str,
    service: ServiceName,
    options: &ServerOptions,
    client: &Client,
    upkeep: &mut JoinSet<()>,
) -> Result<Arc<Serving>, TlsError> {
    let keeper = Keeper {
        api: Api::namespaced(client.clone(), &service.namespace),
        name: name.into(),
        service,
        period: options.tls_rotate_every,
    };
    let keyring = keeper.refresh(None).await?;
    let serving = Serving::new(keyring.current.certified_key()?);
    let (publish, bundle) = watch::channel(keyring.bundle.clone());
    bundle::keep_current(options, client, &keeper.service, &bundle, upkeep);
    upkeep.spawn(keeper.run(keyring, serving.clone(), publish));
    Ok(serving)
}

impl Keeper {
    async fn run(
        self,
        mut keyring: Keyring,
        serving: Arc<Serving>,
        publish: watch::Sender<String>,
    ) {
        loop {
            tokio::time::sleep(MAX_POLL.min(self.period / 10)).await;
            let refreshed = self.refresh(Some(&keyring)).await;
            match refreshed.and_then(|new| Ok((new.current.certified_key()?, new))) {
                Ok((certificate, new)) if new != keyring => {
                    publish.send_replace(new.bundle.clone());
                    serving.replace(certificate);
                    keyring = new;
                }
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "keeping the previous certificate"),
            }
        }
    }

    /// Reads the Secret, and fills or rotates it if it needs that.
    async fn refresh(&self, known: Option<&Keyring>) -> Result<Keyring, TlsError> {
        let (namespace, name) = (self.service.namespace.clone(), self.name.clone());
        let until_no_conflict = async {
            loop {
                match self.try_refresh(known).await {
                    Err(TlsError::Secret(.., error)) if matches!(&*error, kube::Error::Api(status) if status.is_conflict()) =>
                        {}
                    result => return result,
                }
            }
        };
        let result = tokio::time::timeout(DEADLINE, until_no_conflict).await;
        result.map_err(|_| TlsError::Timeout(namespace, name))?
    }

    async fn try_refresh(&self, known: Option<&Keyring>) -> Result<Keyring, TlsError> {
        let namespace = || self.service.namespace.clone();
        let failed = |error| TlsError::Secret(namespace(), self.name.clone(), Box::new(error));
        let secret = self.api.get_opt(&self.name).await.map_err(failed)?;
        let mut secret =
            secret.ok_or_else(|| TlsError::NoSecret(namespace(), self.name.clone()))?;
        let data = secret.data.get_or_insert_default();
        if data.contains_key(CURRENT[1]) && !data.contains_key(CURRENT[0]) {
            return Err(TlsError::ForeignSecret(namespace(), self.name.clone()));
        }
        let stored = Keyring::read(data);
        // A Secret that was emptied gets back what clients already trust.
        let keyring = self.advance(stored.as_ref().or(known))?;
        if stored.as_ref() != Some(&keyring) {
            keyring.write(data);
            let parameters = PostParams::default();
            let update = self.api.replace(&self.name, &parameters, &secret);
            update.await.map_err(failed)?;
            tracing::info!(secret = self.name, "stored the serving certificates");
        }
        Ok(keyring)
    }

    /// What the Secret should hold now.
    fn advance(&self, old: Option<&Keyring>) -> Result<Keyring, TlsError> {
        let now = jiff::Timestamp::now().as_second();
        let issue = || Issued::new(&self.service, PERIODS_VALID * self.period);
        // The age of a certificate that has at least a sixth of its life left.
        let age = |issued: &Issued| {
            let (start, end) = issued.life(&self.service)?.into_inner();
            (end - now > (end - start) / 6).then_some(now - start)
        };
        let (previous_ca, current) = match old.map(|old| (old, age(&old.current), age(&old.next))) {
            Some((old, Some(_), Some(age))) if age < self.period.as_secs() as i64 => {
                return Ok(old.clone());
            }
            Some((old, _, Some(_))) => (old.current.ca.as_str(), old.next.clone()),
            Some((old, _, None)) => (old.current.ca.as_str(), issue()?),
            None => ("", issue()?),
        };
        let next = issue()?;
        Ok(Keyring {
            bundle: [previous_ca, &current.ca, &next.ca].concat(),
            current,
            next,
        })
    }
}

impl Keyring {
    fn read(data: &BTreeMap<String, ByteString>) -> Option<Self> {
        let text = |key: &str| String::from_utf8(data.get(key)?.0.clone()).ok();
        let issued = |[ca, certificate, key]: [&str; 3]| {
            Some(Issued {
                ca: text(ca)?,
                certificate: text(certificate)?,
                key: text(key)?,
            })
        };
        Some(Self {
            current: issued(CURRENT)?,
            next: issued(NEXT)?,
            bundle: text(BUNDLE)?,
        })
    }

    fn write(&self, data: &mut BTreeMap<String, ByteString>) {
        let mut put = |key: &str, text: &str| data.insert(key.into(), ByteString(text.into()));
        for ([ca, certificate, key], issued) in [(CURRENT, &self.current), (NEXT, &self.next)] {
            put(ca, &issued.ca);
            put(certificate, &issued.certificate);
            put(key, &issued.key);
        }
        put(BUNDLE, &self.bundle);
    }
}
