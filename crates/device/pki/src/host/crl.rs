//! Revocation lists that own their DER, and issuing them.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use pqair_crypto::Random;

use super::encode::{self, Der};
use super::trust_store::{every_algorithm, scratch};
use super::{HostError, Identity, pem, template};
use crate::asn1::{Element, Malformed, Reader, require, tag};
use crate::crl::REASON_CODE;
use crate::extensions::{AUTHORITY_KEY_ID, CRL_SIGN, each_extension};
use crate::{Certificate, Crl, Error, UnixTime};
use pqair_crypto::oid;

const CRL_NUMBER: &[u8] = oid!("2.5.29.20");

/// Why a certificate is revoked (RFC 5280, section 5.3.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Reason {
    /// None is given.
    #[default]
    Unspecified = 0,
    /// Its key may be known to others.
    KeyCompromise = 1,
    /// The same, for a CA.
    CaCompromise = 2,
    /// Its subject's name has changed.
    AffiliationChanged = 3,
    /// Another certificate has replaced it.
    Superseded = 4,
    /// Its holder is out of service.
    CessationOfOperation = 5,
    /// It is suspended.
    CertificateHold = 6,
    /// It is suspended no longer.
    RemoveFromCrl = 8,
    /// Its holder has lost the right to it.
    PrivilegeWithdrawn = 9,
}

impl Reason {
    /// Every one, with its name on the command line.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Unspecified, "unspecified"),
        (Self::KeyCompromise, "key-compromise"),
        (Self::CaCompromise, "ca-compromise"),
        (Self::AffiliationChanged, "affiliation-changed"),
        (Self::Superseded, "superseded"),
        (Self::CessationOfOperation, "cessation-of-operation"),
        (Self::CertificateHold, "certificate-hold"),
        (Self::RemoveFromCrl, "remove-from-crl"),
        (Self::PrivilegeWithdrawn, "privilege-withdrawn"),
    ];

    /// Its name on the command line, such as `key-compromise`.
    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(it, _)| *it == self).map_or("", |(_, name)| name)
    }

    /// The reverse of [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, it)| *it == name).map(|(reason, _)| *reason)
    }
}

/// One entry of a revocation list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revocation {
    /// As [`Certificate::serial_number`] gives it.
    pub serial_number: Vec<u8>,
    /// When it was revoked.
    pub time: UnixTime,
    /// Why.
    pub reason: Reason,
}

impl Revocation {
    fn read(entry: Element<'_>) -> Result<Self, Malformed> {
        let mut fields = Reader(entry.value);
        let (serial_number, time) = (fields.value(tag::INTEGER)?.to_vec(), fields.time()?);
        let mut reason = None;
        if !fields.is_empty() {
            each_extension(fields.0, |oid, _, value| {
                let mut all = Reason::ALL.into_iter().map(|(it, _)| it);
                let named = all.find(|&it| oid == REASON_CODE && value == reason_code(it));
                reason = reason.or(named);
                Ok(())
            })?;
        }
        Ok(Self { serial_number, time, reason: reason.unwrap_or_default() })
    }

    fn encode(&self) -> Result<Der, HostError> {
        let time = self.time.to_calendar().map(encode::time).ok_or(Malformed);
        // `unspecified` is said by leaving the reason out.
        let reason = (self.reason != Reason::Unspecified).then(|| {
            encode::sequence(&[&encode::extension(REASON_CODE, false, &reason_code(self.reason))])
        });
        Ok(encode::sequence(&[
            &encode::element(tag::INTEGER, &[&self.serial_number]),
            &time.map_err(HostError::about("the time of a revocation"))?,
            &reason.unwrap_or_default(),
        ]))
    }
}

fn reason_code(reason: Reason) -> [u8; 3] {
    [tag::ENUMERATED, 1, reason as u8]
}

/// A revocation list that owns its DER, which is known to parse.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CrlBuf {
    der: Vec<u8>,
    /// The key that is known to have signed it.
    signer: Option<Vec<u8>>,
}

impl CrlBuf {
    /// Takes the DER of exactly one list.
    pub fn from_der(der: Vec<u8>) -> Result<Self, Error> {
        Crl::parse(&der)?;
        Ok(Self { der, signer: None })
    }

    pub(super) fn parsed(der: &[u8]) -> Self {
        Self { der: der.to_vec(), signer: None }
    }

    pub(super) fn with_signer(self, ca: &Certificate<'_>) -> Self {
        Self { signer: Some(ca.public_key().bytes().to_vec()), ..self }
    }

