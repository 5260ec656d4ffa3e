//! No answer to a tenant holds a string that only another namespace's objects contain.
//!
//! Every such string contains [`MARK`]. The routes come from discovery, so a new resource is
//! covered as soon as it is served, and fails the test if the tenant can get no answer from it.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    support::{Cluster, Crds, Http, Server, eventually, objects::*},
    webhooks::{install_crds, trainjobs},
};

const MARK: &str = "codename";
/// Each has its own cohort, two ClusterQueues, a namespace of the tenant's and a foreign one.
const WORLDS: u64 = 12;
const JOBS_PER_NAMESPACE: usize = 5;

const FORMATS: [&str; 3] = [
    "application/json",
    "application/yaml",
    "application/json;as=Table;g=meta.k8s.io;v=v1",
];

fn own_namespace(world: u64) -> String {
    format!("own-{world}")
}

fn world(number: u64) -> Vec<Value> {
    let random = &mut Rng::with_seed(number);
    let cohort_name = format!("cohort-{number}");
    let queues = [0, 1].map(|index| format!("queue-{number}-{index}"));
    let mut objects = vec![cohort(&cohort_name)];
    for name in &queues {
        let preemption =
            json!({"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"});
        let strategy = ["StrictFIFO", "BestEffortFIFO"][random.usize(..2)];
        let queue = cluster_queue(name, random.u32(..6))
            .with("/spec/cohortName", &cohort_name)
            .with("/spec/queueingStrategy", strategy);
        objects.push(if random.bool() {
            queue.with("/spec/preemption", preemption)
        } else {
            queue
        });
    }
    let foreign = format!("{MARK}-{number}");
    for (name, word) in [(own_namespace(number), "plain"), (foreign, MARK)] {
        objects.push(namespace(&name).label(word, word));
        for (index, queue) in queues.iter().enumerate() {
            objects.push(local_queue(&name, &format!("{word}-{index}"), queue).label(word, word));
        }
        for index in 0..JOBS_PER_NAMESPACE {
            objects.extend(job(random, &name, word, index, &queues));
        }
    }
    objects
}

/// A Workload in some state, perhaps with a pod, with `word` wherever its owner chooses the text.
fn job(
    random: &mut Rng,
    namespace: &str,
    word: &str,
    index: usize,
    queues: &[String; 2],
) -> Vec<Value> {
    let (name, queue) = (format!("{word}-job-{index}"), random.usize(..2));
    let mut job = workload(namespace, &name, &format!("{word}-{queue}"))
        .with("/metadata/uid", format!("{namespace}-{name}"))
        .with(
            "/spec/priorityClassRef",
            json!({"group": KUEUE_GROUP, "kind": "WorkloadPriorityClass", "name": word}),
        )
        .with(
            "/spec/podSets/0/template/metadata/labels",
            json!({word: word, "app": "shared"}),
        )
        .with(
            "/spec/podSets/0/template/spec/tolerations",
            json!([{"key": word, "operator": "Exists"}]),
        )
        .label(word, word)
        .annotation(word, word)
        .owned_by(
            &format!("{word}.example.com/v1"),
            &format!("Kind{word}"),
            &name,
        )
        .created(random.i64(0..1000))
        .priority(random.i32(0..3))
        .gpus(random.u32(1..5));
    if random.u8(..3) == 0 {
        job = job.request(&format!("example.com/{word}"), "1");
    }
    let queue = &queues[queue];
    let mut objects = Vec::new();
    let job = match random.u8(..8) {
        0 | 1 => {
            objects.push(pod(random, &job, word));
            job.admitted(queue, 1000)
        }
        2 => job
            .admitted(queue, 1000)
            .condition("Evicted", true, word, 1001),
        3 => job.admitted(queue, 1000).finished(1100),
        4 => job.condition("QuotaReserved", false, word, 1000),
        _ => job,
    };
    objects.push(job);
    objects
}

