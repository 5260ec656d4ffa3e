//! Writing objects in the view that the client asked for: whole, as a Table, or as metadata.

use std::marker::PhantomData;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    API_VERSION, ListMetadata, Metadata, Object,
    collection::{Collection, Reader},
};
use crate::{
    api::write_json,
    apiserver::{MetaVersion, Query, Status, View, table::IncludeObject},
};

pub struct Renderer<C> {
    pub reader: Reader,
    view: View,
    include: IncludeObject,
    /// A watch sends a Table's columns only once.
    has_sent_columns: bool,
    collection: PhantomData<C>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Shown<'a, S> {
    Whole(&'a Object<S>),
    #[serde(rename_all = "camelCase")]
    Partial {
        kind: &'static str,
        api_version: &'static str,
        metadata: &'a Metadata,
    },
}

#[derive(Serialize)]
struct Row<'a, S> {
    cells: Vec<Value>,
    object: Option<Shown<'a, S>>,
}

impl<C: Collection> Renderer<C> {
    pub const LIST_END: &[u8] = b"]}";

    pub fn new(view: View, query: &Query, reader: Reader) -> Result<Self, Status> {
        let include = match view {
            View::Table(_) => IncludeObject::parse(query)?,
            _ => IncludeObject::None,
        };
        Ok(Self {
            reader,
            view,
            include,
            has_sent_columns: false,
            collection: PhantomData,
        })
    }

    /// Everything up to a list's first element.
    pub fn list_start(&mut self, out: &mut Vec<u8>, metadata: &ListMetadata, now: Timestamp) {
        let (mut head, elements) = match self.view {
            View::Plain => (self.envelope(&format!("{}List", C::KIND)), "items"),
            View::Metadata(_) => (self.envelope("PartialObjectMetadataList"), "items"),
            View::Table(_) => (self.envelope("Table"), "rows"),
        };
        head["metadata"] = json!(metadata);
        match self.view {
            View::Plain => head["observedAt"] = json!(now),
            View::Table(_) if !std::mem::replace(&mut self.has_sent_columns, true) => {
                head["columnDefinitions"] = json!(C::COLUMNS);
            }
            _ => {}
        }
        write_json(out, &head);
        out.pop(); // The object stays open.
        out.extend_from_slice(format!(r#","{elements}":["#).as_bytes());
    }

    pub fn element(&self, out: &mut Vec<u8>, object: &Object<C::Status>, now: Timestamp) {
        let partial = |version: MetaVersion| Shown::Partial {
            kind: "PartialObjectMetadata",
            api_version: version.api_version(),
            metadata: &object.metadata,
        };
        match self.view {
            View::Plain => write_json(out, object),
            View::Metadata(version) => write_json(out, &partial(version)),
            View::Table(version) => {
                let shown = match self.include {
                    IncludeObject::None => None,
                    IncludeObject::Metadata => Some(partial(version)),
                    IncludeObject::Object => Some(Shown::Whole(object)),
                };
                write_json(
                    out,
                    &Row {
                        cells: C::cells(object, now).into_iter().map(filled).collect(),
                        object: shown,
                    },
                );
            }
        }
    }

    /// One object on its own, which as a Table is a list of one.
    pub fn single(&mut self, out: &mut Vec<u8>, object: &Object<C::Status>, now: Timestamp) {
        if !matches!(self.view, View::Table(_)) {
            return self.element(out, object, now);
        }
        let resource_version = object.metadata.resource_version.clone();
        self.list_start(
            out,
            &ListMetadata {
                resource_version,
                ..ListMetadata::default()
            },
            now,
        );
        self.element(out, object, now);
        out.extend_from_slice(Self::LIST_END);
    }

    /// An object that carries nothing but a version.
    pub fn bookmark(&self, version: u64, ends_initial_events: bool) -> Value {
        let mut bookmark = self.envelope(match self.view {
            View::Plain => C::KIND,
            View::Metadata(_) => "PartialObjectMetadata",
            View::Table(_) => "Table",
        });
        bookmark["metadata"] = json!({"resourceVersion": version.to_string()});
        if ends_initial_events {
            bookmark["metadata"]["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        bookmark
    }

    fn envelope(&self, kind: &str) -> Value {
        let api_version = match self.view {
            View::Plain => API_VERSION,
            View::Table(version) | View::Metadata(version) => version.api_version(),
        };
        json!({"kind": kind, "apiVersion": api_version})
    }
}

/// kubectl prints nothing for an empty cell, which would shift the columns for `awk`.
fn filled(cell: Value) -> Value {
    if cell.is_null() || cell == "" {
        json!("<none>")
    } else {
        cell
    }
}
