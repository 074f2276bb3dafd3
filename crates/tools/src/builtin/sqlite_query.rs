//! One statement on a SQLite file, which SQLite itself keeps from writing.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde_json::Value;

use super::row::{Builtin, answer};
use super::{number, text};
use crate::{ToolContext, ToolError};

const USUAL_ROWS: usize = 50;
const MAX_ROWS: usize = 200;
const MAX_CELL: usize = 500;
const MAX_VALUE_BYTES: i32 = 32 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Those that only describe.
const PRAGMAS: &[&str] = &[
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "index_xinfo",
    "foreign_key_list",
    "data_version",
];

pub(super) const TOOL: Builtin = Builtin {
    name: "sqlite_query",
    description: "Run one SELECT.",
    arguments: "path query limit?:integer",
    is_read_only: true,
    fits: |situation| {
        situation.has_file(&[".db", ".sqlite", ".sqlite3"])
            || situation.speaks_of(&["sqlite", "sqlite3", "db"])
    },
    ..Builtin::new(|arguments, context| answer(sqlite_query(arguments, context)))
};

async fn sqlite_query(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (file, query) =
        (context.files().locate(text(&arguments, "path"))?, text(&arguments, "query").to_owned());
    let limit = number(&arguments, "limit").filter(|&limit| limit > 0).unwrap_or(USUAL_ROWS).min(MAX_ROWS);
    let lines = super::blocking(move || {
        let database =
            open(&file).map_err(|error| ToolError(format!("it cannot be opened as SQLite: {error}")))?;
        rows(&database, &query, limit).map_err(|error| ToolError(explained(&database, &error)))
    });
    Ok(context.listing(lines.await?.into_iter(), "", "Select fewer columns, or use OFFSET."))
}

fn open(file: &Path) -> rusqlite::Result<Connection> {
    // Even a reader makes a log beside a database in WAL mode, unless it is told that nobody writes.
    let is_in_use =
        ["-wal", "-journal"].iter().any(|ending| Path::new(&format!("{}{ending}", file.display())).exists());
    let mut address =
        url::Url::from_file_path(file).map_err(|()| rusqlite::Error::InvalidPath(file.into()))?;
    address.set_query((!is_in_use).then_some("immutable=1"));
    let mut database = Connection::open_with_flags(
        address.as_str(),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    database.pragma_update(None, "query_only", true)?;
    database.authorizer(Some(|asked: AuthContext<'_>| match asked.action {
        AuthAction::Pragma { pragma_name, .. } if !PRAGMAS.contains(&pragma_name.to_lowercase().as_str()) => {
            Authorization::Deny
        }
        AuthAction::Attach { .. } | AuthAction::Detach { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }))?;
    let deadline = Instant::now() + TIME_LIMIT;
    database.progress_handler(10_000, Some(move || Instant::now() > deadline))?;
    Ok(database)
}

fn rows(database: &Connection, query: &str, limit: usize) -> rusqlite::Result<Vec<String>> {
    let mut statement = database.prepare(query)?;
    let (width, mut lines) =
        (statement.column_count(), vec![format!("columns: {}", statement.column_names().collect::<Value>())]);
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        if lines.len() > limit {
            lines.push(format!(
                "[There are more than {limit} rows. Raise limit, up to {MAX_ROWS}, or use OFFSET.]"
            ));
            break;
        }
        lines.push((0..width).map(|at| row.get_ref(at).map(cell)).collect::<Result<Value, _>>()?.to_string());
    }
    Ok(lines)
}

fn cell(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Blob(bytes) => format!("<blob of {} bytes>", bytes.len()).into(),
        ValueRef::Text(bytes) => {
            let text = String::from_utf8_lossy(bytes);
            text.char_indices()
                .nth(MAX_CELL)
                .map_or(text.to_string(), |(end, _)| format!("{}…", &text[..end]))
                .into()
        }
    }
}

fn explained(database: &Connection, error: &rusqlite::Error) -> String {
    match (error, error.sqlite_error_code()) {
        (rusqlite::Error::MultipleStatement, _) => "give one statement at a time".to_owned(),
        (_, Some(ErrorCode::OperationInterrupted)) => {
            format!("it took over {TIME_LIMIT:?}; narrow it with WHERE or LIMIT")
        }
        (_, Some(ErrorCode::ReadOnly | ErrorCode::AuthorizationForStatementDenied)) => {
            "this tool only reads; give a SELECT, or PRAGMA table_info(name)".to_owned()
        }
        _ => {
            let tables = "SELECT group_concat(name, ', ') FROM sqlite_schema WHERE type IN ('table', 'view')";
            let tables = database.query_row(tables, [], |row| row.get::<_, String>(0));
            format!(
                "{error}{}",
                tables.map(|tables| format!(". The tables are: {tables}")).unwrap_or_default()
            )
        }
    }
}
