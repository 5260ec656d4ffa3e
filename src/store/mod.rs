//! The one writer, and what it publishes for readers.

pub mod forecaster;
mod history;
mod journal;
mod readiness;
mod simulation;
mod view;
mod waits;
mod writer;

use std::sync::{Arc, OnceLock};

use arc_swap::{ArcSwap, Guard};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;

pub use self::{
    history::HistoryConfigMap,
    journal::{Journal, Journals},
    readiness::Readiness,
    simulation::{ApplyAction, Simulation},
    view::View,
    waits::{AdmissionWaits, WaitHistogram},
    writer::Writer,
};
use crate::{
    admission::{Cluster, Hierarchy},
    explain::Explainer,
    forecast::{Forecasts, History},
    model::Coverage,
    placement::Mirror,
    queue::Snapshot,
    trainjob::Registry,
};

/// Everything that we know, at one moment. A clone is cheap.
#[derive(Clone, Default)]
pub struct State {
    pub queues: Snapshot,
    /// Built by the first reader, and kept until the queues' rules change.
    pub hierarchy: Arc<OnceLock<Arc<Hierarchy>>>,
    pub nodes: Mirror,
    pub training: Registry,
    pub history: History,
    pub waits: AdmissionWaits,
    pub journals: Journals,
    pub coverage: Arc<Coverage>,
    pub readiness: Arc<Readiness>,
    pub clock: Clock,
    /// How many changes have made a difference so far.
    pub changes: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Clock {
    #[default]
    Running,
    /// Saved objects are read as of when they were saved.
    Stopped(Timestamp),
}

pub struct Store {
    state: ArcSwap<State>,
    forecasts: ArcSwap<Forecasts>,
    view: Mutex<Option<Arc<View>>>,
    published: watch::Sender<()>,
    /// What all replicas know, for the writer to merge.
    shared_history: watch::Sender<History>,
}

impl Clock {
    pub fn now(self) -> Timestamp {
        match self {
            Self::Running => Timestamp::now(),
            Self::Stopped(now) => now,
        }
    }
}

impl State {
    pub fn explainer(&self, forecasts: Arc<Forecasts>) -> Explainer {
        let hierarchy = self
            .hierarchy
            .get_or_init(|| Arc::new(Hierarchy::new(&self.queues)));
        let cluster = Cluster::new(
            self.queues.clone(),
            Arc::clone(hierarchy),
            Arc::clone(&self.coverage),
            self.clock.now(),
        );
        Explainer::new(cluster, self.nodes.clone(), forecasts)
    }
}

impl Store {
    /// A store that holds `state` until a [`Writer`] publishes another.
    pub fn new(state: State) -> Arc<Self> {
        Arc::new(Self {
            state: ArcSwap::from_pointee(state),
            forecasts: ArcSwap::default(),
            view: Mutex::default(),
            published: watch::Sender::new(()),
            shared_history: watch::Sender::default(),
        })
    }

    /// The latest state. To keep it across an await, clone the `Arc`.
    pub fn state(&self) -> Guard<Arc<State>> {
        self.state.load()
    }

    /// Marked as changed whenever there is a new state or new forecasts.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.published.subscribe()
    }

    /// Waits until the state meets a condition.
    pub async fn until(&self, holds: impl Fn(&State) -> bool) {
        // We hold the sender, so the wait cannot fail.
        let _ = self.subscribe().wait_for(|()| holds(&self.state())).await;
    }

    pub fn publish_forecasts(&self, forecasts: Arc<Forecasts>) {
        self.forecasts.store(forecasts);
        self.published.send_replace(());
    }

    fn publish(&self, state: State) {
        self.state.store(Arc::new(state));
        self.published.send_replace(());
    }
}