/// It keeps every other job off its node, or waits for a node itself.
fn pod(random: &mut Rng, job: &Value, word: &str) -> Value {
    let (metadata, template) = (&job["metadata"], &job["spec"]["podSets"][0]["template"]);
    let name = metadata["name"].as_str().unwrap();
    let apart = json!([{
        "labelSelector": {"matchLabels": {"app": "shared"}},
        "namespaceSelector": {},
        "topologyKey": "kubernetes.io/hostname",
    }]);
    let pod = object("v1", "Pod", name)
        .with("/metadata/namespace", &metadata["namespace"])
        .with("/metadata/labels", &template["metadata"]["labels"])
        .annotation("kueue.x-k8s.io/workload", name)
        .with("/spec", &template["spec"])
        .with(
            "/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution",
            apart,
        );
    if random.bool() {
        pod.with("/spec/nodeName", format!("{MARK}-node-{}", random.u8(..3)))
            .with("/status/phase", "Running")
    } else {
        pod.with("/status/phase", "Pending")
            .condition("PodScheduled", false, "Unschedulable", 1000)
            .with("/status/conditions/0/message", word)
    }
}

/// Nodes are no tenant's business either.
fn node(index: u8) -> Value {
    let name = format!("{MARK}-node-{index}");
    let room = json!({"cpu": "960", "memory": "10Ti", "pods": "110", GPU: "16"});
    let node = object("v1", "Node", &name)
        .label("kubernetes.io/hostname", &name)
        .with("/status/allocatable", room);
    match index {
        0 => node.with(
            "/spec/taints",
            json!([{"key": MARK, "effect": "NoSchedule"}]),
        ),
        _ => node,
    }
}

/// A resource or subresource, as discovery lists it.
struct Route {
    group_version: String,
    resource: String,
    subresource: Option<String>,
    kind: String,
    is_namespaced: bool,
    verbs: Vec<String>,
}

fn discover(http: &Http) -> Vec<Route> {
    let items = |list: &Value| list.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut routes = Vec::new();
    for group in items(&http.get("/apis").ok()["groups"]) {
        for version in items(&group["versions"]) {
            let group_version = text(&version["groupVersion"]);
            for resource in items(&http.get(&format!("/apis/{group_version}")).ok()["resources"]) {
                let name = text(&resource["name"]);
                let mut parts = name.split('/').map(String::from);
                routes.push(Route {
                    group_version: group_version.clone(),
                    resource: parts.next().unwrap(),
                    subresource: parts.next(),
                    kind: text(&resource["kind"]),
                    is_namespaced: resource["namespaced"] == true,
                    verbs: items(&resource["verbs"]).iter().map(text).collect(),
                });
            }
        }
    }
    // Kueue's page of a ClusterQueue names all its workloads, and Kueue grants it only to admins.
    routes
        .retain(|route| route.is_namespaced || !route.group_version.starts_with(VISIBILITY_GROUP));
    routes.retain(|route| !route.verbs.is_empty());
    routes
}

struct Tenant {
    http: Http,
    /// The answers that held the mark, by request.
    leaks: BTreeMap<String, String>,
}

impl Tenant {
    fn check(&mut self, request: &str, answer: &str) {
        if let Some(at) = answer.find(MARK) {
            let around = answer.floor_char_boundary(at.saturating_sub(120))
                ..answer.ceil_char_boundary(at + 40);
            self.leaks.insert(request.into(), answer[around].into());
        }
    }

    /// Asks in every format, and returns the JSON if the answer was a success.
    fn ask(&mut self, method: &str, path: &str, body: &str) -> Option<Value> {
        let http = self.http.header("content-type", "application/json");
        let [json, ..] = FORMATS.map(|format| {
            let response = http
                .header("accept", format)
                .send(method, path, body.to_owned())
                .unwrap();
            self.check(path, &format!("{:?} {}", response.headers, response.text()));
            response
        });
        Some(json.result().ok()?.json())
    }

    /// Lists, pages and watches a collection, and returns its objects' names.
    fn read_collection(&mut self, path: &str) -> Option<Vec<String>> {
        let list = self.ask("GET", path, "")?;
        let page = self.ask("GET", &format!("{path}?limit=1"), "")?;
        if let Some(token) = page["metadata"]["continue"].as_str() {
            self.check(
                path,
                &String::from_utf8_lossy(&BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()),
            );
            self.ask("GET", &format!("{path}?continue={token}"), "")?;
        }
        let version = page["metadata"]["resourceVersion"].as_str().unwrap();
        let query = "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan";
        let resumed = self
            .http
            .watch(&format!("{path}?watch=1&resourceVersion={version}"));
        let initial = self.http.watch(&format!("{path}?{query}"));
        eventually("the initial events", || {
            initial
                .events()
                .iter()
                .any(|event| event["type"] == "BOOKMARK")
        });
        for watch in [initial, resumed] {
            self.check(path, &json!(watch.events()).to_string());
        }
        Some(names(&list))
    }

