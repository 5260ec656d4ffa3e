//! What the chart renders, and that the kustomize folders agree with it. No cluster is needed.

use std::{collections::BTreeMap, env, process::Command};

use serde_json::{Value, json};

use super::rig::{NAMESPACE, from_scratch, kustomization, shipped};
use crate::support::{Output, Scratch, command, program, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Objects by `Kind/name`.
type Objects = BTreeMap<String, Value>;

fn parse(yaml: &str) -> Objects {
    let objects: Vec<Value> = serde_saphyr::from_str_multiple(yaml).unwrap();
    let keyed = |object: Value| {
        let [kind, name] = [&object["kind"], &object["metadata"]["name"]].map(Value::as_str);
        (format!("{}/{}", kind.unwrap(), name.unwrap()), object)
    };
    objects.into_iter().map(keyed).collect()
}

fn template(namespace: &str, values: &str) -> Output {
    let chart = shipped("chart");
    let args = ["template", "queuelens", &chart, "-n", namespace];
    run(command(program("helm")).args(args).args(["--set", values]))
}

fn kustomize(folders: &[&str]) -> Objects {
    let paths: Vec<_> = folders.iter().copied().map(from_scratch).collect();
    let folder = kustomization(json!({"resources": paths[..1], "components": paths[1..]}));
    parse(&run(command(program("kubectl")).args(["kustomize", &folder.join("")])).ok())
}

const EVERYTHING: &str = "takeover.enabled=true,trainJobWebhooks.enabled=true,\
    monitoring.enabled=true,dashboard.enabled=true,\
    dashboard.ingress.enabled=true,dashboard.ingress.host=queues.example.com";

#[test]
fn generated_files_are_current_with_helm() {
    let scratch = Scratch::new();
    let (original, copy) = (shipped(""), scratch.join("apiservice"));
    run(Command::new("cp").args(["-R", &original, &copy])).ok();
    let helms_folder = program("helm").parent().unwrap().to_owned();
    let path = format!("{}:{}", helms_folder.display(), env::var("PATH").unwrap());
    run(command(shipped("generate")).arg(&copy).env("PATH", path)).ok();

    let diff = run(Command::new("diff").args(["-ru", &original, &copy]));
    assert!(
        diff.status.success(),
        "run apiservice/generate\n{}",
        diff.stdout
    );
    run(command(program("helm")).args(["lint", "--strict", &shipped("chart")])).ok();
}

#[test]
fn each_overlay_is_the_chart_with_a_switch_with_helm() {
    let cases: [(&[&str], &str); 6] = [
        (&[""], "replicas=2"),
        (&["takeover"], "takeover.enabled=true"),
        (&["cert-manager"], "certManager.enabled=true"),
        (&["trainjob-preview"], "trainJobPreview.enabled=true"),
        (
            &["trainjob-webhooks"],
            "trainJobWebhooks.enabled=true,trainJobPreview.enabled=true",
        ),
        (
            &[
                "takeover",
                "trainjob-webhooks/component",
                "components/monitoring",
                "components/cert-manager",
            ],
            "takeover.enabled=true,trainJobWebhooks.enabled=true,certManager.enabled=true,\
             monitoring.enabled=true,monitoring.alerts=false",
        ),
    ];
    for (folders, values) in cases {
        let mut overlay = kustomize(folders);
        overlay.remove("Namespace/queuelens-system").unwrap();
        let chart = parse(&template(NAMESPACE, values).ok());
        assert_eq!(Vec::from_iter(overlay.keys()), Vec::from_iter(chart.keys()));
        for (key, object) in overlay {
            assert_eq!(object, chart[&key], "{key} with {values}");
        }
    }
}

#[test]
fn images_have_the_crates_version() {
    for (folder, name) in [("", "queuelens"), ("scheduler", "queuelens-scheduler")] {
        let deployment = &kustomize(&[folder])[&format!("Deployment/{name}")];
        let container = &deployment["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["image"], format!("queuelens:{VERSION}"));
    }
}

#[test]
fn argo_cd_registers_after_the_pods_with_helm() {
    let objects = parse(&template(NAMESPACE, EVERYTHING).ok());
    let wave = |object: &Value| {
        let wave = object["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"].as_str();
        wave.map_or(0, |wave| wave.parse().unwrap())
    };
    for (key, object) in &objects {
        let expected = match object["kind"].as_str().unwrap() {
            "APIService" if key.ends_with("queuelens.dev") => 1,
            "APIService" | "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => 2,
            "Secret" if key.ends_with("metrics-reader") => 1,
            _ => 0,
        };
        assert_eq!(wave(object), expected, "{key}");
        // Argo CD would delete and create a hook at every sync, and never applies a Lease.
        assert!(!object.to_string().contains("helm.sh/hook"), "{key}");
    }
    let scheduler = kustomize(&["scheduler"]);
    for (key, object) in scheduler {
        assert_ne!(object["kind"], "Lease");
        assert_ne!(object["metadata"]["namespace"], "kube-system", "{key}");
    }
}

#[test]
fn values_move_everything_that_they_should_with_helm() {
    let values = format!(
        "{EVERYTHING},certManager.enabled=true,kueueNamespace=batch,kubeSystemRoleBinding=false,\
         port=9443,hostNetwork=true,monitoring.topPositions=5,extraArgs={{--no-nodes}},\
         image.repository=registry.example.com/lens,nodeSelector.pool=system"
    );
    let objects = parse(&template("lens", &values).ok());
    for (key, object) in &objects {
        let text = object.to_string();
        for default in [NAMESPACE, "kueue-system", "kube-system", "10250"] {
            assert!(!text.contains(default), "{key} has {default}");
        }
    }
    let pod = &objects["Deployment/queuelens"]["spec"]["template"]["spec"];
    assert_eq!(pod["hostNetwork"], true);
    assert_eq!(pod["nodeSelector"], json!({"pool": "system"}));
    let container = &pod["containers"][0];
    let image = format!("registry.example.com/lens:{VERSION}");
    assert_eq!(container["image"], image);
    assert!(container["args"].as_array().unwrap().ends_with(&[
        json!("--listen=[::]:9443"),
        json!("--history-config-map=lens/queuelens-history"),
        json!("--kueue-namespace=batch"),
        json!("--metrics-top-positions=5"),
        json!("--no-nodes"),
    ]));
}

#[test]
fn bad_values_are_refused_by_name_with_helm() {
    for (values, cause) in [
        ("takeOver.enabled=true", "takeOver"),
        ("takeover=true", "takeover"),
        ("port=443", "port"),
        ("replicas=0", "replicas"),
        ("kueueNamespace=Kueue", "kueueNamespace"),
        ("monitoring.interval=30", "interval"),
        ("monitoring.topPositions=1001", "topPositions"),
        ("hostNetwork=true", "port 10250 is the kubelet's"),
        (
            "dashboard.enabled=true,dashboard.ingress.enabled=true",
            "needs dashboard.ingress.host",
        ),
    ] {
        let error = template(NAMESPACE, values).failure();
        assert!(error.contains(cause), "{values}: {error}");
    }
}
