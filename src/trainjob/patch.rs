//! The content of a runtime patch.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::schema::{RUNTIME_SPEC_PATCH, SchemaError};
use crate::model::training::{JobSetSpec, Template};

/// What a patch changes. Two are equal when Trainer would find them so.
#[derive(Clone, Debug)]
pub struct PatchContent {
    json: Value,
    template: Result<Template<JobSetSpec>, Arc<serde_json::Error>>,
}

impl PatchContent {
    /// What it lays over the runtime's template.
    pub fn template(&self) -> Result<&Template<JobSetSpec>, &serde_json::Error> {
        self.template.as_ref().map_err(Arc::as_ref)
    }
}

impl<'de> Deserialize<'de> for PatchContent {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut json = Value::deserialize(from)?;
        let problems = RUNTIME_SPEC_PATCH.conform(&mut json);
        if let Some(problem) = problems.into_iter().find(SchemaError::prevents_decoding) {
            return Err(de::Error::custom(problem));
        }
        let template = Option::deserialize(&json["template"])
            .map(Option::unwrap_or_default)
            .map_err(Arc::new);
        Ok(Self { json, template })
    }
}

impl PartialEq for PatchContent {
    fn eq(&self, other: &Self) -> bool {
        RUNTIME_SPEC_PATCH.same(&self.json, &other.json)
    }
}
