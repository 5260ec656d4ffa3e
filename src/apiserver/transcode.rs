//! Turns a JSON document into indented JSON, YAML or gzip while it streams, so that a page of any
//! length costs a bounded amount of memory in every format.

use std::{io::Write, mem};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use serde_json::Value;

/// A converter that takes its input in pieces.
pub trait Transcoder {
    /// Takes a piece and returns the output that is ready.
    fn push(&mut self, input: &[u8]) -> Vec<u8>;

    /// Returns the rest of the output.
    fn finish(self) -> Vec<u8>;
}

pub fn transcode(
    mut input: impl Iterator<Item = Bytes>,
    transcoder: impl Transcoder,
) -> impl Iterator<Item = Bytes> {
    let mut transcoder = Some(transcoder);
    std::iter::from_fn(move || match input.next() {
        Some(chunk) => Some(transcoder.as_mut()?.push(&chunk)),
        None => transcoder.take().map(Transcoder::finish),
    })
    .filter(|output| !output.is_empty())
    .map(Bytes::from)
}

pub struct Gzip(GzEncoder<Vec<u8>>);

impl Default for Gzip {
    fn default() -> Self {
        Self(GzEncoder::new(Vec::new(), Compression::fast()))
    }
}

impl Transcoder for Gzip {
    fn push(&mut self, input: &[u8]) -> Vec<u8> {
        self.0.write_all(input).expect("a Vec takes any write");
        mem::take(self.0.get_mut())
    }

    fn finish(self) -> Vec<u8> {
        self.0.finish().expect("a Vec takes any write")
    }
}

/// Tells JSON's punctuation from the same bytes inside a string.
#[derive(Default)]
struct Strings {
    inside: bool,
    escaped: bool,
}

impl Strings {
    /// Takes the next byte, and returns it unless it is part of a string.
    fn outside(&mut self, byte: u8) -> Option<u8> {
        let was_inside = self.inside;
        self.inside ^= byte == b'"' && !self.escaped;
        self.escaped = byte == b'\\' && !self.escaped;
        if was_inside || self.inside {
            None
        } else {
            Some(byte)
        }
    }
}

/// Indents JSON by two spaces, keeping the order of its keys.
#[derive(Default)]
pub struct Indent {
    strings: Strings,
    depth: usize,
    /// The last byte opened an object or array, which stays on one line if it is empty.
    opened: bool,
}

impl Indent {
    fn new_line(&self, output: &mut Vec<u8>) {
        output.push(b'\n');
        output.resize(output.len() + 2 * self.depth, b' ');
    }
}

impl Transcoder for Indent {
    fn push(&mut self, input: &[u8]) -> Vec<u8> {
        let mut output = Vec::with_capacity(2 * input.len());
        for &byte in input {
            let punctuation = self.strings.outside(byte);
            if punctuation.is_some_and(|byte| byte.is_ascii_whitespace()) {
                continue;
            }
            let closes = matches!(punctuation, Some(b'}' | b']'));
            self.depth = self.depth.saturating_sub(closes.into());
            if mem::take(&mut self.opened) != closes {
                self.new_line(&mut output);
            }
            output.push(byte);
            match punctuation {
                Some(b'{' | b'[') => (self.depth, self.opened) = (self.depth + 1, true),
                Some(b',') => self.new_line(&mut output),
                Some(b':') => output.push(b' '),
                _ => {}
            }
        }
        output
    }

    fn finish(self) -> Vec<u8> {
        b"\n".to_vec()
    }
}

/// Converts a JSON object to YAML one member at a time, and a member that is an array one element
/// at a time.
#[derive(Default)]
pub struct ToYaml {
    strings: Strings,
    depth: usize,
    /// The JSON of the member or element being read.
    part: Vec<u8>,
    /// The `"key":` of the array being read, until its first element is written.
    key: Option<Vec<u8>>,
    in_array: bool,
}

impl ToYaml {
    /// Writes the part that has just ended, by converting the smallest document that holds it.
    fn write_part(&mut self, output: &mut Vec<u8>) {
        let part = mem::take(&mut self.part);
        let key = self.key.take();
        let json: &[&[u8]] = match &key {
            Some(key) => &[b"{", key, b"[", &part, b"]}"],
            None if part.trim_ascii().is_empty() => return,
            None if self.in_array => &[b"[", &part, b"]"],
            None => &[b"{", &part, b"}"],
        };
        match to_yaml(&json.concat()) {
            Ok(yaml) => output.extend_from_slice(yaml.as_bytes()),
            Err(error) => tracing::error!(%error, "cannot convert a response to YAML"),
        }
    }
}

impl Transcoder for ToYaml {
    fn push(&mut self, input: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        for &byte in input {
            let punctuation = self.strings.outside(byte);
            match (punctuation, self.depth, self.in_array) {
                (Some(b'{'), 0, _) => {}
                (Some(b'['), 1, _) => {
                    self.key = Some(mem::take(&mut self.part));
                    self.in_array = true;
                }
                (Some(b',' | b'}'), 1, _) | (Some(b','), 2, true) => self.write_part(&mut output),
                (Some(b']'), 2, true) => {
                    self.write_part(&mut output);
                    self.in_array = false;
                }
                _ => self.part.push(byte),
            }
            match punctuation {
                Some(b'{' | b'[') => self.depth += 1,
                Some(b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        output
    }

    fn finish(self) -> Vec<u8> {
        Vec::new()
    }
}

fn to_yaml(json: &[u8]) -> anyhow::Result<String> {
    let value: Value = serde_json::from_slice(json)?;
    Ok(serde_saphyr::to_string(&value)?)
}
