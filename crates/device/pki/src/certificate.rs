use pqair_crypto::signature::{SignatureId, Verifier};

use crate::algorithm::Identifier;
use crate::asn1::{Malformed, Reader, require, tag};
use crate::extensions::{Extensions, KEY_CERT_SIGN, each_extension};
use crate::public_key::Signed;
use crate::{AltName, Error, Name, PublicKey, Purpose, UnixTime};

/// A view of a certificate's DER (RFC 5280, section 4.1).
///
/// Nothing in it is to be believed until [`Policy::verify`](crate::Policy::verify) accepts it.
#[derive(Debug, Clone, Copy)]
pub struct Certificate<'a> {
    der: &'a [u8],
    pub(crate) signed: Signed<'a>,
    serial_number: &'a [u8],
    issuer: Name<'a>,
    not_before: UnixTime,
    not_after: UnixTime,
    subject: Name<'a>,
    public_key: PublicKey<'a>,
    pub(crate) extensions: Extensions<'a>,
}

impl<'a> Certificate<'a> {
    /// Reads exactly one certificate. Its algorithms and extensions need not be known ones.
    pub fn parse(der: &'a [u8]) -> Result<Self, Error> {
        let (signed, mut fields) = Signed::open(der)?;
        let version = match fields.optional(tag::constructed(0))? {
            None => 1,
            Some([tag::INTEGER, 1, number @ 0..=2]) => number + 1,
            Some(_) => return Err(Malformed.into()),
        };
        let serial_number = fields.value(tag::INTEGER)?;
        require(Identifier::read(&mut fields)? == signed.identifier)?;
        let issuer = Name::read(&mut fields)?;
        let mut validity = fields.enter(tag::SEQUENCE)?;
        let (not_before, not_after) = (validity.time()?, validity.time()?);
        validity.finish()?;
        let subject = Name::read(&mut fields)?;
        let public_key = PublicKey::parse(fields.any()?.whole)?;
        for unique_id in [1, 2] {
            fields.optional(tag::primitive(unique_id))?;
        }
        let extensions = fields.optional(tag::constructed(3))?;
        require(fields.is_empty() && (extensions.is_none() || version == 3))?;
        let extensions = extensions.map(Extensions::parse).transpose()?.unwrap_or_default();
        Ok(Self {
            der,
            signed,
            serial_number,
            issuer,
            not_before,
            not_after,
            subject,
            public_key,
            extensions: Extensions { is_version_1: version == 1, ..extensions },
        })
    }

    /// The whole certificate.
    pub const fn der(&self) -> &'a [u8] {
        self.der
    }

    /// The issuer's signature.
    pub const fn signature(&self) -> &'a [u8] {
        self.signed.signature
    }

    /// The serial number, as a big-endian signed integer.
    pub const fn serial_number(&self) -> &'a [u8] {
        self.serial_number
    }

    /// Whom it is for.
    pub const fn subject(&self) -> Name<'a> {
        self.subject
    }

    /// Who signed it.
    pub const fn issuer(&self) -> Name<'a> {
        self.issuer
    }

    /// The first second in which it is valid.
    pub const fn not_before(&self) -> UnixTime {
        self.not_before
    }

    /// The last second in which it is valid.
    pub const fn not_after(&self) -> UnixTime {
        self.not_after
    }

    /// The subject's key.
    pub const fn public_key(&self) -> PublicKey<'a> {
        self.public_key
    }

    /// The algorithm that the issuer signed with.
    pub fn signature_algorithm(&self) -> Result<SignatureId, Error> {
        self.signed.identifier.of_signature()
    }

    /// The host names, addresses, mailboxes and URIs that it is for.
    pub fn alt_names(&self) -> impl Iterator<Item = AltName<'a>> + use<'a> {
        self.extensions.alt_names()
    }

    /// Whether it has alternative names of kinds that [`alt_names`](Self::alt_names) leaves out.
    pub fn has_other_alt_names(&self) -> bool {
        self.extensions.has_other_alt_names()
    }

    /// Whether its basic constraints make it a CA.
    pub fn is_ca(&self) -> bool {
        self.extensions.basic_constraints.is_some_and(|constraints| constraints.is_ca)
    }

    /// How many CAs may stand between it and a leaf, if it sets a limit.
    pub fn path_len(&self) -> Option<u8> {
        self.extensions.basic_constraints?.path_len
    }

    /// Whether its extended key usage lists `purpose`, or is absent.
    pub fn allows(&self, purpose: Purpose) -> bool {
        self.extensions.allows_purpose(purpose)
    }

    /// The identifier of its issuer's key, if it gives one.
    pub fn authority_key_id(&self) -> Option<&'a [u8]> {
        self.extensions.authority_key_id.filter(|id| !id.is_empty())
    }

    /// Whether it names `issuer`, and gives no other key's identifier. No signature is checked.
    pub fn claims_issuer(&self, issuer: &Certificate<'_>) -> bool {
        self.issuer == issuer.subject
            && match (self.extensions.authority_key_id, issuer.extensions.subject_key_id) {
                (Some(wanted @ [_, ..]), Some(found)) => wanted == found,
                _ => true,
            }
    }

    /// Checks that `issuer_key` signed it, and nothing else.
    pub fn check_signature(
        &self,
        issuer_key: PublicKey<'_>,
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        issuer_key.verify(&self.signed, verifiers, scratch)
    }

    /// Shows `visit` each extension, also those that parsing passed over.
    pub(crate) fn each_extension(
        &self,
        visit: impl FnMut(&'a [u8], bool, &'a [u8]) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let mut fields = Reader::inside(self.signed.body, tag::SEQUENCE)?.elements();
        let list = fields.find(|field| field.tag == tag::constructed(3));
        list.map_or(Ok(()), |list| each_extension(list.value, visit))
    }

    /// As [`check_may_issue`](Self::check_may_issue), for one that is trusted. Such a root needs no
    /// basic constraints if it is of version 1, or its key usage says that it issues.
    pub(crate) fn check_anchor_may_issue(&self, cas_below: usize) -> Result<(), Error> {
        let Extensions { basic_constraints, key_usage, is_version_1, .. } = self.extensions;
        let issues = key_usage.map_or(is_version_1, |bits| bits & KEY_CERT_SIGN != 0);
        if basic_constraints.is_none() && issues && self.subject == self.issuer {
            return Ok(());
        }
        self.check_may_issue(cas_below)
    }

    /// Whether it may issue a certificate that has `cas_below` more CAs on the way to a leaf.
    pub(crate) fn check_may_issue(&self, cas_below: usize) -> Result<(), Error> {
        if !self.is_ca() {
            return Err(Error::NotACa);
        }
        if !self.extensions.allows_usage(KEY_CERT_SIGN) {
            return Err(Error::MayNotIssue);
        }
        match self.path_len() {
            Some(limit) if cas_below > usize::from(limit) => Err(Error::PathLengthExceeded(limit)),
            _ => Ok(()),
        }
    }
}
