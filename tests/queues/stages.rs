//! `why` and `wait` where the API alone cannot answer: before a Workload, and after it.

use serde_json::{Value, json};

use crate::{
    live::{job, two_teams},
    support::{Output, Scratch, objects::*, queuelens, run},
};

const QUEUE: &str = "kueue.x-k8s.io/queue-name";
const GROUP: &str = "kueue.x-k8s.io/pod-group-name";
const SIZE: &str = "kueue.x-k8s.io/pod-group-total-count";

/// An hour after the jobs were made, beside a queue with another team's workload in it.
fn command(objects: &[Value], args: &[&str]) -> Output {
    let all = two_teams(8).into_iter().chain([job("b", "other", 3600)]);
    let folder = Scratch::new();
    let dump = folder.write("dump.json", list(all.chain(objects.to_vec())));
    run(queuelens().args(args).args(["--from", &dump]))
}

#[track_caller]
fn assert_tells(objects: &[Value], name: &str, reason: &str, parts: &[&str]) {
    let story = command(objects, &["why", name]).ok();
    let headline = story.lines().next().unwrap();
    assert!(
        headline.ends_with(&format!(": {reason}")),
        "{reason} in\n{story}"
    );
    for part in parts {
        assert!(story.contains(part), "{part} in\n{story}");
    }
}

fn submitted(api_version: &str, kind: &str, name: &str) -> Value {
    let object = object(api_version, kind, name).in_namespace("a").created(0);
    object
        .with("/metadata/uid", uid(name))
        .with("/spec", json!({}))
}

fn unlabelled(name: &str) -> Value {
    submitted("batch/v1", "Job", name).with("/spec/suspend", true)
}

fn batch_job(name: &str) -> Value {
    unlabelled(name).label(QUEUE, "main")
}

fn pod(name: &str) -> Value {
    submitted("v1", "Pod", name).with("/spec/containers", json!([{"name": "main"}]))
}

fn gated(name: &str) -> Value {
    let gates = json!([{"name": "kueue.x-k8s.io/admission"}]);
    let pod = pod(name)
        .label(QUEUE, "main")
        .label("kueue.x-k8s.io/managed", "true");
    pod.with("/spec/schedulingGates", gates)
}

fn member(name: &str, size: &str) -> Value {
    gated(name).label(GROUP, "ring").annotation(SIZE, size)
}

fn config(settings: Value) -> Value {
    kueue_config_map(&settings.with("/apiVersion", "config.kueue.x-k8s.io/v1beta2"))
}

fn admitted(owner: &str) -> Value {
    job("a", "job-x-1", 0)
        .admitted("gpus", 60)
        .owned_by_job(owner)
}

