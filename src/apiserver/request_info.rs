//! What a request asks to do, in the terms that authorization uses.

use std::borrow::Cow;

use http::Method;
use percent_encoding::percent_decode_str;

use super::{Query, Status};

/// An action on a resource. An empty field means all, as in a SubjectAccessReview.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

/// Everything that an authorizer is told about a request, apart from its user.
#[derive(Clone, Copy, Debug, Hash)]
pub enum AccessRequest<'a> {
    Resource {
        attributes: Attributes<'a>,
        field_selector: &'a str,
        label_selector: &'a str,
    },
    Path {
        verb: &'a str,
        path: &'a str,
    },
}

/// A request line, decoded.
#[derive(Debug, Default)]
pub struct RequestInfo<'a> {
    pub verb: &'static str,
    path: &'a str,
    pub group: Cow<'a, str>,
    version: Cow<'a, str>,
    /// Empty for a path that names no resource.
    pub resource: Cow<'a, str>,
    pub subresource: Cow<'a, str>,
    namespace: Cow<'a, str>,
    name: Cow<'a, str>,
    field_selector: Cow<'a, str>,
    label_selector: Cow<'a, str>,
}

impl<'a> From<Attributes<'a>> for AccessRequest<'a> {
    fn from(attributes: Attributes<'a>) -> Self {
        Self::Resource {
            attributes,
            field_selector: "",
            label_selector: "",
        }
    }
}

impl<'a> RequestInfo<'a> {
    /// Reads `/apis/GROUP/VERSION/[watch/][namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]]`.
    ///
    /// The path is split before it is decoded, as the router does it, so the names that are
    /// authorized are the names that the handler gets.
    pub fn parse(method: &Method, query: &'a Query) -> Result<Self, Status> {
        query.check_length()?;
        let path = query.path();
        let mut info = Self {
            verb: method_name(method).ok_or_else(Status::method_not_allowed)?,
            path,
            ..Self::default()
        };
        let Some(rest) = path.strip_prefix("/apis/") else {
            return Ok(info);
        };
        let mut segments = Vec::with_capacity(8);
        segments.extend(rest.split_terminator('/').take(8));
        let [group, version, rest @ ..] = &segments[..] else {
            return Ok(info);
        };
        let (by_watch_path, rest) = match rest {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, rest),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(namespace), rest),
            _ => (None, rest),
        };
        if rest.is_empty() {
            return Ok(info);
        }
        info.group = decode(Some(group))?;
        info.version = decode(Some(version))?;
        info.namespace = decode(namespace)?;
        info.resource = decode(rest.first())?;
        info.name = decode(rest.get(1))?;
        info.subresource = decode(rest.get(2))?;
        info.verb = match (info.verb, info.name.is_empty()) {
            ("get" | "head", _) if by_watch_path => "watch",
            ("get" | "head", false) => "get",
            ("get" | "head", true) if query.flag("watch") => "watch",
            ("get" | "head", true) => "list",
            ("post", _) => "create",
            ("put", _) => "update",
            ("delete", true) => "deletecollection",
            (verb, _) => verb,
        };
        if info.name.is_empty() && matches!(info.verb, "list" | "watch") {
            info.read_selectors(query)?;
        }
        Ok(info)
    }

    pub fn action(&self) -> AccessRequest<'_> {
        if self.resource.is_empty() {
            return AccessRequest::Path {
                verb: self.verb,
                path: self.path,
            };
        }
        AccessRequest::Resource {
            attributes: Attributes {
                verb: self.verb,
                group: &self.group,
                version: &self.version,
                resource: &self.resource,
                subresource: &self.subresource,
                namespace: &self.namespace,
                name: &self.name,
            },
            field_selector: &self.field_selector,
            label_selector: &self.label_selector,
        }
    }

    /// A selector that does not parse narrows nothing here, and the handler refuses it.
    fn read_selectors(&mut self, query: &'a Query) -> Result<(), Status> {
        self.field_selector = query.selector("fieldSelector")?;
        self.label_selector = query.selector("labelSelector")?;
        let mut terms = query.field_selector().into_iter().flatten();
        if let Some(term) = terms.find(|term| term.equal && term.field == "metadata.name") {
            self.name = term.value.into();
        }
        Ok(())
    }
}

fn method_name(method: &Method) -> Option<&'static str> {
    Some(match *method {
        Method::GET => "get",
        Method::HEAD => "head",
        Method::POST => "post",
        Method::PUT => "put",
        Method::PATCH => "patch",
        Method::DELETE => "delete",
        _ => return None,
    })
}

/// An empty segment would be authorized as "all", so it names nothing.
fn decode<'a>(segment: Option<&&'a str>) -> Result<Cow<'a, str>, Status> {
    match segment {
        None => Ok(Cow::default()),
        Some(&"") => Err(Status::no_such_path()),
        Some(segment) => percent_decode_str(segment)
            .decode_utf8()
            .map_err(|_| Status::bad_request("the path is not valid UTF-8")),
    }
}
