//! Kubeconfig files, the flags that override them, and credential plugins.

use std::fs;

use serde_json::{Value, json};

use super::Outcome::{Allowed, Failed, ForbiddenTo};
use super::{admin_entry, both, cluster_entry, kubeconfig};
use crate::fixtures::{Queue, assert_contains, grant_reading, installed, requests_by, uninstalled};
use crate::support::objects::*;
use crate::support::{Identity, Process, Scratch, eventually, queuelens, run};

const API_VERSION: &str = "client.authentication.k8s.io/v1";

/// A credential plugin that records its runs, and answers with whatever it was last given.
struct Plugin(Scratch);

impl Plugin {
    fn giving(status: Value) -> Self {
        let plugin = Self(Scratch::new());
        plugin.0.write("runs", "");
        plugin.give(status);
        plugin
    }

    /// `SOON` stands for a time three seconds after the run.
    fn give(&self, status: Value) {
        let reply = json!({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status});
        let next = self.0.write("next", reply.to_string());
        fs::rename(next, self.0.join("reply")).unwrap();
    }

    fn user(&self) -> Value {
        let script = r#"printf '%s\n' "$KUBERNETES_EXEC_INFO" >>"$FOLDER/runs"
            sed "s/SOON/$(date -u -d '3 seconds' +%FT%TZ)/" "$FOLDER/reply""#;
        json!({"exec": {
            "apiVersion": API_VERSION,
            "command": "sh",
            "args": ["-c", script],
            "env": [{"name": "FOLDER", "value": self.0.path()}],
            "interactiveMode": "IfAvailable",
            "provideClusterInfo": true,
        }})
    }

    /// What it was told in each run.
    fn runs(&self) -> Vec<Value> {
        let runs = self.0.read("runs");
        runs.lines().flat_map(serde_json::from_str).collect()
    }

    fn kubeconfig(&self) -> String {
        kubeconfig(&self.0, cluster_entry(), self.user())
    }

    /// A `list --watch` that has had its first answer.
    fn watching(&self, namespace: &str) -> Process {
        let mut command = queuelens();
        command.args(["list", "--watch", "-n", namespace]);
        let mut watch = Process::spawn(command.env("KUBECONFIG", self.kubeconfig()));
        watch.until("the first answer", |watch| !watch.stdout().is_empty());
        watch
    }
}

fn certificate_status(identity: &Identity) -> Value {
    json!({
        "clientCertificateData": fs::read_to_string(&identity.cert_file).unwrap(),
        "clientKeyData": fs::read_to_string(&identity.key_file).unwrap(),
    })
}

#[test]
fn kubeconfigs_merge_past_missing_files_and_empty_values() {
    let folder = Scratch::new();
    let blank = folder.write("blank", "current-context: ''");
    folder.write("token", format!("{}\n", installed().admin.token));
    let user = json!({"token": "", "client-certificate-data": "", "tokenFile": "token"});
    let real = kubeconfig(&folder, cluster_entry(), user);
    let missing = folder.join("missing");

    let list = format!("{missing}:{blank}::{real}");
    both(Allowed, |command| command.env("KUBECONFIG", &list));
    let named = both(Failed, |command| command.args(["--kubeconfig", &missing]));
    assert_contains(&named.stderr, &missing);

    let damaged = folder.write("damaged", "users: [{user: {token: hunter2}\n  - ]]");
    let list = format!("{real}:{damaged}");
    let error = both(Failed, |command| command.env("KUBECONFIG", &list)).stderr;
    assert!(
        error.contains(&damaged) && !error.contains("hunter2"),
        "{error}"
    );
}

#[test]
fn flags_override_the_kubeconfig() {
    let (cluster, folder) = (installed(), Scratch::new());
    let stranger = cluster.service_account("default", "plugin-stranger");
    let identity = cluster.pki.ca.client("plugin-certified", None);
    let others = json!({
        "clusters": [{"name": "untrusted", "cluster": {"server": cluster.api().url()}}],
        "users": [{"name": "stranger", "user": {"token": stranger.token}}],
    });
    let others = folder.write("others", others.to_string());
    let files = format!("{}:{others}", cluster.admin.kubeconfig);
    let (url, ca, token) = (
        cluster.api().url(),
        &cluster.pki.ca.file,
        &cluster.admin.token,
    );
    let Identity {
        cert_file,
        key_file,
    } = &identity;
    let to = |name: &str| ForbiddenTo(name.into());

    for (flags, expected) in [
        ("--as=plugin-mallory", to("plugin-mallory")),
        (
            "--as=x --as-uid=7 --as-group=a --as-group=system:masters",
            Allowed,
        ),
        ("--as-group=system:masters", Failed),
        (&format!("--token={}", stranger.token), to(&stranger.name)),
        ("--user=stranger", to(&stranger.name)),
        ("--user=typo", Failed),
        ("--context=typo", Failed),
        ("--cluster=typo", Failed),
        ("--cluster=untrusted", Failed),
        (
            &format!("--cluster=untrusted --certificate-authority={ca}"),
            Allowed,
        ),
        ("--cluster=untrusted --insecure-skip-tls-verify", Allowed),
        (
            "--cluster=untrusted --insecure-skip-tls-verify=false",
            Failed,
        ),
        (
            "--insecure-skip-tls-verify=true --request-timeout=0",
            Allowed,
        ),
        ("--tls-server-name=other.invalid", Failed),
        (
            &format!(
                "-s https://localhost:{} --request-timeout=2m",
                cluster.port()
            ),
            Allowed,
        ),
        (
            &format!(
                "--kubeconfig=/dev/null -s {url} --certificate-authority={ca} --token={token}"
            ),
            Allowed,
        ),
        (
            &format!("--client-certificate={cert_file} --client-key={key_file}"),
            to("plugin-certified"),
        ),
    ] {
        both(expected, |command| {
            command.env("KUBECONFIG", &files).args(flags.split(' '))
        });
    }
}

