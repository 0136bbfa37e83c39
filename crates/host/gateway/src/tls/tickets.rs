//! Sessions in the store, so that a ticket outlives its gateway and serves at the others.
//!
//! No handshake waits for a write. A new session, and the end of a used one, are held here until
//! the store has them. Until then another gateway could take a used ticket once more. That gives
//! nobody anything: the ticket needs its key, each use has a fresh key exchange, and there is no
//! early data to replay (RFC 8446, section 8).

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use pqair_host::digest;
use pqair_tls::TICKET_LIFETIME_SECONDS;
use pqair_tls::rustls::server::StoresServerSessions;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use zeroize::Zeroizing;

use crate::store::{Store, StoreError, Transaction};
use crate::sync::lock;

/// After this long without the store's answer, a handshake is a full one.
const PATIENCE: Duration = Duration::from_secs(2);
/// Anyone can offer a ticket, so only this many look-ups are queued at the store.
const MOST_LOOKUPS: usize = 64;
/// Beyond this many changes that the store has not taken, no ticket is kept or accepted.
const MOST_UNWRITTEN: usize = 4096;
/// A quiet gateway writes each change at once. A busy one does so only this often, after a burst,
/// and leaves the rest to the store's own batches.
const PACE: Duration = Duration::from_millis(500);
const BURST: u32 = 16;
/// How long after a full handshake its tickets can follow one another (RFC 8446, section 4.6.1).
const CHAIN_MILLIS: i64 = 7 * 86_400_000;

/// A ticket's hash, so that the store alone does not tell which connection is whose.
type Id = [u8; 32];

/// A session as rustls encodes it, with its key and the device's chain.
struct Session {
    issued_millis: i64,
    /// When the device last proved its key, in a full handshake.
    proved_millis: i64,
    state: Zeroizing<Vec<u8>>,
}

pub(super) struct Tickets {
    store: Store,
    lookups: Arc<Semaphore>,
    unwritten: Arc<Mutex<Unwritten>>,
}

#[derive(Default)]
struct Unwritten {
    issued: HashMap<Id, Arc<Session>>,
    /// Used, or being looked up.
    taken: HashSet<Id>,
    since_trim: usize,
    /// When the writes so far would have been done, had they kept to the pace.
    paced_until: Option<Instant>,
}

/// Keeps an entry in [`Unwritten`] for as long as the store holds the work that owns this.
struct Held(Arc<Mutex<Unwritten>>, Id, fn(&mut Unwritten, &Id));

impl Drop for Held {
    fn drop(&mut self) {
        self.2(&mut lock(&self.0), &self.1);
    }
}

impl Tickets {
    pub(super) fn new(store: Store) -> Arc<Self> {
        let lookups = Semaphore::new(MOST_LOOKUPS).into();
        Arc::new(Self { store, lookups, unwritten: Arc::default() })
    }

    /// Uses up the ticket that a hello has offered. The store is to hold about `capacity` in all.
    pub(super) async fn for_handshake(
        self: &Arc<Self>,
        offered: Option<[u8; 32]>,
        capacity: usize,
    ) -> Arc<HandshakeSessions> {
        let found = async { Some((offered?, self.take(digest(&offered?)).await?)) };
        let offered = timeout(PATIENCE, found).await.unwrap_or_default();
        Arc::new(HandshakeSessions {
            tickets: self.clone(),
            capacity,
            offered,
            issued: None.into(),
        })
    }

    pub(super) async fn flush(&self) {
        // The store has logged its failure, and a lost ticket costs only a full handshake.
        let _ = self.store.flush().await;
    }

