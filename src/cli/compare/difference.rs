//! Telling how their answer for one queue differs from ours, leaving out what was changing.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::answer::{PendingRows, Queue};
use crate::{api::visibility::PendingWorkload, model::Key};

/// What differs. It names no position, so it is recognized again after the queue has moved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Discrepancy {
    Existence,
    OnlyOurs(Key),
    OnlyTheirs(Key),
    Repeated(Key),
    /// They put the first ahead of the second, and we do not.
    Order(Key, Key),
    Field(Key, &'static str),
}

impl Discrepancy {
    pub fn is_of_order(&self) -> bool {
        matches!(self, Self::Order(..))
    }
}

/// Their answer, between two of ours.
pub struct Sample<'a, F> {
    queue: &'a Queue,
    before: Rows<'a>,
    after: Rows<'a>,
    theirs: Rows<'a>,
    /// Their answer for a LocalQueue's ClusterQueue, if that stood still.
    parent: Rows<'a>,
    /// Whether a workload was left untouched between our answers.
    is_steady: F,
    /// Whether their order among workloads of one priority and second is arbitrary.
    pub has_open_ties: bool,
}

/// An answer, indexed by workload.
struct Rows<'a> {
    exists: bool,
    list: &'a [PendingWorkload],
    ranks: HashMap<Key, usize>,
}

impl<'a> Rows<'a> {
    fn new(answer: Option<&'a [PendingWorkload]>) -> Self {
        let list = answer.unwrap_or_default();
        Self {
            exists: answer.is_some(),
            ranks: list.iter().map(key).zip(0..).collect(),
            list,
        }
    }

    fn rank(&self, key: &Key) -> Option<usize> {
        self.ranks.get(key).copied()
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        self.list.iter().map(key)
    }
}

impl<'a, F: Fn(&Key) -> bool> Sample<'a, F> {
    pub fn new(
        queue: &'a Queue,
        [before, after]: &'a [PendingRows; 2],
        theirs: &'a PendingRows,
        parent: Option<&'a [PendingWorkload]>,
        is_steady: F,
    ) -> Self {
        Self {
            queue,
            before: Rows::new(before.as_deref()),
            after: Rows::new(after.as_deref()),
            theirs: Rows::new(theirs.as_deref()),
            parent: Rows::new(parent),
            is_steady,
            has_open_ties: false,
        }
    }

    /// The workloads of ours that were compared.
    pub fn judged(&self) -> impl Iterator<Item = Key> {
        self.before.keys().filter(|key| self.is_judged(key))
    }

    /// The workloads of ours that were not.
    pub fn changing(&self) -> impl Iterator<Item = Key> {
        let all = self.before.keys().chain(self.after.keys());
        all.filter(|key| !self.is_judged(key))
    }

