//! The real server, running inside the test.

use std::{fs::File, mem, sync::Arc};

use clap::Parser;
use queuelens::apiserver::{Mode, Server, ServerOptions, StartError};
use serde_json::json;
use tokio::{
    runtime::{Builder, Runtime},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use crate::{
    api::{Controls, api},
    mock::Mock,
    support::{Http, Identity, Pki, Scratch, eventually},
};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: ServerOptions,
}

/// A server and its surroundings, stopped on drop.
pub struct Fixture {
    pub runtime: Runtime,
    pub pki: Pki,
    pub mock: Arc<Mock>,
    pub controls: Arc<Controls>,
    pub shutdown: CancellationToken,
    pub port: u16,
    logs: Scratch,
    serving: Option<JoinHandle<()>>,
}

impl Fixture {
    /// A server in cluster mode.
    pub fn start(flags: &[&str]) -> Self {
        Self::new().on_cluster(flags).unwrap()
    }

    /// The surroundings, to be changed before the server starts.
    pub fn new() -> Self {
        let pki = Pki::new();
        let mock = Mock::new(json!({
            "client-ca-file": pki.ca.pem,
            "requestheader-client-ca-file": pki.front_proxy_ca.pem,
            "requestheader-allowed-names": r#"["front-proxy-client"]"#,
            "requestheader-username-headers": r#"["X-Remote-User"]"#,
            "requestheader-uid-headers": r#"["X-Remote-Uid"]"#,
            "requestheader-group-headers": r#"["X-Remote-Group"]"#,
            "requestheader-extra-headers-prefix": r#"["X-Remote-Extra-"]"#,
        }));
        let logs = Scratch::new();
        Self {
            runtime: runtime_that_logs_to(File::create(logs.join("log")).unwrap()),
            logs,
            pki,
            mock,
            controls: Arc::default(),
            shutdown: CancellationToken::new(),
            port: 0,
            serving: None,
        }
    }

    pub fn on_cluster(self, flags: &[&str]) -> Result<Self, StartError> {
        let client = self.runtime.block_on(self.mock.clone().listen());
        let serving = self.pki.serving.clone();
        let own = [
            ["--listen", "127.0.0.1:0"],
            ["--tls-cert-file", &serving.cert_file],
            ["--tls-private-key-file", &serving.key_file],
        ];
        self.serve(Mode::Cluster(client), &[own.as_flattened(), flags].concat())
    }

    pub fn serve(mut self, mode: Mode, flags: &[&str]) -> Result<Self, StartError> {
        let Flags { options } = Flags::try_parse_from([&["test"], flags].concat()).unwrap();
        let server = self.runtime.block_on(Server::bind(options, mode))?;
        self.port = server.address().port();
        let shutdown = self.shutdown.clone().cancelled_owned();
        let serving = server.serve(api(self.controls.clone()), shutdown);
        self.serving = Some(self.runtime.spawn(serving));
        Ok(self)
    }

    pub fn has_stopped(&self) -> bool {
        self.serving.as_ref().is_some_and(JoinHandle::is_finished)
    }

    /// Waits until the server has logged this, which shows that it has met a fault.
    #[track_caller]
    pub fn logs(&self, text: &str) {
        eventually(text, || self.logs.read("log").contains(text));
    }

    pub fn anonymous(&self) -> Http {
        Http::tls(self.port, &self.pki.ca.pem, None)
    }

    /// A client with `name`'s bearer token.
    pub fn user(&self, name: &str) -> Http {
        self.anonymous().bearer(&format!("token-{name}"))
    }

    pub fn holder_of(&self, certificate: &Identity) -> Http {
        Http::tls(self.port, &self.pki.ca.pem, Some(certificate))
    }

    /// kube-apiserver, passing on a request of `name`'s.
    pub fn proxied(&self, name: &str) -> Http {
        self.holder_of(&self.pki.front_proxy)
            .header("x-remote-user", name)
    }

    /// The value of a series at `/metrics`.
    pub fn metric(&self, series: &str) -> Option<u64> {
        let text = self.user("prometheus").get("/metrics").text();
        let mut lines = text.lines();
        lines.find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }
}

/// Each of its threads logs to the file, so that tests which run at once keep their logs apart.
fn runtime_that_logs_to(file: File) -> Runtime {
    let subscriber = Arc::new(tracing_subscriber::fmt().with_writer(file).finish());
    let subscribe = move || mem::forget(tracing::subscriber::set_default(Arc::clone(&subscriber)));
    let mut builder = Builder::new_multi_thread();
    builder
        .enable_all()
        .on_thread_start(subscribe)
        .build()
        .unwrap()
}
