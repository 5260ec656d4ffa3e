//! The stream that every source produces.

use super::{Key, Kind, Object};

#[derive(Clone, Debug)]
pub enum Change {
    /// An object was created or written.
    Apply(Object),
    /// An object is gone, or can no longer be decoded.
    Delete(Kind, Key),
    /// These are now all the objects of a kind. It is the first change of each kind that can be
    /// read, and comes again after a gap in the watch.
    Replace(Kind, Vec<Object>),
    /// An object exists but cannot be decoded, so it is left out.
    Skip(Kind, Key),
    /// How well a kind is being followed.
    Health(Kind, Health),
}

impl Change {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Apply(object) => object.kind(),
            Self::Delete(kind, _)
            | Self::Replace(kind, _)
            | Self::Skip(kind, _)
            | Self::Health(kind, _) => *kind,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Changes arrive as they happen.
    Live,
    /// The cluster does not serve the kind, so there are no such objects.
    Absent,
    /// We may not read the kind. The message names the fix.
    Forbidden(String),
    /// The watch is broken, and what we hold may be out of date.
    Broken(String),
}