    /// Its fields.
    pub fn view(&self) -> Crl<'_> {
        let mut list = Crl::open(&self.der).expect("it parsed when it was made");
        list.signer = self.signer.as_deref();
        list
    }

    /// Its entries.
    pub fn revocations(&self) -> impl Iterator<Item = Revocation> {
        Reader(self.view().entries).elements().flat_map(Revocation::read)
    }

    /// Whether `ca` has signed it.
    pub fn is_from(&self, ca: &Certificate<'_>) -> bool {
        self.view().check_signature(ca, every_algorithm(), &mut scratch()).is_ok()
    }

    /// The number of the list that follows it. It fails for a delta list or one that covers only a
    /// part, which a whole list cannot follow.
    fn next_number(&self) -> Result<u128, Malformed> {
        let mut number = Some(0_u128);
        each_extension(
            self.view().extensions.unwrap_or(&[tag::SEQUENCE, 0]),
            |oid, critical, value| {
                if oid == CRL_NUMBER {
                    let mut digits = Reader(value).unsigned()?.iter();
                    number = digits
                        .try_fold(0_u128, |sum, &it| Some(sum.checked_mul(256)? + u128::from(it)));
                }
                require(!critical || oid == CRL_NUMBER)
            },
        )?;
        number.and_then(|it| it.checked_add(1)).ok_or(Malformed)
    }

    /// The list as a PEM block.
    pub fn to_pem(&self) -> String {
        pem::encode("X509 CRL", &self.der).to_string()
    }
}

impl Identity {
    /// Signs a list that revokes these serial numbers. `period` runs from the moment of its issue,
    /// which is also its number, to when the next is due.
    pub fn issue_crl(
        &self,
        serial_numbers: &[&[u8]],
        period: RangeInclusive<UnixTime>,
        random: &mut dyn Random,
    ) -> Result<CrlBuf, HostError> {
        let (time, reason) = (*period.start(), Reason::Unspecified);
        let entry = |serial: &&[u8]| Revocation { serial_number: serial.to_vec(), time, reason };
        self.extend_crl(None, &Vec::from_iter(serial_numbers.iter().map(entry)), period, random)
    }

    /// Signs the list that follows `old`, which this CA must have signed. Each of `changes`
    /// replaces any entry of its serial number, and [`Reason::RemoveFromCrl`] only removes one.
    pub fn extend_crl(
        &self,
        old: Option<&CrlBuf>,
        changes: &[Revocation],
        period: RangeInclusive<UnixTime>,
        random: &mut dyn Random,
    ) -> Result<CrlBuf, HostError> {
        let ca = self.certificate();
        if ca.check_anchor_may_issue(0) == Err(Error::NotACa)
            || !ca.extensions.allows_usage(CRL_SIGN)
        {
            let what = format!("the issuing certificate {:?}", ca.subject());
            return Err(HostError::about(what)(Error::MayNotRevoke));
        }
        let dates = template::period(&period)?;
        let (mut entries, mut number) = (Vec::new(), u128::from(period.start().as_secs()));
        if let Some(old) = old {
            if !old.is_from(&ca) {
                return Err(HostError::ForgedCrl(old.view().issuer().to_string()));
            }
            let partial =
                "the revocation list is a delta list, covers only a part, or has too long a number";
            number = number.max(old.next_number().or(Err(HostError::BadTemplate(partial.into())))?);
            let changed: HashSet<_> = changes.iter().map(|it| &it.serial_number[..]).collect();
            // As they are, with any extensions that another tool gave them.
            for entry in Reader(old.view().entries).elements() {
                if !Reader(entry.value).value(tag::INTEGER).is_ok_and(|it| changed.contains(it)) {
                    entries.extend_from_slice(entry.whole);
                }
            }
        }
        for change in changes.iter().filter(|it| it.reason != Reason::RemoveFromCrl) {
            entries.extend_from_slice(&change.encode()?);
        }
        // An empty list has no such field (RFC 5280, section 5.1.2.6).
        let entries = (!entries.is_empty()).then(|| encode::sequence(&[&entries]));

        let key_id = ca.extensions.subject_key_id.map(|id| {
            let id = encode::sequence(&[&encode::element(tag::primitive(0), &[id])]);
            encode::extension(AUTHORITY_KEY_ID, false, &id)
        });
        let number = encode::extension(CRL_NUMBER, false, &encode::unsigned(&number.to_be_bytes()));
        let extensions = encode::sequence(&[&key_id.unwrap_or_default(), &number]);
        let body = encode::sequence(&[
            &encode::unsigned(&[1]),
            &encode::signature_identifier(self.key().public_key().identifier),
            ca.subject().der(),
            &dates,
            &entries.unwrap_or_default(),
            &encode::element(tag::constructed(0), &[&extensions]),
        ]);
        let sealed = self.key().seal(&body, random)?;
        CrlBuf::from_der(sealed.to_vec()).map_err(HostError::about("the new revocation list"))
    }
}
