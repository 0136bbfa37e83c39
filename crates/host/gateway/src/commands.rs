//! Commands for EDHOC devices, which wait in the [`Store`] until their device has acknowledged them.
//!
//! An [`Intake`] takes them from the broker. [`pqair_edhoc::command`] is the device's side.

mod intake;
mod lease;
mod queue;
mod resource;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::timeout;

pub use self::intake::Intake;
pub(crate) use self::queue::note_protocol;
use self::queue::{NewCommand, Status};
use crate::application::Application;
use crate::metrics::COMMANDS;
use crate::store::{self, Store, StoreError};
use crate::sync::lock;

/// How soon a gateway learns of a command that another has queued.
const POLL: Duration = Duration::from_millis(200);

/// What bounds the queues.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most commands that wait for one device. A further one is refused.
    pub per_device: usize,
    /// How long one waits, unless its message expires sooner.
    pub lifetime: Duration,
    /// Bytes of its topic and payload together. The listener's responses must have room for that.
    pub len: usize,
    /// Bytes of all devices' commands together, each with 256 for its row. Once they have so many,
    /// a further one is refused.
    pub space: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let lifetime = Duration::from_secs(7 * 24 * 3600);
        Self { per_device: 100, lifetime, len: 16_000, space: 256 << 20 }
    }
}

/// The queues of all devices. A clone is the same one.
#[derive(Clone)]
pub struct Commands(Arc<Shared>);

type Watcher = Box<dyn Fn(&str) -> bool + Send>;

struct Shared {
    store: Store,
    limits: Limits,
    /// The devices for which something may wait, with the newest ID and the last expiry. It spares
    /// all others' readings a look into the store. It is absent until it has been filled.
    waiting: Mutex<Option<HashMap<String, (i64, i64)>>>,
    watchers: Mutex<Vec<Watcher>>,
    has_queued: Notify,
    has_settled: Notify,
}

impl Commands {
    /// The queues in this store. Run [`watch`](Self::watch) beside the listeners.
    pub fn new(store: Store, limits: Limits) -> Self {
        let (waiting, watchers, has_queued, has_settled) = Default::default();
        Self(Arc::new(Shared { store, limits, waiting, watchers, has_queued, has_settled }))
    }

    /// The application that answers for `/commands`, and marks the other's answers while commands wait.
    pub fn in_front_of(&self, application: Arc<dyn Application>) -> Arc<dyn Application> {
        Arc::new(resource::Resource::new(self.clone(), application))
    }

    /// Queues a command that comes from no broker, and says whether it was within the limits.
    /// `topic` is the device's own, such as `commands/door`.
    pub async fn push(
        &self,
        identity: &str,
        topic: &str,
        payload: &[u8],
    ) -> Result<bool, StoreError> {
        let (command, limits) = (NewCommand::new(identity, topic, payload), self.0.limits);
        let status = self.0.store.write(move |tx| queue::push(tx, &command, &limits)).await?;
        self.pushed(identity, status);
        Ok(status == Status::Queued)
    }

    fn pushed(&self, identity: &str, status: Status) {
        COMMANDS.count([status.name()]);
        if status == Status::Queued {
            self.0.has_queued.notify_one();
        } else {
            let cause = status.cause().unwrap_or_default();
            tracing::warn!(identity, "a command for {identity} is refused: {cause}");
            self.0.has_settled.notify_one();
        }
    }

    /// Follows what this gateway and others put into the queues. It never ends.
    pub async fn watch(self) -> std::io::Result<()> {
        let (mut newest, mut first, mut swept) = (0, HashMap::new(), store::now());
        loop {
            let news = self.0.store.read(move |tx| queue::newer_than(tx, newest)).await;
            for (identity, id, expires) in news.iter().flatten() {
                newest = *id;
                let Some(expires) = expires else { continue };
                let mut waiting = lock(&self.0.waiting);
                let all = waiting.as_mut().unwrap_or(&mut first);
                let known = all.entry(identity.clone()).or_default();
                *known = (*id, known.1.max(*expires));
                drop(waiting);
                self.tell_watchers(identity);
            }
            if news.as_ref().is_ok_and(|news| !news.is_empty()) {
                continue;
            }
            if news.is_ok() {
                let (mut waiting, now) = (lock(&self.0.waiting), store::now());
                let all = waiting.get_or_insert_with(|| std::mem::take(&mut first));
                if now.abs_diff(swept) >= 60 {
                    all.retain(|_, (_, expires)| *expires >= now);
                    swept = now;
                }
            }
            let _ = timeout(POLL, self.0.has_queued.notified()).await;
        }
    }

    /// `watcher` is told whose oldest command may have changed, until it returns false.
    pub(crate) fn on_change(&self, watcher: impl Fn(&str) -> bool + Send + 'static) {
        lock(&self.0.watchers).push(Box::new(watcher));
    }

    fn tell_watchers(&self, identity: &str) {
        lock(&self.0.watchers).retain(|watcher| watcher(identity));
    }

    fn may_wait(&self, identity: &str) -> bool {
        lock(&self.0.waiting).as_ref().is_none_or(|all| all.contains_key(identity))
    }

    /// Asks the store. If that fails, the device is better off asking too.
    async fn waits(&self, identity: &str) -> bool {
        let newest = |all: &HashMap<String, (i64, i64)>| all.get(identity).map(|it| it.0);
        let (before, own) = (lock(&self.0.waiting).as_ref().and_then(newest), identity.to_owned());
        let waits = self.0.store.read(move |tx| queue::count(tx, &own)).await != Ok(0);
        if let Some(all) =
            lock(&self.0.waiting).as_mut().filter(|all| !waits && newest(all) == before)
        {
            all.remove(identity);
        }
        waits
    }
}
