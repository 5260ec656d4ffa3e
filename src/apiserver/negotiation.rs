//! Content negotiation: which encoding and which view of an object the client gets.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use http::{HeaderValue, StatusCode, header, request::Parts};

use super::{Reply, Status, query};

/// What a request says about the answer it wants. Extracting it never fails, so that a handler's
/// own errors can come before a 406.
#[derive(Clone, Debug, Default)]
pub struct Accept {
    media: Option<HeaderValue>,
    pub(super) if_none_match: Option<HeaderValue>,
    pub(super) gzip: bool,
    pub(super) pretty: bool,
}

/// The views that a handler can produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Only the object itself.
    Plain,
    /// One object: plain, Table or `PartialObjectMetadata`.
    Object,
    /// A list: plain, Table or `PartialObjectMetadataList`.
    List,
    /// Watch events, each holding a view of one object. JSON only.
    Watch,
    /// The list of groups: plain or aggregated.
    Discovery,
}

/// The shape in which the client wants the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Representation {
    Plain,
    Table(MetaVersion),
    /// `PartialObjectMetadata`, or `PartialObjectMetadataList` under [`Offer::List`].
    Metadata(MetaVersion),
}

/// A version of the `meta.k8s.io` group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MetaVersion {
    V1,
    V1beta1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Encoding {
    Json,
    Yaml,
}

/// The outcome of negotiation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MediaType {
    pub encoding: Encoding,
    pub representation: Representation,
    /// The version of aggregated discovery, where that was offered and asked for.
    pub discovery: Option<&'static str>,
}

/// One comma-separated part of an `Accept` or `Accept-Encoding` header.
#[derive(Default)]
struct Clause<'a> {
    name: &'a str,
    quality: f32,
    kind: &'a str,
    group: &'a str,
    version: &'a str,
}

impl Accept {
    /// Picks the client's favourite among what is offered, or fails with 406.
    pub fn negotiate(self, offer: Offer) -> Result<Reply, Status> {
        let header = self.media.as_ref().map(text).unwrap_or_default();
        let format = choose(header, offer).ok_or_else(|| not_acceptable(offer))?;
        Ok(Reply::new(self, format))
    }
}

impl<S: Sync> FromRequestParts<S> for Accept {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let get = |name| parts.headers.get(name);
        let pretty = match query::first(&parts.uri, "pretty") {
            Some(value) if !value.is_empty() => is_true(&value),
            _ => get(header::USER_AGENT).is_some_and(is_read_by_people),
        };
        Ok(Self {
            media: get(header::ACCEPT).cloned(),
            if_none_match: get(header::IF_NONE_MATCH).cloned(),
            gzip: get(header::ACCEPT_ENCODING).is_some_and(allows_gzip),
            pretty,
        })
    }
}

impl MetaVersion {
    /// The `apiVersion` of a Table or of partial metadata.
    pub fn api_version(self) -> &'static str {
        match self {
            Self::V1 => "meta.k8s.io/v1",
            Self::V1beta1 => "meta.k8s.io/v1beta1",
        }
    }
}

impl MediaType {
    const JSON: Self = Self {
        encoding: Encoding::Json,
        representation: Representation::Plain,
        discovery: None,
    };
}

impl<'a> Clause<'a> {
    fn parse(text: &'a str) -> Self {
        let mut parts = text.split(';').map(str::trim);
        let mut clause = Self {
            name: parts.next().unwrap_or_default(),
            quality: 1.0,
            ..Self::default()
        };
        for (key, value) in parts.filter_map(|part| part.split_once('=')) {
            match key {
                "q" => clause.quality = value.parse().unwrap_or(0.0),
                "as" => clause.kind = value,
                "g" => clause.group = value,
                "v" => clause.version = value,
                _ => {}
            }
        }
        clause
    }

    fn format(&self, offer: Offer) -> Option<MediaType> {
        let mut format = MediaType::JSON;
        match self.name {
            "application/json" | "application/*" | "*/*" => {}
            "application/yaml" if offer != Offer::Watch => format.encoding = Encoding::Yaml,
            _ => return None,
        }
        match (self.group, self.kind, offer) {
            ("", "", _) => {}
            ("meta.k8s.io", "Table", Offer::Object | Offer::List | Offer::Watch) => {
                format.representation = Representation::Table(self.meta_version()?);
            }
            ("meta.k8s.io", "PartialObjectMetadata", Offer::Object | Offer::Watch)
            | ("meta.k8s.io", "PartialObjectMetadataList", Offer::List) => {
                format.representation = Representation::Metadata(self.meta_version()?);
            }
            ("apidiscovery.k8s.io", "APIGroupDiscoveryList", Offer::Discovery) => {
                let mut versions = ["v2", "v2beta1"].into_iter();
                format.discovery = Some(versions.find(|version| *version == self.version)?);
            }
            _ => return None,
        }
        Some(format)
    }

    fn meta_version(&self) -> Option<MetaVersion> {
        match self.version {
            "v1" => Some(MetaVersion::V1),
            "v1beta1" => Some(MetaVersion::V1beta1),
            _ => None,
        }
    }
}

/// The supported clause of highest quality. Among equals a named type beats a wildcard, and then
/// the first wins.
fn choose(header: &str, offer: Offer) -> Option<MediaType> {
    if header.is_empty() {
        return Some(MediaType::JSON);
    }
    let mut best = None;
    let mut best_rank = (0.0, true);
    for clause in header.split(',').map(Clause::parse) {
        let rank = (clause.quality, !clause.name.ends_with('*'));
        if rank > best_rank
            && let Some(format) = clause.format(offer)
        {
            (best, best_rank) = (Some(format), rank);
        }
    }
    best
}

fn not_acceptable(offer: Offer) -> Status {
    let types = match offer {
        Offer::Watch => "application/json",
        _ => "application/json, application/yaml",
    };
    let message = format!("only the following media types are accepted: {types}");
    Status::new(StatusCode::NOT_ACCEPTABLE, "NotAcceptable", message)
}

fn allows_gzip(header: &HeaderValue) -> bool {
    let mut clauses = text(header).split(',').map(Clause::parse);
    clauses.any(|clause| clause.name == "gzip" && clause.quality > 0.0)
}

fn is_read_by_people(agent: &HeaderValue) -> bool {
    ["curl", "Wget", "Mozilla/5.0"]
        .iter()
        .any(|prefix| agent.as_bytes().starts_with(prefix.as_bytes()))
}

fn is_true(value: &str) -> bool {
    matches!(value, "1" | "t" | "T" | "true" | "True" | "TRUE")
}

/// A header that is not ASCII names nothing that we serve.
fn text(header: &HeaderValue) -> &str {
    header.to_str().unwrap_or("?")
}
