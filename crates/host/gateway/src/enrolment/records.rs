//! The certificates that gateways have issued, and the devices that are shut out or let back.

use std::collections::HashSet;
use std::sync::Arc;

use pqair_crypto::Random;
use pqair_crypto::hash::{SHA256_LEN, sha256};
use pqair_host::Peer;
use pqair_host::pki::Issued;
use pqair_pki::host::{CertificateBuf, Reason, Revocation, SystemRandom};
use pqair_pki::{Certificate, UnixTime};

use super::issuing::parties;
use super::settings::SignedList;
use super::{Refusal, Settings};
use crate::store::{Row, Store, StoreError, Transaction, now};

const DAY_SECS: i64 = 86_400;
/// Rows of one transaction, so that devices' work gets its turn between them.
const BATCH: usize = 256;

/// The store has worked, whether or not the device is refused.
type Verdict<T> = Result<Result<T, Refusal>, StoreError>;

fn digest(bytes: &[u8]) -> [u8; SHA256_LEN] {
    let mut digest = [0; SHA256_LEN];
    sha256(&[bytes], &mut digest);
    digest
}

fn secs(time: UnixTime) -> i64 {
    time.as_secs().cast_signed()
}

fn time(secs: i64) -> UnixTime {
    UnixTime::from_secs(secs.cast_unsigned())
}

/// A device's claim to a certificate for one key.
pub(super) struct Claim {
    peer: Peer,
    domain: String,
    key_hash: [u8; SHA256_LEN],
    issuer: CertificateBuf,
    per_day: u32,
}

impl Claim {
    pub fn new(settings: &Settings, peer: &Peer, key: &[u8]) -> Result<Self, Refusal> {
        let (issuing, _) = parties(settings, peer)?;
        let issuer = issuing.issuer.identity().chain()[0].clone();
        let domain = settings.domains.name_of_ca(&issuer.view()).to_owned();
        Ok(Self {
            peer: peer.clone(),
            domain,
            key_hash: digest(key),
            issuer,
            per_day: issuing.per_day,
        })
    }
}

/// Refuses a device that is shut out. A credential that may only enrol is also refused once a
/// later one has been used, unless the operator has let the device back.
pub(super) fn check_standing(tx: &mut Transaction<'_>, peer: &Peer) -> Verdict<()> {
    let identity = &peer.identity();
    let sql =
        "SELECT MAX(shuts_out), MAX(CASE WHEN issued > 0 AND is_used = 1 THEN not_after ELSE 0 END)
               FROM pqair_certificates WHERE identity = $1";
    let row = tx.query_opt(sql, &[identity])?;
    let [shuts_out, latest_end] =
        [0, 1].map(|column| row.as_ref().map_or(0, |row| row.int(column)));
    let is_spent = match peer.certificate() {
        _ if peer.is_from_factory() => latest_end > 0,
        Some(held) => peer.has_expired() && latest_end > secs(held.not_after()),
        None => false,
    };
    let admission = "SELECT ends FROM pqair_admissions WHERE identity = $1 AND ends >= $2";
    let revoked = "SELECT reason FROM pqair_certificates WHERE fingerprint = $1 AND reason <> ''";
    Ok(if shuts_out != 0 {
        Err(Refusal::ShutOut)
    } else if tx.query_opt(revoked, &[peer.fingerprint()])?.is_some() {
        Err(Refusal::Revoked)
    } else if is_spent && tx.query_opt(admission, &[identity, &now()])?.is_none() {
        Err(Refusal::Spent)
    } else {
        Ok(())
    })
}

/// Decides on a claim. It gives the certificate that answers it already, if that has never been used.
pub(super) fn judge(tx: &mut Transaction<'_>, claim: &Claim) -> Verdict<Option<CertificateBuf>> {
    if let Err(refusal) = check_standing(tx, &claim.peer)? {
        return Ok(Err(refusal));
    }
    let identity = &claim.peer.identity();
    let sql =
        "SELECT der, is_used, reason FROM pqair_certificates WHERE identity = $1 AND key_hash = $2";
    let earlier = tx.query(sql, &[identity, &claim.key_hash])?;
    if earlier.iter().any(|row| Reason::named(row.text(2)).is_some_and(shuts_out)) {
        return Ok(Err(Refusal::RevokedKey));
    }
    let unused = earlier.iter().filter(|row| row.int(1) == 0 && row.text(2).is_empty());
    let mut unused = unused.flat_map(|row| CertificateBuf::from_der(row.bytes(0).to_vec()));
    let serves = |it: &CertificateBuf| {
        it.view().claims_issuer(&claim.issuer.view()) && it.view().not_after() > UnixTime::now()
    };
    if let Some(certificate) = unused.find(serves) {
        return Ok(Ok(Some(certificate)));
    }
    let sql = "SELECT COUNT(*) FROM pqair_certificates WHERE identity = $1 AND issued > $2";
    let count = tx.query_opt(sql, &[identity, &(now() - DAY_SECS)])?.map_or(0, |row| row.int(0));
    Ok(if count < claim.per_day.into() { Ok(None) } else { Err(Refusal::TooMany(claim.per_day)) })
}

