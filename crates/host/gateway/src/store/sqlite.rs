//! The store in a file, or in memory.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use pqair_host::storage::private_file;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use super::StoreError;
use super::transaction::{Cell, Database, Row, Value};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(5);
/// Deleted keys are overwritten. The cache of 16 MiB holds the receipts of 100,000 contexts.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON; PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192;";
const OWNER_ADVICE: &str = "; the store and its folder must belong to the gateway's user";

pub(super) struct Sqlite(Connection);

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Refused(format!("it is damaged, or is no store: {error}"))
            }
            Some(ErrorCode::CannotOpen) => Self::Unavailable(format!("{error}{OWNER_ADVICE}")),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl Sqlite {
    pub(super) fn in_memory() -> Result<Self, StoreError> {
        Self::new(Connection::open_in_memory()?)
    }

    /// Opens a file that exists, in a way that cannot change it, and reads all its pages.
    pub(super) fn inspect(path: &Path) -> Result<Option<Self>, StoreError> {
        if !path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) {
            return Ok(None);
        }
        let mut this = Self::new(Connection::open_with_flags(path, flags(false))?)?;
        let verdict: String = this.0.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(StoreError::Refused(format!("it is damaged: {}", verdict.escape_debug())));
        }
        // One query, since another gateway may be making the tables.
        let names = this.query("SELECT name FROM sqlite_schema", &[])?;
        if !names.is_empty() && !names.iter().any(|it| it.text(0) == "pqair_schema") {
            return Err(StoreError::Refused("it is some other program's database".into()));
        }
        Ok(Some(this))
    }

    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        make_private(path).map_err(|error| {
            let is_denied = error.kind() == io::ErrorKind::PermissionDenied;
            StoreError::Refused(format!("{error}{}", if is_denied { OWNER_ADVICE } else { "" }))
        })?;
        let this = Self::new(Connection::open_with_flags(path, flags(true))?)?;
        // Two that turn a new file to WAL at once do not wait for each other.
        for _ in 0..50 {
            match this.0.execute_batch(SETTINGS) {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    std::thread::sleep(PATIENCE / 50);
                }
                set => return set.map(|()| this).map_err(Into::into),
            }
        }
        Err(StoreError::Conflict)
    }

    fn new(connection: Connection) -> Result<Self, StoreError> {
        connection.busy_timeout(PATIENCE)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        connection.set_prepared_statement_cache_capacity(128);
        Ok(Self(connection))
    }

    /// SQLite would number `$2` by where it first stands.
    fn prepare(&self, sql: &str) -> rusqlite::Result<CachedStatement<'_>> {
        self.0.prepare_cached(&sql.replace('$', "?"))
    }
}

fn flags(writes: bool) -> OpenFlags {
    let mode =
        if writes { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
    mode | OpenFlags::SQLITE_OPEN_NO_MUTEX
}

/// Makes the file if need be. SQLite gives its journal the same mode.
fn make_private(path: &Path) -> io::Result<()> {
    if !path.exists() {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
        // Only a new file is opened here: closing one would drop this process's locks on it.
        private_file(path)?;
    }
    if !path.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    // A copy from a backup may have a wider mode.
    #[cfg(unix)]
    for suffix in ["", "-wal", "-shm"] {
        use std::os::unix::fs::PermissionsExt;
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        if fs::metadata(&name).is_ok_and(|it| it.permissions().mode() & 0o077 != 0) {
            fs::set_permissions(name, fs::Permissions::from_mode(0o600))?;
        }
    }
    Ok(())
}

impl ToSql for Value<'_> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Int(number) => number.to_sql(place),
            Self::Text(text) => text.to_sql(place),
            Self::Bytes(bytes) => bytes.to_sql(place),
        }
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec().into()),
        _ => Cell::Null,
    }
}

impl Database for Sqlite {
    fn has_table(&mut self, name: &str) -> Result<bool, StoreError> {
        let found = self.query("SELECT 1 FROM sqlite_schema WHERE name = $1", &[Value::Text(name)]);
        Ok(!found?.is_empty())
    }

    fn begin(&mut self, writes: bool) -> Result<(), StoreError> {
        self.execute(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[]).map(drop)
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.execute("COMMIT", &[]).map(drop)
    }

    fn roll_back(&mut self) {
        // Some failures have done so already.
        let _ = self.execute("ROLLBACK", &[]);
    }

    fn execute(&mut self, sql: &'static str, parameters: &[Value<'_>]) -> Result<u64, StoreError> {
        Ok(self.prepare(sql)?.execute(params_from_iter(parameters))? as u64)
    }

    fn query(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<Vec<Row>, StoreError> {
        let mut statement = self.prepare(sql)?;
        let width = statement.column_count();
        let rows = statement.query_map(params_from_iter(values), |row| {
            (0..width)
                .map(|column| row.get_ref(column).map(cell))
                .collect::<Result<_, _>>()
                .map(Row)
        });
        Ok(rows?.collect::<Result<_, _>>()?)
    }

    /// A write holds the whole file.
    fn lock(&mut self, _: &str) -> Result<(), StoreError> {
        Ok(())
    }

    /// If another process stays in the way, that one does it at its own end.
    fn checkpoint(&mut self) -> Result<(), StoreError> {
        self.query("PRAGMA wal_checkpoint(TRUNCATE)", &[]).map(drop)
    }
}
