//! The end that sends the odd messages.

use pqair_pki::Purpose;
use zeroize::Zeroize;

use super::method::Initiating;
use super::schedule::Key;
use super::session::Negotiated;
use super::step::{State, Step, key_pair_in, open_bytes, written_len};
use super::{
    Authentication, Config, ConnectionId, Ead, EadItems, Error, ErrorMessage, Fault, KeyExchange,
    Method, Received, Resources, Session, Suite, SuiteNumbers, ead,
};
use crate::cbor::{Reader, Writer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    SentMessage1,
    ReadMessage2,
    SentMessage3,
    ReadMessage4,
    SentMessage5,
    Failed,
}

/// One handshake as the initiator.
///
/// `K` is its storage: an array, a borrowed slice or a `Vec`. It holds the ephemeral key pair, of
/// [`Config::ephemeral_len`] bytes, and afterwards [what a method keeps](super::room_len). The
/// secret is wiped once message 2 is read, on a failure, and on drop.
#[repr(C)] // Small fields first, where the shortest instructions reach them.
pub struct Initiator<K: AsMut<[u8]>> {
    phase: Phase,
    /// The suite of the unused key pair in the storage, by its place in the configuration.
    prepared: Option<usize>,
    /// The suite that the responder asked for.
    negotiated: usize,
    /// What the last message 1 selected, and whether it was for a shared key.
    offered: (usize, bool),
    /// Whether there is another method to try after a shared key, and whether its turn has come.
    can_fall_back: bool,
    fell_back: bool,
    /// The code of the method that was last chosen.
    steps: Option<&'static dyn Initiating>,
    storage: K,
    peer_id: Option<ConnectionId>,
    state: Option<State>,
}

impl<K: AsMut<[u8]>> Initiator<K> {
    /// An initiator that has not begun.
    pub const fn new(storage: K) -> Self {
        Self {
            storage,
            phase: Phase::Idle,
            prepared: None,
            negotiated: 0,
            offered: (0, false),
            can_fall_back: false,
            fell_back: false,
            steps: None,
            peer_id: None,
            state: None,
        }
    }

    /// Wipes the handshake and forgets what was negotiated, ready for another.
    pub fn reset(&mut self) {
        self.wipe();
        self.can_fall_back = false;
    }

    /// The same, for a handshake whose last message may yet be refused: it can still fall back.
    pub(crate) fn wipe(&mut self) {
        self.restart(0);
        self.fell_back = false;
    }

    /// Makes the ephemeral key now, so that [`write_message_1`](Self::write_message_1) is quick.
    pub fn prepare(&mut self, resources: &mut Resources<'_, '_>) -> Result<(), Error> {
        Ok(self.step(Phase::Idle, Phase::Idle, |this| this.choose(resources).map(drop))?)
    }

    /// Selects a suite and a method, and makes a key pair for it unless one is ready.
    #[inline(never)]
    fn choose(&mut self, resources: &mut Resources<'_, '_>) -> Result<Method, Fault> {
        let Resources { config, random, scratch, .. } = resources;
        let shared = !self.fell_back && first_usable(config, true, 0).is_some();
        let (index, chosen) =
            first_usable(config, shared, self.negotiated).ok_or(Fault::NoUsableSuite)?;
        self.steps = chosen.initiating();
        if self.prepared.replace(index) != Some(index) {
            let suite = config.suites.get(index).ok_or(Fault::NoUsableSuite)?;
            let (secret_key, public_key) = key_pair_in(self.storage.as_mut(), suite)?;
            match suite.exchange {
                KeyExchange::Curve(curve) => curve.generate(*random, secret_key, public_key)?,
                KeyExchange::Decapsulator(kem) => {
                    kem.generate(*random, secret_key, public_key, scratch)?;
                }
                KeyExchange::Encapsulator(_) => return Err(Fault::NoUsableSuite),
            }
        }
        Ok(chosen.method)
    }

    /// Writes message 1 at the start of `out`, and returns its length.
    pub fn write_message_1(
        &mut self,
        resources: &mut Resources<'_, '_>,
        own_id: ConnectionId,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        Ok(self.write_first(resources, &own_id, ead, out)?)
    }

