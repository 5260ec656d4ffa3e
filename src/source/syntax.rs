//! What is wrong with text that does not parse, for someone who pasted it from a terminal.

/// How much of a line is quoted.
const MAX_QUOTE: usize = 80;

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error(
        "expected a Kubernetes object or list, but line {0} is plain text: {1:?}; keep only what \
         kubectl prints with -o yaml or -o json"
    )]
    PlainText(usize, String),
    #[error(
        "line {0} repeats a key: {1:?}; if a second object or list starts there, put a line of \
         --- before it"
    )]
    RepeatedKey(usize, String),
    #[error("{cause}; that line is {text:?}")]
    Other { cause: String, text: String },
    #[error("{0}")]
    Unplaced(String),
}

impl SyntaxError {
    pub(super) fn in_yaml(error: &serde_saphyr::Error, text: &str) -> Self {
        let line = error.location().map(|at| at.line() as usize);
        let lines = || (1..).zip(text.lines());
        if let (serde_saphyr::Error::DuplicateMappingKey { .. }, Some(line)) = (error, line)
            && let Some((_, text)) = lines().find(|(number, _)| *number == line)
        {
            return Self::RepeatedKey(line, quote(text));
        }
        // The parser takes plain text for a key, and stumbles only after it.
        let is_near = |number: usize| line.is_none_or(|line| number.abs_diff(line) < 3);
        match lines().find(|(number, text)| is_near(*number) && is_plain_text(text)) {
            Some((number, text)) => Self::PlainText(number, quote(text)),
            None => Self::at(line, error, text),
        }
    }

    pub(super) fn in_json(error: &serde_json::Error, text: &str) -> Self {
        match text.lines().nth(error.line().saturating_sub(1)) {
            Some(line) if is_plain_text(line) => Self::PlainText(error.line(), quote(line)),
            _ => Self::at(Some(error.line()), error, text),
        }
    }

    fn at(line: Option<usize>, cause: &impl ToString, text: &str) -> Self {
        let cause = cause.to_string();
        match line.and_then(|line| text.lines().nth(line.checked_sub(1)?)) {
            Some(line) => Self::Other {
                cause,
                text: quote(line),
            },
            None => Self::Unplaced(cause),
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