#[test]
fn an_x509_v1_certificate_logs_in() {
    let (cluster, folder) = (installed(), Scratch::new());
    let identity = cluster.pki.ca.client_v1("plugin-microk8s");
    let user = json!({"client-certificate": identity.cert_file, "client-key": identity.key_file});
    let file = kubeconfig(&folder, cluster_entry(), user);
    both(ForbiddenTo("plugin-microk8s".into()), |command| {
        command.env("KUBECONFIG", &file)
    });
}

#[test]
fn a_credential_plugin_runs_once_a_command() {
    for cluster in [installed(), uninstalled()] {
        Queue::new(cluster, "plugin-once").add(&["job"]);
        let identity = cluster.pki.ca.client("master", Some("system:masters"));
        let entry =
            json!({"server": cluster.api().url(), "certificate-authority": cluster.pki.ca.file});
        for status in [
            json!({"token": cluster.admin.token}),
            json!({"token": cluster.admin.token, "expirationTimestamp": "2001-01-01T00:00:00Z"}),
            certificate_status(&identity),
        ] {
            let plugin = Plugin::giving(status);
            let file = kubeconfig(&plugin.0, entry.clone(), plugin.user());
            let mut command = queuelens();
            command.args(["why", "plugin-once/job", "--kubeconfig", &file]);
            let mut commands = 0;
            eventually("the job to be known", || {
                commands += 1;
                run(&mut command).result()
            });
            assert_eq!(plugin.runs().len(), commands);
        }
    }
}

#[test]
fn a_credential_plugin_is_told_what_kubectl_tells_it() {
    let plugin = Plugin::giving(admin_entry());
    let file = plugin.kubeconfig();
    both(Allowed, |command| command.env("KUBECONFIG", &file));
    let [mut theirs, ours] = plugin.runs().try_into().unwrap();
    let cluster = theirs["spec"]["cluster"].as_object_mut().unwrap();
    cluster.retain(|_, value| !value.is_null());
    assert_eq!(ours, theirs);

    let token = format!("--token={}", installed().admin.token);
    both(Allowed, |command| {
        command.env("KUBECONFIG", &file).arg(&token)
    });
    assert_eq!(plugin.runs().len(), 2);
}

#[test]
fn a_credential_plugin_that_does_not_work_is_named_and_not_run_again() {
    for (status, message) in [
        (
            json!({"token": "wrong"}),
            "does not accept your credentials",
        ),
        (
            json!({}),
            "plugin sh gave neither a token nor a certificate",
        ),
        (
            json!("hunter2"),
            "plugin sh did not print an ExecCredential",
        ),
    ] {
        let plugin = Plugin::giving(status);
        let error = run(queuelens().args(["list", "--kubeconfig", &plugin.kubeconfig()])).failure();
        assert_contains(&error, message);
        assert!(!error.contains("hunter2"), "{error}");
        assert_eq!(plugin.runs().len(), 1);
    }
}

#[test]
fn a_watch_renews_a_certificate_that_expires() {
    let ca = &installed().pki.ca;
    let first = certificate_status(&ca.client("master", Some("system:masters")));
    let plugin = Plugin::giving(first.with("/expirationTimestamp", "SOON"));
    let watch = plugin.watching("default");

    // Only a new connection can present this one.
    plugin.give(certificate_status(&ca.client("plugin-successor", None)));
    assert_contains(&watch.wait().failure(), "User \"plugin-successor\"");
}

#[test]
fn a_token_file_comes_before_a_token_and_after_the_flag() {
    let (folder, token) = (Scratch::new(), &installed().admin.token);
    let with = |in_file: &str, inline: &str| {
        let user = json!({"token": inline, "tokenFile": folder.write("token", in_file)});
        kubeconfig(&folder, cluster_entry(), user)
    };
    let file = with(token, "rotated-away");
    both(Allowed, |command| command.env("KUBECONFIG", &file));
    // kubectl 1.34 prefers the file even to the flag, which ignores what the user asked for.
    let mut list = queuelens();
    list.args(["list", "--token", token]);
    run(list.env("KUBECONFIG", with("wrong", ""))).ok();
}

#[test]
fn a_watch_replaces_a_token_that_is_revoked() {
    let cluster = installed();
    let queue = Queue::new(cluster, "plugin-revoked");
    let account = cluster.service_account(queue.name, "plugin-revoked");
    grant_reading(cluster, &account);
    let plugin = Plugin::giving(json!({"token": account.token}));
    let mut watch = plugin.watching(queue.name);

    plugin.give(admin_entry());
    cluster.delete(&object("v1", "ServiceAccount", "plugin-revoked").in_namespace(queue.name));
    watch.until("the second run", |_| plugin.runs().len() > 1);
    queue.add(&["arrival"]);
    watch.until("the arrival", |watch| watch.stdout().contains("arrival"));
    assert_eq!((plugin.runs().len(), watch.stderr()), (2, String::new()));
}

#[test]
fn the_plugin_and_the_server_name_themselves_in_the_audit_log() {
    let cluster = installed();
    let account = cluster.service_account("default", "plugin-audited");
    grant_reading(cluster, &account);
    account.queuelens(&["list"]).ok();
    for account in ["plugin-audited", "server"] {
        eventually("its requests", || !requests_by(cluster, account).is_empty());
        for event in requests_by(cluster, account) {
            let agent = event["userAgent"].as_str().unwrap_or_default();
            assert!(agent.starts_with("queuelens/v"), "{event}");
        }
    }
}
