//! TrainJob admission through a real kube-apiserver, with kubectl.
//!
//! Trainer's CRDs are minimal ones of our own, unless `TRAINER_CRDS` names a folder of real ones.

#[path = "../trainjob/fixtures.rs"]
pub mod trainjobs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use self::trainjobs::*;
use crate::{
    install::{
        proxy::ServiceProxy,
        rig::{self, Rig},
    },
    support::{
        Build, Cluster, Http, Output, Scratch, Server, User, eventually,
        objects::{KUEUE_GROUP, LENS_GROUP, namespace, object, plural, rule},
    },
};

const TRAINER_GROUP: &str = "trainer.kubeflow.org";
const MUTATING: &str = "MutatingWebhookConfiguration";
const VALIDATING: &str = "ValidatingWebhookConfiguration";
const PENDING: &str = "/apis/queuelens.dev/v1alpha1/namespaces/ml/pendingworkloads";

pub fn crd(api_version: &str, kind: &str, scope: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap();
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = json!({
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural(kind)},
        "versions": [{
            "name": version,
            "served": true,
            "storage": true,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": schema},
        }],
    });
    let name = format!("{}.{group}", plural(kind));
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name).with("/spec", spec)
}

pub fn install_crds(cluster: &Cluster) {
    cluster.create(&crd("jobset.x-k8s.io/v1alpha2", "JobSet", "Namespaced"));
    match std::env::var("TRAINER_CRDS") {
        Ok(folder) => drop(
            cluster
                .kubectl(&["apply", "--server-side", "-f", &folder])
                .ok(),
        ),
        Err(_) => cluster.create_all([
            crd(TRAINER, "TrainJob", "Namespaced"),
            crd(TRAINER, "TrainingRuntime", "Namespaced"),
            crd(TRAINER, "ClusterTrainingRuntime", "Cluster"),
        ]),
    }
    let kinds = "jobsets,trainjobs,trainingruntimes,clustertrainingruntimes";
    eventually("Trainer's CRDs", || {
        cluster.kubectl(&["get", kinds]).result()
    });
}

/// Adds the queues, a runtime, and two who may submit jobs in `ml`. Only alice may see its queues.
fn populate(cluster: &Cluster) {
    install_crds(cluster);
    cluster.create_all(queues().into_iter().chain([torch_runtime()]));
    let submit = [rule(
        TRAINER_GROUP,
        &["trainjobs"],
        &["create", "get", "patch"],
    )];
    let read = [rule(LENS_GROUP, &["pendingworkloads"], &["list"])];
    let [alice, bob] = ["alice", "bob"].map(|name| cluster.tenant(name));
    cluster.grant(alice, Some("ml"), &submit);
    cluster.grant(alice, Some("ml"), &read);
    cluster.grant(bob, Some("ml"), &submit);
    cluster.grant(bob, Some("rivals"), &read);
}

fn start_rig() -> Rig {
    let cluster = Cluster::builder().seed([namespace("kueue-system")]).start();
    populate(&cluster);
    Rig {
        cluster,
        service: ServiceProxy::start(),
    }
}

/// Applies the replacing overlay, with the defaulter on our port too, and starts its pod.
fn install_replacement(rig: &Rig) -> Server {
    let moved = rig::overlay("trainjob-webhooks", rig.service.port);
    let name = moved.path().file_name().unwrap().to_str().unwrap();
    let port = "/webhooks/0/clientConfig/service/port";
    let operations = json!([{"op": "add", "path": port, "value": rig.service.port}]);
    let folder = rig::kustomization(json!({
        "resources": [format!("../{name}")],
        "patches": [{"target": {"kind": MUTATING}, "patch": operations.to_string()}],
    }));
    rig.cluster.kubectl(&["apply", "-k", &folder.join("")]).ok();
    let replica = rig.replica(&[]);
    rig.until_served(PENDING);
    replica
}

