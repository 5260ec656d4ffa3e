//! Taking YAML apart into objects. As in kubectl, each is turned into JSON text first.
//!
//! It works on the parser's events: going through `serde` takes several times as long.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{
    BorrowedInput, Event, Marker, Options, Parser, ScalarStyle, ScanError, Tag,
};

use super::{Collector, FromObject, ItemType, ParseError, Summary, scalar};

/// `serde_json` has the same limit.
const MAX_DEPTH: usize = 128;
/// Nodes that a document's aliases may expand to.
const MAX_ALIASED_NODES: usize = 5_000_000;
/// Text that a file's anchors and aliases may add to it.
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// Reads documents, each an object, a list or a bare sequence of objects.
pub(super) fn read<'a, T: FromObject>(
    input: impl BorrowedInput<'a>,
    objects: &mut Collector<T>,
) -> Result<(), ParseError> {
    let mut options = Options::default();
    options.emit_comments = false;
    let mut converter = Converter {
        parser: Parser::with_options(input, options),
        objects,
        marker: Marker::default(),
        json: Vec::new(),
        keys: Vec::new(),
        anchors: HashMap::default(),
        nodes: 0,
        aliased_nodes: 0,
        aliased_bytes: 0,
    };
    loop {
        match converter.next()? {
            Event::DocumentStart(..) => converter.document()?,
            Event::StreamEnd => return Ok(()),
            _ => {}
        }
    }
}

struct Converter<'a, 'o, I: BorrowedInput<'a>, T> {
    parser: Parser<'a, I>,
    objects: &'o mut Collector<T>,
    /// Where the latest event starts.
    marker: Marker,
    /// The document so far, without the items that have been handed on.
    json: Vec<u8>,
    /// Of all mappings that are open.
    keys: Vec<Key>,
    anchors: HashMap<usize, Anchor>,
    nodes: usize,
    aliased_nodes: usize,
    aliased_bytes: usize,
}

struct Key {
    json: Range<usize>,
    line: usize,
}

struct Anchor {
    json: Box<[u8]>,
    nodes: usize,
}

/// The parser's id for "no anchor".
const UNANCHORED: usize = 0;

