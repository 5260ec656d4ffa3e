//! Metrics about the queues and about how well we follow them, read when Prometheus asks.

use std::{fmt, sync::Arc};

use itertools::Itertools;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet},
    metrics::{MetricType, gauge::ConstGauge},
    registry::Registry,
};

use crate::{
    explain::report::Backlog,
    model::{Amounts, ClusterQueue, Health, Kind, Quantity},
    store::{Store, View},
};

/// Queues past this many, the emptiest, get no series of their own.
const MAX_QUEUES: usize = 2000;
/// Of one gauge. The fullest queues come first.
const MAX_SERIES: usize = 20_000;

/// The first `top_positions` workloads of each ClusterQueue get a series of their own.
pub fn register(store: &Arc<Store>, top_positions: usize, registry: &mut Registry) {
    registry.register_collector(Box::new(QueueCollector {
        store: Arc::clone(store),
        top_positions,
    }));
}

struct QueueCollector {
    store: Arc<Store>,
    top_positions: usize,
}

type Series = (Vec<(&'static str, String)>, f64);

impl Collector for QueueCollector {
    fn encode(&self, mut to: DescriptorEncoder<'_>) -> fmt::Result {
        let view = self.store.view();
        encode_sync(&view, &mut to)?;
        // A count from a partial sync would look like a queue that has drained.
        if view.state.readiness.unavailable.is_none() {
            let queues = fullest_queues(&view);
            encode_backlogs(&view, &queues, &mut to)?;
            encode_idle_quota(&view, &queues, &mut to)?;
            encode_waits(&view, &queues, &mut to)?;
            encode_positions(&view, &queues, self.top_positions, &mut to)?;
        }
        Ok(())
    }
}

impl fmt::Debug for QueueCollector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("QueueCollector")
    }
}

fn encode_sync(view: &View, to: &mut DescriptorEncoder<'_>) -> fmt::Result {
    let coverage = &view.coverage;
    let by_kind = |value: &dyn Fn(Kind) -> f64| -> Vec<Series> {
        coverage
            .kinds()
            .map(|kind| (vec![("kind", kind.name().into())], value(kind)))
            .collect()
    };
    let synced = view.state.readiness.unavailable.is_none();
    gauge(
        to,
        "synced",
        "Whether questions about queues can be answered.",
        [(vec![], synced.into())],
    )?;
    gauge(
        to,
        "watch_live",
        "Whether changes to a kind arrive as they happen.",
        by_kind(&|kind| (coverage.health(kind) == Some(&Health::Live)).into()),
    )?;
    gauge(
        to,
        "stale_seconds",
        "For how long a kind that was listed has not been followed.",
        by_kind(&|kind| seconds_since(view, coverage.stale_since(kind))),
    )?;
    gauge(
        to,
        "skipped_objects",
        "Objects left out because they cannot be decoded.",
        by_kind(&|kind| coverage.skipped(kind) as f64),
    )
}

fn fullest_queues(view: &View) -> Vec<&ClusterQueue> {
    let mut states: Vec<_> = view.queues.cluster_queues.values().collect();
    states.sort_by_key(|state| std::cmp::Reverse(state.line.len()));
    let queues = states.iter().filter_map(|state| state.object.as_deref());
    queues.take(MAX_QUEUES).collect()
}

fn encode_backlogs(
    view: &View,
    queues: &[&ClusterQueue],
    to: &mut DescriptorEncoder<'_>,
) -> fmt::Result {
    let backlogs: Vec<_> = queues
        .iter()
        .map(|queue| {
            (
                label(queue),
                view.cluster_queue_status(queue, false).backlog,
            )
        })
        .collect();
    let by_queue = |value: &dyn Fn(&Backlog) -> f64| -> Vec<Series> {
        backlogs
            .iter()
            .map(|(label, backlog)| (vec![label.clone()], value(backlog)))
            .collect()
    };
    let by_reason = backlogs.iter().flat_map(|(label, backlog)| {
        let series = |(reason, count): (&String, &usize)| {
            (
                vec![label.clone(), ("reason", reason.clone())],
                *count as f64,
            )
        };
        backlog.reasons.iter().map(series)
    });
    let without_queue = view
        .reasons_without_queue()
        .into_iter()
        .map(|(reason, count)| {
            (
                vec![
                    ("cluster_queue", String::new()),
                    ("reason", reason.to_string()),
                ],
                count as f64,
            )
        });
    gauge(
        to,
        "pending_workloads",
        "Queued workloads.",
        by_queue(&|backlog| backlog.pending_workloads as f64),
    )?;
    gauge(
        to,
        "waiting_workloads",
        "Workloads that have not started, by reason.",
        without_queue.chain(by_reason),
    )?;
    gauge(
        to,
        "reserving_workloads",
        "Workloads that hold quota.",
        by_queue(&|backlog| backlog.reserving_workloads as f64),
    )?;
    gauge(
        to,
        "oldest_wait_seconds",
        "The age of the oldest queued workload.",
        by_queue(&|backlog| seconds_since(view, backlog.oldest_pending_since)),
    )?;
    let demand = queues.iter().zip(&backlogs);
    gauge(
        to,
        "pending_demand",
        "The summed requests of the queued workloads that can ever start.",
        demand.flat_map(|(queue, (_, backlog))| demand_series(queue, &backlog.demand.0)),
    )
}

