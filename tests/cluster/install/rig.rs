//! A cluster to install into, and the parts of a node that it lacks.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    process::Command,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::proxy::ServiceProxy;
use crate::support::{
    Build, Cluster, Http, Scratch, Server, User, eventually,
    objects::{self, FLAVOR, cluster_queue, flavor, local_queue, namespace, workload},
    queuelens,
};

pub const NAMESPACE: &str = "queuelens-system";
pub const API_SERVICE: &str = "v1alpha1.queuelens.dev";
pub const PENDING: &str = "/apis/queuelens.dev/v1alpha1/namespaces/team/pendingworkloads";

pub struct Rig {
    pub cluster: Cluster,
    pub service: ServiceProxy,
}

/// The path of a folder in `apiservice/`.
pub fn shipped(name: &str) -> String {
    format!("{}/apiservice/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn api_service(name: &str) -> Value {
    objects::object("apiregistration.k8s.io/v1", "APIService", name)
}

pub fn secret() -> Value {
    objects::object("v1", "Secret", "queuelens-tls").in_namespace(NAMESPACE)
}

pub fn decode(base64: &Value) -> String {
    let bytes = BASE64_STANDARD.decode(base64.as_str().unwrap_or_default());
    String::from_utf8(bytes.unwrap()).unwrap()
}

/// The only way in which kube-apiserver can reach a process on loopback.
pub fn on_loopback(namespace: &str, name: &str) -> Value {
    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    let service = objects::object("v1", "Service", name).in_namespace(namespace);
    service.with("/spec", spec)
}

/// A kustomization of a shipped one, with APIServices moved to `port` and our Service to loopback.
pub fn overlay(name: &str, port: u16) -> Scratch {
    let patch = |kind, path, value| {
        let operations = json!([{"op": "replace", "path": path, "value": value}]);
        json!({"target": {"kind": kind}, "patch": operations.to_string()})
    };
    let service = on_loopback(NAMESPACE, "queuelens");
    let patches = [
        patch("APIService", "/spec/service/port", json!(port)),
        patch("Service", "/spec", service["spec"].clone()),
    ];
    kustomization(json!({"resources": [from_scratch(name)], "patches": patches}))
}

pub fn kustomization(content: Value) -> Scratch {
    let folder = Scratch::new();
    folder.write("kustomization.yaml", content.to_string());
    folder
}

/// Kustomize takes only relative paths, and `..` stops at the root.
pub fn from_scratch(name: &str) -> String {
    format!("{}{}", [".."; 32].join("/"), shipped(name))
}

/// A pod's command, on a loopback port. Where a flag's value starts with the first of a pair in
/// `outside`, it gets the second.
pub fn container_command(pod: &Value, outside: &[(&str, &str)]) -> Command {
    let container = &pod["containers"][0];
    let mut command = queuelens();
    for variable in container["env"].as_array().unwrap() {
        let [name, value] = ["name", "value"].map(|key| variable[key].as_str().unwrap());
        command.env(name, value);
    }
    // Only the port that the pod declares is dropped, so any other fails as a repeated flag.
    let listen = format!("--listen=[::]:{}", container["ports"][0]["containerPort"]);
    for argument in container["args"].as_array().unwrap() {
        let mut argument = argument.as_str().unwrap().to_owned();
        for (inside, outside) in outside {
            argument = argument.replace(&format!("={inside}"), &format!("={outside}"));
        }
        if argument != listen {
            command.arg(argument);
        }
    }
    command.arg("--listen=127.0.0.1:0");
    command
}

pub fn deployment(name: &str) -> Value {
    objects::object("apps/v1", "Deployment", name).in_namespace(NAMESPACE)
}

pub fn history() -> Value {
    objects::object("v1", "ConfigMap", "queuelens-history").in_namespace(NAMESPACE)
}

impl Rig {
    /// A cluster with Kueue's CRDs and twenty pending workloads, and nothing of ours.
    pub fn start() -> Self {
        let workloads = (0..20).map(|n| workload("team", &format!("job-{n}"), "main"));
        let cluster = Cluster::builder()
            .seed([namespace("team"), namespace("kueue-system"), flavor(FLAVOR)])
            .seed([
                cluster_queue("gpus", 0),
                local_queue("team", "main", "gpus"),
            ])
            .seed(workloads)
            .start();
        Self {
            cluster,
            service: ServiceProxy::start(),
        }
    }

    /// Installs the base in the two documented steps, with this many replicas.
    pub fn install(&self, replicas: usize, extra_args: &[&str]) -> Vec<Server> {
        let folder = overlay("", self.service.port);
        let apply = ["apply", "-k", &folder.join("")];
        let unregistered = [&apply[..], &["-l", "!queuelens.dev/registration"]].concat();
        self.cluster.kubectl(&unregistered).ok();
        let replicas = thread::scope(|scope| {
            let start = |_| scope.spawn(|| self.replica(extra_args));
            let starting: Vec<_> = (0..replicas).map(start).collect();
            starting
                .into_iter()
                .map(|replica| replica.join().unwrap())
                .collect()
        });
        self.cluster.kubectl(&apply).ok();
        self.until_served(PENDING);
        replicas
    }

    /// Applies an [`overlay`] that points at our Service.
    pub fn apply(&self, name: &str) {
        let folder = overlay(name, self.service.port);
        self.cluster
            .kubectl(&["apply", "-k", &folder.join("")])
            .ok();
    }

    /// Gives the forecast history something to keep.
    pub fn finish_a_job(&self) {
        let origin: Timestamp = objects::time(0).parse().unwrap();
        let now = Timestamp::now().duration_since(origin).as_secs();
        let job = workload("team", "done", "main").admitted("gpus", now - 600);
        self.cluster.create(&job.finished(now));
    }

    pub fn until_served(&self, path: &str) {
        eventually(path, || self.cluster.api().get(path).result());
    }

    pub fn account(&self) -> User {
        self.cluster.service_account(NAMESPACE, "queuelens")
    }

    /// The Deployment's pod, as stored in the cluster.
    pub fn pod(&self) -> Value {
        self.cluster.get(&deployment("queuelens"))["spec"]["template"]["spec"].clone()
    }

    /// What the kubelet would run, with `/tls` mounted from the given folder.
    pub fn command(&self, tls_folder: &str) -> Command {
        let pod = self.pod();
        let account = pod["serviceAccountName"].as_str().unwrap();
        let account = self.cluster.service_account(NAMESPACE, account);
        let kubeconfig = fs::read(&account.kubeconfig).unwrap();
        let mut kubeconfig: Value = serde_json::from_slice(&kubeconfig).unwrap();
        kubeconfig["contexts"][0]["context"]["namespace"] = NAMESPACE.into();
        kubeconfig["clusters"][0]["cluster"]["certificate-authority"] =
            self.cluster.pki.ca.file.clone().into();
        let name = format!("kubeconfig-{}", fastrand::u64(..));

        let mut command = container_command(&pod, &[("/tls/", tls_folder)]);
        command.env(
            "KUBECONFIG",
            self.cluster.files.write(&name, kubeconfig.to_string()),
        );
        command
    }

    /// Starts a pod, and adds it to the Service once its readiness probe passes.
    pub fn replica(&self, extra_args: &[&str]) -> Server {
        let mut replica = Server::spawn(self.command("").args(extra_args), None);
        let probe = self.pod()["containers"][0]["readinessProbe"]["httpGet"].clone();
        let port = replica.port();
        replica.http = replica.process.until("it is ready", |_| {
            let client = self.direct(port);
            client
                .is_ok(probe["path"].as_str().unwrap())
                .then_some(client)
        });
        self.service.add(port);
        replica
    }

    /// A client that trusts what the Secret says now.
    pub fn direct(&self, port: u16) -> Http {
        let bundle = decode(&self.cluster.get(&secret())["data"]["ca.crt"]);
        Http::tls(port, &bundle, None)
    }

    /// Runs `disruption` while clients read `paths` through kube-apiserver. No read may fail.
    pub fn under_load(&self, paths: &[&str], disruption: impl FnOnce()) {
        let done = AtomicBool::new(false);
        let read_until_done = |path| {
            let mut reads = 0;
            while !done.load(SeqCst) {
                let response = self.cluster.api().get(path);
                assert_eq!(response.status, 200, "{path}: {response:?}");
                reads += 1;
                thread::sleep(Duration::from_millis(2));
            }
            assert!(reads > 0, "{path} was never read");
        };
        thread::scope(|scope| {
            for path in paths.iter().chain(paths) {
                scope.spawn(|| read_until_done(path));
            }
            let outcome = catch_unwind(AssertUnwindSafe(disruption));
            done.store(true, SeqCst);
            outcome.unwrap_or_else(|panic| resume_unwind(panic));
        });
    }
}
