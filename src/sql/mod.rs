//! The cluster as tables of an SQLite database in memory.
//!
//! A query is compiled against the empty schema first. That tells which tables it opens, so only
//! their objects are read from the cluster and only they are filled.

mod contents;
mod nodes;
mod pods;
mod queues;
mod results;

use std::{collections::BTreeSet, path::Path};

use rusqlite::{
    Connection, Statement,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
};

use self::contents::{TABLES, TableContext, TableSource};
pub use self::{
    contents::Contents,
    queues::{PendingRow, QueueRows, QuotaRow, RunningRow},
};
use crate::model::Kind;

pub const SCHEMA: &str = concat!(include_str!("tables.sql"), include_str!("views.sql"));

/// Printing a value takes several copies of it, which SQLite does not count.
const MAX_VALUE_BYTES: i32 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("only queries that read are allowed; use --export for a database that you can change")]
    NotReadOnly,
    #[error("give exactly one SQL statement")]
    NotOneStatement,
    #[error("the query needs more memory than it may have")]
    OutOfMemory,
    #[error("{0}")]
    Sqlite(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::{Error::*, ErrorCode::AuthorizationForStatementDenied as Denied};
        match error {
            MultipleStatement => Self::NotOneStatement,
            SqliteFailure(error, _) | SqlInputError { error, .. } if error.code == Denied => {
                Self::NotReadOnly
            }
            SqliteFailure(error, _) if error.code == rusqlite::ErrorCode::OutOfMemory => {
                Self::OutOfMemory
            }
            SqlInputError { msg, .. } => Self::Sqlite(msg),
            error => Self::Sqlite(error.to_string()),
        }
    }
}

/// An empty database that knows which of its tables are wanted.
pub struct Database {
    connection: Connection,
    /// The names of tables and indexes.
    wanted: BTreeSet<String>,
}

/// A database that can only be read.
pub struct ReadOnlyDatabase(Connection);

impl Database {
    /// With every table wanted.
    pub fn whole() -> Result<Self, Error> {
        let connection = Connection::open_in_memory()?;
        // A table is filled without those it refers to.
        connection.execute_batch("pragma foreign_keys = off; pragma journal_mode = off")?;
        connection.execute_batch(SCHEMA)?;
        let wanted = connection
            .prepare("select name from sqlite_schema")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Self { connection, wanted })
    }

    /// With only what `query` reads wanted. Fails if it is not one valid statement that reads.
    pub fn for_query(query: &str) -> Result<Self, Error> {
        let mut connection = Self::whole()?.connection;
        connection.authorizer(Some(authorize))?;
        let wanted = match prepare(&connection, query)?.is_explain() {
            0 => opened_by(&connection, query)?,
            _ => BTreeSet::new(),
        };
        connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
        Ok(Self { connection, wanted })
    }

    /// The kinds that the wanted tables are made of. `Workload` stands for all of Kueue's state.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.tables()
            .flat_map(|table| table.kinds)
            .copied()
            .collect()
    }

    fn tables(&self) -> impl Iterator<Item = &'static TableSource> {
        TABLES
            .iter()
            .filter(|table| self.wanted.contains(table.name))
    }

    pub fn fill(self, contents: &Contents<'_>) -> Result<ReadOnlyDatabase, Error> {
        let transaction = self.connection.unchecked_transaction()?;
        // Building an index afterwards is faster than keeping it, and most are not wanted at all.
        let indexes: Vec<(String, String, String)> = transaction
            .prepare("select name, tbl_name, sql from sqlite_schema where type = 'index' and sql not null")?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let indexes = indexes
            .iter()
            .filter(|(_, table, _)| self.wanted.contains(table));
        for (name, ..) in indexes.clone() {
            transaction.execute(&format!("drop index {name}"), [])?;
        }
        let context = TableContext::new(contents);
        for table in self.tables() {
            context.fill(&transaction, table)?;
        }
        for (.., definition) in indexes.filter(|(name, ..)| self.wanted.contains(name)) {
            transaction.execute(definition, [])?;
        }
        transaction.commit()?;
        Ok(ReadOnlyDatabase(self.connection))
    }
}

impl ReadOnlyDatabase {
    /// Writes a copy to a file that is empty or does not exist.
    pub fn export(&self, path: &Path) -> Result<(), Error> {
        // The prefix keeps SQLite from reading a relative path as a URI.
        let path = Path::new(".").join(path);
        self.0.execute("vacuum into ?", [path.to_string_lossy()])?;
        Ok(())
    }

    /// Limits what SQLite may take from now on, besides the tables. It holds for the whole process.
    pub fn limit_memory(&self, bytes: u64) -> Result<(), Error> {
        let tables: i64 = self.0.query_row(
            "select page_count * page_size from pragma_page_count, pragma_page_size",
            [],
            |row| row.get(0),
        )?;
        let limit = tables.saturating_add_unsigned(bytes);
        // Sorts and temporary tables would otherwise grow on disk, without a limit.
        self.0.pragma_update(None, "temp_store", "memory")?;
        self.0.pragma_update(None, "hard_heap_limit", limit)?;
        self.0
            .set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
        Ok(())
    }

    pub fn prepare(&mut self, query: &str) -> Result<Statement<'_>, Error> {
        self.0.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        self.0.authorizer(Some(authorize))?;
        prepare(&self.0, query)
    }
}

fn prepare<'a>(connection: &'a Connection, query: &str) -> Result<Statement<'a>, Error> {
    let statement = connection.prepare(query)?;
    if !statement.readonly() {
        Err(Error::NotReadOnly)
    } else if statement.column_count() == 0 {
        Err(Error::NotOneStatement)
    } else {
        Ok(statement)
    }
}

fn authorize(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive
        | AuthAction::Pragma {
            pragma_name: "table_info" | "table_list",
            ..
        } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

/// The tables and indexes that a query's program opens. The authorizer would be simpler, but is
/// not told of a table that only a `USING` clause reads.
fn opened_by(connection: &Connection, query: &str) -> Result<BTreeSet<String>, Error> {
    let mut names =
        connection.prepare("select name, tbl_name from sqlite_schema where rootpage = ?")?;
    let query = query.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
    let mut program = connection.prepare(&format!("explain {query}"))?;
    let mut instructions = program.query([])?;
    let mut opened = BTreeSet::new();
    while let Some(instruction) = instructions.next()? {
        if matches!(
            &*instruction.get::<_, String>("opcode")?,
            "OpenRead" | "ReopenIdx"
        ) {
            let mut found = names.query([instruction.get::<_, i64>("p2")?])?;
            if let Some(row) = found.next()? {
                opened.extend([row.get(0)?, row.get(1)?]);
            }
        }
    }
    Ok(opened)
}
