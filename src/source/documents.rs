//! Splitting JSON and YAML files into Kubernetes objects, without holding a whole file.
//! Only YAML from a pipe is held, since its length limits what its aliases may expand to.

use std::{
    fmt,
    fs::{File, Metadata},
    io::{self, BufRead, BufReader, Read},
    marker::PhantomData,
    path::{Path, PathBuf},
};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{Spanned, budget::BudgetBreach};

use super::syntax::SyntaxError;

/// Nesting allowed in a YAML file. `serde_json` has the same limit.
const MAX_DEPTH: usize = 128;
/// Nodes that a YAML file's aliases may expand to.
const MAX_ALIASED_NODES: usize = 5_000_000;
/// Text that they may add to it.
const MAX_ALIASED_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", name(path))]
pub struct FileError {
    pub path: PathBuf,
    pub cause: Box<dyn std::error::Error + Send + Sync>,
}

/// Where in its file an object stands.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    Line(u64),
    /// Counted from 1. The JSON parser does not tell lines.
    Object(usize),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Object(number) => write!(f, "object {number}"),
        }
    }
}

/// What to call a path in a message.
pub fn name(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// The path itself or, for a folder, the JSON and YAML files below it in name order.
pub fn files_in(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let walk = walkdir::WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut files = Vec::new();
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.map_err(|error| FileError {
            path: path.into(),
            cause: error.into(),
        })?;
        if entry.file_type().is_file() && has_extension(entry.path(), &["json", "yaml", "yml"]) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Reads every object of a file, or of standard input for `-`, with lists flattened and null
/// fields dropped. Each becomes a `T` at once, so a small `T` keeps a large file cheap.
pub fn read<T: From<Value>>(path: &Path) -> Result<Vec<(Position, T)>, FileError> {
    let documents = parse::<T>(path).map_err(|cause| FileError {
        path: path.into(),
        cause,
    })?;
    let objects = documents
        .into_iter()
        .flat_map(|document| document.0)
        .zip(1..);
    let position = |line, number| match line {
        0 => Position::Object(number),
        line => Position::Line(line),
    };
    Ok(objects
        .map(|((line, object), number)| (position(line, number), object))
        .collect())
}

fn parse<T: From<Value>>(
    path: &Path,
) -> Result<Vec<Document<T>>, Box<dyn std::error::Error + Send + Sync>> {
    let (bytes, metadata): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        (Box::new(file), Some(metadata))
    };
    let mut text = BufReader::with_capacity(1 << 16, decoded(bytes));
    let length = metadata.filter(Metadata::is_file).map(|file| file.len());
    // A pipe cannot be read again.
    let reread = || length.and_then(|_| text_of(path).ok()).unwrap_or_default();

    // kubectl decides by the first character too.
    let starts_as_json = matches!(text.fill_buf()?.trim_ascii_start(), [b'{' | b'[', ..]);
    if starts_as_json && !has_extension(path, &["yaml", "yml"]) {
        let documents = serde_json::Deserializer::from_reader(text).into_iter::<Json<T>>();
        let documents: Result<_, _> = documents.map(|json| json.map(|json| json.0)).collect();
        return Ok(documents.map_err(|error| SyntaxError::in_json(&error, &reread()))?);
    }
    match length {
        Some(length) => parse_yaml(text, length.try_into()?, reread),
        None => {
            let mut whole = Vec::new();
            text.read_to_end(&mut whole)?;
            let reread = || String::from_utf8_lossy(&whole).into_owned();
            parse_yaml(&whole[..], whole.len(), reread)
        }
    }
}

fn decoded(bytes: impl Read) -> impl Read {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoder.strip_bom(true).build(bytes)
}

/// A whole file, to tell what is wrong with it.
pub(super) fn text_of(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    decoded(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse_yaml<T: From<Value>>(
    mut text: impl Read,
    length: usize,
    reread: impl Fn() -> String,
) -> Result<Vec<Document<T>>, Box<dyn std::error::Error + Send + Sync>> {
    // Escapes and UTF-16 can take less room than the text that they stand for.
    let max_text_bytes = 2 * length + MAX_ALIASED_BYTES;
    let too_much = || {
        format!(
            "its aliases expand to more than {} MiB",
            MAX_ALIASED_BYTES >> 20
        )
    };
    let options = yaml_options(max_text_bytes);
    let (mut documents, mut text_bytes) = (Vec::new(), 0);
    for document in
        serde_saphyr::read_with_options::<_, Spanned<Yaml<Measured<T>>>>(&mut text, options)
    {
        let Spanned {
            value: Yaml(document),
            referenced,
            ..
        } = match document {
            Err(error) if is_too_much_text(&error) => return Err(too_much().into()),
            document => document.map_err(|error| SyntaxError::in_yaml(&error, &reread()))?,
        };
        let mut objects = Vec::with_capacity(document.0.len());
        for (line, measured) in document.0 {
            text_bytes += measured.text_bytes;
            objects.push((
                if line == 0 { referenced.line() } else { line },
                measured.object,
            ));
        }
        // The parser's own count starts again with each document.
        if text_bytes > max_text_bytes {
            return Err(too_much().into());
        }
        documents.push(Document(objects));
    }
    Ok(documents)
}

fn is_too_much_text(error: &serde_saphyr::Error) -> bool {
    use serde_saphyr::Error::{AliasError, Budget};
    match error {
        AliasError { error, .. } => is_too_much_text(error),
        Budget { breach, .. } => matches!(breach, BudgetBreach::ScalarBytes { .. }),
        _ => false,
    }
}

/// An object, with the length of the strings that it was made from.
struct Measured<T> {
    object: T,
    text_bytes: usize,
}

impl<T: From<Value>> From<Value> for Measured<T> {
    fn from(value: Value) -> Self {
        fn measure(value: &Value) -> usize {
            match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(measure).sum(),
                Value::Object(fields) => {
                    fields.iter().map(|(key, it)| key.len() + measure(it)).sum()
                }
                _ => 0,
            }
        }
        Self {
            text_bytes: measure(&value),
            object: value.into(),
        }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|e| found.eq_ignore_ascii_case(e)))
}

/// The parser's default limits suit configuration files. A dump is as large as its cluster, so
/// only what can outgrow the file is bounded: nesting and aliases.
fn yaml_options(max_text_bytes: usize) -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        emit_comments: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_NODES },
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_documents: usize::MAX,
            max_nodes: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: MAX_ALIASED_NODES,
            max_merge_keys: usize::MAX,
            max_total_scalar_bytes: max_text_bytes,
            max_total_comment_bytes: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// The objects of one document, each with its line or 0.
