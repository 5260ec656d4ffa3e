//! etcd, and a short cut for filling it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::http::Http;
use super::objects::{self, Build, Location};
use super::process::{Process, Scratch, command, free_port, program};

/// etcd's default limit on the operations in one transaction.
const BATCH: usize = 128;

pub struct Etcd {
    pub http: Http,
    _process: Process,
    _data: Scratch,
}

impl Etcd {
    pub fn start() -> Self {
        let data = Scratch::new();
        let http = Http::plain(free_port());
        let peer = Http::plain(free_port()).url();
        let mut process = Process::spawn(command(program("etcd")).args([
            format!("--data-dir={}", data.join("etcd")),
            format!("--listen-client-urls={}", http.url()),
            format!("--advertise-client-urls={}", http.url()),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
            "--unsafe-no-fsync".into(),
            // Before 3.4.31, kube-apiserver has no other way to learn that its caches are
            // current, and fails watches that name no resourceVersion.
            "--experimental-watch-progress-notify-interval=1s".into(),
        ]));
        process.until("etcd is healthy", |_| http.is_ok("/health"));
        Self {
            http,
            _process: process,
            _data: data,
        }
    }

    /// Stores objects as kube-apiserver would, but with their UIDs, timestamps and status.
    pub fn store(&self, objects: impl IntoIterator<Item = Value>) {
        let mut puts = objects.into_iter().map(put).peekable();
        while puts.peek().is_some() {
            let batch: Vec<_> = puts.by_ref().take(BATCH).collect();
            let transaction = json!({}).with("/success", batch);
            self.http.post("/v3/kv/txn", &transaction).ok();
        }
    }
}

fn put(mut object: Value) -> Value {
    let key = key(&Location::of(&object));
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.remove("resourceVersion");
    metadata.entry("uid").or_insert(objects::uid(&key).into());
    let created = metadata.entry("creationTimestamp");
    created.or_insert(objects::time(0).into());
    json!({"requestPut": {
        "key": BASE64_STANDARD.encode(key),
        "value": BASE64_STANDARD.encode(object.to_string()),
    }})
}

fn key(location: &Location) -> String {
    let group = location.group();
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    let resource = match location.resource.as_str() {
        "nodes" => "minions".to_owned(),
        resource if is_built_in => resource.to_owned(),
        resource => format!("{group}/{resource}"),
    };
    match location.namespace {
        Some(namespace) => format!("/registry/{resource}/{namespace}/{}", location.name),
        None => format!("/registry/{resource}/{}", location.name),
    }
}
