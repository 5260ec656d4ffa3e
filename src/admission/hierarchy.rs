//! Sorting the ClusterQueues into trees of cohorts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;

use super::{CohortTree, NodeId, request::RequestCache};
use crate::{model::Name, queue::Snapshot};

/// Far past any real hierarchy. It also bounds the ledger's recursion.
const MAX_DEPTH: usize = 256;

/// Every ClusterQueue's place and quota. It holds for as long as [`Snapshot::rules_revision`] does.
pub struct Hierarchy {
    trees: Vec<Arc<CohortTree>>,
    places: HashMap<Name, (usize, NodeId)>,
    cohorts: HashMap<Name, (usize, NodeId)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Root<'a> {
    Cohort(&'a Name),
    /// It is in no cohort, or its cohorts form a cycle.
    Queue(&'a Name),
}

impl Hierarchy {
    pub fn new(queues: &Snapshot) -> Self {
        let mut members = BTreeMap::<_, (Vec<_>, BTreeSet<_>)>::new();
        for queue in queues
            .cluster_queues
            .values()
            .filter_map(|state| state.object.as_ref())
        {
            let cohort = &queue.spec.cohort_name;
            let root = root(queues, cohort).map_or(Root::Queue(&queue.meta.name), Root::Cohort);
            let is_in_cohort = matches!(root, Root::Cohort(_));
            let (members, cohorts) = members.entry(root).or_default();
            members.push(Arc::clone(queue));
            if is_in_cohort {
                cohorts.extend(ancestors(queues, cohort));
            }
        }
        // A cohort without queues still lends its quota.
        for cohort in queues.cohorts.keys() {
            let root = root(queues, cohort).map(Root::Cohort);
            if let Some((_, cohorts)) = root.and_then(|root| members.get_mut(&root)) {
                cohorts.extend(ancestors(queues, cohort));
            }
        }
        let requests = Arc::new(RequestCache::default());
        let (mut trees, mut places) = (Vec::new(), HashMap::default());
        for (index, (members, cohorts)) in members.into_values().enumerate() {
            let tree = CohortTree::new(queues, members, cohorts, Arc::clone(&requests));
            for queue in tree.queues() {
                places.insert(tree.name(queue).clone(), (index, queue));
            }
            trees.push(Arc::new(tree));
        }
        let cohorts = trees.iter().enumerate().flat_map(|(index, tree)| {
            tree.cohorts()
                .map(move |node| (tree.name(node).clone(), (index, node)))
        });
        Self {
            cohorts: cohorts.collect(),
            trees,
            places,
        }
    }

    pub fn trees(&self) -> &[Arc<CohortTree>] {
        &self.trees
    }

    /// The index of a ClusterQueue's tree, and its node there.
    pub fn place(&self, cluster_queue: &str) -> Option<(usize, NodeId)> {
        self.places.get(cluster_queue).copied()
    }

    /// The index of a cohort's tree, and its node there. `None` if that tree has no ClusterQueue.
    pub fn place_of_cohort(&self, cohort: &str) -> Option<(usize, NodeId)> {
        self.cohorts.get(cohort).copied()
    }
}

/// The top of a cohort's tree. `None` for an empty name, and where parents form a cycle.
fn root<'a>(queues: &'a Snapshot, cohort: &'a Name) -> Option<&'a Name> {
    let mut ancestors = ancestors(queues, cohort);
    let root = ancestors.by_ref().take(MAX_DEPTH).last()?;
    ancestors.next().is_none().then_some(root)
}

/// A cohort and those above it. An empty name is no cohort.
pub(super) fn ancestors<'a>(
    queues: &'a Snapshot,
    cohort: &'a Name,
) -> impl Iterator<Item = &'a Name> {
    let parent = |name: &&Name| Some(&queues.cohorts.get(*name)?.spec.parent_name);
    std::iter::successors(Some(cohort), parent).take_while(|name| !name.is_empty())
}
