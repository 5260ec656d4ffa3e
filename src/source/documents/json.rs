//! Taking JSON apart into objects, a few at a time.
//!
//! `serde_json` parses a slice several times as fast as a reader. So only the punctuation of a
//! list is read here, and each value in it is parsed from a buffer.

use std::io::{self, Read};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Map};

use super::{Collector, FromObject, ItemType, ParseError, Summary};

const BUFFER_BYTES: usize = 1 << 18;

/// Reads objects, lists and bare arrays of objects, one after another.
pub(super) fn read<T: FromObject>(
    input: impl Read,
    objects: &mut Collector<T>,
) -> Result<(), ParseError> {
    let mut reader = Reader::new(input);
    while let Some(first) = reader.peek()? {
        match first {
            b'{' => reader.object_or_list(objects)?,
            _ => reader.items(None, objects, "a Kubernetes object or list")?,
        }
    }
    Ok(())
}

struct Reader<R> {
    input: R,
    is_exhausted: bool,
    buffer: Vec<u8>,
    /// How much of the buffer has been parsed.
    offset: usize,
    /// Where in the file the buffer starts.
    start: Location,
}

#[derive(Clone, Copy)]
struct Location {
    line: usize,
    /// How many bytes of the line come before it.
    column: usize,
}

impl<R: Read> Reader<R> {
    fn new(input: R) -> Self {
        Self {
            input,
            is_exhausted: false,
            buffer: Vec::new(),
            offset: 0,
            start: Location { line: 1, column: 0 },
        }
    }

    fn object_or_list<T: FromObject>(
        &mut self,
        objects: &mut Collector<T>,
    ) -> Result<(), ParseError> {
        let (mut fields, mut is_list) = (Map::new(), false);
        self.members(b'}', |reader| {
            let key: String = reader.value()?;
            reader.expect(b':', "`:`")?;
            if key == "items" {
                is_list = true;
                let item_type = ItemType::of_list(&fields);
                reader.items(item_type.as_ref(), objects, "a list of Kubernetes objects")
            } else {
                fields.insert(key, reader.value()?);
                Ok(())
            }
        })?;
        if !is_list {
            objects.add_value(fields.into(), None, None);
        }
        Ok(())
    }

    fn items<T: FromObject>(
        &mut self,
        item_type: Option<&ItemType>,
        objects: &mut Collector<T>,
        expected: &str,
    ) -> Result<(), ParseError> {
        if self.peek()? == Some(b'[') {
            return self.members(b']', |reader| reader.item(item_type, objects));
        }
        match self.value::<Option<IgnoredAny>>()? {
            None => Ok(()),
            Some(_) => Err(self.error(format!("expected {expected}"))),
        }
    }

    fn item<T: FromObject>(
        &mut self,
        item_type: Option<&ItemType>,
        objects: &mut Collector<T>,
    ) -> Result<(), ParseError> {
        if let Ok((summary, length)) = self.parse::<Summary>()?
            && let Ok(json) = str::from_utf8(&self.rest()[..length])
            && objects.add_text(&summary, json, item_type, None)
        {
            self.offset += length;
        } else {
            objects.add_value(self.value()?, item_type, None);
        }
        Ok(())
    }

