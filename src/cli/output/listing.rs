//! Showing a list from the API as a table, JSON, YAML or names.

use anstyle::Style;
use anyhow::{Context, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::{
    GREEN, RED, YELLOW, clean, frame_json, frame_yaml, json, plain, sort::SortBy, table_by_row,
    yaml,
};
use crate::{
    apiserver::table::Column,
    app::client::{Client, JSON, Url},
    model::{Key, api_group},
};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

#[derive(clap::Args)]
pub struct ListOptions {
    /// The output format; wide has more columns
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
    /// Print only the rows of a table
    #[arg(long)]
    pub no_headers: bool,
    /// Sort by this field of -o json, such as .metadata.creationTimestamp
    #[arg(long, value_name = "JSONPATH")]
    sort_by: Option<SortBy>,
    /// Keep the answer up to date
    #[arg(short, long)]
    pub watch: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Wide,
    Json,
    Yaml,
    Name,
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
    /// Parsed only when it is needed, since a list may have very many.
    object: Option<Box<RawValue>>,
}

impl ListOptions {
    pub fn wants_table(&self) -> bool {
        matches!(self.format, None | Some(Format::Wide))
    }

    /// An object or a list, unless a table was asked for.
    pub async fn document(&self, client: &Client, url: &Url) -> anyhow::Result<Option<String>> {
        // Printing the reply as it comes spares a long list from being parsed.
        match (self.format, &self.sort_by) {
            (None | Some(Format::Wide), _) => Ok(None),
            (Some(Format::Json), None) => {
                let url = url.clone().with("pretty", Some(true));
                let body = client.fetch(&url, JSON).await?;
                Ok(Some(frame_json(str::from_utf8(&body)?)))
            }
            (Some(Format::Yaml), None) => {
                let body = client.fetch(url, "application/yaml").await?;
                Ok(Some(frame_yaml(str::from_utf8(&body)?, self.watch)))
            }
            _ => self.encode(client.get(url).await?),
        }
    }

    /// The same for a document of our own.
    pub fn encode(&self, mut document: Value) -> anyhow::Result<Option<String>> {
        self.sort(&mut document)?;
        Ok(match self.format {
            None | Some(Format::Wide) => None,
            Some(Format::Json) => Some(json(&document)?),
            Some(Format::Yaml) => Some(yaml(&document, self.watch)?),
            Some(Format::Name) => Some(match document["items"].as_array() {
                Some(items) => items.iter().map(resource_name).collect(),
                None => resource_name(&document),
            }),
        })
    }

    /// Sorts the items of a list, and leaves any other document alone.
    pub fn sort(&self, document: &mut Value) -> anyhow::Result<()> {
        if let (Some(by), Some(Value::Array(items))) = (&self.sort_by, document.get_mut("items")) {
            let has_field = by.sort(items, |item| by.key(item));
            ensure!(has_field || items.is_empty(), by.no_such_field());
        }
        Ok(())
    }

    /// Without `with_keys`, its rows may not know which objects they show.
    pub async fn fetch_table(
        &self,
        client: &Client,
        url: &Url,
        with_keys: bool,
    ) -> anyhow::Result<Table> {
        let include = match (&self.sort_by, with_keys) {
            (Some(_), _) => "Object",
            (None, true) => "Metadata",
            (None, false) => "None",
        };
        let url = url.clone().with("includeObject", Some(include));
        serde_json::from_slice(&client.fetch(&url, TABLE).await?)
            .context("the server's table is malformed")
    }

    /// Those that have rows, each sorted by itself.
    pub fn render(&self, mut tables: Vec<Table>, with_namespaces: bool) -> anyhow::Result<String> {
        tables.retain(|table| !table.rows.is_empty());
        if let Some(by) = &self.sort_by {
            let mut has_field = tables.is_empty();
            for table in &mut tables {
                has_field |= by.sort(&mut table.rows, |row| by.key(&row.object()));
            }
            ensure!(has_field, by.no_such_field());
        }
        let is_wide = self.format == Some(Format::Wide);
        let mut texts = tables
            .iter()
            .map(|table| self.apply_no_headers(table.render(is_wide, with_namespaces)));
        Ok(texts.join(if self.no_headers { "" } else { "\n" }))
    }

    /// Drops the first line of a rendered table, if that was asked for.
    pub fn apply_no_headers(&self, table: String) -> String {
        match table.split_once('\n') {
            Some((_, rows)) if self.no_headers => rows.into(),
            _ => table,
        }
    }
}

/// A line of `-o name`, which kubectl takes as an argument: `KIND.GROUP/NAME`.
fn resource_name(object: &Value) -> String {
    let [kind, api_version, name] = ["/kind", "/apiVersion", "/metadata/name"].map(|path| {
        object
            .pointer(path)
            .and_then(Value::as_str)
            .unwrap_or_default()
    });
    let line = format!("{}.{}/{name}", kind.to_lowercase(), api_group(api_version));
    format!("{}\n", clean(&line))
}

impl Table {
    pub fn has(&self, column: &str, value: &str) -> bool {
        self.rows
            .iter()
            .any(|row| self.cell(row, column).is_some_and(|cell| cell == value))
    }

    /// Overwrites a column and its field in `status`, where an object's name gives a value.
    pub fn amend(&mut self, column: &str, field: &str, value: impl Fn(&str) -> Option<usize>) {
        let index = self.index(column);
        for row in &mut self.rows {
            let Some(value) = row.key().and_then(|key| value(&key.name)) else {
                continue;
            };
            if let Some(cell) = index.and_then(|index| row.cells.get_mut(index)) {
                *cell = value.into();
            }
            let mut object = row.object();
            if let Some(Value::Object(status)) = object.get_mut("status") {
                status.insert(field.into(), value.into());
                row.object = to_raw_value(&object).ok();
            }
        }
    }

    fn render(&self, is_wide: bool, with_namespaces: bool) -> String {
        let is_shown = |column: &Column| column.priority == 0 || is_wide;
        let mut header = Vec::new();
        if with_namespaces {
            header.push("NAMESPACE".into());
        }
        let shown = self
            .column_definitions
            .iter()
            .filter(|column| is_shown(column));
        header.extend(shown.map(|column| column.name.to_uppercase()));

        let mut rows = vec![header];
        for row in &self.rows {
            let mut cells = Vec::new();
            if with_namespaces {
                cells.push(row.key().unwrap_or_default().namespace.to_string());
            }
            for (cell, column) in row.cells.iter().zip(&self.column_definitions) {
                if is_shown(column) {
                    cells.push(text(cell));
                }
            }
            rows.push(cells);
        }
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
            .position(|definition| definition.name == column)
    }

    fn cell<'a>(&self, row: &'a Row, column: &str) -> Option<&'a Value> {
        row.cells.get(self.index(column)?)
    }
}

impl Row {
    fn key(&self) -> Option<Key> {
        #[derive(Deserialize)]
        struct PartialObject {
            metadata: Key,
        }
        let object: PartialObject = serde_json::from_str(self.object.as_ref()?.get()).ok()?;
        Some(object.metadata)
    }

    /// Null if it was not asked for.
    fn object(&self) -> Value {
        let json = self.object.as_deref().map_or("null", RawValue::get);
        serde_json::from_str(json).unwrap_or_default()
    }
}

fn text(cell: &Value) -> String {
    match cell {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
