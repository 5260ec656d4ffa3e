//! A JSON document that never changes while the server runs.

use axum::{
    response::{IntoResponse, Response},
    routing::{MethodRouter, get},
};
use bytes::Bytes;
use ring::digest::{SHA512, digest};
use serde_json::Value;

use super::{Accept, Caller, Offer, Reply};

/// Rendered once, and tagged by its content so that all replicas agree.
#[derive(Clone)]
pub struct StaticDocument {
    json: Bytes,
    pub hash: String,
}

impl StaticDocument {
    pub fn new(value: &Value) -> Self {
        let json = Bytes::from(value.to_string());
        let hash = hex(digest(&SHA512, &json).as_ref()).to_uppercase();
        Self { json, hash }
    }

    pub async fn send(&self, reply: Reply, caller: &Caller) -> Response {
        let is_cheap = reply.is_compact_json();
        let Self { json, hash } = self.clone();
        let send = move || reply.with_etag(&hash, |reply| reply.json(json));
        if is_cheap {
            return send();
        }
        caller.run(|_| send()).await.into_response()
    }

    pub async fn answer(&self, accept: Accept, caller: &Caller) -> Response {
        match accept.negotiate(Offer::Plain) {
            Ok(reply) => self.send(reply, caller).await,
            Err(status) => status.into_response(),
        }
    }

    pub fn route(self) -> MethodRouter {
        get(async move |accept: Accept, caller: Caller| self.answer(accept, &caller).await)
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
