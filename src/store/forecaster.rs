//! Keeping forecasts fresh, off the request path.

use std::{
    fmt,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder},
    metrics::{MetricType, counter::Counter},
    registry::Registry,
};

use super::{State, Store};
use crate::forecast::{Forecasts, History, Scorecard};

/// How often we look for changes.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Quota, flavors and the clock are not in the queues' digest, so we look at them this often.
const MAX_INTERVAL: Duration = Duration::from_secs(5);

/// Computes forecasts for the current state and publishes them. It blocks until they are ready.
pub fn refresh(store: &Store) {
    let state = store.state.load_full();
    // From a partial sync, every queue would look shorter than it is.
    if state.readiness.syncing.is_some() {
        return;
    }
    let explainer = state.explainer(store.forecasts.load_full());
    let forecasts = Forecasts::new(
        &explainer.cluster,
        &state.nodes,
        &state.history,
        &explainer.forecasts,
    );
    if !forecasts.agrees_with(&explainer.forecasts) {
        store.publish_forecasts(Arc::new(forecasts));
    }
}

/// Keeps forecasts fresh on a thread of its own, for as long as anyone else holds the store.
pub fn start(store: &Arc<Store>, metrics: &mut Registry) -> std::io::Result<()> {
    let (store, metrics) = (Arc::downgrade(store), ForecastMetrics::register(metrics));
    let thread = std::thread::Builder::new().name("forecaster".into());
    thread.spawn(move || run(&store, &metrics)).map(drop)
}

fn run(store: &Weak<Store>, metrics: &ForecastMetrics) {
    let mut scorecard = Scorecard::default();
    let mut last: Option<Refresh> = None;
    while let Some(store) = store.upgrade() {
        let state = store.state.load_full();
        if state.readiness.syncing.is_none() && last.as_ref().is_none_or(|last| last.is_due(&state))
        {
            let began = Instant::now();
            // A fault of ours should cost one refresh, and not leave forecasts to grow old for ever.
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| refresh(&store))).is_ok() {
                *metrics.age.0.lock() = began;
            }
            let explainer = state.explainer(store.forecasts.load_full());
            let score = scorecard.update(&explainer.cluster, &explainer.forecasts);
            metrics.starts.inc_by(score.starts);
            metrics.hits.inc_by(score.hits);
            last = Some(Refresh {
                began,
                took: began.elapsed(),
                digest: state.queues.digest,
                history: state.history.clone(),
            });
        }
        drop((state, store));
        std::thread::sleep(POLL_INTERVAL);
    }
}

struct Refresh {
    began: Instant,
    took: Duration,
    digest: u64,
    history: History,
}

impl Refresh {
    /// Refreshes take a tenth of a core where that keeps them fresh, and never more than a quarter.
    fn is_due(&self, state: &State) -> bool {
        let interval = if state.queues.digest == self.digest && state.history.is(&self.history) {
            MAX_INTERVAL
        } else {
            (10 * self.took).min(MAX_INTERVAL)
        };
        self.began.elapsed() >= interval.max(4 * self.took)
    }
}

/// The time since an instant, taken when Prometheus asks, so that a stuck refresh shows.
#[derive(Clone, Debug)]
struct Age(Arc<Mutex<Instant>>);

impl EncodeMetric for Age {
    fn encode(&self, mut to: MetricEncoder<'_>) -> fmt::Result {
        to.encode_gauge(&self.0.lock().elapsed().as_secs_f64())
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Gauge
    }
}

struct ForecastMetrics {
    starts: Counter,
    hits: Counter,
    age: Age,
}

impl ForecastMetrics {
    fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            starts: Counter::default(),
            hits: Counter::default(),
            age: Age(Arc::new(Mutex::new(Instant::now()))),
        };
        registry.register(
            "queuelens_forecast_starts",
            "Workloads that got quota after waiting with a forecast",
            metrics.starts.clone(),
        );
        registry.register(
            "queuelens_forecast_hits",
            "Those of them that got it by the p90Start of their first forecast",
            metrics.hits.clone(),
        );
        registry.register(
            "queuelens_forecast_age_seconds",
            "The age of the state from which the forecasts were made",
            metrics.age.clone(),
        );
        metrics
    }
}
