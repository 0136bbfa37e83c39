//! Certificate revocation lists (RFC 5280, section 5).

use pqair_crypto::signature::Verifier;

use crate::algorithm::Identifier;
use crate::asn1::{Malformed, Reader, require, tag};
use crate::extensions::{CRL_SIGN, each_extension};
use crate::public_key::{Algorithms, Signed};
use crate::{Certificate, Error, Name, Oid, Policy, Rejection, UnixTime};
use pqair_crypto::oid;

pub(crate) const REASON_CODE: &[u8] = oid!("2.5.29.21");
const DELTA_INDICATOR: &[u8] = oid!("2.5.29.27");
const DISTRIBUTION_POINT: &[u8] = oid!("2.5.29.28");
/// The reason `removeFromCRL`, with which a delta list ends a hold (section 5.3.1).
const HOLD_ENDED: &[u8] = &[tag::ENUMERATED, 1, 8];

/// A view of a revocation list's DER.
///
/// A list only ever refuses certificates, so it counts whatever its dates say, and a partial or
/// delta list counts for the certificates that it names.
#[derive(Debug, Clone, Copy)]
pub struct Crl<'a> {
    der: &'a [u8],
    signed: Signed<'a>,
    issuer: Name<'a>,
    this_update: UnixTime,
    next_update: Option<UnixTime>,
    pub(crate) entries: &'a [u8],
    pub(crate) extensions: Option<&'a [u8]>,
    /// The key that is known to have signed it.
    pub(crate) signer: Option<&'a [u8]>,
}

struct Entry<'a> {
    serial_number: &'a [u8],
    /// The date, and any extensions.
    rest: Reader<'a>,
}

impl<'a> Crl<'a> {
    /// Reads exactly one list. Its signature is checked when a [`Policy`] first needs it, or by
    /// [`signed_by`](Self::signed_by).
    pub fn parse(der: &'a [u8]) -> Result<Self, Error> {
        let list = Self::open(der)?;
        if let Some(extensions) = list.extensions {
            // Both only narrow what a list covers.
            refuse_critical(extensions, [DELTA_INDICATOR, DISTRIBUTION_POINT].as_slice())?;
        }
        let mut entries = Reader(list.entries);
        while !entries.is_empty() {
            let Entry { mut rest, .. } = Entry::read(&mut entries)?;
            rest.time()?;
            // This refuses `certificateIssuer`, after which the numbers are another CA's.
            if !rest.is_empty() {
                refuse_critical(rest.0, &[REASON_CODE])?;
            }
        }
        Ok(list)
    }

    /// Finds the fields, in a time that does not grow with the list.
    pub(crate) fn open(der: &'a [u8]) -> Result<Self, Malformed> {
        let (signed, mut fields) = Signed::open(der)?;
        require(matches!(fields.optional(tag::INTEGER)?, None | Some([1])))?;
        require(Identifier::read(&mut fields)? == signed.identifier)?;
        let (issuer, this_update) = (Name::read(&mut fields)?, fields.time()?);
        let is_dated = fields.next_is(tag::UTC_TIME) || fields.next_is(tag::GENERALIZED_TIME);
        let next_update = is_dated.then(|| fields.time()).transpose()?;
        let entries = fields.optional(tag::SEQUENCE)?.unwrap_or_default();
        let extensions = fields.optional(tag::constructed(0))?;
        fields.finish()?;
        Ok(Self {
            der,
            signed,
            issuer,
            this_update,
            next_update,
            entries,
            extensions,
            signer: None,
        })
    }

    /// The whole list.
    pub const fn der(&self) -> &'a [u8] {
        self.der
    }

    /// The CA that it claims to come from.
    pub const fn issuer(&self) -> Name<'a> {
        self.issuer
    }

    /// When it was made.
    pub const fn this_update(&self) -> UnixTime {
        self.this_update
    }

    /// When the next list is due.
    pub const fn next_update(&self) -> Option<UnixTime> {
        self.next_update
    }

    /// The serial numbers that it revokes.
    pub fn serial_numbers(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.entries().filter(Entry::revokes).map(|entry| entry.serial_number)
    }

    /// Checks that `ca` signed it, so that no verification has to. The list then counts only under
    /// that CA's key, which matters where two CAs have one name.
    pub fn signed_by(
        self,
        ca: &Certificate<'a>,
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<Self, Error> {
        self.check_signature(ca, Algorithms::listed(verifiers), scratch)?;
        Ok(Self { signer: Some(ca.public_key().bytes()), ..self })
    }

    pub(crate) fn check_signature(
        &self,
        ca: &Certificate<'_>,
        algorithms: Algorithms<'_>,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        if self.issuer != ca.subject() {
            return Err(Error::BadCrl);
        }
        if !ca.extensions.allows_usage(CRL_SIGN) {
            return Err(Error::MayNotRevoke);
        }
        algorithms.verify(ca.public_key(), &self.signed, scratch).map_err(|cause| match cause {
            Error::BadSignature | Error::WrongIssuer => Error::BadCrl,
            other => other,
        })
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let mut entries = Reader(self.entries);
        core::iter::from_fn(move || Entry::read(&mut entries).ok())
    }

    fn lists(&self, certificate: &Certificate<'_>) -> bool {
        self.entries().any(|it| it.serial_number == certificate.serial_number() && it.revokes())
    }
}

impl<'a> Entry<'a> {
    fn read(entries: &mut Reader<'a>) -> Result<Self, Malformed> {
        let mut rest = entries.enter(tag::SEQUENCE)?;
        Ok(Self { serial_number: rest.value(tag::INTEGER)?, rest })
    }

    fn revokes(&self) -> bool {
        let mut hold_ended = false;
        if let Some(extensions) = self.rest.elements().nth(1) {
            // `Crl::parse` has read them.
            let _ = each_extension(extensions.whole, |oid, _, value| {
                hold_ended |= oid == REASON_CODE && value == HOLD_ENDED;
                Ok(())
            });
        }
        !hold_ended
    }
}

fn refuse_critical(extensions: &[u8], known: &[&[u8]]) -> Result<(), Error> {
    let mut unknown = None;
    each_extension(extensions, |oid, critical, _| {
        unknown = unknown.or(Some(oid).filter(|oid| critical && !known.contains(oid)));
        Ok(())
    })?;
    unknown.map_or(Ok(()), |oid| Err(Error::UnsupportedExtension(Oid::new(oid))))
}

/// Checks `subject` against each list of its issuer. A list that has the issuer's name and not its
/// signature refuses the issuer, since the real list may have been swapped for it.
pub(crate) fn check<'a>(
    policy: &Policy<'a>,
    subject: &'a Certificate<'a>,
    issuer: Option<&'a Certificate<'a>>,
    scratch: &mut [u32],
) -> Result<(), Rejection<'a>> {
    for list in policy.crls.iter().filter(|list| list.issuer == subject.issuer()) {
        let has_signed = |ca: &Certificate<'_>| list.signer == Some(ca.public_key().bytes());
        let applies = match issuer {
            Some(issuer) if list.signer.is_some() => has_signed(issuer),
            Some(issuer) => list
                .check_signature(issuer, policy.algorithms(), scratch)
                .map(|()| true)
                .map_err(|cause| Rejection::new(issuer, cause))?,
            // Nothing is at hand to check it with, and to believe it can only refuse.
            None => !policy.anchors.iter().any(has_signed),
        };
        if applies && list.lists(subject) {
            return Err(Rejection::new(subject, Error::Revoked));
        }
    }
    Ok(())
}
