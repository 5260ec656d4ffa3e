//! `queuelens serve`, as a child process.

use std::process::Command;

use serde_json::Value;

use super::cluster::Cluster;
use super::http::Http;
use super::objects::{self, LENS, VISIBILITY_GROUP};
use super::process::{Process, Scratch, command};
use super::user::User;

/// The binary under test, with no cluster to talk to.
pub fn queuelens() -> Command {
    command(env!("CARGO_BIN_EXE_queuelens"))
}

/// A server that listens. It is killed on drop.
pub struct Server {
    pub process: Process,
    /// Straight to the server, without credentials.
    pub http: Http,
}

impl Server {
    /// Serves the demo. Needs no control plane.
    pub fn demo() -> Self {
        Self::offline(&["--demo"])
    }

    /// Serves these objects through `--from`. Needs no control plane.
    pub fn from_objects(objects: impl IntoIterator<Item = Value>) -> Self {
        let folder = Scratch::new();
        let file = folder.write("cluster.json", objects::list(objects));
        Self::offline(&["--from", &file])
    }

    /// Serves plain HTTP with arguments such as `--from PATH`, and waits for the first sync.
    pub fn offline(args: &[&str]) -> Self {
        let mut command = queuelens();
        command.args(["serve", "--listen=127.0.0.1:0"]).args(args);
        Self::spawn(&mut command, None).ready()
    }

    /// Serves a cluster with the admin's credentials, and waits for the first sync.
    pub fn on(cluster: &Cluster, args: &[&str]) -> Self {
        Self::starting(cluster, &cluster.admin, args).ready()
    }

    /// Serves a cluster with `user`'s credentials, and does not wait for the first sync.
    pub fn starting(cluster: &Cluster, user: &User, args: &[&str]) -> Self {
        let mut command = Self::command(cluster, user);
        Self::spawn(command.args(args), Some(&cluster.pki.ca.pem))
    }

    /// The command that [`Self::starting`] runs.
    pub fn command(cluster: &Cluster, user: &User) -> Command {
        let serving = &cluster.pki.serving;
        let mut command = queuelens();
        command.args(["serve", "--listen=127.0.0.1:0"]);
        command.args(["--kubeconfig", &user.kubeconfig]);
        command.args(["--tls-cert-file", &serving.cert_file]);
        command.args(["--tls-private-key-file", &serving.key_file]);
        command
    }

    /// Runs any command that prints its URL once it listens. With a CA, it speaks TLS.
    pub fn spawn(command: &mut Command, ca_pem: Option<&str>) -> Self {
        let mut process = Process::spawn(command);
        let port = process.until("it listens", |process| announced_port(&process.stdout()));
        let http = match ca_pem {
            Some(ca_pem) => Http::tls(port, ca_pem, None),
            None => Http::plain(port),
        };
        Self { process, http }
    }

    /// Waits for the first sync.
    pub fn ready(mut self) -> Self {
        let is_ready = |_: &Process| self.http.is_ok("/readyz");
        self.process.until("queuelens is ready", is_ready);
        self
    }

    /// The newest address that `queuelens dashboard` has printed. It lets one browser in.
    pub fn printed_address(&self) -> String {
        let printed = self.process.stdout();
        printed.split_whitespace().last().unwrap().to_owned()
    }

    /// Comes into `queuelens dashboard` as its page does, which uses up the printed address.
    pub fn signed_in(&self) -> Http {
        let address = self.printed_address();
        let secret = address.split(['=', '#']).nth(1).unwrap();
        let answer = self.http.bearer(secret).post("/sign-in", &Value::Null).ok();
        self.http.bearer(answer["token"].as_str().unwrap())
    }

    pub fn port(&self) -> u16 {
        self.http.address.port()
    }

    /// Straight to the server, with `user`'s bearer token.
    pub fn as_user(&self, user: &User) -> Http {
        self.http.bearer(&user.token)
    }

    /// Puts both API groups behind the aggregator.
    pub fn register(&self, cluster: &Cluster) {
        cluster.register(LENS, self.port());
        self.register_visibility(cluster);
    }

    /// Puts every version of Kueue's visibility group behind the aggregator.
    pub fn register_visibility(&self, cluster: &Cluster) {
        for version in ["v1beta2", "v1beta1", "v1alpha1"] {
            cluster.register(&format!("{VISIBILITY_GROUP}/{version}"), self.port());
        }
    }
}

fn announced_port(stdout: &str) -> Option<u16> {
    let (_, rest) = stdout.split_once("://127.0.0.1:")?;
    let (port, _) = rest.split_once(|c: char| !c.is_ascii_digit())?;
    port.parse().ok()
}
