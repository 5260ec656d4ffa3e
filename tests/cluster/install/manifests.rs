//! The manifests exactly as shipped.

use serde_json::{Value, json};

use super::rig::{
    API_SERVICE, NAMESPACE, PENDING, Rig, api_service, decode, from_scratch, kustomization, secret,
    shipped,
};
use crate::support::{
    Build, Cluster, Crds, Http, Scratch, Server, command, eventually,
    objects::{self, names, namespace},
    program, run,
};

#[test]
fn the_base_runs_on_its_own_rights_and_has_no_others() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    let applied = cluster.kubectl(&["apply", "-k", &shipped("")]);
    assert_eq!(
        applied.stderr, "",
        "Pod Security should have nothing to say"
    );
    let registered = names(&cluster.kubectl(&["get", "apiservices", "-o=json"]).json());
    assert!(!registered.iter().any(|name| name.contains("visibility")));

    let replica = rig.replica(&[]);
    let verified = eventually("a caBundle", || {
        let bundle = decode(&cluster.get(&api_service(API_SERVICE))["spec"]["caBundle"]);
        (!bundle.is_empty()).then(|| Http::tls(replica.port(), &bundle, None))
    });
    let response = verified.bearer(&cluster.admin.token).get(PENDING);
    assert_eq!(response.header("warning"), None);
    assert_eq!(names(&response.ok()).len(), 20);
    let liveness = &rig.pod()["containers"][0]["livenessProbe"]["httpGet"]["path"];
    assert!(verified.is_ok(liveness.as_str().unwrap()));
    for line in replica.process.stderr().lines() {
        let entry: Value = serde_json::from_str(line).unwrap();
        assert_eq!(entry["level"], "INFO", "{line}");
    }

    let account = rig.account();
    for action in [
        "list secrets -n queuelens-system",
        "create secrets -n queuelens-system",
        "get secrets/other -n queuelens-system",
        "list configmaps -n team",
        "create configmaps -n queuelens-system",
        "update configmaps/other -n queuelens-system",
        "patch workloads.kueue.x-k8s.io -n team",
        "create pods --subresource=binding -n team",
        "patch apiservices/v1beta2.visibility.kueue.x-k8s.io",
        "patch mutatingwebhookconfigurations",
    ] {
        let question: Vec<_> = ["auth", "can-i"]
            .into_iter()
            .chain(action.split(' '))
            .collect();
        assert_eq!(account.kubectl(&question).stdout, "no\n", "{action}");
    }

    // Applying again must not wipe what the server wrote.
    let before = [secret(), api_service(API_SERVICE)].map(|object| cluster.get(&object));
    cluster.kubectl(&["apply", "-k", &shipped("")]).ok();
    assert_eq!(cluster.get(&secret())["data"], before[0]["data"]);
    assert_eq!(cluster.get(&before[1])["spec"], before[1]["spec"]);
}

