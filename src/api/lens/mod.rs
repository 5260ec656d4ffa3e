//! `queuelens.dev`: what Kueue's API cannot say.

mod cohorts;
mod collection;
mod filter;
mod list;
mod object;
mod order;
pub mod previews;
mod progress;
mod queues;
mod render;
mod running;
mod stretch;
mod tracker;
mod version;
mod watch;
mod workloads;

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    response::Response,
    routing::{get, post},
};
use serde::Deserialize;

pub use self::object::{
    ClusterQueueSummary, CohortSummary, ListMetadata, LocalQueueSummary, Metadata, Object,
    PendingWorkload, RunningWorkload,
};
use self::{
    cohorts::Cohorts,
    collection::{Collection, Reader},
    filter::Filter,
    queues::{ClusterQueues, LocalQueues},
    render::Renderer,
    running::Running,
    version::{Checksum, Fingerprint, ResourceVersion},
    workloads::Workloads,
};
use super::{Segments, require_sync, with_warnings, write_json};
use crate::{
    apiserver::{
        Accept, Attributes, Caller, Offer, Query, Status,
        catalog::{Group, KindSchema, Resource, Scope, Verb, Version},
        list::ListOptions,
        watch::Pacer,
    },
    explain::Detail,
    model::{Coverage, Name},
    store::{Store, View},
};

pub const GROUP: &str = "queuelens.dev";
pub const API_VERSION: &str = "queuelens.dev/v1alpha1";

pub(super) fn group() -> Group {
    fn resource<C: Collection>(singular: &'static str, short_names: &'static [&str]) -> Resource {
        Resource {
            plural: C::PLURAL,
            singular,
            short_names,
            kind: KindSchema::of::<Object<C::Status>>(C::KIND),
            scope: C::SCOPE,
            // Watch is served but not advertised, or Argo CD would follow every position.
            verbs: &[Verb::Get, Verb::List],
            subresources: Vec::new(),
        }
    }
    let resources = vec![
        resource::<ClusterQueues>("clusterqueuesummary", &["cqs"]),
        resource::<Cohorts>("cohortsummary", &[]),
        resource::<LocalQueues>("localqueuesummary", &["lqs"]),
        resource::<Workloads>("pendingworkload", &["pw"]),
        resource::<Running>("runningworkload", &["rw"]),
        previews::resource(),
    ];
    let versions = vec![Version {
        name: "v1alpha1",
        resources,
    }];
    Group {
        name: GROUP,
        package: "dev.queuelens",
        versions,
    }
}

struct Shared {
    store: Arc<Store>,
    pacer: Pacer,
}

pub(super) fn routes(store: &Arc<Store>) -> Router {
    fn routes_of<C: Collection>() -> Router<Arc<Shared>> {
        let (root, plural) = (format!("/apis/{API_VERSION}"), C::PLURAL);
        let router = Router::new().route(&format!("{root}/{plural}"), get(read::<C>));
        match C::SCOPE {
            Scope::Cluster => router.route(&format!("{root}/{plural}/{{name}}"), get(read::<C>)),
            Scope::Namespaced => {
                let all = format!("{root}/namespaces/{{namespace}}/{plural}");
                router
                    .route(&all, get(read::<C>))
                    .route(&format!("{all}/{{name}}"), get(read::<C>))
            }
        }
    }
    let shared = Shared {
        store: Arc::clone(store),
        pacer: Pacer::default(),
    };
    let previews = format!(
        "/apis/{API_VERSION}/namespaces/{{namespace}}/{}",
        previews::PLURAL
    );
    (routes_of::<Workloads>()
        .merge(routes_of::<Running>())
        .merge(routes_of::<Cohorts>())
        .merge(routes_of::<LocalQueues>())
        .merge(routes_of::<ClusterQueues>()))
    .route(&previews, post(previews::create))
    .with_state(Arc::new(shared))
}

#[derive(Deserialize)]
struct Target {
    namespace: Option<String>,
    name: Option<String>,
}

async fn read<C: Collection>(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    accept: Accept,
    query: Query,
    Segments(Target { namespace, name }): Segments<Target>,
) -> Response {
    let (readiness, coverage) = {
        let state = shared.store.state();
        (Arc::clone(&state.readiness), Arc::clone(&state.coverage))
    };
    let respond = async {
        require_sync(&readiness)?;
        require_scope(&coverage, namespace.as_deref())?;
        let reader = Reader {
            sees_all_names: (C::SCOPE == Scope::Cluster || name.is_some())
                && may_read(&caller, "").await,
        };
        if let Some(name) = name {
            let get = caller.run(move |_| {
                let view = shared.store.view();
                get_one::<C>(&view, namespace.as_deref(), &name, reader, accept, &query)
            });
            return get.await?;
        }
        let options = ListOptions::parse(&query)?;
        let filter = Filter::<C>::parse(namespace.as_deref().map(Name::unique), &query)?;
        let reply = accept.negotiate(if options.watch {
            Offer::Watch
        } else {
            Offer::List
        })?;
        let renderer = Renderer::new(reply.representation(), &query, reader)?;
        if options.watch {
            return Ok(reply.events(watch::events(shared, caller, filter, options, renderer)?));
        }
        let payer = caller.clone();
        let list = payer.run(move |cancellation| {
            let view = shared.store.view();
            let page = list::page(view, &filter, &options, &query, renderer, cancellation)?;
            if cancellation.is_cancelled() {
                return Err(Status::timeout("the client has gone"));
            }
            Ok(reply.chunks(caller, page))
        });
        list.await?
    };
    with_warnings(&readiness, respond.await)
}

fn get_one<C: Collection>(
    view: &View,
    namespace: Option<&str>,
    name: &str,
    reader: Reader,
    accept: Accept,
    query: &Query,
) -> Result<Response, Status> {
    let item = C::get(view, namespace.unwrap_or_default(), name);
    let found = item.and_then(|item| Some((item, C::status(view, item, Detail::Full, reader)?)));
    let (item, status) = found.ok_or_else(|| Status::not_found(GROUP, C::PLURAL, name))?;
    let reply = accept.negotiate(Offer::Object)?;
    let meta = C::meta(item);
    let held = Checksum::of(meta, Fingerprint::of(meta, &status));
    let mut object = Object::new(C::KIND, meta, ResourceVersion::new::<C>(view, held), status);
    object.observed_at = Some(view.now);
    let mut body = Vec::with_capacity(2048);
    let mut renderer = Renderer::<C>::new(reply.representation(), query, reader)?;
    write_json(&mut body, &renderer.single(&object, view.now));
    Ok(reply.json(body))
}

/// Whether the caller may list the workloads of a namespace or, for an empty name, of all.
pub(super) async fn may_read(caller: &Caller, namespace: &str) -> bool {
    let resource = Workloads::PLURAL;
    caller
        .can(&Attributes {
            verb: "list",
            group: GROUP,
            resource,
            namespace,
            ..Attributes::default()
        })
        .await
}

/// A reader who could list only one namespace knows nothing of the others, not that they are empty.
fn require_scope(coverage: &Coverage, namespace: Option<&str>) -> Result<(), Status> {
    match coverage.only_namespace.as_deref() {
        Some(only) if namespace != Some(only) => Err(Status::forbidden(format_args!(
            "you can be told only of namespace {only}: more needs the right to list Kueue's \
             Workloads, LocalQueues and ClusterQueues everywhere"
        ))),
        _ => Ok(()),
    }
}
