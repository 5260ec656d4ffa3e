//! The queue preview, as warnings.

use serde_json::{Value, json};

use crate::{
    fixtures::*,
    support::{
        Build, Server,
        objects::{GPU, KUEUE, local_queue, object},
    },
};

fn server() -> Server {
    let capacity = json!({"cpu": 64, "memory": "512Gi", "pods": 110, GPU: 8});
    let node = object("v1", "Node", "gpu-1")
        .with("/status/allocatable", capacity)
        .condition("Ready", true, "KubeletReady", 0);
    let running = json!({"nodeName": "gpu-1", "containers": [{"name": "agent"}]});
    Server::from_objects(
        queues().into_iter().chain([
            torch_runtime(),
            node,
            object("v1", "Pod", "agent")
                .in_namespace("ml")
                .with("/spec", running),
            local_queue("ml", "paused", "gpus").with("/spec/stopPolicy", "Hold"),
            object(KUEUE, "WorkloadPriorityClass", "urgent").with("/value", 50),
        ]),
    )
}

/// The warnings for a job, which the validator and the preview hook must both allow and give.
#[track_caller]
fn preview(server: &Server, job: &Value) -> String {
    let [validated, previewed] =
        [VALIDATE, PREVIEW].map(|path| ask(&server.http, path, &review(job, None)));
    assert_eq!(validated, previewed);
    assert_eq!(previewed["allowed"], true);
    warnings(&previewed)
}

#[test]
fn tells_the_position_or_what_stands_in_the_way() {
    let server = server();
    let with_class = |class| queued_job("main", 1, 1).label("kueue.x-k8s.io/priority-class", class);
    for (job, expected) in [
        (queued_job("main", 1, 8), LAST_PLACE),
        (
            with_class("urgent"),
            "2nd in ClusterQueue gpus and 2nd in LocalQueue main",
        ),
        (
            with_class("gone"),
            r#"WorkloadPriorityClass "gone" does not exist"#,
        ),
        (queued_job("typo", 1, 1), "LocalQueue typo does not exist"),
        (queued_job("paused", 1, 1), "LocalQueue paused is stopped"),
        (
            queued_job("main", 5, 8),
            "ExceedsMaxQuota: needs 40 nvidia.com/gpu",
        ),
        (queued_job("main", i32::MAX, u32::MAX), "ExceedsMaxQuota"),
        (
            queued_job("main", 1, 16),
            "no current node could ever hold it",
        ),
        (
            queued_job("main", 2, 8),
            "the current nodes could never hold all 2 pods",
        ),
        (
            queued_job("a\u{1b}b", 1, 1),
            "LocalQueue a b does not exist",
        ),
    ] {
        let preview = preview(&server, &job);
        assert!(preview.contains(expected), "{expected} is not in {preview}");
        assert!(
            !preview.contains("rivals") && !preview.contains("secret"),
            "{preview}"
        );
    }
}

#[test]
fn nodes_are_mentioned_only_when_they_stand_in_the_way() {
    let server = server();
    let elsewhere = queued_job("main", 1, 16).with("/spec/managedBy", "kueue.x-k8s.io/multikueue");
    for job in [queued_job("main", 1, 8), elsewhere] {
        let preview = preview(&server, &job);
        assert!(
            preview.contains(LAST_PLACE) && !preview.contains("node"),
            "{preview}"
        );
    }
}

#[test]
fn is_silent_for_all_but_a_new_job_that_kueue_would_queue() {
    let server = server();
    let job = queued_job("main", 1, 1);
    let prebuilt = job
        .clone()
        .label("kueue.x-k8s.io/prebuilt-workload-name", "first");
    assert_eq!(preview(&server, &train_job("torch")), "");
    assert_eq!(preview(&server, &prebuilt), "");

    let lost = job.clone().with("/spec/runtimeRef/name", "gone");
    for review in [review(&job, Some(&job)), review(&lost, None)] {
        let response = ask(&server.http, PREVIEW, &review);
        assert_eq!(
            (&response["allowed"], &*warnings(&response)),
            (&json!(true), "")
        );
    }
}