    async fn take(&self, id: Id) -> Option<Arc<Session>> {
        let turn = self.lookups.clone().acquire_owned().await;
        let unwritten = {
            let mut unwritten = lock(&self.unwritten);
            (unwritten.taken.len() < MOST_UNWRITTEN && unwritten.taken.insert(id)).then_some(())?;
            unwritten.issued.get(&id).cloned()
        };
        let held = Held(self.unwritten.clone(), id, |all, id| _ = all.taken.remove(id));
        let session = match unwritten {
            Some(session) => session,
            None => {
                let look_up = move |tx: &mut Transaction<'_>| {
                    let _until_it_is_done = &turn;
                    read(tx, &id)
                };
                self.store.read(look_up).await.ok()??.into()
            }
        };
        self.write(held, move |tx| tx.execute("DELETE FROM pqair_tickets WHERE id = $1", &[&id]));
        let age_millis = now_millis().saturating_sub(session.issued_millis);
        let is_proved = now_millis().saturating_sub(session.proved_millis) <= CHAIN_MILLIS;
        (is_proved && age_millis / 1000 <= TICKET_LIFETIME_SECONDS.cast_signed()).then_some(session)
    }

    fn put(&self, id: Id, session: Arc<Session>, capacity: usize) {
        let trims = {
            let mut unwritten = lock(&self.unwritten);
            if unwritten.issued.len() >= MOST_UNWRITTEN {
                return;
            }
            unwritten.issued.insert(id, session.clone());
            // Finding the oldest takes a walk along an index, so it is done only now and then.
            unwritten.since_trim = (unwritten.since_trim + 1) % (capacity / 16 + 1);
            unwritten.since_trim == 0
        };
        let held = Held(self.unwritten.clone(), id, |all, id| _ = all.issued.remove(id));
        self.write(held, move |tx| {
            let Session { issued_millis, proved_millis, state } = &*session;
            let sealed = tx.seal(&label(&id, [*issued_millis, *proved_millis]), state)?;
            tx.execute(
                "INSERT INTO pqair_tickets VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO NOTHING",
                &[&id, issued_millis, &sealed, proved_millis],
            )?;
            if trims { trim(tx, capacity) } else { Ok(0) }
        });
    }

    fn write(
        &self,
        held: Held,
        work: impl Fn(&mut Transaction<'_>) -> Result<u64, StoreError> + Send + 'static,
    ) {
        self.store.defer(move |tx: &mut Transaction<'_>| {
            let _until_it_is_written = &held;
            work(tx).map(drop)
        });
        let (now, mut unwritten) = (Instant::now(), lock(&self.unwritten));
        let paced_until = unwritten.paced_until.map_or(now, |it| it.max(now)) + PACE;
        if paced_until <= now + BURST * PACE {
            unwritten.paced_until = Some(paced_until);
            drop(self.store.flush());
        }
    }
}

fn read(tx: &mut Transaction<'_>, id: &Id) -> Result<Option<Session>, StoreError> {
    let sql = "SELECT issued_millis, proved_millis, state FROM pqair_tickets WHERE id = $1";
    Ok(tx.query_opt(sql, &[id])?.and_then(|row| {
        let dates @ [issued_millis, proved_millis] = [row.int(0), row.int(1)];
        let state = tx.unseal(&label(id, dates), row.bytes(2))?;
        Some(Session { issued_millis, proved_millis, state })
    }))
}

fn trim(tx: &mut Transaction<'_>, capacity: usize) -> Result<u64, StoreError> {
    tx.execute(
        "DELETE FROM pqair_tickets WHERE issued_millis <= (
            SELECT issued_millis FROM pqair_tickets ORDER BY issued_millis DESC LIMIT 1 OFFSET $1)",
        &[&i64::try_from(capacity).unwrap_or(i64::MAX)],
    )
}

/// The seal covers the dates too, so that a session cannot be made younger.
fn label(id: &Id, dates: [i64; 2]) -> Vec<u8> {
    [b"tls ticket", &id[..], dates.map(i64::to_be_bytes).as_flattened()].concat()
}

fn now_millis() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.as_millis() as i64)
}

/// What rustls sees of the store in one handshake, since it cannot wait for it.
pub(super) struct HandshakeSessions {
    tickets: Arc<Tickets>,
    capacity: usize,
    offered: Option<([u8; 32], Arc<Session>)>,
    issued: Mutex<Option<(Id, Session)>>,
}

impl HandshakeSessions {
    /// Keeps the new session, once its device has been accepted.
    pub(super) fn keep(&self, is_resumed: bool) {
        if let Some((id, mut session)) = lock(&self.issued).take() {
            if let Some((_, earlier)) = self.offered.as_ref().filter(|_| is_resumed) {
                session.proved_millis = earlier.proved_millis;
            }
            self.tickets.put(id, session.into(), self.capacity);
        }
    }
}

impl StoresServerSessions for HandshakeSessions {
    fn put(&self, ticket: Vec<u8>, state: Vec<u8>) -> bool {
        let now = now_millis();
        let session = Session { issued_millis: now, proved_millis: now, state: state.into() };
        lock(&self.issued).replace((digest(&ticket), session)).is_none()
    }

    /// Only TLS 1.2 uses a session twice.
    fn get(&self, _: &[u8]) -> Option<Vec<u8>> {
        None
    }

    fn take(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        let (offered, session) = self.offered.as_ref()?;
        (offered == ticket).then(|| session.state.to_vec())
    }

    fn can_cache(&self) -> bool {
        true
    }
}

impl std::fmt::Debug for HandshakeSessions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("HandshakeSessions")
    }
}