fn configuration(kind: &str, name: &str, hooks: &[&str], client: &Value, resource: &str) -> Value {
    let hook = |name| {
        json!({
            "name": name,
            "clientConfig": client,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": [{
                "apiGroups": [TRAINER_GROUP],
                "apiVersions": ["v1alpha1"],
                "resources": [resource],
                "operations": ["CREATE", "UPDATE"],
            }],
        })
    };
    let hooks: Vec<_> = hooks.iter().map(hook).collect();
    object("admissionregistration.k8s.io/v1", kind, name).with("/webhooks", hooks)
}

fn dry_run(user: &User, job: &Value) -> Output {
    user.kubectl_with(&["create", "--dry-run=server", "-o=json", "-f", "-"], job)
}

/// Waits until kubectl prints `text` on standard error for a job.
#[track_caller]
fn until_told(user: &User, job: &Value, text: &str) -> Output {
    eventually(text, || {
        let output = dry_run(user, job);
        if output.stderr.contains(text) {
            Ok(output)
        } else {
            Err(output.stderr)
        }
    })
}

fn reserved_env() -> Value {
    queued_job("main", 1, 1).with("/spec/trainer/env", [json!({"name": "PET_NNODES"})])
}

fn in_zone(zone: &str) -> Value {
    json!([patch("node", json!({"nodeSelector": {"zone": zone}}))])
}

/// Creates a job with a patch, then changes the patch in the ways that are and are not allowed.
/// Returns the denial that names an active job.
fn create_and_update(cluster: &Cluster, user: &User) -> String {
    const LONG_AGO: &str = "2020-01-02T03:04:05Z";
    let job = queued_job("main", 1, 1).with("/spec/runtimePatches", in_zone("a"));
    let time = |job: Value| job["spec"]["runtimePatches"][0]["time"].clone();
    eventually("the defaulter", || {
        let output = dry_run(user, &job).result().ok()?;
        Some(time(serde_json::from_str(&output).unwrap())).filter(Value::is_string)
    });
    let job = job.with("/spec/runtimePatches/0/time", LONG_AGO);
    user.kubectl_with(&["create", "-f", "-"], &job).ok();

    let update = |zone: &str, suspend: bool| {
        let change = json!({"spec": {"runtimePatches": in_zone(zone), "suspend": suspend}});
        let patch = [
            "patch",
            "trainjob/train",
            "-n=ml",
            "--type=merge",
            "-o=json",
            "-p",
        ];
        user.kubectl(&[&patch[..], &[&change.to_string()]].concat())
    };
    assert_eq!(time(update("a", false).json()), LONG_AGO);
    let denial = update("b", false).failure();
    assert!(
        denial.contains("spec.runtimePatches: Forbidden"),
        "{denial}"
    );
    assert!(time(update("b", true).json()).as_str().unwrap() > LONG_AGO);

    cluster.create(&job_set("train", &[("secret-step", 1)]));
    let mut zones = (0..).map(|n| format!("zone-{n}"));
    let denial = eventually("the JobSet to be seen", || {
        update(&zones.next().unwrap(), true).result().err()
    });
    assert!(denial.stderr.contains("still active"), "{denial:?}");
    denial.stderr
}

