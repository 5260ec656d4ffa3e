//! A cluster in memory, behind the real writer and forecaster, with a clock that tests set.

use std::sync::Arc;

use jiff::Timestamp;
use queuelens::{
    explain::{
        Detail, Explainer,
        report::{Forecast, PendingWorkloadStatus},
    },
    forecast::{Forecasts, History},
    model::{Change, Coverage, Health, Key, Kind, Name, Object},
    queue::Overrides,
    store::{Clock, State, Writer},
};
use serde_json::{Value, json};

use crate::support::objects::*;

/// Four days in, so that what happened at the outset is no recent arrival.
pub const NOW: i64 = 96 * 3600;
pub const QUEUE: &str = "gpus";

pub struct World {
    writer: Writer,
    forecasts: Arc<Forecasts>,
    pub now: i64,
}

impl World {
    /// These objects, with the flavor and with team `a`'s LocalQueue for [`QUEUE`].
    pub fn new(objects: impl IntoIterator<Item = Value>) -> Self {
        Self::covering(Coverage::default(), objects)
    }

    pub fn covering(coverage: Coverage, objects: impl IntoIterator<Item = Value>) -> Self {
        let mut writer = Writer::new(Overrides::default(), coverage, Clock::Stopped(at(NOW)));
        let objects = basics().into_iter().chain(objects);
        let mut objects: Vec<_> = objects.map(|object| decode(&object)).collect();
        for &kind in Kind::ALL {
            let listed: Vec<_> = objects
                .extract_if(.., |object| object.kind() == kind)
                .collect();
            let health = if listed.is_empty() {
                Health::Absent
            } else {
                Health::Live
            };
            writer.apply([Change::Replace(kind, listed), Change::Health(kind, health)]);
        }
        let mut world = Self {
            writer,
            forecasts: Arc::default(),
            now: NOW,
        };
        world.refresh();
        world
    }

    pub fn apply(&mut self, object: &Value) {
        self.writer.apply([Change::Apply(decode(object))]);
    }

    pub fn relist(&mut self, workloads: &[Value]) {
        let workloads = workloads.iter().map(decode).collect();
        self.writer
            .apply([Change::Replace(Kind::Workload, workloads)]);
    }

    /// It is seen to go at [`NOW`].
    pub fn delete(&mut self, name: &str) {
        let (namespace, name) = (Name::new("a"), Name::new(name));
        let change = Change::Delete(Kind::Workload, Key { namespace, name });
        self.writer.apply([change]);
    }

    pub fn history(&self) -> History {
        self.writer.state().history
    }

    pub fn merge_history(&mut self, shared: &History) {
        self.writer.merge_history(shared);
        self.refresh();
    }

    pub fn refresh(&mut self) {
        let State { nodes, history, .. } = self.writer.state();
        let cluster = self.explainer().cluster;
        self.forecasts = Arc::new(Forecasts::new(&cluster, &nodes, &history, &self.forecasts));
    }

    pub fn explainer(&self) -> Explainer {
        let state = State {
            clock: Clock::Stopped(at(self.now)),
            ..self.writer.state()
        };
        state.explainer(Arc::clone(&self.forecasts))
    }

    #[track_caller]
    pub fn status(&self, name: &str) -> PendingWorkloadStatus {
        let explainer = self.explainer();
        let entry = explainer.queues.workload("a", name).expect(name);
        explainer.status(entry, Detail::Full).expect(name)
    }

    #[track_caller]
    pub fn forecast(&self, name: &str) -> Forecast {
        forecast_in(self.status(name))
    }

    /// The median and the p90, in seconds from [`NOW`].
    #[track_caller]
    pub fn waits(&self, name: &str) -> (i64, i64) {
        waits_of(&self.forecast(name))
    }

    #[track_caller]
    pub fn median(&self, name: &str) -> i64 {
        self.waits(name).0
    }

    #[track_caller]
    pub fn why_none(&self, name: &str) -> String {
        let status = self.status(name);
        assert_eq!(status.forecast, None);
        status.no_forecast.unwrap()
    }

    pub fn preview(&self, workload: &Value) -> PendingWorkloadStatus {
        let Object::Workload(workload) = decode(workload) else {
            panic!("not a workload");
        };
        self.explainer().preview(&workload).unwrap()
    }
}

pub fn basics() -> [Value; 3] {
    let queue = local_queue("a", "main", QUEUE);
    [namespace("a"), flavor(FLAVOR), queue]
}

#[track_caller]
pub fn forecast_in(status: PendingWorkloadStatus) -> Forecast {
    let why = status.no_forecast;
    status.forecast.ok_or(why).unwrap()
}

pub fn waits_of(forecast: &Forecast) -> (i64, i64) {
    let wait = |start: Timestamp| start.duration_since(at(NOW)).as_secs();
    (wait(forecast.median_start), wait(forecast.p90_start))
}

#[track_caller]
pub fn assert_near(found: i64, expected: i64) {
    let is_near = (found - expected).abs() <= expected / 8;
    assert!(is_near, "{found} is not about {expected}");
}

pub fn at(seconds: i64) -> Timestamp {
    time(seconds).parse().unwrap()
}

pub fn queue(gpus: u32) -> Value {
    cluster_queue(QUEUE, gpus)
}

pub fn strict_queue(gpus: u32) -> Value {
    queue(gpus).with("/spec/queueingStrategy", "StrictFIFO")
}

/// Waiting workloads were all created just now, and are in the order of their names.
pub fn waiting(name: &str, gpus: u32) -> Value {
    let job = workload("a", name, "main").with("/metadata/uid", name);
    job.gpus(gpus).created(NOW)
}

pub fn running(name: &str, gpus: u32, age: i64) -> Value {
    waiting(name, gpus).created(0).admitted(QUEUE, NOW - age)
}

/// Workloads that finished long ago, one after the other.
pub fn ran(count: i64, gpus: u32, runtime: i64) -> impl Iterator<Item = Value> {
    (0..count).map(move |index| {
        let job = waiting(&format!("ran-{gpus}-{runtime}-{index}"), gpus).created(0);
        job.admitted(QUEUE, index).finished(index + runtime)
    })
}

pub fn limited(workload: Value, seconds: i64) -> Value {
    workload.with("/spec/maximumExecutionTimeSeconds", seconds)
}

pub fn backing_off(workload: Value, seconds: i64) -> Value {
    let retry = json!({"count": 1, "requeueAt": time(NOW + seconds)});
    let workload = workload.with("/status/requeueState", retry);
    workload.condition("Requeued", false, "PodsReadyTimeout", NOW)
}

fn decode(object: &Value) -> Object {
    let text = |field: &str| object[field].as_str().unwrap();
    let kind = Kind::of(text("apiVersion"), text("kind")).unwrap();
    kind.decode(&object.to_string()).unwrap()
}