#[test]
fn each_step_at_which_kueue_skips_a_job_is_named() {
    let opt_in = json!({"managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}}});
    let external = json!({"integrations": {"externalFrameworks": ["Run.v1.example.com"]}});
    let prebuilt = batch_job("x").label("kueue.x-k8s.io/prebuilt-workload-name", "made");
    let ray_job = submitted("ray.io/v1", "RayJob", "x").label(QUEUE, "main");
    let run = submitted("example.com/v1", "Run", "x").label(QUEUE, "main");
    let class = |kind, api_version| object(api_version, kind, "high").with("/value", 1);
    let runtime = object(
        "trainer.kubeflow.org/v1alpha1",
        "ClusterTrainingRuntime",
        "torch",
    );
    let train_job =
        submitted("trainer.kubeflow.org/v1alpha1", "TrainJob", "x").label(QUEUE, "main");
    let template_labels = json!({"metadata": {"labels": {QUEUE: "main"}}});
    for (objects, words) in [
        (vec![unlabelled("x")], "set to main in the Job's own labels"),
        (
            vec![unlabelled("x").annotation(QUEUE, "main")],
            "among its annotations",
        ),
        (
            vec![unlabelled("x").with("/spec/template", template_labels)],
            "on its pod template",
        ),
        (
            vec![unlabelled("x").label("kueue.x-k8s.io/queue_name", "main")],
            "has the label kueue.x-k8s.io/queue_name",
        ),
        (
            vec![ray_job.clone(), config(json!({}))],
            "ray.io/rayjob is not among",
        ),
        (
            vec![batch_job("x"), config(opt_in)],
            "requires the label queued=yes",
        ),
        (
            vec![
                batch_job("x").in_namespace("kube-system"),
                config(json!({})),
            ],
            "does not manage namespace kube-system",
        ),
        (
            vec![ray_job.clone().with("/spec/clusterSelector/name", "shared")],
            "clusterSelector",
        ),
        (
            vec![ray_job.with("/status/jobDeploymentStatus", "ValidationFailed")],
            "validation",
        ),
        (vec![run.clone()], "no integration for the kind Run"),
        (vec![run, config(external)], "to another controller"),
        (
            vec![prebuilt.clone()],
            "prebuilt Workload made, which does not exist",
        ),
        (
            vec![prebuilt, job("a", "made", 0).owned_by_job("y")],
            "belongs to another job, job/y",
        ),
        (
            vec![batch_job("x").with("/status/active", 2)],
            "2 still run",
        ),
        (
            vec![batch_job("x").with("/metadata/deletionTimestamp", time(9))],
            "being deleted",
        ),
        (
            vec![pod("x").label(QUEUE, "main")],
            "lacks the label kueue.x-k8s.io/managed",
        ),
        (vec![member("x", "many")], "gives no size"),
        (
            vec![
                member("x", "2"),
                member("y", "2").with("/status/phase", "Failed"),
            ],
            "only 1 of the 2 pods",
        ),
        (
            vec![member("x", "2"), member("y", "3")],
            "pod y of its group ring has another value",
        ),
        (
            vec![
                submitted("apps/v1", "StatefulSet", "x")
                    .label(QUEUE, "main")
                    .with("/spec/replicas", 0),
            ],
            "scaled to 0",
        ),
        (
            vec![
                batch_job("x").with("/spec/template/spec/priorityClassName", "hgih"),
                class("PriorityClass", "scheduling.k8s.io/v1"),
            ],
            "did you mean high? Set priorityClassName",
        ),
        (
            vec![
                train_job.with("/spec/runtimeRef/name", "jax"),
                runtime.with("/spec", json!({})),
            ],
            "ClusterTrainingRuntime jax does not exist",
        ),
    ] {
        assert_tells(&objects, "x", "NoWorkload", &[words]);
    }
}

#[test]
fn what_was_not_read_is_not_blamed() {
    let classy = [batch_job("x").label("kueue.x-k8s.io/priority-class", "high")];
    let story = command(&classy, &["why", "job/x"]).ok();
    assert!(
        story.contains("could not be checked") && !story.contains("does not exist"),
        "{story}"
    );
    let status = command(&classy, &["why", "job/x", "-o", "json"]).json()["status"].take();
    assert_eq!(
        (&status["reason"], &status["needsAction"]),
        (&json!("NoWorkload"), &json!(false))
    );

    let folder = Scratch::new();
    let alone = folder.write("job.json", batch_job("x").to_string());
    let story = run(queuelens().args(["why", "job/x", "--from", &alone])).ok();
    assert!(
        story.contains("Unknown") && story.contains("no Workloads"),
        "{story}"
    );
}

#[test]
fn an_older_kueue_takes_a_labelled_job_in_any_namespace() {
    let objects = [
        batch_job("x").in_namespace("kube-system"),
        config(json!({})),
    ];
    let story = command(&objects, &["why", "job/x", "--kueue-version=v0.14.0"]).ok();
    assert!(!story.contains("does not manage"), "{story}");
}

#[test]
fn a_jobs_own_warnings_are_quoted_and_an_earlier_jobs_are_not() {
    let event = |name: &str, of: &str| {
        let about = json!({"kind": "Job", "name": "x", "uid": uid(of)});
        let event = object("v1", "Event", name)
            .in_namespace("a")
            .with("/involvedObject", about);
        let event = event
            .with("/type", "Warning")
            .with("/lastTimestamp", time(3000));
        event
            .with("/reason", name)
            .with("/message", "\u{1b}[2Jrefused")
    };
    let objects = [
        batch_job("x"),
        event("Ours", "x"),
        event("Stale", "earlier"),
    ];
    let story = command(&objects, &["why", "job/x"]).ok();
    assert!(
        story.contains(r"10m ago warned: Ours: \u{1b}[2Jrefused") && !story.contains("Stale"),
        "{story}"
    );
}

#[test]
fn a_part_of_a_job_leads_to_the_whole() {
    let set = ("jobset.x-k8s.io/v1alpha2", "JobSet", "set");
    let parts = [
        pod("leaf").owned_by_job("child"),
        unlabelled("child").owned_by(set.0, set.1, set.2),
    ];
    let queued = [
        &parts[..],
        &[job("a", "jobset-set-1", 0)
            .gpus(9)
            .owned_by(set.0, set.1, set.2)],
    ]
    .concat();
    assert_tells(
        &queued,
        "pod/leaf",
        "ExceedsMaxQuota",
        &["pod/leaf is a part of jobset/set"],
    );
    let skipped = [&parts[..], &[submitted(set.0, set.1, set.2)]].concat();
    assert_tells(
        &skipped,
        "leaf",
        "NoWorkload",
        &["(jobset/set)", "names no queue"],
    );
    assert_tells(
        &parts,
        "job/child",
        "NoWorkload",
        &["jobset/set, which could not be read"],
    );
}

#[test]
fn a_whole_leads_to_its_pods() {
    let unnamed = member("x", "3")
        .with("/metadata/name", Value::Null)
        .with("/metadata/generateName", "x-");
    assert_tells(
        &[unnamed.clone(), unnamed],
        "ring",
        "NoWorkload",
        &["only 2 of the 3 pods"],
    );
    assert_tells(
        &[member("x", "3")],
        "ring",
        "NoWorkload",
        &["only 1 of the 3 pods"],
    );
    let deployment = submitted("apps/v1", "Deployment", "web").label(QUEUE, "main");
    let objects = [
        deployment.with("/spec/selector/matchLabels/app", "web"),
        gated("web-1").label("app", "web"),
        job("a", "pod-web-1", 0)
            .gpus(9)
            .owned_by("v1", "Pod", "web-1"),
    ];
    assert_tells(
        &objects,
        "deploy/web",
        "ExceedsMaxQuota",
        &["holds back 1 of its 1 pod"],
    );
}

#[test]
fn a_job_can_show_that_its_admitted_workload_does_not_run() {
    let resumed = || batch_job("x").with("/spec/suspend", false);
    let unready = resumed().with("/status", json!({"active": 2, "ready": 0}));
    assert_tells(
        &[admitted("x"), batch_job("x")],
        "job/x",
        "WaitingForPods",
        &["still suspended"],
    );
    assert_tells(
        &[admitted("x"), unready],
        "job/x",
        "WaitingForPods",
        &["none of its 2 pods"],
    );
    let done = resumed().condition("Failed", true, "DeadlineExceeded", 3000);
    assert_tells(
        &[admitted("x"), done],
        "job/x",
        "Failed",
        &["still holds quota"],
    );

    let elsewhere = batch_job("x").with("/spec/managedBy", "kueue.x-k8s.io/multikueue");
    let successor = batch_job("x").with("/metadata/uid", uid("another"));
    assert_tells(
        &[admitted("x"), elsewhere],
        "job/x",
        "Admitted",
        &["managedBy"],
    );
    assert_tells(
        &[admitted("x"), successor],
        "job/x",
        "Admitted",
        &["not checked"],
    );
}

#[test]
fn a_finished_job_tells_how_and_when_it_ended() {
    let failed = admitted("x").condition("Finished", true, "Failed", 3000);
    assert_tells(
        &[failed],
        "job/x",
        "Failed",
        &["it failed 10m ago: Failed", "Ran       49m"],
    );
    let complete = batch_job("x").condition("Complete", true, "CompletionsReached", 3000);
    assert_tells(&[complete], "job/x", "Succeeded", &["it succeeded 10m ago"]);

    // A job that took the name since has not finished.
    let again = batch_job("x").with("/metadata/uid", uid("another"));
    assert_tells(
        &[admitted("x").finished(3000), again],
        "job/x",
        "NoWorkload",
        &[],
    );
}

#[test]
fn every_stage_is_a_document_and_an_exit_code_of_wait() {
    let pending = || job("a", "job-x-1", 0).owned_by_job("x");
    let ended = |reason| pending().condition("Finished", true, reason, 9);
    for (objects, kind, code) in [
        (vec![unlabelled("x")], "PendingWorkload", 6),
        (
            vec![
                unlabelled("x")
                    .with("/spec/suspend", false)
                    .with("/status/ready", 1),
            ],
            "PendingWorkload",
            0,
        ),
        (vec![pending().gpus(9)], "PendingWorkload", 6),
        (vec![pending()], "PendingWorkload", 7),
        (vec![admitted("x")], "RunningWorkload", 0),
        (vec![admitted("x").finished(3000)], "FinishedWorkload", 0),
        (vec![ended("OutOfSync")], "FinishedWorkload", 6),
        (vec![ended("OwnerNotFound")], "FinishedWorkload", 5),
    ] {
        let document = command(&objects, &["why", "job/x", "-o", "json"]).json();
        assert_eq!(document["kind"], kind);
        assert_eq!(document["status"]["owner"]["name"], "x");
        let yaml = command(&objects, &["why", "job/x", "-o", "yaml"]).ok();
        let yaml: Value = serde_saphyr::from_str(&yaml).unwrap();
        assert_eq!(yaml["status"], document["status"]);
        let waited = command(&objects, &["wait", "job/x"]);
        assert_eq!(waited.status.code(), Some(code), "{document}");
    }
    assert_eq!(command(&[], &["wait", "job/x"]).status.code(), Some(3));
}
