//! What a refresh and a look-up cost, in clusters of every awkward shape.

use queuelens::{
    explain::Detail,
    store::{Store, forecaster},
};

use crate::{
    backtest::{fair_sharing, preempting, writer},
    bench::{Target, figure, millis, timed},
    data::Shape,
};

/// When the shapes' newest workload was created.
pub const NOW: i64 = 10_800;

/// With `preempts`, every queue has preemption policies, and its cohort has fair sharing.
pub fn measure(shape: Shape, pending: usize, preempts: bool) {
    let objects = shape.objects(pending).map(|object| {
        if preempts && object["kind"] == "ClusterQueue" {
            return preempting(object);
        }
        object
    });
    // A shape's own Configuration comes later, and wins.
    let state = writer(preempts.then(fair_sharing).into_iter().chain(objects), NOW).state();
    let (without, with) = (Store::new(state.clone()), Store::new(state));
    let refresh = timed(|| forecaster::refresh(&with));
    let (mut forecasts, mut per_row) = (0, [0.0; 2]);
    for (store, per_row) in [without, with].iter().zip(&mut per_row) {
        let view = store.view();
        let queues = view.queues.cluster_queues.values();
        let statuses = (queues.flat_map(|queue| queue.line.entries(0)))
            .filter_map(|entry| view.status(entry, Detail::Brief)?.forecast);
        *per_row = millis(timed(|| forecasts = statuses.count())) * 1e3 / pending as f64;
    }
    let [without, with] = per_row;
    let basis = format!(
        "{forecasts} of {pending} forecast; a status takes {with:.1} µs, against {without:.1} µs"
    );
    let name = format!(
        "one refresh, {}{}",
        shape.name(),
        if preempts { ", preempting" } else { "" }
    );
    figure(
        &name,
        millis(refresh),
        " ms",
        Target::AtMost(1000.0),
        &basis,
    );
}
