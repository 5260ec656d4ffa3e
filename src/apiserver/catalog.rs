//! The API layer's description of what it serves, from which discovery and OpenAPI are made.

use schemars::{JsonSchema, Schema, SchemaGenerator};

/// Every API group that the server has.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub groups: Vec<Group>,
}

/// An API group.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: &'static str,
    /// OpenAPI definitions are named `PACKAGE.VERSION.KIND`. Use a domain of your own, reversed:
    /// kube-apiserver merges all servers' definitions into one document.
    pub package: &'static str,
    /// The preferred version first.
    pub versions: Vec<Version>,
}

/// One version of a group.
#[derive(Clone, Debug)]
pub struct Version {
    pub name: &'static str,
    pub resources: Vec<Resource>,
}

/// A top-level resource.
#[derive(Clone, Debug)]
pub struct Resource {
    pub plural: &'static str,
    pub singular: &'static str,
    pub short_names: &'static [&'static str],
    pub kind: KindSchema,
    pub scope: Scope,
    /// What is advertised. It may be empty, for a resource that only has subresources.
    pub verbs: &'static [Verb],
    pub subresources: Vec<Subresource>,
}

/// A subresource, which can only be read with `get`.
#[derive(Clone, Debug)]
pub struct Subresource {
    pub name: &'static str,
    pub kind: KindSchema,
    pub parameters: &'static [Parameter],
}

/// A kind and its schema. The schema of its list is derived.
#[derive(Clone, Copy, Debug)]
pub struct KindSchema {
    pub name: &'static str,
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
}

/// Whether objects live in a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
}

/// An advertised way to use a resource. `List` documents the standard list and watch parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Create,
}

/// A query parameter.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    /// The OpenAPI type: `integer`, `string` or `boolean`.
    pub type_name: &'static str,
    pub description: &'static str,
}

impl Catalog {
    pub(super) fn versions(&self) -> impl Iterator<Item = (&Group, &Version)> {
        self.groups
            .iter()
            .flat_map(|group| group.versions.iter().map(move |version| (group, version)))
    }
}

impl KindSchema {
    /// The kind whose objects are what `T` serializes to. Doc comments become descriptions.
    pub fn of<T: JsonSchema>(name: &'static str) -> Self {
        Self {
            name,
            schema: T::json_schema,
        }
    }

    /// A kind that only has subresources, and so never appears in a body.
    pub fn named(name: &'static str) -> Self {
        Self::of::<serde_json::Value>(name)
    }
}

impl Parameter {
    /// A parameter of the given OpenAPI type.
    pub const fn new(
        name: &'static str,
        type_name: &'static str,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            type_name,
            description,
        }
    }
}
