//! Query parameters, read as Kubernetes reads them.
//!
//! Authorization decides on `watch` and `fieldSelector`. Handlers must read them through this
//! module too, or they could serve something other than what was allowed.

use std::{borrow::Cow, convert::Infallible};

use axum::extract::FromRequestParts;
use http::{Uri, request::Parts};

use super::Status;

/// Room for both selectors and a continue token.
const MAX_URL_BYTES: usize = 32 * 1024;
/// Room for a set of a hundred names.
const MAX_SELECTOR_BYTES: usize = 8 * 1024;

/// A request's query string.
#[derive(Clone, Debug)]
pub struct Query(Uri);

/// One term of a field selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldRequirement {
    pub field: String,
    /// False for `!=`.
    pub equal: bool,
    pub value: String,
}

impl Query {
    /// The query of `uri`.
    pub fn of(uri: &Uri) -> Self {
        Self(uri.clone())
    }

    pub(super) fn path(&self) -> &str {
        self.0.path()
    }

    pub(super) fn check_length(&self) -> Result<(), Status> {
        let length = self.0.path_and_query().map_or(0, |url| url.as_str().len());
        if length > MAX_URL_BYTES {
            return Err(Status::uri_too_long(format_args!(
                "the URL is too long: it has {length} bytes, and may have {MAX_URL_BYTES}"
            )));
        }
        Ok(())
    }

    /// The text of `labelSelector` or `fieldSelector`, which is empty if absent.
    pub fn selector(&self, name: &str) -> Result<Cow<'_, str>, Status> {
        let text = self.get(name).unwrap_or_default();
        if text.len() > MAX_SELECTOR_BYTES {
            return Err(Status::bad_request(format_args!(
                "{name} is too long: it has {} bytes, and may have {MAX_SELECTOR_BYTES}",
                text.len()
            )));
        }
        Ok(text)
    }

    /// The first value of a parameter, decoded.
    pub fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        first(&self.0, name)
    }

    /// Whether a parameter is present with any value but `0` or `false`.
    pub fn flag(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    /// The terms of `fieldSelector`, all of which must hold.
    pub fn field_selector(&self) -> Result<Vec<FieldRequirement>, Status> {
        let selector = self.selector("fieldSelector")?;
        let mut escaped = false;
        let separates = move |character| {
            let separates = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            separates
        };
        selector
            .split(separates)
            .filter(|term| !term.is_empty())
            .map(|term| {
                FieldRequirement::parse(term).ok_or_else(|| {
                    Status::bad_request(format_args!(
                        "invalid field selector {term:?}: expected FIELD=VALUE or FIELD!=VALUE"
                    ))
                })
            })
            .collect()
    }
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.uri))
    }
}

impl FieldRequirement {
    fn parse(term: &str) -> Option<Self> {
        let (field, value) = term.split_once('=')?;
        let (field, equal, value) = match field.strip_suffix('!') {
            Some(field) => (field, false, value),
            None => (field, true, value.strip_prefix('=').unwrap_or(value)),
        };
        Some(Self {
            field: field.to_owned(),
            equal,
            value: unescape(value)?,
        })
    }
}

pub(super) fn first<'a>(uri: &'a Uri, name: &str) -> Option<Cow<'a, str>> {
    form_urlencoded::parse(uri.query()?.as_bytes())
        .find(|(key, _)| key == name)
        .map(|(_, value)| value)
}

fn unescape(value: &str) -> Option<String> {
    let mut plain = String::with_capacity(value.len());
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => plain.push(characters.next().filter(|next| "\\,=".contains(*next))?),
            '=' => return None,
            _ => plain.push(character),
        }
    }
    Some(plain)
}
