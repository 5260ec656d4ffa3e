//! The shared dashboard, as the chart runs it.

use super::rig::{NAMESPACE, PENDING, Rig, container_command, deployment};
use crate::support::{
    Build, Scratch, Server,
    objects::{LENS_GROUP, names, object, rule},
};

const NAME: &str = "queuelens-dashboard";

#[test]
fn the_dashboard_has_only_its_callers_rights_with_helm() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    let restricted = "pod-security.kubernetes.io/warn";
    cluster.create(&object("v1", "Namespace", NAMESPACE).label(restricted, "restricted"));
    let installed = rig.release(
        "--set dashboard.enabled=true,dashboard.ingress.enabled=true \
         --set dashboard.ingress.host=queues.example.com",
    );
    assert_eq!(
        installed.stderr, "",
        "Pod Security should have nothing to say"
    );
    assert!(installed.ok().contains("https://queues.example.com/"));
    let _replica = rig.roll_out(&[]);
    rig.until_served(PENDING);

    let template = &cluster.get(&deployment(NAME))["spec"]["template"];
    let (pod, container) = (&template["spec"], &template["spec"]["containers"][0]);
    assert_eq!(pod["automountServiceAccountToken"], false);
    assert_eq!(pod["volumes"].as_array().unwrap().len(), 1);
    assert_eq!(pod["volumes"][0]["configMap"]["name"], "kube-root-ca.crt");
    let bindings = ["get", "rolebindings,clusterrolebindings", "-A", "-o=json"];
    let account = pod["serviceAccountName"].as_str().unwrap();
    assert!(!cluster.kubectl(&bindings).ok().contains(account));

    let named = |api_version, kind| object(api_version, kind, NAME).in_namespace(NAMESPACE);
    let ingress = cluster.get(&named("networking.k8s.io/v1", "Ingress"));
    let backend = &ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"];
    let service = cluster.get(&named("v1", "Service"));
    let port = &service["spec"]["ports"][0];
    assert_eq!(backend["name"], NAME);
    assert_eq!(backend["port"]["name"], port["name"]);
    assert_eq!(port["targetPort"], container["ports"][0]["name"]);
    assert_eq!(service["spec"]["selector"], template["metadata"]["labels"]);

    let volume = Scratch::new();
    volume.write("ca.crt", &cluster.pki.ca.pem);
    let mount = container["volumeMounts"][0]["mountPath"].as_str().unwrap();
    let (folder, url) = (volume.join(""), cluster.api().url());
    let outside = [(mount, &*folder), ("https://kubernetes.default.svc", &*url)];
    let dashboard = Server::spawn(&mut container_command(pod, &outside), None);
    for probe in ["readinessProbe", "livenessProbe"] {
        let path = container[probe]["httpGet"]["path"].as_str().unwrap();
        assert!(dashboard.http.is_ok(path), "{probe}");
    }

    let [alice, bob] = ["alice", "bob"].map(|name| cluster.tenant(name));
    let read = rule(LENS_GROUP, &["pendingworkloads"], &["list"]);
    cluster.grant(alice, Some("team"), &[read]);
    assert!(dashboard.http.is_ok("/"));
    assert_eq!(names(&dashboard.as_user(alice).get(PENDING).ok()).len(), 20);
    assert_eq!(dashboard.as_user(bob).get(PENDING).status, 403);
    assert_eq!(dashboard.http.get(PENDING).status, 401);
}
