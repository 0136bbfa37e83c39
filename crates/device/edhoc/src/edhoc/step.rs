//! What a handshake holds between its messages, and what a method works with.

use core::cell::Cell;

use pqair_crypto::Random;
use pqair_crypto::kem::KemInfo;

use super::method::Retained;
use super::schedule::Schedule;
use super::session::Negotiated;
use super::{
    Claim, Config, Credential, CredentialId, EadItems, Error, ErrorMessage, Fault, Resources, Suite,
};
use crate::cbor::{self, Reader};
use crate::coap::Overflow;

#[repr(C)] // The fields that are used most come first, where the shortest instructions reach them.
pub(super) struct State {
    pub retained: Retained,
    pub schedule: Schedule,
    pub negotiated: Negotiated,
    has_given_session: Cell<bool>,
}

impl State {
    #[inline(always)]
    pub const fn new(negotiated: Negotiated, suite: &Suite<'_>) -> Self {
        let schedule = Schedule::new(suite.symmetric);
        let has_given_session = Cell::new(false);
        Self { negotiated, schedule, retained: Retained::NOTHING, has_given_session }
    }

    /// Succeeds once, since each of two sessions could key an OSCORE context with the same nonces.
    pub fn give_session(&self) -> Result<(), Error> {
        if self.has_given_session.replace(true) { Err(Error::SessionTaken) } else { Ok(()) }
    }
}

pub(super) struct Step<'c, 's> {
    pub config: &'c Config<'c>,
    pub suite: &'c Suite<'c>,
    /// Of the suite's key exchange.
    pub info: &'c KemInfo,
    /// Of the suite's cipher.
    pub tag_len: usize,
    pub random: &'s mut dyn Random,
    pub scratch: &'s mut [u32],
    pub state: &'s mut State,
    /// With static Diffie-Hellman, it holds our ephemeral secret key and the peer's public one.
    pub storage: &'s mut [u8],
}

impl<'c, 's> Step<'c, 's> {
    /// `None` before a handshake, or if the configuration has lost its suite.
    #[inline(never)]
    pub fn new<'long: 'c>(
        resources: &'s mut Resources<'long, '_>,
        state: &'s mut Option<State>,
        storage: &'s mut [u8],
    ) -> Option<Self> {
        let (config, state) = (resources.config, state.as_mut()?);
        let suite = config.suites.get(state.negotiated.suite_index)?;
        let (info, tag_len) = (suite.exchange.info(), suite.symmetric.aead.tag_len());
        let Resources { random, scratch, .. } = resources;
        Some(Self { config, suite, info, tag_len, random: &mut **random, scratch, state, storage })
    }

    /// What the peer claims, for [`accept`](Self::accept).
    #[inline(always)]
    pub fn claim(&self, id: CredentialId<'c>, ead: EadItems<'c>, signs: bool) -> Claim<'c> {
        let Negotiated { peer_role: role, acceptance, .. } = self.state.negotiated;
        Claim { id, ead, signs, role, acceptance: Cell::new(acceptance) }
    }

    /// The credential that the peer claims, if it is welcome.
    #[inline(always)]
    pub fn accept(&mut self, claim: &Claim<'c>) -> Result<Credential<'c>, Error> {
        let Some(trust) = self.config.trust else { return Err(claim.id.refusal()) };
        let credential = trust.credential(claim, self.scratch);
        self.state.negotiated.acceptance = claim.acceptance.get();
        credential
    }

    /// Starts `out` with a message whose content has `len` bytes and a tag, and returns that content.
    #[inline(always)]
    pub fn start_sealed<'o>(
        &self,
        out: &'o mut [u8],
        len: usize,
    ) -> Result<&'o mut [u8], Overflow> {
        cbor::start_bytes(out, len + self.tag_len)
    }
}

/// The places in `storage` of an ephemeral secret key and a public key.
pub(super) fn key_pair_in<'k>(
    storage: &'k mut [u8],
    suite: &Suite<'_>,
) -> Result<(&'k mut [u8], &'k mut [u8]), Fault> {
    let secret_key_len = suite.exchange.secret_key_len().ok_or(Fault::NoUsableSuite)?;
    let (secret_key, rest) = cbor::split(storage, secret_key_len)?;
    Ok((secret_key, cbor::split(rest, suite.exchange.info().public_key_len)?.0))
}

/// The content of the one byte string that every message but the first is.
#[inline(always)]
pub(super) fn open_bytes(message: &mut [u8]) -> Result<&mut [u8], Error> {
    #[inline(never)]
    fn content_start(message: &[u8]) -> Option<usize> {
        let mut reader = Reader(message);
        let len = reader.bytes().ok()?.len();
        reader.is_empty().then_some(message.len() - len)
    }
    match content_start(message) {
        Some(start) => message.get_mut(start..).ok_or(Error::Malformed),
        None => Err(ErrorMessage::code_of(message).map_or(Error::Malformed, Error::Refused)),
    }
}

/// Bytes of the message that starts `out`.
pub(super) fn written_len(out: &[u8]) -> Result<usize, Fault> {
    Ok(Reader(out).item()?.len())
}
