//! The content of a runtime patch.
//!
//! Decoding it is most of a review's work, and the same text keeps coming: to both hooks, in both
//! versions of every update, and from Kueue for every job of a flavor. So recent ones are kept.

use std::sync::{Arc, LazyLock};

use moka::sync::Cache;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use super::schema::{Problem, RUNTIME_SPEC_PATCH};
use crate::model::training::{JobSetSpec, Template};

/// Of JSON text. Decoded, it takes some tens of times as much.
const KEPT_BYTES: u64 = 128 * 1024;
const LARGEST_KEPT: usize = 8 * 1024;

/// What a patch changes. Two are equal when Trainer would find them so.
#[derive(Clone, Debug)]
pub struct PatchContent(Arc<Decoded>);

#[derive(Debug)]
struct Decoded {
    json: Value,
    template: serde_json::Result<Template<JobSetSpec>>,
}

impl PatchContent {
    /// What it lays over the runtime's template.
    pub fn template(&self) -> Result<&Template<JobSetSpec>, &serde_json::Error> {
        self.0.template.as_ref()
    }

    fn decode<E: de::Error>(text: &str) -> Result<Self, E> {
        let mut json = serde_json::from_str(text).map_err(E::custom)?;
        let problems = RUNTIME_SPEC_PATCH.conform(&mut json);
        if let Some(problem) = problems.into_iter().find(Problem::prevents_decoding) {
            return Err(E::custom(problem));
        }
        let template = Option::deserialize(&json["template"]).map(Option::unwrap_or_default);
        Ok(Self(Arc::new(Decoded { json, template })))
    }
}

impl<'de> Deserialize<'de> for PatchContent {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        static RECENT: LazyLock<Cache<Box<str>, PatchContent>> = LazyLock::new(|| {
            let cache = Cache::<Box<str>, _>::builder().max_capacity(KEPT_BYTES);
            cache.weigher(|text, _| text.len() as u32).build()
        });

        let text: Box<str> = Box::<RawValue>::deserialize(from)?.into();
        if text.len() > LARGEST_KEPT {
            return Self::decode(&text);
        }
        if let Some(known) = RECENT.get(&text) {
            return Ok(known);
        }
        let content = Self::decode(&text)?;
        RECENT.insert(text, content.clone());
        Ok(content)
    }
}

impl PartialEq for PatchContent {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || RUNTIME_SPEC_PATCH.same(&self.0.json, &other.0.json)
    }
}