#[test]
fn without_kueue_the_install_stays_available_and_mistakes_name_their_fix() {
    let rig = Rig {
        cluster: Cluster::builder().crds(Crds::Absent).start(),
        service: super::proxy::ServiceProxy::start(),
    };
    let cluster = &rig.cluster;
    let error = cluster.kubectl(&["apply", "-k", &shipped("")]).failure();
    let is_about_kueue = |line: &str| line.ends_with(r#"namespaces "kueue-system" not found"#);
    assert!(error.lines().all(is_about_kueue), "{error}");

    let fails_with = |fix: &str| {
        eventually(fix, || {
            let error = run(&mut rig.command("")).failure();
            if error.contains(fix) {
                Ok(())
            } else {
                Err(error)
            }
        });
    };
    cluster.delete(&secret());
    fails_with("kubectl -n queuelens-system create secret generic queuelens-tls");
    cluster.create(&secret().with("/stringData", json!({"tls.crt": "theirs"})));
    fails_with("holds someone else's certificate");
    let rbac = "rbac.authorization.k8s.io/v1";
    let binding = |name| objects::object(rbac, "RoleBinding", name);
    cluster.delete(&binding("queuelens-certificate").in_namespace(NAMESPACE));
    fails_with("the server needs get and update");
    cluster.delete(&binding("queuelens-auth-reader").in_namespace("kube-system"));
    fails_with("--role=extension-apiserver-authentication-reader");

    cluster.delete(&secret());
    cluster.create(&namespace("kueue-system"));
    rig.apply("");
    let _replica = rig.replica(&[]);
    rig.until_served("/apis/queuelens.dev/v1alpha1");
    eventually("kubectl's discovery", || {
        cluster.kubectl(&["api-resources"]).result()
    });
}

#[test]
fn the_cert_manager_overlay_serves_its_files_and_writes_nothing() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    // cert-manager is not installed, so only its own kinds fail, and the test does its work.
    let error = cluster
        .kubectl(&["apply", "-k", &shipped("cert-manager")])
        .failure();
    let mut failures = error
        .lines()
        .filter(|line| line.contains("resource mapping"));
    assert_eq!(failures.clone().count(), 4, "{error}");
    assert!(failures.all(|line| line.contains("cert-manager.io/v1")));
    let mount = Scratch::new();
    let issued = &cluster.pki.serving;
    mount.write("tls.crt", std::fs::read(&issued.cert_file).unwrap());
    mount.write("tls.key", std::fs::read(&issued.key_file).unwrap());

    let replica = Server::spawn(&mut rig.command(&mount.join("")), Some(&cluster.pki.ca.pem));
    replica.ready().as_user(&cluster.admin).get(PENDING).ok();
    let can_patch = [
        "auth",
        "can-i",
        "patch",
        &format!("apiservices/{API_SERVICE}"),
    ];
    assert_eq!(rig.account().kubectl(&can_patch).stdout, "no\n");
}

#[test]
fn the_cert_manager_component_covers_a_takeover() {
    let folder = kustomization(json!({
        "resources": [from_scratch("takeover")],
        "components": [from_scratch("components/cert-manager")],
    }));
    let text = run(command(program("kubectl")).args(["kustomize", &folder.join("")])).ok();
    let objects: Vec<Value> = serde_saphyr::from_str_multiple(&text).unwrap();
    let of_kind = |kind| objects.iter().filter(move |object| object["kind"] == kind);
    let secret = &of_kind("Deployment").next().unwrap()["spec"]["template"]["spec"]["volumes"][0];
    let certificate = of_kind("Certificate")
        .find(|certificate| certificate["spec"]["secretName"] == secret["secret"]["secretName"]);
    let source = format!(
        "{NAMESPACE}/{}",
        certificate.unwrap()["metadata"]["name"].as_str().unwrap()
    );
    assert_eq!(of_kind("APIService").count(), 4);
    for service in of_kind("APIService") {
        assert_eq!(
            service["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
            source
        );
        let version = service["spec"]["version"].as_str().unwrap();
        let was_kueues = version.starts_with("v1beta");
        let skips = service["spec"]["insecureSkipTLSVerify"].as_bool();
        assert_eq!(skips, was_kueues.then_some(false), "{service}");
    }
}

#[test]
fn viewer_roles_aggregate_with_kube_controller_manager() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    let _controllers = cluster.controller_manager(&["clusterrole-aggregation"]);
    let _replicas = rig.install(1, &[]);
    let bind = "create rolebinding alice -n team --clusterrole=view --user=alice";
    cluster.kubectl(&bind.split(' ').collect::<Vec<_>>()).ok();

    let alice = cluster.tenant("alice");
    let own = ["get", "pendingworkloads,localqueuesummaries", "-n", "team"];
    let table = eventually("the role to aggregate", || alice.kubectl(&own).result());
    assert!(table.contains("job-19"), "{table}");
    for others in [
        ["get", "pendingworkloads", "-A"],
        ["get", "clusterqueuesummaries", "gpus"],
    ] {
        assert!(alice.kubectl(&others).failure().contains("Forbidden"));
    }
}
