//! The certificates that gateways have issued, and the devices that are shut out or let back.

mod revocation;

use std::sync::Arc;

use pqair_crypto::Random;
use pqair_crypto::hash::SHA256_LEN;
use pqair_host::admissions::Lists;
use pqair_host::pki::Issued;
use pqair_host::text::escape;
use pqair_host::{Peer, digest};
use pqair_pki::host::{CertificateBuf, Reason, Revocation, SystemRandom};
use pqair_pki::{Certificate, UnixTime};

pub(super) use self::revocation::heed;
pub use self::revocation::{Revoked, revoke};
use self::revocation::{is_from, shuts_out};
use super::issuing::parties;
use super::{Refusal, Settings};
use crate::store::{Row, Store, StoreError, Transaction, now};

const DAY_SECS: i64 = 86_400;

/// The store has worked, whether or not the device is refused.
type Verdict<T> = Result<Result<T, Refusal>, StoreError>;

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
/// never used, which a copy of the earlier key may have got. One for the same key is the device's own.
pub(super) fn note_use(tx: &mut Transaction<'_>, peer: &Peer) -> Result<(), StoreError> {
    let sql = "UPDATE pqair_certificates SET is_used = 1 WHERE fingerprint = $1 AND is_used = 0";
    if tx.execute(sql, &[peer.fingerprint()])? == 0 {
        return Ok(());
    }
    let sql = "UPDATE pqair_certificates SET revoked = $1, reason = $2
               WHERE identity = $3 AND is_used = 0 AND reason = ''
                   AND key_hash <> (SELECT key_hash FROM pqair_certificates WHERE fingerprint = $4)";
    let (reason, identity) = (Reason::Superseded.name(), peer.identity());
    let superseded = tx.execute(sql, &[&now(), &reason, &identity, peer.fingerprint()])?;
    let sql = "DELETE FROM pqair_admissions WHERE identity = $1";
    if superseded + tx.execute(sql, &[&identity])? > 0 { announce(tx) } else { Ok(()) }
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
        let sql = "SELECT identity, shuts_out, fingerprint, length(der) = 0, issuer, serial
                   FROM pqair_certificates WHERE reason <> ''";
        let mut lists = Lists::default();
        for row in tx.query(sql, &[])? {
            lists.shut_out.extend((row.int(1) != 0).then(|| row.text(0).to_owned()));
            if row.int(3) == 0 {
                lists.revoked.extend(row.bytes(2).first_chunk::<SHA256_LEN>());
            } else {
                let own = lists.revoked_serials.entry(row.text(0).into()).or_default();
                own.push([4, 5].map(|column| row.bytes(column).to_vec()));
            }
        }
        let admitted = tx.query("SELECT identity, ends FROM pqair_admissions", &[])?;
        lists.admitted.extend(admitted.iter().map(|row| (row.text(0).into(), time(row.int(1)))));
        Ok((version, Some(lists)))
    });
    let (version, lists) = read.await?;
    if let Some(lists) = lists {
        settings.domains.admissions().replace(lists);
    }
    Ok(version)
}

/// A certificate in the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// What it says, and whether it is revoked. Of one that only `pki revoke` has told of, most
    /// fields are empty.
    pub issued: Issued,
    /// Its device.
    pub identity: String,
    /// Whether that device is shut out.
    pub is_shut_out: bool,
}

const ENTRIES_AFTER: &str = "SELECT der, serial, fingerprint, revoked, reason, identity,
        (SELECT MAX(shuts_out) FROM pqair_certificates WHERE identity = c.identity)
     FROM pqair_certificates c WHERE fingerprint > $1 ORDER BY fingerprint LIMIT 256";

/// The certificate in a row of `der`, `serial`, `fingerprint`, `revoked` and `reason`.
fn issued(row: &Row) -> Issued {
    let known = Certificate::parse(row.bytes(0)).map(|it| Issued::of(&it)).unwrap_or_default();
    let (serial_number, time) = (row.bytes(1).to_vec(), time(row.int(3)));
    let reason = Reason::named(row.text(4)).unwrap_or(Reason::RemoveFromCrl);
    known.after(&Revocation { serial_number, time, reason })
}

/// The certificates of `ca` that the store has, oldest first. This blocks.
pub fn list(store: &Store, ca: &Certificate<'_>) -> Result<Vec<Entry>, StoreError> {
    let (mut all, mut after) = (Vec::new(), Arc::new(Vec::new()));
    loop {
        let start = after.clone();
        let rows = store.read(move |tx| tx.query(ENTRIES_AFTER, &[&*start])).wait()?;
        let Some(last) = rows.last() else { break };
        after = Arc::new(last.bytes(2).to_vec());
        all.extend(rows.iter().filter(|row| is_from(ca, row)).map(|row| Entry {
            issued: issued(row),
            identity: row.text(5).into(),
            is_shut_out: row.int(6) != 0,
        }));
    }
    all.sort_by(|a, b| a.issued.not_before.cmp(&b.issued.not_before));
    Ok(all)
}

/// Every certificate that the store has of a device. This blocks.
pub fn of_device(store: &Store, identity: &str) -> Result<Vec<Issued>, StoreError> {
    let sql = "SELECT der, serial, fingerprint, revoked, reason FROM pqair_certificates
               WHERE identity = $1 ORDER BY issued";
    let identity = identity.to_owned();
    Ok(store.read(move |tx| tx.query(sql, &[&identity])).wait()?.iter().map(issued).collect())
}

/// The identities in the store that have more than this common name, such as `O=Acme,CN=lock%207`.
/// This blocks.
pub fn with_common_name(store: &Store, name: &str) -> Result<Vec<String>, StoreError> {
    let sql = "SELECT DISTINCT identity FROM pqair_certificates
               WHERE replace(identity, $1, '') <> identity ORDER BY identity";
    let part = format!("CN={}", escape(name.as_bytes()));
    let found = store.read(move |tx| {
        let rows = tx.query(sql, &[&part])?;
        let all = rows.iter().map(|row| row.text(0).to_owned());
        Ok(all.filter(|it| it.split([',', '@']).any(|it| it == part)).collect())
    });
    found.wait()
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
