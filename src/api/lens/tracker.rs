//! What one watcher has been told, and so what it must be told next.
//!
//! One admission shifts every position behind it, so events cannot be queued. Instead a watcher's
//! objects are compared with the latest view: at once for items that were themselves written, and
//! for all the others in a *resync*, a step at a time. Shifts between two resyncs become one event,
//! and a watcher costs one digest per object however slowly it reads.

mod resume;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{
    collection::{Collection, Reader},
    filter::Filter,
    version::{Checksum, Fingerprint, MAX_LAG, ResourceVersion},
};
use crate::{apiserver::watch::EventType, explain::Detail, model::Key, store::View};

/// Items looked at in one step. Their events are all that a watcher ever buffers.
const STEP: usize = 64;

pub struct Update<C: Collection> {
    pub event: EventType,
    pub item: Arc<C::Item>,
    pub status: C::Status,
    /// From which a client that has had this update can resume.
    pub version: ResourceVersion,
}

pub struct Tracker<C: Collection> {
    filter: Filter<C>,
    reader: Reader,
    view: Arc<View>,
    phase: Phase,
    /// Each object as the client has it.
    told: foldhash::HashMap<C::Id, Fingerprint>,
    checksum: Checksum,
    /// Objects that the client may have had from someone else, and must be told are gone.
    gone: BTreeMap<Key, Arc<C::Item>>,
    /// The time of the client's mixed version, for as long as writes may concern objects that it
    /// had from a replica ahead of this one.
    mixed_at: Option<Timestamp>,
    resync: Resync,
}

enum Phase {
    /// The client has nothing yet, and is being sent every object.
    Initial,
    /// The client has this version, and is being sent every object again.
    Resuming(ResourceVersion),
    /// These keys were written since that view, and are being told from the last to the first.
    Writes { keys: Vec<Key>, before: Arc<View> },
    /// The client has every addition and removal.
    Following,
}

/// `view` is the time of the view in which it began.
enum Resync {
    Running { view: Timestamp, after: Option<Key> },
    Done { view: Timestamp },
}

impl<C: Collection> Tracker<C> {
    /// For a client that has nothing.
    pub fn new(filter: Filter<C>, reader: Reader, view: Arc<View>) -> Self {
        Self {
            filter,
            reader,
            phase: Phase::Initial,
            told: Default::default(),
            checksum: Checksum::default(),
            gone: BTreeMap::new(),
            mixed_at: None,
            resync: Resync::Running {
                view: view.time,
                after: None,
            },
            view,
        }
    }

    pub fn view(&self) -> &Arc<View> {
        &self.view
    }

    /// Whether the client has every addition and removal of [`Self::view`].
    pub fn is_following(&self) -> bool {
        matches!(self.phase, Phase::Following)
    }

    /// Whether it also has every status.
    pub fn is_exact(&self) -> bool {
        self.is_following()
            && matches!(self.resync, Resync::Done { view } if view == self.view.time)
    }

    /// Whether a resync is so short that it need not wait for a turn.
    pub fn is_narrow(&self) -> bool {
        self.filter.only_key().is_some()
    }

    /// The version of what the client has been told so far.
    pub fn version(&self) -> ResourceVersion {
        let mut version = match &self.phase {
            Phase::Initial | Phase::Following => {
                ResourceVersion::new::<C>(&self.view, self.checksum)
            }
            Phase::Writes { before, .. } => ResourceVersion::new::<C>(before, self.checksum),
            Phase::Resuming(since) => *since,
        };
        version.held = self.checksum;
        version.is_mixed = matches!(self.phase, Phase::Resuming(_)) || self.mixed_at.is_some();
        version.time = self.mixed_at.unwrap_or(version.time);
        version
    }

    /// Moves on to a later view, unless the last one's writes are still to be told.
    pub fn follow(&mut self, view: Arc<View>) {
        if !self.is_following() || view.time == self.view.time {
            return;
        }
        let mut keys = match self.filter.only_key() {
            Some(key) => vec![key],
            None => C::changed(&self.view, &view, self.filter.namespace.as_ref()),
        };
        keys.reverse();
        let before = std::mem::replace(&mut self.view, view);
        self.mixed_at.take_if(|time| before.time > *time + MAX_LAG);
        if self.mixed_at.is_some() {
            self.find_untold_removals(&before);
        }
        if !keys.is_empty() || !self.gone.is_empty() {
            self.phase = Phase::Writes { keys, before };
        }
    }

