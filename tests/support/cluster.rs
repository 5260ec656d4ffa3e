//! A real control plane on loopback.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rcgen::KeyPair;
use serde_json::{Value, json};

use super::crds::Crds;
use super::etcd::Etcd;
use super::http::Http;
use super::objects::{self, Build, Location};
use super::pki::Pki;
use super::process::{Output, Process, Scratch, command, free_port, program};
use super::user::User;
use super::wait::eventually;

/// Users who can log in, and hold no rights until a test grants some.
const TENANTS: [&str; 4] = ["alice", "bob", "carol", "dave"];

/// A control plane whose etcd runs, and whose API server does not yet.
pub struct ClusterBuilder {
    pub pki: Pki,
    /// For files that extra flags name.
    pub files: Scratch,
    etcd: Etcd,
    crds: Crds,
    flags: Vec<String>,
}

impl ClusterBuilder {
    pub fn crds(mut self, crds: Crds) -> Self {
        self.crds = crds;
        self
    }

    /// Adds a flag to kube-apiserver, or overrides one.
    pub fn apiserver_flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Writes objects straight to etcd: quickly, unvalidated, with their UIDs, times and status.
    pub fn seed(self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.etcd.store(objects);
        self
    }

    pub fn start(self) -> Cluster {
        let port = free_port();
        let secret = format!("{:x}", fastrand::u128(..));
        let user = |name| User::new(name, &format!("{name}-{secret}"), port, &self.pki.ca.pem);
        let (admin, tenants) = (user("admin"), TENANTS.map(user));
        let mut tokens = format!("{},admin,admin,system:masters\n", admin.token);
        for User { name, token, .. } in &tenants {
            tokens += &format!("{token},{name},{name},tenants\n");
        }
        let cluster = Cluster {
            flags: self.flags(port, &tokens),
            apiserver: Mutex::default(),
            _etcd: self.etcd,
            pki: self.pki,
            files: self.files,
            admin,
            tenants,
        };
        cluster.start_apiserver();
        self.crds.install(&cluster);
        cluster
    }

    fn flags(&self, port: u16, tokens: &str) -> Vec<String> {
        let Self { pki, files, .. } = self;
        let key = KeyPair::generate().unwrap();
        let public_key = files.write("service-account.pub", key.public_key_pem());
        let private_key = files.write("service-account.key", key.serialize_pem());
        let settings = [
            ("etcd-servers", self.etcd.http.url().as_str()),
            ("bind-address", "127.0.0.1"),
            ("advertise-address", "127.0.0.1"),
            ("secure-port", &port.to_string()),
            ("endpoint-reconciler-type", "none"),
            ("service-cluster-ip-range", "127.100.0.0/24"),
            ("authorization-mode", "RBAC"),
            ("token-auth-file", &files.write("tokens.csv", tokens)),
            ("tls-cert-file", &pki.serving.cert_file),
            ("tls-private-key-file", &pki.serving.key_file),
            ("client-ca-file", &pki.ca.file),
            ("requestheader-client-ca-file", &pki.front_proxy_ca.file),
            ("requestheader-allowed-names", "front-proxy-client"),
            ("requestheader-username-headers", "X-Remote-User"),
            ("requestheader-group-headers", "X-Remote-Group"),
            ("requestheader-extra-headers-prefix", "X-Remote-Extra-"),
            ("proxy-client-cert-file", &pki.front_proxy.cert_file),
            ("proxy-client-key-file", &pki.front_proxy.key_file),
            ("service-account-issuer", "https://localhost"),
            ("service-account-key-file", &public_key),
            ("service-account-signing-key-file", &private_key),
            // With no kubelet, tests make pods and nodes by hand.
            ("disable-admission-plugins", "ServiceAccount"),
            ("disable-admission-plugins", "TaintNodesByCondition"),
        ]
        .map(|(name, value)| format!("--{name}={value}"));
        [&settings[..], &self.flags].concat()
    }
}

