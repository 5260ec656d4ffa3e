//! Keeping the forecast history in a ConfigMap, which all replicas share.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::{Api, Client, api::PostParams};
use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Store;
use crate::{
    forecast::{History, format},
    model::Key,
};

/// The ConfigMap's keys. The version is outside the data, so that a later one may change anything.
const VERSION_KEY: &str = "version";
const DATA_KEY: &str = "history.json.gz";

/// For a whole sync. It also bounds what the last one adds to a shutdown.
const TIMEOUT: Duration = Duration::from_secs(20);
/// All replicas write at once when they are stopped together.
const MAX_CONFLICTS: usize = 8;

pub struct HistoryConfigMap {
    api: Api<ConfigMap>,
    key: Key,
    store: Arc<Store>,
    states: Family<[(&'static str, &'static str); 1], Gauge>,
    bytes: Gauge,
    /// Absent until the first sync has ended.
    state: Option<SyncState>,
}

/// How a sync ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SyncState {
    Synced,
    Missing,
    Forbidden,
    Damaged,
    Newer,
    Failed,
}

#[derive(Debug, thiserror::Error)]
enum SyncError {
    #[error("it does not exist; create it, empty")]
    Missing,
    #[error("{0}; grant get and update on it")]
    Forbidden(String),
    #[error(
        "it is damaged, and is left as it is: {0}; to start afresh, remove its data and binaryData"
    )]
    Damaged(String),
    #[error(
        "a newer queuelens wrote it, in version {0}, and it is left as it is; upgrade, or to \
         start afresh, remove its data and binaryData"
    )]
    Newer(u32),
    #[error("other replicas kept changing it; trying again later")]
    Conflict,
    #[error("{0}; trying again later")]
    Failed(String),
}

impl From<kube::Error> for SyncError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => match status.code {
                403 => Self::Forbidden(status.message),
                404 => Self::Missing,
                409 => Self::Conflict,
                _ => Self::Failed(status.message),
            },
            error => Self::Failed(error.to_string()),
        }
    }
}

impl SyncState {
    fn of<T>(outcome: &Result<T, SyncError>) -> Self {
        match outcome {
            Ok(_) => Self::Synced,
            Err(SyncError::Missing) => Self::Missing,
            Err(SyncError::Forbidden(_)) => Self::Forbidden,
            Err(SyncError::Damaged(_)) => Self::Damaged,
            Err(SyncError::Newer(_)) => Self::Newer,
            Err(SyncError::Conflict | SyncError::Failed(_)) => Self::Failed,
        }
    }

    fn labels(self) -> [(&'static str, &'static str); 1] {
        let name = match self {
            Self::Synced => "synced",
            Self::Missing => "missing",
            Self::Forbidden => "forbidden",
            Self::Damaged => "damaged",
            Self::Newer => "newer",
            Self::Failed => "failed",
        };
        [("state", name)]
    }
}

impl HistoryConfigMap {
    pub fn new(client: Client, key: Key, store: Arc<Store>, metrics: &mut Registry) -> Self {
        let (states, bytes) = (Family::default(), Gauge::default());
        metrics.register(
            "queuelens_forecast_history_state",
            "1 for how the last sync with the history's ConfigMap ended",
            states.clone(),
        );
        metrics.register(
            "queuelens_forecast_history_bytes",
            "The size of the history in its ConfigMap",
            bytes.clone(),
        );
        Self {
            api: Api::namespaced(client, &key.namespace),
            key,
            store,
            states,
            bytes,
            state: None,
        }
    }

    /// Syncs at once, then every `period`, and a last time when it is stopped.
    pub async fn run(mut self, period: Duration, stop: CancellationToken) {
        // Sooner at first, to get what the replicas that we replace write as they stop.
        let mut delay = period / 16;
        let periodically = async {
            loop {
                self.sync_and_report().await;
                sleep(delay.mul_f64(0.75 + fastrand::f64() / 2.0)).await;
                delay = (delay * 2).min(period);
            }
        };
        stop.run_until_cancelled(periodically).await;
        self.sync_and_report().await;
    }