/// Records a new certificate, unless [`judge`] now says otherwise. The one that the device came
/// with is recorded too, so that revoking it shuts out all that has followed from it.
pub(super) fn add(
    tx: &mut Transaction<'_>,
    claim: &Claim,
    new: &CertificateBuf,
) -> Verdict<Option<CertificateBuf>> {
    tx.lock(&format!("enrolment of {}", claim.peer.identity()))?;
    let verdict = judge(tx, claim)?;
    if verdict != Ok(None) {
        return Ok(verdict);
    }
    // Another gateway's late note of this use would supersede the new certificate.
    if counts_as_use(&claim.peer) {
        note_use(tx, &claim.peer)?;
    }
    let held = claim.peer.certificate().map(|held| (held, 0));
    for (one, issued) in held.into_iter().chain([(new.view(), now())]) {
        tx.execute(
            "INSERT INTO pqair_certificates VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, '', 0, $10)
             ON CONFLICT DO NOTHING",
            &[
                &digest(one.der()),
                &claim.peer.identity(),
                &claim.domain,
                &one.issuer().der(),
                &one.serial_number(),
                &digest(one.public_key().der()),
                &secs(one.not_after()),
                &issued,
                &i64::from(issued == 0),
                &one.der(),
            ],
        )?;
    }
    Ok(verdict)
}

pub(super) fn counts_as_use(peer: &Peer) -> bool {
    peer.certificate().is_some() && !peer.is_from_factory() && !peer.has_expired()
}

/// The first use of a new certificate ends its device's admission. It also supersedes those that were
/// never used, which a copy of the earlier key may have got.
pub(super) fn note_use(tx: &mut Transaction<'_>, peer: &Peer) -> Result<(), StoreError> {
    let sql = "UPDATE pqair_certificates SET is_used = 1 WHERE fingerprint = $1 AND is_used = 0";
    if tx.execute(sql, &[peer.fingerprint()])? == 0 {
        return Ok(());
    }
    let sql = "UPDATE pqair_certificates SET revoked = $1, reason = $2
               WHERE identity = $3 AND is_used = 0 AND reason = ''";
    let superseded = tx.execute(sql, &[&now(), &Reason::Superseded.name(), &peer.identity()])?;
    let sql = "DELETE FROM pqair_admissions WHERE identity = $1";
    if superseded + tx.execute(sql, &[&peer.identity()])? > 0 { announce(tx) } else { Ok(()) }
}

/// Has every gateway read the admissions again. A count could repeat once a backup is restored.
fn announce(tx: &mut Transaction<'_>) -> Result<(), StoreError> {
    let mut version = [0; 8];
    SystemRandom.fill(&mut version).map_err(|error| StoreError::Unavailable(error.to_string()))?;
    let sql = "INSERT INTO pqair_admissions_version VALUES (1, $1)
               ON CONFLICT (id) DO UPDATE SET version = excluded.version";
    tx.execute(sql, &[&i64::from_le_bytes(version)]).map(drop)
}

