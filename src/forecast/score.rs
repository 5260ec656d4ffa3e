//! How often forecasts come true.

use foldhash::HashMap;

use super::Forecasts;
use crate::admission::Cluster;

/// Holds each waiting workload to the first forecast that it got. Its last would be too easy.
#[derive(Default)]
pub struct Scorecard {
    /// By serial, the p90 in seconds since the epoch.
    promised: HashMap<u32, u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    pub starts: u64,
    /// The starts that came no later than their `p90Start`.
    pub hits: u64,
}

impl Scorecard {
    /// Scores the starts since the last call, and notes the forecasts for new workloads.
    pub fn update(&mut self, cluster: &Cluster, forecasts: &Forecasts) -> Score {
        let mut score = Score::default();
        let mut promised = HashMap::default();
        promised.reserve(self.promised.len());
        let now = cluster.now.as_second();
        for (name, state) in &cluster.queues.cluster_queues {
            for holder in state.holders.values() {
                let started = holder
                    .workload
                    .held_quota()
                    .and_then(|held| held.reserved_at);
                if let Some((p90, started)) = self.promised.get(&holder.serial).zip(started) {
                    score.starts += 1;
                    score.hits += u64::from(started.as_second() <= i64::from(*p90));
                }
            }
            for (position, entry) in state.line.entries(0).enumerate() {
                let first = || {
                    let start = forecasts.outlook(name)?.start(cluster, entry, position);
                    let start = start.ok().filter(|start| start.median > now)?;
                    u32::try_from(start.p90).ok()
                };
                let p90 = self.promised.get(&entry.serial).copied().or_else(first);
                promised.extend(p90.map(|p90| (entry.serial, p90)));
            }
        }
        self.promised = promised;
        score
    }
}
