//! The validator's rules, at the edges that the recordings leave out.

use queuelens::trainjob::{Audience, Verdict, validate};
use serde_json::{Value, json};

use crate::{fixtures::*, support::Build};

const ALLOWED: [&str; 0] = [];
const PATCHES: &str = "spec.runtimePatches";
const NUM_NODES: &str = "spec.trainer.numNodes";
const PRIORITY_CLASS: &str = "spec.templateSpec.priorityClassName";

fn verdict(cluster: &[Value], job: &Value, old: Option<&Value>) -> Verdict {
    validate(&decode(job), old.map(decode).as_ref(), &registry(cluster))
}

/// The path of each error.
fn refused(cluster: &[Value], job: &Value, old: Option<&Value>) -> Vec<String> {
    let verdict = verdict(cluster, job, old);
    let path = |error: String| error.split(": ").next().unwrap().to_owned();
    verdict.errors(Audience::Reader).map(path).collect()
}

fn refused_with(runtime: &Value, trainer: Value) -> Vec<String> {
    let job = train_job(runtime["metadata"]["name"].as_str().unwrap());
    let cluster = std::slice::from_ref(runtime);
    refused(cluster, &job.with("/spec/trainer", trainer), None)
}

fn patched(job: &str, pod: Value) -> Value {
    train_job("torch").with("/spec/runtimePatches", [patch(job, pod)])
}

fn env(names: &[&str]) -> Value {
    json!({"env": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()})
}

#[test]
fn a_reference_is_not_defaulted_and_a_missing_runtime_is_reported() {
    let bare = train_job("torch").with("/spec/runtimeRef/apiGroup", Value::Null);
    let denial = verdict(&[torch_runtime()], &bare, None).denial(Audience::Anyone);
    assert_eq!(
        denial.unwrap(),
        "unsupported runtime: ClusterTrainingRuntime"
    );

    assert_eq!(refused(&[], &train_job("torch"), None), ["spec.RuntimeRef"]);
    assert_eq!(
        verdict(&[], &train_job("torch"), None).missing[0].1.name,
        "torch"
    );
}

#[test]
fn managers_are_domain_prefixed_paths() {
    let long = format!("{}/b", "a".repeat(254));
    for (manager, errors) in [
        ("kueue.x-k8s.io/manager", 0),
        ("a/b/c:~%!$&'()*+,;=", 0),
        (&long[1..], 0),
        (&long, 1),
        ("", 1),
        ("kueue", 1),
        ("/b", 1),
        ("a/", 1),
        ("a..io/b", 1),
        ("a.-io/b", 1),
        ("a.io/é", 1),
        ("A.io/b c", 2),
    ] {
        let job = train_job("torch").with("/spec/runtimePatches", [json!({"manager": manager})]);
        let expected = vec!["spec.runtimePatches.manager"; errors];
        assert_eq!(
            refused(&[torch_runtime()], &job, None),
            expected,
            "{manager}"
        );
    }
}

#[test]
fn a_mount_at_the_same_path_displaces_the_initializers() {
    let name = "model-initializer";
    let mounts = |name, path| json!([{"name": name, "mountPath": path}]);
    let pointer = format!("{POD}/containers/0/volumeMounts");
    let initializer = replicated_job(name).with(&pointer, mounts("initializer", "/work"));
    let cluster = [torch_runtime().with(&format!("{JOBS}/-"), initializer)];
    let refused_at = |path| {
        let pod = json!({"containers": [{"name": name, "volumeMounts": mounts("mine", path)}]});
        let job = patched(name, pod).with("/spec/initializer/model", json!({}));
        refused(&cluster, &job, None)
    };
    assert_eq!(refused_at("/other"), ALLOWED);
    assert_eq!(refused_at("/work"), ["spec.runtimeRef"]);
}

#[test]
fn only_regular_containers_with_reserved_names_refuse_env() {
    let helper = json!([{"name": "helper"}]);
    let cluster = [torch_runtime().with(&format!("{JOBS}/0{POD}/initContainers"), helper)];
    let refused_in = |list: &str, name, variables| {
        let pod = json!({list: [env(variables).with("/name", name)]});
        refused(&cluster, &patched("node", pod), None)
    };
    assert_eq!(refused_in("containers", "node", &["A"]), [PATCHES]);
    assert_eq!(refused_in("containers", "node", &[]), ALLOWED);
    assert_eq!(refused_in("initContainers", "helper", &["A"]), ALLOWED);
}

#[test]
fn a_misspelt_affinity_is_left_to_the_pods() {
    let term = json!({"matchExpressions": [{"key": "zone", "operator": "in"}]});
    let required = "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution";
    let pod = json!({}).with(required, json!({"nodeSelectorTerms": [term]}));
    assert_eq!(
        refused(&[torch_runtime()], &patched("node", pod), None),
        ALLOWED
    );
}

