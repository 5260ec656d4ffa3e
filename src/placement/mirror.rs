//! The cluster's nodes and pods, kept change by change.

use crate::{
    model::{Key, Kind, Object},
    source::Change,
};

/// Nodes, pods and namespaces. A clone is a snapshot, and takes constant time.
#[derive(Clone, Default)]
pub struct Mirror {
    objects: imbl::HashMap<(Kind, Key), Object>,
}

impl Mirror {
    /// The kinds that it follows.
    pub const KINDS: [Kind; 3] = [Kind::Namespace, Kind::Node, Kind::Pod];

    /// Returns whether anything that it keeps has changed.
    pub fn apply(&mut self, change: &Change) -> bool {
        let entry = |object: &Object| ((object.kind(), object.meta().key()), object.clone());
        match change {
            Change::Apply(object) if Self::KINDS.contains(&object.kind()) => {
                self.objects.extend([entry(object)]);
                true
            }
            Change::Delete(kind, key) => self.objects.remove(&(*kind, key.clone())).is_some(),
            Change::Replace(kind, objects) if Self::KINDS.contains(kind) => {
                self.objects.retain(|(held, _), _| held != kind);
                self.objects.extend(objects.iter().map(entry));
                true
            }
            _ => false,
        }
    }
}
