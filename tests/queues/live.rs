//! A server in this process, whose objects a test changes as a cluster would.

use std::sync::Arc;

use queuelens::{
    api,
    apiserver::{Api, Mode, Server, ServerOptions},
    model::{Change, Coverage, Health, Key, Kind, Object},
    queue::Overrides,
    store::{Clock, Store, Writer},
};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::{Http, eventually, objects::*};

pub struct Live {
    pub http: Http,
    writer: Writer,
    store: Arc<Store>,
    _runtime: Runtime,
}

pub fn kind_of(object: &Value) -> Kind {
    Kind::of(
        object["apiVersion"].as_str().unwrap(),
        object["kind"].as_str().unwrap(),
    )
    .unwrap()
}

pub fn decode(object: &Value) -> Object {
    kind_of(object).decode(&object.to_string()).unwrap()
}

pub fn deletion(object: &Value) -> Change {
    let key: Key = serde_json::from_value(object["metadata"].clone()).unwrap();
    Change::Delete(kind_of(object), key)
}

/// A first sync of every kind.
pub fn listing(objects: impl IntoIterator<Item = Value>) -> Vec<Change> {
    let objects: Vec<_> = objects.into_iter().map(|object| decode(&object)).collect();
    let of_kind = |kind| {
        objects
            .iter()
            .filter(|object| object.kind() == kind)
            .cloned()
            .collect()
    };
    let changes = |&kind| {
        [
            Change::Replace(kind, of_kind(kind)),
            Change::Health(kind, Health::Live),
        ]
    };
    Kind::ALL
        .iter()
        .filter(|kind| !matches!(kind, Kind::Node | Kind::Pod))
        .flat_map(changes)
        .collect()
}

/// ClusterQueue `gpus`, fed by a LocalQueue `main` in namespaces `a` and `b`.
pub fn two_teams(gpus: u32) -> Vec<Value> {
    let queues = ["a", "b"].map(|name| local_queue(name, "main", "gpus"));
    [
        namespace("a"),
        namespace("b"),
        flavor(FLAVOR),
        cluster_queue("gpus", gpus),
    ]
    .into_iter()
    .chain(queues)
    .collect()
}

/// A workload in `main`, created at this time.
pub fn job(namespace: &str, name: &str, created: i64) -> Value {
    workload(namespace, name, "main")
        .created(created)
        .with("/metadata/uid", uid((namespace, name)))
}

pub fn pending(namespace: &str) -> String {
    match namespace {
        "" => format!("/apis/{LENS}/pendingworkloads"),
        _ => format!("/apis/{LENS}/namespaces/{namespace}/pendingworkloads"),
    }
}

impl Live {
    pub fn unsynced() -> Self {
        let coverage = Coverage::expecting(Kind::ALL.iter().copied());
        let writer = Writer::new(Overrides::default(), coverage, Clock::Running);
        let store = Store::new(writer.state());
        let runtime = Runtime::new().unwrap();
        let options = ServerOptions::listening_on("127.0.0.1:0".parse().unwrap());
        let server = runtime
            .block_on(Server::bind(options, Mode::Local))
            .unwrap();
        let http = Http::plain(server.address().port());
        let mut api = Api {
            catalog: api::catalog(),
            protected: api::routes(&store),
            ..Api::default()
        };
        api::metrics::register(&store, 0, &mut api.metrics);
        runtime.spawn(server.serve(api, std::future::pending()));
        Self {
            http,
            writer,
            store,
            _runtime: runtime,
        }
    }

    pub fn with(base: Vec<Value>, more: impl IntoIterator<Item = Value>) -> Self {
        let mut live = Self::unsynced();
        live.change(listing(base.into_iter().chain(more)));
        live
    }

    /// Returns once both groups answer from the new state.
    pub fn change(&mut self, changes: impl IntoIterator<Item = Change>) {
        self.change_without_waiting(changes);
        eventually("the latest view", || {
            self.store.is_latest(&self.store.view())
        });
    }

    pub fn change_without_waiting(&mut self, changes: impl IntoIterator<Item = Change>) {
        self.writer.apply(changes);
        self.writer.publish(&self.store);
    }

    pub fn apply(&mut self, object: &Value) {
        self.change([Change::Apply(decode(object))]);
    }

    pub fn delete(&mut self, object: &Value) {
        self.change([deletion(object)]);
    }

    pub fn get(&self, path: &str) -> Value {
        self.http.get(path).ok()
    }

    /// The names in ClusterQueue `gpus`, in order.
    pub fn order(&self) -> Vec<String> {
        names(&self.get(&cluster_queue_page("gpus")))
    }

    pub fn status(&self, namespace: &str, name: &str) -> Value {
        self.get(&format!("{}/{name}", pending(namespace)))["status"].take()
    }
}
