//! A release's life under real Helm.

use std::fs;

use serde_json::json;

use super::{
    rig::{
        API_SERVICE, NAMESPACE, PENDING, Rig, api_service, deployment, from_scratch, history,
        kustomization, on_loopback, overlay, secret, shipped,
    },
    takeover::{
        assert_unharmed, kubectl, kueues_registration, kueues_stand_in, specs, until_taken_over,
    },
};
use crate::support::{
    Output, Scratch, Server, command, eventually, objects::cluster_queue_page, program, run,
};

const TAKEOVER: &str = "--set takeover.enabled=true --take-ownership --force-conflicts";

impl Rig {
    fn helm(&self, line: &str) -> Output {
        let mut helm = command(program("helm"));
        helm.env("KUBECONFIG", &self.cluster.admin.kubeconfig);
        helm.env("HOME", self.cluster.files.path());
        run(helm.args(line.split_whitespace()))
    }

    /// Installs or upgrades the chart as shipped, with the Service on our port.
    pub fn release(&self, flags: &str) -> Output {
        let (chart, port) = (shipped("chart"), self.service.port);
        self.helm(&format!(
            "upgrade --install queuelens {chart} -n {NAMESPACE} --set servicePort={port} {flags}"
        ))
    }

    /// Starts a replica, and does what Kubernetes would for the Service and the Deployment.
    pub fn roll_out(&self, extra_args: &[&str]) -> Server {
        let service = on_loopback(NAMESPACE, "queuelens");
        self.cluster.patch(&service, &service);
        let replica = self.replica(extra_args);
        let stored = self.cluster.get(&deployment("queuelens"));
        let replicas = &stored["spec"]["replicas"];
        let status = json!({
            "observedGeneration": stored["metadata"]["generation"],
            "replicas": replicas,
            "updatedReplicas": replicas,
            "readyReplicas": replicas,
            "availableReplicas": replicas,
            "conditions": [
                {"type": "Available", "status": "True"},
                {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
            ],
        });
        self.cluster.patch_status(&stored, &status);
        replica
    }

    fn stop(&self, replica: Server) {
        self.service.remove(replica.port());
        replica.process.signal("TERM");
        replica.process.wait().ok();
    }

    fn is_registered(&self) -> bool {
        kubectl(&self.cluster, "get apiservices -o=name").contains(API_SERVICE)
    }

    /// Runs the kubectl command with this verb that Helm's notes give.
    fn follow(&self, notes: &str, verb: &str) {
        let mut commands = notes
            .lines()
            .filter_map(|line| line.strip_prefix("  kubectl "));
        let line = commands.find(|line| line.starts_with(verb));
        kubectl(&self.cluster, line.expect(notes));
    }

    fn uninstall(&self) {
        self.helm(&format!("uninstall queuelens -n {NAMESPACE}"))
            .ok();
        let kinds = "apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations,\
            clusterroles,clusterrolebindings,priorityclasses,roles,rolebindings,deployments";
        let ours = format!("get {kinds} -A -o=name -l app.kubernetes.io/name=queuelens");
        assert_eq!(kubectl(&self.cluster, &ours), "");
    }
}

#[test]
fn nothing_is_registered_without_a_server_with_helm_with_kube_controller_manager() {
    let rig = Rig::start();
    let _controllers = rig.cluster.controller_manager(&["namespace"]);
    // No pod ever starts, as when the image's name is wrong.
    let error = rig.release("--create-namespace --wait --timeout=3s");
    let error = error.failure();
    assert!(error.contains("Deployment"), "{error}");
    assert!(!rig.is_registered());

    let _replica = rig.roll_out(&[]);
    let notes = rig.release("--wait").ok();
    rig.follow(&notes, "wait");
    rig.until_served(PENDING);

    // The next upgrade adopts the APIService that the hook made.
    let uid = || rig.cluster.get(&api_service(API_SERVICE))["metadata"]["uid"].clone();
    let registered = uid();
    rig.under_load(&[PENDING], || drop(rig.release("--wait").ok()));
    assert_eq!(uid(), registered);
    rig.helm(&format!("rollback queuelens -n {NAMESPACE} --wait"))
        .ok();
    rig.until_served(PENDING);

    rig.follow(&notes, "delete");
    assert!(!rig.is_registered());
    for switch in ["takeover", "trainJobWebhooks"] {
        let refusal = rig
            .release(&format!("--set {switch}.enabled=true"))
            .failure();
        assert!(refusal.contains("need a running server"), "{refusal}");
    }
    rig.release("--wait").ok();
    rig.until_served(PENDING);

    // In this revision too, only a hook knows of the APIService.
    rig.uninstall();
    assert_unharmed(&rig.cluster);
}

#[test]
fn takeover_and_uninstall_leave_kueue_working_with_helm_with_kube_controller_manager() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    let _controllers = cluster.controller_manager(&["namespace"]);
    let kueue = kueues_stand_in(cluster);
    cluster.create(&on_loopback("kueue-system", "kueue-visibility-server"));
    let chart = Scratch::new();
    chart.write(
        "Chart.yaml",
        "{apiVersion: v2, name: kueue, version: 1.0.0}",
    );
    fs::create_dir(chart.join("templates")).unwrap();
    let registration = kueues_registration(kueue.port());
    for (n, object) in registration["items"].as_array().unwrap().iter().enumerate() {
        chart.write(&format!("templates/{n}.yaml"), object.to_string());
    }
    let kueues_release = format!("upgrade --install kueue {} -n kueue-system", chart.join(""));
    rig.helm(&kueues_release).ok();
    let page = cluster_queue_page("gpus");
    rig.until_served(&page);
    let original = specs(cluster);
    let give_back = || {
        let rollback = overlay("rollback", kueue.port());
        kubectl(cluster, &format!("apply -k {}", rollback.join("")));
        assert_eq!(specs(cluster), original);
        rig.until_served(&page);
    };

