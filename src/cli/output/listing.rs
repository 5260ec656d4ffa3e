//! Showing a list from the API as a table, JSON or YAML.

use anstyle::Style;
use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::{GREEN, RED, YELLOW, clean_json, plain, table_by_row};
use crate::{
    apiserver::table::Column,
    app::client::{Client, JSON, Url},
    model::Key,
};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

#[derive(clap::Args)]
#[group(id = "output")]
pub struct Options {
    /// The output format
    #[arg(id = "format", short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
    /// Keep the answer up to date
    #[arg(short, long)]
    pub watch: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Wide,
    Json,
    Yaml,
}

/// A list as the server tabulates it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    column_definitions: Vec<Column>,
    rows: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    cells: Vec<Value>,
    object: Option<RowObject>,
}

#[derive(Deserialize)]
struct RowObject {
    metadata: Key,
}

impl Options {
    pub fn wants_document(&self) -> bool {
        matches!(self.format, Some(Format::Json | Format::Yaml))
    }

    /// The reply as the server writes it, if JSON or YAML was asked for.
    pub async fn document(&self, client: &Client, url: &Url) -> anyhow::Result<Option<String>> {
        let body = match self.format {
            Some(Format::Json) => {
                client
                    .fetch(&url.clone().with("pretty", Some(true)), JSON)
                    .await?
            }
            Some(Format::Yaml) => client.fetch(url, "application/yaml").await?,
            Some(Format::Wide) | None => return Ok(None),
        };
        Ok(Some(self.frame(std::str::from_utf8(&body)?)))
    }

    /// The same for a document of our own.
    pub fn encode(&self, document: &Value) -> anyhow::Result<Option<String>> {
        let text = match self.format {
            Some(Format::Json) => serde_json::to_string_pretty(document)?,
            Some(Format::Yaml) => serde_saphyr::to_string(document)?,
            Some(Format::Wide) | None => return Ok(None),
        };
        Ok(Some(self.frame(&text)))
    }

    fn frame(&self, document: &str) -> String {
        let document = document.trim_end();
        // YAML's encoder escapes control characters itself.
        match self.format {
            Some(Format::Json) => format!("{}\n", clean_json(document)),
            _ if self.watch => format!("---\n{document}\n"),
            _ => format!("{document}\n"),
        }
    }
}

impl Table {
    /// Without `with_keys`, its rows do not know which objects they show.
    pub async fn fetch(client: &Client, url: &Url, with_keys: bool) -> anyhow::Result<Self> {
        let url = url
            .clone()
            .with("includeObject", (!with_keys).then_some("None"));
        serde_json::from_slice(&client.fetch(&url, TABLE).await?)
            .context("the server's table is malformed")
    }

    pub fn has(&self, column: &str, value: &str) -> bool {
        self.rows
            .iter()
            .any(|row| self.cell(row, column).is_some_and(|cell| cell == value))
    }

    /// Overwrites a column's cells, where the name of the row's object gives a value.
    pub fn amend(&mut self, column: &str, value: impl Fn(&str) -> Option<usize>) {
        let index = self.index(column);
        for row in &mut self.rows {
            if let Some(value) = row.key().and_then(|key| value(&key.name))
                && let Some(cell) = index.and_then(|index| row.cells.get_mut(index))
            {
                *cell = value.into();
            }
        }
    }

    /// Empty if it has no rows.
    pub fn render(&self, options: &Options, with_namespaces: bool) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let columns = &self.column_definitions;
        let is_shown =
            |column: &Column| column.priority == 0 || options.format == Some(Format::Wide);
        let names = columns
            .iter()
            .filter(|it| is_shown(it))
            .map(|it| it.name.to_uppercase());
        let header = with_namespaces
            .then(|| "NAMESPACE".into())
            .into_iter()
            .chain(names)
            .collect();
        let body = self.rows.iter().map(|row| {
            let namespace = row
                .key()
                .map(|key| key.namespace.to_string())
                .unwrap_or_default();
            let cells = row
                .cells
                .iter()
                .zip(columns)
                .filter(|(_, column)| is_shown(column));
            (with_namespaces.then_some(namespace).into_iter())
                .chain(cells.map(|(cell, _)| text(cell)))
                .collect()
        });
        let rows: Vec<_> = std::iter::once(header).chain(body).collect();
        table_by_row(&rows, "", |number, column, cell| match column {
            "REASON" => self.reason_style(&self.rows[number - 1]),
            _ => plain(column, cell),
        })
    }

    /// Red where someone must act, yellow where waiting helps, green where nothing is in the way.
    fn reason_style(&self, row: &Row) -> Style {
        let is = |column, value: &str| self.cell(row, column).is_some_and(|cell| cell == value);
        if is("Start", "never") {
            RED
        } else if is("Reason", "PendingEvaluation") {
            GREEN
        } else {
            YELLOW
        }
    }

    fn index(&self, column: &str) -> Option<usize> {
        self.column_definitions
            .iter()
            .position(|it| it.name == column)
    }

    fn cell<'a>(&self, row: &'a Row, column: &str) -> Option<&'a Value> {
        row.cells.get(self.index(column)?)
    }
}

impl Row {
    fn key(&self) -> Option<&Key> {
        self.object.as_ref().map(|object| &object.metadata)
    }
}

fn text(cell: &Value) -> String {
    match cell {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
