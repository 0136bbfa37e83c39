//! What revocation lists, and `pki revoke`, change in the records.

use std::collections::HashSet;

use pqair_host::digest;
use pqair_host::pki::Issued;
use pqair_pki::host::{CertificateBuf, Reason, Revocation};
use pqair_pki::{CaId, Certificate, UnixTime};

use super::{announce, copy_admissions, secs};
use crate::enrolment::Settings;
use crate::enrolment::settings::SignedList;
use crate::store::{Pending, Row, Store, StoreError, Transaction};

/// Rows of one transaction, so that devices' work gets its turn between them.
const BATCH: usize = 256;

/// What stands for the fingerprint in the row of a certificate that no gateway has had in hand.
/// Such a row has no `der`.
fn stand_in(ca: &Certificate<'_>, serial_number: &[u8]) -> [u8; 32] {
    digest(&[ca.public_key().der(), serial_number].concat())
}

/// Whether `ca` issued the certificate in a row that begins with `der`, `serial` and `fingerprint`.
pub(super) fn is_from(ca: &Certificate<'_>, row: &Row) -> bool {
    match Certificate::parse(row.bytes(0)) {
        Ok(certificate) => certificate.claims_issuer(ca),
        Err(_) => row.bytes(2) == stand_in(ca, row.bytes(1)),
    }
}

pub(super) fn shuts_out(reason: Reason) -> bool {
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
) -> Pending<Vec<String>> {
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

/// Tells the store whose devices the issuer serves, applies the settings' lists, and then does as [`copy_admissions`].
pub(in crate::enrolment) async fn heed(
    store: &Store,
    settings: &Settings,
) -> Result<i64, StoreError> {
    if !settings.served.is_empty() {
        let served = settings.served.clone();
        let sql = "INSERT INTO pqair_served_cas VALUES ($1, $2)
                   ON CONFLICT (id) DO UPDATE SET trust_domain = $2";
        let noted = store.write(move |tx| {
            tx.lock("served CAs")?;
            served.iter().try_for_each(|(ca, domain)| tx.execute(sql, &[&ca.0, domain]).map(drop))
        });
        noted.await?;
    }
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
        let sql = "SELECT der, serial, fingerprint FROM pqair_certificates
                   WHERE reason <> '' AND reason = $1 AND trust_domain = $2 AND revoked <= $3";
        tx.query(sql, &[&Reason::CertificateHold.name(), &domain, &secs(since)])
    });
    let rows = held.await?;
    let listed: HashSet<_> = all.iter().flat_map(|it| it.list.view().serial_numbers()).collect();
    let lifted =
        rows.iter().filter(|row| is_from(&ca.view(), row) && !listed.contains(row.bytes(1)));
    let reason = Reason::RemoveFromCrl;
    Ok(lifted
        .map(|row| Revocation { serial_number: row.bytes(1).into(), time: since, reason })
        .collect())
}

/// What a revocation has done in one store.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Revoked {
    /// Whether a gateway on this store renews or enrols the devices of that CA.
    pub serves_ca: bool,
    /// The serial numbers of the certificates whose device the store knows.
    pub recorded: Vec<String>,
    /// The identities that are shut out by it.
    pub shut_out: Vec<String>,
}

/// Applies what the first CA of `chain` has changed in its list, without waiting for a gateway to
/// reload that. A certificate that the store lacks is recorded under its holder. This blocks.
pub fn revoke(
    store: &Store,
    chain: &[CertificateBuf],
    changed: &[Issued],
) -> Result<Revoked, StoreError> {
    let Some(ca) = chain.first().map(CertificateBuf::view) else { return Ok(Revoked::default()) };
    let (domain, issuer) = (served_domain(store, chain)?, ca.subject().der().to_vec());
    let mut revoked = Revoked { serves_ca: domain.is_some(), ..Revoked::default() };
    for batch in changed.chunks(BATCH) {
        let batch = batch.iter().filter_map(|it| Some((it, entry_of(it)?)));
        let (targets, entries): (Vec<_>, Vec<_>) = batch.unzip();
        let rows = targets.iter().zip(&entries).map(|(target, entry)| Unseen {
            stand_in: stand_in(&ca, &entry.serial_number),
            issuer: issuer.clone(),
            serial_number: entry.serial_number.clone(),
            owner: domain.clone().zip(target.holder.clone()),
        });
        let rows: Vec<_> = rows.collect();
        let recorded: Vec<_> =
            store.write(move |tx| rows.iter().map(|row| row.record(tx)).collect()).wait()?;
        let recorded = targets.iter().zip(recorded).filter(|(_, is_recorded)| *is_recorded);
        revoked.recorded.extend(recorded.map(|(target, _)| target.serial.clone()));
        revoked.shut_out.extend(revoke_in(store, (None, issuer.clone()), entries).wait()?);
    }
    Ok(revoked)
}

/// What has become of a certificate, as a list's entry.
fn entry_of(issued: &Issued) -> Option<Revocation> {
    let (serial_number, reason) = (hex::decode(&issued.serial).ok()?, Reason::RemoveFromCrl);
    issued.revocation().or(Some(Revocation { serial_number, time: UnixTime::now(), reason }))
}

/// The trust domain of the nearest CA of a chain, or above it, whose devices an issuer serves.
fn served_domain(store: &Store, chain: &[CertificateBuf]) -> Result<Option<String>, StoreError> {
    let ids = chain.iter().flat_map(|ca| [CaId::of(&ca.view()), CaId::of_issuer(&ca.view())]);
    let (ids, sql) =
        (Vec::from_iter(ids), "SELECT trust_domain FROM pqair_served_cas WHERE id = $1");
    let nearest = store.read(move |tx| {
        ids.iter().find_map(|id| tx.query_opt(sql, &[&id.0]).transpose()).transpose()
    });
    Ok(nearest.wait()?.map(|row| row.text(0).into()))
}

/// A certificate that the store may lack.
struct Unseen {
    stand_in: [u8; 32],
    issuer: Vec<u8>,
    serial_number: Vec<u8>,
    /// Its trust domain and its holder.
    owner: Option<(String, String)>,
}

impl Unseen {
    /// Gives it a row if need be, and says whether it has one.
    fn record(&self, tx: &mut Transaction<'_>) -> Result<bool, StoreError> {
        let Self { stand_in, issuer, serial_number, owner } = self;
        let sql = "SELECT 1 FROM pqair_certificates WHERE serial = $1 AND issuer = $2";
        let is_known = tx.query_opt(sql, &[serial_number, issuer])?.is_some();
        let Some((domain, holder)) = owner.as_ref().filter(|_| !is_known) else {
            return Ok(is_known);
        };
        let identity =
            if domain.is_empty() { holder.clone() } else { format!("{domain}@{holder}") };
        let sql = "INSERT INTO pqair_certificates
                   VALUES ($1, $2, $3, $4, $5, $6, 0, 0, 1, 0, '', 0, $6) ON CONFLICT DO NOTHING";
        tx.execute(sql, &[stand_in, &identity, domain, issuer, serial_number, &[0_u8; 0]])?;
        Ok(true)
    }
}
