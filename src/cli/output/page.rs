//! One object told in full: a headline, facts, tables and notes.

use std::fmt::Write;

use anstyle::Style;

use super::{BOLD, DIM, clean, paint, plain, table};

const INDENT: &str = "  ";

/// Each part leaves itself out if it is empty.
pub struct Page(String);

impl Page {
    /// The headline must have been cleaned.
    pub fn new(headline: String) -> Self {
        Self(headline + "\n")
    }

    pub fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, Option<String>)>) {
        let mut gap = "\n";
        for (label, value) in facts {
            if let Some(value) = value {
                let _ = writeln!(self.0, "{gap}{BOLD}{label:<10}{BOLD:#}{}", clean(&value));
                gap = "";
            }
        }
    }

    pub fn table(&mut self, title: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
        self.styled_table(title, &headed(header, rows), plain);
    }

    /// The first row is the header.
    pub fn styled_table(
        &mut self,
        title: &str,
        rows: &[Vec<String>],
        style: impl Fn(&str, &str) -> Style,
    ) {
        self.section(title, &table(rows, INDENT, style));
    }

    pub fn bullets(&mut self, title: &str, lines: &[String], style: Style) {
        let bullet = |line: &String| format!("{INDENT}- {}\n", paint(style, line));
        self.section(title, &lines.iter().map(bullet).collect::<String>());
    }

    pub fn notes(&mut self, notes: &[String]) {
        self.bullets("Notes", notes, DIM);
    }

    fn section(&mut self, title: &str, body: &str) {
        if !body.is_empty() {
            let _ = write!(self.0, "\n{}\n{body}", paint(BOLD, title));
        }
    }
}

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.0
    }
}

/// Rows under a header, or nothing if there are none.
pub fn headed(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    let mut rows = rows.peekable();
    let header = rows
        .peek()
        .map(|_| header.iter().map(|name| (*name).to_owned()).collect());
    header.into_iter().chain(rows).collect()
}
