//! The plugin behaves like kubectl. Most tests run both, with the same flags and environment.

mod completion;
mod krew;
mod large;
mod login;
mod network;
mod output;

use std::{env, ffi::OsString, path::Path, process::Command};

use serde_json::{Value, json};

use crate::fixtures::installed;
use crate::support::objects::LENS;
use crate::support::{Output, Scratch, User, command, program, run};

/// PATH, with this folder first.
fn path_with(folder: &Path) -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    env::join_paths([folder.into()].into_iter().chain(env::split_paths(&path))).unwrap()
}

/// A PATH on which kubectl finds the programs that `cargo install` installs.
fn plugin_path() -> OsString {
    let plugin = Path::new(env!("CARGO_BIN_EXE_kubectl-queuelens"));
    path_with(plugin.parent().unwrap())
}

/// Runs kubectl with the plugin installed. Each space ends an argument.
#[track_caller]
fn kubectl(user: &User, arguments: &str) -> Output {
    let mut command = user.kubectl_command();
    run(command
        .env("PATH", plugin_path())
        .args(arguments.split(' ')))
}

/// What a program made of a request for the pending workloads of a namespace.
#[derive(Debug, PartialEq)]
enum Outcome {
    Allowed,
    /// Tells whom the cluster took it for.
    ForbiddenTo(String),
    Failed,
}

impl From<&Output> for Outcome {
    fn from(output: &Output) -> Self {
        let user = output.stderr.split("User \"").nth(1);
        match user.and_then(|rest| rest.split('"').next()) {
            _ if output.status.success() => Self::Allowed,
            Some(user) => Self::ForbiddenTo(user.into()),
            None => Self::Failed,
        }
    }
}

/// Fails unless kubectl and queuelens both have this outcome. Gives queuelens's output.
#[track_caller]
fn both(expected: Outcome, prepare: impl Fn(&mut Command) -> &mut Command) -> Output {
    let home = Scratch::new();
    let path = format!("/apis/{LENS}/namespaces/default/pendingworkloads");
    let [mut theirs, mut ours] = ["kubectl"; 2].map(program).map(command);
    theirs.args(["get", "--raw", &path]);
    ours.args(["queuelens", "list", "-n", "default"]);
    let [theirs, ours] = [theirs, ours].map(|mut command| {
        command.env("HOME", home.path()).env("PATH", plugin_path());
        run(prepare(
            command.env_remove("NO_PROXY").env_remove("no_proxy"),
        ))
    });
    assert_eq!(Outcome::from(&theirs), expected, "{theirs:#?}");
    assert_eq!(Outcome::from(&ours), expected, "{ours:#?}");
    ours
}

/// A kubeconfig's entry for the cluster that has the server.
fn cluster_entry() -> Value {
    let cluster = installed();
    json!({"server": cluster.api().url(), "certificate-authority": cluster.pki.ca.file})
}

fn admin_entry() -> Value {
    json!({"token": installed().admin.token})
}

/// Writes a kubeconfig with one context, and returns its path.
fn kubeconfig(folder: &Scratch, cluster: Value, user: Value) -> String {
    let config = json!({
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
        "clusters": [{"name": "main", "cluster": cluster}],
        "users": [{"name": "main", "user": user}],
    });
    folder.write(&format!("{:x}", fastrand::u64(..)), config.to_string())
}
