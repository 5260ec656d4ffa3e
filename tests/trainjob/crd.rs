//! The CRD's defaults and rules, which `queuelens check` applies in the API server's place.

use queuelens::trainjob::{Audience, crd, validate};
use serde_json::{Value, json};

use crate::{
    fixtures::*,
    support::{Build, objects::object},
};

fn manifest() -> Value {
    object(TRAINER, "TrainJob", "train").with("/spec/runtimeRef/name", "torch")
}

#[test]
fn a_bare_reference_means_a_cluster_runtime() {
    let job = crd::accept(manifest()).0.unwrap();
    assert!(validate(&job, None, &registry(&[torch_runtime()])).is_allowed());
}

#[test]
fn each_broken_rule_names_its_field() {
    let twice = json!([{"manager": "a.io/b"}, {"manager": "a.io/b"}]);
    let many: Vec<_> = (0..17)
        .map(|n| json!({"manager": format!("a.io/{n}")}))
        .collect();
    let grace = [patch("node", json!({"terminationGracePeriodSeconds": -1}))];
    for (pointer, value) in [
        ("/apiVersion", json!("trainer.kubeflow.org/v2")),
        ("/kind", json!("Trainjob")),
        ("/metadata", json!(null)),
        ("/metadata/name", json!("Train")),
        ("/metadata/name", json!("1st")),
        ("/metadata/name", json!("a.b")),
        ("/metadata/name", json!("a".repeat(64))),
        ("/metadata/labels", json!({"tier": 1})),
        ("/spec", json!("torch")),
        ("/spec/runtimeRef/name", json!("")),
        ("/spec/managedBy", json!("example.com/other")),
        ("/spec/activeDeadlineSeconds", json!(0)),
        ("/spec/initializer/model/storageUri", json!("s3://")),
        ("/spec/initializer/dataset/storageUri", json!("bucket/data")),
        ("/spec/trainer/numNodes", json!("2")),
        ("/spec/trainer/numNodes", json!(2.5)),
        ("/spec/trainer/numNodes", json!(1_i64 << 40)),
        ("/spec/trainer/image", json!("a".repeat(501))),
        ("/spec/trainer/env", json!([{"name": "EPOCHS", "value": 3}])),
        (
            "/spec/trainer/resourcesPerNode",
            json!({"limits": {"memory": "8GB"}}),
        ),
        ("/spec/runtimePatches", twice),
        ("/spec/runtimePatches", json!(many)),
        ("/spec/runtimePatches", json!(grace)),
    ] {
        let (job, verdict) = crd::accept(manifest().with(pointer, &value));
        let first = verdict.errors(Audience::Reader).next().unwrap_or_default();
        assert!(
            first.starts_with(&pointer[1..].replace('/', ".")),
            "{value}: {first}"
        );
        assert!(job.is_none());
    }
}

#[test]
fn a_generated_name_and_a_whole_float_pass_and_an_unknown_field_warns() {
    let manifest = manifest()
        .with("/metadata", json!({"generateName": "train-"}))
        .with("/spec/trainer/numProcPerNode", 2.0)
        .with("/spec/trainer/numnodes", 2);
    let (job, verdict) = crd::accept(manifest);
    assert!(job.is_some());
    assert_eq!(
        verdict.warnings,
        ["spec.trainer.numnodes: is not a field of Trainer v2.3.0"]
    );
}
