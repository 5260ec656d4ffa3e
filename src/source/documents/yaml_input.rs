//! The YAML parser's input, from a reader. The parser's own queues characters one by one, which is
//! slower than parsing them.

use std::io::{self, BufRead, Read};

use serde_saphyr::granit_parser::{BorrowedInput, ErrorKind, Input};

const BUFFER_BYTES: u64 = 1 << 16;
/// The most characters that the parser may look ahead.
const LOOKAHEAD: usize = 16;
const LOOKAHEAD_BYTES: usize = LOOKAHEAD * char::MAX.len_utf8();

pub(super) struct YamlInput<R> {
    /// Absent once it has ended or failed.
    reader: Option<R>,
    buffer: String,
    /// How much of the buffer has been consumed. While there is a reader, a lookahead is left.
    offset: usize,
    error: Option<io::Error>,
}

impl<R: BufRead> YamlInput<R> {
    pub fn new(reader: R) -> Self {
        let mut input = Self {
            reader: Some(reader),
            buffer: String::new(),
            offset: 0,
            error: None,
        };
        input.refill();
        input
    }

    fn rest(&self) -> &str {
        &self.buffer[self.offset..]
    }

    #[cold]
    fn decode_nth(&self, n: usize) -> char {
        self.rest().chars().nth(n).unwrap_or('\0')
    }

    fn advance(&mut self, bytes: usize) {
        self.offset += bytes;
        if self.buffer.len() - self.offset < LOOKAHEAD_BYTES {
            self.refill();
        }
    }

    #[cold]
    fn refill(&mut self) {
        let Some(mut reader) = self.reader.take() else {
            return;
        };
        self.buffer.drain(..self.offset);
        self.offset = 0;
        match whole_lines(&mut reader) {
            Ok(text) => {
                self.buffer.push_str(&text);
                self.reader = (text.len() as u64 >= BUFFER_BYTES).then_some(reader);
            }
            Err(error) => self.error = Some(error),
        }
    }
}

/// A buffer's worth and the rest of its last line, so that no character is cut.
fn whole_lines(reader: &mut impl BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(BUFFER_BYTES).read_to_end(&mut bytes)?;
    reader.read_until(b'\n', &mut bytes)?;
    String::from_utf8(bytes).map_err(|_| io::Error::other("the text is not UTF-8"))
}

/// Past the end, the parser expects NULs.
impl<R: BufRead> Input for YamlInput<R> {
    fn lookahead(&mut self, _count: usize) {}

    fn buflen(&self) -> usize {
        LOOKAHEAD
    }

    fn bufmaxlen(&self) -> usize {
        LOOKAHEAD
    }

    fn raw_read_ch(&mut self) -> char {
        let next = self.peek();
        self.skip();
        next
    }

    fn raw_read_non_breakz_ch(&mut self) -> Option<char> {
        (!self.next_is_breakz()).then(|| self.raw_read_ch())
    }

    fn skip(&mut self) {
        match self.buffer.as_bytes().get(self.offset) {
            Some(byte) if byte.is_ascii() => self.advance(1),
            _ => self.advance(self.rest().chars().next().map_or(0, char::len_utf8)),
        }
    }

    fn skip_n(&mut self, count: usize) {
        (0..count).for_each(|_| self.skip());
    }

    fn peek(&self) -> char {
        self.peek_nth(0)
    }

    #[inline]
    fn peek_nth(&self, n: usize) -> char {
        match self.buffer.as_bytes().get(self.offset..self.offset + n + 1) {
            Some(bytes) if bytes.iter().all(u8::is_ascii) => char::from(bytes[n]),
            _ => self.decode_nth(n),
        }
    }

    /// Takes a run of bytes that cannot end the scalar at once, and then one character.
    fn fetch_plain_scalar_chunk(
        &mut self,
        text: &mut String,
        _count: usize,
        in_flow: bool,
    ) -> (bool, usize) {
        let is_ordinary = |byte: &u8| {
            byte.is_ascii_graphic() && !matches!(byte, b':' | b',' | b'[' | b']' | b'{' | b'}')
        };
        let run = self.rest().bytes().take_while(is_ordinary).count();
        text.push_str(&self.rest()[..run]);
        self.advance(run);
        if self.next_is_blank_or_breakz() || !self.next_can_be_plain_scalar(in_flow) {
            return (true, run);
        }
        text.push(self.raw_read_ch());
        (false, run + 1)
    }

    fn next_is_z(&self) -> bool {
        self.offset == self.buffer.len()
    }

    fn take_source_error(&mut self) -> Option<ErrorKind> {
        let error = self.error.take()?.into();
        Some(ErrorKind::InputIo { error })
    }
}

impl<R: BufRead> BorrowedInput<'static> for YamlInput<R> {
    fn slice_borrowed(&self, _start: usize, _end: usize) -> Option<&'static str> {
        None
    }
}
