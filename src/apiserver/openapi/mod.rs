//! OpenAPI v2 and v3, generated from the catalog.
//!
//! kube-apiserver merges these documents with everyone else's, and one dangling reference there
//! breaks tools such as Argo CD for the whole cluster. So each kind is one self-contained
//! definition, and a reference can only be made by adding the definition it points to.

mod builder;
mod schema;

use axum::{Router, routing::get};
use http::{HeaderValue, header::CACHE_CONTROL};
use serde_json::{Map, Value, json};

use self::builder::{Builder, Dialect};
use super::{Accept, Caller, Catalog, Query, document::StaticDocument};

impl Catalog {
    /// The OpenAPI v2 document, which covers every group.
    pub fn openapi_v2(&self) -> Value {
        let mut builder = Builder::new(Dialect::V2);
        for (group, version) in self.versions() {
            builder.add(group, version);
        }
        builder.finish()
    }

    /// The OpenAPI v3 documents, each with its `GROUP/VERSION`.
    pub fn openapi_v3(&self) -> impl Iterator<Item = (String, Value)> {
        self.versions().map(|(group, version)| {
            let mut builder = Builder::new(Dialect::V3);
            builder.add(group, version);
            (format!("{}/{}", group.name, version.name), builder.finish())
        })
    }

    pub(super) fn openapi_routes(&self) -> Router {
        let v2 = StaticDocument::new(&self.openapi_v2());
        let mut router = Router::new().route("/openapi/v2", v2.route());
        let mut index = Map::new();
        for (group_version, value) in self.openapi_v3() {
            let document = StaticDocument::new(&value);
            let path = format!("/openapi/v3/apis/{group_version}");
            let url = format!("{path}?hash={}", document.hash);
            index.insert(
                format!("apis/{group_version}"),
                json!({"serverRelativeURL": url}),
            );
            // A stale hash gets the current document, because the aggregator turns a redirect
            // into a 502.
            let answer = async move |accept: Accept, caller: Caller, query: Query| {
                let mut response = document.answer(accept, &caller).await;
                let current = query.get("hash").is_some_and(|hash| hash == document.hash);
                if current && !response.status().is_client_error() {
                    let forever = HeaderValue::from_static("public, immutable, max-age=31536000");
                    response.headers_mut().insert(CACHE_CONTROL, forever);
                }
                response
            };
            router = router.route(&path, get(answer));
        }
        router.route(
            "/openapi/v3",
            StaticDocument::new(&json!({"paths": index})).route(),
        )
    }
}