impl<'a, I: BorrowedInput<'a>, T: FromObject> Converter<'a, '_, I, T> {
    fn next(&mut self) -> Result<Event<'a>, ParseError> {
        let Some((event, span)) = self.parser.next().transpose()? else {
            return Err(self.error("the text ends too soon"));
        };
        self.marker = span.start;
        Ok(event)
    }

    fn error(&self, cause: &str) -> ParseError {
        ParseError::at(self.marker.line(), self.marker.col() + 1, cause.into())
    }

    fn document(&mut self) -> Result<(), ParseError> {
        self.json.clear();
        self.anchors.clear();
        self.aliased_nodes = 0;
        let event = self.next()?;
        let start = self.marker;
        if let Event::SequenceStart(_, UNANCHORED, _) = event {
            return self.items(None);
        }
        self.node(event, 0)?;
        self.marker = start;
        match self.json.first() {
            Some(b'{' | b'[') => self.hand_on(0, start, None),
            _ if self.json == b"null" => Ok(()),
            _ => Err(self.error("expected a Kubernetes object or list")),
        }
    }

    /// Hands on the items of a sequence that has begun, and keeps none of their text.
    fn items(&mut self, item_type: Option<&ItemType>) -> Result<(), ParseError> {
        loop {
            let event = self.next()?;
            if let Event::SequenceEnd = event {
                return Ok(());
            }
            let (offset, start) = (self.json.len(), self.marker);
            self.node(event, 1)?;
            self.hand_on(offset, start, item_type)?;
        }
    }

    /// Takes the text from `offset` on as an object, or as a list of them.
    fn hand_on(
        &mut self,
        offset: usize,
        start: Marker,
        item_type: Option<&ItemType>,
    ) -> Result<(), ParseError> {
        let line = Some(start.line());
        let is_added = str::from_utf8(&self.json[offset..]).is_ok_and(|json| {
            serde_json::from_str::<Summary>(json)
                .is_ok_and(|summary| self.objects.add_text(&summary, json, item_type, line))
        });
        if !is_added {
            let value = self.parse(&self.json[offset..])?;
            self.objects.add_value(value, item_type, line);
        }
        self.json.truncate(offset);
        Ok(())
    }

    /// The text is our own, so it fails only where aliases nest it too deeply.
    fn parse(&self, json: &[u8]) -> Result<Value, ParseError> {
        serde_json::from_slice(json)
            .map_err(|error| ParseError::in_json(self.marker.line(), self.marker.col() + 1, &error))
    }

    /// Appends the node that starts with `event`.
    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<(), ParseError> {
        if depth >= MAX_DEPTH {
            return Err(self.error("it is nested too deeply"));
        }
        let (offset, nodes) = (self.json.len(), self.nodes);
        self.nodes += 1;
        let anchor = match event {
            Event::Scalar(text, style, anchor, tag) => {
                if is_string(style, tag.as_deref()) {
                    scalar::write_string(&text, &mut self.json);
                } else {
                    scalar::write_plain(&text, &mut self.json);
                }
                anchor
            }
            Event::SequenceStart(_, anchor, _) => {
                self.sequence(depth)?;
                anchor
            }
            Event::MappingStart(_, anchor, _) => {
                self.mapping(depth)?;
                anchor
            }
            Event::Alias(anchor) => return self.alias(anchor),
            _ => return Err(self.error("expected a value")),
        };
        self.remember(anchor, offset, self.nodes - nodes)
    }

    fn remember(&mut self, anchor: usize, offset: usize, nodes: usize) -> Result<(), ParseError> {
        if anchor != UNANCHORED {
            self.charge(self.json.len() - offset)?;
            let json = self.json[offset..].into();
            self.anchors.insert(anchor, Anchor { json, nodes });
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize) -> Result<(), ParseError> {
        let Some(Anchor { json, nodes }) = self.anchors.get(&anchor) else {
            return Err(self.error("an alias must come after the end of its anchor's value"));
        };
        self.json.extend_from_slice(json);
        self.nodes += nodes;
        self.aliased_nodes += nodes;
        if self.aliased_nodes > MAX_ALIASED_NODES {
            let cause = format!("its aliases expand to more than {MAX_ALIASED_NODES} values");
            return Err(self.error(&cause));
        }
        self.charge(json.len())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), ParseError> {
        self.aliased_bytes += bytes;
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            let mebibytes = MAX_ALIASED_BYTES >> 20;
            return Err(self.error(&format!("its aliases expand to more than {mebibytes} MiB")));
        }
        Ok(())
    }

    fn sequence(&mut self, depth: usize) -> Result<(), ParseError> {
        self.json.push(b'[');
        loop {
            match self.next()? {
                Event::SequenceEnd => break,
                event => self.node(event, depth + 1)?,
            }
            self.json.push(b',');
        }
        close(&mut self.json, b']');
        Ok(())
    }

    fn mapping(&mut self, depth: usize) -> Result<(), ParseError> {
        let (offset, first_key) = (self.json.len(), self.keys.len());
        let mut merged = Vec::new();
        self.json.push(b'{');
        loop {
            let key_offset = self.json.len();
            match self.next()? {
                Event::MappingEnd => break,
                Event::Scalar(text, ScalarStyle::Plain, _, None) if text == "<<" => {
                    let event = self.next()?;
                    self.node(event, depth + 1)?;
                    merged.push(self.parse(&self.json[key_offset..])?);
                    self.json.truncate(key_offset);
                    continue;
                }
                event => self.key(event)?,
            }
            let is_items = depth == 0 && self.json[key_offset..] == *b"\"items\"";
            self.json.push(b':');
            match self.next()? {
                Event::SequenceStart(_, UNANCHORED, _) if is_items => {
                    self.json.extend_from_slice(b"[]");
                    let list = self.parse(&[&self.json[offset..], b"}"].concat())?;
                    self.items(list.as_object().and_then(ItemType::of_list).as_ref())?;
                }
                // An empty list, which would otherwise pass for an object.
                Event::Scalar(text, ScalarStyle::Plain, ..)
                    if is_items && scalar::is_null(&text) =>
                {
                    self.json.extend_from_slice(b"[]");
                }
                event => self.node(event, depth + 1)?,
            }
            self.json.push(b',');
        }
        close(&mut self.json, b'}');
        self.forget_keys(first_key)?;
        if !merged.is_empty() {
            self.merge(offset, merged)?;
        }
        Ok(())
    }

    fn key(&mut self, event: Event<'a>) -> Result<(), ParseError> {
        let offset = self.json.len();
        match event {
            Event::Scalar(text, _, anchor, _) => {
                scalar::write_string(&text, &mut self.json);
                self.remember(anchor, offset, 1)?;
            }
            Event::Alias(anchor) => self.alias(anchor)?,
            _ => {}
        }
        if self.json.get(offset) != Some(&b'"') {
            return Err(self.error("a key must be a string"));
        }
        self.keys.push(Key {
            json: offset..self.json.len(),
            line: self.marker.line(),
        });
        Ok(())
    }

    /// At the end of a mapping. Fails if it has a key twice.
    fn forget_keys(&mut self, first: usize) -> Result<(), ParseError> {
        let text = |key: &Key| &self.json[key.json.clone()];
        let keys = &mut self.keys[first..];
        // kubectl sorts them.
        if !keys.is_sorted_by(|a, b| text(a) < text(b)) {
            keys.sort_by_key(text);
            let repeats = keys
                .iter()
                .tuple_windows()
                .filter(|(a, b)| text(a) == text(b));
            if let Some(line) = repeats.map(|(_, repeat)| repeat.line).min() {
                return Err(ParseError::RepeatedKey { line });
            }
        }
        self.keys.truncate(first);
        Ok(())
    }

    /// Gives the mapping at `offset` the fields of the values of its `<<` keys. The first wins.
    fn merge(&mut self, offset: usize, merged: Vec<Value>) -> Result<(), ParseError> {
        let mut fields = Map::new();
        let mut sources = merged;
        sources.insert(0, self.parse(&self.json[offset..])?);
        sources.reverse();
        while let Some(source) = sources.pop() {
            match source {
                Value::Object(more) => more.into_iter().for_each(|(key, value)| {
                    fields.entry(key).or_insert(value);
                }),
                Value::Array(more) => sources.extend(more.into_iter().rev()),
                Value::Null => {}
                _ => return Err(self.error("<< takes only mappings")),
            }
        }
        self.json.truncate(offset);
        self.json.extend(Value::Object(fields).to_string().bytes());
        Ok(())
    }
}