#[test]
fn the_replacing_overlay_defaults_denies_and_previews() {
    let rig = start_rig();
    let cluster = &rig.cluster;
    // Trainer's own, whose Service does not exist: no job is admitted until they are retired.
    let gone = json!({"service": {"namespace": "default", "name": "trainer"}});
    let defaulter = ["defaulter.trainjob.trainer.kubeflow.org"];
    let validators = [
        "validator.trainjob.trainer.kubeflow.org",
        "other.trainer.kubeflow.org",
    ];
    let theirs = [
        configuration(
            MUTATING,
            "defaulter.trainer.kubeflow.org",
            &defaulter,
            &gone,
            "trainjobs",
        ),
        configuration(
            VALIDATING,
            "validator.trainer.kubeflow.org",
            &validators,
            &gone,
            "trainjobs",
        )
        .with("/webhooks/1/rules/0/resources", ["trainingruntimes"]),
    ];
    cluster.create_all(theirs.clone());
    let replica = install_replacement(&rig);
    let retire = rig::shipped("trainjob-webhooks/retire-trainers.patch.yaml");
    cluster
        .kubectl(&[
            "patch",
            "mutatingwebhookconfiguration/defaulter.trainer.kubeflow.org",
            "validatingwebhookconfiguration/validator.trainer.kubeflow.org",
            "--patch-file",
            &retire,
        ])
        .ok();
    assert_eq!(
        cluster.get(&theirs[1])["webhooks"][0]["name"],
        validators[1]
    );

    let [alice, bob] = ["alice", "bob"].map(|name| cluster.tenant(name));
    let job = queued_job("main", 2, 8);
    until_told(alice, &job, LAST_PLACE).ok();
    let unseen = dry_run(bob, &job);
    assert_eq!(unseen.stderr, "");
    unseen.ok();
    let denial = dry_run(alice, &reserved_env()).failure();
    assert!(
        denial.contains("spec.trainer.env: Invalid value"),
        "{denial}"
    );
    assert!(create_and_update(cluster, alice).contains("secret-step"));

    // Past kube-apiserver, those who may not read the namespace cannot even probe it.
    for stranger in [replica.http.clone(), replica.as_user(bob)] {
        let [present, absent] = ["torch", "gone"]
            .map(|runtime| ask(&stranger, VALIDATE, &review(&train_job(runtime), None)));
        assert_eq!(present["allowed"], false);
        assert_eq!(present, absent);
    }
}

#[test]
fn the_preview_overlay_only_warns() {
    let rig = start_rig();
    let cluster = &rig.cluster;
    // It changes no pod, so a running server has to notice its new rights.
    let replica = rig.install(1, &[]).remove(0);
    rig.apply("trainjob-preview");
    let [alice, bob] = ["alice", "bob"].map(|name| cluster.tenant(name));

    let job = queued_job("main", 2, 8);
    let printed = until_told(alice, &job, LAST_PLACE);
    assert!(
        printed.stderr.starts_with("Warning: queuelens: "),
        "{printed:?}"
    );
    until_told(alice, &queued_job("main", 5, 8), "ExceedsMaxQuota").ok();
    until_told(alice, &queued_job("typo", 1, 1), "typo does not exist").ok();
    assert_eq!(dry_run(bob, &job).stderr, "");
    dry_run(alice, &reserved_env()).ok();

    let forged = review(&job, None);
    assert_eq!(bob.api.post(PREVIEW, &forged).status, 403);
    assert!([401, 403].contains(&replica.http.post(PREVIEW, &forged).status));

    drop(replica);
    let created = alice.kubectl_with(&["create", "-f", "-"], &job);
    assert_eq!(created.stderr, "");
    created.ok();
}

#[test]
fn without_credentials_there_are_verdicts_only_on_request_and_no_details() {
    let cluster = Cluster::start();
    populate(&cluster);
    let private = Server::on(&cluster, &[]);
    let refusal = ask(&private.http, VALIDATE, &review(&train_job("torch"), None));
    assert!(
        refusal["status"]["message"]
            .to_string()
            .contains("verdicts are given only")
    );

    let server = Server::on(&cluster, &["--private-verdicts=false"]);
    for (kind, path) in [(MUTATING, MUTATE), (VALIDATING, VALIDATE)] {
        let client = json!({
            "url": format!("https://localhost:{}{path}", server.port()),
            "caBundle": BASE64_STANDARD.encode(&cluster.pki.ca.pem),
        });
        cluster.create(&configuration(
            kind,
            "direct",
            &["a.example.com"],
            &client,
            "trainjobs",
        ));
    }
    let [alice, bob] = ["alice", "bob"].map(|name| cluster.tenant(name));
    until_told(alice, &reserved_env(), "spec.trainer.env").failure();
    assert!(!create_and_update(&cluster, alice).contains("secret-step"));

    let job = queued_job("main", 1, 1).with("/metadata/name", "another");
    let preview = |caller: &Http, user: &str, group: &str| {
        let claim = json!({"username": user, "groups": [group]});
        let response = ask(
            caller,
            VALIDATE,
            &review(&job, None).with("/request/userInfo", claim),
        );
        assert_eq!(response["allowed"], true);
        warnings(&response)
    };
    let admin = server.as_user(&cluster.admin);
    eventually("a preview", || {
        preview(&admin, "alice", "tenants").contains(LAST_PLACE)
    });
    assert_eq!(preview(&admin, "bob", "tenants"), "");
    for stranger in [
        server.http.clone(),
        server.http.bearer("wrong"),
        server.as_user(bob),
    ] {
        assert_eq!(preview(&stranger, "alice", "tenants"), "");
        assert_eq!(preview(&stranger, "admin", "system:masters"), "");
    }
    assert_eq!(dry_run(&cluster.admin, &job).stderr, "");
}

