use pqair_crypto::Random;
use pqair_crypto::kem::{KemId, KemInfo};
use pqair_time::{Instant, Work};

use crate::ble::{self, Endpoint};
use crate::digits::Notation;
use crate::{Digits, Error, Method, OobData, ble_pair, ble_pqke, ble_sc, bredr};

/// What every pairing in this crate can do, whatever its messages look like.
///
/// A pairing is driven in the order that [`StateMachine`](pqair_time::StateMachine) describes. That
/// trait is for [`drive`](pqair_time::drive) and other code that serves every protocol. This one
/// also has the user's part, and can be a trait object. They share five names, so import only one.
///
/// A handshake ends with [`Event::Complete`] or [`Event::Failed`]. Either may leave a last message
/// to send. A failure wipes every secret, and so does dropping the handshake.
pub trait Handshake {
    /// The slow step that is due, if any. An ephemeral key is due even before the start, so that
    /// it can be made ahead of time.
    fn pending_work(&self) -> Option<Work>;

    /// Does the one step that is due. [`Kems::scratch_words`](crate::Kems::scratch_words) gives the
    /// length of the scratch, which holds nothing between calls. The curves need none.
    fn compute(&mut self, random: &mut dyn Random, scratch: &mut [u32]);

    /// The next thing that the caller should know.
    fn poll_event(&mut self) -> Option<Event>;

    /// When to call [`handle_timeout`](Self::handle_timeout). Any other call may move it.
    ///
    /// A responder has none until it is first spoken to, since a connection need not pair at all.
    fn deadline(&self) -> Option<Instant>;

    /// Acts on the deadline, if it has passed.
    fn handle_timeout(&mut self, now: Instant);

    /// Gives up, for instance because the user did or the connection is gone.
    fn cancel(&mut self);

    /// What was agreed, once the key is confirmed.
    fn outcome(&self) -> Option<Outcome>;

    /// The user's answer to [`Event::Compare`].
    fn confirm(&mut self, _numbers_match: bool) -> Result<(), Error> {
        Err(Error::CallOutOfOrder)
    }

    /// How many digits to ask for at [`Event::EnterPasskey`]: 7 with a check digit, or the
    /// standard's 6.
    fn passkey_len(&self) -> u8 {
        Notation::Plain.len()
    }

    /// The user's answer to [`Event::EnterPasskey`]. One that has been typed before fails the
    /// handshake, with [`Error::PasskeyReused`].
    fn enter_passkey(&mut self, _passkey: Digits) -> Result<(), Error> {
        Err(Error::CallOutOfOrder)
    }

    /// Before the start, makes fresh data to carry to the peer over a confidential channel. It
    /// serves this handshake alone, which from now on pairs only out of band. A peer that has a
    /// bond can still reconnect.
    ///
    /// The standard's data commits to the ephemeral key, so with a curve this makes that key first.
    fn issue_oob(&mut self, _random: &mut dyn Random, _out: &mut OobData) -> Result<(), Error> {
        Err(Error::CallOutOfOrder)
    }

    /// Before the start, takes the data that the peer issued, and wipes the caller's copy so that
    /// it serves once.
    fn accept_oob(&mut self, _data: &mut OobData) -> Result<(), Error> {
        Err(Error::CallOutOfOrder)
    }
}

/// What a pairing's slow work borrows, as a [`StateMachine`](pqair_time::StateMachine): the
/// arguments of [`Handshake::compute`].
pub type Resources<'r> = (&'r mut dyn Random, &'r mut [u32]);

