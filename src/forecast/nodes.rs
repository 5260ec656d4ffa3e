//! Which queued workloads the current nodes could never hold.
//!
//! A list cannot afford to fit pods to nodes, so that is done here, a bounded amount at each
//! refresh, with the namespaces taking turns.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::{
    admission::{
        Cluster,
        pods::{self, PodCandidate},
    },
    model::{Kind, Labels, pod::PodProfile},
    placement::{GangVerdict, Mirror},
    queue::{DemandId, Entry, LaneId},
};

/// The work of one refresh, in nodes visited: about a tenth of a second.
const WORK: usize = 1 << 21;
/// What a check costs besides its nodes.
const COST_OF_A_CHECK: usize = 256;
/// Nodes come and go, so a finding is made again after this many seconds.
const MAX_AGE: i64 = 30;
const MAX_FINDINGS: usize = 1 << 15;

#[derive(Default, PartialEq)]
pub(super) struct Unplaceable(HashMap<Key, Finding>);

/// What decides whether a workload's pods fit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Demand(LaneId, DemandId),
    /// Its pods have rules about other pods, which its own labels and job's name bear on.
    Workload(u32, DemandId),
}

#[derive(Clone, Copy, PartialEq)]
struct Finding {
    fits_no_node: bool,
    /// In seconds since the epoch.
    made_at: i64,
}

impl Unplaceable {
    pub fn new(cluster: &Cluster, nodes: &Mirror, previous: &Self) -> Self {
        let coverage = &cluster.coverage;
        if !coverage.has(Kind::Node) || !coverage.is_listed(Kind::Pod) {
            return Self::default();
        }
        let now = cluster.now.as_second();
        let mut findings = HashMap::default();
        let mut due = BTreeMap::<_, Vec<_>>::new();
        let mut seen = foldhash::HashSet::default();
        let states = cluster.queues.cluster_queues.values();
        for entry in states.flat_map(|state| state.line.entries(0)) {
            let Some(key) = Key::of(entry) else {
                continue;
            };
            if !seen.insert(key) {
                continue;
            }
            let known = previous.0.get(&key);
            findings.extend(known.map(|finding| (key, *finding)));
            let made_at = known.map_or(i64::MIN, |finding| finding.made_at);
            if made_at < now - MAX_AGE {
                let namespace = &entry.workload.meta.namespace;
                due.entry(namespace)
                    .or_default()
                    .push((made_at, key, entry));
            }
        }

        // What one namespace does not use of its share is left for those after it.
        let mut due: Vec<_> = due.into_values().collect();
        due.sort_by_key(Vec::len);
        let (mut work, mut namespaces) = (WORK, due.len());
        let node_count = nodes.nodes().count();
        for mut checks in due {
            let mut share = work / namespaces;
            (work, namespaces) = (work - share, namespaces - 1);
            checks.sort_by_key(|(made_at, ..)| *made_at);
            for (made_at, key, entry) in checks {
                if share == 0 || (made_at == i64::MIN && findings.len() >= MAX_FINDINGS) {
                    break;
                }
                let (fits_no_node, gangs) = check(cluster, nodes, entry, key);
                let finding = Finding {
                    fits_no_node,
                    made_at: now,
                };
                findings.insert(key, finding);
                share = share.saturating_sub(COST_OF_A_CHECK + gangs * node_count);
            }
            work += share;
        }
        Self(findings)
    }

    pub fn contains(&self, entry: &Entry) -> bool {
        let finding = Key::of(entry).and_then(|key| self.0.get(&key));
        finding.is_some_and(|finding| finding.fits_no_node)
    }
}

impl Key {
    fn of(entry: &Entry) -> Option<Self> {
        let demand = &entry.demand;
        if demand.has_pod_rules() {
            return Some(Self::Workload(entry.serial, demand.id));
        }
        Some(Self::Demand(entry.lane()?.id, demand.id))
    }
}

/// Whether some pod set fits in none of its flavors, and how many passes over the nodes that took.
fn check(cluster: &Cluster, nodes: &Mirror, entry: &Entry, key: Key) -> (bool, usize) {
    let mut passes = 0;
    let pod_sets = pods::pod_sets(cluster, nodes, entry).unwrap_or_default();
    let fits_no_node = pod_sets.iter().any(|set| {
        let is_never = |candidate: &PodCandidate| {
            let profile = &candidate.profile;
            let gang = if let Key::Workload(..) = key {
                passes += set.count as usize;
                nodes.gang(profile, set.count)
            } else {
                // The finding is shared, so this workload's labels must not decide it.
                passes += 1;
                let (namespace, spec) = (profile.namespace.clone(), profile.needs.spec.clone());
                nodes.gang(
                    &PodProfile::new(namespace, Labels::default(), spec),
                    set.count,
                )
            };
            matches!(gang.verdict, GangVerdict::Never { .. })
                || candidate
                    .domain_room(nodes)
                    .is_some_and(|room| room.when_idle < set.count)
        };
        !set.candidates.iter().any(PodCandidate::may_get_other_nodes)
            && set.usable().into_iter().all(is_never)
    });
    (fits_no_node, passes)
}
