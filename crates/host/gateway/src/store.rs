//! What a restart must not lose, in SQLite or PostgreSQL.
//!
//! Any number of gateways may share one store. Each talks to it from a thread of its own, which
//! puts all the work that is waiting into one transaction.

mod key;
mod postgres;
mod schema;
mod sqlite;
mod takeovers;
mod transaction;
mod worker;

use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};

pub use key::StateKey;
pub(crate) use schema::command_weight;
pub(crate) use takeovers::Takeovers;
use tokio::sync::oneshot;
pub(crate) use transaction::Epoch;
pub use transaction::{Parameter, Row, Transaction, Value};
use worker::{Deferred, Health, Job, Mode, Worker};

/// Where a store is.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// In this process, and lost when it ends.
    Memory,
    /// In a SQLite file, which is made if need be.
    File(PathBuf),
    /// In the PostgreSQL database with this URL.
    Postgres(String),
}

/// A URL may hold a password, so it is not shown.
impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory => f.write_str("the store in memory"),
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}

/// Why the store did not do something.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// It is no store, or is damaged, newer, or sealed under another key. It is left as it is.
    #[error("{0}")]
    Refused(String),
    /// The database cannot be reached, or cannot write. A write may still have taken effect.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Another gateway's transaction was in the way, each time that this one was tried.
    #[error("the store is unavailable: its transactions keep colliding")]
    Conflict,
}

impl StoreError {
    /// Whether the fault is in what the store was opened with, so that waiting will not help.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    fn stopped() -> Self {
        Self::Unavailable("its thread has stopped".into())
    }
}

/// An open store. A clone is the same one.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<(Mode, Box<dyn Job>)>,
    deferred: Arc<Deferred>,
    health: Arc<Health>,
    is_durable: bool,
    takeovers: Option<Arc<Takeovers>>,
}

impl Store {
    /// Opens the store, and makes its tables if it is new. This blocks.
    ///
    /// `key` seals the secrets in it. PostgreSQL needs one.
    pub fn open(location: &Location, key: Option<StateKey>) -> Result<Self, StoreError> {
        if key.is_none() && matches!(location, Location::Postgres(_)) {
            return Err(StoreError::Refused(
                "a store in PostgreSQL needs --state-key FILE, which seals its secrets; give the \
                 one that its gateways have, or for a new store make one with `openssl rand -hex 32`"
                    .into(),
            ));
        }
        let ((jobs, queue), deferred) = (mpsc::channel(), Arc::<Deferred>::default());
        let health = Worker::start(location.clone(), key, queue, deferred.clone())?;
        let is_durable = *location != Location::Memory;
        let refuse = |error| StoreError::Refused(format!("{location:?}: {error}"));
        let takeovers = match location {
            Location::Memory => Some(Takeovers::in_memory()),
            Location::File(path) => Some(Takeovers::beside(path).map_err(refuse)?),
            Location::Postgres(_) => None,
        };
        Ok(Self { jobs, deferred, health, is_durable, takeovers: takeovers.map(Arc::new) })
    }

    /// Queues work that changes nothing.
    pub fn read<T: Send + 'static>(&self, work: impl Work<T>) -> Pending<T> {
        self.queue(Mode::Read, work)
    }

    /// Queues work that takes effect whole or not at all. Once it has succeeded, it is on disk.
    pub fn write<T: Send + 'static>(&self, work: impl Work<T>) -> Pending<T> {
        self.queue(Mode::Write, work)
    }

    /// Queues a write for which nobody waits. It is done within 50 ms, before any later
    /// [`write`](Self::write), or else once the store is back. It may be done twice, and a crash
    /// loses it.
    pub fn defer(&self, work: impl Work<()>) {
        if self.deferred.push(work) {
            drop(self.queue(Mode::Deferred, |_| Ok(())));
        }
    }

    /// Is ready when all that has been queued is on disk.
    pub fn flush(&self) -> Pending<()> {
        self.write(|_| Ok(()))
    }

    /// The same, and all of a SQLite store is then in its one file, and none in its `-wal` file.
    /// Call it before the program ends, since people copy and move that file alone.
    pub fn checkpoint(&self) -> Pending<()> {
        self.queue(Mode::Checkpoint, |_| Ok(()))
    }

    /// Why the store is failing, if it is. A write tests it every second. While it fails, all work
    /// is refused at once.
    pub fn health(&self) -> Result<(), StoreError> {
        self.health.get()
    }

    /// Whether it outlives this process.
    pub fn is_durable(&self) -> bool {
        self.is_durable
    }

    /// For one listener. PostgreSQL has none.
    pub(crate) fn takeovers(&self) -> Option<Takeovers> {
        self.takeovers.as_deref().cloned()
    }

    fn queue<T: Send + 'static>(&self, mode: Mode, work: impl Work<T>) -> Pending<T> {
        let (done, outcome) = oneshot::channel();
        match self.health() {
            Err(error) if mode != Mode::Deferred => drop(done.send(Err(error))),
            _ => drop(self.jobs.send((mode, worker::job(work, done)))),
        }
        Pending(outcome)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("health", &self.health()).finish_non_exhaustive()
    }
}

/// A closure for the store's thread. It runs again if its transaction has to be repeated. Its error
/// fails all the work in that transaction, so it gives only the [`Transaction`]'s own.
pub trait Work<T>: FnMut(&mut Transaction<'_>) -> Result<T, StoreError> + Send + 'static {}

impl<T, F> Work<T> for F where
    F: FnMut(&mut Transaction<'_>) -> Result<T, StoreError> + Send + 'static
{
}

/// The outcome of work that has been queued. The work is done even if this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Pending<T>(oneshot::Receiver<Result<T, StoreError>>);

impl<T> Pending<T> {
    /// Blocks until the work is done.
    ///
    /// # Panics
    /// In a task of a tokio runtime, which must await it instead.
    pub fn wait(self) -> Result<T, StoreError> {
        self.0.blocking_recv().unwrap_or_else(|_| Err(StoreError::stopped()))
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T, StoreError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|it| it.unwrap_or_else(|_| Err(StoreError::stopped())))
    }
}

/// The date as the tables have it: seconds since 1970.
pub(crate) fn now() -> i64 {
    pqair_pki::UnixTime::now().as_secs().cast_signed()
}
