//! A TrainJob's fields as Go sees them.
//!
//! Trainer compares decoded structs, so whether `false` differs from an absent field depends on
//! whether that field is a pointer. JSON cannot tell; the table in [`fields`] can.

mod fields;

use std::{collections::HashSet, fmt};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::fields::{RUNTIME_SPEC_PATCH, TRAIN_JOB};
use crate::model;

#[derive(Clone, Copy, Debug)]
pub enum Type {
    Text,
    Int,
    Bool,
    Time,
    Quantity,
    /// Absent differs from the zero value.
    Pointer(&'static Type),
    /// Text of at most this many characters, by the CRD.
    Short(usize),
    /// A whole number of at least this, by the CRD.
    AtLeast(i64),
    Struct(&'static [(&'static str, Type)]),
    Map(&'static Type),
    List(&'static Type),
    /// A list with the CRD's limit on its length, and the field that must be unique in it.
    Bounded(&'static Type, usize, Option<&'static str>),
}

/// Where a value departs from its type.
#[derive(Debug)]
pub struct SchemaError {
    /// From the root of the value, with a dot before each field.
    pub path: String,
    pub violation: Violation,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Violation {
    #[error("must be {0}")]
    WrongType(&'static str),
    #[error("is not a field of Trainer v2.3.0")]
    UnknownField,
    #[error("may have at most {0} {1}")]
    TooLong(usize, &'static str),
    #[error("must be at least {0}")]
    TooSmall(i64),
    #[error("needs a {0} that no other entry has")]
    BadKey(&'static str),
}

impl SchemaError {
    /// The others are the CRD's business: a webhook reads past them.
    pub fn prevents_decoding(&self) -> bool {
        matches!(self.violation, Violation::WrongType(_))
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.path.trim_start_matches('.'),
            self.violation
        )
    }
}

impl Type {
    /// Drops null and unknown fields, as decoding would, and reports what is wrong with the rest.
    pub fn conform(&self, value: &mut Value) -> Vec<SchemaError> {
        match (self, value) {
            (Self::Pointer(inner), value) => inner.conform(value),
            (Self::Struct(fields), Value::Object(object)) => conform_struct(fields, object),
            (Self::Map(item), Value::Object(entries)) => entries
                .iter_mut()
                .flat_map(|(key, entry)| within(item.conform_entry(entry), || format!("[{key}]")))
                .collect(),
            (Self::List(item), Value::Array(entries)) => item.conform_each(entries),
            (Self::Bounded(item, most, key), Value::Array(entries)) => {
                let mut problems = item.conform_each(entries);
                if entries.len() > *most {
                    problems.push(Violation::TooLong(*most, "entries").here());
                }
                problems.extend(key.and_then(|key| first_bad_key(entries, key)));
                problems
            }
            // kubectl and the API server take 2.0 for 2.
            (Self::Int | Self::AtLeast(_), value) if let Some(whole) = whole_float(value) => {
                *value = whole.into();
                self.conform(value)
            }
            (Self::Short(most), Value::String(text)) if text.chars().count() > *most => {
                vec![Violation::TooLong(*most, "characters").here()]
            }
            (Self::AtLeast(least), value) if value.as_i64().is_some_and(|n| n < *least) => {
                vec![Violation::TooSmall(*least).here()]
            }
            (_, value) if self.is_scalar(value) => Vec::new(),
            _ => vec![Violation::WrongType(self.description()).here()],
        }
    }

    /// Kubernetes' semantic equality, of two values that conform. `Null` stands for absent.
    pub fn same(&self, a: &Value, b: &Value) -> bool {
        if a.is_null() && b.is_null() {
            return true;
        }
        match self {
            Self::Text | Self::Short(_) => text(a) == text(b),
            Self::Int | Self::AtLeast(_) => a.as_i64().unwrap_or(0) == b.as_i64().unwrap_or(0),
            Self::Bool => a.as_bool().unwrap_or(false) == b.as_bool().unwrap_or(false),
            Self::Time => time(a) == time(b),
            Self::Quantity => quantity(a).unwrap_or_default() == quantity(b).unwrap_or_default(),
            Self::Pointer(inner) => !a.is_null() && !b.is_null() && inner.same(a, b),
            Self::Struct(fields) => fields.iter().all(|(name, of)| of.same(&a[name], &b[name])),
            Self::Map(item) => {
                let size = |map: &Value| map.as_object().map_or(0, Map::len);
                let mut entries = a.as_object().into_iter().flatten();
                size(a) == size(b)
                    && entries.all(|(key, a)| b.get(key).is_some_and(|b| item.same(a, b)))
            }
            Self::List(item) | Self::Bounded(item, ..) => {
                let (a, b) = (entries(a), entries(b));
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| item.same(a, b))
            }
        }
    }

    fn conform_each(&self, entries: &mut [Value]) -> Vec<SchemaError> {
        let entries = entries.iter_mut().enumerate();
        entries
            .flat_map(|(index, entry)| within(self.conform_entry(entry), || format!("[{index}]")))
            .collect()
    }

    /// A list or map cannot leave an entry out, so there a null is the zero value.
    fn conform_entry(&self, entry: &mut Value) -> Vec<SchemaError> {
        if entry.is_null() {
            *entry = match self {
                Self::Text | Self::Short(_) => "".into(),
                Self::Int | Self::Quantity => 0.into(),
                _ => Map::new().into(),
            };
        }
        self.conform(entry)
    }

    fn is_scalar(&self, value: &Value) -> bool {
        match self {
            Self::Text | Self::Short(_) => value.is_string(),
            Self::Int | Self::AtLeast(_) => value.is_i64(),
            Self::Bool => value.is_boolean(),
            Self::Time => time(value).is_some(),
            Self::Quantity => quantity(value).is_some(),
            _ => false,
        }
    }

    fn description(&self) -> &'static str {
        match self {
            Self::Text | Self::Short(_) => "a string",
            Self::Int | Self::AtLeast(_) => "a whole number",
            Self::Bool => "true or false",
            Self::Time => "a time such as 2026-01-31T09:30:00Z",
            Self::Quantity => "a quantity such as 8, 500m or 64Gi",
            Self::Pointer(inner) => inner.description(),
            Self::Struct(_) | Self::Map(_) => "an object",
            Self::List(_) | Self::Bounded(..) => "a list",
        }
    }
}

impl Violation {
    fn here(self) -> SchemaError {
        SchemaError {
            path: String::new(),
            violation: self,
        }
    }
}

fn conform_struct(fields: &[(&str, Type)], object: &mut Map<String, Value>) -> Vec<SchemaError> {
    let mut problems = Vec::new();
    object.retain(|name, value| {
        let field = fields.iter().find(|(known, _)| known == name);
        let found = match field {
            None => vec![Violation::UnknownField.here()],
            Some(_) if value.is_null() => return false,
            Some((_, of)) => of.conform(value),
        };
        problems.extend(within(found, || format!(".{name}")));
        field.is_some()
    });
    problems
}

fn first_bad_key(entries: &[Value], key: &'static str) -> Option<SchemaError> {
    let mut seen = HashSet::new();
    let mut keys = entries.iter().map(|entry| text(&entry[key]));
    let index = keys.position(|key| key.is_empty() || !seen.insert(key))?;
    Some(SchemaError {
        path: format!("[{index}]"),
        violation: Violation::BadKey(key),
    })
}

/// Puts a step in front of each path. Paths are built on the way out, so valid input builds none.
fn within(mut problems: Vec<SchemaError>, step: impl Fn() -> String) -> Vec<SchemaError> {
    for problem in &mut problems {
        problem.path.insert_str(0, &step());
    }
    problems
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn whole_float(value: &Value) -> Option<i64> {
    if !value.is_f64() {
        return None;
    }
    value.as_f64()?.to_string().parse().ok()
}

fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn quantity(value: &Value) -> Option<model::Quantity> {
    model::Quantity::deserialize(value).ok()
}
