//! The recent writes of one kind, from which a watch learns what its client has missed.
//!
//! Every replica sees a kind's writes in the same order, so a digest of that kind's objects names
//! the same point in every replica's journal, whatever their clocks say.

use std::{hash::Hash, sync::Arc};

use imbl::{OrdMap, ordmap::DiffItem};
use jiff::Timestamp;

use crate::{
    model::{Change, ClusterQueue, Cohort, Key, Kind, LocalQueue, Name, digest, footprint},
    queue::{Entry, Snapshot},
};

/// For each kind. It holds some ten thousand writes of ordinary workloads.
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct Journals {
    pub workloads: Journal<Entry>,
    pub local_queues: Journal<LocalQueue>,
    pub cluster_queues: Journal<ClusterQueue>,
    pub cohorts: Journal<Cohort>,
}

pub struct Journal<T> {
    writes: imbl::Vector<Arc<JournalEntry<T>>>,
    bytes: usize,
    /// How many writes it has ever held.
    count: usize,
    digest: u64,
    /// No write since this time is missing.
    complete_since: Timestamp,
}

pub struct JournalEntry<T> {
    pub key: Key,
    /// Absent if the write created the object.
    pub before: Option<Arc<T>>,
    digest_before: u64,
    at: Timestamp,
    bytes: usize,
}

/// What a change is about to replace.
pub(super) enum Replaced {
    Workload(Key, Option<Arc<Entry>>),
    LocalQueue(Key, Option<Arc<LocalQueue>>),
    ClusterQueue(Key, Option<Arc<ClusterQueue>>),
    All(Kind),
    Nothing,
}

impl Replaced {
    pub fn by(change: &Change, queues: &Snapshot) -> Self {
        let key = match change {
            Change::Apply(object) => object.meta().key(),
            Change::Delete(_, key) => key.clone(),
            Change::Replace(kind, _) => return Self::All(*kind),
            Change::Skip(..) | Change::Health(..) => return Self::Nothing,
        };
        match change.kind() {
            Kind::Workload => {
                let entry = queues.workload(&key.namespace, &key.name).cloned();
                Self::Workload(key, entry)
            }
            Kind::LocalQueue => {
                let local_queues = &queues.namespace(&key.namespace).local_queues;
                let queue = local_queues.get(&key.name).cloned();
                Self::LocalQueue(key, queue)
            }
            Kind::ClusterQueue => {
                let queue = queues.cluster_queue(&key.name).object.clone();
                Self::ClusterQueue(key, queue)
            }
            _ => Self::Nothing,
        }
    }
}

impl Journals {
    /// A write to a ClusterQueue can also make or end a cohort, so these are compared.
    pub(super) fn record_cohorts(
        &mut self,
        old: &OrdMap<Name, Arc<Cohort>>,
        new: &OrdMap<Name, Arc<Cohort>>,
    ) {
        if old.ptr_eq(new) {
            return;
        }
        for difference in old.diff(new) {
            let (before, after) = match difference {
                DiffItem::Add(_, new) => (None, new),
                DiffItem::Update { old, new } => (Some(old.1), new.1),
                DiffItem::Remove(_, old) => (Some(old), old),
            };
            let key = after.meta.key();
            let both = before.into_iter().chain(new.get(&key.name));
            let digest_xor = both.fold(0, |all, cohort| all ^ digest(&cohort.meta));
            self.cohorts
                .push(key, before.cloned(), footprint(&after.meta), digest_xor);
        }
    }

    /// `digest_xor` is the XOR of the snapshot's digests before and after the change.
    pub(super) fn record(&mut self, replaced: Replaced, digest_xor: u64) {
        fn size(object: Option<&impl Hash>) -> usize {
            object.map_or(0, footprint)
        }
        if digest_xor == 0 {
            return;
        }
        match replaced {
            Replaced::Workload(key, entry) => {
                let bytes = size(entry.as_ref().map(|entry| &entry.workload));
                self.workloads.push(key, entry, bytes, digest_xor);
            }
            Replaced::LocalQueue(key, queue) => {
                let bytes = size(queue.as_deref());
                self.local_queues.push(key, queue, bytes, digest_xor);
            }
            Replaced::ClusterQueue(key, queue) => {
                let bytes = size(queue.as_deref());
                self.cluster_queues.push(key, queue, bytes, digest_xor);
            }
            Replaced::All(Kind::Workload) => self.workloads.restart(digest_xor),
            Replaced::All(Kind::LocalQueue) => self.local_queues.restart(digest_xor),
            Replaced::All(Kind::ClusterQueue) => self.cluster_queues.restart(digest_xor),
            Replaced::All(_) | Replaced::Nothing => {}
        }
    }
}

impl<T> Journal<T> {
    /// A digest of the kind's objects.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn is_complete_since(&self, time: Timestamp) -> bool {
        self.complete_since <= time
    }

    /// How many writes have come since the digest last passed a test, if it did within the journal.
    pub fn count_since_digest(&self, is_sought: impl Fn(u64) -> bool) -> Option<usize> {
        let earlier = self.writes.iter().rev().map(|write| write.digest_before);
        std::iter::once(self.digest)
            .chain(earlier)
            .position(is_sought)
    }

    pub fn count_since_time(&self, time: Timestamp) -> usize {
        let latest_first = self.writes.iter().rev();
        latest_first.take_while(|write| write.at >= time).count()
    }

    pub fn count_since(&self, earlier: &Self) -> usize {
        self.count - earlier.count
    }

    /// The last writes, oldest first.
    pub fn last(&self, count: usize) -> impl Iterator<Item = &JournalEntry<T>> {
        let end = self.writes.len();
        (end.saturating_sub(count)..end).map(|index| &*self.writes[index])
    }

    fn push(&mut self, key: Key, before: Option<Arc<T>>, bytes: usize, digest_xor: u64) {
        let bytes = bytes + size_of::<JournalEntry<T>>() + key.name.len();
        self.writes.push_back(Arc::new(JournalEntry {
            key,
            before,
            digest_before: self.digest,
            at: Timestamp::now(),
            bytes,
        }));
        self.bytes += bytes;
        self.count += 1;
        self.digest ^= digest_xor;
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.writes.pop_front()
        {
            self.bytes -= oldest.bytes;
            self.complete_since = oldest.at;
        }
    }

    /// A list does not tell what was created and deleted while the watch was broken.
    fn restart(&mut self, digest_xor: u64) {
        *self = Self {
            digest: self.digest ^ digest_xor,
            count: self.count,
            ..Self::default()
        };
    }
}

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Self {
            writes: imbl::Vector::new(),
            bytes: 0,
            count: 0,
            // Not zero, which any small number would pass for as a resource version.
            digest: u64::MAX,
            complete_since: Timestamp::now(),
        }
    }
}

impl<T> Clone for Journal<T> {
    fn clone(&self) -> Self {
        Self {
            writes: self.writes.clone(),
            ..*self
        }
    }
}
