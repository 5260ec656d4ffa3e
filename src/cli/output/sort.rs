//! `--sort-by`, with kubectl's JSONPath dialect and its order.

use std::str::FromStr;

use itertools::Itertools;
use jsonpath_rust::{
    parser::{model::JpQuery, parse_json_path},
    query::js_path_process,
};
use serde_json::Value;

use crate::{app::Failure, model::Quantity};

#[derive(Clone)]
pub struct SortBy {
    text: String,
    query: JpQuery,
}

/// As in kubectl, a missing field comes first, and `512Mi` before `1Gi`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Missing,
    Quantity(Quantity),
    Text(String),
}

impl FromStr for SortBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let query = parse_json_path(&standard_json_path(text))
            .map_err(|_| "expected a JSONPath, such as .status.priority")?;
        let text = text.into();
        Ok(Self { text, query })
    }
}

impl SortBy {
    /// Equal items keep their order. Returns whether any of them has the field.
    pub fn sort<T>(&self, items: &mut Vec<T>, key: impl Fn(&T) -> SortKey) -> bool {
        let mut keyed: Vec<_> = items.drain(..).map(|item| (key(&item), item)).collect();
        keyed.sort_by(|(left, _), (right, _)| left.cmp(right));
        let has_field = keyed.iter().any(|(key, _)| *key != SortKey::Missing);
        items.extend(keyed.into_iter().map(|(_, item)| item));
        has_field
    }

    pub fn key(&self, object: &Value) -> SortKey {
        let found = js_path_process(&self.query, object).unwrap_or_default();
        let text = match found.first().map(|field| field.val) {
            None | Some(Value::Null | Value::Array(_) | Value::Object(_)) => {
                return SortKey::Missing;
            }
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        text.parse().map_or(SortKey::Text(text), SortKey::Quantity)
    }

    pub fn no_such_field(&self) -> Failure {
        Failure::Usage(format!(
            "cannot sort by {}: no item has a number or a text there; -o json shows the fields",
            self.text
        ))
    }
}

/// kubectl makes the braces and the first dot optional, and takes any character in a name, with
/// `\.` for a dot. RFC 9535 takes such names only in brackets.
fn standard_json_path(text: &str) -> String {
    let unbraced = text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    let mut chars = unbraced.unwrap_or(text).trim_start_matches('$').chars();
    let (mut path, mut name) = (String::from("$"), String::new());
    loop {
        let next = chars.next();
        if matches!(next, None | Some('.' | '[')) && !name.is_empty() {
            path += &format!("['{}']", std::mem::take(&mut name));
        }
        match next {
            None => return path,
            Some('.') => {}
            Some('\\') => name.extend(chars.next()),
            Some('[') => {
                path.push('[');
                let selector = chars.by_ref().take_while_inclusive(|c| *c != ']');
                path.extend(selector.filter(|c| *c != '\\'));
            }
            Some(c) => name.push(c),
        }
    }
}
