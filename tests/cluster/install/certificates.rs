//! The self-issued certificate, and the bundles that vouch for it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rig::{API_SERVICE, NAMESPACE, PENDING, Rig, api_service, decode, secret};
use crate::support::{
    Build, Http, eventually, eventually_eq,
    objects::{self, rule},
};

const ADMISSION: &str = "admissionregistration.k8s.io";

/// A configuration whose first webhook is someone else's and whose second is ours.
fn webhooks(kind: &str) -> Value {
    let hooks = ["theirs", "queuelens"].map(|service| {
        json!({
            "name": format!("{service}.example.com"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": NAMESPACE, "name": service}},
        })
    });
    objects::object(&format!("{ADMISSION}/v1"), kind, "hooks").with("/webhooks", hooks)
}

#[test]
fn rotation_fails_no_request() {
    let rig = Rig::start();
    let replicas = rig.install(2, &["--tls-rotate-every=8s"]);
    let bundle = || decode(&rig.cluster.get(&api_service(API_SERVICE))["spec"]["caBundle"]);
    let first_bundle = bundle();
    let accepts = |bundle: &str, port| Http::tls(port, bundle, None).is_ok("/livez");

    let mut certificates = BTreeSet::new();
    rig.under_load(&[PENDING], || {
        eventually("three rotations", || {
            // New connections too, which kube-apiserver may make to either replica at any time.
            let bundle = bundle();
            assert!(
                replicas
                    .iter()
                    .all(|replica| accepts(&bundle, replica.port()))
            );
            certificates.insert(decode(&rig.cluster.get(&secret())["data"]["tls.crt"]));
            certificates.len() == 4
        });
    });
    assert!(
        !replicas
            .iter()
            .any(|replica| accepts(&first_bundle, replica.port()))
    );
    assert_eq!(bundle().matches("BEGIN CERTIFICATE").count(), 3);
}

#[test]
fn bundles_follow_only_what_points_at_us_and_are_mended() {
    let rig = Rig::start();
    let cluster = &rig.cluster;
    rig.apply("");
    let resources = [
        "mutatingwebhookconfigurations",
        "validatingwebhookconfigurations",
    ];
    let by_name = rule(ADMISSION, &resources, &["list", "watch", "patch"]);
    cluster.grant(
        &rig.account(),
        None,
        &[by_name.with("/resourceNames", ["hooks"])],
    );
    let _replica = rig.replica(&["--tls-webhook-configurations=hooks,not-allowed"]);
    let stored = cluster.get(&secret())["data"].clone();

    for kind in [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ] {
        cluster.create(&webhooks(kind));
        eventually_eq(kind, [Value::Null, stored["ca.crt"].clone()], || {
            let hooks = &cluster.get(&webhooks(kind))["webhooks"];
            [0, 1].map(|n| hooks[n]["clientConfig"]["caBundle"].clone())
        });
    }

    let registration = api_service(API_SERVICE);
    cluster.patch(&registration, &json!({"spec": {"caBundle": null}}));
    eventually_eq("the bundle to return", stored["ca.crt"].clone(), || {
        cluster.get(&registration)["spec"]["caBundle"].clone()
    });
    cluster.delete(&secret());
    cluster.create(&secret());
    eventually_eq("the same certificates to return", stored, || {
        cluster.get(&secret())["data"].clone()
    });
    rig.until_served(PENDING);
}

#[test]
fn a_bundle_is_left_to_any_injector() {
    let rig = Rig::start();
    let replicas = rig.install(1, &[]);
    let registration = api_service(API_SERVICE);
    let bundle = || rig.cluster.get(&registration)["spec"]["caBundle"].clone();
    let ours = bundle();

    for (key, value) in [
        ("cert-manager.io/inject-ca-from", "certs/serving"),
        ("cert-manager.io/inject-ca-from-secret", "certs/serving"),
        ("cert-manager.io/inject-apiserver-ca", "true"),
        ("service.beta.openshift.io/inject-cabundle", "true"),
        ("service.alpha.openshift.io/inject-cabundle", "true"),
    ] {
        let annotated = |value: Option<&str>| json!({"metadata": {"annotations": {key: value}}});
        let emptied = annotated(Some(value)).with("/spec", json!({"caBundle": null}));
        rig.cluster.patch(&registration, &emptied);
        let warning = format!("annotated {key}\"");
        eventually(&warning, || replicas[0].process.stderr().contains(&warning));
        assert_eq!(bundle(), Value::Null, "{key}");

        let off = (value == "true").then_some("false");
        rig.cluster.patch(&registration, &annotated(off));
        eventually_eq("the bundle to return", ours.clone(), bundle);
    }
}
