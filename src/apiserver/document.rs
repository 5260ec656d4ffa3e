//! A JSON document that never changes while the server runs.

use axum::{
    response::{IntoResponse, Response},
    routing::{MethodRouter, get},
};
use bytes::Bytes;
use ring::digest::{SHA512, digest};
use serde_json::Value;

use super::{Accept, Offer, Reply};

/// Rendered once, and tagged by its content so that all replicas agree.
#[derive(Clone)]
pub struct Document {
    json: Bytes,
    pub hash: String,
}

impl Document {
    pub fn new(value: &Value) -> Self {
        let json = Bytes::from(value.to_string());
        let hash = hex(digest(&SHA512, &json).as_ref()).to_uppercase();
        Self { json, hash }
    }

    pub fn send(&self, reply: Reply) -> Response {
        reply.with_etag(&self.hash, |reply| reply.json(self.json.clone()))
    }

    pub fn answer(&self, accept: Accept) -> Response {
        let reply = accept.negotiate(Offer::Plain);
        reply.map(|reply| self.send(reply)).into_response()
    }

    pub fn route(self) -> MethodRouter {
        get(async move |accept: Accept| self.answer(accept))
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
