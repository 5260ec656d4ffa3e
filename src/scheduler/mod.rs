//! A scheduler that plans the pods which name it, and binds them.
//!
//! It stores nothing. No pod is bound twice, because the API server accepts one binding for each.
//! No node is overcommitted, because room is reserved before a binding is sent and freed only once
//! that is known to have failed, and because a successor lists the cluster only after the Lease,
//! which outlasts any request, has run out.

mod api;
mod cache;
mod lease;

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use foldhash::HashSet;
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep_until},
};

use self::{
    api::{ApiWriter, BindOutcome},
    cache::SchedulerCache,
    lease::Lease,
};
use crate::{
    model::{Change, Health, Kind},
    placement::{Binding, Mirror},
    source::{ClusterClient, ClusterError},
};

/// Requests in flight. More would only wait in the API server.
const CONCURRENCY: usize = 32;
/// The least time between rounds, so that pods which arrive together are planned together.
const MIN_ROUND_INTERVAL: Duration = Duration::from_millis(10);

pub struct SchedulerOptions {
    /// The `schedulerName` of its pods, and the name of its Lease.
    pub name: String,
    pub lease_namespace: String,
    /// The most requests a second, apart from watches and the Lease.
    pub qps: NonZeroU32,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot take the Lease {0}: {1}")]
    LeaseRefused(String, ClusterError),
    #[error("cannot take the Lease {0}: its namespace does not exist; see --lease-namespace")]
    NoLeaseNamespace(String),
    #[error("lost the Lease {0}, so another scheduler may be binding")]
    LeaseLost(String),
    #[error("{0}")]
    Forbidden(String),
}

/// Waits for the Lease, then schedules until `shutdown` or until the Lease is lost.
pub async fn run(
    cluster: ClusterClient,
    settings: SchedulerOptions,
    shutdown: impl Future<Output = ()>,
) -> Result<(), Error> {
    let mut shutdown = std::pin::pin!(shutdown);
    let mut lease = Lease::new(cluster.client(), &settings);
    tokio::select! {
        acquired = lease.acquire() => acquired?,
        () = &mut shutdown => return Ok(()),
    }
    let mut scheduler = PodScheduler::new(&cluster, &settings, &lease);
    let work = async {
        let outcome = tokio::select! {
            error = scheduler.schedule() => Err(error),
            () = shutdown => Ok(()),
        };
        // A successor starts at once after a release, so nothing may still be on its way.
        scheduler.bindings.join_all().await;
        outcome
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        lost = lease.keep() => return Err(lost),
    };
    lease.release().await;
    outcome
}

struct PodScheduler {
    api: Arc<ApiWriter>,
    cache: SchedulerCache,
    changes: mpsc::Receiver<Vec<Change>>,
    /// The kinds of which the mirror is current. Nothing is bound unless all are.
    live: HashSet<Kind>,
    _followers: JoinSet<()>,
    bindings: JoinSet<(Binding, BindOutcome)>,
    notices: JoinSet<()>,
    no_round_before: Instant,
}

impl PodScheduler {
    fn new(cluster: &ClusterClient, settings: &SchedulerOptions, lease: &Lease) -> Self {
        let (sender, changes) = mpsc::channel(1024);
        let follow = |kind: Kind| cluster.clone().follow(kind.into(), sender.clone());
        Self {
            api: Arc::new(ApiWriter::new(cluster.clone(), settings, lease)),
            cache: SchedulerCache::new(&settings.name),
            changes,
            live: HashSet::default(),
            _followers: Mirror::KINDS.map(follow).into_iter().collect(),
            bindings: JoinSet::new(),
            notices: JoinSet::new(),
            no_round_before: Instant::now(),
        }
    }

    async fn schedule(&mut self) -> Error {
        loop {
            if let Err(error) = self.step().await {
                return error;
            }
        }
    }

    async fn step(&mut self) -> Result<(), Error> {
        // Every decision is made on all that is known.
        for _ in 0..self.changes.len() {
            if let Ok(changes) = self.changes.try_recv() {
                self.apply(changes)?;
            }
        }
        let mut round = None;
        if self.live.len() == Mirror::KINDS.len() {
            let now = Instant::now();
            if self.next_round().is_some_and(|due| due <= now) {
                self.cache.plan(now);
                // Planning takes at most half of the time, however busy the cluster.
                self.no_round_before = Instant::now() + now.elapsed().max(MIN_ROUND_INTERVAL);
            }
            round = self.next_round();
            self.send();
        }
        tokio::select! {
            Some(changes) = self.changes.recv() => self.apply(changes)?,
            Some(Ok((assignment, outcome))) = self.bindings.join_next() => {
                self.cache.finish_binding(assignment, outcome, Instant::now());
            }
            Some(_) = self.notices.join_next() => {}
            () = sleep_until(round.unwrap_or_else(Instant::now)), if round.is_some() => {}
        }
        Ok(())
    }

    fn next_round(&self) -> Option<Instant> {
        Some(self.cache.next_round()?.max(self.no_round_before))
    }

    fn apply(&mut self, changes: Vec<Change>) -> Result<(), Error> {
        for change in changes {
            match change {
                Change::Health(_, Health::Forbidden(why)) => return Err(Error::Forbidden(why)),
                Change::Health(kind, Health::Live) => drop(self.live.insert(kind)),
                Change::Health(kind, _) => drop(self.live.remove(&kind)),
                change => self.cache.apply(change),
            }
        }
        Ok(())
    }

    /// Bindings come first. While any wait, notices get a single request at a time.
    fn send(&mut self) {
        while self.bindings.len() < CONCURRENCY
            && let Some(assignment) = self.cache.next_binding()
        {
            let api = Arc::clone(&self.api);
            self.bindings.spawn(async move {
                let outcome = api.bind(&assignment).await;
                (assignment, outcome)
            });
        }
        while self.notices.len() < (CONCURRENCY - self.bindings.len()).max(1)
            && let Some(notice) = self.cache.next_notice()
        {
            let api = Arc::clone(&self.api);
            self.notices
                .spawn(async move { api.send_notice(notice).await });
        }
    }
}
