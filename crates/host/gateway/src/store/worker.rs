//! The thread that owns the connection to the database.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use pqair_crypto::Random;
use pqair_pki::host::SystemRandom;
use tokio::sync::oneshot;

use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::transaction::{Database, Heartbeat};
use super::{Epoch, Location, StateKey, StoreError, Transaction, Work, schema};
use crate::sync::lock;

const BEAT: Duration = Duration::from_secs(1);
/// How soon a store that fails is tried again.
const RETRY: Duration = Duration::from_millis(250);
/// After this long without a beat, a backup may hold the latest one.
const PAUSE: Duration = Duration::from_secs(5);
const SWEEP: Duration = Duration::from_secs(60);
const DEFERRAL: Duration = Duration::from_millis(50);
/// The most jobs that wait for each other in one transaction.
const BATCH: usize = 1024;
/// The most deferred jobs that wait for a store that fails.
const MOST_DEFERRED: usize = 1 << 16;
const ATTEMPTS: usize = 3;
/// What a store that has failed must take before it counts as well. A full disk still has room to
/// change a page.
const PADDING_LEN: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
    /// A write, and then a checkpoint.
    Checkpoint,
    /// Only says that [`Deferred`] has work again.
    Deferred,
}

pub(super) trait Job: Send {
    fn run(&mut self, tx: &mut Transaction<'_>) -> Result<(), StoreError>;
    fn finish(self: Box<Self>, committed: &Result<(), StoreError>);
}

struct Typed<F, T> {
    work: F,
    value: Option<T>,
    done: oneshot::Sender<Result<T, StoreError>>,
}

pub(super) fn job<T: Send + 'static>(
    work: impl Work<T>,
    done: oneshot::Sender<Result<T, StoreError>>,
) -> Box<dyn Job> {
    Box::new(Typed { work, value: None, done })
}

impl<F: Work<T>, T: Send> Job for Typed<F, T> {
    fn run(&mut self, tx: &mut Transaction<'_>) -> Result<(), StoreError> {
        self.value = Some((self.work)(tx)?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: &Result<(), StoreError>) {
        let Self { value, done, .. } = *self;
        drop(done.send(committed.clone().and_then(|()| value.ok_or_else(StoreError::stopped))));
    }
}

/// Writes for which nobody waits. They gather here, so that each need not wake the thread.
#[derive(Default)]
pub(super) struct Deferred(Mutex<Vec<Box<dyn Work<()>>>>);

impl Deferred {
    /// Says whether it is the first, of which the thread must be told.
    pub(super) fn push(&self, work: impl Work<()>) -> bool {
        let mut all = lock(&self.0);
        if all.len() < MOST_DEFERRED {
            all.push(Box::new(work));
        }
        all.len() == 1
    }

    fn take(&self) -> Vec<Box<dyn Work<()>>> {
        std::mem::take(&mut lock(&self.0))
    }
}

#[derive(Default)]
pub(super) struct Health(Mutex<Option<StoreError>>);

impl Health {
    pub(super) fn get(&self) -> Result<(), StoreError> {
        lock(&self.0).clone().map_or(Ok(()), Err)
    }

    fn set(&self, now: Option<StoreError>) {
        let mut before = lock(&self.0);
        match (&*before, &now) {
            (None, Some(StoreError::Refused(why))) => tracing::warn!("the store fails: {why}"),
            (None, Some(error)) => tracing::warn!("{error}"),
            (Some(_), None) => tracing::info!("the store is available again"),
            _ => {}
        }
        *before = now;
    }
}

pub(super) struct Worker {
    database: Box<dyn Database>,
    key: Option<StateKey>,
    heartbeat: Heartbeat,
    /// By the calendar, which goes on while the system sleeps.
    last_beat: SystemTime,
    health: Arc<Health>,
    deferred: Arc<Deferred>,
    /// Deferred jobs whose transaction has failed.
    retried: Vec<Box<dyn Work<()>>>,
    /// Transactions in a row that have failed with the deferred jobs in them.
    deferred_failures: usize,
    next_beat: Instant,
    next_sweep: Instant,
    next_flush: Option<Instant>,
}

impl Worker {
    /// Returns once the store is open.
    pub(super) fn start(
        location: Location,
        key: Option<StateKey>,
        queue: Receiver<(Mode, Box<dyn Job>)>,
        deferred: Arc<Deferred>,
    ) -> Result<Arc<Health>, StoreError> {
        let (tell, opened) = mpsc::channel();
        let serve = move || match Self::open(&location, key, deferred) {
            Ok(worker) => {
                drop(tell.send(Ok(worker.health.clone())));
                worker.serve(&queue);
            }
            Err(error) => drop(tell.send(Err(match error {
                StoreError::Refused(why) => StoreError::Refused(format!("{location:?}: {why}")),
                StoreError::Unavailable(why) => {
                    StoreError::Unavailable(format!("{location:?}: {why}"))
                }
                error => error,
            }))),
        };
        let thread = thread::Builder::new().name("store".into()).spawn(serve);
        thread.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        opened.recv().unwrap_or_else(|_| Err(StoreError::stopped()))
    }

