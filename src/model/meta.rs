//! What every object has: a name, an identity, and often conditions.

use std::{borrow::Cow, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Labels, Name};

/// An object's namespace, empty at cluster scope, and name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    #[serde(default)]
    pub namespace: Name,
    #[serde(deserialize_with = "Name::deserialize_unique")]
    pub name: Name,
}

impl Key {
    pub fn cluster_scoped(name: &Name) -> Self {
        Self {
            namespace: Name::default(),
            name: name.clone(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}", self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Meta {
    #[serde(default)]
    pub namespace: Name,
    #[serde(deserialize_with = "Name::deserialize_unique")]
    pub name: Name,
    #[serde(default)]
    pub uid: Box<str>,
    /// Absent from hand-written manifests.
    #[serde(rename = "creationTimestamp")]
    pub created: Option<Timestamp>,
    #[serde(default)]
    pub labels: Labels,
}

impl Meta {
    pub fn key(&self) -> Key {
        Key {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: Name,
    pub kind: Name,
    #[serde(deserialize_with = "Name::deserialize_unique")]
    pub name: Name,
    #[serde(deserialize_with = "Name::deserialize_unique")]
    pub uid: Name,
    pub controller: bool,
}

/// A status condition, borrowed from the JSON while an object is decoded.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub status: Cow<'a, str>,
    #[serde(borrow)]
    pub reason: Cow<'a, str>,
    #[serde(borrow)]
    pub message: Cow<'a, str>,
    pub last_transition_time: Option<Timestamp>,
    pub observed_generation: Option<i64>,
}

#[derive(Default, Deserialize)]
pub struct Conditions<'a>(#[serde(borrow)] pub Vec<Condition<'a>>);

impl<'a> Conditions<'a> {
    pub fn when_true(&self, kind: &str) -> Option<&Condition<'a>> {
        self.get(kind)
            .filter(|condition| condition.status == "True")
    }

    pub fn when_false(&self, kind: &str) -> Option<&Condition<'a>> {
        self.get(kind)
            .filter(|condition| condition.status == "False")
    }

    pub fn get(&self, kind: &str) -> Option<&Condition<'a>> {
        self.0.iter().find(|condition| condition.kind == kind)
    }
}
