//! What a refresh and a look-up cost, in clusters of every awkward shape.

use queuelens::{
    explain::Detail,
    store::{Store, forecaster},
};

use crate::{
    backtest::writer,
    bench::{Target, figure, millis, timed},
    data::Shape,
};

/// When the shapes' newest workload was created.
pub const NOW: i64 = 10_800;

pub fn measure(shape: Shape, pending: usize) {
    let state = writer(shape.objects(pending), NOW).state();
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
    let name = format!("one refresh, {}", shape.name());
    figure(
        &name,
        millis(refresh),
        " ms",
        Target::AtMost(1000.0),
        &basis,
    );
}
