//! What the tables are filled from, and by what.

use std::{cell::OnceCell, sync::Arc};

use itertools::Itertools;
use rusqlite::{Connection, Result, Statement, ToSql, params, types::Assign};

use super::{QueueRows, nodes, pods, queues, results};
use crate::{
    model::{Kind, Name, pod::Pod},
    placement::Mirror,
};

/// One moment of a cluster. Parts that no wanted table is made of may be empty.
pub struct Contents<'a> {
    pub mirror: &'a Mirror,
    pub queues: QueueRows<'a>,
    pub scheduler: &'a str,
    pub batch_size: usize,
}

pub(super) struct TableSource {
    pub name: &'static str,
    pub kinds: &'static [Kind],
    fill: Fill,
}

type Fill = fn(&TableContext<'_>, &mut RowWriter<'_>) -> Result<()>;

const fn table(name: &'static str, kinds: &'static [Kind], fill: Fill) -> TableSource {
    TableSource { name, kinds, fill }
}

const NODES: &[Kind] = &[Kind::Node];
const PODS: &[Kind] = &[Kind::Pod];
const BOTH: &[Kind] = &[Kind::Node, Kind::Pod];
const TERMS: &[Kind] = &[Kind::Namespace, Kind::Pod];
const QUEUES: &[Kind] = &[Kind::Workload];

/// Every table that is not always empty.
pub(super) const TABLES: &[TableSource] = &[
    table("node_info", BOTH, nodes::info),
    table("node_labels", NODES, nodes::labels),
    table("node_taints", NODES, nodes::taints),
    table("node_images", NODES, nodes::images),
    table("node_resources", BOTH, nodes::resources),
    table("node_numbers", NODES, nodes::numbers),
    table("pod_info", PODS, pods::info),
    table("pod_labels", PODS, pods::labels),
    table("pod_ports_request", PODS, pods::requested_ports),
    table("container_host_ports", PODS, pods::held_ports),
    table("pod_node_selector_labels", PODS, pods::node_rules),
    table("pod_affinity_match_expressions", PODS, pods::affinity),
    table(
        "pod_anti_affinity_match_expressions",
        PODS,
        pods::anti_affinity,
    ),
    table("pod_tolerations", PODS, pods::tolerations),
    table("pod_images", PODS, pods::images),
    table("pod_resources", PODS, pods::resources),
    table(
        "volume_labels",
        &[Kind::Pod, Kind::PersistentVolumeClaim],
        pods::volume_labels,
    ),
    table(
        "pod_by_service",
        &[Kind::Pod, Kind::Service],
        pods::services,
    ),
    table("batch_size", &[], batch_size),
    table("assignment_order", PODS, results::assignment_order),
    table("pending_pods", &Mirror::KINDS, results::pending_pods),
    table("node_sets", &Mirror::KINDS, results::node_sets),
    table("batch_node_rules", BOTH, results::node_rules),
    table("batch_term_matches", TERMS, results::term_matches),
    table(
        "batch_expression_matches",
        TERMS,
        results::expression_matches,
    ),
    table("pending_workloads", QUEUES, queues::pending_workloads),
    table("workload_resources", QUEUES, queues::workload_resources),
    table(
        "workload_pods",
        &[Kind::Workload, Kind::Pod],
        queues::workload_pods,
    ),
    table("running_workloads", QUEUES, queues::running_workloads),
    table(
        "running_workload_resources",
        QUEUES,
        queues::running_resources,
    ),
    table(
        "queue_quota",
        &[Kind::Workload, Kind::ClusterQueue],
        queues::quota,
    ),
];

/// The contents, and results that several tables share, each worked out on first use.
pub(super) struct TableContext<'a> {
    pub contents: &'a Contents<'a>,
    pub mirror: &'a Mirror,
    named_pods: OnceCell<Vec<(String, &'a Pod)>>,
    pub fits: OnceCell<results::Fits<'a>>,
}

/// Inserts rows into one table.
pub(super) struct RowWriter<'a>(Statement<'a>);

impl<'a> TableContext<'a> {
    pub fn new(contents: &'a Contents<'a>) -> Self {
        Self {
            contents,
            mirror: contents.mirror,
            named_pods: OnceCell::new(),
            fits: OnceCell::new(),
        }
    }

    pub fn fill(&self, connection: &Connection, table: &TableSource) -> Result<()> {
        let name = table.name;
        let columns = connection
            .prepare(&format!("select * from {name}"))?
            .column_count();
        let values = std::iter::repeat_n("?", columns).join(", ");
        let insert = connection.prepare(&format!("insert into {name} values ({values})"))?;
        (table.fill)(self, &mut RowWriter(insert))
    }

    /// Every pod with its `pod_name`, in that order, which is the fastest to insert.
    pub fn pods(&self) -> &[(String, &'a Pod)] {
        self.named_pods.get_or_init(|| {
            let pods = self.mirror.pods().map(|pod| (pod_name(pod), &**pod));
            pods.sorted_by(|a, b| a.0.cmp(&b.0)).collect()
        })
    }

    pub fn batch(&self) -> Vec<Arc<Pod>> {
        let mut pods = self.mirror.pods_to_assign(self.contents.scheduler);
        pods.truncate(self.contents.batch_size);
        pods
    }
}

impl RowWriter<'_> {
    pub fn push(&mut self, values: &[&dyn ToSql]) -> Result<()> {
        self.0.execute(values).map(drop)
    }
}

impl ToSql for Name {
    fn to_sql(&self, to: Assign<'_>) -> Result<()> {
        self.as_str().to_sql(to)
    }
}

pub(super) fn pod_name(pod: &Pod) -> String {
    format!("{}/{}", pod.meta.namespace, pod.meta.name)
}

/// A count or position as SQLite holds it.
pub(super) fn integer(number: usize) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn null_if_empty(name: &Name) -> Option<&Name> {
    Some(name).filter(|name| !name.is_empty())
}

fn batch_size(context: &TableContext<'_>, rows: &mut RowWriter<'_>) -> Result<()> {
    rows.push(params![integer(context.contents.batch_size)])
}
