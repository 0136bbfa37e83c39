//! The table of resumption keys. None is held in memory: each resumption looks its key up.

use std::sync::OnceLock;

use pqair_edhoc::edhoc::{Config, Resumption, SharedKey, SharedKeys};
use pqair_pki::UnixTime;
use zeroize::Zeroizing;

use super::contexts::random_number;
use super::provenance::Provenance;
use crate::store::{self, Store, StoreError, Transaction};

/// Two bytes name a key, so a million keys have about 16 to a name.
const MOST_CANDIDATES: i64 = 64;

/// A key as it is stored: its hash's number in four bytes, and its secret.
#[derive(Clone, Default)]
pub(super) struct Key {
    kid: Vec<u8>,
    bytes: Zeroizing<Vec<u8>>,
}

impl Key {
    pub(super) fn of(key: &Resumption) -> Self {
        let bytes = [&key.hash_algorithm().to_le_bytes(), key.expose_secret()].concat().into();
        Self { kid: key.kid().to_vec(), bytes }
    }
}

/// One key of those that go back to one full handshake.
#[derive(Clone)]
pub(super) struct Candidate {
    pub chain: i64,
    pub provenance: Provenance,
    pub key: Key,
    /// Of our credential in that handshake.
    thumbprint: Vec<u8>,
    not_after: UnixTime,
}

fn label(provenance: &Provenance, chain: i64) -> Vec<u8> {
    provenance.label(&[&b"resumption"[..], &chain.to_le_bytes()].concat())
}

/// Makes room for one more of the `most` keys that a credential may have, so that one device cannot
/// push out all others'.
pub(super) fn make_room(
    tx: &mut Transaction<'_>,
    credential: &[u8; 32],
    most: usize,
) -> Result<(), StoreError> {
    let sql = "DELETE FROM pqair_resumptions WHERE id IN (SELECT id FROM pqair_resumptions
        WHERE credential = $1 ORDER BY began DESC LIMIT 9000000000000 OFFSET $2)";
    let kept = i64::try_from(most.saturating_sub(1)).unwrap_or(i64::MAX);
    tx.execute(sql, &[credential, &kept]).map(drop)
}

/// Stores the key that a full handshake has left.
pub(super) fn begin(
    tx: &mut Transaction<'_>,
    (provenance, [credential, issuers]): (&Provenance, &[[u8; 32]; 2]),
    (key, thumbprint): &(Key, [u8; 8]),
    not_after: UnixTime,
    expires: i64,
) -> Result<(), StoreError> {
    let (Provenance { identity, signs, suite, .. }, chain) = (provenance, random_number()?);
    let (sealed, not_after) =
        (tx.seal(&label(provenance, chain), &key.bytes)?, not_after.as_secs());
    tx.execute(
        "INSERT INTO pqair_resumptions VALUES
        ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $13) ON CONFLICT DO NOTHING",
        &[
            &chain,
            identity,
            credential,
            issuers,
            &i64::from(*signs),
            suite,
            thumbprint,
            &store::now(),
            &not_after.cast_signed(),
            &expires.min(not_after.cast_signed()),
            &key.kid,
            &sealed,
            &[0_u8; 0],
        ],
    )
    .map(drop)
}

/// Stores the key that a resumption has left. The one that it used stays, since the device may miss
/// the answer.
pub(super) fn advance(
    tx: &mut Transaction<'_>,
    used: &Candidate,
    next: &Key,
) -> Result<(), StoreError> {
    let label = label(&used.provenance, used.chain);
    let (newer, older) = (tx.seal(&label, &next.bytes)?, tx.seal(&label, &used.key.bytes)?);
    tx.execute(
        "UPDATE pqair_resumptions SET kid = $2, secret = $3, earlier_kid = $4, earlier_secret = $5
        WHERE id = $1",
        &[&used.chain, &next.kid, &newer, &used.key.kid, &older],
    )
    .map(drop)
}

fn load(tx: &mut Transaction<'_>, kid: &[u8]) -> Result<Vec<Candidate>, StoreError> {
    let rows = tx.query(
        "SELECT identity, own.bytes, others.bytes, signs, suite, id, thumbprint, not_after,
            kid, secret, earlier_kid, earlier_secret
        FROM pqair_resumptions JOIN pqair_credentials own ON own.digest = credential
        JOIN pqair_credentials others ON others.digest = issuers
        WHERE (kid = $1 OR earlier_kid = $1) AND expires >= $2 LIMIT $3",
        &[&kid, &store::now(), &MOST_CANDIDATES],
    )?;
    let keys = rows.iter().flat_map(|row| [(row, 8), (row, 10)]);
    let candidates = keys.filter(|(row, at)| row.bytes(*at) == kid).filter_map(|(row, at)| {
        let (provenance, chain) = (Provenance::from_row(row), row.int(5));
        let bytes = tx.unseal(&label(&provenance, chain), row.bytes(at + 1))?;
        let (thumbprint, not_after) = (row.bytes(6).to_vec(), row.int(7).cast_unsigned());
        let (key, not_after) = (Key { kid: kid.to_vec(), bytes }, UnixTime::from_secs(not_after));
        Some(Candidate { chain, provenance, key, thumbprint, not_after })
    });
    Ok(candidates.collect())
}

/// The keys, for one slow step. It blocks on the store, which a worker thread may do.
pub(super) struct Lookup<'a> {
    store: &'a Store,
    config: &'a Config<'a>,
    found: OnceLock<Vec<Candidate>>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(store: &'a Store, config: &'a Config<'a>) -> Self {
        Self { store, config, found: OnceLock::new() }
    }

    /// What the step was given as its candidate with this index.
    pub(super) fn get(&self, index: usize) -> Option<&Candidate> {
        self.found.get()?.get(index)
    }

    fn own_credential(&self, candidate: &Candidate) -> Option<&'a [u8]> {
        let mut all = self.config.identities().iter().map(|own| own.credential());
        all.find(|it| it.thumbprint()[..] == candidate.thumbprint).map(|it| it.bytes())
    }
}

impl SharedKeys for Lookup<'_> {
    fn candidate(&self, kid: &[u8], index: usize) -> Option<SharedKey<'_>> {
        let found = self.found.get_or_init(|| {
            let kid = kid.to_vec();
            // If the store fails, the device falls back on a full handshake, and is told 5.03.
            let mut found = self.store.read(move |tx| load(tx, &kid)).wait().unwrap_or_default();
            found.retain(|it| self.own_credential(it).is_some());
            found
        });
        let candidate @ Candidate { provenance, key, .. } = found.get(index)?;
        let ((hash, secret), own) =
            (key.bytes.split_first_chunk()?, self.own_credential(candidate)?);
        let shared = SharedKey::new(&key.kid, secret, &provenance.credential, own).ok()?;
        Some(
            shared
                .with_hash_algorithm(i32::from_le_bytes(*hash))
                .with_not_after(candidate.not_after),
        )
    }
}
