//! The ways to authenticate. Each is an object for one role, so that a program links only those
//! that it names.

mod kem;
mod proof;
mod psk;
mod retained;

pub(super) use retained::Retained;

use super::schedule::label;
use super::step::Step;
use super::{Config, Credential, Ead, EadItems, Error, Fault, Suite, ead};
use crate::cbor::Writer;

/// How each end authenticates (section 3.2).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Method 0: both ends sign.
    Signatures = 0,
    /// Method 1: the initiator signs, and the responder has a static Diffie-Hellman key.
    InitiatorSigns = 1,
    /// Method 2: the responder signs, and the initiator has a static Diffie-Hellman key.
    ResponderSigns = 2,
    /// Method 3: both ends have static Diffie-Hellman keys.
    StaticDh = 3,
    /// A draft, draft-ietf-lake-edhoc-psk, which suggests 4: the ends share a key, as in resumption.
    Psk = 4,
    /// A draft, draft-ietf-lake-authkem-edhoc, which suggests 5: both ends have static KEM keys.
    /// It takes five messages.
    Kem = 5,
}

impl Method {
    /// Its number on the wire.
    pub const fn number(self) -> i32 {
        self as i32
    }
}

/// The code of one [`Method`] in one role. Those that exist are in [`initiate`] and [`respond`].
pub struct Authentication {
    pub(super) method: Method,
    pub(super) steps: Steps,
}

pub(super) enum Steps {
    Initiator(&'static dyn Initiating),
    Responder(&'static dyn Responding),
}

impl Authentication {
    /// The method.
    pub const fn method(&self) -> Method {
        self.method
    }

    #[inline(always)]
    pub(super) fn initiating(&self) -> Option<&'static dyn Initiating> {
        if let Steps::Initiator(steps) = self.steps { Some(steps) } else { None }
    }
}

impl core::fmt::Debug for Authentication {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let role = if let Steps::Initiator(_) = self.steps { "initiate" } else { "respond" };
        write!(f, "{role}::{:?}", self.method)
    }
}

macro_rules! objects {
    ($role:ident; $($name:ident: $method:ident by $steps:expr,)+) => {
        use super::{Authentication, Method, Steps, kem::ByKem, proof::ByProof, psk::ByPsk};
        $(
            #[doc = concat!("[`Method::", stringify!($method), "`].")]
            pub static $name: Authentication =
                Authentication { method: Method::$method, steps: Steps::$role(&$steps) };
        )+
    };
}

/// The methods for an initiator.
pub mod initiate {
    objects! {
        Initiator;
        SIGNATURES: Signatures by ByProof::<true, true>,
        INITIATOR_SIGNS: InitiatorSigns by ByProof::<true, false>,
        RESPONDER_SIGNS: ResponderSigns by ByProof::<false, true>,
        STATIC_DH: StaticDh by ByProof::<false, false>,
        PSK: Psk by ByPsk,
        KEM: Kem by ByKem,
    }
}

/// The methods for a responder.
pub mod respond {
    objects! {
        Responder;
        SIGNATURES: Signatures by ByProof::<true, true>,
        INITIATOR_SIGNS: InitiatorSigns by ByProof::<false, true>,
        RESPONDER_SIGNS: ResponderSigns by ByProof::<true, false>,
        STATIC_DH: StaticDh by ByProof::<false, false>,
        PSK: Psk by ByPsk,
        KEM: Kem by ByKem,
    }
}

/// What a message has brought.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Received<'a> {
    /// The peer's credential, in the one message that proves it: 2 or 3, or with [`Method::Kem`]
    /// 4 or 5. With [`Method::Psk`] only the responder is given one, since the initiator chose it.
    pub credential: Option<Credential<'a>>,
    /// At a responder, the shared key that the initiator has proved: its `kid`, and its index
    /// among the [candidates](super::SharedKeys::candidate).
    pub shared_key: Option<(&'a [u8], usize)>,
    /// The authorisation data of the message.
    pub ead: EadItems<'a>,
}

impl<'a> Received<'a> {
    pub(crate) const fn new(credential: Option<Credential<'a>>, ead: EadItems<'a>) -> Self {
        Self { credential, shared_key: None, ead }
    }
}

/// What an initiator does after the ephemeral key exchange. Each `write` starts `out` with a
/// message's byte string, and each `read` takes the content of one.
pub(super) trait Initiating: Sync {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool;

    /// The first `start` bytes of `plaintext` are `C_R`.
    fn read_plaintext_2<'m>(
        &self,
        step: &mut Step<'m, '_>,
        plaintext: &'m [u8],
        start: usize,
    ) -> Result<Received<'m>, Error>;

    fn write_3(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done;

    fn read_4<'m>(&self, step: &mut Step<'_, '_>, content: &'m mut [u8]) -> Items<'m> {
        Ok(step.state.schedule.open(label::K_4, content)?)
    }

    fn write_5(&self, _: &mut Step<'_, '_>, _: &[Ead<'_>], _: &mut [u8]) -> Done {
        Err(Fault::OutOfOrder)
    }
}

/// What a responder does after the ephemeral key exchange.
pub(super) trait Responding: Sync {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool;

    /// Bytes of `PLAINTEXT_2` between `C_R` and the authorisation data.
    fn own_len(&self, config: &Config<'_>, suite: &Suite<'_>) -> Written;

    /// Fills `plaintext`, whose first `start` bytes hold `C_R` already.
    fn write_plaintext_2(
        &self,
        step: &mut Step<'_, '_>,
        ead: &[Ead<'_>],
        plaintext: &mut [u8],
        start: usize,
    ) -> Result<(), Fault>;

    fn read_3<'m>(
        &self,
        step: &mut Step<'m, '_>,
        content: &'m mut [u8],
    ) -> Result<Received<'m>, Error>;

    fn write_4(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done {
        let content = step.start_sealed(out, ead::len(ead))?;
        ead::write(ead, &mut Writer::new(content));
        step.state.schedule.seal(label::K_4, content)
    }

    fn read_5<'m>(&self, _: &mut Step<'_, '_>, _: &'m mut [u8]) -> Items<'m> {
        Err(Fault::OutOfOrder)
    }
}

type Done = Result<(), Fault>;
type Written = Result<usize, Fault>;
/// The authorisation data of a message, not yet read.
type Items<'m> = Result<&'m [u8], Fault>;
