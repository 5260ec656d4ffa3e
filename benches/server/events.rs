//! The server's own part in following writes. It runs in this process, and is given the events that
//! a watch would bring, so that no control plane takes the cores.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use prometheus_client::registry::Registry;
use queuelens::api;
use queuelens::apiserver::{Api, Mode, Server, ServerOptions};
use queuelens::model::{Change, Coverage, Health, Kind};
use queuelens::queue::Overrides;
use queuelens::store::{Clock, Store, Writer, forecaster};
use serde_json::Value;
use tokio::{runtime::Runtime, sync::mpsc::Sender};

use crate::bench::{Load, Samples, Target, apply, figure, millis, note, timed};
use crate::data::{QUEUE, Shape, team, workload_of};
use crate::rig::{PAGE, Rig};
use crate::routes;
use crate::shapes::FLAT;
use crate::support::Http;
use crate::support::objects::{Build, cluster_queue_page};
use crate::writes::{WRITES_A_SECOND, head};

/// As in the shipped binaries.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn freshness(rig: &Rig) {
    let sizes = [1_000, 100_000].map(|size| rig.size(size));
    let [small, large] = sizes.map(Follower::start);

    note("the first read after a write, which finds nothing worked out yet");
    let routes =
        |follower: &Follower| routes::all(&follower.http, &Shape::Plain.places(follower.pending));
    for ((name, few), (_, many)) in routes(&small).into_iter().zip(routes(&large)) {
        let (few, many) = (small.first_read(&few), large.first_read(&many));
        let basis = format!("{many:.2} ms against {few:.2} ms");
        figure(name, many / few, "×", FLAT, &basis);
    }

    forecaster::start(&large.store, &mut Registry::default()).unwrap();
    let page = |offset| format!("{}?limit={PAGE}&offset={offset}", cluster_queue_page(QUEUE));
    let readers = Load::get(&large.http, (0..=large.pending - PAGE).map(page));
    let calm = large.delays(rig.each);
    let (reads, busy) = readers.during(|| large.delays(rig.each));
    reads.checked();
    for (name, delays) in [
        ("an event shows within (p99)", calm),
        ("the same under full read load", busy),
    ] {
        let basis = format!(
            "median {:.2} ms of {}",
            millis(delays.median()),
            delays.0.len()
        );
        figure(
            name,
            millis(delays.percentile(99)),
            " ms",
            Target::AtMost(5.0),
            &basis,
        );
    }
}

struct Follower {
    http: Http,
    pending: usize,
    store: Arc<Store>,
    changes: Sender<Vec<Change>>,
    _runtime: Runtime,
}

impl Follower {
    fn start(pending: usize) -> Self {
        let coverage = Coverage::expecting(Kind::ALL.iter().copied());
        let mut writer = Writer::new(Overrides::default(), coverage, Clock::Running);
        for &kind in Kind::ALL {
            writer.apply([
                Change::Replace(kind, vec![]),
                Change::Health(kind, Health::Live),
            ]);
        }
        writer.apply(Shape::Plain.objects(pending).map(|object| apply(&object)));
        let (store, changes) = writer.start().unwrap();
        forecaster::refresh(&store);

        let runtime = Runtime::new().unwrap();
        let options = ServerOptions::listening_on("127.0.0.1:0".parse().unwrap());
        let server = runtime
            .block_on(Server::bind(options, Mode::Local))
            .unwrap();
        let http = Http::plain(server.address().port());
        let mut metrics = Registry::default();
        api::metrics::register(&store, 0, &mut metrics);
        let api = Api {
            catalog: api::catalog(),
            protected: api::routes(&store),
            metrics,
            ..Api::default()
        };
        runtime.spawn(server.serve(api, std::future::pending()));
        Self {
            http,
            pending,
            store,
            changes,
            _runtime: runtime,
        }
    }

    fn write(&self, object: &Value) {
        self.changes.blocking_send(vec![apply(object)]).unwrap();
    }

    /// In milliseconds, at the median.
    fn first_read(&self, load: &Load) -> f64 {
        // Longer than a view is kept under churn.
        const PAUSE: Duration = Duration::from_millis(110);
        let read = |priority| {
            self.write(&workload_of(&team(1), "changing", "main").priority(priority));
            thread::sleep(PAUSE);
            load.once()
        };
        millis((0..5).map(read).collect::<Samples>().median())
    }

    /// The times from an event's arrival until the queue's first page shows it.
    fn delays(&self, duration: Duration) -> Samples {
        let (start, mut delays) = (Instant::now(), Samples::default());
        let probes = ["probe-a", "probe-b"].map(|job| workload_of(&team(1), job, "main"));
        // Each run's priorities are above those of the last.
        let first = 10_000 + self.store.state().changes as i32;
        for (priority, probe) in (first..).zip(probes.iter().cycle()) {
            let probe = probe.clone().priority(priority);
            delays.0.push(timed(|| {
                self.write(&probe);
                while head(&self.http)["name"] != probe["metadata"]["name"] {}
            }));
            if start.elapsed() > duration {
                break;
            }
            let due = Duration::from_secs(1) * delays.0.len() as u32 / WRITES_A_SECOND;
            thread::sleep(due.saturating_sub(start.elapsed()));
        }
        delays
    }
}
