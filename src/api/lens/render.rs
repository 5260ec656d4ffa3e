//! Writing objects in the view that the client asked for: whole, as a Table, or as metadata.

use std::marker::PhantomData;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    API_VERSION, ListMetadata, Metadata, Object,
    collection::{Collection, Reader},
    version::ResourceVersion,
};
use crate::{
    api::write_json,
    apiserver::{
        MetaVersion, Query, Representation, Status,
        table::{Column, IncludeObject},
    },
};

pub struct Renderer<C> {
    pub reader: Reader,
    representation: Representation,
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
#[serde(untagged)]
enum Element<'a, S> {
    Object(Shown<'a, S>),
    Row {
        cells: Vec<Value>,
        object: Option<Shown<'a, S>>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Single<'a, S> {
    Object(Element<'a, S>),
    #[serde(rename_all = "camelCase")]
    Table {
        kind: &'static str,
        api_version: &'static str,
        metadata: ListMetadata,
        #[serde(skip_serializing_if = "Option::is_none")]
        column_definitions: Option<&'static [Column]>,
        rows: [Element<'a, S>; 1],
    },
}

impl<C: Collection> Renderer<C> {
    pub fn new(
        representation: Representation,
        query: &Query,
        reader: Reader,
    ) -> Result<Self, Status> {
        let include = match representation {
            Representation::Table(_) => IncludeObject::parse(query)?,
            _ => IncludeObject::None,
        };
        Ok(Self {
            reader,
            representation,
            include,
            has_sent_columns: false,
            collection: PhantomData,
        })
    }

    pub fn is_table(&self) -> bool {
        matches!(self.representation, Representation::Table(_))
    }

    /// Everything up to a list's first element.
    pub fn list_start(&self, now: Timestamp, is_saved: bool) -> Vec<u8> {
        let (mut head, elements) = match self.representation {
            Representation::Plain => (self.envelope(&format!("{}List", C::KIND)), "items"),
            Representation::Metadata(_) => (self.envelope("PartialObjectMetadataList"), "items"),
            Representation::Table(_) => (self.envelope("Table"), "rows"),
        };
        match self.representation {
            Representation::Plain => head["observedAt"] = json!(now),
            Representation::Table(_) => head["columnDefinitions"] = json!(C::COLUMNS),
            Representation::Metadata(_) => {}
        }
        if is_saved && matches!(self.representation, Representation::Plain) {
            head["saved"] = json!(true);
        }
        let mut out = Vec::with_capacity(16 * 1024);
        write_json(&mut out, &head);
        out.pop(); // The object stays open.
        out.extend_from_slice(format!(r#","{elements}":["#).as_bytes());
        out
    }

    /// The metadata comes last, since the version depends on the elements.
    pub fn list_end(&self, out: &mut Vec<u8>, metadata: &ListMetadata) {
        out.extend_from_slice(br#"],"metadata":"#);
        write_json(out, metadata);
        out.push(b'}');
    }

    pub fn element(&self, object: &Object<C::Status>, now: Timestamp) -> impl Serialize {
        self.element_of(object, now)
    }

    /// One object on its own, which as a Table is a list of one.
    pub fn single<'a>(
        &mut self,
        object: &'a Object<C::Status>,
        now: Timestamp,
    ) -> impl Serialize + use<'a, C> {
        let element = self.element_of(object, now);
        let Representation::Table(version) = self.representation else {
            return Single::Object(element);
        };
        let is_first = !std::mem::replace(&mut self.has_sent_columns, true);
        Single::Table {
            kind: "Table",
            api_version: version.api_version(),
            metadata: ListMetadata {
                resource_version: object.metadata.resource_version.clone(),
                ..ListMetadata::default()
            },
            column_definitions: is_first.then_some(C::COLUMNS),
            rows: [element],
        }
    }

    fn element_of<'a>(
        &self,
        object: &'a Object<C::Status>,
        now: Timestamp,
    ) -> Element<'a, C::Status> {
        let partial = |version: MetaVersion| Shown::Partial {
            kind: "PartialObjectMetadata",
            api_version: version.api_version(),
            metadata: &object.metadata,
        };
        match self.representation {
            Representation::Plain => Element::Object(Shown::Whole(object)),
            Representation::Metadata(version) => Element::Object(partial(version)),
            Representation::Table(version) => Element::Row {
                cells: C::cells(object, now).into_iter().map(filled).collect(),
                object: match self.include {
                    IncludeObject::None => None,
                    IncludeObject::Metadata => Some(partial(version)),
                    IncludeObject::Object => Some(Shown::Whole(object)),
                },
            },
        }
    }

    /// An object that carries nothing but a version.
    pub fn bookmark(&self, version: ResourceVersion, ends_initial_events: bool) -> Value {
        let mut bookmark = self.envelope(match self.representation {
            Representation::Plain => C::KIND,
            Representation::Metadata(_) => "PartialObjectMetadata",
            Representation::Table(_) => "Table",
        });
        bookmark["metadata"] = json!({"resourceVersion": version.to_string()});
        if ends_initial_events {
            bookmark["metadata"]["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        bookmark
    }

    fn envelope(&self, kind: &str) -> Value {
        let api_version = match self.representation {
            Representation::Plain => API_VERSION,
            Representation::Table(version) | Representation::Metadata(version) => {
                version.api_version()
            }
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
