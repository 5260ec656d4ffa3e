//! Pods.

use super::Meta;

#[derive(Clone, Debug, serde::Deserialize)]
pub struct Pod {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}

#[derive(Clone, Debug, serde::Deserialize)]
pub struct Service {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}

#[derive(Clone, Debug, serde::Deserialize)]
pub struct PersistentVolumeClaim {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}