/// One for each resource that the queue covers, so that no workload can add a series.
fn demand_series(queue: &ClusterQueue, demand: &Amounts) -> impl Iterator<Item = Series> {
    let groups = queue.spec.resource_groups.iter();
    let resources = groups.flat_map(|group| group.covered_resources.iter());
    resources.unique().map(|resource| {
        let labels = vec![label(queue), ("resource", resource.to_string())];
        let amount = demand.get(resource).unwrap_or(0);
        (labels, in_base_units(resource, amount))
    })
}

fn encode_idle_quota(
    view: &View,
    queues: &[&ClusterQueue],
    to: &mut DescriptorEncoder<'_>,
) -> fmt::Result {
    // Without pods, no quota would seem to be idle.
    if !view.coverage.has(Kind::Pod) {
        return Ok(());
    }
    let series = queues.iter().flat_map(|queue| {
        let quotas = queue.spec.flavors().flat_map(|flavor| {
            let resources = flavor.resources.iter();
            resources.map(|resource| (&flavor.name, &resource.name))
        });
        quotas.unique().map(|(flavor, resource)| {
            let labels = vec![
                label(queue),
                ("flavor", flavor.to_string()),
                ("resource", resource.to_string()),
            ];
            let amount = view.idle_quota(&queue.meta.name, (flavor, resource));
            (labels, in_base_units(resource, amount))
        })
    });
    let help = "Quota that admitted workloads have held for over five minutes without running.";
    gauge(to, "idle_quota", help, series)
}

fn encode_waits(
    view: &View,
    queues: &[&ClusterQueue],
    to: &mut DescriptorEncoder<'_>,
) -> fmt::Result {
    let mut family = to.encode_descriptor(
        "queuelens_admission_wait_seconds",
        "From creation to admission, for workloads that were never evicted.",
        None,
        MetricType::Histogram,
    )?;
    for queue in queues {
        let (labels, waits) = ([label(queue)], view.state.waits.of(&queue.meta.name));
        let mut series = family.encode_family(&labels)?;
        let (sum, count) = (waits.total_seconds, waits.count());
        series.encode_histogram::<NoLabelSet>(sum, count, &waits.buckets(), None)?;
    }
    Ok(())
}

fn encode_positions(
    view: &View,
    queues: &[&ClusterQueue],
    top: usize,
    to: &mut DescriptorEncoder<'_>,
) -> fmt::Result {
    let series = queues.iter().flat_map(|queue| {
        let line = &view.queues.cluster_queue(&queue.meta.name).line;
        line.entries(0).take(top).zip(0..).map(|(entry, position)| {
            let workload = &entry.workload;
            let labels = vec![
                label(queue),
                // A ServiceMonitor gives every series the label `namespace`, which is the server's.
                ("workload_namespace", workload.meta.namespace.to_string()),
                ("workload", workload.meta.name.to_string()),
            ];
            (labels, f64::from(position))
        })
    });
    let help = "How many workloads are ahead of one near the head of its ClusterQueue.";
    gauge(to, "workload_position", help, series)
}

fn label(queue: &ClusterQueue) -> (&'static str, String) {
    ("cluster_queue", queue.meta.name.to_string())
}

/// Cores, bytes or devices.
fn in_base_units(resource: &str, amount: i64) -> f64 {
    amount as f64 / Quantity::from_units(1).amount_of(resource) as f64
}

fn seconds_since(view: &View, since: Option<jiff::Timestamp>) -> f64 {
    since.map_or(0.0, |since| {
        view.now.duration_since(since).as_secs_f64().max(0.0)
    })
}

fn gauge(
    to: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = Series>,
) -> fmt::Result {
    let name = format!("queuelens_{name}");
    let mut family = to.encode_descriptor(&name, help, None, MetricType::Gauge)?;
    for (labels, value) in series.into_iter().take(MAX_SERIES) {
        ConstGauge::new(value).encode(family.encode_family(&labels)?)?;
    }
    Ok(())
}
