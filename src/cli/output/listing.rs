//! Showing a list from the API as a table, JSON or YAML.

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::{clean_json, plain, reason_style, table};
use crate::{
    apiserver::table::Column,
    cli::client::{Client, JSON, Url},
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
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
    metadata: crate::model::Key,
}

impl Options {
    /// The reply as the server writes it, if JSON or YAML was asked for.
    pub async fn document(&self, client: &Client, url: &Url) -> anyhow::Result<Option<String>> {
        let (body, start) = match self.format {
            Some(Format::Json) => (
                client
                    .fetch(&url.clone().with("pretty", Some(true)), JSON)
                    .await?,
                "",
            ),
            Some(Format::Yaml) => (
                client.fetch(url, "application/yaml").await?,
                if self.watch { "---\n" } else { "" },
            ),
            Some(Format::Wide) | None => return Ok(None),
        };
        // YAML's encoder escapes control characters itself.
        let text = std::str::from_utf8(&body)?.trim_end();
        let text = if self.format == Some(Format::Json) {
            clean_json(text)
        } else {
            text.into()
        };
        Ok(Some(format!("{start}{text}\n")))
    }
}

/// The list as text, which is empty for a table without rows.
pub async fn listing(
    client: &Client,
    url: &Url,
    options: &Options,
    with_namespaces: bool,
) -> anyhow::Result<String> {
    if let Some(document) = options.document(client, url).await? {
        return Ok(document);
    }
    let url = url
        .clone()
        .with("includeObject", (!with_namespaces).then_some("None"));
    let reply = client.fetch(&url, TABLE).await?;
    let Table {
        column_definitions: columns,
        rows,
    } = serde_json::from_slice(&reply).context("the server's table is malformed")?;
    if rows.is_empty() {
        return Ok(String::new());
    }
    let is_shown = |column: &Column| column.priority == 0 || options.format == Some(Format::Wide);
    let names = columns
        .iter()
        .filter(|it| is_shown(it))
        .map(|it| it.name.to_uppercase());
    let header = with_namespaces
        .then(|| "NAMESPACE".into())
        .into_iter()
        .chain(names)
        .collect();
    let body = rows.into_iter().map(|row| {
        let namespace = row
            .object
            .map(|object| object.metadata.namespace.to_string());
        let cells = row
            .cells
            .into_iter()
            .zip(&columns)
            .filter(|(_, column)| is_shown(column));
        namespace
            .into_iter()
            .chain(cells.map(|(cell, _)| text(cell)))
            .collect()
    });
    let rows: Vec<_> = std::iter::once(header).chain(body).collect();
    Ok(table(&rows, "", |column, cell| match column {
        "REASON" => reason_style(cell),
        _ => plain(column, cell),
    }))
}

fn text(cell: Value) -> String {
    match cell {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
