//! Printing for people: colour on a terminal only, and users' text made harmless.

mod listing;
mod page;
mod sort;

use std::{
    borrow::Cow,
    fmt::Write as _,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub use self::{
    listing::{Format, ListOptions},
    page::{Page, headed},
};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();

const REFRESH_EVERY: Duration = Duration::from_secs(1);

/// Whether a character could steer a terminal, or reorder a line.
fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with whatever could steer a terminal, or reorder a line, spelled out.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_terminal_control) {
        return text.into();
    }
    let spell = |c: char| {
        if is_terminal_control(c) {
            c.escape_default().to_string()
        } else {
            c.into()
        }
    };
    text.chars().map(spell).collect()
}

/// JSON or YAML in which such characters are escaped. Encoders are sure to escape only those below
/// a space. The meaning is the same, except in a YAML string that has no double quotes.
pub fn clean_encoded(document: &str) -> Cow<'_, str> {
    let is_left = |c| c > ' ' && is_terminal_control(c);
    if !document.contains(is_left) {
        return document.into();
    }
    let spell = |c: char| {
        if is_left(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.into()
        }
    };
    document.chars().map(spell).collect()
}

pub fn json(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(frame_json(&serde_json::to_string_pretty(value)?))
}

/// With `watch`, it is one document of a stream.
pub fn yaml(value: &impl Serialize, watch: bool) -> anyhow::Result<String> {
    Ok(frame_yaml(&serde_saphyr::to_string(value)?, watch))
}

fn frame_json(json: &str) -> String {
    format!("{}\n", clean_encoded(json.trim_end()))
}

fn frame_yaml(yaml: &str, watch: bool) -> String {
    let separator = if watch { "---\n" } else { "" };
    format!("{separator}{}", clean_encoded(yaml))
}

/// For the commands that print text or JSON.
#[derive(clap::Args)]
pub struct JsonOption {
    /// The output format
    #[arg(short = 'o', long = "output", value_name = "FORMAT", value_parser = ["json"])]
    format: Option<String>,
}

impl JsonOption {
    /// Absent if text was asked for.
    pub fn encode(&self, value: &impl Serialize) -> anyhow::Result<Option<String>> {
        self.format.is_some().then(|| json(value)).transpose()
    }
}

/// Cleaned text in a style.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", clean(text))
}

/// Aligned columns, as kubectl prints them. The first row is the header.
pub fn table(rows: &[Vec<String>], indent: &str, style: impl Fn(&str, &str) -> Style) -> String {
    table_by_row(rows, indent, |_, column, cell| style(column, cell))
}

/// The same, where a cell's style also depends on the number of its row.
fn table_by_row(
    rows: &[Vec<String>],
    indent: &str,
    style: impl Fn(usize, &str, &str) -> Style,
) -> String {
    let Some(header) = rows.first() else {
        return String::new();
    };
    let mut widths = vec![0; header.len()];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = clean(cell).chars().count().max(*width);
        }
    }
    let mut out = String::new();
    for (number, row) in rows.iter().enumerate() {
        out.push_str(indent);
        let mut padding = 0;
        for ((cell, width), column) in row.iter().zip(&widths).zip(header) {
            let (style, text) = (
                if number == 0 {
                    BOLD
                } else {
                    style(number, column, cell)
                },
                clean(cell),
            );
            if !text.is_empty() {
                let _ = write!(out, "{:padding$}{style}{text}{style:#}", "");
                padding = 0;
            }
            padding += width - text.chars().count() + 3;
        }
        out.push('\n');
    }
    out
}

/// For a [`table`] without colours.
pub fn plain(_column: &str, _cell: &str) -> Style {
    Style::new()
}

/// Writes to standard output, without the styles unless it is a terminal.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn warning(text: &str) {
    anstream::eprintln!("{} {}", paint(YELLOW, "Warning:"), clean(text));
}

pub fn error(text: &str) {
    let lines: Vec<_> = text.lines().map(clean).collect();
    anstream::eprintln!("{} {}", paint(RED.bold(), "error:"), lines.join("\n"));
}

/// What a command has to show, and whether it could ever show anything else.
pub struct Screen {
    pub text: String,
    pub is_final: bool,
}

impl Screen {
    /// A list's text. Like kubectl, we tell of an empty one on standard error, out of a pipe's way.
    pub fn or_nothing(text: String, what: &str, namespace: Option<&str>, watch: bool) -> Self {
        let place = namespace
            .map(|name| format!(" in namespace {}", clean(name)))
            .unwrap_or_default();
        let nothing = format!("No {what} found{place}.\n");
        if text.is_empty() && !watch {
            eprint!("{nothing}");
        }
        Self {
            text: if text.is_empty() && watch {
                nothing
            } else {
                text
            },
            is_final: false,
        }
    }
}

/// Prints a screen and, with `watch`, each one after it that differs.
pub async fn show(
    watch: bool,
    mut draw: impl AsyncFnMut() -> anyhow::Result<Screen>,
) -> anyhow::Result<()> {
    let mut shown = None;
    loop {
        let started = Instant::now();
        match draw().await {
            Ok(screen) => {
                if shown.as_ref() != Some(&screen.text) {
                    if watch && io::stdout().is_terminal() {
                        io::stdout().write_all(b"\x1b[H\x1b[2J")?;
                    } else if shown.is_some() {
                        print("\n")?;
                    }
                    print(&screen.text)?;
                }
                if !watch || screen.is_final {
                    return Ok(());
                }
                shown = Some(screen.text);
            }
            // A watch that has worked rides out a restart of the server.
            Err(error) if shown.is_some() && !error.is::<super::Failure>() => {
                warning(&format!("{error:#}"))
            }
            Err(error) => return Err(error),
        }
        tokio::time::sleep(pause_after(started.elapsed())).await;
    }
}

/// A long answer is asked for less often, so that watching it is never most of the work.
pub fn pause_after(took: Duration) -> Duration {
    REFRESH_EVERY.max(took * 4)
}
