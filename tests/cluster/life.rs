//! One Job from submission to its end, beside Kueue and Kubernetes' own controllers.
//!
//! There is no kubelet, so the test writes the status of pods.

use serde_json::{Value, json};

use crate::fixtures::{assert_contains, column};
use crate::support::objects::*;
use crate::support::{Cluster, Kueue, Process, Server, User, eventually, eventually_eq};

const LAB: &str = "lab";
/// Another team's namespace, and the start of its workloads' names.
const SECRET: &str = "secret";

struct Scene<'a> {
    cluster: &'a Cluster,
    tenant: &'a User,
}

impl<'a> Scene<'a> {
    /// Another team holds all 8 GPUs, and has a second workload in the line.
    fn new(cluster: &'a Cluster) -> Self {
        let queue =
            cluster_queue("gpus", 8).with("/spec/preemption/withinClusterQueue", "LowerPriority");
        cluster.create_all([flavor(FLAVOR), queue]);
        for name in [LAB, SECRET] {
            cluster.create_all([namespace(name), local_queue(name, "main", "gpus")]);
        }
        let tenant = cluster.tenant("alice");
        let groups = [LENS_GROUP, VISIBILITY_GROUP, KUEUE_GROUP, "batch", ""];
        let rules = groups.map(|group| rule(group, &["*"], &["get", "list", "watch"]));
        cluster.grant(tenant, Some(LAB), &rules);

        let holder = cluster.create(&rival("holder", 100));
        eventually("the holder's admission", || {
            cluster.get(&holder)["status"]["admission"].is_object()
        });
        cluster.create(&rival("next", 100));
        Self { cluster, tenant }
    }

    /// Waits until `why` gives both the admin and the tenant this reason and these words.
    #[track_caller]
    fn expect(&self, name: &str, reason: &str, parts: &[&str]) {
        for user in [&self.cluster.admin, self.tenant] {
            self.story(user, name, reason, parts);
        }
    }

    #[track_caller]
    fn story(&self, user: &User, name: &str, reason: &str, parts: &[&str]) -> String {
        let story = eventually(
            &format!("{reason} with {parts:?} for {}", user.name),
            || {
                let output = user.queuelens(&["why", name, "-n", LAB]);
                let text = format!("{}{}", output.stdout, output.stderr);
                assert!(user.name == "admin" || !text.contains(SECRET), "{text}");
                let has_reason = text
                    .lines()
                    .next()
                    .is_some_and(|line| line.ends_with(&format!(": {reason}")));
                let is_right = has_reason && parts.iter().all(|part| text.contains(part));
                if is_right && output.status.success() {
                    Ok(text)
                } else {
                    Err(text)
                }
            },
        );
        println!("{}:\n{story}", user.name);
        story
    }

    fn wait(&self, arguments: &[&str]) -> Process {
        let mut command = self.tenant.queuelens_command();
        Process::spawn(command.args(["wait", "-n", LAB]).args(arguments))
    }

    /// The Job's pod that is not on its way out, once kube-scheduler has bound it.
    fn bound_pod(&self) -> Value {
        eventually("a bound pod", || {
            let is_bound = |pod: &Value| {
                pod["spec"]["nodeName"].is_string()
                    && pod["metadata"]["deletionTimestamp"].is_null()
            };
            self.pods().into_iter().find(is_bound)
        })
    }