    /// Takes one step towards the view. While following, that is a step of a resync.
    pub fn step(&mut self) -> Vec<Update<C>> {
        let mut updates = Vec::new();
        while updates.len() < STEP
            && let Some((_, item)) = self.gone.pop_first()
        {
            let status = C::status(&self.view, &item, Detail::Brief, self.reader);
            updates.push(self.update(EventType::Deleted, item, status));
        }
        if self.gone.is_empty() {
            match self.phase {
                Phase::Writes { .. } => self.tell_writes(&mut updates),
                _ => self.resync(&mut updates),
            }
        }
        // The step may have ended a phase.
        if let Some(last) = updates.last_mut() {
            last.version = self.version();
        }
        updates
    }

    fn tell_writes(&mut self, updates: &mut Vec<Update<C>>) {
        let Phase::Writes { keys, before } = &mut self.phase else {
            return;
        };
        let (step, is_last) = (
            keys.split_off(keys.len().saturating_sub(STEP)),
            keys.is_empty(),
        );
        let (before, view) = (Arc::clone(before), Arc::clone(&self.view));
        for key in step.into_iter().rev() {
            let [old, new] = [&before, &view].map(|view| C::get(view, &key.namespace, &key.name));
            if let Some(old) = old.filter(|old| new.is_none_or(|new| C::id(new) != C::id(old))) {
                self.tell(old, None, &before, updates);
            }
            if let Some(new) = new {
                self.tell(new, self.shown(new), &before, updates);
            }
        }
        if is_last {
            self.phase = Phase::Following;
        }
    }

    fn resync(&mut self, updates: &mut Vec<Update<C>>) {
        let view = Arc::clone(&self.view);
        let (began, after) = match &mut self.resync {
            Resync::Running { view, after } => (*view, after.take()),
            Resync::Done { .. } => (view.time, None),
        };
        let items: Vec<_> = self
            .filter
            .by_key(&view, after.as_ref())
            .take(STEP)
            .collect();
        for item in &items {
            self.tell(item, self.shown(item), &view, updates);
        }
        if let Some(last) = items.get(STEP - 1) {
            self.resync = Resync::Running {
                view: began,
                after: Some(C::meta(last).key()),
            };
        } else {
            self.resync = Resync::Done { view: began };
            self.phase = Phase::Following;
        }
    }

    /// An item's status, if the client should have its object.
    fn shown(&self, item: &Arc<C::Item>) -> Option<C::Status> {
        if !self.filter.matcher(&self.view)(item) {
            return None;
        }
        C::status(&self.view, item, Detail::Brief, self.reader)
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
        let meta = C::meta(item);
        let has = status.as_ref().map(|status| Fingerprint::of(meta, status));
        let had = self.record(item, has);
        let event = match (had, has) {
            _ if had == has => return,
            (None, _) => EventType::Added,
            (_, None) => EventType::Deleted,
            _ => EventType::Modified,
        };
        let last = || {
            let then = C::get(before, &meta.namespace, &meta.name)?;
            C::status(before, then, Detail::Brief, self.reader)
        };
        updates.push(self.update(event, Arc::clone(item), status.or_else(last)));
    }

    /// Sets what the client has of an item, and returns what it had.
    fn record(&mut self, item: &C::Item, has: Option<Fingerprint>) -> Option<Fingerprint> {
        let had = match has {
            Some(has) => self.told.insert(C::id(item), has),
            None => self.told.remove(&C::id(item)),
        };
        if had != has {
            for fingerprint in had.into_iter().chain(has) {
                self.checksum
                    .toggle(Checksum::of(C::meta(item), fingerprint));
            }
        }
        had
    }

    fn update(&self, event: EventType, item: Arc<C::Item>, status: Option<C::Status>) -> Update<C> {
        Update {
            event,
            item,
            status: status.unwrap_or_default(),
            version: self.version(),
        }
    }
}
