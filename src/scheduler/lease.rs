//! The Lease that lets one scheduler bind at a time, kept as client-go keeps one.
//!
//! Every write is conditional on the version read, and expiry is judged by how long the Lease has
//! gone unchanged on our own clock, so that skewed clocks do no harm.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client, api::PostParams};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{Error, SchedulerOptions};
use crate::source::ClusterError;

const DURATION: Duration = Duration::from_secs(15);
/// No write starts later than this before the Lease runs out, and none may take longer.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const RENEW: Duration = Duration::from_secs(2);

pub struct Lease {
    api: Api<v1::Lease>,
    name: String,
    /// With its namespace, for messages.
    title: String,
    pub identity: String,
    /// The version that another holder last wrote, and when we first saw it.
    seen: Option<(Option<String>, Instant)>,
    leads_until: watch::Sender<Instant>,
}

impl Lease {
    pub fn new(client: &Client, settings: &SchedulerOptions) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "queuelens".into());
        Self {
            api: Api::namespaced(client.clone(), &settings.lease_namespace),
            name: settings.name.clone(),
            title: format!("{}/{}", settings.lease_namespace, settings.name),
            identity: format!("{host:.63}_{:016x}", fastrand::u64(..)),
            seen: None,
            leads_until: watch::Sender::new(Instant::now()),
        }
    }

    /// Until when a write may start.
    pub fn leads_until(&self) -> watch::Receiver<Instant> {
        self.leads_until.subscribe()
    }

    /// Waits until the Lease is ours. Fails only if the API server says that it never will be.
    pub async fn acquire(&mut self) -> Result<(), Error> {
        tracing::info!("waiting for the Lease {}", self.title);
        loop {
            match self.try_hold().await {
                Ok(true) => break,
                Ok(false) => {}
                Err(ClusterError::Refused(status)) if status.code == 409 => {}
                Err(ClusterError::Absent) => {
                    return Err(Error::NoLeaseNamespace(self.title.clone()));
                }
                Err(error) if is_lasting(&error) => {
                    return Err(Error::LeaseRefused(self.title.clone(), error));
                }
                Err(error) => tracing::warn!(%error, "cannot read the Lease {}", self.title),
            }
            sleep(RETRY).await;
        }
        tracing::info!("holding the Lease {}; scheduling", self.title);
        Ok(())
    }

    /// Renews the Lease, and returns only when it is lost.
    pub async fn keep(&mut self) -> Error {
        loop {
            let deadline = *self.leads_until.borrow();
            let renewal = async {
                sleep(RENEW).await;
                self.try_hold().await
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(true)) if Instant::now() < deadline => {}
                Ok(Err(error)) => tracing::warn!(%error, "cannot renew the Lease {}", self.title),
                _ => return Error::LeaseLost(self.title.clone()),
            }
        }
    }

    /// Lets a successor start without waiting.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.api.get(&self.name).await?;
            let holder = &mut lease.spec.get_or_insert_default().holder_identity;
            if holder.take_if(|holder| *holder == self.identity).is_some() {
                self.api
                    .replace(&self.name, &PostParams::default(), &lease)
                    .await?;
            }
            Ok::<_, kube::Error>(())
        };
        if !matches!(timeout(REQUEST_TIMEOUT, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot release the Lease {}; it will run out", self.title);
        }
    }

    /// Takes or renews the Lease, unless another holds it.
    async fn try_hold(&mut self) -> Result<bool, ClusterError> {
        let started = Instant::now();
        let attempt = async {
            let mut lease = self.api.get_opt(&self.name).await?.unwrap_or_default();
            if self.is_taken(&lease) {
                return Ok(false);
            }
            self.claim(&mut lease);
            let params = PostParams::default();
            match lease.metadata.resource_version {
                Some(_) => self.api.replace(&self.name, &params, &lease).await?,
                None => self.api.create(&params, &lease).await?,
            };
            self.leads_until
                .send_replace(started + DURATION - REQUEST_TIMEOUT);
            Ok(true)
        };
        (timeout(REQUEST_TIMEOUT, attempt).await).unwrap_or(Err(ClusterError::Timeout))
    }

    fn is_taken(&mut self, lease: &v1::Lease) -> bool {
        let spec = lease.spec.clone().unwrap_or_default();
        let holder = spec.holder_identity.unwrap_or_default();
        if holder.is_empty() || holder == self.identity {
            return false;
        }
        let version = &lease.metadata.resource_version;
        self.seen.take_if(|(seen, _)| seen != version);
        let (_, since) = self
            .seen
            .get_or_insert_with(|| (version.clone(), Instant::now()));
        let seconds = spec.lease_duration_seconds.map(i32::unsigned_abs);
        since.elapsed() < seconds.map_or(DURATION, |seconds| Duration::from_secs(seconds.into()))
    }

    fn claim(&self, lease: &mut v1::Lease) {
        let now = Some(MicroTime(Timestamp::now()));
        lease.metadata.name = Some(self.name.clone());
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(DURATION.as_secs() as i32);
    }
}

/// Whether trying again cannot help: we lack the right, or the name is wrong.
fn is_lasting(error: &ClusterError) -> bool {
    matches!(error, ClusterError::Refused(status) if matches!(status.code, 400 | 401 | 403 | 422))
}