#[test]
fn what_the_watch_lacks_is_read_and_what_cannot_be_read_is_said() {
    let cluster = Cluster::start();
    let denial = |server: &Server, review: &Value| {
        let response = ask(&server.http, VALIDATE, review);
        response["status"]["message"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    };
    let create = review(&train_job("torch"), None);

    // Without Trainer, the rest of the server works.
    let server = Server::on(&cluster, &["--private-verdicts=false"]);
    let listed = eventually(PENDING, || {
        server.as_user(&cluster.admin).get(PENDING).result()
    });
    assert_eq!(listed.header("warning"), None);
    assert!(denial(&server, &create).contains("not found"));

    // A server that may get runtimes but not watch them misses its cache every time.
    populate(&cluster);
    let account = cluster.tenant("carol");
    let rights = [
        rule(TRAINER_GROUP, &["clustertrainingruntimes"], &["get"]),
        rule(KUEUE_GROUP, &["*"], &["list", "watch"]),
        rule("", &["configmaps"], &["get", "list", "watch"]),
        rule("authentication.k8s.io", &["tokenreviews"], &["create"]),
        rule(
            "authorization.k8s.io",
            &["subjectaccessreviews"],
            &["create"],
        ),
    ];
    cluster.grant(account, None, &rights);
    let server = Server::starting(&cluster, account, &["--private-verdicts=false"]).ready();
    assert_eq!(denial(&server, &create), "");
    assert!(denial(&server, &review(&train_job("gone"), None)).contains("not found"));

    let old = train_job("torch").with("/spec/suspend", true);
    let update = review(
        &old.clone().with("/spec/runtimePatches", in_zone("a")),
        Some(&old),
    );
    let unsure = denial(&server, &update);
    assert!(
        unsure.starts_with("spec.runtimePatches: Internal error"),
        "{unsure}"
    );
    assert!(unsure.contains("jobsets.jobset.x-k8s.io"), "{unsure}");
}

#[test]
fn check_reads_the_cluster_with_the_users_own_rights() {
    let cluster = Cluster::start();
    populate(&cluster);
    let folder = Scratch::new();
    let file = folder.write("job.json", queued_job("main", 1, 1).to_string());
    assert!(
        cluster
            .admin
            .queuelens(&["check", &file])
            .ok()
            .contains(LAST_PLACE)
    );

    let alice = cluster.tenant("alice");
    let error = alice.queuelens(&["check", &file]).failure();
    assert!(
        error.contains("cannot read clustertrainingruntimes"),
        "{error}"
    );

    cluster.grant(
        alice,
        None,
        &[rule(TRAINER_GROUP, &["clustertrainingruntimes"], &["get"])],
    );
    cluster.grant(
        alice,
        Some("ml"),
        &[rule(KUEUE_GROUP, &["workloads", "localqueues"], &["list"])],
    );
    let printed = alice.queuelens(&["check", &file]).ok();
    assert!(printed.contains("3rd in LocalQueue main"), "{printed}");
}
