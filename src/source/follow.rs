//! Following a kind through lists, watches and outages.
//!
//! `kube`'s watcher is not used: it reconnects silently, so nothing could mark an answer as stale,
//! and it relists for ever on one undecodable object.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use kube::core::Request;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};

use super::{
    ClusterClient, ClusterError, ListScope,
    cluster::{ListMeta, WithMetadata, decode},
};
use crate::model::{Change, Health, Key, Kind};

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(8);
/// A kind that is absent or forbidden stays so until an admin acts.
const LONGEST_BLOCKED_DELAY: Duration = Duration::from_secs(120);
/// A watch that has not failed after this long is taken to work.
const SETTLED: Duration = Duration::from_secs(1);

impl ClusterClient {
    /// Sends a scope's changes for as long as anyone receives them. Changes that belong together
    /// come in one message.
    pub async fn follow(self, scope: ListScope, changes: mpsc::Sender<Vec<Change>>) {
        let mut follower = Follower {
            cluster: self,
            scope,
            changes: changes.clone(),
            health: None,
            next: Step::List,
        };
        tokio::select! {
            () = follower.run() => {}
            () = changes.closed() => {}
        }
    }
}

struct Follower {
    cluster: ClusterClient,
    scope: ListScope,
    changes: mpsc::Sender<Vec<Change>>,
    health: Option<Health>,
    next: Step,
}

#[derive(Clone)]
enum Step {
    List,
    /// From this resource version on.
    Watch {
        endpoint: Request,
        version: String,
    },
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: WatchEventType,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum WatchEventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

impl Follower {
    async fn run(&mut self) {
        let mut delay = FIRST_DELAY;
        loop {
            let outcome = match self.next.clone() {
                Step::List => match self.list().await {
                    Ok(()) => continue,
                    Err(error) => Err(error),
                },
                Step::Watch { endpoint, version } => {
                    let started = Instant::now();
                    let outcome = self.watch(&endpoint, &version).await;
                    // Only a watch that lasted resets the delay, so no cycle of failures is tight.
                    if started.elapsed() >= SETTLED && self.health == Some(Health::Live) {
                        delay = FIRST_DELAY;
                        if outcome.is_ok() {
                            continue;
                        }
                    }
                    outcome
                }
            };
            if let Err(error) = outcome {
                self.fail(&error).await;
            }
            delay = delay.min(self.longest_delay());
            tokio::select! {
                () = sleep(delay.mul_f64(0.75 + fastrand::f64() / 2.0)) => delay *= 2,
                () = self.cluster.unblocked.notified(), if self.is_blocked() => delay = FIRST_DELAY,
            }
        }
    }

    fn is_blocked(&self) -> bool {
        matches!(self.health, Some(Health::Absent | Health::Forbidden(_)))
    }

    fn longest_delay(&self) -> Duration {
        // One kind looks out for Kueue's installation, and wakes the others.
        let awaits_kueue = self.scope.kind == Kind::Workload && self.health == Some(Health::Absent);
        if self.is_blocked() && !awaits_kueue {
            LONGEST_BLOCKED_DELAY
        } else {
            LONGEST_DELAY
        }
    }

    /// Whether it is normal to have no right to the kind.
    fn is_opt_in(&self) -> bool {
        matches!(
            self.scope.kind,
            Kind::ClusterTrainingRuntime | Kind::TrainingRuntime | Kind::JobSet
        )
    }

    async fn list(&mut self) -> Result<(), ClusterError> {
        if self.is_opt_in() {
            self.cluster.review_access(&self.scope).await?;
        }
        let endpoint = self.cluster.locate(&self.scope).await?;
        let listing = self.cluster.list(&endpoint, &self.scope).await?;
        let version = listing.resource_version;
        self.next = Step::Watch { endpoint, version };
        self.send(listing.changes).await;
        self.report(Health::Live).await;
        Ok(())
    }

