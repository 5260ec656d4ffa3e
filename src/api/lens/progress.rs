//! How far a list has come through the LocalQueues of one ClusterQueue.
//!
//! Under admission fair sharing they are ordered by usage, which changes between pages. So a token
//! names the LocalQueues that have been listed rather than a usage, and one that moves meanwhile
//! makes no row repeat or go missing.

use std::mem;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Name, digest},
    queue::LaneId,
};

/// A token must fit in a URL, so of each group it names only this many, nearest to the cursor.
const MAX_NAMED: usize = 256;

/// A digest of a LocalQueue's key, since a [`LaneId`] means nothing to another replica.
type LaneName = [u8; 4];

#[derive(Clone, Copy)]
pub struct LaneUsage {
    id: LaneId,
    name: LaneName,
    usage: f64,
    is_empty: bool,
}

/// Lanes by how much of each has been listed.
#[derive(Serialize, Deserialize)]
pub struct Progress<L = LaneName> {
    done: Vec<L>,
    /// Listed up to the cursor. They had the same usage, so their rows are merged.
    current: Vec<L>,
    waiting: Vec<L>,
}

impl LaneUsage {
    pub fn new(id: LaneId, key: (&Name, &Name), usage: f64, is_empty: bool) -> Self {
        Self {
            id,
            name: (digest(key) as u32).to_le_bytes(),
            usage,
            is_empty,
        }
    }
}

impl<L> Default for Progress<L> {
    fn default() -> Self {
        Self {
            done: Vec::new(),
            current: Vec::new(),
            waiting: Vec::new(),
        }
    }
}

impl Progress {
    /// Whether every lane is current, as always without fair sharing.
    pub fn is_all_current(&self) -> bool {
        self.done.is_empty() && self.waiting.is_empty()
    }

    /// Sorts the lanes as they are now into the groups. One that is not named is placed by its
    /// usage beside the medians of those that are, which a few that have moved do not upset.
    pub fn resolve(&self, lanes: impl Iterator<Item = LaneUsage>) -> Progress<LaneUsage> {
        let [done, current, waiting] = [&self.done, &self.current, &self.waiting]
            .map(foldhash::HashSet::<&LaneName>::from_iter);
        let (mut groups, mut unnamed) = (Progress::default(), Vec::new());
        for lane in lanes {
            match &lane.name {
                name if current.contains(name) => groups.current.push(lane),
                name if waiting.contains(name) => groups.waiting.push(lane),
                name if done.contains(name) => groups.done.push(lane),
                _ => unnamed.push(lane),
            }
        }
        let (behind, ahead) = (median(&mut groups.done), median(&mut groups.waiting));
        for lane in unnamed {
            if behind.is_some_and(|usage| lane.usage <= usage) {
                groups.done.push(lane);
            } else if ahead.is_some_and(|usage| lane.usage >= usage) {
                groups.waiting.push(lane);
            } else {
                groups.current.push(lane);
            }
        }
        groups
    }
}

impl Progress<LaneUsage> {
    /// Before the first row.
    pub fn start(lanes: impl Iterator<Item = LaneUsage>) -> Self {
        Self {
            waiting: lanes.collect(),
            ..Self::default()
        }
    }

    pub fn current(&self) -> foldhash::HashSet<LaneId> {
        self.current.iter().map(|lane| lane.id).collect()
    }

    pub fn waiting(&self) -> foldhash::HashSet<LaneId> {
        self.waiting.iter().map(|lane| lane.id).collect()
    }

    /// The progress once the list has reached a row of this lane.
    pub fn reach(mut self, id: LaneId) -> Progress {
        if let Some(&reached) = self.waiting.iter().find(|lane| lane.id == id) {
            self.done.append(&mut self.current);
            for lane in mem::take(&mut self.waiting) {
                match lane.usage.total_cmp(&reached.usage) {
                    std::cmp::Ordering::Less => self.done.push(lane),
                    std::cmp::Ordering::Equal => self.current.push(lane),
                    std::cmp::Ordering::Greater => self.waiting.push(lane),
                }
            }
        }
        self.done.sort_by(|a, b| b.usage.total_cmp(&a.usage));
        self.waiting.sort_by(|a, b| a.usage.total_cmp(&b.usage));
        let names = |lanes: &[LaneUsage]| {
            let with_rows = lanes.iter().filter(|lane| !lane.is_empty);
            with_rows.map(|lane| lane.name).take(MAX_NAMED).collect()
        };
        Progress {
            done: names(&self.done),
            current: names(&self.current),
            waiting: names(&self.waiting),
        }
    }
}

fn median(lanes: &mut [LaneUsage]) -> Option<f64> {
    lanes.sort_by(|a, b| a.usage.total_cmp(&b.usage));
    Some(lanes.get(lanes.len() / 2)?.usage)
}
