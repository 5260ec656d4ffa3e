//! Taking the visibility group over, giving it back and leaving.

use serde_json::{Value, json};

use super::rig::{Rig, api_service, decode, on_loopback, overlay};
use crate::support::{
    Build, Cluster, Kueue, Output, Server, eventually,
    objects::{VISIBILITY_GROUP, cluster_queue_page, list, namespace},
    queuelens,
};

const KUEUES_VERSIONS: [&str; 2] = ["v1beta2", "v1beta1"];

/// The APIServices of Kueue's release manifests.
pub fn kueues_registration(port: u16) -> Value {
    let services = KUEUES_VERSIONS.map(|version| {
        let spec = json!({
            "group": VISIBILITY_GROUP,
            "version": version,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": true,
            "service": {"namespace": "kueue-system", "name": "kueue-visibility-server", "port": port},
        });
        api_service(&format!("{version}.{VISIBILITY_GROUP}")).with("/spec", spec)
    });
    serde_json::from_str(&list(services)).unwrap()
}

pub fn specs(cluster: &Cluster) -> [Value; 2] {
    KUEUES_VERSIONS.map(|version| {
        cluster.get(&api_service(&format!("{version}.{VISIBILITY_GROUP}")))["spec"].clone()
    })
}

pub fn kubectl(cluster: &Cluster, line: &str) -> String {
    cluster.kubectl(&line.split(' ').collect::<Vec<_>>()).ok()
}

/// What a dead or wrong APIService would break.
pub fn assert_unharmed(cluster: &Cluster) {
    cluster.create(&namespace("doomed"));
    kubectl(cluster, "delete namespace doomed --timeout=100s");
    let queue = kubectl(cluster, "get clusterqueues -o=name");
    assert_eq!(queue, "clusterqueue.kueue.x-k8s.io/gpus\n");
    let queue = kubectl(cluster, "get localqueues -n team -o=name");
    assert_eq!(queue, "localqueue.kueue.x-k8s.io/main\n");
}

fn assert_references_resolve(document: &Value) {
    let text = document.to_string();
    let references: Vec<_> = text.split(r##""$ref":"#"##).skip(1).collect();
    assert!(!references.is_empty());
    for reference in references {
        let (pointer, _) = reference.split_once('"').unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} dangles");
    }
}

fn assert_openapi_is_sound(cluster: &Cluster) {
    let ours = [
        "queuelens.dev/v1alpha1",
        "visibility.kueue.x-k8s.io/v1alpha1",
    ];
    let merged = eventually("our paths to be merged", || {
        let merged = cluster.api().get("/openapi/v2").ok();
        let paths = merged["paths"].as_object().unwrap();
        let has = |root| paths.keys().any(|path| path.contains(root));
        ours.into_iter().all(has).then_some(merged)
    });
    assert_references_resolve(&merged);
    // kube-apiserver renames a definition that clashes with another.
    let definitions = merged["definitions"].as_object().unwrap();
    let renamed = |name: &&String| name.starts_with("dev.queuelens") && name.contains("_v");
    assert_eq!(definitions.keys().find(renamed), None);
    for group_version in ours {
        let path = format!("/openapi/v3/apis/{group_version}");
        assert_references_resolve(&eventually(&path, || cluster.api().get(&path).result()).json());
    }
    let explain = || {
        cluster
            .kubectl(&["explain", "pendingworkloads.status"])
            .result()
    };
    let explained = eventually("the v3 index", explain);
    assert!(
        explained.contains("positionInClusterQueue\t<integer>"),
        "{explained}"
    );
    kubectl(
        cluster,
        "explain pendingworkloads --recursive --output=plaintext-openapiv2",
    );
}

/// Applies Kueue's APIServices as its documentation says to.
fn install_kueue(cluster: &Cluster, port: u16, flags: &[&str]) -> Output {
    let apply = [&["apply", "--server-side", "-f", "-"], flags].concat();
    cluster
        .admin
        .kubectl_with(&apply, &kueues_registration(port))
}

