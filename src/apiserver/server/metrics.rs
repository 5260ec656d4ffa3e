//! The server's own metrics. Every label comes from a fixed set, so no client can add a series.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header::CONTENT_TYPE};
use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::apiserver::{Catalog, Status, request_info::RequestInfo};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct RequestMetrics {
    /// The group, name and subresource of everything in the catalog.
    resources: Vec<[&'static str; 3]>,
    requests: Family<ResponseLabels, Counter>,
    durations: Family<RouteLabels, Histogram, fn() -> Histogram>,
    own: Registry,
    api: Registry,
}

/// What was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct RouteLabels {
    verb: &'static str,
    resource: &'static str,
    subresource: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ResponseLabels {
    code: u16,
    #[prometheus(flatten)]
    route: RouteLabels,
}

/// The name, help text and value of a gauge that is read when scraped.
pub type GaugeSample = (&'static str, &'static str, i64);

impl RouteLabels {
    /// A request that names no resource, such as `health`.
    pub const fn other(verb: &'static str, kind: &'static str) -> Self {
        Self {
            verb,
            resource: kind,
            subresource: "",
        }
    }
}

impl RequestMetrics {
    pub fn new(catalog: &Catalog, api: Registry) -> Self {
        let mut resources = Vec::new();
        for (group, version) in catalog.versions() {
            for resource in &version.resources {
                let subresources = resource.subresources.iter().map(|sub| sub.name);
                let names = subresources.chain([""]);
                resources.extend(names.map(|sub| [group.name, resource.plural, sub]));
            }
        }
        let requests = Family::default();
        let from_25_microseconds: fn() -> _ = || Histogram::new(exponential_buckets(25e-6, 4., 11));
        let durations = Family::new_with_constructor(from_25_microseconds);
        let mut own = Registry::with_prefix(env!("CARGO_PKG_NAME"));
        own.register("requests", "Requests answered", requests.clone());
        own.register(
            "request_duration_seconds",
            "Time until the response began",
            durations.clone(),
        );
        Self {
            resources,
            requests,
            durations,
            own,
            api,
        }
    }

    pub fn route_of(&self, info: &RequestInfo) -> RouteLabels {
        let asked = [&*info.group, &info.resource, &info.subresource];
        match self.resources.iter().find(|known| **known == asked) {
            Some(&[_, resource, subresource]) => RouteLabels {
                verb: info.verb,
                resource,
                subresource,
            },
            None if info.resource.is_empty() => RouteLabels::other(info.verb, "discovery"),
            None => RouteLabels::other(info.verb, "other"),
        }
    }

    pub fn record(&self, route: RouteLabels, code: StatusCode, duration: Duration) {
        let code = code.as_u16();
        self.requests
            .get_or_create(&ResponseLabels { code, route })
            .inc();
        let durations = self.durations.get_or_create(&route);
        durations.observe(duration.as_secs_f64());
    }

    pub fn answer(&self, samples: impl IntoIterator<Item = GaugeSample>) -> Response {
        let mut now = Registry::with_prefix(env!("CARGO_PKG_NAME"));
        for (name, help, value) in samples {
            let gauge: Gauge = Gauge::default();
            gauge.set(value);
            now.register(name, help, gauge);
        }
        let mut body = String::new();
        let encoded = text::encode_registry(&mut body, &self.own)
            .and_then(|()| text::encode_registry(&mut body, &now))
            .and_then(|()| text::encode(&mut body, &self.api));
        match encoded {
            Ok(()) => ([(CONTENT_TYPE, OPEN_METRICS)], body).into_response(),
            Err(error) => Status::internal(error).into_response(),
        }
    }
}