    rig.release("--create-namespace").ok();
    let replica = rig.roll_out(&[]);
    rig.until_served(PENDING);
    let refusal = rig.release("--set takeover.enabled=true").failure();
    assert!(refusal.contains("ownership"), "{refusal}");
    assert_eq!(specs(cluster), original);

    let notes = rig.release(TAKEOVER).ok();
    until_taken_over(&rig);
    rig.follow(&notes, "wait");
    rig.under_load(&[&page], || {
        let later = "--set takeover.enabled=true,trainJobWebhooks.enabled=true";
        rig.release(later).ok();
        rig.release("--reset-then-reuse-values").ok();
        let refusal = rig.helm(&kueues_release).failure();
        assert!(refusal.contains("caBundle is present"), "{refusal}");
    });
    rig.release("--set takeover.enabled=false").ok();
    give_back();

    // kubectl owns Kueue's APIServices now, so this takeover fails no request.
    rig.under_load(&[&page], || {
        rig.release(TAKEOVER).ok();
        until_taken_over(&rig);
    });
    rig.uninstall();
    drop(replica);
    assert_unharmed(cluster);
    give_back();
    rig.helm(&kueues_release).ok();
    kubectl(
        cluster,
        &format!("delete namespace {NAMESPACE} --timeout=100s"),
    );
}

#[test]
fn the_first_release_upgrades_and_moves_to_helm_with_helm() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    let apply = |manifests: &str, flags: &str| {
        let port = json!([{"op": "add", "path": "/spec/service/port", "value": rig.service.port}]);
        let patch = json!({"target": {"kind": "APIService"}, "patch": port.to_string()});
        let folder = kustomization(json!({"resources": [manifests], "patches": [patch]}));
        folder.write("0.1.0.yaml", include_str!("base-0.1.0.yaml"));
        let line = format!("apply -k {} {flags}", folder.join(""));
        kubectl(cluster, line.trim());
    };
    apply("0.1.0.yaml", "");
    let old = rig.roll_out(&[]);
    rig.until_served(PENDING);
    let certificates = cluster.get(&secret())["data"].clone();

    let mut new = None;
    rig.under_load(&[PENDING], || {
        apply(&from_scratch(""), "");
        new = Some(rig.roll_out(&["--history-sync-period=1s"]));
        rig.stop(old);
    });
    rig.finish_a_job();
    eventually("a history", || {
        cluster.get(&history())["binaryData"].is_object()
    });

    // A running replica would write back whatever the next steps wiped.
    rig.stop(new.unwrap());
    let written = || {
        let bundle = cluster.get(&api_service(API_SERVICE))["spec"]["caBundle"].clone();
        let history = cluster.get(&history());
        assert_eq!(cluster.get(&secret())["data"], certificates);
        json!([bundle, history["data"], history["binaryData"]])
    };
    let before = written();
    apply(&from_scratch(""), "");
    apply(&from_scratch(""), "--server-side --field-manager=helm");
    rig.release("--take-ownership").ok();
    // This fails if any of the old port is still kubectl's.
    rig.release("--set port=9443").ok();
    assert_eq!(written(), before);
    let ports = json!([{"name": "https", "containerPort": 9443, "protocol": "TCP"}]);
    assert_eq!(rig.pod()["containers"][0]["ports"], ports);

    let _replica = rig.roll_out(&[]);
    rig.until_served(PENDING);
    rig.uninstall();
}
