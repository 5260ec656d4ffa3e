//! Applying changes, and publishing the result.

use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc;

use super::{Clock, Readiness, State, Store, journal::Replaced};
use crate::{
    forecast::History,
    model::{Change, Coverage},
    queue::{Manager, Overrides},
};

/// Messages applied before readers see any of them, when they arrive faster than we publish.
const MAX_BATCH: usize = 256;

pub struct Writer {
    manager: Manager,
    /// Its `queues` are brought up to date only on the way out.
    state: State,
}

impl Writer {
    pub fn new(overrides: Overrides, mut coverage: Coverage, clock: Clock) -> Self {
        coverage.is_saved = clock != Clock::Running;
        let state = State {
            coverage: Arc::new(coverage),
            clock,
            ..State::default()
        };
        Self {
            manager: Manager::new(overrides),
            state,
        }
    }

    pub fn state(&self) -> State {
        State {
            queues: self.manager.snapshot().clone(),
            ..self.state.clone()
        }
    }

    pub fn publish(&self, store: &Store) {
        store.publish(self.state());
    }

    /// Applies changes, and tells whether they made a difference.
    pub fn apply(&mut self, changes: impl IntoIterator<Item = Change>) -> bool {
        let state = &mut self.state;
        let (now, before) = (state.clock.now(), state.changes);
        let config = Arc::clone(&self.manager.snapshot().config);
        let rules_revision = self.manager.snapshot().rules_revision;
        let mut coverage_changed = false;
        for change in changes {
            let queues = self.manager.snapshot();
            state.waits.apply(&change, queues, &state.coverage);
            if state.coverage.is_moved_by(&change) {
                Arc::make_mut(&mut state.coverage).apply(&change, now);
                coverage_changed = true;
            }
            state.history.apply(&change, self.manager.snapshot(), now);
            state.nodes.record_end(&change, now);
            let changed = state.nodes.apply(&change) | state.training.apply(&change);
            let replaced = Replaced::by(&change, self.manager.snapshot());
            let digest = self.manager.snapshot().digest;
            let cohorts = self.manager.snapshot().all_cohorts.clone();
            state.changes += u64::from(changed | self.manager.apply(change, now));
            state
                .journals
                .record_cohorts(&cohorts, &self.manager.snapshot().all_cohorts);
            state
                .journals
                .record(replaced, digest ^ self.manager.snapshot().digest);
        }
        state.changes += u64::from(coverage_changed | self.manager.requeue(now));

        if self.manager.snapshot().rules_revision != rules_revision {
            state.hierarchy = Arc::default();
        }

        let was_synced = state.readiness.syncing.is_none();
        if coverage_changed {
            let is_cluster = state.clock == Clock::Running;
            state.readiness = Arc::new(Readiness::of(&state.coverage, is_cluster, was_synced));
        }
        let reconfigured = !Arc::ptr_eq(&config, &self.manager.snapshot().config);
        if state.readiness.syncing.is_none() && (reconfigured || !was_synced) {
            self.manager.log_settings();
        }
        state.changes != before
    }

    /// Takes in what other replicas, and earlier ones, have learned.
    pub fn merge_history(&mut self, shared: &History) {
        self.state.history.merge(shared);
        self.state.history.expire(self.state.clock.now());
    }

    /// Applies what arrives on a thread of its own, so that a large relist holds up no request.
    /// The thread ends when the senders are gone.
    pub fn start(self) -> std::io::Result<(Arc<Store>, mpsc::Sender<Vec<Change>>)> {
        let store = Store::new(self.state());
        let (sender, changes) = mpsc::channel(4 * MAX_BATCH);
        let timers = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()?;
        let run = self.run(Arc::clone(&store), changes);
        std::thread::Builder::new()
            .name("writer".into())
            .spawn(move || {
                // Without its writer the process would serve one state for ever, and look healthy.
                let run = std::panic::AssertUnwindSafe(|| timers.block_on(run));
                if std::panic::catch_unwind(run).is_err() {
                    std::process::abort();
                }
            })?;
        Ok((store, sender))
    }

    async fn run(mut self, store: Arc<Store>, mut changes: mpsc::Receiver<Vec<Change>>) {
        let mut batch = Vec::new();
        let mut shared_history = store.shared_history.subscribe();
        // One may have come before this thread began.
        shared_history.mark_changed();
        loop {
            let until_requeue = self.manager.next_requeue().map_or(Duration::MAX, |at| {
                at.duration_since(self.state.clock.now())
                    .try_into()
                    .unwrap_or_default()
            });
            tokio::select! {
                count = changes.recv_many(&mut batch, MAX_BATCH) => if count == 0 {
                    return;
                },
                () = tokio::time::sleep(until_requeue) => {}
                Ok(()) = shared_history.changed() => {
                    let shared = shared_history.borrow_and_update().clone();
                    self.merge_history(&shared);
                    self.publish(&store);
                }
            }
            if self.apply(batch.drain(..).flatten()) {
                self.publish(&store);
            }
        }
    }
}
