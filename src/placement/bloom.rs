//! Bloom filters of pods' namespaces and labels.
//!
//! They rule out nearly every node, then nearly every pod, without touching a pod. An index by
//! label would do so exactly, but would cost more memory than the pods do.

use crate::model::{digest, pod::PodProfile};

/// The hash of a namespace or a label.
#[derive(Clone, Copy)]
pub(crate) struct LabelHash(u64);

/// A Bloom filter of one pod's namespace and labels.
#[derive(Clone, Copy, Default)]
pub(super) struct PodBloom(u128);

/// A Bloom filter of the namespaces and labels of all the pods on a node.
#[derive(Clone, Default)]
pub(super) struct NodeBloom([u64; Self::WORDS]);

impl LabelHash {
    pub fn label(key: &str, value: &str) -> Self {
        Self(digest((key, value)))
    }

    pub fn namespace(name: &str) -> Self {
        Self::label("", name)
    }

    pub fn all_of(pod: &PodProfile) -> impl Iterator<Item = Self> {
        pod.labels
            .iter()
            .map(|(key, value)| Self::label(key, value))
            .chain([Self::namespace(&pod.namespace)])
    }
}

impl PodBloom {
    const BITS_PER_HASH: usize = 6;

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl FromIterator<LabelHash> for PodBloom {
    fn from_iter<I: IntoIterator<Item = LabelHash>>(hashes: I) -> Self {
        let bytes = |hash: LabelHash| hash.0.to_le_bytes().into_iter().take(Self::BITS_PER_HASH);
        let bits = hashes.into_iter().flat_map(bytes);
        Self(bits.fold(0, |set, byte| set | 1 << (byte % 128)))
    }
}

impl NodeBloom {
    const WORDS: usize = 16;

    pub fn insert(&mut self, hash: LabelHash) {
        let (word, bits) = Self::place(hash);
        self.0[word] |= bits;
    }

    pub fn contains(&self, hash: LabelHash) -> bool {
        let (word, bits) = Self::place(hash);
        self.0[word] & bits == bits
    }

    /// A hash's bits are all in one word, so that a test reads only one.
    fn place(hash: LabelHash) -> (usize, u64) {
        let [.., first, second, word] = hash.0.to_le_bytes();
        (
            usize::from(word) % Self::WORDS,
            1 << (first % 64) | 1 << (second % 64),
        )
    }
}
