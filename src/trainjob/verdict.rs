//! What validation finds, and how much of it each caller may be told.

use std::fmt;

use itertools::Itertools;
use serde_json::Value;

use crate::model::{Key, Kind};

/// Further errors are only counted.
const MAX_ERRORS_SHOWN: usize = 128;

#[derive(Debug, Default)]
pub struct Verdict {
    errors: Vec<FieldError>,
    /// They accompany a denial too.
    pub warnings: Vec<String>,
    /// The objects that were looked for in vain. A stale registry may have misled the verdict.
    pub missing: Vec<(Kind, Key)>,
}

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Is told nothing that was copied out of the cluster's objects.
    Anyone,
    /// Is known to be allowed to read the job's namespace.
    Reader,
}

/// One broken rule, in the form of Kubernetes' field errors.
#[derive(Debug)]
pub(super) struct FieldError {
    text: String,
    private: Option<String>,
}

impl Verdict {
    pub fn is_allowed(&self) -> bool {
        self.errors.is_empty()
    }

    /// Whether a reader would be told more than anyone else.
    pub fn has_private_details(&self) -> bool {
        self.errors.iter().any(|error| error.private.is_some())
    }

    /// Each distinct error.
    pub fn errors(&self, audience: Audience) -> impl Iterator<Item = String> {
        let errors = self.errors.iter();
        errors.map(move |error| error.message(audience)).unique()
    }

    /// The errors as one message, joined as Kubernetes joins them. `None` if the job is allowed.
    pub fn denial(&self, audience: Audience) -> Option<String> {
        let mut errors: Vec<_> = self.errors(audience).collect();
        if errors.len() <= 1 {
            return errors.pop();
        }
        if errors.len() > MAX_ERRORS_SHOWN {
            let hidden = errors.drain(MAX_ERRORS_SHOWN..).count();
            errors.push(format!("and {hidden} more"));
        }
        Some(format!("[{}]", errors.join(", ")))
    }

    pub(super) fn deny(&mut self, error: FieldError) {
        self.errors.push(error);
    }
}

impl FieldError {
    /// An error that belongs to no field.
    pub fn general(text: impl fmt::Display) -> Self {
        Self {
            text: text.to_string(),
            private: None,
        }
    }

    /// `value` and `why` must come from the TrainJob alone; see [`revealing`](Self::revealing).
    pub fn invalid(path: &str, value: impl Into<Value>, why: impl fmt::Display) -> Self {
        Self::general(format_args!(
            "{path}: Invalid value: {}: {why}",
            value.into()
        ))
    }

    pub fn forbidden(path: &str, why: impl fmt::Display) -> Self {
        Self::general(format_args!("{path}: Forbidden: {why}"))
    }

    pub fn required(path: &str) -> Self {
        Self::general(format_args!("{path}: Required value"))
    }

    /// Adds a detail from another object, for readers only.
    pub fn revealing(mut self, detail: String) -> Self {
        self.private = Some(detail);
        self
    }

    fn message(&self, audience: Audience) -> String {
        match (&self.private, audience) {
            (Some(detail), Audience::Reader) => format!("{} ({detail})", self.text),
            _ => self.text.clone(),
        }
    }
}
