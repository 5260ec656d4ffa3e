//! The paths and definitions of one document.

use serde_json::{Map, Value, json};

use super::schema;
use crate::apiserver::{
    catalog::{Group, KindSchema, Parameter, Resource, Scope, Verb, Version},
    discovery::group_version_kind,
};

const GVK: &str = "x-kubernetes-group-version-kind";

#[rustfmt::skip]
const LIST_PARAMETERS: &[Parameter] = &[
    Parameter::new("allowWatchBookmarks", "boolean", "Ask a watch for BOOKMARK events."),
    Parameter::new("continue", "string", "The token that the previous page ended with."),
    Parameter::new("fieldSelector", "string", "Keep only objects whose fields match."),
    Parameter::new("labelSelector", "string", "Keep only objects whose labels match."),
    Parameter::new("limit", "integer", "The most objects to return in one page."),
    Parameter::new("resourceVersion", "string", "The version to list at or to watch from."),
    Parameter::new("resourceVersionMatch", "string", "How resourceVersion is applied."),
    Parameter::new("sendInitialEvents", "boolean", "Begin a watch with the current objects."),
    Parameter::new("timeoutSeconds", "integer", "End a watch after this long."),
    Parameter::new("watch", "boolean", "Stream changes instead of listing."),
];

#[derive(Clone, Copy)]
pub enum Dialect {
    V2,
    V3,
}

pub struct Builder {
    dialect: Dialect,
    paths: Map<String, Value>,
    definitions: Map<String, Value>,
}

struct Operation<'a> {
    path: String,
    verb: Verb,
    kind: &'a KindSchema,
    parameters: &'a [Parameter],
}

impl Builder {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            paths: Map::new(),
            definitions: Map::new(),
        }
    }

    pub fn add(&mut self, group: &Group, version: &Version) {
        for operation in version.resources.iter().flat_map(operations) {
            let path = format!("/apis/{}/{}/{}", group.name, version.name, operation.path);
            let gvk = group_version_kind(group, version, operation.kind);
            let response = self.response(group, version, &operation);
            let mut described = json!({
                "operationId": operation_id(operation.verb, &path),
                "parameters": self.parameters(&operation),
                "responses": {"401": {"description": "Unauthorized"}},
                "x-kubernetes-action": operation.verb,
                GVK: gvk,
            });
            if let Dialect::V2 = self.dialect {
                described["produces"] = json!(["application/json", "application/yaml"]);
            }
            let (mut method, mut code) = ("get", "200");
            if operation.verb == Verb::Create {
                (method, code) = ("post", "201");
                self.take_body(&mut described, &response);
            }
            described["responses"][code] = response;
            self.paths.entry(path).or_insert(json!({}))[method] = described;
        }
    }

    /// Makes an operation a POST of the same kind as its response.
    fn take_body(&self, operation: &mut Value, response: &Value) {
        operation["x-kubernetes-action"] = "post".into();
        match self.dialect {
            Dialect::V2 => {
                let schema = &response["schema"];
                let body =
                    json!({"name": "body", "in": "body", "required": true, "schema": schema});
                operation["consumes"] = json!(["application/json"]);
                if let Value::Array(parameters) = &mut operation["parameters"] {
                    parameters.push(body);
                }
            }
            Dialect::V3 => {
                let content = json!({"application/json": response["content"]["application/json"]});
                operation["requestBody"] = json!({"required": true, "content": content});
            }
        }
    }

    pub fn finish(self) -> Value {
        let info = json!({
            "title": env!("CARGO_PKG_NAME"),
            "version": concat!("v", env!("CARGO_PKG_VERSION")),
        });
        match self.dialect {
            Dialect::V2 => json!({
                "swagger": "2.0",
                "info": info,
                "paths": self.paths,
                "definitions": self.definitions,
            }),
            Dialect::V3 => json!({
                "openapi": "3.0.0",
                "info": info,
                "paths": self.paths,
                "components": {"schemas": self.definitions},
            }),
        }
    }

    fn response(&mut self, group: &Group, version: &Version, operation: &Operation) -> Value {
        let kind = operation.kind;
        let mut body = self.define(group, version, kind.name, schema::of(kind));
        if operation.verb == Verb::List {
            let list = schema::list(kind, body);
            body = self.define(group, version, &format!("{}List", kind.name), list);
        }
        match self.dialect {
            Dialect::V2 => json!({"description": "OK", "schema": body}),
            Dialect::V3 => json!({
                "description": "OK",
                "content": {
                    "application/json": {"schema": body},
                    "application/yaml": {"schema": body},
                },
            }),
        }
    }

    /// Adds a definition and returns a reference to it.
    fn define(&mut self, group: &Group, version: &Version, kind: &str, mut schema: Value) -> Value {
        schema[GVK] = json!([{"group": group.name, "version": version.name, "kind": kind}]);
        let name = format!("{}.{}.{kind}", group.package, version.name);
        let reference = match self.dialect {
            Dialect::V2 => format!("#/definitions/{name}"),
            Dialect::V3 => format!("#/components/schemas/{name}"),
        };
        self.definitions.insert(name, schema);
        json!({"$ref": reference})
    }

    fn parameters(&self, operation: &Operation) -> Vec<Value> {
        let in_path = [
            Parameter::new("namespace", "string", "The object's namespace."),
            Parameter::new("name", "string", "The object's name."),
        ];
        let in_path = in_path
            .iter()
            .filter(|parameter| operation.path.contains(&format!("{{{}}}", parameter.name)))
            .map(|parameter| self.parameter(parameter, "path"));
        let in_query = operation.parameters.iter();
        in_path
            .chain(in_query.map(|parameter| self.parameter(parameter, "query")))
            .collect()
    }

    fn parameter(&self, parameter: &Parameter, place: &str) -> Value {
        let mut value = json!({
            "name": parameter.name,
            "in": place,
            "description": parameter.description,
            "required": place == "path",
        });
        match self.dialect {
            Dialect::V2 => value["type"] = parameter.type_name.into(),
            Dialect::V3 => value["schema"] = json!({"type": parameter.type_name}),
        }
        value
    }
}