#[test]
fn a_stray_target_is_refused_only_while_the_patches_are_new() {
    let cluster = [torch_runtime()];
    for job in [
        patched("worker", json!({})),
        patched("node", json!({"containers": [{"name": "ghost"}]})),
        patched("node", json!({"initContainers": [{"name": "ghost"}]})),
    ] {
        let job = job.with("/spec/suspend", true);
        assert_eq!(refused(&cluster, &job, None), [PATCHES]);
        assert_eq!(
            refused(&cluster, &job, Some(&train_job("torch"))),
            [PATCHES]
        );
        assert_eq!(refused(&cluster, &job, Some(&job)), ALLOWED);
    }
}

#[test]
fn patches_change_only_around_a_suspension_with_no_active_job() {
    let old = patched("node", json!({}));
    let new = old
        .clone()
        .with("/spec/runtimePatches/0/time", "2026-01-01T00:00:00Z");
    for (was_suspended, is_suspended, active, errors) in [
        (false, false, [0, 0], 1),
        (false, false, [1, 1], 1),
        (true, false, [0, 0], 0),
        (false, true, [0, 0], 0),
        (false, true, [0, 1], 1),
        (true, true, [2, 1], 2),
    ] {
        let running = job_set("train", &[("a", active[0]), ("b", active[1])]);
        let old = old.clone().with("/spec/suspend", was_suspended);
        let new = new.clone().with("/spec/suspend", is_suspended);
        let found = refused(&[torch_runtime(), running], &new, Some(&old));
        assert_eq!(
            found,
            vec![PATCHES; errors],
            "{was_suspended} {is_suspended} {active:?}"
        );
    }
}

#[test]
fn patches_past_the_limit_are_refused() {
    let mounts = (0..5000).map(|n| json!({"name": "a", "mountPath": format!("/{n}")}));
    let container = json!({"name": "node", "volumeMounts": mounts.collect::<Vec<_>>()});
    let job = patched("node", json!({"containers": [container]}));
    let denial = verdict(&[torch_runtime()], &job, None).denial(Audience::Anyone);
    assert!(denial.unwrap().contains("at most 4096"));
}

