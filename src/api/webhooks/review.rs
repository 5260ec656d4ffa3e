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

/// A request's body, or why it will not do.
pub struct Body(Result<Vec<u8>, Refusal>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a, J> {
    #[serde(borrow)]
    api_version: Option<Cow<'a, str>>,
    #[serde(borrow)]
    kind: Option<Cow<'a, str>>,
    #[serde(borrow)]
    request: Request<'a, J>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a, J = Result<Arc<TrainJob>, InvalidJob>> {
    #[serde(default)]
    uid: String,
    #[serde(default)]
    pub operation: Operation,
    #[serde(borrow)]
    user_info: Option<&'a RawValue>,
    object: Option<J>,
    old_object: Option<J>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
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
pub struct Refusal {
    code: StatusCode,
    reason: &'static str,
    message: String,
}

#[derive(Default)]
pub struct Answer {
    pub patch: Vec<TimeEdit>,
    pub warnings: Vec<String>,
    uid: String,
    is_beta: bool,
    refusal: Option<Refusal>,
}

impl<S: Sync> FromRequest<S> for Body {
    type Rejection = Infallible;

    async fn from_request(request: axum::extract::Request, _: &S) -> Result<Self, Infallible> {
        let is_json = request
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|it| it == JSON);
        Ok(Self(match read(request.into_body()).await {
            Ok(_) if !is_json => Err(Refusal::malformed(
                "the content type must be application/json",
            )),
            body => body,
        }))
    }
}

async fn read(body: axum::body::Body) -> Result<Vec<u8>, Refusal> {
    let mut chunks = body.into_data_stream();
    let (mut bytes, mut length) = (Vec::new(), 0);
    while length < MAX_DISCARDED
        && let Some(chunk) = chunks.try_next().await.map_err(Refusal::malformed)?
    {
        length += chunk.len();
        if length < MAX_BODY {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length >= MAX_BODY {
        return Err(Refusal {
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

impl Body {
    /// Has `hook` answer the request, if the body holds one.
    pub async fn answer(
        self,
        hook: impl AsyncFnOnce(&Request<'_>, &mut Answer) -> Result<(), Refusal>,
    ) -> Answer {
        let mut answer = Answer::default();
        let outcome = async {
            let body = self.0?;
            let (mut request, is_beta) = if body.len() > LARGE_BODY {
                tokio::task::block_in_place(|| parse(&body))?
            } else {
                parse(&body)?
            };
            answer.uid = std::mem::take(&mut request.uid);
            answer.is_beta = is_beta;
            hook(&request, &mut answer).await
        };
        answer.refusal = outcome.await.err();
        answer
    }
}

/// The request, and whether it is in v1beta1.
fn parse(body: &[u8]) -> Result<(Request<'_>, bool), Refusal> {
    if memchr::memchr3_iter(b',', b'{', b'[', body)
        .nth(MAX_VALUES)
        .is_some()
    {
        let cause = format!("the review is too large: it must hold under {MAX_VALUES} values");
        return Err(Refusal::malformed(cause));
    }
    let text = str::from_utf8(body).map_err(not_a_review)?;
    // One pass does for a sound review. One with a bad job is read again, to say what is wrong.
    match serde_json::from_str::<Review<'_, TrainJob>>(text) {
        Ok(review) => review.open(Ok),
        Err(_) => serde_json::from_str::<Review<'_, &RawValue>>(text)
            .map_err(not_a_review)?
            .open(|json| TrainJob::from_json(json.get())),
    }
}

fn not_a_review(cause: impl Display) -> Refusal {
    Refusal::malformed(format!("the body is not an {KIND}: {cause}"))
}

impl<'a, J> Review<'a, J> {
    fn open(
        self,
        decode: impl Fn(J) -> Result<TrainJob, InvalidJob>,
    ) -> Result<(Request<'a>, bool), Refusal> {
        let version = self.api_version.as_deref().unwrap_or(V1);
        if ![V1, V1BETA1].contains(&version) || self.kind.as_deref().unwrap_or(KIND) != KIND {
            return Err(not_a_review("its apiVersion or kind is another"));
        }
        let request = Request {
            uid: self.request.uid,
            operation: self.request.operation,
            user_info: self.request.user_info,
            object: self.request.object.map(|job| decode(job).map(Arc::new)),
            old_object: self.request.old_object.map(|job| decode(job).map(Arc::new)),
        };
        Ok((request, version == V1BETA1))
    }
}

impl Request<'_> {
    pub fn job(&self) -> Result<&Arc<TrainJob>, Refusal> {
        required("object", self.object.as_ref())
    }

    /// The old job, if this is an update.
    pub fn replaced(&self) -> Result<Option<&TrainJob>, Refusal> {
        let is_update = self.operation == Operation::Update;
        is_update.then(|| self.old_job()).transpose()
    }

    pub fn old_job(&self) -> Result<&TrainJob, Refusal> {
        required("oldObject", self.old_object.as_ref()).map(Arc::as_ref)
    }

    /// After its creation a job has a real place in the queue.
    pub fn wants_preview(&self, job: &TrainJob) -> bool {
        self.operation == Operation::Create && job.queue().is_some()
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
) -> Result<&'a Arc<TrainJob>, Refusal> {
    let job = job.ok_or_else(|| Refusal::malformed(format!("request.{field} is missing")))?;
    job.as_ref()
        .map_err(|error| Refusal::malformed(format!("request.{field} is not a TrainJob: {error}")))
}

impl Refusal {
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

impl Answer {
    /// The same answer, without any refusal.
    pub fn allowed(self) -> Self {
        Self {
            refusal: None,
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

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let refusal = self.refusal.as_ref();
        let patch = (!self.patch.is_empty()).then(|| BASE64_STANDARD.encode(json(&self.patch)));
        // kube-apiserver drops a warning that holds a control character.
        let printable = |warning: &String| warning.replace(char::is_control, " ");
        let response = WireResponse {
            uid: &self.uid,
            allowed: refusal.is_none(),
            status: WireStatus {
                metadata: BTreeMap::new(),
                message: refusal.map(|refusal| refusal.message.as_str()),
                reason: refusal.map(|refusal| refusal.reason),
                code: refusal
                    .map_or(StatusCode::OK, |refusal| refusal.code)
                    .as_u16(),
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
