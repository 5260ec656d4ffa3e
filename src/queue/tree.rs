//! A copy-on-write B+ tree with rank, select and prefix sums, each in O(log n).

use std::{ops::Range, slice, sync::Arc};

use parking_lot::Mutex;

use super::Weigh;
use crate::model::Amounts;

const MAX_WIDTH: usize = 32;
const MIN_WIDTH: usize = MAX_WIDTH / 4;

pub trait Item: Clone {
    type Key: Ord + Clone;

    fn key(&self) -> &Self::Key;

    /// How many ranks it takes up. Never zero.
    fn count(&self) -> usize;
}

/// Items in key order. Cloning is O(1), and a later edit copies only its own path.
#[derive(Clone)]
pub struct Tree<T: Item>(Arc<Node<T>>);

#[derive(Clone)]
struct Node<T: Item> {
    content: Content<T>,
    count: usize,
    requests: Sum,
}

/// What is below a node, with the [`Weigh::revision`] that it was summed for. It is summed on
/// first use, so that a run of edits pays for it once or never.
#[derive(Default)]
struct Sum(Mutex<Option<(u64, Amounts)>>);

/// A node is copied only to be edited, and the writer must not wait for a reader's lock.
impl Clone for Sum {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone)]
enum Content<T: Item> {
    Leaf(Vec<T>),
    Branch(Vec<Child<T>>),
}

#[derive(Clone)]
struct Child<T: Item> {
    first: T::Key,
    /// The ranks that earlier siblings take up.
    before: usize,
    node: Arc<Node<T>>,
}

impl<T: Item> Default for Tree<T> {
    fn default() -> Self {
        Self(Arc::new(Node::new(Content::Leaf(Vec::new()))))
    }
}

impl<T: Item> Tree<T> {
    /// The items must be in order, with no key twice.
    pub fn from_sorted(items: Vec<T>) -> Self {
        fn nodes<T: Item, E>(all: Vec<E>, content: fn(Vec<E>) -> Content<T>) -> Vec<Arc<Node<T>>> {
            let count = all.len().div_ceil(MAX_WIDTH);
            let mut all = all.into_iter();
            let node = |left: usize| {
                let width = all.len().div_ceil(left);
                Arc::new(Node::new(content(all.by_ref().take(width).collect())))
            };
            (1..=count).rev().map(node).collect()
        }
        let mut level = nodes(items, Content::Leaf);
        while level.len() > 1 {
            let children = level.into_iter().filter_map(Child::new).collect();
            level = nodes(children, Content::Branch);
        }
        level.pop().map(Self).unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        self.0.count
    }

    /// Adds the requests of every item to `total`.
    pub fn add_requests(&self, weigh: &impl Weigh<T>, total: &mut Amounts) {
        self.0.add_requests(weigh, total);
    }

    pub fn insert(&mut self, item: T) {
        self.edit(&item.key().clone(), |_| Some(item));
    }

    pub fn remove(&mut self, key: &T::Key) {
        self.edit(key, |_| None);
    }

    /// Takes out the item with this key, if any, and puts what `change` returns in its place.
    pub fn edit(&mut self, key: &T::Key, change: impl FnOnce(Option<T>) -> Option<T>) {
        let root = Arc::make_mut(&mut self.0);
        root.edit(key, change);
        if root.width() > MAX_WIDTH {
            let right = Arc::new(root.split());
            let children = [Arc::clone(&self.0), right]
                .into_iter()
                .filter_map(Child::new);
            self.0 = Arc::new(Node::new(Content::Branch(children.collect())));
        } else if let Content::Branch(children) = &root.content
            && let [only] = children.as_slice()
        {
            self.0 = Arc::clone(&only.node);
        }
    }

    /// The ranks before `key`, and its item if it has one.
    pub fn find(&self, key: &T::Key) -> (usize, Option<&T>) {
        let mut node = &*self.0;
        let mut rank = 0;
        loop {
            match &node.content {
                Content::Branch(children) => {
                    let child = &children[child_for(children, key)];
                    rank += child.before;
                    node = &child.node;
                }
                Content::Leaf(items) => {
                    // A leaf is seldom in the cache. A scan's misses overlap, and a search's do not.
                    let at = items.iter().take_while(|item| item.key() < key).count();
                    rank += items[..at].iter().map(T::count).sum::<usize>();
                    return (rank, items.get(at).filter(|item| item.key() == key));
                }
            }
        }
    }

    /// The ranks that the keys take up which are `is_before`. As in [`slice::partition_point`],
    /// those must all come first.
    pub fn partition_point(&self, is_before: impl Fn(&T::Key) -> bool) -> usize {
        let mut node = &*self.0;
        let mut rank = 0;
        loop {
            match &node.content {
                Content::Branch(children) => {
                    let at = children.partition_point(|child| is_before(&child.first));
                    let child = &children[at.saturating_sub(1)];
                    rank += child.before;
                    node = &child.node;
                }
                Content::Leaf(items) => {
                    let at = items.partition_point(|item| is_before(item.key()));
                    return rank + items[..at].iter().map(T::count).sum::<usize>();
                }
            }
        }
    }

