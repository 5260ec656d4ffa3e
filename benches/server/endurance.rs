//! Many clients, huge answers and a long run.

use std::thread::sleep;
use std::time::Duration;

use crate::bench::Target::{self, AtMost};
use crate::bench::{Load, figure, millis};
use crate::churn;
use crate::data::{QUEUE, Shape};
use crate::lookups::workload_path;
use crate::rig::{Rig, failures, peak_memory};
use crate::support::objects::cluster_queue_page;
use crate::writes::WRITES_A_SECOND;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub fn connections(rig: &Rig) {
    let site = rig.large();
    let (_server, http) = site.serve();
    let pollers = site.pages(&http).connections(1_000).pause(POLL_INTERVAL);
    let (stats, ()) = pollers.during(|| sleep(2 * rig.each));
    failures("failures on 1,000 polling connections", &stats);
    let p99 = millis(stats.latency.percentile(99));
    let basis = format!("{:.0} requests/s", stats.rate());
    figure("latency (p99)", p99, " ms", Target::None, &basis);
}

pub fn bulk_reads(rig: &Rig) {
    let (server, http) = rig.large().serve();
    let whole_queue = format!("{}?limit=100000", cluster_queue_page(QUEUE));
    let readers = Load::get(&http, [whole_queue]).connections(50);
    let (stats, ()) = readers.during(|| sleep(rig.each));
    failures("failures among 50 readers of the whole queue", &stats);
    peak_memory(&server, 500.0);
}

pub fn soak(rig: &Rig) {
    const SAMPLES: usize = 40;
    let site = rig.large();
    let (server, http) = site.serve();
    let page = |index| format!("{}?limit=50&offset={index}", cluster_queue_page(QUEUE));
    let lookup = |index| workload_path(&Shape::Plain.place(index, site.pending));
    let paths = (0..site.pending).flat_map(|index| [page(index), lookup(index)]);
    let readers = Load::get(&http, paths).pause(Duration::from_millis(1));
    let sample = |_| {
        sleep(rig.soak / SAMPLES as u32);
        server.process.memory_mib()
    };
    let ((stats, memory), reached) = churn::under(&site.cluster, WRITES_A_SECOND, || {
        readers.during(|| std::array::from_fn::<_, SAMPLES, _>(sample))
    });

    let mean = |samples: &[f64]| samples.iter().sum::<f64>() / samples.len() as f64;
    let quarters: Vec<_> = memory.chunks(SAMPLES / 4).map(mean).collect();
    figure(
        "memory in the last quarter, of the second",
        100.0 * quarters[3] / quarters[1],
        "%",
        AtMost(105.0),
        &format!(
            "{quarters:.0?} MiB over {:?} at {reached:.0} writes/s",
            rig.soak
        ),
    );
    failures("failed reads", &stats);
    peak_memory(&server, 150.0);
}
