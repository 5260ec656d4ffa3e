//! Small maps from a resource's name to how much of it.

use std::{collections::BTreeMap, fmt};

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Amount, Name, Quantity};

/// Exact quantities, as objects state them.
pub type Quantities = Resources<Quantity>;

/// Rounded integers, as quota and nodes count them: see [`Quantity::amount_of`].
pub type Amounts = Resources<i64>;

/// A map sorted by resource name. It rarely has more than four entries.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resources<V>(Vec<(Name, V)>);

impl<V> Default for Resources<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V: Copy> Resources<V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, resource: &str) -> Option<V> {
        self.0
            .iter()
            .find(|(name, _)| name == resource)
            .map(|(_, value)| *value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, V)> {
        self.0.iter().map(|(name, value)| (name, *value))
    }

    pub fn set(&mut self, resource: &Name, value: V) {
        self.combine(resource, value, |_, new| new);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Name, V) -> bool) {
        self.0.retain(|(name, value)| keep(name, *value));
    }

    /// Inserts `value`, or replaces the present one with `merge(present, value)`.
    pub fn combine(&mut self, resource: &Name, value: V, merge: impl FnOnce(V, V) -> V) {
        // Pooled names compare equal by address, so try that before ordering them.
        if let Some((_, present)) = self.0.iter_mut().find(|(name, _)| name == resource) {
            *present = merge(*present, value);
        } else {
            let at = self.0.partition_point(|(name, _)| name < resource);
            self.0.insert(at, (resource.clone(), value));
        }
    }

    /// [`combine`](Self::combine) for each entry of `other`.
    pub fn merge(&mut self, other: &Self, merge: impl Fn(V, V) -> V) {
        for (resource, value) in other.iter() {
            self.combine(resource, value, &merge);
        }
    }

    /// Takes from `defaults` the resources that are missing here.
    pub fn fill_from(&mut self, defaults: &Self) {
        self.merge(defaults, |present, _| present);
    }
}

impl Quantities {
    pub fn add(&mut self, other: &Self) {
        self.merge(other, |a, b| a + b);
    }

    pub fn amounts(&self) -> Amounts {
        let amounts = self
            .iter()
            .map(|(name, quantity)| (name.clone(), quantity.amount_of(name)));
        Resources(amounts.collect())
    }
}

impl Amounts {
    pub fn add(&mut self, other: &Self) {
        self.merge(other, i64::saturating_add);
    }

    pub fn times(&self, count: i64) -> Self {
        self.map(|amount| amount.saturating_mul(count))
    }

    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        Self(
            self.iter()
                .map(|(name, amount)| (name.clone(), change(amount)))
                .collect(),
        )
    }
}

/// `8 cpu, 64Gi memory, 1 nvidia.com/gpu`
impl fmt::Display for Amounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.iter().format_with(", ", |(name, amount), write| {
            write(&format_args!("{} {name}", Amount(name, amount)))
        });
        write!(f, "{parts}")
    }
}

impl<V: Copy> FromIterator<(Name, V)> for Resources<V> {
    fn from_iter<I: IntoIterator<Item = (Name, V)>>(entries: I) -> Self {
        let mut resources = Self::default();
        for (name, value) in entries {
            resources.set(&name, value);
        }
        resources
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Resources<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut entries = Vec::from_iter(BTreeMap::deserialize(from)?);
        entries.shrink_to_fit();
        Ok(Self(entries))
    }
}

impl Serialize for Quantities {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}
