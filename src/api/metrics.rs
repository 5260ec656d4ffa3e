//! Metrics about the queues and about how well we follow them, read when Prometheus asks.

use std::{collections::BTreeMap, fmt, sync::Arc};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, gauge::ConstGauge},
    registry::Registry,
};

use crate::{
    explain::report::{Backlog, Reason},
    model::{Health, Kind},
    queue::Entry,
    store::{Store, View},
};

/// Queues past this many, the emptiest, get no series of their own.
const MAX_QUEUES: usize = 2000;

pub fn register(store: &Arc<Store>, registry: &mut Registry) {
    registry.register_collector(Box::new(Queues(Arc::clone(store))));
}

struct Queues(Arc<Store>);

type Series = (Vec<(&'static str, String)>, f64);

impl Collector for Queues {
    fn encode(&self, mut to: DescriptorEncoder<'_>) -> fmt::Result {
        let view = self.0.view();
        encode_sync(&view, &mut to)?;
        // A count from a partial sync would look like a queue that has drained.
        if view.state.readiness.unavailable.is_none() {
            encode_backlogs(&view, &mut to)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Queues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Queues")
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

fn encode_backlogs(view: &View, to: &mut DescriptorEncoder<'_>) -> fmt::Result {
    let mut states: Vec<_> = view.queues.cluster_queues.values().collect();
    states.sort_by_key(|state| std::cmp::Reverse(state.line.len()));
    let queues = states
        .iter()
        .filter_map(|state| state.object.as_ref())
        .take(MAX_QUEUES);
    let backlogs: Vec<_> = queues
        .map(|queue| {
            let label = ("cluster_queue", escape(&queue.meta.name));
            (label, view.cluster_queue_status(queue, false).backlog)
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
    let by_reason = by_reason.chain(strays(view).into_iter().map(|(reason, count)| {
        (
            vec![
                ("cluster_queue", String::new()),
                ("reason", reason.to_string()),
            ],
            count as f64,
        )
    }));
    gauge(
        to,
        "pending_workloads",
        "Queued workloads.",
        by_queue(&|it| it.pending_workloads as f64),
    )?;
    gauge(
        to,
        "waiting_workloads",
        "Workloads that have not started, by reason.",
        by_reason,
    )?;
    gauge(
        to,
        "reserving_workloads",
        "Workloads that hold quota.",
        by_queue(&|it| it.reserving_workloads as f64),
    )?;
    gauge(
        to,
        "oldest_wait_seconds",
        "The age of the oldest queued workload.",
        by_queue(&|it| seconds_since(view, it.oldest_pending_since)),
    )
}

/// The waiting workloads whose LocalQueue or ClusterQueue does not exist, which no summary counts.
fn strays(view: &View) -> BTreeMap<Reason, usize> {
    let has_queue = |entry: &Entry| {
        let local_queue = view.queues.local_queue_of(&entry.workload);
        local_queue.is_some_and(|it| {
            view.queues
                .cluster_queue(&it.spec.cluster_queue)
                .object
                .is_some()
        })
    };
    let unqueued = view
        .queues
        .namespaces
        .values()
        .flat_map(|it| it.unqueued.values());
    let (mut reasons, mut counts) = (view.reasons(), BTreeMap::new());
    for reason in unqueued
        .filter(|entry| !has_queue(entry))
        .filter_map(|entry| reasons.of(entry))
    {
        *counts.entry(reason).or_default() += 1;
    }
    counts
}

fn seconds_since(view: &View, since: Option<jiff::Timestamp>) -> f64 {
    since.map_or(0.0, |since| {
        view.now.duration_since(since).as_secs_f64().max(0.0)
    })
}

/// The encoder writes label values as they are, and a name in a manifest can be anything.
fn escape(value: &str) -> String {
    value
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
}

fn gauge(
    to: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = Series>,
) -> fmt::Result {
    let name = format!("queuelens_{name}");
    let mut family = to.encode_descriptor(&name, help, None, MetricType::Gauge)?;
    for (labels, value) in series {
        ConstGauge::new(value).encode(family.encode_family(&labels)?)?;
    }
    Ok(())
}