    /// Uses a route in every way that it allows, and tells whether anything was answered.
    fn try_route(&mut self, route: &Route, namespace: &str, own: &[Value]) -> bool {
        let scope = if route.is_namespaced {
            format!("/namespaces/{namespace}")
        } else {
            String::new()
        };
        let collection = format!("/apis/{}{scope}/{}", route.group_version, route.resource);
        let allows = |verb: &str| route.verbs.iter().any(|allowed| allowed == verb);
        let own_names = own
            .iter()
            .map(|object| Location::of(object).name.to_owned());
        let mut names: BTreeSet<_> = own_names.collect();
        let mut is_answered = false;
        if allows("list")
            && let Some(listed) = self.read_collection(&collection)
        {
            names = listed.into_iter().collect();
            is_answered = true;
        }
        if allows("get") {
            for name in &names {
                let subresource = route.subresource.iter().map(|name| format!("/{name}"));
                let path = format!("{collection}/{name}{}", subresource.collect::<String>());
                is_answered |= self.ask("GET", &path, "").is_some();
            }
        }
        if allows("create") {
            for workload in own.iter().filter(|object| object["kind"] == "Workload") {
                let body = object(&route.group_version, &route.kind, "new").in_namespace(namespace);
                let body = body.with("/spec", &workload["spec"]).to_string();
                is_answered |= self.ask("POST", &collection, &body).is_some();
            }
        }
        is_answered
    }

    /// Reviews are not resources, so discovery does not list their paths.
    fn preview_train_job(&mut self, namespace: &str) -> bool {
        let job = trainjobs::queued_job("plain-0", 1, 1).in_namespace(namespace);
        let review =
            trainjobs::review(&job, None).with("/request/userInfo", json!({"username": "alice"}));
        let answer = self.ask("POST", trainjobs::VALIDATE, &review.to_string());
        answer.is_some_and(|answer| {
            answer["response"]["warnings"]
                .to_string()
                .contains("queuelens:")
        })
    }
}

#[test]
fn no_answer_to_a_tenant_holds_another_namespaces_strings() {
    let objects: Vec<_> = (0..WORLDS)
        .flat_map(world)
        .chain((0..3).map(node))
        .collect();
    let builder = Cluster::builder().crds(Crds::V1beta2);
    let cluster = builder.seed([flavor(FLAVOR)]).seed(objects.clone()).start();
    install_crds(&cluster);
    cluster.create(&trainjobs::torch_runtime());
    let server = Server::on(&cluster, &[]);
    let alice = cluster.tenant("alice");
    let routes = discover(&server.as_user(alice));

    // Everything in her own namespaces, and everything that belongs to no namespace.
    let global = routes.iter().filter(|route| !route.is_namespaced);
    let global: Vec<_> = global.map(|route| &*route.resource).collect();
    cluster.grant(
        alice,
        None,
        &[rule(
            LENS_GROUP,
            &global,
            &["get", "list", "watch", "create"],
        )],
    );
    for namespace in (0..WORLDS).map(own_namespace) {
        let everything = [LENS_GROUP, VISIBILITY_GROUP].map(|group| rule(group, &["*"], &["*"]));
        cluster.grant(alice, Some(&namespace), &everything);
    }
    let admin = server.as_user(&cluster.admin);
    let everything = admin.get(&format!("/apis/{LENS}/pendingworkloads")).text();
    assert!(everything.contains(&format!("example.com/{MARK}")));

    let mut tenant = Tenant {
        http: server.as_user(alice),
        leaks: BTreeMap::new(),
    };
    for route in &routes {
        let mut is_answered = false;
        for namespace in (0..if route.is_namespaced { WORLDS } else { 1 }).map(own_namespace) {
            let is_own = |object: &&Value| object["metadata"]["namespace"] == namespace;
            let own: Vec<_> = objects.iter().filter(is_own).cloned().collect();
            is_answered |= tenant.try_route(route, &namespace, &own);
        }
        assert!(is_answered, "{} was never answered", route.resource);
    }
    for namespace in (0..WORLDS).map(own_namespace) {
        eventually("a preview", || tenant.preview_train_job(&namespace));
    }
    assert!(tenant.leaks.is_empty(), "{:#?}", tenant.leaks);
}