/// Gives the settings' domains the admissions, unless they have the `known` version. Returns the
/// version that they have now.
pub(super) async fn copy_admissions(
    store: &Store,
    known: Option<i64>,
    settings: &Settings,
) -> Result<i64, StoreError> {
    let read = store.read(move |tx| {
        let row = tx.query_opt("SELECT version FROM pqair_admissions_version", &[])?;
        let version = row.map_or(0, |row| row.int(0));
        if known == Some(version) {
            return Ok((version, None));
        }
        let sql =
            "SELECT identity, shuts_out, fingerprint FROM pqair_certificates WHERE reason <> ''";
        let rows = tx.query(sql, &[])?;
        let shut_out = rows.iter().filter(|row| row.int(1) != 0).map(|row| row.text(0).to_owned());
        let revoked = rows.iter().filter_map(|row| row.bytes(2).first_chunk().copied());
        let admitted = tx.query("SELECT identity, ends FROM pqair_admissions", &[])?;
        let admitted = admitted.iter().map(|row| (row.text(0).to_owned(), time(row.int(1))));
        Ok((version, Some((shut_out.collect(), admitted.collect(), revoked.collect()))))
    });
    let (version, lists) = read.await?;
    if let Some((shut_out, admitted, revoked)) = lists {
        settings.domains.admissions().replace(shut_out, admitted, revoked);
    }
    Ok(version)
}

fn shuts_out(reason: Reason) -> bool {
    !matches!(reason, Reason::Superseded | Reason::RemoveFromCrl)
}

/// Applies one entry of a list to a row of `fingerprint`, `identity` and `reason`. Gives the
/// identity if that shuts it out. An entry that is known already changes nothing, so a device that
/// has been let back stays so.
fn mark(
    tx: &mut Transaction<'_>,
    row: &Row,
    entry: &Revocation,
) -> Result<Option<String>, StoreError> {
    let (fingerprint, identity, before) = (&row.bytes(0), row.text(1), Reason::named(row.text(2)));
    let is_held = before == Some(Reason::CertificateHold);
    // An older list, as another gateway may have, must not make a reason lighter.
    let is_settled = before.is_some_and(shuts_out) && !is_held;
    let (revoked, reason) = match entry.reason {
        _ if is_settled || before == Some(entry.reason) => return Ok(None),
        Reason::RemoveFromCrl if !is_held => return Ok(None),
        Reason::RemoveFromCrl => (0, ""),
        reason => (secs(entry.time), reason.name()),
    };
    let sql = "UPDATE pqair_certificates SET revoked = $1, reason = $2, shuts_out = $3
               WHERE fingerprint = $4";
    tx.execute(sql, &[&revoked, &reason, &i64::from(shuts_out(entry.reason)), fingerprint])?;
    if shuts_out(entry.reason) {
        tx.execute("DELETE FROM pqair_admissions WHERE identity = $1", &[&identity])?;
    }
    announce(tx)?;
    Ok(shuts_out(entry.reason).then(|| identity.to_owned()))
}

/// Applies entries of a CA with this name, in one domain or in any. Gives whom they shut out.
fn revoke_in(
    store: &Store,
    (domain, issuer): (Option<String>, Vec<u8>),
    entries: Vec<Revocation>,
) -> crate::store::Pending<Vec<String>> {
    store.write(move |tx| {
        let mut shut_out = Vec::new();
        for entry in &entries {
            let sql = "SELECT fingerprint, identity, reason, trust_domain FROM pqair_certificates
                       WHERE serial = $1 AND issuer = $2";
            for row in tx.query(sql, &[&entry.serial_number, &issuer])? {
                if domain.as_ref().is_none_or(|domain| domain == row.text(3)) {
                    shut_out.extend(mark(tx, &row, entry)?);
                }
            }
        }
        Ok(shut_out)
    })
}

/// Applies the settings' lists, and then does as [`copy_admissions`].
pub(super) async fn heed(store: &Store, settings: &Settings) -> Result<i64, StoreError> {
    for signed @ SignedList { list, domain, .. } in &settings.lists {
        let ca = (Some(domain.clone()), list.view().issuer().der().to_vec());
        let mut entries = lifted_holds(store, signed, &settings.lists).await?;
        entries.extend(list.revocations());
        for batch in entries.chunks(BATCH) {
            for identity in revoke_in(store, ca.clone(), batch.to_vec()).await? {
                tracing::warn!(
                    identity,
                    "{identity} is shut out, since a certificate of it is revoked"
                );
            }
        }
    }
    copy_admissions(store, None, settings).await
}

