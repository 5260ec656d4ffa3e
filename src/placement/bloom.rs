//! Bloom filters of pods' namespaces and labels.
//!
//! They rule out nearly every node, then nearly every pod, without touching a pod. An index by
//! label would do so exactly, but would cost more memory than the pods do.

use crate::model::{digest, pod::Profile};

/// The hash of a namespace or a label.
#[derive(Clone, Copy)]
pub(crate) struct Mark(u64);

/// The marks of one pod.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature(u128);

/// The marks of all the pods on a node.
#[derive(Clone, Default)]
pub(super) struct Summary([u64; Self::WORDS]);

impl Mark {
    pub fn label(key: &str, value: &str) -> Self {
        Self(digest((key, value)))
    }

    pub fn namespace(name: &str) -> Self {
        Self::label("", name)
    }

    pub fn all_of(pod: &Profile) -> impl Iterator<Item = Self> {
        (pod.labels
            .iter()
            .map(|(key, value)| Self::label(key, value)))
        .chain([Self::namespace(&pod.namespace)])
    }
}

impl Signature {
    const BITS_PER_MARK: usize = 6;

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl FromIterator<Mark> for Signature {
    fn from_iter<I: IntoIterator<Item = Mark>>(marks: I) -> Self {
        let bytes = |mark: Mark| mark.0.to_le_bytes().into_iter().take(Self::BITS_PER_MARK);
        let bits = marks.into_iter().flat_map(bytes);
        Self(bits.fold(0, |set, byte| set | 1 << (byte % 128)))
    }
}

impl Summary {
    const WORDS: usize = 16;

    pub fn insert(&mut self, mark: Mark) {
        let (word, bits) = Self::place(mark);
        self.0[word] |= bits;
    }

    pub fn contains(&self, mark: Mark) -> bool {
        let (word, bits) = Self::place(mark);
        self.0[word] & bits == bits
    }

    /// A mark's bits are in one word, so that a test reads one.
    fn place(mark: Mark) -> (usize, u64) {
        let [.., first, second, word] = mark.0.to_le_bytes();
        (
            usize::from(word) % Self::WORDS,
            1 << (first % 64) | 1 << (second % 64),
        )
    }
}
