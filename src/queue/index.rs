//! Workloads by name, by label, by owner and by class, each in the order of its line.

use std::{cmp::Ordering, ops::Range, sync::Arc};

use foldhash::HashSet;
use imbl::OrdMap;
use itertools::Itertools;

use super::{
    Entry, LaneId, Run, Snapshot,
    tree::{Item, Tree},
};
use crate::model::{Workload, digest};

/// A workload with more terms is filed under [`Term::ANY`] alone, so that no tenant's labels can
/// keep the writer busy.
const MAX_TERMS: usize = 32;
/// Stands for the workloads that are in no line. Real lanes count from 1.
const NO_LANE: LaneId = LaneId(0);

/// A hash of something that a workload can be looked up by. Hashes may collide, so a lookup gives
/// candidates, which the caller must test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(u32);

#[derive(Clone, Default)]
pub struct Index {
    /// By term and lane.
    terms: Tree<Posting>,
    /// Each lane's workloads by [class](Entry::class).
    classes: OrdMap<LaneId, Tree<Posting>>,
}

/// An entry under a key. Those of one key are in the order of a list.
#[derive(Clone)]
pub(super) struct Posting {
    key: u64,
    pub entry: Arc<Entry>,
}

impl Term {
    /// A candidate for every lookup.
    pub const ANY: Self = Self(0);

    pub fn label(key: &str, value: &str) -> Self {
        Self(digest(("label", key, value)) as u32)
    }

    pub fn name(name: &str) -> Self {
        Self(digest(("name", name)) as u32)
    }

    pub fn owner_kind(kind: &str) -> Self {
        Self(digest(("owner kind", kind)) as u32)
    }

    pub fn owner_name(name: &str) -> Self {
        Self(digest(("owner name", name)) as u32)
    }

    fn all_of(workload: &Workload) -> Vec<Self> {
        let labels = workload.meta.labels.iter();
        let labels = labels.map(|(key, value)| Self::label(key, value));
        let kind = workload.owner().map(|owner| Self::owner_kind(&owner.kind));
        let owners = workload.owners.iter();
        let names = owners.map(|owner| Self::owner_name(&owner.name));
        let mut terms: Vec<_> = labels
            .chain([Self::name(&workload.meta.name)])
            .chain(kind)
            .chain(names)
            .take(MAX_TERMS + 1)
            .collect();
        if terms.len() > MAX_TERMS {
            return vec![Self::ANY];
        }
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    fn in_lane(self, lane: LaneId) -> u64 {
        u64::from(self.0) << 32 | u64::from(lane.0)
    }
}

impl Index {
    /// How many workloads have a term, in all namespaces.
    pub fn count(&self, term: Term) -> usize {
        self.ranks_of(term).len()
    }

    /// Those workloads, in no useful order.
    pub fn entries(&self, term: Term) -> impl Iterator<Item = &Arc<Entry>> {
        let postings = self.terms.range(self.ranks_of(term));
        postings.map(|posting| &posting.entry)
    }

    /// The queued ones, as one run for each lane that has any.
    pub fn runs(&self, term: Term) -> impl Iterator<Item = Run<'_>> {
        let start = ranks_of_key(&self.terms, term.in_lane(NO_LANE)).end;
        runs_of_equal_keys(&self.terms, start..self.ranks_of(term).end)
    }

    /// The same for some lanes only, at a cost that those of other tenants cannot raise.
    pub fn runs_in<'a>(&'a self, term: Term, lanes: &HashSet<LaneId>) -> Vec<Run<'a>> {
        if self.count(term) <= lanes.len() {
            return self
                .runs(term)
                .filter(|run| lanes.contains(&run.lane))
                .collect();
        }
        let runs = lanes.iter().map(|lane| {
            let ranks = ranks_of_key(&self.terms, term.in_lane(*lane));
            Run::of_postings(&self.terms, *lane, ranks)
        });
        runs.filter(|run| !run.is_empty()).collect()
    }

    /// Those that have one of some terms and are in no line. They are ordered by namespace,
    /// LocalQueue and name, and come after those three if they are given.
    pub fn unqueued<'a>(
        &'a self,
        terms: &[Term],
        namespace: Option<&str>,
        after: Option<[&str; 3]>,
    ) -> impl Iterator<Item = &'a Arc<Entry>> + use<'a> {
        let with_term = |term: &Term| {
            let key = term.in_lane(NO_LANE);
            let rank = |is_before: &dyn Fn([&str; 3]) -> bool| {
                self.terms.partition_point(|posting| {
                    posting.key < key
                        || (posting.key == key && is_before(posting.entry.list_key().1))
                })
            };
            let start = rank(&|place| {
                namespace.is_some_and(|name| place[0] < name)
                    || after.is_some_and(|last| place <= last)
            });
            let end = rank(&|place| namespace.is_none_or(|name| place[0] <= name));
            self.terms.range(start..end).map(|posting| &posting.entry)
        };
        let runs = terms.iter().map(with_term).collect_vec().into_iter();
        runs.kmerge_by(|a, b| a.list_key() < b.list_key()).dedup()
    }

    /// A lane's workloads, as one run for each class.
    pub fn classes(&self, lane: LaneId) -> impl Iterator<Item = Run<'_>> {
        let tree = self.classes.get(&lane).into_iter();
        tree.flat_map(|tree| runs_of_equal_keys(tree, 0..tree.count()))
    }

    /// The workload after this one in its class.
    pub fn next_in_class(&self, entry: &Arc<Entry>) -> Option<&Arc<Entry>> {
        let (tree, posting) = (
            self.classes.get(&entry.lane()?.id)?,
            Posting::by_class(entry),
        );
        let next = tree.get(tree.find(&posting).0 + 1)?;
        (next.key == posting.key).then_some(&next.entry)
    }

    /// The part of one of those runs that has these [ranks](Run::ranks).
    pub fn part_of_class(&self, lane: LaneId, ranks: Range<usize>) -> Option<Run<'_>> {
        Some(Run::of_postings(self.classes.get(&lane)?, lane, ranks))
    }

    fn ranks_of(&self, term: Term) -> Range<usize> {
        let (first, last) = (term.in_lane(NO_LANE), term.in_lane(LaneId(u32::MAX)));
        let start = self.terms.partition_point(|posting| posting.key < first);
        start..self.terms.partition_point(|posting| posting.key <= last)
    }
}

