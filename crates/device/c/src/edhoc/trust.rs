//! Who the peer may be.

use core::slice;

use pqair_edhoc::edhoc::{Claim, Credential, Error, Trust};
use pqair_pki::{Certificate, Clock, Crl, Host, Policy, Purpose, UnixTime};

use super::{End, Role};
use crate::constants::PQAIR_MAX_CRLS;
use crate::error::{
    Outcome, PQAIR_ERROR_CONFIG, PQAIR_ERROR_CREDENTIAL, PQAIR_ERROR_CRL, PQAIR_ERROR_NULL,
};
use crate::memory::pqair_bytes;
use crate::peer::{certificates, host, require_date};

/// What is behind a `pqair_trust`.
pub(super) trait TrustPolicy: Sync {
    fn check(&self, end: End) -> Outcome<()>;

    fn check_crls(&self, end: End) -> Outcome<()> {
        refuse_crls(end)
    }

    fn accept<'a>(
        &self,
        end: End,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error>;

    fn scratch_words(&self, _: End) -> usize {
        0
    }

    /// Whether a shared key may no longer stand for this certificate.
    fn revokes(&self, _: End, _: &Certificate<'_>) -> bool {
        false
    }
}

/// A list that would not be heeded is refused.
fn refuse_crls(End(given, _): End) -> Outcome<()> {
    if given.crls.iter().all(|list| list.is_empty()) { Ok(()) } else { Err(PQAIR_ERROR_CONFIG) }
}

pub(super) struct Pinned;

impl TrustPolicy for Pinned {
    fn check(&self, end @ End(given, _): End) -> Outcome<()> {
        refuse_crls(end)?;
        given.read(given.trusted, given.trusted_kid).map(drop)
    }

    fn accept<'a>(
        &self,
        end @ End(given, _): End,
        claim: &Claim<'a>,
        _: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        match &given.read(given.trusted, given.trusted_kid) {
            Ok(peer) if claim.id.names(peer) => {
                claim.expire_with(peer, end.date())?;
                Ok(*peer)
            }
            _ => Err(claim.id.refusal()),
        }
    }
}

/// A constant says whether it heeds lists, so that a program without them links none of their code.
pub(super) struct ByCa<const HEEDS_CRLS: bool>;

/// Calls `then` with the lists, of which there must be one at least.
fn with_crls<T>(End(given, _): End, then: impl FnOnce(&[Crl<'static>]) -> T) -> Outcome<T> {
    let parse = |der: &pqair_bytes| Crl::parse(der.get()?).map_err(|_| PQAIR_ERROR_CRL);
    let mut lists = given.crls.iter().filter(|list| !list.is_empty()).map(parse);
    let (mut parsed, mut count) = ([lists.next().ok_or(PQAIR_ERROR_NULL)??; PQAIR_MAX_CRLS], 1);
    for (place, list) in parsed.iter_mut().skip(1).zip(lists) {
        (*place, count) = (list?, count + 1);
    }
    Ok(then(parsed.get(..count).unwrap_or_default()))
}

impl<const HEEDS_CRLS: bool> ByCa<HEEDS_CRLS> {
    /// The CAs' certificates, and the peer's name.
    fn terms(End(given, role): End) -> Outcome<(&'static [u8], Option<Host<'static>>)> {
        let name = host(given.peer_name, given.peer_address)?;
        // Without a name, whoever has a server's certificate from the CA could stand in.
        if given.verifier.is_none() || (role == Role::Client && name.is_none()) {
            return Err(PQAIR_ERROR_NULL);
        }
        Ok((
            Some(given.trusted.get()?).filter(|it| !it.is_empty()).ok_or(PQAIR_ERROR_CREDENTIAL)?,
            name,
        ))
    }
}

/// How far a chain has come under one CA. The CA under which it came furthest says why it is refused.
fn progress(refusal: &Error) -> u8 {
    use pqair_pki::Error::{BadSignature, UnknownIssuer, UntrustedRoot, WrongIssuer};
    match refusal {
        Error::Certificate(UnknownIssuer | UntrustedRoot) | Error::UntrustedCredential => 0,
        Error::Certificate(WrongIssuer | BadSignature) => 1,
        _ => 2,
    }
}

impl<const HEEDS_CRLS: bool> TrustPolicy for ByCa<HEEDS_CRLS> {
    fn check(&self, end: End) -> Outcome<()> {
        certificates(Self::terms(end)?.0).try_for_each(|anchor| anchor.map(drop))?;
        end.require_date()?;
        self.check_crls(end)
    }

    fn check_crls(&self, end: End) -> Outcome<()> {
        if HEEDS_CRLS { with_crls(end, |_| ()) } else { refuse_crls(end) }
    }

    fn accept<'a>(
        &self,
        end: End,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        let (anchors, name) = Self::terms(end).map_err(|_| Error::UntrustedCredential)?;
        let first = end.0.verifier.ok_or(Error::UntrustedCredential)?;
        let [second, third] = end.0.chain_verifiers.map(|it| it.unwrap_or(first).0);
        let verifiers = [first.0, second, third];
        let purpose = if end.1 == Role::Client { Purpose::Server } else { Purpose::Client };
        let mut refusal = Error::UntrustedCredential;
        // One at a time, so that the stack does not grow with their number.
        for anchor in certificates(anchors) {
            let Ok(anchor) = &anchor else { break };
            let policy = Policy::new(slice::from_ref(anchor), &verifiers, end.date());
            let policy = name.map_or(policy, |it| policy.for_host(it)).for_purpose(purpose);
            let verdict = if HEEDS_CRLS {
                with_crls(end, |lists| claim.verify_chain(&policy.with_crls(lists), scratch))
                    .unwrap_or(Err(Error::UntrustedCredential))
            } else {
                claim.verify_chain(&policy, scratch)
            };
            match verdict {
                Err(error) if progress(&error) >= progress(&refusal) => refusal = error,
                Err(_) => {}
                accepted => return accepted,
            }
        }
        Err(refusal)
    }

    fn scratch_words(&self, End(given, _): End) -> usize {
        given.chain_verifiers.iter().flatten().fold(0, |most, it| most.max(it.0.scratch_words()))
    }

    fn revokes(&self, end: End, leaf: &Certificate<'_>) -> bool {
        // No signature is checked: a forged list can only bring about a full handshake.
        let revokes = |list: &Crl<'_>| {
            list.issuer() == leaf.issuer()
                && list.serial_numbers().any(|number| number == leaf.serial_number())
        };
        HEEDS_CRLS && with_crls(end, |lists| lists.iter().any(revokes)).unwrap_or(true)
    }
}

impl Trust for End {
    fn credential<'a>(
        &'a self,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        self.0.trust.ok_or(Error::UntrustedCredential)?.0.accept(*self, claim, scratch)
    }

    fn scratch_words(&self) -> usize {
        self.0.trust.map_or(0, |trust| trust.0.scratch_words(*self))
    }

    fn clock(&self) -> Option<Clock> {
        Some(self.date())
    }
}

impl End {
    fn date(self) -> Clock {
        Clock::NoEarlierThan(UnixTime::from_secs(self.0.unix_time))
    }

    pub(super) fn require_date(self) -> Outcome<()> {
        require_date(self.0.unix_time, self.0.no_clock)
    }

    /// For an end that only resumes, and so has no [`TrustPolicy::check`].
    pub(super) fn check_crls(self) -> Outcome<()> {
        self.0.trust.map_or_else(|| refuse_crls(self), |trust| trust.0.check_crls(self))
    }
}
