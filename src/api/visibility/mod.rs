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
        Accept, Gzipped, Offer, Query, Status,
        catalog::{Group, Kind, Parameter, Resource, Scope, Subresource, Version},
        warn,
    },
    queue::{ClusterQueueState, LaneId, Snapshot},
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
        kind: Kind::named(kind),
        scope,
        verbs: &[],
        subresources: vec![Subresource {
            name: "pendingworkloads",
            kind: Kind::of::<PendingWorkloadsSummary>("PendingWorkloadsSummary"),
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
        let cluster = async move |store: Shared, accept, query, Segments::<String>(name)| {
            answer(&store, version, accept, &query, |queues| {
                cluster_queue(queues, &name)
            })
        };
        let local = async move |store: Shared, accept, query, path: Segments<(String, String)>| {
            let (namespace, name) = path.0;
            answer(&store, version, accept, &query, |queues| {
                local_queue(queues, &namespace, &name)
            })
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

/// A ClusterQueue, and the one lane of it that is asked for, if any.
type Found<'a> = Result<(&'a ClusterQueueState, Option<LaneId>), Status>;

fn answer(
    store: &Store,
    version: &'static str,
    accept: Accept,
    query: &Query,
    find: impl FnOnce(&Snapshot) -> Found<'_>,
) -> Response {
    // kube-apiserver asks for gzip, and most clients poll the same default page.
    static RECENT: LazyLock<Gzipped<Page>> = LazyLock::new(Gzipped::default);

    let state = store.state();
    let respond = || {
        let window = Window::parse(query)?;
        require_sync(&state.readiness)?;
        let (ClusterQueueState { object, line, .. }, lane) = find(&state.queues)?;
        let reply = accept.negotiate(Offer::Plain)?;
        let mut page = Page::new(version, line, lane, window);
        let mut response = reply.tagged(page, |reply| {
            if page.is_one_piece() {
                return reply.shared_json(&RECENT, page, || page.render(line));
            }
            let line = line.clone();
            reply.chunks(std::iter::from_fn(move || {
                (!page.is_done()).then(|| page.render(&line))
            }))
        });
        if let Some(doubt) = object
            .as_ref()
            .and_then(|it| state.queues.doubt_about_order(it))
        {
            warn(&mut response, doubt);
        }
        Ok::<_, Status>(response)
    };
    with_warnings(&state.readiness, respond())
}

fn cluster_queue<'a>(queues: &'a Snapshot, name: &str) -> Found<'a> {
    let state = queues.cluster_queue(name);
    match state.object {
        Some(_) => Ok((state, None)),
        None => Err(Status::not_found(GROUP, "clusterqueue", name)),
    }
}

fn local_queue<'a>(queues: &'a Snapshot, namespace: &str, name: &str) -> Found<'a> {
    let namespace = queues.namespace(namespace);
    if let Some(lane) = namespace.lanes.get(name) {
        return Ok((queues.cluster_queue(&lane.cluster_queue), Some(lane.id)));
    }
    // Kueue forgets a stopped LocalQueue, but knows one whose ClusterQueue is missing.
    match namespace
        .local_queues
        .get(name)
        .filter(|queue| !queue.is_stopped())
    {
        Some(queue) => Ok((queues.cluster_queue(&queue.spec.cluster_queue), None)),
        None => Err(Status::not_found(GROUP, "localqueue", name)),
    }
}
