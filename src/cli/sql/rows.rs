//! Printing a query's rows.

use std::{
    borrow::Cow,
    collections::HashSet,
    io::{self, BufWriter, Write},
};

use anyhow::bail;
use itertools::Itertools;
use rusqlite::{Row, Rows, Statement, types::ValueRef};

use crate::{cli::output, sql};

/// A table is held in memory to be aligned. The other formats stream.
const MAX_TABLE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub fn print(mut statement: Statement<'_>, format: Format) -> anyhow::Result<()> {
    let columns: Vec<_> = statement.column_names().map(String::from).collect();
    let rows = statement.raw_query();
    let out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match format {
        Format::Table => table(columns, rows),
        Format::Json => json(columns, rows, out),
        Format::Csv => csv(columns, rows, out),
    }
}

fn table(columns: Vec<String>, mut rows: Rows<'_>) -> anyhow::Result<()> {
    let mut widths: Vec<_> = columns.iter().map(String::len).collect();
    let mut table = vec![columns];
    while let Some(row) = next(&mut rows)? {
        let cell = |value| text(value).unwrap_or("NULL".into()).into_owned();
        let cells: Vec<_> = values(row).map(cell).collect();
        for (width, cell) in widths.iter_mut().zip(&cells) {
            *width = output::clean(cell).len().max(*width);
        }
        table.push(cells);
        // Every row is padded to the widest.
        let row_bytes = widths.iter().sum::<usize>() + (widths.len() + 1) * 2 * size_of::<String>();
        if table.len() * row_bytes > MAX_TABLE_BYTES {
            bail!(
                "a table may take at most {} MiB; use LIMIT, -o csv or -o json",
                MAX_TABLE_BYTES >> 20
            );
        }
    }
    Ok(output::print(&output::table(&table, "", output::plain))?)
}

fn json(columns: Vec<String>, mut rows: Rows<'_>, mut out: impl Write) -> anyhow::Result<()> {
    // A join may repeat a column's name, and a reader would keep only one of them.
    let mut seen = HashSet::new();
    let mut keys = Vec::new();
    for column in &columns {
        let numbered = (2..).map(|number| format!("{column}:{number}"));
        let key = std::iter::once(column.clone())
            .chain(numbered)
            .find(|key| seen.insert(key.clone()));
        keys.push(output::clean_encoded(&serde_json::to_string(&key)?).into_owned());
    }
    let mut separator = "\n";
    out.write_all(b"[")?;
    while let Some(row) = next(&mut rows)? {
        out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        for (index, (key, value)) in keys.iter().zip(values(row)).enumerate() {
            let json = match value {
                ValueRef::Integer(number) => serde_json::to_string(&number),
                ValueRef::Real(number) => serde_json::to_string(&number),
                other => serde_json::to_string(&text(other)),
            }?;
            let start = if index == 0 { "{" } else { "," };
            write!(out, "{start}{key}:{}", output::clean_encoded(&json))?;
        }
        out.write_all(b"}")?;
    }
    out.write_all(b"\n]\n")?;
    Ok(out.flush()?)
}

fn csv(columns: Vec<String>, mut rows: Rows<'_>, out: impl Write) -> anyhow::Result<()> {
    let field = |value: ValueRef<'_>| {
        let mut text = text(value).unwrap_or_default().into_owned();
        // A spreadsheet would run such text as a formula.
        if matches!(value, ValueRef::Text(_))
            && (text.starts_with(['\t', '\r'])
                || text.trim_start().starts_with(['=', '+', '-', '@']))
        {
            text.insert(0, '\'');
        }
        // A file may be shown on a terminal later. Only its line breaks are sure to be harmless.
        text.split('\n').map(output::clean).join("\n")
    };
    // A closed pipe is recognised only as a plain I/O error.
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    let header = columns.iter().map(|name| field(name.as_str().into()));
    writer.write_record(header).map_err(plain)?;
    while let Some(row) = next(&mut rows)? {
        writer.write_record(values(row).map(field)).map_err(plain)?;
    }
    Ok(writer.flush()?)
}

fn next<'a, 's>(rows: &'a mut Rows<'s>) -> Result<Option<&'a Row<'s>>, sql::Error> {
    Ok(rows.next()?)
}

fn values<'a>(row: &'a Row<'_>) -> impl Iterator<Item = ValueRef<'a>> {
    (0..row.as_ref().column_count()).filter_map(|column| row.get_ref(column).ok())
}

/// Absent for null. A blob is in hexadecimal.
fn text(value: ValueRef<'_>) -> Option<Cow<'_, str>> {
    Some(match value {
        ValueRef::Null => return None,
        ValueRef::Integer(number) => number.to_string().into(),
        ValueRef::Real(number) => number.to_string().into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes),
        ValueRef::Blob(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    })
}