    #[inline(never)]
    pub(crate) fn write_first(
        &mut self,
        resources: &mut Resources<'_, '_>,
        own_id: &ConnectionId,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Fault> {
        self.step(Phase::Idle, Phase::SentMessage1, |this| {
            let method = this.choose(resources)?;
            let (config, shared) = (resources.config, method == Method::Psk);
            let suite_index = this.prepared.take().unwrap_or_default();
            // All that we prefer go first, so that the responder sees a downgrade (section 5.2.2).
            let Some(preferred @ [.., suite]) = config.suites.get(..suite_index + 1) else {
                return Err(Fault::NoUsableSuite);
            };
            this.offered = (suite_index, shared);
            this.can_fall_back = shared && first_usable(config, false, 0).is_some();

            let mut writer = Writer::new(out);
            let usable = |suite: &Suite<'_>| config.initiator_method(suite, shared).is_some();
            SuiteNumbers::write(preferred, usable, writer.int(method.number()));
            let (_, public_key) = key_pair_in(this.storage.as_mut(), suite)?;
            ead::write(ead, writer.bytes(public_key).identifier(own_id.as_bytes()));
            let message = writer.written()?;

            let negotiated =
                Negotiated::new((suite_index, suite), method, *own_id, Purpose::Server);
            this.state
                .get_or_insert_with(|| State::new(negotiated, suite))
                .schedule
                .start(message)?;
            Ok(message.len())
        })
    }

    /// Decrypts message 2 in place. In methods 0 to 3, that authenticates the responder.
    ///
    /// An error message gives [`Error::Refused`] and is left intact for
    /// [`renegotiate`](Self::renegotiate).
    pub fn read_message_2<'m, 'c: 'm>(
        &mut self,
        resources: &mut Resources<'c, '_>,
        message: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        self.read(false, resources, message)
    }

    /// Reads message 2, or message 4 less its [credential](Self::show_peer).
    #[inline(always)]
    pub(crate) fn read<'m, 'c: 'm>(
        &mut self,
        fourth: bool,
        resources: &mut Resources<'c, '_>,
        message: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        let (from, to) = match fourth {
            false => (Phase::SentMessage1, Phase::ReadMessage2),
            true => (Phase::SentMessage3, Phase::ReadMessage4),
        };
        self.step(from, to, |this| this.decrypt(resources, message))
    }

    #[inline(never)]
    fn decrypt<'m, 'c: 'm>(
        &mut self,
        resources: &mut Resources<'c, '_>,
        message: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        let mut found = Step::new(resources, &mut self.state, self.storage.as_mut());
        let (Some(step), Some(steps)) = (&mut found, self.steps) else {
            return Err(Error::NoUsableSuite);
        };
        let content = open_bytes(message)?;
        if self.phase == Phase::ReadMessage4 {
            let ead = EadItems::parse(steps.read_4(step, content)?, step.config.ead_labels)?;
            return Ok(Received::new(None, ead));
        }
        let parts = content.split_at_mut_checked(step.info.ciphertext_len);
        let (g_y, plaintext) = parts.ok_or(Error::Malformed)?;
        finish_exchange(step, g_y)?;
        step.state.schedule.apply_keystream(plaintext)?;
        let (mut rest, peer_id) = (Reader(plaintext), &mut step.state.negotiated.peer_id);
        peer_id.set(rest.identifier()?)?;
        self.peer_id = Some(*peer_id);
        steps.read_plaintext_2(step, plaintext, plaintext.len() - rest.0.len())
    }

    /// Adds to message 4 the credential that it proves, in the method that has one.
    #[inline(always)]
    pub(crate) fn show_peer<'m>(&'m mut self, read: &mut Result<Received<'m>, Error>) {
        if let (Ok(received), Some(state), Phase::ReadMessage4) = (read, &self.state, self.phase) {
            state.retained.show_peer(state.negotiated.kem, self.storage.as_mut(), received);
        }
    }

    /// Writes message 3 at the start of `out`, and returns its length.
    pub fn write_message_3(
        &mut self,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        Ok(self.write_later(false, resources, ead, out)?)
    }

    /// Writes message 3, or message 5.
    #[inline(never)]
    pub(crate) fn write_later(
        &mut self,
        fifth: bool,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Fault> {
        let (from, to) = match fifth {
            false => (Phase::ReadMessage2, Phase::SentMessage3),
            true => (Phase::ReadMessage4, Phase::SentMessage5),
        };
        self.step(from, to, |this| {
            let mut found = Step::new(resources, &mut this.state, this.storage.as_mut());
            let (Some(step), Some(steps)) = (&mut found, this.steps) else {
                return Err(Fault::NoUsableSuite);
            };
            match fifth {
                true => steps.write_5(step, ead, out)?,
                false => steps.write_3(step, ead, out)?,
            }
            written_len(out)
        })
    }

    /// Decrypts message 4 in place. That authenticates the responder in [`Method::Kem`] and
    /// [`Method::Psk`], and otherwise confirms that it has the keys.
    pub fn read_message_4<'m, 'c: 'm>(
        &'m mut self,
        resources: &mut Resources<'c, '_>,
        message: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        let mut read = self.read(true, resources, message);
        self.show_peer(&mut read);
        read
    }

    /// In [`Method::Kem`], writes message 5 at the start of `out`, and returns its length.
    pub fn write_message_5(
        &mut self,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        if self.method() != Some(Method::Kem) {
            return Err(Error::OutOfOrder);
        }
        Ok(self.write_later(true, resources, ead, out)?)
    }

    /// After an error message in answer to message 1, begins again with the suite that we like
    /// best among the responder's (section 6.3). The next step is message 1, with a new key.
    ///
    /// It fails with [`Error::Refused`] for an error of another kind. Each call moves down our
    /// list, so that forged errors cannot make it go round for ever.
    #[inline(never)]
    pub fn renegotiate(&mut self, config: &Config<'_>, error_message: &[u8]) -> Result<(), Error> {
        if !matches!(self.phase, Phase::SentMessage1 | Phase::Failed) {
            return Err(Error::OutOfOrder);
        }
        self.end(Phase::Failed);
        let (theirs, (refused, shared)) = (ErrorMessage::suites_in(error_message)?, self.offered);
        let common = config.suites.iter().position(|own| {
            config.initiator_method(own, shared).is_some()
                && theirs.clone().any(|n| n == own.number)
        });
        self.restart(common.filter(|index| *index > refused).ok_or(Error::NoCommonSuite)?);
        Ok(())
    }

    /// Gives up a handshake by a shared key, which the responder may have lost, for one by another
    /// of our methods. The next step is message 1. Returns false, and does nothing, if the
    /// handshake was of another kind or there is no other method.
    #[must_use]
    pub fn fall_back(&mut self) -> bool {
        let possible = core::mem::take(&mut self.can_fall_back);
        if possible {
            self.restart(0);
            self.fell_back = true;
        }
        possible
    }

    /// The method of the handshake that is under way.
    pub fn method(&self) -> Option<Method> {
        self.state.as_ref().map(|state| state.negotiated.method)
    }

    /// `C_R`, once message 2 has been decrypted, which another CoAP stack puts before each later
    /// message. It outlasts a failure, for the error message.
    pub const fn peer_connection_id(&self) -> Option<ConnectionId> {
        self.peer_id
    }

    pub(crate) const fn peer_id(&self) -> Option<&ConnectionId> {
        self.peer_id.as_ref()
    }

    /// The keys, once our last message is written: 3, or in [`Method::Kem`] 5.
    ///
    /// Only message 4, or a message that they protect, shows that the responder has them too. In
    /// [`Method::Psk`] nothing else authenticates it.
    ///
    /// A handshake gives its session once. A second call fails with [`Error::SessionTaken`].
    pub fn session(&self) -> Result<Session, Error> {
        let session = self.keys()?;
        self.state.iter().try_for_each(State::give_session).map(|()| session)
    }

    pub(crate) fn keys(&self) -> Result<Session, Fault> {
        let state = self.state.as_ref().ok_or(Fault::OutOfOrder)?;
        match (self.phase, state.negotiated.method == Method::Kem) {
            (Phase::SentMessage3 | Phase::ReadMessage4, false) | (Phase::SentMessage5, _) => {
                Session::new(state)
            }
            _ => Err(Fault::OutOfOrder),
        }
    }

    fn step<T, E: From<Fault>>(
        &mut self,
        from: Phase,
        to: Phase,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.phase != from {
            return Err(Fault::OutOfOrder.into());
        }
        self.phase = to;
        let done = work(self);
        if done.is_err() {
            self.end(Phase::Failed);
        }
        done
    }

    fn restart(&mut self, negotiated: usize) {
        self.end(Phase::Idle);
        (self.negotiated, self.peer_id) = (negotiated, None);
    }

    #[inline(never)]
    fn end(&mut self, phase: Phase) {
        self.storage.as_mut().zeroize();
        self.state = None;
        (self.prepared, self.phase) = (None, phase);
    }
}