    fn open(
        location: &Location,
        key: Option<StateKey>,
        deferred: Arc<Deferred>,
    ) -> Result<Self, StoreError> {
        let mut id = [0; 8];
        SystemRandom.fill(&mut id).map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let mut heartbeat =
            Heartbeat { id: i64::from_le_bytes(id), beat: 0, epoch: Epoch::default() };
        let database: Box<dyn Database> = match location {
            Location::Memory => Box::new(Sqlite::in_memory()?),
            Location::File(path) => {
                if let Some(database) = &mut Sqlite::inspect(path)? {
                    let (key, heartbeat) = (key.as_ref(), &mut heartbeat);
                    let is_epoch_checked = false;
                    schema::check(&mut Transaction { database, key, heartbeat, is_epoch_checked })?;
                }
                Box::new(Sqlite::open(path)?)
            }
            Location::Postgres(url) => Box::new(Postgres::new(url)?),
        };
        let now = Instant::now();
        let mut worker = Self {
            database,
            key,
            heartbeat,
            last_beat: SystemTime::now(),
            health: Arc::default(),
            deferred,
            retried: Vec::new(),
            deferred_failures: 0,
            next_beat: now,
            next_sweep: now,
            next_flush: None,
        };
        worker.transact(true, &mut schema::prepare).map(|()| worker)
    }

    fn serve(mut self, queue: &Receiver<(Mode, Box<dyn Job>)>) {
        loop {
            let flush = self.next_flush.filter(|_| self.health.get().is_ok());
            let wake = flush.map_or(self.next_beat, |it| it.min(self.next_beat));
            let first = match queue.recv_timeout(wake.saturating_duration_since(Instant::now())) {
                Err(RecvTimeoutError::Disconnected) => return self.run_batch(Vec::new(), true),
                first => first.ok(),
            };
            let (mut jobs, mut checkpoints, mut writes) = (Vec::new(), Vec::new(), false);
            for (mode, job) in first.into_iter().chain(queue.try_iter()).take(BATCH) {
                writes |= mode == Mode::Write;
                match mode {
                    Mode::Read | Mode::Write => jobs.push(job),
                    Mode::Checkpoint => checkpoints.push(job),
                    Mode::Deferred => {
                        self.next_flush.get_or_insert_with(|| Instant::now() + DEFERRAL);
                    }
                }
            }
            let since_beat = self.last_beat.elapsed().unwrap_or_else(|early| early.duration());
            if since_beat > PAUSE {
                self.heartbeat.end_epoch();
            }
            if Instant::now() >= self.next_beat {
                self.beat();
            }
            if writes || self.next_flush.is_some_and(|due| Instant::now() >= due) {
                self.run_batch(jobs, true);
            } else if !jobs.is_empty() {
                self.run_batch(jobs, false);
            }
            if !checkpoints.is_empty() {
                let outcome = self.attempt(&mut checkpoints, true);
                let outcome = outcome.and_then(|()| self.database.checkpoint());
                checkpoints.into_iter().for_each(|job| job.finish(&outcome));
            }
        }
    }

    fn run_batch(&mut self, mut jobs: Vec<Box<dyn Job>>, writes: bool) {
        let outcome = self.attempt(&mut jobs, writes);
        jobs.into_iter().for_each(|job| job.finish(&outcome));
    }

    /// One transaction for the jobs, and for the deferred ones too if it writes.
    fn attempt(&mut self, jobs: &mut [Box<dyn Job>], writes: bool) -> Result<(), StoreError> {
        self.health.get().and_then(|()| {
            let mut deferred = Vec::new();
            if writes {
                deferred.extend(self.retried.drain(..).chain(self.deferred.take()));
            }
            let outcome = self.transact(writes, &mut |tx| {
                deferred.iter_mut().try_for_each(|work| work(tx))?;
                jobs.iter_mut().try_for_each(|job| job.run(tx))
            });
            if writes {
                // They may be the cause, and must then not fail the store for good.
                self.deferred_failures += 1;
                if outcome.is_err() && self.deferred_failures < ATTEMPTS {
                    self.retried = deferred;
                } else {
                    (self.deferred_failures, self.next_flush) = (0, None);
                }
            }
            outcome.inspect_err(|error| {
                self.health.set(Some(error.clone()));
                self.next_beat = Instant::now();
            })
        })
    }

    /// Tests the store with a write, and now and then deletes what has expired.
    fn beat(&mut self) {
        let (has_failed, sweeps) = (self.health.get().is_err(), Instant::now() >= self.next_sweep);
        let mut padding = vec![0; if has_failed { PADDING_LEN } else { 0 }];
        // PostgreSQL would compress zeros.
        let _ = SystemRandom.fill(&mut padding);
        let (id, beat) = (self.heartbeat.id, self.heartbeat.beat + 1);
        let outcome = self.transact(true, &mut |tx| {
            // It may be another database by now.
            has_failed.then(|| schema::prepare(tx)).transpose()?;
            tx.epoch()?;
            tx.execute(
                "INSERT INTO pqair_gateways VALUES ($1, $2, $3, $4)
                ON CONFLICT (id) DO UPDATE SET beat = $2, seen = $3, padding = $4",
                &[&id, &beat, &super::now(), &padding],
            )?;
            if sweeps { schema::sweep(tx) } else { Ok(()) }
        });
        let now = Instant::now();
        if outcome.is_ok() {
            (self.heartbeat.beat, self.last_beat) = (beat, SystemTime::now());
        }
        if sweeps {
            self.next_sweep = now + SWEEP;
        }
        self.next_beat = now + if outcome.is_ok() { BEAT } else { RETRY };
        self.health.set(outcome.err());
    }

    fn transact(
        &mut self,
        writes: bool,
        work: &mut dyn FnMut(&mut Transaction<'_>) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let Self { database, key, heartbeat, .. } = self;
        let (database, key) = (&mut **database, key.as_ref());
        let mut outcome = Ok(());
        for _ in 0..ATTEMPTS {
            outcome = database.begin(writes).and_then(|()| {
                work(&mut Transaction { database, key, heartbeat, is_epoch_checked: false })?;
                database.commit()
            });
            if outcome.is_err() {
                database.roll_back();
            }
            if outcome != Err(StoreError::Conflict) {
                break;
            }
        }
        outcome.inspect_err(|_| heartbeat.end_epoch())
    }
}
