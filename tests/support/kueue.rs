//! Real Kueue as a peer, from the binary that `KUEUE_BIN` names.

use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::http::Http;
use super::objects::{self, KUEUE_GROUP, VISIBILITY, VISIBILITY_GROUP};
use super::pki::Ca;
use super::process::{Process, Scratch, command, free_port};
use super::wait::eventually_eq;

/// Kueue reads its serving certificates from these folders, whatever its configuration says.
const VISIBILITY_CERTS: &str = "/visibility";
const METRICS_CERTS: &str = "/etc/kueue/metrics/certs";

/// Kueue's manager, with every listener on loopback and no webhook registered.
pub struct Kueue {
    pub process: Process,
    /// Straight to its visibility server, without credentials.
    pub http: Http,
    /// The same, to its metrics.
    pub metrics: Http,
    _files: Scratch,
}

impl Kueue {
    pub fn is_available() -> bool {
        env::var_os("KUEUE_BIN").is_some()
    }

    /// Starts Kueue with `settings` merged into its Configuration, which it also publishes in
    /// the usual ConfigMap. The cluster needs the real CRDs, from `KUEUE_CRDS`.
    pub fn start(cluster: &Cluster, settings: &Value) -> Self {
        let binary = env::var("KUEUE_BIN").expect("KUEUE_BIN should name Kueue's manager");
        env::var("KUEUE_CRDS").expect("KUEUE_CRDS should name the folder of Kueue's CRDs");
        await_discovery(cluster);
        let ca_pem = install_certificates();
        let (port, metrics_port) = (free_port(), free_port());
        let mut configuration = configuration(port, metrics_port);
        json_patch::merge(&mut configuration, settings);
        cluster.apply(&objects::namespace("kueue-system"));
        cluster.apply(&objects::kueue_config_map(&configuration));

        let files = Scratch::new();
        let file = files.write("configuration.yaml", configuration.to_string());
        let mut command = command(binary);
        command.args(["--kubeconfig", &cluster.admin.kubeconfig, "--config", &file]);
        let mut process = Process::spawn(command.arg("--zap-log-level=error"));
        let http = Http::tls(port, &ca_pem, None);
        let admin = http.bearer(&cluster.admin.token);
        let discovery = format!("/apis/{VISIBILITY}");
        process.until("Kueue serves", |_| admin.is_ok(&discovery));
        Self {
            process,
            http,
            metrics: Http::tls(metrics_port, &ca_pem, None),
            _files: files,
        }
    }

    /// Puts its two versions behind the aggregator, unverified, as its own manifests do.
    pub fn register(&self, cluster: &Cluster) {
        self.register_version(cluster, "v1beta2");
        self.register_version(cluster, "v1beta1");
    }

    pub fn register_version(&self, cluster: &Cluster, version: &str) {
        let (group_version, port) = (
            format!("{VISIBILITY_GROUP}/{version}"),
            self.http.address.port(),
        );
        cluster.register_with(&group_version, port, "insecureSkipTLSVerify", true.into());
    }

    /// Waits until it has nothing left to do. It serves short lists long before that.
    pub fn settle(&mut self) {
        self.process.until("Kueue is idle", |process| {
            let before = process.cpu_time();
            thread::sleep(Duration::from_secs(3));
            process.cpu_time() - before < Duration::from_millis(60)
        });
    }
}

/// Discovery lags behind the CRDs, and Kueue exits if it does not find its kinds there.
fn await_discovery(cluster: &Cluster) {
    let kinds = |arguments: &[&str]| {
        let names = cluster.kubectl(arguments).stdout;
        names.matches(&format!("s.{KUEUE_GROUP}")).count()
    };
    let defined = kinds(&["get", "crds", "-o=name"]);
    eventually_eq("Kueue's kinds to be discovered", defined, || {
        kinds(&["api-resources", "-o=name"])
    });
}

fn configuration(visibility_port: u16, metrics_port: u16) -> Value {
    let loopback = |port| format!("127.0.0.1:{port}");
    json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": loopback(free_port())},
        "metrics": {"bindAddress": loopback(metrics_port)},
        "webhook": {"host": "127.0.0.1", "port": free_port(), "certDir": VISIBILITY_CERTS},
        "visibilityServer": {"bindAddress": "127.0.0.1", "bindPort": visibility_port},
        "internalCertManagement": {"enable": false},
        "leaderElection": {"leaderElect": false},
        "clientConnection": {"qps": 300, "burst": 500},
        "integrations": {"frameworks": ["batch/job"]},
    })
}

/// Fills Kueue's certificate folders, once for the machine, and returns the CA.
fn install_certificates() -> String {
    let ca_file = Path::new(VISIBILITY_CERTS).join("queuelens-test-ca.crt");
    if let Ok(ca_pem) = fs::read_to_string(&ca_file) {
        return ca_pem;
    }
    let ca = Ca::new("kueue-ca");
    let serving = ca.server(&["localhost", "127.0.0.1"]);
    for folder in [VISIBILITY_CERTS, METRICS_CERTS].map(Path::new) {
        fs::create_dir_all(folder)
            .and_then(|()| fs::copy(&serving.cert_file, folder.join("tls.crt")))
            .and_then(|_| fs::copy(&serving.key_file, folder.join("tls.key")))
            .unwrap_or_else(|error| panic!("Kueue needs {folder:?} to be writable: {error}"));
    }
    fs::write(ca_file, &ca.pem).unwrap();
    ca.pem.clone()
}
