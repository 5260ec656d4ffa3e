//! A cache that lists and then watches, as client-go's does, but never lists again.

use std::collections::BTreeMap;

use serde_json::Value;

use super::http::{Http, Watch};

/// Each object's UID and status, by its namespace and name.
pub type Objects = BTreeMap<String, [Value; 2]>;

pub struct Informer {
    /// With a query, which may be empty.
    pub path: String,
    /// Each request goes to one of these.
    servers: Vec<Http>,
    random: fastrand::Rng,
    objects: Objects,
    version: Value,
    /// With how many of its events have been applied.
    watch: Option<(Watch, usize)>,
}

impl Informer {
    /// Lists in pages of `limit`, or at once for 0.
    pub fn start(servers: &[Http], path: &str, limit: usize) -> Self {
        let mut informer = Self {
            path: path.into(),
            servers: servers.into(),
            random: fastrand::Rng::with_seed(limit as u64),
            objects: Objects::new(),
            version: Value::Null,
            watch: None,
        };
        (informer.objects, informer.version) = informer.list(limit);
        informer.reconnect();
        informer
    }

    /// Ends the watch wherever it is, and resumes from its last event.
    pub fn reconnect(&mut self) {
        self.apply_events();
        let version = self.version.as_str().unwrap();
        let path = format!("{}&watch=1&resourceVersion={version}", self.path);
        self.watch = Some((self.any_server().watch(&path), 0));
    }

    /// What it holds now. Panics if a watch was refused.
    pub fn objects(&mut self) -> Objects {
        self.apply_events();
        self.objects.clone()
    }

    pub fn fresh_list(&mut self) -> Objects {
        self.list(0).0
    }

    fn any_server(&mut self) -> &Http {
        &self.servers[self.random.usize(..self.servers.len())]
    }

    fn list(&mut self, limit: usize) -> (Objects, Value) {
        let (mut objects, mut token) = (Objects::new(), String::new());
        loop {
            let path = format!("{}&limit={limit}&continue={token}", self.path);
            let mut page = self.any_server().get(&path).ok();
            objects.extend(page["items"].as_array().unwrap().iter().map(entry));
            match page["metadata"]["continue"].as_str() {
                Some(next) => token = next.into(),
                None => return (objects, page["metadata"]["resourceVersion"].take()),
            }
        }
    }

    fn apply_events(&mut self) {
        let Some((watch, applied)) = &mut self.watch else {
            return;
        };
        for event in watch.events().into_iter().skip(*applied) {
            let (key, object) = entry(&event["object"]);
            match event["type"].as_str().unwrap() {
                "ADDED" | "MODIFIED" => self.objects.insert(key, object),
                "DELETED" => self.objects.remove(&key),
                _ => panic!("{}: {event}", self.path),
            };
            self.version = event["object"]["metadata"]["resourceVersion"].clone();
            *applied += 1;
        }
    }
}

fn entry(object: &Value) -> (String, [Value; 2]) {
    let metadata = &object["metadata"];
    let key = format!("{}/{}", metadata["namespace"], metadata["name"]);
    (key, [metadata["uid"].clone(), object["status"].clone()])
}