    /// Reads from an opening bracket to the one that closes it.
    fn members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        self.offset += 1;
        if self.peek()? != Some(close) {
            let expected = format!("`,` or `{}`", char::from(close));
            member(self)?;
            while self.peek()? != Some(close) {
                self.expect(b',', &expected)?;
                member(self)?;
            }
        }
        self.offset += 1;
        Ok(())
    }

    fn expect(&mut self, byte: u8, expected: &str) -> Result<(), ParseError> {
        let Some(found) = self.peek()? else {
            return Err(self.error(format!("EOF where {expected} was expected")));
        };
        self.offset += 1;
        if found != byte {
            return Err(self.error(format!("expected {expected}")));
        }
        Ok(())
    }

    fn value<V: DeserializeOwned>(&mut self) -> Result<V, ParseError> {
        let (value, length) = self.parse()?.map_err(|error| self.relocate(&error))?;
        self.offset += length;
        Ok(value)
    }

    /// The next value and its length, without moving past it.
    fn parse<V: DeserializeOwned>(&mut self) -> io::Result<serde_json::Result<(V, usize)>> {
        loop {
            let rest = self.rest();
            let mut values = Deserializer::from_slice(rest).into_iter::<V>();
            // Where only whitespace is left, this gives the error for that.
            let value = values
                .next()
                .unwrap_or_else(|| serde_json::from_slice(rest));
            let length = values.byte_offset();
            // A number may go on in the part that has not been read.
            let is_cut = match &value {
                Ok(_) => length == rest.len(),
                Err(error) => error.is_eof() || (error.is_syntax() && self.ends_buffer(error)),
            };
            if !is_cut || self.is_exhausted {
                return Ok(value.map(|value| (value, length)));
            }
            self.refill()?;
        }
    }

    /// A number that is cut after its point or its `e` is reported as invalid, not as unfinished.
    fn ends_buffer(&self, error: &serde_json::Error) -> bool {
        let end = Location { line: 1, column: 0 }.after(self.rest());
        (error.line(), error.column()) >= (end.line, end.column)
    }

    /// Skips whitespace, and looks at the byte after it.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            self.offset = self.buffer.len() - self.rest().trim_ascii_start().len();
            if self.offset < self.buffer.len() || self.is_exhausted {
                return Ok(self.rest().first().copied());
            }
            self.refill()?;
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.offset..]
    }

    /// At least doubles what is left, so that a long value is parsed only a few times.
    fn refill(&mut self) -> io::Result<()> {
        self.start = self.location();
        self.buffer.drain(..self.offset);
        self.offset = 0;
        let wanted = BUFFER_BYTES.max(self.buffer.len());
        let mut input = self.input.by_ref().take(wanted as u64);
        self.is_exhausted = input.read_to_end(&mut self.buffer)? < wanted;
        Ok(())
    }

    fn location(&self) -> Location {
        self.start.after(&self.buffer[..self.offset])
    }

    fn error(&self, cause: String) -> ParseError {
        let Location { line, column } = self.location();
        ParseError::at(line, column, cause)
    }

    /// `serde_json` counts from the start of the value.
    fn relocate(&self, error: &serde_json::Error) -> ParseError {
        let start = self.location();
        let column = match error.line() {
            0 | 1 => start.column + error.column(),
            _ => error.column(),
        };
        ParseError::in_json(start.line + error.line().saturating_sub(1), column, error)
    }
}

impl Location {
    fn after(self, text: &[u8]) -> Self {
        let column = match memchr::memrchr(b'\n', text) {
            Some(newline) => text.len() - newline - 1,
            None => self.column + text.len(),
        };
        Self {
            line: self.line + memchr::memchr_iter(b'\n', text).count(),
            column,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn objects(text: &str) -> Result<Vec<Value>, String> {
        let mut objects = Collector::default();
        read(text.as_bytes(), &mut objects).map_err(|error| error.to_string())?;
        Ok(objects.0.into_iter().map(|(_, object)| object).collect())
    }

    #[test]
    fn the_buffer_may_end_at_any_byte() {
        let text =
            r#"{"n": -12.5e+3, "items": [{"a": "é\"\u00e9", "b": [1.5e-2, true]}, {}]} {"c": 10}"#;
        let expected = [
            json!({"a": "é\"é", "b": [0.015, true]}),
            json!({}),
            json!({"c": 10}),
        ];
        for cut in 0..text.len() {
            let padded = " ".repeat(BUFFER_BYTES - cut) + text;
            assert_eq!(objects(&padded).as_deref(), Ok(&expected[..]), "{cut}");
        }
    }

    #[test]
    fn an_object_may_be_longer_than_the_buffer() {
        let long = json!({"a": "x".repeat(3 * BUFFER_BYTES)});
        assert_eq!(objects(&format!("[{long},{long}]")), Ok(vec![long; 2]));
    }

    #[test]
    fn errors_are_where_serde_json_finds_them() {
        let position = |error: &str| error.rsplit_once(" at ").unwrap().1.to_owned();
        let start = format!(
            "{{\"items\": [\n{}",
            "{\"a\": 1},\n".repeat(BUFFER_BYTES / 8)
        );
        for end in [
            "  {\"a\": tru}]}",
            "  {\"a\":\n  01}]}",
            "  {} {}]}",
            "  {},]}",
            "  {}], \"kind\" 1}",
            "  {}]",
            "  {\"a\": ",
        ] {
            let text = format!("{start}{end}");
            let expected = serde_json::from_str::<Value>(&text).unwrap_err();
            let error = objects(&text).unwrap_err();
            assert_eq!(position(&error), position(&expected.to_string()), "{end}");
        }
    }
}
