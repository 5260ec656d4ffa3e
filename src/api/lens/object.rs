//! The envelope that the kinds share.

use std::{borrow::Cow, collections::BTreeMap};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{API_VERSION, version::ResourceVersion};
use crate::{
    explain::report::{
        ClusterQueueStatus, CohortStatus, LocalQueueStatus, PendingWorkloadStatus,
        RunningWorkloadStatus,
    },
    model::{Labels, Meta, Name},
};

pub type PendingWorkload = Object<PendingWorkloadStatus>;
pub type RunningWorkload = Object<RunningWorkloadStatus>;
pub type CohortSummary = Object<CohortStatus>;
pub type LocalQueueSummary = Object<LocalQueueStatus>;
pub type ClusterQueueSummary = Object<ClusterQueueStatus>;

/// A read-only account of the Kueue object that has the same name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Object<S> {
    pub kind: Cow<'static, str>,
    pub api_version: Cow<'static, str>,
    pub metadata: Metadata,
    /// The time that the answer is for. Only on an object read by name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_at: Option<Timestamp>,
    pub status: S,
}

/// The name, UID, age and labels of the Kueue object.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: Name,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub namespace: Name,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub uid: Box<str>,
    /// The version of this answer, not of the Kueue object.
    pub resource_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    #[schemars(with = "BTreeMap<String, String>")]
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListMetadata {
    pub resource_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#continue: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remaining_item_count: Option<usize>,
}

impl<S> Object<S> {
    pub(super) fn new(
        kind: &'static str,
        meta: &Meta,
        version: ResourceVersion,
        status: S,
    ) -> Self {
        let Meta {
            namespace,
            name,
            uid,
            created,
            labels,
        } = meta.clone();
        Self {
            kind: kind.into(),
            api_version: API_VERSION.into(),
            metadata: Metadata {
                name,
                namespace,
                uid,
                resource_version: version.to_string(),
                creation_timestamp: created,
                labels,
            },
            observed_at: None,
            status,
        }
    }
}