pub fn until_taken_over(rig: &Rig) {
    eventually("verified TLS", || {
        specs(&rig.cluster).iter().all(|spec| {
            spec["service"]["name"] == "queuelens"
                && spec["insecureSkipTLSVerify"] != true
                && decode(&spec["caBundle"]).contains("CERTIFICATE")
        })
    });
    rig.until_served(&cluster_queue_page("gpus").replace("v1beta2", "v1alpha1"));
}

/// Like Kueue's server, it has a certificate that nobody can verify.
pub fn kueues_stand_in(cluster: &Cluster) -> Server {
    let mut command = queuelens();
    command.args(["serve", "--listen=127.0.0.1:0"]);
    command.args(["--kubeconfig", &cluster.admin.kubeconfig]);
    Server::spawn(&mut command, None)
}

fn roll_back(cluster: &Cluster, kueues_port: u16) {
    let rollback = overlay("rollback", kueues_port);
    kubectl(cluster, &format!("apply -k {}", rollback.join("")));
    kubectl(
        cluster,
        &format!("delete apiservice v1alpha1.{VISIBILITY_GROUP}"),
    );
    kubectl(
        cluster,
        "delete clusterrolebinding,clusterrole queuelens-takeover",
    );
}

fn take_over_roll_back_and_uninstall(rig: &Rig, kueues_port: u16) {
    let cluster = &rig.cluster;
    let _controllers = cluster.controller_manager(&["namespace"]);
    cluster.create(&on_loopback("kueue-system", "kueue-visibility-server"));
    install_kueue(cluster, kueues_port, &[]).ok();
    let page = cluster_queue_page("gpus");
    rig.until_served(&page);
    let original = specs(cluster);
    let replicas = rig.install(1, &[]);
    assert_eq!(specs(cluster), original);

    rig.under_load(&[&page], || {
        rig.apply("takeover");
        until_taken_over(rig);
        assert_unharmed(cluster);
        assert_openapi_is_sound(cluster);
        // Kueue's manifests cannot undo it by accident.
        let refusal = install_kueue(cluster, kueues_port, &["--force-conflicts"]).failure();
        assert!(
            refusal.contains("may not be true if caBundle is present"),
            "{refusal}"
        );

        roll_back(cluster, kueues_port);
        assert_eq!(specs(cluster), original);
        assert_unharmed(cluster);
        install_kueue(cluster, kueues_port, &[]).ok();

        // Once more, as a GitOps controller would do it.
        let takeover = overlay("takeover", rig.service.port);
        let folder = takeover.join("");
        let apply = [
            "apply",
            "--server-side",
            "--field-manager=gitops",
            "-k",
            &folder,
        ];
        assert!(cluster.kubectl(&apply).failure().contains(".spec.service"));
        cluster
            .kubectl(&[&apply[..], &["--force-conflicts"]].concat())
            .ok();
        until_taken_over(rig);
        roll_back(cluster, kueues_port);

        kubectl(
            cluster,
            "delete apiservice -l queuelens.dev/registration=true",
        );
        for replica in &replicas {
            replica.process.signal("TERM");
        }
        let base = overlay("", rig.service.port);
        kubectl(
            cluster,
            &format!("delete -k {} --ignore-not-found", base.join("")),
        );
        assert_unharmed(cluster);
    });
    assert_eq!(specs(cluster), original);
    let left = kubectl(
        cluster,
        "get apiservices,clusterroles,clusterrolebindings,namespaces -o=name",
    );
    assert!(!left.contains("queuelens"), "{left}");
}

#[test]
fn takeover_rollback_and_uninstall_harm_nothing_with_kube_controller_manager() {
    let rig = Rig::start();
    let stand_in = kueues_stand_in(&rig.cluster);
    take_over_roll_back_and_uninstall(&rig, stand_in.port());
}

#[test]
#[ignore = "needs KUEUE_BIN and KUEUE_CRDS"]
fn takeover_rollback_and_uninstall_with_kueue_with_kube_controller_manager() {
    let rig = Rig::start();
    // Kueue exits if discovery still lags behind its CRDs.
    eventually("discovery", || {
        rig.cluster.kubectl(&["get", "workloads"]).result()
    });
    let mut kueue = Kueue::start(&rig.cluster, &json!({}));
    kueue.settle();
    take_over_roll_back_and_uninstall(&rig, kueue.http.address.port());
}
