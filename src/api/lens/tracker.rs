//! What one watcher has been told, and so what it must be told next.
//!
//! One admission shifts every position behind it, so events cannot be queued. Instead a watcher's
//! objects are compared with the latest view: at once for items that were themselves written, and
//! for all the others in a *sweep*, a step at a time. Shifts between two sweeps become one event,
//! and a watcher costs one digest per object however slowly it reads.

use std::{num::NonZeroU32, sync::Arc};

use super::{
    collection::{Collection, Reader},
    filter::Filter,
};
use crate::{
    apiserver::watch::EventType,
    explain::Detail,
    model::{Key, digest},
    store::View,
};

/// Items looked at in one step. Their events are all that a watcher ever buffers.
const STEP: usize = 64;

pub struct Update<C: Collection> {
    pub event: EventType,
    pub item: Arc<C::Item>,
    pub status: C::Status,
}

pub struct Tracker<C: Collection> {
    filter: Filter<C>,
    reader: Reader,
    /// The view whose additions and removals the client has, or will have after `written`.
    view: Arc<View>,
    /// The view that the client listed. It stands in for `told` until the first sweep has ended.
    origin: Option<Arc<View>>,
    /// A digest of each object as the client has it. Absent values undo `origin`.
    told: foldhash::HashMap<C::Id, Option<NonZeroU32>>,
    /// The keys written since the view before, and that view.
    written: Option<(Vec<Key>, Arc<View>)>,
    sweep: Option<Sweep>,
    /// The version that the client has in full, if it has one.
    swept: Option<u64>,
}

struct Sweep {
    began_at: u64,
    after: Option<Key>,
}

impl<C: Collection> Tracker<C> {
    /// With `is_listed`, the client has the view's objects already.
    pub fn new(filter: Filter<C>, reader: Reader, view: Arc<View>, is_listed: bool) -> Self {
        Self {
            filter,
            reader,
            origin: is_listed.then(|| Arc::clone(&view)),
            told: Default::default(),
            written: None,
            sweep: None,
            swept: is_listed.then_some(view.version),
            view,
        }
    }

    pub fn view(&self) -> &Arc<View> {
        &self.view
    }

    /// Whether the client has exactly the objects of [`Self::view`].
    pub fn is_exact(&self) -> bool {
        self.swept == Some(self.view.version) && self.written.is_none()
    }

    /// Whether there are writes to tell, which should not wait for a turn.
    pub fn has_writes(&self) -> bool {
        self.written.is_some()
    }

    /// Whether a sweep is so short that it need not wait for a turn either.
    pub fn is_narrow(&self) -> bool {
        self.filter.only_key().is_some()
    }

    /// Moves on to a later view, unless the last one's writes are still to be told.
    pub fn follow(&mut self, view: Arc<View>) {
        if self.written.is_some() || view.version == self.view.version {
            return;
        }
        let mut keys = match self.filter.only_key() {
            Some(key) => vec![key],
            None => C::changed(&self.view, &view, self.filter.namespace.as_ref()),
        };
        keys.reverse(); // They are taken from the end.
        let before = std::mem::replace(&mut self.view, view);
        self.written = (!keys.is_empty()).then_some((keys, before));
    }

    /// Tells a step's worth of the items that were written.
    pub fn tell_writes(&mut self, updates: &mut Vec<Update<C>>) {
        let Some((mut keys, before)) = self.written.take() else {
            return;
        };
        let view = Arc::clone(&self.view);
        for key in keys
            .split_off(keys.len().saturating_sub(STEP))
            .into_iter()
            .rev()
        {
            let [old, new] = [&before, &view].map(|view| C::get(view, &key.namespace, &key.name));
            if let Some(old) = old.filter(|old| new.is_none_or(|new| C::id(new) != C::id(old))) {
                self.tell(old, None, &before, updates);
            }
            if let Some(new) = new {
                self.tell(new, self.shown(&view, new), &before, updates);
            }
        }
        self.written = (!keys.is_empty()).then_some((keys, before));
    }

    /// Takes one step of the sweep, starting one if need be.
    pub fn sweep(&mut self, updates: &mut Vec<Update<C>>) {
        let view = Arc::clone(&self.view);
        let sweep = self.sweep.take().unwrap_or(Sweep {
            began_at: view.version,
            after: None,
        });
        let items: Vec<_> = match self.filter.only_key() {
            Some(key) => C::get(&view, &key.namespace, &key.name)
                .into_iter()
                .collect(),
            None => {
                let namespace = self.filter.namespace.as_ref();
                C::by_key(&view, namespace, sweep.after.as_ref())
                    .take(STEP)
                    .collect()
            }
        };
        for item in &items {
            self.tell(item, self.shown(&view, item), &view, updates);
        }
        if let Some(last) = items.get(STEP - 1) {
            self.sweep = Some(Sweep {
                after: Some(C::meta(last).key()),
                ..sweep
            });
            return;
        }
        self.swept = Some(sweep.began_at);
        if self.origin.take().is_some() {
            self.told.retain(|_, digest| digest.is_some());
        }
    }

    /// An item's status, if the client should have its object.
    fn shown(&self, view: &View, item: &Arc<C::Item>) -> Option<C::Status> {
        self.filter.matcher(view)(item)
            .then(|| C::status(view, item, Detail::Brief, self.reader))?
    }

    /// Records that the client now has `status` for an item, and tells it if that is news.
    /// A deletion carries the status that the item had `before`.
    fn tell(
        &mut self,
        item: &Arc<C::Item>,
        status: Option<C::Status>,
        before: &View,
        updates: &mut Vec<Update<C>>,
    ) {
        let id = C::id(item);
        let had = self
            .told
            .get(&id)
            .copied()
            .unwrap_or_else(|| self.listed(item));
        let has = status.as_ref().map(|status| fingerprint::<C>(item, status));
        if has.is_some()
            || (self.origin.is_some() && (had.is_some() || self.told.contains_key(&id)))
        {
            self.told.insert(id, has);
        } else {
            self.told.remove(&id);
        }
        let event = match (had, has) {
            _ if had == has => return,
            (None, _) => EventType::Added,
            (_, None) => EventType::Deleted,
            _ => EventType::Modified,
        };
        let last = || {
            let meta = C::meta(item);
            let then = C::get(before, &meta.namespace, &meta.name)?;
            C::status(before, then, Detail::Brief, self.reader)
        };
        updates.push(Update {
            event,
            item: Arc::clone(item),
            status: status.or_else(last).unwrap_or_default(),
        });
    }

    /// The digest of an item's object as the client listed it.
    fn listed(&self, item: &Arc<C::Item>) -> Option<NonZeroU32> {
        let (origin, meta) = (self.origin.as_ref()?, C::meta(item));
        let then =
            C::get(origin, &meta.namespace, &meta.name).filter(|it| C::id(it) == C::id(item))?;
        Some(fingerprint::<C>(then, &self.shown(origin, then)?))
    }
}

fn fingerprint<C: Collection>(item: &C::Item, status: &C::Status) -> NonZeroU32 {
    NonZeroU32::MIN | digest((&C::meta(item).labels, status)) as u32
}
