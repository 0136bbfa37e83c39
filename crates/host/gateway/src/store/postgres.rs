//! The store in PostgreSQL.

mod tls;

use std::collections::HashMap;
use std::env;
use std::error::Error as _;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Statement};

use self::tls::Connector;
use super::StoreError;
use super::transaction::{Cell, Database, Row, Value};

/// How long the server may take over anything.
const PATIENCE: Duration = Duration::from_secs(10);
/// A gateway that is paused must let go of its rows before the others give up on them, and what
/// has been committed must be on disk.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '2s'; SET lock_timeout = '4s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Postgres {
    config: Config,
    tls: Connector,
    runtime: Runtime,
    link: Option<Link>,
    is_writing: bool,
}

struct Link {
    client: Client,
    driver: JoinHandle<()>,
    statements: HashMap<&'static str, Statement>,
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(it), _) if *it.code() == SqlState::T_R_DEADLOCK_DETECTED => Self::Conflict,
            // Its details may quote a row.
            (Some(it), _) => Self::Unavailable(it.message().into()),
            (_, Some(cause)) => Self::Unavailable(format!("{error}: {cause}")),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl Postgres {
    pub(super) fn new(url: &str) -> Result<Self, StoreError> {
        let (mut config, tls) = tls::read_url(url).map_err(StoreError::Refused)?;
        // As in libpq. Other users of the machine can read a command line, but not this.
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        Ok(Self { config, tls, runtime, link: None, is_writing: false })
    }

    fn run<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Link) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, StoreError> {
        let Self { config, tls, runtime, link, .. } = self;
        let work = async {
            let link = match link {
                Some(open) => open,
                None => link.insert(connect(config, tls.clone()).await?),
            };
            Ok(work(link).await?)
        };
        let late = |_| Err(StoreError::Unavailable("PostgreSQL does not answer".into()));
        runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }).unwrap_or_else(late)
    }
}

async fn connect(config: &Config, tls: Connector) -> Result<Link, StoreError> {
    let (client, connection) = config.connect(tls).await?;
    let driver = tokio::spawn(async { drop(connection.await) });
    client.batch_execute(SETTINGS).await?;
    Ok(Link { client, driver, statements: HashMap::new() })
}

impl Link {
    async fn prepare(
        &mut self,
        sql: &'static str,
        parameters: &[Value<'_>],
    ) -> Result<Statement, tokio_postgres::Error> {
        if let Some(known) = self.statements.get(sql) {
            return Ok(known.clone());
        }
        let types: Vec<_> = parameters.iter().map(|it| typed(it).1).collect();
        let statement = self.client.prepare_typed(sql, &types).await?;
        self.statements.insert(sql, statement.clone());
        Ok(statement)
    }
}

fn typed<'a>(value: &'a Value<'_>) -> (&'a (dyn ToSql + Sync), Type) {
    match value {
        Value::Int(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}

fn bound<'a>(parameters: &'a [Value<'_>]) -> Vec<&'a (dyn ToSql + Sync)> {
    parameters.iter().map(|it| typed(it).0).collect()
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Cell {
    let read = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map(Cell::Int),
        Type::INT4 => row.try_get(column).map(|it: i32| Cell::Int(it.into())),
        Type::BOOL => row.try_get(column).map(|it: bool| Cell::Int(it.into())),
        Type::BYTEA => row.try_get(column).map(|it: Vec<u8>| Cell::Bytes(it.into())),
        _ => row.try_get(column).map(Cell::Text),
    };
    read.unwrap_or(Cell::Null)
}

impl Database for Postgres {
    /// `to_regclass` would go by a cache, and miss a table that another gateway has just made.
    fn has_table(&mut self, name: &str) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM pg_tables
            WHERE tablename::text = $1 AND schemaname = ANY(current_schemas(false))";
        Ok(!self.query(sql, &[Value::Text(name)])?.is_empty())
    }

    /// Reads need no transaction, which saves two round trips.
    fn begin(&mut self, writes: bool) -> Result<(), StoreError> {
        self.is_writing = writes;
        if writes { self.execute("BEGIN", &[]).map(drop) } else { Ok(()) }
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        if self.is_writing { self.execute("COMMIT", &[]).map(drop) } else { Ok(()) }
    }

    /// Hangs up, since the server may be gone.
    fn roll_back(&mut self) {
        if let Some(Link { driver, .. }) = self.link.take() {
            driver.abort();
            drop(self.runtime.block_on(driver));
        }
    }

    fn execute(&mut self, sql: &'static str, parameters: &[Value<'_>]) -> Result<u64, StoreError> {
        self.run(async |link| {
            let statement = link.prepare(sql, parameters).await?;
            link.client.execute(&statement, &bound(parameters)).await
        })
    }

    fn query(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<Vec<Row>, StoreError> {
        let rows = self.run(async |link| {
            let statement = link.prepare(sql, values).await?;
            link.client.query(&statement, &bound(values)).await
        })?;
        let cells = |row: &tokio_postgres::Row| (0..row.len()).map(|at| cell(row, at)).collect();
        Ok(rows.iter().map(cells).map(Row).collect())
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        let sql = "SELECT pg_advisory_xact_lock(hashtextextended('pqair ' || $1, 0))";
        self.execute(sql, &[Value::Text(name)]).map(drop)
    }
}