    async fn sync_and_report(&mut self) {
        let sync = async {
            for _ in 0..MAX_CONFLICTS {
                match self.sync().await {
                    Err(SyncError::Conflict) => {}
                    outcome => return outcome,
                }
            }
            Err(SyncError::Conflict)
        };
        let outcome = timeout(TIMEOUT, sync).await;
        let outcome = outcome.unwrap_or_else(|_| Err(SyncError::Failed("it timed out".into())));
        let state = SyncState::of(&outcome);
        let previous = self.state.replace(state);
        if previous == Some(state) {
            return;
        }
        if let Some(previous) = previous {
            self.states.remove(&previous.labels());
        }
        self.states.get_or_create(&state.labels()).set(1);
        let key = &self.key;
        match outcome {
            Ok(workloads) => {
                tracing::info!(workloads, "keeping forecast history in ConfigMap {key}");
            }
            Err(error) => {
                tracing::warn!("cannot keep forecast history in ConfigMap {key}: {error}");
            }
        }
    }

    /// Merges both ways, and returns how many workloads the history holds.
    async fn sync(&self) -> Result<usize, SyncError> {
        let mut config_map = self.api.get(&self.key.name).await?;
        let store = Arc::clone(&self.store);
        let merge = move || merge(&store, &mut config_map).map(|merged| (merged, config_map));
        let merged = tokio::task::spawn_blocking(merge).await;
        let (merged, config_map) =
            merged.map_err(|error| SyncError::Failed(error.to_string()))??;
        if merged.needs_writing {
            let params = PostParams {
                field_manager: Some(env!("CARGO_PKG_NAME").into()),
                ..PostParams::default()
            };
            // It has the resource version that we read, so nothing unread is overwritten.
            self.api
                .replace(&self.key.name, &params, &config_map)
                .await?;
        }
        self.bytes
            .set(data(&config_map).map_or(0, <[u8]>::len) as i64);
        Ok(merged.workloads)
    }
}

struct Merged {
    workloads: usize,
    needs_writing: bool,
}

/// Leaves the same history in the store and in our copy of the ConfigMap.
fn merge(store: &Store, config_map: &mut ConfigMap) -> Result<Merged, SyncError> {
    let (state, stored) = (store.state.load_full(), read(config_map)?);
    let mut history = stored.clone();
    history.merge(&state.history);
    history.expire(state.clock.now());
    let needs_writing = history != stored;
    if needs_writing {
        let bytes = format::encode(&mut history);
        let bytes = bytes.map_err(|error| SyncError::Failed(error.to_string()))?;
        let text = config_map.data.get_or_insert_default();
        text.insert(VERSION_KEY.into(), format::VERSION.to_string());
        let binary = config_map.binary_data.get_or_insert_default();
        binary.insert(DATA_KEY.into(), ByteString(bytes));
    }
    let workloads = history.workloads();
    store.shared_history.send_replace(history);
    Ok(Merged {
        workloads,
        needs_writing,
    })
}

fn read(config_map: &ConfigMap) -> Result<History, SyncError> {
    let damaged = |cause: &str| SyncError::Damaged(cause.into());
    let version = config_map
        .data
        .as_ref()
        .and_then(|text| text.get(VERSION_KEY));
    match (version.map(|text| text.parse()), data(config_map)) {
        (None, None) => Ok(History::default()),
        (Some(Ok(format::VERSION)), Some(bytes)) => {
            format::decode(bytes).map_err(|damage| damaged(&damage.to_string()))
        }
        (Some(Ok(format::VERSION)), None) => Err(damaged("it has a version and no data")),
        (Some(Ok(version)), _) if version > format::VERSION => Err(SyncError::Newer(version)),
        _ => Err(damaged("it has no valid version")),
    }
}

fn data(config_map: &ConfigMap) -> Option<&[u8]> {
    Some(&config_map.binary_data.as_ref()?.get(DATA_KEY)?.0)
}