    /// Each difference, with a sentence. The `known` ones are looked for even where arrivals have
    /// come between a pair of workloads.
    pub fn differences<'k>(
        &self,
        known: impl Iterator<Item = &'k Discrepancy>,
    ) -> BTreeMap<Discrepancy, String> {
        if self.before.exists != self.after.exists {
            return BTreeMap::new();
        }
        if self.before.exists != self.theirs.exists {
            let sentence = if self.theirs.exists {
                "they serve this queue, and we answer 404"
            } else {
                "we serve this queue, and they answer 404"
            };
            return [(Discrepancy::Existence, sentence.into())].into();
        }
        let shared = self
            .theirs
            .keys()
            .filter(|key| self.is_judged(key) && self.before.rank(key).is_some());
        let known_pairs = known.filter_map(|difference| match difference {
            Discrepancy::Order(first, second) => Some((first.clone(), second.clone())),
            _ => None,
        });
        let pairs = shared.tuple_windows().chain(known_pairs);
        self.membership()
            .chain(pairs.filter_map(|(first, second)| self.inversion(first, second)))
            .chain(self.fields())
            .chain(self.positions())
            .collect()
    }

    fn is_judged(&self, key: &Key) -> bool {
        (self.is_steady)(key) && self.before.rank(key).is_some() == self.after.rank(key).is_some()
    }

    fn membership(&self) -> impl Iterator<Item = (Discrepancy, String)> {
        let only_ours = self.before.keys().enumerate().filter_map(|(rank, key)| {
            let sentence = (self.is_judged(&key) && self.theirs.rank(&key).is_none())
                .then(|| format!("{key}: we list it at position {rank}, and they do not"))?;
            Some((Discrepancy::OnlyOurs(key), sentence))
        });
        let theirs = self.theirs.keys().enumerate().filter_map(|(rank, key)| {
            if self.theirs.rank(&key) != Some(rank) {
                let sentence = format!("{key}: they list it more than once");
                return Some((Discrepancy::Repeated(key), sentence));
            }
            let sentence = (self.is_judged(&key) && self.before.rank(&key).is_none())
                .then(|| format!("{key}: they list it at position {rank}, and we do not"))?;
            Some((Discrepancy::OnlyTheirs(key), sentence))
        });
        only_ours.chain(theirs)
    }

    /// Fair sharing reorders workloads without touching them, so both of our answers must disagree.
    fn inversion(&self, first: Key, second: Key) -> Option<(Discrepancy, String)> {
        let ranks = |rows: &Rows<'_>| rows.rank(&first).zip(rows.rank(&second));
        let (theirs, before, after) = (
            ranks(&self.theirs)?,
            ranks(&self.before)?,
            ranks(&self.after)?,
        );
        let is_inverted = theirs.0 < theirs.1 && before.0 > before.1 && after.0 > after.1;
        let place = |row: &PendingWorkload| (row.priority, row.metadata.creation_timestamp);
        let is_open_tie = self.has_open_ties
            && place(&self.theirs.list[theirs.0]) == place(&self.theirs.list[theirs.1]);
        if !is_inverted || is_open_tie || !self.is_judged(&first) || !self.is_judged(&second) {
            return None;
        }
        let sentence = format!(
            "{first} and {second}: they put them at positions {} and {}, and we at {} and {}",
            theirs.0, theirs.1, after.0, after.1
        );
        Some((Discrepancy::Order(first, second), sentence))
    }

    fn fields(&self) -> impl Iterator<Item = (Discrepancy, String)> {
        let pairs = self.theirs.list.iter().filter_map(|theirs| {
            let ours = &self.before.list[self.before.rank(&key(theirs))?];
            self.is_judged(&key(theirs)).then_some((theirs, ours))
        });
        pairs.flat_map(|(theirs, ours)| {
            let values = fields(theirs).into_iter().zip(fields(ours));
            values
                .filter(|(theirs, ours)| theirs != ours)
                .map(|((field, said), (_, expected))| wrong(theirs, field, said, expected))
        })
    }

    /// Positions shift with every arrival, so they are checked against the rows that they came with.
    fn positions(&self) -> impl Iterator<Item = (Discrepancy, String)> {
        let mut next_in_local_queue = HashMap::<_, usize>::default();
        let rows = self.theirs.list.iter().enumerate();
        rows.flat_map(move |(rank, row)| {
            let local_queue = (&row.metadata.namespace, &row.local_queue_name);
            let next = next_in_local_queue.entry(local_queue).or_default();
            let in_local_queue = std::mem::replace(next, *next + 1);
            let in_cluster_queue = match self.queue {
                Queue::Cluster(_) => Some(rank),
                Queue::Local(_) => self.parent.rank(&key(row)),
            };
            let checks = [
                (
                    "positionInClusterQueue",
                    row.position_in_cluster_queue,
                    in_cluster_queue,
                ),
                (
                    "positionInLocalQueue",
                    row.position_in_local_queue,
                    Some(in_local_queue),
                ),
            ];
            checks.into_iter().filter_map(|(field, said, expected)| {
                let expected = expected.filter(|expected| *expected != said)?;
                Some(wrong(row, field, said.into(), expected.into()))
            })
        })
    }
}

fn key(row: &PendingWorkload) -> Key {
    Key {
        namespace: row.metadata.namespace.clone(),
        name: row.metadata.name.clone(),
    }
}