/// The holds that a later list of their own CA no longer has, and no other list either.
async fn lifted_holds(
    store: &Store,
    SignedList { list, ca, domain }: &SignedList,
    all: &[SignedList],
) -> Result<Vec<Revocation>, StoreError> {
    let (domain, since) = (domain.clone(), list.view().this_update());
    let held = store.read(move |tx| {
        let sql = "SELECT der FROM pqair_certificates
                   WHERE reason <> '' AND reason = $1 AND trust_domain = $2 AND revoked <= $3";
        tx.query(sql, &[&Reason::CertificateHold.name(), &domain, &secs(since)])
    });
    let rows = held.await?;
    let listed: HashSet<_> = all.iter().flat_map(|it| it.list.view().serial_numbers()).collect();
    let held = rows.iter().flat_map(|row| Certificate::parse(row.bytes(0)));
    let lifted =
        held.filter(|it| it.claims_issuer(&ca.view()) && !listed.contains(it.serial_number()));
    let reason = Reason::RemoveFromCrl;
    Ok(lifted
        .map(|it| Revocation { serial_number: it.serial_number().into(), time: since, reason })
        .collect())
}

/// Applies changes to the list of `ca` at once, without waiting for a gateway to reload that. Gives
/// the identities that they shut out. This blocks.
pub fn revoke(
    store: &Store,
    ca: &Certificate<'_>,
    changes: Vec<Revocation>,
) -> Result<Vec<String>, StoreError> {
    revoke_in(store, (None, ca.subject().der().to_vec()), changes).wait()
}

/// A certificate in the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// What it says, and whether it is revoked.
    pub issued: Issued,
    /// Its device.
    pub identity: String,
    /// Whether that device is shut out.
    pub is_shut_out: bool,
}

const ENTRIES_AFTER: &str = "SELECT der, revoked, reason, identity, fingerprint,
        (SELECT MAX(shuts_out) FROM pqair_certificates WHERE identity = c.identity)
     FROM pqair_certificates c WHERE fingerprint > $1 ORDER BY fingerprint LIMIT 256";

/// The certificate in a row of `der`, `revoked` and `reason`.
fn issued(row: &Row) -> Option<Issued> {
    let certificate = Certificate::parse(row.bytes(0)).ok()?;
    let (serial_number, time) = (certificate.serial_number().to_vec(), time(row.int(1)));
    let reason = Reason::named(row.text(2)).unwrap_or(Reason::RemoveFromCrl);
    Some(Issued::of(&certificate).after(&Revocation { serial_number, time, reason }))
}

/// The certificates of `ca` that gateways have issued or replaced, oldest first. This blocks.
pub fn list(store: &Store, ca: &Certificate<'_>) -> Result<Vec<Entry>, StoreError> {
    let (mut all, mut after) = (Vec::new(), Arc::new(Vec::new()));
    loop {
        let start = after.clone();
        let rows = store.read(move |tx| tx.query(ENTRIES_AFTER, &[&*start])).wait()?;
        let Some(last) = rows.last() else { break };
        after = Arc::new(last.bytes(4).to_vec());
        let is_its =
            |row: &&Row| Certificate::parse(row.bytes(0)).is_ok_and(|it| it.claims_issuer(ca));
        all.extend(rows.iter().filter(is_its).filter_map(|row| {
            Some(Entry {
                issued: issued(row)?,
                identity: row.text(3).into(),
                is_shut_out: row.int(5) != 0,
            })
        }));
    }
    all.sort_by(|a, b| a.issued.not_before.cmp(&b.issued.not_before));
    Ok(all)
}

/// Every certificate that the store has of a device. This blocks.
pub fn of_device(store: &Store, identity: &str) -> Result<Vec<Issued>, StoreError> {
    let sql =
        "SELECT der, revoked, reason FROM pqair_certificates WHERE identity = $1 ORDER BY issued";
    let identity = identity.to_owned();
    Ok(store
        .read(move |tx| tx.query(sql, &[&identity]))
        .wait()?
        .iter()
        .filter_map(issued)
        .collect())
}

/// Lets a device back: it is shut out no longer. Until `end`, or until it has used a new
/// certificate, it may also enrol with one that is spent or has expired. This blocks.
pub fn admit(store: &Store, identity: &str, end: UnixTime) -> Result<(), StoreError> {
    let identity = identity.to_owned();
    let admitted = store.write(move |tx| {
        tx.execute(
            "UPDATE pqair_certificates SET shuts_out = 0 WHERE identity = $1",
            &[&identity],
        )?;
        let sql = "INSERT INTO pqair_admissions VALUES ($1, $2)
                   ON CONFLICT (identity) DO UPDATE SET ends = excluded.ends";
        tx.execute(sql, &[&identity, &secs(end)])?;
        announce(tx)
    });
    admitted.wait()
}
