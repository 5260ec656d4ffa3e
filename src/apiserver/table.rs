//! `meta.k8s.io` Tables, which kubectl prints.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Query, Status};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: Cow<'static, str>,
    pub r#type: Cow<'static, str>,
    pub format: Cow<'static, str>,
    pub description: Cow<'static, str>,
    /// Above 0 for a column that only `-o wide` shows.
    pub priority: i32,
}

impl Column {
    pub const NAME: Self = Self::new("Name", "string", "name", "The object's name.", 0);

    pub const fn text(name: &'static str, description: &'static str) -> Self {
        Self::new(name, "string", "", description, 0)
    }

    pub const fn integer(name: &'static str, description: &'static str) -> Self {
        Self::new(name, "integer", "", description, 0)
    }

    pub const fn wide(mut self) -> Self {
        self.priority = 1;
        self
    }

    const fn new(
        name: &'static str,
        r#type: &'static str,
        format: &'static str,
        description: &'static str,
        priority: i32,
    ) -> Self {
        use Cow::Borrowed;
        Self {
            name: Borrowed(name),
            r#type: Borrowed(r#type),
            format: Borrowed(format),
            description: Borrowed(description),
            priority,
        }
    }
}

/// How much of its object each row carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncludeObject {
    None,
    Metadata,
    Object,
}

impl IncludeObject {
    pub fn parse(query: &Query) -> Result<Self, Status> {
        match query.get("includeObject").as_deref() {
            None | Some("" | "Metadata") => Ok(Self::Metadata),
            Some("None") => Ok(Self::None),
            Some("Object") => Ok(Self::Object),
            Some(other) => Err(Status::bad_request(format_args!(
                "invalid includeObject {other:?}: expected None, Metadata or Object"
            ))),
        }
    }
}