    /// The item at a rank, in a tree whose items each take up one.
    pub fn get(&self, mut rank: usize) -> Option<&T> {
        let mut node = &*self.0;
        loop {
            match &node.content {
                Content::Branch(children) => {
                    let child = &children[child_at(children, rank)];
                    rank -= child.before;
                    node = &child.node;
                }
                Content::Leaf(items) => return items.get(rank),
            }
        }
    }

    /// The items at some ranks, in such a tree.
    pub fn range(&self, ranks: Range<usize>) -> impl Iterator<Item = &T> {
        self.seek(ranks.start).0.take(ranks.len())
    }

    /// Adds the requests of everything before `key` to `total`.
    pub fn add_requests_before(&self, key: &T::Key, weigh: &impl Weigh<T>, total: &mut Amounts) {
        let mut node = &*self.0;
        loop {
            match &node.content {
                Content::Branch(children) => {
                    let at = child_for(children, key);
                    children[..at]
                        .iter()
                        .for_each(|child| child.node.add_requests(weigh, total));
                    node = &children[at].node;
                }
                Content::Leaf(items) => {
                    let before = items.iter().take_while(|item| item.key() < key);
                    return before.for_each(|item| weigh.add(item, total));
                }
            }
        }
    }

    pub fn iter(&self) -> Iter<'_, T> {
        self.seek(0).0
    }

    /// Iterates from the item that takes up `rank`, and tells how far into that item the rank is.
    pub fn seek(&self, mut rank: usize) -> (Iter<'_, T>, usize) {
        let mut branches = Vec::new();
        let mut node = &*self.0;
        loop {
            match &node.content {
                Content::Branch(children) => {
                    let at = child_at(children, rank);
                    branches.push(children[at + 1..].iter());
                    rank -= children[at].before;
                    node = &children[at].node;
                }
                Content::Leaf(items) => {
                    let mut leaf = items.iter();
                    while let Some(item) = leaf.as_slice().first()
                        && item.count() <= rank
                    {
                        rank -= item.count();
                        leaf.next();
                    }
                    return (Iter { branches, leaf }, rank);
                }
            }
        }
    }
}

/// The child that holds `key`, or would.
fn child_for<T: Item>(children: &[Child<T>], key: &T::Key) -> usize {
    children
        .partition_point(|child| child.first <= *key)
        .saturating_sub(1)
}

/// The child that takes up `rank`, or else the last.
fn child_at<T: Item>(children: &[Child<T>], rank: usize) -> usize {
    children.partition_point(|child| child.before <= rank) - 1
}

impl<T: Item> Child<T> {
    /// An empty node makes no child.
    fn new(node: Arc<Node<T>>) -> Option<Self> {
        let first = match &node.content {
            Content::Leaf(items) => items.first()?.key().clone(),
            Content::Branch(children) => children.first()?.first.clone(),
        };
        Some(Self {
            first,
            before: 0,
            node,
        })
    }
}

impl<T: Item> Node<T> {
    fn new(content: Content<T>) -> Self {
        let mut node = Self {
            content,
            count: 0,
            requests: Sum::default(),
        };
        node.recount();
        node
    }

    fn width(&self) -> usize {
        match &self.content {
            Content::Leaf(items) => items.len(),
            Content::Branch(children) => children.len(),
        }
    }

    fn add_requests(&self, weigh: &impl Weigh<T>, total: &mut Amounts) {
        let mut kept = self.requests.0.lock();
        if let Some((revision, sum)) = &*kept
            && *revision == weigh.revision()
        {
            return total.add(sum);
        }
        let mut sum = Amounts::default();
        match &self.content {
            Content::Leaf(items) => items.iter().for_each(|item| weigh.add(item, &mut sum)),
            Content::Branch(children) => {
                for child in children {
                    child.node.add_requests(weigh, &mut sum);
                }
            }
        }
        total.add(&sum);
        *kept = Some((weigh.revision(), sum));
    }

    fn recount(&mut self) {
        self.requests = Sum::default();
        self.count = match &mut self.content {
            Content::Leaf(items) => items.iter().map(T::count).sum(),
            Content::Branch(children) => children.iter_mut().fold(0, |before, child| {
                child.before = before;
                before + child.node.count
            }),
        };
    }

