//! `workloadpreviews` through kube-apiserver, as a tenant.

use serde_json::json;

use crate::support::{Cluster, Scratch, Server, objects::*};

#[test]
fn a_tenant_previews_with_kubectl_in_their_own_namespace_only() {
    let queue = cluster_queue("gpus", 1);
    let objects = [
        namespace("ml"),
        namespace("rivals"),
        flavor(FLAVOR),
        queue.with("/spec/preemption/withinClusterQueue", "LowerPriority"),
        local_queue("ml", "main", "gpus"),
        local_queue("rivals", "main", "gpus"),
        workload("rivals", "secret", "main").admitted("gpus", 0),
    ];
    let cluster = Cluster::builder().seed(objects).start();
    let server = Server::on(&cluster, &["--no-nodes"]);
    cluster.register(LENS, server.port());
    let alice = cluster.tenant("alice");
    let right = rule(LENS_GROUP, &["workloadpreviews"], &["create"]);
    cluster.grant(alice, Some("ml"), &[right]);

    let spec = &workload("ml", "new", "main").priority(1)["spec"];
    let preview = json!({"apiVersion": LENS, "kind": "WorkloadPreview", "spec": spec});
    let folder = Scratch::new();
    let file = folder.write("preview.json", preview.to_string());
    let create = |namespace| ["create", "-f", &file, "-o=json", "-n", namespace];
    let answer = alice.kubectl(&create("ml")).json();
    assert_eq!(answer["status"]["prediction"]["victimCount"], 1);
    assert!(!answer.to_string().contains("secret"), "{answer}");
    assert!(cluster.kubectl(&create("ml")).ok().contains("secret"));
    assert!(
        alice
            .kubectl(&create("rivals"))
            .failure()
            .contains("orbidden")
    );
}
