//! What is wrong with text that does not parse, for someone who pasted it from a terminal.

/// How much of a line is quoted.
const MAX_QUOTE: usize = 80;

/// As a parser tells it.
#[derive(Debug, thiserror::Error)]
pub(super) enum ParseError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("line {line} repeats a key")]
    RepeatedKey { line: usize },
    #[error("{cause} at line {line} column {column}")]
    Invalid {
        line: usize,
        column: usize,
        cause: String,
    },
}

/// With the text that it is about.
#[derive(Debug, thiserror::Error)]
pub(super) enum SyntaxError {
    #[error(
        "expected a Kubernetes object or list, but line {0} is plain text: {1:?}; keep only what \
         kubectl prints with -o yaml or -o json"
    )]
    PlainText(usize, String),
    #[error("{0}: {1:?}; if a second object or list starts there, put a line of --- before it")]
    RepeatedKey(ParseError, String),
    #[error("{0}; that line is {1:?}")]
    Quoted(ParseError, String),
    #[error(transparent)]
    Unquoted(ParseError),
}

impl ParseError {
    pub fn at(line: usize, column: usize, cause: String) -> Self {
        Self::Invalid {
            line,
            column,
            cause,
        }
    }

    /// With a position in the file, in place of the error's own.
    pub fn in_json(line: usize, column: usize, error: &serde_json::Error) -> Self {
        let text = error.to_string();
        let cause = text
            .rsplit_once(" at line ")
            .map_or(&*text, |(cause, _)| cause);
        Self::at(line, column, cause.into())
    }

    fn line(&self) -> Option<usize> {
        match self {
            Self::Io(_) => None,
            Self::RepeatedKey { line } | Self::Invalid { line, .. } => Some(*line),
        }
    }
}

impl SyntaxError {
    pub fn in_json(error: ParseError, text: &str) -> Self {
        Self::new(error, text, 0)
    }

    pub fn in_yaml(error: ParseError, text: &str) -> Self {
        // The parser takes plain text for a key, and stumbles only after it.
        Self::new(error, text, 2)
    }

    /// Plain text within `reach` lines of the error is taken for its cause.
    fn new(error: ParseError, text: &str, reach: usize) -> Self {
        let Some(line) = error.line() else {
            return Self::Unquoted(error);
        };
        let mut near = (1_usize..)
            .zip(text.lines())
            .filter(|(number, _)| number.abs_diff(line) <= reach);
        let plain = near.clone().find(|(_, text)| is_plain_text(text));
        let own = near.find(|(number, _)| *number == line);
        match (&error, plain, own) {
            (ParseError::RepeatedKey { .. }, _, Some((_, text))) => {
                Self::RepeatedKey(error, quote(text))
            }
            (_, Some((number, text)), _) => Self::PlainText(number, quote(text)),
            (_, None, Some((_, text))) => Self::Quoted(error, quote(text)),
            (_, None, None) => Self::Unquoted(error),
        }
    }
}

/// Such as a prompt, a table's row or a Markdown fence.
fn is_plain_text(line: &str) -> bool {
    let is_structure = line.starts_with([' ', '\t', '#', '-', '.', '{', '}', '[', ']', '"']);
    let first_word = line.split_whitespace().next();
    !is_structure && first_word.is_some_and(|word| !word.ends_with(':'))
}

fn quote(line: &str) -> String {
    match line.trim_end().char_indices().nth(MAX_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.trim_end().into(),
    }
}
