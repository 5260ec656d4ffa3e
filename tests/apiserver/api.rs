//! The API under test: widgets, and routes that misbehave on purpose.

use std::{
    collections::BTreeMap,
    iter,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use axum::{
    Json, Router,
    extract::{Path, State},
    response::Response,
    routing::{get, post},
};
use bytes::Bytes;
use futures::{StreamExt, stream};
use queuelens::apiserver::{
    Accept, Api, Attributes, Caller, Catalog, Offer, Query, Status,
    catalog::{Group, KindSchema, Parameter, Resource, Scope, Subresource, Verb, Version},
    warn,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub const ROOT: &str = "/apis/example.dev/v1";
pub const WIDGETS: &str = "/apis/example.dev/v1/namespaces/shop/widgets";
pub const WIDGET: &str = "/apis/example.dev/v1/namespaces/shop/widgets/one";

/// What the tests can see and steer inside the handlers.
#[derive(Default)]
pub struct Controls {
    pub syncing: AtomicBool,
    /// Requests that have reached `held`.
    pub held: AtomicUsize,
    /// Lets them go.
    pub release: CancellationToken,
    /// Work that `busy` has begun, and that has seen its caller go.
    pub begun: AtomicUsize,
    pub cancelled: AtomicUsize,
    /// Bodies that `get_widget` has built.
    pub built: AtomicUsize,
}

/// A thing for sale.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Widget {
    /// How many are left.
    in_stock: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    finish: Option<Finish>,
    #[serde(skip_serializing_if = "Option::is_none")]
    made_at: Option<jiff::Timestamp>,
    labels: BTreeMap<String, String>,
    parts: Vec<Widget>,
}

#[derive(Serialize, JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
enum Finish {
    /// Dull.
    Matte,
    /// Shiny.
    Gloss,
}

pub fn catalog() -> Catalog {
    const DEPTH: &[Parameter] = &[Parameter::new("depth", "integer", "How deep to go.")];
    let widgets = Resource {
        plural: "widgets",
        singular: "widget",
        short_names: &["wg"],
        kind: KindSchema::of::<Widget>("Widget"),
        scope: Scope::Namespaced,
        verbs: &[Verb::Get, Verb::List],
        subresources: vec![Subresource {
            name: "parts",
            kind: KindSchema::of::<Widget>("Parts"),
            parameters: DEPTH,
        }],
    };
    let versions = ["v1", "v1beta1"].map(|name| Version {
        name,
        resources: vec![widgets.clone()],
    });
    Catalog {
        groups: vec![Group {
            name: "example.dev",
            package: "dev.example",
            versions: versions.into(),
        }],
    }
}

pub fn api(controls: Arc<Controls>) -> Api {
    let widgets = format!("{ROOT}/namespaces/{{namespace}}/widgets");
    let protected = Router::new()
        .route(&widgets, get(list_widgets))
        .route(&format!("{widgets}/{{name}}"), get(get_widget))
        .route(&format!("{widgets}/{{name}}/parts"), get(get_widget))
        .route(&format!("{ROOT}/echoes"), get(echo))
        .route(&format!("{ROOT}/held"), get(held))
        .route(&format!("{ROOT}/busy"), get(busy))
        .route(&format!("{ROOT}/floods"), get(flood))
        .route(&format!("{ROOT}/bugs"), get(bug))
        .route(&format!("{ROOT}/reviews"), post(review))
        .with_state(controls.clone());
    Api {
        catalog: catalog(),
        protected,
        webhooks: Router::new().route("/review", post(review)),
        pages: Router::new().route("/", get(async || "the page")),
        ready: Box::new(move || {
            if controls.syncing.load(SeqCst) {
                Err("still listing widgets".into())
            } else {
                Ok(())
            }
        }),
        ..Api::default()
    }
}

async fn get_widget(
    State(controls): State<Arc<Controls>>,
    Path((namespace, name)): Path<(String, String)>,
    accept: Accept,
    query: Query,
) -> Result<Response, Status> {
    if name == "absent" {
        return Err(Status::not_found("example.dev", "widgets", &name));
    }
    let mut response = accept.negotiate(Offer::Object)?.tagged(1, |reply| {
        controls.built.fetch_add(1, SeqCst);
        let view = format!("{:?}", reply.representation());
        reply.value(&json!({"namespace": namespace, "name": name, "view": view}))
    });
    if let Some(text) = query.get("warning") {
        warn(&mut response, &text);
    }
    Ok(response)
}

/// A list of `rows` items, or a watch that sends one event and stays open.
async fn list_widgets(accept: Accept, query: Query) -> Result<Response, Status> {
    if query.flag("watch") {
        let first = stream::iter([Bytes::from("{\"type\":\"ADDED\"}\n")]);
        return Ok(accept
            .negotiate(Offer::Watch)?
            .events(first.chain(stream::pending())));
    }
    let reply = accept.negotiate(Offer::List)?;
    let rows = query.get("rows").and_then(|rows| rows.parse().ok());
    let items: Vec<_> = (0..rows.unwrap_or(0))
        .map(|n: u32| json!({"row": n}))
        .collect();
    let view = format!("{:?}", reply.representation());
    Ok(reply.value(&json!({"items": items, "view": view})))
}

/// Sends `json` in pieces of `size` bytes.
async fn echo(caller: Caller, accept: Accept, query: Query) -> Result<Response, Status> {
    let size = query.get("size").unwrap().parse().unwrap();
    let json = query.get("json").unwrap();
    let pieces: Vec<_> = json
        .as_bytes()
        .chunks(size)
        .map(Bytes::copy_from_slice)
        .collect();
    Ok(accept
        .negotiate(Offer::Plain)?
        .chunks(caller, pieces.into_iter()))
}

async fn held(State(controls): State<Arc<Controls>>) -> &'static str {
    controls.held.fetch_add(1, SeqCst);
    controls.release.cancelled().await;
    "released"
}

/// Keeps a thread until it is released, unless `brief` is set.
async fn busy(
    State(controls): State<Arc<Controls>>,
    caller: Caller,
    query: Query,
) -> Result<&'static str, Status> {
    let work = caller.run(move |cancellation| {
        if query.flag("brief") {
            return "done";
        }
        assert!(!query.flag("bug"), "a secret detail");
        controls.begun.fetch_add(1, SeqCst);
        let mut has_seen = false;
        while !controls.release.is_cancelled() {
            if cancellation.is_cancelled() && !std::mem::replace(&mut has_seen, true) {
                controls.cancelled.fetch_add(1, SeqCst);
            }
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        "released"
    });
    work.await
}

/// More than any buffer on the way holds.
async fn flood(caller: Caller, accept: Accept) -> Result<Response, Status> {
    let spaces = Bytes::from(vec![b' '; 64 * 1024]);
    Ok(accept
        .negotiate(Offer::Plain)?
        .chunks(caller, iter::repeat_n(spaces, 4096)))
}

async fn bug() -> &'static str {
    panic!("a secret detail")
}

async fn review(caller: Caller, body: Bytes) -> Json<Value> {
    let list = Attributes {
        verb: "list",
        resource: "widgets",
        ..Attributes::default()
    };
    let can_list = caller.can(&list).await;
    Json(json!({"user": caller.user().name, "canList": can_list, "bytes": body.len()}))
}
