//! The plugin behaves like kubectl. Most tests run both, with the same flags and environment.

mod login;
mod network;

use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::installed;
use crate::support::objects::LENS;
use crate::support::{Output, Scratch, command, program, queuelens, run};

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
    let (mut theirs, mut ours) = (command(program("kubectl")), queuelens());
    theirs.args(["get", "--raw", &path]);
    ours.args(["list", "-n", "default"]);
    let [theirs, ours] = [theirs, ours].map(|mut command| {
        command.env("HOME", home.path());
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
