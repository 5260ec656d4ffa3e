//! Nodes.

use super::Meta;

#[derive(Clone, Debug, serde::Deserialize)]
pub struct Node {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}
