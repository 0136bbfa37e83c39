//! What a verifier trusts and expects, and the checks on each certificate by itself.

use pqair_crypto::signature::Verifier;

use crate::extensions::{DIGITAL_SIGNATURE, KEY_AGREEMENT, KEY_ENCIPHERMENT, NAME_CONSTRAINTS};
use crate::public_key::Algorithms;
use crate::{Certificate, Clock, Crl, Error, Host, Oid, Purpose, Rejection, Verified};
use crate::{chain, crl, name_constraints};

/// Checks a certificate, with its issuer if that is at hand, against the policy's lists.
type RevocationCheck = for<'a> fn(
    &Policy<'a>,
    &'a Certificate<'a>,
    Option<&'a Certificate<'a>>,
    &mut [u32],
) -> Result<(), Rejection<'a>>;

/// Checks certificates, from the lowest up, against the name constraints of a CA above them.
type NameCheck = for<'a> fn(
    &Policy<'a>,
    &[&'a Certificate<'a>],
    &'a Certificate<'a>,
) -> Result<(), Rejection<'a>>;

/// What to trust, and what to expect of a leaf.
#[derive(Clone, Copy)]
#[must_use]
pub struct Policy<'a> {
    pub(crate) anchors: &'a [Certificate<'a>],
    verifiers: &'a [&'a dyn Verifier],
    #[cfg(feature = "std")]
    of_public_cas: bool,
    pub(crate) crls: &'a [Crl<'a>],
    /// A pointer, so that a program with no lists links none of their code.
    pub(crate) check_revocation: Option<RevocationCheck>,
    /// The same for name constraints.
    pub(crate) check_names: Option<NameCheck>,
    pub(crate) allows_classical: bool,
    clock: Clock,
    purpose: Option<Purpose>,
    pub(crate) host: Option<Host<'a>>,
    key_agreement: bool,
}

