//! From the peer's `ID_CRED_x` to a credential that we believe (section 3.5.3 and appendix D).

use core::cell::Cell;

use pqair_pki::{Certificate, Clock, Policy, Purpose, UnixTime};

use super::acceptance::Acceptance;
use super::{Credential, EadItems, Error};
use crate::cbor::{Malformed, Reader, require};

/// The most certificates in an `x5chain`.
pub const MAX_CHAIN_LEN: usize = 5;

/// COSE header parameters (RFC 9052, RFC 9360 and section 10.6).
pub(super) mod header {
    pub const KID: i32 = 4;
    pub const KCCS: i32 = 14;
    pub const X5CHAIN: i32 = 33;
    pub const X5T: i32 = 34;
}
/// The head of a map with one entry.
pub(super) const ONE_PARAMETER: u8 = 0xa1;
pub(super) const SHA256_64: i32 = -15;
const SHA256: i32 = -16;

/// Decides who the peer may be. It is `Sync`, so that a [`Config`](super::Config) can be a `static`.
pub trait Trust: Sync {
    /// The credential that `claim` names, if its owner is welcome. The peer has yet to prove that
    /// it holds the key.
    ///
    /// The claim also takes note of [how long](Claim::expire_at) the peer is welcome, so pass on
    /// this one and not a clone.
    fn credential<'a>(
        &'a self,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error>;

    /// Words of scratch that [`credential`](Self::credential) needs.
    fn scratch_words(&self) -> usize {
        0
    }

    /// What is known of the date. A shared key that has [expired](super::SharedKey::with_not_after)
    /// by then is neither offered nor accepted. Nor is any key that has an end, while this gives
    /// no answer. `Clock::Ignored` is the answer of a device that chooses to do without a date.
    fn clock(&self) -> Option<Clock> {
        None
    }
}

/// Who the peer says that it is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Claim<'a> {
    /// Its `ID_CRED_x`.
    pub id: CredentialId<'a>,
    /// The authorisation data of the same message, such as a voucher.
    pub ead: EadItems<'a>,
    /// Whether it proves its key with a signature, and not by static Diffie-Hellman or a KEM.
    pub signs: bool,
    /// A responder is taken for a server, and an initiator for a client.
    pub(super) role: Purpose,
    pub(super) acceptance: Cell<Acceptance>,
}

/// How the peer named its credential.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum CredentialId<'a> {
    /// `kid`.
    Kid(&'a [u8]),
    /// `x5t`: the number of a COSE hash algorithm, and that hash of a certificate.
    Thumbprint(i32, &'a [u8]),
    /// `x5chain`.
    Chain(Chain<'a>),
    /// `kccs`: a whole claims set.
    Ccs(&'a [u8]),
    /// A header map with none of those.
    Other(&'a [u8]),
}

/// The certificates of an `x5chain` in DER, the peer's own first.
#[derive(Debug, Clone)]
pub struct Chain<'a>(Reader<'a>);

impl<'a> Iterator for Chain<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        self.0.bytes().ok()
    }
}

impl<'a> CredentialId<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        if !reader.at_map() {
            return reader.identifier().map(Self::Kid);
        }
        let map = Reader(reader.item()?);
        if let mut chain @ Reader([_, ..]) = map.lookup(header::X5CHAIN)? {
            // One certificate stands alone, and more stand in an array (RFC 9360, section 2).
            let count = if chain.at_bytes() { 1 } else { chain.array()? };
            require(count > 0 && Chain(chain).count() == count)?;
            return Ok(Self::Chain(Chain(chain)));
        }
        if let Reader(claims @ [_, ..]) = map.lookup(header::KCCS)? {
            return Ok(Self::Ccs(claims));
        }
        if let mut pair @ Reader([_, ..]) = map.lookup(header::X5T)? {
            require(pair.array()? == 2)?;
            return Ok(Self::Thumbprint(pair.int()?, pair.bytes()?));
        }
        match map.lookup(header::KID)? {
            Reader([]) => Ok(Self::Other(map.0)),
            // A lone `kid` must have the compact form (section 3.5.3.2).
            _ if matches!(map.0, [ONE_PARAMETER, ..]) => Err(Malformed),
            mut kid => kid.bytes().map(Self::Kid),
        }
    }

    /// Whether this names or carries `credential`.
    pub fn names(&self, credential: &Credential<'_>) -> bool {
        match (self, credential.is_certificate()) {
            (Self::Kid(kid), _) => credential.kid() == Some(kid),
            (Self::Thumbprint(SHA256_64, hash), true) => credential.thumbprint() == **hash,
            (Self::Thumbprint(SHA256, hash), true) => credential.digest() == **hash,
            (Self::Chain(chain), true) => chain.clone().next() == Some(credential.bytes()),
            (Self::Ccs(claims), false) => *claims == credential.bytes(),
            _ => false,
        }
    }

    /// The error for a peer that is not welcome: one that sent only a name might do better with
    /// the credential itself (section 6.4).
    pub const fn refusal(&self) -> Error {
        match self {
            Self::Chain(_) | Self::Ccs(_) => Error::UntrustedCredential,
            _ => Error::UnknownCredential,
        }
    }
}

