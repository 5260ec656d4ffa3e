//! Successful answers: encoding, compression, ETags and warnings.

use std::{
    convert::Infallible,
    hash::{BuildHasher, Hash},
    sync::LazyLock,
};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::{HeaderValue, StatusCode, header};
use moka::{policy::EvictionPolicy, sync::Cache};
use serde::Serialize;

use super::{
    Accept, Caller, Representation, Status,
    negotiation::{Encoding, MediaType},
    transcode::{Gzip, Indent, ToYaml, transcode},
};

/// Smaller bodies are sent whole and uncompressed, as kube-apiserver does.
const LARGE_BODY: usize = 128 * 1024;

const GZIPPED_BYTES: u64 = 2 * 1024 * 1024;

/// Longer warnings are cut, since client-go drops what exceeds its own limit.
const MAX_WARNING_CHARS: usize = 1024;

type Chunks = Box<dyn Iterator<Item = Bytes> + Send>;

/// A negotiated format, waiting for its content.
#[derive(Debug)]
pub struct Reply {
    accept: Accept,
    format: MediaType,
}

/// The documents that were compressed last. Compressing costs several times more than rendering.
pub struct Gzipped<K>(Cache<K, Bytes>);

impl<K: Hash + Eq + Send + Sync + 'static> Default for Gzipped<K> {
    fn default() -> Self {
        let cache = Cache::builder()
            .max_capacity(GZIPPED_BYTES)
            .weigher(|_, body: &Bytes| body.len().try_into().unwrap_or(u32::MAX))
            .eviction_policy(EvictionPolicy::lru());
        Self(cache.build())
    }
}

impl Reply {
    pub(super) fn new(accept: Accept, format: MediaType) -> Self {
        Self { accept, format }
    }

    /// The shape that the content must have.
    pub fn representation(&self) -> Representation {
        self.format.representation
    }

    /// Whether JSON goes out as it is rendered. YAML and indentation cost far more.
    pub fn is_compact_json(&self) -> bool {
        self.format.encoding == Encoding::Json && !self.accept.pretty
    }

    /// Answers 304 if the client already has this `version` of the URL, and calls `build` if not.
    ///
    /// `version` need only be unique within this process: tags are keyed by a random seed, so one
    /// replica never vouches for another's body.
    pub fn tagged<R: IntoResponse>(
        self,
        version: impl Hash,
        build: impl FnOnce(Self) -> R,
    ) -> Response {
        static KEY: LazyLock<(u64, foldhash::quality::RandomState)> =
            LazyLock::new(|| (fastrand::u64(..), Default::default()));
        let (salt, hasher) = &*KEY;
        let variant = (self.format, self.accept.pretty, self.accept.gzip);
        let hash = hasher.hash_one((salt, version, variant));
        self.with_etag(itoa::Buffer::new().format(hash), build)
    }

    /// Sends a value.
    pub fn value(self, value: &impl Serialize) -> Response {
        match serde_json::to_vec(value) {
            Ok(json) => self.json(json),
            Err(error) => Status::internal(error).into_response(),
        }
    }

    /// Sends one JSON document that is already rendered.
    pub fn json(self, json: impl Into<Bytes>) -> Response {
        let json = json.into();
        let body = if self.is_compact_json() {
            json
        } else {
            join(self.encode(std::iter::once(json)).collect())
        };
        if self.accept.gzip && body.len() > LARGE_BODY {
            return self.respond_gzipped(gzip(body).into());
        }
        self.respond(body.into())
    }

    /// Sends one JSON document that is rendered piece by piece, as fast as the client reads it.
    /// Pieces may end anywhere; about 64 KiB is a good size.
    ///
    /// The first pieces are rendered here, so call this within [`Caller::run`], as the rest are.
    pub fn chunks(
        self,
        caller: Caller,
        json: impl Iterator<Item = Bytes> + Send + 'static,
    ) -> Response {
        let mut rest = self.encode(json);
        let mut head = Vec::new();
        let mut length = 0;
        while length <= LARGE_BODY {
            let Some(chunk) = rest.next() else {
                return self.respond(join(head).into());
            };
            length += chunk.len();
            head.push(chunk);
        }
        let chunks = std::iter::once(join(head)).chain(rest);
        if !self.accept.gzip {
            return self.respond(streamed(caller, chunks));
        }
        self.respond_gzipped(streamed(caller, transcode(chunks, Gzip::default())))
    }

