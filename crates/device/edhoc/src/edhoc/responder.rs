//! The end that sends the even messages.

use pqair_crypto::Secret;
use pqair_crypto::kdf::MAX_HASH_LEN;
use pqair_crypto::kem::CheckedKey;
use pqair_pki::Purpose;
use zeroize::Zeroize;

use super::method::Responding;
use super::schedule::{Key, Schedule};
use super::session::Negotiated;
use super::step::{State, Step, key_pair_in, open_bytes, written_len};
use super::{
    ConnectionId, Ead, EadItems, Error, Fault, KeyExchange, Method, Offer, Received, Resources,
    Session, ead,
};
use crate::bytes::put;
use crate::cbor::{self, Writer, split};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    SentMessage2,
    ReadMessage3,
    SentMessage4,
    ReadMessage5,
    Failed,
}

/// An ephemeral key pair on a curve.
struct KeyPair {
    /// The suite for which it waits unused, by its place in the configuration.
    prepared: Option<usize>,
    secret: Key,
    public: Key,
}

type CurveKeys = Secret<{ 2 * MAX_HASH_LEN }>;

/// One handshake as the responder. Its secrets are wiped on a failure and on drop.
///
/// `K` is its [storage](super::room_len): an array, a borrowed slice or a `Vec`, which for methods 0
/// to 3 may be empty.
pub struct Responder<K> {
    storage: K,
    phase: Phase,
    state: Option<State>,
    key_pair: KeyPair,
    /// In methods 0 to 3, this stands in for the storage, which may be empty.
    curve_keys: CurveKeys,
}

impl<K: AsMut<[u8]>> Responder<K> {
    /// A responder that has not begun.
    pub const fn new(storage: K) -> Self {
        let key_pair = KeyPair { prepared: None, secret: Key::zeroed(0), public: Key::zeroed(0) };
        Self { storage, phase: Phase::Idle, state: None, key_pair, curve_keys: Secret::zeroed() }
    }

    /// Wipes the handshake, ready for another. A [prepared](Self::prepare) key stays.
    pub fn reset(&mut self) {
        self.storage.as_mut().zeroize();
        self.curve_keys.wipe();
        self.state = None;
        self.phase = Phase::Idle;
    }

    /// Makes the next handshake's ephemeral key now, for the first of our suites that is on a
    /// curve. With a KEM a responder has no such key, and this does nothing.
    pub fn prepare(&mut self, resources: &mut Resources<'_, '_>) -> Result<(), Error> {
        let config = resources.config;
        let mut served = config.suites.iter().enumerate().filter(|(_, it)| config.answers_in(it));
        match served.find(|(_, suite)| suite.exchange.curve().is_some()) {
            Some((index, suite)) => {
                Ok(self.key_pair.prepare(index, suite.exchange, resources.random)?)
            }
            None => Ok(()),
        }
    }

    /// Writes the answer to `offer` at the start of `out`, and returns its length. For OSCORE,
    /// `own_id` must differ from the offer's.
    pub fn write_message_2(
        &mut self,
        resources: &mut Resources<'_, '_>,
        offer: &Offer<'_>,
        own_id: ConnectionId,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        self.step(Phase::Idle, Phase::SentMessage2, |this| {
            let (suite_index, method, peer_id) =
                (offer.suite_index(), offer.method(), offer.connection_id());
            let suite = resources.config.suites.get(suite_index).ok_or(Error::NoUsableSuite)?;
            let negotiated = Negotiated::new((suite_index, suite), method, own_id, Purpose::Client);
            let negotiated = Negotiated { peer_id, ..negotiated };
            this.state.insert(State::new(negotiated, suite)).schedule.start(offer.message)?;

            let (steps, mut step) =
                steps(resources, &mut this.state, this.storage.as_mut(), &mut this.curve_keys)?;
            let id_len = Writer::measure(|writer| _ = writer.identifier(own_id.as_bytes()));
            let text_len = id_len + steps.own_len(step.config, suite)? + ead::len(ead);
            let g_y_len = step.info.ciphertext_len;
            let content = cbor::start_bytes(out, g_y_len + text_len)?;
            let (g_y, text) = split(content, g_y_len)?;
            exchange(&mut step, &mut this.key_pair, offer.public_key, g_y)?;

            let cipher = &mut Schedule::new(suite.symmetric);
            step.state.schedule.fork_into(cipher);
            own_id.write(text)?;
            steps.write_plaintext_2(&mut step, ead, text, id_len)?;
            cipher.apply_keystream(text)?;
            Ok(written_len(out)?)
        })
    }

