//! `queuelens check`, and manifests among saved objects.

use itertools::Itertools;
use queuelens::{
    jobs::{Job, KINDS},
    model::{Amount, Manifest},
};
use serde_json::{Value, json};

use crate::{
    CLASS, QUEUE, cluster, command, each, job, samples,
    support::{objects::*, queuelens, run},
};

fn check(saved: Vec<Value>, jobs: impl IntoIterator<Item = Value>) -> Value {
    let output = command(&["check", "-", "-o", "json"], saved, jobs);
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn each_kind_has_the_pod_sets_that_kueue_makes() {
    let mut kinds = vec!["TrainJob".to_owned(), "Deployment".to_owned()];
    for (manifest, workload, _) in samples::drafts() {
        let sets = workload.shape.pod_sets.iter().map(|set| {
            let cpu = samples::requests(set).get("cpu").unwrap();
            format!("{}={}×{}", set.name, set.count, Amount("cpu", cpu))
        });
        let expected = &manifest["metadata"]["annotations"]["pod-sets"];
        assert_eq!(sets.format(" ").to_string(), *expected);
        kinds.push(manifest["kind"].as_str().unwrap().into());
    }
    assert!(KINDS.iter().all(|kind| kinds.contains(&kind.name.into())));
}

#[test]
fn each_kind_gets_a_place_in_line() {
    let class = |name| object("scheduling.k8s.io/v1", "PriorityClass", name).with("/value", 7);
    let mut saved = cluster();
    saved.extend([class("of-pods"), class("of-policy").with("/value", 8)]);
    let reports = command(
        &["check", "-", "-n=ml", "-o=json"],
        saved,
        samples::manifests(),
    )
    .json();
    let reports = reports.as_array().unwrap();
    assert_eq!(reports.len(), samples::drafts().len());
    let mut priorities = Vec::new();
    for report in reports {
        assert_eq!(report["status"]["positionInLocalQueue"], 0, "{report}");
        priorities.push(report["status"]["priority"].as_i64().unwrap());
    }
    assert_eq!(priorities[..5], [100, 0, 7, 7, 8]);
}

#[test]
fn a_job_starts_preempts_waits_or_never_starts() {
    let urgent = job("urgent", 4).label(CLASS, "high");
    let jobs = [job("small", 2), urgent, job("large", 4), job("huge", 9)];
    let reports = check(cluster(), jobs.clone());
    let summaries = [
        "starts now",
        "starts by preempting 1 workload",
        "waits, for an unknown time",
        "never starts",
    ];
    assert_eq!(each(&reports, "summary"), json!(summaries));
    assert_eq!(each(&reports, "stuck"), json!([false, false, false, true]));

    let text = command(&["check", "-"], cluster(), jobs.clone()).ok();
    for part in [
        "Job ml/small: starts now\n",
        "rivals/holder",
        "Alternatives",
    ] {
        assert!(text.contains(part), "{text}");
    }
    let strict = command(&["check", "-", "--strict"], cluster(), jobs);
    assert_eq!(strict.status.code(), Some(1));
}

#[test]
fn alternatives_are_those_that_work_soonest_first() {
    let reports = check(cluster(), [job("large", 7), job("medium", 4)]);
    let [large, medium] = [0, 1].map(|at| &reports[at]["alternatives"]);
    assert_eq!(each(large, "change"), json!(["2 pods", "3 pods"]));
    assert_eq!(
        each(large, "reason"),
        json!(["PendingEvaluation", "WaitingForQuota"])
    );
    assert_eq!(
        each(medium, "change"),
        json!(["LocalQueue spare", "2 pods"])
    );
}

#[test]
fn another_flavor_is_an_alternative() {
    let mut queue = cluster_queue("main", 8);
    let flavors = queue["spec"]["resourceGroups"][0]["flavors"]
        .as_array_mut()
        .unwrap();
    flavors.push(flavors[0].clone().with("/name", "a100"));
    let labelled = |name| flavor(name).with("/spec/nodeLabels/gpu", name);
    let mut saved = cluster();
    saved.extend([queue, labelled(FLAVOR), labelled("a100")]);
    let picky = job("picky", 6).with("/spec/template/spec/nodeSelector/gpu", FLAVOR);
    let first = &check(saved, [picky])[0]["alternatives"][0];
    assert_eq!(first["nodeSelector"], json!({"gpu": "a100"}));
    assert_eq!(first["prediction"]["flavors"], json!(["a100"]));
}

#[test]
fn kueues_defaults_and_gates_apply() {
    let default = object("scheduling.k8s.io/v1", "PriorityClass", "usual").with("/value", 3);
    let mut saved = cluster();
    saved.push(default.with("/globalDefault", true));
    saved.push(local_queue("ml", "default", "spare"));
    let bare = job("bare", 1).with("/metadata/labels", json!({}));
    let gated = job("gated", 1).annotation("kueue.x-k8s.io/admission-gated-by", "a.example/b");
    let own_class = object(KUEUE, "WorkloadPriorityClass", "own").with("/value", 5);
    let reports = check(
        saved,
        [bare, gated, job("own", 1).label(CLASS, "own"), own_class],
    );
    let statuses = each(&reports, "status");
    assert_eq!(each(&statuses, "priority"), json!([3, 3, 5]));
    assert_eq!(statuses[0]["clusterQueueName"], "spare");
    assert_eq!(statuses[1]["reason"], "AdmissionGated");
}

#[test]
fn each_mistake_is_named_and_stops_no_other_job() {
    let container = "/spec/template/spec/containers/0";
    let jobs = [
        job("a", 1).with("/spec/parallelism", -1),
        job("b", 1).with(&format!("{container}/resources/limits/cpu"), "lots"),
        job("c", 1).with("/spec/template", "none"),
        job("d", 1).label(CLASS, "hihg"),
        job("e", 1).with("/metadata/labels", json!({})),
        object("example.com/v1", "Flow\u{1b}[2J", "f").label(QUEUE, "main"),
        object("v1", "Secret", "g"),
        job("h", 1),
    ];
    let output = command(&["check", "-"], cluster(), jobs);
    assert_eq!(output.status.code(), Some(1));
    for part in [
        "ml/a: invalid\n  spec.parallelism: must be a number",
        "ml/b: invalid\n  spec.template.spec.containers[0].resources.limits.cpu: ",
        "ml/c: invalid\n  spec.template.spec.containers: must list",
        "did you mean high?",
        "it names no queue",
        "no integration for the kind Flow",
        "ml/h: starts now",
    ] {
        assert!(output.stdout.contains(part), "{part}: {}", output.stdout);
    }
    assert!(!output.stdout.contains('\u{1b}'));
    assert!(
        output.stderr.contains("Secret \"g\" is left out"),
        "{output:?}"
    );
}

#[test]
fn a_bare_workload_gets_no_defaults_and_each_replica_of_a_deployment_queues() {
    let default = object("scheduling.k8s.io/v1", "PriorityClass", "usual").with("/value", 3);
    let deployment = job("serve", 1)
        .with("/kind", "Deployment")
        .with("/apiVersion", "apps/v1");
    let mut saved = cluster();
    saved.push(default.with("/globalDefault", true));
    saved.push(deployment.with("/spec/replicas", 5));
    let bare = workload("ml", "bare", "main").with("/spec/priority", ());
    let reports = check(saved, [bare, workload("ml", "lost", "")]);
    assert_eq!(reports[0]["status"]["priority"], 0);
    assert_eq!(reports[0]["status"]["positionInLocalQueue"], 5);
    assert_eq!(
        reports[1]["errors"],
        json!(["spec.queueName: must be some text"])
    );
}

/// Each value of each sample is replaced in turn by one of another type.
#[test]
fn no_mangled_job_makes_a_panic() {
    fn pointers(value: &Value, at: &str, found: &mut Vec<String>) {
        found.push(at.into());
        for (key, child) in value.as_object().into_iter().flatten() {
            pointers(child, &format!("{at}/{}", key.replace('/', "~1")), found);
        }
        for (index, child) in value.as_array().into_iter().flatten().enumerate() {
            pointers(child, &format!("{at}/{index}"), found);
        }
    }
    let mut refused = 0;
    for manifest in samples::manifests()
        .into_iter()
        .chain([workload("ml", "a", "main")])
    {
        let mut found = Vec::new();
        pointers(&manifest, "", &mut found);
        let values = [json!(null), json!("é"), json!(-1), json!([]), json!({})];
        for (pointer, value) in found.iter().cartesian_product(&values) {
            let mut mangled = manifest.clone();
            *mangled.pointer_mut(pointer).unwrap() = value.clone();
            let jobs = [Job::from(&Manifest::from(&mangled))];
            refused += usize::from(jobs[0].draft(&jobs).is_err());
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn a_class_that_was_not_saved_is_unknown_rather_than_missing() {
    let mut saved = cluster();
    saved.retain(|object| object["kind"] != "WorkloadPriorityClass");
    let report = &check(saved, [job("a", 1).label(CLASS, "high")])[0];
    assert_eq!(report["stuck"], false);
    assert!(
        report["preview"].to_string().contains("not known"),
        "{report}"
    );
}

#[test]
fn saved_manifests_are_taken_as_submitted_in_their_order() {
    let unnamed = |pods| {
        let metadata =
            json!({"generateName": "run-", "namespace": "ml", "labels": {QUEUE: "main"}});
        job("", pods).with("/metadata", metadata)
    };
    let mut saved = cluster();
    saved.extend([
        job("z", 2),
        unnamed(3),
        unnamed(4),
        job("old", 1).created(5),
    ]);
    let listed = command(&["list", "-o", "json"], saved.clone(), []).json();
    let statuses = each(&listed["items"], "status");
    assert_eq!(
        each(&statuses, "size"),
        json!(["2 GPUs", "3 GPUs", "4 GPUs"])
    );
    assert_eq!(statuses[0]["reason"], "PendingEvaluation");

    // It does not wait behind its own copy.
    let report = &check(saved, [job("z", 2)])[0];
    assert_eq!(report["status"]["pendingInLocalQueue"], 3);
}

#[test]
fn in_a_large_cohort_a_job_without_a_twin_waits_like_a_larger_one() {
    let limited = |workload: Value| workload.with("/spec/maximumExecutionTimeSeconds", 600);
    let mut saved = cluster();
    let holder = workload("rivals", "holder", "main").gpus(8).created(0);
    saved.push(limited(holder).admitted("main", 0));
    let waiting = |number| {
        limited(
            workload("ml", &format!("w{number}"), "main")
                .gpus(2)
                .created(1),
        )
    };
    saved.extend((0..520).map(waiting));
    let statuses = each(
        &check(saved, [job("smaller", 1), job("larger", 3)]),
        "status",
    );
    let basis = statuses[0]["forecast"]["basis"].as_str();
    assert!(
        basis.is_some_and(|basis| basis.contains("at least as large")),
        "{}",
        statuses[0]
    );
    assert_eq!(
        statuses[1]["noForecast"],
        "no workload near its place in the line is like it"
    );
}

#[test]
fn the_example_has_a_forecast_and_alternatives_in_the_demo() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/job.yaml");
    let report = &run(queuelens().args(["check", "--demo", "-o=json", example])).json()[0];
    assert!(report["status"]["forecast"].is_object(), "{report}");
    assert!(
        report["alternatives"].as_array().unwrap().len() > 1,
        "{report}"
    );
}
