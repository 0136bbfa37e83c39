//! SQL that both databases take: `$1` for a parameter, and BIGINT, TEXT and BYTEA for columns.

use zeroize::Zeroizing;

use super::{StateKey, StoreError};

/// What SQLite and PostgreSQL do differently.
pub(super) trait Database {
    /// Whether there is a table or view with this name.
    fn has_table(&mut self, name: &str) -> Result<bool, StoreError>;
    fn begin(&mut self, writes: bool) -> Result<(), StoreError>;
    fn commit(&mut self) -> Result<(), StoreError>;
    /// After any failure. The next transaction starts afresh.
    fn roll_back(&mut self);
    fn execute(&mut self, sql: &'static str, parameters: &[Value<'_>]) -> Result<u64, StoreError>;
    fn query(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<Vec<Row>, StoreError>;
    fn lock(&mut self, name: &str) -> Result<(), StoreError>;
    /// Outside a transaction. See [`Store::checkpoint`](super::Store::checkpoint).
    fn checkpoint(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// A statement's parameter.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// A BIGINT.
    Int(i64),
    /// A TEXT, which must hold no NUL.
    Text(&'a str),
    /// A BYTEA.
    Bytes(&'a [u8]),
}

/// Whatever can be a statement's parameter.
pub trait Parameter {
    /// As the database takes it.
    fn value(&self) -> Value<'_>;
}

macro_rules! parameters {
    ($($own:ty => |$it:ident| $value:expr),*) => {$(
        impl Parameter for $own {
            fn value(&self) -> Value<'_> {
                let $it = self;
                $value
            }
        }
    )*};
}

parameters! {
    i64 => |it| Value::Int(*it),
    str => |it| Value::Text(it),
    String => |it| Value::Text(it),
    [u8] => |it| Value::Bytes(it),
    Vec<u8> => |it| Value::Bytes(it),
    Zeroizing<Vec<u8>> => |it| Value::Bytes(it)
}

impl<const N: usize> Parameter for [u8; N] {
    fn value(&self) -> Value<'_> {
        Value::Bytes(self)
    }
}

impl<T: Parameter + ?Sized> Parameter for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

pub(super) enum Cell {
    Null,
    Int(i64),
    Text(String),
    Bytes(Zeroizing<Vec<u8>>),
}

/// One row of a result. A column that is NULL, missing or of another type reads as zero or empty.
pub struct Row(pub(super) Vec<Cell>);

impl Row {
    /// A number, or a truth as 1 or 0.
    pub fn int(&self, column: usize) -> i64 {
        if let Some(Cell::Int(number)) = self.0.get(column) { *number } else { 0 }
    }

    /// A TEXT.
    pub fn text(&self, column: usize) -> &str {
        if let Some(Cell::Text(text)) = self.0.get(column) { text } else { "" }
    }

    /// A BYTEA.
    pub fn bytes(&self, column: usize) -> &[u8] {
        if let Some(Cell::Bytes(bytes)) = self.0.get(column) { bytes } else { &[] }
    }
}

/// A stretch of time in which the store has surely not been set back, as to a backup.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

/// This process's row of `pqair_gateways`. A store that is set back has an older beat there.
pub(super) struct Heartbeat {
    pub id: i64,
    pub beat: i64,
    pub epoch: Epoch,
}

impl Heartbeat {
    pub(super) fn end_epoch(&mut self) {
        self.epoch.0 += 1;
    }
}

/// The store, for the length of one piece of work.
pub struct Transaction<'a> {
    pub(super) database: &'a mut dyn Database,
    pub(super) key: Option<&'a StateKey>,
    pub(super) heartbeat: &'a mut Heartbeat,
    pub(super) is_epoch_checked: bool,
}

fn values<'a>(parameters: &[&'a dyn Parameter]) -> Vec<Value<'a>> {
    parameters.iter().map(|it| Parameter::value(*it)).collect()
}

impl Transaction<'_> {
    /// Runs a statement, and gives the number of rows that it has changed.
    pub fn execute(
        &mut self,
        sql: &'static str,
        parameters: &[&dyn Parameter],
    ) -> Result<u64, StoreError> {
        self.database.execute(sql, &values(parameters))
    }

    /// Runs a statement, and gives its rows.
    pub fn query(
        &mut self,
        sql: &'static str,
        parameters: &[&dyn Parameter],
    ) -> Result<Vec<Row>, StoreError> {
        self.database.query(sql, &values(parameters))
    }

    /// The same for one that has at most one row.
    pub fn query_opt(
        &mut self,
        sql: &'static str,
        parameters: &[&dyn Parameter],
    ) -> Result<Option<Row>, StoreError> {
        Ok(self.query(sql, parameters)?.into_iter().next())
    }

    /// In a write: keeps out all others who lock this name, until the transaction ends. Without it,
    /// another gateway may change a row between two statements.
    pub fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        self.database.lock(name)
    }

    /// A secret as it is to be stored. `label` names its row, so that it cannot be moved to another.
    pub fn seal(&self, label: &[u8], secret: &[u8]) -> Result<Zeroizing<Vec<u8>>, StoreError> {
        let sealed = self.key.map_or_else(|| Some(secret.to_vec()), |key| key.seal(label, secret));
        let failed = || StoreError::Unavailable("the system's random generator failed".into());
        sealed.map(Zeroizing::new).ok_or_else(failed)
    }

    /// The secret again, unless it or its label has been changed.
    pub fn unseal(&self, label: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        self.key.map_or_else(|| Some(sealed.to_vec().into()), |key| key.unseal(label, sealed))
    }

    /// Tells this process from all others that use the store.
    pub(crate) fn gateway(&self) -> i64 {
        self.heartbeat.id
    }

    /// What was read in an earlier epoch may have been undone since, and then redone by others.
    pub(crate) fn epoch(&mut self) -> Result<Epoch, StoreError> {
        if !self.is_epoch_checked {
            let Heartbeat { id, beat, .. } = *self.heartbeat;
            let row = self.query_opt("SELECT beat FROM pqair_gateways WHERE id = $1", &[&id])?;
            if row.map_or(0, |row| row.int(0)) != beat {
                self.heartbeat.end_epoch();
            }
            self.is_epoch_checked = true;
        }
        Ok(self.heartbeat.epoch)
    }
}