/// Implements `StateMachine` for a `Handshake`, given its two calls that carry messages.
macro_rules! state_machine {
    ($machine:ty, $route:ty, $receive:path, $poll_transmit:path) => {
        impl pqair_time::StateMachine for $machine {
            type Route = $route;
            type Event = Event;
            type Resources<'r> = $crate::Resources<'r>;

            #[inline]
            fn receive(&mut self, route: $route, bytes: &mut [u8], now: Instant) {
                $receive(self, route, bytes, now);
            }

            #[inline]
            fn poll_transmit(&mut self, out: &mut [u8], now: Instant) -> Option<($route, usize)> {
                $poll_transmit(self, out, now)
            }

            #[inline]
            fn poll_event(&mut self) -> Option<Event> {
                Handshake::poll_event(self)
            }

            #[inline]
            fn pending_work(&self) -> Option<Work> {
                Handshake::pending_work(self)
            }

            #[inline]
            fn compute(&mut self, (random, scratch): &mut $crate::Resources<'_>) {
                Handshake::compute(self, *random, scratch);
            }

            #[inline]
            fn deadline(&self) -> Option<Instant> {
                Handshake::deadline(self)
            }

            #[inline]
            fn handle_timeout(&mut self, now: Instant) {
                Handshake::handle_timeout(self, now);
            }
        }
    };
}

state_machine!(ble_pair::Pairing<'_>, ble::Route, Endpoint::receive, Endpoint::poll_transmit);
state_machine!(ble_pqke::Exchange<'_>, ble::Route, Endpoint::receive, Endpoint::poll_transmit);
state_machine!(ble_sc::Pairing<'_>, ble::Route, Endpoint::receive, Endpoint::poll_transmit);
state_machine!(bredr::Pairing<'_>, bredr::Route, Self::receive_routed, Self::poll_routed);

/// What a handshake tells its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// This end holds the shared secret. Nothing is known yet of who else does.
    SharedSecret,
    /// Show this passkey, for the user to type on the peer.
    ShowPasskey(Digits),
    /// Ask the user for the passkey, and call [`Handshake::enter_passkey`].
    EnterPasskey,
    /// Ask the user whether the peer shows this number too, and call [`Handshake::confirm`].
    Compare(Digits),
    /// The peer's user pressed a key. This is not authenticated.
    Keypress(Keypress),
    /// The [`Backoff`](crate::Backoff) has changed. Store its bytes before the next
    /// [`compute`](Handshake::compute), so that a reset hides nothing.
    StoreBackoff,
    /// Store what [`bond_to_store`](ble_pair::Pairing::bond_to_store) gives, and then call
    /// [`bond_stored`](ble_pair::Pairing::bond_stored). Only a `ble_pair` that was told to
    /// [renew its bond](ble_pair::Pairing::renew_bond) asks for this.
    StoreBond,
    /// The peer has proved that it holds the same key.
    KeyConfirmed,
    /// The handshake has succeeded, and its keys can be used.
    Complete,
    /// The handshake has failed, and its secrets are wiped.
    Failed(Error),
}

/// Progress in typing a passkey.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keypress {
    /// The user has begun.
    Started,
    /// A digit was typed.
    Digit,
    /// A digit was erased.
    Erased,
    /// All digits were erased.
    Cleared,
    /// The user has finished.
    Done,
}

impl Keypress {
    pub(crate) fn from_code(code: u8) -> Result<Self, Error> {
        let all = [Self::Started, Self::Digit, Self::Erased, Self::Cleared, Self::Done];
        all.get(usize::from(code)).copied().ok_or(Error::Malformed)
    }
}

/// How a key came about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The algorithm that made the shared secret.
    pub kem: KemId,
    /// Whether that algorithm is believed to resist a quantum computer.
    pub post_quantum: bool,
    /// How the two ends were introduced.
    pub method: Method,
}

impl Outcome {
    pub(crate) const fn new(algorithm: &KemInfo, method: Method) -> Self {
        Self { kem: algorithm.id, post_quantum: algorithm.post_quantum, method }
    }

    /// Whether a party in the middle would have been caught. With Just Works it would not.
    pub const fn is_authenticated(&self) -> bool {
        !matches!(self.method, Method::JustWorks)
    }
}
