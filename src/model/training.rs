//! Training runtimes.

use super::Meta;

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct TrainingRuntime {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct JobSet {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}
