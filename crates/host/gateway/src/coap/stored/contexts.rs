//! The table of OSCORE contexts.

use std::ops::Range;
use std::time::UNIX_EPOCH;

use pqair_crypto::{Random, Secret};
use pqair_edhoc::edhoc::ConnectionId;
use pqair_edhoc::oscore::STORED_LEN;
use pqair_pki::UnixTime;
use pqair_pki::host::SystemRandom;
use pqair_time::{Duration, Instant};
use zeroize::Zeroizing;

use super::provenance::Provenance;
use crate::coap::receipts::{Key, Receipt};
use crate::commands::note_protocol;
use crate::store::{self, Epoch, StoreError, Transaction};

/// The gateway's own sequence numbers that one write reserves. Only demands for Echo and
/// notifications take any.
pub(super) const RESERVE: u64 = 64;
/// A reservation begins no lower than the context's age in ticks of this many microseconds. A backup
/// forgets what was reserved after it, but the clock has passed all that. 2⁴⁰ ticks are 3.5 years.
const TICK_MICROS: i64 = 100;
/// While reservations are further ahead of the clock than a restore takes, no more are made.
const MOST_TICKS_AHEAD: i64 = 100_000 / TICK_MICROS;
/// Reservations that are further ahead than this show that the clock cannot be relied on.
const MOST_SKEW: i64 = 10_000_000 / TICK_MICROS;
const SEQUENCE_END: i64 = 1 << 40;

/// A gateway's claim to own a context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::coap) struct Tenure {
    /// Random, and new each time that the context is taken over.
    pub owner: i64,
    pub(super) epoch: Epoch,
    /// That of the trust which last judged the device.
    pub generation: u32,
    /// When the store last heard that the context is in use.
    pub touched: Instant,
}

pub(super) fn random_number() -> Result<i64, StoreError> {
    let mut bytes = [0; 8];
    SystemRandom.fill(&mut bytes).map_err(|error| StoreError::Unavailable(error.to_string()))?;
    Ok(i64::from_le_bytes(bytes))
}

fn now_in_micros() -> i64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_micros().try_into().unwrap_or(i64::MAX)
}

fn age_in_ticks(created: i64) -> i64 {
    now_in_micros().saturating_sub(created) / TICK_MICROS
}

pub(super) fn after(span: Duration) -> i64 {
    store::now() + (span.as_nanos().div_ceil(1_000_000_000)).cast_signed()
}

fn label(id: &ConnectionId, kind: &[u8]) -> Vec<u8> {
    [kind, id.as_bytes()].concat()
}

/// What a handshake has left.
pub(super) struct NewContext {
    pub id: ConnectionId,
    pub keys: Box<Secret<STORED_LEN>>,
    pub owner: i64,
    pub not_after: UnixTime,
    pub idle: Duration,
}

impl NewContext {
    /// Says whether its ID was free.
    pub(super) fn insert(
        &self,
        tx: &mut Transaction<'_>,
        provenance: &Provenance,
        [credential, issuers]: &[[u8; 32]; 2],
    ) -> Result<bool, StoreError> {
        let Provenance { identity, signs, suite, .. } = provenance;
        let keys = tx.seal(&provenance.label(&label(&self.id, b"context")), self.keys.expose())?;
        note_protocol(tx, identity, true)?;
        let inserted = tx.execute(
            "INSERT INTO pqair_contexts VALUES
            ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 0) ON CONFLICT DO NOTHING",
            &[
                &self.id.as_bytes(),
                identity,
                credential,
                issuers,
                &i64::from(*signs),
                suite,
                &keys,
                &now_in_micros(),
                &self.not_after.as_secs().cast_signed(),
                &after(self.idle),
                &self.owner,
                &RESERVE.cast_signed(),
            ],
        );
        let receipt = "INSERT INTO pqair_receipts VALUES ($1, 0, 0, $2)";
        Ok(inserted? == 1 && tx.execute(receipt, &[&self.id.as_bytes(), &[0_u8; 0]])? == 1)
    }
}

fn open_receipt(tx: &Transaction<'_>, id: &[u8], sealed: &[u8]) -> Option<(Key, Receipt)> {
    Receipt::decode(&tx.unseal(&label(&ConnectionId::new(id).ok()?, b"receipt"), sealed)?)
}

pub(super) fn receipt(
    tx: &mut Transaction<'_>,
    id: &ConnectionId,
) -> Result<Option<(Key, Receipt)>, StoreError> {
    let row =
        tx.query_opt("SELECT receipt FROM pqair_receipts WHERE id = $1", &[&id.as_bytes()])?;
    Ok(row.and_then(|row| open_receipt(tx, id.as_bytes(), row.bytes(0))))
}

/// The last receipt under any context of this device, which may ask again under a new one.
pub(super) fn last_receipt(
    tx: &mut Transaction<'_>,
    identity: &str,
) -> Result<Option<(Key, Receipt)>, StoreError> {
    let row = tx.query_opt(
        "SELECT id, receipt FROM pqair_contexts JOIN pqair_receipts USING (id)
        WHERE substr(identity, 1, 512) = substr($1, 1, 512) AND identity = $1 AND length(receipt) > 0
        ORDER BY answered DESC LIMIT 1",
        &[&identity],
    )?;
    Ok(row.and_then(|row| open_receipt(tx, row.bytes(0), row.bytes(1))))
}

