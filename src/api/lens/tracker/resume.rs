//! Taking over a client that had its objects from a list or another watch, on any replica.
//!
//! If the version's checksum is that of the objects as they are now, it has missed nothing.
//! Otherwise it is sent them all again. To find which are gone, the journal's writes are undone,
//! and the checksum tells whether that gives the set which the client has. If it does not, the
//! client is told of the removal of everything that it could have.

use std::{collections::BTreeMap, sync::Arc};

use super::{Phase, Resync, Tracker};
use crate::{
    api::lens::{
        collection::Collection,
        version::{Checksum, Fingerprint, MAX_LAG, ResourceVersion},
    },
    apiserver::{Cancellation, Status},
    store::View,
};

impl<C: Collection> Tracker<C> {
    /// Takes a new tracker's client to have the objects as they are.
    pub fn skip_initial_events(&mut self, cancellation: Cancellation<'_>) {
        let view = Arc::clone(&self.view);
        let items = self.filter.by_key(&view, None);
        for item in items.take_while(|_| !cancellation.is_cancelled()) {
            if let Some(status) = self.shown(item) {
                self.record(item, Some(Fingerprint::of(C::meta(item), &status)));
            }
        }
        self.phase = Phase::Following;
        self.resync = Resync::Done { view: view.time };
    }

    /// Sets a new tracker to go on from a version. A client that only prints events has no use for
    /// removals that are merely possible, and is sent them only if it `keeps_objects`.
    pub fn resume(
        &mut self,
        since: ResourceVersion,
        keeps_objects: bool,
        cancellation: Cancellation<'_>,
    ) -> Result<(), Status> {
        self.skip_initial_events(cancellation);
        if cancellation.is_cancelled() || (!since.is_mixed && since.held == self.checksum) {
            return Ok(());
        }
        let view = Arc::clone(&self.view);
        let journal = C::journal(&view);
        let missed = since
            .writes_behind(journal)
            .ok_or_else(|| since.too_old())?;
        self.phase = Phase::Resuming(since);
        for item in self.filter.by_key(&view, None) {
            if self.is_told(item) {
                self.record(item, Some(Fingerprint::UNKNOWN));
            }
        }
        let undone = self.undo(&view, missed);
        if !keeps_objects || (!since.is_mixed && undone.has_same_identities(since.held)) {
            return Ok(());
        }
        if since.is_mixed {
            // Its other pages may have come from replicas that were behind, or ahead.
            self.mixed_at = Some(since.time);
            let recent = journal.count_since_time(since.time - MAX_LAG);
            self.assume_held(&view, missed.max(recent));
        } else {
            self.assume_held(&view, missed);
        }
        Ok(())
    }

    /// Takes the client to have what the last writes replaced, and returns that set's checksum.
    fn undo(&mut self, view: &View, writes: usize) -> Checksum {
        let mut first_writes = BTreeMap::new();
        for write in C::journal(view).last(writes) {
            if self.filter.reaches(&write.key) {
                first_writes.entry(&write.key).or_insert(&write.before);
            }
        }
        let mut removed = Checksum::default();
        for (key, before) in first_writes {
            let had = before
                .as_ref()
                .filter(|item| self.filter.matcher(view)(item));
            if had.is_some_and(|item| self.is_told(item)) {
                continue;
            }
            if let Some(now) = C::get(view, &key.namespace, &key.name) {
                self.record(now, None);
            }
            if let Some(item) = had {
                removed.toggle(Checksum::of(C::meta(item), Fingerprint::UNKNOWN));
                self.gone.insert(key.clone(), Arc::clone(item));
            }
        }
        removed.toggle(self.checksum);
        removed
    }

    /// Takes the client to have whatever could have matched: now, or before one of the last writes.
    fn assume_held(&mut self, view: &View, writes: usize) {
        for write in C::journal(view).last(writes) {
            let now = C::get(view, &write.key.namespace, &write.key.name);
            if let Some(item) = &write.before
                && self.filter.could_match(view, item)
                && !now
                    .is_some_and(|now| C::id(now) == C::id(item) && self.filter.matcher(view)(now))
            {
                self.gone.insert(write.key.clone(), Arc::clone(item));
                // The removal takes this one's name from the client too, so it must be added again.
                if let Some(now) = now {
                    self.record(now, None);
                }
            }
        }
        for item in self.filter.by_key(view, None) {
            if self.filter.could_match(view, item)
                && !self.filter.matcher(view)(item)
                && !self.gone.contains_key(&C::meta(item).key())
            {
                self.record(item, Some(Fingerprint::UNKNOWN));
            }
        }
    }

    /// Finds the objects that came and went since a view, which a replica ahead may have listed.
    pub(super) fn find_untold_removals(&mut self, before: &View) {
        let view = Arc::clone(&self.view);
        let journal = C::journal(&view);
        for write in journal.last(journal.count_since(C::journal(before))) {
            let is_told = |view| {
                let item = C::get(view, &write.key.namespace, &write.key.name);
                item.is_some_and(|item| self.is_told(item))
            };
            if let Some(item) = &write.before
                && self.filter.could_match(&view, item)
                && !is_told(before)
                && C::get(&view, &write.key.namespace, &write.key.name)
                    .is_none_or(|now| !self.filter.matcher(&view)(now))
            {
                self.gone.insert(write.key.clone(), Arc::clone(item));
            }
        }
    }

    fn is_told(&self, item: &C::Item) -> bool {
        self.told.contains_key(&C::id(item))
    }
}
