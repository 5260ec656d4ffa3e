//! One namespace's records in one ClusterQueue.

use std::sync::Arc;

use imbl::OrdMap;

use super::Record;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::forecast) struct Log {
    /// By their end and id.
    records: OrdMap<(i64, u64), Arc<Record>>,
    /// Each record's end, by its id.
    ends: OrdMap<u64, i64>,
    complete_since: Option<i64>,
    footprint: usize,
}

impl Log {
    /// Oldest first.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.values().map(Arc::as_ref)
    }

    /// The time before which records have been dropped, if any have.
    pub fn complete_since(&self) -> Option<i64> {
        self.complete_since
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    /// Of the records' templates, as if none were shared.
    pub(super) fn footprint(&self) -> usize {
        self.footprint
    }

    /// The end and id of the first record.
    pub(super) fn oldest(&self) -> Option<(i64, u64)> {
        self.records.get_min().map(|(key, _)| *key)
    }

    /// Whether inserting a record would change anything.
    pub(super) fn lacks(&self, record: &Record) -> bool {
        let known = self.ends.get(&record.id);
        Some(record.ended) >= self.complete_since
            && known.is_none_or(|ended| record.supersedes(&self.records[&(*ended, record.id)]))
    }

    pub(super) fn insert(&mut self, record: Arc<Record>) {
        if self.lacks(&record) {
            self.remove(record.id);
            self.footprint += record.template.footprint;
            self.ends.insert(record.id, record.ended);
            self.records.insert((record.ended, record.id), record);
        }
    }

    /// What either has dropped stays dropped, or the log would have a gap.
    pub(super) fn merge(&mut self, other: &Self) {
        self.drop_before(other.complete_since);
        for record in other.records.values() {
            self.insert(Arc::clone(record));
        }
    }

    pub(super) fn drop_before(&mut self, time: Option<i64>) {
        self.complete_since = self.complete_since.max(time);
        while let Some((ended, id)) = self.oldest()
            && Some(ended) < time
        {
            self.remove(id);
        }
    }

    pub(super) fn drop_oldest(&mut self) {
        if let Some((ended, id)) = self.oldest() {
            self.complete_since = Some(ended);
            self.remove(id);
        }
    }

    fn remove(&mut self, id: u64) {
        if let Some(ended) = self.ends.remove(&id)
            && let Some(record) = self.records.remove(&(ended, id))
        {
            self.footprint -= record.template.footprint;
        }
    }
}
