//! `workloadpreviews`: the status of a Workload that is not created.

use std::sync::Arc;

use axum::{body::Body, extract::State, response::Response};
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{API_VERSION, Shared, collection::Reader, may_read, require_scope};
use crate::{
    api::{Segments, require_sync, with_warnings},
    apiserver::{
        Accept, Caller, Offer, Status,
        catalog::{self, Resource, Scope, Verb},
    },
    explain::{Detail, report::WorkloadPreviewStatus},
    jobs::MAX_POD_SETS,
    model::{Kind, Object, Workload},
    store::View,
    trainjob::WorkloadError,
};

pub const PLURAL: &str = "workloadpreviews";
const KIND: &str = "WorkloadPreview";
/// As much as etcd stores of one object.
const MAX_BODY: usize = 1536 << 10;

/// What would become of a Workload if it were created now. Nothing is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadPreview {
    pub kind: String,
    pub api_version: String,
    /// The Workload's. It may be left out.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    /// A Workload's spec. As for a job, an absent queueName means the LocalQueue named default,
    /// and an absent priority that of priorityClassRef or of the default class.
    pub spec: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<WorkloadPreviewStatus>,
}

pub(super) fn resource() -> Resource {
    Resource {
        plural: PLURAL,
        singular: "workloadpreview",
        short_names: &[],
        kind: catalog::KindSchema::of::<WorkloadPreview>(KIND),
        scope: Scope::Namespaced,
        verbs: &[Verb::Create],
        subresources: Vec::new(),
    }
}

pub(super) async fn create(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    accept: Accept,
    Segments(namespace): Segments<String>,
    body: Body,
) -> Response {
    let state = Arc::clone(&shared.store.state());
    let respond = async {
        let body = axum::body::to_bytes(body, MAX_BODY).await.map_err(|_| {
            let message = format!("the body must be whole, and of {MAX_BODY} bytes at most");
            Status::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "RequestEntityTooLarge",
                message,
            )
        })?;
        require_sync(&state.readiness)?;
        require_scope(&state.coverage, Some(&namespace))?;
        let reply = accept.negotiate(Offer::Plain)?;
        let reader = Reader {
            sees_all_names: may_read(&caller, "").await,
        };
        let work = caller.run(move |cancellation| {
            let mut preview = WorkloadPreview::parse(&body, &namespace)?;
            let (view, detail) = (shared.store.view(), reader.widen(Detail::Full));
            let status = preview.answer(&view, detail, &|| cancellation.is_cancelled());
            preview.status = Some(status.map_err(NoPreview::into_status)?);
            Ok::<_, Status>((StatusCode::CREATED, reply.value(&preview)))
        });
        work.await?
    };
    with_warnings(&state.readiness, respond.await)
}

/// Why a preview has no status.
#[derive(Debug, thiserror::Error)]
pub enum NoPreview {
    /// Kueue would make or accept no such Workload.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unknown(String),
}

impl NoPreview {
    fn into_status(self) -> Status {
        match self {
            Self::Invalid(why) => Status::invalid(why),
            // Not 503, which clients would retry in vain.
            Self::Unknown(why) => Status::internal(why),
        }
    }
}

impl From<WorkloadError> for NoPreview {
    fn from(why: WorkloadError) -> Self {
        match why {
            WorkloadError::UnknownPriority(_) => Self::Unknown(why.to_string()),
            _ => Self::Invalid(why.to_string()),
        }
    }
}

impl WorkloadPreview {
    pub fn of(workload: &Value) -> Self {
        let part = |name| workload[name].as_object().cloned().unwrap_or_default();
        Self {
            kind: KIND.into(),
            api_version: API_VERSION.into(),
            metadata: part("metadata"),
            spec: part("spec"),
            status: None,
        }
    }

    pub fn answer(
        &self,
        view: &View,
        detail: Detail,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<WorkloadPreviewStatus, NoPreview> {
        let mut workload = self.workload()?;
        let takes_default = workload.priority.is_none() && workload.shape.priority_class.is_none();
        let filled = view
            .state
            .training
            .fill_defaults(&mut workload, &view.queues);
        filled.map_err(|why| why.given(&view.coverage))?;
        let status = view.preview_in_full(&workload, detail, is_cancelled);
        let mut status = status.ok_or_else(|| NoPreview::Invalid("it has started".into()))?;
        if takes_default
            && !view.coverage.is_listed(Kind::PriorityClass)
            && let Some(gap) = view.coverage.gap(Kind::PriorityClass)
        {
            let note = format!("a default PriorityClass could give it another priority: {gap}");
            status.pending.notes.push(note);
        }
        Ok(status)
    }

    fn parse(body: &[u8], namespace: &str) -> Result<Self, Status> {
        let json = &mut serde_json::Deserializer::from_slice(body);
        let mut preview: Self = serde_path_to_error::deserialize(json)
            .map_err(|error| Status::bad_request(format!("the body is no {KIND}: {error}")))?;
        for (field, expected) in [
            (&mut preview.kind, KIND),
            (&mut preview.api_version, API_VERSION),
        ] {
            if !field.is_empty() && field != expected {
                return Err(Status::bad_request(format!(
                    "expected {expected}, not {field:?}"
                )));
            }
            *field = expected.into();
        }
        let stated = preview
            .metadata
            .insert("namespace".into(), namespace.into());
        if stated.is_some_and(|stated| !stated.is_null() && stated != "" && stated != namespace) {
            return Err(Status::bad_request(
                "the namespace of the object does not match that of the request",
            ));
        }
        Ok(preview)
    }

    fn workload(&self) -> Result<Workload, NoPreview> {
        let mut metadata = self.metadata.clone();
        metadata.entry("name").or_insert("preview".into());
        let json = json!({"metadata": metadata, "spec": self.spec}).to_string();
        let decoded = Kind::Workload.decode(&json);
        match decoded.map_err(|error| NoPreview::Invalid(error.to_string()))? {
            Object::Workload(it) if (1..=MAX_POD_SETS).contains(&it.shape.pod_sets.len()) => {
                Ok(Arc::unwrap_or_clone(it))
            }
            _ => Err(NoPreview::Invalid(format!(
                "spec.podSets: must list 1 to {MAX_POD_SETS} pod sets"
            ))),
        }
    }
}
