//! Legacy and aggregated discovery, and `/version`.

use axum::{
    Router,
    routing::{MethodRouter, get},
};
use serde_json::{Value, json};

use super::{
    Accept, Caller, Catalog, Offer, Status,
    catalog::{Group, KindSchema, Resource, Scope, Version},
    document::StaticDocument,
};

impl Catalog {
    /// The routes of discovery, OpenAPI and `/version`.
    pub fn routes(&self) -> Router {
        // There is no core group, but kubectl asks for it when it talks to us directly.
        let core = json!({"kind": "APIVersions", "versions": [], "serverAddressByClientCIDRs": []});
        let groups: Vec<_> = self.groups.iter().map(legacy_group).collect();
        let groups = json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups});
        let mut routes = vec![
            (
                "/version".to_owned(),
                StaticDocument::new(&version()).route(),
            ),
            ("/api".to_owned(), root(&core, &[])),
            ("/apis".to_owned(), root(&groups, &self.groups)),
        ];
        for group in &self.groups {
            let mut document = legacy_group(group);
            document["kind"] = "APIGroup".into();
            document["apiVersion"] = "v1".into();
            let path = format!("/apis/{}", group.name);
            routes.push((path, StaticDocument::new(&document).route()));
        }
        for (group, version) in self.versions() {
            let path = format!("/apis/{}/{}", group.name, version.name);
            routes.push((
                path,
                StaticDocument::new(&legacy_resources(group, version)).route(),
            ));
        }
        let mut router = self.openapi_routes();
        for (path, route) in routes {
            router = router
                .route(&format!("{path}/"), route.clone())
                .route(&path, route);
        }
        router
    }
}

/// `/api` or `/apis`, in the legacy or the aggregated form.
fn root(legacy: &Value, groups: &[Group]) -> MethodRouter {
    let legacy = StaticDocument::new(legacy);
    let [v2, v2beta1] = ["v2", "v2beta1"].map(|version| {
        StaticDocument::new(&json!({
            "kind": "APIGroupDiscoveryList",
            "apiVersion": format!("apidiscovery.k8s.io/{version}"),
            "metadata": {},
            "items": groups.iter().map(aggregated_group).collect::<Vec<_>>(),
        }))
    });
    get(async move |accept: Accept, caller: Caller| {
        let reply = accept.negotiate(Offer::Discovery)?;
        let document = match reply.format().discovery {
            None => &legacy,
            Some("v2") => &v2,
            Some(_) => &v2beta1,
        };
        Ok::<_, Status>(([("vary", "Accept")], document.send(reply, &caller).await))
    })
}

fn version() -> Value {
    json!({
        "major": env!("CARGO_PKG_VERSION_MAJOR"),
        "minor": env!("CARGO_PKG_VERSION_MINOR"),
        "gitVersion": concat!("v", env!("CARGO_PKG_VERSION")),
        "compiler": "rustc",
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
    })
}

fn legacy_group(group: &Group) -> Value {
    let describe = |version: &Version| {
        let group_version = format!("{}/{}", group.name, version.name);
        json!({"groupVersion": group_version, "version": version.name})
    };
    let versions: Vec<_> = group.versions.iter().map(describe).collect();
    json!({"name": group.name, "versions": versions, "preferredVersion": versions.first()})
}

fn legacy_resources(group: &Group, version: &Version) -> Value {
    let mut resources = Vec::new();
    for resource in &version.resources {
        let namespaced = resource.scope == Scope::Namespaced;
        let entry = json!({
            "name": resource.plural,
            "singularName": resource.singular,
            "namespaced": namespaced,
            "kind": resource.kind.name,
            "verbs": resource.verbs,
        });
        resources.push(with_short_names(entry, resource));
        resources.extend(resource.subresources.iter().map(|subresource| {
            json!({
                "name": format!("{}/{}", resource.plural, subresource.name),
                "singularName": "",
                "namespaced": namespaced,
                "kind": subresource.kind.name,
                "verbs": ["get"],
            })
        }));
    }
    json!({
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": format!("{}/{}", group.name, version.name),
        "resources": resources,
    })
}

fn aggregated_group(group: &Group) -> Value {
    let describe = |version: &Version| {
        let resources = version.resources.iter();
        let resources: Vec<_> = resources
            .map(|resource| aggregated_resource(group, version, resource))
            .collect();
        json!({"version": version.name, "resources": resources, "freshness": "Current"})
    };
    let versions: Vec<_> = group.versions.iter().map(describe).collect();
    json!({"metadata": {"name": group.name}, "versions": versions})
}

fn aggregated_resource(group: &Group, version: &Version, resource: &Resource) -> Value {
    let subresources = resource.subresources.iter().map(|subresource| {
        json!({
            "subresource": subresource.name,
            "responseKind": group_version_kind(group, version, &subresource.kind),
            "verbs": ["get"],
        })
    });
    let entry = json!({
        "resource": resource.plural,
        "singularResource": resource.singular,
        "responseKind": group_version_kind(group, version, &resource.kind),
        "scope": match resource.scope {
            Scope::Cluster => "Cluster",
            Scope::Namespaced => "Namespaced",
        },
        "verbs": resource.verbs,
        "subresources": subresources.collect::<Vec<_>>(),
    });
    with_short_names(entry, resource)
}

fn with_short_names(mut entry: Value, resource: &Resource) -> Value {
    if !resource.short_names.is_empty() {
        entry["shortNames"] = json!(resource.short_names);
    }
    entry
}

pub(super) fn group_version_kind(group: &Group, version: &Version, kind: &KindSchema) -> Value {
    json!({"group": group.name, "version": version.name, "kind": kind.name})
}