    /// Like [`json`](Self::json), but compresses a document only once for all who ask for it.
    /// `key` must tell it from every other document in `recent`.
    pub fn shared_json<K: Hash + Eq + Send + Sync + 'static>(
        self,
        recent: &Gzipped<K>,
        key: K,
        render: impl FnOnce() -> Bytes,
    ) -> Response {
        if !self.accept.gzip || !self.is_compact_json() {
            return self.json(render());
        }
        if let Some(body) = recent.0.get(&key) {
            return self.respond_gzipped(body.into());
        }
        let json = render();
        if json.len() <= LARGE_BODY {
            return self.json(json);
        }
        let body = gzip(json);
        recent.0.insert(key, body.clone());
        self.respond_gzipped(body.into())
    }

    /// Sends watch events as they come. Each item is one or more whole lines of JSON.
    pub fn events(self, lines: impl Stream<Item = Bytes> + Send + 'static) -> Response {
        self.respond(Body::from_stream(lines.map(Ok::<_, Infallible>)))
    }

    pub(super) fn format(&self) -> MediaType {
        self.format
    }

    pub(super) fn with_etag<R: IntoResponse>(
        self,
        tag: &str,
        build: impl FnOnce(Self) -> R,
    ) -> Response {
        let etag = ["\"", tag, "\""].concat();
        let mut response = if self.client_has(&etag) {
            StatusCode::NOT_MODIFIED.into_response()
        } else {
            build(self).into_response()
        };
        if matches!(response.status(), StatusCode::OK | StatusCode::NOT_MODIFIED)
            && let Ok(etag) = HeaderValue::try_from(etag)
        {
            response.headers_mut().insert(header::ETAG, etag);
        }
        response
    }

    fn encode(&self, json: impl Iterator<Item = Bytes> + Send + 'static) -> Chunks {
        match self.format.encoding {
            Encoding::Yaml => Box::new(transcode(json, ToYaml::default())),
            Encoding::Json if self.accept.pretty => Box::new(transcode(json, Indent::default())),
            Encoding::Json => Box::new(json),
        }
    }

    fn client_has(&self, etag: &str) -> bool {
        let known = self.accept.if_none_match.as_ref();
        known
            .and_then(|tags| tags.to_str().ok())
            .is_some_and(|tags| {
                tags.split(',')
                    .any(|tag| tag.trim().trim_start_matches("W/") == etag)
            })
    }

    fn respond(&self, body: Body) -> Response {
        let mut response = Response::new(body);
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, self.content_type());
        response
    }

    fn respond_gzipped(&self, body: Body) -> Response {
        let mut response = self.respond(body);
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        headers.insert(header::VARY, HeaderValue::from_static("Accept-Encoding"));
        response
    }

    fn content_type(&self) -> HeaderValue {
        let media = match self.format.encoding {
            Encoding::Json => "application/json",
            Encoding::Yaml => "application/yaml",
        };
        let labelled = self.format.discovery.and_then(|version| {
            let parameters = format!("g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList");
            HeaderValue::try_from(format!("{media};{parameters}")).ok()
        });
        labelled.unwrap_or(HeaderValue::from_static(media))
    }
}

/// Adds a `Warning` header, which kubectl prints. Control characters become spaces.
pub fn warn(response: &mut Response, text: &str) {
    let mut value = String::from("299 - \"");
    for character in text.chars().take(MAX_WARNING_CHARS) {
        match character {
            '"' | '\\' => value.extend(['\\', character]),
            _ if character.is_control() => value.push(' '),
            _ => value.push(character),
        }
    }
    value.push('"');
    if let Ok(value) = HeaderValue::from_bytes(value.as_bytes()) {
        response.headers_mut().append(header::WARNING, value);
    }
}

fn join(chunks: Vec<Bytes>) -> Bytes {
    match <[Bytes; 1]>::try_from(chunks) {
        Ok([only]) => only,
        Err(chunks) => chunks.concat().into(),
    }
}

fn gzip(body: Bytes) -> Bytes {
    join(transcode(std::iter::once(body), Gzip::default()).collect())
}

fn streamed(caller: Caller, chunks: impl Iterator<Item = Bytes> + Send + 'static) -> Body {
    let next = async |(caller, mut chunks): (Caller, Chunks)| {
        let (chunk, chunks) = caller.run(move |_| (chunks.next(), chunks)).await?;
        Ok::<_, Status>(chunk.map(|chunk| (chunk, (caller, chunks))))
    };
    Body::from_stream(stream::try_unfold(
        (caller, Box::new(chunks) as Chunks),
        next,
    ))
}