    async fn watch(&mut self, endpoint: &Request, version: &str) -> Result<(), ClusterError> {
        let mut lines = pin!(self.cluster.watch(endpoint, &self.scope, version).await?);
        let silence = self.cluster.watch_timeout;
        loop {
            let is_live = self.health == Some(Health::Live);
            match timeout(if is_live { silence } else { SETTLED }, lines.next()).await {
                Ok(Some(line)) => {
                    let line = line.map_err(|error| ClusterError::Transport(error.into()))?;
                    self.handle(serde_json::from_str(&line)?).await?;
                }
                Ok(None) => return Ok(()),
                // Bookmarks are not promised, so only a new watch can tell quiet from stalled.
                Err(_) if is_live => return Ok(()),
                Err(_) => {}
            }
            self.report(Health::Live).await;
        }
    }

    async fn handle(&mut self, event: WatchEvent<'_>) -> Result<(), ClusterError> {
        let kind = self.scope.kind;
        let json = event.object.get();
        let changes = match event.r#type {
            WatchEventType::Error => {
                return Err(ClusterError::Refused(serde_json::from_str(json)?));
            }
            WatchEventType::Bookmark => Vec::new(),
            WatchEventType::Deleted => {
                vec![Change::Delete(
                    kind,
                    serde_json::from_str::<WithMetadata<Key>>(json)?.metadata,
                )]
            }
            WatchEventType::Added | WatchEventType::Modified => match decode(kind, event.object)? {
                Ok(object) => vec![Change::Apply(object)],
                Err(key) => vec![Change::Delete(kind, key.clone()), Change::Skip(kind, key)],
            },
        };
        let WithMetadata::<ListMeta> { metadata } = serde_json::from_str(json)?;
        if let Step::Watch { version, .. } = &mut self.next {
            *version = metadata.resource_version;
        }
        self.send(changes).await;
        Ok(())
    }

    async fn fail(&mut self, error: &ClusterError) {
        let can_resume = match error {
            // The right has been taken away, so go back to asking first.
            ClusterError::Refused(status) if status.code == 403 => !self.is_opt_in(),
            // 410: our version is too old. 504: too new, as after a restore of etcd. 500: the
            // server cannot produce the next event, as when a conversion fails.
            ClusterError::Refused(status) => !matches!(status.code, 410 | 500 | 504),
            ClusterError::Absent => false,
            _ => true,
        };
        let was_watching = matches!(self.next, Step::Watch { .. });
        if !can_resume {
            self.next = Step::List;
        }
        let health = match self.scope.health(error) {
            // Perhaps only this version is gone: the list that follows will tell.
            Health::Absent if was_watching => {
                Health::Broken(format!("cannot read {}: {error}", self.scope.kind))
            }
            health => health,
        };
        self.report(health).await;
    }

    async fn report(&mut self, health: Health) {
        if self.health.as_ref() == Some(&health) {
            return;
        }
        if health == Health::Live && self.is_blocked() {
            self.cluster.unblocked.notify_waiters();
        }
        let kind = self.scope.kind;
        match &health {
            Health::Live if self.health.is_some() => tracing::info!("following {kind} again"),
            Health::Live => {}
            Health::Absent => tracing::info!("the cluster does not serve {kind}; waiting for it"),
            Health::Forbidden(message) if self.is_opt_in() => tracing::info!("{message}"),
            Health::Forbidden(message) | Health::Broken(message) => tracing::warn!("{message}"),
        }
        let emptied = (health == Health::Absent).then(|| Change::Replace(kind, Vec::new()));
        self.send(
            emptied
                .into_iter()
                .chain([Change::Health(kind, health.clone())])
                .collect(),
        )
        .await;
        self.health = Some(health);
    }

    async fn send(&self, changes: Vec<Change>) {
        // A closed channel ends `follow`.
        let _ = self.changes.send(changes).await;
    }
}
