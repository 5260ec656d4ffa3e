//! Which kinds of object have been read, and whether what we hold of each is current.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Change, Health, Key, Kind};

#[derive(Clone, Default)]
pub struct Coverage {
    kinds: BTreeMap<Kind, KindCoverage>,
    /// Set when the reader may see only this namespace's workloads.
    pub only_namespace: Option<String>,
    /// Whether the objects come from files, which may hold only some of a cluster's.
    pub is_saved: bool,
}

#[derive(Clone, Default)]
struct KindCoverage {
    listed: bool,
    health: Option<Health>,
    stale_since: Option<Timestamp>,
    skipped: imbl::OrdSet<Key>,
}

impl Coverage {
    /// Nothing is known yet of these kinds.
    pub fn expecting(kinds: impl IntoIterator<Item = Kind>) -> Self {
        let kinds = kinds
            .into_iter()
            .map(|kind| (kind, KindCoverage::default()))
            .collect();
        Self {
            kinds,
            ..Self::default()
        }
    }

    /// Whether a change can alter the coverage. Most write one valid object, and cannot.
    pub fn is_moved_by(&self, change: &Change) -> bool {
        !matches!(change, Change::Apply(_) | Change::Delete(..)) || self.skipped(change.kind()) > 0
    }

    pub fn apply(&mut self, change: &Change, now: Timestamp) {
        let coverage = self.kinds.entry(change.kind()).or_default();
        match change {
            Change::Apply(object) => drop(coverage.skipped.remove(&object.meta().key())),
            Change::Delete(_, key) => drop(coverage.skipped.remove(key)),
            Change::Skip(_, key) => drop(coverage.skipped.insert(key.clone())),
            Change::Replace(..) => {
                coverage.listed = true;
                coverage.skipped.clear();
            }
            Change::Health(_, health) => {
                let is_stale = matches!(health, Health::Forbidden(_) | Health::Broken(_));
                coverage.stale_since = is_stale.then(|| coverage.stale_since.unwrap_or(now));
                coverage.health = Some(health.clone());
            }
        }
    }

    /// The kinds that are being read.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.kinds.keys().copied()
    }

    /// Whether a kind has been listed, even if there turned out to be no such kind.
    pub fn is_listed(&self, kind: Kind) -> bool {
        self.kinds
            .get(&kind)
            .is_some_and(|coverage| coverage.listed)
    }

    /// Whether an object of this kind that we do not hold can be taken not to exist.
    pub fn has(&self, kind: Kind) -> bool {
        self.is_listed(kind) && self.health(kind) != Some(&Health::Absent)
    }

    /// Absent until the first attempt to read the kind has ended.
    pub fn health(&self, kind: Kind) -> Option<&Health> {
        self.kinds.get(&kind)?.health.as_ref()
    }

    /// Why we do not [have](Self::has) a kind, in words fit for any user.
    pub fn gap(&self, kind: Kind) -> Option<String> {
        let plural = kind.plural();
        (!self.has(kind)).then(|| match self.health(kind) {
            Some(Health::Absent) => format!("no {plural} were found"),
            Some(Health::Forbidden(_)) => format!("listing {plural} is not permitted"),
            _ if self.kinds.contains_key(&kind) => format!("{plural} have not been read yet"),
            _ => format!("reading {plural} is turned off"),
        })
    }

    /// Since when what we hold of a kind may have been out of date.
    pub fn stale_since(&self, kind: Kind) -> Option<Timestamp> {
        self.kinds
            .get(&kind)
            .filter(|coverage| coverage.listed)?
            .stale_since
    }

    /// How many objects of a kind are left out because they cannot be decoded.
    pub fn skipped(&self, kind: Kind) -> usize {
        self.kinds
            .get(&kind)
            .map_or(0, |coverage| coverage.skipped.len())
    }
}
