//! The room for a pod in the domains of a topology.

use foldhash::HashMap;

use super::{Mirror, filter::NodeFilter, node_table::NodeResources};
use crate::model::{Name, pod::PodProfile};

/// How many copies of a pod the best domain of one level could take.
pub struct DomainRoom {
    pub now: u32,
    pub when_idle: u32,
    /// A level's label that none of the pod's nodes has. Kueue uses only nodes that have them all.
    pub missing_label: Option<Name>,
}

impl Mirror {
    /// A domain is told by the first `depth` of the `levels`, so at 0 all nodes are in one.
    pub fn domain_room(&self, profile: &PodProfile, levels: &[Name], depth: usize) -> DomainRoom {
        let filter = NodeFilter::when_idle(self, profile);
        let columns: Vec<_> = levels
            .iter()
            .map(|level| self.table().label(level))
            .collect();
        let mut domains = HashMap::<Vec<usize>, [u32; 2]>::default();
        for row in filter.eligible.ones() {
            let path: Option<Vec<_>> = columns.iter().map(|column| column.index(row)).collect();
            let Some(mut path) = path else { continue };
            path.truncate(depth);
            let copies = |room: &NodeResources| filter.copies_on(room, row);
            let [now, when_idle] = domains.entry(path).or_default();
            *now = now.saturating_add(copies(self.free()));
            *when_idle = when_idle.saturating_add(copies(self.free_when_idle()));
        }
        let best = |at: usize| domains.values().map(|room| room[at]).max().unwrap_or(0);
        let missing = levels.iter().zip(&columns).find(|(_, column)| {
            let mut rows = filter.eligible.ones();
            !filter.eligible.is_clear() && rows.all(|row| column.index(row).is_none())
        });
        DomainRoom {
            now: best(0),
            when_idle: best(1),
            missing_label: missing.map(|(label, _)| label.clone()),
        }
    }

    /// The values that nodes have for a label.
    pub fn label_values(&self, key: &Name) -> Vec<Name> {
        self.table().label(key).values.clone()
    }
}