#[test]
fn reserved_variables_make_one_sorted_error() {
    let variables = env(&[
        "PET_NODE_RANK",
        "OMPI_MCA_plm_rsh_args",
        "PET_NNODES",
        "PET_NNODES",
    ]);
    for (policy, named) in [
        (json!({"torch": {}}), r#"["PET_NNODES","PET_NODE_RANK"]"#),
        (json!({"mpi": {}}), r#"["OMPI_MCA_plm_rsh_args"]"#),
    ] {
        let job = train_job("any").with("/spec/trainer", &variables);
        let denial = verdict(&[runtime("any", policy)], &job, None).denial(Audience::Anyone);
        let start = format!("spec.trainer.env: Invalid value: {named}: ");
        assert!(denial.as_ref().unwrap().starts_with(&start), "{denial:?}");
    }
    assert_eq!(
        refused_with(&runtime("any", json!({"jax": {}})), variables),
        ALLOWED
    );
}

#[test]
fn an_mpi_launcher_that_is_a_node_needs_both_jobs() {
    let mpi = |as_node| runtime("mpi", json!({"mpi": {"runLauncherAsNode": as_node}}));
    let both = mpi(true).with(&format!("{JOBS}/-"), replicated_job("launcher"));
    let only_launcher = mpi(true).with(JOBS, [replicated_job("launcher")]);
    let nodes = |count| json!({"numNodes": count});
    assert_eq!(refused_with(&mpi(true), nodes(2)), [NUM_NODES]);
    assert_eq!(refused_with(&only_launcher, nodes(2)), [NUM_NODES]);
    assert_eq!(refused_with(&mpi(true), nodes(1)), ALLOWED);
    assert_eq!(refused_with(&mpi(false), nodes(2)), ALLOWED);
    assert_eq!(refused_with(&both, nodes(2)), ALLOWED);
}

#[test]
fn flux_takes_the_jobs_process_count_before_the_runtimes() {
    let flux = runtime("flux", json!({"flux": {"numProcPerNode": 0}}));
    assert_eq!(
        refused_with(&flux, Value::Null),
        ["spec.trainer.numProcPerNode"]
    );
    assert_eq!(refused_with(&flux, json!({"numProcPerNode": 1})), ALLOWED);
}

#[test]
fn torchtune_knows_its_recipes() {
    const QLORA: &str = "model.quantize_base= TRUE ";
    const NAME: &str = "spec.runtimeRef.name";
    let several_devices = [
        "spec.trainer.numProcPerNode",
        "spec.trainer.resourcesPerNode",
    ];
    let tune = |nodes, args| json!({"command": ["tune", "run"], "numNodes": nodes, "args": args});
    let qlora_on = |resources| tune(1, json!([QLORA])).with("/resourcesPerNode", resources);
    let cases: [(&str, Value, &[&str]); 11] = [
        (
            "t-llama3.2-1b",
            tune(1, json!(["model.lora_attn_modules=[q]"])),
            &[],
        ),
        ("t-llama3.2-1b", tune(2, json!([])), &[NUM_NODES]),
        (
            "t-llama3.2-1b",
            tune(2, json!([QLORA])),
            &[NUM_NODES, NUM_NODES],
        ),
        ("t-llama3.2-1b", tune(0, json!([QLORA])), &[]),
        ("t-llama3.2-3b", tune(1, json!([QLORA])), &several_devices),
        (
            "t-llama3.2-3b",
            qlora_on(json!({"requests": {"a/GPU": 0}, "limits": {"a/GPU": 1}})),
            &[],
        ),
        (
            "t-llama3.2-3b",
            qlora_on(json!({"limits": {"a/gpumem": 900, "b/gpu": 1}})),
            &[],
        ),
        ("t-llama3.3-70b", tune(1, json!([QLORA])), &[]),
        (
            "t-qwen2.5-1.5b",
            tune(1, json!(["model.quantize_base=False"])),
            &[],
        ),
        ("my-t-llama3.2-1b", tune(1, json!([])), &[NAME]),
        (
            "t-llama3.2-1b",
            tune(
                1,
                json!(["tokenizer.path=/a=b", "output_dir2=/a", "output_dir"]),
            ),
            &["spec.trainer.args[0]", "spec.trainer.args[2]"],
        ),
    ];
    for (name, trainer, expected) in cases {
        let runtime = runtime(name, json!({"torch": {}}));
        assert_eq!(
            refused_with(&runtime, trainer.clone()),
            expected,
            "{name} {trainer}"
        );
    }
}

fn volcano(classes: &[&str]) -> Value {
    let pointer = format!("{POD}/priorityClassName");
    let job = |class: &&str| replicated_job(&format!("job-{class}")).with(&pointer, class);
    torch_runtime()
        .with("/spec/podGroupPolicy/volcano", json!({}))
        .with(JOBS, classes.iter().map(job).collect::<Vec<_>>())
}

#[test]
fn a_system_class_hides_a_missing_one_only_from_an_admitted_job() {
    let cluster = [
        volcano(&["", "high", "system-node-critical", "gone"]),
        priority_class("high", 1),
    ];
    let job = train_job("torch");
    assert_eq!(refused(&cluster, &job, None), [PRIORITY_CLASS]);
    assert_eq!(refused(&cluster, &job, Some(&job)), ALLOWED);
    assert_eq!(refused(&cluster[..1], &job, Some(&job)), [PRIORITY_CLASS]);
}

#[test]
fn the_last_patch_names_the_volcano_queue() {
    let key = "scheduling.volcano.sh/queue-name";
    let refused_after = |queues: [&str; 2]| {
        let patches = queues.map(|queue| {
            let annotations = "/trainingRuntimeSpec/template/metadata/annotations";
            json!({"manager": "a.io/b"}).with(annotations, json!({key: queue}))
        });
        let job = train_job("torch").with("/spec/runtimePatches", patches);
        refused(&[volcano(&[])], &job, None)
    };
    assert_eq!(refused_after(["", "batch"]), ALLOWED);
    assert_eq!(
        refused_after(["batch", ""]),
        [format!("spec.annotations[{key}]")]
    );
}

#[test]
fn names_from_other_objects_are_told_only_to_readers() {
    let targets = json!([{"jobName": "secret-job", "containerNames": ["secret-container"]}]);
    let runtime =
        volcano(&["secret-class"]).with("/spec/mlPolicy/torch/envInjection/targets", targets);
    let cluster = [
        runtime,
        job_set("train", &[("secret-a", 1), ("secret-b", 1)]),
    ];
    let old = train_job("torch").with("/spec/suspend", true);
    let job = old
        .clone()
        .with("/spec/runtimePatches", json!([{"manager": "a.io/b"}]));

    let verdict = verdict(&cluster, &job, Some(&old));
    let told = |audience| verdict.denial(audience).unwrap();
    assert_eq!(told(Audience::Reader).matches("secret").count(), 5);
    assert_eq!(told(Audience::Anyone).matches("secret").count(), 0);
    assert_eq!(verdict.errors(Audience::Anyone).count(), 3);
}
