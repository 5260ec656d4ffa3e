//! `visibility.kueue.x-k8s.io`: Kueue's own API, answered as Kueue v0.19 answers it.

mod page;
mod types;

use std::sync::{Arc, LazyLock};

use axum::{Router, extract::State, response::Response, routing::get};

use self::page::{Page, Window};
pub use self::types::{PendingWorkload, PendingWorkloadsSummary};
use super::{Segments, require_sync, with_warnings};
use crate::{
    apiserver::{
        Accept, Caller, Gzipped, Offer, Query, Reply, Status,
        catalog::{Group, KindSchema, Parameter, Resource, Scope, Subresource, Version},
        warn,
    },
    model::ClusterQueue,
    queue::{LaneId, Line, Snapshot},
    store::Store,
};

pub const GROUP: &str = "visibility.kueue.x-k8s.io";
/// The preferred one first. Their fields are the same.
pub const VERSIONS: [&str; 3] = ["v1beta2", "v1beta1", "v1alpha1"];

pub(super) fn group() -> Group {
    const PARAMETERS: &[Parameter] = &[
        Parameter::new(
            "limit",
            "integer",
            "How many to return: 1,000 by default, 100,000 at most.",
        ),
        Parameter::new("offset", "integer", "How many to skip."),
    ];
    let resource = |plural, singular, kind, scope| Resource {
        plural,
        singular,
        short_names: &[],
        kind: KindSchema::named(kind),
        scope,
        verbs: &[],
        subresources: vec![Subresource {
            name: "pendingworkloads",
            kind: KindSchema::of::<PendingWorkloadsSummary>("PendingWorkloadsSummary"),
            parameters: PARAMETERS,
        }],
    };
    let version = |name| Version {
        name,
        resources: vec![
            resource(
                "clusterqueues",
                "clusterqueue",
                "ClusterQueue",
                Scope::Cluster,
            ),
            resource("localqueues", "localqueue", "LocalQueue", Scope::Namespaced),
        ],
    };
    Group {
        name: GROUP,
        package: "dev.queuelens.visibility",
        versions: VERSIONS.map(version).into(),
    }
}

pub(super) fn routes() -> Router<Arc<Store>> {
    type Shared = State<Arc<Store>>;
    let mut router = Router::new();
    for version in VERSIONS {
        let cluster =
            async move |store: Shared, caller, accept, query, Segments::<String>(name)| {
                answer(&store, version, caller, accept, &query, |queues| {
                    cluster_queue(queues, &name)
                })
                .await
            };
        let local =
            async move |store: Shared, caller, accept, query, path: Segments<(String, String)>| {
                let (namespace, name) = path.0;
                answer(&store, version, caller, accept, &query, |queues| {
                    local_queue(queues, &namespace, &name)
                })
                .await
            };
        let root = format!("/apis/{GROUP}/{version}");
        router = router
            .route(
                &format!("{root}/clusterqueues/{{name}}/pendingworkloads"),
                get(cluster),
            )
            .route(
                &format!("{root}/namespaces/{{namespace}}/localqueues/{{name}}/pendingworkloads"),
                get(local),
            );
    }
    router
}

/// What a path names.
struct Found<'a> {
    cluster_queue: Option<&'a Arc<ClusterQueue>>,
    line: &'a Line,
    /// Absent for the whole line.
    lane: Option<LaneId>,
}

async fn answer(
    store: &Store,
    version: &'static str,
    caller: Caller,
    accept: Accept,
    query: &Query,
    find: impl FnOnce(&Snapshot) -> Result<Found<'_>, Status>,
) -> Response {
    let state = Arc::clone(&store.state());
    let respond = async {
        let window = Window::parse(query)?;
        require_sync(&state.readiness)?;
        let found = find(&state.queues)?;
        let reply = accept.negotiate(Offer::Plain)?;
        let mut page = Page::new(version, found.line, found.lane, window);
        let mut response = if page.is_short() && reply.is_compact_json() {
            reply.tagged(page, |reply| reply.json(page.render(found.line)))
        } else {
            let (line, reader) = (found.line.clone(), caller.clone());
            caller
                .run(move |_| send_long(reply, reader, page, line))
                .await?
        };
        if let Some(queue) = found.cluster_queue
            && let Some(doubt) = state.queues.doubt_about_order(queue)
        {
            warn(&mut response, doubt);
        }
        Ok::<_, Status>(response)
    };
    with_warnings(&state.readiness, respond.await)
}

fn send_long(reply: Reply, caller: Caller, mut page: Page, line: Line) -> Response {
    // kube-apiserver asks for gzip, and most clients poll the same default page.
    static RECENT: LazyLock<Gzipped<Page>> = LazyLock::new(Gzipped::default);

    reply.tagged(page, |reply| {
        if page.is_one_piece() {
            return reply.shared_json(&RECENT, page, || page.render(&line));
        }
        let pieces = std::iter::from_fn(move || (!page.is_done()).then(|| page.render(&line)));
        reply.chunks(caller, pieces)
    })
}

fn cluster_queue<'a>(queues: &'a Snapshot, name: &str) -> Result<Found<'a>, Status> {
    let state = queues.cluster_queue(name);
    if state.object.is_none() {
        return Err(Status::not_found(GROUP, "clusterqueue", name));
    }
    Ok(Found {
        cluster_queue: state.object.as_ref(),
        line: &state.line,
        lane: None,
    })
}

fn local_queue<'a>(queues: &'a Snapshot, namespace: &str, name: &str) -> Result<Found<'a>, Status> {
    static EMPTY: LazyLock<Line> = LazyLock::new(Line::default);

    let namespace = queues.namespace(namespace);
    if let Some(lane) = namespace.lanes.get(name) {
        let state = queues.cluster_queue(&lane.cluster_queue);
        return Ok(Found {
            cluster_queue: state.object.as_ref(),
            line: &state.line,
            lane: Some(lane.id),
        });
    }
    // Kueue forgets a stopped LocalQueue, but knows one whose ClusterQueue is missing.
    match namespace.local_queues.get(name) {
        Some(queue) if !queue.is_stopped() => Ok(Found {
            cluster_queue: None,
            line: &EMPTY,
            lane: None,
        }),
        _ => Err(Status::not_found(GROUP, "localqueue", name)),
    }
}