impl<'a> Policy<'a> {
    /// Trusts `anchors`, and signatures that one of `verifiers` can check.
    ///
    /// An anchor is a root, an intermediate CA, or a leaf that is pinned. Its own signature is not
    /// checked, but its dates and constraints are. No classical key passes below a post-quantum
    /// anchor.
    pub const fn new(
        anchors: &'a [Certificate<'a>],
        verifiers: &'a [&'a dyn Verifier],
        clock: Clock,
    ) -> Self {
        Self {
            anchors,
            verifiers,
            #[cfg(feature = "std")]
            of_public_cas: false,
            crls: &[],
            check_revocation: None,
            check_names: None,
            allows_classical: false,
            clock,
            purpose: None,
            host: None,
            key_agreement: false,
        }
    }

    /// Also refuses each certificate of a path that a list of its issuer names, even an overdue
    /// list. A list that has an issuer's name and not its signature refuses all that it issued.
    pub const fn with_crls(self, crls: &'a [Crl<'a>]) -> Self {
        Self { crls, check_revocation: Some(crl::check), ..self }
    }

    /// Enforces name constraints (RFC 5280, section 4.2.1.10). Without this their code is not
    /// linked, and a CA that has any is refused.
    pub const fn with_name_constraints(self) -> Self {
        Self { check_names: Some(name_constraints::check), ..self }
    }

    /// Accepts classical keys below a post-quantum anchor. A quantum computer can then pose as
    /// their owners, and as anyone if one of them is a CA.
    pub const fn allow_classical(self) -> Self {
        Self { allows_classical: true, ..self }
    }

    /// Judges other people's CAs as a host does. It also accepts the keys and signatures of
    /// [`PublicCaKey`](crate::host::PublicCaKey), enforces name constraints, and refuses damage
    /// in fields that a device does not read.
    #[cfg(feature = "std")]
    pub const fn with_public_ca_algorithms(mut self) -> Self {
        self.of_public_cas = true;
        self.with_name_constraints()
    }

    /// Also requires that the leaf may sign, and that the whole chain allows `purpose`.
    pub const fn for_purpose(self, purpose: Purpose) -> Self {
        Self { purpose: Some(purpose), ..self }
    }

    /// The leaf's key is for static Diffie-Hellman or a KEM, so a [purpose](Self::for_purpose)
    /// requires that it may agree on keys, or encipher them (RFC 9935), and not that it may sign.
    pub const fn for_key_agreement(self) -> Self {
        Self { key_agreement: true, ..self }
    }

    /// Also requires `host` among the leaf's alternative names. The common name does not count.
    pub const fn for_host(self, host: Host<'a>) -> Self {
        Self { host: Some(host), ..self }
    }

    /// The same at another date.
    pub const fn at(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// The certificates that it trusts.
    pub const fn anchors(&self) -> &'a [Certificate<'a>] {
        self.anchors
    }

    /// The signatures that it accepts.
    pub const fn verifiers(&self) -> &'a [&'a dyn Verifier] {
        self.verifiers
    }

    /// The revocation lists that it heeds.
    pub const fn crls(&self) -> &'a [Crl<'a>] {
        self.crls
    }

    /// Whether it accepts a classical key below a post-quantum anchor.
    pub const fn allows_classical(&self) -> bool {
        self.allows_classical
    }

    /// What it knows of the date.
    pub const fn clock(&self) -> Clock {
        self.clock
    }

    /// The purpose that it requires, if any.
    pub const fn purpose(&self) -> Option<Purpose> {
        self.purpose
    }

    /// Words of scratch that [`verify`](Self::verify) needs: the most of any verifier.
    pub fn scratch_words(&self) -> usize {
        self.verifiers.iter().map(|verifier| verifier.scratch_words()).max().unwrap_or(0)
    }

    /// Looks for a valid path from `leaf` to an anchor (RFC 5280, section 6.1).
    ///
    /// `others` are the certificates that came with the leaf, in any order.
    pub fn verify(
        &self,
        leaf: &'a Certificate<'a>,
        others: &'a [Certificate<'a>],
        scratch: &mut [u32],
    ) -> Result<Verified<'a>, Rejection<'a>> {
        self.check_leaf(leaf).map_err(|cause| Rejection::new(leaf, cause))?;
        let verified = chain::search(self, leaf, others, scratch)?;
        // Last, so that a stranger's certificate is refused as a stranger's.
        self.is_for_host(leaf).then_some(verified).ok_or(Rejection::new(leaf, Error::WrongHost))
    }

    pub(crate) const fn algorithms(&self) -> Algorithms<'a> {
        Algorithms {
            verifiers: self.verifiers,
            #[cfg(feature = "std")]
            of_public_cas: self.of_public_cas,
        }
    }

    pub(crate) fn is_for_host(&self, leaf: &Certificate<'_>) -> bool {
        self.host.is_none_or(|host| leaf.alt_names().any(|name| host.is(name)))
    }

    pub(crate) fn check_leaf(&self, leaf: &Certificate<'_>) -> Result<(), Error> {
        let is_kem = leaf.public_key().kem().is_some();
        if !is_kem || self.purpose.is_some() && !self.key_agreement {
            self.algorithms().check_key(leaf.public_key())?;
        }
        self.check_terms(leaf)?;
        let (usage, refusal) = match self.key_agreement {
            true if is_kem => (KEY_ENCIPHERMENT, Error::MayNotEncipher),
            true => (KEY_AGREEMENT, Error::MayNotAgree),
            false => (DIGITAL_SIGNATURE, Error::MayNotSign),
        };
        if self.purpose.is_some() && !leaf.extensions.allows_usage(usage) {
            return Err(refusal);
        }
        Ok(())
    }

    /// What every issuer in a path must meet.
    pub(crate) fn check(&self, certificate: &Certificate<'_>) -> Result<(), Error> {
        self.algorithms().check_key(certificate.public_key())?;
        self.check_terms(certificate)
    }

    fn check_terms(&self, certificate: &Certificate<'_>) -> Result<(), Error> {
        if let Some(oid) = certificate.extensions.unsupported
            && (self.check_names.is_none() || oid != NAME_CONSTRAINTS)
        {
            return Err(Error::UnsupportedExtension(Oid::new(oid)));
        }
        #[cfg(feature = "std")]
        if self.of_public_cas {
            crate::host::well_formed::check(certificate)?;
        }
        self.clock.check(certificate.not_before(), certificate.not_after())?;
        match self.purpose {
            Some(purpose) if !certificate.allows(purpose) => Err(Error::WrongPurpose(purpose)),
            _ => Ok(()),
        }
    }
}