    /// Decrypts message 3 in place. That authenticates the initiator, except in [`Method::Kem`].
    pub fn read_message_3<'m, 'c: 'm>(
        &mut self,
        resources: &mut Resources<'c, '_>,
        message: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        self.step(Phase::SentMessage2, Phase::ReadMessage3, |this| {
            let (steps, mut step) =
                steps(resources, &mut this.state, this.storage.as_mut(), &mut this.curve_keys)?;
            steps.read_3(&mut step, open_bytes(message)?)
        })
    }

    /// Writes message 4 at the start of `out`, and returns its length. [`Method::Kem`] needs it,
    /// and [`Method::Psk`] needs either it or a message under the session's keys.
    pub fn write_message_4(
        &mut self,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        self.step(Phase::ReadMessage3, Phase::SentMessage4, |this| {
            let (steps, mut step) =
                steps(resources, &mut this.state, this.storage.as_mut(), &mut this.curve_keys)?;
            steps.write_4(&mut step, ead, out)?;
            Ok(written_len(out)?)
        })
    }

    /// In [`Method::Kem`], decrypts message 5 in place, and authenticates the initiator.
    pub fn read_message_5<'m>(
        &'m mut self,
        resources: &mut Resources<'_, '_>,
        message: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        if !self.awaits_message_5() {
            return Err(Error::OutOfOrder);
        }
        let ead = self.step(Phase::SentMessage4, Phase::ReadMessage5, |this| {
            let (steps, mut step) =
                steps(resources, &mut this.state, this.storage.as_mut(), &mut this.curve_keys)?;
            EadItems::parse(steps.read_5(&mut step, open_bytes(message)?)?, step.config.ead_labels)
        })?;
        let mut received = Received::new(None, ead);
        if let Some(state) = &self.state {
            state.retained.show_peer(state.negotiated.kem, self.storage.as_mut(), &mut received);
        }
        Ok(received)
    }

    /// The method of the handshake that is under way.
    pub fn method(&self) -> Option<Method> {
        self.state.as_ref().map(|state| state.negotiated.method)
    }

    /// The keys, once the initiator is authenticated.
    ///
    /// A handshake gives its session once. A second call fails with [`Error::SessionTaken`].
    pub fn session(&self) -> Result<Session, Error> {
        let session = self.keys()?;
        self.state.iter().try_for_each(State::give_session).map(|()| session)
    }

    /// Borrow the result where it lies, since a move would leave `PRK_out` on the stack.
    pub(crate) fn keys(&self) -> Result<Session, Fault> {
        let state = self.state.as_ref().ok_or(Fault::OutOfOrder)?;
        match (self.phase, state.negotiated.method == Method::Kem) {
            (Phase::ReadMessage3 | Phase::SentMessage4, false) | (Phase::ReadMessage5, _) => {
                Session::new(state)
            }
            _ => Err(Fault::OutOfOrder),
        }
    }

    pub(crate) fn awaits_message_5(&self) -> bool {
        self.phase == Phase::SentMessage4 && self.method() == Some(Method::Kem)
    }

    /// The storage, and how much of it must last until the next message.
    pub(crate) fn storage(&mut self) -> (&mut K, usize) {
        (&mut self.storage, self.state.as_ref().map_or(0, |state| state.retained.len))
    }

    fn step<T>(
        &mut self,
        from: Phase,
        to: Phase,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.phase != from {
            return Err(Error::OutOfOrder);
        }
        self.phase = to;
        let done = work(self);
        if done.is_err() {
            self.reset();
            self.phase = Phase::Failed;
        }
        done
    }
}

impl<K> core::fmt::Debug for Responder<K> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Responder").field("phase", &self.phase).finish_non_exhaustive()
    }
}

impl KeyPair {
    fn prepare(
        &mut self,
        suite_index: usize,
        exchange: KeyExchange<'_>,
        random: &mut dyn pqair_crypto::Random,
    ) -> Result<(), Fault> {
        if self.prepared.take() != Some(suite_index) {
            let curve = exchange.curve().ok_or(Fault::NoUsableSuite)?;
            self.secret.resize(curve.secret_key_len());
            self.public.resize(curve.info().public_key_len);
            curve.generate(random, self.secret.get_mut(), self.public.get_mut())?;
        }
        self.prepared = Some(suite_index);
        Ok(())
    }
}

#[inline(never)]
fn steps<'long: 'c, 'c, 's>(
    resources: &'s mut Resources<'long, '_>,
    state: &'s mut Option<State>,
    storage: &'s mut [u8],
    curve_keys: &'s mut CurveKeys,
) -> Result<(&'static dyn Responding, Step<'c, 's>), Error> {
    let keeps_claims =
        matches!(state.as_ref().map(|it| it.negotiated.method), Some(Method::Kem | Method::Psk));
    let storage = if keeps_claims { storage } else { curve_keys.expose_mut() };
    let step = Step::new(resources, state, storage).ok_or(Error::NoUsableSuite)?;
    Ok((step.config.responding(step.state.negotiated.method.number())?.1, step))
}

/// Our half of the key exchange, up to `PRK_2e`.
#[inline(never)]
fn exchange(
    step: &mut Step<'_, '_>,
    key_pair: &mut KeyPair,
    g_x: &[u8],
    g_y: &mut [u8],
) -> Result<(), Fault> {
    let (exchange, state) = (step.suite.exchange, &mut *step.state);
    let mut g_xy = Key::zeroed(exchange.info().shared_secret_len);
    match exchange {
        KeyExchange::Curve(curve) => {
            key_pair.prepare(state.negotiated.suite_index, exchange, step.random)?;
            key_pair.prepared = None;
            let agreed = curve.agree(key_pair.secret.get(), g_x, g_xy.get_mut());
            if let Ok((secret_key, public_key)) = key_pair_in(step.storage, step.suite) {
                // Our static key needs the one, and the initiator's the other.
                if matches!(state.negotiated.method, Method::InitiatorSigns | Method::StaticDh) {
                    pqair_crypto::copy(public_key, g_x);
                }
                if matches!(state.negotiated.method, Method::ResponderSigns | Method::StaticDh) {
                    pqair_crypto::copy(secret_key, key_pair.secret.get());
                }
            }
            key_pair.secret.resize(0);
            agreed?;
            put(g_y, 0, key_pair.public.get())?;
        }
        KeyExchange::Encapsulator(kem) => {
            let key = CheckedKey::import(kem, g_x)?;
            kem.encapsulate(step.random, key, g_y, g_xy.get_mut(), step.scratch)?;
        }
        KeyExchange::Decapsulator(_) => return Err(Fault::NoUsableSuite),
    }
    state.schedule.mix_ephemeral(state.negotiated.method, g_y, g_xy.get())
}
