//! `/sign-in`: how the page gets the token that it sends with each request.
//!
//! No cookie is used. A browser sends a host's cookies to all its ports, where another user of
//! the machine may listen.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    routing::{MethodRouter, get},
};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::apiserver::{Secret, Status, bearer_authorization};

pub enum SignIn {
    /// Whoever reaches the port may read.
    None,
    /// A browser opens an address that holds a secret.
    Address(OneTimeSecret),
    /// Each caller brings a token of the cluster, or a proxy in front of us adds it.
    Token,
}

/// Trades the secret in the printed address for the server's key, once.
///
/// The address ends up in the browser's history, and often in its command line, which every user
/// of the machine can read.
pub struct OneTimeSecret {
    key: Secret,
    secret: Mutex<Secret>,
    announce: Box<dyn Fn(&Secret) + Send + Sync>,
}

impl OneTimeSecret {
    /// Calls `announce` with each secret that replaces a used one.
    pub fn new(
        key: Secret,
        first: Secret,
        announce: impl Fn(&Secret) + Send + Sync + 'static,
    ) -> Self {
        Self {
            key,
            secret: Mutex::new(first),
            announce: Box::new(announce),
        }
    }
}

impl SignIn {
    pub(super) fn routes(self) -> Router {
        let route = match self {
            Self::None => method("none"),
            Self::Address(one_time) => method("address")
                .post(redeem)
                .with_state(Arc::new(one_time)),
            // The page asks without a token, so one that arrives is a proxy's.
            Self::Token => get(async |headers: HeaderMap| {
                let is_proxied = bearer_authorization(&headers).is_some();
                Json(json!({"method": if is_proxied { "proxy" } else { "token" }}))
            }),
        };
        Router::new().route("/sign-in", route)
    }
}

fn method<S: Clone + Send + Sync + 'static>(name: &str) -> MethodRouter<S> {
    get(Json(json!({"method": name})))
}

async fn redeem(
    State(one_time): State<Arc<OneTimeSecret>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Status> {
    let mut secret = one_time.secret.lock();
    if !secret.is_in(&headers) {
        let message = "this address has been used, or is from an earlier run";
        return Err(Status::new(
            StatusCode::UNAUTHORIZED,
            "Unauthorized",
            message,
        ));
    }
    *secret = Secret::random().map_err(Status::internal)?;
    (one_time.announce)(&secret);
    Ok(Json(json!({"token": one_time.key.expose()})))
}