impl Index {
    /// Several times faster than inserting each workload, since the lanes are in order already.
    pub(super) fn new(snapshot: &Snapshot) -> Self {
        let sorted = |mut postings: Vec<Posting>| {
            postings.sort_by_key(|posting| posting.key);
            Tree::from_sorted(postings)
        };
        let (mut terms, mut classes) = (Vec::new(), OrdMap::new());
        for namespace in snapshot.namespaces.values() {
            for lane in namespace.lanes.values() {
                let line = &snapshot.cluster_queue(&lane.cluster_queue).line;
                let mut by_class = Vec::with_capacity(line.lane_len(lane.id));
                for entry in line.lane(lane.id).iter().flat_map(Run::entries) {
                    terms.extend(Posting::by_term(entry));
                    by_class.push(Posting::by_class(entry));
                }
                if !by_class.is_empty() {
                    classes.insert(lane.id, sorted(by_class));
                }
            }
            terms.extend(namespace.unqueued.values().flat_map(Posting::by_term));
        }
        Self {
            terms: sorted(terms),
            classes,
        }
    }

    pub(super) fn insert(&mut self, entry: &Arc<Entry>) {
        for posting in Posting::by_term(entry) {
            self.terms.insert(posting);
        }
        if let Some(lane) = entry.lane() {
            let classes = self.classes.entry(lane.id).or_default();
            classes.insert(Posting::by_class(entry));
        }
    }

    pub(super) fn remove(&mut self, entry: &Arc<Entry>) {
        for posting in Posting::by_term(entry) {
            self.terms.remove(&posting);
        }
        if let Some(lane) = entry.lane()
            && let Some(classes) = self.classes.get_mut(&lane.id)
        {
            classes.remove(&Posting::by_class(entry));
            if classes.count() == 0 {
                self.classes.remove(&lane.id);
            }
        }
    }
}

fn ranks_of_key(tree: &Tree<Posting>, key: u64) -> Range<usize> {
    let start = tree.partition_point(|posting| posting.key < key);
    start..tree.partition_point(|posting| posting.key <= key)
}

/// The ranks must be of queued workloads.
fn runs_of_equal_keys(
    tree: &Tree<Posting>,
    mut ranks: Range<usize>,
) -> impl Iterator<Item = Run<'_>> {
    std::iter::from_fn(move || {
        if ranks.is_empty() {
            return None;
        }
        let first = tree.get(ranks.start)?;
        let end = tree.partition_point(|posting| posting.key <= first.key);
        let start = std::mem::replace(&mut ranks.start, end);
        Some(Run::of_postings(tree, first.entry.lane()?.id, start..end))
    })
}

impl Posting {
    fn by_term(entry: &Arc<Entry>) -> impl Iterator<Item = Self> {
        let lane = entry.lane().map_or(NO_LANE, |lane| lane.id);
        let terms = Term::all_of(&entry.workload).into_iter();
        terms.map(move |term| Self {
            key: term.in_lane(lane),
            entry: Arc::clone(entry),
        })
    }

    fn by_class(entry: &Arc<Entry>) -> Self {
        Self {
            key: digest(entry.class()),
            entry: Arc::clone(entry),
        }
    }
}

impl Ord for Posting {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_entry = || self.entry.list_key().cmp(&other.entry.list_key());
        self.key.cmp(&other.key).then_with(by_entry)
    }
}

impl PartialOrd for Posting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Posting {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Posting {}

impl Item for Posting {
    type Key = Self;

    fn key(&self) -> &Self {
        self
    }

    fn count(&self) -> usize {
        1
    }
}
