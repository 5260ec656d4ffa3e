//! The nodes as columns, so that a rule is judged once per distinct value and not once per node.
//!
//! A node is known by its row, and the rows are in order of name.

use std::{hash::Hash, sync::Arc};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::model::{Amounts, Name, Taint, node::Node};

/// What changes only when a node does.
pub(crate) struct NodeTable {
    pub nodes: Vec<Arc<Node>>,
    rows: HashMap<Name, usize>,
    pub cordoned: FixedBitSet,
    pub taints: NodeColumn<Vec<Taint>>,
    /// Every resource that some node offers.
    pub resources: Vec<Name>,
    pub allocatable: NodeResources,
    /// Built for each key when a pod first names it.
    labels: Mutex<HashMap<Name, Arc<NodeColumn<Name>>>>,
}

/// One value, or none, for each node. For a label, the distinct values are topology domains.
pub(crate) struct NodeColumn<T> {
    pub values: Vec<T>,
    indexes: Vec<Option<u32>>,
}

/// An amount for each of [`NodeTable::resources`], then for each node.
pub(super) type NodeResources = Vec<Vec<i64>>;

impl NodeTable {
    /// Users choose the keys, so only so many are remembered.
    const MAX_LABEL_COLUMNS: usize = 256;

    pub fn new(nodes: Vec<Arc<Node>>) -> Self {
        let mut offered = Amounts::default();
        let mut cordoned = FixedBitSet::with_capacity(nodes.len());
        for (row, node) in nodes.iter().enumerate() {
            offered.fill_from(&node.allocatable);
            cordoned.set(row, node.unschedulable);
        }
        let resources: Vec<_> = offered.iter().map(|(name, _)| name.clone()).collect();
        let column = |resource: &Name| {
            let amounts = nodes.iter().map(|node| node.allocatable.get(resource));
            amounts.map(|amount| amount.unwrap_or(0).max(0)).collect()
        };
        Self {
            rows: nodes
                .iter()
                .map(|node| node.meta.name.clone())
                .zip(0..)
                .collect(),
            cordoned,
            taints: NodeColumn::new(nodes.iter().map(|node| Some(&node.taints))),
            allocatable: resources.iter().map(column).collect(),
            resources,
            labels: Mutex::default(),
            nodes,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn row(&self, node: &str) -> Option<usize> {
        self.rows.get(node).copied()
    }

    pub fn name(&self, row: usize) -> &Name {
        &self.nodes[row].meta.name
    }

    pub fn resource(&self, name: &Name) -> Option<usize> {
        self.resources.iter().position(|offered| offered == name)
    }

    pub fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.len())
    }

    pub fn all(&self) -> FixedBitSet {
        let mut all = self.none();
        all.insert_range(..);
        all
    }

    pub fn label(&self, key: &Name) -> Arc<NodeColumn<Name>> {
        if let Some(column) = self.labels.lock().get(key) {
            return Arc::clone(column);
        }
        let values = self.nodes.iter().map(|node| node.meta.labels.get(key));
        let column = Arc::new(NodeColumn::new(values));
        let mut labels = self.labels.lock();
        if labels.len() >= Self::MAX_LABEL_COLUMNS {
            labels.clear();
        }
        labels.insert(key.clone(), Arc::clone(&column));
        column
    }

    /// What is left of each node after `taken`, which has one entry for each row.
    pub fn room_after<'a>(&self, taken: impl Iterator<Item = &'a Amounts>) -> NodeResources {
        let mut room = self.allocatable.clone();
        for (row, amounts) in taken.enumerate() {
            for (name, amount) in amounts.iter() {
                if let Some(resource) = self.resource(name) {
                    let left = &mut room[resource][row];
                    *left = (*left - amount).max(0);
                }
            }
        }
        room
    }
}

impl<T: Clone + Eq + Hash> NodeColumn<T> {
    fn new<'a>(cells: impl Iterator<Item = Option<&'a T>>) -> Self
    where
        T: 'a,
    {
        let mut values = Vec::new();
        let mut seen = HashMap::default();
        let mut index_of = |value: &'a T| {
            *seen.entry(value).or_insert_with(|| {
                values.push(value.clone());
                values.len() as u32 - 1
            })
        };
        let indexes = cells.map(|cell| cell.map(&mut index_of)).collect();
        Self { values, indexes }
    }

    /// Where in `values` the node's value is.
    pub fn index(&self, row: usize) -> Option<usize> {
        self.indexes[row].map(|index| index as usize)
    }

    /// The nodes whose value, or lack of one, passes `test`.
    pub fn select(&self, test: impl Fn(Option<&T>) -> bool) -> FixedBitSet {
        let verdicts: Vec<bool> = self.values.iter().map(|value| test(Some(value))).collect();
        let if_absent = test(None);
        let blocks = self.indexes.chunks(usize::BITS as usize).map(|chunk| {
            chunk.iter().rev().fold(0, |block, index| {
                block << 1 | usize::from(index.map_or(if_absent, |at| verdicts[at as usize]))
            })
        });
        FixedBitSet::with_capacity_and_blocks(self.indexes.len(), blocks)
    }
}