/// Whether a scalar is a string whatever its text.
fn is_string(style: ScalarStyle, tag: Option<&Tag>) -> bool {
    match tag.and_then(Tag::core_suffix) {
        Some("str") => true,
        Some("null" | "bool" | "int" | "float") => false,
        _ => style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.original() == "!"),
    }
}

/// Ends an array or an object whose members are each followed by a comma.
fn close(json: &mut Vec<u8>, bracket: u8) {
    json.pop_if(|last| *last == b',');
    json.push(bracket);
}

impl From<ScanError> for ParseError {
    fn from(error: ScanError) -> Self {
        let marker = error.marker();
        Self::at(marker.line(), marker.col() + 1, error.info())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::documents::{YamlInput, files_in};

    fn objects(text: &str) -> Result<Vec<Value>, String> {
        let mut objects = Collector::default();
        read(YamlInput::new(text.as_bytes()), &mut objects).map_err(|error| error.to_string())?;
        Ok(objects.0.into_iter().map(|(_, object)| object).collect())
    }

    #[track_caller]
    fn assert_agrees_with_serde(text: &str) {
        let options = serde_saphyr::options! { strict_booleans: true };
        let documents: Result<Vec<Value>, _> =
            serde_saphyr::from_multiple_with_options(text, options);
        let Ok(documents) = documents else {
            return assert!(objects(text).is_err(), "{text}");
        };
        let mut expected = Collector::<Value>::default();
        for document in documents {
            expected.add_value(document, None, None);
        }
        let expected = expected.0.into_iter().map(|(_, object)| object);
        assert_eq!(objects(text), Ok(expected.collect()), "{text}");
    }

    #[test]
    fn scalars_mean_what_they_do_to_serde() {
        let scalars = "0 -0 7 -7 +7 007 0644 1_000 1__0 _1 0x1F -0x1f 0X1F 0o17 0b11 0x 0x+1 1.5 .5 5. \
                       -.5 1e3 1E-3 1e 1.2.3 18446744073709551615 18446744073709551616 1_0.5 \
                       -9223372036854775808 8Gi 500m 1:30 2027-01-02T15:57:35Z 5ab6c1ff-a311 true \
                       True TRUE tRUE false yes no on null Null NULL ~ '1' \"true\" '' é a\\b a\"b \
                       \"\\t\\u0001\" . + --1";
        let tagged = [
            "!!str 1",
            "!!int '1'",
            "!!float 1.5",
            "! 1",
            "!own 1",
            "!!null ''",
            "",
        ];
        for scalar in scalars.split(' ').chain(tagged) {
            assert_agrees_with_serde(&format!("a:\n- {scalar}\n"));
        }
    }

    #[test]
    fn structures_mean_what_they_do_to_serde() {
        for text in [
            "a: &a {x: 1, y: [2]}\nb: *a\nc: {y: 3, <<: *a, z: 4}\n",
            "a: &a {x: 1}\nb: &b {x: 2, y: 2}\nc: {<<: [*a, *b]}\nd: {<<: *b, y: null}\n",
            "a: {'<<': 1, 2: b, true: c, &k key: d}\nb: {*k : 1}\n",
            "a: |\n  one\n  two\nb: >-\n  one\n  two\nc: one\n  two # three\nd: {}\ne: []\n",
            "kind: List\nitems:\n- &a {name: a}\n- {<<: *a, more: 1}\n- items: [{name: b}]\n",
            "&all\nitems: &items\n- {name: a}\n---\n&list [{name: b}]\n",
            "- {name: a}\n---\n---\nname: b\n...\n",
        ] {
            assert_agrees_with_serde(text);
        }
    }

    #[test]
    fn the_test_cases_mean_what_they_do_to_serde() {
        let files = files_in(concat!(env!("CARGO_MANIFEST_DIR"), "/tests").as_ref()).unwrap();
        let files = files
            .iter()
            .filter(|file| file.extension().unwrap() == "yaml");
        let texts = files.map(|file| std::fs::read_to_string(file).unwrap());
        assert!(texts.inspect(|text| assert_agrees_with_serde(text)).count() > 20);
    }

    #[test]
    fn the_buffer_may_end_at_any_line() {
        let text = "a: |\n  é\n\n  b\nc: 'd\n  𝄞'\n---\ne: f\n  g\n";
        for cut in 0..text.len() {
            assert_agrees_with_serde(&format!("{}\n{text}", "#".repeat((1 << 16) - cut)));
        }
    }

    #[test]
    fn what_json_cannot_hold_is_refused() {
        let deep = format!(
            "a: &a {0}{1}\nb: {0}*a{1}",
            "[".repeat(100),
            "]".repeat(100)
        );
        for (text, cause) in [
            ("a: {b: 1, a: 2,\n  'b': 3}", "line 2 repeats a key"),
            (
                "a: {{b: 1}: 2}",
                "a key must be a string at line 1 column 5",
            ),
            ("a: &a [*a]", "after the end of its anchor's value"),
            ("a: {<<: 1}", "<< takes only mappings"),
            (&deep, "recursion limit exceeded"),
        ] {
            let error = objects(text).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
