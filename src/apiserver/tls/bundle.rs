//! Keeps `caBundle` current on the APIServices and webhook configurations that point at us.

use std::{pin::pin, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::StreamExt;
use k8s_openapi::{
    api::admissionregistration::v1::{
        MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
    },
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinSet, time::sleep};

use super::issue::ServiceName;
use crate::apiserver::ServerOptions;

const RETRY: Duration = Duration::from_secs(2);
const PATCH_DEADLINE: Duration = Duration::from_secs(10);

/// The annotations that ask another controller to write an object's bundle.
const INJECTORS: [&str; 5] = [
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
    "service.alpha.openshift.io/inject-cabundle",
];

/// An object that may exist, and may point at us.
struct Registration {
    api: Api<DynamicObject>,
    kind: String,
    name: String,
    service: ServiceName,
}

pub fn keep_current(
    options: &ServerOptions,
    client: &Client,
    service: &ServiceName,
    bundle: &watch::Receiver<String>,
    upkeep: &mut JoinSet<()>,
) {
    let webhooks = &options.tls_webhook_configurations;
    let kinds = [
        (
            ApiResource::erase::<APIService>(&()),
            &options.tls_api_services,
        ),
        (
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            webhooks,
        ),
        (
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
            webhooks,
        ),
    ];
    for (resource, names) in kinds {
        for name in names {
            let registration = Registration {
                api: Api::all_with(client.clone(), &resource),
                kind: resource.kind.clone(),
                name: name.clone(),
                service: service.clone(),
            };
            upkeep.spawn(registration.follow(bundle.clone()));
        }
    }
}

impl Registration {
    async fn follow(self, mut bundle: watch::Receiver<String>) {
        let Self { kind, name, .. } = &self;
        let mut versions = pin!(watcher::watch_object(self.api.clone(), name).default_backoff());
        let mut object = None;
        let mut failed = false;
        let mut reported = false;
        loop {
            tokio::select! {
                Some(version) = versions.next() => match version {
                    Ok(version) => (object, reported) = (version, false),
                    Err(error) if !std::mem::replace(&mut reported, true) => {
                        tracing::warn!(kind, name, %error, "cannot watch, to keep caBundle current");
                    }
                    Err(_) => {}
                },
                Ok(()) = bundle.changed() => {}
                () = sleep(RETRY), if failed => {}
                else => return,
            }
            let Some(object) = &object else { continue };
            let pem = bundle.borrow_and_update().clone();
            failed = self.update(object, &pem).await.is_err_and(|error| {
                tracing::warn!(kind, name, %error, "cannot set caBundle; it needs the verb patch");
                true
            });
        }
    }

    async fn update(&self, object: &DynamicObject, bundle: &str) -> anyhow::Result<()> {
        let mut operations = self.operations(&object.data, bundle);
        if operations.is_empty() {
            return Ok(());
        }
        let Self { kind, name, .. } = self;
        if let Some(annotation) = injector(object) {
            tracing::warn!(
                kind,
                name,
                "not setting caBundle while it is annotated {annotation}"
            );
            return Ok(());
        }
        // If the object has changed since, it may no longer point at us.
        let version = object.resource_version();
        operations.push(add("/metadata/resourceVersion".into(), json!(version)));
        let patch = Patch::Json::<()>(serde_json::from_value(operations.into())?);
        let parameters = PatchParams {
            field_manager: Some(env!("CARGO_PKG_NAME").into()),
            ..PatchParams::default()
        };
        let request = self.api.patch(name, &parameters, &patch);
        match tokio::time::timeout(PATCH_DEADLINE, request).await? {
            Ok(_) => tracing::info!(kind, name, "set caBundle"),
            // The watch is about to deliver the newer version.
            Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// The JSON patch that makes every reference to our Service verify it.
    fn operations(&self, object: &Value, bundle: &str) -> Vec<Value> {
        let webhooks = object["webhooks"].as_array().map_or(0, Vec::len);
        let places = (0..webhooks).map(|index| format!("/webhooks/{index}/clientConfig"));
        let mut operations = Vec::new();
        for place in places.chain(["/spec".into()]) {
            let Some(client) = object.pointer(&place) else {
                continue;
            };
            let service = &client["service"];
            let is_ours = service["name"] == self.service.name
                && service["namespace"] == self.service.namespace;
            if !is_ours || includes(&client["caBundle"], bundle) {
                continue;
            }
            let encoded = BASE64_STANDARD.encode(bundle);
            operations.push(add(format!("{place}/caBundle"), encoded.into()));
            // Kubernetes refuses an APIService that has both.
            if client["insecureSkipTLSVerify"] == true {
                operations.push(add(format!("{place}/insecureSkipTLSVerify"), false.into()));
            }
        }
        operations
    }
}

/// The annotation, if any, by which `object` leaves its bundle to another controller.
fn injector(object: &DynamicObject) -> Option<&'static str> {
    INJECTORS.into_iter().find(|key| {
        let value = object.annotations().get(*key);
        value.is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    })
}

/// Whether `written` has the newest CA of `bundle`, which is its last.
///
/// That CA stays in the next two bundles as well, so a replica that has not seen a rotation yet
/// does not undo the work of one that has.
fn includes(written: &Value, bundle: &str) -> bool {
    let newest = bundle.rsplit("-----BEGIN").next().unwrap_or(bundle);
    let written = BASE64_STANDARD.decode(written.as_str().unwrap_or_default());
    written.is_ok_and(|written| memchr::memmem::find(&written, newest.as_bytes()).is_some())
}

fn add(path: String, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}
