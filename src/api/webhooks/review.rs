//! `AdmissionReview` on the wire.
//!
//! As with controller-runtime, the HTTP status is always 200, and a refusal's code is in the body.
//! kube's own types would build and copy a tree of each object, where we read a few fields.

use std::{borrow::Cow, collections::BTreeMap, convert::Infallible, fmt::Display, sync::Arc};

use axum::{
    extract::FromRequest,
    response::{IntoResponse, Response},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::TryStreamExt;
use http::{HeaderValue, StatusCode, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    api::write_json,
    apiserver::User,
    trainjob::{InvalidJob, TimeEdit, TrainJob},
};

const V1: &str = "admission.k8s.io/v1";
const V1BETA1: &str = "admission.k8s.io/v1beta1";
const KIND: &str = "AdmissionReview";
const JSON: &str = "application/json";

/// Room for two objects of 3 MiB, the most that kube-apiserver accepts.
const MAX_BODY: usize = 7 << 20;
/// Decoding more than this would hold up the thread's other requests.
const LARGE_BODY: usize = 128 << 10;
/// A small value takes a hundred times its length once decoded. Real jobs have a few thousand.
const MAX_VALUES: usize = 200_000;
/// A client reads no answer until it has sent its body, so we discard this much before giving up.
const MAX_DISCARDED: usize = 4 * MAX_BODY;

/// A request's body, or why it cannot be read.
pub struct ReviewBody(Result<Vec<u8>, AdmissionError>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionReview<'a, J> {
    #[serde(borrow)]
    api_version: Option<Cow<'a, str>>,
    #[serde(borrow)]
    kind: Option<Cow<'a, str>>,
    #[serde(borrow)]
    request: AdmissionRequest<'a, J>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest<'a, J = Result<Arc<TrainJob>, InvalidJob>> {
    #[serde(default)]
    uid: String,
    #[serde(default)]
    pub operation: AdmissionOperation,
    #[serde(borrow)]
    user_info: Option<&'a RawValue>,
    object: Option<J>,
    old_object: Option<J>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum AdmissionOperation {
    Create,
    Update,
    Delete,
    Connect,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UserInfo {
    username: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

/// Why a request is not allowed.
pub struct AdmissionError {
    code: StatusCode,
    reason: &'static str,
    message: String,
}

#[derive(Default)]
pub struct AdmissionResponse {
    pub patch: Vec<TimeEdit>,
    pub warnings: Vec<String>,
    uid: String,
    is_beta: bool,
    error: Option<AdmissionError>,
}

impl<S: Sync> FromRequest<S> for ReviewBody {
    type Rejection = Infallible;

    async fn from_request(request: axum::extract::Request, _: &S) -> Result<Self, Infallible> {
        let is_json = request
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|content_type| content_type == JSON);
        Ok(Self(match read(request.into_body()).await {
            Ok(_) if !is_json => Err(AdmissionError::malformed(
                "the content type must be application/json",
            )),
            body => body,
        }))
    }
}

async fn read(body: axum::body::Body) -> Result<Vec<u8>, AdmissionError> {
    let mut chunks = body.into_data_stream();
    let (mut bytes, mut length) = (Vec::new(), 0);
    while length < MAX_DISCARDED
        && let Some(chunk) = chunks.try_next().await.map_err(AdmissionError::malformed)?
    {
        length += chunk.len();
        if length < MAX_BODY {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length >= MAX_BODY {
        return Err(AdmissionError {
            code: StatusCode::PAYLOAD_TOO_LARGE,
            reason: "RequestEntityTooLarge",
            message: format!(
                "the review is too large: it must be under {} MiB",
                MAX_BODY >> 20
            ),
        });
    }
    Ok(bytes)
}

impl ReviewBody {
    /// Has `hook` answer the request, if the body holds one.
    pub async fn respond(
        self,
        hook: impl AsyncFnOnce(
            &AdmissionRequest<'_>,
            &mut AdmissionResponse,
        ) -> Result<(), AdmissionError>,
    ) -> AdmissionResponse {
        let mut response = AdmissionResponse::default();
        let outcome = async {
            let body = self.0?;
            let (mut request, is_beta) = if body.len() > LARGE_BODY {
                tokio::task::block_in_place(|| parse(&body))?
            } else {
                parse(&body)?
            };
            response.uid = std::mem::take(&mut request.uid);
            response.is_beta = is_beta;
            hook(&request, &mut response).await
        };
        response.error = outcome.await.err();
        if let Some(AdmissionError { code, message, .. }) = &response.error {
            // Not at a higher level, since anyone may post a review.
            tracing::debug!(uid = ?response.uid, %code, ?message, "did not admit a TrainJob");
        }
        response
    }
}

/// The request, and whether it is in v1beta1.
fn parse(body: &[u8]) -> Result<(AdmissionRequest<'_>, bool), AdmissionError> {
    if memchr::memchr3_iter(b',', b'{', b'[', body)
        .nth(MAX_VALUES)
        .is_some()
    {
        let cause = format!("the review is too large: it must hold under {MAX_VALUES} values");
        return Err(AdmissionError::malformed(cause));
    }
    let text = str::from_utf8(body).map_err(not_a_review)?;
    // One pass is enough for a valid review. One with a bad job is read again, to say what is wrong.
    match serde_json::from_str::<AdmissionReview<'_, TrainJob>>(text) {
        Ok(review) => review.into_request(Ok),
        Err(_) => serde_json::from_str::<AdmissionReview<'_, &RawValue>>(text)
            .map_err(not_a_review)?
            .into_request(|json| TrainJob::from_json(json.get())),
    }
}

fn not_a_review(cause: impl Display) -> AdmissionError {
    AdmissionError::malformed(format!("the body is not an {KIND}: {cause}"))
}

impl<'a, J> AdmissionReview<'a, J> {
    fn into_request(
        self,
        decode: impl Fn(J) -> Result<TrainJob, InvalidJob>,
    ) -> Result<(AdmissionRequest<'a>, bool), AdmissionError> {
        let version = self.api_version.as_deref().unwrap_or(V1);
        if ![V1, V1BETA1].contains(&version) || self.kind.as_deref().unwrap_or(KIND) != KIND {
            return Err(not_a_review("its apiVersion or kind is another"));
        }
        let request = AdmissionRequest {
            uid: self.request.uid,
            operation: self.request.operation,
            user_info: self.request.user_info,
            object: self.request.object.map(|job| decode(job).map(Arc::new)),
            old_object: self.request.old_object.map(|job| decode(job).map(Arc::new)),
        };
        Ok((request, version == V1BETA1))
    }
}

impl AdmissionRequest<'_> {
    pub fn job(&self) -> Result<&Arc<TrainJob>, AdmissionError> {
        required("object", self.object.as_ref())
    }

    /// The old job, if this is an update.
    pub fn replaced(&self) -> Result<Option<&TrainJob>, AdmissionError> {
        let is_update = self.operation == AdmissionOperation::Update;
        is_update.then(|| self.old_job()).transpose()
    }

    pub fn old_job(&self) -> Result<&TrainJob, AdmissionError> {
        required("oldObject", self.old_object.as_ref()).map(Arc::as_ref)
    }

    /// After its creation a job has a real place in the queue.
    pub fn wants_preview(&self, job: &TrainJob) -> bool {
        self.operation == AdmissionOperation::Create && job.queue().is_some()
    }

    /// Whom the sender claims to ask for. If that cannot be read, a nameless user with no groups.
    pub fn user(&self) -> User {
        let info = self
            .user_info
            .and_then(|json| serde_json::from_str(json.get()).ok());
        let UserInfo {
            username,
            uid,
            groups,
            extra,
        } = info.unwrap_or_default();
        User {
            name: username,
            uid,
            groups,
            extra,
        }
    }
}

fn required<'a>(
    field: &str,
    job: Option<&'a Result<Arc<TrainJob>, InvalidJob>>,
) -> Result<&'a Arc<TrainJob>, AdmissionError> {
    let job =
        job.ok_or_else(|| AdmissionError::malformed(format!("request.{field} is missing")))?;
    job.as_ref().map_err(|error| {
        AdmissionError::malformed(format!("request.{field} is not a TrainJob: {error}"))
    })
}

impl AdmissionError {
    pub fn malformed(message: impl Display) -> Self {
        Self {
            code: StatusCode::BAD_REQUEST,
            reason: "BadRequest",
            message: message.to_string(),
        }
    }

    pub fn denied(message: String) -> Self {
        Self {
            code: StatusCode::FORBIDDEN,
            reason: "Forbidden",
            message,
        }
    }

    pub fn into_denial(self) -> Self {
        Self::denied(self.message)
    }
}

impl AdmissionResponse {
    /// The same response, without any error.
    pub fn allowed(self) -> Self {
        Self {
            error: None,
            ..self
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WireReview<'a> {
    kind: &'a str,
    api_version: &'a str,
    response: WireResponse<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WireResponse<'a> {
    uid: &'a str,
    allowed: bool,
    status: WireStatus<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct WireStatus<'a> {
    metadata: BTreeMap<(), ()>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    code: u16,
}

impl IntoResponse for AdmissionResponse {
    fn into_response(self) -> Response {
        let error = self.error.as_ref();
        let patch = (!self.patch.is_empty()).then(|| BASE64_STANDARD.encode(json(&self.patch)));
        // kube-apiserver drops a warning that holds a control character.
        let printable = |warning: &String| warning.replace(char::is_control, " ");
        let response = WireResponse {
            uid: &self.uid,
            allowed: error.is_none(),
            status: WireStatus {
                metadata: BTreeMap::new(),
                message: error.map(|error| error.message.as_str()),
                reason: error.map(|error| error.reason),
                code: error.map_or(StatusCode::OK, |error| error.code).as_u16(),
            },
            patch_type: patch.is_some().then_some("JSONPatch"),
            patch,
            warnings: self.warnings.iter().map(printable).collect(),
        };
        let review = WireReview {
            kind: KIND,
            api_version: if self.is_beta { V1BETA1 } else { V1 },
            response,
        };
        (
            [(CONTENT_TYPE, HeaderValue::from_static(JSON))],
            json(&review),
        )
            .into_response()
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(512);
    write_json(&mut json, value);
    json
}
