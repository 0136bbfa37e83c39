//! Holding what an earlier handshake has left against today's configuration.

use core::cell::Cell;

use pqair_crypto::aead::Aead;
use pqair_pki::{Purpose, UnixTime};
use pqair_time::Duration;

use super::acceptance::Acceptance;
use super::trust::{ONE_PARAMETER, header};
use super::{Claim, Config, Credential, CredentialId, EadItems, Error, Trust};
use crate::cbor::{Reader, Writer};

/// A client that is still welcome.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Recalled<'a> {
    /// Its credential, as the trust has it.
    pub credential: Credential<'a>,
    /// The last second in which it is welcome.
    pub not_after: UnixTime,
    /// The [trust domain](Claim::set_domain) that vouches for it.
    pub domain: u8,
}

impl<'a> CredentialId<'a> {
    /// The `x5chain` of these certificates, written into `space`. That needs their bytes, and 8 more
    /// for each.
    pub fn of_chain(certificates: &[&[u8]], space: &'a mut [u8]) -> Result<Self, Error> {
        let mut writer = Writer::new(space);
        writer.raw(&[ONE_PARAMETER]).int(header::X5CHAIN);
        if certificates.len() != 1 {
            writer.array(certificates.len());
        }
        certificates.iter().for_each(|der| _ = writer.bytes(der));
        Ok(Self::read(&mut Reader(writer.written()?))?)
    }
}

impl<'a> Config<'a> {
    /// What decides who the peer may be.
    pub const fn trust(&self) -> Option<&'a dyn Trust> {
        self.trust
    }

    /// The same settings with another trust.
    pub const fn with_trust(mut self, trust: &'a dyn Trust) -> Self {
        self.trust = Some(trust);
        self
    }

    /// Asks the trust again about a client, as if that had just named itself by `id`, with no
    /// authorisation data. `signs` is as in its [claim](Claim::signs).
    pub fn recall(
        &self,
        id: CredentialId<'a>,
        signs: bool,
        scratch: &mut [u32],
    ) -> Result<Recalled<'a>, Error> {
        let (ead, acceptance) = (EadItems::default(), Cell::new(Acceptance::UNLIMITED));
        let claim = Claim { id, ead, signs, role: Purpose::Client, acceptance };
        let credential = self.trust.ok_or(claim.id.refusal())?.credential(&claim, scratch)?;
        let Acceptance { not_after, domain, .. } = claim.acceptance.get();
        Ok(Recalled { credential, not_after, domain })
    }

    /// The cipher with this number in COSE, if OSCORE has it in one of the suites.
    pub(crate) fn application_aead(&self, id: i32) -> Option<&'static dyn Aead> {
        let mut all = self.suites.iter().map(|suite| suite.symmetric);
        all.find(|it| it.application_aead_id == id).map(|it| it.application_aead)
    }

    /// What is left until `not_after`, unless that may have passed.
    pub(crate) fn time_left(&self, not_after: UnixTime) -> Option<Duration> {
        let mut acceptance = Acceptance::UNLIMITED;
        acceptance.limit(not_after, self.clock());
        (!self.may_have_passed(not_after)).then_some(acceptance.lifetime)
    }
}