/// etcd and kube-apiserver, stopped on drop. Its methods act as the admin.
pub struct Cluster {
    flags: Vec<String>,
    apiserver: Mutex<Option<Process>>,
    _etcd: Etcd,
    pub pki: Pki,
    pub files: Scratch,
    /// A member of `system:masters`.
    pub admin: User,
    tenants: [User; 4],
}

impl Cluster {
    /// An empty cluster with Kueue's CRDs.
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> ClusterBuilder {
        ClusterBuilder {
            pki: Pki::new(),
            files: Scratch::new(),
            etcd: Etcd::start(),
            crds: Crds::Default,
            flags: Vec::new(),
        }
    }

    /// `alice`, `bob`, `carol` or `dave`.
    pub fn tenant(&self, name: &str) -> &User {
        let tenant = self.tenants.iter().find(|user| user.name == name);
        tenant.unwrap_or_else(|| panic!("the tenants are {TENANTS:?}"))
    }

    /// Logs in as a ServiceAccount, creating it if needed.
    pub fn service_account(&self, namespace: &str, name: &str) -> User {
        let account = objects::object("v1", "ServiceAccount", name).in_namespace(namespace);
        self.apply(&account);
        let path = Location::of(&account).path() + "/token";
        let issued = self.api().post(&path, &json!({"spec": {}})).ok();
        let token = issued["status"]["token"].as_str().unwrap();
        let name = format!("system:serviceaccount:{namespace}:{name}");
        User::new(&name, token, self.port(), &self.pki.ca.pem)
    }

    /// Grants [`objects::rule`]s in one namespace, or in all, and waits until they hold.
    pub fn grant(&self, user: &User, namespace: Option<&str>, rules: &[Value]) {
        let rbac = "rbac.authorization.k8s.io";
        let name = format!("test-{:x}", fastrand::u64(..));
        let object = |kind| objects::object(&format!("{rbac}/v1"), kind, &name);
        let binding = match namespace {
            Some(namespace) => object("RoleBinding").in_namespace(namespace),
            None => object("ClusterRoleBinding"),
        };
        self.create(&object("ClusterRole").with("/rules", rules));
        let role = json!({"apiGroup": rbac, "kind": "ClusterRole", "name": name});
        let subjects = json!([{"kind": "User", "name": user.name}]);
        self.create(&binding.with("/roleRef", role).with("/subjects", subjects));

        let review = json!({"spec": {"user": user.name, "resourceAttributes": {
            "namespace": namespace,
            "group": rules[0]["apiGroups"][0],
            "resource": rules[0]["resources"][0],
            "name": rules[0]["resourceNames"][0],
            "verb": rules[0]["verbs"][0],
        }}});
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        eventually("the grant to hold", || {
            self.api().post(reviews, &review).ok()["status"]["allowed"] == true
        });
    }

    pub fn api(&self) -> &Http {
        &self.admin.api
    }

    pub fn apiserver_cpu_time(&self) -> std::time::Duration {
        self.apiserver.lock().as_ref().unwrap().cpu_time()
    }

    pub fn port(&self) -> u16 {
        self.api().address.port()
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> Output {
        self.admin.kubectl(args)
    }

    /// Creates an object, then writes its status if it has one. Returns what is stored.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        let collection = Location::of(object).collection();
        let created = self.api().post(&collection, object).ok();
        match object.get("status") {
            Some(status) => self.patch_status(object, status),
            None => created,
        }
    }

    #[track_caller]
    pub fn create_all(&self, objects: impl IntoIterator<Item = Value>) {
        for object in objects {
            self.create(&object);
        }
    }

