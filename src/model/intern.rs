//! Sharing of equal values, so that 100,000 copies of a name or a pod template cost one.

use std::{
    borrow::{Borrow, Cow},
    fmt,
    hash::Hash,
    ops::Deref,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use dashmap::DashSet;
use serde::{Deserialize, Deserializer, Serialize, de};

/// A set of shared values that forgets those nobody else holds.
pub struct Pool<T: ?Sized> {
    values: LazyLock<DashSet<Arc<T>, foldhash::fast::RandomState>>,
    inserts_until_sweep: AtomicUsize,
}

impl<T: Hash + Eq + ?Sized> Pool<T> {
    const MIN_INSERTS_BETWEEN_SWEEPS: usize = 1024;

    pub const fn new() -> Self {
        Self {
            values: LazyLock::new(DashSet::default),
            inserts_until_sweep: AtomicUsize::new(Self::MIN_INSERTS_BETWEEN_SWEEPS),
        }
    }

    /// Returns the pool's copy of `value`.
    pub fn share<V: Borrow<T> + Into<Arc<T>>>(&self, value: V) -> Arc<T> {
        if let Some(shared) = self.values.get(value.borrow()) {
            return Arc::clone(&shared);
        }
        let shared: Arc<T> = value.into();
        self.values.insert(Arc::clone(&shared));
        if self.inserts_until_sweep.fetch_sub(1, Relaxed) == 1 {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            // Spacing sweeps by the pool's size keeps their cost constant per insert.
            let next = (self.values.len() / 2).max(Self::MIN_INSERTS_BETWEEN_SWEEPS);
            self.inserts_until_sweep.store(next, Relaxed);
        }
        shared
    }
}

impl<T: Hash + Eq + ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// An immutable string that is cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Name(Arc<str>);

impl Name {
    /// A name that many objects repeat, such as a namespace or a resource.
    pub fn new(text: &str) -> Self {
        static NAMES: Pool<str> = Pool::new();
        Self(NAMES.share(text))
    }

    /// A name that is not worth pooling: an object's own, or one taken from a request.
    pub fn unique(text: &str) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For `#[serde(deserialize_with)]`: reads a name without pooling it.
    pub fn deserialize_unique<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(NameVisitor(Self::unique))
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(NameVisitor(Self::new))
    }
}

struct NameVisitor(fn(&str) -> Name);

impl de::Visitor<'_> for NameVisitor {
    type Value = Name;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Name, E> {
        Ok(self.0(text))
    }
}

impl schemars::JsonSchema for Name {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, other: &str) -> bool {
        *self.0 == *other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        *self.0 == **other
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A hash that is the same in every process, so that replicas agree on it.
pub fn digest(value: impl Hash) -> u64 {
    use std::hash::BuildHasher;
    foldhash::quality::FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_held_values_and_forgets_the_rest() {
        let pool = Pool::<u32>::new();
        let held = pool.share(0);
        for value in 1..100_000 {
            pool.share(value);
        }
        assert!(Arc::ptr_eq(&held, &pool.share(0)));
        assert!(pool.values.len() < 2048);
    }
}
