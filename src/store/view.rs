//! Versioned views of the state, from which explanations are served.
//!
//! A list's later pages and a watch's start must see the very state that the list saw, so the
//! views whose versions were handed out are kept for a while.

use std::{
    ops::Deref,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use moka::{policy::EvictionPolicy, sync::Cache};
use parking_lot::Mutex;

use super::{Clock, State, Store};
use crate::explain::Explainer;

/// Under churn a view lasts this long, so that what it has worked out is used more than once.
const MIN_LIFE: Duration = Duration::from_millis(100);
/// Even without a change a view lasts no longer, since some reasons depend on the time.
const MAX_LIFE: Duration = Duration::from_secs(5);
const KEPT_FOR: Duration = Duration::from_secs(300);
/// An old view costs memory by the changes made since, a few kB each, so those are what is bounded.
const KEPT_CHANGES: u32 = 6000;
const WEIGHT_OF_A_VIEW: u32 = 24;

/// A version is the time in milliseconds, then these bits of the content's digest, then a zero.
const DIGEST_BITS: u32 = 21;
const DIGEST_MASK: u64 = (1 << (DIGEST_BITS + 1)) - 1;

pub struct View {
    pub state: Arc<State>,
    explainer: Explainer,
    /// Grows with time, and is even: an odd number names no view.
    pub version: u64,
    created: Instant,
}

pub(super) struct Views {
    latest: Mutex<Option<Arc<View>>>,
    kept: Cache<u64, (Arc<View>, u32)>,
    /// The state's count of changes when a view was last kept.
    kept_at: Mutex<u64>,
}

impl Default for Views {
    fn default() -> Self {
        let kept = Cache::builder()
            .max_capacity(KEPT_CHANGES.into())
            .weigher(|_, (_, weight): &(_, u32)| *weight)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(KEPT_FOR);
        Self {
            latest: Mutex::default(),
            kept: kept.build(),
            kept_at: Mutex::default(),
        }
    }
}

impl Deref for View {
    type Target = Explainer;

    fn deref(&self) -> &Explainer {
        &self.explainer
    }
}

impl View {
    /// Whether a version is from a time that has not come yet, on any sound clock.
    pub fn is_future(version: u64) -> bool {
        version >> (DIGEST_BITS + 1) > millis_now() + 60_000
    }
}

impl Store {
    /// A view of the latest state, or of one at most a tenth of a second older.
    pub fn view(&self) -> Arc<View> {
        let mut latest = self.views.latest.lock();
        let (state, forecasts) = (self.state.load(), self.forecasts.load());
        if let Some(view) = &*latest {
            let age = view.created.elapsed();
            let is_current =
                self.is_latest(view) && (age < MAX_LIFE || state.clock != Clock::Running);
            let is_recent = age < MIN_LIFE && Arc::ptr_eq(&view.state.readiness, &state.readiness);
            if is_current || is_recent {
                return Arc::clone(view);
            }
        }
        let after = latest
            .as_ref()
            .map_or(0, |view| (view.version >> (DIGEST_BITS + 1)) + 1);
        let time = millis_now().max(after) << (DIGEST_BITS + 1);
        let view = Arc::new(View {
            explainer: state.explainer(Arc::clone(&forecasts)),
            version: time | (state.queues.digest << 1 & DIGEST_MASK),
            state: Arc::clone(&state),
            created: Instant::now(),
        });
        let _replaced = latest.replace(Arc::clone(&view));
        drop(latest); // Before the old view is freed, which can take a while.
        view
    }

    /// Whether nothing has been published since a view was made.
    pub fn is_latest(&self, view: &View) -> bool {
        Arc::ptr_eq(&view.state, &self.state.load())
            && Arc::ptr_eq(&view.forecasts, &self.forecasts.load())
    }

    /// Keeps a view whose version is being handed out.
    pub fn keep(&self, view: &Arc<View>) {
        if self.views.kept.get(&view.version).is_some() {
            return;
        }
        let before = std::mem::replace(&mut *self.views.kept_at.lock(), view.state.changes);
        let changes = view
            .state
            .changes
            .saturating_sub(before)
            .min((KEPT_CHANGES / 8).into());
        let weight = WEIGHT_OF_A_VIEW + changes as u32;
        // A copy without what the view has worked out, which may be far larger than the view.
        let copy = View {
            explainer: view.explainer.afresh(),
            state: Arc::clone(&view.state),
            ..**view
        };
        self.views
            .kept
            .insert(view.version, (Arc::new(copy), weight));
        self.views.kept.run_pending_tasks();
    }

    /// The cache does its upkeep only when it is used, and lists may stop coming.
    pub(super) fn expire_views(&self) {
        self.views.kept.run_pending_tasks();
    }

    /// The view with this version. If it is gone or was another replica's, the latest one serves
    /// when it has the same content.
    pub fn view_at(&self, version: u64) -> Option<Arc<View>> {
        let latest = self.view();
        if latest.version == version {
            return Some(latest);
        }
        let kept = self.views.kept.get(&version).map(|(view, _)| view);
        kept.or_else(|| (latest.version & DIGEST_MASK == version & DIGEST_MASK).then_some(latest))
    }
}

fn millis_now() -> u64 {
    Timestamp::now().as_millisecond().unsigned_abs()
}