    /// Creates or updates an object, without its status, by a forced server-side apply.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        let path = Location::of(object).path() + "?fieldManager=test&force=true";
        self.send_patch("application/apply-patch+yaml", &path, object)
    }

    /// The stored form of `object`, of which only the kind and names are read.
    #[track_caller]
    pub fn get(&self, object: &Value) -> Value {
        self.api().get(&Location::of(object).path()).ok()
    }

    /// Applies a JSON merge patch to `object`.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: &Value) -> Value {
        let path = Location::of(object).path();
        self.send_patch("application/merge-patch+json", &path, patch)
    }

    /// Merges `status` into the status of `object`.
    #[track_caller]
    pub fn patch_status(&self, object: &Value, status: &Value) -> Value {
        let path = Location::of(object).path() + "/status";
        let patch = json!({"status": status});
        self.send_patch("application/merge-patch+json", &path, &patch)
    }

    #[track_caller]
    pub fn delete(&self, object: &Value) {
        let path = Location::of(object).path();
        self.api().send("DELETE", &path, "").unwrap().ok();
    }

    #[track_caller]
    fn send_patch(&self, content_type: &str, path: &str, patch: &Value) -> Value {
        let api = self.api().header("content-type", content_type);
        api.send("PATCH", path, patch.to_string()).unwrap().ok()
    }

    /// Points the APIService for `group/version` at a local port, and waits until it is served.
    ///
    /// The server there presents [`Pki::serving`].
    pub fn register(&self, group_version: &str, port: u16) {
        let ca_bundle = BASE64_STANDARD.encode(&self.pki.ca.pem);
        self.register_with(group_version, port, "caBundle", ca_bundle.into());
    }

    /// Like [`Self::register`], with another field of the spec in the place of `caBundle`.
    pub fn register_with(&self, group_version: &str, port: u16, field: &str, value: Value) {
        let service = objects::object("v1", "Service", "loopback").in_namespace("default");
        let external = json!({"type": "ExternalName", "externalName": "localhost"});
        self.apply(&service.with("/spec", external));

        let (group, version) = group_version.split_once('/').unwrap();
        let spec = json!({
            "group": group,
            "version": version,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "service": {"namespace": "default", "name": "loopback", "port": port},
            field: value,
        });
        self.apply(&api_service(group_version).with("/spec", spec));
        let path = format!("/apis/{group_version}");
        eventually(&path, || self.api().get(&path).result());
    }

    pub fn unregister(&self, group_version: &str) {
        self.delete(&api_service(group_version));
    }

    /// Kills kube-apiserver without warning. etcd keeps running.
    pub fn kill_apiserver(&self) {
        self.apiserver.lock().take();
    }

    /// Starts kube-apiserver again, on the same port, and waits until it is ready.
    pub fn start_apiserver(&self) {
        let mut process = Process::spawn(command(program("kube-apiserver")).args(&self.flags));
        let authentication =
            "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
        process.until("kube-apiserver is ready", |_| {
            let needed = ["/readyz", "/api/v1/namespaces/default", authentication];
            needed.iter().all(|path| self.api().is_ok(path))
        });
        *self.apiserver.lock() = Some(process);
    }

    /// Runs kube-controller-manager with the named controllers until the result is dropped.
    ///
    /// For example `namespace`, `garbagecollector` and `clusterrole-aggregation`.
    #[must_use]
    pub fn controller_manager(&self, controllers: &[&str]) -> Process {
        let controllers = format!("--controllers={}", controllers.join(","));
        Process::spawn(self.component("kube-controller-manager").arg(controllers))
    }

    /// Runs kube-scheduler, with extra flags, until the result is dropped.
    #[must_use]
    pub fn scheduler(&self, flags: &[&str]) -> Process {
        Process::spawn(self.component("kube-scheduler").args(flags))
    }

    fn component(&self, name: &str) -> Command {
        let mut command = command(program(name));
        command.arg(format!("--kubeconfig={}", self.admin.kubeconfig));
        command.args(["--leader-elect=false", "--secure-port=0"]);
        command
    }
}

fn api_service(group_version: &str) -> Value {
    let (group, version) = group_version.split_once('/').unwrap();
    let name = format!("{version}.{group}");
    objects::object("apiregistration.k8s.io/v1", "APIService", &name)
}
