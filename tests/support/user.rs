//! Someone with credentials for a control plane.

use std::process::Command;

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use super::http::Http;
use super::process::{Output, Scratch, command, program, run, run_with_input};
use super::server::queuelens;

pub struct User {
    pub name: String,
    pub token: String,
    /// The path of a kubeconfig file.
    pub kubeconfig: String,
    /// kube-apiserver, as this user.
    pub api: Http,
    ca_pem: String,
    home: Scratch,
}

impl User {
    pub(super) fn new(name: &str, token: &str, port: u16, ca_pem: &str) -> Self {
        let home = Scratch::new();
        let api = Http::tls(port, ca_pem, None).bearer(token);
        let ca_file = home.write("ca.crt", ca_pem);
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{
                "name": "test",
                "cluster": {"server": api.url(), "certificate-authority": ca_file},
            }],
            "users": [{"name": "test", "user": {"token": token}}],
        });
        Self {
            name: name.into(),
            token: token.into(),
            kubeconfig: home.write("kubeconfig", kubeconfig.to_string()),
            api,
            ca_pem: ca_pem.into(),
            home,
        }
    }

    /// The same user, reaching the API server through a proxy on another port.
    pub fn via(&self, port: u16) -> Self {
        Self::new(&self.name, &self.token, port, &self.ca_pem)
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> Output {
        run(self.kubectl_command().args(args))
    }

    /// Runs kubectl with an object on stdin, for `-f -`.
    #[track_caller]
    pub fn kubectl_with(&self, args: &[&str], input: &Value) -> Output {
        run_with_input(self.kubectl_command().args(args), input.to_string())
    }

    pub fn kubectl_command(&self) -> Command {
        self.with_credentials(command(program("kubectl")))
    }

    #[track_caller]
    pub fn queuelens(&self, args: &[&str]) -> Output {
        run(self.queuelens_command().args(args))
    }

    pub fn queuelens_command(&self) -> Command {
        self.with_credentials(queuelens())
    }

    pub async fn client(&self) -> kube::Client {
        let file = Kubeconfig::read_from(&self.kubeconfig).unwrap();
        let options = KubeConfigOptions::default();
        let config = kube::Config::from_custom_kubeconfig(file, &options).await;
        let mut config = config.unwrap();
        config.proxy_url = None;
        config.try_into().unwrap()
    }

    fn with_credentials(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", &self.kubeconfig);
        command.env("HOME", self.home.path());
        command
    }
}