    /// May leave this node too wide or too narrow, for its parent to mend.
    fn edit(&mut self, key: &T::Key, change: impl FnOnce(Option<T>) -> Option<T>) {
        match &mut self.content {
            Content::Leaf(items) => {
                let (at, present) = match items.binary_search_by(|item| item.key().cmp(key)) {
                    Ok(at) => (at, Some(items.remove(at))),
                    Err(at) => (at, None),
                };
                if let Some(item) = change(present) {
                    // Leaves are most of the tree's memory, so they keep no spare room.
                    items.reserve_exact(1);
                    items.insert(at, item);
                }
            }
            Content::Branch(children) => {
                let mut at = child_for(children, key);
                let mut node = children.remove(at).node;
                Arc::make_mut(&mut node).edit(key, change);
                if node.width() < MIN_WIDTH && !children.is_empty() {
                    if at > 0 {
                        at -= 1;
                        node = Self::join(children.remove(at).node, node);
                    } else {
                        node = Self::join(node, children.remove(at).node);
                    }
                }
                let right = (node.width() > MAX_WIDTH).then(|| Arc::make_mut(&mut node).split());
                let nodes = [Some(node), right.map(Arc::new)].into_iter().flatten();
                children.splice(at..at, nodes.filter_map(Child::new));
            }
        }
        self.recount();
    }

    /// Moves the second half into a new node.
    fn split(&mut self) -> Self {
        fn second_half<E>(all: &mut Vec<E>) -> Vec<E> {
            let half = all.split_off(all.len() / 2);
            all.shrink_to_fit();
            half
        }
        let right = match &mut self.content {
            Content::Leaf(items) => Content::Leaf(second_half(items)),
            Content::Branch(children) => Content::Branch(second_half(children)),
        };
        self.recount();
        Self::new(right)
    }

    fn join(left: Arc<Self>, right: Arc<Self>) -> Arc<Self> {
        Arc::new(Self::new(match (&left.content, &right.content) {
            (Content::Leaf(a), Content::Leaf(b)) => Content::Leaf([&a[..], b].concat()),
            (Content::Branch(a), Content::Branch(b)) => Content::Branch([&a[..], b].concat()),
            _ => unreachable!("siblings have the same height"),
        }))
    }
}

pub struct Iter<'a, T: Item> {
    /// For each level above the leaf, the children still to visit.
    branches: Vec<slice::Iter<'a, Child<T>>>,
    leaf: slice::Iter<'a, T>,
}

impl<'a, T: Item> Iterator for Iter<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        loop {
            if let Some(item) = self.leaf.next() {
                return Some(item);
            }
            match self
                .branches
                .last_mut()?
                .next()
                .map(|child| &child.node.content)
            {
                Some(Content::Leaf(items)) => self.leaf = items.iter(),
                Some(Content::Branch(children)) => self.branches.push(children.iter()),
                None => drop(self.branches.pop()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[derive(Clone)]
    struct Number(u32);

    impl Item for Number {
        type Key = u32;

        fn key(&self) -> &u32 {
            &self.0
        }

        fn count(&self) -> usize {
            1 + self.0 as usize % 3
        }
    }

    /// Weighs each number as this multiple of itself.
    struct Times(u32);

    impl Weigh<Number> for Times {
        fn revision(&self) -> u64 {
            self.0.into()
        }

        fn add(&self, item: &Number, total: &mut Amounts) {
            total.combine(&"gpu".into(), (self.0 * item.0).into(), |a, b| a + b);
        }
    }

    fn check(tree: &Tree<Number>, keys: &BTreeSet<u32>) {
        assert!(tree.iter().map(|item| &item.0).eq(keys));
        let (mut rank, mut sum) = (0, 0);
        for (index, &key) in keys.iter().enumerate() {
            let last_rank = rank + key as usize % 3;
            if index % 17 == 0 {
                assert_eq!(tree.find(&key).0, rank);
                let (mut from, within) = tree.seek(last_rank);
                assert_eq!((from.next().unwrap().0, within), (key, last_rank - rank));
                assert_eq!(tree.partition_point(|other| *other <= key), last_rank + 1);
                let factor = 1 + index as u32 / 1000 % 2;
                let mut before = Amounts::default();
                tree.add_requests_before(&key, &Times(factor), &mut before);
                assert_eq!(before.get("gpu").unwrap_or(0), sum * i64::from(factor));
            }
            rank = last_rank + 1;
            sum += i64::from(key);
        }
        assert_eq!(tree.count(), rank);
        assert!(tree.seek(rank).0.next().is_none());
    }

    #[test]
    fn agrees_with_a_sorted_set_and_leaves_clones_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut tree, mut keys) = (Tree::default(), BTreeSet::new());
        let mut clones = Vec::new();
        // Grows to three levels, then shrinks to nothing.
        for step in 0..16_000 {
            let key = random.u32(..20_000);
            if step < 8000 && random.u8(..5) > 0 {
                tree.insert(Number(key));
                keys.insert(key);
            } else if let Some(key) = keys.range(key..).next().or(keys.first()).copied() {
                tree.remove(&key);
                keys.remove(&key);
            }
            if step % 500 == 0 {
                check(&tree, &keys);
                clones.push((tree.clone(), keys.clone()));
                // Half of the edits go to a tree that was built in one piece.
                if step % 1000 == 0 {
                    tree = Tree::from_sorted(keys.iter().copied().map(Number).collect());
                    check(&tree, &keys);
                }
            }
        }
        assert_eq!(tree.count(), 0);
        clones.iter().for_each(|(tree, keys)| check(tree, keys));
    }
}