struct Document<T>(Vec<(u64, T)>);
struct Json<T>(Document<T>);
struct Yaml<T>(Document<T>);

impl<'de, T: From<Value>> Deserialize<'de> for Json<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Split::<Value, T>(PhantomData))
            .map(Self)
    }
}

impl<'de, T: From<Value>> Deserialize<'de> for Yaml<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Split::<Spanned<Value>, T>(PhantomData))
            .map(Self)
    }
}

/// A list's item, as a format gives it.
trait Item: serde::de::DeserializeOwned {
    fn with_line(self) -> (u64, Value);
}

impl Item for Value {
    fn with_line(self) -> (u64, Value) {
        (0, self)
    }
}

impl Item for Spanned<Value> {
    fn with_line(self) -> (u64, Value) {
        (self.referenced.line(), self.value)
    }
}

/// Reads one object, a list, or a bare array of objects.
struct Split<I, T>(PhantomData<(I, T)>);

/// Reads the items of a list whose other fields, so far, are these.
struct Items<'a, I, T>(&'a Map<String, Value>, PhantomData<(I, T)>);

impl<'de, I: Item, T: From<Value>> Visitor<'de> for Split<I, T> {
    type Value = Document<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object or list")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Document(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Items::<I, T>(&Map::new(), PhantomData).visit_seq(items)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Map::new();
        let mut items = None;
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                items = Some(map.next_value_seed(Items::<I, T>(&fields, PhantomData))?);
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        Ok(items.unwrap_or_else(|| Document(vec![(0, without_nulls(fields.into()).into())])))
    }
}

impl<'de, I: Item, T: From<Value>> serde::de::DeserializeSeed<'de> for Items<'_, I, T> {
    type Value = Document<T>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de, I: Item, T: From<Value>> Visitor<'de> for Items<'_, I, T> {
    type Value = Document<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of Kubernetes objects")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Document(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        // The API server leaves the type out of the items of a built-in list, such as a PodList.
        let kind = self
            .0
            .get("kind")
            .and_then(|kind| kind.as_str()?.strip_suffix("List"));
        let implied = kind
            .filter(|kind| !kind.is_empty())
            .zip(self.0.get("apiVersion"));
        let mut objects = Vec::new();
        while let Some(item) = items.next_element::<I>()? {
            let (line, mut value) = item.with_line();
            if let (Some((kind, api_version)), Some(fields)) = (implied, value.as_object_mut()) {
                fields.entry("kind").or_insert_with(|| kind.into());
                fields
                    .entry("apiVersion")
                    .or_insert_with(|| api_version.clone());
            }
            flatten(without_nulls(value), &mut |object| {
                objects.push((line, object.into()))
            });
        }
        Ok(Document(objects))
    }
}

/// `jq -s` over several dumps gives lists within a list.
fn flatten(mut value: Value, found: &mut impl FnMut(Value)) {
    match value.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items.into_iter().for_each(|item| flatten(item, found)),
        _ => found(value),
    }
}

/// To Kubernetes a null field is an absent one.
fn without_nulls(mut value: Value) -> Value {
    fn prune(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|_, field| {
                prune(field);
                !field.is_null()
            }),
            Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    prune(&mut value);
    value
}