/// Trusts exactly these credentials, however the peer names them. No issuer is checked, and no date
/// unless it is [given one](Self::at). Of several with one `kid`, the first is taken.
#[derive(Debug, Clone, Copy)]
pub struct KnownPeers<'a>(pub &'a [Credential<'a>]);

impl Trust for KnownPeers<'_> {
    fn credential<'a>(&'a self, claim: &Claim<'a>, _: &mut [u32]) -> Result<Credential<'a>, Error> {
        self.0.iter().find(|known| claim.id.names(known)).copied().ok_or(claim.id.refusal())
    }
}

impl<'a> KnownPeers<'a> {
    /// The same peers, each until its certificate expires. A claims set never does.
    pub const fn at(self, clock: Clock) -> DatedPeers<'a> {
        DatedPeers(self, clock)
    }
}

/// [`KnownPeers`] on a device that knows the date.
#[derive(Debug, Clone, Copy)]
pub struct DatedPeers<'a>(KnownPeers<'a>, Clock);

impl Trust for DatedPeers<'_> {
    fn credential<'a>(
        &'a self,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        let credential = self.0.credential(claim, scratch)?;
        claim.expire_with(&credential, self.1).map(|()| credential)
    }

    fn clock(&self) -> Option<Clock> {
        Some(self.1)
    }
}

/// Trusts an `x5chain` that the policy accepts, until the first of its certificates expires.
///
/// Unless the policy has a purpose, a responder's chain must allow server use and an initiator's
/// client use. Give an initiator's policy a host too, or any server of the CA passes.
impl Trust for Policy<'_> {
    fn credential<'a>(
        &'a self,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        claim.verify_chain(self, scratch)
    }

    fn scratch_words(&self) -> usize {
        Policy::scratch_words(self)
    }

    fn clock(&self) -> Option<Clock> {
        Some(Policy::clock(self))
    }
}

impl<'a> Claim<'a> {
    /// The peer's certificate, if it came in an `x5chain` that `policy` accepts. This serves a
    /// [`Trust`] that makes its policy anew each time, with the time of day.
    pub fn verify_chain(
        &self,
        policy: &Policy<'_>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        let CredentialId::Chain(mut chain) = self.id.clone() else {
            return Err(self.id.refusal());
        };
        let leaf = Certificate::parse(chain.next().ok_or(Error::Malformed)?)?;
        let (mut issuers, mut count) = ([leaf; MAX_CHAIN_LEN - 1], 0);
        for der in chain {
            let slot = issuers.get_mut(count).ok_or(pqair_pki::Error::ChainTooComplex)?;
            *slot = Certificate::parse(der)?;
            count += 1;
        }
        let issuers = issuers.get(..count).unwrap_or_default();
        let policy = if self.signs { *policy } else { policy.for_key_agreement() };
        let policy = policy.for_purpose(policy.purpose().unwrap_or(self.role));
        let verified = policy.verify(&leaf, issuers, scratch);
        let not_after = verified.as_ref().map_err(|rejection| rejection.cause())?.not_after();
        self.expire_at(not_after, policy.clock())?;
        Credential::certificate(leaf.der())
    }

    /// Accepts the peer only until `not_after`, and fails if `clock` is past that. The
    /// [session](super::Session::not_after), its OSCORE context and its resumption key end then.
    pub fn expire_at(&self, not_after: UnixTime, clock: Clock) -> Result<(), Error> {
        if let Clock::Now(now) | Clock::NoEarlierThan(now) = clock
            && now > not_after
        {
            return Err(pqair_pki::Error::Expired { not_after, now }.into());
        }
        let mut acceptance = self.acceptance.get();
        acceptance.limit(not_after, clock);
        self.acceptance.set(acceptance);
        Ok(())
    }

    /// The same, with the end of a pinned credential if that is a certificate.
    pub fn expire_with(&self, credential: &Credential<'_>, clock: Clock) -> Result<(), Error> {
        match &Certificate::parse(credential.bytes()) {
            Ok(certificate) => self.expire_at(certificate.not_after(), clock),
            Err(_) => Ok(()),
        }
    }

    /// Notes which of its trust domains has vouched for the peer, for
    /// [`Session::domain`](super::Session::domain).
    pub fn set_domain(&self, domain: u8) {
        self.acceptance.set(Acceptance { domain, ..self.acceptance.get() });
    }
}

/// Asks the second about a peer that the first does not know.
impl<A: Trust, B: Trust> Trust for (A, B) {
    fn credential<'a>(
        &'a self,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, Error> {
        match self.0.credential(claim, scratch) {
            Err(Error::UnknownCredential | Error::UntrustedCredential) => {
                self.1.credential(claim, scratch)
            }
            decided => decided,
        }
    }

    fn scratch_words(&self) -> usize {
        self.0.scratch_words().max(self.1.scratch_words())
    }

    fn clock(&self) -> Option<Clock> {
        match self.0.clock() {
            first @ (None | Some(Clock::Ignored)) => self.1.clock().or(first),
            known => known,
        }
    }
}
