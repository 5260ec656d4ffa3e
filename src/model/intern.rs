//! Sharing of equal values, so that 100,000 copies of a name or a pod template cost one.

use std::{
    borrow::{Borrow, Cow},
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    ops::Deref,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use arcstr::ArcStr;
use dashmap::DashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A set of shared values that forgets those nobody else holds.
pub struct Pool<T: ?Sized, P = Arc<T>> {
    /// Each with its [`footprint`].
    values: LazyLock<DashMap<P, usize, foldhash::fast::RandomState>>,
    bytes: AtomicUsize,
    /// The size at which garbage is next collected.
    threshold: AtomicUsize,
    value: PhantomData<fn(&T)>,
}

/// A reference-counted pointer.
pub trait RefCounted: Clone + Hash + Eq {
    fn has_other_owners(&self) -> bool;
}

impl<T: Hash + Eq + ?Sized> RefCounted for Arc<T> {
    fn has_other_owners(&self) -> bool {
        Arc::strong_count(self) > 1
    }
}

impl RefCounted for ArcStr {
    fn has_other_owners(&self) -> bool {
        ArcStr::strong_count(self).is_none_or(|count| count > 1)
    }
}

impl<T: Hash + Eq + ?Sized, P: RefCounted + Borrow<T>> Pool<T, P> {
    const MIN_GROWTH: usize = 1 << 20;

    pub const fn new() -> Self {
        Self {
            values: LazyLock::new(DashMap::default),
            bytes: AtomicUsize::new(0),
            threshold: AtomicUsize::new(Self::MIN_GROWTH),
            value: PhantomData,
        }
    }

    /// Returns the pool's copy of `value`.
    pub fn share<V: Borrow<T> + Into<P>>(&self, value: V) -> P {
        if let Some(shared) = self.values.get(value.borrow()) {
            return shared.key().clone();
        }
        let shared: P = value.into();
        let bytes = footprint::<T>(shared.borrow());
        self.values.insert(shared.clone(), bytes);
        if self.bytes.fetch_add(bytes, Relaxed) + bytes > self.threshold.load(Relaxed) {
            self.collect_garbage();
        }
        shared
    }

    fn collect_garbage(&self) {
        let mut live = 0;
        self.values.retain(|value, bytes| {
            let is_held = value.has_other_owners();
            if is_held {
                live += *bytes;
            }
            is_held
        });
        self.bytes.store(live, Relaxed);
        // Spacing collections by the pool's size keeps their cost constant per byte inserted.
        self.threshold
            .store(live + (live / 2).max(Self::MIN_GROWTH), Relaxed);
    }
}

impl<T: Hash + Eq + ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// An immutable string that is cheap to clone. It is one word wide, as a workload holds a dozen.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(ArcStr);

impl Name {
    /// A name that many objects repeat, such as a namespace or a resource.
    pub fn new(text: &str) -> Self {
        static NAMES: Pool<str, ArcStr> = Pool::new();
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

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self)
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
        self.as_str() == other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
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

/// An estimate of the memory that a value keeps alive, from how much of it there is to hash.
pub fn footprint<T: Hash + ?Sized>(value: &T) -> usize {
    struct Bytes(usize);

    impl Hasher for Bytes {
        fn write(&mut self, bytes: &[u8]) {
            // Most fields are short strings, which take a pointer and a count besides.
            self.0 += bytes.len() + 8;
        }

        fn finish(&self) -> u64 {
            self.0 as u64
        }
    }

    let mut bytes = Bytes(size_of_val(value));
    value.hash(&mut bytes);
    bytes.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_held_values_and_forgets_the_rest() {
        let pool = Pool::<String>::new();
        let held = pool.share("held".to_owned());
        for number in 0..200 {
            pool.share(format!("{number}{}", "x".repeat(100_000)));
            let kept: usize = pool.values.iter().map(|value| value.key().len()).sum();
            assert!(kept < 2 << 20, "{kept} bytes");
        }
        assert!(Arc::ptr_eq(&held, &pool.share("held".to_owned())));
    }
}
