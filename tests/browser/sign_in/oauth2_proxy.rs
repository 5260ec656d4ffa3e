//! Single sign-on through real oauth2-proxy, with the flags that the manual gives.

use serde_json::json;

use super::{
    address, assert_lacks, install,
    issuer::{CLIENT_ID, Issuer},
    shows, two_teams, viewer,
};
use crate::{
    chromium::Browser,
    support::{
        Cluster, Http, Process, Server, command, eventually, free_port, objects::*, program,
    },
};

const MANUAL: &str = include_str!("../../../docs/shared-dashboard.md");

/// Only what names a place differs from the manual.
fn start_proxy(cluster: &Cluster, issuer: &Issuer, dashboard: &Server) -> (Process, Http) {
    let http = Http::plain(free_port());
    let secret = cluster.files.write("secret", "0123456789abcdef");
    let (_, example) = MANUAL.split_once("oauth2-proxy \\\n").unwrap();
    let flags = example
        .lines()
        .take_while(|line| *line != "```")
        .map(|line| {
            let flag = line.trim_matches([' ', '\\']).replace('\'', "");
            let name = flag.split('=').next().unwrap();
            let value = match name {
                "--oidc-issuer-url" => issuer.url.clone(),
                "--client-secret-file" | "--cookie-secret-file" => secret.clone(),
                "--redirect-url" => format!("{}/oauth2/callback", http.url()),
                "--http-address" => http.address.to_string(),
                "--upstream" => dashboard.http.url(),
                _ => return flag,
            };
            format!("{name}={value}")
        });
    let mut proxy = command(program("oauth2-proxy"));
    proxy
        .args(flags)
        .args(["--provider-ca-file", &cluster.pki.ca.file]);
    let mut process = Process::spawn(&mut proxy);
    process.until("oauth2-proxy listens", |_| http.is_ok("/ping"));
    (process, http)
}

fn grant_group(cluster: &Cluster, name: &str) {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "viewer").in_namespace(name);
    cluster.create(&rbac("Role").with("/rules", viewer()));
    let binding = rbac("RoleBinding")
        .with("/roleRef", json!({"kind": "Role", "name": "viewer"}))
        .with(
            "/subjects",
            json!([{"kind": "Group", "name": format!("oidc:{name}")}]),
        );
    cluster.create(&binding);
}

fn sign_in(browser: &Browser, url: &str, user: &str) {
    browser.visit(url);
    browser.click("button", "Sign in with");
    browser.click("a", &format!("I am {user}"));
}

#[test]
fn each_user_gets_their_own_rights_with_oauth2_proxy_and_with_control_plane() {
    let builder = two_teams();
    let issuer = Issuer::start(&builder.pki.serving);
    let ca_file = builder.pki.ca.file.clone();
    let cluster = builder
        .apiserver_flag(format!("--oidc-issuer-url={}", issuer.url))
        .apiserver_flag(format!("--oidc-ca-file={ca_file}"))
        .apiserver_flag(format!("--oidc-client-id={CLIENT_ID}"))
        .apiserver_flag("--oidc-signing-algs=ES256")
        .apiserver_flag("--oidc-username-claim=email")
        .apiserver_flag("--oidc-groups-claim=groups")
        .apiserver_flag("--oidc-groups-prefix=oidc:")
        .apiserver_flag("--oidc-required-claim=staff=yes")
        .start();
    let (_server, dashboard) = install(&cluster);
    for (user, group) in [("ana", "vision"), ("ben", "speech")] {
        grant_group(&cluster, group);
        let direct = cluster.api().bearer(&issuer.id_token(user));
        let path = format!("/apis/{LENS}/namespaces/{group}/pendingworkloads");
        eventually("the cluster to accept the ID token", || {
            direct.get(&path).result()
        });
    }
    let (_proxy, proxy) = start_proxy(&cluster, &issuer, &dashboard);
    let (ana, ben, home) = (Browser::start(), Browser::start(), proxy.url() + "/");

    sign_in(&ana, &home, "ana");
    shows(&ana, "resnet-2");
    shows(&ana, "ana@example.com");
    assert_eq!(address(&ana), format!("{home}#/?namespace=vision"));
    // A link outlives the way through the issuer.
    let link = format!("{home}#/jobs/speech/whisper-2?namespace=speech");
    sign_in(&ben, &link, "ben");
    shows(&ben, "whisper-2");
    shows(&ben, "ben@example.com");
    assert_eq!(address(&ben), link);
    assert_lacks(&ana, "whisper");
    assert_lacks(&ben, "resnet");

    let preview = json!({"spec": workload("vision", "next", "main")["spec"]}).to_string();
    let request =
        json!({"method": "POST", "headers": {"content-type": "application/json"}, "body": preview});
    let path = format!("/apis/{LENS}/namespaces/vision/workloadpreviews");
    let post = format!("fetch('{path}', {request}).then((answer) => answer.ok || answer.status)");
    assert_eq!((ana.run(&post), ben.run(&post)), (json!(true), json!(403)));

    ben.call("Network.clearBrowserCookies", json!({}));
    shows(&ben, "Your sign-in has expired");
    ben.click("a", "Sign in again");
    ben.click("a", "I am ben");
    shows(&ben, "whisper-2");
    assert_eq!(address(&ben), link);

    ana.click("button", "Sign out");
    shows(&ana, "Sign in with");
    // The issuer knows this user, and the cluster does not.
    sign_in(&ana, &home, "guest");
    shows(&ana, "The cluster does not accept your sign-in");
    assert_lacks(&ana, "resnet");
}
