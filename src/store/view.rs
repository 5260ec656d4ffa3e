//! The view of the state from which explanations are served.

use std::{
    ops::Deref,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{Clock, State, Store};
use crate::explain::Explainer;

/// Under churn a view lasts this long, so that what it has worked out is used more than once.
const MIN_LIFE: Duration = Duration::from_millis(100);
/// Even without a change a view lasts no longer, since some reasons depend on the time.
const MAX_LIFE: Duration = Duration::from_secs(5);

pub struct View {
    pub state: Arc<State>,
    explainer: Explainer,
    /// When it was made, in whole milliseconds. Each view's is later than the last one's.
    pub time: Timestamp,
    created: Instant,
}

impl Deref for View {
    type Target = Explainer;

    fn deref(&self) -> &Explainer {
        &self.explainer
    }
}

impl Store {
    /// A view of the latest state, or of one at most a tenth of a second older.
    pub fn view(&self) -> Arc<View> {
        let mut latest = self.view.lock();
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
            .map_or(0, |view| view.time.as_millisecond() + 1);
        let millis = Timestamp::now().as_millisecond().max(after);
        let view = Arc::new(View {
            explainer: state.explainer(Arc::clone(&forecasts)),
            time: Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX),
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
}
