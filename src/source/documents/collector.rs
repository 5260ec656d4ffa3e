//! What the objects of a file become, in either format.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use crate::model::Name;

/// What an object is turned into as soon as it is read, so that a small one keeps a large file
/// cheap. The [`Value`] has no null fields.
pub trait FromObject: From<Value> {
    /// The same from the object's text, if that is possible without building a [`Value`], which
    /// takes most of the time.
    fn from_text(_object: ObjectText<'_>) -> Option<Self> {
        None
    }
}

impl FromObject for Value {}

pub struct ObjectText<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub summary: &'a Summary,
    pub json: &'a str,
}

/// The fields that a first pass over any object finds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    api_version: Option<Name>,
    kind: Option<Name>,
    items: Option<IgnoredAny>,
    metadata: Metadata,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    creation_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
struct Status {
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    last_transition_time: Option<Timestamp>,
}

impl Summary {
    /// The newest creation or condition time.
    pub fn newest_time(&self) -> Option<Timestamp> {
        let conditions = self.status.conditions.iter();
        let transitions = conditions.map(|condition| condition.last_transition_time);
        transitions.fold(self.metadata.creation_timestamp, Option::max)
    }
}

/// The API server leaves the type out of the items of a built-in list, such as a PodList.
pub(super) struct ItemType {
    api_version: String,
    kind: String,
}

impl ItemType {
    pub fn of_list(fields: &Map<String, Value>) -> Option<Self> {
        let kind = fields.get("kind")?.as_str()?.strip_suffix("List")?;
        let api_version = fields.get("apiVersion")?.as_str()?;
        (!kind.is_empty()).then(|| Self {
            api_version: api_version.into(),
            kind: kind.into(),
        })
    }
}

/// Where in its file an object stands.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    Line(usize),
    /// Counted from 1. JSON is often all on one line.
    Object(usize),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Object(number) => write!(f, "object {number}"),
        }
    }
}

pub(super) struct Collector<T>(pub Vec<(Position, T)>);

impl<T> Default for Collector<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: FromObject> Collector<T> {
    /// Tells whether the text was enough. If not, the object is for [`Self::add_value`].
    pub fn add_text(
        &mut self,
        summary: &Summary,
        json: &str,
        item_type: Option<&ItemType>,
        line: Option<usize>,
    ) -> bool {
        let (api_version, kind) = match (&summary.api_version, &summary.kind, item_type) {
            _ if summary.items.is_some() => return false,
            (Some(api_version), Some(kind), _) => (api_version.as_str(), kind.as_str()),
            (None, None, Some(implied)) => (implied.api_version.as_str(), implied.kind.as_str()),
            _ => return false,
        };
        let text = ObjectText {
            api_version,
            kind,
            summary,
            json,
        };
        let Some(object) = T::from_text(text) else {
            return false;
        };
        self.push(object, line);
        true
    }

    /// `jq -s` over several dumps gives lists within a list, so this takes those apart too.
    pub fn add_value(
        &mut self,
        mut value: Value,
        item_type: Option<&ItemType>,
        line: Option<usize>,
    ) {
        let item_type_within = value.as_object().and_then(ItemType::of_list);
        let items = match &mut value {
            Value::Object(fields) => fields.get_mut("items").and_then(Value::as_array_mut),
            other => other.as_array_mut(),
        };
        if let Some(items) = items {
            for item in items.drain(..) {
                self.add_value(item, item_type_within.as_ref(), line);
            }
            return;
        }
        if let (Some(ItemType { api_version, kind }), Some(fields)) =
            (item_type, value.as_object_mut())
        {
            for (key, implied) in [("apiVersion", api_version), ("kind", kind)] {
                fields.entry(key).or_insert_with(|| implied.as_str().into());
            }
        }
        drop_nulls(&mut value);
        self.push(value.into(), line);
    }

    fn push(&mut self, object: T, line: Option<usize>) {
        let position = line.map_or(Position::Object(self.0.len() + 1), Position::Line);
        self.0.push((position, object));
    }
}

/// To Kubernetes a null field is an absent one.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
