//! What get, list and watch need to know of a resource.

use std::{hash::Hash, ops::Bound, sync::Arc};

use imbl::{OrdMap, ordmap::DiffItem};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Object, filter::Filter};
use crate::{
    apiserver::{FieldRequirement, Status, catalog::Scope, table::Column},
    explain::Detail,
    model::{Key, Meta, Name, Owner},
    queue::NamespaceState,
    store::{Journal, View},
};

pub type Items<'a, C> = Box<dyn Iterator<Item = &'a Arc<<C as Collection>::Item>> + 'a>;

/// What the caller may learn beyond the request's own scope.
#[derive(Clone, Copy)]
pub struct Reader {
    pub sees_all_names: bool,
}

impl Reader {
    pub fn widen(self, detail: Detail) -> Detail {
        match detail {
            Detail::Full if self.sees_all_names => Detail::FullWithNames,
            _ => detail,
        }
    }
}

pub trait Collection: Sized + Send + Sync + 'static {
    const KIND: &str;
    const PLURAL: &str;
    const SCOPE: Scope;
    const COLUMNS: &[Column];
    /// Selectable fields, besides the name and namespace.
    const FIELDS: &[&str];
    /// Whether its items are Workloads, which the snapshot indexes by label and owner.
    const IS_INDEXED: bool = false;

    /// What an object is made from. An item may have no object, as a running workload has none.
    type Item: Send + Sync;
    type Status: Serialize + JsonSchema + Hash + Default + Send;
    /// Tells items apart for as long as they exist. A watcher holds one for each.
    type Id: Hash + Eq + Send;
    type Cursor: Cursor<Self>;

    fn journal(view: &View) -> &Journal<Self::Item>;

    /// Refuses a term whose value its field can never have.
    fn check(_term: &FieldRequirement) -> Result<(), Status> {
        Ok(())
    }

    fn meta(item: &Self::Item) -> &Meta;

    /// The job that an item stands for, by which a search also finds it.
    fn owner(_item: &Self::Item) -> Option<&Owner> {
        None
    }

    fn id(item: &Self::Item) -> Self::Id;

    fn get<'a>(view: &'a View, namespace: &str, name: &str) -> Option<&'a Arc<Self::Item>>;

    /// Items in key order, from just after a key.
    fn by_key<'a>(view: &'a View, namespace: Option<&Name>, after: Option<&Key>)
    -> Items<'a, Self>;

    /// The keys of at least all the items that were added or removed.
    fn changed(old: &View, new: &View, namespace: Option<&Name>) -> Vec<Key>;

    /// The items that a filter may match, in list order, without the first `from` of those that are
    /// [`certain`](Self::certain).
    fn candidates<'a>(view: &'a View, filter: &'a Filter<Self>, from: usize) -> Items<'a, Self> {
        Box::new(filter.by_key(view, None).skip(from))
    }

    /// How many of the first candidates are sure to match, and so need not be looked at.
    fn certain(_view: &View, _filter: &Filter<Self>) -> usize {
        0
    }

    /// Tells whether an item has an object, and one that passes the filter's [`Self::FIELDS`].
    fn matcher<'a>(
        view: &'a View,
        filter: &'a Filter<Self>,
    ) -> impl FnMut(&Arc<Self::Item>) -> bool;

    /// Whether an item passes what [`Self::matcher`] asks of the item alone, not of other objects.
    fn could_match(view: &View, filter: &Filter<Self>, item: &Arc<Self::Item>) -> bool {
        Self::matcher(view, filter)(item)
    }

    fn status(
        view: &View,
        item: &Arc<Self::Item>,
        detail: Detail,
        reader: Reader,
    ) -> Option<Self::Status>;

    /// One for each of [`Self::COLUMNS`].
    fn cells(object: &Object<Self::Status>, now: Timestamp) -> Vec<Value>;
}

/// A place in a list's order, which any replica can find.
pub trait Cursor<C: Collection>: Serialize + DeserializeOwned {
    /// For a page that began at `start` and ends with `last`.
    fn new(view: &View, filter: &Filter<C>, start: Option<&Self>, last: &C::Item) -> Self;

    /// The [candidates](Collection::candidates) that come after it.
    fn candidates<'a>(&'a self, view: &'a View, filter: &'a Filter<C>) -> Items<'a, C>;
}

impl<C: Collection> Cursor<C> for Key {
    fn new(_: &View, _: &Filter<C>, _: Option<&Self>, last: &C::Item) -> Self {
        C::meta(last).key()
    }

    fn candidates<'a>(&'a self, view: &'a View, filter: &'a Filter<C>) -> Items<'a, C> {
        filter.by_key(view, Some(self))
    }
}

/// One of a namespace's maps by name.
pub type InNamespace<T> = fn(&NamespaceState) -> &OrdMap<Name, Arc<T>>;

/// [`Collection::by_key`] for a namespaced resource.
pub fn namespaced_by_key<'a, T>(
    view: &'a View,
    items: InNamespace<T>,
    namespace: Option<&Name>,
    after: Option<&Key>,
) -> Box<dyn Iterator<Item = &'a Arc<T>> + 'a> {
    let first = namespace
        .or(after.map(|key| &key.namespace))
        .cloned()
        .unwrap_or_default();
    let last = namespace.cloned().map_or(Bound::Unbounded, Bound::Included);
    let after = after.cloned();
    let namespaces = view
        .queues
        .namespaces
        .range::<_, Name>((Bound::Included(first), last));
    Box::new(namespaces.flat_map(move |(name, state)| {
        let after = after.as_ref().filter(|key| key.namespace == *name);
        let start = after.map_or(Bound::Unbounded, |key| Bound::Excluded(key.name.clone()));
        items(state)
            .range::<_, Name>((start, Bound::Unbounded))
            .map(|(_, item)| item)
    }))
}

/// [`Collection::changed`] for a namespaced resource.
pub fn namespaced_changes<T: PartialEq>(
    old: &View,
    new: &View,
    items: InNamespace<T>,
    namespace: Option<&Name>,
) -> Vec<Key> {
    let namespaces = match namespace {
        Some(namespace) => vec![namespace],
        None => differing(&old.queues.namespaces, &new.queues.namespaces).collect(),
    };
    let in_namespace = |namespace: &Name| {
        let [old, new] = [old, new].map(|view| items(view.queues.namespace(namespace)));
        let keys = differing(old, new).map(|name| Key {
            namespace: namespace.clone(),
            name: name.clone(),
        });
        keys.collect::<Vec<_>>()
    };
    namespaces.into_iter().flat_map(in_namespace).collect()
}

/// It costs by the size of the difference, since the maps share the rest.
pub fn differing<'a, V: PartialEq>(
    old: &'a OrdMap<Name, V>,
    new: &'a OrdMap<Name, V>,
) -> impl Iterator<Item = &'a Name> {
    old.diff(new).map(|difference| match difference {
        DiffItem::Add(name, _)
        | DiffItem::Remove(name, _)
        | DiffItem::Update { new: (name, _), .. } => name,
    })
}
