//! A job's page beside real Kueue. The test plays the Job controller.

use serde_json::{Value, json};

use crate::{
    assert_no_faults,
    chromium::Browser,
    fixtures::{grant_viewer, open_as},
    support::{Cluster, Kueue, Server, eventually, objects::*},
};

/// Suspended, as Kueue's webhook would leave it.
fn job(name: &str) -> Value {
    let resources = json!({"requests": {GPU: "1"}, "limits": {GPU: "1"}});
    let container = json!({"name": "main", "image": "example.com/train", "resources": resources});
    let template = json!({"spec": {"containers": [container], "restartPolicy": "Never"}});
    object("batch/v1", "Job", name)
        .in_namespace("a")
        .label("kueue.x-k8s.io/queue-name", "main")
        .with("/spec", json!({"suspend": true, "template": template}))
}

fn await_start(cluster: &Cluster, job: &Value) {
    eventually("Kueue to start the job", || {
        cluster.get(job)["spec"]["suspend"] == false
    });
}

fn finish(cluster: &Cluster, job: &Value) {
    await_start(cluster, job);
    let status = json!({"startTime": time(0), "completionTime": time(60), "succeeded": 1});
    let finished = json!({"status": status})
        .condition("SuccessCriteriaMet", true, "CompletionsReached", 60)
        .condition("Complete", true, "CompletionsReached", 60);
    cluster.patch_status(job, &finished["status"]);
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn a_jobs_page_is_true_through_admission_preemption_and_finish_with_kueue() {
    let queue =
        cluster_queue("gpus", 1).with("/spec/preemption/withinClusterQueue", "LowerPriority");
    let cluster = Cluster::builder()
        .seed([
            flavor(FLAVOR),
            namespace("a"),
            queue,
            local_queue("a", "main", "gpus"),
        ])
        .seed([object(KUEUE, "WorkloadPriorityClass", "high").with("/value", 10)])
        .start();
    let _kueue = Kueue::start(&cluster, &json!({}));
    let server = Server::on(&cluster, &["--no-nodes"]);
    cluster.register(LENS, server.port());
    let (alice, browser) = (cluster.tenant("alice"), Browser::start());
    grant_viewer(&cluster, alice, "a");
    let _dashboard = open_as(&browser, alice, &["-n", "a"]);
    let (earlier, train) = (job("earlier"), job("train"));
    let urgent = job("urgent").label("kueue.x-k8s.io/priority-class", "high");

    cluster.create(&earlier);
    await_start(&cluster, &earlier);
    browser.go("/jobs/a/train");
    browser.sees(".state", "train neither waits nor runs");
    cluster.create(&train);
    browser.sees(".verdict h2", "Waiting for quota");
    browser.sees("[data-key='Holding the quota']", "job-earlier");

    finish(&cluster, &earlier);
    browser.sees(".verdict h2", "Admitted");
    browser.sees("[data-key='Who may preempt it']", "priority 1 or more");

    // It keeps its quota until its pod has stopped.
    await_start(&cluster, &train);
    cluster.patch_status(&train, &json!({"active": 1}));
    cluster.create(&urgent);
    browser.sees(".verdict h2", "Being evicted");
    cluster.patch_status(&train, &json!({"active": 0}));
    browser.sees("[data-key='Holding the quota']", "job-urgent");
    browser.sees(".verdict h2", "Waiting for quota");
    browser.sees("[data-key=Evictions]", "1 timeLast reasonPreempted");

    finish(&cluster, &urgent);
    browser.sees(".verdict h2", "Admitted");
    browser.sees("[data-key=Evictions]", "1 time");
    finish(&cluster, &train);
    browser.sees(".verdict h2", "Ended");

    // Whether the page catches the moments between the stages is a matter of timing.
    let mut steps = browser.texts(".steps .pill");
    steps.retain(|step| !["Ready to start", "Backing off"].contains(&&**step));
    steps.dedup();
    let waiting = "Waiting for quota";
    assert_eq!(
        steps,
        [
            waiting,
            "Admitted",
            "Being evicted",
            waiting,
            "Admitted",
            "Ended"
        ]
    );

    let command = browser.texts(".command code").concat();
    let arguments: Vec<_> = command.split(' ').skip(1).collect();
    let told = cluster.admin.queuelens(&arguments).ok();
    assert!(told.contains("it succeeded"), "{told}");
    assert_no_faults(&browser);
}
