//! Wire types and handlers for the two API groups and the webhooks.

pub mod lens;
pub mod metrics;
pub mod visibility;
pub mod webhooks;

use std::sync::Arc;

use axum::{
    Router,
    extract::{FromRequestParts, Path},
    response::{IntoResponse, Response},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    apiserver::{Catalog, Status, warn},
    store::{Readiness, Store},
};

pub fn catalog() -> Catalog {
    Catalog {
        groups: vec![lens::group(), visibility::group()],
    }
}

/// Both groups. They expect every request to have been authorized by its path.
pub fn routes(store: &Arc<Store>) -> Router {
    visibility::routes()
        .with_state(Arc::clone(store))
        .merge(lens::routes(store))
}

/// Before the first sync any answer could be wrong, and a 404 most of all.
fn require_sync(readiness: &Readiness) -> Result<(), Status> {
    readiness
        .unavailable
        .as_ref()
        .map_or(Ok(()), |why| Err(Status::unavailable(why)))
}

/// Errors get the warnings too: a stale 404 is as doubtful as a stale list.
fn with_warnings(readiness: &Readiness, response: impl IntoResponse) -> Response {
    let mut response = response.into_response();
    readiness
        .warnings
        .iter()
        .for_each(|warning| warn(&mut response, warning));
    response
}

fn write_json(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("wire types have string keys, and a Vec takes all");
}

/// [`Path`], failing with a `Status`.
struct Segments<T>(T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Segments<T> {
    type Rejection = Status;

    async fn from_request_parts(
        parts: &mut http::request::Parts,
        state: &S,
    ) -> Result<Self, Status> {
        let Path(segments) = Path::from_request_parts(parts, state)
            .await
            .map_err(Status::bad_request)?;
        Ok(Self(segments))
    }
}