fn operations(resource: &Resource) -> Vec<Operation<'_>> {
    let collection = match resource.scope {
        Scope::Cluster => resource.plural.to_owned(),
        Scope::Namespaced => format!("namespaces/{{namespace}}/{}", resource.plural),
    };
    let operation = |path, verb, kind, parameters| Operation {
        path,
        verb,
        kind,
        parameters,
    };
    let kind = &resource.kind;
    let mut operations = Vec::new();
    if resource.verbs.contains(&Verb::Get) {
        operations.push(operation(
            format!("{collection}/{{name}}"),
            Verb::Get,
            kind,
            &[][..],
        ));
    }
    if resource.verbs.contains(&Verb::List) {
        operations.push(operation(
            collection.clone(),
            Verb::List,
            kind,
            LIST_PARAMETERS,
        ));
        if resource.scope == Scope::Namespaced {
            let everywhere = resource.plural.to_owned();
            operations.push(operation(everywhere, Verb::List, kind, LIST_PARAMETERS));
        }
    }
    if resource.verbs.contains(&Verb::Create) {
        operations.push(operation(collection.clone(), Verb::Create, kind, &[]));
    }
    for subresource in &resource.subresources {
        let path = format!("{collection}/{{name}}/{}", subresource.name);
        operations.push(operation(
            path,
            Verb::Get,
            &subresource.kind,
            subresource.parameters,
        ));
    }
    operations
}

/// A name that is unique across the merged document, because the path is.
fn operation_id(verb: Verb, path: &str) -> String {
    let mut id = String::from(match verb {
        Verb::Get => "read",
        Verb::List => "list",
        Verb::Create => "create",
    });
    let words = path.split(['/', '.', '-']).skip(2);
    for word in words.filter(|word| !word.starts_with('{')) {
        let mut letters = word.chars();
        id.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        id.extend(letters);
    }
    id
}