fn fields(row: &PendingWorkload) -> [(&'static str, Value); 4] {
    [
        ("priority", json!(row.priority)),
        ("localQueueName", json!(row.local_queue_name)),
        ("creationTimestamp", json!(row.metadata.creation_timestamp)),
        ("ownerReferences", json!(row.metadata.owner_references)),
    ]
}

fn wrong(
    row: &PendingWorkload,
    field: &'static str,
    said: Value,
    expected: Value,
) -> (Discrepancy, String) {
    let key = key(row);
    let sentence = format!("{key}: they give {field} {said}, and we expect {expected}");
    (Discrepancy::Field(key, field), sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One LocalQueue's workloads, each named by a letter.
    fn answer(names: &str) -> PendingRows {
        let row = |(rank, name): (usize, char)| {
            let row = json!({
                "metadata": {"namespace": "a", "name": name},
                "priority": 0,
                "localQueueName": "main",
                "positionInClusterQueue": rank,
                "positionInLocalQueue": rank,
            });
            serde_json::from_value(row).unwrap()
        };
        Some(names.chars().enumerate().map(row).collect())
    }

    /// The workload `x` is never steady.
    fn differences(
        ours: [PendingRows; 2],
        theirs: PendingRows,
        known: &[Discrepancy],
    ) -> Vec<String> {
        let queue = Queue::Cluster("gpus".into());
        let sample = Sample::new(&queue, &ours, &theirs, None, |key| key.name != "x");
        sample.differences(known.iter()).into_values().collect()
    }

    fn check(before: &str, theirs: &str, after: &str) -> Vec<String> {
        differences([answer(before), answer(after)], answer(theirs), &[])
    }

    #[test]
    fn changes_in_flight_are_no_difference() {
        for (before, theirs, after) in [
            ("abc", "abc", "abc"),
            ("abc", "bc", "bcd"),
            ("abc", "abcd", "bcd"),
            ("axb", "xab", "axb"),
            ("axb", "ab", "axb"),
            ("abcd", "cdab", "cdab"),
        ] {
            assert_eq!(check(before, theirs, after), [""; 0], "{theirs}");
        }
    }

    #[test]
    fn churn_hides_no_difference() {
        assert_eq!(
            check("pabcd", "bxaeq", "abcdq"),
            [
                "a/c: we list it at position 3, and they do not",
                "a/d: we list it at position 4, and they do not",
                "a/e: they list it at position 3, and we do not",
                "a/b and a/a: they put them at positions 0 and 2, and we at 1 and 0",
            ]
        );
        assert_eq!(
            check("ab", "aab", "ab"),
            ["a/a: they list it more than once"]
        );
    }

    #[test]
    fn a_known_pair_is_found_again_with_others_between() {
        let key = |name: &str| Key {
            namespace: "a".into(),
            name: name.into(),
        };
        let known = [Discrepancy::Order(key("c"), key("a"))];
        let found = differences([answer("abc"), answer("abc")], answer("cba"), &known);
        let sentence = "a/c and a/a: they put them at positions 0 and 2, and we at 2 and 0";
        assert!(found.iter().any(|text| text == sentence), "{found:?}");
    }

    #[test]
    fn fields_and_positions_are_compared() {
        let mut theirs = answer("ab").unwrap();
        theirs[0].priority = 7;
        theirs[1].position_in_local_queue = 0;
        assert_eq!(
            differences([answer("ab"), answer("ab")], Some(theirs), &[]),
            [
                "a/a: they give priority 7, and we expect 0",
                "a/b: they give positionInLocalQueue 0, and we expect 1",
            ]
        );
    }

    #[test]
    fn a_local_queue_takes_its_positions_from_its_cluster_queue() {
        let (queue, ours) = (Queue::Local(Key::default()), [answer("b"), answer("b")]);
        let (theirs, parent) = (answer("b"), answer("ab"));
        let sample = Sample::new(&queue, &ours, &theirs, parent.as_deref(), |_| true);
        let found = sample.differences([].iter()).into_values().collect_vec();
        assert_eq!(
            found,
            ["a/b: they give positionInClusterQueue 0, and we expect 1"]
        );
    }

    #[test]
    fn a_missing_queue_differs_unless_it_has_just_come_or_gone() {
        assert_eq!(
            differences([answer(""), answer("")], None, &[]),
            ["we serve this queue, and they answer 404"]
        );
        assert_eq!(differences([None, answer("a")], None, &[]), [""; 0]);
    }
}