    fn pods(&self) -> Vec<Value> {
        let mut list = self
            .cluster
            .kubectl(&["get", "pods", "-n", LAB, "-o", "json"])
            .json();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    fn set_state(&self, pod: &Value, phase: &str, state: Value) {
        let is_ready = phase == "Running";
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
        let container = json!({"name": "main", "ready": is_ready, "state": state, "image": "", "imageID": "", "restartCount": 0});
        let status =
            json!({"phase": phase, "conditions": [ready], "containerStatuses": [container]});
        self.cluster.patch_status(pod, &status);
    }
}

fn rival(name: &str, priority: i32) -> Value {
    workload(SECRET, &format!("{SECRET}-{name}"), "main")
        .gpus(8)
        .priority(priority)
}

/// Suspended, as Kueue's webhook would leave it.
fn job(name: &str) -> Value {
    let container =
        json!({"name": "main", "image": "example.com/train", "resources": {"limits": {GPU: "8"}}});
    let pod = json!({"restartPolicy": "Never", "containers": [container]});
    object("batch/v1", "Job", name)
        .in_namespace(LAB)
        .label("kueue.x-k8s.io/queue-name", "main")
        .with("/spec", json!({"suspend": true, "template": {"spec": pod}}))
}

fn node() -> Value {
    let room = json!({"cpu": "64", "memory": "512Gi", "pods": "110", GPU: "8"});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    object("v1", "Node", "gpu-1")
        .with("/spec/unschedulable", true)
        .with(
            "/status",
            json!({"capacity": room, "allocatable": room, "conditions": ready}),
        )
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn why_is_true_at_each_step_of_a_jobs_life_with_kueue() {
    let cluster = Cluster::start();
    let _kueue = Kueue::start(&cluster, &json!({}));
    let controllers = cluster.controller_manager(&["job", "garbagecollector"]);
    let _scheduler = cluster.scheduler(&[]);
    let server = Server::on(&cluster, &[]);
    server.register(&cluster);
    let scene = Scene::new(&cluster);
    cluster.create(&node());

    cluster.create(&job("train").label("kueue.x-k8s.io/priority-class", "normal"));
    scene.expect("job/train", "NoWorkload", &["priority class normal"]);
    scene.story(&cluster.admin, "train", "NoWorkload", &["does not exist"]);

    cluster.create(&object(KUEUE, "WorkloadPriorityClass", "normal").with("/value", 10));
    scene.expect(
        "job/train",
        "WaitingForQuota",
        &["2nd of 2 in ClusterQueue gpus"],
    );
    let timed_out = scene.wait(&["job/train", "--timeout", "2s"]).wait();
    assert_eq!(timed_out.status.code(), Some(7), "{}", timed_out.stderr);

    cluster.delete(&rival("next", 0));
    cluster.delete(&rival("holder", 0));
    scene.expect("job/train", "WaitingForNodes", &[]);

    cluster.patch(&node(), &json!({"spec": {"unschedulable": false}}));
    let pod = scene.bound_pod();
    scene.set_state(
        &pod,
        "Pending",
        json!({"waiting": {"reason": "ImagePullBackOff"}}),
    );
    scene.expect("job/train", "WaitingForPods", &["ImagePullBackOff"]);

    scene.set_state(&pod, "Running", json!({"running": {}}));
    scene.expect(
        "job/train",
        "Running",
        &["8 nvidia.com/gpu in flavor h100", "11 or more"],
    );
    scene.expect(
        pod["metadata"]["name"].as_str().unwrap(),
        "Running",
        &["is a part of job/train"],
    );
    let all = scene.tenant.queuelens(&["list", "--all", "-n", LAB]).ok();
    assert_contains(&all, "train");

    // While the Job's controller sleeps its pod stays, and so Kueue leaves it the quota.
    controllers.signal("STOP");
    cluster.create(&rival("urgent", 1000));
    scene.expect("job/train", "BeingEvicted", &["Preempted"]);
    controllers.signal("CONT");
    scene.expect(
        "job/train",
        "WaitingForQuota",
        &["Evicted   once", "(Preempted)", "0 of 1"],
    );

    // Its old pod is still shutting down on the only node, which is no sign that it runs again.
    let mut wait = scene.wait(&["job", "train"]);
    cluster.delete(&rival("urgent", 0));
    scene.expect("job/train", "WaitingForNodes", &["shutting down"]);
    let name = pod["metadata"]["name"].as_str().unwrap();
    cluster
        .kubectl(&["delete", "pod", name, "-n", LAB, "--force", "--wait=false"])
        .ok();
    let pod = scene.bound_pod();
    scene.expect("job/train", "WaitingForPods", &[]);
    assert!(wait.is_running(), "{}{}", wait.stdout(), wait.stderr());
    scene.set_state(&pod, "Running", json!({"running": {}}));
    assert_contains(&wait.wait().ok(), "job/train has started");
    scene.expect("job/train", "Running", &["Evicted   once"]);

    scene.set_state(&pod, "Succeeded", json!({"terminated": {"exitCode": 0}}));
    scene.expect("job/train", "Succeeded", &["Finished", "Evicted   once"]);
    let json = scene
        .tenant
        .queuelens(&["why", "lab/train", "-o", "json"])
        .json();
    assert_eq!(json["status"]["reason"], "Succeeded");
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn a_tenant_without_the_server_gets_position_and_cause_with_kueue() {
    let cluster = Cluster::start();
    let kueue = Kueue::start(&cluster, &json!({}));
    kueue.register(&cluster);
    let scene = Scene::new(&cluster);
    cluster.create(&job("train"));

    let parts = ["2nd in ClusterQueue gpus", "insufficient unused quota"];
    scene.story(scene.tenant, "job/train", "WaitingForQuota", &parts);
    eventually_eq("the position in the list", ["1"], || {
        column(
            &scene.tenant.queuelens(&["list", "-n", LAB]).ok(),
            "POSITION",
        )
    });
    let list = scene
        .tenant
        .queuelens(&["list", "-n", LAB, "-o", "json"])
        .json();
    assert_eq!(list["items"][0]["status"]["positionInClusterQueue"], 1);
}