impl<K: AsMut<[u8]>> Drop for Initiator<K> {
    fn drop(&mut self) {
        self.end(Phase::Failed);
    }
}

impl<K: AsMut<[u8]>> core::fmt::Debug for Initiator<K> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Initiator").field("phase", &self.phase).finish_non_exhaustive()
    }
}

/// The place of the first suite from `start` on that we can begin with, by a shared key or without.
#[inline(never)]
fn first_usable<'c>(
    config: &Config<'c>,
    shared: bool,
    start: usize,
) -> Option<(usize, &'c Authentication)> {
    let mut index = start;
    loop {
        match config.initiator_method(config.suites.get(index)?, shared) {
            Some(method) => return Some((index, method)),
            None => index += 1,
        }
    }
}

/// Finishes the key exchange, which frees the storage for the methods that keep other things there.
#[inline(never)]
fn finish_exchange(step: &mut Step<'_, '_>, g_y: &[u8]) -> Result<(), Fault> {
    let (secret_key, public_key) = key_pair_in(step.storage, step.suite)?;
    let (state, mut g_xy) = (&mut *step.state, Key::zeroed(step.info.shared_secret_len));
    let g_xy = g_xy.get_mut();
    match step.suite.exchange {
        KeyExchange::Curve(curve) => {
            pqair_crypto::copy(public_key, g_y);
            curve.agree(secret_key, g_y, g_xy)?;
        }
        KeyExchange::Decapsulator(kem) => {
            kem.decapsulate(secret_key, public_key, g_y, g_xy, step.scratch)?;
        }
        KeyExchange::Encapsulator(_) => return Err(Fault::NoUsableSuite),
    }
    // Only a responder's static key needs it again.
    if !matches!(state.negotiated.method, Method::InitiatorSigns | Method::StaticDh) {
        secret_key.zeroize();
    }
    state.schedule.mix_ephemeral(state.negotiated.method, g_y, g_xy)
}