pub(super) struct Loaded {
    pub provenance: Provenance,
    pub keys: Zeroizing<Vec<u8>>,
    /// In microseconds since 1970.
    pub created: i64,
    pub not_after: UnixTime,
    pub highest_received: u64,
    /// Whether a reservation must wait for the clock.
    pub is_ahead: bool,
}

pub(super) fn load(
    tx: &mut Transaction<'_>,
    id: &ConnectionId,
) -> Result<Option<Loaded>, StoreError> {
    let row = tx.query_opt(
        "SELECT identity, own.bytes, others.bytes, signs, suite, keys, created, not_after,
            pqair_contexts.highest, reserved, COALESCE(pqair_receipts.highest, 0)
        FROM pqair_contexts LEFT JOIN pqair_receipts USING (id)
        JOIN pqair_credentials own ON own.digest = credential
        JOIN pqair_credentials others ON others.digest = issuers
        WHERE id = $1 AND not_after >= $2 AND idle_until >= $2",
        &[&id.as_bytes(), &store::now()],
    )?;
    Ok(row.and_then(|row| {
        let provenance = Provenance::from_row(&row);
        Some(Loaded {
            keys: tx.unseal(&provenance.label(&label(id, b"context")), row.bytes(5))?,
            provenance,
            created: row.int(6),
            not_after: UnixTime::from_secs(row.int(7).cast_unsigned()),
            highest_received: row.int(8).max(row.int(10)).cast_unsigned(),
            is_ahead: (MOST_TICKS_AHEAD..=MOST_SKEW)
                .contains(&row.int(9).saturating_sub(age_in_ticks(row.int(6)))),
        })
    }))
}

pub(super) fn is_held(
    tx: &mut Transaction<'_>,
    id: &ConnectionId,
    tenure: &Tenure,
) -> Result<bool, StoreError> {
    let sql = "SELECT owner FROM pqair_contexts WHERE id = $1";
    let owner = tx.query_opt(sql, &[&id.as_bytes()])?.map(|row| row.int(0));
    Ok(owner == Some(tenure.owner) && tx.epoch()? == tenure.epoch)
}

pub(super) struct Reservation {
    pub numbers: Range<u64>,
    pub receipt: Option<(Key, Receipt)>,
}

/// Reserves sequence numbers for `owner`. With the number of a `request` it need not be the owner
/// yet, and shuts the last one out. No older request can do so afterwards.
pub(super) fn reserve(
    tx: &mut Transaction<'_>,
    (id, created): (&ConnectionId, i64),
    owner: i64,
    request: Option<u64>,
) -> Result<Option<Reservation>, StoreError> {
    let (ticks, count) = (age_in_ticks(created), RESERVE.cast_signed());
    let row = tx.query_opt(
        "UPDATE pqair_contexts
        SET owner = $3, reserved = $4 + CASE WHEN reserved > $5 THEN reserved ELSE $5 END,
            highest = CASE WHEN highest > $6 THEN highest ELSE $6 END
        WHERE id = $1 AND created = $2 AND (owner = $3 OR highest <= $6)
            AND reserved - $5 NOT BETWEEN $7 AND $8 RETURNING reserved",
        &[
            &id.as_bytes(),
            &created,
            &owner,
            &count,
            &ticks,
            &request.map_or(-1, u64::cast_signed),
            &MOST_TICKS_AHEAD,
            &MOST_SKEW,
        ],
    )?;
    let Some(row) = row else { return Ok(None) };
    let end = row.int(0);
    if end > SEQUENCE_END.min(ticks + MOST_SKEW) {
        return forget(tx, id, owner).map(|()| None);
    }
    let numbers = (end - count).cast_unsigned()..end.cast_unsigned();
    Ok(Some(Reservation { numbers, receipt: receipt(tx, id)? }))
}

/// Notes the device's latest request, and its receipt. Nothing that is safe rests on this.
pub(in crate::coap) fn note_answer(
    tx: &mut Transaction<'_>,
    id: &ConnectionId,
    highest_received: u64,
    receipt: Option<&[u8]>,
) -> Result<(), StoreError> {
    let sealed = receipt.map(|it| tx.seal(&label(id, b"receipt"), it)).transpose()?;
    let (highest, sealed) = (highest_received.cast_signed(), sealed.unwrap_or_default());
    let sql = "UPDATE pqair_receipts SET answered = $2, highest = $3, receipt = $4
        WHERE id = $1 AND highest <= $3";
    tx.execute(sql, &[&id.as_bytes(), &now_in_micros(), &highest, &sealed]).map(drop)
}

/// Keeps the context for another `idle`.
pub(in crate::coap) fn prolong(
    tx: &mut Transaction<'_>,
    id: &ConnectionId,
    idle: Duration,
) -> Result<(), StoreError> {
    let sql = "UPDATE pqair_contexts SET idle_until = $2 WHERE id = $1";
    tx.execute(sql, &[&id.as_bytes(), &after(idle)]).map(drop)
}

/// Deletes the context, unless another has taken it over.
pub(in crate::coap) fn forget(
    tx: &mut Transaction<'_>,
    id: &ConnectionId,
    owner: i64,
) -> Result<(), StoreError> {
    let sql = "DELETE FROM pqair_contexts WHERE id = $1 AND owner = $2";
    tx.execute(sql, &[&id.as_bytes(), &owner]).map(drop)
}

pub(super) fn revoke(tx: &mut Transaction<'_>, id: &ConnectionId) -> Result<(), StoreError> {
    tx.execute("DELETE FROM pqair_contexts WHERE id = $1", &[&id.as_bytes()]).map(drop)
}
