//! `/healthz`, `/livez` and `/readyz`, in kube-apiserver's format.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::response::{IntoResponse, Response};
use http::{StatusCode, Uri};

use crate::apiserver::{Status, query};

pub struct HealthChecks {
    ready: Box<dyn Fn() -> Result<(), String> + Send + Sync>,
    shutting_down: AtomicBool,
}

impl HealthChecks {
    pub fn new(ready: Box<dyn Fn() -> Result<(), String> + Send + Sync>) -> Self {
        Self {
            ready,
            shutting_down: AtomicBool::new(false),
        }
    }

    pub fn begin_shutdown(&self) {
        self.shutting_down.store(true, Relaxed);
    }

    pub fn is_shutting_down(&self) -> bool {
        self.shutting_down.load(Relaxed)
    }

    /// Answers a path for which [`endpoint`] is some.
    pub fn answer(&self, uri: &Uri) -> Response {
        let (endpoint, only) = endpoint(uri.path()).unwrap_or_default();
        let mut checks = self.checks(endpoint);
        checks.retain(|(name, _)| only.is_none_or(|only| only == *name));
        if checks.is_empty() {
            return Status::no_such_path().into_response();
        }
        let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let mut report = String::new();
        let mut healthy = true;
        for (name, outcome) in checks {
            let mut parameters = parameters;
            report += &match outcome {
                _ if parameters.any(|(key, value)| key == "exclude" && value == name) => {
                    format!("[+]{name} excluded: ok\n")
                }
                Ok(()) => format!("[+]{name} ok\n"),
                Err(cause) => {
                    healthy = false;
                    format!("[-]{name} failed: {cause}\n")
                }
            };
        }
        if !healthy {
            let report = format!("{report}{endpoint} check failed\n");
            return (StatusCode::INTERNAL_SERVER_ERROR, report).into_response();
        }
        match query::first(uri, "verbose") {
            Some(_) => format!("{report}{endpoint} check passed\n").into_response(),
            None => "ok".into_response(),
        }
    }

    /// Only readiness depends on anything: a restart would mend none of it.
    fn checks(&self, endpoint: &str) -> Vec<(&'static str, Result<(), String>)> {
        let mut checks = vec![("ping", Ok(()))];
        if endpoint == "readyz" {
            let shutdown = if self.is_shutting_down() {
                Err("the server is shutting down".into())
            } else {
                Ok(())
            };
            checks.extend([("sync", (self.ready)()), ("shutdown", shutdown)]);
        }
        checks
    }
}

/// The health endpoint that a path names, and the single check under it if any.
pub fn endpoint(path: &str) -> Option<(&str, Option<&str>)> {
    let mut segments = path.strip_prefix('/')?.splitn(2, '/');
    let endpoint = segments.next()?;
    matches!(endpoint, "healthz" | "livez" | "readyz").then(|| (endpoint, segments.next()))
}
